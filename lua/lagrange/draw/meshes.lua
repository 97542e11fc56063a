-- The vertices and faces of the convex solids that drawings use. A face lists its vertices in turn.
local vectors = require "lagrange.vectors"

local add, cross, unit = vectors.add, vectors.cross, vectors.unit

local M = {}

local SIDES, CAP_RINGS = 32, 5

---Two unit vectors at right angles to each other and to a direction.
---@param direction number[]
---@return number[], number[]
function M.across(direction)
  local axis = unit(direction)
  local u = unit(cross(math.abs(axis[3]) < 0.9 and { 0, 0, 1 } or { 0, 1, 0 }, axis))
  return u, cross(axis, u)
end

---Points round a circle.
---@param center number[]
---@param axis number[]
---@param radius number
---@param count? integer
---@return number[][]
function M.ring(center, axis, radius, count)
  local points, u, v = {}, M.across(axis)
  count = count or SIDES
  for k = 1, count do
    local angle = 2 * math.pi * k / count
    points[k] = add(add(center, u, radius * math.cos(angle)), v, radius * math.sin(angle))
  end
  return points
end

-- Vertex i of a box has bits 0, 1 and 2 of i - 1 set for +x, +y and +z.
M.box_faces =
  { { 1, 3, 4, 2 }, { 5, 6, 8, 7 }, { 1, 2, 6, 5 }, { 3, 7, 8, 4 }, { 1, 5, 7, 3 }, { 2, 4, 8, 6 } }

---@param center number[]
---@param axes number[][] three directions
---@param halves number[] half its length along each
---@return number[][] vertices
---@return integer[][] faces
function M.box(center, axes, halves)
  local vertices = {}
  for i = 1, 8 do
    vertices[i] = center
    for a, bit in ipairs { 1, 2, 4 } do
      local sign = math.floor((i - 1) / bit) % 2 * 2 - 1
      vertices[i] = add(vertices[i], axes[a], sign * halves[a])
    end
  end
  return vertices, M.box_faces
end

---The mesh of faces that are listed one after another by their corners, which may repeat.
---@param corners number[][]
---@param sizes integer[] how many each face has
---@return number[][] vertices
---@return integer[][] faces
function M.of_corners(corners, sizes)
  local vertices, faces, index_of, taken = {}, {}, {}, 0
  for number, size in ipairs(sizes) do
    faces[number] = {}
    for k = 1, size do
      local corner = corners[taken + k]
      local key = ("%a %a %a"):format(corner[1], corner[2], corner[3])
      index_of[key] = index_of[key] or #vertices + 1
      vertices[index_of[key]], faces[number][k] = corner, index_of[key]
    end
    taken = taken + size
  end
  return vertices, faces
end

---A solid of revolution.
---@param origin number[]
---@param axis number[] a unit vector
---@param profile number[][] the place along the axis and the radius of each ring, in order
---@param sides? integer
---@return number[][] vertices
---@return integer[][] faces
function M.turned(origin, axis, profile, sides)
  sides = sides or SIDES
  local vertices, faces = {}, { {}, {} }
  for r, ring in ipairs(profile) do
    local base = #vertices
    for k, point in ipairs(M.ring(add(origin, axis, ring[1]), axis, ring[2], sides)) do
      local here, beside = base + k, base + k % sides + 1
      vertices[here], faces[1][k], faces[2][k] = point, k, here
      faces[#faces + 1] = r > 1 and { here - sides, beside - sides, beside, here } or nil
    end
  end
  return vertices, faces
end

---@param center number[]
---@param axis number[] a unit vector
---@param length number of the straight part
---@param radius number
---@param capped? boolean its ends are round, as a capsule's
---@return number[][] vertices
---@return integer[][] faces
function M.cylinder(center, axis, length, radius, capped)
  local profile, rings = {}, capped and CAP_RINGS or 0
  for k = 0, rings do
    local angle = math.pi / 2 * k / (CAP_RINGS + 0.3)
    local along, size = length / 2 + radius * math.sin(angle), radius * math.cos(angle)
    profile[rings + 1 - k], profile[rings + 2 + k] = { -along, size }, { along, size }
  end
  return M.turned(center, axis, profile)
end

return M
