-- Spatial vectors as plain arrays of three numbers, which are much quicker than those of lg.vec.
local M = {}

---@param a number[]
---@param b number[]
---@param factor number
---@return number[] # a + factor b
function M.add(a, b, factor)
  return { a[1] + factor * b[1], a[2] + factor * b[2], a[3] + factor * b[3] }
end

---@param a number[]
---@param b number[]
---@return number
function M.dot(a, b)
  return a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
end

---@param a number[]
---@param b number[]
---@return number[]
function M.cross(a, b)
  return { a[2] * b[3] - a[3] * b[2], a[3] * b[1] - a[1] * b[3], a[1] * b[2] - a[2] * b[1] }
end

---@param a number[]
---@return number[] direction along x if a is zero
---@return number length
function M.unit(a)
  local length = math.sqrt(M.dot(a, a))
  return length > 0 and { a[1] / length, a[2] / length, a[3] / length } or { 1, 0, 0 }, length
end

return M
