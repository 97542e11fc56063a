-- The modes of hanging chains. A child process does part of the work, so this reads the wall clock.
local models = require "tests.bench.models"
local support = require "tests.support"

local BESSEL_ZERO = 2.404825557695773

local function now() return tonumber(support.succeed("date +%s.%N")) end

-- The least time of a first call on a new model, with its derivation.
local function time_modes(links, count)
  local least = math.huge
  for _ = 1, 3 do
    local m = models.pendulum_of_rods(links, 0)
    local began = now()
    local modes = m:modes{ count = count }
    least = math.min(least, now() - began)
    local continuous = BESSEL_ZERO / 2 * math.sqrt(models.g / links)
    assert(math.abs(modes[1].omega / continuous - 1) < 1 / links, "wrong answer")
  end
  return least
end

return function(bench)
  bench.report("all modes of 1000 rods", time_modes(1000))
  bench.report("lowest 10 modes of 10000 rods", time_modes(10000, 10))
end
