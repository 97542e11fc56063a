-- The three axes of a picture of space: the far walls of a box, with numbers along its edges.
local axes = require "lagrange.plot.axis"
local geometry = require "lagrange.draw.geometry"
local text = require "lagrange.text"

local NAMES = { "x", "y", "z" }

---@class lagrange.Cage
---@field axes lagrange.Axis[]
---@field sizes number[] the length of each edge, in the units of the page
---@field camera lagrange.Camera
---@field private equal? boolean
---@field private far integer[] along each axis, the end that is away from the eye: 0 or 1
local Cage = {}
Cage.__index = Cage

---@param list lagrange.Axis[]
---@param camera lagrange.Camera
---@param equal? boolean lengths are true; else each axis fills its edge
---@return lagrange.Cage
function Cage.new(list, camera, equal)
  local sizes, far = { 1, 1, 0.8 }, {}
  for a, axis in ipairs(list) do
    sizes[a], far[a] = equal and axis.high - axis.low or sizes[a], camera.eye[a] < 0 and 1 or 0
  end
  local cage = { axes = list, sizes = sizes, camera = camera, far = far, equal = equal }
  return setmetatable(cage, Cage)
end

---The place on the page of a point, which is given by its share of the way along each axis.
---@param shares any[]
---@return any[]
function Cage:place(shares)
  local point = {}
  for a, axis in ipairs(self.axes) do
    point[a] = shares[a] * self.sizes[a] + (self.equal and axis.low or 0)
  end
  return { self.camera:project(point[1], point[2], point[3]) }
end

---The least and the greatest place of its corners, across and up.
---@return number[] across
---@return number[] up
function Cage:bounds()
  local xs, ys = {}, {}
  for k = 0, 7 do
    local place = self:place { k % 2, math.floor(k / 2) % 2, math.floor(k / 4) }
    xs[k + 1], ys[k + 1] = place[1], place[2]
  end
  return { axes.extent { xs } }, { axes.extent { ys } }
end

---The edge that carries an axis' numbers, as a corner on it, and the axis along which they stand
---out. Those of x and y lie on the near sides of the floor, and that of z is the leftmost.
---@param a integer
---@return number[] corner
---@return integer outward
function Cage:ruler(a)
  local far, outward = self.far, 3 - a
  if a == 3 then
    local left = self:place { 1 - far[1], far[2], 0 }[1] < self:place { far[1], 1 - far[2], 0 }[1]
    outward = left and 1 or 2
  end
  local corner = { far[1], far[2], far[3] }
  corner[outward] = 1 - far[outward]
  return corner, outward
end

---@param corner number[]
---@param a integer
---@param share number
---@return number[]
local function moved(corner, a, share)
  local point = { corner[1], corner[2], corner[3] }
  point[a] = share
  return point
end

