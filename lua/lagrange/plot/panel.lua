-- One panel of curves: axes, labels and a legend that covers no data.
local axes = require "lagrange.plot.axis"
local check = require "lagrange.check"
local style = require "lagrange.plot.style"
local text = require "lagrange.text"

local M = {}

local MAX_LEGEND = 16 -- more curves than this get no legend unless it is asked for
local CHARACTER = 0.4 -- the mean width of a character, in lines

local legend_places = {
  above = "at graph 0.5,1.01 center bottom vertical",
  right = "rmargin top vertical",
  ["top left"] = "inside top left vertical",
  ["top right"] = "inside top right vertical",
  ["bottom left"] = "inside bottom left vertical",
  ["bottom right"] = "inside bottom right vertical",
}

---The options that every panel takes.
---@type table<string, lagrange.Rule>
M.rules = {
  title = check.is.text,
  xlabel = check.is.text,
  ylabel = check.is.text,
  xlog = check.is.boolean,
  ylog = check.is.boolean,
  xrange = check.is.pair,
  yrange = check.is.pair,
  equal = check.is.boolean,
  legend = function(value)
    local known, places = check.one_of(check.keys(legend_places))(value)
    return known or type(value) == "boolean", "true, false or " .. places
  end,
}

---@class lagrange.Series: lagrange.Look
---@field x number[]|lagrange.Buffer
---@field y number[]|lagrange.Buffer
---@field error? number[]|lagrange.Buffer
---@field label? string for the legend
---@field labelled? boolean whether the script chose the label
---@field xname? string what its x is called
---@field yname? string
---@field timed? boolean x is time, which needs no margin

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

