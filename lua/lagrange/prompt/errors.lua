-- Errors as the command shows them: with the remedy for common slips, and the script's own calls.
local lg = require "lagrange"

local M = {}

local MAX_CALLS = 10

local library = debug.getinfo(1, "S").source:match("^(.*/)prompt/[^/]*$") or "@"

---Whether a message speaks of an expression. LuaJIT calls each of our objects "userdata".
---@param message string
---@return boolean
local function about_expression(message)
  return message:find("userdata") ~= nil or message:find("lagrange%.expression") ~= nil
end

---The name in `math` of the function that raised the error.
---@return string?
local function failed_math_function()
  for level = 3, 5 do
    local frame = debug.getinfo(level, "f")
    for name, value in pairs(frame and math or {}) do
      if value == frame.func then
        return name
      end
    end
  end
  return nil
end

---@param message string
---@return string?
local function remedy(message)
  if not about_expression(message) then
    return nil
  elseif message:find("attempt to compare") then
    return "an expression has no value to compare yet: use lg.ifelse(c, a, b), lg.min or lg.max, "
      .. "or take its value with run:at(t, e)"
  elseif not message:find("number expected") then
    return nil
  end
  local name = failed_math_function()
  name = name == "atan2" and "atan" or name
  if name and rawget(lg, name) then
    return ("math.%s takes only numbers: use lg.%s, which takes expressions too"):format(name, name)
  end
  return "an expression is not a number: take its value with m:value(e) or run:at(t, e)"
end

---The lines of the script that led to the error, innermost first, but for the one in the message.
---@param message string
---@return string[]
local function calls(message)
  local lines, level = {}, 3
  local frame = debug.getinfo(level, "Slf")
  while frame and frame.func ~= xpcall and #lines < MAX_CALLS do
    local place = ("%s:%d"):format(frame.short_src, frame.currentline)
    if
      frame.currentline > 0
      and frame.source:sub(1, #library) ~= library
      and not (#lines == 0 and message:sub(1, #place + 1) == place .. ":")
    then
      lines[#lines + 1] = "  called from " .. place
    end
    level = level + 1
    frame = debug.getinfo(level, "Slf")
  end
  return lines
end

---@param message any
---@return boolean
function M.is_interrupt(message)
  local cause = (": " .. tostring(message):match("[^\n]*")):match(".*: (.*)$")
  return cause:find("^interrupted!?$") ~= nil or cause == "interrupted while compiling"
end

---A message handler for `xpcall`.
---@param failure any
---@return string
function M.explain(failure)
  -- The advice in the name of an expression's type gives way to a remedy that fits the case.
  local message = tostring(failure):gsub("(lagrange%.expression) %b[]", "%1")
  local lines, hint = calls(message), remedy(message)
  table.insert(lines, 1, hint and message .. "\n  " .. hint or message)
  return table.concat(lines, "\n")
end

return M
