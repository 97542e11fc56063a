local lg = require "lagrange"
local rig = require "tests.support.contact"
local support = require "tests.support"

local g, near, read = rig.g, rig.near, rig.read

local function dropped(height, restitution, gravity)
  local m = lg.model{ gravity = { 0, -(gravity or g) } }
  local ball = m:particle{ mass = 2, position = { 0, height } }
  return m, ball, m:impact{ name = "floor", gap = ball.y, restitution = restitution }
end

-- Beads on the x axis, from rows of mass, place and speed.
local function beads(m, rows)
  local list = {}
  for i, row in ipairs(rows) do
    list[i] = m:particle{ mass = row[1], position = { row[2], 0 }, velocity = { row[3], 0 } }
  end
  return list
end

describe("an impact", function()
  it("reopens its gap at the restitution times the closing speed", function()
    local m, ball, floor = dropped(3, 0.6)
    local hit, speed = m:run{ duration = 1 }.impacts[1], math.sqrt(6 * g)
    assert.equal(floor, hit.impact)
    near({ speed / g, 2 * 1.6 * speed, -speed, 0.6 * speed },
      { hit.time, hit.impulse, hit:before(ball.velocity.y), hit:after(ball.velocity.y) }, 1e-12)
    near(hit.impulse, hit:impulse_of(floor.force), 1e-12)
  end)

  it("takes the speed of a moving wall into account", function()
    local m = lg.model()
    local ball = beads(m, { { 1, 1, -1 } })[1]
    m:impact{ gap = ball.x - 3 * m.time, restitution = 0.5 }
    near(3 + 0.5 * 4, m:run{ duration = 1 }:final(ball.velocity.x), 1e-12)
  end)

  it("spares a hinge when it strikes the centre of percussion", function()
    for _, place in ipairs{ 4 / 3, 2 } do
      local m = lg.model()
      local bar = m:body{ mass = 3, inertia = 1, position = { 1, 0 }, angular_velocity = -1 }
      local hinge = m:revolute{ { 0, 0 }, bar:point{ -1, 0 } }
      m:impact{ gap = bar:point{ place - 1, 0 }.y, restitution = 0.5 }
      local hit = m:run{ duration = 0.1 }.impacts[1]
      -- About the hinge I = 4, and the bar's momentum changes by 3 * 1.5.
      near({ 6 / place, 4.5 - 6 / place }, { hit.impulse, hit:impulse_of(hinge:force(bar).y) },
        1e-12)
    end
  end)

  it("runs its action after the impulse", function()
    local m, ball = dropped(1, 1)
    local seen
    m:impact{ gap = ball.y - 0.5, restitution = 0.5, action = function(now)
      seen = now:get(ball.velocity.y)
      now:stop()
    end }
    m:run{ duration = 5 }
    near(0.5 * math.sqrt(g), seen, 1e-12)
  end)

  it("is undone by a backward run if it is elastic, and is refused if not", function()
    local m, ball = dropped(1, 1)
    local back = m:run{ start = 3, duration = -3, set = m:run{ duration = 3 }:snapshot() }
    near({ 1, 0, 3 }, { back:final(ball.y), back:final(ball.velocity.y), #back.impacts }, 1e-11)
    support.raises(function() dropped(1, 0.5):run{ duration = -1 } end, "floor", "backward")
  end)

  it("does nothing while it is disabled", function()
    local m, ball, floor = dropped(1, 1)
    near(1 - g / 2, m:run{ duration = 1, disable = { floor } }:final(ball.y), 1e-12)
  end)

  it("names the wall that a run starts inside", function()
    support.raises(function() dropped(-0.1, 1):run{ duration = 1 } end, "floor", "inside")
  end)

  it("names the wall that a driver forces a body into", function()
    local m = lg.model()
    local ram = m:particle{ mass = 1 }
    m:constraint(ram.x - m.time)
    m:impact{ name = "stop", gap = 1 - ram.x }
    support.raises(function() m:run{ duration = 2 } end, "stop", "driven")
    near(1, m.last_run.end_time, 1e-9)
  end)
end)

describe("simultaneous impacts", function()
  it("send as many balls out of a row as came in", function()
    local m = lg.model()
    local rows = {}
    for i = 1, 7 do
      rows[i] = i <= 3 and { 1, i - 0.5, 2 } or { 1, i, 0 }
    end
    local balls = beads(m, rows)
    for i = 1, 6 do
      m:impact{ gap = balls[i + 1].x - balls[i].x - 1 }
    end
    local run = m:run{ duration = 1 }
    for i, ball in ipairs(balls) do
      near(i > 4 and 2 or 0, run:final(ball.velocity.x), 1e-12)
    end
  end)

  it("pass through balls that close by a rounding as if they were at rest", function()
    local m, balls = lg.model(), {}
    for i, speed in ipairs{ 1, 1e-16, 0 } do
      balls[i] = m:particle{ mass = 1, position = { i, 0 }, velocity = { speed, 0 } }
      if i > 1 then
        m:impact{ gap = balls[i].x - balls[i - 1].x - 1 }
      end
    end
    near({ 1, 2, 4 }, read(m:run{ duration = 1 }, { balls[1].x, balls[2].x, balls[3].x }), 1e-12)
  end)

  it("pass through many rows at once", function()
    local m, last = lg.model(), nil
    for _ = 1, 120 do
      local row = beads(m, { { 1, -2, 1 }, { 1, 0, 0 }, { 1, 1, 0 } })
      m:impact{ gap = row[2].x - row[1].x - 1 }
      m:impact{ gap = row[3].x - row[2].x - 1 }
      last = row[3]
    end
    near(1, m:run{ duration = 2 }:final(last.velocity.x), 1e-12)
  end)

  it("share an impulse equally between equal gaps", function()
    local m, ball = dropped(1, 1)
    m:impact{ gap = ball.y }
    local hits = m:run{ duration = 0.5 }.impacts
    near({ 2 * math.sqrt(2 * g), 2 * math.sqrt(2 * g) }, { hits[1].impulse, hits[2].impulse }, 1e-8)
  end)

  it("stop a heavy body on a light one at once", function()
    local m = lg.model()
    local balls = beads(m, { { 1, 0, 0 }, { 1e8, 2, -1 } })
    m:impact{ gap = balls[1].x, restitution = 0 }
    m:impact{ gap = balls[2].x - balls[1].x - 1, restitution = 0 }
    near({ 0, 1 }, read(m:run{ duration = 3 }, { balls[1].x, balls[2].x }), 1e-9)
  end)

  it("end an inelastic collapse with the balls moving as one", function()
    local m = lg.model()
    local balls = beads(m, { { 1, -2, 1 }, { 1, 0.1, 0 }, { 1, 2, -0.4 } })
    m:impact{ gap = balls[2].x - balls[1].x, restitution = 0.03 }
    m:impact{ gap = balls[3].x - balls[2].x, restitution = 0.03 }
    local run = m:run{ duration = 20 }
    for _, ball in ipairs(balls) do
      near(0.2, run:final(ball.velocity.x), 1e-8)
    end
  end)

  it("stop a ball that fits exactly between two walls", function()
    local m = lg.model()
    local ball = m:particle{ mass = 1, velocity = { 1, 2 } }
    m:impact{ gap = ball.x }
    m:impact{ gap = -ball.x }
    near({ 0, 2 }, read(m:run{ duration = 1 }, { ball.x, ball.y }), 1e-12)
  end)

  -- A body that meets up to four rough walls at once, in units of `scale` and in either order.
  local function struck(seed, scale, reversed)
    local random, m, walls = rig.random(seed), lg.model(), {}
    local body = m:body{
      mass = 1, inertia = random(0.05, 1) * scale ^ 2, angular_velocity = random(-2, 2),
      velocity = { random(-2, 2) * scale, -scale },
    }
    for i = 1, 1 + seed % 4 do
      local arm, tilt = lg.vec(random(-1, 1), random(-1, 0)) * scale, random(-0.5, 0.5)
      local normal, tip = lg.vec(math.sin(tilt), math.cos(tilt)), body:point(arm)
      table.insert(walls, reversed and 1 or i, {
        gap = (tip - arm):dot(normal), slip = lg.ddt(tip):cross(normal),
        restitution = random(0, 1), friction = random(0, 1), action = "stop",
      })
    end
    for _, wall in ipairs(walls) do
      m:impact(wall)
    end
    local run = m:run{ duration = 1e-9 }
    return read(run, { body.velocity.x / scale, body.velocity.y / scale, body.angular_velocity }),
      run:final(m:energy()) / m:value(m:energy())
  end

  it("gain no energy, and depend neither on the script's order nor on units", function()
    for seed = 1, 120 do
      local after, kept = struck(seed, 1, false)
      assert.is_true(kept <= 1 + 1e-11, "seed " .. seed)
      near(after, struck(seed, 1, true), 1e-7)
      near(after, struck(seed, seed % 2 == 0 and 1e-6 or 1e4, false), 1e-7)
    end
  end)
end)

describe("lasting contact", function()
  it("ends the bouncing when the series of flights does, in any units", function()
    for _, scale in ipairs{ 1e-6, 1, 1e3 } do
      local m, ball, floor = dropped(scale, 0.8, g * scale)
      local run = m:run{ duration = 6 }
      -- The flights that are left out are lower than 1e-10, and last 2e-4 s together at most.
      near(9 * math.sqrt(2 / g), run.impacts[#run.impacts].time, 2e-4)
      near({ 0, 0, 2 * g }, read(run, { ball.y / scale, ball.velocity.y / scale,
        floor.force / scale }), 1e-10)
      near(0, run:at(0.2, floor.force), 0)
    end
  end)

  it("lifts off a shaken table when the table falls faster than gravity", function()
    local m = lg.model{ gravity = { 0, -g } }
    local amplitude, omega = 0.05, 20
    local ball = m:particle{ mass = 1, velocity = { 0, amplitude * omega } }
    local top = m:impact{ gap = ball.y - amplitude * lg.sin(omega * m.time), restitution = 0 }
    local run = m:run{ duration = 0.15 }
    local phase = math.asin(g / (amplitude * omega ^ 2))
    local flight = 0.15 - phase / omega
    near(g - amplitude * omega ^ 2 * math.sin(0.2), run:at(0.01, top.force), 1e-8)
    near(amplitude * (math.sin(phase) + omega * math.cos(phase) * flight) - g * flight ^ 2 / 2,
      run:final(ball.y), 1e-10)
    assert.equal(0, #run.impacts)
  end)

  it("lets a ladder leave the wall at two thirds of its height", function()
    local m, tilt = lg.model{ gravity = { 0, -g } }, 0.3
    local ladder = m:body{
      mass = 1, inertia = 1 / 3, angle = tilt, position = { math.sin(tilt), math.cos(tilt) },
    }
    m:impact{ gap = ladder:point{ 0, -1 }.y }
    m:impact{ gap = ladder:point{ 0, 1 }.x }
    m:event{ when = ladder.y - 0.1, action = "stop" }
    local height = 2 / 3 * math.cos(tilt)
    near(height * math.sqrt(1.5 * g * (math.cos(tilt) - height)),
      m:run{ duration = 3 }:final(ladder.velocity.x), 1e-8)
  end)

  it("carries a load over more supports than it needs, and tips at the last", function()
    local m = lg.model{ gravity = { 0, -g } }
    local beam = m:body{ mass = 1, inertia = 1 }
    local props = {}
    for i = 1, 3 do
      props[i] = m:impact{ gap = beam:point{ i - 2, 0 }.y, restitution = 0 }
    end
    m:torque(beam, -g * m.time)
    local run = m:run{ duration = 1.2 }
    for _, prop in ipairs(props) do
      assert.is_true(run:min(prop.force) > -1e-7)
    end
    near({ 0, 0.1 * g, 0.9 * g, 0 },
      read(run, { props[1].force, props[2].force, props[3].force, beam.angle }, 0.9), 1e-8)
    -- About the last prop, 2 angle'' = -g (t - 1) while the angle is small.
    near(-g * 0.2 ^ 3 / 12, run:final(beam.angle), 1e-6)
  end)

  it("lets a rope go slack and snap tight", function()
    local m = lg.model{ gravity = { 0, -g } }
    local bob = m:particle{ mass = 1, position = { 0, -1 }, velocity = { math.sqrt(3.5 * g), 0 } }
    local rope = m:impact{ gap = 1 - bob.position:norm(), restitution = 0 }
    local run = m:run{ duration = 2 }
    near(4.5 * g, run:at(0, rope.force), 1e-9)
    -- It goes slack 30 degrees above the hinge, and its parabola passes through the lowest point.
    near({ 0, -1 }, { run.impacts[1]:before(bob.x), run.impacts[1]:before(bob.y) }, 1e-7)
  end)

  it("gives the same numbers in a replay", function()
    local m, ball = dropped(1, 0.7)
    local run = m:run{ duration = 4, samples = 41 }
    for i, y in ipairs(run:series(ball.y)) do
      near(y, run:at(run:series(m.time)[i], ball.y), 0)
    end
  end)
end)

describe("a gap with a kink", function()
  local function on_ground(height, position, velocity)
    local m = lg.model{ gravity = { 0, -g } }
    local bead = m:particle{ mass = 1, position = position, velocity = velocity }
    return m, bead, m:impact{ name = "ground", gap = bead.y - height(bead.x), restitution = 0 }
  end

  it("lets a body fly off a ridge or a step", function()
    for _, height in ipairs{
      function(x) return -lg.max(x, 0) end, function(x) return lg.ifelse(x, -1, 0) end,
    } do
      local m, bead = on_ground(height, { -1, 0 }, { 1, 0 })
      near({ 0.1, -g * 0.1 ^ 2 / 2 }, read(m:run{ duration = 1.1 }, { bead.x, bead.y }), 1e-10)
    end
  end)

  it("is struck at the bottom of a valley, and holds a body there in the end", function()
    for _, height in ipairs{
      function(x) return lg.abs(x) / 2 end, lg.interpolate({ -2, 0, 2 }, { 1, 0, 1 }),
    } do
      local m, bead, ground = on_ground(height, { 1, 0.5 })
      local run = m:run{ duration = 8 }
      -- The two slopes meet at an angle whose cosine is 3/5.
      near(0.6 * math.sqrt(g), run.impacts[1]:after(bead.velocity:norm()), 1e-9)
      near({ 0, 0, g }, read(run, { bead.x, bead.y, ground.force }), 1e-9)
    end
  end)

  it("is named if it jumps below zero", function()
    local m = on_ground(function(x) return lg.ifelse(x, 1, 0) end, { -1, 0 }, { 1, 0 })
    support.raises(function() m:run{ duration = 2 } end, "ground", "inside")
  end)
end)

describe("a ball that starts at the origin", function()
  local function thrown(scale, height, speed)
    local m = lg.model{ gravity = { 0, -2 * scale } }
    local ball = m:particle{ mass = 1, position = { 0, height }, velocity = { 0, speed * scale } }
    local floor = m:impact{ gap = ball.y, restitution = 0.5 }
    return m:run{ duration = 3 }, floor
  end

  it("bounces alike in any units", function()
    for _, scale in ipairs{ 1e-10, 1e-6, 1, 1e6 } do
      local impacts = thrown(scale, 0, 1).impacts
      assert.near(1, impacts[1].time, 1e-12)
      assert.near(2, impacts[#impacts].time, 1e-3) -- 1 + 1/2 + 1/4 + ...
    end
  end)

  it("may be below the floor by a rounding", function()
    local run, floor = thrown(1, 0.3 - 0.1 - 0.2, 0)
    assert.near(2, run:final(floor.force), 1e-12)
  end)
end)

describe("an elastic ball between closing walls", function()
  it("ends the run with advice as they meet", function()
    local m, start = lg.model(), 1e6 -- a late start has coarse times, and so ends sooner
    local ball = m:particle{ mass = 1, position = { 0.5, 0 } }
    m:impact{ gap = ball.x }
    m:impact{ gap = 1 - (m.time - start) - ball.x }
    support.raises(function() m:run{ start = start, duration = 2 } end, "squeezed", "restitution")
    assert.near(start + 1, m.last_run.end_time, 1e-3)
  end)
end)
