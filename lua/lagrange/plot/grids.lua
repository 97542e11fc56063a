-- Series over two axes: colour maps, level lines and fields of arrows.
local axes = require "lagrange.plot.axis"
local check = require "lagrange.check"
local contours = require "lagrange.plot.contours"
local Script = require "lagrange.plot.script"
local style = require "lagrange.plot.style"
local text = require "lagrange.text"

local M = {}

local LEVELS, MOST_CATEGORIES, MOST_NUMBERED = 12, 7, 9

-- Stops of the viridis colour map (van der Walt and Smith), which also reads in grey.
local VIRIDIS = { "#440154", "#414487", "#2A788E", "#22A884", "#7AD151", "#FDE725" }
-- Lines leave out its yellow, which is too faint on white.
local LINE_COLORS = { "#440154", "#414487", "#2A788E", "#22A884", "#7AD151" }

---@class lagrange.Grid
---@field xs number[] rising
---@field ys number[] rising
---@field values number[] row by row, x running fastest
---@field second? number[] of a field, the components along y
---@field name? string of the values
---@field smooth? boolean it samples a function, whose whole values are no categories
---@field levels? integer|number[]
---@field categories? boolean|table<number, string>
---@field log? boolean
---@field range? number[]

---The edges of the cells about rising values, and whether the cells are equal.
---@param values number[]
---@param log? boolean
---@return number[]
---@return boolean
local function edges_of(values, log)
  local count, even = #values, not log and #values > 1
  if count == 1 then
    return log and { values[1] / 2, values[1] * 2 } or { values[1] - 0.5, values[1] + 0.5 }, false
  end
  local function halfway(from, to, sign)
    return log and from * (to / from) ^ (sign / 2) or from + sign * (to - from) / 2
  end
  local edges = { halfway(values[1], values[2], -1) }
  for i = 1, count do
    edges[i + 1] = halfway(values[i], values[i + 1] or values[i - 1], i < count and 1 or -1)
    local first = edges[2] - edges[1]
    even = even and math.abs(edges[i + 1] - edges[i] - first) < 1e-6 * first
  end
  return edges, even
end

