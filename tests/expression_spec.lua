local lg = require "lagrange"
local near = require("tests.support.mechanics").near
local raises = require("tests.support").raises

local function plane()
  local m = lg.model()
  local x = m:coordinate{ name = "x", value = 0.3, rate = 0.7 }
  local y = m:coordinate{ name = "y", value = 1.4, rate = -0.2 }
  m:lagrangian((lg.ddt(x)^2 + lg.ddt(y)^2) / 2)
  return m, x, y
end

local track = lg.spline({ -1, 0, 0.2, 0.9, 2, 3 }, { 2, -1, 0.5, 1, 0, 4 })

-- Each takes numbers and expressions alike.
local formulas = {
  arithmetic = function(x, y) return (x - 2 * y) / (y + x * x) - -x * (3 - y) end,
  signs = function(x, y) return x - (-2 * y) * (x - y) + y / (-3 * x) - (y - x) - (-(x + y))^2 end,
  quotients = function(x, y) return x / (y / (x * y)) / (x * x) + (x / y)^3 + (-0.5 * x) / y end,
  powers = function(x, y) return x^y + y^-2 + 2^x + (x * y)^1.5 + (x^y)^x + x^(y^x) + y^(-x) end,
  remainder = function(x, y) return (7 * y) % (x + 1) + (-y) % 1 end,
  circular = function(x, y) return lg.sin(x * y) + lg.cos(x) * lg.tan(y) end,
  inverse = function(x, y) return lg.asin(x) + lg.acos(x / y) + lg.atan(y) + lg.atan(-x, -y) end,
  hyperbolic = function(x, y) return lg.sinh(x) * lg.cosh(y) + lg.tanh(x - y) end,
  areas = function(x, y) return lg.asinh(x * y) + lg.acosh(y + x) * lg.atanh(x / y) end,
  erf = function(x, y) return lg.erf(x - y) * lg.hypot(x, -y) + lg.hypot(2, x * y)^3 end,
  exponential = function(x, y) return lg.exp(x * y) + lg.log(y) * lg.sqrt(x) + lg.log(x, y) end,
  switches = function(x, y) return lg.abs(x - y) * lg.sign(-x) + lg.floor(y) * x end,
  extremes = function(x, y) return lg.min(y, x, 2) * lg.max(x * y, -y, 0.1) end,
  branches = function(x, y) return lg.ifelse(x - y, lg.sqrt(x - y), x * y * y) end,
  vectors = function(x, y)
    local a, b = lg.vec(x, y, 2), lg.vec(1, x * y, -y)
    return (a:cross(b) / y - 2 * a):norm() + a:dot(b) + lg.vec(x, y):cross{ y, 3 }
  end,
}

describe("an expression of", function()
  for name, f in pairs(formulas) do
    it(name .. " has the value, derivatives and text of its formula", function()
      local m, x, y = plane()
      local e, h = f(x, y), 1e-6
      local by_x = (f(0.3 + h, 1.4) - f(0.3 - h, 1.4)) / (2 * h)
      local by_y = (f(0.3, 1.4 + h) - f(0.3, 1.4 - h)) / (2 * h)
      near(f(0.3, 1.4), m:value(e), 1e-13)
      -- Central differences are good to h^2 times the third derivative, and to 1e-15 / h.
      near({ by_x, by_y, 0.7 * by_x - 0.2 * by_y },
        { m:value(lg.diff(e, x)), m:value(lg.diff(e, y)), m:value(lg.ddt(e)) }, 1e-7)

      local scope = setmetatable({ x = 0.3, y = 1.4 }, { __index = lg })
      near(f(0.3, 1.4), assert(load("return " .. tostring(e), name, "t", scope))(), 1e-13)
    end)
  end
end)

