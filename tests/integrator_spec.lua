-- What every integrator must do. A new one gets a line in `methods`.
local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"
local motions = require "tests.support.motions"
local support = require "tests.support"

local g, near = motions.g, mechanics.near

-- A method's order is measured between two efforts: `steps` and twice as many, or two tolerances.
-- One with no `order` chooses its own.
-- At the greater effort, a motion of size 1 over about one period is right to `accuracy`.
local methods = {
  { "dop853", order = 8, tolerances = { 1e-7, 1e-12 }, accuracy = 2e-11 },
  { "radau", order = 5, tolerances = { 1e-4, 1e-8 }, accuracy = 1e-8 },
  { "taylor", tolerances = { 1e-6, 1e-14 }, accuracy = 5e-13 },
  { "rk4", order = 4, steps = 200, accuracy = 1e-7 },
  { "symplectic", order = 2, steps = 200, accuracy = 5e-4 },
  { "symplectic", order = 4, steps = 50, accuracy = 1e-5, takes_order = true },
  { "symplectic", order = 6, steps = 30, accuracy = 1e-6, takes_order = true },
  { "moreau", order = 2, steps = 400, accuracy = 1e-3, steps_over_impacts = true },
}
if support.has_bdf then
  lg.plugin("bdf")
  methods[#methods + 1] = { "bdf", order = 5, tolerances = { 1e-7, 1e-11 }, accuracy = 2e-8 }
end

local offered = {}
for name in pairs(lg.integrator) do
  offered[name] = true
end

describe("the conformance suite", function()
  it("covers every integrator", function()
    local covered = {}
    for _, method in ipairs(methods) do
      covered[method[1]] = true
    end
    assert.same(offered, covered)
  end)
end)

local function oscillator()
  local m = lg.model()
  local k, x = m:parameter{ value = 4 }, m:coordinate{ name = "x", value = 1 }
  m:lagrangian(lg.ddt(x)^2 / 2 - k * x^2 / 2)
  return m, x, k
end

for _, method in ipairs(methods) do
  local accuracy = method.accuracy

  -- The method at effort 1 or 2, for a motion of this duration.
  local function integrator(duration, effort)
    effort = effort or 2
    return lg.integrator[method[1]]{
      tolerance = method.tolerances and method.tolerances[effort],
      step = method.steps and math.abs(duration) / (method.steps * effort),
      order = method.takes_order and method.order or nil,
    }
  end

  local function run(m, duration, options)
    options = options or {}
    options.duration, options.native = duration, options.native or false
    options.integrator = options.integrator or integrator(duration)
    return m:run(options)
  end

  -- The error at the greater effort, and the power of the number of steps by which it fell.
  local function convergence(m, duration, miss)
    local coarse = run(m, duration, { samples = 38, integrator = integrator(duration, 1) })
    local fine = run(m, duration, { samples = 38 })
    local gain = math.log(miss(coarse) / miss(fine))
    return miss(fine), gain / math.log(fine.stats.steps / coarse.stats.steps), fine
  end

  local function convergence_at_end(motion)
    local m, e, duration, expected = motion()
    return convergence(m, duration, function(r) return math.abs(r:final(e) - expected) end)
  end

  describe(("%s of order %s"):format(method[1], method.order or "its own"), function()
    for _, motion in ipairs(motions.all) do
      it("converges with " .. motion[1], function()
        local miss, order = convergence_at_end(motion[2])
        near(0, miss, accuracy)
        if method.steps then
          near(method.order, order, 0.35)
        end
      end)
    end

    if method.tolerances then
      -- Uneven steps scatter the order that one motion shows, so the median is judged.
      it("has its order", function()
        local orders = {}
        for i, motion in ipairs(motions.all) do
          orders[i] = select(2, convergence_at_end(motion[2]))
          -- An order that rises with the accuracy may need no more steps at all.
          orders[i] = not method.order and math.abs(orders[i]) or orders[i]
        end
        table.sort(orders)
        local median = orders[math.ceil(#orders / 2)]
        assert.is_true(median > (method.order or 20) - 0.35, "order " .. median)
      end)

      it("is as accurate in any units", function()
        for _, scale in ipairs({ 1e-9, 1e9 }) do
          local m = lg.model{ gravity = { 0, -g / scale } }
          local bob = m:particle{ mass = scale, position = { scale, 0 } }
          m:rod{ { 0, 0 }, bob }
          local duration = 0.75 * scale * motions.period(1, g, math.pi / 2)
          near(0, run(m, duration):final(bob.x) / scale, accuracy)
        end
      end)

      it("does not step over a short pulse", function()
        local m = lg.model()
        local x = m:coordinate{}
        m:lagrangian(lg.ddt(x)^2 / 2)
        m:force(x, lg.ifelse(1e-4 - lg.abs(m.time - 0.7), 5e3, 0))
        near(1.3, run(m, 2):final(x), accuracy)
      end)
    end

    it("is as good between its steps", function()
      local m, x = oscillator()
      local miss, order = convergence(m, 3, function(r) return r:drift(x - lg.cos(2 * m.time)) end)
      near(0, miss, accuracy)
      assert.is_true(not method.steps or order > method.order - 0.35, "order " .. order)
    end)

    it("keeps every sample on the constraints", function()
      local m, _, duration, _, bar = motions.parallelogram(3, 1)
      local swung, centre = run(m, duration, { samples = 38 }), bar.position - { 2, 0 }
      for _, e in ipairs({ centre:norm() - 1, bar.angle, centre:dot(bar.velocity) }) do
        near(0, mechanics.worst(swung, e), 1e-13)
      end
    end)

    it("gives the reactions", function()
      local m = lg.model{ gravity = { 0, -g } }
      local bob = m:particle{ mass = 2, position = { 1, 0 } }
      local rod = m:rod{ { 0, 0 }, bob }
      near(0, run(m, 2):drift(rod.tension / (6 * g) + bob.y), 2 * accuracy)
    end)

    it("runs backward", function()
      local m, e, duration, expected = motions.kepler()
      near(expected, run(m, -duration):final(e), accuracy)
    end)

    it("extends a run, with a new parameter", function()
      local m, x, k = oscillator()
      local both = run(m, 1, { integrator = integrator(3) }):extend(2, { set = { [k] = 1 } })
      near(math.cos(2)^2 - 2 * math.sin(2)^2, both:final(x), accuracy)
      near(math.cos(1), both:at(0.5, x), accuracy)
    end)

    it("locates events, and acts on them", function()
      local m, x = oscillator()
      m:event{ when = x, direction = "falling", action = { set = { [x] = 1, [lg.ddt(x)] = 0 } } }
      local events = run(m, 3).events
      assert.equal(3, #events)
      near(3 * math.pi / 4, events[3].time, accuracy)
      near(-2, events[3]:before(lg.ddt(x)), accuracy)
    end)

    it("lets go of a joint", function()
      local m = lg.model{ gravity = { 0, -g } }
      local bob = m:particle{ mass = 1, position = { 1, 0 } }
      m:event{ when = bob.x, action = { disable = { m:rod{ { 0, 0 }, bob } } } }
      local flight = 1 - motions.period(1, g, math.pi / 2) / 4
      near({ -math.sqrt(2 * g) * flight, -1 - g * flight^2 / 2 }, run(m, 1):final(bob.position),
           accuracy)
    end)

    it("bounces off a wall, through a joint", function()
      local m = lg.model{ gravity = { 0, -g } }
      local bob = m:particle{ mass = 1, position = { 1, 0 } }
      m:rod{ { 0, 0 }, bob }
      m:impact{ gap = bob.x }
      local impacts, period = run(m, 2).impacts, motions.period(1, g, math.pi / 2)
      assert.equal(2, #impacts)
      near(0.75 * period, impacts[2].time, method.steps_over_impacts and 1e-2 or accuracy)
    end)

    it("bounces to rest, and carries the weight", function()
      local m = lg.model{ gravity = { 0, -g } }
      local ball = m:particle{ mass = 2, position = { 0, 1 }, velocity = { 1, 0 } }
      local floor = m:impact{ gap = ball.y, restitution = 0.5 }
      local dropped = run(m, 2)
      near({ 2, 2 * g }, { dropped:final(ball.x), dropped:final(floor.force) }, 1e-9)
      near(0, dropped:final(ball.y), method.steps_over_impacts and 1e-2 or 1e-9)
    end)

    if not method.steps_over_impacts then
      it("slides on a dome, and leaves it", function()
        local m = lg.model{ gravity = { 0, -g } }
        local puck = m:particle{ mass = 1, position = { 0.6, 0.8 } }
        local dome = m:impact{ gap = puck.position:norm() - 1 }
        local slid, height = run(m, 1), 0.8 * 2 / 3
        near(g * (3 * slid:at(0.2, puck.y) - 1.6), slid:at(0.2, dome.force), 10 * accuracy)
        near(math.sqrt(g * height^3), slid:final(puck.velocity.x), accuracy)
      end)

      it("slides against friction, and sticks", function()
        local m, x = oscillator()
        m:friction{ slip = lg.ddt(x), limit = 0.9 }
        near(1 - 4 * 0.9 / 4, run(m, 4):final(x), accuracy)
      end)
    end

    it("replays to the same bits, in any order", function()
      local m, x = motions.parallelogram(3, 1)
      m:event{ every = 7.3 }
      local long = run(m, 30, { samples = 8, integrator = integrator(5, 1) })
      local times, values = long:series(m.time), long:series(x)
      for _, i in ipairs({ 7, 2, 8, 5, 3, 6, 4 }) do
        assert.equal(values[i], long:at(times[i], x))
      end
    end)

    it("gives the same bits in machine code #once #slow", function()
      local m, e, duration = motions.kepler()
      assert.same(run(m, duration):series(e), run(m, duration, { native = true }):series(e))
    end)

    it("runs a model with nothing in it, or only a state", function()
      local m = lg.model()
      assert.equal(1, run(m, 1).end_time)
      local s = m:state{ value = 1 }
      m:rate(s, -s)
      near(math.exp(-2), run(m, 2):final(s), accuracy)
    end)

    it("stops with the time where the equations end", function()
      local m, x = oscillator()
      m:force(x, lg.sqrt(1 - m.time))
      support.raises(function() run(m, 2) end, "at t = ")
      near(1, m.last_run.end_time, 0.03)
    end)
  end)
end
