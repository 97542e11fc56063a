-- A panel's legend. It stands above the panel if one row holds it. Otherwise it takes a corner that
-- no curve enters, or else several rows above, or the right-hand side.
local axes = require "lagrange.plot.axis"
local check = require "lagrange.check"
local style = require "lagrange.plot.style"
local text = require "lagrange.text"

local M = {}

local MOST_ENTRIES = 16 -- more curves than this get no legend unless it is asked for
local SAMPLE = 4.5 -- characters for an entry's piece of line, and the gaps beside that
local CORNERS = { "top right", "top left", "bottom right", "bottom left" }

local places = { above = "at graph 0.5,1.02 center bottom", right = "rmargin top" }
for _, corner in ipairs(CORNERS) do
  places[corner] = "inside " .. corner
end

---@type lagrange.Rule
function M.rule(value)
  local known, names = check.one_of(check.keys(places))(value)
  return known or type(value) == "boolean", "true, false or " .. names
end

---@class lagrange.Key a legend that has its place
---@field place string
---@field rows integer above the panel
---@field width number of an entry, in characters
---@field excess number by how many gnuplot would overrate that

---Narrows the part of a segment, from `a` to `b` along one axis, to what is within some bounds.
---@return number from
---@return number to
local function clip(from, to, a, b, low, high)
  if a == b then
    return from, a >= low and a <= high and to or -1
  end
  local enter, leave = (low - a) / (b - a), (high - a) / (b - a)
  return math.max(from, math.min(enter, leave)), math.min(to, math.max(enter, leave))
end

---@param series lagrange.Series
---@param frame lagrange.Frame
---@param box number[] left, right, bottom and top, as shares of the panel
---@return boolean
local function enters(series, frame, box)
  local axis, joined = series.right and frame.y2 or frame.y, not style.is_marked(series)
  local top = series.style == "histogram" and math.huge or box[4] -- it is filled below its line
  local last_x, last_y
  for i = 1, #series.y do
    local x, y = axes.share(frame.x, series.x[i]), axes.share(axis, series.y[i])
    local drawn, bar = check.is_finite(x + y), series.error and series.error[i]
    local from_x, from_y = joined and last_x or x, joined and last_y or y
    if bar then
      from_x, from_y = x, math.max(0, axes.share(axis, series.y[i] - bar))
      y = axes.share(axis, series.y[i] + bar)
    end
    if drawn then
      local from, to = clip(0, 1, from_x, x, box[1], box[2])
      from, to = clip(from, to, from_y, y, box[3], top)
      if from <= to then
        return true
      end
    end
    last_x, last_y = drawn and x or nil, drawn and y or nil
  end
  return false
end

---@param frame lagrange.Frame
---@param width number of the legend, as a share of the panel
---@param height number
---@return string?
local function free_corner(frame, width, height)
  for _, corner in ipairs(frame.curves and width < 1 and height < 1 and CORNERS or {}) do
    local left, bottom = corner:find("left") and 0 or 1 - width, corner:find("top") and 1 - height
    local box, free = { left, left + width, bottom or 0, (bottom or 0) + height }, true
    for _, series in ipairs(frame.curves) do
      free = free and not enters(series, frame, box)
    end
    if free then
      return corner
    end
  end
end

---@param canvas lagrange.Canvas
---@param frame lagrange.Frame
---@param cell lagrange.Cell
---@param plot lagrange.Cell the part of it within the axes
---@return lagrange.Key?
function M.place(canvas, frame, cell, plot)
  local legend, count, widest, longest = frame.legend, #frame.labels, 0, 0
  if legend == false or count == 0 or not legend and count > MOST_ENTRIES then
    return nil
  end
  for _, label in ipairs(frame.labels) do
    widest = math.max(widest, text.breadth(label, canvas))
    longest = math.max(longest, text.width(label))
  end
  local entry = (widest + SAMPLE) * text.CHARACTER
  local rows = math.ceil(count / math.max(1, math.floor((plot.width + 1.5) / entry)))
  local place = places[legend] and tostring(legend)
    or rows > 1 and free_corner(frame, (entry + 0.6) / plot.width, (count + 0.7) / plot.height)
    or rows > 3 and entry < 0.4 * cell.width and "right"
    or "above"
  return {
    place = place,
    rows = place == "above" and rows or 0,
    width = widest + SAMPLE + 1.5,
    excess = canvas.format == "tex" and 0 or longest - widest,
  }
end

---@param script lagrange.Script
---@param key? lagrange.Key
function M.write(script, key)
  if not key then
    return script:add("unset key")
  end
  script:add(
    "set key on %s vertical Left reverse samplen 1.5 width %s maxrows %s %s noenhanced",
    places[key.place],
    (key.rows > 0 and 0.5 or 0) - key.excess,
    key.rows > 0 and key.rows or "auto",
    places[key.place]:find("inside") and "opaque" or "noopaque"
  )
end

return M
