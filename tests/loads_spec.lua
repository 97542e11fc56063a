-- part:force_on and part:torque_on, against closed forms and the laws of Newton and Euler.
local lg = require "lagrange"
local contact = require "tests.support.contact"
local mechanics = require "tests.support.mechanics"
local support = require "tests.support"

local g, near, worst = contact.g, mechanics.near, mechanics.worst
local s, c = math.sin(0.4), math.cos(0.4)

local function precise()
  return lg.integrator.dop853{ tolerance = 1e-11 }
end

-- A block of mass 2 on a slope of 0.4.
local function slope(friction)
  local m = lg.model{ gravity = { 0, -g } }
  local mu = m:parameter{ name = "mu", value = friction }
  local block, box = contact.box(m, 0.6, 0.2, { -0.1 * s, 0.1 * c }, { mass = 2, angle = 0.4 })
  local plane = m.ground:plane{ normal = { -s, c } }
  return m, block, m:contact{ name = "slope", box, plane, friction = mu, restitution = 0 }, mu
end

local function diagonal(a, b, d)
  return { { a, 0, 0 }, { 0, b, 0 }, { 0, 0, d } }
end

describe("the load of a contact", function()
  for _, name in ipairs{ "dop853", "radau", "taylor", "rk4", "moreau" } do
    it("is normal and friction together, under " .. name, function()
      for mu, friction in pairs{ [0.2] = 0.4 * g * c, [0.6] = 2 * g * s } do
        local load, is_fixed = { friction, 2 * g * c }, name == "rk4" or name == "moreau"
        local m, block, part = slope(mu)
        local integrator = lg.integrator[name](is_fixed and { step = 1e-2 } or {})
        local tolerance = name == "moreau" and 1e-5 or 1e-8 -- its sweeps stop at a tolerance
        for _ = 1, 2 do -- the first run is older than the expressions, and the second newer
          local run = m:run{ duration = 1, integrator = integrator }
          near(load, run:final(part:force_on(block, block)), tolerance)
          near(load, run:at(0.555, part:force_on(block, block)), tolerance)
          near({ 0, 0 }, run:final(part:force_on(block) + part:force_on(m.ground)), 1e-12)
          near(-0.1 * load[1], run:final(part:torque_on(block:point{ 0, -0.1 })), tolerance)
          near(load[2], run:mean(part:force_on(block, block).y, { from = 0.1 }), tolerance)
          near(0, run:max(part:torque_on(block)), tolerance)
        end
      end
    end)
  end

  it("is read in statics, sweeps, linear models and fits", function()
    local m, block, part, mu = slope(0.6)
    local friction = part:force_on(block, block).x
    m:equilibrium()
    near({ 0, 2 * g }, m:value(part:force_on(block)), 1e-9)
    local sweep = m:sweep{ over = { { mu, { 0.1, 0.3, 0.5 } } }, measure = { f = friction },
      duration = 1 }
    near({ 0.2 * g * c, 0.6 * g * c, 2 * g * s },
      { sweep:get("f", 1), sweep:get("f", 2), sweep:get("f", 3) }, 1e-8)
    m:set(mu, 0.1)
    m:set(block.velocity.x, -c)
    m:set(block.velocity.y, -s)
    near(2 * g * c, m:linearize{ inputs = { mu }, outputs = { friction } }.D[1][1], 1e-8)
    local fit = m:fit{ unknowns = { mu }, data = { { friction, t = { 0.5, 1 }, y = { 3, 3 } } } }
    near(3 / (2 * g * c), fit:get(mu), 1e-8)
  end)

  it("has a derivative, in a run that is older or newer", function()
    local m, block, part, mu = slope(0.2)
    for _ = 1, 2 do
      local run = m:run{ duration = 1 }
      local size = part:force_on(block):norm() -- 2 g c sqrt(1 + mu^2)
      near(2 * g * c * 0.2 / math.sqrt(1.04), run:final(lg.sensitivity(size, mu)), 1e-8)
    end
  end)

  it("drives states, events, actions and other friction #many", function()
    local moreau = lg.integrator.moreau{ step = 1e-4 }
    for _, integrator in ipairs{ precise(), lg.integrator.radau{}, moreau } do
      local m, floor = contact.room(2)
      local sled, box = contact.box(m, 1, 0.2, { 0, 0.1 })
      local part = m:contact{ box, floor, friction = 0.5, restitution = 0 }
      m:force(sled, { 2 * m.time, 0 })
      local grip = -part:force_on(sled).x
      local impulse = m:state{}
      m:rate(impulse, grip)
      local seen
      m:event{ when = grip - 3,
        action = function(now) seen = now:get(part:force_on(m.ground).x) end }
      local puck = m:particle{ mass = 1, position = { 0, 5 }, velocity = { 100, 0 } }
      m:friction{ puck.velocity.x, limit = lg.abs(grip) }
      local run = m:run{ duration = 3, integrator = integrator }
      local slips = g / 4 -- the time at which it does
      local total = slips ^ 2 + (3 - slips) * g / 2
      near({ 1.5, 3, total, 100 - total },
        { run.events[1].time, seen, run:final(impulse), run:final(puck.velocity.x) }, 1e-3)
    end
  end)

  it("has an impulse, which is the change of momentum", function()
    for _, integrator in ipairs{ precise(), lg.integrator.moreau{ step = 1e-3 } } do
      local m = lg.model()
      local a = m:body{ mass = 2, inertia = 0.1, velocity = { 3, 0 }, angular_velocity = 5 }
      local b = m:body{ mass = 1, inertia = 0.05, position = { 1.5, 0.3 } }
      local part = m:contact{ a:circle{ radius = 0.3 }, b:circle{ radius = 0.3 }, friction = 0.3 }
      for _ = 1, 2 do
        local run = m:run{ duration = 1, integrator = integrator }
        local hit = run.impacts[1]
        near(run:final(b.velocity), hit:impulse_of(part:force_on(b)), 1e-9)
        near(0.1 * (run:final(a.angular_velocity) - 5), hit:impulse_of(part:torque_on(a)), 1e-9)
        near({ 0, 0 }, run:final(part:force_on(m.ground)), 0)
      end
    end
  end)

  it("counts both walls of a corner in one gap", function()
    local m = lg.model{ gravity = { -3, -4 } }
    local ball = m:particle{ mass = 2 }
    local corner = m:impact{ gap = lg.min(ball.x, ball.y), restitution = 0 }
    near({ 6, 8 }, m:run{ duration = 1 }:final(corner:force_on(ball)), 1e-9)
  end)

  it("closes the laws of motion in a pile, part by part", function()
    for _, integrator in ipairs{ lg.integrator.dop853{}, lg.integrator.moreau{ step = 2e-3 } } do
      local m, floor = contact.room(2)
      local random, bodies, shapes, parts = contact.random(3), {}, {}, {}
      for i = 1, 6 do
        bodies[i], shapes[i] = contact.box(m, 0.6, 0.3, { random(-0.2, 0.2), 0.7 * i - 0.3 },
          { angle = random(-0.5, 0.5) })
        parts[i] = m:contact{ shapes[i], floor, friction = 0.4, restitution = 0.2 }
      end
      shapes.friction, shapes.restitution = 0.6, 0
      parts[7] = m:contacts(shapes)
      for _ = 1, 2 do
        local run = m:run{ duration = 2, integrator = integrator, samples = 50 }
        for _, body in ipairs(bodies) do
          mechanics.loads_close(run, body, 0.45 / 12, parts, 1e-6)
        end
      end
    end
  end)

  it("closes them for a ball that skids and rolls in space", function()
    local m, floor = contact.room(3)
    local ball = m:body{ mass = 2, inertia = { 0.02, 0.03, 0.04 }, position = { 0, 0, 0.2 },
      velocity = { 2, 0, 0 }, angular_velocity = { 8, -3, 5 } }
    local part = m:contact{ ball:sphere{ radius = 0.2 }, floor, friction = 0.2, restitution = 0 }
    for _ = 1, 2 do
      local run = m:run{ duration = 1, integrator = precise() }
      mechanics.loads_close(run, ball, diagonal(0.02, 0.03, 0.04), { part }, 1e-8)
      local below = m.ground:point{ 0, 0, 0 }
      near(0, worst(run, part:torque_on(below) + part:torque_on(ball)
        + ball.position:cross(part:force_on(ball))), 1e-10)
    end
  end)

  it("is named by its call, and tells sweeps apart", function()
    local identities = {}
    for i, key in ipairs{ "force_on", "torque_on" } do
      local m, block, part, mu = slope(0.2)
      local load = part[key](part, block)
      load = i == 1 and load.x or load
      assert.matches("slope." .. key .. "(body1)", load:label(), 1, true)
      identities[i] = m:sweep{ over = { { mu, { 0.1 } } },
        measure = { f = load }, duration = 0.1 }.identity
    end
    assert.are_not.equal(identities[1], identities[2])
  end)
end)

