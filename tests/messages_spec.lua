-- Questions with no honest answer, doubtful models, and the words for a failure.
local lg = require "lagrange"
local near = require("tests.support.mechanics").near
local support = require "tests.support"
local raises, warnings = support.raises, support.warnings

local function oscillator(value, rate)
  local m = lg.model()
  local x = m:coordinate{ name = "x", value = value, rate = rate }
  m:lagrangian((lg.ddt(x)^2 - x^2) / 2)
  return m, x
end

describe("lg.diff", function()
  it("refuses what is solved for, unless that is its variable", function()
    local m, x = oscillator(1, 0)
    local stop, heat = m:constraint(x - 1), m:state{}
    local acceleration = lg.ddt(lg.ddt(x))
    raises(function() lg.diff(acceleration, x) end, "m:linearize")
    raises(function() lg.diff(lg.vec(x, x * stop.multiplier), lg.ddt(x)) end, "reaction")
    raises(function() lg.diff(lg.ddt(heat), x) end, "m:rate")
    near(3, m:value(lg.diff(3 * x * acceleration, acceleration)), 0)
  end)
end)

describe("a model with no bodies", function()
  it("has no momentum, and no force on the ground", function()
    local m, x = oscillator(0, 1)
    m:remove(m:particle{ mass = 1 })
    raises(function() m:momentum() end, "bodies")
    raises(function() m:angular_momentum() end, "bodies")
    local stop = m:constraint(x)
    raises(function() stop:force(m.ground) end, "holds no bodies")
  end)
end)

describe("a warning #many", function()
  local function given(source) return table.concat(warnings(source), "\n") end

  it("says that an energy is empty, or that a momentum leaves inertia out", function()
    assert.matches("energy is 0", given"lg.model():energy()")
    assert.matches("without the inertia", given[[
      local m = lg.model()
      m:particle{ mass = 1 }
      m:lagrangian(lg.ddt(m:coordinate{})^2)
      m:momentum()]])
  end)

  it("says what a derivative or a scan holds still", function()
    local model = [[
      local m = lg.model()
      local x, k = m:coordinate{ value = 1 }, m:parameter{ name = "k", value = 1 }
      local twice = m:parameter{ value = 2 * k }
      local more, a = m:parameter{ value = twice + 1 }, lg.ddt(lg.ddt(x))
      m:lagrangian(lg.ddt(x)^2 - more * x^2)
      local run = m:run{ duration = 1 }
    ]]
    assert.matches("derived from 'k'", given(model .. "lg.diff(more * x, k)"))
    assert.matches("keep their values", given(model .. "run:scan(0, a, { [x] = { 1, 2 } })"))
    assert.equal("", given(model .. [[
      lg.diff(more * k, more) lg.diff(k * x, k) lg.diff(more * x, x)
      run:scan(0, a * x, { [a] = { 1, 2 } })
      local heat = m:state{}
      m:rate(heat, 3 * x)
      assert(m:run{ duration = 1 }:scan(0, lg.ddt(heat), { [x] = { 2 } })[1] == 6)]]))
  end)

  it("meets an inertia that breaks the triangle inequality, in any axes", function()
    local function of(inertia)
      return given("lg.model{ dimension = 3 }:body{ name = 'b', mass = 1, inertia = "
        .. inertia .. " }")
    end
    -- The moments of the two tensors are 0.4, 1.6 and 1; and 0.5, 1.5 and 1, as in a plate.
    for _, inertia in ipairs{ "{ 1, 1, 2.1 }", "{ 5e-30, 1e-30, 1e-30 }",
                              "{ { 1, 0.6, 0 }, { 0.6, 1, 0 }, { 0, 0, 1 } }" } do
      assert.matches("no body has the inertia of 'b'", of(inertia))
    end
    for _, inertia in ipairs{ "{ 0.333, 0.333, 0.667 }", "{ 0, 1, 1 }", "{ 0, 0, 0 }",
                              "{ { 1, 0.5, 0 }, { 0.5, 1, 0 }, { 0, 0, 1 } }" } do
      assert.equal("", of(inertia))
    end
  end)

  it("comes once for a model and once for a line, however many models there are", function()
    assert.equal(2, #warnings[[
      local function stiff()
        local m = lg.model()
        local x = m:state{ value = 1 }
        m:rate(x, 1e5 * (lg.cos(m.time) - x))
        return m
      end
      local m = stiff()
      m:run{ duration = 0.3 }:extend(0.3)
      for _ = 1, 300 do stiff():run{ duration = 0.3, native = false } end
      m:run{ duration = 0.3 }]])
  end)

  it("meets two parts with one name, once", function()
    assert.matches("^script.lua:2: two parts are named 'ball'[^\n]*$", given[[local m = lg.model()
      for _ = 1, 5 do m:particle{ name = "ball", mass = 1 } end]])
    assert.matches("'q2'",
      given"local m = lg.model() m:state{ name = 'q2' } m:coordinate{} m:coordinate{}")
    assert.equal("",
      given"local m = lg.model() m:remove(m:state{ name = 's' }) m:state{ name = 's' }")
  end)
