-- Sensitivities and Lyapunov exponents, each beside a plain run at the same tolerance. Central
-- differences by 8 parameters would cost 16 plain runs.
local lg = require "lagrange"
local models = require "tests.bench.models"

local function parameters(m, values)
  local made = {}
  for i, value in ipairs(values) do made[i] = m:parameter{ value = value } end
  return made
end

-- Each returns a model, a duration, an expression, and 8 parameters.
local function pendulum()
  local m = lg.model{ gravity = { 0, -models.g } }
  local masses, above = parameters(m, { 1, 1, 1, 1, 1, 1, 1, 1 }), m.ground
  for i = 1, 12 do
    local place = { i * math.sin(0.3), -i * math.cos(0.3) }
    local bob = m:particle{ mass = masses[i] or 1, position = place }
    m:rod{ above, bob }
    above = bob
  end
  return m, 100, above.x, masses
end

local function ball()
  local m = lg.model()
  local p = parameters(m, { 1, models.g, 0.01, 0.5, 0.3677, 2 * math.pi, 0.8, -3.7 })
  local y = m:coordinate{ value = p[7], rate = p[8] }
  m:lagrangian(p[1] * (lg.ddt(y)^2 / 2 - p[2] * y))
  m:force(y, -p[3] * lg.ddt(y))
  m:impact{ gap = y - p[5] * lg.sin(p[6] * m.time), restitution = p[4] }
  return m, 2000, y, p
end

return function(bench)
  local function compare(name, m, duration, work)
    local options = { duration = duration, samples = 2, native = true }
    local plain, seconds = bench.least_of(5, function() m:run(options) end), bench.least_of(5, work)
    bench.report(name, seconds, nil, ("%.1f plain runs"):format(seconds / plain))
  end
  for _, case in ipairs{ { "12-link pendulum", pendulum }, { "bouncing ball", ball } } do
    local m, duration, e, unknowns = case[2]()
    local slopes = {}
    for i, unknown in ipairs(unknowns) do slopes["by " .. i] = lg.sensitivity(e, unknown) end
    compare("8 sensitivities, " .. case[1], m, duration, function()
      m:sweep{ over = { { unknowns[1], { 1 } } }, measure = slopes, duration = duration,
               native = true }
    end)
  end
  for _, form in ipairs{ "in_angles", "of_rods" } do
    local m = models["pendulum_" .. form](2, 2)
    compare("4 exponents, double pendulum " .. form:gsub("_", " "), m, 500, function()
      m:lyapunov{ duration = 500, native = true }
    end)
  end
end
