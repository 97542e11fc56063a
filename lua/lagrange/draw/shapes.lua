-- Painters of shapes: circles, spheres, polygons, boxes, planes and rolling discs.
local geometry = require "lagrange.draw.geometry"

local M = {}

---Two unit vectors at right angles to each other and to a direction in space.
---@param x number
---@param y number
---@param z number
---@return number[], number[]
local function across(x, y, z)
  local flat, length = math.sqrt(x * x + y * y), math.sqrt(x * x + y * y + z * z)
  local u = flat > 1e-9 * length and { -y / flat, x / flat, 0 } or { 1, 0, 0 }
  return u, { -z * u[2] / length, z * u[1] / length, (x * u[2] - y * u[1]) / length }
end

---A function from coordinates in a plane of space to the page.
---@param scene lagrange.Scene
---@param center lagrange.Place
---@param normal lagrange.Track
---@param frame integer
---@return fun(a: number, b: number): lagrange.Place
local function plane_chart(scene, center, normal, frame)
  local u, v = across(scene:world(normal, frame))
  local first, second = scene:project(u[1], u[2], u[3]), scene:project(v[1], v[2], v[3])
  return function(a, b)
    return geometry.step(geometry.step(center, first, a), second, b)
  end
end

---A squared patch of a plane in space, under the middle of the view.
---@param scene lagrange.Scene
---@param sheet lagrange.DrawingSheet
---@param chart fun(a: number, b: number): lagrange.Place
local function paint_grid(scene, sheet, chart)
  local box, origin, first, second = scene.box, chart(0, 0), chart(1, 0), chart(0, 1)
  local ux, uy, vx, vy =
    first[1] - origin[1], first[2] - origin[2], second[1] - origin[1], second[2] - origin[2]
  local dx, dy = (box.left + box.right) / 2 - origin[1], (box.bottom + box.top) / 2 - origin[2]
  local area, pitch = ux * vy - uy * vx, 5 * sheet.unit
  local function snap(coordinate)
    return math.abs(area) > 0.05 and pitch * math.floor(coordinate / area / pitch + 0.5) or 0
  end
  local a, b, reach = snap(dx * vy - dy * vx), snap(ux * dy - uy * dx), 20
  for k = -reach, reach do
    sheet:line(
      "hatch",
      { chart(a + k * pitch, b - reach * pitch), chart(a + k * pitch, b + reach * pitch) }
    )
    sheet:line(
      "hatch",
      { chart(a - reach * pitch, b + k * pitch), chart(a + reach * pitch, b + k * pitch) }
    )
  end
end

---A line across the view, hatched behind.
---@param scene lagrange.Scene
---@param sheet lagrange.DrawingSheet
---@param origin lagrange.Place
---@param normal lagrange.Place
local function paint_floor(scene, sheet, origin, normal)
  local box, unit = scene.box, sheet.unit
  local outward = geometry.heading({ 0, 0 }, normal)
  local middle = outward[1] * ((box.bottom + box.top) / 2 - origin[2])
    - outward[2] * ((box.left + box.right) / 2 - origin[1])
  local function at(out, along)
    return geometry.step(origin, outward, out, middle + along * unit)
  end
  sheet:line("wall", { at(0, -60), at(0, 60) })
  for k = -60, 60, 1.5 do
    sheet:line("hatch", { at(0, k), at(-1.5 * unit, k + 1.5) })
  end
end

---@param scene lagrange.Scene
---@param part any whose being enabled shows the plane
---@param point any
---@param direction any
local function add_plane(scene, part, point, direction)
  local origin, normal = scene:vector(point), scene:vector(direction)
  scene:add(part, function(sheet)
    local center = scene:place(origin, sheet.frame)
    if scene.spatial then
      paint_grid(scene, sheet, plane_chart(scene, center, normal, sheet.frame))
    else
      paint_floor(scene, sheet, center, scene:place(normal, sheet.frame))
    end
  end)
end

---@param scene lagrange.Scene
---@param part any
function M.plane(scene, part)
  add_plane(scene, part, part.center, part.normal)
end

---A circle or a sphere, with a spoke where it can turn.
---@param scene lagrange.Scene
---@param part any
---@param point any its centre
local function add_round(scene, part, point)
  local body, radius = point.body, scene:scalar(part.radius)
  local center = scene:point(point, radius)
  local turns = body and body.kind == "body" and not rawequal(body, scene.run.model.ground)
  local spoke = turns and scene:vector(body:vector { 1, 0, scene.spatial and 0 or nil })
  local hollow = part.kind ~= "rolling" and part.hollow
  scene:add(part, function(sheet)
    local place, size = scene:place(center, sheet.frame), scene.values[radius][sheet.frame]
    sheet:circle(hollow and "ring" or "disc", place, size)
    if spoke and not hollow then
      sheet:line("outline", { place, geometry.step(place, scene:place(spoke, sheet.frame), size) })
    end
  end)
end

---@param scene lagrange.Scene
---@param part any
function M.circle(scene, part)
  add_round(scene, part, part.center)
end

M.sphere = M.circle

-- Vertex i of a spatial box has bits 0, 1 and 2 of i - 1 set for +x, +y and +z.
local box_edges = { { 1, 2, 4, 3, 1, 5, 6, 8, 7, 5 }, { 2, 6 }, { 4, 8 }, { 3, 7 } }

---@param scene lagrange.Scene
---@param part any
function M.polygon(scene, part)
  local vertices, hollow = scene:points(part.vertices), part.hollow
  local fill = rawequal(part.body, scene.run.model.ground) and "ground" or "body"
  local solid = scene.spatial and part.kind == "box"
  scene:add(part, function(sheet)
    local places = scene:places(vertices, sheet.frame)
    if not hollow then
      sheet:polygon(fill, solid and geometry.hull(places) or places)
    elseif not solid then
      sheet:line("wall", places, true)
    end
    for _, edge in ipairs(solid and box_edges or {}) do
      local line = {}
      for i, vertex in ipairs(edge) do
        line[i] = places[vertex]
      end
      sheet:line(hollow and "wire" or "outline", line)
    end
  end)
end

M.box = M.polygon

---A wheel, ball or disc, and the floor that it rolls on.
---@param scene lagrange.Scene
---@param part any
function M.rolling(scene, part)
  local spatial = scene.spatial
  add_plane(scene, nil, spatial and { 0, 0, 0 } or { 0, 0 }, spatial and { 0, 0, 1 } or { 0, 1 })
  local axis = spatial and part.axis
  if not axis then
    add_round(scene, part, part.a)
    return
  end
  local radius = scene:scalar(part.radius)
  local center, normal = scene:point(part.a, radius), scene:vector(axis)
  scene:add(nil, function(sheet)
    local place, size = scene:place(center, sheet.frame), scene.values[radius][sheet.frame]
    local chart, rim = plane_chart(scene, place, normal, sheet.frame), {}
    for k = 1, 48 do
      rim[k] = chart(size * math.cos(k * math.pi / 24), size * math.sin(k * math.pi / 24))
    end
    sheet:polygon("body", rim)
    sheet:line(
      "outline",
      { place, geometry.step(place, scene:place(normal, sheet.frame), size / 2) }
    )
  end)
end

return M
