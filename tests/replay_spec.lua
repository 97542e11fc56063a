-- A reading replays part of the run, and may leave off anywhere: the next must not notice.
local lg = require "lagrange"
local support = require "tests.support"

local INTEGRATORS = {
  dop853 = {},
  radau = {},
  taylor = {},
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

describe("a state that is read again", function()
  it("gives what a first reading gives, in any order and after each change", function()
    local m = lg.model{ gravity = { 0, -10 } }
    local mass = m:parameter{ value = 2 }
    local bob = m:particle{ mass = mass, position = { 0, -1 } }
    local rod, seen = m:rod{ { 0, 0 }, bob }, {}
    m:event{ when = m.time - 0.5, action = function(now)
      seen[1] = now:get(rod.tension)
      now:set(mass, 3)
      seen[2] = now:get(rod.tension)
    end }
    assert.near(20, m:value(rod.tension), 1e-12)
    m:set(mass, 4)
    assert.near(40, m:value(rod.tension), 1e-12)
    local run = m:run{ duration = 1, samples = 3 }
    for _ = 1, 2 do
      assert.equal(-1, run:final(bob.y))
      for i, tension in ipairs{
        seen[1], run:at(0.25, rod.tension), run.events[1]:before(rod.tension),
        run:series(rod.tension)[1], seen[2], run:final(rod.tension),
        run.events[1]:after(rod.tension), run:series(rod.tension)[2],
      } do
        assert.near(i <= 4 and 40 or 30, tension, 1e-12)
      end
    end
    assert.near(50, run:extend(1, { set = { [mass] = 5 } }):at(1, rod.tension), 1e-12)
  end)
end)
