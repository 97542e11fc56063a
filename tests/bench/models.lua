-- The benchmarks' pendulums: links of 1 m with 1 kg at each end, all at one angle from hanging.
local lg = require "lagrange"

local models = { g = 9.81 }

-- Returns the model, its tip and its angles.
function models.pendulum_in_angles(links, angle)
  local m, angles, x, y = lg.model(), {}, 0, 0
  for i = 1, links do
    angles[i] = m:coordinate{ value = angle }
    x, y = x + lg.sin(angles[i]), y - lg.cos(angles[i])
    m:lagrangian((lg.ddt(x)^2 + lg.ddt(y)^2) / 2 - models.g * y)
  end
  return m, lg.vec(x, y), angles
end

-- Returns the model and its tip.
function models.pendulum_of_rods(links, angle)
  local m = lg.model{ gravity = { 0, -models.g } }
  local above = m.ground
  for i = 1, links do
    local bob = m:particle{ mass = 1, position = { i * math.sin(angle), -i * math.cos(angle) } }
    m:rod{ above, bob }
    above = bob
  end
  return m, above.position
end

return models
