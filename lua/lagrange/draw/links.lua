-- Painters of what has no shape in space: bodies, joints and supports.
local meshes = require "lagrange.draw.meshes"
local vectors = require "lagrange.vectors"

local add = vectors.add

local M = {}

local AXES = { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }

---Half the sides of the uniform box that has a body's inertia, if its axes are the principal ones.
---@param scene lagrange.Scene
---@param body any
---@return number[]?
local function halves_of(scene, body)
  local x, y, z, halves = body.inertia[1], body.inertia[2], body.inertia[3], {}
  local moments = scene.run:at(scene.times[1], { x.x, y.y, z.z, x.y, x.z, y.z, body.mass })
  local sum, mass = moments[1] + moments[2] + moments[3], moments[7]
  for a = 1, 3 do
    halves[a] = math.sqrt(math.max(1.5 * (sum - 2 * moments[a]) / mass, 0))
  end
  local skew = math.abs(moments[4]) + math.abs(moments[5]) + math.abs(moments[6])
  return mass > 0 and sum > 0 and skew < 1e-3 * sum and halves or nil
end

---The axis about which a box has one size, if it is the only one.
---@param halves number[]
---@return integer?
local function axis_of(halves)
  local found
  for a = 1, 3 do
    local b, c = halves[a % 3 + 1], halves[(a + 1) % 3 + 1]
    if math.abs(b - c) <= 1e-6 * (halves[a] + b) then
      found = found and 0 or a
    end
  end
  return found ~= 0 and found or nil
end

---How far a solid reaches from its centre along a direction.
---@param direction number[]
---@param axes number[][]
---@param halves number[]
---@param round? integer the axis of a cylinder
---@return number
local function depth_along(direction, axes, halves, round)
  local inverse = 0
  for a = 1, 3 do
    local along = math.abs(vectors.dot(direction, axes[round or a]))
    along = round and a ~= round and math.sqrt(math.max(1 - along ^ 2, 0)) or along
    inverse = math.max(inverse, along / halves[a])
  end
  return 1 / inverse
end

---A body is the box or cylinder that has its inertia, with a bar to each point that holds it. Where
---that solid would swallow those points, a small ball takes its place.
---@param scene lagrange.Scene
---@param body any
---@param anchors lagrange.Track[]
---@param scale number of marks
function M.add_body(scene, body, anchors, scale)
  local run, time, halves = scene.run, scene.times[1], halves_of(scene, body)
  local round, reach, tracks = halves and axis_of(halves), #anchors == 0 and math.huge or 0, {}
  for _, anchor in ipairs(anchors) do
    reach = math.max(reach, run:at(time, scene:distance(anchor, body)))
  end
  if halves and reach > 0 and math.max(halves[1], halves[2], halves[3]) > 2 * reach then
    halves = nil
  end
  for a, axis in ipairs(AXES) do
    tracks[a] = scene:vector(body:vector(axis))
    if halves and round and a ~= round then
      halves[a] = halves[a] * math.sqrt(4 / 3) -- the radius
    end
  end
  local center = scene:point(body)
  for _, corner in ipairs(halves and meshes.box({ 0, 0, 0 }, AXES, halves) or {}) do
    scene:point(body:point(corner))
  end
  scene:add(body, function(stage)
    ---@cast stage lagrange.Stage
    local place, axes = scene:place(center, stage.frame), scene:places(tracks, stage.frame)
    local thin, sizes = 0.45 * stage.unit * scale, {}
    for a = 1, 3 do
      sizes[a] = math.max(halves and halves[a] or 0, round and a ~= round and 1.6 * thin or thin)
    end
    if not halves then
      stage:circle("body", place, 2 * thin)
    elseif round then
      local radius = sizes[round % 3 + 1]
      stage:solid("body", meshes.cylinder(place, axes[round], 2 * sizes[round], radius))
    else
      stage:solid("body", meshes.box(place, axes, sizes))
    end
    for _, anchor in ipairs(anchors) do
      local direction, length = vectors.unit(add(scene:place(anchor, stage.frame), place, -1))
      length = length - (anchor.pinned and 2.3 * thin or 0)
      local depth = halves and depth_along(direction, axes, sizes, round) or 1.7 * thin
      if length > depth then
        local profile = { { depth, thin }, { length, thin } }
        stage:solid("body", meshes.turned(place, direction, profile, 16))
      end
    end
  end)
end

---A hinge is a drum about its axis, and any other pinned joint a ball.
---@param scene lagrange.Scene
---@param part any
---@param pin lagrange.Track
---@param scale number
function M.add_pin(scene, part, pin, scale)
  local axis = part.kind == "revolute" and scene:vector(part.axis)
  scene:add(part, function(stage)
    ---@cast stage lagrange.Stage
    local place, size = scene:place(pin, stage.frame), 1.1 * stage.unit * scale
    if axis then
      local direction = vectors.unit(scene:place(axis, stage.frame))
      stage:solid("pin", meshes.cylinder(place, direction, 2.6 * size, 1.2 * size))
    else
      stage:circle(part.kind == "weld" and "body" or "pin", place, size)
    end
  end)
end

---A cone that holds a point of the ground, from below or from above.
---@param stage lagrange.Stage
---@param place lagrange.Place
---@param away number[] the direction of its base
function M.paint_support(stage, place, away)
  local unit = stage.unit
  local profile = { { 0.6 * unit, 0.6 * unit }, { 3 * unit, 2 * unit } }
  stage:solid("ground", meshes.turned(place, away, profile))
end

---The block that slides on a guide.
---@param stage lagrange.Stage
---@param place lagrange.Place
---@param axis number[]
function M.paint_slider(stage, place, axis)
  local unit, u, v = stage.unit, meshes.across(axis)
  stage:solid("pin", meshes.box(place, { vectors.unit(axis), u, v }, { 2 * unit, unit, unit }))
end

return M
