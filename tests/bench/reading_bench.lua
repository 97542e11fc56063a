-- One reaction of each joint of a chain, read in each way. The time a joint should not grow.
local lg = require "lagrange"

local function chain(count)
  local m, rods, above = lg.model{ gravity = { 0, -9.81 } }, {}, { 0, 0 }
  for i = 1, count do
    local bob = m:particle{ mass = 1, position = { 0, -i }, velocity = { 0.1, 0 } }
    rods[i], above = m:rod{ above, bob }, bob
  end
  m:impact{ gap = 5e-4 - above.x }
  return m, rods
end

-- The seconds that each way takes for all the joints, by name.
local function measure(count)
  local m, rods = chain(count)
  local seconds = {}
  local function time(name, read)
    local began = os.clock()
    for _, rod in ipairs(rods) do read(rod.tension) end
    seconds[name] = os.clock() - began
  end
  m:event{ when = m.time - 0.002, action = function(now)
    time("now:get", function(e) return now:get(e) end)
  end }
  local run = m:run{ duration = 0.01, samples = 5, native = false }
  time("m:value", function(e) return m:value(e) end)
  time("run:final", function(e) return run:final(e) end)
  time("run:at", function(e) return run:at(0.004, e) end)
  time("run:series", function(e) return run:series(e) end)
  time("impact:before", function(e) return run.impacts[1]:before(e) end)
  time("impact:impulse_of", function(e) return run.impacts[1]:impulse_of(e) end)
  return seconds
end

return function(bench)
  local small, large = measure(1000), measure(10000)
  for _, name in ipairs{ "m:value", "now:get", "run:final", "run:at", "run:series", "impact:before",
                         "impact:impulse_of" } do
    bench.report(name .. ", 10,000 rods", large[name], nil,
      ("%.1f times as long as 1,000"):format(large[name] / small[name]))
  end
end
