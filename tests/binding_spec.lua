-- How the module's objects behave as Lua values. The mechanics has specs of its own.
local lg = require "lagrange"
local support = require "tests.support"
local raises = support.raises

local oscillator = require("tests.support.mechanics").oscillator

-- It meets the floor at t = 1, 3, 5, ... with a speed of 2.
local function bouncing_ball()
  local m = lg.model { gravity = { 0, -2 } }
  local ball = m:particle { name = "ball", mass = 3, position = { 0, 1 } }
  return m, ball, m:impact { name = "floor", gap = ball.y }
end

local function near(expected, actual)
  assert.near(expected, actual, 1e-8) -- a hundred times the default tolerance
end

describe("expressions", function()
  it("give what the operators give on numbers", function()
    local m = lg.model()
    local a, b = m:parameter { value = -7.5 }, m:parameter { value = 2 }
    local sources = { "a + b", "a - b", "a * b", "a / b", "a ^ b", "a % b", "b % a", "-a" }
    if not jit then
      sources[#sources + 1] = "a // b"
    end
    for _, source in ipairs(sources) do
      local f = assert(load("local a, b = ... return " .. source))
      assert.equal(f(-7.5, 2), m:value(f(a, b)), source)
      assert.equal(f(-7.5, 2), m:value(f(a, 2)), source)
      assert.equal(f(-7.5, 2), m:value(f(-7.5, b)), source)
    end
  end)

  it("have functions that take plain numbers as math's do", function()
    for _, name in ipairs { "sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "sqrt" } do
      assert.near(math[name](0.3), lg[name](0.3), 1e-15, name)
    end
    assert.near(3, lg.log(8, 2), 1e-15)
    assert.near(-3 * math.pi / 4, lg.atan(-1, -1), 1e-15)
    assert.equal("-3", tostring(lg.floor(-2.5)))
    assert.same({ -1, 4 }, { lg.min(3, -1, 4), lg.max(3, -1, 4) })
    assert.same({ 5, 6 }, { lg.ifelse(1, 5, 6), lg.ifelse(0, 5, 6) })
    assert.same({ 0, 0.25, 0.5, 0.75, 1 }, lg.linspace(0, 1, 5))
  end)

  it("are one object for one variable", function()
    local m, x = oscillator()
    local keys = { [lg.ddt(x)] = "velocity", [m.time] = "time" }
    collectgarbage()
    assert.equal("velocity", keys[lg.ddt(x)])
    assert.equal("time", keys[m.time])
    assert.is_true(rawequal(x, m:find("x")))
    assert.is_true(rawequal(x, (x + 0 * m.time):variables()[1]))
  end)

  it("can be tested for equality, but not ordered", function()
    local m, x = oscillator()
    assert.is_true(lg.sin(x) == lg.sin(x))
    assert.is_false(x == m.time)
    assert.is_false(m.time == lg.model().time)
    raises(function()
      return x <= m.time
    end, "lg.ifelse", "binding_spec.lua:")
  end)

  it("tell a variable's name and kind", function()
    local _, x = oscillator()
    assert.same({ "x", "coordinate", "velocity" }, { x.name, x.kind, lg.ddt(x).kind })
    assert.is_nil((2 * x).name)
    assert.equal("at sin(x)", "at " .. lg.sin(x))
  end)

  it("pass through a spline that serves several models", function()
    local cube = lg.spline({ 0, 1, 2, 3, 4 }, { 0, 1, 8, 27, 64 })
    assert.near(2.5 ^ 3, cube(2.5), 1e-12)
    for value = 1, 2 do
      local m = lg.model()
      assert.near((value / 4) ^ 3, m:value(cube(m:parameter { value = value / 4 })), 1e-12)
    end
  end)
end)

describe("vectors", function()
  it("of numbers need no model", function()
    local v = 2 * lg.vec(1, 2) + { 1, 0 }
    assert.same({ 3, 4 }, v)
    assert.same({ 3, 4, 2, 5 }, { v.x, v.y, #v, v:norm() })
    assert.same({ 11, 2 }, { v:dot { 1, 2 }, v:cross { 1, 2 } })
    assert.same({ 0, 0, 1 }, lg.vec(1, 0, 0):cross { 0, 1, 0 })
    assert.equal("{3, 4}", tostring(v))
    v.x = 9
    assert.same({ 9, 4 }, v)
  end)

  it("of expressions read by name and by index", function()
    local _, ball = bouncing_ball()
    local v = ball.position
    assert.equal(2, #v)
    assert.is_true(rawequal(ball.x, v[1]) and rawequal(ball.y, v.y) and rawequal(ball, v.body))
    assert.is_true(v[3] == nil and v.z == nil and (2 * v).body == nil)
  end)

  it("come back from a run as tables that serve as vectors", function()
    local m, ball = bouncing_ball()
    local at = m:run { duration = 0.5 }:final(ball)
    assert.same({ "table", "vector" }, { type(at), lg.type(at) })
    near(0.75, at.y)
    near(0.75, m:value(m:particle { mass = 1, position = at }.y))
  end)
end)

describe("objects", function()
  it("know their kind and print a summary", function()
    local m, ball, floor = bouncing_ball()
    m:event { name = "tick", every = 1.5 }
    local run = m:run { duration = 2, samples = 5 }
    for _, row in ipairs {
      { m, "model", "planar model: 3 parts" },
      { ball, "part", "particle 'ball'" },
      { floor, "part", "impact 'floor'" },
      { ball.x, "expression", "ball.x" },
      { ball.position, "vector", "ball.y" },
      { run, "run", "from t = 0 to 2, 5 samples" },
      { run:buffer(ball.y), "buffer", "5 numbers" },
      { run.impacts[1], "hit", "impact 'floor' at t = 1, impulse 12" },
      { run.events[2], "firing", "event 'tick' at t = 1.5" },
      { lg.integrator.rk4 { step = 0.5 }, "integrator", "rk4{ step = 0.5 }" },
    } do
      assert.equal(row[2], lg.type(row[1]))
      assert.truthy(tostring(row[1]):find(row[3], 1, true), tostring(row[1]))
    end
    assert.is_nil(lg.type {})
    assert.is_nil(lg.type(io.stdout))
  end)

  it("have a metatable for each summary of a plain table", function()
    local summaries = require "lagrange.summary"
    assert.is_function(summaries.modes)
    for kind in pairs(summaries) do
      assert.is_function(debug.getregistry()["lagrange." .. kind].__tostring, kind)
    end
  end)

  it("suggest the member that was meant", function()
    local m, ball = bouncing_ball()
    local run = m:run { duration = 2 }
    for _, row in ipairs {
      { m, "partical", "particle" },
      { ball, "velocty", "velocity" },
      { ball.position, "nrom", "norm" },
      { run, "endtime", "end_time" },
      { run, "plto", "plot" },
      { run.impacts[1], "impuls", "impulse" },
      { lg.integrator.dop853(), "tol", "tolerance" },
    } do
      raises(function()
        return row[1][row[2]]
      end, "'" .. row[2] .. "'", "'" .. row[3] .. "'", "binding_spec.lua:")
    end
  end)

  it("refuse assignment", function()
    local _, ball = bouncing_ball()
    raises(function()
      ball.x = 1
    end, "m:set")
  end)

  it("have every member in the type stubs", function()
    local stubs = ""
    for _, path in ipairs(support.glob("lua/lagrange/types/*.lua")) do
      stubs = stubs .. support.read(support.root .. "/" .. path)
    end
    local m, ball = bouncing_ball()
    m:rod { ball, m:particle { mass = 1, position = { 1, 2 } } }
    local run = m:run { duration = 2 }
    local objects = { m, m.ground, ball.x, ball.position, run, run.impacts[1], run:buffer(ball.x) }
    for _, part in ipairs(m:parts()) do
      objects[#objects + 1] = part
    end
    for _, object in ipairs(objects) do
      for _, name in ipairs(require("lagrange.core").internal.members(object)) do
        local described = stubs:find("@field " .. name .. "%?? ") or stubs:find(":" .. name .. "%(")
        assert.truthy(described, name .. " of " .. tostring(object))
      end
    end
  end)
end)

describe("errors", function()
  it("carry the script's line through pcall and the library's own modules", function()
    local output = support.script([[
local lg = require "lagrange"
local m = lg.model()
print(select(2, pcall(m.run, m, { duraton = 1 })))
m:particle { mass = 1 }
local run = m:run { duration = 1 }
print(select(2, pcall(run.write_csv, run, "out.csv", { lg.model().time })))
]])
    assert.matches("^script.lua:3: m:run: unknown option 'duraton'.* 'duration'", output)
    assert.matches("\nscript.lua:6: [^\n]*another model", output)
  end)

  it("name an integrator's option and its range", function()
    raises(function()
      lg.integrator.dop853 { tolerance = 5 }
    end, "lg.integrator.dop853: 'tolerance' must be a positive number from ")
    raises(lg.integrator.rk4, "'step'", "not nil")
  end)
end)

describe("a model", function()
  it("sets variables one by one, by vectors and from snapshots", function()
    local m, ball = bouncing_ball()
    local before = m:snapshot()
    m:set(ball.position, { 4, 5 })
    m:set(ball.velocity.x, 6)
    assert.same({ 4, 5, 6 }, m:value { ball.x, ball.y, ball.velocity.x })
    m:set(before)
    assert.same({ 0, 1, 0 }, m:value { ball.x, ball.y, ball.velocity.x })
  end)

  it("takes an extreme, without its time, as a last argument", function()
    local m, x = oscillator()
    local run = m:run { duration = 4 }
    near(1, lg.abs(run:min(x)))
    m:set(x, run:min(x))
    near(-1, m:value(x))
  end)

  it("takes braces for parentheses", function()
    local m, ball = bouncing_ball()
    local shelf = m:constraint { ball.y - 1, name = "shelf" }
    m:force { ball, { 0, -4 } }
    assert.equal("shelf", shelf.name)
    near(10, m:value(shelf.multiplier))
  end)
end)

describe("a run", function()
  it("gives series at samples, at times, at firings and across jumps", function()
    local m, ball, floor = bouncing_ball()
    local run = m:run { duration = 1.5, samples = 3 }
    local function expect(values, options)
      local series = run:series(ball.velocity.y, options)
      local buffer = run:buffer(ball.velocity.y, options)
      local vectors = run:series(ball.velocity, options)
      assert.same({ #values, #values, #values }, { #series, #buffer, buffer.length })
      for i, value in ipairs(values) do
        near(value, series[i])
        assert.same({ series[i], series[i] }, { buffer[i], vectors[i].y })
      end
      assert.is_nil(buffer[#values + 1])
    end
    expect { 0, -1.5, 1 }
    expect({ -1, 1.5 }, { times = { 0.5, 1.25 } })
    expect({ 2 }, { at = floor })
    expect({ 0, -1.5, -2, 2, 1 }, { jumps = true })
    raises(function()
      run:series(ball.y, { at = ball })
    end, "'at'", "particle 'ball'")
  end)

  it("ends at the last of its times when it has no duration", function()
    local m, x = oscillator()
    local run = m:run { start = 1, times = { 1.5, 3 } }
    assert.same({ 1, 3 }, { run.start_time, run.end_time })
    near(math.cos(0.5), run:series(x)[1])
  end)

  it("keeps one array of impacts, which grows when it is extended", function()
    local m, ball, floor = bouncing_ball()
    local run = m:run { duration = 2 }
    local impacts = run.impacts
    assert.is_true(rawequal(run, run:extend(4)) and rawequal(impacts, run.impacts))
    assert.equal(3, #impacts)
    assert.is_true(rawequal(floor, impacts[3].impact))
    near(5, impacts[3].time)
    near(-2, impacts[3]:before(ball.velocity).y)
  end)

  it("is its model's last run, and lists the parts that it began with", function()
    local m, ball, floor = bouncing_ball()
    assert.is_nil(m.last_run)
    local run = m:run { duration = 1 }
    m:remove(floor)
    m:particle { mass = 1 }
    assert.is_true(rawequal(run, m.last_run) and rawequal(m, run.model))
    assert.same({ ball, floor }, run:parts())
  end)

  it("scans an expression over values of a variable", function()
    local m, x = oscillator()
    local run = m:run { duration = 1 }
    assert.same({ 1, 2 }, run:scan(0.5, x * m.time, { [x] = { 2, 4 } }))
    raises(function()
      run:scan(0.5, x, { [2 * x] = { 2, 4 } })
    end, "over variables")
  end)

  it("warns once, with the script's line, and shows no progress in a pipe #once", function()
    local output = support.script([[
local lg = require "lagrange"
for _ = 1, 3 do
  local m = lg.model { gravity = { 0, -1 } }
  local bob = m:particle { mass = 1, position = { 1, 0 } }
  local rod = m:rod { { 0, 0 }, bob }
  m:rod { { 0, 0 }, bob }
  m:run { duration = 1 }:final(rod.tension)
end
]])
    assert.matches("^lagrange: warning: script.lua:7: [^\n]*\n$", output)
  end)
end)

describe("a function action", function()
  it("reads and changes the run", function()
    local m, x = oscillator()
    m:event {
      when = x,
      action = function(now)
        near(math.pi / 2, now.time)
        now:set(lg.ddt(x), 3 * now:get(lg.ddt(x)))
        now:stop()
      end,
    }
    local run = m:run { duration = 10 }
    assert.is_true(run.stopped)
    near(-3, run:final(lg.ddt(x)))
  end)

  it("passes any error value to the caller", function()
    local m, x = oscillator()
    local thrown
    m:event {
      when = x,
      action = function()
        error(thrown)
      end,
    }
    thrown = {}
    assert.equal(thrown, select(2, pcall(m.run, m, { duration = 2 })))
    thrown = "out of fuel"
    assert.matches("out of fuel.*t = 1%.5707963", select(2, pcall(m.run, m, { duration = 2 })))
    near(math.pi / 2, m.last_run.end_time)
  end)

  it("loses its 'now' when it returns", function()
    local m, x = oscillator()
    local kept, refused = nil, 0
    m:event {
      when = x,
      action = function(now)
        refused = refused + (kept and not pcall(kept.stop, kept) and 1 or 0)
        kept = now
      end,
    }
    m:run { duration = 5 }
    assert.equal(1, refused)
    raises(function()
      kept:get(x)
    end, "only during")
  end)
end)
