-- m:fit, against linear least squares and against records made from closed forms.
local figures = require "tests.support.figures"
local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"
local support = require "tests.support"

local g, near, slider, raises = 9.81, mechanics.near, mechanics.slider, support.raises

local function record(motion, count, step, scatter)
  local t, y = {}, {}
  for i = 1, count do
    t[i] = i * step
    y[i] = motion(t[i]) + (scatter or 0) * (i * i * 7919 % 1009 / 1009 - 0.5)
  end
  return t, y
end

local function readings(e, ...)
  local t, y = record(...)
  return { e, t = t, y = y }
end

local function oscillator(stiffness, damping)
  local m = lg.model()
  local k = m:parameter{ name = "k", value = stiffness }
  local c = m:parameter{ name = "c", value = damping }
  local mass = m:parameter{ name = "load", value = 1 }
  local x = m:coordinate{ name = "x", value = 1, rate = 0 }
  m:lagrangian(mass * lg.ddt(x)^2 / 2 - k * x^2 / 2)
  m:dissipation(c * lg.ddt(x)^2 / 2)
  return m, x, k, c, mass
end

local function ringing(k, c)
  local w = math.sqrt(k - c * c / 4)
  return function(t)
    return math.exp(-c * t / 2) * (math.cos(w * t) + c / (2 * w) * math.sin(w * t))
  end
end

local function line(t)
  return 2 + 3 * t
end

-- The weighted sums of the normal equations for a straight line.
local function sums(t, y, errors)
  local s = { n = 0, t = 0, y = 0, tt = 0, ty = 0 }
  for i = 1, #t do
    local w = errors and errors[i]^-2 or 1
    s.n, s.t, s.y = s.n + w, s.t + w * t[i], s.y + w * y[i]
    s.tt, s.ty = s.tt + w * t[i]^2, s.ty + w * t[i] * y[i]
  end
  return s, s.n * s.tt - s.t^2
end

describe("a fit of a straight line", function()
  for _, weighted in ipairs{ false, true } do
    it("has the values and covariance of the normal equations, " .. tostring(weighted), function()
      local m, x, v = slider(0, 0)
      local t, y = record(line, 20, 0.5, 0.4)
      local errors = weighted and select(2, record(math.sqrt, 20, 0.01)) or nil
      local fit = m:fit{ unknowns = { x, v }, data = { { x, t = t, y = y, error = errors } } }
      local s, det = sums(t, y, errors)
      local a, b, chi2 = (s.tt * s.y - s.t * s.ty) / det, (s.n * s.ty - s.t * s.y) / det, 0
      for i = 1, #t do
        chi2 = chi2 + ((a + b * t[i] - y[i]) / (errors and errors[i] or 1))^2
      end
      local variance = weighted and 1 or chi2 / 18
      near(a, fit:get(x), 1e-11)
      near(b, fit:get(v), 1e-11)
      near(chi2, fit.chi2, 1e-11)
      assert.equal(18, fit.dof)
      near(math.sqrt(variance * s.tt / det), fit:error(x), 1e-12)
      near(math.sqrt(variance * s.n / det), fit:error(v), 1e-12)
      near(-variance * s.t / det, fit.covariance[1][2], 1e-12)
      near(a + 10 * b, fit.run:final(x), 1e-10)
      assert.same({ 0, 0 }, { m:value(x), m:value(v) })
    end)
  end

  it("stops on a bound, and leaves one on which it starts", function()
    local m, x, v = slider(0, 0)
    local data = readings(x, line, 20, 0.5)
    local fit = m:fit{ unknowns = { x, { v, max = 2.5 } }, data = { data } }
    assert.equal(2.5, fit:get(v))
    near(2 + 0.5 * 5.25, fit:get(x), 1e-11)
    fit = m:fit{ unknowns = { { x, min = 0 }, { v, min = 0, max = 4 } }, data = { data } }
    near(3, fit:get(v), 1e-11)
  end)

  it("skips NaN, and takes repeated times in any order from any start", function()
    local m, x, v = slider(0, 0)
    local data = { x, t = { 7, 5, 0 / 0, 6, 7, 9 }, y = { 9, 2, 1, 5, 7, 0 / 0 } }
    local fit = m:fit{ unknowns = { x, v }, data = { data }, start = 5 }
    near(2, fit:get(x), 1e-12)
    near(3, fit:get(v), 1e-12)
    assert.same({ 2, 7 }, { fit.dof, fit.run.end_time })
  end)

  it("lets an experiment set an unknown", function()
    local m, x, v = slider(0, 0)
    local other = readings(x, function(t) return 3 * t - 1 end, 5, 3)
    other.set = { [x] = -1 }
    local fit = m:fit{ unknowns = { x, v }, data = { readings(x, line, 1, 1), other } }
    near(2, fit:get(x), 1e-11)
    near(44, fit.data[2].run:final(x), 1e-10)
  end)
end)

