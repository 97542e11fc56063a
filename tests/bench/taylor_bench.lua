-- Long runs at nearly full precision, by Taylor's method and by the default.
local lg = require "lagrange"

-- The Sun and the five outer planets, from Hairer, Lubich and Wanner, Geometric Numerical
-- Integration, section I.2.4: the mass, position and velocity in solar masses, AU and days.
local GRAVITATION = 2.95912208286e-4
local bodies = {
  { 1.00000597682, { 0, 0, 0 }, { 0, 0, 0 } },
  { 9.54786104043e-4, { -3.5023653, -3.8169847, -1.5507963 },
    { 5.65429e-3, -4.12490e-3, -1.90589e-3 } },
  { 2.85583733151e-4, { 9.0755314, -3.0458353, -1.6483708 },
    { 1.68318e-3, 4.83525e-3, 1.92462e-3 } },
  { 4.37273164546e-5, { 8.3101420, -16.2901086, -7.2521278 },
    { 3.54178e-3, 1.37102e-3, 5.5029e-4 } },
  { 5.17759138449e-5, { 11.4707666, -25.7294829, -10.8169456 },
    { 2.88930e-3, 1.14527e-3, 3.9677e-4 } },
  { 1 / 1.3e8, { -15.5387357, -25.2225594, -3.1902382 }, { 2.76725e-3, -1.70702e-3, -1.36504e-3 } },
}

-- Each returns a model, a duration, the distance from an answer in quadruple precision, and a goal.
local function planets()
  local m, all = lg.model{ dimension = 3 }, {}
  for i, body in ipairs(bodies) do
    all[i] = m:particle{ mass = body[1], position = body[2], velocity = body[3] }
    for j = 1, i - 1 do
      local distance = (all[i].position - all[j].position):norm()
      m:potential(-GRAVITATION * body[1] * bodies[j][1] / distance)
    end
  end
  local jupiter = lg.vec(0.8827755171796363, -1.4207923129760125, -0.6680946430302942)
  return m, 1e6, (all[2].position - jupiter):norm(), 2e-9
end

local function double_pendulum()
  local m = lg.model()
  local upper, lower = m:coordinate{ value = 1 }, m:coordinate{ value = 0.5 }
  local p, q = lg.ddt(upper), lg.ddt(lower)
  m:lagrangian(p^2 + p * q * lg.cos(upper - lower) + q^2 / 2)
  m:potential(-9.81 * (2 * lg.cos(upper) + lg.cos(lower)))
  return m, 100, lg.hypot(upper + 0.37293973555329857, lower + 0.46299623432790477), 1e-12
end

return function(bench)
  for _, work in ipairs{ { "outer planets", planets }, { "double pendulum", double_pendulum } } do
    local m, duration, distance, goal = work[2]()
    for _, method in ipairs{ "taylor", "dop853" } do
      local seconds, remark = bench.to_accuracy(goal, function(integrator)
        return m:run{ duration = duration, samples = 2, integrator = integrator, native = true }
      end, function(run) return run:final(distance) end, method)
      bench.report(work[1] .. ", " .. method, seconds, nil, remark)
    end
  end
end
