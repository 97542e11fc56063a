-- Turns the entries of a panel, which are expressions of runs or plain data, into curves.
local axes = require "lagrange.plot.axis"
local canvases = require "lagrange.plot.canvas"
local check = require "lagrange.check"
local columns = require "lagrange.columns"
local style = require "lagrange.plot.style"
local system = require("lagrange.core").internal

local M = {}

local anything = check.is.anything
local run_rules = check.merge(style.rules, { x = anything, error = anything, at = anything })
local data_rules = check.merge(style.rules, { x = anything, y = anything, error = anything })

local USAGE = "write each curve as { run, expression } or { x = array, y = array }"

---@class lagrange.Pending a line of a run, which is yet to be traced
---@field run lagrange.Run
---@field entry table
---@field curve lagrange.Series
---@field x any an expression
---@field y any

---@param caller string
---@param entry table
---@param curve lagrange.Series
---@return lagrange.Series
local function finish(caller, entry, curve)
  if entry.error ~= nil then
    columns.check_numbers(caller, "'error'", entry.error)
  end
  for name, array in pairs { x = curve.x, error = entry.error } do
    if #array ~= #curve.y then
      check.fail("%s: '%s' has %d values, but the curve has %d", caller, name, #array, #curve.y)
    end
  end
  curve.error, curve.color, curve.width = entry.error, entry.color, entry.width
  curve.style = entry.style or (entry.error or entry.at or #curve.y == 1) and "points" or nil
  return curve
end

---@param caller string
---@param entry table `{ x = array, y = array }`
---@return lagrange.Series
local function from_data(caller, entry)
  check.options(caller, entry, data_rules)
  if #entry > 0 then
    check.fail("%s: %s", caller, USAGE)
  end
  columns.check_numbers(caller, "'y'", entry.y)
  columns.check_numbers(caller, "'x'", entry.x)
  local label = entry.label and tostring(entry.label) or columns.headers[entry.y]
  return finish(caller, entry, {
    x = entry.x,
    y = entry.y,
    label = label,
    labelled = entry.label ~= nil,
    xheader = columns.headers[entry.x],
  })
end

---Marks stand at samples or firings. Any other curve is a line, which follows the motion.
---@param entry table
---@return boolean
local function is_marked(entry)
  return entry.at ~= nil or entry.error ~= nil or style.is_marked(entry)
end

---@param canvas lagrange.Canvas
---@param run lagrange.Run
---@param entry table
---@param value any an expression or a vector
---@param x any the panel's abscissa, if it has one
---@param pending lagrange.Pending[] takes the lines, which have no points yet
---@return lagrange.Series[]
local function from_run(canvas, run, entry, value, x, pending)
  local caller = canvas.caller
  x = entry.x or x
  if check.type(x) == "table" and type(x[1]) == "number" then
    check.fail("%s: 'x' of a run's curve must be an expression, not an array", caller)
  end
  local abscissa = columns.list(caller, { x or run.model.time }, canvas.latex)
  if #abscissa ~= 1 then
    check.fail("%s: 'x' must be one expression, not a vector", caller)
  end
  local function sample(expression)
    return check.call(caller, run.buffer, run, expression, { at = entry.at })
  end
  local curves = {}
  for i, scalar in ipairs(columns.scalars(caller, value, entry.label, canvas.latex)) do
    local curve = {
      x = {},
      y = {},
      label = scalar.label,
      labelled = scalar.labelled,
      xname = x and abscissa[1].label or canvas.latex and "$t$" or "time",
      yname = columns.name(scalar.expression, canvas.latex),
      timed = x == nil and entry.at == nil,
    }
    if is_marked(entry) then
      curve.x, curve.y = sample(abscissa[1].expression), sample(scalar.expression)
      finish(caller, entry, curve)
    else
      local along, up = abscissa[1].expression, scalar.expression
      pending[#pending + 1] = { run = run, entry = entry, curve = curve, x = along, y = up }
    end
    curves[i] = curve
  end
  return curves
end

---Gives the lines their points, with one replay of each run.
---@param canvas lagrange.Canvas
---@param panel table
---@param cell lagrange.Cell
---@param pending lagrange.Pending[]
local function trace(canvas, panel, cell, pending)
  local views, runs, lines_of = {}, {}, {}
  for _, name in ipairs { "x", "y" } do
    local range, log = panel[name .. "range"], panel[name .. "log"]
    if range then
      axes.span(canvas.caller, name, range, nil, log) -- refuses one that cannot be drawn
    end
    local pixels = canvases.pixels(canvas, name == "x" and cell.width or cell.height)
    views[name] = { pixels = pixels, log = log, range = range }
  end
  for _, line in ipairs(pending) do
    if not lines_of[line.run] then
      runs[#runs + 1], lines_of[line.run] = line.run, {}
    end
    table.insert(lines_of[line.run], line)
  end
  for _, run in ipairs(runs) do
    local expressions = {}
    for i, line in ipairs(lines_of[run]) do
      expressions[2 * i - 1], expressions[2 * i] = line.x, line.y
    end
    local buffers = check.call(canvas.caller, system.trace, run, expressions, views.x, views.y)
    for i, line in ipairs(lines_of[run]) do
      line.curve.x, line.curve.y = buffers[2 * i - 1], buffers[2 * i]
      finish(canvas.caller, line.entry, line.curve)
    end
  end
end

---Completes the names: runs that show the same expression are numbered, and measured data lend
---their header to an axis that no expression names.
---@param curves table[]
local function name_curves(curves)
  local uses, seen, named = {}, {}, false
  for _, curve in ipairs(curves) do
    named = named or curve.xname ~= nil
    if curve.label and not curve.labelled then
      uses[curve.label] = (uses[curve.label] or 0) + 1
    end
  end
  for _, curve in ipairs(curves) do
    local label = curve.label
    curve.xname = curve.xname or not named and curve.xheader or nil
    if not curve.labelled and (uses[label] or 0) > 1 then
      seen[label] = (seen[label] or 0) + 1
      curve.label = ("%s (%d)"):format(label, seen[label])
    end
  end
end

---@param canvas lagrange.Canvas
---@param panel table its positional entries are read, `x`, and the options of its axes
---@param cell lagrange.Cell
---@param own_run? lagrange.Run the run of entries that name none
---@return lagrange.Series[]
function M.of(canvas, panel, cell, own_run)
  local caller, curves, pending = canvas.caller, {}, {}
  for _, entry in ipairs(panel) do
    entry = check.type(entry) == "table" and entry or { entry }
    if
      entry[1] == nil
      and (entry.x ~= nil or entry.y ~= nil)
      and not (own_run and not entry.y and check.type(entry.x) == "expression")
    then
      curves[#curves + 1] = from_data(caller, entry)
    else
      check.options(caller, entry, run_rules)
      local first = check.type(entry[1]) == "run" and 2 or 1
      local run = first == 2 and entry[1] or own_run
      if not run or #entry ~= first then
        check.fail(
          "%s: %s",
          caller,
          own_run and "write each curve as e or { e, label = ... }" or USAGE
        )
      end
      ---@cast run lagrange.Run
      for _, curve in ipairs(from_run(canvas, run, entry, entry[first], panel.x, pending)) do
        curves[#curves + 1] = curve
      end
    end
  end
  if #curves == 0 then
    check.fail("%s: nothing to draw: list at least one curve", caller)
  end
  trace(canvas, panel, cell, pending)
  name_curves(curves)
  return curves
end

return M
