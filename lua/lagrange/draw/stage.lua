-- One frame of a spatial drawing. Solids are painted from the back to the front, over their
-- shadows, and then the parts of lines that no solid hides.
local check = require "lagrange.check"
local geometry = require "lagrange.draw.geometry"
local meshes = require "lagrange.draw.meshes"
local Sheet = require "lagrange.draw.sheet"
local Solid = require "lagrange.draw.solid"
local vectors = require "lagrange.vectors"

local colors = {
  body = { 110, 175, 225 },
  mass = { 20, 125, 195 },
  ground = { 190, 190, 190 },
  pin = { 235, 175, 70 },
}
colors.disc = colors.body

local SHADOW = "#D2D2D2"

---@class lagrange.Stage: lagrange.DrawingSheet
---@field backdrop lagrange.Element[] the walls of the axes, and planes
---@field solid_of table<any, lagrange.Solid> the last that each part has added
---@field private solids lagrange.Solid[]
---@field private vertical number[] the world's z, on the page
---@field private floor? number the height on which shadows fall
local Stage = setmetatable({}, { __index = Sheet })
Stage.__index = Stage

---@param sheet lagrange.DrawingSheet
---@param backdrop lagrange.Element[]
---@param vertical number[]
---@param floor number
---@return lagrange.Stage
function Stage.new(sheet, backdrop, vertical, floor)
  local stage = sheet --[[@as table]]
  stage.backdrop, stage.solids, stage.vertical = backdrop, {}, vertical
  stage.solid_of = {}
  stage.floor = vertical[3] > 0 and floor or nil
  return setmetatable(stage, Stage)
end

---@param solid lagrange.Solid
function Stage:add(solid)
  local sum = solid.center[1] + solid.center[2] + solid.center[3]
  self.solids[#self.solids + 1] = check.is_finite(sum) and solid or nil
  if self.part then
    self.solid_of[self.part] = solid
  end
end

---Adds any convex solid.
---@param fill "body"|"ground"|"pin"
---@param vertices lagrange.Place[]
---@param faces integer[][] each lists its vertices in turn
function Stage:solid(fill, vertices, faces)
  self:add(Solid.new(vertices, faces, colors[fill]))
end

---A circle is a ball, unless it is hollow.
---@param pen string
---@param center lagrange.Place
---@param radius number
function Stage:circle(pen, center, radius)
  if colors[pen] then
    self:add(Solid.ball(center, radius, colors[pen]))
  else
    Sheet.circle(self, pen, center, radius)
  end
end

---Where a place's shadow falls.
---@param place lagrange.Place
---@return lagrange.Place
function Stage:dropped(place)
  return vectors.add(place, self.vertical, self.floor - vectors.dot(place, self.vertical))
end

---@param elements lagrange.Element[]
function Stage:paint_shadows(elements)
  for _, solid in ipairs(self.solids) do
    local rim, shadow = {}, { {}, {} }
    local points = solid.radius and meshes.ring(solid.center, self.vertical, solid.radius)
    for i, point in ipairs(points or solid.vertices) do
      rim[i] = self:dropped(point)
    end
    for i, place in ipairs(geometry.hull(rim)) do
      shadow[1][i], shadow[2][i] = place[1], place[2]
    end
    local style = "filledcurves closed fc rgb '" .. SHADOW .. "' fs solid 1 noborder"
    elements[#elements + 1] = { columns = shadow, style = style }
  end
  local lines = { {}, {} }
  for _, columns in ipairs { self.strokes.rod or { {} }, self.strokes.spring or { {} } } do
    self:drop_line(columns, lines)
  end
  for _, trace in ipairs(self.traces) do
    self:drop_line(trace.style:find("^lines") and trace.columns or { {} }, lines)
  end
  elements[#elements + 1] = { columns = lines, style = "lines lc rgb '" .. SHADOW .. "' lw 1.3" }
end

---@param columns number[][]
---@param lines number[][] takes its shadow
function Stage:drop_line(columns, lines)
  local places = {}
  for i, x in ipairs(columns[1]) do
    places[i] = self:dropped { x, columns[2][i], columns[3][i] }
  end
  geometry.append(lines, places)
end

---@param a number[] a box: left, right, bottom and top
---@param b number[]
---@return boolean
local function overlap(a, b)
  return a[1] < b[2] and b[1] < a[2] and a[3] < b[4] and b[3] < a[4]
end

---Paints each solid after those behind it. Where three hide one another in a ring, one is wrong.
---@param elements lagrange.Element[]
function Stage:paint_solids(elements)
  local solids, behind, visited = self.solids, {}, {}
  for i, solid in ipairs(solids) do
    behind[i] = {}
    for j = 1, i - 1 do
      if overlap(solid.box, solids[j].box) then
        local is_behind = solid:is_behind(solids[j])
        table.insert(behind[is_behind and j or i], is_behind and i or j)
      end
    end
  end
  local function paint(i)
    if not visited[i] then
      visited[i] = true
      for _, j in ipairs(behind[i]) do
        paint(j)
      end
      solids[i]:paint(elements)
    end
  end
  for i = 1, #solids do
    paint(i)
  end
end

---The spans of a segment that are hidden, by their starts.
---@param a lagrange.Place
---@param b lagrange.Place
---@return number[][]
function Stage:hidden_spans(a, b)
  local spans = {}
  local box = { math.min(a[1], b[1]), math.max(a[1], b[1]), math.min(a[2], b[2]) }
  box[4] = math.max(a[2], b[2])
  for _, solid in ipairs(self.solids) do
    if overlap(box, solid.box) then
      local from, to = solid:hides(a, b)
      spans[#spans + 1] = from < to and { from, to } or nil
    end
  end
  table.sort(spans, function(first, second)
    return first[1] < second[1]
  end)
  return spans
end

---What shows of a line or of marks, whose columns are across, up and nearness.
---@param element lagrange.Element
---@return lagrange.Element
function Stage:visible(element)
  local columns, joined = element.columns, element.style:find("^lines")
  local xs, ys, last = {}, {}, nil
  local function put(a, b, share)
    xs[#xs + 1], ys[#ys + 1] = a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2])
  end
  for i, x in ipairs(columns[1]) do
    local place = { x, columns[2][i], columns[3][i] }
    local drawn, shown = check.is_finite(x + place[2] + place[3]), 0
    local from = joined and last or place
    for _, span in ipairs(drawn and self:hidden_spans(from, place) or {}) do
      if span[1] > shown then
        put(from, place, shown)
        put(from, place, span[1])
      end
      put(from, place, 0 / 0)
      shown = math.max(shown, span[2])
    end
    if shown > 0 and shown < 1 then
      put(from, place, shown)
    end
    put(place, place, shown < 1 and 0 or 0 / 0)
    last = drawn and place or nil
  end
  return { columns = { xs, ys }, style = element.style, label = element.label }
end

---@return lagrange.Element[]
function Stage:elements()
  local elements = self.backdrop
  if self.floor then
    self:paint_shadows(elements)
  end
  self:paint_solids(elements)
  for _, element in ipairs(Sheet.elements(self)) do
    local is_cut = element.style:find("^lines") or element.style:find("^points")
    elements[#elements + 1] = is_cut and self:visible(element) or element
  end
  return elements
end

return Stage
