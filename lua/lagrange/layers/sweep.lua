-- A sweep as a layer: a line over one axis, a map over two, or a bifurcation diagram.
local check = require "lagrange.check"
local style = require "lagrange.plot.style"
local text = require "lagrange.text"

---@param caller string
---@param sweep table
---@param name? string
---@return string
local function measure_name(caller, sweep, name)
  if name == nil and #sweep.measures ~= 1 then
    check.fail("%s: 'name' must choose a measure: %s", caller, table.concat(sweep.measures, ", "))
  elseif name ~= nil and not check.one_of(sweep.measures)(name) then
    check.fail(
      "%s: the sweep has no measure %s%s",
      caller,
      check.describe(name),
      check.suggestion(name, sweep.measures)
    )
  end
  return name or sweep.measures[1]
end

---A member's result, which is NaN if it has none: it failed, or belongs to another shard.
---@param sweep table
---@param name string
---@param ... integer
---@return number|number[]
local function result(sweep, name, ...)
  local status = sweep:status(...)
  return (status == "done" or status == "stopped") and sweep:get(name, ...) or 0 / 0
end

---One mark for each member of a sweep over one axis, or for each of its firings.
---@param caller string
---@param sweep table
---@param name string
---@return lagrange.Series
local function line_of(caller, sweep, name)
  local x, y, look = {}, {}, nil
  for i, value in ipairs(sweep.axes[1].values) do
    local values = result(sweep, name, i)
    look = type(values) == "table" and "dots" or look
    for _, measured in ipairs(type(values) == "table" and values or { values }) do
      x[#x + 1], y[#y + 1] = value, measured
    end
  end
  if #x == 0 then
    check.fail("%s: nothing to draw: '%s' has no firing in any member", caller, name)
  end
  return { x = x, y = y, style = look }
end

---The values of an axis in rising order, and the index of each.
---@param values number[]
---@return number[], integer[]
local function sorted(values)
  local rising, order = {}, {}
  for i = 1, #values do
    order[i] = i
  end
  table.sort(order, function(a, b)
    return values[a] < values[b]
  end)
  for i, index in ipairs(order) do
    rising[i] = values[index]
  end
  return rising, order
end

---@param caller string
---@param sweep table
---@param name string
---@return lagrange.Grid
local function grid_of(caller, sweep, name)
  local xs, across = sorted(sweep.axes[1].values)
  local ys, up = sorted(sweep.axes[2].values)
  local values = {}
  for _, j in ipairs(up) do
    for _, i in ipairs(across) do
      values[#values + 1] = result(sweep, name, i, j)
      if type(values[#values]) == "table" then
        check.fail(
          "%s: '%s' has a value for each firing, which needs a sweep over one axis",
          caller,
          name
        )
      end
    end
  end
  return { xs = xs, ys = ys, values = values }
end

---@type lagrange.Layer
return {
  rules = check.merge(
    style.grid_rules,
    { check.is.anything, name = check.is.text, error = check.is.anything }
  ),
  series = function(sweep, entry, context)
    local caller, dimensions = context.caller, #sweep.axes
    local name = measure_name(caller, sweep, entry.name or entry[1])
    local function label(words)
      return context.latex and "$" .. text.latex_name(words) .. "$" or text.formula(words, true)
    end
    if dimensions < 1 or dimensions > 2 then
      check.fail("%s: a sweep over %d axes has no picture; plot a slice of it", caller, dimensions)
    elseif entry.style == "field" then
      check.fail("%s: the style 'field' is for a model", caller)
    end
    local series = dimensions == 1 and line_of(caller, sweep, name) or { x = {}, y = {} }
    series.xname = label(sweep.axes[1].name)
    if dimensions == 2 then
      series.grid = check.merge(entry, grid_of(caller, sweep, name))
      series.grid.name = entry.label and tostring(entry.label) or label(name)
      series.yname = label(sweep.axes[2].name)
      entry.style = entry.style == "contour" and "contour" or "map"
    else
      series.label, series.yname = label(name), label(name)
      series.ylog, series.yrange = entry.log, entry.range
      series.error = type(entry.error) == "string"
          and line_of(caller, sweep, measure_name(caller, sweep, entry.error)).y
        or entry.error
    end
    return { series }
  end,
}
