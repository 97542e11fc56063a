-- Newton's cradle. Two of five balls are let go, and two leave at the other end: the impulse
-- travels through the balls that touch.
local lg = require "lagrange"

local length, radius, lift = 0.2, 0.0125, math.rad(35)
local m = lg.model{ gravity = { 0, -9.81 } }
local shapes, balls, curves = { restitution = 1 }, {}, {}
for i = 1, 5 do
  local hook, angle = lg.vec(2 * radius * (i - 3), 0), i <= 2 and -lift or 0
  balls[i] = m:particle{
    name = "ball" .. i, mass = 0.064,
    position = hook + length * lg.vec(math.sin(angle), -math.cos(angle)),
  }
  m:rod{ hook, balls[i] }
  shapes[i] = balls[i]:circle{ radius = radius }
end
m:contacts(shapes)

local run = m:run{ duration = 2 }
local first = run.impacts[1]
print(("first impact at %.4f s"):format(first.time))
for i, ball in ipairs(balls) do
  print(("ball %d: %6.3f m/s before, %6.3f m/s after"):format(
    i, first:before(ball.velocity.x), first:after(ball.velocity.x)))
  curves[i] = { 100 * ball.x, label = "ball " .. i }
end
print(("energy drift: %.1e J"):format(run:drift(m:energy())))

curves.xlabel, curves.ylabel, curves.output = "time (s)", "x (cm)", "cradle.png"
run:plot(curves)
