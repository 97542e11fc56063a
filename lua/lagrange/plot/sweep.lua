-- sweep:plot: a line over one axis, a map over two, or a bifurcation diagram.
local axes = require "lagrange.plot.axis"
local canvases = require "lagrange.plot.canvas"
local check = require "lagrange.check"
local output = require "lagrange.plot.output"
local panel = require "lagrange.plot.panel"
local style = require "lagrange.plot.style"

local M = {}

local rules = check.merge(
  style.rules,
  panel.rules,
  canvases.rules,
  { name = check.is.text, log = check.is.boolean, range = check.is.pair }
)

-- Stops of the viridis colour map (van der Walt and Smith), which also reads in grey.
local PALETTE = "(0 '#440154', 1 '#414487', 2 '#2A788E', 3 '#22A884', 4 '#7AD151', 5 '#FDE725')"

---@param sweep table
---@param options table
---@return string
local function measure_name(sweep, options)
  local name = options.name or options[1]
  if name == nil and #sweep.measures ~= 1 then
    check.fail("sweep:plot: 'name' must choose a measure: %s", table.concat(sweep.measures, ", "))
  elseif name ~= nil and not check.one_of(sweep.measures)(name) then
    check.fail(
      "sweep:plot: the sweep has no measure %s%s",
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
---@param sweep table
---@param name string
---@param options table
---@return lagrange.Series
local function line_of(sweep, name, options)
  local x, y, default_style = {}, {}, nil
  for i, value in ipairs(sweep.axes[1].values) do
    local values = result(sweep, name, i)
    default_style = type(values) == "table" and "dots" or default_style
    for _, measured in ipairs(type(values) == "table" and values or { values }) do
      x[#x + 1], y[#y + 1] = value, measured
    end
  end
  if #x == 0 then
    check.fail("sweep:plot: nothing to draw: '%s' has no firing in any member", name)
  end
  return {
    x = x,
    y = y,
    label = tostring(options.label or name),
    xname = sweep.axes[1].name,
    style = options.style or default_style or #x == 1 and "points" or nil,
    color = options.color,
    width = options.width,
  }
end

---The cells along an axis in rising order, and whether they are evenly spaced.
---@param values number[]
---@param log? boolean
---@return { index: integer, value: number, low: number, high: number }[]
---@return boolean
local function cells_of(values, log)
  local cells, even = {}, not log and #values > 1
  for i, value in ipairs(values) do
    cells[i] = { index = i, value = value }
  end
  table.sort(cells, function(a, b)
    return a.value < b.value
  end)
  local function halfway(from, to, sign)
    return log and from * (to / from) ^ (sign / 2) or from + sign * (to - from) / 2
  end
  for i, cell in ipairs(cells) do
    local value, before, after = cell.value, cells[i - 1], cells[i + 1]
    cell.low = before and halfway(value, before.value, 1)
      or after and halfway(value, after.value, -1)
      or value - 0.5
    cell.high = after and halfway(value, after.value, 1)
      or before and halfway(value, before.value, -1)
      or value + 0.5
    local first = cells[1].high - cells[1].low
    even = even and first > 0 and math.abs(cell.high - cell.low - first) < 1e-6 * first
  end
  return cells, even
end

---An even grid goes as an image, and any other as one rectangle a member.
---@param sweep table
---@param name string
---@param options table
---@return lagrange.Element element whose last column holds the results
---@return number[] xrange
---@return number[] yrange
local function map_of(sweep, name, options)
  local across, even_across = cells_of(sweep.axes[1].values, options.xlog)
  local up, even_up = cells_of(sweep.axes[2].values, options.ylog)
  local x, y, left, right, bottom, top, z = {}, {}, {}, {}, {}, {}, {}
  for _, row in ipairs(up) do
    for _, cell in ipairs(across) do
      local k, value = #z + 1, result(sweep, name, cell.index, row.index)
      if type(value) == "table" then
        check.fail(
          "sweep:plot: '%s' has a value for each firing, which needs a sweep over one axis",
          name
        )
      end
      x[k], y[k], z[k] = cell.value, row.value, options.log and value <= 0 and 0 / 0 or value
      left[k], right[k], bottom[k], top[k] = cell.low, cell.high, row.low, row.high
    end
  end
  local element = even_across and even_up and { columns = { x, y, z }, style = "image" }
    or {
      columns = { x, y, left, right, bottom, top, z },
      style = "boxxyerror fillcolor palette fillstyle solid 1 border",
    }
  return element, { across[1].low, across[#across].high }, { up[1].low, up[#up].high }
end

---@param script lagrange.Script
---@param sweep table
---@param name string
---@param options table
---@param cell lagrange.Cell
local function write_map(script, sweep, name, options, cell)
  local element, xrange, yrange = map_of(sweep, name, options)
  local last = #element.columns
  local xlabel, ylabel = options.xlabel or sweep.axes[1].name, options.ylabel or sweep.axes[2].name
  local x = axes.span("sweep:plot", "x", options.xrange or xrange, xlabel, options.xlog)
  local y = axes.span("sweep:plot", "y", options.yrange or yrange, ylabel, options.ylog)
  local z = axes.fit("sweep:plot", {
    name = "cb",
    arrays = { element.columns[last] },
    margin = 0,
    range = options.range,
    log = options.log,
    label = tostring(options.label or name),
  })
  axes.factor(z)
  element.using = ("1:2:3:4:5:6:"):sub(1, 2 * last - 2) .. axes.using(z, last)
  script:add("unset grid; set border 15 front; set palette defined %s", PALETTE)
  panel.write_heading(script, options.title, false, {}, cell)
  panel.write_axes(script, x, y, { width = cell.width - 4, height = cell.height }, options.equal)
  axes.write(script, "cb", z, (cell.height - 4) / 1.6)
  script:plot { element }
end

---@param sweep table a sweep, or a table with its `axes`, `measures` and `get`
---@param options? lagrange.SweepPlotOptions
function M.plot(sweep, options)
  if not (check.type(sweep) == "sweep" or type(sweep) == "table" and sweep.axes) then
    check.fail("sweep:plot: expected a sweep; write sweep:plot with a colon")
  end
  options = options or {}
  check.options("sweep:plot", options, rules)
  local name, dimensions = measure_name(sweep, options), #sweep.axes
  if dimensions < 1 or dimensions > 2 then
    check.fail(
      "sweep:plot: a sweep over %d axes has no picture; plot a slice with lg.plot",
      dimensions
    )
  end
  local scale = dimensions == 2 and { 1, 1.25 } or nil
  local script = canvases.script(canvases.new("sweep:plot", options, canvases.stills, scale))
  canvases.grid(script, 1, 1, nil, function(_, cell)
    if dimensions == 2 then
      write_map(script, sweep, name, options, cell)
    else
      local settings = check.merge({ ylog = options.log, yrange = options.range }, options)
      panel.write(script, { line_of(sweep, name, options) }, settings, cell)
    end
  end)
  output.still(script)
end

return M
