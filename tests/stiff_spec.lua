local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"
local motions = require "tests.support.motions"
local support = require "tests.support"

local g, near = motions.g, mechanics.near

local function run(m, duration, most_steps, tolerance)
  local integrator = lg.integrator.radau{ tolerance = tolerance }
  local solved = m:run{ duration = duration, integrator = integrator, native = false }
  local attempts = solved.stats.steps + solved.stats.rejected
  assert.is_true(attempts <= most_steps, attempts .. " attempts")
  return solved
end

local function robertson()
  local m = lg.model()
  local a, b, c = m:state{ value = 1 }, m:state{}, m:state{}
  m:rate(a, -0.04 * a + 1e4 * b * c)
  m:rate(b, 0.04 * a - 1e4 * b * c - 3e7 * b^2)
  m:rate(c, 3e7 * b^2)
  return m, a, b, c
end

-- A bound on the steps tests the Jacobian: with a stiff term missing from it, they would be
-- millions.
describe("radau", function()
  -- The values here and in the next are those of VDPOL and ROBER in the Test Set for IVP Solvers.
  it("solves van der Pol's equation with a mass of 1e-6", function()
    local m = lg.model()
    local x = m:coordinate{ value = 2 }
    m:lagrangian(1e-6 * lg.ddt(x)^2 / 2 - x^2 / 2)
    m:force(x, (1 - x^2) * lg.ddt(x))
    local final = run(m, 2, 2500):final(lg.vec(x, lg.ddt(x)))
    near({ 1.706167732170483, -0.8928097010247975 }, final, 2e-8)
  end)

  it("follows Robertson's reactions to t = 1e11, and at a loose tolerance too", function()
    for tolerance, digits in pairs({ [1e-8] = 1e-5, [1e-3] = 1e-2 }) do
      local m, a, b, c = robertson()
      local reacted = run(m, 1e11, 1000, tolerance)
      near(1, reacted:final(a) / 2.083340149701255e-8, digits)
      near(1, reacted:final(b) / 8.333360770334713e-14, digits)
      near(0, reacted:drift(a + b + c), 1e-12)
    end
  end)

  it("swings on a stiff spring as on a rod, at any tolerance", function()
    local m = lg.model{ gravity = { 0, -g } }
    local bob = m:particle{ mass = 1, position = { math.sin(1), -math.cos(1) } }
    m:spring{ { 0, 0 }, bob, stiffness = 1e9, damping = 1e5 }
    local duration = 0.75 * motions.period(1, g, 1)
    near(0, run(m, duration, 3000):final(bob.x), 2e-7)
    near(0, run(m, duration, 40000, 1e-15):final(bob.x), 2e-7)
  end)

  it("is right between its steps where a stiff state tracks its input", function()
    local m = lg.model()
    local s = m:state{}
    m:rate(s, 1e9 * (lg.sin(m.time) - s) + lg.cos(m.time))
    near(0, run(m, 20, 500):drift(s - lg.sin(m.time)), 2e-8)
  end)

  it("creeps against a stiff damper through redundant, massless links", function()
    local m, x = motions.parallelogram(3, 0)
    local angle = lg.asin(x)
    m:dissipation(1e6 * lg.ddt(angle)^2 / 2)
    -- Inertia counts for 1e-11 of the motion: tan(angle / 2) decays at the rate g / 1e6.
    near(math.tan(0.4) * math.exp(-g / 10), run(m, 1e5, 600):final(lg.tan(angle / 2)), 1e-8)
  end)

  it("creeps on a spatial hinge", function()
    local m, angle = motions.door()
    m:dissipation(1e6 * lg.ddt(angle)^2 / 2)
    near(math.tan(0.5) * math.exp(-0.06 * g), run(m, 1e5, 600):final(lg.tan((1 - angle) / 2)), 1e-8)
  end)

  it("creeps in lasting contact", function()
    local m = lg.model{ gravity = { 0, -g } }
    local puck = m:particle{ mass = 1, position = { 0, 0 } }
    local slope = m:impact{ gap = 0.6 * puck.x + 0.8 * puck.y }
    m:force(puck, -1e6 * puck.velocity)
    local crept = run(m, 1e5, 600)
    near({ 0.048 * g, 0.8 * g }, crept:final(lg.vec(puck.x, slope.force)), 1e-7)
  end)

  it("takes in a stiff loop through a reaction and a state", function()
    local m = lg.model{ gravity = { 0, -g } }
    local load, lift = m:particle{ mass = 1, position = { 0, -1 } }, m:state{}
    local rod = m:rod{ { 0, 0 }, load }
    m:force(load.y, lift + rod.tension / 2)
    m:rate(lift, 1e8 * (rod.tension - lg.sin(m.time)))
    near(math.sin(5), run(m, 5, 1000):final(rod.tension), 1e-7)
  end)

  it("comes to rest on a compliant floor whose law is undefined above it", function()
    local m = lg.model{ gravity = { 0, -g } }
    local ball = m:particle{ mass = 1, position = { 0, 0.1 } }
    m:force(ball.y, 1e9 * lg.max(-ball.y, 0)^1.5 * (1 - 1e3 * ball.velocity.y))
    near(-(g / 1e9)^(2 / 3), run(m, 10, 3000):final(ball.y), 1e-9)
  end)

  it("starts states that rise as high powers of time", function()
    local m = lg.model()
    local first, second = m:state{}, m:state{}
    m:rate(first, 7 * m.time^6)
    m:rate(second, 15 * first^2)
    near(1, run(m, 1, 3000):final(second), 1e-8)
  end)

  it("solves a chain that is too long to be derived as a whole", function()
    local m, above = lg.model{ gravity = { 0, -g } }, { 0, 0 }
    for i = 1, 80 do
      local bob = m:particle{ mass = 1, position = { 0, -i } }
      if i % 2 == 0 then
        m:rod{ above, bob }
      else
        m:spring{ above, bob, stiffness = 1e7, damping = 1e7 }
      end
      above = bob
    end
    -- The springs carry 80, 78, ... 2 weights.
    near(-80 - 1640 * g / 1e7, run(m, 30, 600, 1e-6):final(above.y), 1e-9)
  end)

  it("passes singular positions", function()
    for rate = 7, 9 do
      local m, _, _, _, bar = motions.parallelogram(2, 1, rate)
      local turned = run(m, 2, 5000)
      near(0, turned:drift(bar.angle), 1e-6)
      near(0, turned:drift(m:energy()) / m:value(m:energy()), 1e-6)
    end
  end)

  it("replays a stiff run to the same bits", function()
    local m, _, b = robertson()
    local times = {}
    for i = 1, 12 do
      times[i] = 10^(i - 3)
    end
    local reacted = m:run{ duration = 1e9, times = times,
                           integrator = lg.integrator.radau{ tolerance = 1e-12 } }
    local values = reacted:series(b)
    for i = #times, 1, -1 do
      assert.equal(values[i], reacted:at(times[i], b))
    end
  end)
end)

describe("an explicit method", function()
  local function warnings(method, damping, duration)
    local output = support.succeed(("%s -e %s 2>&1"):format(support.lua, support.quote(([[
      local lg = require "lagrange"
      local m = lg.model()
      local x = m:coordinate{ value = 1 }
      m:lagrangian(lg.ddt(x)^2 / 2 - x^2 / 2)
      m:dissipation(%g * lg.ddt(x)^2 / 2)
      local options = { duration = %g, native = false, integrator = lg.integrator.%s{} }
      for _ = 1, 2 do m:run(options):max(x) end
    ]]):format(damping, duration, method))))
    return select(2, output:gsub("stiff[^\n]*radau", ""))
  end

  for _, method in ipairs{ "dop853", "taylor" } do
    it("says once that a model is stiff, and names radau: " .. method, function()
      assert.equal(1, warnings(method, 1e5, 1))
    end)

    it("says nothing of a long run that is not stiff: " .. method, function()
      assert.equal(0, warnings(method, 0.001, 1e4))
    end)
  end
end)
