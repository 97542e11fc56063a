-- run:draw and run:animate: the options, the view and the frames.
local Cage = require "lagrange.plot.cage"
local canvases = require "lagrange.plot.canvas"
local check = require "lagrange.check"
local core = require "lagrange.core"
local frames = require "lagrange.plot.frame"
local layouts = require "lagrange.plot.layout"
local legends = require "lagrange.plot.legend"
local mechanism = require "lagrange.draw.mechanism"
local output = require "lagrange.plot.output"
local overlays = require "lagrange.draw.overlays"
local axes = require "lagrange.plot.axis"
local Scene = require "lagrange.draw.scene"
local Sheet = require "lagrange.draw.sheet"
local Stage = require "lagrange.draw.stage"
local text = require "lagrange.text"

local M = {}

local UNITS = 65 -- the width of the view, in the unit of symbols
local SPATIAL_UNITS = 45 -- the same for the longest side of a spatial scene
local MARGIN = 0.09 -- around the scene, as a share of its size
local FEW_FRAMES, MANY_FRAMES, MAX_FRAMES = 5, 1500, 20000

local is = check.is
local shared_rules = check.merge(canvases.rules, {
  trace = is.list, show = is.list, readouts = is.list, from = is.number, to = is.number,
  title = is.text, xlabel = is.text, ylabel = is.text, xrange = is.pair, yrange = is.pair,
  legend = legends.rule, axes = is.boolean, view = is.pair, zlabel = is.text,
  zrange = is.pair,
})
local draw_rules = check.merge(shared_rules, {
  columns = is.count,
  time = function(value)
    local valid = is.number(value) or is.list(value) and #value > 0
    for _, time in ipairs(is.list(value) and value or {}) do
      valid = valid and is.number(time)
    end
    return valid, "a number or a list of numbers"
  end,
})
local animate_rules =
  check.merge(shared_rules, { fps = check.between(0.1, 120), speed = is.positive })

---@class lagrange.Drawing
---@field scene lagrange.Scene
---@field options table
---@field labels string[] of the legend
---@field readouts lagrange.Readout[]
---@field readout_width number in characters
---@field ruled boolean it has axes with scales
---@field unit? number the size of symbols, once the view is chosen
---@field cage? lagrange.Cage the axes of a spatial view
---@field line? number the height of a line of text in that
---@field clock string the format of the time

---@param canvas lagrange.Canvas
---@param run lagrange.Run
---@param times number[]
---@param options table
---@return lagrange.Drawing
local function compose(canvas, run, times, options)
  local scene = Scene.new(canvas.caller, run, times, options.view)
  local growing = #times > 1
  local earliest, latest = core.internal.extent(times)
  local last = run.end_time < run.start_time and earliest or latest
  local labels = overlays.add_traces(scene, options.trace or {}, {
    from = options.from or run.start_time,
    to = options.to or growing and last or run.end_time,
    growing = growing,
    pixels = canvases.pixels(canvas, canvas.width / canvases.line_height(canvas)),
  })
  overlays.add_shown(scene, options.show or {})
  mechanism.add(scene)
  local readouts, width = overlays.add_readouts(scene, options.readouts or {}, canvas.latex), 0
  scene:sample()
  if scene.box.left > scene.box.right then
    check.fail(
      "%s: the model has no bodies to draw; list its points in 'show' or 'trace'",
      canvas.caller
    )
  end
  for _, readout in ipairs(readouts) do
    readout.format = overlays.steady_format(scene.values[readout.index], 4)
    width = math.max(width, math.min(text.width(readout.label), 28), 10)
  end
  return {
    scene = scene,
    options = options,
    labels = labels,
    readouts = readouts,
    readout_width = width,
    ruled = options.axes ~= false and not scene.spatial,
    clock = growing and overlays.steady_format(times, 3) or "%.4g",
  }
end

