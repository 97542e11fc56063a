-- A reading replays part of the run, and may leave off anywhere: the next must not notice.
local lg = require "lagrange"
local support = require "tests.support"

local INTEGRATORS = {
  dop853 = {},
  radau = {},
  rk4 = { step = 0.01 },
  symplectic = { step = 0.01 },
  moreau = { step = 0.01 },
}

-- A ball that a clock throws at the floor. `action` gets a parameter, to count the bounces in.
local function dribbled(action)
  local m = lg.model()
  local x, bounces = m:coordinate{ name = "x" }, m:parameter{ name = "bounces", value = 0 }
  m:lagrangian(lg.ddt(x)^2 / 2 - x)
  m:impact{ gap = x, restitution = 0.5, action = action(bounces) }
  m:event{ every = 0.7, action = { set = { [lg.ddt(x)] = -0.2 } } }
  return m, bounces
end

local function agrees_in_any_order(run, time, e)
  local times, samples = run:series(time), run:series(e)
  for i = 1, 100 do
    local records = i % 2 == 0 and run.impacts or run.events
    records[i * 7 % #records + 1]:after(e)
    run:final(e)
    for _, k in ipairs{ i * 37 % #times + 1, 1, 2, #times - 1 } do
      assert.equal(samples[k], run:at(times[k], e), "at t = " .. times[k])
    end
  end
end

describe("readings agree with the samples, in any order,", function()
  for name, options in pairs(INTEGRATORS) do
    it("when actions cause impacts that have actions, with " .. name, function()
      local m, bounces = dribbled(function(count)
        return { set = { [count] = count + 1 } }
      end)
      local run = m:run{ duration = 10, samples = 68, integrator = lg.integrator[name](options) }
      assert.equal(#run.impacts, run:final(bounces))
      agrees_in_any_order(run, m.time, bounces)
    end)

    it("when an impact's action has failed, with " .. name, function()
      local m, bounces = dribbled(function(count)
        return function(now)
          assert(now.time < 8, "too late")
          now:set(count, now:get(count) + 1)
        end
      end)
      support.raises(function()
        m:run{ duration = 10, samples = 68, integrator = lg.integrator[name](options) }
      end, "too late")
      agrees_in_any_order(m.last_run, m.time, bounces)
    end)
  end
end)
