-- What a script adds to a drawing: traces, lines and marks through any points, and readouts.
local check = require "lagrange.check"
local columns = require "lagrange.columns"
local core = require "lagrange.core"
local geometry = require "lagrange.draw.geometry"
local style = require "lagrange.plot.style"
local system = core.internal
local text = require "lagrange.text"

local M = {}

local FEWEST_MARKS = 1500 -- of a trace in points or dots, where the run has few samples
local RED = 2 -- traces start at this colour of the palette, since bodies have the first

local trace_rules = check.merge(style.rules, { check.is.anything })
local show_rules =
  check.merge(trace_rules, { style = check.one_of { "line", "dashed", "points", "dots", "arrow" } })

---@class lagrange.TraceSpan
---@field from number
---@field to number
---@field growing boolean each frame shows the path so far, and not the whole of it
---@field pixels integer across the drawing

---Whether a table is a plain `{ x, y }`, and no list of points.
---@param entry any
---@return boolean
local function is_point(entry)
  local first = check.type(entry) == "table" and check.type(entry[1])
  return not first or first == "number" or first == "expression"
end

---The marks of a trace stand at the samples, and at impacts.
---@param scene lagrange.Scene
---@param run lagrange.Run
---@param place any[]
---@return number[][] # x, y, the time, and in space the nearness
local function marks_of(scene, run, place)
  local expressions, values = { place[1], place[2], run.model.time, place[3] }, {}
  for i, expression in ipairs(expressions) do
    values[i] = check.call(scene.caller, run.series, run, expression, { jumps = true })
  end
  return #values[3] >= FEWEST_MARKS / 3 and values
    or scene:evaluate(run, expressions, core.linspace(run.start_time, run.end_time, FEWEST_MARKS))
end

