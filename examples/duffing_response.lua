-- The response of a hardening spring to a periodic force. Between two folds it has three orbits,
-- and the middle one, which no run would settle on, is unstable.
local lg = require "lagrange"

local damping, cubic, force = 0.1, 0.25, 0.3
local m = lg.model()
local omega = m:parameter{ name = "omega", value = 0.6 }
local x = m:coordinate{ name = "x", value = 0, rate = 0 }
m:lagrangian(lg.ddt(x)^2 / 2 - x^2 / 2 - cubic * x^4 / 4)
m:force(x, force * lg.cos(omega * m.time) - damping * lg.ddt(x))

local branch = m:continuation{ parameter = omega, to = 1.8, period = 2 * math.pi / omega }
print(branch)
branch:plot{ x, reduce = "max", xlabel = "driving frequency", ylabel = "amplitude",
             output = "duffing_response.png" }
