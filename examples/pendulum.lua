-- A damped pendulum of N links, built twice: from its Lagrangian in angles, and from particles and
-- rods. The two agree for N = 1 to 12, and 200 links swing like a string.
local lg = require "lagrange"

local g, start_angle = 9.81, 1
local drag = 0.3 -- force over momentum; the whole chain is 1 m long and weighs 1 kg

local function from_angles(n)
  local m, tip = lg.model(), lg.vec(0, 0)
  for i = 1, n do
    local theta = m:coordinate{ name = "theta" .. i, value = start_angle }
    tip = tip + lg.vec(lg.sin(theta), -lg.cos(theta)) / n
    local v = lg.ddt(tip)
    m:lagrangian((v:dot(v) / 2 - g * tip.y) / n)
    m:dissipation(drag * v:dot(v) / 2 / n)
  end
  return m, tip
end

local function from_rods(n)
  local m = lg.model{ gravity = { 0, -g } }
  local last, direction = m.ground, lg.vec(math.sin(start_angle), -math.cos(start_angle))
  for i = 1, n do
    local bob = m:particle{ mass = 1 / n, position = direction * i / n }
    m:rod{ last, bob }
    m:force(bob, -drag * bob.velocity / n)
    last = bob
  end
  return m, last.position
end

local paths = { equal = true, xlabel = "tip x (m)", ylabel = "tip y (m)" }
local energies = { xlabel = "time (s)", ylabel = "energy (J)" }

print(" N   tip x at 2 s   tip y at 2 s   angles against rods")
for n = 1, 12 do
  local angles, tip_of_angles = from_angles(n)
  local rods, tip = from_rods(n)
  local run = rods:run{ duration = 2 }
  local place, check = run:final(tip), angles:run{ duration = 2 }:final(tip_of_angles)
  print(("%2d %14.9f %14.9f %15.1e"):format(n, place.x, place.y, (place - check):norm()))
  if n == 1 or n == 3 or n == 12 then
    table.insert(paths, { run, tip.y, x = tip.x, label = "N = " .. n })
    table.insert(energies, { run, rods:energy(), label = "N = " .. n })
  end
end
lg.figure{ paths, energies, columns = 2, output = "pendulum_energy.png" }

local chain, tip = from_rods(200)
local run = chain:run{ duration = 2, integrator = lg.integrator.dop853{ tolerance = 1e-7 } }
print(("200 links: %d steps, energy from %.4f to %.4f J"):format(
  run.stats.steps, run:at(0, chain:energy()), run:final(chain:energy())))

run:draw{ time = lg.linspace(0, 2, 6), trace = { tip }, output = "pendulum.png" }
run:animate{
  fps = 15,
  trace = { tip }, readouts = { { chain:energy(), label = "energy (J)" } }, output = "pendulum.gif",
}
