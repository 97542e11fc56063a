-- One panel of series: the axes that hold them, their names, and what gnuplot draws for each.
local angles = require "lagrange.plot.angles"
local axes = require "lagrange.plot.axis"
local canvases = require "lagrange.plot.canvas"
local check = require "lagrange.check"
local columns = require "lagrange.columns"
local frames = require "lagrange.plot.frame"
local grids = require "lagrange.plot.grids"
local histogram = require "lagrange.plot.histogram"
local legends = require "lagrange.plot.legend"
local marks = require "lagrange.plot.marks"
local space = require "lagrange.plot.space"
local style = require "lagrange.plot.style"
local text = require "lagrange.text"

local M = {}

local is = check.is

---The options that every panel takes.
---@type table<string|integer, lagrange.Rule>
M.rules = {
  is.anything, x = is.anything, y = is.anything, z = is.anything,
  xlabel = is.text, ylabel = is.text, y2label = is.text, zlabel = is.text,
  xrange = is.pair, yrange = is.pair, y2range = is.pair, zrange = is.pair,
  xlog = is.boolean, ylog = is.boolean, y2log = is.boolean,
  title = is.text, legend = legends.rule, marks = is.list,
  equal = is.boolean, view = is.pair, height = check.between(0.05, 20),
}

---The value of a field that all the curves agree on, leaving out those without it.
---@param curves lagrange.Series[]
---@param field string
---@return any
local function common(curves, field)
  local found
  for _, curve in ipairs(curves) do
    if found ~= nil and curve[field] ~= nil and curve[field] ~= found then
      return nil
    end
    found = found == nil and curve[field] or found
  end
  return found
end

