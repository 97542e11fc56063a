-- Sensitivities and Lyapunov exponents against closed forms. sensitivity_spec.lua has differences.
local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"
local support = require "tests.support"

local near, raises, slope, ddt = mechanics.near, support.raises, lg.sensitivity, lg.ddt
local sin, cos, sqrt, exp, g = math.sin, math.cos, math.sqrt, math.exp, 9.81

-- x'' + c x' + k x = 0
local function oscillator(stiffness, damping, start)
  local m = lg.model()
  local k, c = m:parameter{ value = stiffness }, m:parameter{ value = damping or 0 }
  local x = m:coordinate{ name = "x", value = start or 1, rate = 0 }
  m:lagrangian(ddt(x)^2 / 2 - k * x^2 / 2)
  m:dissipation(c * ddt(x)^2 / 2)
  return m, x, k, c
end

local function drop(m, height, restitution)
  local y = m:coordinate{ value = height, rate = 0 }
  m:lagrangian(ddt(y)^2 / 2 - g * y)
  return y, m:impact{ gap = y, restitution = restitution }
end

describe("a sensitivity", function()
  it("is to a variable, and not to a plain number", function()
    raises(function() slope(1, 2) end, "a sensitivity is to a parameter")
  end)

  for name, options in pairs{ dop853 = {}, radau = { tolerance = 1e-9 }, taylor = {} } do
    it("follows a body that a growing force lifts from rest, under " .. name, function()
      local m = lg.model()
      local rate, pressed = m:parameter{ value = 5 }, m:state{ value = 0 }
      local y, floor = drop(m, 0, 0)
      m:force(y, rate * m.time)
      m:rate(pressed, floor.force)
      local run = m:run{ duration = 3, integrator = lg.integrator[name](options) }
      local flight = 3 - g / 5 -- y = rate flight^3 / 6, and pressed = g^2 / (2 rate)
      near(flight^3 / 6 + flight^2 * g / 10, run:final(slope(y, rate)), 1e-6)
      near(-g^2 / 50, run:final(slope(pressed, rate)), 1e-6)
    end)
  end

  it("follows a state that stops sliding on a switch", function()
    local m = lg.model()
    local rate, x = m:parameter{ value = 0.5 }, m:state{ value = 0.1 }
    m:rate(x, rate * m.time - lg.sign(x)) -- x = rate (t - 1 / rate)^2 / 2, after t = 2
    near(2.5, m:run{ duration = 3 }:final(slope(x, rate)), 1e-6)
  end)

  it("follows a mass that friction written with sign holds at first", function()
    local m = lg.model()
    local limit, x = m:parameter{ value = 1 }, m:coordinate{ value = 0, rate = 0 }
    m:lagrangian(ddt(x)^2 / 2)
    m:force(x, m.time - limit * lg.sign(ddt(x))) -- x = (t - limit)^3 / 6
    near(-2, m:run{ duration = 3 }:final(slope(x, limit)), 1e-6)
  end)

  it("follows the exponent of a power whose base is zero", function()
    local m = lg.model()
    local n, s = m:parameter{ value = 2.5 }, m:state{ value = 0 }
    m:rate(s, lg.max(m.time - 1, 0)^n) -- s(2) = 1 / (n + 1)
    near(-1 / 3.5^2, m:run{ duration = 2 }:final(slope(s, n)), 1e-7)
  end)
  for name, options in pairs{ dop853 = {}, radau = { tolerance = 1e-9 }, taylor = {},
                              rk4 = { step = 2e-3 } } do
    it("follows an oscillator under " .. name, function()
      local m, x, k = oscillator(4)
      local run = m:run{ duration = 10, integrator = lg.integrator[name](options) }
      near(-2.5 * sin(20), run:final(slope(x, k)), 1e-7)
      near(cos(6.6), run:at(3.3, slope(x, x)), 1e-7)
    end)
  end

  it("swings about a model at rest, whose own steps are long", function()
    local m, x = oscillator(400, 0, 0)
    local run = m:run{ duration = 50 }
    assert.is_true(run.stats.steps < 30)
    near(cos(1000), run:final(slope(x, x)), 1e-7)
  end)

  it("takes stiff steps with a stiff method", function()
    local m = lg.model()
    local a, s = m:parameter{ value = 2 }, m:state{ value = 0 }
    m:rate(s, -1e9 * (s - lg.sin(a * m.time)))
    local run = m:run{ duration = 10, integrator = lg.integrator.radau{ tolerance = 1e-8 } }
    near(10 * cos(20), run:final(slope(s, a)), 1e-6)
    near(0, run:final(slope(s, s)), 1e-8)
  end)

  it("runs backward, through an elastic bounce", function()
    local m = lg.model()
    local y = drop(m, 1, 1)
    local fall = sqrt(2 / g)
    near(2 * 0.7 / fall - 3, m:run{ duration = -0.7 }:final(slope(y, y)), 1e-9)
  end)

  it("is read as a series, by reductions and in plots", function()
    local m, x, k = oscillator(1)
    local run, by_k = m:run{ duration = 2 * math.pi, samples = 5 }, slope(x, k)
    near(3 * math.pi / 4, run:series(by_k)[4], 1e-8)
    near(1, run:max(slope(x, ddt(x))), 1e-8)
    near(0.5, run:mean(by_k), 1e-8)
    near(0, run:max(slope(m:energy(), k) - 0.5), 1e-8)
    local path = support.folder() .. "/slope.svg"
    run:plot{ by_k, output = path }
    assert.matches("sensitivity", support.read(path))
  end)

  it("follows a firing, on both of its sides", function()
    local m = lg.model()
    local y, floor = drop(m, 1, 0.5)
    m:event{ when = y - 0.5, once = true }
    local run = m:run{ duration = 1 }
    local speed = sqrt(2 * g)
    near(1 / sqrt(g), run.events[1]:before(slope(m.time, y)), 1e-9)
    near(-g / speed, run.impacts[1]:before(slope(ddt(y), y)), 1e-9)
    near(g / speed / 2, run.impacts[1]:after(slope(ddt(y), y)), 1e-9)
    near(2 / speed, run.impacts[2]:before(slope(m.time, y)), 1e-9)
    local sweep = m:sweep{ over = { { y, { 1, 4 } } }, duration = 1,
                           measure = { late = { slope(m.time, y), at = floor } } }
    near(1 / speed / 2, sweep:get("late", 2)[1], 1e-9)
  end)

  it("is zero once the bouncing has died out", function()
    local m = lg.model()
    local e = m:parameter{ value = 0.5 }
    local y = drop(m, 1, e)
    local run = m:run{ duration = 3 }
    near(0, run:final(slope(y, e)), 1e-12)
    near(0, run:final(slope(ddt(y), y)), 1e-12)
  end)

  it("gives impacts at one instant their own delays, if the bodies are apart", function()
    local m = lg.model()
    local a, b = drop(m, 1, 1), drop(m, 1, 0.5)
    local run = m:run{ duration = 0.7 }
    near(2 * 0.7 / sqrt(2 / g) - 3, run:final(slope(a, a)), 1e-9)
    near(0, run:final(slope(b, a)), 1e-12)
  end)

  it("follows a box that lands flat, unless it is tilted", function()
    local m = lg.model{ gravity = { 0, -g } }
    local box = m:body{ mass = 1, inertia = 0.1, position = { 0, 1.2 } }
    local floor = m.ground:plane{ point = { 0, 0 }, normal = { 0, 1 } }
    m:contact{ box:box{ width = 1, height = 0.4 }, floor, restitution = 1 }
    local run = m:run{ duration = 0.7 }
    near(2 * 0.7 / sqrt(2 / g) - 3, run:final(slope(box.y, box.y)), 1e-8)
    raises(function() run:final(slope(box.y, box.angle)) end, "t = 0.4515", "coincide")
    near(0, run:at(0.4, slope(box.y, box.angle)), 1e-12)
  end)

  it("goes on through the legs of a run, whose settings are plain numbers", function()
    local m, x, k = oscillator(1)
    local run = m:run{ duration = 1 }
    near(cos(1), run:final(slope(x, x)), 1e-9)
    run:extend(1, { set = { [ddt(x)] = 0, [k] = 4 } })
    near(cos(1) * cos(2), run:final(slope(x, x)), 1e-9)
    near(-sin(1) / 2 * cos(2), run:final(slope(x, k)), 1e-9)
  end)

  it("is read from a run whose model has since changed", function()
    local m, x, k = oscillator(1)
    local run = m:run{ duration = 1 }
    m:force(x, 3)
    m:set(k, 9)
    near(-sin(1) / 2, run:final(slope(x, k)), 1e-9)
  end)

  it("leaves a chaotic motion with contact as it is, in any thread", function()
    local m = lg.model{ gravity = { 0, -g } }
    local mass = m:parameter{ value = 1 }
    local a = m:particle{ mass = mass, position = { 1, 0 } }
    local b = m:particle{ mass = 1, position = { 1.5, 1 } }
    m:rod{ { 0, 0 }, a }
    m:rod{ a, b }
    m:impact{ gap = b.y + 1.6, restitution = 0.6, friction = 0.1, slip = b.velocity.x }
    local by_mass, masses = slope(b.x, mass), { 1, 2, 3, 4, 5, 6, 7, 8, 9 }
    local sweep = m:sweep{ over = { { mass, masses } }, duration = 6, threads = 2,
                           measure = { x = b.x, by_mass = by_mass } }
    for _, value in ipairs(masses) do
      local run = m:run{ duration = 6, set = { [mass] = value } }
      assert.equal(run:final(b.x), sweep:get("x", value))
      assert.equal(run:final(by_mass), sweep:get("by_mass", value))
    end
  end)
end)

