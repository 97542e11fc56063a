-- Times that should coincide, expressions that jump to zero, and parameters that follow others.
local lg = require "lagrange"
local support = require "tests.support"

local pi = math.pi

local wheel = require("tests.support.mechanics").slider

local function counter(m, options)
  local count = m:state{}
  options.action = { set = { [count] = count + 1 } }
  return count, m:event(options)
end

local function assert_times(expected, run, event, tolerance)
  local times = run:series(run.model.time, { at = event })
  assert.equal(#expected, #times)
  for i, t in ipairs(expected) do assert.near(t, times[i], tolerance or 1e-9) end
end

local INTEGRATORS = {
  lg.integrator.dop853{}, lg.integrator.radau{}, lg.integrator.rk4{ step = 0.01 },
  lg.integrator.moreau{ step = 0.005 },
}

describe("a clock's tick", function()
  it("is seen by a sample, a reading and a window that begins on it", function()
    for _, integrator in ipairs(INTEGRATORS) do
      for period, start in pairs{ [0.01] = 0, [0.1] = -3.3, [0.3] = 1e6, [-0.07] = 2 } do
        local m = wheel(0, 1)
        local count = counter(m, { every = math.abs(period) })
        local run = m:run{ start = start, duration = 100 * period, samples = 101,
                           integrator = integrator }
        for i, n in ipairs(run:series(count)) do
          local t = start + (i - 1) / (1 / period)
          assert.same({ i, i, i }, { n, run:at(t, count), (run:min(count, { from = t })) })
        end
        assert.equal(50, run:at(start + (50 - 1e-6) * period, count))
      end
    end
  end)

  it("is seen by the rows that hold both sides of each jump, in order", function()
    local m = wheel(0, 1)
    local count = counter(m, { every = 0.01 })
    local rows = m:run{ duration = 10 }:series(count, { jumps = true })
    for i = 2, #rows do assert.is_true(rows[i] >= rows[i - 1]) end
  end)

  it("is neither lost nor repeated by thousands of extensions", function()
    for _, case in ipairs{ { 0.1, 1 }, { 0.01, 3 }, { 1 / 3, 1 } } do
      local m = wheel(0, 1)
      local count = counter(m, { every = case[1] })
      local run = m:run{ duration = case[1] * case[2], samples = 2 }
      for i = 2, 3000 do
        assert.equal(i * case[2] + 1, run:extend(case[1] * case[2]):final(count))
      end
    end
  end)

  it("is one instant with that of another clock, in the order of the script", function()
    for _, start in ipairs{ 0, -2.1 } do
      local m = wheel(0, 1)
      local slow = counter(m, { every = 0.3 })
      local seen = m:state{}
      local fast = m:event{ every = 0.1, action = { set = { [seen] = slow } } }
      local run = m:run{ start = start, duration = 30 }
      for i, n in ipairs(run:series(seen, { at = fast })) do
        assert.equal(math.floor((i - 1) / 3) + 1, n)
      end
    end
  end)

  it("counts in a sweep's window that ends on it", function()
    local m, turn = wheel(0, 1)
    local clock = m:event{ every = 0.1 }
    local sweep = m:sweep{ duration = 1, over = { { turn, { 0 } } },
                           measure = { ticks = { m.time, at = clock, from = 0.1, to = 0.3 } } }
    assert.equal(3, #sweep:get("ticks", 1))
  end)
end)

describe("a window of an extreme", function()
  it("is after the ticks on both its ends, in a run, a sweep and an optimum", function()
    local m = wheel(0, 1)
    local gain = m:parameter{ value = 1 }
    local count = counter(m, { every = 0.1 })
    local run = m:run{ duration = 1 }
    for first = 0, 7 do
      local from, to = first / 10, (first + 2) / 10
      for reduce, ticks in pairs{ min = first + 1, max = first + 3 } do
        local measure = { gain * count, reduce = reduce, from = from, to = to }
        local sweep = m:sweep{ over = { { gain, { 1, 2, 3, 4 } } }, measure = { n = measure },
                               duration = 1, threads = 1 }
        local best = m:optimize{ unknowns = { gain }, maximize = gain, duration = 1,
                                 subject_to = { { measure, max = 30 } } }
        assert.equal(ticks, (run[reduce](run, count, { from = from, to = to })))
        assert.equal(4 * ticks, sweep:get("n", 4))
        assert.near(30 / ticks, best:get(gain), 1e-8)
      end
    end
  end)

  it("is after a driver's kink on its end, likewise", function()
    local m, x = wheel(0)
    local speed = m:parameter{ value = 1 }
    m:constraint(x - speed * lg.max(m.time - 0.1 * 3, 0))
    local measure = { lg.ddt(x), reduce = "max", to = 0.3 }
    local sweep = m:sweep{ over = { { speed, { 2 } } }, measure = { v = measure }, duration = 1 }
    local best = m:optimize{ unknowns = { speed }, maximize = speed, duration = 1,
                             subject_to = { { measure, max = 5 } } }
    assert.near(1, m:run{ duration = 1 }:max(lg.ddt(x), { to = 0.3 }), 1e-12)
    assert.near(2, sweep:get("v", 1), 1e-12)
    assert.near(5, best:get(speed), 1e-8)
  end)

  it("that begins at an impact's time holds nothing from before it", function()
    local m, x = wheel(1, 0)
    m:potential(9.81 * x)
    m:impact{ gap = x, restitution = 0.9 }
    for i = 1, 100 do
      local run = m:run{ duration = 2, samples = 2, set = { [x] = 1 + i / 77 } }
      local time = run.impacts[1].time
      assert.near(9.81 * (0.9 * time - 0.1), run:min(lg.ddt(x), { from = time, to = time + 0.1 }),
        1e-9)
    end
  end)
end)

describe("an event at a time", function()
  it("is seen by the sample at that time", function()
    for i = 1, 30 do
      local m = wheel(0, 1)
      local count = counter(m, { when = m.time - i / 10 })
      local run = m:run{ duration = 4, samples = 41 }
      local counts = run:series(count)
      assert.same({ 0, 1, 1 }, { counts[i], counts[i + 1], run:at(i / 10, count) })
    end
  end)
end)

describe("an event on the join of an extension that sets something", function()
  it("still fires", function()
    local m = wheel(0, 1)
    local idle, event = m:parameter{ value = 0 }, m:event{ when = m.time - 1 }
    assert_times({ 1 }, m:run{ duration = 1 }:extend(1, { set = { [idle] = 1 } }), event)
  end)
end)

describe("the join of an extension that sets something", function()
  it("has the values after it, in samples and in readings within rounding", function()
    for _, integrator in ipairs(INTEGRATORS) do
      for _, way in ipairs{ 1, -1 } do
        local m, turn = wheel(0, 1)
        local gain = m:parameter{ value = 1 }
        local run = m:run{ duration = way * 0.1 * 3, samples = 4, integrator = integrator }
        run:extend(way * 0.1, { set = { [gain] = 2, [turn] = 5 } })
        run:extend(0, { set = { [gain] = 3 } })
        assert.same({ 1, 1, 1, 2, 3 }, run:series(gain))
        assert.same({ 5, 5 }, { run:series(turn)[4], run:at(way * 0.1 * 3, turn) })
        assert.equal(2, run:at(way * 0.3, gain))
        assert.equal(2, (run:min(gain, { from = way * 0.3 })))
        assert.equal(1, run:at(way * 0.299999, gain))
      end
    end
  end)

  it("is sampled on the constraints", function()
    local m = lg.model()
    local length = m:parameter{ value = 1 }
    local bob = m:particle{ mass = 1, position = { 1, 0 } }
    m:rod{ { 0, 0 }, bob, length = length }
    local run = m:run{ duration = 1, samples = 2 }:extend(1, { set = { [length] = 1.5 } })
    assert.near(1.5, run:series(bob.x)[2], 1e-12)
  end)
end)

describe("a clock with too many ticks #many", function()
  it("is refused before the first, by a run, an extension and a sweep", function()
    local m, turn = wheel(0, 1)
    m:event{ name = "sampler", every = 1e-3 }
    support.raises(function() m:run{ duration = 1e6 } end, "sampler", "1e+09", "20000000")
    assert.is_nil(m.last_run)
    local run = m:run{ duration = 1, samples = 2 }
    support.raises(function() run:extend(1e6) end, "sampler", "20000000")
    assert.equal(2001, #run:extend(1).events)
    support.raises(function()
      m:sweep{ duration = 1e6, over = { { turn, { 0, 1 } } }, measure = { turn = turn } }
    end, "sampler", "20000000")
  end)

  it("is refused when a parameter gives its period", function()
    local m = wheel(0, 1)
    local period = m:parameter{ value = 0.5 }
    m:event{ name = "sampler", every = period }
    support.raises(function() m:run{ duration = 1, set = { [period] = 1e-9 } } end, "sampler")
    local run = m:run{ duration = 1 }
    support.raises(function() run:extend(1, { set = { [period] = 1e-9 } }) end, "sampler")
    assert.equal(5, #run:extend(1).events)
  end)

  it("runs if an action stops it soon, and is refused if none does", function()
    local m, turn = wheel(0, 1)
    m:event{ name = "sampler", every = 1e-3, only_if = -turn }
    m:event{ when = turn - 2, action = "stop" }
    assert.near(2, m:run{ duration = 1e6 }.end_time, 1e-9)
    support.raises(function()
      m:run{ duration = 1e6, set = { [turn] = 3 }, integrator = lg.integrator.rk4{ step = 1 } }
    end, "sampler", "20000000")
    assert.near(1000, m.last_run.end_time, 0.01)
  end)
end)

describe("an event on a remainder #many", function()
  it("fires once at each wrap, whichever way it turns and however it is written", function()
    for _, integrator in ipairs(INTEGRATORS) do
      for _, speed in ipairs{ 1, -1, 37.3, -37.3 } do
        local m, turn = wheel(speed > 0 and 1 or -1, speed)
        local rest, expected = turn % (2 * pi), {}
        for k = 1, math.floor((20 * math.abs(speed) + 1) / (2 * pi)) do
          expected[k] = (2 * pi * k - 1) / math.abs(speed)
        end
        local count, acting = counter(m, { when = rest })
        local events = { acting }
        for _, options in ipairs{
          { when = rest }, { when = -3 * rest }, { when = 2 * pi - rest },
          { when = lg.sin(rest / 4) },
          { when = turn / (2 * pi) - lg.floor(turn / (2 * pi)) }, { when = turn % (-2 * pi) },
          { when = rest, direction = "rising" }, { when = rest, direction = "falling" },
        } do
          events[#events + 1] = m:event(options)
        end
        local run = m:run{ duration = 20, integrator = integrator }
        for _, event in ipairs(events) do assert_times(expected, run, event) end
        assert.equal(#expected, run:final(count))
      end
    end
  end)

  it("fires on time where steps, ticks and a switch end on the wraps", function()
    for _, integrator in ipairs(INTEGRATORS) do
      local m, turn = wheel(0, 0)
      m:force(turn, m.time % 0.1)
      counter(m, { every = 0.05 })
      local wrap, expected = m:event{ when = m.time % 0.1 }, {}
      for k = 1, 100 do expected[k] = k / 10 end
      assert_times(expected, m:run{ duration = 10.03, integrator = integrator }, wrap, 1e-13)
    end
  end)

  it("fires once where the wraps of several remainders meet", function()
    for _, integrator in ipairs(INTEGRATORS) do
      for _, way in ipairs{ 1, -1 } do
        local m, x = wheel(way * 0.05, way)
        local cases = {
          [(x % 0.2) * (x % 0.3)] = { 2, 3, 4, 6, 8, 9, 10, 12 },
          [lg.min(x % 0.2, x % 0.3)] = { 2, 3, 4, 6, 8, 9, 10, 12 },
          [x % 0.2 + x % 0.3] = { 6, 12 },
          [(x % 0.6) % 0.2] = { 2, 4, 6, 8, 10, 12 },
          [lg.sqrt(x % 0.4)] = { 4, 8, 12 },
          [(x % 0.4)^2] = { 4, 8, 12 },
          [(x % 0.2) * ((way * (m.time + 0.05)) % 0.4)] = { 2, 4, 6, 8, 10, 12 },
        }
        local events = {}
        for when in pairs(cases) do events[when] = m:event{ when = when } end
        local run = m:run{ duration = 1.2, integrator = integrator }
        for when, tenths in pairs(cases) do
          for i, n in ipairs(tenths) do tenths[i] = n / 10 - 0.05 end
          assert_times(tenths, run, events[when])
        end
      end
    end
  end)

  it("loses no wrap where one step holds a round number of them", function()
    local m = wheel(0, 1)
    local wrap, sine = m:event{ when = m.time % 1e-3 }, m:event{ when = lg.sin(1000 * pi * m.time) }
    local run = m:run{ duration = 16.0005 }
    for _, event in ipairs{ wrap, sine } do
      assert.equal(16000, #run:series(m.time, { at = event }))
    end
    assert.equal(2 * 16000, #m:run{ duration = 16 }:extend(0.0005).events)
  end)

  it("follows a small swing about the wrap", function()
    local m, turn = wheel(1e-6, 0)
    m:potential(turn^2 / 2)
    local wrap = m:event{ when = turn % (2 * pi) }
    local forward = m:event{ when = turn % (2 * pi), only_if = lg.ddt(turn) }
    local run = m:run{ duration = 10 }
    assert_times({ pi / 2, 1.5 * pi, 2.5 * pi }, run, wrap, 1e-6)
    assert_times({ 1.5 * pi }, run, forward, 1e-6)
  end)

  it("fires once a turn of a hinged crank, though projection moves the angle", function()
    for _, tolerance in ipairs{ 1e-4, 1e-10 } do
      for _, speed in ipairs{ 9, -9 } do
        local m = lg.model{ gravity = { 0, -9.81 } }
        local crank = m:body{ mass = 1, inertia = 0.1, position = { 0.5, 0 },
                              angular_velocity = speed }
        m:revolute{ { 0, 0 }, crank:point{ -0.5, 0 } }
        local count = counter(m, { when = crank.angle % (2 * pi) })
        local halves = counter(m, { when = crank.angle % (2 * pi) - pi })
        local cuts = counter(m, { when = lg.atan(crank.y, crank.x) })
        local integrator = lg.integrator.dop853{ tolerance = tolerance }
        local run = m:run{ duration = 50, integrator = integrator }
        local turns = math.abs(run:final(crank.angle)) / (2 * pi)
        assert.equal(math.floor(turns), run:final(count))
        -- It starts on a wrap, which it passes at once when it turns backward.
        assert.equal(math.floor(2 * turns) + (speed < 0 and 1 or 0), run:final(halves))
        assert.equal(math.floor(2 * turns), run:final(cuts))
      end
    end
  end)

  it("may take the turn off the angle", function()
    local m, turn = wheel(1, 1)
    local wrap = m:event{ when = turn % (2 * pi), action = { set = { [turn] = 0 } } }
    assert_times({ 2 * pi - 1, 4 * pi - 1, 6 * pi - 1 }, m:run{ duration = 20 }, wrap)
  end)

  it("less a mark fires at the mark, and at the wrap in the other direction", function()
    local m, turn = wheel(0.5, 1)
    local mark = m:event{ when = turn % 2 - 1, direction = "rising" }
    local both = m:event{ when = turn % 2 - 1 }
    local run = m:run{ duration = 4 }
    assert_times({ 0.5, 2.5 }, run, mark)
    assert_times({ 0.5, 1.5, 2.5, 3.5 }, run, both)
  end)
end)

describe("an event with an action", function()
  it("fires at each pole and each zero, and nowhere else", function()
    for _, integrator in ipairs(INTEGRATORS) do
      local m, x = wheel(0.1, 1)
      local _, tangent = counter(m, { when = lg.tan(x) })
      local _, secant = counter(m, { when = 1 / lg.cos(x) })
      local run = m:run{ duration = 7, integrator = integrator }
      assert_times({ pi / 2 - 0.1, pi - 0.1, 1.5 * pi - 0.1, 2 * pi - 0.1 }, run, tangent)
      assert_times({ pi / 2 - 0.1, 1.5 * pi - 0.1 }, run, secant)
    end
  end)

  it("fires at a zero that is just beside a pole, however long the step", function()
    for _, level in ipairs{ -1e5, -30, 30, 1e5 } do
      for _, integrator in ipairs{ lg.integrator.radau{}, lg.integrator.rk4{ step = 1000 } } do
        local m, x = wheel(0.1, 1)
        local count = counter(m, { when = lg.tan(x) - level })
        assert.equal(400, m:run{ duration = 200 * pi, integrator = integrator }:final(count))
      end
    end
  end)

  it("fires at each of thousands of wraps within the length of a step", function()
    local m, x = wheel(0.1, 1)
    local count = counter(m, { when = (x % 1) * ((x + 0.5) % 1) })
    local run = m:run{ duration = 1000, integrator = lg.integrator.rk4{ step = 1000 } }
    assert.equal(2000, run:final(count))
  end)
end)

describe("an expression that jumps to zero", function()
  it("fires there, and not again as it leaves", function()
    for _, way in ipairs{ 1, -1 } do
      local m, x = wheel(0.5 - 3 * way, way)
      local stairs = m:event{ when = lg.floor(x) }
      local against = m:event{ when = lg.floor(x), direction = way > 0 and "falling" or "rising" }
      local gate = m:event{ when = lg.ifelse(lg.sin(pi * m.time - 1), 1, 0) }
      local signed = m:event{ when = lg.sign(x - 0.5) - way }
      local run = m:run{ duration = 6 }
      assert_times({ 2.5 }, run, stairs)
      assert_times({}, run, against)
      assert_times({ 1 + 1 / pi, 3 + 1 / pi, 5 + 1 / pi }, run, gate)
      assert_times({ 3 }, run, signed)
    end
  end)

  it("fires at each edge of a square wave, though it has an action", function()
    local m = wheel(0, 1)
    local count = counter(m, { when = lg.ifelse(lg.cos(pi * m.time), 1, -1) })
    assert.equal(10, m:run{ duration = 10 }:final(count))
  end)

  it("fires when a plastic impact brings it to rest, once", function()
    local m = lg.model{ gravity = { 0, -2 } }
    local ball = m:particle{ mass = 1.3, position = { 0, 1 }, velocity = { 0, -1e-3 } }
    m:impact{ gap = ball.y, restitution = 0 }
    m:impact{ gap = 2 - lg.abs(ball.x), restitution = 1 }
    m:force(ball.x, 3)
    local rest = m:event{ when = ball.velocity.y }
    local run = m:run{ duration = 9 }
    assert_times({ run.impacts[1].time }, run, rest)
  end)
end)

describe("a derived parameter", function()
  local function chain()
    local m = lg.model()
    local a = m:parameter{ value = 1 }
    local b = m:parameter{ value = 2 * a }
    local c, total = m:parameter{ value = b + 1 }, m:state{}
    m:rate(total, c)
    return m, a, b, c, total
  end

  it("follows in an extension, a table action and a function, and in their replays", function()
    local m, a, _, c, total = chain()
    local seen
    m:event{ when = m.time - 1, action = { set = { [a] = 2 } } }
    m:event{ when = m.time - 2, action = function(now)
      now:set(a, 3)
      seen = now:get(c)
    end }
    local run = m:run{ duration = 3 }:extend(1, { set = { [a] = 4 } })
    assert.equal(7, seen)
    assert.near(3 + 5 + 7 + 9, run:final(total), 1e-12)
    assert.near(3 + 5 + 7 + 9, run:integral(c), 1e-12)
    assert.same({ 9, 3, 7, 5 }, run:series(c, { times = { 3.5, 0.5, 2.5, 1.5 } }))
  end)

  it("keeps a value of its own, and passes it on", function()
    local m, a, b, c = chain()
    local run = m:run{ duration = 1, set = { [b] = 10 } }:extend(1, { set = { [a] = 5 } })
    assert.equal(11, run:extend(1, { set = { [a] = 6 } }):final(c))
    run = m:run{ duration = 1 }:extend(1, { set = { [a] = 5, [b] = 0 } })
    assert.same({ 3, 1 }, { run:at(0.5, c), run:final(c) })
  end)

  it("follows in a scan, unless it has a value of its own, and the run stays as it was", function()
    local m, a, b, c = chain()
    local run = m:run{ duration = 1 }:extend(1, { set = { [b] = 10 } })
    assert.same({ 5, 3, 7 }, run:scan(0.5, c, { [a] = { 2, 1, 3 } }))
    assert.same({ 2, 9 }, run:scan(0.5, c, { [a] = { 2, 3 }, [b] = { 1, 8 } }))
    assert.same({ 11, 11 }, run:scan(2, c, { [a] = { 2, 3 } }))
    assert.same({ 1 }, run:scan(2, c, { [b] = { 0 } }))
    assert.same({ 3, 11 }, { run:at(0.5, c), run:extend(1):final(c) })
  end)

  it("still follows in a run that starts from a snapshot", function()
    local m, a, _, c = chain()
    local run = m:run{ duration = 1, set = m:run{ duration = 1 }:snapshot() }
    assert.equal(11, run:extend(1, { set = { [a] = 5 } }):final(c))
  end)
end)
