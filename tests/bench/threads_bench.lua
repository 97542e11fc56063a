-- What a second thread, and then all of them, add to a sweep. It needs cores that are idle.
local lg = require "lagrange"
local models = require "tests.bench.models"

return function(bench)
  local m, _, angles = models.pendulum_in_angles(2, 0)
  local starts = lg.linspace(-2, 2, 64)

  -- The least elapsed time, and how many threads there were.
  local function time(threads)
    local least, stats = math.huge, nil
    for _ = 1, 5 do
      stats = m:sweep{ over = { { angles[1], starts }, { angles[2], starts } }, duration = 10,
                       measure = { energy = m:energy() }, threads = threads, native = true }.stats
      least = math.min(least, stats.seconds)
    end
    return least, stats.threads
  end

  local alone = time(1)
  bench.report("sweep on 1 thread", alone)
  for _, wanted in ipairs{ 2, false } do
    local seconds, threads = time(wanted or nil)
    local name = ("sweep on %s%d threads"):format(wanted and "" or "all ", threads)
    bench.report(name, seconds, nil, ("%.2f times as fast"):format(alone / seconds))
  end
end
