-- The README's script: a bead on a parabola, and the force that the wire exerts on it.
local lg = require "lagrange"

local m = lg.model{ gravity = { 0, -9.81 } }
local bead = m:particle{ name = "bead", mass = 0.05, position = { 1, 1 } }
local wire = m:constraint(bead.y - bead.x^2)

local run = m:run{ duration = 5 }
print(run:final(bead.x), run:drift(m:energy()))
run:plot{ { bead.x, label = "x (m)" }, { wire:force(bead):norm(), label = "wire force (N)" },
          xlabel = "time (s)", output = "first.png" }
