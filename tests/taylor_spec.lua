-- What is special to Taylor's method. integrator_spec.lua has what it shares with the others.
local lg = require "lagrange"
local machines = require "tests.support.machines"
local mechanics = require "tests.support.mechanics"

local near = mechanics.near

local function run(m, duration, tolerance, native)
  return m:run{ duration = duration, samples = 11, native = native or false,
                integrator = lg.integrator.taylor{ tolerance = tolerance } }
end

-- A step by series evaluates the equations twice, and one by dop853 at least twelve times.
local function by_series(r)
  return r.stats.evaluations < 4 * r.stats.steps + 40
end

describe("the series of", function()
  local functions = {
    product = function(u, w) return u * w * u end,
    quotient = function(u, w) return u / w + 1 / (u * w) end,
    powers = function(u, w) return u^-2.5 + w^20 / 1e6 + (u - 2)^-17 + w^u + 2^u end,
    roots = function(u, w) return u / lg.sqrt(w) / w + lg.sqrt(u) * lg.sqrt(w) end,
    atan = function(u, w) return lg.atan(u, w) + lg.atan(u) end,
    hypot = function(u, w) return lg.hypot(u, w) end,
    acosh = function(_, w) return lg.acosh(w) end,
    logistic = function(u, w) return lg.log(lg.exp(u) + lg.exp(w)) + 1 / (1 + lg.exp(u)) end,
  }
  for name in ("sin cos tan asin acos sinh cosh tanh exp log asinh atanh erf"):gmatch("%a+") do
    functions[name] = function(u) return lg[name](u) end
  end
  for name, f in pairs(functions) do
    it(name .. " is right", function()
      local m = lg.model()
      local e = f(0.5 + 0.3 * lg.sin(m.time), 1.6 + 0.4 * lg.cos(2 * m.time))
      local integral, change = m:state{}, m:state{}
      m:rate(integral, e)
      m:rate(change, lg.ddt(e))
      local r = run(m, 3)
      assert.is_true(by_series(r))
      near(r:final(e) - r:at(0, e), r:final(change), 2e-14)
      local other = m:run{ duration = 3, integrator = lg.integrator.dop853{ tolerance = 1e-14 } }
      near(other:final(integral), r:final(integral), 1e-12)
    end)
  end

  it("a spline goes from knot to knot", function()
    local m = lg.model()
    local s = m:state{}
    m:rate(s, lg.spline({ 0, 1, 2, 3, 4 }, { 0, 1, 8, 27, 64 })(m.time))
    local r = run(m, 4)
    near(64, r:final(s), 1e-13)
    assert.is_true(by_series(r))
  end)

  it("a reaction drives a state", function()
    local m = lg.model()
    local bob = m:particle{ mass = 2, position = { 1, 0 }, velocity = { 0, 3 } }
    local rod, sum = m:rod{ { 0, 0 }, bob }, m:state{}
    m:rate(sum, rod.tension * bob.x - lg.ddt(bob.velocity.x))
    local r = run(m, 5)
    near(9 * math.sin(15), r:final(sum), 1e-12)
    assert.is_true(by_series(r))
  end)
end)

