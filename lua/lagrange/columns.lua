-- Columns, as plots, tables and readouts take them: expressions with labels, and arrays of numbers.
local check = require "lagrange.check"
local text = require "lagrange.text"

local M = {}

local LABEL_WIDTH = 48

---The headers of the arrays that `lg.read_csv` gave, kept apart so that those stay plain arrays.
---@type table<table, string>
M.headers = setmetatable({}, { __mode = "k" })

---What an expression or number is called when the script gives it no label.
---@param expression any
---@return string
function M.full_name(expression)
  return check.type(expression) == "expression" and expression:label() or tostring(expression)
end

---The same for a figure: short and with Greek letters, or in LaTeX.
---@param expression any
---@param latex? boolean
---@return string
function M.name(expression, latex)
  if latex and check.type(expression) == "expression" then
    return "$" .. expression:label("latex") .. "$"
  end
  return text.shorten(text.formula(M.full_name(expression), true), LABEL_WIDTH)
end

---@class lagrange.Labelled
---@field expression any
---@field label string
---@field labelled boolean whether the script chose the label

---The scalars of an expression, or one for each component of a vector.
---@param caller string
---@param value any
---@param label? string|number
---@param latex? boolean
---@return lagrange.Labelled[]
function M.scalars(caller, value, label, latex)
  local kind, labelled = check.type(value), label ~= nil
  if kind == "expression" or kind == "number" then
    label = labelled and tostring(label) or M.name(value, latex)
    return { { expression = value, label = label, labelled = labelled } }
  elseif kind ~= "vector" then
    local hint = kind == "part" and "; name one of its members, such as .x or .multiplier" or ""
    check.fail("%s: expected an expression, not %s%s", caller, check.describe(value), hint)
  end
  local scalars = {}
  for _, axis in ipairs { "x", "y", "z" } do
    local component = value[axis]
    if component then
      local name = labelled and label .. "." .. axis or M.name(component, latex)
      scalars[#scalars + 1] = { expression = component, label = name, labelled = labelled }
    end
  end
  return scalars
end

---The scalars of a list whose entries are `e` or `{ e, label = "text" }`.
---@param caller string
---@param list any
---@param latex? boolean
---@return lagrange.Labelled[]
function M.list(caller, list, latex)
  check.options(caller, list, { check.is.anything })
  local all = {}
  for _, entry in ipairs(list) do
    if check.type(entry) ~= "table" then
      entry = { entry }
    end
    check.options(caller, entry, { check.is.anything, label = check.is.text })
    if #entry ~= 1 then
      check.fail('%s: write each column as e or { e, label = "text" }', caller)
    end
    for _, scalar in ipairs(M.scalars(caller, entry[1], entry.label, latex)) do
      all[#all + 1] = scalar
    end
  end
  return all
end

---Checks that a value is a buffer, or an array that holds only numbers.
---@param caller string
---@param what string
---@param array any
function M.check_numbers(caller, what, array)
  local kind = check.type(array)
  if kind == "buffer" then
    return
  elseif kind ~= "table" then
    check.fail("%s: %s must be an array of numbers, not %s", caller, what, check.describe(array))
  end
  for i = 1, #array do
    if type(array[i]) ~= "number" then
      check.fail(
        "%s: entry %d of %s is %s, not a number",
        caller,
        i,
        what,
        check.describe(array[i])
      )
    end
  end
end

return M
