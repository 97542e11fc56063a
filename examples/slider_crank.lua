-- A slider-crank pump driven at a steady speed: the torque that its motor must give.
local lg = require "lagrange"

local radius, length, thrust = 0.05, 0.18, 800 -- m, m, N on the delivery stroke
local m = lg.model{ gravity = { 0, -9.81 } }
local omega = m:parameter{ name = "omega", value = 50 }

local crank = m:body{ name = "crank", mass = 2, inertia = 0.004 }
local rod = m:body{ name = "rod", mass = 0.6, inertia = 0.002,
                    position = { radius + length / 3, 0 } }
local piston = m:body{ name = "piston", mass = 0.9, inertia = 0.001,
                       position = { radius + length, 0 } }
piston:box{ width = 0.05, height = 0.04 }
m:revolute{ m.ground, crank }
m:revolute{ crank:point{ radius, 0 }, rod:point{ -length / 3, 0 } }
m:revolute{ rod:point{ 2 * length / 3, 0 }, piston }
local bore = m:prismatic{ { length, 0 }, piston, axis = { 1, 0 } }
local motor = m:constraint(crank.angle - omega * m.time)
m:force(bore.offset, lg.ifelse(-lg.sin(crank.angle), -thrust, 0))

local torque = motor:torque(crank)
local plot = { x = { crank.angle * 180 / math.pi, label = "crank angle (degrees)" },
               ylabel = "motor torque (N m)", output = "slider_crank.png" }
local run
for _, rpm in ipairs{ 300, 1000, 1500 } do
  run = m:run{ duration = 60 / rpm, set = { [omega] = rpm * math.pi / 30 } }
  print(("%4d rpm: torque mean %.3f N m, peak %.1f N m; side load on the bore %.0f N")
    :format(rpm, run:mean(torque), run:max(torque), (run:max(bore:force(piston):norm()))))
  plot[#plot + 1] = { run, torque, label = rpm .. " rpm" }
end
print(("the work of one stroke asks for a mean of %.3f N m"):format(thrust * radius / math.pi))

lg.plot(plot)
run:draw{ time = 0.006, trace = { rod }, output = "slider_crank_pose.png" }