describe("taylor", function()
  it("does not follow a root smoothly through its kink", function()
    local m = lg.model()
    local s, zero = m:state{}, m:parameter{ value = 0 }
    m:rate(s, lg.sqrt(lg.cos(m.time)^2 + zero))
    near(6, run(m, 3 * math.pi, 1e-12):final(s), 1e-9)
  end)

  it("feels a force whose series is zero at the start", function()
    local m = lg.model()
    local s = m:state{ value = 1 }
    m:rate(s, (m.time^10)^4 * 16^40)
    near(1 + 1 / 16 / 41, run(m, 1 / 16):final(s), 1e-14)
    local late = m:state{ value = 1 }
    m:rate(late, (m.time^10)^4 * lg.exp(-(40 * m.time)) * 40^41)
    local factorial = 1.0
    for k = 2, 40 do factorial = factorial * k end
    near(1, run(m, 16):final(late) / factorial, 1e-13)
  end)

  it("passes a position at which a row's whole gradient vanishes #many", function()
    for seed = 1, 30 do
      local draw = mechanics.generator(seed)
      local m = machines.isosceles(draw(-3, 3), draw(-9, 9))
      local r = run(m, 5)
      near(0, r:drift(m:energy()) / r:max(m:kinetic_energy()), 1e-7)
    end
  end)

  it("starts from the branch point of a power", function()
    local m = lg.model()
    local x = m:coordinate{ value = 0.1, rate = -1 }
    m:lagrangian(lg.ddt(x)^2 - 1e7 * lg.max(-x, 0)^2.5)
    near(1, run(m, 0.5):final(lg.ddt(x)), 1e-12)
  end)

  it("gives dop853 a step whose stages fly far off the joints", function()
    local m, cone = lg.model{ gravity = { 0, 0, -9.81 } }, math.pi / 3
    local spin, place = { 0, 0, math.sqrt(2 * 9.81) }, lg.vec(math.sin(cone), 0, -math.cos(cone))
    local fork = m:body{ mass = 0, inertia = { 0, 0, 0 }, angular_velocity = spin }
    local bob = m:body{ mass = 1, inertia = { 0, 0, 0 }, position = place, angular_velocity = spin }
    m:revolute{ { 0, 0, 0 }, fork, axis = { 0, 0, 1 } }
    m:revolute{ fork, bob:point(-place), axis = { 0, 1, 0 } }
    near(0, run(m, 5):drift(bob.z), 1e-11)
  end)

  it("integrates a spike that the time's rounding blurs", function()
    local m = lg.model()
    near(math.sqrt(math.pi), 1e4 * run(m, 16):integral(lg.exp(-((m.time - 7.3) / 1e-4)^2)), 1e-10)
  end)

  it("takes a state that switches on a reaction", function()
    local m = lg.model()
    local bob = m:particle{ mass = 1, position = { 1, 0 }, velocity = { 0, 1 } }
    local rod, sum = m:rod{ { 0, 0 }, bob }, m:state{}
    m:rate(sum, lg.abs(rod.tension * bob.x))
    near(4, run(m, 2 * math.pi, 1e-12):final(sum), 1e-9)
  end)

  it("takes a system that is too large for series", function()
    local m, first = lg.model(), nil
    for _ = 1, 300 do
      local x = m:coordinate{ value = 1 }
      m:lagrangian(lg.ddt(x)^2 / 2 - x^2 / 2)
      first = first or x
    end
    near(math.cos(3), run(m, 3):final(first), 1e-13)
  end)

  -- Brouwer's law. A bias would make the error a hundred times as large, and not ten.
  it("lets the energy's error grow only as the root of the time", function()
    local m = lg.model()
    local r = lg.vec(m:coordinate{ value = 1 }, m:coordinate{ rate = 1 })
    m:lagrangian(lg.ddt(r):dot(lg.ddt(r)) / 2 + 1 / r:norm())
    local early, late, count = 0, 0, 16
    for i = 1, count do
      local orbit = m:run{ duration = 5e3, times = { 0, 50, 5e3 },
                           set = { [lg.ddt(r.y)] = 0.9 + i / 200 },
                           integrator = lg.integrator.taylor{} }
      local energy = orbit:series(m:energy())
      early, late = early + (energy[2] - energy[1])^2, late + (energy[3] - energy[1])^2
    end
    near(0.5, math.log(late / early) / 2 / math.log(100), 0.2)
    near(0, math.sqrt(late / count), 1.5e-14)
  end)

  it("gives a sweep's members the bits of single runs", function()
    local m = lg.model{ gravity = { 0, -9.81 } }
    local push = m:parameter{ value = 0 }
    local bob = m:particle{ mass = 1, position = { 1, 0 } }
    m:rod{ { 0, 0 }, bob }
    m:force(bob, { push * lg.abs(lg.sin(m.time)) * bob.velocity:norm(), 0 })
    m:impact{ gap = bob.x + 0.5, restitution = 0.6 }
    local pushes, integrator = lg.linspace(-2, 2, 19), lg.integrator.taylor{ tolerance = 1e-12 }
    for _, native in ipairs{ false, true } do
      local sweep = m:sweep{ over = { { push, pushes } }, duration = 4, threads = 1,
                             native = native, integrator = integrator,
                             measure = { x = bob.x } }
      for i, value in ipairs(pushes) do
        local single = m:run{ duration = 4, set = { [push] = value }, native = false,
                              integrator = integrator }
        assert.equal(single:final(bob.x), sweep:get("x", i))
      end
    end
  end)
end)
