-- A sweep of 64 x 64 double pendulums on one thread, each within 1e-6 J of its energy after 10 s.
local lg = require "lagrange"
local models = require "tests.bench.models"

return function(bench)
  local m, _, angles = models.pendulum_in_angles(2, 0)
  local starts = lg.linspace(-2, 2, 64)

  local function sweep(integrator)
    return m:sweep{ over = { { angles[1], starts }, { angles[2], starts } }, duration = 10,
                    measure = { energy = m:energy() }, integrator = integrator, threads = 1 }
  end

  local function worst_drift(result)
    local worst = 0
    for i, upper in ipairs(starts) do
      for j, lower in ipairs(starts) do
        local energy = -models.g * (2 * math.cos(upper) + math.cos(lower))
        assert(result:status(i, j) == "done", result:status(i, j))
        worst = math.max(worst, math.abs(result:get("energy", i, j) - energy))
      end
    end
    return worst
  end

  local seconds, remark = bench.to_accuracy(1e-6, sweep, worst_drift)
  bench.report("64 x 64 double pendulums", seconds, bench.by_hand("sweep"), remark)
end
