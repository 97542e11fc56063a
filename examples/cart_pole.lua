-- A pole balanced on a cart by a controller that runs at 100 Hz. The gains come from the linearized
-- model, by Ackermann's formula; the controller is a Lua function that a clock calls.
local lg = require "lagrange"

local m = lg.model{ gravity = { 0, -9.81 } }
local cart = m:body{ name = "cart", mass = 1, inertia = 0.01 }
local pole = m:body{ name = "pole", mass = 0.2, inertia = 0.2 / 12, position = { 0, 0.5 } }
m:prismatic{ { 0, 0 }, cart, axis = { 1, 0 } }
m:revolute{ cart, pole:point{ 0, -0.5 } }
local push = m:parameter{ name = "push", value = 0 }
m:force(cart.x, push)

local states = { cart.x, pole.angle, lg.ddt(cart.x), pole.angular_velocity }
local linear = m:linearize{ states = states, inputs = { push } }
print(linear)

-- row (A - root)
local function times_shifted(row, root)
  local product = {}
  for k = 1, 4 do
    product[k] = -root * row[k]
    for i = 1, 4 do product[k] = product[k] + row[i] * linear.A[i][k] end
  end
  return product
end

-- Ackermann's formula starts from the output that the push reaches only in its fourth derivative.
local A, B = linear.A, linear.B
local scale = (B[4][1] * A[3][2] - B[3][1] * A[4][2]) * B[4][1]
local gains = { B[4][1] / scale, -B[3][1] / scale, 0, 0 }
for _, root in ipairs{ -2, -3, -4, -5 } do gains = times_shifted(gains, root) end
print(("gains: %.3f %.3f %.3f %.3f"):format(gains[1], gains[2], gains[3], gains[4]))

m:event{
  every = 0.01,
  action = function(now)
    local force = 0
    for i, state in ipairs(states) do force = force - gains[i] * now:get(state) end
    now:set(push, math.max(-10, math.min(10, force)))
  end,
}

local run = m:run{
  duration = 5, set = { [pole.angle] = 0.3 }, assemble = { hold = { pole.angle, cart.x } },
}
print(("from a lean of 0.3 rad: the cart travels %.3f m, and ends with a lean of %.1e rad")
  :format(run:max(lg.abs(cart.x)), run:final(pole.angle)))
lg.figure{
  { { run, pole.angle, label = "lean (rad)" }, { run, cart.x, label = "cart (m)" } },
  { { run, push }, ylabel = "push (N)" },
  columns = 1, output = "cart_pole.png",
}
