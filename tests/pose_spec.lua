local lg = require "lagrange"
local machines = require "tests.support.machines"
local mechanics = require "tests.support.mechanics"
local support = require "tests.support"

local near, raises, g = mechanics.near, support.raises, machines.g
local sin, cos, sqrt, pi = math.sin, math.cos, math.sqrt, math.pi
local precise = lg.integrator.dop853{ tolerance = 1e-12 }

local function worst_residual(m)
  local worst = 0
  for _, part in ipairs(m:parts()) do
    worst = lg.type(part) == "part" and part.kind ~= "body" and part.kind ~= "particle"
      and math.max(worst, m:value(part.residual)) or worst
  end
  return worst
end

-- The sensitivity of e at the end of a run, against a difference of fourth order.
local function differentiates(m, e, unknown, options)
  local function final(step)
    local set = {}
    for key, value in pairs(options.set or {}) do set[key] = value end
    set[unknown] = (set[unknown] or m:value(unknown)) + step
    return m:run{ duration = options.duration, integrator = precise, set = set }:final(e)
  end
  local h = 1e-3
  local expected = (8 * (final(h) - final(-h)) - (final(2 * h) - final(-2 * h))) / (12 * h)
  local run = m:run{ duration = options.duration, integrator = precise, set = options.set }
  near(expected, run:final(lg.sensitivity(e, unknown)), 1e-7 * (1 + math.abs(expected)))
  return expected
end

