-- m:urdf: a robot's links and joints as parts of a model.
-- A link's body has its centre at the centre of mass, and the link's own axes.
local check = require "lagrange.check"
local document = require "lagrange.urdf.document"
local read = require "lagrange.urdf.read"
local rigid = require "lagrange.urdf.rigid"
local vectors = require "lagrange.vectors"

local add = vectors.add

local M = {}

local ZERO, UNTURNED = { 0, 0, 0 }, { 1, 0, 0, 0 }

---@class lagrange.RobotBuilder
---@field model lagrange.Model
---@field source lagrange.UrdfRobot
---@field robot lagrange.Robot
---@field placements table<lagrange.UrdfLink, lagrange.Placement> of the links' frames
---@field added lagrange.Part[]
local Builder = {}
Builder.__index = Builder

---Adds a part. A link and a joint may share a name, and so may two robots; their parts may not.
---@param element lagrange.XmlElement whose line a fault gives
---@param owner any the model, or a body
---@param kind string
---@param name string
---@param options table
---@return any
function Builder:add(element, owner, kind, name, options)
  local copies = 1
  options.name = name
  while select(2, pcall(self.model.find, self.model, options.name)) do
    copies = copies + 1
    options.name = ("%s_%d"):format(name, copies)
  end
  local caller = ("m:urdf: %s: %s"):format(self.source.file:place(element), document.quote(name))
  local part = check.call(caller, owner[kind], owner, options)
  self.added[#self.added + 1] = part
  return part
end

---The point of a link's body at a place in the link's frame.
---@param link lagrange.UrdfLink
---@param place number[]
---@return lagrange.Point
function Builder:point(link, place)
  return self.robot.bodies[link.name]:point(add(place, link.centre, -1))
end

---@param link lagrange.UrdfLink
---@param root lagrange.Placement
function Builder:add_link(link, root)
  local joint, placement, file = link.joint, root, self.source.file
  if joint then
    local slides = joint.type == "prismatic"
    placement = rigid.compose(rigid.compose(self.placements[joint.parent], joint.origin), {
      position = add(ZERO, joint.axis, slides and joint.start or 0),
      orientation = rigid.turn(joint.axis, slides and 0 or joint.start),
    })
  end
  self.placements[link] = placement
  local inertial = file:optional(link.element, "inertial")
  self.robot.bodies[link.name] = self:add(inertial and file:required(inertial, "inertia")
    or link.element, self.model, "body", link.name, {
    mass = link.mass,
    inertia = link.inertia,
    position = add(placement.position, rigid.rotate(placement.orientation, link.centre), 1),
    orientation = placement.orientation,
  })
  self.robot.frames[link.name] = self:point(link, ZERO)
end

---@param link lagrange.UrdfLink
function Builder:add_shapes(link)
  for _, shape in ipairs(link.shapes) do
    local kind, turn = shape.element.tag, shape.origin.orientation
    local options = check.merge(shape.measures, {
      center = add(shape.origin.position, link.centre, -1),
      orientation = kind == "box" and turn or nil,
      axis = shape.measures.length and rigid.rotate(turn, { 0, 0, 1 }),
    })
    local body = self.robot.bodies[link.name]
    table.insert(self.robot.shapes,
      self:add(shape.element, body, kind, link.name .. "." .. kind, options))
  end
end

---Adds a hinge or a slide, and returns it with its coordinate.
---@param joint lagrange.UrdfJoint
---@param name string
---@param slides boolean
---@param options table its ends and axis
---@return lagrange.Part, lagrange.Expression
function Builder:add_movable(joint, name, slides, options)
  local limits = joint.limits
  local is_locked = limits and limits[1] == limits[2]
  options.damping, options.friction = joint.damping, joint.friction
  options.limits, options.angle = not is_locked and limits or nil, not slides and joint.start or nil
  local part = self:add(joint.element, self.model, slides and "prismatic" or "revolute", name,
    options)
  local coordinate = slides and part.offset or part.angle
  if limits and is_locked then
    self.source.file:warn(joint.element, "the limits of %s are equal, so it is locked",
      document.quote(name))
    self:add(joint.element, self.model, "constraint", name .. ".limit", { coordinate - limits[1] })
  end
  if not joint.mimic then
    table.insert(self.robot.coordinates, coordinate)
  end
  return part, coordinate
end

---Two slides across the axis and a hinge about it, with massless bodies between them.
---@param joint lagrange.UrdfJoint
---@param from lagrange.Point
---@param to lagrange.Point
---@return lagrange.Part
function Builder:add_planar(joint, from, to)
  local normal, frame = joint.axis, self.placements[joint.child]
  local nearest = 1
  for i = 2, 3 do
    nearest = math.abs(normal[i]) > math.abs(normal[nearest]) and i or nearest
  end
  local first = { 0, 0, 0 }
  first[nearest % 3 + 1] = 1 -- so a normal along z gives x and y
  first = rigid.unit(add(first, normal, -normal[nearest % 3 + 1])) --[[@as number[] ]]
  local axes = { rigid.rotate(joint.origin.orientation, first), vectors.cross(normal, first) }
  for i, axis in ipairs(axes) do
    local carriage = self:add(joint.element, self.model, "body", joint.name .. ".carriage" .. i,
      check.merge(frame, { mass = 0, inertia = 0 }))
    self:add_movable(joint, joint.name .. ".slide" .. i, true, { from, carriage, axis = axis })
    from = carriage
  end
  return (self:add_movable(joint, joint.name, false, { from, to, axis = normal }))
end

function Builder:add_joints()
  local coordinates = {}
  for _, joint in ipairs(self.source.joints) do
    local from = self:point(joint.parent, joint.origin.position)
    local to = self.robot.frames[joint.child.name]
    local part
    if joint.type == "fixed" then
      part = self:add(joint.element, self.model, "weld", joint.name, { from, to })
    elseif joint.type == "planar" then
      part = self:add_planar(joint, from, to)
    elseif joint.type ~= "floating" then
      part, coordinates[joint] = self:add_movable(joint, joint.name, joint.type == "prismatic",
        { from, to, axis = rigid.rotate(joint.origin.orientation, joint.axis) })
    end
    self.robot.joints[joint.name] = part
  end
  for _, joint in ipairs(self.source.joints) do
    local mimic = joint.mimic
    if mimic then
      self:add(joint.element, self.model, "constraint", joint.name .. ".mimic",
        { coordinates[joint] - (mimic.multiplier * coordinates[mimic.leader] + mimic.offset) })
    end
  end
end

---The shapes of neighbouring links overlap at their joint in most files, so they must not collide.
---Links that fixed joints unite count as one.
function Builder:exclude_neighbours()
  local units = {} -- by link: the bodies with shapes that are fixed to it
  for _, link in ipairs(self.source.links) do
    units[link] = link.joint and link.joint.type == "fixed" and units[link.joint.parent] or {}
    if link.shapes[1] then
      table.insert(units[link], self.robot.bodies[link.name])
    end
  end
  for _, link in ipairs(self.source.links) do
    local joint, bodies = link.joint, {}
    if not (joint and joint.type == "fixed") then
      local parents = joint and joint.type ~= "floating" and units[joint.parent] or {}
      for _, unit in ipairs{ units[link], parents } do
        for _, body in ipairs(unit) do
          bodies[#bodies + 1] = body
        end
      end
    end
    if #bodies > 1 and units[link][1] then
      self:add(link.element, self.model, "exclude", link.name .. ".neighbours", bodies)
    end
  end
end

---@param options lagrange.UrdfOptions
function Builder:add_all(options)
  local source, root = self.source, self.source.links[1]
  local placement = {
    position = options.position or ZERO,
    orientation = rigid.unit(options.orientation or UNTURNED),
  }
  for _, link in ipairs(source.links) do
    self:add_link(link, placement)
  end
  if not options.floating then
    self.robot.mount = self:add(root.element, self.model, "weld", root.name .. ".mount",
      { placement.position, self.robot.frames[root.name] })
  end
  self:add_joints()
  for _, link in ipairs(source.listed) do
    self:add_shapes(link)
  end
  self:exclude_neighbours()
end

---@param count integer
---@param what string
---@return lagrange.Rule
local function numbers(count, what)
  return function(value)
    local passes = type(value) == "table" and #value == count
    for i = 1, passes and count or 0 do
      passes = passes and check.is.number(value[i]) or false
    end
    return passes and (count == 3 or rigid.unit(value) ~= nil), what
  end
end

local rules = {
  floating = check.is.boolean,
  limits = check.is.boolean,
  position = numbers(3, "three numbers"),
  orientation = numbers(4, "a rotation of plain numbers, as from lg.rotation"),
}

---A robot that cannot be built leaves none of its parts in the model.
---@param model lagrange.Model
---@param path string
---@param options? lagrange.UrdfOptions
---@param ... nil
---@return lagrange.Robot
function M.add(model, path, options, ...)
  if check.type(model) ~= "model" then
    check.fail("m:urdf: call it on a model with a colon, not a dot")
  elseif select("#", ...) > 0 then
    check.fail("m:urdf: it takes a file name and a table of options, and no more")
  end
  check.argument("m:urdf", "the path", path, check.is.path)
  options = options == nil and {} or options --[[@as lagrange.UrdfOptions]]
  check.options("m:urdf", options, rules)
  if model.dimension ~= 3 then
    check.fail("m:urdf: a robot needs a spatial model, such as lg.model{ gravity = {0, 0, -9.81} }")
  end
  local source = read.robot(path, options.limits ~= false)
  local robot = { name = source.file.root.attributes.name, bodies = {}, joints = {}, frames = {},
    shapes = {}, coordinates = {} }
  local builder = setmetatable(
    { model = model, source = source, robot = robot, placements = {}, added = {} }, Builder)
  local ok, fault = pcall(builder.add_all, builder, options)
  for i = ok and 0 or #builder.added, 1, -1 do
    model:remove(builder.added[i])
  end
  if not ok then
    error(fault, 0)
  elseif source.meshes[1] then
    source.file:warn(source.meshes[1], "meshes are left out, %d in all", #source.meshes)
  end
  return setmetatable(robot, debug.getregistry()["lagrange.robot"])
end

return M
