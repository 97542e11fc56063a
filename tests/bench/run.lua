-- Runs the benchmarks: `make bench`, or `make bench BENCH="small grid"` for some.
-- Each tests/bench/NAME_bench.lua returns a function of `bench`, the table below.
local lg = require "lagrange"
local support = require "tests.support"

local baseline = arg[1]
local bench = {}

-- The least processor time of a call, after one call that may compile.
function bench.best(call)
  call()
  local least, began, calls = math.huge, os.clock(), 0
  while calls < 3 or os.clock() - began < 0.3 do
    local before = os.clock()
    call()
    least, calls = math.min(least, os.clock() - before), calls + 1
  end
  return least
end

-- The least processor time of so many calls, for work too long for `best`.
function bench.least_of(count, call)
  local least = math.huge
  for _ = 1, count do
    local began = os.clock()
    call()
    least = math.min(least, os.clock() - began)
  end
  return least
end

-- The same in elapsed time, for work that other processes do.
function bench.least_elapsed(count, call)
  local function now() return tonumber(support.succeed("date +%s.%N")) end
  local least = math.huge
  for _ = 1, count do
    local began = now()
    call()
    least = math.min(least, now() - began)
  end
  return least
end

-- Times `solve(integrator)` at the loosest tolerance, by half decades, at which `miss(result)` is
-- within `goal` twice running; the baseline picks its own likewise. Returns seconds and a remark.
-- The method is dop853 unless it is named.
function bench.to_accuracy(goal, solve, miss, method)
  local make, looser = lg.integrator[method or "dop853"], nil
  for half_decades = method == "radau" and 6 or 10, 32 do
    local tolerance = 10 ^ (-half_decades / 2)
    local accurate = miss(solve(make{ tolerance = tolerance })) <= goal
    if not accurate then
      looser = nil
    elseif not looser then
      looser = tolerance
    else
      local integrator = make{ tolerance = looser }
      return bench.best(function() solve(integrator) end), ("tolerance %.0e"):format(looser)
    end
  end
  error(("no tolerance gave an error within %g"):format(goal))
end

-- The seconds that the hand-written C takes for a workload, then the numbers of its answer.
function bench.by_hand(workload)
  local numbers = {}
  for word in support.succeed(support.quote(baseline) .. " " .. workload):gmatch("%S+") do
    numbers[#numbers + 1] = assert(tonumber(word))
  end
  return (table.unpack or unpack)(numbers)
end

local function duration(seconds)
  for _, unit in ipairs({ { 1e-3, 1e6, "us" }, { 1, 1e3, "ms" } }) do
    if seconds < unit[1] then
      return ("%.3g %s"):format(seconds * unit[2], unit[3])
    end
  end
  return ("%.3g s "):format(seconds)
end

-- The least elapsed seconds of a whole process that runs this source, with an empty kernel cache.
function bench.cold(script)
  -- The interpreter itself, with the paths that this process has, and no wrapper around it.
  local command = support.quote(arg[-1]) .. " -e " .. support.quote(script)
  local least = math.huge
  for _ = 1, 7 do
    local line = ("began=$EPOCHREALTIME; XDG_CACHE_HOME=%s %s && echo $began $EPOCHREALTIME")
      :format(support.quote(support.folder()), command)
    local began, ended = support.succeed("LC_ALL=C bash -c " .. support.quote(line))
      :match("(%S+) (%S+)")
    least = math.min(least, tonumber(ended) - tonumber(began))
  end
  return least
end

-- Prints a line of results. `by_hand`, in seconds, and `remark` are optional.
function bench.report(name, seconds, by_hand, remark)
  local ratio = by_hand and ("%6.3g x %9s by hand"):format(seconds / by_hand, duration(by_hand))
  print(("%-32s %9s  %-26s  %s"):format(name, duration(seconds), ratio or "", remark or ""))
end

local names = { select(2, ...) }
if #names == 0 then
  for i, path in ipairs(support.glob("tests/bench/*_bench.lua")) do
    names[i] = path:match("([^/]+)_bench%.lua$")
  end
end

io.stdout:setvbuf("line")
local failed = false
for _, name in ipairs(names) do
  print("== " .. name)
  local ok, message = pcall(function() dofile("tests/bench/" .. name .. "_bench.lua")(bench) end)
  if not ok then
    print("failed: " .. tostring(message))
    failed = true
  end
  collectgarbage()
end
os.exit(failed and 1 or 0)
