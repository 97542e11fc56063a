-- A parallel projection of space onto the page, with z up.
---@class lagrange.Camera
---@field right number[] the page's axes, in the world's
---@field up number[]
---@field eye number[] the direction towards the viewer
local Camera = {}
Camera.__index = Camera

---@param view? number[] azimuth and elevation of the eye, in degrees
---@return lagrange.Camera
function Camera.new(view)
  view = view or { -60, 22 }
  local azimuth, elevation = math.rad(view[1]), math.rad(view[2])
  local c, s = math.cos(azimuth), math.sin(azimuth)
  local level, tilt = math.cos(elevation), math.sin(elevation)
  return setmetatable({
    right = { -s, c, 0 },
    up = { -tilt * c, -tilt * s, level },
    eye = { level * c, level * s, tilt },
  }, Camera)
end

---A point's place on the page, and how near it is. It takes numbers or expressions.
---@param x any
---@param y any
---@param z any
---@return any across
---@return any up
---@return any nearness
function Camera:project(x, y, z)
  local right, up, eye = self.right, self.up, self.eye
  return right[1] * x + right[2] * y,
    up[1] * x + up[2] * y + up[3] * z,
    eye[1] * x + eye[2] * y + eye[3] * z
end

return Camera
