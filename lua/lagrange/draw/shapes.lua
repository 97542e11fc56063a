-- Painters of shapes: circles, spheres, polygons, solids, planes and rolling discs.
local geometry = require "lagrange.draw.geometry"
local meshes = require "lagrange.draw.meshes"
local vectors = require "lagrange.vectors"

local M = {}

---The part of a plane that is within the axes. One that faces away is only outlined.
---@param scene lagrange.Scene
---@param stage lagrange.Stage
---@param origin number[] in the world
---@param normal number[]
local function paint_wall(scene, stage, origin, normal)
  local corners, rim = {}, {}
  for i = 0, 7 do
    local x, y, z = i % 2 + 1, math.floor(i / 2) % 2 + 1, math.floor(i / 4) + 1
    corners[i + 1] = { scene.room[1][x], scene.room[2][y], scene.room[3][z] }
  end
  for _, face in ipairs(meshes.box_faces) do
    for k, vertex in ipairs(face) do
      local a, b = corners[vertex], corners[face[k % 4 + 1]]
      local from = vectors.dot(normal, vectors.add(a, origin, -1))
      local to = vectors.dot(normal, vectors.add(b, origin, -1))
      if from < 0 and to > 0 then
        local point = vectors.add(a, vectors.add(b, a, -1), from / (from - to))
        rim[#rim + 1] = scene:project(point[1], point[2], point[3])
      end
    end
  end
  local columns, faces = { {}, {} }, scene:project(normal[1], normal[2], normal[3])[3] > 0
  rim = geometry.hull(rim)
  for i = 1, rim[1] and #rim + 1 or 0 do
    columns[1][i], columns[2][i] = (rim[i] or rim[1])[1], (rim[i] or rim[1])[2]
  end
  local fill = "filledcurves closed fc rgb '#B0B0B0' fs transparent solid 0.3 noborder"
  table.insert(stage.backdrop, { columns = columns, style = "lines lc rgb '#909090' lw 1" })
  stage.backdrop[#stage.backdrop + 1] = faces and { columns = columns, style = fill } or nil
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
  table.insert(scene.floors, { origin, normal })
  scene:add(part, function(sheet)
    local frame = sheet.frame
    if scene.spatial then
      ---@cast sheet lagrange.Stage
      paint_wall(scene, sheet, { scene:world(origin, frame) }, { scene:world(normal, frame) })
    else
      paint_floor(scene, sheet, scene:place(origin, frame), scene:place(normal, frame))
    end
  end)
end

---@param scene lagrange.Scene
---@param part any
function M.plane(scene, part)
  add_plane(scene, part, part.center, part.normal)
end

---A circle or a sphere, with a spoke or an equator where it can turn.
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
    if spoke and not hollow and scene.spatial then
      sheet:line("outline", meshes.ring(place, scene:place(spoke, sheet.frame), 1.01 * size), true)
    elseif spoke and not hollow then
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

---Any convex solid. A hollow one shows only its edges.
---@param scene lagrange.Scene
---@param part any
---@param mesh fun(frame: integer): lagrange.Place[], integer[][] its vertices and faces
local function add_solid(scene, part, mesh)
  local fill = rawequal(part.body, scene.run.model.ground) and "ground" or "body"
  scene:add(part, function(stage)
    ---@cast stage lagrange.Stage
    local vertices, faces = mesh(stage.frame)
    if not part.hollow then
      return stage:solid(fill, vertices, faces)
    end
    for _, face in ipairs(faces) do
      for k, vertex in ipairs(face) do
        stage:line("wire", { vertices[vertex], vertices[face[k % #face + 1]] })
      end
    end
  end)
end

---@param scene lagrange.Scene
---@param part any
function M.polygon(scene, part)
  local vertices, hollow = scene:points(part.vertices), part.hollow
  local fill = rawequal(part.body, scene.run.model.ground) and "ground" or "body"
  if scene.spatial then
    return add_solid(scene, part, function(frame)
      return scene:places(vertices, frame), meshes.box_faces
    end)
  end
  scene:add(part, function(sheet)
    local places = scene:places(vertices, sheet.frame)
    if hollow then
      sheet:line("wall", places, true)
    else
      sheet:polygon(fill, places)
    end
  end)
end

M.box = M.polygon

---@param scene lagrange.Scene
---@param part any
function M.hull(scene, part)
  local corners, sizes = {}, {}
  for number = 1, scene.run:at(scene.times[1], part.face_count) do
    local face = part:face(number)
    sizes[number] = #face
    for _, corner in ipairs(face) do
      corners[#corners + 1] = corner
    end
  end
  local tracks = scene:points(corners)
  add_solid(scene, part, function(frame)
    return meshes.of_corners(scene:places(tracks, frame), sizes)
  end)
end

---A cylinder or a capsule. A line along it shows how it turns.
---@param scene lagrange.Scene
---@param part any
function M.cylinder(scene, part)
  local radius, length = scene:scalar(part.radius), scene:scalar(part.length)
  local center, axis = scene:vector(part.center), scene:vector(part.axis)
  for side = -1, 1, 2 do
    scene:point(part.center + side / 2 * part.length * part.axis, radius)
  end
  add_solid(scene, part, function(frame)
    local place, along = scene:place(center, frame), scene:place(axis, frame)
    local values, capped = scene.values, part.kind == "capsule"
    return meshes.cylinder(place, along, values[length][frame], values[radius][frame], capped)
  end)
  if part.body.kind ~= "body" then
    return
  end
  local across = part.body:vector({ 0.6, 0.48, 0.64 }):cross(part.axis)
  local rim = part.center + across * (1.002 * part.radius / across:norm())
  local half = part.length / 2 * part.axis
  local stripe = { scene:vector(rim - half), scene:vector(rim + half) }
  scene:add(nil, function(stage)
    stage:line("outline", scene:places(stripe, stage.frame))
  end)
end

M.capsule = M.cylinder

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
  local spoke = scene:vector(part.a.body:vector { 0.6, 0.48, 0.64 }:cross(axis))
  scene:add(nil, function(stage)
    ---@cast stage lagrange.Stage
    local place, size = scene:place(center, stage.frame), scene.values[radius][stage.frame]
    local along = scene:place(normal, stage.frame)
    local out = vectors.unit(scene:place(spoke, stage.frame))
    stage.part = part -- so that the body's bars stay out of it
    stage:solid("body", meshes.cylinder(place, along, 0.1 * size, size))
    for side = -1, 1, 2 do
      local hub = vectors.add(place, along, 0.05 * side * size)
      stage:line("outline", { hub, vectors.add(hub, out, size) })
    end
  end)
end

return M
