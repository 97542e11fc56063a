-- What surrounds a panel's curves: axes, title, legend and colour bar, and the room that they take.
-- Widths are in characters and heights in lines.
local axes = require "lagrange.plot.axis"
local legends = require "lagrange.plot.legend"
local text = require "lagrange.text"

local M = {}

---@class lagrange.Frame
---@field x lagrange.Axis
---@field y lagrange.Axis
---@field y2? lagrange.Axis on the right
---@field cb? lagrange.Axis the colour bar
---@field title? string
---@field legend? boolean|string
---@field labels string[] of the legend
---@field equal? boolean one scale on both axes
---@field bare? boolean the axes are not drawn
---@field boxed? boolean it has a border all round, and no grid
---@field aside? number room to keep free on the right
---@field curves? lagrange.Series[] all that is drawn, if a legend can keep clear of it
---@field signature? string the legend's labels and looks
---@field key? lagrange.Key the legend, once measured
---@field margins? table<string, number> left, right, top and bottom, once measured

---About how much of a panel is left within its axes, whose numbers and labels take the rest.
---@param cell lagrange.Cell
---@return lagrange.Cell
function M.inside(cell)
  return { width = cell.width - 5, height = cell.height - 4 }
end

---Widens the axes that the script left free, so that equal scales fill so many lines.
---@param x lagrange.Axis
---@param y lagrange.Axis
---@param options table
---@param room lagrange.Cell
function M.equalize(x, y, options, room)
  local aspect = math.max(room.width, 1) / math.max(room.height, 1)
  local width, height = math.abs(x.high - x.low), math.abs(y.high - y.low)
  if width < aspect * height and not options.xrange then
    local more = (aspect * height - width) / 2
    x.low, x.high = x.low - more, x.high + more
  elseif width > aspect * height and not options.yrange then
    local more = (width / aspect - height) / 2
    y.low, y.high = y.low - more, y.high + more
  end
end

---@param label any
---@return integer
local function count_lines(label)
  return label and label ~= "" and select(2, tostring(label):gsub("\n", "")) + 1 or 0
end

---@param axis lagrange.Axis
---@return integer
local function label_lines(axis)
  return math.max(count_lines(axis.label), (axis.offset ~= 0 or axis.power ~= 0) and 1 or 0)
end

---The room beside a vertical axis, for its numbers and its label.
---@param axis? lagrange.Axis
---@return number
local function room_beside(axis)
  return axis and axis.width + 2 + 3 * label_lines(axis) or 0
end

---Chooses the ticks and the legend's place, and finds the margins.
---@param canvas lagrange.Canvas
---@param frame lagrange.Frame
---@param cell lagrange.Cell
function M.measure(canvas, frame, cell)
  local x, y, plain = frame.x, frame.y, canvas.format == "txt"
  local inside = M.inside(cell)
  local width = math.max(inside.width - (frame.cb and 4 or 0) - (frame.y2 and 3 or 0), 1)
  local height = math.max(inside.height, 1)
  if frame.equal then
    local aspect = math.abs((x.high - x.low) / (y.high - y.low))
    width, height = math.min(width, height * aspect), math.min(height, width / aspect)
  end
  local most = math.max(width / 2.2, 4)
  repeat -- until the numbers have room
    axes.choose_ticks(x, most, canvas.format)
    most = most / 1.2
  until most < 1 or (x.width + 1.5) * text.CHARACTER <= (x.pitch or 1) * (width + 1)
  local upright = math.max(height / (frame.equal and 2.2 or 1.5), 4)
  for _, name in ipairs { "y", "y2", "cb" } do
    if frame[name] then
      axes.choose_ticks(frame[name], upright, canvas.format)
    end
  end
  local plot = {
    width = cell.width - 1 - (room_beside(y) + room_beside(frame.y2)) * text.CHARACTER,
    height = cell.height - 3.5 - 1.2 * count_lines(frame.title),
  }
  frame.key = legends.place(canvas, frame, cell, frame.bare and cell or plot)
  local key = frame.key or { rows = 0 }
  local right = room_beside(frame.y2) + room_beside(frame.cb) + (frame.cb and 4 or 0)
  right = right + (key.place == "right" and key.width or 0) + (frame.aside or 0)
  local below = x.hidden and 0.4 or 1.7 + 1.2 * label_lines(x)
  frame.margins = {
    left = frame.bare and 1 or room_beside(y),
    right = math.max(right, frame.bare and 1 or 1 + x.width / 2),
    top = (plain and 1.8 + key.rows or 0.7 + 1.25 * key.rows) + 1.2 * count_lines(frame.title),
    bottom = frame.bare and 0.5 or plain and math.ceil(below) + 1 or below,
  }
end

---@param script lagrange.Script
---@param bar lagrange.Axis
---@param beside number characters between it and the panel
local function write_bar(script, bar, beside)
  local stops = {}
  for i, color in ipairs(bar.colors) do
    stops[i] = bar.distinct and ("%d '%s', %d '%s'"):format(i - 1, color, i, color)
      or ("%d '%s'"):format(i, color)
  end
  script:add("set palette defined (%s) maxcolors %s", table.concat(stops, ", "), bar.steps or 0)
  script:add("set colorbox user origin graph %s,0 size character 1.8, graph 1", 1.025 + beside)
  axes.write(script, "cb", bar)
end

---Writes a frame that has been measured, but not its margins.
---@param script lagrange.Script
---@param frame lagrange.Frame
---@param cell lagrange.Cell
function M.write(script, frame, cell)
  local plain = script.canvas.format == "txt"
  legends.write(script, frame.key)
  M.write_title(script, frame, frame.title)
  script:add(frame.equal and "set size ratio -1" or "set size noratio")
  local border = frame.bare and 0 or frame.boxed and 15 or frame.y2 and 11 or 3
  script:add("set border %s %s lc rgb '#404040' lw 1", border, frame.boxed and "front" or "back")
  script:add("unset tics; unset grid; unset xlabel; unset ylabel; unset y2label; unset label")
  for _, name in ipairs(frame.bare and {} or { "x", "y", frame.y2 and "y2" }) do
    axes.write(script, name, frame[name])
  end
  if frame.bare then
    axes.write_range(script, "x", frame.x)
    axes.write_range(script, "y", frame.y)
  elseif not (frame.boxed or plain) then
    script:add("set grid back lt 1 lc rgb '#E6E6E6' lw 0.8")
  end
  if frame.cb then
    local beside = room_beside(frame.y2) * text.CHARACTER
    write_bar(script, frame.cb, beside / math.max(cell.width - 12, 1))
  end
end

---gnuplot would put a legend above the title, so the title is raised over it here.
---@param script lagrange.Script
---@param frame lagrange.Frame
---@param title? string
function M.write_title(script, frame, title)
  local rows = frame.key and frame.key.rows or 0
  local raised = script.canvas.format == "txt" and rows or 1.25 * rows - 0.5
  script:add("set title %s offset 0,%s noenhanced", script:text(title or ""), raised)
end

return M
