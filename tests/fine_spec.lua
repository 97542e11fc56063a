-- Fine steps, which take over where exact contact fails or costs too much.
local lg = require "lagrange"
local rig = require "tests.support.contact"
local support = require "tests.support"

local g, near, read, box = rig.g, rig.near, rig.read, rig.box

-- Flat boxes of 1 kg, too many for exact contact. Returns the model, its top box and its contacts.
local function column(count, restitution)
  local m, floor = rig.room(2)
  local shapes, top = { floor, friction = 0.4, restitution = restitution or 0.2 }, nil
  for i = 1, count do
    top, shapes[i + 1] = box(m, 2, 0.1, { 0, 0.1 * i - 0.05 })
  end
  return m, top, m:contacts(shapes), floor
end

local function discs(count)
  local m = lg.model{ gravity = { 0, -g } }
  local shapes = { m.ground:box{ width = 0.9, height = 4, center = { 0, 2 }, hollow = true },
                   friction = 0.3, restitution = 0.3 }
  local disc
  for i = 0, count - 1 do
    disc = m:body{ mass = 1, inertia = 0.005,
      position = { 0.26 * (i % 3 - 1) + 0.02 * math.cos(3 * i), 0.13 + 0.22 * math.floor(i / 3) } }
    shapes[#shapes + 1] = disc:circle{ radius = 0.1 }
  end
  return m, disc, m:contacts(shapes)
end

describe("fine steps", function()
  it("are not taken by a ball that bounces to rest", function()
    local m = lg.model{ gravity = { 0, -g } }
    m:impact{ gap = m:particle{ mass = 1, position = { 0, 1 } }.y, restitution = 0.9 }
    assert.equal(0, m:run{ duration = 10 }.stats.stepped)
  end)

  it("hold a tall column still, with its weight on each contact", function()
    local m, top, all = column(120)
    local run = m:run{ duration = 2 }
    assert.equal(2, run.stats.stepped)
    near({ 0, 11.95 }, read(run, { top.x, top.y }), 1e-8)
    near({ 1, 1 }, { run:at(0, all.force) / (g * 7260), run:final(all.force) / (g * 7260) }, 1e-7)
    near({ 0, g }, run:at(1, all:force_on(top)), 1e-5)
    near({ 0, -120 * g }, run:final(all:force_on(m.ground)), 1e-3)
  end)

  it("move alike at the default tolerance and at a finer one", function()
    local m, top = column(120)
    local finer = m:run{ duration = 2, integrator = lg.integrator.taylor{} }
    near(read(m:run{ duration = 2 }, { top.x, top.y }), read(finer, { top.x, top.y }), 1e-10)
  end)

  it("let a box slide to a stop on a column", function()
    local m, top = column(60)
    m:set{ [top.velocity.x] = 1 }
    near({ 1 / (0.8 * g), 0 }, read(m:run{ duration = 1 }, { top.x, top.velocity.x }), 1e-6)
  end)

  it("feel a load that overcomes friction only for moments #many", function()
    local function slip(count)
      local m, top = column(count)
      m:force(top, lg.vec(0.45 * g * lg.sin(4 * m.time) ^ 2, 0))
      local run = m:run{ duration = 0.8 }
      return run:final(top.x), run.stats.stepped
    end
    local exact, none = slip(1)
    local fine, all = slip(60)
    assert.same({ 0, true }, { none, all > 0.79 })
    near(1, fine / exact, 1e-3)
  end)

  it("follow an oscillator beside them that starts from rest #many", function()
    local m = column(60)
    local x = m:coordinate{ value = 0.01 }
    m:lagrangian((lg.ddt(x) ^ 2 - 100 * x ^ 2) / 2)
    local run = m:run{ duration = 1 }
    near({ math.cos(2), math.cos(10) }, { 100 * run:at(0.2, x), 100 * run:final(x) }, 1e-4)
  end)

  it("count their time over all the legs of a run", function()
    local m, top = column(60)
    local run = m:run{ duration = 1 }
    run:at(0.3, top.y)
    run:extend(1)
    near(2, run.stats.stepped, 1e-12)
  end)

  it("start afresh in each member of a sweep #many", function()
    local m, disc = discs(9)
    local sweep = m:sweep{ over = { { disc.velocity.y, { 0, -1 } } }, measure = { y = disc.y },
      duration = 0.8, threads = 1 }
    local run = m:run{ duration = 0.8, set = { [disc.velocity.y] = -1 } }
    assert.is_true(run.stats.stepped > 0)
    assert.equal(run:final(disc.y), sweep:get("y", 2))
  end)

  it("locate the impacts of a ball beside them", function()
    local m, _, _, floor = column(60)
    local ball = m:body{ mass = 1, inertia = 0.004, position = { 3, 1.1 } }
    local bounce = m:contact{ ball:circle{ radius = 0.1 }, floor, restitution = 0.5 }
    local landed = m:event{ when = bounce.force - g / 2 }
    local run = m:run{ duration = 2 }
    local fall = math.sqrt(2 / g)
    near({ fall, 2 * fall, 2.5 * fall },
      { run.impacts[1].time, run.impacts[2].time, run.impacts[3].time }, 1e-9)
    assert.equal(landed, run.events[1].event)
    near(3 * fall, run.events[1].time, 1e-3)
  end)

  it("settle a heap with no gain of energy, and replay it to the bit", function()
    local m, disc, all = discs(12)
    local run = m:run{ duration = 1.5, samples = 151 }
    assert.is_true(run.stats.stepped > 0)
    local energy, heights = run:series(m:energy()), run:series(disc.y)
    for i = 2, #energy do
      assert.is_true(energy[i] < energy[i - 1] + 1e-8 * energy[1])
    end
    assert.is_true(math.min((table.unpack or unpack)(run:series(all.gap))) > -2e-7)
    for _, i in ipairs{ 140, 33, 90 } do
      assert.equal(heights[i], run:at(run:series(m.time)[i], disc.y))
    end
    m:set(run:snapshot())
    assert.equal(0.1, m:run{ duration = 0.1 }.end_time)
  end)
end)

describe("a press that crushes a box", function()
  for name, integrator in pairs{ exact = false, stepped = lg.integrator.moreau{ step = 1e-3 } } do
    it("ends the run with the contact's name, " .. name, function()
      local m, floor = rig.room(2)
      local ram, face = box(m, 0.2, 0.15, { 0, 0.1 })
      m:constraint(lg.vec(ram.x - m.time, ram.y - 0.1))
      m:constraint(ram.angle)
      m:contacts{ face, select(2, box(m, 0.2, 0.2, { 0.4, 0.1 })), floor, name = "press",
        m.ground:plane{ point = { 1, 0 }, normal = { -1, 0 } }, friction = 0.3, restitution = 0 }
      support.raises(function() m:run{ duration = 1, integrator = integrator or nil } end,
        "press", "driven into a wall")
      near(0.7, m.last_run.end_time, integrator and 0.07 or 1e-9) -- a quarter radius a side
    end)
  end
end)
