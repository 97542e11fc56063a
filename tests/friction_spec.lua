local lg = require "lagrange"
local rig = require "tests.support.contact"
local support = require "tests.support"

local g, near, read = rig.g, rig.near, rig.read

local slider = require("tests.support.mechanics").slider

describe("dry friction", function()
  it("takes twice its limit off each swing, and then holds", function()
    local m, x = slider(1, 0)
    m:potential(x ^ 2 / 2)
    local pad = m:friction{ lg.ddt(x), limit = 0.15 }
    local run = m:run{ duration = 100 }
    near({ -0.7, 0.4, -0.1 }, { run:at(math.pi, x), run:at(2 * math.pi, x), run:final(x) }, 1e-8)
    near({ 0.15, -0.1 }, { run:at(1, pad.force), run:final(pad.force) }, 1e-8)
    near(run:at(10, x), run:final(x), 1e-15)
  end)

  it("breaks loose when the load reaches its limit", function()
    local m, x = slider(0, 0)
    m:force(x, m.time)
    m:friction{ lg.ddt(x), limit = 2 }
    local run = m:run{ duration = 5 }
    near({ 0, 3 ^ 3 / 6 }, { run:at(1.999, x), run:final(x) }, 1e-9)
  end)

  it("carries a block on a belt until the spring pulls it off", function()
    local m, x = slider(0, 0.5)
    m:potential(x ^ 2 / 2)
    m:friction{ lg.ddt(x) - 0.5, limit = 1 }
    local run = m:run{ duration = 5 }
    near({ 0.75, 1 + 0.5 * math.sin(3) }, { run:at(1.5, x), run:final(x) }, 1e-8)
  end)

  it("follows a limit that holds a reaction", function()
    local m = lg.model{ gravity = { 0, -g } }
    local block = m:particle{ mass = 2, velocity = { 3, 0 } }
    local guide = m:constraint(block.y)
    m:friction{ block.velocity.x, limit = 0.25 * lg.abs(guide.multiplier) }
    near(9 / (0.5 * g), m:run{ duration = 4 }:final(block.x), 1e-9)
  end)

  it("follows a limit that holds the force of a contact", function()
    local m = lg.model{ gravity = { 0, -g } }
    local block = m:particle{ mass = 2, position = { 0, g / 2 }, velocity = { 3, 0 } }
    local floor = m:impact{ gap = block.y, restitution = 0 }
    m:friction{ block.velocity.x, limit = 0.25 * floor.force }
    near(3 + (3 - 0.25 * g) ^ 2 / (0.5 * g), m:run{ duration = 4 }:final(block.x), 1e-9)
  end)

  it("takes its share of every bounce, down to the last", function()
    local m = lg.model{ gravity = { 0, -g } }
    local ball = m:particle{ mass = 1, position = { 0, 1 }, velocity = { 10, 0 } }
    local floor = m:impact{ gap = ball.y, restitution = 0.5 }
    m:friction{ ball.velocity.x, limit = 0.2 * floor.force }
    near(10 - 0.2 * g * 2, m:run{ duration = 2 }:final(ball.velocity.x), 1e-9)
  end)

  for name, integrator in pairs{ exact = false, stepped = lg.integrator.moreau{ step = 1e-4 } } do
    it("takes the share of an impact that its limit's reactions give it, " .. name, function()
      for _, mu in ipairs{ 0.1, 0.9, 2 } do
        local m = lg.model()
        local ball = m:particle{ mass = 2, position = { 0, 1 }, velocity = { 3, -2 } }
        local floor = m:impact{ gap = ball.y, restitution = 0.5 }
        local rub = m:friction{ ball.velocity.x, limit = mu * floor.force }
        local run = m:run{ duration = 1, integrator = integrator or nil }
        local loss = math.min(3, 3 * mu)
        near({ 3 - loss, -2 * loss }, { run:final(ball.velocity.x),
          run.impacts[1]:impulse_of(rub.force) }, 1e-9)
      end
    end)

    it("raises the impulse that presses it on its guide, " .. name, function()
      local m = lg.model()
      local bead = m:particle{ mass = 1, velocity = { 2, 0 } }
      local guide = m:constraint(bead.y)
      m:impact{ gap = 1 - bead.x - bead.y, restitution = 0.5 }
      m:friction{ bead.velocity.x, limit = 0.9 * lg.abs(guide.multiplier) }
      local run = m:run{ duration = 1, integrator = integrator or nil }
      near(3 / (1 - 0.9), run.impacts[1].impulse, 1e-8)
    end)

    it("takes no share of an impact under a capped limit, " .. name, function()
      local m = lg.model()
      local ball = m:particle{ mass = 2, position = { 0, 1 }, velocity = { 3, -2 } }
      local floor = m:impact{ gap = ball.y, restitution = 0.5 }
      m:friction{ ball.velocity.x, limit = lg.min(floor.force, 100) }
      near(3, m:run{ duration = 1, integrator = integrator or nil }:final(ball.velocity.x), 1e-9)
    end)
  end

  it("shares a load between two pads until both give way", function()
    local m, x = slider(0, 0)
    m:force(x, m.time)
    local weak, strong = m:friction{ lg.ddt(x), limit = 1 }, m:friction{ lg.ddt(x), limit = 3 }
    local run = m:run{ duration = 5 }
    near({ 0, -1, -2.5 }, read(run, { x, weak.force, strong.force }, 3.5), 1e-9)
    near(1 / 6, run:final(x), 1e-9)
  end)

  it("opposes a vector slip as a whole", function()
    local m = lg.model()
    local puck = m:particle{ mass = 1, velocity = { 3, 4 } }
    m:friction{ puck.velocity, limit = 2 }
    near({ 3.75, 5, 0 }, read(m:run{ duration = 9 }, { puck.x, puck.y, puck.velocity:norm() }),
      1e-8)
  end)

  it("is stepped through if it sticks and slips without end", function()
    local m, x = slider(0, 0)
    m:force(x, 2 * lg.sin(1e7 * m.time))
    m:friction{ lg.ddt(x), limit = 1.5, name = "pad" }
    local run = m:run{ duration = 1 }
    near(0, run:final(x), 1e-4)
    assert.is_true(run.stats.stepped > 0.99)
  end)

  it("refuses a limit that turns negative", function()
    local m, x = slider(0, 10)
    m:friction{ lg.ddt(x), limit = 1 - m.time, name = "brake" }
    support.raises(function() m:run{ duration = 2 } end, "brake", "negative")
    local moreau = lg.integrator.moreau{ step = 0.01 }
    support.raises(function() m:run{ duration = 2, integrator = moreau } end, "brake", "negative")
    m:friction{ lg.ddt(x), limit = lg.sqrt(0.5 - m.time), name = "clutch" }
    support.raises(function() m:run{ duration = 1, integrator = moreau } end, "clutch", "a number")
  end)
end)

