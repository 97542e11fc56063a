-- Switches in the Lagrangian and in constraints. Each expected value follows from the momenta and
-- the energy.
local lg = require "lagrange"
local support = require "tests.support"

local sin, cos, sqrt, g = math.sin, math.cos, math.sqrt, 9.81

local integrators = {
  dop853 = { lg.integrator.dop853{}, 1e-8 },
  radau = { lg.integrator.radau{ tolerance = 1e-10 }, 1e-7 },
  rk4 = { lg.integrator.rk4{ step = 0.003 }, 1e-7 },
  symplectic = { lg.integrator.symplectic{ step = 0.003, order = 4 }, 1e-6 },
  moreau = { lg.integrator.moreau{ step = 0.0007 }, 2e-3 },
}

local slider = require("tests.support.mechanics").slider

local function near_vector(expected, actual, tolerance)
  for i, value in ipairs(expected) do assert.near(value, actual[i], tolerance) end
end

for name, case in pairs(integrators) do
  local integrator, tolerance = case[1], case[2]

  describe("under " .. name, function()
    it("a pendulum whose pivot starts to move swings from rest relative to the ground", function()
      local m = lg.model()
      local bob = m:particle{ mass = 2, position = { 0, -1 } }
      local rod = m:rod{ lg.vec(0.5 * lg.max(m.time - 1, 0), 0.25 * lg.max(m.time - 1, 0)), bob }
      local run = m:run{ duration = 3, integrator = integrator }
      assert.equal(1, #run.jumps)
      assert.near(1, run.jumps[1].time, 1e-12)
      near_vector({ 0, 0.25 }, run.jumps[1]:after(bob.velocity), 1e-12)
      assert.near(0.5, run.jumps[1]:impulse_of(rod.tension), 1e-12)
      near_vector({ 1 - sin(1), 0.5 - cos(1) }, run:final(bob.position), tolerance)
    end)

    it("a particle refracts into a round well and out again, as Snell says", function()
      local m = lg.model()
      local p = m:particle{ mass = 3, position = { -2, 0.6 }, velocity = { 1, 0 } }
      m:potential(lg.ifelse(1 - p.position:norm(), -4.5, 0)) -- the index is 2
      local run = m:run{ duration = 5, integrator = integrator }
      local turn = 2 * (math.asin(0.6) - math.asin(0.3))
      assert.equal(2, #run.jumps)
      near_vector({ cos(turn), -sin(turn) }, run:final(p.velocity), tolerance)
      assert.near(0, run:drift(m:energy()), tolerance)
    end)

    it("a bead keeps its energy round every corner of a tabulated wire", function()
      local m = lg.model{ gravity = { 0, -g } }
      local wire = lg.interpolate({ -3, -1, 0, 0.5, 3 }, { 4, 0.5, 0, 2, 3 })
      local bead = m:particle{ mass = 1, position = { -2, 2.25 } }
      m:constraint(bead.y - wire(bead.x))
      local run = m:run{ duration = 10, integrator = integrator }
      assert.is_true(#run.jumps > 10)
      assert.near(0, run:drift(m:energy()), 100 * tolerance)
    end)

    it("a damped mass comes to rest in a tabulated notch #many", function()
      local m, x = slider(0.1, 0)
      m:potential(lg.interpolate({ -1, 0, 1 }, { 2, 0, 1 })(x))
      m:dissipation(2 * lg.ddt(x)^2)
      local run = m:run{ duration = 20, integrator = integrator }
      assert.equal(0, #run.jumps)
      assert.near(0, run:final(x), tolerance)
      assert.near(0, run:final(lg.ddt(x)), tolerance)
    end)
  end)
end

describe("a step in the potential", function()
  it("reflects between the walls of a square well, and is read on the motion's side", function()
    for _, well in ipairs{
      function(x) return lg.ifelse(lg.abs(x) - 1, 5, 0) end,
      function(x) return 2.5 * (2 + lg.sign(x - 1) - lg.sign(x + 1)) end,
      function(x) return 5 * lg.floor(x / 2 + 0.5)^2 end,
    } do
      local m, x = slider(0, 1)
      m:potential(well(x))
      local run = m:run{ duration = 20.5, samples = 42 } -- with samples on the walls
      assert.equal(10, #run.jumps)
      assert.near(0.5, run:final(x), 1e-10)
      assert.near(0, run:drift(m:energy()), 1e-12)
      assert.near(0.5, (run:max(m:energy())), 1e-12)
    end
  end)

  it("is climbed stair by stair until the energy runs out", function()
    local m, x = slider(0.5, 3)
    m:potential(lg.floor(x))
    local jumps = m:run{ duration = 3 }.jumps
    for i, speed in ipairs{ sqrt(7), sqrt(5), sqrt(3), 1, -1 } do
      assert.near(speed, jumps[i]:after(lg.ddt(x)), 1e-12)
    end
  end)

  it("that moves gives a Fermi kick", function()
    local m, x = slider(0, 0)
    m:potential(lg.ifelse(0.3 * m.time - 1 - x, 100, 0))
    assert.near(0.6, m:run{ duration = 5 }:final(lg.ddt(x)), 1e-12)
  end)

  it("is met on two surfaces at once, in the corner of a box", function()
    local m = lg.model()
    local p = m:particle{ mass = 1, position = { 0, 0 }, velocity = { 1, 1 } }
    m:potential(lg.ifelse(p.x - 1, 9, 0) + lg.ifelse(p.y - 1, 0.32, 0))
    near_vector({ -1, 0.6 }, m:run{ duration = 2 }:final(p.velocity), 1e-12)
  end)

  it("is one step where two switches have the same surface", function()
    local m = lg.model()
    local p = m:particle{ mass = 1, position = { 0, 0 }, velocity = { 1, 1 } }
    m:potential(lg.ifelse(p.x - 1, 5, 0) - lg.ifelse((p.x - 1) * (2 + p.y^2), 4.68, 0))
    near_vector({ 0.6, 1 }, m:run{ duration = 2 }:final(p.velocity), 1e-12)
  end)

  it("is felt by a body whose energy is below the rounding of another's", function()
    local m, x = slider(0, 1)
    m:particle{ mass = 1e6, position = { 0, 0 }, velocity = { 1e5, 0 } }
    m:potential(lg.ifelse(x - 1, 0.32, 0))
    assert.near(0.6, m:run{ duration = 2 }:final(lg.ddt(x)), 1e-12)
  end)

  it("at the very start is crossed at a time that does not underflow", function()
    local m, x = slider(0, 1)
    m:potential(lg.ifelse(x, 0.32, 0))
    local jump = m:run{ duration = 1 }.jumps[1]
    assert.is_true(jump.time < 1e-100 and jump.time^2 > 0)
    assert.near(0.6, jump:after(lg.ddt(x)), 1e-12)
  end)

  it("of infinite height is an error that names it", function()
    local m, x = slider(0, 1)
    m:potential(lg.ifelse(x - 1, math.huge, 0), { name = "wall" })
    support.raises(function() m:run{ duration = 2 } end,
      "t = 1", "'wall' is not finite", "m:impact")
  end)

  it("holds where an action at the same instant writes something else", function()
    local m, x = slider(0, 1)
    local count = m:state{}
    m:potential(lg.ifelse(x - 1, 5, 0))
    m:event{ when = x - 1, direction = "rising", action = { set = { [count] = count + 1 } } }
    local run = m:run{ duration = 3 }
    assert.equal(1, run:final(count))
    assert.near(-1, run:final(x), 1e-10)
  end)

  it("makes no jump where an action moves the body across it", function()
    local m, x = slider(0, 1)
    m:potential(lg.ifelse(x - 5, 0.3, 0))
    m:event{ when = m.time - 1, action = { set = { [x] = 6 } } }
    local run = m:run{ duration = 2 }
    assert.equal(0, #run.jumps)
    assert.equal(1, run:final(lg.ddt(x)))
  end)

  it("is left down a branch that is undefined beyond it", function()
    local m, x = slider(1, 0)
    m:potential(lg.ifelse(x, 1 + x^2.5, 0))
    assert.near(-2, m:run{ duration = 3 }:final(lg.ddt(x)), 1e-8)
  end)

  it("is undone by running backward", function()
    local m = lg.model{ gravity = { 0, -1 } }
    local p = m:particle{ mass = 1, position = { -1, 0 }, velocity = { 1, 1 } }
    m:potential(lg.ifelse(p.x + p.y^2 / 5, 0.2, 0))
    local run = m:run{ duration = 2 }
    local back = m:run{ start = 2, duration = -2, set = run:snapshot() }
    assert.equal(1, #back.jumps)
    near_vector({ 1, 1 }, back:final(p.velocity), 1e-9)
  end)

  it("slows a relativistic particle by its own energy", function()
    for height, speed in pairs{ [2 / 3 - 1 / 4] = 0.6, [0.7] = -0.8 } do
      local m = lg.model()
      local x = m:coordinate{ value = -1, rate = 0.8 }
      m:lagrangian(-lg.sqrt(1 - lg.ddt(x)^2) - lg.ifelse(x, height, 0))
      assert.near(speed, m:run{ duration = 3 }:final(lg.ddt(x)), 1e-10)
    end
  end)

  it("turns a spinning body in space, and keeps its momentum about the vertical", function()
    local m = lg.model{ dimension = 3 }
    local body = m:body{ mass = 1, inertia = { 1, 2, 2.5 }, angular_velocity = { 1, 0.7, 0.4 } }
    m:potential(lg.ifelse(body:point{ 0, 1, 0 }.z - body.z - 0.3, 0.4, 0))
    local run = m:run{ duration = 60 }
    assert.is_true(#run.jumps > 4)
    assert.near(0, run:drift(m:energy()), 1e-8)
    assert.near(0, run:drift(m:angular_momentum().z), 1e-8)
  end)

  it("costs a driver the impulse that lifts the body over it", function()
    local m, x = slider(0)
    m:potential(lg.ifelse(x - 1, 3, 0))
    local drive = m:constraint(x - 2 * m.time)
    assert.near(3 / 2, m:run{ duration = 1 }.jumps[1]:impulse_of(drive.multiplier), 1e-12)
  end)
end)

describe("a step in the inertia", function()
  it("keeps the energy in space, and the momentum in time or on a state", function()
    for kind, speed in pairs{ space = 1 / 2, time = 1 / 4, state = 1 / 4 } do
      local m = lg.model()
      local x, clock = m:coordinate{ rate = 1 }, m:state{}
      local at = ({ space = x, time = m.time, state = clock })[kind]
      m:rate(clock, 1)
      m:lagrangian(lg.ifelse(at - 1, 4, 1) * lg.ddt(x)^2 / 2)
      assert.near(speed, m:run{ duration = 2 }:final(lg.ddt(x)), 1e-12)
    end
  end)

  it("on a velocity has no limit, and says so", function()
    local m = lg.model()
    local x = m:coordinate{ rate = 0 }
    m:lagrangian(lg.ifelse(lg.ddt(x) - 1, 2, 1) * lg.ddt(x)^2 / 2 + x, { name = "odd" })
    support.raises(function() m:run{ duration = 2 } end, "'odd'", "t = 1", "velocity")
  end)
end)

describe("a corner of a constraint", function()
  it("gives a bead the whole change of its momentum, as a force's impulse", function()
    local m = lg.model()
    local bead = m:particle{ mass = 2, position = { -1, 0 }, velocity = { 5, 0 } }
    local wire = m:constraint(bead.y - 0.75 * lg.max(bead.x, 0), { name = "wire" })
    local jump = m:run{ duration = 1 }.jumps[1]
    assert.equal(wire, jump.part)
    assert.equal("jump in constraint 'wire' at t = 0.2", tostring(jump))
    near_vector({ 5, 0 }, jump:before(bead.velocity), 1e-12)
    near_vector({ 4, 3 }, jump:after(bead.velocity), 1e-12)
    near_vector({ -2, 6 }, jump:impulse_of(wire:force(bead)), 1e-12)
  end)

  it("in a cam takes the follower's new energy from the drive", function()
    local m = lg.model()
    local turn, lift = m:coordinate{}, m:coordinate{}
    m:lagrangian(lg.ddt(turn)^2 / 2 + 3 * lg.ddt(lift)^2 / 2)
    local drive = m:constraint(turn - 2 * m.time)
    local cam = m:constraint(lift - 0.5 * lg.max(turn - 1, 0))
    local jump = m:run{ duration = 1 }.jumps[1]
    assert.near(3, jump:impulse_of(cam.multiplier), 1e-12)
    assert.near(3 / 2 / 2, jump:impulse_of(drive.multiplier), 1e-12)
  end)

  it("is at the wrap of a tabulated cam too, in either direction", function()
    for _, speed in ipairs{ 3, -3 } do
      local m, turn = slider(0.25, speed)
      local lift = m:coordinate{ value = 0.25 }
      m:lagrangian(lg.ddt(lift)^2 / 2)
      m:constraint(lift - lg.interpolate({ 0, 1, 2 }, { 0, 1, 0 })(turn % 2))
      local run = m:run{ duration = 10 }
      assert.near(0, run:drift(m:energy()), 1e-12)
      assert.near(0.25 + 10 * speed, run:final(turn), 1e-10)
    end
  end)

  it("is where the rate of a state that drives it steps", function()
    local m, x = slider(0)
    local load, path = m:coordinate{ rate = 0 }, m:state{}
    m:lagrangian(lg.ddt(x + load)^2 / 2)
    m:rate(path, lg.ifelse(m.time - 1, 2, 0))
    local drive = m:constraint(x - path)
    local run = m:run{ duration = 2 }
    assert.near(2, run.jumps[1]:impulse_of(drive.multiplier), 1e-12)
    assert.near(0, run:final(x + load), 1e-12)
  end)

  it("is at each tip of a triangle wave that is written with an arc function", function()
    for _, wave in ipairs{
      function(t) return lg.asin(lg.sin(t)) end,
      function(t) return lg.acos(lg.cos(t + math.pi / 2)) - math.pi / 2 end,
    } do
      local m = lg.model()
      local x = m:coordinate{ rate = 0 }
      m:lagrangian(lg.ddt(x + wave(m.time))^2 / 2)
      local run = m:run{ duration = 20 }
      assert.equal(6, #run.jumps)
      assert.near(20 - wave(20), run:final(x), 1e-10)
    end
  end)

  it("in which a damped bead comes to rest is an error", function()
    local m = lg.model{ gravity = { 0, -g } }
    local bead = m:particle{ name = "bead", mass = 1, position = { 1, 1 } }
    m:constraint(bead.y - lg.abs(bead.x))
    m:force(bead, -3 * bead.velocity)
    local integrator = lg.integrator.dop853{ tolerance = 1e-6 }
    support.raises(function() m:run{ duration = 30, integrator = integrator } end,
      "'bead.x' chatters")
  end)

  it("is no jump at the knots of a spline", function()
    local m = lg.model{ gravity = { 0, -g } }
    local wire = lg.spline({ -2, -1, 0, 0.7, 2 }, { 3, 1, 0, 0.4, 3 })
    local bead = m:particle{ mass = 1, position = { -1, 1 } }
    m:constraint(bead.y - wire(bead.x))
    local run = m:run{ duration = 10 }
    assert.equal(0, #run.jumps)
    assert.near(0, run:drift(m:energy()), 1e-7)
  end)

  it("is passed at a loose tolerance too", function()
    local m = lg.model{ gravity = { 0, -g } }
    local bead = m:particle{ mass = 1, position = { 1, 1.5 } }
    m:constraint(bead.y - lg.abs(bead.x) - bead.x^2 / 2)
    local run = m:run{ duration = 20, integrator = lg.integrator.dop853{ tolerance = 1e-4 } }
    assert.near(0, run:drift(m:energy()), 0.05)
  end)

  it("leaves a skate its speed when it is steered at once", function()
    local m = lg.model()
    local skate = m:particle{ mass = 1, position = { 0, 0 }, velocity = { 2, 0 } }
    local angle = lg.ifelse(m.time - 1, 1.2, 0)
    m:constraint(skate.velocity.y * lg.cos(angle) - skate.velocity.x * lg.sin(angle))
    near_vector({ 2 * cos(1.2), 2 * sin(1.2) }, m:run{ duration = 2 }:final(skate.velocity), 1e-12)
  end)

  it("lifts a ball with its table, which leaves it behind as it stops", function()
    local m = lg.model{ gravity = { 0, -g } }
    local ball, top = m:particle{ mass = 1, position = { 0, 0 } }, m:coordinate{}
    m:lagrangian(lg.ddt(top)^2 / 2)
    m:constraint(top - lg.interpolate({ 0, 1, 2, 3 }, { 0, 0, 2, 2 })(m.time))
    m:impact{ gap = ball.y - top, restitution = 0.8 }
    local run = m:run{ duration = 2.3 }
    assert.near(1, run:at(1.5, ball.y), 1e-9)
    assert.near(2 + 2 * 0.3 - g * 0.3^2 / 2, run:final(ball.y), 1e-9)
  end)

  it("that is a jump of position is an error, with the part and the time", function()
    for _, path in ipairs{
      function(t) return t % 1.5 end,
      function(t) return lg.ifelse(t - 1.5, t, 0) end,
    } do
      for _, case in pairs(integrators) do
        local m, x = slider(0)
        m:constraint(x - path(m.time), { name = "feed" })
        support.raises(function() m:run{ duration = 2, integrator = case[1] } end,
          "t = 1.5", "'feed' jumps by 1.5")
      end
    end
  end)
end)

describe("the step that reaches a switch", function()
  it("is not judged by what the old branch would become beyond it", function()
    local m = lg.model()
    local s = m:state{}
    m:rate(s, lg.ifelse(m.time - 1, 0, m.time^6))
    assert.near(1 / 7, m:run{ duration = 1e5 }:final(s), 1e-10)

    local struck, x = slider(0, 0)
    struck:potential(x^2 / 2)
    struck:force(x, lg.interpolate({ 0, 1e-3, 2e-3, 1 }, { 0, 1e3, 0, 0 })(struck.time))
    local impulse = (sin(5e-4) / 5e-4)^2
    assert.near(impulse * cos(1e3 - 1e-3), struck:run{ duration = 1e3 }:final(lg.ddt(x)), 1e-7)
  end)

  it("is shortened where the motion leaves that switch too gently to show its side", function()
    local function final(size_of)
      local m, x = slider(0, 0)
      m:force(x, lg.sin(m.time)^10 - size_of(x) + 0.01 * size_of(lg.ddt(x)) * lg.ddt(x))
      return m:run{ duration = 30 }:at(1.5, x)
    end
    assert.near(final(function(u) return u end), final(lg.abs), 1e-9)
  end)
end)

describe("the jumps of a run", function()
  it("are the same in pieces, and in the members of a sweep", function()
    local m, x = slider(0, 1)
    local height = m:parameter{ value = 0.2 }
    m:potential(x^2 / 2 + lg.ifelse(x - 0.5, height, 0))
    local whole, pieces = m:run{ duration = 30 }, m:run{ duration = 3 }
    local jumps = pieces.jumps
    for _ = 1, 9 do pieces:extend(3) end
    assert.equal(#whole.jumps, #jumps)
    assert.near(whole:final(x), pieces:final(x), 1e-8)
    local heights = { 0.2, 0.1, 0.3, 0.4, 0.5, -1, 2, 3, 4 }
    local sweep = m:sweep{ duration = 30, over = { { height, heights } }, measure = { x = x } }
    for i, value in ipairs(heights) do
      local run = m:run{ duration = 30, set = { [height] = value } }
      assert.near(run:final(x), sweep:get("x", i), 1e-9)
    end
  end)
end)
