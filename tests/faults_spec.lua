-- No script crashes or hangs the interpreter, and bad input gets an error with the script's line.
local calls = require "tests.support.calls"
local lg = require "lagrange"
local support = require "tests.support"
local raises = support.raises
local unpack = table.unpack or unpack

local oscillator = require("tests.support.mechanics").oscillator

local function near(expected, actual)
  assert.near(expected, actual, 1e-8) -- a hundred times the default tolerance
end

local function collect()
  for _ = 1, 3 do
    collectgarbage()
  end
end

-- An object whose finalizer is `finalize`.
local function finalizable(finalize)
  local newproxy = rawget(_G, "newproxy")
  if not newproxy then
    return setmetatable({}, { __gc = finalize })
  end
  local proxy = newproxy(true)
  getmetatable(proxy).__gc = finalize
  return proxy
end

describe("every call, with each argument and option spoiled in turn,", function()
  local stranger, cycle = calls.scene(), {}
  cycle[1] = cycle
  local tried = 0

  -- Values that no call on a model takes anywhere.
  local refused = {
    0 / 0, math.huge, -math.huge, coroutine.create(print), io.stdout, cycle, stranger.m,
    stranger.run, stranger.k, stranger.ball, stranger.ball.position, { 1, nil, 3 }, "a\0b",
  }

  -- Values that some calls take.
  local function doubtful(s)
    return {
      false, true, "", "1", {}, { 1 }, { 1, 2, 3, 4 }, { x = 1, y = 2 }, { { {} } }, type, 0, -1,
      0.5, 2 ^ 53, 1e308, -1e308, 5e-324, s.m.ground, s.m.time, s.pin or s.top,
      s.ball and s.ball.velocity or s.top.velocity, s.removed, s.removed_x, s.removed_point,
    }
  end

  local function copy(value)
    if type(value) ~= "table" then
      return value
    end
    local result = {}
    for key, item in pairs(value) do
      result[key] = copy(item)
    end
    return result
  end

  -- Calls `visit` with each table and key under `holder`.
  local function each_slot(holder, visit)
    for key, value in pairs(copy(holder)) do
      visit(holder, key)
      if type(value) == "table" then
        each_slot(holder[key], visit)
      end
    end
  end

  -- A long duration is a long run, and no fault.
  local function takes_long(name, key, value)
    local is_duration = key == "duration" or key == "period" or (name == "extend" and key == 1)
    return is_duration and type(value) == "number" and math.abs(value) > 1
  end

  -- Makes the call of a row. Returns whether it passed, and checks the error if it did not.
  local function try(row, arguments, count, label)
    local owner, name = row[1], row[2]
    local ok, message
    if lg.type(owner) then
      ok, message = pcall(owner[name], owner, unpack(arguments, 1, count))
    else
      ok, message = pcall(owner[name], unpack(arguments, 1, count))
    end
    tried = tried + 1
    if not ok and not message:find("^[^:]*faults_spec.lua:%d+: .*%a%a+ %S") then
      error(("%s, %s: %s"):format(name, label, message))
    end
    return ok, message
  end

  -- Arithmetic takes any model's objects, and numbers that are not finite as math's functions do.
  local function must_refuse(row, value)
    local is_arithmetic = row[1] == lg or lg.type(row[1]) == "vector"
    return not is_arithmetic or not (lg.type(value) or type(value) == "number")
  end

  local function spoil(s, row, passed)
    local arguments, count = copy { unpack(row, 3) }, #row - 2
    local function expect_error(label)
      if try(row, arguments, count, label) then
        passed[#passed + 1] = row[2] .. ": " .. label
      end
    end
    each_slot(arguments, function(holder, key)
      local good = holder[key]
      for _, value in ipairs(refused) do
        holder[key] = value
        local label = tostring(key) .. " = " .. tostring(value)
        local is_limit = row[2] == "revolute" and holder ~= arguments
          and holder == arguments[1].limits -- which may be infinite on its own side
        if must_refuse(row, value) and not (is_limit and value == good * math.huge) then
          expect_error(label)
        else
          try(row, arguments, count, label)
        end
      end
      if type(good) == "table" then
        holder[key] = copy(good)
        holder[key].surprise = 1
        expect_error(tostring(key) .. " with an unknown key")
      end
      holder[key] = good
    end)
    assert(try(row, arguments, count, "unspoiled"))
    each_slot(arguments, function(holder, key)
      local good, values = holder[key], doubtful(s)
      for i = 1, #values + 1 do -- and nil
        holder[key] = values[i]
        if not takes_long(row[2], key, values[i]) then
          try(row, arguments, count, tostring(key) .. " = " .. tostring(values[i]))
        end
      end
      holder[key] = good
    end)
    arguments[count + 1], arguments[count + 2], count = true, true, count + 2
    expect_error("surplus arguments")
    if lg.type(row[1]) then
      raises(function()
        row[1][row[2]](unpack(row, 3))
      end, "faults_spec.lua:")
    end
  end

  for _, group in ipairs { "of_module", "of_model", "of_parts", "in_space", "of_runs" } do
    it("gives a result or a placed error: " .. group:gsub("_", " "), function()
      local scene = group == "in_space" and calls.spatial_scene or calls.scene
      local passed = {}
      for i = 1, #calls[group](scene()) do
        local s = scene()
        spoil(s, calls[group](s)[i], passed)
      end
      assert.same({}, passed)
    end)
  end

  it("gives a result or a placed error: in an action", function()
    local s, passed = calls.scene(), {}
    s.m:event {
      every = 1,
      action = function(now)
        for _, row in ipairs(calls.of_actions(s, now)) do
          spoil(s, row, passed)
        end
      end,
    }
    assert.is_true(s.m:run { duration = 1 }.stopped)
    assert.same({}, passed)
  end)

  it("comes to many thousand calls", function()
    assert.is_true(tried > 10000)
  end)
end)

describe("a removed part", function()
  it("is refused by name wherever it would join the model", function()
    local s = calls.scene()
    local m, name = s.m, s.removed.name
    for _, use in ipairs {
      { m.rod, m, { s.ball, s.removed } },
      { m.rod, m, { s.ball, s.removed_point } },
      { m.potential, m, s.removed_x },
      { m.rate, m, s.heat, s.removed_x },
      { m.set, m, s.removed_x, 1 },
      { m.value, m, s.removed_x },
      { m.remove, m, s.removed },
      { m.enable, m, s.removed },
      { m.run, m, { duration = 1, set = { [s.removed_x] = 1 } } },
      { s.run.final, s.run, s.removed_x },
    } do
      raises(function()
        use[1](unpack(use, 2))
      end, name, "faults_spec.lua:")
    end
  end)
end)

describe("a failed run", function()
  it("says so where a flow and its opposite are both undefined", function()
    for _, integrator in ipairs{ lg.integrator.dop853{}, lg.integrator.rk4{ step = 0.01 } } do
      local m = lg.model()
      local a, b = m:state{ name = "a" }, m:state{ name = "b" }
      local limit = m:parameter{ value = 1 }
      m:rate(a, -lg.sqrt(limit - m.time))
      m:rate(b, lg.sqrt(limit - m.time))
      support.raises(function() m:run{ duration = 2, integrator = integrator } end, "'a'", "t = ")
    end
  end)

  it("says so where a state overflows though its rate does not", function()
    local m = lg.model()
    m:rate(m:state{ name = "a" }, 1e140)
    local integrator = lg.integrator.rk4{ step = 1e168 }
    support.raises(function() m:run{ duration = 1e170, integrator = integrator } end, "'a'")
  end)

  it("names the time and the variable, and keeps what came before", function()
    local m = lg.model()
    local z = m:state { name = "soaring", value = 1 }
    m:rate(z, z ^ 2) -- z = 1 / (1 - t)
    raises(function()
      m:run { duration = 2 }
    end, "soaring", "t = ", "faults_spec.lua:")
    assert.near(1, m.last_run.end_time, 1e-4)
    near(2, m.last_run:at(0.5, z))
  end)

  for _, place in ipairs { "pcall(long)", "pcall(coroutine.wrap(long))" } do
    it("follows Ctrl-C during " .. place, function()
      local output = support.script([[
local lg = require "lagrange"
local m = lg.model()
local x = m:coordinate { value = 1 }
m:lagrangian((lg.ddt(x) ^ 2 - x ^ 2) / 2)
local function long()
  m:run { duration = 1e9, native = false }
end
os.execute("(sleep 0.2; kill -INT $PPID) &")
print(]] .. place .. [[)
print(m.last_run.end_time > 0, math.abs(m.last_run:at(1, x) - math.cos(1)) < 1e-8)
]], "timeout 20")
      assert.matches("^false\t.*script.lua:6: m:run: .*interrupted.*\ntrue\ttrue\n$", output)
      assert.matches("t = %d", output)
    end)
  end
end)

describe("an action", function()
  local function at_first_crossing(action)
    local m, x = oscillator()
    m:event {
      when = x,
      once = true,
      action = function(now)
        action(m, x, now)
      end,
    }
    return m, x
  end

  it("may change its own model, which leaves its run as it was", function()
    local m, x = at_first_crossing(function(m, x)
      m:set(x, 5)
      m:remove(m:parts()[1])
      for i = 1, 2000 do
        m:potential(lg.sin(i * m:coordinate {}))
      end
      collect()
    end)
    local run = m:run { duration = 3 }
    near(math.cos(3), run:final(x))
    near(math.cos(2), run:at(2, x))
    assert.equal(5, m:value(x))
  end)

  it("may run its own model, and go on", function()
    local inner
    local m, x = oscillator()
    m:event {
      when = x,
      action = function(now)
        inner = m:run { duration = 1 }
        now:set(lg.ddt(x), 2 * now:get(lg.ddt(x)))
      end,
    }
    local run = m:run { duration = 2 * math.pi }
    near(4, run:final(x))
    near(math.cos(1), inner:final(x))
    assert.equal(run, m.last_run)
  end)

  it("cannot run its model without end", function()
    local m = at_first_crossing(function(m)
      m:run { duration = 2 }
    end)
    raises(function()
      m:run { duration = 2 }
    end, "runs within runs")
    near(1, m:run { duration = 1 }.end_time)
  end)

  it("cannot read or extend the run that is calling it", function()
    local run, refusals
    local m = at_first_crossing(function(_, x)
      refusals = { select(2, pcall(run.final, run, x)), select(2, pcall(run.extend, run, 1)) }
    end)
    run = m:run { duration = 1 }
    run:extend(1)
    assert.matches("in progress", refusals[1])
    assert.matches("in progress", refusals[2])
  end)

  it("runs in the calling coroutine, and cannot yield", function()
    local seen
    local m = at_first_crossing(function()
      seen = coroutine.running()
      coroutine.yield()
    end)
    local thread = coroutine.create(function()
      m:run { duration = 2 }
    end)
    local ok, message = coroutine.resume(thread)
    assert.same({ false, thread }, { ok, seen })
    assert.matches("faults_spec.lua:%d+: .*yield", message)
    near(math.pi / 2, m.last_run.end_time)
  end)

  it("may hand its 'now' to a coroutine", function()
    local m = at_first_crossing(function(_, _, now)
      coroutine.wrap(now.stop)(now)
    end)
    near(math.pi / 2, m:run { duration = 2 }.end_time)
  end)
end)

describe("the collector", function()
  -- These tests need to know what is garbage. LuaJIT's compiled code leaves dead values on the
  -- stack, where they stay reachable, and which code it compiles differs from run to run.
  local compiler = package.loaded.jit
  if compiler then
    setup(function()
      compiler.off()
      compiler.flush()
    end)
    teardown(function()
      compiler.on()
    end)
  end

  it("keeps a model for as long as any of its objects", function()
    local s = calls.scene()
    local hit, buffer, tip = s.run.impacts[1], s.run:buffer(s.ball.x), s.bar:point { 1, 0 }
    s = nil -- luacheck: ignore
    collect()
    near(0.1, hit.time)
    near(0.2, hit:after(lg.ddt(hit.impact.gap)))
    assert.same({ 5, "bar" }, { buffer[1], tip.body.name })
  end)

  it("takes a model that only its own action refers to", function()
    local alive = setmetatable({}, { __mode = "v" })
    local function build()
      local m, x = oscillator()
      m:event {
        when = x,
        action = function()
          return m
        end,
      }
      alive.model, alive.run = m, m:run { duration = 2 }
    end
    build()
    collect()
    assert.is_nil(next(alive))
  end)

  it("lets a finalizer use, and keep, what was made before it", function()
    local kept, seen
    local function build()
      local m, x = oscillator()
      local run = m:run { duration = 1 }
      finalizable(function()
        seen, kept = run:final(x), { run, x }
      end)
    end
    build()
    collect()
    near(math.cos(1), seen)
    near(math.cos(2), kept[1]:extend(1):final(kept[2]))
  end)

  it("refuses objects that a finalizer brings back too late", function()
    local kept
    local function build()
      local s = {}
      local late = finalizable(function()
        kept = s
      end)
      s.scene, s.late = calls.scene(), late
      s.rows = { calls.of_model(s.scene), calls.of_runs(s.scene) }
    end
    build()
    collect()
    for _, rows in ipairs(kept.rows) do
      for _, row in ipairs(rows) do
        raises(function()
          row[1][row[2]](row[1], unpack(row, 3))
        end, "collected")
      end
    end
  end)

  it("keeps memory flat while ten thousand models and runs are dropped", function()
    if support.sanitizer or not support.exists("/proc/self/status") then
      return pending("needs the process's own peak memory")
    end
    local output = support.script([[
local lg = require "lagrange"
local function kilobytes()
  local status = io.open("/proc/self/status")
  local peak = status:read("*a"):match("VmHWM:%s*(%d+)")
  status:close()
  return tonumber(peak)
end
local early
for i = 1, 10000 do
  local m = lg.model { gravity = { 0, -1 } }
  m:rod { { 0, 0 }, m:particle { mass = 1, position = { 1, 0 } } }
  m:run { duration = 0.01, samples = 20, native = false }
  early = i == 2000 and kilobytes() or early
end
print(kilobytes() / early)
]])
    assert.is_true((tonumber(output) or math.huge) < 1.2, output)
  end)
end)

describe("a decimal-comma locale", function()
  it("changes no number in a message, a summary or a kernel #once", function()
    local folder = support.folder()
    support.shell("localedef -i de_DE -f ISO-8859-1 " .. support.quote(folder .. "/de_DE"))
    local output, status = support.script([[
local lg = require "lagrange"
if not os.setlocale("de_DE") then os.exit(77) end
local m = lg.model()
local x = m:coordinate { name = "x", value = 1 }
m:lagrangian(0.5 * lg.ddt(x) ^ 2 - 1.125 * x ^ 2)
local run = m:run { duration = 0.5, native = true }
print(math.abs(run:final(x) - math.cos(0.75)) < 1e-8)
print(run, 1.5 * x, lg.latex(1.55 * x), lg.vec(1.5, 2), lg.integrator.rk4 { step = 0.5 })
print(pcall(run.at, run, 2.5, x))
print(pcall(m.run, m, { duration = 1, samples = 2.5 }))
]], "LOCPATH=" .. support.quote(folder))
    if status == 77 then
      return pending("this system cannot build the locale de_DE")
    end
    assert.matches("^true\n.*0%.5.*1%.5.*1%.5.*1%.5.*0%.5.*\nfalse.*2%.5.*\nfalse.*2%.5", output)
    assert.is_nil(output:find("%d,%d"), output)
  end)
end)
