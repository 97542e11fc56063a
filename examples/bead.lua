-- A bead slides on a wire y = f(x): a parabola, then a roller coaster. Both x and y are
-- coordinates, and a Lagrange multiplier holds the bead on the wire.
local lg = require "lagrange"

local function bead_on(wire_height, x)
  local m = lg.model{ gravity = { 0, -9.81 } }
  local bead = m:particle{ name = "bead", mass = 1, position = { x, wire_height(x) } }
  return m, bead, m:constraint(bead.y - wire_height(bead.x), { name = "wire" })
end

local function study(name, output, wire_height, start)
  local m, bead, wire = bead_on(wire_height, start)
  local force, energy = wire:force(bead), m:energy()
  local run = m:run{ duration = 10 }
  local loose = m:run{ duration = 10, integrator = lg.integrator.dop853{ project = false } }

  print(name)
  print(("  x at 10 s         %.9f m"):format(run:final(bead.x)))
  print(("  peak wire force   %.6f N at %.4f s"):format(run:max(force:norm())))
  print(("  energy drift      %.1e J"):format(run:drift(energy)))
  print(("  largest residual  %.1e m (%.1e m with no projection)"):format(
    run:drift(wire.residual), loose:drift(wire.residual)))

  lg.figure{
    { { run, bead.position }, xlabel = "time (s)", ylabel = "position (m)" },
    { { run, force:norm(), label = "wire force" }, { run, wire.multiplier, label = "λ" },
      xlabel = "time (s)", ylabel = "force (N)" },
    { { run, wire.residual, label = "default" }, { loose, wire.residual, label = "unprojected" },
      xlabel = "time (s)", ylabel = "residual (m)" },
    { { run, energy - m:value(energy) }, xlabel = "time (s)", ylabel = "energy error (J)" },
    columns = 2, output = output,
  }
  return run, bead, force
end

study("parabola", "bead.png", function(x) return x^2 end, 1)

local run, bead, force = study("roller coaster", "bead_coaster.png", function(x)
  return x^2 / 4 + 0.6 * lg.cos(2.5 * x)
end, 3)

run:animate{
  to = 3.3, fps = 15,
  show = { { bead, bead.position + force / 100, style = "arrow", color = "red" } },
  readouts = { { bead.velocity:norm(), label = "speed (m/s)" },
               { force:norm(), label = "wire force (N)" } },
  output = "bead.gif",
}
