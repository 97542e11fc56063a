-- The bifurcation diagram of a ball on a shaken table. As the shaking grows, one bounce in each
-- cycle gives way to a pattern of two, then of four, and then to chaos.
local lg = require "lagrange"

local g, restitution, cycles = 9.81, 0.5, 160
local period = 0.2
local omega = 2 * math.pi / period
local m = lg.model{ gravity = { 0, -g } }
local strength = m:parameter{ name = "strength", value = 1.2 } -- peak acceleration, over g

-- The ball starts near the motion with one bounce a cycle, for which the table must be rising at
-- `needed` g / omega when they meet.
local needed = math.pi * (1 - restitution) / (1 + restitution)
local height = strength * g / omega ^ 2 * lg.sin(omega * m.time + lg.acos(needed / strength))
local ball = m:particle{
  mass = 0.1,
  position = { 0, g / omega ^ 2 * lg.sqrt(strength ^ 2 - needed ^ 2) },
  velocity = { 0, 1.001 * g * period / 2 },
}
local top = m:impact{ name = "table", gap = ball.y - height, restitution = restitution }

local strengths = lg.linspace(1.3, 1.75, 451)
local sweep = m:sweep{
  over = { { strength, strengths } },
  measure = { speed = { ball.velocity.y, at = top, from = 0.6 * cycles * period } },
  duration = cycles * period,
  integrator = lg.integrator.dop853{ tolerance = 1e-8 },
}

-- Whether the launch speeds repeat after so many bounces.
local function repeats(speeds, bounces)
  return math.abs(speeds[#speeds] - speeds[#speeds - bounces]) < 1e-3
end

local i = 1
for _, bounces in ipairs{ 1, 2 } do
  while i < #strengths and repeats(sweep:get("speed", i), bounces) do
    i = i + 1
  end
  print(("a pattern of %d gives way at %.3f g"):format(bounces, strengths[i]))
end
local doubling = math.sqrt(needed ^ 2 + (2 * (1 + restitution ^ 2) / (1 + restitution) ^ 2) ^ 2)
print(("linear stability puts the first doubling at %.3f g"):format(doubling))

sweep:plot{
  xlabel = "peak acceleration of the table (g)", ylabel = "launch speed (m/s)",
  output = "bifurcation.png",
}
