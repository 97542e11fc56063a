-- A Geneva drive whose pin fits its slots exactly must still turn the wheel a slot at a time.
local lg = require "lagrange"
local contact = require "tests.support.contact"
local pick = require("tests.support.mechanics").pick

local near, pi = contact.near, math.pi

-- In 34 and 96, the pin comes onto a wall with a gap of zero that never changes sign. In 8, it
-- bounces between the slot's corners until both touch it.
local SEEDS = require("tests.support").sanitizer and { 8 } or { 1, 2, 3, 8, 34, 96 }

-- The crank turns about the origin, and the wheel about (1, 0). The pin enters each slot along it.
local function drive(random, dimension, slots, clearance)
  local m, half = lg.model{ dimension = dimension }, pi / slots
  local arm, reach, radius = math.sin(half), math.cos(half), random(0.01, 0.06)
  local rate, start = random(0.5, 20), pick(random, { -pi, half - pi / 2, -2 })
  local function place(x, y)
    return dimension == 2 and lg.vec(x, y) or lg.vec(x, y, 0)
  end
  local axis = dimension == 3 and { 0, 0, 1 } or nil
  local crank = m:body{ mass = 1, inertia = 1 }
  local wheel = m:body{ mass = 1, inertia = 10 ^ random(-2, 0), position = place(1, 0) }
  m:constraint(m:revolute{ place(0, 0), crank, axis = axis }.angle - rate * m.time)
  local turn = m:revolute{ place(1, 0), wheel, axis = axis }.angle
  m:force(turn, -random(0.5, 2) * rate * lg.ddt(turn))
  local pin = { radius = radius, center = arm * place(math.cos(start), math.sin(start)) }
  pin.length = axis and pick(random, { 0.1, 0.2, 0.05 })
  local shapes = { axis and crank:cylinder(pin) or crank:circle(pin),
    restitution = pick(random, { 0, 0.5 }), friction = pick(random, { 0, 0.1, 0.4 }) }
  local root, thick = 1 - arm - radius / 2, pick(random, { 0.005, 0.02 })
  for k = 0, 2 * slots - 1 do
    local angle, side = pi + half + 2 * half * math.floor(k / 2), k % 2 * 2 - 1
    local along = place(math.cos(angle), math.sin(angle))
    local across = side * place(-math.sin(angle), math.cos(angle))
    local corners = {}
    for i, corner in ipairs{ { root, 0 }, { reach, 0 }, { reach, thick }, { root, thick } } do
      local point = corner[1] * along + (radius + clearance + corner[2]) * across
      corners[i] = axis and point + { 0, 0, 0.05 } or point
      corners[i + 4] = axis and point - { 0, 0, 0.05 }
    end
    shapes[#shapes + 1] = axis and wheel:hull(corners) or wheel:polygon(corners)
  end
  m:contacts(shapes)
  return m, turn, rate, start
end

describe("a Geneva drive #once", function()
  for dimension = 2, 3 do
    for _, clearance in ipairs{ 0, 1e-7 } do
      it(("indexes with a clearance of %g in %dD"):format(clearance, dimension), function()
        for _, seed in ipairs(SEEDS) do
          local random = contact.random(seed)
          local slots = pick(random, { 4, 5, 6 })
          local m, turn, rate, start = drive(random, dimension, slots, clearance)
          local step = pick(random, { false, false, 1e-3 / rate })
          local run = m:run{ duration = (3 * pi - start) / rate, samples = 2,
            integrator = step and lg.integrator.moreau{ step = step }
              or lg.integrator.dop853{ tolerance = pick(random, { 1e-6, 1e-9, 1e-12 }) } }
          local arm, allowed = math.sin(pi / slots), step and 5e-3 or 2e-5
          for _, angle in ipairs{ -0.5, 0.1, 0.5 } do -- the slot points at the pin
            local aim = math.atan(arm * math.sin(angle) / (1 - arm * math.cos(angle)))
            near(-aim - 3 * pi / slots, run:at((2 * pi + angle - start) / rate, turn), allowed)
          end
          near(-4 * pi / slots, run:final(turn), allowed)
        end
      end)
    end
  end
end)
