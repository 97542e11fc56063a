local lg = require "lagrange"
local support = require "tests.support"

local g = 9.81

local function with(options, more)
  local merged = {}
  for _, source in ipairs { options, more } do
    for key, value in pairs(source) do
      merged[key] = value
    end
  end
  return merged
end

local function oscillator()
  local m = lg.model()
  local x, k = m:coordinate { name = "x", value = 1 }, m:parameter { name = "k", value = 1 }
  local spring = m:potential(k * x ^ 2 / 2)
  m:lagrangian(lg.ddt(x) ^ 2 / 2)
  return m, x, k, spring
end

local function double_pendulum()
  local m = lg.model()
  local upper, lower = m:coordinate { name = "upper" }, m:coordinate { name = "lower", value = 2 }
  local elbow = lg.vec(lg.sin(upper), -lg.cos(upper))
  local tip = elbow + lg.vec(lg.sin(lower), -lg.cos(lower))
  for _, bob in ipairs { elbow, tip } do
    m:lagrangian(lg.ddt(bob):dot(lg.ddt(bob)) / 2 - g * bob.y)
  end
  return m, upper, tip.x
end

local function dropped_ball()
  local m = lg.model { gravity = { 0, -2 } }
  local restitution = m:parameter { name = "restitution", value = 1 }
  local ball = m:particle { name = "ball", mass = 1, position = { 0, 1 } }
  return m, ball, restitution, m:impact { gap = ball.y, restitution = restitution }
end

-- Each gives a model, a variable to sweep from 0.1 to 1, and something to measure.
local scenes = {}

scenes["a chaotic pendulum"] = double_pendulum

scenes["a pendulum with events, a clock and a switch"] = function()
  local m, upper, x = double_pendulum()
  local kick = m:state { name = "kick" }
  m:force(upper, kick + lg.ifelse(upper - 0.2, -3, 0))
  m:event { every = 0.3, action = { set = { [kick] = 1 - kick } } }
  m:event { when = x + 1.1, action = "stop" }
  return m, upper, x
end

scenes["a driven parallelogram that passes its singular positions"] = function()
  local m = lg.model { gravity = { 0, -g } }
  local push = m:parameter { value = 1 }
  local left = m:particle { mass = 1, position = { 0, -1 }, velocity = { 8, 0 } }
  local right = m:particle { mass = 1, position = { 2, -1 }, velocity = { 8, 0 } }
  m:rod { { 0, 0 }, left }
  m:rod { { 2, 0 }, right }
  m:force(left, { push * lg.sin(m.time), 0 })
  return m, push, m:rod { left, right }.tension + left.x
end

scenes["a ball that bounces into lasting contact"] = function()
  local m, ball, restitution, floor = dropped_ball()
  m:force(ball, { 0, 1.5 * lg.sin(5 * m.time) - 10 })
  return m, restitution, ball.y + floor.force
end

scenes["a box that tumbles with friction"] = function()
  local m = lg.model { gravity = { 0, -g } }
  local box = m:body { mass = 1, inertia = 0.2, position = { 0, 1 }, velocity = { 1, 0 } }
  local ground = m.ground:plane { point = { 0, 0 }, normal = { 0, 1 } }
  m:contact { box:box { width = 1, height = 1 }, ground, restitution = 0.3, friction = 0.4 }
  return m, box.angle, box.x + box.angle
end

scenes["a spatial top"] = function()
  local m = lg.model { gravity = { 0, 0, -g } }
  local spin = m:parameter { value = 1 }
  local top = m:body {
    mass = 1, inertia = { 1, 2, 2.5 }, position = { 1, 0, 0 },
    angular_velocity = { 5 * spin, 0, 0 },
  }
  m:spherical { { 0, 0, 0 }, top:point { -1, 0, 0 } }
  return m, spin, top.y
end

scenes["a bead on a moving wire, with the work done on it"] = function()
  local m = lg.model { gravity = { 0, -g } }
  local bend = m:parameter { value = 1 }
  local bead = m:particle { mass = 1, position = { 1, bend } }
  m:constraint { bead.y - bend * bead.x ^ 2 - 0.1 * lg.sin(3 * m.time) ^ 2 }
  local work = m:state { name = "work" }
  m:rate(work, bead.velocity.y * bead.x)
  return m, bend, bead.x + work
