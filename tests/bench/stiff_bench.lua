-- Radau on stiff models: against CVODE where SUNDIALS is installed, and on ever longer chains.
local lg = require "lagrange"
local models = require "tests.bench.models"
local support = require "tests.support"

-- Van der Pol's oscillator, far into relaxation. Returns the model, a duration and what to compare.
local function relaxation()
  local m = lg.model()
  local x = m:coordinate{ value = 2 }
  local v = lg.ddt(x)
  m:lagrangian(v^2 / 2)
  m:force(x, 1000 * v * (1 - x^2) - x)
  return m, 3000, x
end

-- A hundred pairs of masses, pulled to and fro by the last. A coupling that is all but rigid holds
-- each pair together, and a hardening spring ties it to the pair before.
local function train()
  local m, behind = lg.model(), 0
  for _ = 1, 100 do
    local rear, front = m:coordinate{}, m:coordinate{}
    local tie, coupling = rear - behind, front - rear
    m:lagrangian((lg.ddt(rear)^2 + lg.ddt(front)^2) / 2)
    m:potential(500 * tie^2 + 25000 * tie^4 + 5e7 * coupling^2)
    m:dissipation(5 * lg.ddt(tie)^2 + 5e4 * lg.ddt(coupling)^2)
    behind = front
  end
  m:force(behind, 50 * lg.sin(m.time))
  return m, 20, behind
end

local function compare(bench, name, m, duration, e)
  local function solve(integrator)
    return m:run{ duration = duration, samples = 2, integrator = integrator, native = true }
  end
  local exact = solve(lg.integrator.radau{ tolerance = 1e-11 }):final(e)
  local function miss(run) return math.abs(run:final(e) - exact) end
  local seconds, remark = bench.to_accuracy(1e-6, solve, miss, "radau")
  local peer = support.core .. "/cvode"
  if support.exists(peer) then
    local command = ("%s %s %.17g"):format(support.quote(peer), name, exact)
    local taken = tonumber(support.succeed(command))
    remark = ("%s; %.2f of CVODE's %.3g ms"):format(remark, seconds / taken, 1e3 * taken)
  end
  bench.report("radau, " .. name, seconds, nil, remark)
end

-- Every second link is a rod, and the others are stiff, heavily damped springs.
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
  compare(bench, "relaxation", relaxation())
  compare(bench, "train", train())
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
