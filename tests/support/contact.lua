-- Helpers for the specs of contact.
local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"

local contact = { g = 9.81, near = mechanics.near }

-- The values of some expressions at the run's end, or at `time`.
function contact.read(run, expressions, time)
  local values = {}
  for i, e in ipairs(expressions) do
    values[i] = run:at(time or run.end_time, e)
  end
  return values
end

-- Every third number of mechanics.generator, whose first ones are alike for neighbouring seeds.
function contact.random(seed)
  local draw = mechanics.generator(seed)
  return function(low, high)
    draw(0, 1)
    draw(0, 1)
    return draw(low, high)
  end
end

-- A model with gravity, and the plane of its floor.
function contact.room(dimension)
  local spatial = dimension == 3
  local m = lg.model{ gravity = spatial and { 0, 0, -contact.g } or { 0, -contact.g } }
  return m, m.ground:plane{
    name = "floor", point = spatial and { 0, 0, 0 } or { 0, 0 },
    normal = spatial and { 0, 0, 1 } or { 0, 1 },
  }
end

-- A uniform planar box of unit mass, and its shape. `motion` holds further options of m:body.
function contact.box(m, width, height, position, motion)
  local options = { mass = 1, position = position }
  for key, value in pairs(motion or {}) do
    options[key] = value
  end
  options.inertia = options.mass * (width ^ 2 + height ^ 2) / 12
  local body = m:body(options)
  return body, body:box{ width = width, height = height }
end

return contact
