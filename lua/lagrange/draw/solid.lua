-- A convex solid as the eye sees it: its shaded faces, what it hides, and its order with another.
-- A place is { across, up, nearness }.
local geometry = require "lagrange.draw.geometry"
local vectors = require "lagrange.vectors"

local add, dot = vectors.add, vectors.dot

local LIGHT = vectors.unit { -0.4, 0.6, 0.7 }
local CREASE = math.cos(math.rad(30)) -- faces that meet at a greater angle have a line between them
local SHADES = 12 -- of a ball

---@class lagrange.Solid
---@field center number[]
---@field radius? number of a ball, which has no faces
---@field vertices number[][]
---@field faces { [integer]: integer, normal: number[], offset: number }[]
---@field color number[] red, green and blue, from 0 to 255
---@field box number[] left, right, bottom and top on the page
---@field private outline number[][] its silhouette, counter-clockwise
local Solid = {}
Solid.__index = Solid

---@param center number[]
---@param radius number
---@param color number[]
---@return lagrange.Solid
function Solid.ball(center, radius, color)
  local box = { center[1] - radius, center[1] + radius, center[2] - radius, center[2] + radius }
  local ball = { center = center, radius = radius, vertices = {}, faces = {}, color = color }
  ball.box = box
  return setmetatable(ball, Solid)
end

