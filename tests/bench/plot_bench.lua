-- A million points to a PNG, beside gnuplot alone drawing the same from a binary file; and
-- the curves of a long run, beside the run itself.
local system = require("lagrange.core").internal
local lg = require "lagrange"
local support = require "tests.support"

-- os.clock leaves out the time of other processes.
local function least_elapsed(call)
  local least = math.huge
  for _ = 1, 3 do
    local began = tonumber((support.succeed("date +%s.%N")))
    call()
    least = math.min(least, tonumber((support.succeed("date +%s.%N"))) - began)
  end
  return least
end

return function(bench)
  local folder, x, y = support.folder(), lg.linspace(0, 100, 1e6), {}
  for i, value in ipairs(x) do
    y[i] = math.sin(value)
  end
  support.write(folder .. "/data", system.pack_rows({ x, y }))
  support.write(folder .. "/alone.gp", [[
    set terminal pngcairo size 1102,708 linewidth 1.875 rounded; set output 'alone.png'
    plot 'data' binary format='%double%double' using 1:2 with lines lw 1.8]])
  local alone = least_elapsed(function() support.succeed("gnuplot -d alone.gp", folder) end)
  local ours =
    least_elapsed(function() lg.plot({ { x = x, y = y }, output = folder .. "/a.png" }) end)
  bench.report("a plot of a million points", ours, alone, "gnuplot alone, on a binary file")

  local m = lg.model()
  local q = m:coordinate{ value = 1, rate = 0 }
  m:lagrangian((lg.ddt(q)^2 - q^2) / 2)
  local run = m:run{ duration = 2e5 }
  for _, case in ipairs{ { "against time", m.time }, { "in the phase plane", q } } do
    local seconds = least_elapsed(function()
      run:plot({ lg.ddt(q), x = case[2], output = folder .. "/b.png" })
    end)
    bench.report("32,000 periods " .. case[1], seconds, nil,
      ("%.1f times the run"):format(seconds / run.stats.seconds))
  end
end
