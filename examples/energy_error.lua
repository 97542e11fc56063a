-- The energy error of three integrators over 1,600 orbits of a planet. Those of RK4 and DOP853 grow
-- with time; that of the symplectic method stays where it began.
local lg = require "lagrange"

local eccentricity, orbits = 0.5, 1600

local m = lg.model()
local planet = m:particle{ name = "planet", mass = 1, position = { 1 - eccentricity, 0 },
                           velocity = { 0, math.sqrt((1 + eccentricity) / (1 - eccentricity)) } }
m:potential(-1 / planet.position:norm())

local integrators = {
  { lg.integrator.rk4{ step = 0.02 }, label = "rk4, step 0.02" },
  { lg.integrator.dop853{ tolerance = 1e-9 }, label = "dop853, tolerance 1e-9" },
  { lg.integrator.symplectic{ step = 0.05, order = 4 }, label = "symplectic, order 4, step 0.05" },
}

local figure = { xlabel = "orbits", ylabel = "largest relative energy error",
                 xlog = true, ylog = true, xrange = { 1, orbits }, output = "energy_error.png" }
for i, integrator in ipairs(integrators) do
  local run = m:run{ duration = 2 * math.pi * orbits, samples = 50 * orbits + 1,
                     integrator = integrator[1] }
  local errors = run:series(lg.abs(m:energy() / m:value(m:energy()) - 1))
  local curve, worst = { x = {}, y = {}, label = integrator.label }, 0
  for orbit = 1, orbits do
    for sample = 50 * orbit - 48, 50 * orbit + 1 do
      worst = math.max(worst, errors[sample])
    end
    curve.x[orbit], curve.y[orbit] = orbit, worst
  end
  figure[i] = curve
  print(("%-32s %.1e after 10 orbits, %.1e after %d, in %d steps")
    :format(integrator.label, curve.y[10], worst, orbits, run.stats.steps))
end
lg.plot(figure)
