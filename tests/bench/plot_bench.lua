-- A million points to a PNG, beside gnuplot alone drawing the same from a binary file.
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
end
