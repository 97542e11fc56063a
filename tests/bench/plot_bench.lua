-- A million points to a PNG, beside gnuplot alone drawing the same from a file; the curves of a
-- long run, beside the run itself; and a sweep's mean, beside the plain sweep.
local system = require("lagrange.core").internal
local lg = require "lagrange"
local support = require "tests.support"

return function(bench)
  local folder, x, y = support.folder(), lg.linspace(0, 100, 1e6), {}
  for i, value in ipairs(x) do
    y[i] = math.sin(value)
  end
  support.write(folder .. "/data", system.pack_rows({ x, y }))
  support.write(folder .. "/alone.gp", [[
    set terminal pngcairo size 1102,708 linewidth 1.875 rounded; set output 'alone.png'
    plot 'data' using 1:2 with lines lw 1.8]])
  local alone =
    bench.least_elapsed(3, function() support.succeed("gnuplot -d alone.gp", folder) end)
  local ours = bench.least_elapsed(3, function()
    lg.plot({ { x = x, y = y }, output = folder .. "/a.png" })
  end)
  bench.report("a plot of a million points", ours, alone, "gnuplot alone, on a file")

  local m = lg.model()
  local q = m:coordinate{ value = 1, rate = 0 }
  m:lagrangian((lg.ddt(q)^2 - q^2) / 2)
  local run = m:run{ duration = 2e5 }
  for _, case in ipairs{ { "against time", m.time }, { "in the phase plane", q } } do
    local seconds = bench.least_elapsed(3, function()
      run:plot({ lg.ddt(q), x = case[2], output = folder .. "/b.png" })
    end)
    bench.report("32,000 periods " .. case[1], seconds, nil,
      ("%.1f times the run"):format(seconds / run.stats.seconds))
  end

  -- os.clock leaves out gnuplot's own time here.
  local v, energy = lg.ddt(q), m:energy()
  local function sweep(measure)
    return bench.least_of(3, function()
      m:sweep{ over = { { q, lg.linspace(1, 2, 256) } }, measure = { e = measure }, duration = 300,
        threads = 1 }
    end)
  end
  bench.report("a sweep's mean", sweep{ q^2, reduce = "mean" }, sweep(q^2), "the plain sweep")
  m:event{ when = q }
  for _, events in ipairs{ 10000, 40000 } do
    local running = bench.least_of(3, function() run = m:run{ duration = events * math.pi } end)
    local drawing = bench.least_of(3, function()
      lg.figure{ { { run, q }, { run, v } }, { { run, q^2 }, { run, energy } },
        { { run, lg.ddt(v) }, { run, q * v } }, output = folder .. "/c.png" }
    end)
    bench.report(("six curves through %d events"):format(events), drawing, running, "the run")
  end
end
