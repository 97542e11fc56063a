-- The woodpecker toy: a bird on a spring, on a sleeve that jams on a pole and slips by turns. It
-- settles into a limit cycle. The data are those of Leine, Glocker and van Campen (2001).
local lg = require "lagrange"

local g, ddt = 9.81, lg.ddt
local sleeve = { mass = 3e-4, inertia = 5e-9, radius = 0.0031, half_height = 0.0058, arm = 0.010 }
local bird = { mass = 4.5e-3, inertia = 7e-7, arm = 0.015, beak_reach = 0.0201, beak_height = 0.02 }
local pole_radius, stiffness, friction = 0.0025, 0.0056, 0.3

local m = lg.model()
local y = m:coordinate{ name = "y" }
local jammed = (pole_radius - sleeve.radius) / sleeve.half_height
local tilt = m:coordinate{ name = "tilt", value = jammed }
local nod = m:coordinate{ name = "nod", value = -0.53 }
local hinge = y + sleeve.arm * tilt
local height = hinge + bird.arm * nod
m:lagrangian((sleeve.mass * ddt(y) ^ 2 + sleeve.inertia * ddt(tilt) ^ 2) / 2)
m:lagrangian((bird.mass * ddt(height) ^ 2 + bird.inertia * ddt(nod) ^ 2) / 2)
m:potential(g * (sleeve.mass * y + bird.mass * height) + stiffness * (nod - tilt) ^ 2 / 2)

local beak = m:impact{
  name = "beak", restitution = 0.5, friction = friction,
  gap = sleeve.arm + bird.arm - bird.beak_reach - pole_radius - bird.beak_height * nod,
  slip = ddt(height - bird.beak_reach * nod),
}
for _, side in ipairs{ -1, 1 } do
  m:impact{
    restitution = 0, friction = friction, slip = ddt(y + sleeve.radius * tilt),
    gap = sleeve.radius - pole_radius + side * sleeve.half_height * tilt,
  }
end

local run = m:run{ duration = 2, samples = 4001 }
local times, heights = run:series(m.time, { at = beak }), run:series(y, { at = beak })
local last = #times
print(("%d pecks; the last came after %.5f s and %.3f mm"):format(
  last, times[last] - times[last - 1], 1000 * (heights[last - 1] - heights[last])))

lg.figure{
  { { run, 100 * y }, xlabel = "time (s)", ylabel = "sleeve's height (cm)" },
  { { run, ddt(nod), x = nod }, xlabel = "bird's angle (rad)", ylabel = "its rate (rad/s)" },
  columns = 2, output = "woodpecker.png",
}
