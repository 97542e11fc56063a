-- m:periodic and m:continuation, against closed forms and published values.
local lg = require "lagrange"
local near = require("tests.support.mechanics").near
local support = require "tests.support"

local pi, g, ddt, raises = math.pi, 9.81, lg.ddt, support.raises

local function kinds(branch)
  local names = {}
  for i, bifurcation in ipairs(branch.bifurcations) do
    names[i] = bifurcation.kind
  end
  return table.concat(names, " ")
end

-- x'' + c x' + k x = f cos(t)
local function forced(k, c)
  local m = lg.model()
  local f = m:parameter{ name = "f", value = 1 }
  local x = m:coordinate{ name = "x", value = 0, rate = 0 }
  m:lagrangian(ddt(x)^2 / 2 - k * x^2 / 2)
  m:force(x, f * lg.cos(m.time) - c * ddt(x))
  return m, x, f
end

-- r' = r growth(r^2, mu) and theta' = 1
local function circling(growth, value)
  local m = lg.model()
  local mu = m:parameter{ name = "mu", value = value }
  local x, y = m:state{ name = "x", value = 1.2 }, m:state{ name = "y", value = 0.1 }
  m:rate(x, x * growth(x^2 + y^2, mu) - y)
  m:rate(y, y * growth(x^2 + y^2, mu) + x)
  return m, x, mu, m:event{ name = "turn", when = y, direction = "rising" }
end

local function hopf(square, mu)
  return mu - square
end

