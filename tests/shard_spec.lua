local digest = require("lagrange.core").internal.digest
local lg = require "lagrange"
local support = require "tests.support"

local raises = support.raises

-- A ball under a gravity of 2 meets the floor at t = 1, at a speed of 2. The argument may vary it.
local source = [[
local lg, change = require "lagrange", ...
local m = lg.model { gravity = { 0, change.gravity or -2 } }
local e, mass = m:parameter { name = "e", value = 1 }, m:parameter { name = "mass", value = 1 }
local ball = m:particle { mass = mass, position = { 0, change.height or 1 } }
local floor = m:impact { gap = ball.y, restitution = e }
local a, b = m:state { name = "a" }, m:state { name = "b" }
m:force(ball, { lg.spline({ 0, 1, 2, 9 }, { 0, 1, change.knot or 0, 1 },
                          { ends = "cubic" })(m.time), 0 })
m:event { when = ball.y - 0.5, direction = change.direction or "rising",
          action = { stop = true, set = { [a] = 2 * ball.x + 1, [b] = 3 * ball.y } } }
if change.ran_before then
  m:run { duration = 1, disable = floor }:final(lg.sin(ball.y) * ball.x * 3)
end
return m:sweep {
  over = { { e, change.grid or { 0.5, 0.6, 1 } }, { mass, { 1, 3 } } },
  measure = { t = m.time, up = { ball.velocity.y, at = floor, from = change.from } },
  duration = change.duration or 2.8, shard = change.shard, threads = change.threads,
  integrator = lg.integrator.dop853 { tolerance = change.tolerance },
  set = { [ball.x] = change.x },
}
]]
local function bounce(change)
  return assert(load(source))(change or {})
end

local folder = support.folder()

local function save(sweep, name)
  sweep:write_csv(folder .. "/" .. name)
  return folder .. "/" .. name
end

local function shards(count)
  local paths = {}
  for k = 1, count do
    paths[k] = save(bounce { shard = { k, count } }, ("%d_of_%d.csv"):format(k, count))
  end
  return paths
end

local function refuses(paths, ...)
  return raises(function()
    lg.read_sweep(paths)
  end, "shard_spec.lua:", "lg.read_sweep: ", ...)
end

