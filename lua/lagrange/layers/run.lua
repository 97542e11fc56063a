-- A run as a layer: { run, e }. Lines follow the motion, and marks stand at samples or firings.
local angles = require "lagrange.plot.angles"
local axes = require "lagrange.plot.axis"
local check = require "lagrange.check"
local columns = require "lagrange.columns"
local layers = require "lagrange.plot.layers"
local style = require "lagrange.plot.style"
local system = require("lagrange.core").internal

local HISTOGRAM_TIMES = 100000
local GOLDEN = (math.sqrt(5) - 1) / 2

---@class lagrange.Line a line of a run, which is yet to be traced
---@field run lagrange.Run
---@field expressions any[] its x and y
---@field views table[] their axes
---@field take fun(x: lagrange.Buffer, y: lagrange.Buffer)

---Traces the lines of all the panels, with one replay of each run.
---@param caller string
---@param lines lagrange.Line[]
local function trace(caller, lines)
  local runs, lines_of = {}, {}
  for _, line in ipairs(lines) do
    if not lines_of[line.run] then
      runs[#runs + 1], lines_of[line.run] = line.run, {}
    end
    table.insert(lines_of[line.run], line)
  end
  for _, run in ipairs(runs) do
    local expressions, views = {}, {}
    for i, line in ipairs(lines_of[run]) do
      for a = 1, 2 do
        expressions[2 * i - 2 + a], views[2 * i - 2 + a] = line.expressions[a], line.views[a]
      end
    end
    local buffers = check.call(caller, system.trace, run, expressions, views)
    for i, line in ipairs(lines_of[run]) do
      line.take(buffers[2 * i - 1], buffers[2 * i])
    end
  end
end

---@param context lagrange.LayerContext
---@param axis "x"|"y"
---@param name? string how the names of its options begin, if not with `axis`
---@return table
local function view_of(context, axis, name)
  name = name or axis
  local range, log = context.panel[name .. "range"], context.panel[name .. "log"]
  if range then
    axes.span(context.caller, name, range, nil, log) -- refuses one that cannot be drawn
  end
  return { pixels = context.pixels[axis], log = log, range = range }
end

---The replay bounds each coordinate of a curve in space. A second one follows its projection.
---@param context lagrange.LayerContext
---@param run lagrange.Run
---@param series lagrange.Series
---@param along table<string, any>
local function trace_in_space(context, run, series, along)
  local views = { { pixels = context.pixels.x }, { pixels = context.pixels.y } }
  for _, name in ipairs { "x", "y", "z" } do
    layers.later(context, trace, {
      run = run,
      expressions = { run.model.time, along[name] },
      views = views,
      take = function(_, values)
        series[name] = values
      end,
    })
  end
  function series.projected(project)
    local place = { project(along.x, along.y, along.z) }
    local line = check.call(context.caller, system.trace, run, { place[1], place[2] }, views)
    return line[1], line[2]
  end
end

---Times that are evenly spread over a run, and keep step with no period of its motion.
---@param run lagrange.Run
---@return number[]
local function scattered_times(run)
  local first, times = run:buffer(run.model.time)[1], {}
  first = first == run.end_time and run.start_time or first
  local step = (run.end_time - first) / HISTOGRAM_TIMES
  for i = 0, HISTOGRAM_TIMES - 1 do
    times[i + 1] = first + step * (i + i * i * GOLDEN % 1)
  end
  return times
end

---@param context lagrange.LayerContext
---@param run lagrange.Run
---@param entry table
---@param series lagrange.Series
---@param along table<string, any> the expression along each axis
local function fill(context, run, entry, series, along)
  local function sample(e, rows)
    return check.call(context.caller, run.buffer, run, e, rows or { at = entry.at })
  end
  if entry.style == "histogram" then
    series.y = sample(along.y, not entry.at and { times = scattered_times(run) } or nil)
    series.x = series.y
  elseif entry.at ~= nil or entry.error ~= nil or style.is_marked(entry) then
    series.x, series.y, series.z = sample(along.x), sample(along.y), along.z and sample(along.z)
    series.error = check.type(entry.error) == "expression" and sample(entry.error) or entry.error
    series.style = entry.at and "points"
  elseif along.z then
    trace_in_space(context, run, series, along)
  else
    layers.later(context, trace, {
      run = run,
      expressions = { along.x, along.y },
      views = { view_of(context, "x"), view_of(context, "y", entry.right and "y2" or "y") },
      take = function(x, y)
        series.x, series.y, series.traced = x, y, true
      end,
    })
  end
end

local anything = check.is.anything

---@type lagrange.Layer
return {
  lists = true,
  rules = { anything, x = anything, z = anything, error = anything, at = anything },
  series = function(run, entry, context)
    if #entry ~= 1 then
      check.fail("%s: write each curve of a run as e or { e, label = ... }", context.caller)
    end
    local x, z, list = entry.x or context.panel.x, entry.z or context.panel.z, {}
    local across, xwrap = layers.along(context, "x", x or run.model.time)
    local height = z and layers.along(context, "z", z)
    for i, y in ipairs(columns.scalars(context.caller, entry[1], entry.label, context.latex)) do
      list[i] = {
        x = {},
        y = {},
        label = y.label,
        labelled = y.labelled,
        xname = x and across.label or context.latex and "$t$" or "time",
        yname = columns.name(y.expression, context.latex),
        zname = height and height.label,
        tight = x == nil and entry.at == nil,
        xwrap = xwrap,
      }
      fill(context, run, entry, list[i], {
        x = xwrap and angles.wrap(across.expression) or across.expression,
        y = entry.wrap and angles.wrap(y.expression) or y.expression,
        z = height and height.expression,
      })
    end
    return list
  end,
}
