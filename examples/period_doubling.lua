-- A ball on a shaken table doubles its period on the way to chaos. The simple bounce is continued
-- past its flip, over the bounces that runs settle on. The Lyapunov exponent is zero at each flip.
local lg = require "lagrange"

local g, e, omega = 9.81, 0.5, 2 * math.pi
local m = lg.model()
local drive = m:parameter{ name = "drive", value = 1.4 } -- the table's acceleration, in g
local y = m:coordinate{ name = "y", value = 0.8, rate = -3.7 }
m:lagrangian(lg.ddt(y)^2 / 2 - g * y)
m:impact{ gap = y - drive * g / omega^2 * lg.sin(omega * m.time), restitution = e }

local last = 1.715
local branch = m:continuation{ parameter = drive, to = last, period = 1 }
print(branch)

local tick = m:event{ every = 1 }
local sweep = m:sweep{
  over = { { drive, lg.linspace(1.4, last, 300) } }, carry = true, duration = 300,
  measure = { height = { y, at = tick, from = 250 }, exponent = { lyapunov = 1, from = 100 } },
}

lg.figure{
  { { sweep, name = "height", style = "dots" }, { branch, y, color = "red" },
    ylabel = "height once a period (m)", xlabel = "", legend = false },
  { { sweep, name = "exponent" }, marks = { { y = 0 } }, ylabel = "Lyapunov exponent (1/s)",
    xlabel = "the table's acceleration (g)" },
  output = "period_doubling.png",
}