describe("m:periodic", function()
  it("finds a forced response, and leaves the model as it was", function()
    local m, x = forced(4, 0.2)
    local orbit = m:periodic{ period = 2 * pi, start = 1 }
    near((3 * math.cos(1) + 0.2 * math.sin(1)) / 9.04, orbit.values[x], 1e-8)
    near(math.exp(-0.2 * pi) * math.cos(2 * pi * math.sqrt(3.99)), orbit.multipliers[1].re, 1e-7)
    near(orbit.values[x], orbit.run:final(x), 1e-8)
    assert.equal(0, m:value(x))
    assert.matches("^stable orbit of period 6.28318531, with multipliers 0.5", tostring(orbit))
  end)

  it("finds an orbit whose multiplier is 1e16", function()
    local m, x = forced(-36, 0)
    local orbit = m:periodic{ period = 2 * pi }
    near(-1 / 37, orbit.values[x], 1e-9)
    near(12 * pi, math.log(orbit.multipliers[1].re), 1e-6)
    assert.is_false(orbit.stable)
  end)

  it("finds a free orbit, with one return or two", function()
    local m, x, _, turn = circling(hopf, 0.25)
    for returns = 1, 2 do
      local orbit = m:periodic{ section = turn, returns = returns }
      near(0.5, orbit.values[x], 1e-8)
      near(2 * pi * returns, orbit.period, 1e-8)
      assert.equal(1, #orbit.multipliers)
      near(math.exp(-pi * returns), orbit.multipliers[1].re, 1e-7)
    end
  end)

  -- Viswanath, Nonlinearity 16 (2003) 1035: the orbit AB.
  it("finds an unstable orbit of Lorenz's equations", function()
    local m = lg.model()
    local x, y, z = m:state{ value = -13.7 }, m:state{ value = -19.5 }, m:state{ value = 26.9 }
    m:rate(x, 10 * (y - x))
    m:rate(y, x * (28 - z) - y)
    m:rate(z, x * y - 8 / 3 * z)
    local section = m:event{ when = z - 27, direction = "rising" }
    local orbit = m:periodic{ section = section, returns = 2 }
    near(1.5586522107162, orbit.period, 1e-8)
    near(-13.763610682134, orbit.values[x], 1e-6)
    near(4.7129, orbit.multipliers[1].re, 1e-4)
  end)

  it("counts a clock's kick once a period", function()
    local m = lg.model()
    local x = m:state{ value = 0 }
    m:rate(x, -x)
    m:event{ every = 1, action = { set = { [x] = x + 1 } } }
    local orbit = m:periodic{ period = 1 }
    near(1 / (1 - math.exp(-1)), orbit.run:max(x), 1e-8)
    near(math.exp(-1), orbit.multipliers[1].re, 1e-7)
    raises(function() m:periodic{ period = 1.5 } end, "does not repeat")
  end)

  -- McGeer, "Passive dynamic walking" (1990): the rimless wheel keeps cos(2 a) of its rate.
  it("lets a rimless wheel drift", function()
    local m, a, slope = lg.model(), pi / 8, 0.2
    local theta, place = m:coordinate{ value = 0, rate = 0.7 }, m:state{ value = 0 }
    local kept = math.cos(2 * a)
    m:lagrangian(ddt(theta)^2 / 2 - lg.cos(theta))
    m:rate(place, ddt(theta) * lg.cos(theta - slope))
    local step = m:impact{ gap = slope + a - theta, restitution = 1,
      action = { set = { [theta] = slope - a, [ddt(theta)] = -kept * ddt(theta) } } }
    local orbit = m:periodic{ section = step, drift = { place } }
    local gain = 4 * math.sin(a) * math.sin(slope)
    near(kept * math.sqrt(gain / (1 - kept^2)), orbit.values[ddt(theta)], 1e-8)
    near(slope - a, orbit.values[theta], 1e-12)
    assert.equal(1, #orbit.multipliers)
    near(kept^2, orbit.multipliers[1].re, 1e-7)
    raises(function() m:periodic{ section = step } end, "found no periodic orbit")
  end)

  it("keeps a lasting contact closed", function()
    local m = lg.model{ gravity = { 0, -g } }
    local block = m:particle{ mass = 1, position = { 0, 0 } }
    m:impact{ gap = block.y, restitution = 0.5 }
    m:force(block, { lg.cos(m.time) - 4 * block.x - 0.2 * block.velocity.x, 0 })
    local orbit = m:periodic{ period = 2 * pi }
    near(3 / 9.04, orbit.values[block.x], 1e-8)
    assert.equal(2, #orbit.multipliers)
  end)

  it("says what is wrong", function()
    local m, x, f = forced(4, 0.2)
    local crossing = m:event{ when = x }
    local function refuses(text, options)
      raises(function() m:periodic(options) end, text)
    end
    refuses("give 'period' for a forced model", {})
    refuses("not both", { period = 1, section = crossing })
    refuses("must be positive", { period = -f })
    refuses("expression of parameters", { period = x })
    refuses("depends on the time", { section = crossing })
    refuses("does not repeat", { period = 5 })
    refuses("counts the firings", { period = 1, returns = 2 })
    refuses("depends on what 'drift' lists", { period = 2 * pi, drift = { x } })
    m, x = circling(hopf, 1)
    refuses("'far' never fires", { section = m:event{ name = "far", when = x - 5 } })
    local focus, _, _, turn = circling(hopf, -0.1)
    raises(function() focus:periodic{ section = turn } end, "shrinks to an equilibrium")
    m = forced(1, 0)
    refuses("resonance", { period = 2 * pi })
  end)
end)

describe("m:continuation", function()
  local function scalar(rate, start, value)
    local m = lg.model()
    local p, x = m:parameter{ name = "p", value = value }, m:state{ name = "x", value = start }
    m:rate(x, rate(x, p))
    return m, x, p
  end

  it("goes round the folds of a cubic", function()
    local m, x, p = scalar(function(x, p) return p + x - x^3 end, -1.5, -1)
    local branch = m:continuation{ parameter = p, to = 1 }
    assert.equal("fold fold", kinds(branch))
    near(2 / math.sqrt(27), branch.bifurcations[1].value, 1e-12)
    near(1 / math.sqrt(3), branch:get(x, branch.bifurcations[2]), 1e-9)
    assert.equal(1, branch[#branch].value)
    assert.equal(-1, m:value(p))
    assert.matches("^branch of equilibria, p from %-1 to 1, with 2 bifurcations\n  fold at 0.3849",
                   tostring(branch))
  end)

  it("does so at any size", function()
    for _, size in ipairs{ 1e-9, 1e9 } do
      local m, _, p = scalar(function(x, p) return size * p + x - x^3 / size^2 end, -1.3 * size, -1)
      local branch = m:continuation{ parameter = p, to = 1 }
      assert.equal("fold fold", kinds(branch))
      near(2 / math.sqrt(27), branch.bifurcations[1].value, 1e-12)
    end
  end)

  -- Abramowitz and Stegun, table 20.1: a0, b1, a1, b2 and a2 at q = 1.
  it("finds the edges of Mathieu's tongues", function()
    local m = lg.model()
    local a, x = m:parameter{ value = -1 }, m:coordinate{ value = 0, rate = 0 }
    m:lagrangian(ddt(x)^2 / 2 - (a - 2 * lg.cos(2 * m.time)) * x^2 / 2)
    local branch = m:continuation{ parameter = a, to = 5, period = pi }
    assert.equal("branch flip flip branch branch", kinds(branch))
    for i, edge in ipairs{ -0.45513860, -0.11024882, 1.85910807, 3.91702477, 4.37130098 } do
      near(edge, branch.bifurcations[i].value, 1e-7)
    end
  end)

  it("goes straight through a crossing, and round the tip of a pitchfork", function()
    local m, x, p = scalar(function(x, p) return (x - p^2) * (1 - x - p) end, 0, 0)
    local branch = m:continuation{ parameter = p, to = 1 }
    assert.equal("branch", kinds(branch))
    near((math.sqrt(5) - 1) / 2, branch.bifurcations[1].value, 1e-7)
    near(1, branch[#branch].values[x], 1e-12)
    m, x, p = scalar(function(y, q) return y * (q - y^2) end, 1, 1)
    branch = m:continuation{ parameter = p, to = -1 }
    assert.equal("branch", kinds(branch))
    near(0, branch.bifurcations[1].value, 1e-9)
    assert.matches("leads away", branch.ending)
    assert.is_true(branch[#branch].values[x] < 0)
  end)

  it("finds the tip of a pitchfork wherever its steps fall #many", function()
    for i = 1, 300 do
      local start = 0.3 + i / 100
      local m, _, p = scalar(function(x, q) return x * (q - x^2) end, math.sqrt(start), start)
      near(0, m:continuation{ parameter = p, to = -1 }.bifurcations[1].value, 1e-12)
    end
  end)

  it("ends where a loop closes", function()
    local m, _, p = scalar(function(x, p) return 1 - x^2 - p^2 end, 1, 0)
    local branch = m:continuation{ parameter = p, to = 2 }
    assert.equal("fold fold", kinds(branch))
    assert.matches("closed loop", branch.ending)
  end)

  it("follows a parameter that is in a constraint", function()
    local m = lg.model{ gravity = { 0, -g } }
    local length = m:parameter{ value = 1 }
    local bob = m:particle{ mass = 1, position = { 0, -length } }
    m:rod{ { 0, 0 }, bob, length = length }
    local branch = m:continuation{ parameter = length, to = 3 }
    assert.equal("", kinds(branch))
    near(-3, branch:get(bob.y, branch[#branch]), 1e-12)
    near(math.sqrt(g / 3), branch[#branch].eigenvalues[1].im, 1e-10)
  end)

  -- Ziegler (1952): the double pendulum under a follower load flutters at 7/2 - sqrt(2).
  it("locates flutter with no damping", function()
    local m = lg.model()
    local p = m:parameter{ value = 0 }
    local a, b = m:coordinate{ value = 0, rate = 0 }, m:coordinate{ value = 0, rate = 0 }
    m:lagrangian((3 * ddt(a)^2 + 2 * ddt(a) * ddt(b) + ddt(b)^2 - a^2 - (b - a)^2) / 2)
    m:force(a, p * lg.sin(a - b))
    local branch = m:continuation{ parameter = p, to = 3 }
    assert.equal("hopf", kinds(branch))
    near(3.5 - math.sqrt(2), branch.bifurcations[1].value, 1e-9)
  end)

  it("follows a free orbit round a fold to its Hopf point", function()
    local m, x, mu, turn = circling(function(s, mu) return (mu + 2 * s - s^2) / 10 end, 0.5)
    local branch = m:continuation{ parameter = mu, to = -2, section = turn }
    assert.equal("fold hopf", kinds(branch))
    near(-1, branch.bifurcations[1].value, 1e-7)
    near(1, branch:get({ x, reduce = "max" }, branch.bifurcations[1]), 1e-5)
    near(0, branch.bifurcations[2].value, 1e-8)
  end)

  it("finds a torus where the damping changes sign", function()
    local m, x, f = forced(2, 0)
    m:force(x, (0.5 - f) * ddt(x))
    local branch = m:continuation{ parameter = f, to = 0.2, period = 2 * pi }
    assert.equal("torus", kinds(branch))
    near(0.5, branch.bifurcations[1].value, 1e-7)
  end)

  it("ends where an orbit grazes a stop", function()
    local m, x, f = forced(4, 0.2)
    m:impact{ gap = 1 - x, restitution = 0.8 }
    local branch = m:continuation{ parameter = f, to = 4, period = 2 * pi }
    assert.equal("grazing", kinds(branch))
    near(math.sqrt(9.04), branch.bifurcations[1].value, 1e-6)
  end)

  it("finds no grazing in the name of a part that fails", function()
    local m, x, f = forced(4, 0.2)
    m:force(x, 1e-9 * lg.sqrt(2 - f), { name = "it grazes the stop" })
    local branch = m:continuation{ parameter = f, to = 4, period = 2 * pi }
    assert.equal("", kinds(branch))
    assert.matches("in 'it grazes the stop', sqrt", branch.ending)
  end)

  it("gives the time of a failure once, whatever the names in it", function()
    local m, x = forced(4, 0.2)
    m:force(x, lg.sqrt(1 - m.time), { name = "load at t = 0" })
    raises(function() m:lyapunov{ duration = 2 } end, "m:lyapunov: at t = 1: the ", "load at t = 0")
    m = forced(4, 0.2)
    m:event{ when = m.time - 1, action = "stop" }
    local _, message = pcall(m.periodic, m, { period = 2 * pi })
    assert.equal(1, select(2, message:gsub("at t = 1", "")))
  end)

  -- Luck and Mehta, Phys. Rev. E 48 (1993) 3988. The impact passes the start of the period.
  it("finds the flip of a bouncing ball", function()
    local m, e = lg.model(), 0.5
    local drive, y = m:parameter{ value = 1.1 }, m:coordinate{ value = 0.9, rate = -2.7 }
    m:lagrangian(ddt(y)^2 / 2 - g * y)
    m:impact{ gap = y - drive * g / (2 * pi)^2 * lg.sin(2 * pi * m.time), restitution = e }
    local branch = m:continuation{ parameter = drive, to = 1.7, period = 1, start = 0.1,
                                   set = { [y] = 0.4, [ddt(y)] = 4.4 } }
    assert.equal("flip", kinds(branch))
    near(math.sqrt((pi * (1 - e) / (1 + e))^2 + (2 * (1 + e^2) / (1 + e)^2)^2),
         branch.bifurcations[1].value, 1e-7)
  end)

  it("can be interrupted", function()
    local m, _, f = forced(1e4, 0.2)
    local message = support.interrupt(support.at_call(3), function()
      m:continuation{ parameter = f, to = 2, period = 2000 * pi }
    end)
    assert.matches("interrupted", message)
    assert.equal(1, m:value(f))
  end)

  it("says what is wrong", function()
    local m, x, f = forced(4, 0.2)
    raises(function() m:continuation{ parameter = f, to = 2 } end, "needs a 'period'")
    raises(function() m:continuation{ parameter = x, to = 2, period = 1 } end, "from m:parameter")
    local timed, _, p = scalar(function(y) return -y end, 0, 0)
    timed:rate(timed:state{ value = 0 }, lg.cos(timed.time))
    raises(function() timed:continuation{ parameter = p, to = 2 } end, "needs a 'period'")
    raises(function() m:continuation{ parameter = f, to = 1, period = 1 } end, "differ from")
    local branch = m:continuation{ parameter = f, to = 2, period = 2 * pi }
    raises(function() branch:get(x) end, "give a point")
    raises(function() branch:get({ lyapunov = 1 }, branch[1]) end, "a branch's measure")
    raises(function() branch:plot{} end, "give the measure")
  end)
end)
