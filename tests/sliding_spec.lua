-- Sliding along switches, and coordinates with no inertia.
local lg = require "lagrange"
local support = require "tests.support"

local sin, cos, exp, sqrt, pi = math.sin, math.cos, math.exp, math.sqrt, math.pi

local slider = require("tests.support.mechanics").slider

for name, integrator in pairs{
  dop853 = lg.integrator.dop853{}, radau = lg.integrator.radau{ tolerance = 1e-10 },
} do
  local function run_of(m, duration)
    return m:run{ duration = duration, integrator = integrator }
  end

  describe("under " .. name, function()
    it("a relay holds its level until the load exceeds it, and reads as its mean", function()
      local m = lg.model()
      local x = m:state{}
      local relay = lg.ifelse(x - 0.5, 0, 1)
      m:rate(x, relay - m.time / 4)
      local run = run_of(m, 6)
      assert.near(0.5, run:at(3.9, x), 1e-10)
      assert.near(0.75, run:at(3, relay), 1e-10)
      assert.near(0.5 - 2^2 / 8, run:final(x), 1e-8)
      assert.near(6^2 / 8, run:integral(relay), 1e-7)
    end)

    it("friction sticks and slips, however it is written", function()
      for _, direction in ipairs{
        lg.sign,
        function(v) return v / lg.abs(v) end,
        function(v) return v / lg.sqrt(v^2) end,
        function(v) return lg.ifelse(v, 1, -1) end,
        function(v) return lg.ifelse(v, 1, 0) - lg.ifelse(-3 * v, 1, 0) end,
        function(v) return lg.max(lg.min(5 * lg.sign(v), 1), -1) end,
      } do
        local m, x, v = slider(0, 1)
        m:force(x, 0.25 * m.time - direction(v))
        local run = run_of(m, 6)
        local stop = 4 - sqrt(8)
        local rest = stop - stop^2 / 2 + stop^3 / 24
        assert.near(rest, run:at(3.99, x), 1e-8)
        assert.near(0, run:at(3, lg.ddt(v)), 1e-12)
        assert.near(rest + 2^3 / 24, run:final(x), 1e-8)
      end
    end)

    it("a mass that starts stuck stays where it is", function()
      local m, x, v = slider(0.3, 0)
      m:force(x, 0.9 * lg.cos(m.time) - lg.sign(v))
      local run = run_of(m, 100)
      assert.near(0.3, run:final(x), 1e-15)
      assert.is_true(run.stats.steps < 1000)
    end)

    it("a load that just equals the friction moves nothing", function()
      for _, load in ipairs{ 0.3, 0.1 + 0.2, 0.7 - 0.4 } do
        local m, x, v = slider(0, -0.6)
        m:force(x, load - 0.3 * lg.sign(v))
        assert.near(-0.3, run_of(m, 10):final(x), 1e-12)
      end
    end)

    it("a block rides a belt, and follows m:friction through each slip", function()
      local function motion(by_sign)
        local m, x, v = slider(0, 0)
        m:potential(x^2 / 2)
        m:force(x, 0.4 * lg.sin(2.3 * m.time))
        if by_sign then
          m:force(x, -0.7 * lg.sign(v - 0.2))
        else
          m:friction{ slip = v - 0.2, limit = 0.7 }
        end
        return run_of(m, 40):final(x)
      end
      assert.near(motion(false), motion(true), 1e-7)
    end)

    it("a sliding-mode controller rejects a disturbance, on a curved surface", function()
      local m, x, v = slider(1, -1)
      m:force(x, lg.sin(3 * m.time) - 8 * lg.sign(v + x^3))
      assert.near(1 / sqrt(1 + 2 * 10), run_of(m, 10):final(x), 1e-8)
    end)

    it("three tanks level off, and part again when one is filled", function()
      local m = lg.model()
      local a, b, c = m:state{ value = 3 }, m:state{ value = 1 }, m:state{ value = 0.5 }
      local function flow(d) return lg.sign(d) * lg.sqrt(lg.abs(d)) end
      local fill = lg.ifelse(m.time - 50, 0.3, 0)
      m:rate(a, fill - flow(a - b))
      m:rate(b, flow(a - b) - flow(b - c))
      m:rate(c, flow(b - c))
      local run = run_of(m, 100)
      for _, level in ipairs{ a, b, c } do assert.near(1.5, run:at(49, level), 1e-8) end
      assert.near(0.2^2, run:final(a - b), 1e-7)
      assert.near(0.1^2, run:final(b - c), 1e-7)
      assert.near(4.5 + 15, run:final(a + b + c), 1e-8)
      assert.is_true(run.stats.steps < 20000)
    end)

    it("a quantized feedback settles between two of its steps", function()
      local m = lg.model()
      local x = m:state{}
      m:rate(x, 2.25 - lg.floor(x))
      local run = run_of(m, 20)
      assert.near(3, run:final(x), 1e-10)
      assert.near(2.25, run:final(lg.floor(x)), 1e-10)
    end)

    it("a spring and a damper in series relax", function()
      local m, x = slider(0)
      local knot = m:coordinate{ value = 0 }
      m:constraint(x - m.time)
      m:potential(3 * (x - knot)^2 / 2)
      m:dissipation(2 * lg.ddt(knot)^2 / 2)
      assert.near(2 * (1 - exp(-3)), run_of(m, 2):final(3 * (x - knot)), 1e-8)
    end)
  end)
