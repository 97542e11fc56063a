-- A pendulum's damping, length and release angle, fitted to a CSV record of its swings. The data
-- are synthetic: this script first writes them, with noise, from values that the fit is not told.
local lg = require "lagrange"

local m = lg.model()
local length = m:parameter{ name = "length", value = 1.2 }
local damping = m:parameter{ name = "damping", value = 0.5 }
local theta = m:coordinate{ name = "theta", value = 1, rate = 0 }
m:lagrangian(lg.ddt(theta)^2 / 2 + 9.81 / length * lg.cos(theta))
m:dissipation(damping * lg.ddt(theta)^2 / 2)

local noise, seed = 0.03, 1
local function scatter() -- nearly normal, and the same on every machine
  local sum = 0
  for _ = 1, 12 do
    seed = seed * 16807 % 2147483647
    sum = sum + seed / 2147483647
  end
  return noise * (sum - 6)
end

local truth = m:run{ duration = 15, set = { [length] = 0.75, [damping] = 0.12, [theta] = 1.3 } }
local file = assert(io.open("swings.csv", "w"))
file:write("time,angle\n")
for _, t in ipairs(lg.linspace(0, 15, 201)) do
  file:write(("%.3f,%.4f\n"):format(t, truth:at(t, theta) + scatter()))
end
file:close()

local record = lg.read_csv("swings.csv")
local fit = m:fit{
  unknowns = { { damping, min = 0 }, length, theta },
  data = { { theta, t = record.time, y = record.angle, error = noise } },
}
print(fit)
fit:plot{ xlabel = "time (s)", ylabel = "angle (rad)", output = "damping_fit.png" }
