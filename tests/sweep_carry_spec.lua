local lg = require "lagrange"
local support = require "tests.support"

local function oscillator()
  local m = lg.model()
  local x, k = m:coordinate { name = "x", value = 1 }, m:parameter { name = "k", value = 1 }
  local mass = m:parameter { name = "mass", value = 1 }
  m:lagrangian(mass * lg.ddt(x) ^ 2 / 2 - k * x ^ 2 / 2)
  return m, x, k, mass
end

describe("a sweep whose duration is an expression", function()
  it("runs each member for its own time, with its own windows", function()
    local m, x, k = oscillator()
    local period = m:parameter { value = 2 * math.pi / lg.sqrt(k) }
    local zero = m:event { when = x }
    local measure = {
      t = m.time, x = x, rms = { x, reduce = "rms" }, zeros = { m.time, at = zero, from = 2 },
    }
    local over = { { k, { 1, 4, 9, 16 } } }
    local sweep = m:sweep { over = over, measure = measure, duration = period, start = 1 }
    for omega = 1, 4 do
      assert.near(1 + 2 * math.pi / omega, sweep:get("t", omega), 1e-14)
      assert.near(1, sweep:get("x", omega), 1e-8)
      assert.near(math.sqrt(0.5), sweep:get("rms", omega), 1e-8)
      assert.equal(omega == 1 and 2 or 1, #sweep:get("zeros", omega))
    end
  end)

  it("has the bits of single runs, forward and backward", function()
    local m, x, k = oscillator()
    local values = lg.linspace(1, 9, 17)
    local sweep =
      m:sweep { over = { { k, values } }, measure = { x = x }, duration = 4 * (k - 5), threads = 1 }
    for i, value in ipairs(values) do
      local run = m:run { duration = 4 * (value - 5), set = { [k] = value } }
      assert.equal(run:final(x), sweep:get("x", i))
    end
  end)

  it("fails a member whose run is endless or misses a window, and refuses a moving one", function()
    local m, x, k = oscillator()
    local measure = { x = { x, reduce = "max", from = 1 } }
    local options = { over = { { k, { 0, 0.5, 2 } } }, measure = measure, duration = 1 / k }
    local sweep = m:sweep(options)
    assert.matches("'duration' must be finite", sweep:status(1))
    assert.equal("done", sweep:status(2))
    assert.matches("the time 1 of the measure 'x' is outside the run", sweep:status(3))
    options.duration = x
    support.raises(function()
      m:sweep(options)
    end, "'duration' may depend on parameters only")
  end)
end)

describe("a sweep that carries its state", function()
  local m, x, k, mass = oscillator()
  m:force(x, lg.cos(m.time) - x ^ 3)
  local masses, stiffnesses = lg.linspace(1, 2, 9), { 1, 2, 3, 2 }
  local function sweep_with(threads, shard, carry)
    return m:sweep {
      over = { { mass, masses }, { k, stiffnesses } }, measure = { x = x }, set = { [x] = 0.5 },
      duration = 2 + k, start = 1, carry = carry ~= false, threads = threads, shard = shard,
    }
  end

  it("has the bits of runs that each start from the last, on any threads and shards", function()
    local folder, paths = support.folder(), {}
    for shard = 1, 4 do
      paths[shard] = ("%s/%d.csv"):format(folder, shard)
      sweep_with(1, { shard, 4 }):write_csv(paths[shard])
    end
    local sweeps = { sweep_with(1), sweep_with(3), lg.read_sweep(paths) }
    for i, value in ipairs(masses) do
      local set = { [x] = 0.5, [mass] = value }
      for j, stiffness in ipairs(stiffnesses) do
        set[k] = stiffness
        local run = m:run { duration = 2 + stiffness, start = 1, set = set }
        set = run:snapshot()
        for _, sweep in ipairs(sweeps) do
          assert.equal(run:final(x), sweep:get("x", i, j))
        end
      end
    end
    assert.not_equal(sweeps[1].identity, sweep_with(1, nil, false).identity)
    support.raises(function()
      sweep_with(1, { 1, 4 }):get("x", 2, 1)
    end, "that member is in shard 2 of 4")
  end)

  it("hands on what actions have done, and lets derived parameters follow the axis", function()
    local model = lg.model()
    local q, push = model:coordinate { value = 0, rate = 0 }, model:parameter { value = 1 }
    local twice, count = model:parameter { value = 2 * push }, model:parameter { value = 0 }
    model:lagrangian(lg.ddt(q) ^ 2 / 2)
    local force = model:force(q, twice)
    model:event { when = model.time - 0.5, action = { set = { [count] = count + 1 } } }
    model:event { when = lg.ddt(q) - 5, action = { disable = { force } } }
    local measure = { v = lg.ddt(q), count = count, slope = lg.sensitivity(lg.ddt(q), push) }
    local over = { { push, { 1, 0.5, 3, 9 } } }
    local sweep = model:sweep { over = over, measure = measure, duration = 1, carry = true }
    for i, speed in ipairs { 2, 3, 5, 5 } do
      assert.near(speed, sweep:get("v", i), 1e-9)
      assert.near(i < 3 and 2 or 0, sweep:get("slope", i), 1e-7)
      assert.equal(i, sweep:get("count", i))
    end
  end)

  it("carries a ball through its bounces to rest", function()
    local model = lg.model { gravity = { 0, -2 } }
    local e = model:parameter { value = 0.5 }
    local ball = model:particle { mass = 1, position = { 0, 1 } }
    local floor = model:impact { gap = ball.y, restitution = e }
    local over, measure = { { e, { 0.5, 0.5, 0.9 } } }, { y = ball.y, force = floor.force }
    local sweep = model:sweep { over = over, measure = measure, duration = 1.6, carry = true }
    assert.near(0.24, sweep:get("y", 1), 1e-9)
    assert.near(2, sweep:get("force", 3), 1e-9)
  end)

  it("fails the rest of a line, and no other", function()
    local over = { { mass, { 1, 2 } }, { k, { 1, 2, 3, 4 } } }
    local duration = 1 / (mass * k - 3)
    local sweep = m:sweep { over = over, measure = { x = x }, duration = duration, carry = true }
    assert.same({ 6, 2 }, { sweep.stats.done, sweep.stats.failed })
    assert.matches("no state to carry: member 3 along the last axis failed", sweep:status(1, 4))
  end)
end)
