-- Plane figures for drawings. A place is { x, y }, and in space has its nearness to the eye too.
local check = require "lagrange.check"

local M = {}

---@alias lagrange.Place number[]

---@param place lagrange.Place
---@param direction lagrange.Place
---@param along number
---@param across? number counter-clockwise from the direction
---@return lagrange.Place
function M.step(place, direction, along, across)
  across = across or 0
  return {
    place[1] + along * direction[1] - across * direction[2],
    place[2] + along * direction[2] + across * direction[1],
    place[3] and place[3] + along * (direction[3] or 0),
  }
end

---Adds a line to columns of x, y and perhaps nearness, and lifts the pen.
---@param columns number[][]
---@param places lagrange.Place[]
---@param closed? boolean
function M.append(columns, places, closed)
  for c, column in ipairs(columns) do
    for i = 1, #places + (closed and places[1] and 1 or 0) do
      column[#column + 1] = (places[i] or places[1])[c]
    end
    column[#column + 1] = 0 / 0
  end
end

---The unit vector from one place to another (along x if they coincide), and their distance.
---@param from lagrange.Place
---@param to lagrange.Place
---@return lagrange.Place direction
---@return number distance
function M.heading(from, to)
  local dx, dy = to[1] - from[1], to[2] - from[2]
  local distance = math.sqrt(dx * dx + dy * dy)
  return distance > 0 and { dx / distance, dy / distance } or { 1, 0 }, distance
end

---@param places lagrange.Place[]
---@return lagrange.Place
function M.mean(places)
  local x, y = 0, 0
  for _, place in ipairs(places) do
    x, y = x + place[1], y + place[2]
  end
  return { x / #places, y / #places }
end

---The image of the places through a centre, if they are all one place.
---@param center lagrange.Place
---@param places lagrange.Place[]
---@return lagrange.Place?
function M.opposite(center, places)
  local first = places[1] or center
  local _, reach = M.heading(center, first)
  for _, place in ipairs(places) do
    if select(2, M.heading(first, place)) > 1e-3 * reach then
      return nil
    end
  end
  return { 2 * center[1] - first[1], 2 * center[2] - first[2] }
end

---The convex hull, counter-clockwise, by Andrew's monotone chain.
---@param places lagrange.Place[]
---@return lagrange.Place[]
function M.hull(places)
  local sorted, hull = {}, {}
  for _, place in ipairs(places) do
    sorted[#sorted + 1] = check.is_finite(place[1] + place[2]) and place or nil
  end
  table.sort(sorted, function(a, b)
    return a[1] < b[1] or a[1] == b[1] and a[2] < b[2]
  end)
  local function add_chain(first, last, stride)
    local base = #hull
    for i = first, last, stride do
      local c = sorted[i]
      while #hull >= base + 2 do
        local a, b = hull[#hull - 1], hull[#hull]
        if (b[1] - a[1]) * (c[2] - a[2]) > (b[2] - a[2]) * (c[1] - a[1]) then
          break
        end
        hull[#hull] = nil
      end
      hull[#hull + 1] = c
    end
    hull[#hull] = nil
  end
  add_chain(1, #sorted, 1)
  add_chain(#sorted, 1, -1)
  return hull
end

---The outline of a link: the hull of a disc about each place.
---@param places lagrange.Place[]
---@param radius number
---@return lagrange.Place[]
function M.rounded_hull(places, radius)
  local rim = {}
  for _, place in ipairs(places) do
    for k = 1, 16 do
      local angle = k * math.pi / 8
      rim[#rim + 1] = M.step(place, { math.cos(angle), math.sin(angle) }, radius)
    end
  end
  return M.hull(rim)
end

---@param center lagrange.Place
---@param direction lagrange.Place
---@param half_length number
---@param half_width number
---@return lagrange.Place[]
function M.rectangle(center, direction, half_length, half_width)
  return {
    M.step(center, direction, half_length, half_width),
    M.step(center, direction, -half_length, half_width),
    M.step(center, direction, -half_length, -half_width),
    M.step(center, direction, half_length, -half_width),
  }
end

---@param from lagrange.Place
---@param to lagrange.Place
---@param half_width number
---@return lagrange.Place[]
function M.zigzag(from, to, half_width)
  local direction, length = M.heading(from, to)
  direction[3] = from[3] and length > 0 and (to[3] - from[3]) / length or nil
  local line, teeth = { from, M.step(from, direction, 0.15 * length) }, 12
  for k = 1, teeth do
    local along = length * (0.15 + 0.7 * (k - 0.5) / teeth)
    line[#line + 1] = M.step(from, direction, along, k % 2 == 0 and half_width or -half_width)
  end
  line[#line + 1] = M.step(from, direction, 0.85 * length)
  line[#line + 1] = to
  return line
end

return M
