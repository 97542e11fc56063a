-- The cost of one RK4 step of a long chain, which should follow its length.
local lg = require "lagrange"
local models = require "tests.bench.models"

local STEP = 1e-4

return function(bench)
  for _, links in ipairs({ 100, 1000, 10000 }) do
    local steps = 1e6 / links
    local by_hand, x = bench.by_hand(("chain %d %d"):format(links, steps))
    local m, tip = models.pendulum_of_rods(links, 0.5)
    local options = { duration = steps * STEP, samples = 2, native = true,
                      integrator = lg.integrator.rk4{ step = STEP } }
    assert(math.abs(m:run(options):final(tip.x) - x) < 1e-6, "wrong answer")
    local seconds = bench.best(function() m:run(options) end)
    bench.report(("RK4 step, %d links"):format(links), seconds / steps, by_hand / steps)
  end
end
