-- The command line of `lagrange`.
local errors = require "lagrange.prompt.errors"
local files = require "lagrange.files"
local lg = require "lagrange"
local system = require("lagrange.core").internal

local M = {}

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

local SUCCESS, FAILURE, MISUSE, INTERRUPTED = 0, 1, 2, 130

local USAGE = [=[
Usage: lagrange [options] [script.lua [arguments]]

Runs a Lua script with the module loaded as `lg`. With no script, opens a prompt.

  -i, --interactive  open the prompt after the script, with its locals at hand
  -e CODE            run CODE first
  -h, --help         show this help
  -v, --version      show the version
  -                  read the script from standard input
  --                 end the options

At the prompt, lg.help() lists what there is, and Ctrl-D leaves.
Exit status: 0 on success, 1 after an error, 2 for a bad command line, 130 after Ctrl-C.
]=]

---@class lagrange.Request
---@field code string[]
---@field script? integer its index among the arguments
---@field interactive? boolean
---@field answer? string text to print, in place of running anything
---@field misuse? string

---@param arguments string[]
---@return lagrange.Request
local function parse(arguments)
  local request, i = { code = {} }, 1
  while arguments[i] and arguments[i]:find("^%-.") do
    local option = arguments[i]
    i = i + 1
    if option == "--" then
      break
    elseif option == "-i" or option == "--interactive" then
      request.interactive = true
    elseif option == "-h" or option == "--help" then
      request.answer = USAGE
    elseif option == "-v" or option == "--version" then
      request.answer = ("lagrange %s (%s)\n"):format(lg.version, jit and jit.version or _VERSION)
    elseif option == "-e" and arguments[i] then
      table.insert(request.code, arguments[i])
      i = i + 1
    else
      request.misuse = option == "-e" and "-e needs some code"
        or "unknown option '" .. option .. "'"
      break
    end
  end
  request.script = arguments[i] and i or nil
  return request
end

---The text of a script, without a byte-order mark or a `#!` line.
---@param path string
---@return string source
local function read_script(path)
  local source = path == "-" and io.stdin:read("*a") or files.read("script", path)
  return (source:gsub("^\239\187\191", ""):gsub("^#[^\n]*", ""))
end

---@param source string
---@param name string
---@param ... string
---@return boolean ok
---@return string? message
local function run_alone(source, name, ...)
  local chunk, message = load(source, name, "t")
  if not chunk then
    return false, message
  end
  return xpcall(chunk, errors.explain, ...)
end

---@param message any
---@return integer status
local function report(message)
  io.stdout:flush()
  io.stderr:write("lagrange: ", tostring(message), "\n")
  return errors.is_interrupt(message) and INTERRUPTED or FAILURE
end

---Sets `arg` as Lua does: the script at 0, its arguments after it and ours before.
---@param arguments string[]
---@param script? integer
local function set_arguments(arguments, script)
  local shifted = {}
  for i = 0, #arguments do
    shifted[i - (script or #arguments + 1)] = arguments[i]
  end
  rawset(_G, "arg", shifted)
end

---@param request lagrange.Request
---@param arguments string[]
---@param run fun(source: string, name: string, ...: string): boolean, string?
---@return integer status
local function run_all(request, arguments, run)
  for _, code in ipairs(request.code) do
    local ok, message = run(code, "=(command line)")
    if not ok then
      return report(message)
    end
  end
  if not request.script then
    return SUCCESS
  end
  local path = arguments[request.script]
  local found, source = pcall(read_script, path)
  if not found then
    return report(source:match("cannot read.*") or source)
  end
  local name = path == "-" and "=stdin" or "@" .. path
  local ok, message = run(source, name, unpack(arguments, request.script + 1))
  return ok and SUCCESS or report(message)
end

---@param arguments string[]
---@return integer status
function M.main(arguments)
  local request = parse(arguments)
  if request.misuse then
    io.stderr:write("lagrange: ", request.misuse, "\nTry 'lagrange --help'.\n")
    return MISUSE
  elseif request.answer then
    io.stdout:write(request.answer)
    return SUCCESS
  end
  rawset(_G, "lg", lg)
  set_arguments(arguments, request.script)
  if not request.interactive and (request.script or #request.code > 0) then
    return run_all(request, arguments, run_alone)
  end
  local session = require("lagrange.prompt.session").new()
  run_all(request, arguments, function(...)
    return session:run(...)
  end)
  local clean = require("lagrange.prompt.loop").run(session)
  return (clean or request.interactive or system.isatty(0)) and SUCCESS or FAILURE
end

return M
