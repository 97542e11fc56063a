-- A whole process, from an empty kernel cache: load, derive, run 12 links and read the answer.
local script = [[
  local m, tip = require("tests.bench.models").pendulum_in_angles(12, 0.5)
  assert(math.abs(m:run{ duration = 5 }:final(tip.x) - %.17g) < 1e-7, "wrong answer")]]

return function(bench)
  local by_hand, x = bench.by_hand("pendulum")
  local least = bench.cold(script:format(x))
  bench.report("12 links, from a cold start", least, by_hand, "elapsed time")
end
