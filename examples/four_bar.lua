-- A crank-rocker four-bar at 3000 rpm: the curve that its coupler draws, and its bearing loads.
local lg = require "lagrange"

local omega = 3000 * 2 * math.pi / 60
local m = lg.model{ gravity = { 0, -9.81 } }

-- A steel bar, placed roughly, and its two ends.
local function bar(name, length, position, angle)
  local mass = 2.4 * length
  local body = m:body{ name = name, mass = mass, inertia = mass * length^2 / 12,
                       position = position, angle = angle }
  return body, body:point{ -length / 2, 0 }, body:point{ length / 2, 0 }
end

local crank, crank_foot, crank_pin = bar("crank", 0.04, { 0.02, 0 }, 0)
local coupler, coupler_left, coupler_right = bar("coupler", 0.12, { 0.09, 0.04 }, 0.7)
local rocker, rocker_foot, rocker_pin = bar("rocker", 0.08, { 0.12, 0.04 }, 1.2)
local main = m:revolute{ { 0, 0 }, crank_foot, name = "main bearing" }
m:revolute{ crank_pin, coupler_left, name = "crank pin" }
m:revolute{ coupler_right, rocker_pin, name = "rocker pin" }
local pivot = m:revolute{ { 0.1, 0 }, rocker_foot, name = "rocker pivot" }
local motor = m:constraint(crank.angle - omega * m.time, { name = "motor" })
m:assemble()

local run = m:run{ duration = 2 * math.pi / omega }
local degrees = { crank.angle * 180 / math.pi, label = "crank angle (degrees)" }
local loads = { x = degrees, ylabel = "load (kN)", output = "four_bar_loads.png" }
for _, bearing in ipairs{ { main, crank }, { pivot, rocker } } do
  local name, load = bearing[1].name, bearing[1]:force(bearing[2]):norm() / 1000
  local peak, time = run:max(load)
  print(("%-12s  peak %5.2f kN at %5.1f degrees, RMS %.2f kN")
    :format(name, peak, math.deg(omega * time), run:rms(load)))
  loads[#loads + 1] = { run, load, label = name }
end
local swing = run:max(rocker.angle) - run:min(rocker.angle)
print(("rocker swing  %.2f degrees"):format(math.deg(swing)))
print(("motor torque  peak %.1f N m"):format((run:max(lg.abs(motor.multiplier)))))

lg.plot(loads)
run:draw{ time = 0.004, trace = { { coupler:point{ 0, -0.04 }, label = "coupler curve" } },
          xlabel = "x (m)", ylabel = "y (m)", output = "four_bar.png" }
