-- A whole process, from an empty kernel cache: fit 3 parameters to 1,000 points over 50 swings,
-- with the frequency guessed 30% off.
local script = [[
  local lg = require "lagrange"
  local m = lg.model()
  local k, c = m:parameter{ value = 20 }, m:parameter{ value = 0.1 }
  local release = m:parameter{ value = 0.8 }
  local x = m:coordinate{ value = release, rate = 0 }
  m:lagrangian(lg.ddt(x)^2 / 2 + k * lg.cos(x))
  m:dissipation(c * lg.ddt(x)^2 / 2)
  local t = lg.linspace(0, 50, 1000)
  local y = m:run{ times = t, set = { [k] = 40, [c] = 0.02, [release] = 1 } }:series(x)
  for i = 1, #y do y[i] = y[i] + 0.1 * (i * i * 7919 % 1009 / 1009 - 0.5) end
  local fit = m:fit{ unknowns = { k, c, release }, data = { { x, t = t, y = y } } }
  assert(math.abs(fit:get(k) - 40) < 0.05, "wrong answer")]]

return function(bench)
  bench.report("a fit, from a cold start", bench.cold(script), nil, "elapsed time")
end
