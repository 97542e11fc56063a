-- One axis of a panel: its range, round tick marks and label.
local check = require "lagrange.check"
local system = require("lagrange.core").internal
local text = require "lagrange.text"

local M = {}

-- Below this spread, relative to the values, tick labels grow long and then all read the same.
local OFFSET_SPREAD = 1e-4

---@class lagrange.Axis
---@field low number
---@field high number
---@field offset number subtracted from the data, and named in the label
---@field power integer the tick labels are in units of ten to this power
---@field log? boolean
---@field label? string

---The least and greatest value that can be drawn, if there is one.
---@param arrays (number[]|lagrange.Buffer)[]
---@param log? boolean
---@return number? low
---@return number? high
function M.extent(arrays, log)
  local low, high
  for _, array in ipairs(arrays) do
    local least, greatest = system.extent(array, log)
    if least then
      low, high = math.min(low or least, least), math.max(high or greatest, greatest)
    end
  end
  return low, high
end

---The least of 1, 2 and 5 times a power of ten that is no less than `least`.
---@param least number
---@return number
local function round_step(least)
  local power = 10 ^ math.floor(math.log(least, 10))
  for _, factor in ipairs { 1, 2, 5 } do
    if factor * power >= least * (1 - 1e-9) then
      return factor * power
    end
  end
  return 10 * power
end

---The number of fewest digits near an interval.
---@param low number
---@param high number
---@return number
local function round_offset(low, high)
  local middle = (low + high) / 2
  for digits = 1, 16 do
    local rounded = tonumber(text.number("%." .. digits .. "g", middle)) or middle
    if math.abs(rounded - middle) <= 5 * (high - low) then
      return rounded
    end
  end
  return middle
end

---@class lagrange.AxisRequest
---@field name string "x", "y" or "cb"
---@field arrays (number[]|lagrange.Buffer)[] the data along it
---@field range? number[]
---@field log? boolean
---@field label? string
---@field margin number room beyond the data, as a share of their extent

---@param caller string
---@param name string
---@param axis lagrange.Axis
---@return lagrange.Axis
local function check_width(caller, name, axis)
  if math.abs(axis.high - axis.low) == math.huge then
    check.fail("%s: the values along %s are too large to draw; scale them down", caller, name)
  end
  return axis
end

---An axis over a given range.
---@param caller string
---@param name string
---@param range number[]
---@param label? string
---@param log? boolean
---@return lagrange.Axis
function M.span(caller, name, range, label, log)
  if range[1] == range[2] or log and math.min(range[1], range[2]) <= 0 then
    check.fail(
      "%s: the range of %s needs two different numbers, positive on a log axis",
      caller,
      name
    )
  end
  local axis = { low = range[1], high = range[2], label = label, log = log, offset = 0, power = 0 }
  return check_width(caller, name, axis)
end

---An axis that holds its data, unless it has a range.
---@param caller string
---@param request lagrange.AxisRequest
---@return lagrange.Axis
function M.fit(caller, request)
  if request.range then
    return M.span(caller, request.name, request.range, request.label, request.log)
  end
  local axis = { log = request.log, label = request.label, offset = 0, power = 0 }
  local low, high = M.extent(request.arrays, request.log)
  if not (low and high) then
    check.fail(
      "%s: nothing to draw: no value of %s is a %s number",
      caller,
      request.label and "'" .. request.label .. "'" or request.name,
      request.log and "positive" or "finite"
    )
  end
  ---@cast low number
  ---@cast high number
  if request.log then
    local factor = high / low < 1.001 and 2 or (high / low) ^ request.margin
    factor = math.min(factor, 10)
    axis.low, axis.high = low / factor, high * factor
    return check_width(caller, request.name, axis)
  end
  if low < high and high - low < OFFSET_SPREAD * math.abs(low) then
    axis.offset = round_offset(low, high)
    low, high = low - axis.offset, high - axis.offset
  end
  local margin = high > low and (high - low) * request.margin
    or low ~= 0 and math.abs(low) / 10
    or 1
  axis.low, axis.high = low - margin, high + margin
  return check_width(caller, request.name, axis)
end

