-- A pyramid of 28 boxes stands still until a heavy ball brings it down. With this many contacts,
-- Moreau's time stepping is quicker than locating every impact.
local lg = require "lagrange"

local rows, side = 7, 0.3
local m = lg.model{ gravity = { 0, -9.81 } }
local shapes = { m.ground:plane{ point = { 0, 0 }, normal = { 0, 1 } } }
local top
for row = 1, rows do
  for k = 0, rows - row do
    top = m:body{
      mass = 1, inertia = side ^ 2 / 6,
      position = { 1.1 * side * (k - (rows - row) / 2), side * (row - 0.5) },
    }
    shapes[#shapes + 1] = top:box{ width = side, height = side }
  end
end
local ball = m:body{
  name = "ball", mass = 40, inertia = 1.25, position = { -4, 0.6 }, velocity = { 7, 2.5 },
}
shapes[#shapes + 1] = ball:circle{ radius = 0.25 }
shapes.restitution, shapes.friction = 0, 0.5
m:contacts(shapes)

local run = m:run{ duration = 1.5, integrator = lg.integrator.moreau{ step = 1e-3 } }
print(("before the blow, the top box has moved %.1e m"):format(
  run:at(0.3, (top.position - m:value(top.position)):norm())))
print(("after 1.5 s it is at (%.2f, %.2f)"):format(run:final(top.x), run:final(top.y)))
print(("energy lost: %.1f J"):format(m:value(m:energy()) - run:final(m:energy())))

run:draw{ time = { 0.3, 0.6, 0.9, 1.5 }, columns = 2, output = "stack.png" }