end)

describe("a conflict of initial values", function()
  it("gives its size", function()
    local m = lg.model()
    local bob = m:particle{ mass = 1, position = { 2, 0 }, velocity = { 0.25, 1 } }
    local stop = m:constraint(bob.x - 1.5, { name = "stop" })
    raises(function() m:run{ duration = 1 } end, "positions break 'stop' by 0.5;")
    m:set{ [bob.x] = 1.5 }
    raises(function() m:run{ duration = 1 } end, "velocities break 'stop' by 0.25;")
    m:disable(stop)
    m:constraint(bob.x^2 + 3)
    raises(function() m:assemble() end, "miss by 3")
  end)
end)

describe("an equation that is not finite", function()
  local function fails(add, ...)
    local m, x = oscillator(1, 0)
    add(m, x)
    for _, native in ipairs{ false, true } do
      raises(function() m:run{ duration = 3, native = native } end, ...)
    end
  end

  it("names the innermost operation, its operands' values and its part", function()
    fails(function(m, x) m:force(x, 2 + lg.sin(lg.sqrt(x - 3)), { name = "wind" }) end,
      "in 'wind', sqrt(x - 3) is NaN, with x - 3 = -2")
    fails(function(m, x) m:potential(lg.cos(x) / (x - 1) * 0.5) end,
      "in 'potential1', cos(x)/(x - 1) is infinite, with cos(x) = 0.540302 and x - 1 = 0")
    fails(function(m, x) m:rate(m:state{ name = "heat" }, lg.exp(1000 * x) * lg.ddt(x)) end,
      "in 'heat', exp(1000*x) is infinite, with 1000*x = 1000")
    fails(function(m, x) m:constraint(lg.acos(2 * x), { name = "link" }) end,
      "in 'link', acos(2*x) is NaN, with 2*x = 2")
  end)

  it("is traced in an action and in a formula of parameters", function()
    fails(function(m, x)
      m:event{ when = x - 0.5, action = { set = { [x] = 1 + lg.log(x - 1) } } }
    end, "log(x - 1) is NaN, with x - 1 = -0.5")
    fails(function(m)
      m:state{ value = 1 + lg.sqrt(m:parameter{ name = "p", value = -1 }) }
    end, "sqrt(p) is NaN, with p = -1")
  end)

  it("shows an operand that is just beyond 1", function()
    fails(function(m, x) m:force(x, lg.asin(x + 2^-30)) end, " = 1.00000000093")
  end)

  it("names a finite operation that has no derivative", function()
    fails(function(m, x) m:potential(lg.hypot(x - 1, x * x - 1), { name = "cone" }) end,
      "in 'cone', hypot(x - 1, x^2 - 1) has no finite derivative, with x - 1 = 0 and x^2 - 1 = 0")
  end)

  it("passes over what does no harm", function()
    fails(function(m, x)
      m:disable(m:force(x, lg.log(-x)))
      m:potential(lg.log(-2 * x))
      m:force(x, lg.ifelse(x, 0, lg.sqrt(-x)) + 1 / (1 + lg.exp(900 * x)) + lg.asin(3 * x))
    end, "asin(3*x) is NaN")
  end)

  it("is traced where a run meets it, by adaptive and fixed steps, and in a sweep", function()
    local m, x = oscillator(1, 0)
    m:force(x, lg.sqrt(x + 0.5) / 100, { name = "wind" })
    local words = "in 'wind', sqrt(x + 0.5) is NaN, with x + 0.5 = -"
    for name, options in pairs{ dop853 = {}, radau = {}, rk4 = { step = 0.1 },
                                moreau = { step = 0.1 }, symplectic = { step = 0.1 } } do
      raises(function() m:run{ duration = 3, integrator = lg.integrator[name](options) } end, words)
    end
    assert.matches(words, support.script[[local lg = require "lagrange"
      local m = lg.model()
      local x = m:coordinate{ name = "x" }
      m:lagrangian((lg.ddt(x)^2 - x^2) / 2)
      m:force(x, lg.sqrt(x + 0.5) / 100, { name = "wind" })
      m:sweep{ over = { { x, lg.linspace(0, 1, 16) } }, duration = 3, measure = { last = x } }
    ]], 1, true)
  end)
end)
