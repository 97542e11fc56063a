local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"
local raises = require("tests.support").raises
local near, worst, bar, at = mechanics.near, mechanics.worst, mechanics.bar, mechanics.at
local sin, cos, pi = math.sin, math.cos, math.pi

local g = 9.81

describe("a planar joint between two unlike bodies", function()
  local place, axis = { 1.3, 0.4 }, { 3, 1 }
  -- Each gives the joint, the freedoms that it leaves, and something that it keeps constant.
  local joints = {
    rod = function(m, a, b)
      local from, to = a:point{ 0.2, 0.1 }, b:point{ -0.3, 0.2 }
      return m:rod{ from, to }, 2, (to - from):norm()
    end,
    revolute = function(m, a, b)
      local joint = m:revolute{ at(m, a, place), at(m, b, place) }
      return joint, 1, joint.angle - (b.angle - a.angle)
    end,
    prismatic = function(m, a, b)
      return m:prismatic{ at(m, a, place), at(m, b, place), axis = axis }, 1, b.angle - a.angle
    end,
    slot = function(m, a, b)
      local joint = m:slot{ at(m, a, place), at(m, b, place), axis = axis }
      return joint, 2, a:to_local(joint.b).x - joint.offset * 3 / math.sqrt(10)
    end,
    weld = function(m, a, b)
      return m:weld{ a, b }, 0, a:to_local(b:point{ 1, 1 }).y
    end,
    on_curve = function(m, a, b)
      local start = m:value(a:to_local(place))
      local function curve(s) return a:point(lg.vec(s, s^2) + start) end
      local joint = m:on_curve{ at(m, b, place), curve = curve }
      return joint, 2, a:to_local(joint.a).y - joint.parameter^2
    end,
  }

  for name, join in pairs(joints) do
    it("closes Newton's and Euler's equations: " .. name, function()
      local m = lg.model{ gravity = { 1, -g } }
      local a = m:body{ mass = 2, inertia = 0.3, position = { 0.5, 0.2 }, angle = 0.4,
                        angular_velocity = 1.5 }
      local b = m:body{ mass = 0.7, inertia = 0.11, position = { 1.9, 0.1 }, angle = -1.1 }
      local pivot = m:revolute{ { 0.1, 0.3 }, at(m, a, { 0.1, 0.3 }) }
      local joint, freedoms, kept = join(m, a, b)
      assert.same({ 1 + freedoms, 0 }, { m:degrees_of_freedom() })

      local run = m:run{ duration = 1, samples = 21 }
      mechanics.closes(run, a, 0.3, { pivot, joint }, 1e-9)
      mechanics.closes(run, b, 0.11, { pivot, joint }, 1e-9)
      near({ 0, 0 }, { run:drift(kept), worst(run, joint.residual) }, 1e-9)
      near(0, run:drift(m:energy()), 1e-7)
      -- What the ground gives is all that changes the momentum, apart from the weight.
      near(0, worst(run, lg.ddt(m:momentum()) - 2.7 * m.gravity + pivot:force(m.ground)), 1e-9)
      near(0, worst(run, joint:force(m.ground)) + worst(run, joint:torque(m.ground)), 1e-9)
    end)
  end
end)

describe("a reaction", function()
  it("moves to any point and frame: a cantilever", function()
    local m = lg.model{ gravity = { 0, -g } }
    local beam, root, tip = bar(m, 2, { 1, 1 }, { 4, 5 })
    local wall, weight = m:weld{ { 1, 1 }, root }, 2 * g
    near({ 0, weight }, m:value(wall:force(beam)), 1e-12)
    near({ 0.8 * weight, 0.6 * weight }, m:value(wall:force(beam, beam)), 1e-12)
    near({ 1.5 * weight, 0, -1.5 * weight },
      { m:value(wall:torque(root)), m:value(wall:torque(beam)), m:value(wall:torque(tip)) }, 1e-12)
    near({ -1.5 * weight, -2.5 * weight },
      { m:value(wall:torque{ 1, 1 }), m:value(wall:torque(m.ground)) }, 1e-12)
  end)

  it("of a pin is its multipliers, which act on b", function()
    local m = lg.model{ gravity = { 3, -4 } }
    local body = m:body{ mass = 2, inertia = 1 }
    local pin = m:revolute{ m.ground, body }
    near({ -6, 8 }, { m:value(pin.multipliers[1]), m:value(pin.multipliers[2]) }, 1e-13)
    raises(function() return pin.multiplier end, "'multipliers'")
  end)

  it("needs a point that knows its body", function()
    local m = lg.model()
    local body = m:body{ name = "arm", mass = 1, inertia = 1 }
    local loose = body:point{ 1, 0 } + { 0, 1 }
    raises(function() m:revolute{ { 1, 1 }, loose } end, "'b'", "'arm'")
    raises(function() m:revolute{ m.ground, body }:torque(loose) end, "point")
  end)
end)