---Gives a series the corners of its grid as x and y, for the axes to fit.
---@param series lagrange.Series
---@param options table the panel's
function M.bound(series, options)
  local grid = assert(series.grid)
  for name, values in pairs { x = grid.xs, y = grid.ys } do
    local ends = series.style == "contour" and values or edges_of(values, options[name .. "log"])
    series[name] = { ends[1], ends[#ends] }
  end
end

---The distinct values of a map of categories, rising; nil if it is none. Unless the script says,
---categories are a few whole numbers that each fill many cells.
---@param caller string
---@param grid lagrange.Grid
---@return number[]?
local function categories_of(caller, grid)
  local asked = grid.categories
  if asked == false or not asked and (grid.smooth or grid.log or grid.range or grid.levels) then
    return nil
  end
  local seen, found = {}, {}
  for _, value in ipairs(grid.values) do
    if value == value and not seen[value] then
      seen[value], found[#found + 1] = true, value
      if not asked and (value % 1 ~= 0 or #found > math.min(MOST_CATEGORIES, #grid.values / 4)) then
        return nil
      elseif #found > #style.categories then
        check.fail("%s: a map has colours for at most %d categories", caller, #style.categories)
      end
    end
  end
  table.sort(found)
  return #found > 0 and found or nil
end

---@param value number
---@return string
local function name_of(value)
  return (text.number("%g", value):gsub("^%-", "−"))
end

---A bar with a band of one length between each two levels, and the values as places along it.
---What is beyond the levels is left blank.
---@param caller string
---@param grid lagrange.Grid
---@return lagrange.Axis
---@return number[]
local function bands_of(caller, grid)
  local levels, values = check.merge(grid.levels --[[@as table]]), {}
  table.sort(levels)
  if #levels < 2 then
    check.fail("%s: the 'levels' of a map are the edges of its bands, so it needs two", caller)
  end
  local bar = axes.span(caller, "cb", { 0, #levels - 1 }, grid.name)
  bar.names, bar.colors, bar.steps = {}, VIRIDIS, #levels > 2 and #levels - 1 or nil
  for i = 1, #levels, math.ceil(#levels / MOST_NUMBERED) do
    bar.names[#bar.names + 1] = { i - 1, name_of(levels[i]) }
  end
  for k, value in ipairs(grid.values) do
    local band = 1
    while band < #levels - 1 and value >= levels[band + 1] do
      band = band + 1
    end
    values[k] = value >= levels[1] and value <= levels[#levels] and band - 0.5 or 0 / 0
  end
  return bar, values
end

---The colour bar of a map, and its values along that.
---@param caller string
---@param grid lagrange.Grid
---@return lagrange.Axis
---@return number[]
local function scale_of(caller, grid)
  local categories, values, index = categories_of(caller, grid), {}, {}
  local bar
  if categories then
    bar = axes.span(caller, "cb", { 0.5, #categories + 0.5 }, grid.name)
    bar.names, bar.colors, bar.steps = {}, {}, #categories > 1 and #categories or nil
    bar.distinct = true
    for i, value in ipairs(categories) do
      local name = type(grid.categories) == "table" and grid.categories[value]
      index[value], bar.colors[i] = i, style.categories[i]
      bar.names[i] = { i, tostring(name or name_of(value)) }
    end
  elseif type(grid.levels) == "table" then
    return bands_of(caller, grid)
  else
    bar = axes.fit(caller, {
      name = "cb",
      arrays = { grid.values },
      margin = 0,
      range = grid.range,
      log = grid.log,
      label = grid.name,
    })
    bar.colors, bar.steps = VIRIDIS, tonumber(grid.levels)
    axes.factor(bar)
  end
  for k, value in ipairs(grid.values) do
    values[k] = index[value] or grid.log and value <= 0 and 0 / 0 or value
  end
  return bar, values
end

local painters = {}

---An even grid goes as an image, and any other as one rectangle a cell.
function painters.map(caller, series, frame)
  local grid, x, y = series.grid, frame.x, frame.y
  local bar, values = scale_of(caller, grid)
  local across, even_across = edges_of(grid.xs, x.log)
  local up, even_up = edges_of(grid.ys, y.log)
  local even = even_across and even_up
  local columns = even and { {}, {} } or { {}, {}, {}, {}, {}, {} }
  for k = 1, #values do
    local i, j = (k - 1) % #grid.xs + 1, math.floor((k - 1) / #grid.xs) + 1
    local cell = { grid.xs[i], grid.ys[j], across[i], across[i + 1], up[j], up[j + 1] }
    for c, column in ipairs(columns) do
      column[k] = cell[c]
    end
  end
  columns[#columns + 1], frame.cb = values, bar
  return {
    columns = columns,
    using = axes.using(even and { x, y, bar } or { x, y, x, x, y, y, bar }),
    style = even and "image" or "boxxyerror fillcolor palette fillstyle solid 1 border",
  }
end

---Round levels among the bulk of the values, so that a pole does not take them all.
---@param grid lagrange.Grid
---@return number[]
local function choose_levels(grid)
  local given, values, levels = grid.range or grid.values, {}, {}
  for k = 1, #given, #given > 5000 and 7 or 1 do
    local value = grid.log and math.log(given[k], 10) or given[k]
    values[#values + 1] = check.is_finite(value) and value or nil
  end
  table.sort(values)
  local low, high = values[math.ceil(0.02 * #values)], values[math.ceil(0.98 * #values)]
  if not low or low == high then
    return levels
  end
  local count = grid.levels --[[@as integer?]]
  local step = count and (high - low) / count or axes.round_step((high - low) / LEVELS / 1.5)
  local first = count and low + step / 2 or math.ceil(low / step) * step
  for k = 0, math.floor((high - first) / step) do
    levels[k + 1] = grid.log and 10 ^ (first + k * step) or first + k * step
  end
  return levels
end

---Several levels are coloured by value, unless the series has a colour or the bar is taken.
function painters.contour(caller, series, frame, index)
  local grid, x, y, z = series.grid, {}, {}, {}
  local levels = type(grid.levels) == "table" and grid.levels or choose_levels(grid)
  for _, level in ipairs(levels) do
    for _, line in ipairs(contours.lines(grid.xs, grid.ys, grid.values, level)) do
      line[#line + 1] = { line[#line][1], 0 / 0 }
      for _, place in ipairs(line) do
        x[#x + 1], y[#y + 1], z[#z + 1] = place[1], place[2], level
      end
    end
  end
  if #levels < 2 or series.color or frame.cb then
    local look = { color = series.color, width = series.width or #levels > 1 and 0.5 or 1 }
    local using = axes.using { frame.x, frame.y }
    return { columns = { x, y }, using = using, style = style.clause(look, index) }, true
  end
  frame.cb = axes.fit(caller, { name = "cb", arrays = { levels }, margin = 0, log = grid.log })
  frame.cb.colors, frame.cb.label = LINE_COLORS, grid.name
  axes.factor(frame.cb)
  return {
    columns = { x, y, z },
    using = axes.using { frame.x, frame.y, frame.cb },
    style = Script.format("lines lc palette lw %s", 1.1 * (series.width or 1)),
  }
end

---Arrows point along the flow as the page shows it. Their length grows as the root of its speed.
function painters.field(_, series, frame)
  local grid, x, y, flows, speeds = series.grid, frame.x, frame.y, {}, {}
  local width, columns = #grid.xs, { {}, {}, {}, {} }
  for k = 1, #grid.values do
    local at_x, at_y = grid.xs[(k - 1) % width + 1], grid.ys[math.floor((k - 1) / width) + 1]
    local u = grid.values[k] * axes.slope(x, at_x) * width
    local v = grid.second[k] * axes.slope(y, at_y) * #grid.ys
    local speed = math.sqrt(u * u + v * v)
    if speed > 0 and speed < math.huge then
      flows[#flows + 1], speeds[#speeds + 1] = { at_x, at_y, u / speed, v / speed, speed }, speed
    end
  end
  table.sort(speeds)
  for k, flow in ipairs(flows) do
    local length = 0.75 * math.sqrt(math.min(flow[5] / speeds[math.ceil(0.9 * #speeds)], 1))
    local dx = length * flow[3] / width / axes.slope(x, flow[1])
    local dy = length * flow[4] / #grid.ys / axes.slope(y, flow[2])
    columns[1][k], columns[2][k] = flow[1] - dx / 2, flow[2] - dy / 2
    columns[3][k], columns[4][k] = dx, dy
  end
  return {
    columns = columns,
    using = axes.using({ x, y, x, y }, 3),
    style = Script.format(
      "vectors filled size character 0.55,20 fixed lc rgb '%s' lw %s",
      style.color({ color = series.color or "#909090" }, 1),
      0.9 * (series.width or 1)
    ),
  },
    true
end

---What draws a series. It may give the frame a colour bar.
---@param caller string
---@param series lagrange.Series
---@param frame lagrange.Frame
---@param index integer of its colour
---@return lagrange.Element
---@return boolean? keyed whether the legend can show it
function M.element(caller, series, frame, index)
  return painters[series.style](caller, series, frame, index)
end

return M
