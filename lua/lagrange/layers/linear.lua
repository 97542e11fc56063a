-- A linear model as a layer: the magnitude of its frequency response or, with `phase`, the phase.
local check = require "lagrange.check"
local columns = require "lagrange.columns"
local core = require "lagrange.core"
local layers = require "lagrange.plot.layers"

local is = check.is
local atan2 = math.atan2 or math.atan ---@diagnostic disable-line: deprecated

-- The grid starts with so many intervals. One is halved while a response at its middle is further
-- than BEND from the mean of its ends, in nepers and radians, down to FINEST of the axis.
local INTERVALS, BEND, FINEST = 60, 0.01, 5e-4

-- A channel this many nepers below the strongest (280 dB), at every frequency, is rounding error.
local ROUNDING = math.log(1e14)

---@class lagrange.BodePoint
---@field omega number
---@field size number[] by channel: the logarithm of the magnitude; NaN at a pole or a zero
---@field angle number[] by channel

---The angle that differs by whole turns and is nearest to `near`.
---@param angle number
---@param near number
---@return number
local function unwrapped(angle, near)
  return angle - 2 * math.pi * math.floor((angle - near) / (2 * math.pi) + 0.5)
end

---The eigenvalues other than zero, as rates in continuous time.
---@param linear lagrange.Linear
---@return { size: number, re: number, im: number }[]
local function poles_of(linear)
  local poles, step = {}, linear.step
  for _, value in ipairs(linear.eigenvalues) do
    local re, im = value.re, value.im
    if step then -- rounding scatters a multiple eigenvalue 1
      local is_free = math.abs(re - 1) + math.abs(im) < 1e-6
      re, im = is_free and 0 or math.log(re * re + im * im) / 2 / step, atan2(im, re) / step
      im = is_free and 0 or im
    end
    local size = math.sqrt(re * re + im * im)
    poles[#poles + 1] = size > 0 and size < math.huge and { size = size, re = re, im = im } or nil
  end
  return poles
end

---The frequencies to draw. By default they reach a decade past the poles, or to Nyquist's.
---@param linear lagrange.Linear
---@param entry table
---@param context lagrange.LayerContext
---@return number from
---@return number to
local function range_of(linear, entry, context)
  local low, high, range = math.huge, 0, context.panel.xrange or {}
  for _, pole in ipairs(poles_of(linear)) do
    low, high = math.min(low, pole.size), math.max(high, pole.size)
  end
  low, high = high > 0 and low or 1, high > 0 and high or 1
  local from, to = entry.from or range[1], entry.to or range[2]
  local nyquist = linear.step and math.pi / linear.step
  to = to or nyquist or math.max(10 * high, 100 * (from or 0))
  from = from or math.min(low / 10, to / 100)
  if not (from > 0 and from < to) then
    check.fail("%s: the frequencies must rise from above 0, not from %g to %g", context.caller,
      from, to)
  end
  return from, to
end

---An even grid in the logarithm, and each damped resonance, which might hide between its points.
---@param linear lagrange.Linear
---@param from number
---@param to number
---@return number[]
local function first_grid(linear, from, to)
  local grid, span = { to }, math.log(to) - math.log(from)
  for k = 0, INTERVALS - 1 do -- off the round numbers, at which undamped poles often lie
    grid[#grid + 1] = k == 0 and from or math.exp(math.log(from) + span * (k + 0.1) / INTERVALS)
  end
  for _, pole in ipairs(poles_of(linear)) do
    local width = math.abs(pole.re)
    local is_damped = width > 1e-9 * pole.im
    width = is_damped and width or 1e-4 * pole.im
    for side = -1, 1, is_damped and 1 or 2 do
      local omega = pole.im + side * width
      grid[#grid + 1] = pole.im > 0 and omega > from and omega < to and omega or nil
    end
  end
  table.sort(grid)
  return grid
end

---@param a lagrange.BodePoint
---@param middle lagrange.BodePoint
---@param b lagrange.BodePoint
---@return boolean
local function bends(a, middle, b)
  for k, angle in ipairs(middle.angle) do
    local turn = unwrapped(a.angle[k], angle) + unwrapped(b.angle[k], angle) - 2 * angle
    if math.abs(a.size[k] + b.size[k] - 2 * middle.size[k]) + math.abs(turn) > 2 * BEND then
      return true
    end
  end
  return false
end

---@param job table the linear model, its channels, the range and the caller
---@return lagrange.BodePoint[]
local function trace(job)
  local function point_at(omega)
    local rows = check.call(job.caller, core.internal.response, job.linear, omega)
    local point = { omega = omega, size = {}, angle = {} }
    for k, channel in ipairs(job.channels) do
      local value = rows[channel[1]][channel[2]]
      local size = math.log(value.re ^ 2 + value.im ^ 2) / 2
      local is_drawn = check.is_finite(size)
      point.size[k] = is_drawn and size or 0 / 0
      point.angle[k] = is_drawn and atan2(value.im, value.re) or 0 / 0
    end
    return point
  end
  local points, finest = {}, math.exp(FINEST * (math.log(job.to) - math.log(job.from)))
  local function reach(b)
    local a = points[#points]
    local is_wide = a and b.omega > finest * a.omega
    local middle = is_wide and point_at(math.sqrt(a.omega) * math.sqrt(b.omega))
    if middle and bends(a, middle, b) then
      reach(middle)
      reach(b)
    else
      points[#points + 1] = middle or nil
      points[#points + 1] = b
    end
  end
  for _, omega in ipairs(first_grid(job.linear, job.from, job.to)) do
    reach(point_at(omega))
  end
  return points
end

---A channel's phase in degrees, with no jumps of a whole turn. It starts a quarter turn behind for
---each integrator. Half a turn at once is a lag at an undamped pole, and a lead at a zero.
---@param points lagrange.BodePoint[]
---@param k integer
---@return number[]
local function phases(points, k)
  local first, second = points[1], points[2]
  local slope = (second.size[k] - first.size[k]) / math.log(second.omega / first.omega)
  local list, last = {}, (slope == slope and math.floor(slope + 0.5) or 0) * math.pi / 2 - 0.5
  for i, point in ipairs(points) do
    local angle = unwrapped(point.angle[k], last)
    if i > 1 and math.abs(angle - last) > math.pi - 0.1 then
      local around = points[math.max(i - 4, 1)].size[k] + points[math.min(i + 3, #points)].size[k]
      local is_pole = points[i - 1].size[k] + point.size[k] > around
      angle = unwrapped(angle, last + (is_pole and -math.pi or math.pi))
    end
    list[i], last = math.deg(angle), angle == angle and angle or last
  end
  return list
end

---The channels that rise above rounding error somewhere, as a set.
---@param points lagrange.BodePoint[]
---@return table<integer, boolean>
local function responding(points)
  local found = {}
  for _, point in ipairs(points) do
    local strongest = -math.huge
    for _, size in ipairs(point.size) do
      strongest = size > strongest and size or strongest
    end
    for k, size in ipairs(point.size) do
      found[k] = found[k] or size > strongest - ROUNDING or nil
    end
  end
  return found
end

---Fills the series. The magnitude and the phase of one model share their points.
---@param jobs table[]
local function finish(_, jobs)
  local traced = {}
  for _, job in ipairs(jobs) do
    traced[job.linear] = traced[job.linear] or {}
    local known = traced[job.linear]
    local key = ("%a %a %d %d %d"):format(job.from, job.to, #job.channels, job.channels[1][1],
      job.channels[1][2])
    known[key] = known[key] or trace(job)
    local responds = responding(known[key])
    if not next(responds) and job.caller == "linear:bode" then
      check.fail("%s: the response is zero: the input does not move the output at the initial "
        .. "state and time 0", job.caller)
    end
    for k, series in ipairs(job.list) do
      series.y = job.phase and phases(known[key], k) or {}
      for i, point in ipairs(known[key]) do
        series.x[i], series.y[i] = point.omega, series.y[i] or point.size[k] * 20 / math.log(10)
        series.y[i] = responds[k] and series.y[i] or 0 / 0
      end
      if not (responds[k] or series.labelled) then
        series.label = series.label .. " (negligible)"
      end
    end
  end
end

---The pairs { output, input } to draw.
---@param linear lagrange.Linear
---@param entry table
---@param caller string
---@param omega number
---@return integer[][]
local function channels_of(linear, entry, caller, omega)
  local rows, chosen = check.call(caller, core.internal.response, linear, omega), entry.channel
  if chosen and not (rows[chosen[1]] and rows[chosen[1]][chosen[2]]) then
    check.fail("%s: 'channel' is { output, input }, and the model's last is { %d, %d }", caller,
      #rows, #rows[1])
  end
  local channels = { chosen }
  for i, row in ipairs(chosen and {} or rows) do
    for k in ipairs(row) do
      channels[#channels + 1] = { i, k }
    end
  end
  return channels
end

---@type lagrange.Layer
return {
  rules = { from = is.positive, to = is.positive, phase = is.boolean, channel = is.pair },
  series = function(linear, entry, context)
    local function name(list, i)
      local e = type(list) == "table" and list[i]
      return check.type(e) == "expression" and columns.name(e, context.latex) or tostring(i)
    end
    local job = { linear = linear, caller = context.caller, phase = entry.phase, list = {} }
    job.channels = channels_of(linear, entry, context.caller, 1)
    job.from, job.to = range_of(linear, entry, context)
    for k, channel in ipairs(job.channels) do
      job.list[k] = {
        x = {},
        y = {},
        label = name(linear.outputs, channel[1]) .. " / " .. name(linear.inputs, channel[2]),
        xname = "angular frequency",
        yname = entry.phase and "phase (degrees)" or "magnitude (dB)",
        xlog = true,
        tight = true,
      }
    end
    layers.later(context, finish, job)
    return job.list
  end,
}
