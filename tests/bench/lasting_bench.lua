-- Lasting contact against plain constraints: each motion is built both ways.
local lg = require "lagrange"
local g = require("tests.bench.models").g

-- A box on a spring slides on a driven table, which always outruns it.
local function box(contact)
  local m, mu = lg.model{ gravity = { 0, -g } }, 0.3
  local body = m:body{ mass = 1, inertia = 0.02, position = { 0, 0.05 }, velocity = { 0, 0 } }
  local top = m:body{ mass = 10, inertia = 1 }
  m:constraint(lg.vec(top.x - 3 * m.time - 0.2 * lg.sin(3 * m.time), top.y))
  m:constraint(top.angle)
  m:potential(25 * body.x ^ 2 / 2)
  if contact then
    m:contact{ body:box{ width = 0.4, height = 0.1 }, top:plane{ normal = { 0, 1 } },
               restitution = 0, friction = mu }
  else
    m:prismatic{ top:point{ 0, 0.05 }, body, axis = { 1, 0 } }
    m:force(body.x - top.x, mu * g)
  end
  return m, 100, body.x
end

-- Four balls on rods, the first of which is led round a circle. Each always slides.
local function balls(contact)
  local m, mu, radius = lg.model{ gravity = { 0, 0, -g } }, 0.1, 0.05
  local floor = m.ground:plane{ normal = { 0, 0, 1 } }
  local last = lg.vec(2 * lg.cos(2 * m.time), 2 * lg.sin(2 * m.time), radius)
  for i = 1, 4 do
    local bob = m:particle{ mass = 1, position = { 2 + i / 2, 0, radius },
                            velocity = { 0, 4 + i, 0 } }
    m:rod{ last, bob }
    if contact then
      m:contact{ bob:sphere{ radius = radius }, floor, restitution = 0, friction = mu }
    else
      m:constraint(bob.z - radius)
      m:force(bob, -mu * g * bob.velocity / bob.velocity:norm())
    end
    last = bob
  end
  return m, 20, last.x
end

return function(bench)
  local function time(m, duration, e)
    local run
    local seconds = bench.best(function()
      run = m:run{ duration = duration, samples = 2, native = true }
    end)
    return seconds, run:final(e)
  end
  for _, case in ipairs{ { "a box on a table", box }, { "four dragged balls", balls } } do
    local seconds, place = time(case[2](true))
    local plain, expected = time(case[2](false))
    assert(math.abs(place - expected) < 1e-6, "the two motions differ")
    bench.report(case[1], seconds, nil,
      ("lasting contact against plain constraints: %.1f times"):format(seconds / plain))
  end
end
