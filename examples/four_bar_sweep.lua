-- A four-bar at 3000 rpm, swept over its coupler's length: the rocker's swing and the bearing load.
-- The longest couplers do not fit between the crank and the rocker; those members fail alone.
local lg = require "lagrange"

local omega = 3000 * 2 * math.pi / 60
local m = lg.model{ gravity = { 0, -9.81 } }
local length = m:parameter{ name = "length", value = 0.1 }

-- A steel bar, placed roughly, and its two ends.
local function bar(name, size, position, angle)
  local mass = 2.4 * size
  local body = m:body{ name = name, mass = mass, inertia = mass * size ^ 2 / 12,
                       position = position, angle = angle }
  return body, body:point{ -size / 2, 0 }, body:point{ size / 2, 0 }
end

local crank, crank_foot, crank_pin = bar("crank", 0.04, { 0.02, 0 }, 0)
local _, coupler_left, coupler_right = bar("coupler", length, { 0.07, 0.04 }, 0.9)
local rocker, rocker_foot, rocker_pin = bar("rocker", 0.08, { 0.1, 0.04 }, math.pi / 2)
local main = m:revolute{ { 0, 0 }, crank_foot, name = "main bearing" }
m:revolute{ crank_pin, coupler_left, name = "crank pin" }
m:revolute{ coupler_right, rocker_pin, name = "rocker pin" }
m:revolute{ { 0.1, 0 }, rocker_foot, name = "rocker pivot" }
m:constraint(crank.angle - omega * m.time, { name = "motor" })

local lengths = lg.linspace(0.0605, 0.1445, 85)
local sweep = m:sweep{
  over = { { length, lengths } },
  assemble = true,
  measure = {
    highest = { rocker.angle, reduce = "max" },
    lowest = { rocker.angle, reduce = "min" },
    load = { main:force(crank):norm(), reduce = "max" },
  },
  duration = 2 * math.pi / omega,
}

local millimetres, swings, loads, best = {}, {}, {}, 1
for i, value in ipairs(lengths) do
  if sweep:status(i) == "done" then
    local k = #loads + 1
    millimetres[k], loads[k] = 1000 * value, sweep:get("load", i) / 1000
    swings[k] = math.deg(sweep:get("highest", i) - sweep:get("lowest", i))
    best = loads[k] < loads[best] and k or best
  end
end
print(("the crank turns fully from %.1f to %.1f mm; Grashof's range is 60 to 140 mm")
  :format(millimetres[1], millimetres[#millimetres]))
print(("least peak load %.2f kN at %.1f mm, where the rocker swings %.1f degrees")
  :format(loads[best], millimetres[best], swings[best]))

local xlabel = "coupler length (mm)"
lg.figure{
  { { x = millimetres, y = swings }, xlabel = xlabel, ylabel = "rocker swing (degrees)" },
  { { x = millimetres, y = loads }, xlabel = xlabel, ylabel = "peak load (kN)", ylog = true },
  columns = 1, output = "four_bar_sweep.png",
}
