-- The C interface for LuaJIT: the library of lagrange.h, declared from the installed headers.
if not jit then
  error("lagrange.ffi needs LuaJIT", 0)
end

local ffi = require "ffi"
local lg = require "lagrange"

for _, header in ipairs({ "lagrange.h", "lagrange_plugin.h" }) do
  local file = assert(io.open(lg.include_dir .. "/" .. header))
  ffi.cdef(file:read("*a"))
  file:close()
end

-- The Lua module holds the whole library, so there is one copy of it in the process.
return ffi.load((assert(package.searchpath("lagrange.core", package.cpath))))
