local lg = require "lagrange"
local support = require "tests.support"

-- A mass on a line, and its velocity.
local function slider(mass, position, velocity)
  local m = lg.model()
  local x = m:coordinate{ name = "x", value = position, rate = velocity }
  m:lagrangian(mass * lg.ddt(x)^2 / 2)
  return m, x, lg.ddt(x)
end

describe("pacejka", function()
  local pacejka = lg.plugin("tyre").pacejka

  it("is odd, starts with the slope B C D, and peaks at D", function()
    assert.equal(-pacejka(0.1, 10, 1.9, 4000, 0.97), pacejka(-0.1, 10, 1.9, 4000, 0.97))
    assert.near(10 * 1.9 * 4000, pacejka(1e-9, 10, 1.9, 4000, 0.97) / 1e-9, 1e-6)
    assert.near(4000, pacejka(math.tan(math.pi / 2 / 1.9) / 10, 10, 1.9, 4000, 0), 1e-9)
  end)

  it("has the first and second derivatives of the formula written out", function()
    local m, p = lg.model(), {}
    for i, value in ipairs({ 0.13, 10, 1.9, 1.2, 0.7 }) do
      p[i] = m:parameter{ value = value }
    end
    local u = p[2] * p[1]
    local miss = pacejka(p[1], p[2], p[3], p[4], p[5])
      - p[4] * lg.sin(p[3] * lg.atan(u - p[5] * (u - lg.atan(u))))
    assert.near(0, m:value(miss), 1e-14)
    for i = 1, 5 do
      assert.near(0, m:value(lg.diff(miss, p[i])), 1e-13)
      for j = 1, 5 do
        assert.near(0, m:value(lg.diff(lg.diff(miss, p[i]), p[j])), 1e-12)
      end
    end
  end)
end)

describe("hunt_crossley", function()
  local hunt_crossley = lg.plugin("compliant").hunt_crossley

  it("without damping, reaches Hertz's depth and keeps the energy", function()
    local m, x, v = slider(2, 0.1, -1)
    local contact = hunt_crossley(m, { gap = x, stiffness = 1e5 })
    -- d^1.5 has no second derivative at the touch, which costs the integrator its order there.
    local run = m:run{ duration = 0.3, integrator = lg.integrator.dop853{ tolerance = 1e-12 } }
    local depth = (2.5 * 1 / 1e5)^(1 / 2.5) -- k d^2.5 / 2.5 = m v^2 / 2
    assert.near(depth, run:max(contact.depth), 1e-8)
    assert.near(1e5 * depth^1.5, run:max(contact.force), 1e-4)
    assert.near(1, run:final(v), 1e-7)
    assert.near(0, run:drift(m:energy()), 1e-7)
  end)

  it("rebounds as its first integral says, whatever the stiffness", function()
    -- m u du / (1 + c u) = -k d^n dd, so c u - log(1 + c u) is the same going in and coming out.
    local function integral(closing)
      return 0.4 * closing - math.log(1 + 0.4 * closing)
    end
    for _, stiffness in ipairs({ 1e4, 1e7 }) do
      local m, x, v = slider(2, 0.1, -1)
      hunt_crossley(m, { gap = x, stiffness = stiffness, damping = 0.4 })
      local rebound = m:run{ duration = 0.5 }:final(v)
      assert.is_true(rebound > 0)
      assert.near(integral(1), integral(-rebound), 1e-7)
    end
  end)

  it("never pulls", function()
    local m, x = slider(1, -0.01, 5)
    assert.equal(0, m:value(hunt_crossley(m, { gap = x, stiffness = 1e5, damping = 1 }).force))
  end)
end)

describe("lugre", function()
  local lugre = lg.plugin("compliant").lugre

  it("settles on the Stribeck curve at a steady slip", function()
    for _, speed in ipairs({ 0.05, -0.2 }) do
      local m, x, v = slider(1, 0, speed)
      local driver = m:constraint(x - speed * m.time)
      local friction = lugre(m, { slip = v, stiffness = 1e3, sliding = 1, static = 1.5,
                                  stribeck_speed = 0.1, damping = 3, viscous = 0.4 })
      local run = m:run{ duration = 1 }
      local steady = lg.sign(speed) * (1 + 0.5 * math.exp(-(speed / 0.1)^2))
      assert.near(steady / 1e3, run:final(friction.deflection), 1e-10)
      assert.near(-steady - 0.4 * speed, run:final(friction.force), 1e-7)
      assert.near(steady + 0.4 * speed, run:final(driver.multiplier), 1e-7)
    end
  end)
end)

describe("bdf", function()
  if not support.has_bdf then
    pending("needs SUNDIALS 6 or 7")
    return
  end
  lg.plugin("bdf")

  local function bdf(tolerance)
    return lg.integrator.bdf{ tolerance = tolerance }
  end

  it("takes few steps on a stiff spring", function()
    -- x'' + (a + 1) x' + a x = 0 has the rates 1 and a.
    local a = 1e6
    local m, x, v = slider(1, 1, 0)
    m:force(x, -a * x - (a + 1) * v)
    local run = m:run{ duration = 5, integrator = bdf(1e-8) }
    assert.is_true(run.stats.steps < 1000, run.stats.steps)
    for _, t in ipairs({ 0.01, 1.234, 5 }) do
      assert.near(a / (a - 1) * math.exp(-t), run:at(t, x), 1e-6)
    end
  end)

  it("gains accuracy with its tolerance, forward and backward", function()
    local m, x = slider(1, 1, 0)
    m:potential(x^2 / 2)
    for _, tolerance in ipairs({ 1e-6, 1e-10 }) do
      for _, duration in ipairs({ 3, -3 }) do
        local run = m:run{ duration = duration, integrator = bdf(tolerance) }
        assert.near(math.cos(3), run:final(x), 100 * tolerance)
      end
    end
  end)

  it("holds a constraint, and replays to the same bits", function()
    local m = lg.model{ gravity = { 0, -9.81 } }
    local bob = m:particle{ mass = 1, position = { 1, 0 } }
    local rod = m:rod{ m.ground, bob }
    local run = m:run{ duration = 5, samples = 11, integrator = bdf(1e-10) }
    assert.near(0, run:drift(rod.residual), 1e-11)
    assert.near(3 * 9.81, run:max(rod.tension), 1e-5)
    assert.equal(run:series(bob.x)[8], run:at(3.5, bob.x))
  end)

  it("starts afresh after each impact", function()
    local m, x = slider(1, 1, 0)
    m:force(x, -2)
    m:impact{ gap = x }
    local run = m:run{ duration = 6, integrator = bdf(1e-10) }
    assert.equal(3, #run.impacts)
    assert.near(5, run.impacts[3].time, 1e-7)
  end)

  it("checks its options", function()
    support.raises(function() lg.integrator.bdf{ max_order = 6 } end, "max_order")
  end)
end)