end

describe("sliding", function()
  it("holds a chain of blocks as m:friction does", function()
    local function motion(by_sign)
      local m = lg.model()
      local x = 0.5 * m.time
      for i = 1, 6 do
        local last = x
        x = m:coordinate{ rate = 0 }
        m:lagrangian((1 + i / 7) * lg.ddt(x)^2 / 2 - (x - last)^2)
        if by_sign then
          m:force(x, -0.3 * lg.sign(lg.ddt(x)))
        else
          m:friction{ slip = lg.ddt(x), limit = 0.3 }
        end
      end
      return m:run{ duration = 25 }:final(x)
    end
    assert.is_true(motion(false) > 1)
    assert.near(motion(false), motion(true), 1e-7)
  end)

  it("shares a load between two surfaces that a constraint makes one", function()
    local m, x, v = slider(0, 0)
    local y = m:coordinate{ rate = 0 }
    m:lagrangian(lg.ddt(y)^2 / 2)
    m:constraint(y - 2 * x)
    m:force(x, m.time - lg.sign(v))
    m:force(y, -lg.sign(lg.ddt(y)))
    local run = m:run{ duration = 5 }
    assert.near(0, run:at(2.99, x), 1e-12)
    assert.near(2^3 / 6 / 5, run:final(x), 1e-8)
  end)

  it("gives the reactions of a pendulum that has stuck", function()
    local m = lg.model{ gravity = { 0, -10 } }
    local bob = m:particle{ mass = 1, position = { sin(0.5), -cos(0.5) } }
    local rod = m:rod{ { 0, 0 }, bob }
    local angle = lg.atan(bob.x, -bob.y)
    m:force(angle, -3 * lg.sign(lg.ddt(angle)))
    local run = m:run{ duration = 20 }
    local rest = run:final(angle)
    assert.near(10 * (cos(rest) - cos(0.5)), 3 * (0.5 - rest), 1e-8)
    assert.near(10 * cos(rest), run:final(rod.tension), 1e-8)
  end)

  it("presses on a contact with its mean force", function()
    local m, x = slider(0, 0)
    local force = m:state{}
    local relay = lg.ifelse(force - 0.4, 0, 1)
    m:rate(force, (relay - force) / 0.01)
    m:force(x, 0.5 * relay)
    m:force(x, -2 * m.time * 0.1)
    local grip = m:friction{ slip = lg.ddt(x), limit = 0.6 }
    local run = m:run{ duration = 5 }
    assert.near(0.4, run:at(3, grip.force), 1e-8)
    assert.near(-0.2 / 6, run:final(x), 1e-8)
  end)

  it("goes on through actions, and ends when one takes the state away", function()
    local m = lg.model()
    local x, seen = m:state{}, m:state{}
    local relay = lg.ifelse(x - 1, 0, 3)
    m:rate(x, relay - 1)
    m:event{ every = 0.3, action = { set = { [seen] = relay } } }
    m:event{ when = m.time - 2, action = { set = { [x] = 4 } } }
    local run = m:run{ duration = 6 }
    assert.near(1, run:at(1.9, seen), 1e-12)
    assert.near(2, run:at(4, x), 1e-10)
    assert.near(1, run:final(x), 1e-10)
  end)

  it("keeps a preloaded spring shut until the load opens it", function()
    local m, x = slider(0, 0)
    m:potential(2 * lg.abs(x))
    m:force(x, m.time)
    local run = m:run{ duration = 3 }
    assert.near(0, run:at(1.99, x), 1e-12)
    assert.near(1 / 6, run:final(x), 1e-8)
  end)

  it("is the same in a sweep as in single runs", function()
    local m, x, v = slider(1, 0)
    local friction = m:parameter{ value = 0 }
    m:force(x, -x - friction * lg.sign(v))
    local values = lg.linspace(0.051, 0.3, 16)
    local sweep = m:sweep{ duration = 50, over = { { friction, values } }, measure = { x = x } }
    for i, value in ipairs(values) do
      local rest = 1
      while math.abs(rest) > value do rest = -rest + 2 * value * lg.sign(rest) end
      assert.near(rest, sweep:get("x", i), 1e-8)
    end
  end)

  it("on switches that multiply each other has no one limit, and says so", function()
    local m = lg.model()
    local a, b = m:state{ name = "a", value = 1 }, m:state{ value = 2 }
    m:rate(a, -lg.sign(a) * (2 + lg.sign(b)))
    m:rate(b, -lg.sign(b))
    support.raises(function() m:run{ duration = 3 } end, "t = 2", "do not add up")
  end)

  it("to where its surface has no slope is an error there, and not a leap", function()
    local m, x, v = slider(1, 0)
    m:force(x, -lg.sign(x + 0.8 * v * lg.abs(v)))
    support.raises(function() m:run{ duration = 5 } end, "t = 2.28", "chatters")
  end)

  it("to rest in a plane is an error that names the way out", function()
    local m = lg.model()
    local p = m:particle{ mass = 1, position = { 0, 0 }, velocity = { 0.6, 0.8 } }
    m:force(p, -p.velocity / p.velocity:norm())
    support.raises(function() m:run{ duration = 3 } end, "t = 1", "m:friction")
  end)

  it("of a higher order is an error that names the switch", function()
    local m = lg.model()
    local a, b = m:state{ name = "a", value = 1 }, m:state{}
    m:rate(a, b)
    m:rate(b, -lg.sign(a) - 0.5 * lg.sign(b))
    support.raises(function() m:run{ duration = 30 } end, "chatters")
  end)
end)

