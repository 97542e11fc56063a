-- Painters of the curves that a model implies: wires, walls and the tracks of on_curve.
local check = require "lagrange.check"
local contours = require "lagrange.plot.contours"
local core = require "lagrange.core"

local M = {}

local STILL_GRID, MOVING_GRID, CURVE_POINTS = 160, 50, 400

---Paints lines that are found once, or for every frame if they move.
---@param scene lagrange.Scene
---@param part any
---@param moving boolean
---@param find fun(time: number): lagrange.Place[][]
local function add_lines(scene, part, moving, find)
  local lines
  scene:add(part, function(sheet)
    lines = not moving and lines or find(scene.times[sheet.frame])
    for _, line in ipairs(lines) do
      sheet:line("wire", line)
    end
  end)
end

---The one body whose x and y an expression holds, if otherwise it holds only parameters and time.
---@param expression lagrange.Expression
---@param owners table<any, any> the body of each x and y
---@return any body
---@return boolean moving
---@return integer coordinates how many of the two it holds
local function sole_body(expression, owners)
  local body, moving, coordinates = nil, false, 0
  for _, variable in ipairs(expression:variables()) do
    local owner = owners[variable]
    if owner and (body == nil or rawequal(body, owner)) then
      body, coordinates = owner, coordinates + 1
    elseif variable.kind == "time" then
      moving = true
    elseif variable.kind ~= "parameter" then
      return nil, false, 0
    end
  end
  return body, moving, coordinates
end

---Draws where a constraint or a gap is zero, if that is a curve in the plane.
---@param scene lagrange.Scene
---@param part any
---@param expression lagrange.Expression
---@param owners table<any, any> the body of each x and y
function M.add_contour(scene, part, expression, owners)
  local body, moving, coordinates = sole_body(expression, owners)
  if not body or moving and coordinates == 1 and part.kind == "constraint" then
    return -- the latter is a driver
  end
  add_lines(scene, part, moving, function(time)
    local box, count = scene.box, moving and MOVING_GRID or STILL_GRID
    local xs, ys =
      core.linspace(box.left, box.right, count), core.linspace(box.bottom, box.top, count)
    local all_x, all_y = contours.nodes(xs, ys)
    local run, grid = scene.run, { [body.x] = all_x, [body.y] = all_y }
    local values = check.call(scene.caller, core.internal.scan, run, time, expression, grid)
    return contours.lines(xs, ys, values, 0)
  end)
end

---Draws the stretch of a parametric curve that its point visits, and a little more.
---@param scene lagrange.Scene
---@param part any an on_curve
function M.add_curve(scene, part)
  local run, components, moving = scene.run, scene:components(part.b), false
  local low, high = core.internal.extent(check.call(scene.caller, run.buffer, run, part.parameter))
  local more = high > low and 0.08 * (high - low) or 1
  local span = { [part.parameter] = core.linspace(low - more, high + more, CURVE_POINTS) }
  for _, component in ipairs(components) do
    local variables = check.type(component) == "expression" and component:variables() or {}
    for _, variable in ipairs(variables) do
      local fixed = variable.kind == "parameter" or rawequal(variable, part.parameter)
      moving = moving or not fixed
    end
  end
  local function find(time)
    local values, line = {}, {}
    for i, component in ipairs(components) do
      values[i] = check.call(scene.caller, core.internal.scan, run, time, component, span)
    end
    for k = 1, CURVE_POINTS do
      line[k] = scene:project(values[1][k], values[2][k], values[3] and values[3][k])
    end
    return { line }
  end
  for _, place in ipairs(find(scene.times[1])[1]) do
    scene:include(place)
  end
  add_lines(scene, part, moving, find)
end

return M
