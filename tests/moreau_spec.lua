local lg = require "lagrange"
local rig = require "tests.support.contact"
local support = require "tests.support"

local g, near, read, box = rig.g, rig.near, rig.read, rig.box

local function stepped(m, duration, step)
  return m:run{ duration = duration, integrator = lg.integrator.moreau{ step = step } }
end

describe("Moreau's time stepping", function()
  it("has order two on a joint", function()
    local m = lg.model{ gravity = { 0, -g } }
    local bob = m:particle{ mass = 1, position = { 1, 0 } }
    m:rod{ { 0, 0 }, bob }
    m:impact{ gap = bob.y + 5 }
    local exact = m:run{ duration = 1 }:final(bob.y)
    local coarse, fine = stepped(m, 1, 4e-4), stepped(m, 1, 2e-4)
    near(4, (coarse:final(bob.y) - exact) / (fine:final(bob.y) - exact), 0.1)
    near(0, fine:drift(bob.position:norm()), 1e-12)
  end)

  it("keeps a fast spin", function()
    local m = lg.model{ dimension = 3 }
    m:body{ mass = 1, inertia = { 1, 2, 3 }, angular_velocity = { 5, 5, 100 } }
    near(0, stepped(m, 1, 1e-4):drift(m:energy()) / m:value(m:energy()), 1e-6)
  end)

  it("reports each bounce, and then the weight", function()
    local m = lg.model{ gravity = { 0, -g } }
    local ball = m:particle{ mass = 2, position = { 0, 1 } }
    local floor = m:impact{ gap = ball.y, restitution = 0.5 }
    local run = stepped(m, 3, 1e-4)
    local fall = math.sqrt(2 / g)
    near({ fall, 2 * fall }, { run.impacts[1].time, run.impacts[2].time }, 3e-4)
    near(3 * g * fall, run.impacts[1].impulse, 5e-3)
    near({ 2 * g, 0 }, read(run, { floor.force, lg.ddt(ball.velocity.y) }), 1e-9)
    near(0, run:final(ball.y), 1e-4)
    assert.is_true(#run.impacts < 20)
  end)

  it("sticks with no creep, and slides as Coulomb says", function()
    for _, pull in ipairs{ 0.29, 0.4 } do
      local m, floor = rig.room(2)
      local block, shape = box(m, 1, 0.4, { 0, 0.2 })
      m:contact{ shape, floor, restitution = 0, friction = 0.3 }
      m:force(block, lg.vec(pull * g, 0))
      near(math.max(pull - 0.3, 0) * g / 2, stepped(m, 1, 1e-3):final(block.x), 1e-9)
    end
  end)

  it("holds dry friction", function()
    local m = lg.model()
    local x = m:coordinate{ value = 1 }
    m:lagrangian((lg.ddt(x) ^ 2 - x ^ 2) / 2)
    local pad = m:friction{ lg.ddt(x), limit = 0.15 }
    near({ -0.1, -0.1 }, read(stepped(m, 12, 1e-3), { x, pad.force }), 1e-4)
  end)

  it("passes a contact's load on to a joint", function()
    local m = lg.model{ gravity = { 0, -g } }
    local bar = m:body{ mass = 1, inertia = 1, position = { 1, 0 } }
    local hinge = m:revolute{ { 0, 0 }, bar:point{ -1, 0 } }
    local prop = m:impact{ gap = bar:point{ 3, 0 }.y, restitution = 0 }
    local ticks = m:state{}
    m:event{ every = 0.03, action = { set = { [ticks] = ticks + 1 } } }
    near({ g / 4, 3 * g / 4 }, read(stepped(m, 0.1, 1e-3), { prop.force, hinge:force(bar).y }),
      1e-9)
  end)

  it("brings a sliding ball to roll", function()
    local m, floor = rig.room(3)
    local ball = m:body{
      mass = 1, inertia = { 0.1, 0.1, 0.1 }, position = { 0, 0, 0.5 }, velocity = { 4.2, 5.6, 0 },
    }
    m:contact{ ball:sphere{ radius = 0.5 }, floor, friction = 0.3, restitution = 0 }
    near({ 3, 4 }, read(stepped(m, 1, 1e-3), { ball.velocity.x, ball.velocity.y }), 1e-3)
  end)

  it("keeps a tower of boxes standing under a heavy one", function()
    local m, floor = rig.room(2)
    local shapes, top = { floor, restitution = 0, friction = 0.5 }, nil
    for i = 1, 8 do
      top, shapes[i + 1] = box(m, 1, 1, { 0, i - 0.5 }, { mass = i == 8 and 100 or 1 })
    end
    m:contacts(shapes)
    near({ 0, 7.5 }, read(stepped(m, 1, 2e-3), { top.x, top.y }), 1e-7)
  end)

  it("lets a heap settle with little overlap", function()
    local m, random = lg.model{ gravity = { 0, -g } }, rig.random(1)
    local shapes = { m.ground:box{ width = 4, height = 10, hollow = true } }
    for i = 0, 15 do
      local place = { i % 4 * 0.9 - 1.35 + random(-0.05, 0.05), math.floor(i / 4) - 4.4 }
      local body, shape = box(m, 0.6, 0.4, place, { angle = random(0, 3) })
      shapes[#shapes + 1] = i % 3 == 0 and body:circle{ radius = 0.3 } or shape
    end
    shapes.restitution, shapes.friction = 0, 0.5
    local all = m:contacts(shapes)
    local run = stepped(m, 8, 4e-3) -- the last discs roll for some seconds
    assert.is_true(run:final(all.gap) > -4e-3)
    assert.is_true(run:final(m:kinetic_energy()) < 1e-3 * run:max(m:kinetic_energy()))
  end)

  it("starts from the overlap in which another run ended", function()
    local m, floor = rig.room()
    local body, shape = box(m, 1, 0.5, { 0, 1 }, { angle = 0.3, velocity = { 2, 0 } })
    local contact = m:contact{ shape, floor, restitution = 0.3, friction = 0.3 }
    local first = stepped(m, 3, 1e-3)
    assert.is_true(first:final(contact.gap) < -1e-6)
    m:set(first:snapshot())
    assert.near(first:final(body.x), stepped(m, 1, 1e-3):final(body.x), 1e-9)
  end)

  it("gives the velocities on both sides of an impact", function()
    local m = lg.model()
    local ball = m:particle{ mass = 2, position = { 0, 1 }, velocity = { 0, -3 } }
    m:impact{ gap = ball.y, restitution = 0.5 }
    local hit, speed = stepped(m, 1, 1e-3).impacts[1], ball.velocity.y
    near({ -3, 1.5, 9 }, { hit:before(speed), hit:after(speed), hit.impulse }, 1e-12)
  end)

  it("keeps a whole impact when an action falls in its step", function()
    local m = lg.model()
    local ball = m:particle{ mass = 1, position = { 0, 1 }, velocity = { 0, -3 } }
    local count = m:state{}
    m:impact{ gap = ball.y, restitution = 0.5 }
    m:event{ when = ball.velocity.y, action = { set = { [count] = count + 1 } } }
    local run = stepped(m, 1, 1e-3)
    near({ 1.5, 1, 1 }, { run:final(ball.velocity.y), run:final(count), #run.impacts }, 1e-12)
  end)

  it("keeps a slender column of 60 boxes from creeping", function()
    local m, floor = rig.room(2)
    local shapes, top = { floor, restitution = 0.2, friction = 0.4 }, nil
    for i = 1, 60 do
      top, shapes[i + 1] = box(m, 1, 0.25, { 0, 0.25 * i - 0.125 })
    end
    m:contacts(shapes)
    near({ 0, 14.875 }, read(stepped(m, 5, 5e-3), { top.x, top.y }), 1e-7)
  end)

  it("adds no energy to a plank that bounces on a rough floor, within a step either", function()
    local m, floor = rig.room(2)
    local _, shape = box(m, 1, 0.05, { 0, 1 }, { angle = 0.8, velocity = { 2, 0 } })
    m:contact{ shape, floor, friction = 0.5, restitution = 0.9 }
    local run = m:run{ duration = 1, samples = 7001,
                       integrator = lg.integrator.moreau{ step = 1e-3 } }
    local least = math.huge
    for _, energy in ipairs(run:series(m:energy())) do
      least = math.min(least, energy)
      assert.is_true(energy < least + 2 * g * 5 * 1e-3) -- the weight's work in two steps at 5 m/s
    end
  end)

  it("gives the same force in samples, means, peaks and events", function()
    local m = lg.model{ gravity = { 0, -g } }
    local block = m:particle{ mass = 1 }
    local floor = m:impact{ gap = block.y, restitution = 0 }
    m:force(block.y, 5 * lg.sin(2 * math.pi * m.time))
    m:event{ when = floor.force - g, direction = "rising" }
    local run = m:run{ duration = 2, samples = 778,
                       integrator = lg.integrator.moreau{ step = 1e-3 } }
    local times = run:series(m.time)
    for i, force in ipairs(run:series(floor.force)) do
      near(g - 5 * math.sin(2 * math.pi * times[i]), i > 1 and force or g, 0.02)
    end
    near({ g, g + 5 }, { run:mean(floor.force), run:max(floor.force) }, 1e-4)
    near({ 0.5, 1.5 }, { run.events[#run.events - 1].time, run.events[#run.events].time }, 2e-3)
  end)

  it("refuses to drive a body through a wall", function()
    local m = lg.model()
    local ram = m:particle{ mass = 1 }
    m:constraint(ram.x - m.time)
    m:impact{ name = "stop", gap = 1 - ram.x }
    support.raises(function() stepped(m, 2, 1e-3) end, "stop", "driven")
  end)

  it("refuses to run contacts backward", function()
    local m = lg.model()
    m:impact{ gap = m:particle{ mass = 1 }.x + 1 }
    support.raises(function() stepped(m, -1, 0.1) end, "moreau", "backward")
  end)
end)