describe("setting a joint in a tree", function()
  for _, dimension in ipairs{ 2, 3 } do
    it("keeps the other joints' values and rates, in dimension " .. dimension, function()
      for seed = 1, 6 do
        local m, q = machines.tree(seed, dimension, 6, seed % 2 == 0)
        local values, rates = machines.numbers(seed, #q, 9), machines.numbers(seed + 50, #q, 2)
        for i = 1, #q do
          m:set(lg.ddt(q[i]), rates[i])
          m:set(q[#q + 1 - i], values[#q + 1 - i])
        end
        near(values, m:value(q), 1e-12)
        near(rates, m:value(machines.rates(q)), 1e-12)
        near(0, worst_residual(m), 1e-12)
        near(rates, m:run{ duration = 0.01 }:at(0, machines.rates(q)), 1e-11)
      end
    end)

    it("leaves the first side of a floating tree where it is, in dimension " .. dimension,
      function()
      for seed = 1, 6 do
        local m, q, _, joints = machines.tree(seed, dimension, 6, true)
        for i, joint in ipairs(joints) do
          local marks = { joint.a.x, joint.a.y, joint.a.body.x, joint.a.body.y }
          local before = m:value(marks)
          m:set(q[i], 1 + i)
          near(before, m:value(marks), 1e-12)
        end
      end
    end)
  end

  it("takes a list of joints at once, and leaves no trace of a pose that is undone", function()
    local m, tip, q = machines.chain(6)
    m:set(q, { 1, 2, 3, 4, 5, 6 })
    near({ 1, 2, 3, 4, 5, 6 }, m:value(q), 1e-13)
    m:set{ [q] = { 0, 0, 0, 0, 0, 0 } }
    assert.same({ 6, 0 }, { m:value(tip.x), m:value(tip.y) })
  end)

  it("differs from setting the body's own angle", function()
    local m, tip, q, bars = machines.chain(1)
    m:set(bars[1].angle, 0.5)
    near({ 0.5, 0.5 }, m:value{ q[1], bars[1].x }, 0)
    m:set(bars[1].angle, 0)
    m:set(q[1], 0.5)
    near({ cos(0.5), sin(0.5) }, m:value(tip), 1e-15)
    m:set(bars[1].angle, 0.7)
    near({ 0.7, cos(0.5) / 2 }, m:value{ q[1], bars[1].x }, 1e-15)
    assert.same({ "revolute1.angle", "ddt(revolute1.angle)" }, { q[1].name, lg.ddt(q[1]).name })
  end)

  it("lets a hinge to the ground stand for that angle in formulas", function()
    local m, tip, q, bars = machines.chain(1)
    near(1, m:value(lg.diff(tip.y, q[1])) * 2, 1e-15)
    assert.is_true(m:conjugate(q[1]) == m:conjugate(bars[1].angle))
    assert.equal(4, m:value(lg.substitute(q[1]^2, { [q[1]] = 2 })))
  end)

  it("goes on following the parameters of the geometry and of the start", function()
    local m, tip, q, _, length = machines.chain(2, true)
    m:set(q[2], 1)
    m:set(lg.ddt(q[1]), 2)
    near({ 2 + 2 * cos(1), 2 * sin(1) }, m:run{ duration = 0, set = { [length] = 2 } }:at(0, tip),
      1e-14)
    m:set(length, 3)
    m:set(q[1], pi / 2)
    m:torque(m:parts()[1], 0)
    m:set(length, 5)
    near({ -5 * sin(1), 5 + 5 * cos(1), -10 - 10 * cos(1) }, m:value{ tip.x, tip.y, lg.ddt(tip.x) },
      1e-13)
  end)

  it("keeps the rates that were solved for, and leaves a model at rest free to be pushed",
    function()
    local m, _, q, bars = machines.chain(3)
    m:set(q[2], 1)
    m:set(bars[1].angular_velocity, 2)
    local rates = m:value(machines.rates(q))
    near(rates, m:run{ duration = 0, set = { [q[3]] = 2 } }:at(0, machines.rates(q)), 1e-13)
    m:set(q[3], 2)
    near(rates, m:value(machines.rates(q)), 1e-13)
  end)

  it("carries what hangs on balls, rods and slots", function()
    local m = lg.model{ dimension = 3 }
    local arm = m:body{ mass = 1, inertia = 1 }
    local hinge = m:revolute{ { 0, 0, 0 }, arm, axis = { 0, 0, 1 } }
    local ball = m:body{ mass = 1, inertia = 1, position = { 2, 0, 0 } }
    m:spherical{ arm:point{ 1, 0, 0 }, ball:point{ -1, 0, 0 } }
    local bob, bead = m:particle{ mass = 1, position = { 3, 0, 1 } },
      m:particle{ mass = 1, position = { 0, 4, 0 } }
    m:rod{ ball, bob }
    local slot = m:slot{ arm, bead, axis = { 0, 1, 0 } }
    m:set{ [hinge.angle] = 5 * pi / 2, [lg.ddt(hinge.angle)] = 2 }
    m:set(slot.offset, 6)
    near({ 0, 3, 1, -6, 0, -6, -12 },
      m:value{ bob.x, bob.y, bob.z, bead.x, bead.y, bob.velocity.x, bead.velocity.y }, 1e-12)
  end)

  it("turns and slides a cylindrical joint, each alone", function()
    local m = lg.model{ dimension = 3 }
    local body = m:body{ mass = 1, inertia = 1, position = { 1, 0, 0 } }
    local joint = m:cylindrical{ { 0, 0, 0 }, body:point{ -1, 0, 0 }, axis = { 0, 0, 1 } }
    m:set(joint.angle, 10)
    m:set(joint.offset, 3)
    m:set(lg.ddt(joint.angle), 2)
    near({ cos(10), sin(10), 3 }, m:value(body), 1e-12)
    near({ 12, 3 }, m:run{ duration = 1 }:final{ joint.angle, joint.offset }, 1e-7)
  end)

  it("swings a pendulum whose support is a coordinate, or is shaken", function()
    for _, shaken in ipairs{ false, true } do
      local m = lg.model()
      local x = shaken and 2 * lg.sin(m.time) or m:coordinate{ rate = 2 }
      m:lagrangian(lg.ddt(x)^2)
      local _, foot, tip = mechanics.bar(m, 1, { 0, 0 }, { 1, 0 })
      local hinge = m:revolute{ { x, 0 }, foot }
      m:set{ [hinge.angle] = 8, [lg.ddt(hinge.angle)] = 3 }
      near({ 0, cos(8), 2 - 3 * sin(8) }, m:value{ x, tip.x, lg.ddt(tip.x) }, 1e-12)
    end
  end)

  it("does not carry a body through a joint that is disabled", function()
    local m, tip, q, bars = machines.chain(2)
    local elbow = m:find("revolute2")
    near({ 2, 0 }, m:run{ duration = 0, disable = { elbow }, set = { [q[1]] = 1 } }:at(0, tip),
      1e-12)
    m:disable(elbow)
    m:set(q[1], 1)
    near({ 2, 0, sin(1) / 2 }, m:value{ tip.x, tip.y, bars[1].y }, 1e-14)
  end)

  it("adds nothing to the model as it is repeated", function()
    local m, tip, q = machines.chain(3)
    m:set(q[1], 1)
    local first = (tip.x * 12345).id
    for i = 1, 100 do
      m:set(q[i % 3 + 1], i)
      m:value(tip)
      m:mass_matrix(q)
    end
    assert.is_true((tip.x * 54321).id - first < 2000)
  end)

  it("refuses what is no joint's, or a joint that is gone", function()
    local m, tip, q = machines.chain(2)
    raises(function() m:set(q[1] + q[2], 1) end, "cannot be set", "m:assemble")
    raises(function() m:set(lg.ddt(lg.ddt(q[2])), 1) end, "cannot be set")
    local run = m:run{ duration = 0.1 }
    local late = m:revolute{ tip, m:body{ mass = 1, inertia = 1, position = { 2, 0 } } }
    raises(function() run:extend(1, { set = { [late.angle] = 1 } }) end, "after this run")
    local angle = late.angle
    m:remove(late)
    raises(function() m:set(angle, 1) end, "removed")
    raises(function() m:run{ duration = 1, set = { [angle] = 1 } } end, "removed")
  end)
end)

describe("setting a joint in a loop", function()
  local function stroke(angle)
    return cos(angle) + sqrt(9 - sin(angle)^2)
  end

  it("follows a crank through whole turns", function()
    local m, crank, slide, elbow = machines.slider_crank()
    m:set(lg.ddt(crank), 2)
    for _, angle in ipairs{ 1, 20, -7, 2 * pi } do
      m:set(crank, angle)
      local speed = -2 * sin(angle) * (1 + cos(angle) / sqrt(9 - sin(angle)^2))
      near({ stroke(angle), -angle - math.asin(sin(angle) / 3), speed, 2 },
        m:value{ slide, elbow, lg.ddt(slide), lg.ddt(crank) }, 1e-11)
    end
  end)

  it("leads from the slider, off a dead centre and onto one", function()
    local m, crank, slide = machines.slider_crank()
    m:set(slide, 3)
    near(3, stroke(m:value(crank)), 1e-11)
    m:set(slide, 2)
    near(pi, math.abs(m:value(crank)), 1e-5)
  end)

  it("refuses what cannot be reached, and changes nothing #many", function()
    local m, crank, slide = machines.slider_crank()
    local p = m:parameter{ value = 1 }
    m:set(crank, 1)
    raises(function() m:set{ [slide] = 4.5, [p] = 2 } end, "cannot reach slide.offset = 4.5")
    raises(function() m:set{ [slide] = 3, [crank] = 0.1 } end, "crank.angle = 0.1")
    raises(function() m:set{ [lg.ddt(slide)] = 3, [lg.ddt(crank)] = 0 } end,
      "ddt(slide.offset) = 3")
    raises(function() m:set(crank, 1e9) end, "too far")
    near({ 1, stroke(1), 1 }, m:value{ crank, slide, p }, 1e-12)
    m:set{ [slide] = stroke(2), [crank] = 2 }
    local sweep = m:sweep{ over = { { slide, { 3, 5 } } }, measure = { x = slide }, duration = 0 }
    near(3, sweep:get("x", 1), 1e-11)
    assert.is_true(sweep:get("x", 2) ~= sweep:get("x", 2))
  end)

  -- A crank of 1 stands upright, 3 from a rocker that is about as long.
  local function parallelogram(rocker)
    local m = lg.model()
    local places, last, joints = { { 0, 0 }, { 0, 1 }, { 3, rocker }, { 3, 0 } }, { 0, 0 }, {}
    for i = 1, 3 do
      local _, foot, head = mechanics.bar(m, 1, places[i], places[i + 1])
      joints[i], last = m:revolute{ last, foot }, head
    end
    return m, joints[1].angle, m:revolute{ { 3, 0 }, last }.angle
  end

  it("goes straight through a branch point, and does not leap to a branch close by", function()
    local m, crank, rocker = parallelogram(1)
    for _, angle in ipairs(machines.numbers(1, 100, 20)) do
      m:set(crank, angle)
      near(angle, m:value(rocker), 1e-9)
    end
    m:set(crank, pi / 2)
    m:set(crank, 2.5)
    near(0, worst_residual(m), 1e-12)
    m, crank, rocker = parallelogram(1.001) -- Grashof's rule makes this one a crank and rocker
    m:set(crank, 2 * pi)
    near(0, m:value(rocker), 1e-10)
  end)

  it("has exact sensitivities where a coupler is free to spin", function()
    local m = lg.model{ gravity = { 0, 0, -1 } }
    local bodies = {}
    for i, place in ipairs{ { 0, 0, 0 }, { 2, 0, 1 }, { 4, 0, 0 } } do
      bodies[i] = m:body{ mass = 1, inertia = 1, position = place }
    end
    local crank = m:revolute{ { 0, 0, 0 }, bodies[1], axis = { 0, 1, 0.3 } }.angle
    for i, place in ipairs{ { 0, 0, 0.5 }, { 4, 0, 2 } } do
      m:spherical{ mechanics.at(m, bodies[i], place), mechanics.at(m, bodies[i + 1], place) }
    end
    m:revolute{ { 4, 0, 0 }, bodies[3], axis = { 0.2, 1, 0 } }
    m:set(lg.ddt(crank), 1)
    differentiates(m, bodies[2].y, crank, { duration = 0.2, set = { [crank] = 2 } })
  end)

  it("keeps the joint that was set before, where there is freedom to", function()
    local m = lg.model()
    local places, last, joints = { { 0, 0 }, { 0, 1 }, { 1, 2 }, { 2, 1 }, { 2, 0 } }, { 0, 0 }, {}
    for i = 1, 4 do
      local _, foot, head = mechanics.bar(m, 1, places[i], places[i + 1])
      joints[i], last = m:revolute{ last, foot }, head
    end
    joints[5] = m:revolute{ { 2, 0 }, last }
    m:set(joints[5].angle, 0.3)
    m:set(joints[1].angle, -0.4)
    near({ -0.4, 0.3, 0 },
      { m:value(joints[1].angle), m:value(joints[5].angle), worst_residual(m) }, 1e-12)
    differentiates(m, joints[3].b.y, joints[1].angle,
      { duration = 0.1, set = { [joints[1].angle] = 0.5 } })
  end)

  it("closes a planar linkage that is built in space, with its redundant rows", function()
    local m = lg.model{ dimension = 3 }
    local places, last, joints = { { 0, 0, 0 }, { 0, 1, 0 }, { 3, 2, 0 }, { 3, 0, 0 } }, m.ground,
      {}
    for i = 1, 4 do
      local body = i < 4 and m:body{ mass = 1, inertia = 1, position = places[i] } or m.ground
      joints[i] = m:revolute{ mechanics.at(m, last, places[i]), mechanics.at(m, body, places[i]),
        axis = { 0, 0, 1 } }
      last = body
    end
    m:set(joints[1].angle, 4 * pi)
    near({ 4 * pi, -4 * pi, 0, 0 },
      m:value{ joints[1].angle, joints[2].angle, joints[3].angle, joints[4].angle }, 1e-11)
    m:set(joints[4].angle, 0.1)
    near({ 0.1, 0 }, { m:value(joints[4].angle), worst_residual(m) }, 1e-12)
  end)

  it("turns gears, and refuses to fight a driver", function()
    local m = lg.model()
    local a = m:revolute{ { 0, 0 }, m:body{ mass = 1, inertia = 1 } }
    local b = m:revolute{ { 2, 0 }, m:body{ mass = 1, inertia = 1, position = { 2, 0 } } }
    m:gear{ a, b, ratio = -50 }
    m:set{ [a.angle] = 7, [lg.ddt(b.angle)] = 100 }
    near({ -350, -2 }, m:value{ b.angle, lg.ddt(a.angle) }, 1e-10)
    m:constraint(a.angle - 7 + 2 * m.time, { name = "motor" })
    raises(function() m:set(b.angle, 0) end, "'motor'")
  end)
end)

describe("a joint as a variable of runs", function()
  it("is set by table actions, functions and extensions, and replayed alike", function()
    local tips = {}
    for way = 1, 3 do
      local m, tip, q = machines.chain(2)
      if way < 3 then
        m:event{ when = m.time - 0.3,
          action = way == 1 and { set = { [q[2]] = q[2] + 7, [lg.ddt(q[1])] = 1 } }
          or function(now)
            now:set(q[2], now:get(q[2]) + 7)
            now:set(lg.ddt(q[1]), 1)
          end }
      end
      local run = m:run{ duration = way < 3 and 0.6 or 0.3, integrator = precise }
      if way == 3 then
        run:extend(0.3, { set = { [q[2]] = run:final(q[2]) + 7, [lg.ddt(q[1])] = 1 } })
      else
        local firing = run.events[1]
        near({ firing:before(q[1]), firing:before(q[2]) + 7, 1, firing:before(lg.ddt(q[2])) },
          firing:after{ q[1], q[2], lg.ddt(q[1]), lg.ddt(q[2]) }, 1e-11)
      end
      tips[way] = run:at(0.5123, tip)
      near(tips[1], tips[way], 1e-9)
    end
  end)

  it("gives way to the state that a sweep carries, but for the last axis", function()
    local m, _, q = machines.chain(2)
    local sweep = m:sweep{ over = { { q[1], { 0.5 } }, { q[2], { 1, 2 } } }, carry = true,
      measure = { q1 = q[1] }, duration = 0.2, integrator = precise }
    local run = m:run{ duration = 0.2, integrator = precise, set = { [q[1]] = 0.5, [q[2]] = 1 } }
    run:extend(0.2, { set = { [q[2]] = 2 } })
    near(run:final(q[1]),
      sweep:get("q1", 1, 2), 1e-9)
  end)

  it("poses the model for its modes", function()
    local m, _, q = machines.chain(1)
    near(sqrt(1.5 * g), m:modes{ set = { [q[1]] = -pi / 2 } }[1].omega, 1e-10)
  end)

  it("has exact sensitivities in trees", function()
    for _, dimension in ipairs{ 2, 3 } do
      local m, q, bodies = machines.tree(3, dimension, 5, dimension == 2)
      local e = bodies[5].y
      differentiates(m, e, q[2], { duration = 0.4 })
      differentiates(m, e, lg.ddt(q[2]), { duration = 0.4 })
      m:set(bodies[2].velocity.x, 0.7)
      differentiates(m, e, q[1], { duration = 0.4 })
      differentiates(m, e, lg.ddt(q[1]), { duration = 0.4 })
      for _, unknown in ipairs{ q[1], q[2], q[3], lg.ddt(q[3]), bodies[2].velocity.x } do
        differentiates(m, e, unknown, { duration = 0.4, set = { [q[1]] = 7, [q[2]] = -1 } })
      end
    end
  end)

  it("has them by a length that the pose follows, and in loops", function()
    local m, tip, q, _, length = machines.chain(2, true)
    differentiates(m, tip.x, length, { duration = 0.4, set = { [q[2]] = 1, [lg.ddt(q[1])] = 1 } })
    m:set(q[2], 1)
    differentiates(m, tip.x, length, { duration = 0.4 })
    local crank, slide, elbow
    m, crank, slide, elbow = machines.slider_crank()
    m:set{ [crank] = 1, [lg.ddt(crank)] = 2 }
    for _, unknown in ipairs{ crank, slide, lg.ddt(slide), elbow } do
      differentiates(m, slide, unknown, { duration = 0.3 })
    end
    differentiates(m, slide, crank, { duration = 0.3, set = { [crank] = 8 } })
  end)

  it("has them through an action and an extension", function()
    local m, tip, q = machines.chain(2)
    local p = m:parameter{ value = 0.5 }
    m:event{ when = q[1] + 0.3, once = true,
      action = { set = { [q[2]] = p * q[1] + 1, [lg.ddt(q[1])] = p } } }
    differentiates(m, tip.x, p, { duration = 0.5 })
    differentiates(m, tip.x, q[2], { duration = 0.5 })
    local function extended(value)
      local run = m:run{ duration = 0.4, integrator = precise, set = { [p] = value } }
      run:extend(0.2, { set = { [q[1]] = 1 } })
      return run
    end
    near((extended(0.5001):final(tip.x) - extended(0.4999):final(tip.x)) / 2e-4,
      extended(0.5):final(lg.sensitivity(tip.x, p)), 1e-6)
  end)

  it("is found by a fit, whose values pose the model", function()
    local m, tip, q = machines.chain(2)
    local times = lg.linspace(0, 0.5, 11)
    local truth = m:run{ times = times, integrator = precise,
      set = { [q[2]] = 0.8, [lg.ddt(q[1])] = -1 } }
    local fit = m:fit{ unknowns = { q[2], lg.ddt(q[1]) }, integrator = precise,
      data = { { tip.y, t = times, y = truth:series(tip.y) } } }
    near({ 0.8, -1 }, { fit:get(m:find("revolute2").angle), fit.values[lg.ddt(q[1])] }, 1e-8)
    m:set(fit.values)
    near(truth:at(0, tip), m:value(tip), 1e-8)
  end)
end)

describe("m:assemble{ set }", function()
  it("reaches a place with a spatial arm, and a velocity there", function()
    local m, q, bodies = machines.tree(5, 3, 7)
    local hand, draw = bodies[7].position, machines.numbers(1, #q, 0.5)
    local goal = m:run{ duration = 0, set = { [q] = draw } }:at(0, hand)
    m:assemble{ set = { [hand] = goal, [lg.ddt(hand)] = { 1, 2, 3 } } }
    near(goal, m:value(hand), 1e-11)
    near({ 1, 2, 3 }, m:value(lg.ddt(hand)), 1e-10)
    near(0, worst_residual(m), 1e-12)
  end)

  it("reaches any pose of a hand from afar, through singular poses", function()
    local m = lg.model{ gravity = { 0, 0, -9.81 } }
    local robot = m:urdf("examples/robot.urdf", { limits = false })
    local q, tool = robot.coordinates, robot.frames.tool
    local parts = { tool, tool.body:vector{ 1, 0, 0 }, tool.body:vector{ 0, 1, 0 } }
    for seed = 1, 12 do
      m:set(q, machines.numbers(seed, 6, 2.5))
      local goals = {}
      for _, part in ipairs(parts) do
        goals[part] = m:value(part)
      end
      m:set(q, { 0, 0, 0, 0, 0, 0 })
      m:assemble{ set = goals }
      for part, goal in pairs(goals) do
        near(goal, m:value(part), 1e-10)
      end
      near(goals[tool], m:run{ duration = 0 }:at(0, tool), 1e-10) -- which checks the joints
    end
  end)

  it("reaches a goal that is far from the origin, or from the start #many", function()
    local m = lg.model{ gravity = { 0, 0, -9.81 } }
    local tool = m:urdf("examples/robot.urdf", { position = { 1e5, 0, 0 }, limits = false })
      .frames.tool
    local goal, axis = { 1e5 + 0.3, 0.2, 0.5 }, tool.body:vector{ 0, 0, 1 }
    m:assemble{ set = { [tool] = goal, [axis] = { 0, 0, -1 } } }
    near({ 0, -1 }, m:value{ (tool - goal):norm(), axis.z }, 1e-9)
    m = lg.model()
    local x = m:coordinate{ name = "x" }
    m:lagrangian(lg.ddt(x) ^ 2)
    m:assemble{ set = { [2 * x] = 1e9 } }
    near(5e8, m:value(x), 1e-6)
  end)

  it("turns an arm that points straight away from its goal", function()
    local m, tip, q = machines.chain(1)
    m:assemble{ set = { [tip] = { -1, 0 } } }
    near(pi, math.abs(m:value(q[1])), 1e-10)
  end)

  it("bends an arm that starts straight, and winds a joint", function()
    local m, tip, q = machines.chain(2)
    m:assemble{ set = { [tip] = { 1, 0 } } }
    near(2 * pi / 3, math.abs(m:value(q[2])), 1e-10)
    m:assemble{ set = { [q[1]] = 15 }, hold = { q[2] } }
    near({ 15, 2 * pi / 3 }, { m:value(q[1]), math.abs(m:value(q[2])) }, 1e-10)
  end)

  it("warns if it leaves a joint beyond its limit", function()
    local source = [[local m = lg.model{ gravity = { 0, 0 } }
      local arm = m:body{ mass = 1, inertia = 1 }
      local pin = m:revolute{ { 0, 0 }, arm, limits = { -1, 0.5 }, name = "pin" }
      m:assemble{ set = { [arm.angle] = 0.5 } }
      m:assemble{ set = { [arm.angle] = 0.75 } }
      m:disable(pin.limit)
      m:assemble{ set = { [arm.angle] = 0.9 } }]]
    local warnings = support.warnings(source)
    assert.equal(1, #warnings)
    assert.matches("'pin' 0.25 beyond its limit", warnings[1], 1, true)
  end)

  it("refuses what it cannot reach or move", function()
    local m, tip, q = machines.chain(2)
    m:set(q[2], 1)
    raises(function() m:assemble{ set = { [tip.x] = 2.5 } } end, "'set'", "out of reach")
    raises(function() m:assemble{ set = { [m.time] = 1 } } end, "holds no coordinate")
    raises(function() m:assemble{ set = { [lg.ddt(lg.ddt(tip.x))] = 1 } } end, "accelerations")
    near({ 0, 1 }, m:value(q), 1e-14)
  end)
end)

describe("a joint's fittings", function()
  local function wheel(dimension, options)
    local m = lg.model{ dimension = dimension }
    local body = m:body{ mass = 1, inertia = 0.5 }
    options[1], options[2] = m.ground, body
    options.axis = dimension == 3 and { 1, 2, 2 } or nil
    local hinge = m:revolute(options)
    m:set(lg.ddt(hinge.angle), 4)
    return m, hinge, body
  end

  for _, dimension in ipairs{ 2, 3 } do
    it("stop it beyond a turn, under every method, in dimension " .. dimension, function()
      local m, hinge = wheel(dimension, { limits = { -1, 8 }, restitution = 0.5 })
      for _, integrator in ipairs{ precise, lg.integrator.radau(), lg.integrator.taylor(),
        lg.integrator.rk4{ step = 1e-2 }, lg.integrator.symplectic{ step = 1e-2, order = 4 } } do
        local run = m:run{ duration = 7.5, integrator = integrator }
        near({ 2, 2, 3, 6.5, 0 }, { #run.impacts, run.impacts[1].time, run.impacts[1].impulse,
          run.impacts[2].time, run:final(hinge.angle) }, 1e-6)
      end
      near(0, m:run{ duration = 7.5,
        integrator = lg.integrator.moreau{ step = 1e-3 } }:final(hinge.angle), 0.02)
    end)

    it("make a damped oscillator, and stick, in dimension " .. dimension, function()
      local m, hinge = wheel(dimension, { stiffness = 5, damping = 1 })
      local run = m:run{ duration = 2, integrator = precise }
      near(4 / 3 * math.exp(-2) * sin(6), run:final(hinge.angle), 1e-10)
      m, hinge = wheel(dimension, { friction = 1 })
      near({ 4, 0 }, m:run{ duration = 3 }:final{ hinge.angle, lg.ddt(hinge.angle) }, 1e-8)
    end)
  end

  it("load the body through the joint and its limit", function()
    local m, hinge, body =
      wheel(2, { friction = 1, damping = 0.5, stiffness = 2, limits = { -math.huge, 1 } })
    m:torque(body, 9)
    near(-3, m:value(hinge:torque_on(body)), 1e-12)
    local run = m:run{ duration = 2 }
    near({ 1, -9 }, run:final{ hinge.angle, hinge:torque_on(body) },
      1e-9)
  end)

  it("follow parameters", function()
    local m = lg.model()
    local stop = m:parameter{ value = 1 }
    local slide = m:prismatic{ { 0, 0 }, m:body{ mass = 1, inertia = 1, velocity = { 1, 0 } },
      axis = { 1, 0 }, limits = { -stop, stop }, restitution = 1 }
    local run = m:run{ duration = 3, set = { [stop] = 2 } }
    near({ 1, 2 }, run:final{ slide.offset, lg.sensitivity(slide.offset, stop) }, 1e-9)
    raises(function() m:run{ duration = 1, set = { [stop] = -1 } } end, "range of the limits")
  end)

  it("go with the joint when it is disabled or removed", function()
    local m, hinge, body =
      wheel(2, { friction = 1, damping = 1, stiffness = 1, limits = { -1, 1 } })
    near(8, m:run{ duration = 2, disable = { hinge } }:final(body.angle), 1e-9)
    m:remove(hinge)
    near({ 1, 8 }, { #m:parts(), m:run{ duration = 2 }:final(body.angle) }, 1e-9)
  end)

  it("refuse what makes no sense, and leave no part", function()
    local m, hinge = wheel(2, {})
    local body, bob = m:body{ mass = 1, inertia = 1 }, m:particle{ mass = 1 }
    assert.is_nil(hinge.limit)
    for words, options in pairs{
      ["low below high"] = { limits = { 1, -1 } },
      ["2 components"] = { limits = { 1 } },
      ["must be finite"] = { limits = { 0, 0 / 0 } },
      ["needs 'limits'"] = { restitution = 0.5 },
      ["not negative"] = { friction = -1 },
    } do
      options[1], options[2] = { 0, 0 }, body
      raises(function() m:revolute(options) end, words)
    end
    raises(function() m:revolute{ { 0, 0 }, bob, damping = 1 } end, "needs an angle")
    assert.equal(4, #m:parts())
    local stopped = m:revolute{ { 0, 0 }, body, limits = { 0.5, 1 }, name = "knee" }
    raises(function() m:run{ duration = 1 } end, "knee.limit")
    m:set(stopped.angle, 0.5)
    near(0.5, m:run{ duration = 1 }:final(stopped.angle), 1e-12)
  end)
end)
