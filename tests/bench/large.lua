-- Measures one large model for scale_bench.lua: `large.lua KIND SIZE`.
local lg = require "lagrange"
local models = require "tests.bench.models"

-- Each returns a name, the model, and its number of joints.
local kinds = {}

function kinds.chain(n)
  return ("chain of %d rods"):format(n), models.pendulum_of_rods(n, 0.5), n
end

-- A square net in space, hung by its upper edge at a slant.
function kinds.cloth(n)
  local m, above = lg.model{ gravity = { 0, 0, -models.g } }, {}
  for row = 1, n do
    local left
    for column = 1, n do
      local knot = m:particle{ mass = 1, position = { column, 0.6 * row, -0.8 * row } }
      m:rod{ above[column] or { column, 0, 0 }, knot }
      if left then m:rod{ left, knot } end
      above[column], left = knot, knot
    end
  end
  return ("cloth of %d x %d"):format(n, n), m, 2 * n * n - n
end

-- A spinning wheel with a weight on a rod at each place of its rim.
function kinds.hub(n)
  local m = lg.model{ gravity = { 0, -models.g } }
  local wheel = m:body{ mass = 100, inertia = 50, angular_velocity = 3 }
  m:revolute{ { 0, 0 }, wheel }
  for i = 1, n do
    local spoke = lg.vec(math.cos(2 * math.pi * i / n), math.sin(2 * math.pi * i / n))
    m:rod{ wheel:point(spoke), m:particle{ mass = 0.1, position = 2 * spoke } }
  end
  return ("hub with %d rods"):format(n), m, n
end

-- Bars on ball joints, released level.
function kinds.spatial(n)
  local m, above = lg.model{ gravity = { 0, 0, -models.g } }, { 0, 0, 0 }
  for i = 1, n do
    local bar = m:body{ mass = 1, inertia = { 0.01, 0.09, 0.1 }, position = { i - 0.5, 0, 0 } }
    m:spherical{ above, bar:point{ -0.5, 0, 0 } }
    above = bar:point{ 0.5, 0, 0 }
  end
  return ("chain of %d spatial bodies"):format(n), m, n
end

local function peak_bytes()
  local status = assert(io.open("/proc/self/status"))
  local kilobytes = status:read("*a"):match("VmHWM:%s*(%d+)")
  status:close()
  return 1024 * kilobytes
end

local STEP, idle = 1e-4, peak_bytes()
local name, m, joints = kinds[arg[1]](tonumber(arg[2]))
local function seconds_of(steps, native)
  local before = os.clock()
  m:run{ duration = steps * STEP, samples = 2, native = native,
         integrator = lg.integrator.rk4{ step = STEP } }
  return os.clock() - before
end

seconds_of(1, false)
local set_up, bytes = os.clock(), peak_bytes() - idle
local steps = math.max(5, math.floor(1 / (seconds_of(2, true) + seconds_of(2, true))))
-- The difference leaves out the start of a run, and so needs the least of several timings.
local short, long = math.huge, math.huge
for _ = 1, 3 do
  short = math.min(short, seconds_of(steps, true))
  long = math.min(long, seconds_of(3 * steps, true))
end
local step = (long - short) / (2 * steps)
print(("%s\t%g %g %.0f %d"):format(name, set_up, step, bytes, joints))