---Writes a panel's title and legend.
---@param script lagrange.Script
---@param title? string
---@param legend? boolean|string
---@param labels string[]
---@param cell lagrange.Cell
function M.write_heading(script, title, legend, labels, cell)
  local rows, place = 0, nil
  if legend ~= false and #labels > 0 and (legend or #labels <= MAX_LEGEND) then
    local widest = 0
    for _, label in ipairs(labels) do
      widest = math.max(widest, text.width(label))
    end
    rows = math.ceil(#labels / math.max(1, math.floor((cell.width - 3) / CHARACTER / (widest + 5))))
    place = legend_places[legend] and legend or rows > 3 and "right" or "above"
    rows = place == "above" and rows or 0
    script:add(
      "set key on %s Left reverse samplen 1.5 width %s maxrows %s %s noenhanced",
      legend_places[place],
      rows > 0 and 0.5 or 0,
      rows > 0 and rows or "auto",
      legend_places[place]:find("inside") and "opaque" or "noopaque"
    )
  else
    script:add("unset key")
  end
  -- gnuplot would put a legend above the title, so the room for both is laid out here.
  local lines = title and select(2, tostring(title):gsub("\n", "")) + 1 or 0
  local whole = script.canvas.format == "txt" and 1 or 0
  script:add("set tmargin %s", 0.8 + rows + 1.2 * lines + whole)
  script:add(
    "set title %s offset 0,%s noenhanced",
    script:text(title or ""),
    rows - 0.5 * (1 - whole)
  )
  script:add(cell.aligned and place ~= "right" and "set rmargin 2.5" or "unset rmargin")
end

---The heights that a curve reaches within a range of x: those of its points, with their error
---bars, and those at which its line leaves the range.
---@param curve lagrange.Series
---@param range number[]
---@return number[]
local function heights_within(curve, range)
  local low, high = math.min(range[1], range[2]), math.max(range[1], range[2])
  local joined = curve.style ~= "points" and curve.style ~= "dots"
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

---@param curves lagrange.Series[]
---@param xrange? number[]
---@param ylog? boolean
---@return table xs
---@return table ys those in view, or all if none is
local function gather(curves, xrange, ylog)
  local xs, ys = {}, {}
  for i, curve in ipairs(curves) do
    xs[i] = curve.x
    ys[i] = (xrange or curve.error) and heights_within(curve, xrange or { -math.huge, math.huge })
      or curve.y
  end
  if xrange and not axes.extent(ys, ylog) then
    return gather(curves)
  end
  return xs, ys
end

---Cuts a label that an expression lent to an axis, which is so many lines long.
---@param script lagrange.Script
---@param axis lagrange.Axis
---@param length number
local function fit_label(script, axis, length)
  if axis.label and not script.canvas.latex then
    local taken = (axis.offset ~= 0 and 8 or 0) + (axis.power ~= 0 and 9 or 0)
    axis.label = text.shorten(axis.label, math.max(math.floor(length / CHARACTER) - taken, 20))
  end
end

---Widens the axes that the script left free, so that equal scales fill the panel.
---@param x lagrange.Axis
---@param y lagrange.Axis
---@param options table
---@param cell lagrange.Cell
function M.equalize(x, y, options, cell)
  local aspect = math.max(cell.width - 5, 1) / math.max(cell.height - 4, 1)
  local width, height = math.abs(x.high - x.low), math.abs(y.high - y.low)
  if width < aspect * height and not options.xrange then
    local more = (aspect * height - width) / 2
    x.low, x.high = x.low - more, x.high + more
  elseif width > aspect * height and not options.yrange then
    local more = (width / aspect - height) / 2
    y.low, y.high = y.low - more, y.high + more
  end
end

---Writes both axes of a panel.
---@param script lagrange.Script
---@param x lagrange.Axis
---@param y lagrange.Axis
---@param cell lagrange.Cell
---@param equal? boolean
function M.write_axes(script, x, y, cell, equal)
  local width, height = math.max(cell.width - 5, 1), math.max(cell.height - 4, 1)
  if equal then
    local aspect = math.abs((x.high - x.low) / (y.high - y.low))
    width, height = math.min(width, height * aspect), math.min(height, width / aspect)
  end
  script:add(equal and "set size ratio -1" or "set size noratio")
  axes.write(script, "x", x, width / 2.2)
  local digits = axes.write(script, "y", y, equal and height / 2.2 or height / 1.4)
  if cell.aligned then
    script:add("set lmargin %s", math.max(digits, 4) + 5)
  end
end

---@param curves lagrange.Series[]
---@param x lagrange.Axis
---@param y lagrange.Axis
---@return lagrange.Element[]
local function elements_of(curves, x, y)
  local elements, using = {}, axes.using(x, 1) .. ":" .. axes.using(y, 2)
  for i, curve in ipairs(curves) do
    if curve.error then
      elements[#elements + 1] = {
        columns = { curve.x, curve.y, curve.error },
        using = using .. ":" .. axes.using(y, 3, true),
        style = style.clause(curve, i, true),
      }
    end
    elements[#elements + 1] = {
      columns = { curve.x, curve.y },
      using = using,
      style = style.clause(curve, i),
      label = curve.label ~= "" and curve.label or nil,
    }
  end
  return elements
end

---@param script lagrange.Script
---@param curves lagrange.Series[]
---@param options table checked against `rules`
---@param cell lagrange.Cell
function M.write(script, curves, options, cell)
  local caller = script.canvas.caller
  local xs, ys = gather(curves, not options.yrange and options.xrange or nil, options.ylog)
  local only = #curves == 1 and curves[1]
  local x = axes.fit(caller, {
    name = "x",
    arrays = xs,
    range = options.xrange,
    log = options.xlog,
    label = options.xlabel or common(curves, "xname"),
    margin = common(curves, "timed") and 0 or 0.04,
  })
  local y = axes.fit(caller, {
    name = "y",
    arrays = ys,
    range = options.yrange,
    log = options.ylog,
    label = options.ylabel or only and only.label or common(curves, "yname"),
    margin = 0.05,
  })
  if options.equal and not (x.log or y.log) then
    M.equalize(x, y, options, cell)
  end
  axes.factor(x)
  axes.factor(y)
  if options.equal and not (x.log or y.log) then
    x.power = math.max(x.power, y.power)
    y.power = x.power
  end
  if not (options.ylabel or only and only.labelled) then
    fit_label(script, y, cell.height - 2)
  end
  local labels = {}
  for _, curve in ipairs(curves) do
    labels[#labels + 1] = curve.label ~= "" and curve.label or nil
  end
  local legend = options.legend
  if legend == nil and only and not (only.labelled and options.ylabel) then
    legend = false -- the axis names it
  end
  if script.canvas.format == "txt" then -- text cannot be turned, so the label goes on top
    legend = legend or only and only.label ~= nil or legend
    y.label = options.ylabel
  end
  M.write_heading(script, options.title, legend, labels, cell)
  M.write_axes(script, x, y, cell, options.equal)
  script:plot(elements_of(curves, x, y))
end

return M
