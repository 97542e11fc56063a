-- What Lua 5.4 and LuaJIT share, and the names that portable code looks for before it uses them.
std = "min"
read_globals = {
  "jit", "unpack", "setfenv", "loadstring", "utf8",
  math = { fields = { "type", "tointeger", "atan2", "maxinteger", "mininteger" } },
  package = { fields = { "searchpath", "searchers", "loaders" } },
  string = { fields = { "pack", "unpack" } },
  table = { fields = { "unpack", "pack", "move" } },
}
max_line_length = 100
ignore = { "581" } -- `not (x > y)` is how to catch a NaN too
exclude_files = { "build/**" }
files["tests/**/*_spec.lua"] = { std = "+busted" }
files["lua/lagrange/types"] = { unused = false }
