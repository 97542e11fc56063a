local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"
local raises = require("tests.support").raises
local near, worst, at, along = mechanics.near, mechanics.worst, mechanics.at, mechanics.along
local sin, cos, pi = math.sin, math.cos, math.pi

local g = 9.81
local tensor_a = { { 0.5, 0.1, -0.05 }, { 0.1, 0.4, 0.08 }, { -0.05, 0.08, 0.7 } }
local tensor_b = { { 0.2, -0.03, 0.02 }, { -0.03, 0.3, 0.01 }, { 0.02, 0.01, 0.15 } }

-- A hinge at a place and about a direction that are both given in the world.
local function hinge(m, a, b, place, axis)
  return m:revolute{ at(m, a, place), at(m, b, place), axis = along(m, a, axis) }
end

describe("a spatial body", function()
  it("starts with the orientation and the world angular velocity that it is given", function()
    local m = lg.model{ dimension = 3 }
    local body = m:body{ mass = 1, inertia = { 1, 2, 3 }, angular_velocity = { 4, 5, 6 },
                         orientation = lg.rotation({ 1, 1, 1 }, 2 * pi / 3) }
    near({ 0, 1, 0 }, m:value(body:vector{ 1, 0, 0 }), 1e-15)
    near({ 4, 5, 6 }, m:value(body.angular_velocity), 1e-14)
    near({ 5, 6, 4 }, m:value(body.spin), 1e-14)
    near({ 12, 5, 12 }, m:value(m:angular_momentum()), 1e-13)
    near({ -6, 0, 4 }, m:value(lg.ddt(body:point{ 1, 0, 0 })), 1e-14)
  end)

  it("precesses at |H| / I when it is symmetric and free", function()
    local m = lg.model{ dimension = 3 }
    local tilt = 0.7
    local spin = lg.vec(sin(tilt), 0, cos(tilt)) * 6 * cos(tilt) * (1 / 3 - 1 / 2) + { 0, 0, 3 }
    local body = m:body{ mass = 1, inertia = { 2, 2, 3 }, angular_velocity = spin,
                         orientation = lg.rotation({ 0, 1, 0 }, tilt) }
    near({ sin(tilt) * cos(15), sin(tilt) * sin(15), cos(tilt) },
      m:run{ duration = 5 }:final(body:vector{ 0, 0, 1 }), 1e-8)
  end)

  it("gains the angular momentum of a world torque, with a full tensor", function()
    local m = lg.model{ dimension = 3 }
    local body = m:body{ mass = 1, inertia = tensor_a, angular_velocity = { 1, 0, 0 } }
    m:torque(body, { 0.1, -0.4, 0.3 })
    near({ 0.8, -1.1, 0.85 }, m:run{ duration = 3 }:final(m:angular_momentum()), 1e-8)
  end)

  it("refuses a tensor that no body has", function()
    local m = lg.model{ dimension = 3 }
    local function body(inertia)
      return function() m:body{ mass = 1, inertia = inertia } end
    end
    raises(body{ { 1, 0.2, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }, "'inertia'", "symmetric")
    raises(body{ { 1, 2, 0 }, { 2, 1, 0 }, { 0, 0, 1 } }, "'inertia'", "negative")
    raises(body{ 1, 2 }, "'inertia'", "3")

    local product = m:parameter{ value = 0.2 }
    body{ { 1, product, 0 }, { 0.2, 1, 0 }, { 0, 0, 1 } }()
    raises(function() m:run{ duration = 1, set = { [product] = 0.3 } } end, "symmetry", "body1")
  end)
end)

describe("a spatial joint between two unlike bodies", function()
  local place, axis = { 1.1, 0.4, -0.3 }, { -2, 1, 2 }
  -- Each gives the freedoms that it leaves, its options, and a vector in a's axes that it keeps.
  local function arrow(m, a, b, direction)
    return a:to_local(a.position + b:vector(along(m, b, direction)))
  end
  local function kept_axis(m, a, b) return arrow(m, a, b, m:value(a:vector(axis))) end
  local function kept_cross(m, a, b) return arrow(m, a, b, { 1, 2, 3 }) end
  local function kept_place(m, a, b) return a:to_local(at(m, b, place)) end
  local function kept_line(m, a, b) return kept_place(m, a, b):cross(axis) end
  local joints = {
    spherical = { 3, nil, kept_place },
    revolute = { 1, axis, kept_place, kept_axis },
    cylindrical = { 2, axis, kept_line, kept_axis },
    prismatic = { 1, axis, kept_line, kept_axis, kept_cross },
    slot = { 4, axis, kept_line },
    weld = { 0, nil, kept_place, kept_axis, kept_cross },
    universal = { 2, nil, kept_place },
  }

  for name, row in pairs(joints) do
    it("closes Newton's and Euler's equations: " .. name, function()
      local m = lg.model{ gravity = { 1, 2, -g } }
      local a = m:body{ mass = 2, inertia = tensor_a, position = { 0.5, 0.2, -0.1 },
                        orientation = lg.rotation({ 1, 2, 3 }, 0.8),
                        angular_velocity = { 1, -2, 3 } }
      local b = m:body{ mass = 0.7, inertia = tensor_b, position = { 1.6, 0.1, 0.2 },
                        orientation = lg.rotation({ -1, 0.5, 1 }, 2.1) }
      local pivot = m:spherical{ { 0.1, 0.2, 0.3 }, at(m, a, { 0.1, 0.2, 0.3 }) }
      local axes = name == "universal" and { along(m, a, axis), along(m, b, { 1, 0, 1 }) } or nil
      local joint = m[name](m, { at(m, a, place), at(m, b, place), axis = row[2], axes = axes })
      assert.same({ 3 + row[1], 0 }, { m:degrees_of_freedom() })

      local run = m:run{ duration = 1, samples = 11 }
      mechanics.closes(run, a, tensor_a, { pivot, joint }, 1e-8)
      mechanics.closes(run, b, tensor_b, { pivot, joint }, 1e-8)
      for i = 3, 5 do
        local kept = row[i] and row[i](m, a, b) or lg.vec(0, 0, 0) * m.time
        near(0, worst(run, kept - m:value(kept)), 1e-9)
      end
      near(0, run:drift(m:energy()), 1e-7)
      near(0, worst(run, joint:force(m.ground)) + worst(run, joint:torque(m.ground)), 1e-8)
      near(0, worst(run, a:vector(joint:torque(joint.b, a)) - joint:torque(joint.b)), 1e-10)
    end)
  end
end)

describe("a spatial hinge", function()
  it("counts whole turns from its first angle, about any axis", function()
    for _, axis in ipairs{ { 1, 0, 0 }, { -1, 0, 0 }, { 0, -1, 0 }, { 0, 0, 1 }, { -2, 3, 6 } } do
      local m = lg.model{ dimension = 3 }
      local rotor = m:body{ mass = 1, inertia = 2, orientation = lg.rotation({ 1, 1, 0 }, 1) }
      local joint = m:revolute{ m.ground, rotor, axis = axis, angle = 7 }
      m:torque(rotor, 4 * lg.vec(axis) / lg.vec(axis):norm())
      local run = m:run{ duration = 5 }
      near({ 32, 10 }, { run:final(joint.angle), run:final(lg.ddt(joint.angle)) }, 1e-7)
    end
  end)

  it("follows an axis and a pose that are parameters", function()
    local m = lg.model{ dimension = 3 }
    local lean = m:parameter{ value = 0 }
    local rotor = m:body{ mass = 1, inertia = 1, orientation = lg.rotation({ 0, 0, 1 }, lean) }
    local joint = m:revolute{ m.ground, rotor, axis = { lg.cos(lean), 0, lg.sin(lean) } }
    m:constraint(joint.angle - 9 * m.time)
    local run = m:run{ duration = 2, set = { [lean] = 2.5 } }
    near({ 9 * cos(2.5), 0, 9 * sin(2.5) }, run:final(rotor.angular_velocity), 1e-9)
  end)

  it("makes a screw of a cylindrical joint and one constraint", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local nut = m:body{ mass = 2, inertia = { 1, 1, 0.5 } }
    local joint = m:cylindrical{ m.ground, nut, axis = { 0, 0, 1 } }
    m:constraint(joint.offset - 0.25 * joint.angle)
    near(-2 * g / (2 + 0.5 / 0.25^2) * 4.5, m:run{ duration = 3 }:final(nut.z), 1e-7)
  end)

  it("drives a Cardan shaft with tan(out) = tan(in) cos(bend)", function()
    local m, bend = lg.model{ dimension = 3 }, 0.6
    local input, output = m:body{ mass = 1, inertia = 1 }, m:body{ mass = 1, inertia = 1 }
    local first = m:revolute{ m.ground, input, axis = { 1, 0, 0 } }
    local second = m:revolute{ m.ground, output, axis = { cos(bend), sin(bend), 0 } }
    m:universal{ input, output, axes = { { 0, 0, 1 }, { -sin(bend), cos(bend), 0 } } }
    m:constraint(first.angle - m.time)
    assert.same({ 0, 3 }, { m:degrees_of_freedom() })
    near(2 * pi + math.atan(math.tan(7) * cos(bend)),
      m:run{ duration = 7 }:final(second.angle), 1e-8)
  end)
end)

describe("an overconstrained mechanism", function()
  it("shares a door's weight between two hinges, with the couple that statics demands", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local door = m:body{ mass = 20, inertia = { 7, 8, 1 }, position = { 0.4, 0, 1 } }
    local upper = m:spherical{ { 0, 0, 1.8 }, door:point{ -0.4, 0, 0.8 } }
    local lower = m:spherical{ { 0, 0, 0.2 }, door:point{ -0.4, 0, -0.8 } }
    assert.same({ 1, 1 }, { m:degrees_of_freedom() })
    near({ -5 * g, 0, 10 * g }, m:value(upper:force(door)), 1e-8)
    near({ 5 * g, 0, 10 * g }, m:value(lower:force(door)), 1e-8)
  end)

  it("swings a door on two full hinges", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local inertia = { { 7, 0, 0 }, { 0, 8, 0 }, { 0, 0, 1 } }
    local door = m:body{ mass = 20, inertia = inertia, position = { 0.4, 0, 1 } }
    local hinges = { hinge(m, m.ground, door, { 0, 0, 1.7 }, { 0, 0, 1 }),
                     hinge(m, m.ground, door, { 0, 0, 0.2 }, { 0, 0, 1 }) }
    m:set(door.spin.z, 2)
    assert.same({ 1, 5 }, { m:degrees_of_freedom() })
    local run = m:run{ duration = 5, samples = 11 }
    near({ 10, 10 }, { run:final(hinges[1].angle), run:final(hinges[2].angle) }, 1e-8)
    mechanics.closes(run, door, inertia, hinges, 1e-7)
  end)

  -- Closes a loop of hinges at `places`, with a link of 1 kg between neighbours. The ground is the
  -- link from the last to the first.
  local function loop(m, places, axes)
    local links, hinges = { [0] = m.ground, [#places] = m.ground }, {}
    for i = 1, #places - 1 do
      links[i] = m:body{ mass = 1, inertia = 1 / 12, position = (places[i] + places[i + 1]) / 2 }
    end
    for i, place in ipairs(places) do
      hinges[i] = hinge(m, links[i - 1], links[i], place, axes[i])
    end
    return hinges, links
  end

  it("moves as Bennett's linkage must", function()
    local twists, start = { 0.5, 1.1 }, 1
    local ratio = sin((twists[2] + twists[1]) / 2) / sin((twists[2] - twists[1]) / 2)
    local second = 2 * math.atan(ratio / math.tan(start / 2))
    local place, x, z = lg.vec(0, 0, 0), lg.vec(1, 0, 0), lg.vec(0, 0, 1)
    local places, axes = {}, {}
    for i, angle in ipairs{ start, second, -start, -second } do -- by Denavit and Hartenberg's steps
      local twist = twists[2 - i % 2]
      places[i], axes[i] = place, z
      x = x * cos(angle) + z:cross(x) * sin(angle)
      place, z = place + x * sin(twist), z * cos(twist) + x:cross(z) * sin(twist)
    end
    local m = lg.model{ gravity = { 2, -g, 1 } }
    local hinges = loop(m, places, axes)
    assert.same({ 1, 3 }, { m:degrees_of_freedom() })

    m:constraint(hinges[1].angle - 3 * m.time)
    local run = m:run{ duration = 5, samples = 51 }
    local u, v = (start + hinges[1].angle) / 2, (second + hinges[2].angle) / 2
    near(0, worst(run, lg.sin(u) * lg.sin(v) - ratio * lg.cos(u) * lg.cos(v)), 1e-8)
    near(0, worst(run, hinges[1].angle + hinges[3].angle), 1e-8)
  end)

  it("keeps its energy between the steps too, as Sarrus's linkage folds flat", function()
    local x, y, vec = { 1, 0, 0 }, { 0, 1, 0 }, lg.vec
    local places = { vec(1, 0, 0), vec(1.6, 0, 0.8), vec(1, 0, 1.6),
                     vec(0, 1, 1.6), vec(0, 1.6, 0.8), vec(0, 1, 0) }
    local m = lg.model{ dimension = 3 }
    local pull = m:parameter{ value = 0 }
    m:set_gravity{ pull, -g, 2 }
    loop(m, places, { y, y, y, x, x, x })
    -- Each case has another sequence of steps.
    for _, case in ipairs{ { -1.6, 1e-9 }, { 0, 1e-9 }, { 3.8, 1e-10 }, { 1, 1e-11 } } do
      local integrator = lg.integrator.dop853{ tolerance = case[2] }
      local run = m:run{ duration = 4, set = { [pull] = case[1] }, integrator = integrator }
      near(0, run:drift(m:energy()), 1e-4) -- of some tens of joules that change form
    end
  end)

  it("keeps the energy and the threefold symmetry of Bricard's mechanism", function()
    local places, axes = {}, {}
    local cube = { { 0, 0, 1 }, { 1, 0, 1 }, { 1, 0, 0 }, { 1, 1, 0 }, { 0, 1, 0 }, { 0, 1, 1 } }
    for i, corner in ipairs(cube) do
      places[i] = lg.vec(corner)
    end
    for i, place in ipairs(places) do
      axes[i] = (place - places[(i - 2) % 6 + 1]):cross(places[i % 6 + 1] - place)
    end
    local m = lg.model{ gravity = { 0, -g, 0 } }
    local hinges = loop(m, places, axes)
    assert.same({ 1, 1 }, { m:degrees_of_freedom() })

    local run = m:run{ duration = 10, samples = 101 }
    assert.is_true(run:drift(hinges[1].angle) > 1)
    near(0, run:drift(m:energy()), 1e-6)
    near(0, worst(run, lg.cos(hinges[1].angle) - lg.cos(hinges[3].angle)), 1e-8)
    near(0, worst(run, lg.cos(hinges[2].angle) - lg.cos(hinges[6].angle)), 1e-8)
  end)
end)

describe("rolling", function()
  it("closes Newton's and Euler's equations for a wobbling disc", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local inertia = { { 0.1, 0, 0 }, { 0, 0.2, 0 }, { 0, 0, 0.1 } }
    local disc = m:body{ mass = 1.6, inertia = inertia, position = { 0, 0, 0.5 * cos(0.3) },
                         orientation = lg.rotation({ 1, 0, 0 }, 0.3),
                         angular_velocity = { 0.5, 7, 1 } }
    local floor = m:rolling{ disc, radius = 0.5, axis = { 0, 1, 0 } }
    assert.same({ 3, 0 }, { m:degrees_of_freedom() })
    local run = m:run{ duration = 4, samples = 41 }
    mechanics.closes(run, disc, inertia, { floor }, 1e-8)
    near({ 0, 0 }, { worst(run, floor:torque(floor.b)), worst(run, floor.b.z) }, 1e-8)
    near(0, run:drift(m:energy()), 1e-7)
  end)

  it("keeps the angular momentum of Chaplygin's ball about its contact", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local ball = m:body{ mass = 2, inertia = tensor_a, position = { 0, 0, 0.8 },
                         angular_velocity = { 1, 2, 3 } }
    local about_contact = m:angular_momentum(m:rolling{ ball, radius = 0.8 }.b)
    near(m:value(about_contact), m:run{ duration = 10 }:final(about_contact), 1e-7)
  end)

  it("comes to rest below its joint at any scale", function()
    for _, size in ipairs{ 1e-6, 1, 1e6 } do
      local m = lg.model{ gravity = { 0, 0, -g } }
      local body = m:body{ mass = 1, inertia = size^2, position = { 0.6 * size, 0, -0.8 * size } }
      m:spherical{ { 0, 0, 0 }, body:point{ -0.6 * size, 0, 0.8 * size } }
      m:equilibrium()
      near({ 0, 0, -1 }, m:value(body.position / size), 1e-12)
    end
  end)

  it("circles a ball on a turntable at two sevenths of its rate", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local ball = m:body{ mass = 1, inertia = 0.4, position = { 2, 0, 1 }, velocity = { 1, 0, 0 } }
    local slip = ball.velocity + ball.angular_velocity:cross{ 0, 0, -1 }
      - 3.5 * lg.vec(-ball.y, ball.x, 0)
    m:constraint{ slip.x, slip.y, ball.z - 1 }
    near({ 2 + sin(5), 1 - cos(5), 1 }, m:run{ duration = 5 }:final(ball.position), 1e-8)
  end)

  it("lets a spatial knife edge move along its direction only", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local sled = m:body{ mass = 1, inertia = 1, orientation = lg.rotation({ 0, 1, 0 }, 0.5) }
    m:knife_edge{ sled }
    local reach = g * sin(0.5) / 2
    near({ reach * cos(0.5), 0, -reach * sin(0.5) },
      m:run{ duration = 1 }:final(sled.position), 1e-9)
  end)
end)
