local lg = require "lagrange"
local support = require "tests.support"

local pi, g = math.pi, 9.81

-- x = sin(t / time_scale) * amplitude
local function oscillator(amplitude, time_scale)
  local m = lg.model()
  local x = m:coordinate{ name = "x", rate = (amplitude or 1) / (time_scale or 1) }
  m:lagrangian((lg.ddt(x)^2 - x^2 / (time_scale or 1)^2) / 2)
  return m, x
end

local slider = require("tests.support.mechanics").slider

describe("an event", function()
  it("finds both sides of a graze, forward and backward, in any units", function()
    local half_width = math.acos(1 - 1e-6)
    for _, case in ipairs{ { 1, 1, 1 }, { 1e-9, 1e-6, 1 }, { 1e7, 1e5, -1 } } do
      local amplitude, scale, direction = case[1], case[2], case[3]
      local m, x = oscillator(amplitude, scale)
      m:event{ when = direction * x - (1 - 1e-6) * amplitude }
      local events = m:run{ duration = direction * 14 * scale }.events
      assert.equal(4, #events)
      for i, phase in ipairs{ pi / 2 - half_width, pi / 2 + half_width, 2.5 * pi - half_width } do
        -- An error of 1e-9 in x moves so flat a crossing by 1e-9 / half_width.
        assert.near(direction * phase, events[i].time / scale, 2e-6)
      end
    end
  end)

  it("finds a thin bump in free flight", function()
    local m, x = slider(0, 1)
    m:event{ when = lg.exp(-((x - 700) / 1e-4)^2) - 0.5 }
    local events = m:run{ duration = 1e4, samples = 2 }.events
    assert.equal(2, #events)
    assert.near(700 - 1e-4 * math.sqrt(math.log(2)), events[1].time, 1e-10)
  end)

  it("does not fire at the start, and keeps to its direction, guard and once", function()
    local m, x = oscillator()
    local both, rising = m:event{ when = x }, m:event{ when = x, direction = "rising" }
    local late, once = m:event{ when = x, only_if = m.time - 7 }, m:event{ when = x, once = true }
    local run = m:run{ duration = 13 }
    for event, turns in pairs{ [both] = { 1, 2, 3, 4 }, [rising] = { 2, 4 }, [late] = { 3, 4 },
                               [once] = { 1 } } do
      local times = run:series(m.time, { at = event })
      assert.equal(#turns, #times)
      for i, turn in ipairs(turns) do assert.near(turn * pi, times[i], 1e-8) end
    end
  end)

  it("leaves the motion as it was if it has no action", function()
    local m, x = oscillator()
    local unwatched = m:run{ duration = 30 }:final(x)
    m:event{ when = x - 0.3 }
    assert.equal(unwatched, m:run{ duration = 30 }:final(x))
  end)

  it("fires on a fixed step's very end, once", function()
    local m = slider(0, 1)
    m:event{ when = m.time - 0.5 }
    local events = m:run{ duration = 1, integrator = lg.integrator.rk4{ step = 0.25 } }.events
    assert.equal(1, #events)
    assert.near(0.5, events[1].time, 1e-14)
  end)

  it("watches a reaction: a string goes slack", function()
    local m = lg.model{ gravity = { 0, -g } }
    local bob = m:particle{ mass = 1, position = { 0, -1 }, velocity = { math.sqrt(3.5 * g), 0 } }
    local cord = m:rod{ { 0, 0 }, bob }
    m:event{ when = cord.tension, action = "stop" }
    assert.near(0.5, m:run{ duration = 2 }:final(bob.y), 1e-8) -- v^2 = g y = 1.5 g - 2 g y
  end)

  it("counts its own jump and an impact's, but not an action's", function()
    local m, x = slider(0, 1)
    local level = m:state{ value = -1 }
    local stair, rebound = m:event{ when = lg.floor(x) - 0.5 }, m:event{ when = lg.ddt(x) }
    local pushed = m:event{ when = level }
    m:impact{ gap = 1.5 - x }
    m:event{ when = m.time - 0.2, action = { set = { [level] = 1 } } }
    local run = m:run{ duration = 1.8 }
    assert.near(1, run:series(m.time, { at = stair })[1], 1e-12)
    assert.near(1.5, run:series(m.time, { at = rebound })[1], 1e-12)
    assert.equal(0, #run:series(m.time, { at = pushed }))
  end)
end)

describe("an action", function()
  it("reads every value before it sets any", function()
    local m = slider(0, 0)
    local a, b = m:state{ value = 1 }, m:state{ value = 2 }
    m:event{ when = m.time - 1, action = { set = { [a] = b, [b] = a } } }
    local run = m:run{ duration = 2 }
    assert.same({ 2, 1 }, { run:final(a), run:final(b) })
    assert.same({ 1, 2 }, { run.events[1]:before(a), run.events[1]:after(a) })
  end)

  it("that enables a constraint makes a plastic impact", function()
    local m = lg.model()
    local a = m:particle{ mass = 1, velocity = { 4, 0 } }
    local b = m:particle{ mass = 3, position = { 2, 0 } }
    local latch = m:constraint(b.x - a.x - 1, { enabled = false })
    m:event{ when = b.x - a.x - 1, once = true, action = { enable = { latch } } }
    local run = m:run{ duration = 1 }
    assert.near(1, run:final(a.velocity.x), 1e-12)
    assert.near(1.75, run:final(a.x), 1e-12)
  end)

  it("is called once a tick, and its settings are replayed", function()
    local m, x = slider(0, 0)
    local push, calls = m:parameter{ value = 0 }, 0
    m:force(x, push)
    m:event{ every = 0.25, action = function(now)
      calls = calls + 1
      now:set(push, calls)
    end }
    local run = m:run{ duration = 0.5 }:extend(0.5)
    assert.near((1 + 2 + 3) / 4, run:at(0.75, lg.ddt(x)), 1e-13)
    assert.near((1 + 2 + 3 + 4) / 4, run:integral(push), 1e-12)
    assert.equal(5, calls)
  end)

  it("that bounces a ball by hand ends in advice, and keeps the bounces", function()
    local m = lg.model{ gravity = { 0, -2 } }
    local ball = m:particle{ mass = 1, position = { 0, 1 } }
    m:event{ name = "floor", when = ball.y, direction = "falling",
             action = { set = { [ball.velocity.y] = -ball.velocity.y / 2 } } }
    support.raises(function() m:run{ duration = 4 } end, "floor", "m:impact")
    assert.near(3, m.last_run.end_time, 1e-6) -- 1 + 2 (1/2 + 1/4 + ...)
  end)
end)

describe("a switch", function()
  it("gives each pulse of a train its whole impulse", function()
    local m, x = slider(0, 0)
    m:force(x, lg.ifelse(1e-4 - (m.time + 0.5) % 1, 1e4, 0))
    assert.near(20, m:run{ duration = 20, samples = 2 }:final(lg.ddt(x)), 1e-8)
  end)

  it("is reached though its branch is undefined beyond it", function()
    local m, x = slider(0, 1)
    m:force(x, -1000 * lg.max(x - 1, 0)^1.5)
    local run = m:run{ duration = 3 }
    assert.near(-1, run:final(lg.ddt(x)), 1e-8)
    assert.near(1 + (2.5 / 2000)^0.4, (run:max(x)), 1e-9) -- Hertz: v^2 / 2 = k d^2.5 / 2.5
  end)

  it("costs no accuracy at a kink", function()
    local m, x = slider(0, 1)
    m:potential(lg.abs(x))
    assert.near(0.5, m:run{ duration = 41 }:final(x), 1e-11) -- parabolas, with period 4
  end)
end)

describe("an event that the constraints keep at zero", function()
  it("waits while a cord is taut, and fires when it is taut again", function()
    for _, integrator in ipairs{ lg.integrator.dop853{}, lg.integrator.rk4{ step = 0.002 } } do
      local m = lg.model{ gravity = { 0, -g } }
      local bob = m:particle{ mass = 1, position = { 0, -1 }, velocity = { math.sqrt(3.5 * g), 0 } }
      local cord = m:rod{ { 0, 0 }, bob }
      m:event{ when = cord.tension, direction = "falling", action = { disable = { cord } } }
      m:event{ when = bob.position:norm() - 1, action = { enable = { cord } } }
      local run = m:run{ duration = 4, integrator = integrator }
      assert.equal(2, #run.events)
      -- It goes slack 30 degrees above the pivot, on a parabola through the lowest point.
      assert.near(0.5, run.events[1]:before(bob.y), 1e-6)
      assert.near(-1, run.events[2]:before(bob.y), 1e-6)
    end
  end)

  it("does not fire on the rounding of an acceleration at rest", function()
    local m = lg.model{ gravity = { 1.3, -g } }
    local box = m:body{ mass = 1.3, inertia = 0.1, position = { 0, 0.1 } }
    local floor = m.ground:plane{ point = { 0, 0 }, normal = { 0, 1 } }
    m:contact{ box:box{ width = 0.7, height = 0.2 }, floor, friction = 0.5, restitution = 0 }
    m:force(box.x, lg.sin(m.time))
    m:event{ when = lg.ddt(box.velocity.x) }
    assert.equal(0, #m:run{ duration = 100 }.events)
  end)
end)

describe("an event that an impact makes due", function()
  it("fires after the impact's own action, and sees what that set", function()
    local m, x = slider(0, 1)
    local count, seen = m:state{}, m:state{}
    m:impact{ gap = 1 - x, action = { set = { [count] = count + 1 } } }
    m:event{ when = lg.ddt(x), action = { set = { [seen] = 10 * count } } }
    local run = m:run{ duration = 2 }
    assert.equal(1, #run.events)
    assert.equal(10, run:final(seen))
  end)
end)