---@param vertices number[][]
---@param faces integer[][] each in turn, either way round
---@param color number[]
---@return lagrange.Solid
function Solid.new(vertices, faces, color)
  local center, box, own = { 0, 0, 0 }, { math.huge, -math.huge, math.huge, -math.huge }, {}
  for _, v in ipairs(vertices) do
    center = add(center, v, 1 / #vertices)
    box[1], box[2] = math.min(box[1], v[1]), math.max(box[2], v[1])
    box[3], box[4] = math.min(box[3], v[2]), math.max(box[4], v[2])
  end
  for _, face in ipairs(faces) do
    local first, area, copy = vertices[face[1]], { 0, 0, 0 }, { face[1], face[2] }
    for k = 3, #face do
      local a, b = add(vertices[face[k - 1]], first, -1), add(vertices[face[k]], first, -1)
      area, copy[k] = add(area, vectors.cross(a, b), 1), face[k]
    end
    local outward = dot(area, add(first, center, -1)) < 0 and -1 or 1
    local normal, size = vectors.unit(add({ 0, 0, 0 }, area, outward))
    copy.normal, copy.offset = normal, dot(normal, first)
    own[#own + 1] = size > 0 and copy or nil
  end
  local solid = { center = center, vertices = vertices, faces = own, color = color, box = box }
  solid.outline = geometry.hull(vertices)
  return setmetatable(solid, Solid)
end

---@param color number[]
---@param lit number from 0 to 1
---@return integer # as 0xRRGGBB
local function shade(color, lit)
  local rgb = 0
  for _, value in ipairs(color) do
    value = value * (0.52 + 0.58 * lit) + 40 * lit ^ 6
    rgb = 256 * rgb + math.floor(math.min(value, 255))
  end
  return rgb
end

---A ball is a pile of discs, each smaller and nearer to the light.
---@param elements lagrange.Element[]
function Solid:paint_ball(elements)
  local columns, center, radius = { {}, {}, {}, {} }, self.center, self.radius
  for k = 0, SHADES do
    local share = (k / (SHADES + 1)) ^ 1.5
    local disc = {
      center[1] + LIGHT[1] * share * radius,
      center[2] + LIGHT[2] * share * radius,
      (1 - share) * radius,
      shade(self.color, k == 0 and -0.4 or 0.15 + 0.85 * k / SHADES),
    }
    for c, column in ipairs(columns) do
      column[k + 1] = disc[c]
    end
  end
  local style = "circles lc rgb variable fs solid 1 noborder"
  elements[#elements + 1] = { columns = columns, style = style }
end

---Adds the faces that are turned to the eye, their creases and the silhouette.
---@param elements lagrange.Element[]
function Solid:paint(elements)
  if self.radius then
    return self:paint_ball(elements)
  end
  local vertices, seen, lines = self.vertices, {}, { {}, {} }
  for _, face in ipairs(self.faces) do
    local polygon = { {}, {} }
    for k = 1, face.normal[3] > 0 and #face + 1 or 0 do
      local i, j = face[k] or face[1], face[k % #face + 1]
      local edge = math.min(i, j) * (#vertices + 1) + math.max(i, j)
      polygon[1][k], polygon[2][k] = vertices[i][1], vertices[i][2]
      if seen[edge] and dot(seen[edge], face.normal) < CREASE and k <= #face then
        geometry.append(lines, { vertices[i], vertices[j] })
      end
      seen[edge] = face.normal
    end
    local rgb = shade(self.color, math.max(dot(face.normal, LIGHT), 0))
    local fill = "filledcurves closed fc rgb '#%06X' fs solid 1 border lc rgb '#%06X' lw 0.6"
    elements[#elements + 1] = polygon[1][1] and { columns = polygon, style = fill:format(rgb, rgb) }
  end
  geometry.append(lines, self.outline, true)
  local ink = ("lines lc rgb '#%06X' lw 1"):format(shade(self.color, -0.3))
  elements[#elements + 1] = { columns = lines, style = ink }
end

---The least of direction . x over the solid.
---@param direction number[] a unit vector
---@return number
function Solid:least(direction)
  local least = self.radius and dot(direction, self.center) - self.radius or math.huge
  local x, y, z = direction[1], direction[2], direction[3]
  for _, v in ipairs(self.vertices) do
    local along = x * v[1] + y * v[2] + z * v[3]
    least = along < least and along or least
  end
  return least
end

---Whether this solid is to be drawn before another: whether the plane that parts them best has it
---on the far side.
---@param other lagrange.Solid
---@return boolean
function Solid:is_behind(other)
  local towards = vectors.unit(add(other.center, self.center, -1))
  local widest = other:least(towards) + self:least(add({ 0, 0, 0 }, towards, -1))
  local behind = towards[3] > 0
  for side, solid in ipairs { self, other } do
    for _, face in ipairs(widest < 0 and solid.faces or {}) do
      local gap = (side == 1 and other or self):least(face.normal) - face.offset
      if gap > widest then
        widest, behind = gap, (face.normal[3] > 0) == (side == 1)
      end
    end
  end
  return behind
end

---Narrows a span of s to where a function that is linear in s, from `first` to `last`, is negative.
---@return number, number
local function narrow(from, to, first, last)
  if first >= 0 and last >= 0 then
    return 1, 0
  elseif first >= 0 then
    return math.max(from, first / (first - last)), to
  end
  return from, last >= 0 and math.min(to, first / (first - last)) or to
end

---The span of s over which p + s d is within a radius of the origin.
---@return number, number
local function span_within(p, d, radius)
  local a, b, c = dot(d, d), dot(p, d), dot(p, p) - radius * radius
  if a == 0 or b * b <= a * c then
    return c < 0 and 0 or 1, c < 0 and 1 or 0
  end
  local root = math.sqrt(b * b - a * c)
  return math.max((-b - root) / a, 0), math.min((-b + root) / a, 1)
end

---The part of a segment that is inside the solid, as shares of its length; none if from >= to.
---@param a number[]
---@param b number[]
---@return number from
---@return number to
function Solid:holds(a, b)
  if self.radius then
    return span_within(add(a, self.center, -1), add(b, a, -1), self.radius)
  end
  local from, to = 0.0, 1.0
  for _, face in ipairs(self.faces) do
    local normal, offset = face.normal, face.offset
    from, to = narrow(from, to, dot(normal, a) - offset, dot(normal, b) - offset)
    if from >= to then
      break
    end
  end
  return from, to
end

---The part of a segment that the solid hides, as shares of its length; none if from >= to. What
---lies on the surface shows.
---@param a number[]
---@param b number[]
---@return number from
---@return number to
function Solid:hides(a, b)
  local skin = 1e-3 * math.min(self.box[2] - self.box[1], self.box[4] - self.box[3])
  if self.radius then
    local p, d, radius = add(a, self.center, -1), add(b, a, -1), self.radius - skin
    local from, to = span_within({ p[1], p[2], 0 }, { d[1], d[2], 0 }, radius)
    local enter, leave = span_within(p, d, radius)
    from, to = narrow(from, to, p[3], p[3] + d[3])
    if from >= to or enter >= leave then
      return from < to and from or enter, from < to and to or leave
    end
    return math.min(from, enter), math.max(to, leave)
  end
  local from, to, outline = 0, 1, self.outline
  for k, p in ipairs(outline) do
    local q = outline[k % #outline + 1]
    local x, y = q[2] - p[2], p[1] - q[1]
    local edge = x * p[1] + y * p[2]
    from, to = narrow(from, to, x * a[1] + y * a[2] - edge, x * b[1] + y * b[2] - edge)
    if from >= to then
      return 1, 0
    end
  end
  for _, face in ipairs(self.faces) do
    if face.normal[3] > 0 then
      local depth = face.offset - skin
      from, to = narrow(from, to, dot(face.normal, a) - depth, dot(face.normal, b) - depth)
    end
  end
  return from, to
end

return Solid
