-- Order and chaos in the double pendulum, at one energy: a Poincare section where the upper link
-- swings through the vertical, and the largest Lyapunov exponent of a regular and a chaotic orbit.
local lg = require "lagrange"

local g, energy = 9.81, 15 -- joules above hanging at rest
local m = lg.model()
local theta1, theta2 = m:coordinate{ name = "theta1" }, m:coordinate{ name = "theta2" }
local upper = lg.vec(lg.sin(theta1), -lg.cos(theta1))
for _, bob in ipairs{ upper, upper + lg.vec(lg.sin(theta2), -lg.cos(theta2)) } do
  m:lagrangian(lg.ddt(bob):dot(lg.ddt(bob)) / 2 - g * bob.y)
end
print(m:equations())

local rate1, rate2 = lg.ddt(theta1), lg.ddt(theta2)
local section = m:event{ when = theta1, direction = "rising" }

-- Both links hang down, the lower one turns at this rate, and the upper one makes up the energy.
local function start(rate)
  local upper_rate = (math.sqrt(4 * energy - rate^2) - rate) / 2
  return { [theta1] = 0, [theta2] = 0, [rate1] = upper_rate, [rate2] = rate }
end

-- Benettin's method: follow a neighbouring orbit, and pull it back in after each second.
local function lyapunov(state, seconds)
  local gap, sum, times, estimates = 1e-6, 0, {}, {}
  local variables, other = { theta1, theta2, rate1, rate2 }, {}
  for _, x in ipairs(variables) do other[x] = state[x] + gap / 2 end
  for t = 1, seconds do
    state = m:run{ duration = 1, samples = 2, set = state }:snapshot()
    other = m:run{ duration = 1, samples = 2, set = other }:snapshot()
    local square = 0
    for _, x in ipairs(variables) do square = square + (other[x] - state[x])^2 end
    local growth = math.sqrt(square) / gap
    for _, x in ipairs(variables) do other[x] = state[x] + (other[x] - state[x]) / growth end
    sum = sum + math.log(growth)
    times[t], estimates[t] = t, sum / t
  end
  return times, estimates
end

local lower = lg.atan(lg.sin(theta2), lg.cos(theta2))
local points = { xlabel = "θ₂ (rad)", ylabel = "dθ₂/dt (rad/s)", legend = false }
for _, rate in ipairs{ 1, 3.2, 2.5, -7, -5.3, -1, -2.2 } do
  local run = m:run{ duration = 1000, samples = 2, set = start(rate) }
  points[#points + 1] = {
    x = run:series(lower, { at = section }), y = run:series(rate2, { at = section }),
    style = "dots",
  }
end

local exponents = { xlabel = "time (s)", ylabel = "Lyapunov exponent (1/s)", xlog = true }
for _, rate in ipairs{ 1, 3.2 } do
  local times, estimates = lyapunov(start(rate), 500)
  print(("from %4g rad/s: Lyapunov exponent %.3f /s"):format(rate, estimates[#estimates]))
  exponents[#exponents + 1] = { x = times, y = estimates, label = ("from %g rad/s"):format(rate) }
end

lg.figure{ points, exponents, columns = 2, output = "poincare.png" }