describe("friction at a contact", function()
  local function puck_on(gravity, velocity, friction)
    local m = lg.model{ gravity = gravity }
    local puck = m:particle{ mass = 1, velocity = velocity }
    m:impact{
      gap = puck.z, slip = lg.vec(puck.velocity.x, puck.velocity.y), friction = friction,
      restitution = 0,
    }
    return m, puck
  end

  it("takes its bound, or the whole slip, in an impact", function()
    for _, row in ipairs{ { 0.1, 2 - 0.15 }, { 1.5, 0 } } do
      local m = lg.model()
      local ball = m:particle{ mass = 1, position = { 0, 1 }, velocity = { 2, -1 } }
      m:impact{ gap = ball.y, slip = ball.velocity.x, friction = row[1], restitution = 0.5 }
      near({ row[2], 0.5 }, read(m:run{ duration = 2 }, { ball.velocity.x, ball.velocity.y }),
        1e-12)
    end
  end)

  it("halves the speed of a puck sent across a slope at the angle of friction", function()
    -- Its speed plus its downhill speed is constant.
    local m, puck = puck_on({ 3, 0, -10 }, { 0, 2, 0 }, 0.3)
    local run = m:run{ duration = 12 }
    near(0, run:drift(puck.velocity:norm() + puck.velocity.x), 1e-8)
    near(1, run:final(puck.velocity.x), 1e-8)
  end)

  it("stops a puck on a curved path when it should", function()
    -- 5 speed + 3 vx falls at the rate 25 - 9.
    local m, puck = puck_on({ 3, 0, -10 }, { 0, 2, 0 }, 0.5)
    local run = m:run{ duration = 3 }
    near(10 - 16 * 0.6, run:at(0.6, 5 * puck.velocity:norm() + 3 * puck.velocity.x), 1e-8)
    near(0, run:at(10 / 16 + 1e-6, puck.velocity:norm()), 1e-14)
  end)

  it("begins to slide along a load that grows and turns", function()
    local m, puck = puck_on({ 0, 0, -10 }, { 0, 0, 0 }, 0.1)
    m:force(puck, lg.vec(0.8, m.time, 0))
    local run = m:run{ duration = 2 }
    local stepped = m:run{ duration = 2, integrator = lg.integrator.moreau{ step = 1e-4 } }
    near(0, run:at(0.5999, puck.position:norm()), 0)
    near(read(stepped, { puck.x, puck.y }), read(run, { puck.x, puck.y }), 1e-4)
    assert.is_true(run.stats.steps < 5000)
  end)

  it("brings a sliding ball to roll at 5/7 of its speed", function()
    local m, floor = rig.room(3)
    local ball = m:body{
      mass = 1, inertia = { 0.1, 0.1, 0.1 }, position = { 0, 0, 0.5 }, velocity = { 7, 0, 0 },
      angular_velocity = { 7, 0, 3 },
    }
    m:contact{ ball:sphere{ radius = 0.5 }, floor, friction = 0.3, restitution = 0 }
    near({ 5, -1, 3 }, read(m:run{ duration = 2 },
      { ball.velocity.x, ball.velocity.y, ball.angular_velocity.z }), 1e-8)
  end)

  it("turns a tippe top over, and keeps Jellett's integral", function()
    local m, floor = rig.room(3)
    local radius, offset, inertia = 0.025, 0.005, lg.vec(2.4e-6, 2.4e-6, 2.3e-6)
    local top = m:body{
      mass = 0.015, inertia = { inertia.x, inertia.y, inertia.z },
      position = { 0, 0, radius - offset * math.cos(0.1) },
      orientation = lg.rotation({ 1, 0, 0 }, 0.1), angular_velocity = { 0, 0, 180 },
    }
    m:contact{ top:sphere{ radius = radius, center = { 0, 0, offset } }, floor, friction = 0.3 }
    local axis = top:vector{ 0, 0, 1 }
    local jellett = m:angular_momentum(top):dot(offset * axis - { 0, 0, radius })
    -- At the finer tolerance, fine steps take the slip to its stop, and hand back a closed contact.
    for _, integrator in ipairs{ lg.integrator.dop853{}, lg.integrator.taylor{} } do
      local run = m:run{ duration = 4, integrator = integrator }
      near(0, run:drift(jellett) / m:value(jellett), 1e-7)
      assert.is_true(run:final(axis.z) < -0.5)
      assert.equal(0, #run.impacts)
    end
  end)

  it("holds a leaning ladder only if the floor is rough enough", function()
    -- Against a smooth wall it needs tan(tilt) / 2.
    for _, friction in ipairs{ 0.251, 0.249 } do
      local m, tilt = lg.model{ gravity = { 0, -g } }, math.atan(0.5)
      local ladder = m:body{
        mass = 1, inertia = 1 / 3, angle = tilt, position = { math.sin(tilt), math.cos(tilt) },
      }
      local foot = ladder:point{ 0, -1 }
      m:impact{ gap = foot.y, slip = lg.ddt(foot.x), friction = friction }
      m:impact{ gap = ladder:point{ 0, 1 }.x }
      assert.equal(friction < 0.25, m:run{ duration = 0.5 }:drift(ladder.angle) > 1e-13)
    end
  end)

  it("meets Painleve's paradox with an impact that gains no energy", function()
    local m, tilt = lg.model{ gravity = { 0, -g } }, 1.1
    local rod = m:body{
      mass = 1, inertia = 1 / 3, angle = tilt, position = { math.cos(tilt), math.sin(tilt) },
      velocity = { -5, 0 },
    }
    local tip = rod:point{ -1, 0 }
    m:impact{ gap = tip.y, slip = lg.ddt(tip.x), friction = 2, restitution = 0 }
    local run = m:run{ duration = 0.1 }
    local hit = run.impacts[1]
    near({ 0, 0 }, { hit.time, hit:after(lg.ddt(tip.x)) }, 1e-9)
    assert.is_true(hit:after(m:energy()) < hit:before(m:energy()))
    assert.is_true(run:min(tip.y) > -1e-9)
  end)
end)

describe("friction under a driver", function()
  local starts = {
    ["with no acceleration"] = function(t) return t ^ 3 end,
    ["after a dwell"] = function(t) return lg.max(t - 0.5, 0) ^ 3 end,
  }
  for name, travel in pairs(starts) do
    it("yields to one that starts " .. name, function()
      for _, integrator in ipairs{ lg.integrator.dop853{}, lg.integrator.moreau{ step = 1e-3 } } do
        local m, x = slider(0, 0)
        local driver = m:constraint(x - travel(m.time))
        m:friction{ lg.ddt(x), limit = 2 }
        local run = m:run{ duration = 1.5, integrator = integrator }
        assert.near(2, run:at(1, driver.multiplier - lg.ddt(lg.ddt(x))), 1e-8)
      end
    end)

    it("yields to a ram that starts " .. name, function()
      local m, x = slider(0, 0)
      local ram = m:impact{ gap = x - travel(m.time), restitution = 0 }
      m:friction{ lg.ddt(x), limit = 2 }
      assert.near(2, m:run{ duration = 1.5 }:at(1, ram.force - lg.ddt(lg.ddt(x))), 1e-8)
    end)

    it("lets a box be dragged " .. name, function()
      local m, floor = rig.room()
      local body, shape = rig.box(m, 1, 0.2, { 0, 0.1 })
      m:contact{ shape, floor, restitution = 0, friction = 0.5 }
      local driver = m:constraint(body.x - travel(m.time))
      local run = m:run{ duration = 1.5 }
      assert.near(g / 2, run:at(1, driver.multiplier - lg.ddt(body.velocity.x)), 1e-8)
    end)
  end
end)

describe("a body that slides while its bouncing dies out", function()
  it("loses the friction of its weight's whole impulse", function()
    for _, tilt in ipairs{ 0, 0.3 } do
      local m, floor = rig.room()
      local body, shape = rig.box(m, 1, 0.2, { 0, 0.5 }, { angle = tilt, velocity = { 20, 0 } })
      m:contact{ shape, floor, restitution = 0.5, friction = 0.2 }
      assert.near(20 - 0.2 * g * 3, m:run{ duration = 3 }:final(body.velocity.x), 1e-9)
    end
  end)
end)
