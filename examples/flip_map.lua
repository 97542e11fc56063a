-- How long a double pendulum, let go from rest, takes until one of its arms flips over the top.
-- In the blank middle it lacks the energy to flip at all; around that, the time is a fractal.
local lg = require "lagrange"

local g, size, duration = 9.81, 161, 10
local m = lg.model()
local upper, lower = m:coordinate{ name = "upper" }, m:coordinate{ name = "lower" }
local elbow = lg.vec(lg.sin(upper), -lg.cos(upper))
local tip = elbow + lg.vec(lg.sin(lower), -lg.cos(lower))
for _, bob in ipairs{ elbow, tip } do
  m:lagrangian(lg.ddt(bob):dot(lg.ddt(bob)) / 2 - g * bob.y)
end
for _, angle in ipairs{ upper, lower } do
  m:event{ when = angle ^ 2 - math.pi ^ 2, action = "stop" }
end

local angles = lg.linspace(-3, 3, size)
local sweep = m:sweep{
  over = { { upper, angles }, { lower, angles } },
  measure = { flip = lg.ifelse(duration - m.time, m.time, 0) }, -- a log scale leaves 0 blank
  duration = duration,
  integrator = lg.integrator.dop853{ tolerance = 1e-6 },
}

-- The lowest way to a flip is with the upper arm hanging and the lower one upright.
local able, quickest = 0, math.huge
for i, a in ipairs(angles) do
  for j, b in ipairs(angles) do
    able = able + (2 * math.cos(a) + math.cos(b) < 1 and 1 or 0)
    if sweep:status(i, j) == "stopped" then
      quickest = math.min(quickest, sweep:get("flip", i, j))
    end
  end
end
local stats = sweep.stats
print(("%d pendulums in %.1f s on %d threads"):format(size * size, stats.seconds, stats.threads))
print(("%d have the energy to flip, and %d do within %d s"):format(able, stats.stopped, duration))
print(("the quickest takes %.3f s"):format(quickest))

sweep:plot{
  log = true, label = "time to flip (s)", equal = true, output = "flip_map.png",
  xlabel = "upper angle (rad)", ylabel = "lower angle (rad)",
}