describe("where no derivative exists, the error names", function()
  it("a graze", function()
    local m, x = oscillator(1)
    m:event{ name = "brink", when = x + 1 - 1e-9, action = { set = { [ddt(x)] = 1 } } }
    local run = m:run{ duration = 4 }
    raises(function() run:final(slope(x, x)) end, "t = 3.14", "grazes 'brink'")
    near(cos(3), run:at(3, slope(x, x)), 1e-8)
  end)

  it("a grazing impact", function()
    local m, x = oscillator(1)
    m:impact{ name = "wall", gap = x + 1 - 1e-9, restitution = 1 }
    raises(function() m:run{ duration = 4 }:final(slope(x, x)) end, "t = 3.14", "grazes 'wall'")
  end)

  it("a function that sets a value, but not one that only reads", function()
    local m, x = oscillator(1)
    m:event{ when = m.time - 1, action = function(now) now:get(x) end }
    m:event{ name = "kick", when = m.time - 2, action = function(now) now:set(x, 0) end }
    local run = m:run{ duration = 3 }
    near(cos(1.5), run:at(1.5, slope(x, x)), 1e-9)
    raises(function() run:final(slope(x, x)) end, "t = 2,", "'kick'")
  end)

  it("a method that steps over contacts or switches", function()
    local m = lg.model()
    local y = drop(m, 1, 0.5)
    local run = m:run{ duration = 1, integrator = lg.integrator.moreau{ step = 1e-2 } }
    raises(function() run:final(slope(y, y)) end, "moreau")
    m:force(y, lg.sign(y - 0.5))
    run = m:run{ duration = 1, integrator = lg.integrator.rk4{ step = 1e-2 } }
    raises(function() run:final(slope(y, y)) end, "rk4", "switches")
  end)

  it("a growth beyond all numbers", function()
    local m, x = oscillator(-100, 0, 0)
    raises(function() m:run{ duration = 100 }:final(slope(x, x)) end, "range of numbers")
  end)

  it("a sensitivity in the wrong place", function()
    local m, x, k = oscillator(1)
    local by_k = slope(x, k)
    raises(function() m:potential(by_k) end, "sensitivity")
    raises(function() m:event{ when = x, action = { set = { [x] = by_k } } } end, "sensitivity")
    raises(function() m:rate(m:state{ value = 0 }, by_k) end, "sensitivity")
    raises(function() m:value(by_k) end, "sensitivity")
    raises(function() m:linearize{ outputs = { by_k } } end, "sensitivity")
    raises(function() m:modes()[1]:shape(by_k) end, "sensitivity")
    raises(function() ddt(by_k) end, "sensitivity")
    raises(function() slope(by_k, k) end, "sensitivity")
    raises(function() slope(x, m.time) end, "parameter")
  end)
end)

