-- The prompt: reads a statement, runs it and shows its values.
local complete = require "lagrange.prompt.complete"
local errors = require "lagrange.prompt.errors"
local Input = require "lagrange.prompt.input"
local lg = require "lagrange"
local show = require "lagrange.prompt.show"
local system = require("lagrange.core").internal
local text = require "lagrange.text"

local M = {}

local NAME = "=prompt"

-- What newcomers try first, answered unless the word is a variable of theirs.
local LEAVING = "Ctrl-D or os.exit() leaves."
local hints = { help = "lg.help() lists what there is.", exit = LEAVING, quit = LEAVING }

---@param source string
---@return string? chunk the source to run, which returns the value of a bare expression
---@return boolean unfinished more lines could complete it
local function interpret(source)
  local expression, as_expression = load("return " .. source, NAME, "t")
  local statement, as_statement = load(source, NAME, "t")
  -- `return f()` would be a tail call, whose errors could not name their line.
  local shown = "return (function(...) return ... end)(" .. source .. "\n)"
  if expression and load(shown, NAME, "t") then
    return shown, false
  elseif expression or statement then
    return statement and source or "return " .. source, false
  end
  return nil, (as_expression .. "\n" .. as_statement .. "\n"):find("<eof>'?\n") ~= nil
end

---Whether a line carries on the expression above it, as scripts often break a long one.
---@param line? string
---@return boolean
local function continues(line)
  local start = line and line:match("^%s*(.*)$") or ""
  return (
    start:find("^[+*/^%%.,=<>]")
    or start:find("^:[^:]")
    or start:find("^and%f[^%w_]")
    or start:find("^or%f[^%w_]")
    or line and line:find("^%s+%-[^-]")
  )
      and true
    or false
end

---@param input lagrange.Input
---@return string|false|nil source false after Ctrl-C, and nil at the end of the input
---@return string? typed the source as it was typed
local function read_statement(input)
  local source = input:read("> ")
  while source do
    local chunk, unfinished = interpret(source)
    if not unfinished and not (chunk and continues(input:peek())) then
      return chunk or source, source
    end
    local line = input:read(">> ")
    if not line then
      return line == nil and source
    end
    source = source .. "\n" .. line
  end
  return source
end

---@param session lagrange.Session
---@param source string
---@param typed? string
---@return boolean ok
---@return string? message
local function evaluate(session, source, typed)
  local ok, values = session:run(source, NAME)
  if not ok or values.n == 0 then
    return ok, values
  end
  local shown = session.call(function()
    if type(values[1]) == "string" and source:find(":equations%s*[({]%s*[)}]%s*%)$") then
      values[1] = text.formula(values[1]) -- for people; scripts get the text that they can parse
    end
    io.stdout:write(values[1] == nil and hints[typed] or show.values(values), "\n")
  end, tostring)
  return shown[1], shown[2]
end

---Serves the prompt until its input ends.
---@param session lagrange.Session
---@return boolean clean whether no statement failed
function M.run(session)
  local input = Input.new(function(word)
    return complete.complete(session, word)
  end)
  if input.terminal then
    io.stdout:write(
      ("lagrange %s. lg.help() lists what there is; Ctrl-D leaves.\n"):format(lg.version)
    )
  end
  system.catch_interrupts(false)
  local clean = true
  repeat
    io.stdout:flush()
    local source, typed = read_statement(input)
    if source then
      local ok, message = evaluate(session, source, typed)
      if not ok then
        clean = false
        io.stdout:flush()
        io.stderr:write(tostring(message), "\n")
      end
      if not ok and errors.is_interrupt(message) then
        input:discard()
      end
    elseif input.terminal then
      io.stdout:write("\n")
    end
  until source == nil
  return clean
end

return M
