-- A gas of discs for 10 s. The time an impact should hardly grow with the number of discs.
local lg = require "lagrange"

local function gas(count)
  local m, side = lg.model(), math.ceil(math.sqrt(count))
  local shapes = { m.ground:box{ width = side + 1, height = side + 1, hollow = true } }
  for i = 0, count - 1 do
    local heading = i * i * 0.618
    local disc = m:particle{
      mass = 1, position = { i % side - (side - 1) / 2, math.floor(i / side) - (side - 1) / 2 },
      velocity = { math.cos(heading), math.sin(heading) },
    }
    shapes[#shapes + 1] = disc:circle{ radius = 0.25 }
  end
  m:contacts(shapes)
  return m
end

-- What the process holds now, where the system tells.
local function megabytes()
  local file = io.open("/proc/self/status")
  local kilobytes = file and file:read("*a"):match("VmRSS:%s*(%d+)")
  if file then
    file:close()
  end
  return (tonumber(kilobytes) or 0 / 0) / 1024
end

return function(bench)
  for _, count in ipairs{ 100, 1000 } do
    collectgarbage()
    local before, m = megabytes(), gas(count)
    local began = os.clock()
    local run = m:run{ duration = 10 }
    local seconds, grown, impacts = os.clock() - began, megabytes() - before, #run.impacts
    assert(run:drift(m:energy()) < 1e-9 * count, "the gas did not keep its energy")
    assert(not (grown > 200), ("the gas took %.0f MB"):format(grown))
    bench.report(("gas of %d discs, an impact"):format(count), seconds / impacts, nil,
      ("%d impacts in %d steps and %.2f s, %.0f MB"):format(
        impacts, run.stats.steps, seconds, grown))
  end
end
