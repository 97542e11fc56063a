-- The modes of hanging chains. A child process does part of the work, so this reads the wall clock.
local models = require "tests.bench.models"

local BESSEL_ZERO = 2.404825557695773

-- The least time of a first call on a new model, with its derivation.
local function time_modes(bench, links, count)
  local least = math.huge
  for _ = 1, 3 do
    local m, modes = models.pendulum_of_rods(links, 0), nil
    local seconds = bench.least_elapsed(1, function() modes = m:modes{ count = count } end)
    least = math.min(least, seconds)
    local continuous = BESSEL_ZERO / 2 * math.sqrt(models.g / links)
    assert(math.abs(modes[1].omega / continuous - 1) < 1 / links, "wrong answer")
  end
  return least
end

return function(bench)
  bench.report("all modes of 1000 rods", time_modes(bench, 1000))
  bench.report("lowest 10 modes of 10000 rods", time_modes(bench, 10000, 10))
end
