-- Equilibria, modes and linear models, against closed forms and one published benchmark.
local lg = require "lagrange"
local support = require "tests.support"

local g, ddt = 9.81, lg.ddt

local function near(expected, actual, tolerance)
  if type(expected) == "number" then
    return assert.near(expected, actual, (tolerance or 1e-11) * math.max(1, math.abs(expected)))
  end
  assert.equal(#expected, #actual)
  for i = 1, #expected do near(expected[i], actual[i], tolerance) end
end

local function refuses(text, action) support.raises(action, text) end

local function list(modes, key)
  local values = {}
  for i, mode in ipairs(modes) do values[i] = mode[key or "omega"] end
  return values
end

local function growth(linear)
  local most = -math.huge
  for _, root in ipairs(linear.eigenvalues) do most = math.max(most, root.re) end
  return most
end

local function pendulum(angle)
  local m = lg.model()
  local theta = m:coordinate{ name = "theta", value = angle }
  m:lagrangian(ddt(theta)^2 / 2 + g * lg.cos(theta))
  return m, theta
end

local function chain(count, angle, length, mass)
  local m = lg.model{ gravity = { 0, -g } }
  local last, rods = m.ground, {}
  for i = 1, count do
    local bob = m:particle{
      mass = mass or 1, position = { i * length * math.sin(angle), -i * length * math.cos(angle) },
    }
    rods[i], last = m:rod{ last, bob }, bob
  end
  return m, last, rods
end

-- A bar of 2 kg that swings level on massless cranks of 1 m. A third crank is redundant.
local function swing(cranks, angle)
  local m = lg.model{ gravity = { 0, -g } }
  local x, y = math.sin(angle), -math.cos(angle)
  local bar, first = m:body{ name = "bar", mass = 2, inertia = 1, position = { x, y } }, nil
  for i = 1, cranks do
    local at = 2 * (i - 1) / (cranks - 1) - 1
    local crank = m:body{ mass = 0, inertia = 0, position = { at, 0 }, angle = angle }
    m:revolute{ { at, 0 }, crank }
    m:revolute{ crank:point{ 0, -1 }, bar:point{ at, 0 } }
    first = first or crank
  end
  return m, bar, first
end

local function oscillator(stiffness, damping, start)
  local m = lg.model()
  local x = m:coordinate{ name = "x", value = start or 0 }
  m:lagrangian(ddt(x)^2 / 2 - stiffness * x^2 / 2)
  m:dissipation(damping * ddt(x)^2 / 2)
  return m, x
end

local function cart_and_pole(angle)
  local m = lg.model()
  local push = m:parameter{ name = "push", value = 0 }
  local x, theta = m:coordinate{ name = "x" }, m:coordinate{ name = "theta", value = angle }
  local bob = lg.vec(x + lg.sin(theta), lg.cos(theta))
  m:lagrangian(3 * ddt(x)^2 / 2 + ddt(bob):dot(ddt(bob)) / 2 - g * bob.y)
  m:force(x, push)
  return m, x, theta, push
end

local function rolling_disc(speed)
  local m = lg.model{ gravity = { 0, 0, -g } }
  local disc = m:body{
    mass = 1, inertia = { 0.25, 0.5, 0.25 }, position = { 0, 0, 1 },
    angular_velocity = { 0, speed, 0 },
  }
  m:rolling{ disc, radius = 1, axis = { 0, 1, 0 } }
  return m, disc
end

describe("m:equilibrium", function()
  it("finds the nearer of hanging and upright", function()
    for _, case in ipairs{ { 0.3, 0 }, { 1.5, 0 }, { math.pi / 2, 0 }, { math.pi - 0.01, math.pi },
      { 2, math.pi }, { 7, 2 * math.pi } } do
      local m, theta = pendulum(case[1])
      m:set(ddt(theta), 3)
      m:equilibrium()
      near({ case[2], 0 }, m:value{ theta, ddt(theta) }, 1e-14)
    end
  end)

  it("hangs a chain at any scale, with the static tensions", function()
    for _, case in ipairs{ { 1, 1, 0.3 }, { 1e-7, 1e-15, 0.3 }, { 1e6, 1e9, 1.2 },
      { 1, 1, math.pi / 2 } } do
      local length, mass = case[1], case[2]
      local m, tip, rods = chain(12, case[3], length, mass)
      m:equilibrium()
      near({ 0, -12 }, m:value(tip.position / length))
      near(12 * g, m:value(rods[1].tension) / mass)
    end
  end)

  it("solves loops with redundant joints and massless links", function()
    for cranks = 2, 3 do
      local m, bar, crank = swing(cranks, 0.2)
      m:force(bar, { 2 * g * math.tan(0.7), 0 })
      m:equilibrium()
      near(0.7, m:value(crank.angle))
    end
  end)

  it("assembles a rough guess, and stretches soft and stiff springs", function()
    for _, stiffness in ipairs{ 1, 1e3, 1e10 } do
      local m = lg.model{ gravity = { 0, -g } }
      local upper = m:particle{ mass = 1, position = { 0.4, -0.7 } }
      local lower = m:particle{ mass = 1, position = { 1, -1.6 } }
      m:rod{ { 0, 0 }, upper, length = 1 }
      m:spring{ upper, lower, stiffness = stiffness, length = 1 }
      m:equilibrium()
      near({ 0, -2 - g / stiffness }, m:value(lower.position))
    end
  end)

  it("settles bodies in a tangle of springs whose stiffnesses differ widely", function()
    local seed = 1
    for _ = 1, 6 do
      local function random() -- the minimal standard generator, the same in both interpreters
        seed = seed * 16807 % 2147483647
        return seed % 1000 / 1000
      end
      local m, bodies = lg.model{ gravity = { 0, 0, -g } }, {}
      for i = 1, 3 do
        local position = { random(), random(), i }
        bodies[i] = m:body{ mass = 1, inertia = { 1, 2, 1.5 }, position = position }
      end
      for k = 1, 7 do
        local far = k < 4 and { random(), random(), 4 }
          or bodies[(k + 1) % 3 + 1]:point{ random(), random(), 0 }
        local own = bodies[k % 3 + 1]:point{ random(), random(), 1 }
        m:spring{ own, far, stiffness = 10^(1 + k % 6) }
      end
      m:equilibrium()
      for _, body in ipairs(bodies) do
        near(0, m:value(ddt(body.velocity):norm() + ddt(body.angular_velocity):norm()), 1e-7)
      end
    end
  end)

  it("moves a slow pendulum that a light, stiff part would hide", function()
    for _, stiffness in ipairs{ 1e6, 1e9, 1e12 } do
      local m, bob = chain(1, 0.6, 1)
      m:spring{ { 2, 0 }, m:particle{ mass = 1e-6, position = { 2, -1 } }, stiffness = stiffness }
      m:equilibrium()
      near({ 0, -1 }, m:value(bob.position))
    end
  end)

  it("leaves a neutral coordinate where it is", function()
    local m, x, theta = cart_and_pole(0.2)
    m:set(x, 5)
    m:equilibrium()
    near({ 5, 0 }, m:value{ x, theta })
  end)

  it("hangs a spatial body with its centre below the joint", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local body = m:body{ mass = 1, inertia = { 1, 2, 2.5 }, position = { 0.3, 0.4, -1.2 } }
    m:spherical{ { 0, 0, 0 }, body:point{ -0.3, -0.4, 1.2 } }
    m:equilibrium()
    near({ 0, 0, -1.3 }, m:value(body.position))
  end)

  it("settles a controller's states, and leaves those that nothing reads", function()
    local m, x = oscillator(4, 1, 0)
    local integral, log = m:state(), m:state{ value = 7 }
    m:rate(integral, 2 - x)
    m:rate(log, x)
    m:force(x, 0.5 * integral)
    m:equilibrium()
    near({ 2, 16, 7 }, m:value{ x, integral, log })
  end)

  it("balances a force that holds a reaction", function()
    local m = lg.model{ gravity = { 0, -g } }
    local sled = m:particle{ mass = 1 }
    local floor = m:constraint(sled.y)
    m:force(sled.x, 0.3 * floor.multiplier - 2 * sled.x)
    m:equilibrium()
    near(0.15 * g, m:value(sled.x))
  end)

  it("stops a driver where it is, and still runs", function()
    local m = lg.model{ gravity = { 0, -g } }
    local base, load = m:particle{ mass = 1 }, m:particle{ mass = 1, position = { 0, -1 } }
    m:constraint(base.position - lg.vec(0, 0.1 * lg.sin(3 * m.time + 1) - 0.1 * math.sin(1)))
    m:spring{ base, load, stiffness = 100 }
    m:equilibrium()
    near({ -1 - g / 100, 0.3 * math.cos(1) }, m:value{ load.y, ddt(base.y) })
  end)

  it("brings a tilted block down flat on the floor", function()
    for _, friction in ipairs{ 0, 0.5 } do
      local m = lg.model{ gravity = { 0, -g } }
      local block = m:body{ mass = 2, inertia = 0.3, position = { 0, 3 }, angle = 0.4 }
      local floor = m:contact{
        block:box{ width = 1, height = 0.6 }, m.ground:plane{ point = { 0, 0 }, normal = { 0, 1 } },
        friction = friction,
      }
      m:equilibrium()
      near({ 0.3, 0, 2 * g }, m:value{ block.y, block.angle, floor.force }, 1e-10)
    end
  end)

  it("stacks blocks that start apart", function()
    local m = lg.model{ gravity = { 0, -g } }
    local shapes = { m.ground:plane{ point = { 0, 0 }, normal = { 0, 1 } }, friction = 0.6 }
    local block
    for i = 1, 4 do
      block = m:body{ mass = 1, inertia = 0.1, position = { 0.03 * i, i } }
      shapes[i + 1] = block:box{ width = 1, height = 0.5 }
    end
    m:contacts(shapes)
    m:equilibrium()
    near({ 0.12, 1.75 }, m:value(block.position), 1e-9)
  end)

  it("releases a contact that would pull, and keeps one that pushes", function()
    for _, case in ipairs{ { 2 * g, 0.5, 0 }, { g / 4, 0, 0.75 * g } } do
      local m = lg.model{ gravity = { 0, -g } }
      local ball = m:particle{ mass = 1 }
      local floor = m:impact{ gap = ball.y }
      m:potential(case[1] * (ball.y - 1)^2 / 2)
      m:equilibrium()
      near({ case[2], case[3] }, m:value{ ball.y, floor.force })
    end
  end)

  it("stops where dry friction can first hold", function()
    local m, x = oscillator(10, 0, 1)
    m:friction{ slip = ddt(x), limit = 2 }
    m:equilibrium()
    near(0.2, m:value(x), 1e-9)
  end)

  it("says so when there is none, and leaves the model as it was", function()
    local m = lg.model{ gravity = { 0, -g } }
    local ball = m:particle{ name = "ball", mass = 1, position = { 1, 2 }, velocity = { 3, 0 } }
    local function seek() m:equilibrium() end
    refuses("no static equilibrium", seek)
    m:impact{ gap = ball.y + 0.5 * ball.x, friction = 0.2, slip = ddt(ball.x - 0.5 * ball.y) }
    refuses("'ball.x'", seek)
    assert.same({ 1, 2, 3 }, m:value{ ball.x, ball.y, ddt(ball.x) })
  end)
end)

describe("m:modes", function()
  it("gives a double pendulum's frequencies and shapes, at any scale", function()
    for _, length in ipairs{ 1, 1e-8, 1e7 } do
      local m, tip, rods = chain(2, 0, length, length^2)
      local modes = m:modes()
      for i, sign in ipairs{ -1, 1 } do
        near(math.sqrt(2 + sign * math.sqrt(2)), modes[i].omega / math.sqrt(g / length), 1e-13)
        near(1 - sign * math.sqrt(2), modes[i]:shape(tip.x) / modes[i]:shape(rods[1].b.x))
        assert.equal(0, modes[i].damping_ratio)
      end
      near({ 1, 0 }, modes[1]:shape(tip.position))
      near(-1, modes[1]:shape(ddt(tip.x), math.pi / 2) / modes[1].omega)
    end
  end)

  it("has one mode for a redundant linkage with massless links", function()
    near({ math.sqrt(g) }, list(swing(3, 0):modes()))
  end)

  it("tells damped, overdamped, unstable and neutral freedoms apart", function()
    local m = lg.model()
    for _, row in ipairs{ { 4, 0.4 }, { 9, 30 }, { 25, 20 }, { -16, 0 }, { 0, 0 }, { 0, 1 } } do
      local x = m:coordinate()
      m:lagrangian(ddt(x)^2 / 2 - row[1] * x^2 / 2)
      m:dissipation(row[2] * ddt(x)^2 / 2)
    end
    near({ 0, 0, 2, 3, 4, 5 }, list(m:modes()))
    near({ 0, 0, 0.1, 5, -1, 2 }, list(m:modes(), "damping_ratio"))
    near({ math.sqrt(g), -1 }, { pendulum(math.pi):modes()[1].omega,
      pendulum(math.pi):modes()[1].damping_ratio })
  end)

  it("gives a free triangle of springs three rigid-body modes of exactly zero", function()
    for _, damping in ipairs{ 0, 0.1 } do
      local m, corners = lg.model(), {}
      for i = 1, 3 do
        local angle = 0.3 + 2 * math.pi * i / 3
        corners[i] = m:particle{ mass = 1, position = { math.cos(angle), math.sin(angle) } }
      end
      for i = 1, 3 do
        m:spring{ corners[i], corners[i % 3 + 1], stiffness = 2, damping = damping }
      end
      near({ 0, 0, 0, math.sqrt(3), math.sqrt(3), math.sqrt(6) }, list(m:modes()))
    end
  end)

  it("splits a frequency by a gyroscopic term", function()
    local m = lg.model()
    local x, y = m:coordinate(), m:coordinate()
    m:lagrangian((ddt(x)^2 + ddt(y)^2) / 2 - 8 * (x^2 + y^2) + 3 * (x * ddt(y) - y * ddt(x)))
    local modes = m:modes()
    near({ 2, 8 }, list(modes))
    near({ 0, 0 }, list(modes, "damping_ratio"))
    near({ 0, 1 }, { modes[1]:shape(y), math.abs(modes[1]:shape(y, math.pi / 2)) })
  end)

  it("gives a sleeping top's precession and nutation", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local top = m:body{
      mass = 1, inertia = { 1, 1, 0.5 }, position = { 0, 0, 1 }, angular_velocity = { 0, 0, 40 },
    }
    m:spherical{ { 0, 0, 0 }, top:point{ 0, 0, -1 } }
    local root = math.sqrt(20^2 - 4 * 2 * g) -- 2 w^2 - 20 w + g = 0
    near({ 0, (20 - root) / 4, (20 + root) / 4 }, list(m:modes()))
  end)

  it("rocks a ball in a bowl, sliding or rolling", function()
    for _, case in ipairs{ { 0, 1 }, { 1, 1.5 } } do
      local m = lg.model{ gravity = { 0, -g } }
      local ball = m:body{ mass = 1, inertia = 0.005, position = { 0.2, -0.3 } }
      m:contact{
        ball:circle{ radius = 0.1 }, m.ground:circle{ radius = 1, hollow = true },
        friction = case[1],
      }
      m:equilibrium()
      local modes = m:modes()
      assert.equal(2 - case[1], #modes)
      near(math.sqrt(g / 0.9 / case[2]), modes[#modes].omega)
    end
  end)

  it("rolls a ball in a spatial bowl away from the origin, at any scale", function()
    for _, size in ipairs{ 1e-6, 1, 1e5 } do
      local m, moment = lg.model{ gravity = { 0, 0, -g } }, 0.004 * size^2
      local ball = m:body{
        mass = 1, inertia = { moment, moment, moment }, position = lg.vec(5.1, 0.1, -0.5) * size,
      }
      local bowl = m.ground:sphere{ radius = size, center = { 5 * size, 0, 0 }, hollow = true }
      m:contact{ ball:sphere{ radius = 0.1 * size }, bowl, friction = 1 }
      m:equilibrium()
      local modes, omega = m:modes(), math.sqrt(g / (0.9 * 1.4 * size))
      near({ 0, 1, 1 }, { modes[1].omega, modes[2].omega / omega, modes[3].omega / omega })
    end
  end)

  it("takes the limit where a drag's derivative is 0/0", function()
    local m, bob = chain(1, 0, 1)
    m:force(bob, -bob.velocity * bob.velocity:norm())
    near({ math.sqrt(g), 0 }, { m:modes()[1].omega, m:modes()[1].damping_ratio })
  end)

  it("keeps its shapes when the model changes or is dropped", function()
    local m, x = oscillator(4, 0)
    local mode = m:modes()[1]
    m:potential(x^2)
    m = nil -- luacheck: ignore
    collectgarbage()
    near(-12, mode:shape(3 * ddt(ddt(x))))
    assert.equal("mode 1: omega 2, damping ratio 0", tostring(mode))
    assert.near(1 / math.pi, mode.frequency, 1e-12)
  end)

  it("warns away from an equilibrium only #once", function()
    local function output(state)
      return (support.script([[local lg = require "lagrange"
        local m = lg.model()
        local x = m:coordinate{ name = "x", ]] .. state .. [[ }
        m:lagrangian(lg.ddt(x)^2 - x^2)
        m:modes()]]))
    end
    assert.matches("no equilibrium", output("value = 0.1"))
    assert.matches("no equilibrium", output("rate = 0.1"))
    assert.equal("", output(""))
    assert.equal("", (support.script [[local lg = require "lagrange"
      local m = lg.model{ gravity = { 0, -9.81 } }
      m:rod{ { 0, 0 }, m:particle{ mass = 1, position = { 0.6, -0.8 } } }
      m:spring{ { 2, 0 }, m:particle{ mass = 1e-6, position = { 2, -1 } }, stiffness = 1e6 }
      m:equilibrium()
      m:modes()]]))
  end)

  it("refuses a model past the limit", function()
    refuses("the limit for this is 2000", function() chain(1001, 0, 1):modes() end)
  end)
end)

-- The benchmark of Meijaard, Papadopoulos, Ruina and Schwab, Proc. R. Soc. A 463 (2007), with z up.
local function bicycle(speed)
  local m = lg.model{ gravity = { 0, 0, -g } }
  local function body(mass, x, z, xx, yy, zz, xz, spin)
    return m:body{
      mass = mass, position = { x, 0, z }, velocity = { speed, 0, 0 },
      inertia = { { xx, 0, -xz }, { 0, yy, 0 }, { -xz, 0, zz } },
      angular_velocity = { 0, spin, 0 },
    }
  end
  local rear = body(2, 0, 0.3, 0.0603, 0.12, 0.0603, 0, speed / 0.3)
  local frame = body(85, 0.3, 0.9, 9.2, 11, 2.8, 2.4, 0)
  local fork = body(4, 0.9, 0.7, 0.05892, 0.06, 0.00708, -0.00756, 0)
  local front = body(3, 1.02, 0.35, 0.1405, 0.28, 0.1405, 0, speed / 0.35)
  local across, tilt = { 0, 1, 0 }, math.pi / 10
  m:revolute{ frame:point{ -0.3, 0, -0.6 }, rear, axis = across }
  m:revolute{ fork:point{ 0.12, 0, -0.35 }, front, axis = across }
  local steer = m:revolute{
    frame:point{ 0.8, 0, -0.9 }, fork:point{ 0.2, 0, -0.7 },
    axis = { -math.sin(tilt), 0, math.cos(tilt) },
  }
  m:rolling{ rear, radius = 0.3, axis = across }
  m:rolling{ front, radius = 0.35, axis = across }
  return m, lg.asin(frame:vector(across).z), steer.angle
end

describe("m:linearize", function()
  it("gives a cart and pole's matrices", function()
    local m, x, theta, push = cart_and_pole(0)
    local linear = m:linearize{ inputs = { push }, outputs = { 2 * x, ddt(ddt(theta)) } }
    near({ { 0, 0, 1, 0 }, { 0, 0, 0, 1 }, { 0, -g / 3, 0, 0 }, { 0, 4 * g / 3, 0, 0 } }, linear.A)
    near({ { 0 }, { 0 }, { 1 / 3 }, { -1 / 3 } }, linear.B)
    near({ { 2, 0, 0, 0 }, { 0, 4 * g / 3, 0, 0 } }, linear.C)
    near({ { 0 }, { -1 / 3 } }, linear.D)
    assert.matches("states: x, theta, ddt%(x%), ddt%(theta%)", tostring(linear))
  end)

  it("prints rounding error as ~0 with its size, and entries of other scales in full", function()
    local m = lg.model()
    local x = m:coordinate{ name = "x" }
    m:lagrangian(ddt(x)^2 / 2 - 1e16 * x^2 / 2)
    local linear = m:linearize{ outputs = { x, math.cos(math.pi / 2) * x } }
    local function printed(matrix)
      return (tostring(matrix):gsub(" +", " "))
    end
    assert.equal("2 by 2 matrix\n 0 1\n -1e+16 0", printed(linear.A))
    assert.equal("2 by 2 matrix\n 1 0\n ~0 0\n (~0: of size 6.1e-17 or less)", printed(linear.C))
    assert.matches("C 1 0\n ~0 0\n (~0: of size 6.1e-17", printed(linear), 1, true)
    assert.equal(math.cos(math.pi / 2), linear.C[2][1])
    assert.equal("2 by 0 matrix", printed(linear.B))
  end)

  it("works on named states away from rest, with a reaction as an output", function()
    local m, bob, rods = chain(1, 0.5, 2)
    m:set(bob.velocity, { 6 * math.cos(0.5), 6 * math.sin(0.5) })
    local angle = lg.atan(bob.x, -bob.y)
    local linear = m:linearize{ states = { angle, ddt(angle) }, outputs = { rods[1].tension } }
    near({ { 0, 1 }, { -g / 2 * math.cos(0.5), 0 } }, linear.A)
    near({ { -g * math.sin(0.5), 12 } }, linear.C) -- T = g cos(angle) + 2 rate^2
    assert.matches("outputs: rod1.tension", tostring(linear), 1, true)
  end)

  it("follows an input into the constraints", function()
    local m = lg.model{ gravity = { 0, -g } }
    local half = m:parameter{ value = 1 }
    local bob = m:particle{ mass = 1, position = { 0, -2 } }
    m:rod{ { 0, 0 }, bob, length = 2 * half }
    near({ { -2 } }, m:linearize{ inputs = { half }, outputs = { bob.y } }.D)
  end)

  it("includes first-order states, and forces that hold reactions", function()
    local m = lg.model{ gravity = { 0, -g } }
    local sled, lift = m:particle{ mass = 1 }, m:state()
    local floor = m:constraint(sled.y)
    m:rate(lift, sled.x - 5 * lift)
    m:force(sled, lg.vec(-0.3 * floor.multiplier, lift))
    near({ { 0, 1, 0 }, { 0, 0, 0.3 }, { 1, 0, -5 } }, m:linearize().A)
  end)

  it("differentiates sliding friction at a contact", function()
    local m = lg.model{ gravity = { 0, -g } }
    local lift = m:parameter{ value = 0 }
    local sled = m:particle{ mass = 2, velocity = { 1, 0 } }
    local floor = m:impact{ gap = sled.y, friction = 0.3, slip = ddt(sled.x) }
    m:force(sled.y, lift + ddt(sled.x)^2)
    local linear = m:linearize{ inputs = { lift }, outputs = { floor.force } }
    near({ { { 0, 1 }, { 0, 0.3 } }, { { 0 }, { 0.15 } } }, { linear.A, linear.B })
    near({ { { 0, -2 } }, { { -1 } } }, { linear.C, linear.D })
  end)

  it("follows a shape's measure and a friction coefficient into a contact", function()
    local m = lg.model{ gravity = { 0, -g } }
    local radius, mu = m:parameter{ value = 0.5 }, m:parameter{ value = 0.3 }
    local disc = m:body{ mass = 2, inertia = 0.25, position = { 0, radius }, velocity = { 1, 0 } }
    m:contact{ disc:circle{ radius = radius }, m.ground:plane{ normal = { 0, 1 } }, friction = mu }
    local linear = m:linearize{ states = { ddt(disc.x), ddt(disc.angle) }, inputs = { radius, mu } }
    -- While it skids, x'' = -mu g and angle'' = -mu m g r / I.
    near({ { 0, -g }, { -0.3 * 8 * g, -0.5 * 8 * g } }, linear.B)
  end)

  it("turns sliding friction with the slip", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local puck = m:particle{ mass = 2, velocity = { 3, 4, 0 } }
    m:impact{ gap = puck.z, friction = 0.5, slip = { ddt(puck.x), ddt(puck.y) } }
    local A = m:linearize{ states = { ddt(puck.x), ddt(puck.y) } }.A
    -- v' = -mu g u with u = v / |v|, so A = -mu g (1 - u u') / |v|. Slips are known to 1e-9.
    for i, row in ipairs{ { 0.64, -0.48 }, { -0.48, 0.36 } } do
      assert.near(-0.1 * g * row[1], A[i][1], 1e-8)
      assert.near(-0.1 * g * row[2], A[i][2], 1e-8)
    end
  end)

  it("differentiates a dry friction whose limit holds a reaction", function()
    local m = lg.model{ gravity = { 0, -g } }
    local sled = m:particle{ mass = 2, velocity = { 1, 0 } }
    local rail = m:constraint(sled.y)
    m:force(sled.y, -4 * sled.x)
    m:friction{ slip = ddt(sled.x), limit = 0.3 * rail:force(sled).y }
    near({ { 0, 1 }, { -0.6, 0 } }, m:linearize().A)
  end)

  it("passes over a disabled constraint that is undefined", function()
    local m = lg.model()
    local x = m:coordinate{ value = 0 }
    m:lagrangian((ddt(x)^2 - 4 * x^2) / 2)
    m:constraint(lg.sqrt(x - 1) - 1, { enabled = false })
    near({ { 0, 1 }, { -4, 0 } }, m:linearize().A)
  end)

  it("finds a rolling disc's critical speed, on named or chosen states", function()
    local critical = math.sqrt(g / 3)
    for _, ratio in ipairs{ 0.5, 0.99, 1.01, 2 } do
      local m, disc = rolling_disc(ratio * critical)
      local lean = lg.asin(disc:vector{ 0, 1, 0 }.z)
      local square = 0.8 * g * (1 - ratio^2)
      local named = m:linearize{ states = { lean, ddt(lean), disc.angular_velocity.z } }
      for _, linear in ipairs{ named, m:linearize() } do
        local root = linear.eigenvalues[#linear.eigenvalues]
        near(square, root.re^2 - root.im^2)
      end
      near({ 0, 0, math.sqrt(math.abs(square)) }, list(m:modes()))
    end
  end)

  it("finds a spin about the middle axis unstable", function()
    local m = lg.model{ dimension = 3 }
    m:body{
      mass = 1, inertia = { 2, 3, 4 }, orientation = lg.rotation({ 0, 0, 1 }, 0.4),
      angular_velocity = { -5 * math.sin(0.4), 5 * math.cos(0.4), 0 },
    }
    near(5 / math.sqrt(8), growth(m:linearize()))
  end)

  it("gives the Whipple bicycle's published eigenvalues", function()
    local m, lean, steer = bicycle(5)
    local named = m:linearize{ states = { lean, steer, ddt(lean), ddt(steer) } }
    for _, linear in ipairs{ named, m:linearize() } do
      local roots, n = linear.eigenvalues, #linear.eigenvalues
      near({ -0.32286642900409, -0.77534188219585, 4.46486771378823, -14.07838969279822 },
        { roots[n - 3].re, roots[n - 2].re, roots[n - 2].im, roots[n].re })
    end
  end)

  it("refuses states that are dependent or do not close, and inputs that are no parameters",
    function()
      local m, x, theta = cart_and_pole(0)
      local function linearize(options) return function() m:linearize(options) end end
      refuses("not independent: '2*x'", linearize{ states = { x, 2 * x } })
      refuses("the rate of 'ddt(x)' also depends on 'theta'", linearize{ states = { x, ddt(x) } })
      refuses("do not determine the outputs",
        linearize{ states = { theta, ddt(theta) }, outputs = { x } })
      refuses("holds an acceleration", linearize{ states = { ddt(ddt(x)) } })
      refuses("'x' is not a parameter", linearize{ inputs = { x } })
      refuses("no finite derivative", linearize{ outputs = { lg.sqrt(x) } })
      refuses("states", linearize{ state = { x } })
    end)
end)
