-- Joint reactions: a rod of length 2l is pinned at its end P and driven at a steady rate. The force
-- and torque of the pin and of the driver, in world axes and in the rod's, meet their closed forms.
local lg = require "lagrange"

local mass, l, omega, g = 2, 0.75, 3, 9.81

local m = lg.model{ gravity = { 0, -g } }
local rod = m:body{ name = "rod", mass = mass, inertia = mass * l^2 / 3, position = { l, 0 } }
local P = rod:point{ -l, 0 }
local pin = m:revolute{ { 0, 0 }, P, name = "pin" }
local driver = m:constraint(rod.angle - omega * m.time, { name = "driver" })
local run = m:run{ duration = 2 * math.pi / omega }

-- Newton and Euler: the pin bears the weight and pulls the centre round; the driver lifts.
local cos, sin = lg.cos(omega * m.time), lg.sin(omega * m.time)
local weight, pull = mass * g, mass * l * omega^2
local world, own = pin:force(rod), pin:force(rod, rod)

print("at t = 0.4 s                      computed  closed form  largest error")
for _, row in ipairs{
  { "pin force, world x", world.x, -pull * cos },
  { "pin force, world y", world.y, weight - pull * sin },
  { "pin force, along the rod", own.x, weight * sin - pull },
  { "pin force, across the rod", own.y, weight * cos },
  { "pin torque about P", pin:torque(P), 0 },
  { "pin multiplier 1", pin.multipliers[1], -pull * cos },
  { "pin multiplier 2", pin.multipliers[2], weight - pull * sin },
  { "driver force, world x", driver:force(rod).x, 0 },
  { "driver force, world y", driver:force(rod).y, 0 },
  { "driver force, along the rod", driver:force(rod, rod).x, 0 },
  { "driver force, across the rod", driver:force(rod, rod).y, 0 },
  { "driver torque about P", driver:torque(P), weight * l * cos },
  { "driver multiplier", driver.multiplier, weight * l * cos },
} do
  local name, computed, exact = row[1], row[2], row[3]
  print(("%-30s %11.6f %12.6f %14.1e"):format(
    name, run:at(0.4, computed), run:at(0.4, exact), run:max(lg.abs(computed - exact))))
end

local sparse = m:run{ duration = run.end_time, samples = 17 }
local function closed_form(e)
  return { sparse, e, label = "", style = "points", color = "black", width = 0.7 }
end

lg.figure{
  { { run, world.x, label = "x" }, { run, world.y, label = "y" },
    closed_form(-pull * cos), closed_form(weight - pull * sin),
    xlabel = "time (s)", ylabel = "pin force, world axes (N)" },
  { { run, own.x, label = "along" }, { run, own.y, label = "across" },
    closed_form(weight * sin - pull), closed_form(weight * cos),
    xlabel = "time (s)", ylabel = "pin force, rod's axes (N)" },
  { { run, driver:torque(P), label = "driver" }, { run, pin:torque(P), label = "pin" },
    closed_form(weight * l * cos), xlabel = "time (s)", ylabel = "torque about P (N m)" },
  { { run, pin.multipliers[1], label = "pin 1" }, { run, pin.multipliers[2], label = "pin 2" },
    { run, driver.multiplier, label = "driver" }, xlabel = "time (s)", ylabel = "multipliers" },
  title = "lines: computed; dots: closed forms", columns = 2, output = "reactions.png",
}

run:animate{
  fps = 15,
  show = { { P, P + world / 30, style = "arrow", color = "red", label = "pin force" } },
  readouts = { { world:norm(), label = "pin force (N)" },
               { driver:torque(P), label = "torque (N m)" } },
  output = "reactions.gif",
}
