local lg = require "lagrange"
local contact = require "tests.support.contact"
local machines = require "tests.support.machines"
local scenes = require "tests.support.scenes"
local support = require "tests.support"

local g = 9.81

local bar = scenes.bar

-- Parallelograms in a row, which all lie flat twice a turn; and the pendulum that they amount to.
local function parallelograms(count, angle, spin)
  local m, arm = lg.model{ gravity = { 0, -g } }, lg.vec(math.cos(angle), math.sin(angle))
  local crank, last_tip
  for i = 0, count do
    local foot, tip
    crank, foot, tip = bar(m, lg.vec(i, 0), arm + { i, 0 }, spin)
    m:revolute{ { i, 0 }, foot }
    if last_tip then
      local _, left, right = bar(m, arm + { i - 1, 0 }, arm + { i, 0 })
      m:revolute{ last_tip, left }
      m:revolute{ tip, right }
    end
    last_tip = tip
  end
  local pendulum = lg.model()
  local theta = pendulum:coordinate{ value = angle, rate = spin }
  pendulum:lagrangian(((count + 1) / 3 + count) * lg.ddt(theta)^2 / 2
    - g * ((count + 1) / 2 + count) * lg.sin(theta))
  local exact = pendulum:run{ duration = 5, integrator = lg.integrator.dop853{ tolerance = 1e-13 } }
  return m, crank.angle, exact:final(theta)
end

describe("a start at a singular position", function()
  -- The crank turns at 2. The crossed branch would need more kinetic energy.
  local function flat(coupler_spin)
    local m = lg.model{ gravity = { 3, -g } }
    local crank, foot, tip = bar(m, lg.vec(0, 0), { 1, 0 })
    local coupler, left, right = bar(m, lg.vec(1, 0), { 3, 0 }, coupler_spin)
    local _, top, base = bar(m, lg.vec(3, 0), { 2, 0 })
    m:revolute{ { 0, 0 }, foot }
    m:revolute{ tip, left, name = "elbow" }
    m:revolute{ right, top }
    m:revolute{ base, { 2, 0 } }
    m:constraint(crank.angle - 2 * m.time)
    return m, coupler
  end

  it("takes the velocities left out from the branch of least kinetic energy", function()
    local m, coupler = flat()
    local run = m:run{ duration = 5 }
    assert.near(0, run:at(0, coupler.angular_velocity), 1e-10)
    assert.near(1 + math.cos(10), run:final(coupler.x), 1e-8)
    assert.near(0, run:max(lg.abs(coupler.angle)), 1e-8)
  end)

  it("follows the crossed branch when given its velocity", function()
    -- To second order, the loop closes for coupler rates w with w (w + 4) = 0.
    local m, coupler = flat(-4)
    assert.near(-4e-3, m:run{ duration = 1e-3 }:final(coupler.angle), 1e-7)
  end)

  it("finds the branch of several loops at once", function()
    local m, last_tip = lg.model{ gravity = { 0, -g } }, nil
    for i = 0, 5 do
      local crank, foot, tip = bar(m, lg.vec(i, 0), { i + 0.5, 0 })
      m:revolute{ { i, 0 }, foot }
      if last_tip then
        local _, left, right = bar(m, lg.vec(i - 0.5, 0), { i + 0.5, 0 })
        m:revolute{ last_tip, left }
        m:revolute{ tip, right }
      else
        m:constraint(crank.angle - 2 * m.time)
      end
      last_tip = tip
    end
    -- The six cranks' tips, and so the five couplers, all move at 1.
    local run = m:run{ duration = 1, samples = 11 }
    assert.near((6 / 3 + 5) / 2, run:at(0, m:kinetic_energy()), 1e-8)
    assert.near(0, run:drift(m:kinetic_energy()), 1e-7)
  end)

  it("refuses velocities that lie on no branch", function()
    support.raises(function() flat(1):run{ duration = 1 } end, "singular", "'elbow'")
  end)
end)

