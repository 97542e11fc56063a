-- The link of a body that has shapes: the shortest set of bars that joins its shapes and the points
-- at which it is held.
local geometry = require "lagrange.draw.geometry"
local meshes = require "lagrange.draw.meshes"
local vectors = require "lagrange.vectors"

local M = {}

---@param a lagrange.Place
---@param b lagrange.Place
---@return number
local function distance(a, b)
  return math.sqrt((a[1] - b[1]) ^ 2 + (a[2] - b[2]) ^ 2 + ((a[3] or 0) - (b[3] or 0)) ^ 2)
end

---The edges of the minimum spanning tree, by Prim's method.
---@param places lagrange.Place[]
---@return integer[][]
local function spanning_tree(places)
  local edges, nearest, gaps, newest = {}, {}, {}, 1
  for i = 2, #places do
    nearest[i], gaps[i] = 1, math.huge
  end
  for _ = 2, #places do
    local best
    for i = 2, #places do
      local gap = nearest[i] and distance(places[i], places[newest])
      if gap and gap < gaps[i] * (1 - 1e-9) then -- rounding must not break a tie, frame by frame
        nearest[i], gaps[i] = newest, gap
      end
      best = gap and (not best or gaps[i] < gaps[best] * (1 - 1e-9)) and i or best
    end
    edges[#edges + 1], nearest[best], newest = { nearest[best], best }, nil, best
  end
  return edges
end

---A bar in space, but for what is inside the body's own solids, which it would be drawn over.
---@param stage lagrange.Stage
---@param ends lagrange.Place[]
---@param gaps number[] the lengths to leave free at its ends
---@param shapes any[]
---@param radius number
local function paint_bar(stage, ends, gaps, shapes, radius)
  local direction, length = vectors.unit(vectors.add(ends[2], ends[1], -1))
  local spans, reached = { { length - gaps[2], length } }, gaps[1]
  for _, shape in ipairs(shapes) do
    local solid = stage.solid_of[shape]
    local from, to = 1, 0
    if solid then
      from, to = solid:holds(ends[1], ends[2])
    end
    spans[#spans + 1] = from < to and { from * length, to * length } or nil
  end
  table.sort(spans, function(a, b)
    return a[1] < b[1]
  end)
  for _, span in ipairs(spans) do
    if span[1] > reached + radius / 2 then
      local profile = { { reached, radius }, { span[1], radius } }
      stage:solid("body", meshes.turned(ends[1], direction, profile, 16))
    end
    reached = math.max(reached, span[2])
  end
end

---@param scene lagrange.Scene
---@param body any
---@param anchors lagrange.Track[]
---@param shapes any[]
---@param scale number of marks
function M.add(scene, body, anchors, shapes, scale)
  local nodes = {}
  for i, anchor in ipairs(anchors) do
    nodes[i] = anchor
  end
  for _, shape in ipairs(shapes) do
    local center = shape.kind == "rolling" and shape.a or shape.center
    if shape.kind == "polygon" or shape.kind == "hull" then -- its `center` may lie outside it
      local vertices = shape.vertices
      center = vertices[1] / #vertices
      for i = 2, #vertices do
        center = center + vertices[i] / #vertices
      end
    end
    nodes[#nodes + 1] = scene:vector(center)
  end
  nodes[#nodes + 1] = #shapes > 2 and scene:vector(body.position) or nil -- a hub for many
  local function paint(sheet)
    local places, unit = scene:places(nodes, sheet.frame), sheet.unit * scale
    for _, edge in ipairs(spanning_tree(places)) do
      local ends, gaps = { places[edge[1]], places[edge[2]] }, {}
      if scene.spatial then
        for side, node in ipairs(edge) do
          gaps[side] = nodes[node].pinned and unit or 0
        end
        paint_bar(sheet --[[@as lagrange.Stage]], ends, gaps, shapes, 0.45 * unit)
      elseif distance(ends[1], ends[2]) > 0.1 * unit then
        sheet:polygon("body", geometry.rounded_hull(ends, 0.7 * unit))
      end
    end
  end
  scene:add(body, paint, not scene.spatial)
end

return M