describe("a coordinate with no inertia", function()
  it("starts between two springs where they balance, under every integrator", function()
    for _, integrator in ipairs{
      lg.integrator.dop853{}, lg.integrator.radau{ tolerance = 1e-9 },
      lg.integrator.rk4{ step = 0.01 },
      lg.integrator.symplectic{ step = 0.01, order = 4 },
    } do
      local m, x = slider(1, 0)
      local knot = m:coordinate{ value = 0, rate = 5 }
      m:potential(6 * (x - knot)^2 + 3 * knot^2)
      local run = m:run{ duration = pi, integrator = integrator }
      assert.near(2 / 3, run:at(0, knot), 1e-14)
      assert.near(1, run:final(x), 1e-6)
    end
  end)

  it("follows a step of its force at once, through a nonlinear damper", function()
    local m = lg.model()
    local y = m:coordinate{}
    m:force(y, lg.ifelse(m.time - 1, 10, 2) - lg.ddt(y) - lg.ddt(y)^3)
    assert.near(1 + 2, m:run{ duration = 2 }:final(y), 1e-10)
  end)

  it("jumps over the kinks of its spring or its damper", function()
    for _, law_of in ipairs{ function(y) return y end, lg.ddt } do
      local m = lg.model()
      local y = m:coordinate{}
      local u = law_of(y)
      m:force(y, lg.ifelse(m.time - 1, 0.5, 4) + lg.ifelse(m.time - 2, 5.5, 0)
        - u - lg.max(u - 1, 0))
      local run = m:run{ duration = 3 }
      for time, value in pairs{ [0] = 2.5, [1.5] = 0.5, [3] = 3.5 } do
        assert.near(value, run:at(time, u), 1e-12)
      end
    end
  end)

  it("finds its balance from far out on a spring that saturates", function()
    local m = lg.model()
    local y = m:coordinate{ value = 5 }
    m:force(y, 1 - lg.atan(y))
    assert.near(math.tan(1), m:run{ duration = 1 }:final(y), 1e-12)
  end)

  it("follows its force to a stable balance", function()
    local function balance(value, force, of)
      local m = lg.model()
      local y = m:coordinate{ value = value, rate = value }
      m:force(y, force(of(y)))
      return m:run{ duration = 1 }:at(0, of(y))
    end
    for _, of in ipairs{ function(y) return y end, lg.ddt } do
      for _, value in ipairs{ 0.001, 0.1, 0.5, -0.3, -3 } do
        local well = value > 0 and 1 or -1
        assert.near(well, balance(value, function(u) return u - u^3 end, of), 1e-12)
      end
      for _, value in ipairs{ 1.4, 2, 3, -3 } do
        assert.near(0, balance(value, function(u) return -lg.sin(u) end, of), 1e-12)
      end
    end
  end)

  it("settles on a stable balance at which rounding leaves some force", function()
    for _, middle in ipairs{ 0, 100 } do
      local m = lg.model()
      local y, load = m:coordinate{ value = middle + 0.4 }, m:parameter{ value = 0 }
      m:force(y, load + (y - middle) - (y - middle)^3)
      for _, force in ipairs(lg.linspace(-0.3, 0.3, 20)) do
        local largest_root = 2 / math.sqrt(3) * math.cos(math.acos(force * math.sqrt(27) / 2) / 3)
        local run = m:run{ duration = 1, set = { [load] = force } }
        assert.near(middle + largest_root, run:final(y), 1e-12)
      end
    end
  end)

  -- The wells of tilt - sin(u) are at asin(tilt) + 2 pi n, and the barriers at pi - asin(tilt).
  it("stays in the well where it starts", function()
    for _, of in ipairs{ function(y) return y end, lg.ddt } do
      for _, width in ipairs{ 1e-3, 1, 1e3 } do
        local m = lg.model()
        local y, well = m:coordinate{}, math.asin(0.7)
        m:force(y, 0.7 - lg.sin(of(y) / width))
        for _, start in ipairs(lg.linspace(-math.pi - well + 0.01, math.pi - well - 0.01, 60)) do
          local run = m:run{ duration = 0, set = { [of(y)] = start * width } }
          assert.near(well, run:final(of(y)) / width, 1e-12)
        end
      end
    end
  end)

  it("stops at a lone bump on a linear spring", function()
    local m = lg.model()
    local y = m:coordinate{}
    m:force(y, -y + 3.5 * lg.exp(1 - 4 * (y - 3)^2)) -- zero at 3.5
    for start = 4, 10 do
      assert.near(3.5, m:run{ duration = 0, set = { [y] = start } }:final(y), 1e-12)
    end
  end)

  it("finds its well beside a linear equation, whatever the sign of that", function()
    local said = support.warnings[[
      local m = lg.model()
      local y, z = m:coordinate{ value = 0.1 }, m:coordinate{ name = "z" }
      m:force(y, y - y^3)
      m:force(z, z - 2 * y)
      assert(math.abs(m:run{ duration = 1 }:final(z) - 2) < 1e-12)
    ]]
    assert.equal(1, #said)
    assert.matches("'z' has no inertia", said[1])
  end)

  it("leaves a saddle that no one coordinate shows", function()
    local m = lg.model()
    local a, b = m:coordinate{ value = 0.1 }, m:coordinate{ value = 0.05 }
    m:potential((a^2 + b^2) / 2 - 2 * a * b + (a^4 + b^4) / 4)
    local run = m:run{ duration = 1 }
    assert.near(1, run:final(a), 1e-12)
    assert.near(1, run:final(b), 1e-12)
  end)

  it("buckles when an action takes its support away, with the right derivative", function()
    local m = lg.model()
    local y, load = m:coordinate{}, m:parameter{ value = 4 }
    m:potential(y^4 / 4 - load * y^2 / 2)
    local prop = m:potential(50 * (y - 0.1)^2)
    m:event{ when = m.time - 1, action = { disable = { prop } } }
    local run = m:run{ duration = 2 }
    assert.near(2, run:final(y), 1e-12)
    assert.near(1 / 4, run:final(lg.sensitivity(y, load)), 1e-9)
  end)

  it("warns where it stays on an unstable balance, and only there", function()
    local function warnings(forces)
      return support.warnings([[
        local m = lg.model()
        local a, b = m:coordinate{ name = "a" }, m:coordinate{ name = "b", value = 1 }
        ]] .. forces .. " m:run{ duration = 1 }")
    end
    assert.matches("'a' has no inertia and is on an unstable balance",
                   warnings("m:potential((a^2 - 1)^2 + b^2)")[1])
    assert.matches("'b' has no inertia", warnings("m:potential(a^2 - b^2)")[1])
    assert.same({}, warnings("m:force(a, 1 - a) m:force(b, 50 * a - b)"))
    assert.same({}, warnings("m:lagrangian(b * lg.ddt(a) - a^2 - b^2)"))
  end)

  -- The stiffness at y = 0 is pi / 3 - t.
  it("warns where its balance has become unstable by the end of the run", function()
    local function warnings(script)
      return support.warnings([[
        local m = lg.model()
        local y = m:coordinate{ name = "y" }
        m:potential(y^4 / 4 + (math.pi / 3 - m.time) * y^2 / 2)
        ]] .. script)
    end
    for _, script in ipairs{ "m:run{ duration = 1.1 }", "m:run{ duration = 0.9 }:extend(0.2)" } do
      local said = warnings(script)
      assert.equal(1, #said)
      assert.matches("'y' has no inertia and has stayed on a balance that became unstable", said[1])
    end
    assert.same({}, warnings("m:run{ duration = 0.9 }"))
    assert.same({}, warnings("m:force(y, 1e-3) m:run{ duration = 2 }"))
  end)

  it("does not creep through a step in the potential", function()
    local m = lg.model()
    local y = m:coordinate{ value = 1 }
    m:potential(y + lg.ifelse(y, 0, 5), { name = "floor" })
    m:dissipation(lg.ddt(y)^2 / 2)
    support.raises(function() m:run{ duration = 4 } end, "t = 1", "'floor'", "no inertia")
  end)

  it("is an error where a switch leaves it no balance on either side", function()
    local m = lg.model()
    local y = m:coordinate{ name = "y" }
    m:force(y, lg.ifelse(m.time - 1, 0.5, 3) - y - lg.sign(y))
    support.raises(function() m:run{ duration = 2 } end, "t = 1", "'y'", "no balance")
  end)

  it("may be one of a pair of vortices", function()
    local m = lg.model()
    local x, y = m:coordinate{ value = 2 }, m:coordinate{}
    m:lagrangian(x * lg.ddt(y) - lg.log(x^2 + y^2) / 2)
    assert.near(2 * sin(10 / 4), m:run{ duration = 10 }:final(y), 1e-8)
  end)

  it("takes no part in an impact", function()
    local m, x, v = slider(0, 1)
    local knot = m:coordinate{}
    m:potential(knot^2 / 2)
    m:dissipation((v - lg.ddt(knot))^2 / 2)
    m:impact{ gap = 0.3 - x, restitution = 0.5 }
    local hit = m:run{ duration = 1 }.impacts[1]
    assert.near(-0.5 * hit:before(v), hit:after(v), 1e-12)
    assert.near(hit:before(v - lg.ddt(knot)), hit:after(v - lg.ddt(knot)), 1e-12)
  end)

  it("has its modes and its equilibrium", function()
    local m, x = slider(0, 0)
    local knot = m:coordinate{}
    m:potential((x - knot)^2 / 2 + x^2 / 2 - 3 * x)
    m:dissipation(lg.ddt(knot)^2 / 2)
    m:equilibrium()
    assert.near(3, m:value(x), 1e-10)
    assert.near(3, m:value(knot), 1e-10)
    local linear = m:linearize{ states = { x, lg.ddt(x), knot } }
    for i, row in ipairs{ { 0, 1, 0 }, { -2, 0, 1 }, { 1, 0, -1 } } do
      for j, entry in ipairs(row) do assert.near(entry, linear.A[i][j], 1e-10) end
    end
  end)

  it("is still refused where no force depends on it", function()
    local m = slider(0, 1)
    m:force(m:coordinate{ name = "loose" }, 1)
    support.raises(function() m:run{ duration = 1 } end, "'loose'", "no mass")
  end)
end)
