-- A ball on a shaken table. It rides the table until that falls away faster than gravity, flies,
-- and bounces back into lasting contact. As the shaking grows, it no longer comes to rest.
local lg = require "lagrange"

local g, omega = 9.81, 2 * math.pi * 5
local m = lg.model{ gravity = { 0, -g } }
local ball = m:particle{ name = "ball", mass = 0.1 }
local strength = 1.5 * m.time -- the table's peak acceleration, over g
local height = strength * g / omega ^ 2 * lg.sin(omega * m.time)
local top = m:impact{ name = "table", gap = ball.y - height, restitution = 0.4 }
local takeoff = m:event{ when = top.gap - 1e-6, direction = "rising" }

local run = m:run{ duration = 1.8, samples = 2001 }
local first = run:series(m.time, { at = takeoff })[1]
print(("first flight at %.3f s, where the shaking is %.2f g"):format(
  first, run:at(first, strength)))
print(("%d impacts; the highest flight is %.1f mm"):format(#run.impacts, 1000 * run:max(top.gap)))

lg.figure{
  {
    { run, 1000 * height, label = "table" }, { run, 1000 * ball.y, label = "ball" },
    ylabel = "height (mm)", xlabel = "time (s)",
  },
  { { run, top.force }, ylabel = "lasting force (N)", xlabel = "time (s)" },
  columns = 1, output = "shaken_table.png",
}