end

scenes["a body that tumbles against a drag"] = function()
  local m = lg.model { gravity = { 0, 0, 0 } }
  local spin = m:parameter { value = 1 }
  local body = m:body {
    mass = 1, inertia = { 1, 2, 2.5 }, position = { 0, 0, 0 }, angular_velocity = { spin, 9, 1 },
  }
  m:torque(body, -0.1 * body.angular_velocity)
  return m, spin, body:point({ 1, 0, 0 }).z
end

scenes["an oscillator that a force wakes from rest"] = function()
  local m = lg.model()
  local x, k = m:coordinate { value = 0 }, m:parameter { value = 1 }
  m:lagrangian(lg.ddt(x) ^ 2 / 2 - 40 * k * x ^ 2 - x ^ 4)
  m:force(x, lg.sin(3 * m.time) ^ 9)
  return m, k, x
end

describe("a member of a sweep", function()
  local values = lg.linspace(0.1, 1, 17) -- enough to fill the widest lanes on one thread

  local function assert_as_single_runs(scene, options, variants)
    local m, variable, e = scene()
    local expected = {}
    for i, value in ipairs(values) do
      local run = m:run(with(options, { set = { [variable] = value }, native = false }))
      expected[i] = { run:final(e), run.end_time, run.stopped and "stopped" or "done" }
    end
    local sweep_options = with(options, {
      over = { { variable, values } }, measure = { e = e, t = m.time }, native = false,
    })
    for _, variant in ipairs(variants) do
      local sweep, shard = m:sweep(with(sweep_options, variant)), variant.shard or { 1, 1 }
      for i = shard[1], #values, shard[2] do
        assert.same(expected[i], { sweep:get("e", i), sweep:get("t", i), sweep:status(i) })
      end
    end
  end

  for name, scene in pairs(scenes) do
    it("has the bits of a single run, on any thread and in any shard: " .. name, function()
      local variants = { { threads = 1 }, { threads = 3 }, { threads = 1, shard = { 2, 5 } } }
      assert_as_single_runs(scene, { duration = 2 }, variants)
    end)
  end

  for name, options in pairs {
    rk4 = { step = 0.01 }, symplectic = { step = 0.02 }, radau = { tolerance = 1e-5 },
    moreau = { step = 0.01 },
  } do
    it("has them with " .. name, function()
      local run = { duration = 1, start = 3, integrator = lg.integrator[name](options) }
      assert_as_single_runs(scenes["a spatial top"], run, { { threads = 2 } })
      assert_as_single_runs(double_pendulum, run, { { threads = 1 } })
    end)
  end

  it("has them however its steps are set, and over a great many #many", function()
    local bead = scenes["a bead on a moving wire, with the work done on it"]
    local dop853, rk4 = lg.integrator.dop853, lg.integrator.rk4
    for _, integrator in ipairs {
      dop853 { tolerance = 1e-3 }, dop853 { tolerance = 1e-15 }, dop853 { max_step = 0.03 },
      dop853 { project = false }, rk4 { step = 0.013 }, rk4 { step = 1e-2, project = false },
    } do
      local run = { duration = -3, integrator = integrator }
      assert_as_single_runs(bead, run, { { threads = 1 } })
      assert_as_single_runs(double_pendulum, run, { { threads = 1 } })
    end
    local run = { duration = 2.1, integrator = rk4 { step = 1e-4 } }
    assert_as_single_runs(double_pendulum, run, { { threads = 1 } })
  end)

  it("has them in a reduction that begins late", function()
    local m, upper, x = double_pendulum()
    local measure = {
      max = { x, reduce = "max", from = 2 }, mean = { x, reduce = "mean", from = 1.5, to = 3 },
    }
    local options = { over = { { upper, values } }, measure = measure, duration = 4, threads = 1 }
    local sweep = m:sweep(options)
    for i, value in ipairs(values) do
      local run = m:run { duration = 4, set = { [upper] = value } }
      assert.equal(run:max(x, { from = 2 }), sweep:get("max", i))
      assert.equal(run:mean(x, { from = 1.5, to = 3 }), sweep:get("mean", i))
    end
  end)

  it("has them in machine code #once", function()
    local variants = { { native = true, threads = 1 }, { native = true, threads = 2 } }
    assert_as_single_runs(double_pendulum, { duration = -8 }, variants)
    local scene = scenes["a driven parallelogram that passes its singular positions"]
    assert_as_single_runs(scene, { duration = 2 }, variants)
    scene = scenes["a bead on a moving wire, with the work done on it"]
    assert_as_single_runs(scene, { duration = 2 }, variants)
  end)

  it("has them when the compiler finishes in the middle #once", function()
    local m, upper, x = double_pendulum()
    m:force(upper, 0.01 * lg.sin(m.time)) -- no other test has this kernel in the cache
    local options = { over = { { upper, lg.linspace(0, 2, 4000) } }, measure = { x = x } }
    local duration = support.sanitizer and 1 or 20
    local sweep = m:sweep(with(options, { duration = duration, threads = 2 }))
    assert.is_true(sweep.stats.native)
    for _, i in ipairs { 1, 9, 100, 500, 2000, 4000 } do
      local set = { [upper] = sweep.axes[1].values[i] }
      assert.equal(m:run { duration = duration, set = set }:final(x), sweep:get("x", i))
    end
  end)

  it("is indexed by the axes in order, and takes set, start and disable", function()
    local m, x, k, spring = oscillator()
    local ks, xs, speeds = { 1, 4 }, { 1, 2, 3 }, { 0, 5 }
    local over = { { k, ks }, { x, xs }, { lg.ddt(x), speeds } }
    local options = { over = over, measure = { x = x, t = m.time }, duration = 2, start = 7 }
    local sweep = m:sweep(with(options, { set = m:snapshot() }))
    local free = m:sweep(with(options, { disable = spring }))
    for i, omega in ipairs { 1, 2 } do
      for j, x0 in ipairs(xs) do
        for l, v0 in ipairs(speeds) do
          local expected = x0 * math.cos(2 * omega) + v0 / omega * math.sin(2 * omega)
          assert.near(expected, sweep:get("x", i, j, l), 1e-8)
          assert.near(x0 + 2 * v0, free:get("x", i, j, l), 1e-12)
        end
      end
    end
    assert.equal(9, sweep:get("t", 2, 3, 1))
    assert.same({ name = "x", values = xs }, sweep.axes[2])
    assert.same({ "t", "x" }, sweep.measures)
    assert.equal("sweep over k (2) x x (3) x ddt(x) (2): 12 done", tostring(sweep))
    local stiff = m:sweep(with(options, { over = { over[2] }, set = { [k] = 9 } }))
    assert.near(2 * math.cos(6), stiff:get("x", 2), 1e-8)
    assert.equal(1, m:value(k))
  end)

  it("is assembled for its own lengths", function()
    local m = lg.model()
    local length, bob = m:parameter { value = 1 }, m:particle { mass = 1, position = { 3, 4 } }
    m:rod { { 0, 0 }, bob, length = length }
    local sweep = m:sweep {
      over = { { length, { 4, 5, 6, 10 } } }, measure = { x = bob.x }, duration = 0,
      assemble = true, threads = 2,
    }
    for i, value in ipairs(sweep.axes[1].values) do
      assert.near(0.6 * value, sweep:get("x", i), 1e-9)
    end
  end)
end)

