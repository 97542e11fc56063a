-- A whole process, from an empty kernel cache: load, derive, run 12 links and read the answer.
local support = require "tests.support"

local script = [[
  local m, tip = require("tests.bench.models").pendulum_in_angles(12, 0.5)
  assert(math.abs(m:run{ duration = 5 }:final(tip.x) - %.17g) < 1e-7, "wrong answer")]]

return function(bench)
  local by_hand, x = bench.by_hand("pendulum")
  -- The interpreter itself, with the paths that this process has, and no wrapper around it.
  local command = support.quote(arg[-1]) .. " -e " .. support.quote(script:format(x))
  local least = math.huge
  for _ = 1, 7 do
    local line = ("began=$EPOCHREALTIME; XDG_CACHE_HOME=%s %s && echo $began $EPOCHREALTIME")
      :format(support.quote(support.folder()), command)
    local began, ended = support.succeed("LC_ALL=C bash -c " .. support.quote(line))
      :match("(%S+) (%S+)")
    least = math.min(least, tonumber(ended) - tonumber(began))
  end
  bench.report("12 links, from a cold start", least, by_hand, "elapsed time")
end
