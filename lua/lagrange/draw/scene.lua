-- What a drawing holds: expressions to follow through the frames, and painters that draw from them.
-- A spatial scene is projected onto the page here, and its places keep their nearness to the eye.
local Camera = require "lagrange.plot.camera"
local check = require "lagrange.check"
local core = require "lagrange.core"
local geometry = require "lagrange.draw.geometry"

---@class lagrange.Track the components of a point or vector, each with one value a frame
---@field [integer] integer indices into the scene's values
---@field pinned? boolean a joint is drawn there

---@class lagrange.Box
---@field left number
---@field right number
---@field bottom number
---@field top number

---@class lagrange.Scene
---@field caller string
---@field run lagrange.Run
---@field times number[] one a frame
---@field spatial boolean
---@field marked any[] points that the script draws, to which their bodies' links reach
---@field box lagrange.Box what must be in view
---@field values number[][] by expression and frame, once sampled
---@field private expressions any[]
---@field private bounds { track: lagrange.Track, radius?: integer }[]
---@field private mirrors { tracks: lagrange.Track[], center: lagrange.Track }[]
---@field private painters { paint: function, part: any, enabled?: integer }[]
---@field camera? lagrange.Camera in space
---@field room number[][] in space: the least and the greatest x, y and z that must be in view
---@field floors lagrange.Track[][] a point and the normal of each plane
local Scene = {}
Scene.__index = Scene

---@param caller string
---@param run lagrange.Run
---@param times number[]
---@param view? number[] azimuth and elevation of the eye, in degrees
---@return lagrange.Scene
function Scene.new(caller, run, times, view)
  local scene = {
    caller = caller,
    run = run,
    times = times,
    spatial = run.model.dimension == 3,
    expressions = {},
    bounds = {},
    mirrors = {},
    marked = {},
    painters = {},
    values = {},
    floors = {},
    room = { { math.huge, -math.huge }, { math.huge, -math.huge }, { math.huge, -math.huge } },
    box = { left = math.huge, right = -math.huge, bottom = math.huge, top = -math.huge },
  }
  scene.camera = scene.spatial and Camera.new(view) or nil
  return setmetatable(scene, Scene)
end

---The components of a vector, of a plain `{ x, y }`, or of a body's centre.
---@param point any
---@return any[]
function Scene:components(point)
  local kind, count = check.type(point), self.spatial and 3 or 2
  if kind == "part" and (point.kind == "particle" or point.kind == "body") then
    point, kind = point.position, "vector"
  end
  if kind == "vector" then
    return { point.x, point.y, self.spatial and point.z or nil }
  end
  for i = 1, count do
    local component = kind == "table" and #point == count and check.type(point[i])
    if component ~= "number" and component ~= "expression" then
      check.fail(
        "%s: expected a point, a body or %d coordinates in braces, not %s",
        self.caller,
        count,
        check.describe(point)
      )
    end
  end
  return point
end

---Follows an expression.
---@param expression any
---@return integer index into `values`
function Scene:scalar(expression)
  table.insert(self.expressions, expression)
  return #self.expressions
end

---Follows a vector.
---@param vector any
---@return lagrange.Track
function Scene:vector(vector)
  local track = {}
  for i, component in ipairs(self:components(vector)) do
    track[i] = self:scalar(component)
  end
  return track
end

---Follows a point, and keeps it in view.
---@param point any
---@param radius? integer the index of a radius to keep in view about it
---@return lagrange.Track
function Scene:point(point, radius)
  local track = self:vector(point)
  table.insert(self.bounds, { track = track, radius = radius })
  return track
end

---@param points any[]
---@return lagrange.Track[]
function Scene:points(points)
  local tracks = {}
  for i, point in ipairs(points) do
    tracks[i] = self:point(point)
  end
  return tracks
end

---How far a point that is followed is from a body's centre.
---@param track lagrange.Track
---@param body any
---@return any # an expression
function Scene:distance(track, body)
  local all = self.expressions
  return (core.vec(all[track[1]], all[track[2]], all[track[3]]) - body.position):norm()
end

---Keeps in view the image of a point through a centre, if all the given points are that one.
---@param tracks lagrange.Track[]
---@param center lagrange.Track
function Scene:mirror(tracks, center)
  table.insert(self.mirrors, { tracks = tracks, center = center })
end

---Adds a painter, for the frames in which `part` is enabled.
---@param part any
---@param paint fun(sheet: lagrange.DrawingSheet)
---@param first? boolean it paints before the others, and so beneath them
function Scene:add(part, paint, first)
  local painter = { paint = paint, part = part, enabled = part and self:scalar(part.enabled) }
  table.insert(self.painters, first and 1 or #self.painters + 1, painter)
end

---@param x number
---@param y number
---@param z? number
---@return lagrange.Place
function Scene:project(x, y, z)
  return self.camera and { self.camera:project(x, y, z) } or { x, y }
end

---@param track lagrange.Track
---@param frame integer
---@return number x
---@return number y
---@return number z
function Scene:world(track, frame)
  local values = self.values
  return values[track[1]][frame], values[track[2]][frame], track[3] and values[track[3]][frame] or 0
end

---@param track lagrange.Track
---@param frame integer
---@return lagrange.Place
function Scene:place(track, frame)
  return self:project(self:world(track, frame))
end

---@param tracks lagrange.Track[]
---@param frame integer
---@return lagrange.Place[]
function Scene:places(tracks, frame)
  local places = {}
  for i, track in ipairs(tracks) do
    places[i] = self:place(track, frame)
  end
  return places
end

---Widens the box to hold a place.
---@param place lagrange.Place
---@param radius? number
function Scene:include(place, radius)
  local box, x, y = self.box, place[1], place[2]
  radius = radius or 0
  if check.is_finite(x + y) then
    box.left, box.right = math.min(box.left, x - radius), math.max(box.right, x + radius)
    box.bottom, box.top = math.min(box.bottom, y - radius), math.max(box.top, y + radius)
    for a, ends in ipairs(self.camera and self.room or {}) do
      local at = self.camera.right[a] * x + self.camera.up[a] * y + self.camera.eye[a] * place[3]
      ends[1], ends[2] = math.min(ends[1], at - radius), math.max(ends[2], at + radius)
    end
  end
end

---The values of expressions at some times of a run, in one replay.
---@param run lagrange.Run
---@param expressions any[]
---@param times number[]
---@return number[][]
function Scene:evaluate(run, expressions, times)
  return check.call(self.caller, core.internal.sample, run, expressions, times)
end

---Evaluates all that is followed.
function Scene:sample()
  self.values = self:evaluate(self.run, self.expressions, self.times)
  for _, bound in ipairs(self.bounds) do
    for frame = 1, #self.times do
      local radius = bound.radius and self.values[bound.radius][frame]
      self:include(self:place(bound.track, frame), radius)
    end
  end
  for _, mirror in ipairs(self.mirrors) do
    for frame = 1, #self.times do
      local center, places = self:place(mirror.center, frame), self:places(mirror.tracks, frame)
      self:include(geometry.opposite(center, places) or center)
    end
  end
end

---@param sheet lagrange.DrawingSheet
function Scene:paint(sheet)
  for _, painter in ipairs(self.painters) do
    if not painter.enabled or self.values[painter.enabled][sheet.frame] > 0 then
      sheet.part = painter.part
      painter.paint(sheet)
    end
  end
end

return Scene
