-- A jack in a box, from shapes. The box spins freely, a force holds it up, and the jack inside
-- loses its bounce to restitution and friction until it tumbles along the walls.
local lg = require "lagrange"

local g, reach = 9.81, 0.3
local m = lg.model{ gravity = { 0, -g } }
local box = m:body{ name = "box", mass = 10, inertia = 40 / 3, angular_velocity = 1.5 }
local jack = m:body{
  name = "jack", mass = 1, inertia = 0.045, position = { 0.1, 0.2 }, angle = 0.3,
  velocity = { 1.5, 0 }, angular_velocity = -2,
}
m:force(box, lg.vec(0, 11 * g))

local shapes = { box:box{ width = 2, height = 2, hollow = true } }
for _, tip in ipairs{ { reach, 0 }, { 0, reach }, { -reach, 0 }, { 0, -reach } } do
  shapes[#shapes + 1] = jack:circle{ radius = 0.06, center = tip }
end
shapes.restitution, shapes.friction = 0.7, 0.3
m:contacts(shapes)

local run = m:run{ duration = 8 }
print("  time   impulse   point")
for i = 1, 6 do
  local hit = run.impacts[i]
  print(("%6.3f  %8.4f   (%.3f, %.3f)"):format(hit.time, hit.impulse, hit.point.x, hit.point.y))
end
print(("%d impacts; the box's spin went from 1.5 to %.3f rad/s"):format(
  #run.impacts, run:final(box.angular_velocity)))

run:draw{
  time = { 0, 1, 2, 4, 6, 8 }, columns = 3, output = "jack_shapes.png",
  show = {
    { jack:point{ -reach, 0 }, jack:point{ reach, 0 }, color = "black" },
    { jack:point{ 0, -reach }, jack:point{ 0, reach }, color = "black" },
  },
}