describe("shards", function()
  it("join into the whole sweep, in any order, even if some are empty", function()
    local whole = support.read(save(bounce(), "whole.csv"))
    for _, count in ipairs { 1, 4, 8 } do
      local paths = shards(count)
      table.insert(paths, table.remove(paths, 1))
      assert.equal(whole, support.read(save(lg.read_sweep(paths), "joined.csv")))
    end
  end)

  it("are named when missing, doubled, foreign or of another count", function()
    local paths = shards(3)
    refuses({ paths[1], paths[3] }, "shard 2 of 3 is missing")
    refuses({ paths[2] }, "shard 1, shard 3 of 3 are missing")
    refuses(save(bounce { shard = { 1, 2 ^ 31 - 1 } }, "one.csv"), "and 2147483636 more")
    local copy = support.write(folder .. "/copy.csv", support.read(paths[2]))
    refuses({ paths[1], paths[2], copy, paths[3] }, "2_of_3.csv' and '", "copy.csv' both hold")
    local foreign = save(bounce { shard = { 1, 3 }, duration = 2 }, "foreign.csv")
    refuses({ foreign, paths[2], paths[3] }, "foreign.csv' is from a different sweep")
    refuses({ paths[1], shards(4)[2] }, "2_of_4.csv' is one of 4 shards")
    refuses({ paths[1], folder .. "/absent.csv" }, "absent.csv")
    refuses({}, "list the files")
  end)

  it("are refused when cut off at any byte, or edited", function()
    local text, path = support.read(shards(1)[1]), folder .. "/spoilt.csv"
    for length = 0, #text - 1 do
      local message = refuses(support.write(path, text:sub(1, length)), "spoilt.csv' is ")
      assert.matches("is cut off", message)
    end
    refuses(support.write(path, (text:gsub("0%.6", "0.7"))), "edited")
    refuses(support.write(path, (text:gsub("format 1", "format 3"))), "format 3", "update")
    refuses(support.write(path, "t,x\n1,2\n"), "is not a sweep")
    assert.equal("done", lg.read_sweep(support.write(path, (text:gsub("\n", "\r\n")))):status(1, 1))
  end)

  it("open with a byte order mark, and are refused as a spreadsheet saves them", function()
    local text, path = support.read(shards(1)[1]), folder .. "/saved.csv"
    assert.equal("done", lg.read_sweep(support.write(path, "\239\187\191" .. text)):status(1, 1))
    refuses(support.write(path, (text:gsub("(#[^\n]*)\n", "%1,,,,,\r\n"))), "spreadsheet")
  end)

  it("are given as one list", function()
    local paths = shards(2)
    raises(function()
      lg.read_sweep(paths[1], paths[2])
    end, "one list")
  end)

  it("do not join if one was interrupted, though a whole sweep reads back", function()
    local m = lg.model()
    local x = m:particle { mass = 1 }.x
    m:event { every = 1, action = function(now) assert(now:get(x) < 4) end }
    local function attempt(k, n)
      local over = { { x, { 1, 2, 3, 4 } } }
      pcall(m.sweep, m, { over = over, measure = { x = x }, duration = 1, shard = { k, n } })
      return save(m.last_sweep, ("halted_%d_of_%d.csv"):format(k, n))
    end
    refuses({ attempt(1, 2), attempt(2, 2) }, "halted_2_of_2.csv' is unfinished", "member 4")
    assert.equal("not run", lg.read_sweep(attempt(1, 1)):status(4))
  end)

  it("are read or refused by name, whatever is written with a right checksum", function()
    local text = support.read(shards(1)[1]):gsub("# end %x+\n$", "")
    local path = folder .. "/forged.csv"
    local pieces = { "", "\n", ",", '"', "0", "9999999999", "-", " " }
    for at = 1, #text do
      local forged = text:sub(1, at - 1) .. pieces[at % #pieces + 1] .. text:sub(at + 1)
      support.write(path, forged .. "# end " .. digest(forged) .. "\n")
      local read, result = pcall(lg.read_sweep, path)
      assert(read or result:find("lg.read_sweep: '[^']*forged.csv' "), result)
      assert(not read or #result.axes[1].values * #result.axes[2].values == 6)
    end
  end)

  it("keep every bit of a number, and text as text", function()
    local m = lg.model()
    local p = m:parameter { name = '=1+2,"x"', value = 1 }
    m:particle { mass = 1 }
    local values = { 0.1, -1 / math.huge, 5e-324, 1.7976931348623157e308, 2 ^ 63, -1 / 3 }
    local measure = { ["'a"] = 1 / p, ["b\r\n# end"] = lg.sqrt(p), ["12"] = p, status = -p * p }
    local sweep = m:sweep { over = { { p, values } }, measure = measure, duration = 0 }
    local back = lg.read_sweep(save(sweep, "exact.csv"))
    assert.same(sweep.axes, back.axes)
    assert.same(sweep.measures, back.measures)
    for name in pairs(measure) do
      for i in ipairs(values) do
        local a, b = sweep:get(name, i), back:get(name, i)
        assert.is_true(a == b and 1 / a == 1 / b or a ~= a and b ~= b)
      end
    end
    assert.matches([[member,"'=1+2,""x""",''a,'12,]], support.read(folder .. "/exact.csv"), 1, true)
  end)

  it("are ordinary tables, with a row for each firing", function()
    local data = lg.read_csv(save(bounce(), "table.csv"))
    assert.same({ 1, 1, 1, 1, 2 }, { (table.unpack or unpack)(data.member, 1, 5) })
    assert.near(0.25, data.up[3], 1e-9)
    assert.equal("stopped", data.status[#data.status])
  end)

  it("open in format 1", function()
    local stem = support.root .. "/tests/fixtures/sweep_format_1_"
    local sweep = lg.read_sweep { stem .. "a.csv", stem .. "b.csv" }
    assert.same({ { name = "e", values = { 0.5, 1, 2 } } }, sweep.axes)
    assert.same({ "t", "up" }, sweep.measures)
    assert.same({ "done", "stopped" }, { sweep:status(1), sweep:status(2) })
    assert.matches("the restitution of 'floor' is 2; it must be at most 1", sweep:status(3))
    assert.near(2 - math.sqrt(0.5), sweep:get("t", 2), 1e-9)
    assert.equal(4, #sweep:get("up", 1))
    assert.near(0.125, sweep:get("up", 1)[4], 1e-9)
    assert.same({}, sweep:get("up", 3))
  end)
end)

describe("the identity of a sweep", function()
  it("changes with anything that changes the results", function()
    local seen = { [bounce().identity] = true }
    for key, value in pairs {
      gravity = -2.000001, height = 1.000001, knot = 0.5, direction = "both", from = 1, x = 1,
      grid = { 0.5, 0.6, 1 - 2 ^ -53 }, duration = 2.7, tolerance = 1e-9,
    } do
      local identity = bounce({ [key] = value }).identity
      assert.is_nil(seen[identity], key)
      seen[identity] = true
    end
  end)

  it("is what release 0.1 gave a spline with no ends", function()
    local function identity(xs, ys, ends)
      local m = lg.model { gravity = { 0, -9.81 } }
      local x = m:coordinate { name = "x", value = 0.5 }
      local k = m:parameter { name = "k", value = 2 }
      m:lagrangian(lg.ddt(x) ^ 2 / 2)
      m:potential(-3 * lg.spline(xs, ys(k), ends and { ends = ends })(x) * k)
      local over = { { x, { 0.5, 0.6 } } }
      return m:sweep { over = over, duration = 0.1, measure = { x = x } }.identity
    end
    for released, points in pairs {
      ["9e94fb66af962626"] = { { 0, 1 }, function() return { 0, 2 } end },
      ["60624c4f8579e1b1"] = { { 0, 1, 2, 3 }, function() return { 0, 1, 0, 2 } end },
      ["0c019dfc093e47a9"] = { { 0, 1, 2, 3 }, function(k) return { 0, k, 0, 2 } end },
    } do
      assert.equal(released, identity(points[1], points[2]))
      assert.equal(released, identity(points[1], points[2], "cubic"))
      assert.not_equal(released, identity(points[1], points[2], "constant"))
    end
  end)

  it("is the same in any process, whatever has run before", function()
    local identity = bounce().identity
    assert.equal(identity, bounce({ ran_before = true, threads = 2, shard = { 2, 3 } }).identity)
    assert.equal(identity, bounce({ height = 1 + 2 ^ -52 }).identity) -- as another libm's sine
    local script = ("io.write(assert(load(%q))({}).identity)"):format(source)
    for _ = 1, 4 do
      assert.equal(identity, (support.script(script)))
    end
    local other = support.root .. "/build/lua5.4/bin/lua"
    if jit and select(2, support.shell("test -x " .. support.quote(other))) == 0 then
      support.write(folder .. "/identity.lua", script)
      assert.equal(identity, support.succeed(support.quote(other) .. " identity.lua", folder))
    end
  end)
end)

describe("shards that run code of their own", function()
  local job = [[
local lg, shard = require "lagrange", tonumber(os.getenv("SHARD"))
local m = lg.model()
local x = m:coordinate { value = 1 }
m:lagrangian(lg.ddt(x) ^ 2 / 2 - x ^ 2 / 2)
local kick, limits = 1, { speed = { 5 } }
local function speed() return math.min(kick, limits.speed[1]) end
m:event { when = x, action = function(now) now:set(lg.ddt(x), lg.sign(2) * speed()) end }
m:force(x, -lg.plugin(os.getenv("PLUGIN")).drag(lg.ddt(x)))
m:sweep { over = { { x, { 1, 2 } } }, measure = { x = x }, duration = 2, shard = { shard, 2 } }
  :write_csv("part.csv")
]]
  local plugin = [[
#include <lagrange_plugin.h>
static double evaluate(void *data, const double *v) { return GAIN * v[0]; }
static const lg_function_argument arguments[] = {{"v"}};
static const lg_plugin_function drag = {.abi = LG_PLUGIN_ABI, .size = sizeof drag, .name = "drag",
    .argument_count = 1, .arguments = arguments, .evaluate = evaluate};
int lagrange_plugin(const lg_host *host) { return host->add_function(host, &drag); }
]]

  local function build(gain)
    local path, include = ("%s/drag%s.so"):format(folder, gain), support.root .. "/src/include"
    local file = support.write(folder .. "/drag.c", plugin)
    local line = "cc -shared -fPIC -DGAIN=%s -I%s %s -o %s"
    support.succeed(line:format(gain, support.quote(include), file, path))
    return path
  end

  local function run(shard, text, library)
    local environment = ("SHARD=%d PLUGIN=%s"):format(shard, library)
    local output, status, place = support.script(text, environment)
    assert.equal(0, status, output)
    return place .. "/part.csv"
  end

  local function warnings(first, second)
    return support.warnings(("lg.read_sweep { %q, %q }"):format(first, second))
  end

  it("join with a warning if an action, what it captures, or a plugin differs", function()
    local library = build(0.1)
    local first = run(1, job, library)
    assert.same({}, warnings(first, run(2, "-- A comment moves the lines.\n" .. job, library)))
    for _, second in ipairs {
      run(2, job:gsub("sign%(2%)", "sign(-2)"), library),
      run(2, job:gsub("math.min", "math.max"), library),
      run(2, job:gsub("limits = 1", "limits = 2"), library),
      run(2, job:gsub("{ 5 }", "{ 0.5 }"), library),
      run(2, job, build(0.2)),
    } do
      assert.matches("may be from different sweeps: their function", warnings(first, second)[1])
    end
  end)

  it("join those of format 1, which say nothing of their code", function()
    local library = build(0.1)
    local text = support.read(run(2, job, library)):gsub("format 2", "format 1")
    text = text:gsub("# line 1\n# code %x+\n", ""):gsub("# end %x+\n", "")
    local old = support.write(folder .. "/old.csv", ("%s# end %s\n"):format(text, digest(text)))
    assert.same({}, warnings(run(1, job, library), old))
  end)
end)

describe("GNU Parallel #once #slow", function()
  it("runs shards on one kernel cache, and resumes one that was killed", function()
    local place = support.folder()
    support.write(place .. "/job.lua", [[
local lg = require "lagrange"
local k, m = tonumber(arg[1]), lg.model()
local x = m:coordinate { name = "x" }
m:lagrangian((lg.ddt(x) ^ 2 - x ^ 2) / 2)
local sweep = m:sweep { over = { { x, lg.linspace(1, 40, 40) } }, measure = { x = x },
                        duration = 1, shard = { k, 4 }, threads = 1, native = true }
local log = assert(io.open("started", "a"))
log:write(k, "\n")
log:close()
if k == 3 and not io.open("killed") then
  os.execute("touch killed; kill -KILL $PPID")
end
sweep:write_csv(("part%d.csv"):format(k))
]])
    local line = "XDG_CACHE_HOME=$PWD/cache PARALLEL_HOME=$PWD/parallel timeout 100 parallel -j 4 "
      .. "--joblog jobs.log --resume-failed -q " .. support.lua .. " job.lua ::: 1 2 3 4"
    local paths = {}
    for k = 1, 4 do
      paths[k] = ("%s/part%d.csv"):format(place, k)
    end
    assert.equal(1, select(2, support.shell(line, place)))
    refuses({ paths[1], paths[2], paths[4] }, "shard 3 of 4 is missing")
    assert.is_nil(io.open(paths[3]))
    support.succeed(line, place)
    assert.equal("1\n2\n3\n3\n4\n", support.succeed("sort started", place))
    local sweep = lg.read_sweep(paths)
    for i = 1, 40 do
      assert.near(i * math.cos(1), sweep:get("x", i), 1e-7)
    end
  end)
end)