---The path of a point over a span of time. A line follows the motion, whatever the samples.
---@param scene lagrange.Scene
---@param run lagrange.Run
---@param point any
---@param span lagrange.TraceSpan
---@param marked boolean
---@return number[] times
---@return lagrange.Place[] places
local function path_of(scene, run, point, span, marked)
  local sense = run.end_time < run.start_time and -1 or 1
  local from = math.max(sense * span.from, sense * run.start_time)
  local to = math.min(sense * span.to, sense * run.end_time)
  local components, times, places = scene:components(point), {}, {}
  if from > to then
    return times, places
  end
  local place = scene:project(components[1], components[2], components[3])
  local on_page, first, last = { place[1], place[2] }, sense * from, sense * to
  local path = marked and marks_of(scene, run, place)
    or check.call(scene.caller, system.path, run, on_page, span.pixels, first, last)
  local nearness = path[4] or place[3] and scene:evaluate(run, { place[3] }, path[3])[1] or {}
  for k = 1, #path[3] do
    local time = path[3][k]
    if not marked or sense * time >= from and sense * time <= to then
      times[#times + 1], places[#places + 1] = time, { path[1][k], path[2][k], nearness[k] }
      scene:include(places[#places])
    end
  end
  return times, places
end

---@param scene lagrange.Scene
---@param places lagrange.Place[]
---@return number[][]
local function columns_of(scene, places)
  local lists = { {}, {}, scene.spatial and {} or nil }
  for c, list in ipairs(lists) do
    for i, place in ipairs(places) do
      list[i] = place[c]
    end
  end
  return lists
end

---Adds the paths of points.
---@param scene lagrange.Scene
---@param entries any[] each a point, or `{ [run,] point, label, style, color, width }`
---@param span lagrange.TraceSpan
---@return string[] labels
function M.add_traces(scene, entries, span)
  local labels = {}
  check.options(scene.caller .. ": 'trace'", entries, { check.is.anything })
  for index, entry in ipairs(entries) do
    entry = is_point(entry) and { entry } or entry
    check.options(scene.caller .. ": 'trace'", entry, trace_rules)
    local own = check.type(entry[1]) ~= "run"
    local run, point = own and scene.run or entry[1], entry[own and 1 or 2]
    local times, path = path_of(scene, run, point, span, style.is_marked(entry))
    local head = own and span.growing and scene:vector(point)
    local sense = run.end_time < run.start_time and -1 or 1
    local label = entry.label and tostring(entry.label)
    local clause = style.clause(check.merge({ width = 0.7 }, entry), index + RED - 1)
    labels[#labels + 1] = label
    scene.marked[#scene.marked + 1] = own and point or nil
    scene:add(nil, function(sheet)
      local shown = { path[1] }
      local now = sense * (span.growing and scene.times[sheet.frame] or span.to)
      while times[#shown + 1] and sense * times[#shown + 1] <= now do
        shown[#shown + 1] = path[#shown + 1]
      end
      shown[#shown + 1] = head and scene:place(head, sheet.frame) or nil
      local element = { columns = columns_of(scene, shown), style = clause, label = label }
      table.insert(sheet.traces, element)
    end)
  end
  return labels
end

---@param scene lagrange.Scene
---@param sheet lagrange.DrawingSheet
---@param entry table
---@param places lagrange.Place[]
---@param index integer
local function paint_shown(scene, sheet, entry, places, index)
  local color, last = style.color(entry, index), places[#places]
  if entry.style == "arrow" then
    sheet:arrow(places[1], last, color, entry.width or 1)
  else
    local look = check.merge(entry, { color = color })
    look.style = entry.style or #places == 1 and "points" or "line"
    look.width = (entry.width or 1) * (look.style == "points" and 1.4 or 1)
    local element = { columns = columns_of(scene, places), style = style.clause(look, 1) }
    table.insert(sheet.extras, element)
  end
  if entry.label then
    -- The label stands clear of the mark: past an arrow's head, left of a line, above a point.
    local direction, length = geometry.heading(places[1], last)
    local away = entry.style == "arrow" and direction
      or length > 0 and { -direction[2], direction[1] }
      or { 0, 1 }
    local width = text.width(tostring(entry.label))
    local offset = text.number("%.2f", away[1] * (1 + width / 2))
      .. ","
      .. text.number("%.2f", 0.8 * away[2])
    sheet:label(
      entry.style == "arrow" and last or geometry.mean(places),
      entry.label,
      color,
      offset
    )
  end
end

---Adds lines, marks and arrows through any points.
---@param scene lagrange.Scene
---@param entries any[] each `{ points..., style, color, width, label }`
function M.add_shown(scene, entries)
  local caller = scene.caller .. ": 'show'"
  check.options(caller, entries, { check.is.anything })
  for index, entry in ipairs(entries) do
    entry = is_point(entry) and { entry } or entry
    check.options(caller, entry, show_rules)
    if #entry == 0 or entry.style == "arrow" and #entry ~= 2 then
      check.fail("%s: entry %d needs %s", caller, index, #entry == 0 and "a point" or "two points")
    end
    local tracks = scene:points(entry)
    for _, point in ipairs(entry) do
      table.insert(scene.marked, point)
    end
    scene:add(nil, function(sheet)
      paint_shown(scene, sheet, entry, scene:places(tracks, sheet.frame), index)
    end)
  end
end

---One format for all the frames, so that the digits stay in place.
---@param values number[]
---@param digits integer
---@return string
function M.steady_format(values, digits)
  local low, high = system.extent(values)
  local size = math.max(math.abs(low or 0), math.abs(high or 0))
  if size > 0 and (size < 1e-3 or size >= 1e6) then
    return "%.2e"
  end
  return ("%%.%df"):format(
    math.max(0, digits - 1 - math.floor(math.log(size > 0 and size or 1, 10)))
  )
end

---@alias lagrange.Readout { label: string, index: integer, format?: string }

---Follows the readouts.
---@param scene lagrange.Scene
---@param entries any[] columns
---@param latex boolean
---@return lagrange.Readout[]
function M.add_readouts(scene, entries, latex)
  local readouts = {}
  for i, scalar in ipairs(columns.list(scene.caller .. ": 'readouts'", entries, latex)) do
    readouts[i] = {
      label = text.shorten(scalar.label, latex and 1000 or 28),
      index = scene:scalar(scalar.expression),
    }
  end
  return readouts
end

return M
