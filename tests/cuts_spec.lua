-- The jumps of atan are switches in forces and rates, but not in the Lagrangian or a constraint.
local lg = require "lagrange"

local pi = math.pi
local integrators = {
  dop853 = { lg.integrator.dop853{}, 1e-8 },
  radau = { lg.integrator.radau{ tolerance = 1e-10 }, 1e-7 },
  rk4 = { lg.integrator.rk4{ step = 0.003 }, 1e-7 },
}

local rotor = require("tests.support.mechanics").slider

-- Each is u, wrapped to one period about zero.
local wraps = {
  ["atan(y, x)"] = { function(u) return lg.atan(lg.sin(u), lg.cos(u)) end, 2 * pi },
  ["atan(tan(u))"] = { function(u) return lg.atan(lg.tan(u)) end, pi },
  ["atan(y / x)"] = { function(u) return -lg.atan(-2 * lg.sin(u) / lg.cos(u), 2) end, pi },
}

for name, case in pairs(wraps) do
  local wrap, period = case[1], case[2]

  describe("the cut of " .. name, function()
    for method, integrator in pairs(integrators) do
      it("leaves a potential's torque steady, under " .. method, function()
        for _, speed in ipairs{ 5, -5, 1, -1 } do
          local m, u = rotor(0, speed)
          m:potential(-wrap(u))
          local run = m:run{ duration = 6, integrator = integrator[1] }
          assert.equal(0, #run.jumps)
          assert.near(6 * speed + 18, run:final(u), integrator[2])
        end
      end)
    end

    it("is no step in a potential that has a true one, nor where a force holds it too", function()
      local m, u = rotor(0, 9)
      m:potential(lg.ifelse(u - 1, 2, 0) - wrap(u))
      m:force(u, -wrap(u))
      m:event{ when = u - 6 * period, action = "stop" }
      local run = m:run{ duration = 9 }
      assert.equal(1, #run.jumps)
      assert.near(math.sqrt(81 - 4 + 12 * period), run:final(lg.ddt(u)), 1e-7)
    end)

    it("is located in a force, so the work over whole turns is zero", function()
      local m, u = rotor(0, 9)
      m:force(u, -wrap(u))
      m:event{ when = u - 6 * period, action = "stop" }
      assert.near(9, m:run{ duration = 9 }:final(lg.ddt(u)), 1e-8)
    end)

    it("is slid along", function()
      local m = lg.model()
      local s = m:state{ value = 1 }
      m:rate(s, wrap(s))
      assert.near(period / 2, m:run{ duration = 9 }:final(s), 1e-9)
    end)
  end)
end

describe("a cut that cancels", function()
  it("makes no jump in a potential", function()
    local m, u = rotor(0, 5)
    m:potential(-lg.cos(lg.atan(lg.sin(u), lg.cos(u))))
    local run = m:run{ duration = 9 }
    assert.equal(0, #run.jumps)
    assert.near(0, run:drift(m:energy()), 1e-8)
  end)

  it("is passed in a constraint", function()
    local m, u = rotor(0, 5)
    local w = m:coordinate{ rate = 5 }
    m:lagrangian(lg.ddt(w)^2)
    m:constraint(lg.sin(lg.atan(lg.sin(u), lg.cos(u)) - w))
    assert.near(45, m:run{ duration = 9 }:final(w), 1e-8)
  end)
end)