describe("a rod's residual", function()
  it("is the error of its length", function()
    local m = lg.model()
    local rod = m:rod{ m.ground, m:particle{ mass = 1, position = { 3, 4 } }, length = 1 }
    near(4, m:value(rod.residual), 1e-15)
  end)
end)

describe("a gear", function()
  it("turns a rack, and a torque on a hinge drives both", function()
    local m = lg.model()
    local pinion = m:body{ mass = 1, inertia = 0.5, angle = 2 }
    local rack = m:body{ mass = 6, inertia = 1, position = { 0, -0.5 } }
    local hinge = m:revolute{ m.ground, pinion }
    local gear = m:gear{ hinge, m:prismatic{ { 0, -0.5 }, rack, axis = { 1, 0 } }, ratio = 0.5 }
    m:torque(hinge, 4)
    local run = m:run{ duration = 3 } -- the inertia at the hinge is 0.5 + 6 / 4
    near({ 9, 11, 4.5 },
      { run:final(hinge.angle), run:final(pinion.angle), run:final(rack.x) }, 1e-9)
    near({ 6, 0 }, run:final(gear:force(rack)), 1e-11)
  end)
end)

describe("a constraint on velocities", function()
  it("takes a spinning skate down a slope along a cycloid", function()
    local m, pull, spin = lg.model{ gravity = { 2, 0 } }, 2, 1.5
    local skate = m:body{ mass = 3, inertia = 1, angular_velocity = spin }
    local edge = m:knife_edge{ skate }
    local run, scale = m:run{ duration = 4 }, pull / (2 * spin^2)
    near({ scale * sin(6)^2, scale * (6 - sin(12) / 2) }, run:final(skate.position), 1e-8)
    near(2 * 3 * pull * sin(6), run:final(edge.multiplier), 1e-7)
  end)

  it("rolls a disc down a slope at two thirds of the free acceleration", function()
    local m = lg.model{ gravity = { 3, -8 } }
    local wheel = m:body{ mass = 2, inertia = 0.25, position = { 0, 0.5 } }
    local road = m:rolling{ wheel, radius = 0.5 }
    local run = m:run{ duration = 2 }
    near({ 4, -8 }, { run:final(wheel.x), run:final(wheel.angle) }, 1e-9)
    near({ -2, 16 }, run:final(road:force(wheel)), 1e-10)
    near(0, run:final(road:torque(road.b)), 1e-10)
  end)
end)

describe("a bead on a curve", function()
  local function cycloid(start)
    local m = lg.model{ gravity = { 0, -g } }
    local bead = m:particle{ mass = 1, position = { start + sin(start), 1 - cos(start) } }
    local function curve(s) return { s + lg.sin(s), 1 - lg.cos(s) } end
    return m, bead, m:on_curve{ bead, curve = curve, start = start }
  end

  it("reaches the bottom of a cycloid in the same time from any height", function()
    for _, start in ipairs{ 0.3, 2.5 } do
      local m, _, wire = cycloid(start)
      near(0, m:run{ duration = pi / math.sqrt(g) }:final(wire.parameter), 1e-8)
    end
  end)

  it("falls freely while the curve is disabled", function()
    local m, bead, wire = cycloid(pi / 2)
    near(1 - g / 2, m:run{ duration = 1, disable = { wire } }:final(bead.y), 1e-10)
  end)
end)

