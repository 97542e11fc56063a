-- Checks of arguments and option tables. Their errors point at the script's line.
local core = require "lagrange.core"

local M = {}

---Raises an error at the nearest caller outside this library.
---@param format string
---@param ... any
function M.fail(format, ...)
  error(core.internal.where() .. format:format(...), 0)
end

---The kind of a lagrange object, or else Lua's type.
---@param value any
---@return string
function M.type(value)
  return core.type(value) or type(value)
end

---The same, where a result that is a table has the kind that its metatable names, such as "fit".
---@param value any
---@return string
function M.kind(value)
  local kind = M.type(value)
  local meta = kind == "table" and getmetatable(value)
  return type(meta) == "table" and tostring(meta.__name):match("^lagrange%.(.*)") or kind
end

---A value as an error message shows it.
---@param value any
---@return string
function M.describe(value)
  local kind = M.type(value)
  if kind == "string" then
    return "'" .. value .. "'"
  elseif kind == "number" or kind == "boolean" or kind == "nil" then
    return tostring(value)
  end
  return (kind:find("^[aeiou]") and "an " or "a ") .. kind
end

---"; did you mean ...?" for the nearest name, or else the list of names.
---@param word any
---@param names string[]
---@return string
function M.suggestion(word, names)
  local nearest = type(word) == "string" and core.internal.suggest(word, names)
  if nearest then
    return ("; did you mean '%s'?"):format(nearest)
  end
  return ("; choose from %s"):format(table.concat(names, ", "))
end

---The keys of a table, sorted.
---@param map table<string, any>
---@return string[]
function M.keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

---One table with the entries of all; later ones win.
---@param ... table
---@return table
function M.merge(...)
  local merged = {}
  for _, map in ipairs { ... } do
    for key, value in pairs(map) do
      merged[key] = value
    end
  end
  return merged
end

---@alias lagrange.Rule fun(value: any): boolean?, string whether it passes, and what was expected

---@param value any
---@return boolean
function M.is_finite(value)
  return type(value) == "number" and math.abs(value) < math.huge
end

local is_finite = M.is_finite

---@type table<string, lagrange.Rule>
M.is = {
  anything = function()
    return true, ""
  end,
  text = function(value)
    return type(value) == "string" or type(value) == "number", "a string"
  end,
  path = function(value)
    return type(value) == "string" and value ~= "", "a file name"
  end,
  boolean = function(value)
    return type(value) == "boolean", "true or false"
  end,
  list = function(value)
    return M.type(value) == "table", "a list in braces"
  end,
  number = function(value)
    return is_finite(value), "a finite number"
  end,
  positive = function(value)
    return is_finite(value) and value > 0, "a positive number"
  end,
  count = function(value)
    return is_finite(value) and value >= 1 and value % 1 == 0, "a whole number from 1"
  end,
  pair = function(value)
    return type(value) == "table" and #value == 2 and is_finite(value[1]) and is_finite(value[2]),
      "two numbers in braces"
  end,
}

---The rule that admits just these strings.
---@param names string[]
---@return lagrange.Rule
function M.one_of(names)
  return function(value)
    for _, name in ipairs(names) do
      if value == name then
        return true, ""
      end
    end
    return false, "one of '" .. table.concat(names, "', '") .. "'"
  end
end

---The rule that admits numbers within bounds.
---@param low number
---@param high number
---@return lagrange.Rule
function M.between(low, high)
  return function(value)
    return is_finite(value) and value >= low and value <= high,
      ("a number from %g to %g"):format(low, high)
  end
end

---Checks one argument.
---@param caller string
---@param what string
---@param value any
---@param rule lagrange.Rule
function M.argument(caller, what, value, rule)
  local passes, expected = rule(value)
  if not passes then
    M.fail("%s: %s must be %s, not %s", caller, what, expected, M.describe(value))
  end
end

---Checks an option table. A rule under the key 1 admits positional entries.
---@param caller string
---@param options any
---@param rules table<string|integer, lagrange.Rule>
function M.options(caller, options, rules)
  if M.type(options) ~= "table" then
    M.fail("%s: expected a table in braces, not %s", caller, M.describe(options))
  end
  local positional = 0
  for key, value in pairs(options) do
    if type(key) == "number" and rules[1] then
      positional = positional + 1
    elseif type(key) == "string" and rules[key] then
      M.argument(caller, "'" .. key .. "'", value, rules[key])
    elseif type(key) == "string" then
      local named = M.merge(rules)
      named[1] = nil
      M.fail("%s: unknown key '%s'%s", caller, key, M.suggestion(key, M.keys(named)))
    else
      M.fail("%s: %s needs a key, as in key = value", caller, M.describe(value))
    end
  end
  for i = 1, positional do
    if options[i] == nil then
      M.fail("%s: entry %d is nil (a misspelt name?)", caller, i)
    end
  end
end

---Checks that a method was called on a run.
---@param method string
---@param run any
function M.run(method, run)
  if M.type(run) ~= "run" then
    M.fail("run:%s: call it on a run with a colon, not a dot", method)
  end
end

---Calls into the C module, and puts the caller's name on its error.
---@param caller string
---@param callee function
---@param ... any
---@return any
function M.call(caller, callee, ...)
  local ok, result = pcall(callee, ...)
  if not ok then
    M.fail("%s: %s", caller, (tostring(result):gsub("^[^\n]-:%d+: ", ""):gsub("^[%w_:.]+: ", "")))
  end
  return result
end

return M
