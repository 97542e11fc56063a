-- A jack of four tips bounces in a free square box, which a force holds up. The jack's pose is
-- relative to the box; each of the 16 gaps is an elastic impact, located in time.
local lg = require "lagrange"

local g, half, arm = 9.81, 1, 0.3
local box_mass, jack_mass = 10, 1

local m = lg.model()
local function coordinate(name, value, rate)
  return m:coordinate{ name = name, value = value, rate = rate }
end
local function turn(angle, v)
  local cos, sin = lg.cos(angle), lg.sin(angle)
  return lg.vec(cos * v.x - sin * v.y, sin * v.x + cos * v.y)
end
local function add_body(mass, inertia, centre, angle)
  local v = lg.ddt(centre)
  m:lagrangian(mass * v:dot(v) / 2 + inertia * lg.ddt(angle)^2 / 2 - mass * g * centre.y)
end

local box = lg.vec(coordinate("X", 0, -0.1), coordinate("Y", 0))
local jack = lg.vec(coordinate("x", 0, 1.1), coordinate("y", 0.3)) -- in the box's frame
local box_angle, jack_angle = coordinate("phi", 0, 1), coordinate("psi", 0.4)
local function in_world(place) return box + turn(box_angle, place) end

add_body(box_mass, box_mass * 4 * half^2 / 3, box, box_angle)
add_body(jack_mass, jack_mass * arm^2, in_world(jack), box_angle + jack_angle)
m:potential(-(box_mass + jack_mass) * g * box.y) -- the force that holds the box up

local compass = { lg.vec(1, 0), lg.vec(0, 1), lg.vec(-1, 0), lg.vec(0, -1) }
local wall_names = { "A", "B", "C", "D" }
local tips, pair_of, show = {}, {}, {}
for i, direction in ipairs(compass) do
  local tip = jack + turn(jack_angle, arm * direction)
  for j, outward in ipairs(compass) do
    local impact = m:impact{ name = i .. wall_names[j], gap = half - tip:dot(outward) }
    pair_of[impact.name] = { tip = i, wall = wall_names[j] }
  end
  tips[i] = in_world(tip)
  local along = turn(math.pi / 2, direction)
  table.insert(show, { in_world(half * (direction + along)), in_world(half * (direction - along)),
                       label = wall_names[i], color = "black" })
  table.insert(show, { in_world(jack), tips[i], color = "blue" })
  table.insert(show, { tips[i], label = i, color = "red", width = 0.7 })
end

local run = m:run{ duration = 4 }

local times, tip_hit, wall_hit, impulses = {}, {}, {}, {}
print("time (s)  tip  wall  impulse (N s)")
for k, hit in ipairs(run.impacts) do
  local pair = pair_of[hit.impact.name]
  times[k], tip_hit[k], wall_hit[k], impulses[k] = hit.time, pair.tip, pair.wall, hit.impulse
  print(("%8.5f %4d %5s %14.6f"):format(hit.time, pair.tip, pair.wall, hit.impulse))
end
print(("energy drift over %d impacts: %.1e J"):format(#run.impacts, run:drift(m:energy())))

lg.write_table("jack.csv", { { times, label = "time" }, { tip_hit, label = "tip" },
                             { wall_hit, label = "wall" }, { impulses, label = "impulse" } })
run:draw{ time = lg.linspace(0, 4, 6), show = show, output = "jack.png" }
run:animate{
  fps = 15, show = show, readouts = { { m:energy(), label = "energy (J)" } }, output = "jack.gif",
}