---Rules the walls across one axis, and numbers it.
---@param script lagrange.Script
---@param a integer
---@param line number the height of a line of text, in the units of the page
---@param rules number[][]
---@param edges number[][]
function Cage:write_axis(script, a, line, rules, edges)
  local axis, far, b, c = self.axes[a], self.far, a % 3 + 1, (a + 1) % 3 + 1
  local corner, outward = self:ruler(a)
  local from, to = self:place(moved(corner, a, 0)), self:place(moved(corner, a, 1))
  local length = math.sqrt((to[1] - from[1]) ^ 2 + (to[2] - from[2]) ^ 2)
  if length < 1.5 * line then -- it is seen end on
    return
  end
  local inner = self:place(moved(moved(corner, a, 0), outward, far[outward]))
  local dx, dy = (to[2] - from[2]) / length, (from[1] - to[1]) / length
  local side = dx * (from[1] - inner[1]) + dy * (from[2] - inner[2])
  side = math.abs(side) > 1e-6 * length and side or -dx - dy
  dx, dy = side < 0 and -dx or dx, side < 0 and -dy or dy
  local function write_label(words, place, distance, options)
    local x, y = place[1] + distance * line * dx, place[2] + distance * line * dy
    script:add("set label %s at %s,%s center front %s noenhanced", words, x, y, options)
  end
  local unit = 10 ^ axis.power
  local low, high = math.min(axis.low, axis.high) / unit, math.max(axis.low, axis.high) / unit
  local most = math.max(length / line / (1.4 + math.abs(dy)), 3)
  local step, format = axes.even_ticks(low, high, most)
  local digits = math.max(#format:format(low), #format:format(high))
  local reach = 0.4 * math.abs(dy) + 0.22 * math.abs(dx) * digits -- from a number's middle
  for k = math.ceil(low / step), math.floor(high / step) do
    local share = axes.share(axis, k * step * unit + axis.offset)
    local is_at_corner = a == 2 and math.abs(share - 1 + far[2]) * length < 0.8 * line
    local back, at = moved(far, a, share), self:place(moved(corner, a, share))
    local ends = { self:place(moved(back, b, 1 - far[b])), self:place(moved(back, c, 1 - far[c])) }
    geometry.append(rules, { ends[1], self:place(back), ends[2] })
    geometry.append(edges, { at, geometry.step(at, { dx, dy }, 0.25 * line) })
    local number = text.number(format, k * step + 0)
    number = script.canvas.format == "txt" and number or number:gsub("^%-", "−")
    write_label(script:text(is_at_corner and "" or number, nil, true), at, 0.45 + reach, "")
  end
  geometry.append(edges, { from, to })
  local name, middle = axes.full_label(script, NAMES[a], axis), self:place(moved(corner, a, 0.5))
  local slant = math.deg(math.atan((to[2] - from[2]) / (to[1] - from[1])))
  local turns = text.width(tostring(axis.label or "")) > 2 and script.canvas.format ~= "txt"
  slant = a == 3 and 90 or math.floor(slant + 0.5)
  write_label(name, middle, 1.3 + 2 * reach, turns and ("rotate by %d"):format(slant) or "")
end

---Writes the numbers and names, and returns what draws the walls.
---@param script lagrange.Script
---@param line number the height of a line of text, in the units of the page
---@param bare? boolean only the floor is drawn
---@return lagrange.Element[]
function Cage:write(script, line, bare)
  local elements, rules, edges = {}, { {}, {} }, { {}, {} }
  for a = 1, 3 do
    local b, c, wall = a % 3 + 1, (a + 1) % 3 + 1, { {}, {} }
    for k, at in ipairs { { 0, 0 }, { 1, 0 }, { 1, 1 }, { 0, 1 }, { 0, 0 } } do
      local place = self:place(moved(moved(self.far, b, at[1]), c, at[2]))
      wall[1][k], wall[2][k] = place[1], place[2]
    end
    local fill = "filledcurves closed fc rgb '%s' fs solid 1 border lc rgb '#D0D0D0' lw 0.8"
    elements[a] = { columns = wall, style = fill:format(a == 3 and "#F0F0F0" or "#FAFAFA") }
  end
  if bare then
    return { elements[3] }
  end
  for a = 1, 3 do
    self:write_axis(script, a, line, rules, edges)
  end
  elements[4] = { columns = rules, style = "lines lc rgb '#D8D8D8' lw 0.8" }
  elements[5] = { columns = edges, style = "lines lc rgb '#404040' lw 1" }
  return script.canvas.format == "txt" and { elements[5] } or elements
end

---The ranges of the page that hold it and its numbers, within a room of so many lines.
---@param room lagrange.Cell
---@param bare? boolean it has no numbers
---@return number[] xrange
---@return number[] yrange
---@return number line the height of a line of text, in the units of the page
function Cage:fit(room, bare)
  local across, up = self:bounds()
  local left, right, below = bare and 0 or 3.8, bare and 0 or 2, bare and 0 or 2.2
  local line = math.max(
    (across[2] - across[1]) / math.max(room.width - left - right, 2),
    (up[2] - up[1]) / math.max(room.height - below, 2)
  )
  local xrange = { across[1] - left * line, across[2] + right * line }
  return xrange, { up[1] - below * line, up[2] }, line
end

return Cage