describe("a linkage", function()
  -- A parallelogram swings as a pendulum, and goes flat twice in each turn.
  local function parallelogram(size, crank_mass, coupler_mass, cranks, rate)
    local m = lg.model{ gravity = { 0, -g * size } }
    local coupler = bar(m, coupler_mass, { 0, -size }, { (cranks - 1) * 1.5 * size, -size })
    local crank
    for i = 0, cranks - 1 do
      local x, foot, tip = 1.5 * i * size
      crank, foot, tip = bar(m, crank_mass, { x, 0 }, { x, -size }, rate)
      m:revolute{ { x, 0 }, foot }
      m:revolute{ tip, at(m, coupler, { x, -size }) }
    end
    return m, crank, coupler
  end

  local function pendulum_angle(crank_mass, coupler_mass, cranks, rate, duration)
    local m = lg.model()
    local angle = m:coordinate{ value = -pi / 2, rate = rate }
    m:lagrangian((cranks * crank_mass / 3 + coupler_mass) * lg.ddt(angle)^2 / 2)
    m:potential((cranks * crank_mass / 2 + coupler_mass) * g * lg.sin(angle))
    return m:run{ duration = duration, integrator = lg.integrator.dop853{ tolerance = 1e-13 } }
      :final(angle)
  end

  local cases = {
    ["through its flat positions"] = { 1, 1, 2, 2 },
    ["with a redundant crank"] = { 1, 1, 2, 3 },
    ["with massless cranks"] = { 1, 0, 2, 2 },
    ["with a massless coupler"] = { 1, 1, 0, 2 },
    ["with a mass ratio of 1e9"] = { 1, 1e-5, 1e4, 2 },
    ["in micrometres"] = { 1e-6, 1e-15, 2e-15, 2 },
    ["in kilometres"] = { 1e3, 1e9, 2e9, 3 },
  }
  for name, case in pairs(cases) do
    it("turns as its pendulum does, " .. name, function()
      local size, crank_mass, coupler_mass, cranks = case[1], case[2], case[3], case[4]
      local m, crank, coupler = parallelogram(size, crank_mass, coupler_mass, cranks, 8.5)
      assert.same({ 1, cranks - 2 }, { m:degrees_of_freedom() })
      local run = m:run{ duration = 3 }
      near(pendulum_angle(crank_mass, coupler_mass, cranks, 8.5, 3), run:final(crank.angle), 1e-6)
      near(0, run:drift(coupler.angle), 1e-6)
    end)
  end

  it("is driven with no initial velocities: Whitworth's quick return", function()
    local m = lg.model{ gravity = { 0, -g } }
    local crank, foot, pin = bar(m, 1, { 0, 2 }, { 1, 2 })
    local lever, pivot = bar(m, 3, { 0, 0 }, { 2, 4 })
    m:revolute{ { 0, 2 }, foot }
    m:revolute{ m.ground, pivot }
    m:slot{ pivot, pin, axis = { 1, 0 } }
    local motor = m:constraint(crank.angle - 4 * m.time)
    local run = m:run{ duration = 2 }
    near(lg.atan(2 + sin(8), cos(8)), run:final(lever.angle), 1e-10)
    near({ pi / 3, 2 * pi / 3 }, { run:min(lever.angle), (run:max(lever.angle)) }, 1e-9)
    near(0, worst(run, 4 * motor.multiplier - lg.ddt(m:energy())), 1e-8)
  end)

  it("passes the switches of a load that follows its driven crank, at any speed", function()
    local m = lg.model()
    local speed, crank = m:parameter{ value = 1 }, m:body{ mass = 2, inertia = 0.004 }
    m:revolute{ m.ground, crank }
    local motor = m:constraint(crank.angle - speed * m.time)
    m:torque(crank, lg.ifelse(-lg.sin(crank.angle), -8, 0))
    for rpm = 100, 1000, 50 do
      local run = m:run{ duration = 60 / rpm, set = { [speed] = rpm * pi / 30 } }:extend(240 / rpm)
      near(4, run:mean(motor.multiplier), 1e-8)
    end
  end)

  it("names its parts and the time when it locks up", function()
    local m = lg.model()
    local slider = m:particle{ mass = 1, position = { 0.6, 0.8 } }
    m:rod{ m.ground, slider, name = "link" }
    m:constraint(slider.x - 0.6 - m.time / 10, { name = "ram" })
    raises(function() m:run{ duration = 5 } end, "link", "ram")
    near(4, m.last_run.end_time, 1e-3)
  end)
end)
