-- m:optimize, against optima that are known in closed form.
local lg = require "lagrange"
local near = require("tests.support.mechanics").near
local raises = require("tests.support").raises

local g, speed = 9.81, 10

local function throw(height)
  local m = lg.model{ gravity = { 0, -g } }
  local angle = m:parameter{ name = "angle", value = 0.4 }
  local velocity = { speed * lg.cos(angle), speed * lg.sin(angle) }
  local stone = m:particle{ mass = 1, position = { 0, height }, velocity = velocity }
  m:event{ when = stone.y, direction = "falling", action = "stop" }
  return m, stone, angle
end

-- Optimizes over two parameters; `make(a, b, t)` gives the options.
local function optimum(guess_a, guess_b, make)
  local m = lg.model()
  local a = m:parameter{ name = "a", value = guess_a }
  local b = m:parameter{ name = "b", value = guess_b }
  m:rate(m:state{ value = 0 }, 1)
  local options = make(a, b, m.time)
  options.unknowns, options.duration = options.unknowns or { a, b }, 1
  local best = m:optimize(options)
  return best:get(a), best:get(b), best.value
end

local function check(expected_a, expected_b, tolerance, ...)
  local a, b = optimum(...)
  near(expected_a, a, tolerance)
  near(expected_b, b, tolerance)
end

describe("the longest throw", function()
  it("from a height has tan(angle) = v / sqrt(v^2 + 2 g h)", function()
    local m, stone, angle = throw(3)
    local best = m:optimize{ unknowns = { angle }, maximize = stone.x, duration = 9 }
    local landing = math.sqrt(speed^2 + 6 * g)
    near(math.atan(speed / landing), best:get(angle), 1e-9)
    near(speed * landing / g, best.value, 1e-9)
    near(best.value, best.run:final(stone.x), 1e-9)
    assert.equal(0.4, m:value(angle))
    assert.matches("^optimum of 12%.8%d+\n  angle = 0%.67", tostring(best))
    local again = m:optimize{ unknowns = { angle }, maximize = stone.x, duration = 9,
      set = best.values }
    near(best:get(angle), again:get(angle), 1e-9)
  end)

  it("under a ceiling touches it, from a guess above it too", function()
    local m, stone, angle = throw(0)
    for _, guess in ipairs{ 0.1, 1.4 } do
      local best = m:optimize{ unknowns = { { angle, min = 0.05, max = 1.5 } }, maximize = stone.x,
        subject_to = { { { stone.y, reduce = "max" }, max = 1 } }, duration = 9,
        set = { [angle] = guess } }
      near(math.asin(math.sqrt(2 * g) / speed), best:get(angle), 1e-9)
    end
  end)

  it("is highest at a wall for tan(angle) = v^2 / (g x), though some throws fall short", function()
    local m, stone, angle = throw(0)
    local wall = m:event{ when = stone.x - 6 }
    local options = { unknowns = { angle }, maximize = { stone.y, at = wall }, duration = 9 }
    near(math.atan(speed^2 / (6 * g)), m:optimize(options):get(angle), 1e-9)
    options.set = { [angle] = 0.1 }
    raises(function() m:optimize(options) end, "with the guess angle = 0.1", "0 firings")
  end)
end)

describe("an optimum", function()
  it("is found along a curved valley, from guesses of any size", function()
    for _, guess in ipairs{ -1.2, 1, 1e-9, -120 } do
      check(1, 1, 1e-9, guess, 1, function(a, b)
        return { minimize = 100 * (b - a * a)^2 + (1 - a)^2 }
      end)
    end
    check(1, 2, 1e-8, 1e6, 1, function(a, b)
      return { minimize = (a - 1)^4 + (a - 1)^2 + (b - 2)^2 + 1 }
    end)
  end)

  it("is not a guess at which the measure is worst", function()
    check(math.pi, math.pi, 1e-9, 0, 0, function(a, b)
      return { minimize = lg.cos(a) + lg.cos(b) }
    end)
  end)

  it("lies exactly on bounds, and on a requirement with equal ones", function()
    check(0.1, 3.3, 0, 1, 1, function(a, b)
      return { minimize = a - b, unknowns = { { a, min = 0.1 }, { b, max = 3.3 } } }
    end)
    check(-1, -1, 1e-9, 1, 0.1, function(a, b)
      return { minimize = a + b, subject_to = { { a * a + b * b, min = 2, max = 2 } } }
    end)
  end)

  it("gives the best lines through exp(t): by least squares, and Chebyshev's on a kink", function()
    local e = math.exp(1)
    check(4 * e - 10, 18 - 6 * e, 1e-9, 1, 0.1, function(a, b, t)
      return { minimize = { lg.exp(t) - a - b * t, reduce = "rms" } }
    end)
    check((e - (e - 1) * math.log(e - 1)) / 2, e - 1, 1e-7, 1, 0.1, function(a, b, t)
      return { minimize = { lg.abs(lg.exp(t) - a - b * t), reduce = "max" } }
    end)
  end)

  it("takes the RMS at one instant as a size", function()
    check(1, 2, 1e-8, 3, 1, function(a, b)
      return { minimize = { -1 - (a - 1)^2 - (b - 2)^2, reduce = "rms", from = 1 } }
    end)
  end)

  it("takes a shorter step where the run fails", function()
    check(0.01, 2, 1e-9, 3, 0.1, function(a, b)
      return { minimize = a - 0.01 * lg.log(a) + (b - 2)^2 }
    end)
  end)

  it("takes a shorter step where the run would never end", function()
    local m = lg.model()
    local p, x = m:parameter{ value = 1 }, m:state{ value = 1 }
    m:rate(x, -lg.ifelse(p - 1.2, 1e12, 1) * x) -- the first step leads to p = 1.25
    local best = m:optimize{ unknowns = { p }, minimize = (p - 1.01)^2, duration = 1 }
    near(1.01, best:get(p), 1e-9)
  end)

  it("that does not exist is an error that says why", function()
    local function refuses(words, make)
      raises(function() optimum(3, 1, make) end, "optimize_spec.lua", words)
    end
    refuses("may need bounds", function(a, b) return { minimize = a + b } end)
    refuses("cannot bring 'subject_to[1]' to -2", function(a, b)
      return { minimize = a + b, subject_to = { { a * a + b * b, max = -2 } } }
    end)
    refuses("the run fails", function(a, b) return { minimize = a + lg.sqrt(a - 1)^3 + b * b } end)
    refuses("depends on the unknown 'b'", function(a) return { minimize = a * a } end)
    refuses("one of 'minimize' and 'maximize'", function() return {} end)
    refuses("no derivative", function() return { minimize = { lyapunov = 1 } } end)
    refuses("needs a 'min' or a 'max'", function(a, b)
      return { minimize = a, subject_to = { { b } } }
    end)
    refuses("outside its bounds", function(a)
      return { minimize = a, unknowns = { { a, min = 4 } } }
    end)
  end)
end)
