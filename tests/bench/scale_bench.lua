-- Large models of several kinds: the time to describe and derive each, its memory, and an RK4 step.
-- Each is measured in a process of its own, so that its peak memory is its own.
local support = require "tests.support"

return function(bench)
  local cases = {
    { "chain", 10000 }, { "chain", 100000 }, { "cloth", 100 }, { "hub", 1000 }, { "spatial", 1000 },
  }
  for _, case in ipairs(cases) do
    local command = ("%s tests/bench/large.lua %s %d"):format(support.lua, case[1], case[2])
    local name, set_up, step, bytes, parts =
      support.succeed(command):match("(.-)\t(%S+) (%S+) (%S+) (%S+)")
    bench.report(name .. ", step", tonumber(step), nil,
      ("%.0f ns a joint; set-up %.2f s; %.1f KB a joint")
        :format(1e9 * step / parts, set_up, bytes / parts / 1024))
  end
end
