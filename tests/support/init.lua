-- What the specs share: `local support = require "tests.support"`. `make test` sets the scene.
local support = {}

local build = assert(os.getenv("LAGRANGE_BUILD"), "run the specs with `make test`")
support.root = build:match("^(.*)/build/[^/]+$")
support.sanitizer = build:match("%-(address)$") or build:match("%-(thread)$")
-- The folder of what the interpreters share: the library, the plugins and the C tests.
local variant = build:match("%-%a+$") or ""
support.core = support.root .. "/build/core" .. variant

-- A word for the shell, whatever it holds.
function support.quote(text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

-- The interpreter under test and the `lagrange` command, ready for a shell line.
support.lua = support.quote(build .. "/bin/lua")
support.command = support.quote(build .. "/bin/lagrange")

-- Runs a shell line, in `folder` if given. Returns its output, errors included, and its status.
function support.shell(line, folder)
  local enter = folder and "cd " .. support.quote(folder) .. " && " or ""
  local pipe = assert(io.popen(("(%s%s\n) 2>&1; printf '\\n%%d' $?"):format(enter, line)))
  local output, status = pipe:read("*a"):match("^(.*)\n(%d+)$")
  pipe:close()
  return output, tonumber(status)
end

-- The output of a shell line that must succeed.
function support.succeed(line, folder)
  local output, status = support.shell(line, folder)
  if status ~= 0 then
    error(("status %d from %s\n%s"):format(status, line, output), 2)
  end
  return output
end

support.macos = support.succeed("uname -s") == "Darwin\n"

-- A new empty folder, removed when the specs end.
function support.folder()
  return (support.succeed("mktemp -d"):gsub("\n$", ""))
end

-- The paths that a shell pattern matches, from the project's root.
function support.glob(pattern)
  local paths = {}
  for path in support.shell("ls -d " .. pattern .. " 2>/dev/null", support.root):gmatch("[^\n]+") do
    paths[#paths + 1] = path
  end
  return paths
end

function support.exists(path)
  local file = io.open(path)
  return file ~= nil and file:close()
end

-- CI sets LAGRANGE_NEED_BDF, so that a build which leaves the plugin out fails there.
support.has_bdf = support.exists(support.core .. "/plugins/bdf.so")
  or os.getenv("LAGRANGE_NEED_BDF") ~= nil

function support.read(path)
  local file = assert(io.open(path, "rb"))
  local text = file:read("*a")
  file:close()
  return text
end

function support.write(path, text)
  local file = assert(io.open(path, "wb"))
  assert(file:write(text))
  assert(file:close())
  return path
end

-- Runs Lua source as script.lua in a new process and folder, after optional `NAME=value` words.
-- Returns its output, its status and the folder.
function support.script(source, environment)
  local folder = support.folder()
  support.write(folder .. "/script.lua", source)
  local line = ("%s %s script.lua"):format(environment or "", support.lua)
  local output, status = support.shell(line, folder)
  return output, status, folder
end

-- The warnings that a script gives; it has `lg`, and must succeed.
function support.warnings(source)
  local output, status = support.script('local lg = require "lagrange" ' .. source)
  if status ~= 0 then
    error(output, 2)
  end
  local warnings = {}
  for text in output:gmatch("lagrange: warning: ([^\n]*)") do
    warnings[#warnings + 1] = text
  end
  return warnings
end

-- Asserts that a text holds each plain part.
function support.holds(text, ...)
  for _, part in ipairs({ ... }) do
    if not text:find(part, 1, true) then
      error(("missing %q in:\n%s"):format(part, text), 2)
    end
  end
end

-- Calls `action`, and interrupts it once `is_due()`. Returns its error, or nil if it finished.
-- A hook runs at each poll of the C module, as the interpreter's does after Ctrl-C.
function support.interrupt(is_due, action)
  local ok, message = pcall(function()
    debug.sethook(function()
      if is_due() then
        debug.sethook()
        error("interrupted!")
      end
    end, "c")
    action()
  end)
  debug.sethook()
  return not ok and message or nil
end

-- For `interrupt`: due once the hook has run so many times.
function support.at_call(count)
  return function()
    count = count - 1
    return count == 0
  end
end

-- Asserts that a call can be interrupted while a child process works for it, and leaves no child.
function support.interrupt_child(action)
  local function children() return support.read("/proc/thread-self/children") end
  local usual = children()
  local message = support.interrupt(function() return children() ~= usual end, action)
  support.holds(message or "it finished", "interrupted")
  assert(children() == usual, "a child process is left")
end

-- Calls `action`, which must raise an error that holds each plain text. Returns the message.
function support.raises(action, ...)
  local ok, message = pcall(action)
  if ok then
    error("expected an error, and none was raised", 2)
  end
  message = tostring(message)
  for _, text in ipairs({ ... }) do
    if not message:find(text, 1, true) then
      error(("expected %q in the error: %s"):format(text, message), 2)
    end
  end
  return message
end

return support