---The room for the scene: a panel without its axes, its legend and its readouts.
---@param drawing lagrange.Drawing
---@param cell lagrange.Cell
---@return lagrange.Cell
local function room_in(drawing, cell)
  return frames.inside {
    width = cell.width - text.CHARACTER * drawing.readout_width + (drawing.ruled and 0 or 3),
    height = cell.height - math.min(#drawing.labels, 1) + (drawing.ruled and -0.5 or 2),
  }
end

---Lowers a page of the default size to the height that a wide scene needs.
---@param canvas lagrange.Canvas
---@param drawing lagrange.Drawing
---@param columns integer
---@param rows integer
local function trim_page(canvas, drawing, columns, rows)
  local box, line = drawing.scene.box, canvases.line_height(canvas)
  local width = box.right - box.left
  local room = room_in(drawing, { width = canvas.width / columns / line, height = 0 })
  local aspect = (box.top - box.bottom + 2 * MARGIN * width) / ((1 + 2 * MARGIN) * width)
  local lines = math.max(room.width * aspect, 2.6 * #drawing.readouts, 5) - room.height
  local is_free = not (drawing.options.size or drawing.options.yrange or drawing.scene.spatial)
  if is_free and width > 0 then
    canvas.height = math.min(canvas.height, rows * lines * line + (rows > 1 and line or 0))
  end
end

---The height of the highest level floor that is below the middle of a spatial scene, if any.
---@param scene lagrange.Scene
---@return number?
local function floor_height(scene)
  local highest
  for _, plane in ipairs(scene.floors) do
    local height, upward = select(3, scene:world(plane[1], 1)), select(3, scene:world(plane[2], 1))
    if upward > 1 - 1e-12 and 2 * height < scene.room[3][1] + scene.room[3][2] then
      highest = math.max(highest or height, height)
    end
  end
  return highest
end

---Puts a spatial scene between three axes, none of which is much shorter than the others.
---@param drawing lagrange.Drawing
---@param room lagrange.Cell
---@return number[] xrange on the page
---@return number[] yrange
local function enclose(drawing, room)
  local scene, options, size, list = drawing.scene, drawing.options, 0, {}
  local floor = floor_height(scene)
  scene.room[3][1] = floor or scene.room[3][1]
  for _, ends in ipairs(scene.room) do
    size = math.max(size, ends[2] - ends[1])
  end
  size = size > 0 and size or 1
  drawing.unit = size / SPATIAL_UNITS
  for a, name in ipairs { "x", "y", "z" } do
    local ends = scene.room[a]
    local more = math.max((0.3 * size - ends[2] + ends[1]) / 2, 3 * drawing.unit)
    local low = a == 3 and (floor or ends[1] - 3 * drawing.unit) or ends[1] - more
    scene.room[a] = options[name .. "range"] or { low, ends[2] + more }
    list[a] = axes.span(scene.caller, name, scene.room[a], options[name .. "label"] or name)
  end
  drawing.cage = Cage.new(list, assert(scene.camera), true)
  local xrange, yrange, line = drawing.cage:fit(room, options.axes == false)
  drawing.line = line
  return xrange, yrange
end

---Chooses the view, which stays fixed through the frames.
---@param drawing lagrange.Drawing
---@param cell lagrange.Cell
---@return lagrange.Frame
local function choose_view(drawing, cell)
  local scene, options, box = drawing.scene, drawing.options, drawing.scene.box
  local room = room_in(drawing, cell)
  local size = math.max(box.right - box.left, box.top - box.bottom)
  local margin = size > 0 and MARGIN * size or 1
  local xrange = options.xrange or { box.left - margin, box.right + margin }
  local yrange = options.yrange or { box.bottom - margin, box.top + margin }
  if scene.spatial then
    xrange, yrange = enclose(drawing, room)
  end
  local x = axes.span(scene.caller, "x", xrange, options.xlabel or "x")
  local y = axes.span(scene.caller, "y", yrange, options.ylabel or "y")
  frames.equalize(x, y, scene.spatial and {} or options, room)
  scene.box = {
    left = math.min(x.low, x.high),
    right = math.max(x.low, x.high),
    bottom = math.min(y.low, y.high),
    top = math.max(y.low, y.high),
  }
  drawing.unit = drawing.unit
    or math.max(math.abs(x.high - x.low), 1.3 * math.abs(y.high - y.low)) / UNITS
  return {
    x = x,
    y = y,
    equal = true,
    bare = not drawing.ruled,
    legend = options.legend,
    labels = drawing.labels,
    aside = drawing.readout_width > 0 and drawing.readout_width + 3 or 0,
  }
end

---@param drawing lagrange.Drawing
---@param frame integer
---@param title? string
---@return string
local function title_of(drawing, frame, title)
  local clock = "t = " .. text.number(drawing.clock, drawing.scene.times[frame])
  return title and title .. ",  " .. clock or clock
end

---@param script lagrange.Script
---@param drawing lagrange.Drawing
---@param frame integer
local function write_frame(script, drawing, frame)
  local scene = drawing.scene
  for i, readout in ipairs(drawing.readouts) do
    local value = text.number(readout.format, scene.values[readout.index][frame])
    for row, line in ipairs { readout.label, (value:gsub("^%-([0.]*)$", "%1")) } do
      script:add(
        "set label %s at graph 1,1 left offset 2,%s tc rgb '%s' noenhanced",
        script:text(line),
        3.1 - 2.6 * i - row,
        row == 1 and "#606060" or "black"
      )
    end
  end
  local sheet = Sheet.new(script, frame, drawing.unit)
  if drawing.cage then
    local walls = drawing.cage:write(script, drawing.line, drawing.options.axes == false)
    sheet = Stage.new(sheet, walls, scene:project(0, 0, 1), scene.room[3][1])
  end
  scene:paint(sheet)
  sheet:finish()
end

---@param run lagrange.Run
---@param options? lagrange.DrawOptions
function M.draw(run, options)
  check.run("draw", run)
  options = options or {}
  check.options("run:draw", options, draw_rules)
  local time = options.time or run.end_time
  local times = type(time) == "table" and time or { time }
  options = check.merge({ axes = #times == 1 }, options)
  local columns = math.min(#times, options.columns or (#times == 4 and 2 or 3))
  local rows = math.ceil(#times / columns)
  local scale = #times > 1 and { 1.25, math.min(0.8, 2.1 / columns) * rows } or { 1, 1.15 }
  local script = canvases.script(canvases.new("run:draw", options, canvases.stills, scale))
  local drawing = compose(script.canvas, run, times, options)
  trim_page(script.canvas, drawing, columns, rows)
  local heights, list = {}, {}
  for frame = 1, #times do
    heights[frame] = 1
  end
  local layout = layouts.new(script.canvas, heights, columns, #times > 1 and options.title or nil)
  local view = choose_view(drawing, layout.cells[1])
  for frame = 1, #times do
    local title = title_of(drawing, frame, #times == 1 and options.title or nil)
    list[frame] = check.merge(view, { title = title })
  end
  layouts.write(script, layout, list, function(frame)
    write_frame(script, drawing, frame)
  end)
  output.still(script)
end

---Frames follow real time, unless that would give a flash or a film.
---@param run lagrange.Run
---@param options table
---@param fps number
---@return number[]
local function frame_times(run, options, fps)
  local from, to = options.from or run.start_time, options.to or run.end_time
  local count = math.abs(to - from) / (options.speed or 1) * fps
  if not options.speed and (count < FEW_FRAMES or count > MANY_FRAMES) then
    count = count < FEW_FRAMES and 4 * fps or math.min(20 * fps, MANY_FRAMES)
  elseif count > MAX_FRAMES then
    check.fail(
      "run:animate: %.0f frames are over the limit of %d; raise 'speed' or lower 'fps'",
      count,
      MAX_FRAMES
    )
  end
  return core.linspace(from, to, math.max(2, math.floor(count + 1.5)))
end

---@param run lagrange.Run
---@param options lagrange.AnimateOptions
function M.animate(run, options)
  check.run("animate", run)
  check.options("run:animate", options, animate_rules)
  if not options.output then
    check.fail("run:animate: 'output' must name a .gif or .mp4 file")
  end
  local script = canvases.script(canvases.new("run:animate", options, canvases.movies, { 1, 1.15 }))
  local fps = output.frame_rate(script.canvas, options.fps or 25)
  local drawing = compose(script.canvas, run, frame_times(run, options, fps), options)
  trim_page(script.canvas, drawing, 1, 1)
  local layout = layouts.new(script.canvas, { 1 }, 1)
  local view = choose_view(drawing, layout.cells[1])
  view.title = title_of(drawing, 1, options.title)
  layouts.write(script, layout, { view }, function()
    for frame = 1, #drawing.scene.times do
      frames.write_title(script, view, title_of(drawing, frame, options.title))
      write_frame(script, drawing, frame)
      script:turn_page()
    end
  end)
  output.movie(script, fps)
end

return M