describe("a measure", function()
  it("reduces over time, between the steps too", function()
    local m, x = oscillator()
    local amplitudes, pi = lg.linspace(1, 2, 9), math.pi
    local sweep = m:sweep {
      over = { { x, amplitudes } }, duration = 2 * pi, threads = 2,
      measure = {
        least = { x, reduce = "min" },
        fastest = { lg.ddt(x), reduce = "max" },
        late = { x, reduce = "max", from = 1, to = 4 },
        mean = { x, reduce = "mean", from = 1.5 * pi },
        rms = { lg.ddt(lg.ddt(x)), reduce = "rms" },
        area = { x, reduce = "integral", to = pi / 2 },
      },
    }
    local expected = {
      least = -1, fastest = 1, late = math.cos(1), mean = 2 / pi, rms = math.sqrt(0.5), area = 1,
    }
    for i, amplitude in ipairs(amplitudes) do
      for name, value in pairs(expected) do
        assert.near(amplitude * value, sweep:get(name, i), 1e-8)
      end
    end
  end)

  it("integrates in the lanes, over windows that overlap, to the bits of a single run", function()
    local m = lg.model()
    local omega = m:parameter{ value = 1 }
    local bob = m:particle{ mass = 1, position = { 2, 0 }, velocity = { 0, 2 * omega } }
    m:rod{ { 0, 0 }, bob }
    local free, drift = m:coordinate{ value = 0, rate = 1 }, omega * m.time
    m:lagrangian(lg.ddt(free)^2 / 2)
    local measure = {
      mean = { bob.x^2, reduce = "mean" },
      integral = { bob.y + drift - omega * free, reduce = "integral", from = 10, to = 40 },
      rms = { bob.x, reduce = "rms", from = 25 },
    }
    local rates = lg.linspace(1, 3, 17)
    for _, integrator in ipairs{ lg.integrator.dop853{}, lg.integrator.rk4{ step = 0.004 } } do
      local sweep = m:sweep{ over = { { omega, rates } }, measure = measure, duration = 50,
        integrator = integrator, threads = 1 }
      for i, w in ipairs(rates) do
        local run = m:run{ duration = 50, set = { [omega] = w }, integrator = integrator }
        for name, expected in pairs{
          mean = 2 + math.sin(100 * w) / (50 * w),
          integral = 2 * (math.cos(10 * w) - math.cos(40 * w)) / w,
          rms = math.sqrt(2 + (math.sin(100 * w) - math.sin(50 * w)) / (25 * w)),
        } do
          local given = measure[name]
          assert.near(expected, sweep:get(name, i), 1e-6)
          assert.equal(run[name](run, given[1], { from = given.from, to = given.to }),
            sweep:get(name, i))
        end
      end
    end
  end)

  it("reduces a member that stops to the bits of a single run", function()
    local m, x, k = oscillator()
    m:event { when = x - 0.3, action = "stop" }
    local stiffnesses, measure = lg.linspace(1, 9, 24), {}
    for _, name in ipairs { "mean", "rms", "integral", "min" } do
      measure[name] = { x, reduce = name, from = 0.1 }
    end
    local sweep = m:sweep {
      over = { { k, stiffnesses } }, set = { [x] = 1 }, measure = measure, duration = 9,
    }
    for i, stiffness in ipairs(stiffnesses) do
      local run = m:run { duration = 9, set = { [x] = 1, [k] = stiffness } }
      assert.equal("stopped", sweep:status(i))
      for name in pairs(measure) do
        assert.equal(run[name](run, x, { from = 0.1 }), sweep:get(name, i))
      end
    end
  end)

  it("is not plotted if it never fired", function()
    local m, ball, restitution, floor = dropped_ball()
    local sweep = m:sweep {
      over = { { restitution, { 0.5, 1 } } }, duration = 0.1,
      measure = { up = { ball.velocity.y, at = floor } },
    }
    support.raises(function()
      sweep:plot { output = support.folder() .. "/none.png" }
    end, "'up' has no firing")
  end)

  it("has one value just after each firing in its window", function()
    local m, ball, restitution, floor = dropped_ball()
    local apex = m:event { when = ball.velocity.y, direction = "falling" }
    local sweep = m:sweep {
      over = { { restitution, { 0.5, 1, 0.75 } } }, duration = 2.8,
      measure = {
        up = { ball.velocity.y, at = floor, from = 1.5 }, height = { ball.y, at = apex, to = 2.1 },
      },
    }
    local bounces = sweep:get("up", 1) -- at t = 2, 2.5 and 2.75
    assert.equal(3, #bounces)
    for n, speed in ipairs(bounces) do
      assert.near(0.5 ^ n, speed, 1e-9)
    end
    assert.same({}, sweep:get("up", 2))
    assert.equal(1, #sweep:get("height", 3))
    assert.near(0.75 ^ 2, sweep:get("height", 3)[1], 1e-9)
  end)

  it("is NaN where the member stopped before its window", function()
    local m, x = oscillator()
    m:event { when = x + 1.5, action = "stop" }
    local measure = { top = { x, reduce = "max", from = 5 } }
    local sweep = m:sweep { over = { { x, { 1, 2 } } }, measure = measure, duration = 7 }
    assert.near(1, sweep:get("top", 1), 1e-8)
    assert.is_true(sweep:get("top", 2) ~= sweep:get("top", 2))
  end)
end)

describe("a sweep", function()
  it("lets members fail on their own, and warns once", function()
    local output = support.script [[
local lg = require "lagrange"
local m = lg.model()
local mass, y = m:parameter { value = 1 }, m:state { name = "y" }
m:particle { name = "bob", mass = mass }
m:rate(y, y ^ 2) -- y = 1 / (1 / y0 - t)
local starts = lg.linspace(-0.9, 2.1, 16)
local over = { { y, starts }, { mass, { 1, -1 } } }
local sweep = m:sweep { over = over, measure = { y = y }, duration = 1, threads = 2 }
for i, start in ipairs(starts) do
  local value = sweep:get("y", i, 1)
  assert(sweep:status(i, 2):find("mass of 'bob'"))
  if start < 1 then
    assert(sweep:status(i, 1) == "done" and math.abs(value * (1 / start - 1) - 1) < 1e-7)
  else
    local time = tonumber(sweep:status(i, 1):match("^at t = ([%d.]+): .*'y'"))
    assert(value ~= value and math.abs(time - 1 / start) < 1e-6)
  end
end
print(sweep.stats.failed)
]]
    assert.matches("^lagrange: warning: script.lua:8: 22 of the sweep's 32 [^\n]*\n22\n$", output)
  end)

  it("gives up promptly on the peak load of a member that locks up", function()
    local output = support.script([[
local lg = require "lagrange"
local m = lg.model()
local length = m:parameter { value = 2 }
local slider = m:particle { mass = 1, position = { 1 + length, 0 } }
m:constraint(slider.y)
local rod = m:rod { lg.vec(lg.cos(m.time), lg.sin(m.time)), slider, length = length }
local measure = { load = { lg.abs(rod.tension), reduce = "max" } }
local sweep = m:sweep { over = { { length, { 0.5, 2 } } }, measure = measure, duration = 1 }
print(sweep:status(1):match("^at t = (%d%.%d%d%d%d)"), sweep:status(2))
]], "timeout 20")
    assert.matches("\n0.5235\tdone\n$", output) -- sin t = 1/2
  end)

  it("gives a warning of its threads once", function()
    local output = support.script [[
local lg = require "lagrange"
local m = lg.model { gravity = { 0, -1 } }
local mass = m:parameter { value = 1 }
local bob = m:particle { mass = mass, position = { 0, -1 } }
local rod, _ = m:rod { { 0, 0 }, bob }, m:rod { { 0, 0 }, bob }
local over = { { mass, lg.linspace(1, 50, 50) } }
local sweep = m:sweep { over = over, measure = { t = rod.tension }, duration = 1, threads = 4 }
print(("%.6f"):format(sweep:get("t", 50)))
]]
    assert.matches("^lagrange: warning: [^\n]*redundant[^\n]*\n25.000000\n$", output)
  end)

  it("warns of stiffness and of regrowth, as a run does", function()
    for expected, rate in pairs {
      stiff = "-1e4 * k * (x - lg.cos(m.time))", ["grew back"] = "k * (m.time - 10) * x",
    } do
      local warnings = support.warnings(([[
local m = lg.model()
local x, k = m:state { value = 1 }, m:parameter { value = 1 }
m:rate(x, %s)
m:sweep { over = { { k, { 1, 1.1, 1.2, 1.3 } } }, measure = { x = x }, duration = 20, threads = 1 }
]]):format(rate))
      assert.matches(expected, warnings[1])
    end
  end)

  it("calls a function action for one member after another, on the calling thread", function()
    local m, x, k = oscillator()
    local seen = {}
    m:event {
      when = x,
      action = function(now)
        seen[#seen + 1] = now:get(k)
        if #seen % 2 == 0 then
          now:stop()
        end
      end,
    }
    local over = { { k, { 1, 4, 9, 16 } } }
    local sweep = m:sweep { over = over, measure = { t = m.time }, duration = 9, threads = 4 }
    assert.same({ 1, 1, 4, 4, 9, 9, 16, 16 }, seen)
    assert.equal(1, sweep.stats.threads)
    assert.near(1.5 * math.pi / 3, sweep:get("t", 3), 1e-8)
  end)

  it("raises the error of an action, and keeps the members before it", function()
    local m, x, k = oscillator()
    m:event {
      when = x,
      action = function(now)
        assert(now:get(k) < 5, "too stiff")
      end,
    }
    support.raises(function()
      m:sweep { over = { { k, { 1, 9, 1 } } }, measure = { x = x }, duration = 2 }
    end, "too stiff")
    local sweep = m.last_sweep
    assert.same({ "done", "not run" }, { sweep:status(1), sweep:status(2) })
    assert.equal(2, sweep.stats.not_run)
    assert.near(math.cos(2), sweep:get("x", 1), 1e-8)
  end)

  it("keeps the finished members after Ctrl-C", function()
    local output = support.script([[
local lg = require "lagrange"
local m = lg.model()
local x, k = m:coordinate { value = 1 }, m:parameter { value = 1 }
m:lagrangian((lg.ddt(x) ^ 2 - k * x ^ 2) / 2)
local options = { over = { { k, { 1, 1e18, 4, 1e18, 1e18, 1e18 } } }, measure = { x = x } }
options.duration, options.threads, options.native = 2, 2, false
os.execute("(sleep 0.5; kill -INT $PPID) &")
print(pcall(function() m:sweep(options) end))
print(m.last_sweep, m.last_sweep:status(2), ("%.6f"):format(m.last_sweep:get("x", 3)))
]], "timeout 20")
    assert.matches("^false\t.*script.lua:8: m:sweep: after 2 of 6 members: interrupted", output)
    assert.matches((": 2 done, 4 not run\tnot run\t%.6f"):format(math.cos(4)), output, 1, true)
  end)

  it("outlives its model", function()
    local function make()
      local m, x = oscillator()
      return m:sweep { over = { { x, { 2 } } }, measure = { x = x }, duration = math.pi }
    end
    local sweep = make()
    collectgarbage()
    collectgarbage()
    assert.near(-2, sweep:get("x", 1), 1e-8)
  end)

  it("names what is wrong with its options", function()
    local m, x, k = oscillator()
    local many = lg.linspace(1, 2, 20000)
    local options = { over = { { x, { 1, 2 } } }, measure = { x = x }, duration = 1 }
    for text, fault in pairs {
      ["'over' must list from 1 to 16"] = { over = {} },
      ["a variable and its values"] = { over = { x, { 1, 2 } } },
      ["no values for 'x'"] = { over = { { x, {} } } },
      ["lists 'x' twice"] = { over = { { x, { 1 } }, { x, { 2 } } } },
      ["the limit is 100000000 in one shard"] = { over = { { x, many }, { k, many } } },
      ["8e+12 members"] = { over = { { x, many }, { k, many }, { lg.ddt(x), many } } },
      ["'measure' is empty"] = { measure = {} },
      ["'from' is a plain number"] = { measure = { x = x, from = 0.5 } },
      ["'both' lists several"] = { measure = { both = { x, k } } },
      ["needs a name"] = { measure = { x } },
      ["'max'"] = { measure = { x = { x, reduce = "maxx" } } },
      ["need 'reduce' or 'at'"] = { measure = { x = { x, from = 0.5 } } },
      ["outside the run"] = { measure = { x = { x, reduce = "max", from = 2 } } },
      ["must come before"] = { measure = { x = { x, reduce = "max", from = 0.5, to = 0.2 } } },
      ["from 1 to 3, not 4"] = { shard = { 4, 3 } },
      ["'threads'"] = { thread = 2 },
    } do
      support.raises(function()
        m:sweep(with(options, fault))
      end, "sweep_spec.lua:", "m:sweep: ", text)
    end
  end)

  it("names what is wrong with a member or a measure", function()
    local m, x = oscillator()
    local over = { { x, { 1, 2, 3 } } }
    local sweep = m:sweep { over = over, measure = { place = x }, duration = 1, shard = { 1, 2 } }
    for text, arguments in pairs {
      ["'place'"] = { "plaec", 1 },
      ["expected 1 index"] = { "place" },
      ["from 1 to 3, not 4"] = { "place", 4 },
      ["in shard 2 of 2"] = { "place", 2 },
    } do
      support.raises(function()
        sweep:get((table.unpack or unpack)(arguments))
      end, "sweep:get: ", text)
    end
    assert.equal("not run", sweep:status(2))
  end)
end)