---@param script lagrange.Script
---@param name string
---@param axis lagrange.Axis
---@param ticks number the most that fit
---@return integer width of the longest tick label, in characters
local function write_ticks(script, name, axis, ticks)
  local format = script.canvas.format
  local plain, math_mode = format == "txt", format == "tex" and "$%s$" or "%s"
  local unit = 10 ^ axis.power
  local low, high = math.min(axis.low, axis.high) / unit, math.max(axis.low, axis.high) / unit
  local decades = axis.log and math.log(high, 10) - math.log(low, 10) or 0
  local width = 5
  local numbers = plain and "%g" or math_mode:format("%h")
  if decades >= 2 then
    script:add("set %stics %s logscale", name, 10 ^ math.ceil(decades / ticks))
    numbers = plain and "%g" or math_mode:format("10^{%L}")
  elseif decades >= 0.7 then
    local marks = {}
    for power = math.floor(math.log(low, 10)), math.ceil(math.log(high, 10)) do
      marks[#marks + 1] = ("1e%d, 2e%d, 5e%d"):format(power, power, power)
    end
    script:add("set %stics (%s)", name, table.concat(marks, ", "))
  else
    local step = round_step((high - low) / ticks)
    local places = math.max(0, -math.floor(math.log(step, 10) + 1e-9))
    local fixed = ("%%.%df"):format(math.min(places, 20))
    width = math.max(#fixed:format(low), #fixed:format(high))
    script:add("set %stics %s %s", name, step, axis.log and "nologscale" or "")
  end
  script:add("set format %s '%s'", name, numbers)
  return width
end

---Moves a large or small power of ten from the tick labels to the axis label.
---@param axis lagrange.Axis
function M.factor(axis)
  local power = math.floor(math.log(math.max(math.abs(axis.low), math.abs(axis.high)), 10))
  axis.power = not axis.log and (power < -3 or power > 4) and math.max(power, -300) or 0
end

local superscripts = { ["-"] = "⁻", ["0"] = "⁰", ["1"] = "¹", ["2"] = "²", ["3"] = "³", ["4"] = "⁴",
  ["5"] = "⁵", ["6"] = "⁶", ["7"] = "⁷", ["8"] = "⁸", ["9"] = "⁹" }

---The label, with what was taken out of the tick labels.
---@param script lagrange.Script
---@param name string
---@param axis lagrange.Axis
---@return string quoted
local function full_label(script, name, axis)
  local label, suffix = tostring(axis.label or ""), ""
  if axis.offset ~= 0 then
    label = ("%s %s %s"):format(
      axis.label or name,
      axis.offset > 0 and "−" or "+",
      system.format_number(math.abs(axis.offset))
    )
  end
  if axis.power ~= 0 then
    local power = ("%d"):format(axis.power)
    suffix = script.canvas.format == "tex" and " ($\\times 10^{" .. power .. "}$)"
      or script.canvas.format == "txt" and " (x 1e" .. power .. ")"
      or " (×10" .. power:gsub(".", superscripts) .. ")"
  end
  return script:text(label, suffix)
end

---@param script lagrange.Script
---@param name string
---@param axis lagrange.Axis
---@param ticks number the most tick marks that fit
---@return integer width of the longest tick label, in characters
function M.write(script, name, axis, ticks)
  script:add("%s logscale %s", axis.log and "set" or "unset", name)
  script:add("set %srange [%s:%s]", name, axis.low / 10 ^ axis.power, axis.high / 10 ^ axis.power)
  script:add("set %slabel %s noenhanced", name, full_label(script, name, axis))
  return write_ticks(script, name, axis, math.max(ticks, 4))
end

---The entry of gnuplot's `using` that reads a column along this axis.
---@param axis lagrange.Axis
---@param column integer
---@param lengths? boolean the column holds lengths, which have no offset
---@return string
function M.using(axis, column, lengths)
  local offset = lengths and 0 or axis.offset
  if offset == 0 and axis.power == 0 then
    return tostring(column)
  end
  return ("(($%d-(%s))*1e%d)"):format(column, text.number("%.16e", offset), -axis.power)
end

return M
