-- An orbit's effective potential. The angle is cyclic, so its momentum is constant; putting that
-- into the energy leaves a problem in the radius alone, whose turning points bound the orbit.
local lg = require "lagrange"

local m = lg.model()
local r = m:coordinate{ name = "r", value = 1, rate = 0 }
local phi = m:coordinate{ name = "phi", rate = 1.2 }
m:lagrangian((lg.ddt(r)^2 + r^2 * lg.ddt(phi)^2) / 2 + 1 / r)
print(m:conserved())

local l = m:parameter{ name = "l", value = m:value(m:conjugate(phi)) }
local effective = lg.substitute(m:energy(), { [lg.ddt(r)] = 0, [lg.ddt(phi)] = l / r^2 })
print("effective potential: " .. lg.simplify(effective))

local run, energy = m:run{ duration = 15.1 }, m:value(m:energy())
local nearest, farthest = run:min(r), run:max(r)
print(("the radius goes from %.6f to %.6f"):format(nearest, farthest))

lg.figure{
  { { m, effective, x = r, label = "effective potential" },
    { m, -1 / r, x = r, label = "gravity", style = "dashed" },
    marks = { { y = energy, label = "energy" }, { x = nearest, y = energy },
              { x = farthest, y = energy } },
    xrange = { 0.5, 7 }, yrange = { -0.6, 0.2 }, ylabel = "energy", legend = "top right" },
  { { run, r * lg.sin(phi), x = r * lg.cos(phi) }, marks = { { x = 0, y = 0, label = "sun" } },
    xlabel = "x", ylabel = "y", equal = true },
  columns = 2, output = "orbit.png",
}