describe("the functions of C", function()
  it("have their closed forms, and Abramowitz and Stegun's erf(1)", function()
    near({ math.log(2), math.log(2), math.log(3) / 2, 0.8427007929, 5 },
      { lg.asinh(0.75), lg.acosh(1.25), lg.atanh(0.5), lg.erf(1), lg.hypot(3e300, 4e300) / 1e300 },
      1e-10)
  end)

  it("give a squared hypot a force at its origin", function()
    local m, x, y = plane()
    m:potential(lg.hypot(x - 0.3, y - 1.4)^2 / 2)
    near(0.3 + 0.7 * math.sin(1), m:run{ duration = 1 }:final(x), 1e-9)
  end)

  it("are set in LaTeX", function()
    local _, x, y = plane()
    assert.equal([[\sqrt{x^{2} + \left(y - 1\right)^{2}}]], lg.latex(lg.hypot(x, y - 1)))
    assert.equal([[\mathrm{arsinh}\left(x\right)]], lg.latex(lg.asinh(x)))
  end)
end)

describe("lg.logspace", function()
  it("runs from one end to the other, through exact powers of ten", function()
    assert.same({ 0.001, 0.01, 0.1, 1, 10, 100 }, lg.logspace(1e-3, 100, 6))
    near({ -24, -12, -6, -3 }, lg.logspace(-24, -3, 4), 1e-14)
    raises(function() lg.logspace(-2, 3, 6) end, "not exponents")
    raises(function() lg.logspace(0, 3, 4) end, "not be zero")
  end)
end)

