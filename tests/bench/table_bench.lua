-- Reading 57 MB of measurements, each time in a process of its own, beside awk adding them up.
-- The goal is 2 s and 250 MB. Then writing a million rows.
local lg = require "lagrange"
local support = require "tests.support"

local BYTES, GOAL_MEGABYTES = 57e6, 250

local READER = [[
local lg, began = require "lagrange", os.clock()
local data = lg.read_csv(arg[1])
local peak = io.open("/proc/self/status"):read("*a"):match("VmHWM:%s*(%d+)")
print(os.clock() - began, peak * 1024 / 1e6, #data.t)]]

local shapes = {
  { "3 columns of 17 digits", "t,x,y\n", "%.17g,%.17g,%.17g\n", "," },
  { "6 columns of 6 decimals", "t,a,b,c,d,e\n", ("%.6f,"):rep(5) .. "%.6f\n", "," },
  { "Latin-1, CRLF and 1,5", "t;\176C;b;c\r\n", ("%.5f;"):rep(3) .. "%.5f\r\n", ";" },
}

-- Returns the number of rows.
local function write_file(path, header, format, separator)
  local lines = {}
  for i = 1, 1000 do
    lines[i] = format:format(i / 7, math.sin(i), math.cos(i), math.sin(2 * i), 1 / i, math.sqrt(i))
  end
  local block = table.concat(lines):gsub("%.", separator == ";" and "," or ".")
  local blocks = math.ceil(BYTES / #block)
  support.write(path, header .. block:rep(blocks))
  return 1000 * blocks
end

local function time_awk(folder, separator)
  local sum = "'{ for (j = 1; j <= NF; j++) s += $j }'"
  local times = support.succeed(("awk -F'%s' %s in.csv; times"):format(separator, sum), folder)
  local user, system = times:match("\n0m([%d.]+)s 0m([%d.]+)s")
  return user + system
end

return function(bench)
  local folder = support.folder()
  support.write(folder .. "/read.lua", READER)
  for _, shape in ipairs(shapes) do
    local rows = write_file(folder .. "/in.csv", shape[2], shape[3], shape[4])
    local seconds, megabytes, count =
      support.succeed(support.lua .. " read.lua in.csv", folder):match("(%S+)%s+(%S+)%s+(%S+)")
    assert(tonumber(count) == rows and tonumber(megabytes) <= GOAL_MEGABYTES, megabytes .. " MB")
    bench.report(shape[1], tonumber(seconds), time_awk(folder, shape[4]),
      ("awk; 57 MB read in %.0f MB"):format(megabytes))
  end
  local values, began = lg.linspace(0, math.pi, 1e6), os.clock()
  lg.write_table(folder .. "/out.csv", { values, values })
  bench.report("writing 2 columns of 1e6", os.clock() - began)
end
