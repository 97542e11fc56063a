local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"
local motions = require "tests.support.motions"
local pendulums = require "tests.bench.models"
local support = require "tests.support"

local g, near = motions.g, mechanics.near

local function run(m, duration, step, order)
  local integrator = lg.integrator.symplectic{ step = step, order = order }
  -- The samples fall on the ends of steps.
  return m:run{ duration = duration, samples = 201, integrator = integrator, native = false }
end

-- Two tumbling bodies on a hinge with a spring, and a particle that hangs from one on a rod.
local function satellite()
  local m = lg.model{ dimension = 3 }
  local a = m:body{ mass = 2, inertia = { 1, 2, 2.5 }, velocity = { 0.1, 0, 0.2 },
                    angular_velocity = { 0.5, 1, -0.7 } }
  local b = m:body{ mass = 1, inertia = { 0.3, 0.2, 0.4 }, position = { 1, 0.5, 0 } }
  local hinge = m:revolute{ a:point{ 1, 0, 0 }, b:point{ 0, -0.5, 0 }, axis = { 1, 0, 0 } }
  m:rod{ a:point{ 0, 0, 1 }, m:particle{ mass = 0.2, position = { 0, 1, 1 } } }
  m:potential(hinge.angle^2)
  return m, hinge
end

describe("symplectic", function()
  local conservative = {
    { "a mass that varies", function() return pendulums.pendulum_in_angles(2, 0.8) end },
    { "rods", function() return pendulums.pendulum_of_rods(2, 0.8) end },
    { "redundant, massless links", function() return motions.parallelogram(3, 0) end },
    { "a spatial hinge", motions.door },
    { "a charge at half the speed of light", function()
      local m = lg.model()
      local x, y = m:coordinate{ value = 1 }, m:coordinate{ rate = 0.5 }
      local u, v = lg.ddt(x), lg.ddt(y)
      m:lagrangian(-lg.sqrt(1 - u^2 - v^2) + (1 + x^2 / 4) * (x * v - y * u) - (x^2 + y^2) / 2)
      return m
    end },
    { "lasting contact", function()
      local m = lg.model{ gravity = { 0, -g } }
      local bead = m:particle{ mass = 1, position = { 0.5, 0.25 } }
      m:impact{ gap = bead.y - bead.x^2 }
      return m
    end },
  }
  for _, case in ipairs(conservative) do
    it("has no drift of the energy with " .. case[1], function()
      local m = case[2]()
      local early, late = run(m, 20, 0.05):drift(m:energy()), run(m, 500, 0.05):drift(m:energy())
      assert.is_true(late < 1.5 * early, ("%g, then %g"):format(early, late))
    end)
  end

  -- Rounding at random gives about sqrt(230,000) epsilons; an iteration cut short gives 1.4e-12.
  it("does not drift by its rounding either #many", function()
    local m = motions.kepler()
    near(0, run(m, 200, 1 / 128, 6):drift(m:energy()), 3e-13)
  end)

  -- For one freedom, a symplectic map is one that keeps areas in the plane of q and p = M(q) v.
  it("keeps areas in phase space, in steps of any length", function()
    local m = lg.model()
    local q = m:coordinate{}
    local v = lg.ddt(q)
    m:lagrangian((1 + q^2) * v^2 / 2 + lg.cos(q) * (1 + lg.sin(m.time)))
    for _, order in ipairs({ 2, 4, 6 }) do
      local function map(q0, p0)
        local mapped = m:run{ duration = 2, set = { [q] = q0, [v] = p0 / (1 + q0^2) }, samples = 2,
                              integrator = lg.integrator.symplectic{ step = 0.5, order = order } }
        return mapped:final(lg.vec(q, (1 + q^2) * v))
      end
      local d = 1e-5
      local by_q, by_p = map(1 + d, 0.5) - map(1 - d, 0.5), map(1, 0.5 + d) - map(1, 0.5 - d)
      near(1, by_q:cross(by_p) / (2 * d)^2, 1e-8)
    end
  end)

  for _, order in ipairs({ 2, 4, 6 }) do
    it("keeps both momenta to rounding at order " .. order, function()
      local m, hinge = satellite()
      m:dissipation(0.1 * lg.ddt(hinge.angle)^2)
      local tumbled = run(m, 20, 0.1, order)
      for _, e in ipairs({ m:momentum(), m:angular_momentum() }) do
        near(0, mechanics.worst(tumbled, e - m:value(e)), 1e-11)
      end
    end)
  end

  it("retraces its steps", function()
    local m, hinge = satellite()
    m:set(run(m, 10, 0.1):snapshot())
    near(0, run(m, -10, 0.1):final(hinge.angle), 1e-11)
  end)

  it("is not disturbed by a state that only watches", function()
    local m, tip = pendulums.pendulum_of_rods(2, 0.8)
    local alone = run(m, 4, 0.02):final(tip)
    m:rate(m:state{}, tip.x^2)
    near(alone, run(m, 4, 0.02):final(tip), 1e-12)
  end)

  it("counts the turns of a fast hinge over a long run", function()
    local m = lg.model{ dimension = 3 }
    local wheel = m:body{ mass = 1, inertia = { 1, 1, 2 }, angular_velocity = { 0, 0, 10 } }
    local axle = m:revolute{ m.ground, wheel, axis = { 0, 0, 1 } }
    near(2000, run(m, 200, 0.1):final(axle.angle), 1e-8)
  end)

  it("passes singular positions", function()
    for rate = 7, 9 do
      local m, _, _, _, bar = motions.parallelogram(2, 1, rate)
      local turned = run(m, 2, 0.01, 4)
      near(0, turned:drift(bar.angle), 1e-8)
      near(0, turned:drift(m:energy()) / m:value(m:energy()), 1e-5)
    end
  end)

  it("keeps its branch from a start that is all but singular", function()
    local bar = require("tests.support.scenes").bar
    for k = 0, 40 do
      local m, angle = lg.model{ gravity = { 3, -g } }, math.pi / 2 + (-1)^k * 10^(-4 - k / 16)
      local pin = lg.vec(math.cos(angle), math.sin(angle))
      local crank, foot, tip = bar(m, lg.vec(0, 0), pin, 4)
      local _, top, slider = bar(m, pin, { 2 * pin.x, 0 }, -4)
      m:revolute{ { 0, 0 }, foot }
      m:revolute{ tip, top }
      m:constraint(slider.y)
      near(0, run(m, 0.2, 0.01 * (1 + k % 2)):drift(slider.x - 2 * lg.cos(crank.angle)), 1e-6)
    end
  end)

  it("runs on when a controlled motion has died down to rounding", function()
    local m = lg.model{ gravity = { 0, -g } }
    local bob, sum = m:particle{ mass = 1.3, position = { 0.3, -1 } }, m:state{}
    m:spring{ { 0, 0 }, bob, stiffness = 50, damping = 3 }
    m:force(bob, -2 * bob.velocity - lg.vec(2 * sum, 0))
    m:rate(sum, bob.x)
    near({ 0, -math.sqrt(1.09) - 1.3 * g / 50 }, run(m, 300, 0.04):final(bob.position), 1e-12)
  end)

  it("refuses an order that it does not have", function()
    for _, order in ipairs({ 0, 3, 4.5, 8 }) do
      local options = { step = 0.1, order = order }
      support.raises(function() lg.integrator.symplectic(options) end, "'order'", "even")
    end
  end)

  it("says when its step is too long", function()
    local m, _, angles = pendulums.pendulum_in_angles(2, 3)
    m:set(lg.ddt(angles[2]), 30)
    support.raises(function() run(m, 10, 1) end, "'step' is too long")
  end)
end)
