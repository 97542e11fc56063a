-- Derivatives of quotients of exponentials, far from where they change.
local lg = require "lagrange"
local near = require("tests.support.mechanics").near

local exp, abs = math.exp, math.abs

-- In forms that cannot overflow.
local function step(u) return u > 0 and 1 / (1 + exp(-u)) or exp(u) / (1 + exp(u)) end
local function bell(u) return step(u) * step(-u) end
local function sech(u) return 2 * exp(-abs(u)) / (1 + exp(-2 * abs(u))) end
local function tanh(u) return step(2 * u) - step(-2 * u) end

local function power_of_step(p)
  return function(u)
    local value = u < 0 and exp(p * u) / (1 + exp(u))^p or step(u)^p
    return p * value * step(-u), p * value * (p * step(-u)^2 - bell(u))
  end
end

local function of_sech(u) return -sech(u) * tanh(u), sech(u) * (1 - 2 * sech(u)^2) end

-- Each formula, and its first two derivatives.
local cases = {
  logistic = { function(u) return 1 / (1 + lg.exp(-u)) end, power_of_step(1) },
  share = { function(u) return lg.exp(u) / (lg.exp(u) + 1) end, power_of_step(1) },
  product = { function(u) return lg.exp(u) * (1 / (lg.exp(u) + 1)) end, power_of_step(1) },
  cube = { function(u) return (1 + lg.exp(-u))^-3 end, power_of_step(3) },
  root = { function(u) return 1 / lg.sqrt(1 + lg.exp(-u)) end, power_of_step(0.5) },
  ["root of a step"] = { function(u) return lg.sqrt(1 / (1 + lg.exp(-u))) end, power_of_step(0.5) },
  ["other base"] = { function(u) return 1 / (1 + 2^(-u / math.log(2))) end, power_of_step(1) },
  ["in a branch"] = { function(u) return lg.max(1 / (1 + lg.exp(-u)), -1) end, power_of_step(1) },
  weighted = { function(u) return 3 / (3 + 6 * lg.exp(-u - math.log(2))) end, power_of_step(1) },
  softplus = { function(u) return lg.log(1 + lg.exp(u)) end,
               function(u) return step(u), bell(u) end },
  sech = { function(u) return 1 / lg.cosh(u) end, of_sech },
  ["written out"] = { function(u) return 2 / (lg.exp(u) + lg.exp(-u)) end, of_sech },
  ["log cosh"] = { function(u) return lg.log(lg.cosh(u)) end,
                   function(u) return tanh(u), sech(u)^2 end },
  tanh = { function(u) return lg.sinh(u) / lg.cosh(u) + lg.tanh(u) end,
           function(u) return 2 * sech(u)^2, -4 * sech(u)^2 * tanh(u) end },
  kink = { function(u) return 2 * lg.atan(lg.exp(u)) end,
           function(u) return sech(u), -sech(u) * tanh(u) end },
  Gompertz = { function(u) return lg.exp(-lg.exp(u)) end,
               function(u) return -exp(u - exp(u)), exp(2 * u - exp(u)) - exp(u - exp(u)) end },
  ["Gompertz in base 2"] = {
    function(u) return 2^(-lg.exp(u) / math.log(2)) end,
    function(u) return -exp(u - exp(u)), exp(2 * u - exp(u)) - exp(u - exp(u)) end },
  Planck = { function(u) return 1 / (lg.exp(u) - 1) end,
             function(u)
               local square = (sech(u / 2) / tanh(u / 2))^2 / 4
               return -square, square / tanh(u / 2)
             end },
}

describe("the derivatives of", function()
  for name, case in pairs(cases) do
    it(name .. " are right near and far, and print as Lua", function()
      local m, rate = lg.model(), 1e4
      local x = m:coordinate{ name = "x", rate = 1 }
      m:lagrangian(lg.ddt(x)^2 / 2)
      local e = case[1](rate * x)
      local slope = lg.diff(e, x)
      for _, u in ipairs{ -1e9, -2000, -705, -400, -30, -0.7, 2, 30, 400, 705, 2000, 1e9 } do
        m:set{ [x] = u / rate }
        local first, second = case[2](u)
        near({ first, first, second, second },
          { m:value(slope) / rate, m:value(lg.ddt(e)) / rate, m:value(lg.diff(slope, x)) / rate^2,
            m:value(lg.ddt(slope)) / rate^2 }, 1e-13)
      end
      local scope = setmetatable({ x = 2 / rate }, { __index = lg })
      near(case[2](2), assert(load("return " .. tostring(slope), name, "t", scope))() / rate, 1e-13)
    end)
  end
end)

describe("a logistic wall", function()
  local function approach(height)
    local m = lg.model()
    local x = m:coordinate{ name = "x", value = -30, rate = 1 }
    m:lagrangian(lg.ddt(x)^2 / 2 - height / (1 + lg.exp(-x / 0.01)))
    return m, x
  end

  it("keeps its tails to the last digits", function()
    local m, x = approach(1)
    for _, place in ipairs{ -5, 5 } do
      m:set{ [x] = place }
      near(1, m:value(lg.ddt(lg.ddt(x))) / (-100 * exp(-500)), 1e-12)
    end
  end)

  it("is climbed or turns a particle back, with the same bits in native code", function()
    for height, speed in pairs{ [0.375] = 0.5, [2] = -1 } do
      local m, x = approach(height)
      local function final(native, method)
        local integrator = lg.integrator[method]{ max_step = 0.1 }
        return m:run{ duration = 60, native = native, integrator = integrator }:final(lg.ddt(x))
      end
      near({ speed, speed }, { final(false, "dop853"), final(false, "radau") }, 1e-5)
      assert.equal(final(false, "dop853"), final(true, "dop853"))
    end
  end)

  it("adds no stiffness far away, and is printed as it was written", function()
    local m, x = approach(1)
    m:potential(2 * (x + 30)^2)
    m:set{ [lg.ddt(x)] = 0 }
    near(2, m:modes()[1].omega, 1e-12)
    assert.matches("(exp(-100*x) + 1)^2", m:equations(), 1, true)
  end)
end)
