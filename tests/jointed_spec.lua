-- Trees that are stepped in joint coordinates. Without projection the bodies' own variables are
-- stepped, so that is the reference.
local lg = require "lagrange"
local rig = require "tests.support.contact"

local g, near = rig.g, rig.near
local FULL = lg.integrator.dop853{ tolerance = 1e-13, project = false }

local function any_vector(random, size, dimension)
  local x, y, z = random(-size, size), random(-size, size), random(-size, size)
  return dimension == 2 and lg.vec(x, y) or lg.vec(x, y, z)
end

local function any_body(m, random, place, dimension)
  local options = { mass = random(0.5, 2), position = place, inertia = 0.05 }
  if dimension == 3 then
    options.inertia = { { 0.05, 0.01, 0 }, { 0.01, 0.06, -0.01 }, { 0, -0.01, random(0.05, 0.08) } }
    options.orientation = lg.rotation(any_vector(random, 1), random(-6, 6))
  else
    options.angle = random(-6, 6)
  end
  return m:body(options)
end

-- A random tree, fixed or free, whose joints are written either way round.
local function tree(seed, dimension, count, kinds)
  local random = rig.random(seed)
  local m = lg.model{ gravity = dimension == 2 and { 1, -g } or { 0, 1, -g } }
  local arm = m:parameter{ value = 0.1 }
  local bodies, joints = { random(0, 1) < 0.5 and m.ground or nil }, {}
  bodies[1] = bodies[1] or any_body(m, random, any_vector(random, 1, dimension), dimension)
  for i = 2, count do
    local parent = bodies[math.max(1, i - math.floor(random(1, 3)))]
    local pivot = m:value(parent.position) + any_vector(random, 0.3, dimension)
    bodies[i] = any_body(m, random, pivot + any_vector(random, 0.2, dimension), dimension)
    local kind, ends = kinds[math.floor(random(1, #kinds + 1))], {}
    for _, body in ipairs(random(0, 1) < 0.5 and { parent, bodies[i] } or { bodies[i], parent }) do
      ends[#ends + 1] = body:point(m:value(body:to_local(pivot)) * (i == 3 and 10 * arm or 1))
    end
    if kind == "prismatic" or (kind == "revolute" and dimension == 3) then
      ends.axis = i % 3 == 0 and dimension == 3 and { 0, 0, 1 } or any_vector(random, 1, dimension)
    end
    local joint = m[kind](m, ends)
    joints[#joints + 1] = joint
    if kind == "prismatic" then
      m:potential(200 * joint.offset ^ 2)
    elseif kind == "revolute" then
      m:potential(lg.max(joint.angle, 0) ^ 2 - 0.2 * joint.angle * lg.sin(3 * m.time))
      m:dissipation(0.02 * lg.ddt(joint.angle) ^ 2)
    end
  end
  m:spring{ any_vector(random, 1, dimension),
            bodies[count]:point(any_vector(random, 0.1, dimension)), stiffness = 20, damping = 1 }
  local work = m:state{}
  m:rate(work, bodies[2].velocity.x ^ 2)
  return m, bodies, joints, work
end

local function agree(run, reference, e, bound)
  for _, t in ipairs{ 0.3 * run.end_time, run.end_time } do
    near(reference:at(t, e), run:at(t, e), bound)
  end
end

-- Two hinges with skew axes, and a massless link between them.
local function gimbal()
  local m = lg.model{ gravity = { 0, 0, -g } }
  local ring = m:body{ mass = 0, inertia = { 0, 0, 0 } }
  local bob = m:body{ mass = 1, inertia = { 0.1, 0.2, 0.25 }, position = { 0.5, 0.3, 0 } }
  local outer = m:revolute{ { 0, 0, 0 }, ring, axis = { 1, 0, 0.2 } }
  local inner = m:revolute{ ring, bob:point{ -0.5, -0.3, 0 }, axis = { 0, 1, 0 } }
  return m, bob, outer, inner
end

describe("joint coordinates", function()
  for seed = 1, 8 do
    it("move a spatial tree as its rows do, seed " .. seed, function()
      local m, bodies, joints, work =
        tree(seed, 3, 7, { "revolute", "revolute", "prismatic", "spherical", "weld" })
      local run, reference = m:run{ duration = 0.5 }, m:run{ duration = 0.5, integrator = FULL }
      for _, body in ipairs(bodies) do
        agree(run, reference, body.position, 1e-8)
        agree(run, reference, body.angular_velocity, 1e-6)
        near(reference:final(body.orientation[2]), run:final(body.orientation[2]), 1e-7)
      end
      agree(run, reference, work, 1e-7)
      agree(run, reference, joints[1]:force(bodies[2]), 1e-4)
    end)
  end

  for seed = 1, 3 do
    it("move a large planar tree as its rows do, seed " .. seed, function()
      local m, bodies = tree(seed, 2, 30, { "revolute", "revolute", "prismatic", "weld" })
      local run, reference = m:run{ duration = 0.2 }, m:run{ duration = 0.2, integrator = FULL }
      for i = 2, 30, 4 do
        agree(run, reference, lg.vec(bodies[i].x, bodies[i].y, bodies[i].angle), 1e-7)
      end
    end)
  end

  it("leave the kinks of one-sided springs, on which they start at rest #many", function()
    for _, seed in ipairs{ 2, 7, 13 } do
      local m, bodies =
        tree(seed, 3, 14, { "revolute", "revolute", "revolute", "prismatic", "spherical" })
      local run, reference = m:run{ duration = 0.1 }, m:run{ duration = 0.1, integrator = FULL }
      agree(run, reference, bodies[14].position, 1e-8)
    end
  end)

  it("hold the joints to rounding, even in coarse steps", function()
    local m, _, joints = tree(2, 3, 6, { "revolute" })
    local run = m:run{ duration = 0.5, integrator = lg.integrator.rk4{ step = 0.02 } }
    near(0, run:drift(joints[5].residual), 1e-13)
  end)

  it("take a massless link, and keep the energy", function()
    local m = gimbal()
    near(0, m:run{ duration = 5 }:drift(m:energy()), 1e-7)
  end)

  it("recover from a first step that blows up, at rest under stiff dampers", function()
    local m, _, outer, inner = gimbal()
    m:potential(-m:potential_energy())
    m:potential(100 * ((outer.angle - m.time ^ 5) ^ 2 + inner.angle ^ 2))
    m:dissipation(100 * lg.ddt(outer.angle) ^ 2)
    agree(m:run{ duration = 1 }, m:run{ duration = 1, integrator = FULL }, outer.angle, 1e-8)
  end)

  it("find each turn of a wheel that spins evenly", function()
    local m = lg.model{ dimension = 3 }
    local base = m:body{ mass = 1, inertia = { 1, 1, 1 } }
    local wheel = m:body{ mass = 1, inertia = { 1, 1, 2 },
                          angular_velocity = { 0, 0, 2 * math.pi } }
    m:weld{ m.ground, base }
    local hinge = m:revolute{ base, wheel, axis = { 0, 0, 1 } }
    m:event{ when = wheel:point{ 1, 0, 0 }.x, direction = "falling" }
    local run = m:run{ duration = 50 }
    assert.equal(50, #run.events)
    near({ 49.25, 100 * math.pi }, { run.events[50].time, run:final(hinge.angle) }, 1e-8)
  end)

  it("follow actions, impacts, lasting contact and a joint that lets go", function()
    local m, bob, _, inner = gimbal()
    m:impact{ gap = bob.z + 0.3, restitution = 0.3 }
    m:event{ when = m.time - 0.1, action = { set = { [bob.velocity.z] = 1 } } }
    local weight = m:body{ mass = 1, inertia = { 0.1, 0.1, 0.1 }, position = { 0.5, 0, 0 } }
    m:event{ when = m.time - 1.2, action = { disable = { m:weld{ bob, weight } } } }
    m:potential(inner.angle ^ 2)
    local run, reference = m:run{ duration = 1.5 }, m:run{ duration = 1.5, integrator = FULL }
    agree(run, reference, bob.position, 1e-7)
    agree(run, reference, weight.position, 1e-7)
  end)

  -- The wheel is thrown against a steady torque, and would turn back 1e-6 beyond its stop.
  it("find a limit that a long step only grazes", function()
    for _, method in ipairs{ lg.integrator.rk4{ step = 0.7 }, lg.integrator.dop853{} } do
      local m = lg.model{ gravity = { 0, 0, 0 } }
      local base = m:body{ mass = 1, inertia = 1, position = { 0, 0, 0 } }
      local wheel = m:body{ mass = 1, inertia = 1, position = { 0, 0, 0 } }
      m:weld{ { 0, 0, 0 }, base }
      local hinge = m:revolute{ base, wheel, axis = { 0, 0, 1 }, limits = { -5, 0.05 - 1e-6 } }
      m:force(hinge.angle, -0.1)
      m:set(lg.ddt(hinge.angle), 0.1)
      local run = m:run{ duration = 2, integrator = method }
      near(1 - math.sqrt(2e-5), run.impacts[1].time, 1e-6)
    end
  end)

  it("give the same bits in a replay, a sweep and native code #many", function()
    local m, bodies = tree(5, 3, 5, { "revolute", "spherical" })
    local x, speed = bodies[5].x, bodies[5].velocity.x
    local run = m:run{ duration = 3, samples = 4, native = false, set = { [speed] = 1 } }
    assert.equal(run:series(x)[3], run:at(2, x))
    assert.equal(run:final(x), m:run{ duration = 3, native = true, set = { [speed] = 1 } }:final(x))
    local sweep = m:sweep{ duration = 3, over = { { speed, { 0, 1 } } }, measure = { x = x } }
    assert.equal(run:final(x), sweep:get("x", 2))
  end)
end)

describe("joint coordinates with kept rows", function()
  local SEEDS = tonumber(os.getenv("SEEDS")) or 2
  local KINDS = { "revolute", "revolute", "revolute", "prismatic", "spherical" }

  -- Points of two bodies that are now at one place, near the second.
  local function meeting(m, a, b)
    local place = m:value(b.position + 0.1 * (a.position - b.position))
    return { a:point(m:value(a:to_local(place))), b:point(m:value(b:to_local(place))) }
  end

  local function first_hinge(joints)
    for _, joint in ipairs(joints) do
      if pcall(function() return joint.angle end) then
        return joint
      end
    end
  end

  local ADDED = {
    driver = function(m, _, joints)
      return m:constraint(first_hinge(joints).angle - 0.5 * (1 - lg.cos(4 * m.time)))
    end,
    rod = function(m, bodies)
      return m:rod{ bodies[2]:point{ 0.1, 0, 0 }, bodies[#bodies]:point{ 0, 0.1, 0 } }
    end,
    ["ball joint"] = function(m, bodies)
      return m:spherical(meeting(m, bodies[1], bodies[#bodies]))
    end,
    hinge = function(m, bodies)
      local ends = meeting(m, m.ground, bodies[#bodies])
      ends.axis = { 1, 2, 3 }
      local hinge = m:revolute(ends)
      m:torque(hinge, 1 - hinge.angle)
      return hinge
    end,
    ["skate on a state"] = function(m, bodies)
      local last, speed = bodies[#bodies], m:state{}
      m:rate(speed, lg.sin(m.time) - last.y)
      return m:constraint(last.velocity.x * lg.cos(last.z) + last.angular_velocity.y / 9 - speed)
    end,
    ["hanging particle"] = function(m, bodies)
      local bob = m:particle{ mass = 1, position = m:value(bodies[5].position) + { 0.3, 0.1, 0 } }
      return m:rod{ bodies[5]:point{ 0.1, 0, 0 }, bob }
    end,
  }

  for name, add in pairs(ADDED) do
    it("move a tree with a " .. name .. " as its rows do", function()
      for seed = 1, SEEDS do
        local m, bodies, joints = tree(seed, 3, 14, KINDS)
        local added = add(m, bodies, joints)
        local run, reference = m:run{ duration = 0.3 }, m:run{ duration = 0.3, integrator = FULL }
        for _, body in ipairs(bodies) do
          agree(run, reference, body.position, 1e-8)
          agree(run, reference, body.angular_velocity, 1e-6)
        end
        agree(run, reference, added:force(bodies[14]), 1e-4)
      end
    end)
  end

  it("move a large planar loop as its rows do", function()
    local m, bodies = tree(3, 2, 30, { "revolute", "revolute", "prismatic" })
    m:revolute(meeting(m, bodies[2], bodies[30]))
    local run, reference = m:run{ duration = 0.2 }, m:run{ duration = 0.2, integrator = FULL }
    for i = 2, 30, 4 do
      agree(run, reference, lg.vec(bodies[i].x, bodies[i].y, bodies[i].angle), 1e-7)
    end
  end)

  -- Two like cranks about y, whose tips a rod keeps apart. They turn as one pendulum.
  local function parallelogram(spin)
    local m = lg.model{ gravity = { 0, 0, -g } }
    local cranks, hinges = {}, {}
    for i = 1, 2 do
      cranks[i] = m:body{ mass = 1, inertia = { 0.1, 0.1, 0.1 }, position = { 2 * i, 0, -0.5 },
                          angular_velocity = { 0, spin, 0 } }
      hinges[i] = m:revolute{ { 2 * i, 0, 0 }, cranks[i]:point{ 0, 0, 0.5 }, axis = { 0, 1, 0 } }
    end
    return m, hinges, m:rod{ cranks[1]:point{ 0, 0, -0.5 }, cranks[2]:point{ 0, 0, -0.5 } }
  end

  it("stay on their branch through singular positions #many", function()
    for seed = 1, 5 * SEEDS do
      local m, hinges = parallelogram(rig.random(seed)(5.5, 15))
      for integrator, bound in pairs{ [lg.integrator.dop853{}] = 1e-7,
                                      [lg.integrator.dop853{ tolerance = 1e-6 }] = 1e-3,
                                      [lg.integrator.rk4{ step = 1e-3 }] = 1e-3 } do
        local run = m:run{ duration = 3, integrator = integrator }
        assert.is_true(run:max(hinges[1].angle) > math.pi / 2)
        near(0, run:drift(hinges[1].angle - hinges[2].angle), bound)
        near(0, run:drift(m:energy()), 100 * bound)
      end
    end
  end)

  -- In one run of thirty, a stage of the interpolant comes closer than any of the step's own.
  it("keep the energy between steps that pass over a singular position #many", function()
    for k = 1, 100 do
      local m = parallelogram(11 + k / 25)
      local run = m:run{ duration = 3, integrator = lg.integrator.dop853{ tolerance = 1e-6 } }
      near(0, run:drift(m:energy()) / run:at(0, m:kinetic_energy()), 1e-4)
    end
  end)

  it("hold the kept rows to rounding, even in coarse steps", function()
    local m, bodies = tree(2, 3, 8, KINDS)
    local gap = ADDED.rod(m, bodies).residual
    local run = m:run{ duration = 0.5, integrator = lg.integrator.rk4{ step = 0.01 } }
    near({ 0, 0 }, { run:final(gap), run:final(lg.ddt(gap)) }, 1e-13)
  end)

  it("give a driver's torque, and let go of it", function()
    local m, hinges = parallelogram(0)
    local angle = hinges[1].angle
    local driver = m:constraint(angle - m.time ^ 2 / 2)
    m:event{ when = m.time - 1, action = { disable = { driver } } }
    local run = m:run{ duration = 3 }
    near(2 * 0.35 + g * math.sin(0.8 ^ 2 / 2), run:at(0.8, driver.multiplier), 1e-9)
    near(0.35 + g * (1 - math.cos(0.5)), run:final(m:energy()) - run:at(0, m:energy()), 1e-8)
  end)

  it("say so if the mechanism locks up", function()
    local m, _, outer = gimbal()
    local slider = m:particle{ mass = 1, position = { 0, 0, 0 } }
    m:constraint(lg.vec(slider.x, slider.y - m.time ^ 2, slider.z))
    m:constraint(lg.sin(outer.angle) - slider.y)
    assert.error_matches(function() m:run{ duration = 2 } end, "at t = [01]%.?[09]?.*lock")
  end)

  it("give the same bits in a replay, a sweep and native code #once", function()
    local m, hinges = parallelogram(9)
    local x, push = hinges[1].angle, m:parameter{ value = 1 }
    m:torque(hinges[2], push)
    local run = m:run{ duration = 3, samples = 4, native = false }
    assert.equal(run:series(x)[3], run:at(2, x))
    assert.equal(run:final(x), m:run{ duration = 3, native = true }:final(x))
    local sweep = m:sweep{ duration = 3, over = { { push, { 0, 1 } } }, measure = { x = x } }
    assert.equal(run:final(x), sweep:get("x", 2))
  end)
end)