describe("the load of any other part", function()
  it("is a spring's tension along it, until it is disabled", function()
    local m = lg.model()
    local lever, foot, tip = mechanics.bar(m, 1, { 0, 0 }, { 3, 0 }, 1)
    m:revolute{ { 0, 0 }, foot }
    local spring = m:spring{ { 0, 4 }, tip, stiffness = 10, length = 2, damping = 2.5 }
    near({ -14.4, 19.2 }, m:value(spring:force_on(lever)), 1e-12)
    near({ 57.6, -57.6 }, m:value{ spring:torque_on(foot), spring:torque_on(m.ground) }, 1e-12)
    m:event{ when = m.time - 0.1, action = { disable = { spring } } }
    near({ 0, 0 }, m:run{ duration = 0.2 }:final(spring:force_on(lever)), 0)
  end)

  it("closes the laws of motion in space, with every kind at once", function()
    local m, moments = lg.model{ gravity = { 0, 0, -g } }, diagonal(0.1, 0.2, 0.25)
    local a = m:body{ mass = 2, inertia = moments, position = { 1, 0, 0 } }
    local b = m:body{ mass = 1, inertia = moments, position = { 2, 0, 0 } }
    local tip = b:point{ 0.5, 0.1, 0 }
    local hinge = m:revolute{ a:point{ 0.5, 0, 0 }, b:point{ -0.5, 0, 0 }, axis = { 0, 1, 1 } }
    local parts = {
      hinge,
      m:spherical{ { 0, 0, 0 }, a:point{ -1, 0, 0 } },
      m:spring{ a:point{ 0, 0.2, 0 }, tip, stiffness = 30, length = 1, damping = 1 },
      m:torque(hinge, lg.sin(m.time)),
      m:torque(a, { 0.1, 0.2, 0.3 }),
      m:force(tip, -0.3 * lg.ddt(tip)),
      m:potential(2 * tip.y ^ 2 + lg.cos(hinge.angle)),
      m:dissipation(0.1 * a.spin.x ^ 2),
      m:lagrangian(tip.x * lg.ddt(tip).y + 0.05 * b.spin.z ^ 2), -- a charge, and a rotor
      m:friction{ lg.ddt(hinge.angle), limit = 0.2 },
    }
    local run = m:run{ duration = 1, integrator = precise(), samples = 30 }
    mechanics.loads_close(run, a, moments, parts, 1e-8)
    mechanics.loads_close(run, b, moments, parts, 1e-8)
    for _, inner in ipairs{ hinge, parts[3], parts[4], parts[10] } do
      near(0, worst(run, inner:force_on(m.ground)) + worst(run, inner:torque_on(m.ground)), 1e-9)
    end
  end)

  it("counts a joint's stops, spring, damper and friction", function()
    for _, integrator in ipairs{ precise(), lg.integrator.moreau{ step = 1e-3 } } do
      local m = lg.model{ gravity = { 0, -g } }
      local bar, foot = mechanics.bar(m, 2, { 0, 0 }, { 1, 0 })
      local hinge = m:revolute{ { 0, 0 }, foot, limits = { -0.5, 1 }, stiffness = 3, damping = 0.4,
        friction = 0.2 }
      local run = m:run{ duration = 2, integrator = integrator }
      mechanics.loads_close(run, bar, 2 / 12, { hinge }, 1e-9)
      near(g * math.cos(run:final(hinge.angle)), run:final(hinge:torque_on(foot)), 1e-5)
      near({ -0.5, 0 }, run:final{ hinge.angle, hinge:torque(foot) }, 2e-3)
    end
  end)

  it("is what holds a body on a switch that it slides along", function()
    local m = lg.model{ gravity = { 1, 0 } }
    local puck = m:particle{ mass = 2, velocity = { 1, 0 } }
    local brake = m:force(puck.x, -5 * lg.sign(puck.velocity.x))
    local run = m:run{ duration = 2 }
    local force = brake:force_on(puck).x
    near({ -5, -2 }, { run:at(0.1, force), run:final(force) }, 1e-9)
  end)

  it("is a plugin's force", function()
    local compliant = lg.plugin("compliant")
    local m = lg.model{ gravity = { 0, -g } }
    local ball = m:particle{ mass = 2, position = { 0, -0.01 } }
    local floor = compliant.hunt_crossley(m, { gap = ball.y, stiffness = 1e4, damping = 1 })
    m:equilibrium()
    near({ 0, 2 * g }, m:value(floor:force_on(ball)), 1e-8)
  end)

  it("is refused where it has no meaning", function()
    local m = lg.model()
    local x, ball = m:coordinate{}, m:particle{ mass = 1 }
    for _, part in ipairs{ m:force(x, 1), m:impact{ gap = x } } do
      support.raises(function() part:force_on(m.ground) end, "holds no bodies")
      support.raises(function() part:torque_on(lg.vec(x, 0)) end, "'torque_on'", "fixed in a body")
      near({ 0, 0 }, m:value(part:force_on(ball)), 0)
    end
    support.raises(function() return m:event{ when = x }:force_on(ball) end, "force_on")
  end)
end)
