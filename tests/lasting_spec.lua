-- Contact modes that last are solved by programs of their own, which runs and threads share.
local lg = require "lagrange"
local rig = require "tests.support.contact"

local g, near = rig.g, rig.near

-- A crate of unit mass on four corners, which are one more than statics can determine.
local function crate(velocity, mu)
  local m = lg.model{ gravity = { 0, 0, -g } }
  local body = m:body{ mass = 1, inertia = { 0.02, 0.03, 0.04 }, position = { 0, 0, 0.1 },
                       velocity = velocity }
  local feet = {}
  for i, place in ipairs{ { 0.3, 0.2 }, { 0.3, -0.2 }, { -0.3, 0.2 }, { -0.3, -0.2 } } do
    local foot = body:sphere{ radius = 0.05, center = { place[1], place[2], -0.05 } }
    feet[i] = m:contact{ foot, m.ground:plane{ normal = { 0, 0, 1 } }, friction = mu,
                         restitution = 0 }
  end
  return m, body, feet
end

-- Boxes on springs that a belt carries along and lets go, each at its own pace.
local function belt(count)
  local m = lg.model{ gravity = { 0, -g } }
  local speed = m:parameter{ value = 0.2 }
  local top = m:body{ mass = 1, inertia = 1 }
  m:constraint(lg.vec(top.x - speed * m.time, top.y))
  m:constraint(top.angle)
  local surface, sum, load = top:plane{ normal = { 0, 1 } }, 0, 0
  for i = 1, count do
    local body, shape = rig.box(m, 0.4, 0.1, { i, 0.05 }, { velocity = { 0, 0 } })
    m:potential((20 + 7 * i) * (body.x - i - 0.1 * lg.sin(i * m.time)) ^ 2 / 2)
    local contact = m:contact{ shape, surface, friction = 0.3, restitution = 0 }
    sum, load = sum + body.x, load + i * contact.force
  end
  return m, sum, load, speed
end

describe("lasting contact", function()
  it("shifts the load of a sliding crate to its leading feet", function()
    local mu, heading = 0.4, { 0.6, 0.8 }
    local m, body, feet = crate({ 5 * heading[1], 5 * heading[2], 0 }, mu)
    for _, method in ipairs{ "dop853", "radau" } do
      local run = m:run{ duration = 2, integrator = lg.integrator[method]{} }
      local x, y = mu * 0.1 * heading[1] / 0.3, mu * 0.1 * heading[2] / 0.2
      for i, share in ipairs{ x + y, x - y, y - x, -x - y } do
        near(g * (1 + share) / 4, run:at(1e-6, feet[i].force), 1e-5)
        near(g / 4, run:final(feet[i].force), 1e-7)
      end
      near(25 / (2 * mu * g), run:final(lg.hypot(body.x, body.y)), 1e-4)
    end
  end)

  it("takes friction into the normal force of a rod that is pushed along", function()
    local m, floor = rig.room(2)
    local mu, slope = 0.5, 0.75
    local tip = m:particle{ mass = 1, position = { 0.8, 0.1 } }
    m:rod{ lg.vec(m.time, 0.7), tip }
    local contact = m:contact{ tip:circle{ radius = 0.1 }, floor, friction = mu, restitution = 0 }
    near(g / (1 - mu * slope), m:run{ duration = 1 }:at(0.5, contact.force), 1e-10)
  end)

  it("keeps the energy in a trough whose gap calls a function", function()
    local m = lg.model{ gravity = { 0, -g } }
    local trough = lg.spline({ -2, -1, 0, 1, 2 }, { 2, 0.5, 0, 0.4, 2 })
    local bead = m:particle{ mass = 1, position = { -1, 0.5 } }
    m:impact{ gap = bead.y - trough(bead.x), restitution = 0 }
    local run = m:run{ duration = 10 }
    near({ 0, 0 }, { run:drift(m:energy()), run:final(bead.y - trough(bead.x)) }, 1e-6)
  end)

  it("ends at a brief peak of the load, between steps that see no motion", function()
    local m = lg.model()
    local x = m:coordinate{ name = "x" }
    m:lagrangian(lg.ddt(x) ^ 2 / 2)
    m:force(x, ((1 - lg.cos(m.time)) / 2) ^ 40)
    m:friction{ lg.ddt(x), limit = 0.9 }
    local slip = m:run{ duration = 2 * math.pi }:final(x)
    for turns = 3, 60, 4 do
      near(turns * slip, m:run{ duration = 2 * math.pi * turns }:final(x), 1e-8)
    end
  end)

  it("meets a plane that turns up to a ball far from its pivot", function()
    local m = lg.model()
    local arm = m:body{ mass = 1, inertia = 1 }
    m:constraint(lg.vec(arm.x - 5 * m.time, arm.y))
    m:constraint(arm.angle - 0.001 * m.time)
    local ball = m:particle{ mass = 1, position = { 1000, 1 } }
    m:contact{ ball:circle{ radius = 0.1 }, arm:plane{ normal = { 0, 1 } }, restitution = 1 }
    local t = m:run{ duration = 2 }.impacts[1].time
    near(0.1, math.cos(0.001 * t) - (1000 - 5 * t) * math.sin(0.001 * t), 1e-8)
  end)
end)

describe("the programs of lasting contact", function()
  it("give the same bits in a replay, in a second run and with other samples", function()
    local m, sum, load = belt(4)
    local function run_with(samples)
      return m:run{ duration = 20, samples = samples, native = false }
    end
    local run = run_with(61)
    for i = 1, 40 do -- each tolerance has programs of its own, which push out the first run's
      m:run{ duration = 0.01, integrator = lg.integrator.dop853{ tolerance = i * 1e-11 } }
    end
    local times, places, loads = run:series(m.time), run:series(sum), run:series(load)
    for i = 1, 20 do
      local k = i * 23 % #times + 1
      assert.same({ places[k], loads[k] }, rig.read(run, { sum, load }, times[k]))
    end
    assert.equal(run:final(sum), run_with(2):final(sum))
  end)

  it("give the same bits in machine code and in threads #once", function()
    local m, sum, _, speed = belt(1)
    local speeds = { 0.2, 3, 4, 5 }
    local sweep = m:sweep{ over = { { speed, speeds } }, measure = { sum = sum }, duration = 60,
                           threads = 2 }
    for i, value in ipairs(speeds) do
      for _, native in ipairs{ false, true } do
        local run = m:run{ duration = 60, set = { [speed] = value }, native = native }
        assert.equal(run:final(sum), sweep:get("sum", i))
      end
    end
  end)
end)