describe("a singular position", function()
  it("is passed on the right branch from any start, at any tolerance", function()
    for _, angle in ipairs{ 0, 1e-5, 0.4, 1.1, 1.9, 2.7 } do
      local m, turn, expected = parallelograms(3, angle, -2 - angle)
      for _, tolerance in ipairs{ 1e-5, 1e-8, 1e-11, 1e-14 } do
        local run = m:run{ duration = 5, samples = 2, native = false,
                           integrator = lg.integrator.dop853{ tolerance = tolerance } }
        -- Some ten passages each leave up to 1e-9; the wrong branch is off by whole radians.
        assert.near(expected, run:final(turn), 1e3 * tolerance + 1e-8)
      end
    end
  end)

  it("is passed where the whole gradient of a row vanishes #many", function()
    for seed = 1, 40 do
      local random = contact.random(seed)
      local m, crank, rod = machines.isosceles(random(-3, 3), random(-9, 9))
      local run = m:run{ duration = 5, samples = 51, native = false }
      assert.near(0, run:drift(crank + rod), 1e-7)
      assert.near(0, run:drift(m:energy()) / run:max(m:kinetic_energy()), 1e-6)
    end
  end)

  it("is not made by redundant rows that agree to nine digits only #many", function()
    for _, seed in ipairs{ 37, 40, 73, 120, 154, 156, 278, 314, 358 } do
      scenes.run("coupling_rod", seed)
    end
  end)

  it("may be where the motion turns round", function()
    for _, tolerance in ipairs{ 1e-10, 1e-12 } do
      local m, turn, expected = parallelograms(2, 0, 0.01)
      local run = m:run{ duration = 5, samples = 2, native = false,
                         integrator = lg.integrator.dop853{ tolerance = tolerance } }
      -- A stated limit: each of four turns there shifts the phase by about 1e-3.
      assert.near(expected, run:final(turn), 4e-3)
    end
  end)

  it("spoils no sample of a driven linkage", function()
    for _, spin in ipairs{ 2.5, 3, 3.5, 4 } do
      local m, turn = parallelograms(5, 0.7, spin)
      m:constraint(turn - 0.7 - spin * m.time)
      local run = m:run{ duration = 3, samples = 601, native = false }
      assert.near(0, run:drift(m:kinetic_energy()), 1e-4) -- it is constant, some tens of joules
    end
  end)

  it("that would need infinite reactions is an error that names the parts", function()
    local m = lg.model{ gravity = { 0, -g } }
    local weight = m:particle{ mass = 1, position = { 1, 0 } }
    m:rod{ { 0, 0 }, weight, name = "left" }
    m:rod{ { 2, 0 }, weight, name = "right" }
    support.raises(function() m:run{ duration = 1 } end, "left", "right", "locks up")
  end)

  it("stops a driven linkage where it locks, at any tolerance", function()
    local m = lg.model{ gravity = { 0, -g } }
    local crank, foot, pin = bar(m, lg.vec(0, 0), { 2, 0 })
    local _, near, far = bar(m, lg.vec(2, 0), { 3, 0 })
    m:revolute{ { 0, 0 }, foot }
    m:revolute{ pin, near }
    m:slot{ { 0, 0 }, far, axis = { 1, 0 }, name = "guide" }
    m:constraint(crank.angle - m.time, { name = "motor" })
    for _, tolerance in ipairs{ 1e-3, 1e-4, 1e-10 } do
      support.raises(function()
        m:run{ duration = 1, integrator = lg.integrator.dop853{ tolerance = tolerance } }
      end, "guide", "motor", "locks up")
      assert.near(math.asin(1 / 2), m.last_run.end_time, 1e-5)
    end
  end)
end)

describe("a structure at rest", function()
  it("is solved exactly though it is slender, and so nearly singular", function()
    local m, panels = lg.model{ gravity = { 0, -g } }, 200
    local low, high, root = { 0, 0 }, { 0, 1 }, nil
    for i = 1, panels do
      local next_low = m:particle{ mass = 1, position = { i, 0 } }
      local next_high = m:particle{ mass = 1, position = { i, 1 } }
      local chord = m:rod{ low, next_low }
      m:rod{ high, next_high }
      m:rod{ next_low, next_high }
      m:rod{ high, next_low }
      low, high, root = next_low, next_high, root or chord
    end
    -- Moments about the upper support of the cantilever.
    assert.near(-1, m:value(root.tension) / (g * panels * (panels + 1)), 1e-10)
  end)

  it("takes few steps under a changing load, and its peak reaction is true", function()
    local m = lg.model()
    local apex = m:particle{ mass = 1, position = { 0.3, 0.4 } }
    local strut = m:rod{ { 0, 0 }, apex }
    m:rod{ { 0.3 + 0.8, 0.4 - 0.6 }, apex }
    m:force(apex, { 0, 10 * lg.sin(50 * m.time) })
    local run = m:run{ duration = 10, samples = 2 }
    assert.is_true(run.stats.steps < 100)
    assert.near(8, (run:max(strut.tension)), 1e-8) -- the struts are at right angles
  end)
end)

describe("a fixed step", function()
  it("steps round a singular position that lies on its grid", function()
    local m = lg.model{ gravity = { 0, -9.81 } }
    local crank = m:body{ mass = 1, inertia = 1, angle = math.pi / 2 }
    local tip = m:particle{ mass = 1, position = { 2, 1 } }
    m:revolute{ { 0, 0 }, crank }
    m:rod{ crank:point{ 1, 0 }, tip }
    m:rod{ { 2, 0 }, tip }
    m:constraint(crank.angle - math.pi * (0.5 + m.time)) -- flat at 0.5 s, and each second after
    for _, step in ipairs{ 0.02, 0.01, 0.005 } do
      for _, integrator in ipairs{
        lg.integrator.rk4{ step = step },
        lg.integrator.symplectic{ step = step },
        lg.integrator.symplectic{ step = step, order = 4 },
        lg.integrator.symplectic{ step = step, order = 6 },
      } do
        local run = m:run{ duration = 6.25, samples = 77, integrator = integrator }
        assert.near(0, run:drift(tip.y - lg.sin(crank.angle)), 1e-11)
      end
    end
  end)
end)