---The heights that a curve reaches within a range of x: those of its points, with their error
---bars, and those at which its line leaves the range.
---@param curve lagrange.Series
---@param range number[]
---@return number[]
local function heights_within(curve, range)
  local low, high = math.min(range[1], range[2]), math.max(range[1], range[2])
  local joined = not style.is_marked(curve)
  local heights, last_x, last_y = {}, nil, nil
  for i = 1, #curve.y do
    local x, y, bar = curve.x[i], curve.y[i], curve.error and curve.error[i]
    if x >= low and x <= high then
      heights[#heights + 1] = y
      heights[#heights + 1] = bar and y - bar
      heights[#heights + 1] = bar and y + bar
    end
    for side = 1, joined and last_x and 2 or 0 do
      local edge = range[side]
      if (last_x < edge) ~= (x < edge) then
        heights[#heights + 1] = y + (last_y - y) * (edge - x) / (last_x - x)
      end
    end
    last_x, last_y = x, y
  end
  return heights
end

---Checks a series' arrays, and turns them into what is drawn.
---@param canvas lagrange.Canvas
---@param series lagrange.Series
---@param options table
---@param cell lagrange.Cell
local function complete(canvas, series, options, cell)
  local caller, count, bar = canvas.caller, #series.y, series.error
  if series.grid then
    return grids.bound(series, options)
  elseif style.is_grid(series.style) then
    check.fail("%s: the style '%s' needs values over two axes", caller, series.style)
  elseif type(bar) == "number" then
    series.error = {}
    for i = 1, count do
      series.error[i] = bar
    end
  elseif bar ~= nil then
    columns.check_numbers(caller, "'error'", bar)
  end
  for _, name in ipairs(series.projected and {} or { "x", "z", "error" }) do
    if series[name] and #series[name] ~= count then
      check.fail("%s: '%s' has %d values, but the curve has %d", caller, name, #series[name], count)
    end
  end
  series.style = series.style or (bar or count == 1) and "points" or nil
  if (series.wrap or series.xwrap) and count > 0 and not series.projected then
    angles.wrap_series(series, canvases.pixels(canvas, cell.width))
  end
  if series.style == "histogram" then
    histogram.count(series, options.xrange, options.xlog)
  end
end

---Completes all the series. Those of a model span the range of the others, unless one is given.
---@param canvas lagrange.Canvas
---@param list lagrange.Series[]
---@param options table
---@param cell lagrange.Cell
local function complete_all(canvas, list, options, cell)
  local arrays, ranges = { x = {}, y = {} }, {}
  for _, series in ipairs(list) do
    if not series.within then
      complete(canvas, series, options, cell)
      table.insert(arrays.x, series.x)
      table.insert(arrays.y, not series.right and series.y or {})
    end
  end
  for name, along in pairs(arrays) do
    local low, high = axes.extent(along, options[name .. "log"])
    ranges[name] = options[name .. "range"] or low ~= high and { low, high } or nil
  end
  for _, series in ipairs(list) do
    if series.within then
      series.within(ranges.x, ranges.y)
      complete(canvas, series, options, cell)
    end
  end
end

---Completes the names: runs that show the same expression are numbered, and measured data lend
---their header to an axis that no expression names.
---@param list table[]
local function name_series(list)
  local uses, seen, named = {}, {}, false
  for _, series in ipairs(list) do
    named = named or series.xname ~= nil
    series.label = not series.continues and series.label or nil
    if series.label and not series.labelled then
      uses[series.label] = (uses[series.label] or 0) + 1
    end
  end
  for _, series in ipairs(list) do
    local label = series.label
    series.xname = series.xname or not named and series.xheader or nil
    if not series.labelled and (uses[label] or 0) > 1 then
      seen[label] = (seen[label] or 0) + 1
      series.label = ("%s (%d)"):format(label, seen[label])
    end
  end
end

---The first series, if all the others continue it.
---@param list lagrange.Series[]
---@return lagrange.Series?
local function sole(list)
  for i = 2, #list do
    if not list[i].continues then
      return nil
    end
  end
  return list[1]
end

---@param caller string
---@param list lagrange.Series[]
---@param options table
---@param marked number[]
---@return lagrange.Axis
local function fit_x(caller, list, options, marked)
  local arrays, wraps = { marked }, common(list, "xwrap")
  for i, series in ipairs(list) do
    arrays[i + 1] = series.x
  end
  local tight = common(list, "tight") or common(list, "boxed") or wraps
  local axis = axes.fit(caller, {
    name = "x",
    arrays = wraps and { { -math.pi, math.pi } } or arrays,
    range = options.xrange,
    log = options.xlog,
    label = options.xlabel or common(list, "xname"),
    margin = tight and 0 or 0.04,
  })
  axis.angular = axis.angular or wraps and not options.xrange
  axis.quantity, axis.labelled = common(list, "xname"), (options.xlabel or "") ~= ""
  return axis
end

---A vertical axis holds what is in view along x, or all if nothing is.
---@param canvas lagrange.Canvas
---@param name "y"|"y2"
---@param list lagrange.Series[] those that are read on it
---@param options table
---@param marked number[]
---@param cell lagrange.Cell
---@return lagrange.Axis
local function fit_y(canvas, name, list, options, marked, cell)
  local range, log = options[name .. "range"] or common(list, "yrange"), options[name .. "log"]
  log = log == nil and common(list, "ylog") or log
  local arrays, wraps, gridded, counted = {}, true, false, true
  for _, xrange in ipairs { not range and options.xrange or false, false } do
    for i, series in ipairs(list) do
      local cut = (xrange or series.error) and not series.grid
      arrays[i] = cut and heights_within(series, xrange or { -math.huge, math.huge }) or series.y
      wraps, gridded = wraps and series.wrap == true, gridded or series.grid ~= nil
      counted = counted and series.style == "histogram"
    end
    if not xrange or axes.extent(arrays, log) then
      break
    end
  end
  arrays[#arrays + 1], arrays[#arrays + 2] = marked, wraps and { -math.pi, math.pi } or nil
  local only, given = sole(list), options[name .. "label"]
  local own = only and not (only.grid or counted) and only.label
  own = own and only and only.derived and ("%s of %s"):format(only.yname, own) or own
  local axis = axes.fit(canvas.caller, {
    name = name,
    arrays = arrays,
    range = range,
    log = log,
    label = given or own or common(list, "yname"),
    margin = gridded and 0 or 0.05,
  })
  for _, series in ipairs(list) do
    if series.style == "histogram" and not log then -- it stands on zero
      series.base = 0
      axis.low = not range and axes.extent(arrays) >= 0 and 0 or axis.low
    end
  end
  axis.angular = axis.angular or wraps and not range
  axes.factor(axis)
  if axis.label and not (canvas.latex or given or own and only and only.labelled) then
    local taken = (axis.offset ~= 0 and 8 or 0) + (axis.power ~= 0 and 9 or 0)
    local room = math.floor((cell.height - 2) / text.CHARACTER) - taken
    axis.label = text.shorten(axis.label, math.max(room, 20))
  end
  return axis
end

---@param canvas lagrange.Canvas
---@param list lagrange.Series[]
---@param options table
---@param cell lagrange.Cell
---@return lagrange.Frame
local function frame_of(canvas, list, options, cell)
  local places, left, right = marks.places(canvas.caller, options.marks or {}), {}, {}
  for _, series in ipairs(list) do
    table.insert(series.right and right or left, series)
  end
  if #left == 0 then
    check.fail("%s: 'right' needs another curve, on the left-hand axis", canvas.caller)
  end
  local x = fit_x(canvas.caller, list, options, places.x)
  local y = fit_y(canvas, "y", left, options, places.y, cell)
  local y2 = #right > 0 and fit_y(canvas, "y2", right, options, {}, cell) or nil
  local equal, boxed = options.equal and not (x.log or y.log), common(list, "boxed")
  if equal and not boxed then
    frames.equalize(x, y, options, frames.inside(cell))
  end
  axes.factor(x)
  if equal then
    axes.factor(y)
    x.power = math.max(x.power, y.power)
    y.power = x.power
  end
  for axis, curves in pairs(y2 and { [y] = left, [y2] = right } or {}) do
    local only = sole(curves)
    axis.color = only and not only.grid and style.color(only, only.index) or nil
  end
  local frame = { x = x, y = y, y2 = y2, equal = equal, boxed = boxed, labels = {} }
  frame.curves = not (boxed or equal or options.marks or canvas.format == "txt") and list or nil
  return frame
end

---Maps come first, then fields and level lines, so that curves lie over them.
---@param caller string
---@param list lagrange.Series[]
---@param frame lagrange.Frame
---@return lagrange.Element[]
local function elements_of(caller, list, frame)
  local elements = {}
  for _, kind in ipairs { "map", "field", "contour" } do
    for _, series in ipairs(list) do
      if series.style == kind then
        local element, keyed = grids.element(caller, series, frame, series.index)
        element.label = keyed and series.label or nil
        elements[#elements + 1] = element
      end
    end
  end
  for _, series in ipairs(list) do
    local y, side = series.right and frame.y2 or frame.y, series.right and "x1y2" or nil
    if series.error then
      elements[#elements + 1] = {
        columns = { series.x, series.y, series.error },
        using = axes.using({ frame.x, y, y }, 3),
        axes = side,
        style = style.clause(series, series.index, true),
      }
    end
    elements[#elements + 1] = not series.grid
        and {
          columns = { series.x, series.y },
          using = axes.using { frame.x, y },
          axes = side,
          style = style.clause(series, series.index),
          label = series.label,
        }
      or nil
  end
  return elements
end

---Gives each series the index of its colour. Of those on a grid, only a single level takes one.
---@param list table[]
local function number_series(list)
  local index = 0
  for _, series in ipairs(list) do
    local levels = series.style == "contour" and series.grid.levels
    local takes = not (series.continues or series.grid) or type(levels) == "table" and #levels == 1
    index = index + (takes and 1 or 0)
    series.index = math.max(index, 1)
    series.boxed, series.spatial = series.grid and true, series.z and true
  end
end

---A title in as many lines as it needs. It is centred on the plot, beside the y axis.
---@param canvas lagrange.Canvas
---@param title? string|number
---@param cell lagrange.Cell
---@return string?
local function title_of(canvas, title, cell)
  local room = math.max((cell.width - 3) / text.CHARACTER, 20)
  return title and tostring(title):gsub("[^\n]+", function(line)
    local breadth = text.breadth(line, canvas)
    local is_long = breadth > room and not canvas.latex
    return is_long and text.wrap(line, math.floor(text.width(line) * room / breadth)) or line
  end)
end

---Makes a panel's frame, and the function that plots within it.
---@param script lagrange.Script
---@param list lagrange.Series[]
---@param options table checked against `rules`
---@param cell lagrange.Cell
---@return lagrange.Frame
---@return fun()
function M.compose(script, list, options, cell)
  local canvas, only = script.canvas, sole(list)
  options = check.merge({ xlog = common(list, "xlog") }, options)
  complete_all(canvas, list, options, cell)
  name_series(list)
  number_series(list)
  local frame, elements, annotate
  if common(list, "spatial") then
    frame, elements, annotate = space.compose(script, list, options, cell)
  else
    frame = frame_of(canvas, list, options, cell)
    elements = elements_of(canvas.caller, list, frame)
  end
  frame.signature = ""
  for _, element in ipairs(elements) do
    element.label = element.label ~= "" and element.label or nil
    frame.labels[#frame.labels + 1] = element.label
    frame.signature = frame.signature .. (element.label and element.label .. element.style or "")
  end
  frame.title, frame.legend = title_of(canvas, options.title, cell), options.legend
  if frame.legend == nil and #frame.labels == 1 and canvas.format ~= "txt" then
    local is_on_axis = not frame.bare and frame.y.label == frame.labels[1]
    if only or frame.boxed and is_on_axis then -- the axis names it well enough
      frame.legend = only and only.labelled and not is_on_axis or false
    end
  end
  if canvas.format == "txt" then -- text cannot be turned, so the legend has the name
    frame.y.label = options.ylabel
  end
  return frame,
    function()
      if annotate then
        annotate()
      else
        local on_map = false
        for _, series in ipairs(list) do
          on_map = on_map or series.style == "map"
        end
        marks.write(script, options.marks or {}, frame, elements, on_map)
      end
      script:plot(elements)
    end
end

return M
