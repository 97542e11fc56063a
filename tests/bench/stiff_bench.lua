-- Radau on a stiff chain, whose cost a step should grow as its length. Every second link is a rod,
-- and the others are stiff, heavily damped springs.
local lg = require "lagrange"
local models = require "tests.bench.models"

local function chain(links)
  local m = lg.model{ gravity = { 0, -models.g } }
  local above = m.ground
  for i = 1, links do
    local bob = m:particle{ mass = 1, position = { i * math.sin(0.3), -i * math.cos(0.3) } }
    if i % 2 == 0 then
      m:rod{ above, bob }
    else
      m:spring{ above, bob, stiffness = 1e9, damping = 1e8 }
    end
    above = bob
  end
  return m
end

return function(bench)
  local integrator, first = lg.integrator.radau{ tolerance = 1e-5 }, nil
  for _, links in ipairs({ 100, 1000 }) do
    local m, stats = chain(links), nil
    local seconds = bench.best(function()
      stats = m:run{ duration = 0.5, samples = 2, integrator = integrator, native = true }.stats
    end)
    local attempts = stats.steps + stats.rejected
    first = first or seconds / attempts
    bench.report(("radau, a step of %d links"):format(links), seconds / attempts, nil,
                 ("%.1f times the first; %d attempts"):format(seconds / attempts / first, attempts))
  end
end
