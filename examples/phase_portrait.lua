-- The phase portrait of a pendulum. The separatrix, on which it just reaches the top, parts swings
-- from turns. With a little damping, a pendulum that starts by turning crosses it and settles.
local lg = require "lagrange"

local m = lg.model()
local theta = m:coordinate{ name = "theta", value = -2 * math.pi, rate = 2.7 }
local omega = lg.ddt(theta)
m:lagrangian(omega^2 / 2 + lg.cos(theta))
local drag = m:dissipation(0.17 * omega^2 / 2)
local run = m:run{ duration = 40 }
m:disable(drag)

local energy = m:energy()
print("energy: " .. lg.simplify(energy))
print(("the damped pendulum settles at %.3f rad"):format(run:final(theta)))

lg.plot{
  { m, energy, levels = { -0.75, -0.25, 0.4, 1.7, 2.6, 3.7 }, color = "#B0B0B0" },
  { m, energy, levels = { 1 }, color = "red", label = "separatrix" },
  { run, omega, color = "blue", label = "with damping" },
  x = theta, y = omega, xrange = { -2 * math.pi, 2 * math.pi }, yrange = { -3.2, 3.2 },
  output = "phase_portrait.png",
}
m:plot{ lg.vec(omega, lg.ddt(omega)), x = theta, y = omega, xrange = { -4, 4 }, yrange = { -3, 3 },
        output = "phase_portrait_field.png" }