describe("the two linearizations", function()
  it("agree on a particle that slides with friction", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local p = m:particle{ mass = 2, position = { 0.3, 0.2, 0.1 }, velocity = { 1, -2, 0 } }
    m:spring{ p, { 1, 2, 3 }, stiffness = 2, length = 1, damping = 0.4 }
    m:contact{ p:sphere{ radius = 0.1 },
               m.ground:plane{ point = { 0, 0, 0 }, normal = { 0, 0, 1 } },
               friction = 0.3 }
    local states = { p.x, p.y, p.velocity.x, p.velocity.y }
    local A, run = m:linearize{ states = states }.A, m:run{ duration = 0.01 }
    for i = 3, 4 do
      for j, state in ipairs(states) do
        assert.is_true(math.abs(A[i][j]) > 1e-3)
        near(A[i][j], run:at(0, slope(ddt(states[i]), state)), 1e-9)
      end
    end
  end)
end)

describe("Lyapunov exponents", function()
  it("of an equilibrium are its eigenvalues", function()
    local m, _, _, c = oscillator(4, 5, 0)
    local exponents = m:lyapunov{ duration = 30, from = 10 }
    near(-1, exponents[1], 1e-8)
    near(-4, exponents[2], 1e-8)
    local sweep = m:sweep{ over = { { c, { 8.5 } } }, duration = 30,
                           measure = { fast = { lyapunov = 2, from = 10 } } }
    near(-8, sweep:get("fast", 1), 1e-8)
  end)

  it("have the same bits in machine code #slow", function()
    local m = require("tests.bench.models").pendulum_of_rods(2, 2)
    local interpreted = m:lyapunov{ duration = 5, native = false }
    assert.same(interpreted, m:lyapunov{ duration = 5, native = true })
  end)

  it("are found with a stiff method", function()
    local m = oscillator(100, 101)
    local exponents = m:lyapunov{ duration = 3, from = 1, integrator = lg.integrator.radau() }
    near(-1, exponents[1], 1e-5)
    near(-100, exponents[2], 1e-3)
  end)

  it("of a top on a joint are six, and keep the volume", function()
    local m = lg.model{ dimension = 3, gravity = { 0, 0, -g } }
    local top = m:body{ mass = 1, inertia = { 0.1, 0.2, 0.25 }, position = { 0.5, 0, 0 },
                        angular_velocity = { 3, 1, 2 } }
    m:spherical{ { 0, 0, 0 }, top:point{ -0.5, 0, 0 } }
    local exponents = m:lyapunov{ duration = 200 }
    assert.equal(6, #exponents)
    for k = 1, 3 do near(0, exponents[k] + exponents[7 - k], 0.05) end
  end)

  it("lose a factor of the restitution squared at each bounce", function()
    local m = lg.model()
    drop(m, 1, 0.9)
    local exponents = m:lyapunov{ duration = 2 }
    near(0.9^6, exp(2 * (exponents[1] + exponents[2])), 1e-9)
  end)

  it("are infinite where friction wipes a direction out", function()
    local m, x = oscillator(1)
    m:friction{ ddt(x), limit = 0.12 }
    local exponents = m:lyapunov{ duration = 20 }
    near(0, exponents[1], 0.2)
    assert.equal(-math.huge, exponents[2])
  end)

  it("are those of rolling, once a disc has stopped bouncing", function()
    local m = lg.model{ gravity = { 0, -g } }
    local disc = m:body{ mass = 1, inertia = 0.005, position = { 0, 0.2 } }
    m:contact{ disc:circle{ radius = 0.1 }, m.ground:plane{ point = { 0, 0 }, normal = { 0, 1 } },
               restitution = 0.2, friction = 0.8 }
    m:force(disc.x, 1 - 3 * disc.x - 4.5 * disc.velocity.x) -- on a mass of 1.5
    local exponents = m:lyapunov{ duration = 40, from = 20 }
    for k, expected in ipairs{ 0, -1, -2 } do
      near(expected, exponents[k], 1e-6)
      assert.equal(-math.huge, exponents[k + 3])
    end
  end)

  it("forget what was wiped out before the average began", function()
    local m, x, k = oscillator(2, 3, 0)
    m:impact{ gap = x, restitution = 0 }
    m:force(x, lg.min(m.time - 1, 1)) -- it leaves the stop at t = 1, for good
    local exponents = m:lyapunov{ duration = 40, from = 20 }
    near(-1, exponents[1], 1e-6)
    near(-2, exponents[2], 1e-6)
    local sweep = m:sweep{ over = { { k, { 2 } } }, duration = 40, measure = {
      early = { lyapunov = 2, from = 0.5 }, late = { lyapunov = 2, from = 20 } } }
    assert.equal(-math.huge, sweep:get("early", 1))
    near(-2, sweep:get("late", 1), 1e-6)
  end)

  it("refuse a count or a time that the motion does not have", function()
    local m = oscillator(1)
    raises(function() m:lyapunov{ duration = 1, count = 3 } end, "2 Lyapunov exponents")
    raises(function() m:lyapunov{ duration = 1, from = 1 } end, "'from'")
    m:event{ when = m.time - 1, action = "stop" }
    raises(function() m:lyapunov{ duration = 3, from = 2 } end, "ended before")
  end)
end)