describe("text", function()
  it("has no more parentheses than it needs", function()
    local _, x, y = plane()
    assert.equal("x^2 - 2*y", tostring(x * x + -2 * y))
    assert.equal("(x + y)/(x*y)", tostring((x + y) / (x * y)))
    assert.equal("x - (y - 1)", tostring(x - (y - 1)))
    assert.equal("-sin(x)^2", tostring(-lg.sin(x)^2))
    assert.equal("ddt(ddt(x))", tostring(lg.ddt(lg.ddt(x))))
  end)

  it("is cut where sharing makes it enormous", function()
    local _, e = plane()
    for _ = 1, 200 do
      e = lg.sin(e) + lg.cos(e)
    end
    assert.is_true(#tostring(e) < 10000)
    assert.equal("...", tostring(e):sub(-3))
  end)
end)

describe("LaTeX", function()
  local function symbol(name)
    return lg.latex(lg.model():coordinate{ name = name })
  end

  it("sets Greek letters, indices and rates", function()
    local m = lg.model()
    local theta, bead = m:coordinate{ name = "theta1" }, m:particle{ name = "bead", mass = 1 }
    assert.equal([[\theta_{1}]], lg.latex(theta))
    assert.equal([[\ddot{\theta}_{1}]], lg.latex(lg.ddt(lg.ddt(theta))))
    assert.equal([[\dot{x}_{\mathrm{bead}}^{2}]], lg.latex(bead.velocity.x^2))
    assert.equal([[-\frac{2}{\sqrt{\theta_{1}}}]], lg.latex(-2 / lg.sqrt(theta)))
    assert.equal([[1.5 \times 10^{-7} \theta_{1}]], lg.latex(1.5e-7 * theta))
    assert.same({ [[\omega_{0}]], [[x_{\mathrm{max}}]] }, { symbol("ω0"), symbol("x_max") })
  end)

  it("keeps a name as text", function()
    assert.equal([[\textrm{\textbackslash{}input\{a\} \$5\% \#\_}]], symbol("\\input{a}\n$5% #_"))
  end)
end)

describe("a spline", function()
  it("reproduces a cubic on uneven knots, with its derivatives, beyond the ends too", function()
    local function cubic(x) return ((2 * x - 1) * x + 3) * x - 4 end
    local xs, ys = { -1, -0.2, 0, 0.7, 2, 2.1, 4 }, {}
    for i, x in ipairs(xs) do
      ys[i] = cubic(x)
    end
    local f, m, x = lg.spline(xs, ys), plane()
    local slope = lg.diff(f(x), x)
    for _, at in ipairs{ -3, -1, -0.2, 0.3, 2.05, 4, 6 } do
      m:set(x, at)
      near({ cubic(at), cubic(at), (6 * at - 2) * at + 3, 12 * at - 2 },
        { f(at), m:value(f(x)), m:value(slope), m:value(lg.diff(slope, x)) }, 1e-10)
    end
  end)

  it("passes through its points, and has no knot at the second", function()
    local m, x = plane()
    local third = lg.diff(lg.diff(lg.diff(track(x), x), x), x)
    near({ 2, -1, 0.5, 4 }, { track(-1), track(0), track(0.2), track(3) }, 1e-13)
    m:set(x, -0.5)
    local first_piece = m:value(third)
    m:set(x, 0.1)
    near(first_piece, m:value(third), 1e-10)
  end)

  it("is a line through two points and a parabola through three", function()
    near({ 7, 9 },
      { lg.spline({ 0, 1 }, { 1, 3 })(3), lg.spline({ -1, 0, 2 }, { 1, 0, 4 })(3) }, 1e-13)
  end)

  it("outlives its Lua object in the models that use it", function()
    local m, x = plane()
    local e = lg.interpolate({ 0, 1 }, { 0, 10 })(x)
    collectgarbage()
    near(3, m:value(e), 1e-14)
  end)

  it("refuses points that do not rise", function()
    raises(function() lg.spline({ 0, 1, 1 }, { 1, 2, 3 }) end, "'xs'", "3")
    raises(function() lg.interpolate({ 0 }, { 1 }) end, "2 points")
  end)
end)

describe("a curve through points that follow parameters", function()
  it("equals the curve through their values, with its slope", function()
    for _, make in ipairs{ lg.spline, lg.interpolate } do
      for count = 2, 6 do
        local m, x = plane()
        local p = m:parameter{ value = 1 }
        local function curve(scale)
          local xs, ys = {}, {}
          for i = 1, count do
            xs[i], ys[i] = i + scale * i^2 / 10, math.sin(2 * i) * scale^i
          end
          return make(xs, ys)(x)
        end
        local difference = curve(p) - curve(1.5)
        m:set(p, 1.5)
        for _, at in ipairs(lg.linspace(0, 13, 30)) do
          m:set(x, at)
          near({ 0, 0 }, m:value{ difference, lg.diff(difference, x) }, 1e-10)
        end
      end
    end
  end)

  it("refuses points that move or are out of order", function()
    local m, x = plane()
    local p = m:parameter{ value = 1 }
    raises(function() lg.spline({ 0, 1 }, { 0, x }) end, "'ys'")
    raises(function() lg.spline({ 0, p, 1 }, { 0, 1, 2 }) end, "'xs'", "rise")
    m:force(x, lg.interpolate({ 0, p, 2 }, { 0, 1, 0 })(m.time))
    raises(function() m:run{ duration = 1, set = { [p] = 3 } } end, "not finite")
  end)
end)

describe("a power of a norm", function()
  it("is smooth at zero, so quadratic drag may start from rest", function()
    local m = lg.model{ gravity = { 0, -4 } }
    local drop = m:particle{ mass = 0.5 }
    m:lagrangian(drop.velocity:norm()^2 / 4)
    m:dissipation(drop.velocity:norm()^3 / 6)
    -- dv/dt = 2 - v^2 / 2
    near(-2 * lg.tanh(1.5), m:run{ duration = 1.5 }:final(drop.velocity.y), 1e-8)
  end)
end)

describe("an interpolated table", function()
  it("is straight between its points and constant beyond them", function()
    local f = lg.interpolate({ 0, 1, 4 }, { 2, 0, 6 })
    near({ 2, 1, 0, 2, 6, 6 }, { f(-9), f(0.5), f(1), f(2), f(4), f(1e300) }, 1e-15)
  end)

  it("gives a run the whole of a short pulse", function()
    local m, x = plane()
    m:force(x, lg.interpolate({ 40, 40.001, 40.002 }, { 0, 1000, 0 })(m.time))
    near(0.7 + 1, m:run{ duration = 100 }:final(lg.ddt(x)), 1e-8)
  end)
end)

describe("an operation", function()
  it("names operands that do not fit", function()
    local _, x, y = plane()
    raises(function() return lg.vec(x, y) + x end, "vector", "scalar")
    raises(function() return lg.vec(x, y):dot{ 1, 2, 3 } end, "planar", "spatial")
    raises(function() return lg.vec(x, y) * lg.vec(x, y) end, ":dot")
    raises(function() return lg.diff(x, x + y) end, "variable")
    raises(function() return x + 0 / 0 end, "NaN")
    raises(function() return lg.rotation({ 0, 0, 0 }, 1) end, "axis")
  end)
end)
