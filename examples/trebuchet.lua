-- A trebuchet. The stone is dragged along the ground until the sling lifts it, and the sling lets
-- go when the stone climbs at 42 degrees. The sling is a rope: it can only pull.
local lg = require "lagrange"

local g, pivot, long, short, rope = 9.81, lg.vec(0, 3), 4, 1, 3.5
local cocked = math.rad(45)
local along = lg.vec(math.cos(cocked), math.sin(cocked))
local tip = pivot - long * along

local m = lg.model{ gravity = { 0, -g } }
local arm = m:body{
  name = "arm", mass = 40, inertia = 40 * (long + short) ^ 2 / 12, angle = cocked,
  position = pivot - (long - short) / 2 * along,
}
local arm_tip = arm:point{ -(long + short) / 2, 0 }
local weight = m:particle{
  name = "weight", mass = 500, position = pivot + short * along - { 0, 1 },
}
local stone = m:particle{
  name = "stone", mass = 8, position = { tip.x + math.sqrt(rope ^ 2 - tip.y ^ 2), 0 },
}
m:revolute{ pivot, arm:point{ (long - short) / 2, 0 } }
m:rod{ arm:point{ (long + short) / 2, 0 }, weight }
local sling = m:impact{
  name = "sling", gap = rope - (stone.position - arm_tip):norm(), restitution = 0,
}
m:impact{ name = "soil", gap = stone.y, slip = stone.velocity.x, friction = 0.2, restitution = 0 }

local aim = math.rad(42)
local release = m:event{
  when = stone.velocity:cross{ math.cos(aim), math.sin(aim) }, only_if = stone.y - pivot.y,
  once = true, action = { disable = { sling } },
}
m:event{ when = stone.y - 0.01, direction = "falling", action = "stop" }

local run = m:run{ duration = 20 }
local loosed = run:series(m.time, { at = release })[1]
print(("released at %.3f s and %.1f m/s"):format(loosed, run:at(loosed, stone.velocity:norm())))
print(("peak pull of the sling: %.0f N"):format((run:max(sling.force))))
print(("range: %.1f m"):format(run:final(stone.x)))

m:run{ duration = loosed }:draw{
  time = { 0, 0.5 * loosed, 0.8 * loosed, loosed }, columns = 4, trace = { stone },
  show = { { arm_tip, stone.position, color = "black" } }, output = "trebuchet.png",
}
