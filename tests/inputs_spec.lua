-- Linear models whose inputs act through their rates, against transfer functions in closed form.
local lg = require "lagrange"
local near = require("tests.support.mechanics").near
local support = require "tests.support"

-- D + C (s - A)^-1 B at a real s, for the first input and output; s - A is diagonally dominant.
local function transfer(linear, s)
  local n, x = #linear.A, {}
  for _ = 1, 200 do
    for i = 1, n do
      local sum = linear.B[i][1]
      for j = 1, n do
        sum = sum + linear.A[i][j] * (x[j] or 0)
      end
      x[i] = sum / s
    end
  end
  local y = linear.D[1][1]
  for i = 1, n do
    y = y + linear.C[1][i] * x[i]
  end
  return y
end

local function responds(expected, m, input, output)
  local linear = m:linearize{ inputs = { input }, outputs = { output } }
  for _, s in ipairs{ 6, 11, 40 } do
    near(expected(s), transfer(linear, s), 1e-12)
  end
  return linear
end

-- A mass of 2 on a spring of 5 and a damper of 3, whose other ends move.
local function isolated(s) return (3 * s + 5) / (2 * s * s + 3 * s + 5) end

describe("an input of a linear model", function()
  it("moves a damper through a constraint, and shifts the velocity", function()
    local m = lg.model()
    local road = m:parameter{ name = "road", value = 1 }
    local wheel, x = m:coordinate{ value = 1 }, m:coordinate{ name = "x", value = 1, rate = 0 }
    m:constraint(wheel - road)
    m:lagrangian(lg.ddt(x)^2 + 7 * lg.ddt(wheel)^2 - 5 * (x - wheel)^2 / 2)
    m:dissipation(3 * lg.ddt(x - wheel)^2 / 2)
    assert.equal("ddt(x) - 1.5*(road - 1)", tostring(responds(isolated, m, road, x).states[2]))
    responds(function(s) return s * isolated(s) end, m, road, lg.ddt(x))
  end)

  it("moves the end of a spring, directly or through a derived parameter", function()
    for _, gain in ipairs{ 1, 4 } do
      local m = lg.model()
      local u = m:parameter{ value = 0 }
      local road = gain == 1 and u or m:parameter{ value = 2 * m:parameter{ value = 2 * u } }
      local body = m:particle{ mass = 2, position = { 0, 1 } }
      m:constraint(body.x)
      m:spring{ { 0, road }, body, stiffness = 5, damping = 3, length = 1 }
      responds(function(s) return gain * isolated(s) end, m, u, body.y)
    end
  end)

  it("shakes a pendulum's pivot", function()
    local m = lg.model{ gravity = { 0, -3 } }
    local pivot = m:parameter{ value = 0 }
    local bob = m:particle{ mass = 1, position = { 0, -2 } }
    m:rod{ { pivot, 0 }, bob, length = 2 }
    responds(function(s) return 1.5 / (s * s + 1.5) end, m, pivot, bob.x)
  end)

  it("sets a speed by a nonholonomic constraint", function()
    local m = lg.model()
    local speed = m:parameter{ value = 0 }
    local belt, x = m:coordinate{}, m:coordinate{}
    m:constraint(lg.ddt(belt) - speed)
    m:lagrangian(lg.ddt(belt + x)^2 / 2 + lg.ddt(belt)^2 - 2 * x^2)
    responds(function(s) return -s / (s * s + 4) end, m, speed, x)
  end)

  it("changes the inertia of a rotor, which keeps its momentum", function()
    local m = lg.model()
    local inertia, turn = m:parameter{ value = 2 }, m:coordinate{ rate = 3 }
    m:lagrangian(inertia * lg.ddt(turn)^2 / 2)
    responds(function() return -1.5 end, m, inertia, lg.ddt(turn))
  end)

  it("shortens the string of a whirling mass, which keeps its angular momentum", function()
    local m = lg.model()
    local length = m:parameter{ value = 2 }
    local r, turn = m:coordinate{ value = 2 }, m:coordinate{ rate = 3 }
    m:lagrangian((lg.ddt(r)^2 + (r * lg.ddt(turn))^2) / 2)
    m:constraint(r^2 - length^2)
    responds(function() return -3 end, m, length, lg.ddt(turn))
  end)
end)

describe("a linear model warns", function()
  local function given(source)
    return table.concat(support.warnings([[
      local m = lg.model()
      local u, x = m:parameter{ name = "u", value = 0 }, m:coordinate{ name = "x" }
      local base = m:coordinate{}
      local shaker = m:constraint(base - u)
      m:lagrangian(lg.ddt(x)^2 / 2 + lg.ddt(base)^2 / 2 - (x - base)^2 / 2)
    ]] .. source), "\n")
  end

  it("of nothing where its matrices say all", function()
    assert.equal("", given[[m:event{ every = 1 }
      m:linearize{ states = { x - u, lg.ddt(x) + 0 }, outputs = { x } }
      m:linearize{ inputs = { u }, outputs = { x, lg.ddt(lg.ddt(x)) } }]])
  end)

  it("of an output that follows an input's rate", function()
    assert.matches("'constraint1.multiplier' also follows the rate of 'u'",
      given"m:linearize{ inputs = { u }, outputs = { shaker.multiplier } }")
    assert.matches("tension of 'spring1' also follows the rate of 'u'", given[[
      local spring = m:spring{ { u - 1, 0 }, { x, 0 }, stiffness = 1, damping = 1, length = 1 }
      m:linearize{ inputs = { u }, outputs = { spring.tension } }]])
  end)

  it("of named states that it has shifted", function()
    assert.matches("'x %- u' jumps with the input 'u'",
      given"m:linearize{ states = { x - u, lg.ddt(x) }, inputs = { u } }")
    assert.matches("less its share of the rate of 'u'",
      given"m:linearize{ states = { x, lg.ddt(x - base) }, inputs = { u } }")
  end)

  it("of a rate that lg.ddt has dropped", function()
    assert.matches("lg.ddt of 'x %- u' has left out the rate of the input 'u'",
      given"m:dissipation(lg.ddt(x - u)^2) m:linearize{ inputs = { u } }")
  end)

  it("of a sampled controller, as the modes do", function()
    for _, call in ipairs{ "m:linearize()", "m:modes()" } do
      assert.matches("the clock 'pid' is left out",
        given("m:event{ name = 'pid', every = 0.1, action = { set = { [u] = -x } } } " .. call))
    end
  end)
end)
