-- Chaplygin's sleigh: a body on a blade that cannot slip sideways. Released backward, it turns
-- round and runs off forward with all its energy, while the same body without the blade spins on.
local lg = require "lagrange"

local gyration, speed, yaw_rate, heading, duration = 0.4, -1, 1.5, math.rad(20), 8

local m = lg.model()
local a = m:parameter{ name = "a", value = 0.5 } -- from the blade forward to the mass centre
local ahead = lg.vec(math.cos(heading), math.sin(heading))
local left = lg.vec(-ahead.y, ahead.x)
local sleigh = m:body{
  name = "sleigh", mass = 1, inertia = gyration^2, position = a * ahead, angle = heading,
  velocity = speed * ahead + a * yaw_rate * left, angular_velocity = yaw_rate,
}
local blade = sleigh:point{ -a, 0 }
local edge = m:knife_edge{ blade, direction = { 1, 0 } }

local energy, forward = m:energy(), lg.ddt(blade):dot(sleigh:vector{ 1, 0 })
local readouts = {
  { forward, label = "forward speed" },
  { sleigh.angular_velocity, label = "yaw rate" },
  { energy, label = "energy" },
  { edge.multiplier, label = "lateral reaction" },
  { lg.ddt(blade):dot(sleigh:vector{ 0, 1 }), label = "lateral velocity" },
}

local run = m:run{ duration = duration }
print(("%-18s %14s %14s %14s"):format("released backward", "t = 0", "t = 1", "t = 8"))
for _, readout in ipairs(readouts) do
  local e = readout[1]
  print(("%-18s %14.6g %14.6g %14.6g"):format(
    readout.label, run:at(0, e), run:at(1, e), run:final(e)))
end
print(("largest relative drift of the energy: %.1e"):format(run:drift(energy) / m:value(energy)))

local free = m:run{ duration = duration, disable = { edge } }
local picture = {
  trace = { { blade, label = "blade" }, { sleigh, label = "mass centre" },
            { free, sleigh, label = "no blade", style = "dashed" } },
  readouts = readouts, xlabel = "x (m)", ylabel = "y (m)", output = "sleigh.png",
}
run:draw(picture)
picture.output, picture.fps, picture.speed = "sleigh.gif", 15, 2
run:animate(picture)

-- The sleigh ends with its mass in front, and circles for ever if the mass is over the blade.
local paths = { equal = true, xlabel = "blade x (m)", ylabel = "blade y (m)" }
local speeds = { xlabel = "time (s)", ylabel = "forward speed (m/s)" }
for _, offset in ipairs{ 0.5, 0, -0.5 } do
  local trial, label = m:run{ duration = duration, set = { [a] = offset } }, "a = " .. offset
  print(("%-8s  final speed %9.6f, yaw rate %9.6f"):format(
    label, trial:final(forward), trial:final(sleigh.angular_velocity)))
  table.insert(paths, { trial, blade.y, x = blade.x, label = label })
  table.insert(speeds, { trial, forward, label = label })
end
lg.figure{ paths, speeds, columns = 2, output = "sleigh_offsets.png" }

local function with_rk4(steps)
  return m:run{ duration = duration, integrator = lg.integrator.rk4{ step = duration / steps } }
end
local shift = with_rk4(4096):final(blade) - with_rk4(8192):final(blade)
print(("RK4, 4096 against 8192 steps: the blade ends %.1e m apart"):format(shift:norm()))
