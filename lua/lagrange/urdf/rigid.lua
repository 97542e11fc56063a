-- Rigid placements in plain numbers. A quaternion is { w, x, y, z }.
local vectors = require "lagrange.vectors"

local add, cross = vectors.add, vectors.cross

local M = {}

---@class lagrange.Placement
---@field position number[]
---@field orientation number[]

---The vector or quaternion with a length of 1, or nil if it is zero.
---@param a number[]
---@return number[]?
function M.unit(a)
  local largest, square, unit = 0, 0, {}
  for _, x in ipairs(a) do
    largest = math.max(largest, math.abs(x))
  end
  for _, x in ipairs(a) do
    square = square + (x / largest) ^ 2
  end
  for i, x in ipairs(a) do
    unit[i] = x / largest / math.sqrt(square)
  end
  return largest > 0 and unit or nil
end

---@param q number[]
---@param v number[]
---@return number[]
function M.rotate(q, v)
  local u = { q[2], q[3], q[4] }
  local across = cross(u, v)
  return add(add(v, across, 2 * q[1]), cross(u, across), 2)
end

---@param a number[]
---@param b number[]
---@return number[]
local function product(a, b)
  local u, v = { a[2], a[3], a[4] }, { b[2], b[3], b[4] }
  local w = add(add(cross(u, v), v, a[1]), u, b[1])
  return { a[1] * b[1] - u[1] * v[1] - u[2] * v[2] - u[3] * v[3], w[1], w[2], w[3] }
end

---@param axis number[] a unit vector
---@param angle number
---@return number[]
function M.turn(axis, angle)
  local sine = math.sin(angle / 2)
  return { math.cos(angle / 2), sine * axis[1], sine * axis[2], sine * axis[3] }
end

---Roll about x, then pitch about y, then yaw about z, each about the fixed axes.
---@param rpy number[]
---@return number[]
function M.from_rpy(rpy)
  return product(M.turn({ 0, 0, 1 }, rpy[3]),
    product(M.turn({ 0, 1, 0 }, rpy[2]), M.turn({ 1, 0, 0 }, rpy[1])))
end

---A placement given in the frame of another, in that one's own terms.
---@param outer lagrange.Placement
---@param inner lagrange.Placement
---@return lagrange.Placement
function M.compose(outer, inner)
  return {
    position = add(outer.position, M.rotate(outer.orientation, inner.position), 1),
    orientation = product(outer.orientation, inner.orientation),
  }
end

---R I R', symmetric to the last bit.
---@param q number[]
---@param tensor number[][]
---@return number[][]
function M.rotate_tensor(q, tensor)
  local columns = { M.rotate(q, { 1, 0, 0 }), M.rotate(q, { 0, 1, 0 }), M.rotate(q, { 0, 0, 1 }) }
  local turned = { {}, {}, {} }
  for i = 1, 3 do
    for j = 1, i do
      local sum = 0
      for a = 1, 3 do
        for b = 1, 3 do
          sum = sum + columns[a][i] * tensor[a][b] * columns[b][j]
        end
      end
      turned[i][j], turned[j][i] = sum, sum
    end
  end
  return turned
end

return M