describe("a fit", function()
  it("finds a frequency that is guessed far off, over 50 swings", function()
    for _, ratio in ipairs{ 0.4, 0.7, 1.3, 2 } do
      local m, x, k, c = oscillator(40 * ratio^2, 0)
      local data = readings(x, ringing(40, 0.02), 500, 0.1, 0.5)
      local fit = m:fit{ unknowns = { k, c, x }, data = { data } }
      near(40, fit:get(k), 4 * fit:error(k))
      assert(fit:error(k) < 0.01)
    end
  end)

  it("does so when the motion begins late", function()
    local m, x, k = oscillator(20, 0)
    m:set(x, 0)
    m:event{ when = m.time - 30, action = { set = { [x] = 1 } } }
    local function motion(t) return t < 30 and 0 or ringing(40, 0)(t - 30) end
    near(40, m:fit{ unknowns = { k }, data = { readings(x, motion, 600, 0.11) } }:get(k), 1e-8)
  end)

  it("reaches the integrator's accuracy, in any units", function()
    for _, unit in ipairs{ 1, 1e-6, 1e5 } do
      local m, x, k, c = oscillator(3 / unit^2, 1 / unit)
      local data = readings(x, ringing(4 / unit^2, 0.3 / unit), 50, 0.2 * unit)
      local fit = m:fit{ unknowns = { k, c }, data = { data } }
      near(4, fit:get(k) * unit^2, 1e-8)
      near(0.3, fit:get(c) * unit, 1e-8)
    end
  end)

  it("takes a shorter step where the run fails", function()
    local m = lg.model()
    local p, x = m:parameter{ value = 1 }, m:state{ value = 0 }
    m:rate(x, lg.sqrt(p)) -- the Gauss-Newton step leads to a negative p
    local data = readings(x, function(t) return 0.01 * t end, 10, 1)
    near(1e-4, m:fit{ unknowns = { p }, data = { data } }:get(p), 1e-13)
  end)

  it("starts from a guess whose run stops before the data end", function()
    local m = lg.model{ gravity = { 0, -g } }
    local stone = m:particle{ mass = 1, velocity = { 0, 4 } }
    m:event{ when = stone.y, direction = "falling", action = "stop" }
    local function height(t) return 10 * t - g * t * t / 2 end
    local options = { unknowns = { stone.velocity.y } }
    options.data = { readings(stone.y, height, 20, 0.1) }
    near(10, m:fit(options):get(stone.velocity.y), 1e-10)
    options.data = { readings(stone.y, height, 30, 0.1) }
    raises(function() m:fit(options) end, "did not converge", "stops the run")
  end)

  it("prints, and draws its data, curve and residuals", function()
    local m, x, v = slider(0, 0)
    local data = { x, t = { 0, 1, 2 }, y = { 0, 4, 2 } }
    local fit = m:fit{ unknowns = { x, v }, data = { data } }
    assert.equal("fit with chi2 = 6 and dof = 1\n  x = 1 +- 2.24\n  ddt(x) = 1 +- 1.73",
      tostring(fit))
    local _, curves = figures.of(fit, "plot", {})
    assert.same({ 1, 4 }, curves[1][2])
    near(3, curves[2][#curves[2]][2], 1e-6)
    near(2, curves[3][2][2], 1e-6)
    assert.equal(3, #select(2, figures.capture(lg.plot, { { fit }, { fit.run, v } })))
  end)

  it("refuses bad input, and leaves the model as it was", function()
    local m, x, k, c, mass = oscillator(5, 0)
    local idle, before = m:parameter{ name = "idle", value = 1 }, m:snapshot()
    local good = readings(x, ringing(4, 0), 30, 0.2, 0.04)
    local function refuses(unknowns, data, words)
      raises(function() m:fit{ unknowns = unknowns, data = data } end, "fit_spec.lua", words)
    end
    refuses({ k }, { { x, t = { 1, 2 }, y = { 1 } } }, "differ in length: 2 and 1")
    refuses({ k }, { { x, t = { 1 }, y = { 1 }, error = { 1, 2 } } }, "'error' differ in length")
    refuses({ k }, { { x, t = { 1 }, y = { 0 / 0 } } }, "no finite rows")
    refuses({ k }, { { x, t = { 1 }, y = { 1 }, error = 0 } }, "must be positive")
    refuses({ k }, { { x, t = { -1 }, y = { 1 } } }, "before 'start'")
    refuses({ k }, { good, { x, t = { 1 }, y = { 1 }, error = 1 } }, "in every data set")
    refuses({ k }, good, "list of data sets")
    refuses({ k, c }, { { x, t = { 1 }, y = { 1 } } }, "need as many finite rows")
    refuses({ { k, max = 4 } }, { good }, "guess 5 of 'k' is outside its bounds")
    refuses({ k, k }, { good }, "'k' twice")
    refuses({}, { good }, "'unknowns' must list")
    refuses({ k, idle }, { good }, "depends on the unknown 'idle'")
    refuses({ k, x, mass }, { good }, "cannot tell 'k' and 'load' apart")
    raises(function() m:fit{ unknowns = { k }, data = { good } }:get(c) end, "'c' is not among")
    for variable, value in pairs(before) do
      assert.equal(value, m:value(variable))
    end
  end)

  it("knows that a pendulum's mass cancels", function()
    local m = lg.model{ gravity = { 0, -g } }
    local mass = m:parameter{ name = "weight", value = 2.1 }
    local bob = m:particle{ mass = mass, position = { 1, 0 } }
    m:rod{ { 0, 0 }, bob }
    raises(function() m:fit{ unknowns = { mass }, data = { readings(bob.x, math.cos, 9, 1) } } end,
      "depends on the unknown 'weight'")
  end)

  it("ends at an action's error, and at Ctrl-C", function()
    local m, x, k = oscillator(4, 0)
    local options = { unknowns = { k }, data = { { x, t = { 1e9 }, y = { 0 } } } }
    local message = support.interrupt(support.at_call(4), function() m:fit(options) end)
    assert.matches("interrupted", message)
    m:event{ when = m.time - 1, action = function() error("my own fault") end }
    raises(function() m:fit(options) end, "my own fault")
  end)
end)
