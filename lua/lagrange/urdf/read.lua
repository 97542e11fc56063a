-- The links and joints of a URDF file, checked, with the defaults of its specification
-- (wiki.ros.org/urdf/XML).
local check = require "lagrange.check"
local document = require "lagrange.urdf.document"
local rigid = require "lagrange.urdf.rigid"
local system = require("lagrange.core").internal
local vectors = require "lagrange.vectors"

local M = {}

local MOST_LINKS, MOST_SHAPES = 1000, 10000
-- An inertia below this fraction of the file's largest is a placeholder, or a program's rounding.
local NEGLIGIBLE = 1e-6
-- A mass or inertia below this fraction is lost in any sum, and would only spoil the pivots.
local ROUNDING = 2 ^ -52
local ZERO = { 0, 0, 0 }
local TYPES = { "revolute", "continuous", "prismatic", "fixed", "floating", "planar" }
local HAS_ONE_COORDINATE = { revolute = true, continuous = true, prismatic = true }
local quote = document.quote

---@class lagrange.UrdfShape
---@field element lagrange.XmlElement
---@field origin lagrange.Placement
---@field measures table<string, number>

---@class lagrange.UrdfLink
---@field element lagrange.XmlElement
---@field name string
---@field mass number
---@field centre number[]
---@field inertia number[][] in the link's axes
---@field shapes lagrange.UrdfShape[]
---@field joint? lagrange.UrdfJoint the one whose child it is
---@field children lagrange.UrdfLink[]

---@class lagrange.UrdfJoint
---@field element lagrange.XmlElement
---@field name string
---@field type string
---@field parent lagrange.UrdfLink
---@field child lagrange.UrdfLink
---@field origin lagrange.Placement
---@field axis number[]
---@field limits? number[]
---@field damping number
---@field friction number
---@field mimic? { leader: lagrange.UrdfJoint, multiplier: number, offset: number }
---@field start number its angle or offset

---@class lagrange.UrdfRobot
---@field file lagrange.UrdfDocument
---@field links lagrange.UrdfLink[] each after its parent
---@field listed lagrange.UrdfLink[] in the file's order
---@field joints lagrange.UrdfJoint[] in the file's order
---@field meshes lagrange.XmlElement[]

---@param file lagrange.UrdfDocument
---@param element lagrange.XmlElement
---@return lagrange.Placement
local function read_origin(file, element)
  local origin = file:optional(element, "origin")
  for _, key in ipairs(check.keys(origin and origin.attributes or {})) do
    if origin and key ~= "xyz" and key ~= "rpy" then
      file:fail(origin, key, "<origin> takes 'xyz' and 'rpy', not %s", quote(key))
    end
  end
  return {
    position = file:numbers(origin, "xyz", 3, ZERO),
    orientation = rigid.from_rpy(file:numbers(origin, "rpy", 3, ZERO)),
  }
end

---@param file lagrange.UrdfDocument
---@param link lagrange.UrdfLink
---@param inertial lagrange.XmlElement
local function read_inertial(file, link, inertial)
  file:check_spelling(inertial, { "origin", "mass", "inertia" })
  local origin, inertia = read_origin(file, inertial), file:required(inertial, "inertia")
  link.mass, link.centre = file:size(file:required(inertial, "mass"), "value"), origin.position
  local xy, xz, yz = file:number(inertia, "ixy"), file:number(inertia, "ixz"),
    file:number(inertia, "iyz")
  link.inertia = rigid.rotate_tensor(origin.orientation, {
    { file:number(inertia, "ixx"), xy, xz },
    { xy, file:number(inertia, "iyy"), yz },
    { xz, yz, file:number(inertia, "izz") },
  })
end

---@param tensor number[][]
---@return number largest of its entries' sizes
---@return boolean is_possible whether no principal moment is negative, up to rounding
local function measure_inertia(tensor)
  local largest, least = 0, 0
  for n = 0, 8 do
    largest = math.max(largest, math.abs(tensor[math.floor(n / 3) + 1][n % 3 + 1]))
  end
  for i = 1, largest > 0 and 3 or 0 do
    local row, minors = tensor[i], vectors.cross(tensor[i % 3 + 1], tensor[(i + 1) % 3 + 1])
    local determinant = vectors.dot(row, minors)
    least = math.min(least, row[i] / largest, minors[i] / largest ^ 2, determinant / largest ^ 3)
  end
  return largest, least > -1e-12
end

---@param robot lagrange.UrdfRobot
local function check_inertias(robot)
  local file, greatest, heaviest, dropped = robot.file, 0, 0, {}
  for _, link in ipairs(robot.listed) do
    greatest = math.max(greatest, (measure_inertia(link.inertia)))
    heaviest = math.max(heaviest, link.mass)
  end
  for _, link in ipairs(robot.listed) do
    local inertial = file:optional(link.element, "inertial")
    local largest, is_possible = measure_inertia(link.inertia)
    link.mass = link.mass < ROUNDING * heaviest and 0 or link.mass
    if largest < ROUNDING * greatest then
      link.inertia = { ZERO, ZERO, ZERO }
    elseif inertial and not is_possible and largest < NEGLIGIBLE * greatest then
      link.inertia, dropped[#dropped + 1] = { ZERO, ZERO, ZERO }, file:required(inertial, "inertia")
    elseif inertial then
      for _, key in ipairs{ "ixx", "iyy", "izz" } do
        file:size(file:required(inertial, "inertia"), key)
      end
    end
  end
  if dropped[1] then
    file:warn(dropped[1], "tiny inertias with a negative moment are taken as zero, %d in all",
      #dropped)
  end
end

---@param robot lagrange.UrdfRobot
---@param collision lagrange.XmlElement
---@return lagrange.UrdfShape?
local function read_shape(robot, collision)
  local file = robot.file
  file:check_spelling(collision, { "origin", "geometry" })
  local geometry = file:required(collision, "geometry")
  local element, measures = geometry[1], {}
  if #geometry ~= 1 then
    file:fail(geometry, nil, "<geometry> must hold one shape, not %d", #geometry)
  elseif element.tag == "mesh" then
    table.insert(robot.meshes, element)
    return nil
  elseif element.tag == "box" then
    local size = file:numbers(element, "size", 3)
    measures = { width = size[1], height = size[2], depth = size[3] }
  elseif element.tag == "sphere" then
    measures = { radius = file:size(element, "radius") }
  elseif element.tag == "cylinder" or element.tag == "capsule" then
    measures = { radius = file:size(element, "radius"), length = file:size(element, "length") }
  else
    file:fail(element, nil, "unknown shape %s%s", quote(element.tag),
      check.suggestion(element.tag, { "box", "cylinder", "sphere", "capsule", "mesh" }))
  end
  local largest = 0
  for _, measure in pairs(measures) do
    largest = math.max(largest, math.abs(measure))
  end
  if largest == 0 then
    return nil -- a placeholder
  end
  return { element = element, origin = read_origin(file, collision), measures = measures }
end

---@param robot lagrange.UrdfRobot
---@param element lagrange.XmlElement
---@return lagrange.UrdfLink
local function read_link(robot, element)
  local file = robot.file
  file:check_spelling(element, { "inertial", "visual", "collision" })
  ---@type lagrange.UrdfLink
  local link = { element = element, name = file:text(element, "name"), mass = 0, centre = ZERO,
    inertia = { ZERO, ZERO, ZERO }, shapes = {}, children = {} }
  local inertial = file:optional(element, "inertial")
  if inertial then
    read_inertial(file, link, inertial)
  end
  for _, child in ipairs(element) do
    if child.tag == "collision" then
      link.shapes[#link.shapes + 1] = read_shape(robot, child)
    end
    for _, geometry in ipairs(child.tag == "visual" and child or {}) do
      if geometry[1] and geometry[1].tag == "mesh" then
        table.insert(robot.meshes, geometry[1])
      end
    end
  end
  return link
end

---The link or joint that an attribute names.
---@generic T
---@param file lagrange.UrdfDocument
---@param element lagrange.XmlElement
---@param key string "link" or "joint"
---@param known table<string, T>
---@return T
local function look_up(file, element, key, known)
  local name = file:text(element, key)
  if not known[name] then
    local meant = system.suggest(name, check.keys(known))
    file:fail(element, key, "unknown %s %s%s", key, quote(name),
      meant and "; did you mean " .. quote(meant) .. "?" or "")
  end
  return known[name]
end

---@param file lagrange.UrdfDocument
---@param joint lagrange.UrdfJoint
local function read_limits(file, joint)
  local limit = file:required(joint.element, "limit")
  file:check_spelling(limit, {}, { "lower", "upper", "effort", "velocity" })
  local low, high = file:number(limit, "lower", 0), file:number(limit, "upper", 0)
  if low > high then
    file:fail(limit, "lower", "the lower limit %s is above the upper, %s",
      quote(limit.attributes.lower or "0"), quote(limit.attributes.upper or "0"))
  end
  joint.limits, joint.start = { low, high }, low == high and low or 0
end

---@param file lagrange.UrdfDocument
---@param element lagrange.XmlElement
---@param links table<string, lagrange.UrdfLink>
---@param has_limits boolean
---@return lagrange.UrdfJoint
local function read_joint(file, element, links, has_limits)
  file:check_spelling(element,
    { "parent", "child", "origin", "axis", "limit", "dynamics", "mimic" })
  local kind, dynamics = file:text(element, "type"), file:optional(element, "dynamics")
  if not check.one_of(TYPES)(kind) then
    file:fail(element, "type", "unknown type of joint %s%s", quote(kind),
      check.suggestion(kind, TYPES))
  elseif dynamics then
    file:check_spelling(dynamics, {}, { "damping", "friction" })
  end
  ---@type lagrange.UrdfJoint
  local joint = {
    element = element,
    name = file:text(element, "name"),
    type = kind,
    parent = look_up(file, file:required(element, "parent"), "link", links),
    child = look_up(file, file:required(element, "child"), "link", links),
    origin = read_origin(file, element),
    axis = { 1, 0, 0 },
    damping = file:size(dynamics, "damping", 0),
    friction = file:size(dynamics, "friction", 0),
    start = 0,
  }
  local axis = kind ~= "fixed" and kind ~= "floating" and file:optional(element, "axis")
  if axis then
    file:check_spelling(axis, {}, { "xyz" })
    local unit = rigid.unit(file:numbers(axis, "xyz", 3, joint.axis))
    if not unit then
      file:fail(axis, "xyz", "the axis %s has no direction", quote(axis.attributes.xyz))
    end
    joint.axis = unit or joint.axis
  end
  if has_limits and (kind == "revolute" or kind == "prismatic") then
    read_limits(file, joint)
  end
  return joint
end

---@param robot lagrange.UrdfRobot
---@param joints table<string, lagrange.UrdfJoint>
local function read_mimics(robot, joints)
  local file = robot.file
  for _, joint in ipairs(robot.joints) do
    local mimic = HAS_ONE_COORDINATE[joint.type] and file:optional(joint.element, "mimic")
    if mimic then
      file:check_spelling(mimic, {}, { "joint", "multiplier", "offset" })
      local leader = look_up(file, mimic, "joint", joints)
      if not HAS_ONE_COORDINATE[leader.type] then
        file:fail(mimic, "joint", "the %s joint %s has no one angle or offset to mimic",
          leader.type,
          quote(leader.name))
      end
      joint.mimic = { leader = leader, multiplier = file:number(mimic, "multiplier", 1),
        offset = file:number(mimic, "offset", 0) }
    end
  end
  for _, joint in ipairs(robot.joints) do
    local leader, multiplier, offset, steps = joint, 1, 0, 0
    while leader.mimic do
      local mimic = leader.mimic ---@cast mimic -nil
      offset, multiplier = offset + multiplier * mimic.offset, multiplier * mimic.multiplier
      leader, steps = mimic.leader, steps + 1
      if steps > #robot.joints then
        file:fail(file:required(leader.element, "mimic"), nil,
          "the joint %s mimics itself, through a loop", quote(leader.name))
      end
    end
    joint.start = multiplier * leader.start + offset
  end
end

---Joins the links, and lists each after its parent.
---@param robot lagrange.UrdfRobot
local function grow_tree(robot)
  local file = robot.file
  for _, joint in ipairs(robot.joints) do
    local above = joint.parent
    while above ~= joint.child and above.joint do
      above = above.joint.parent
    end
    if joint.child.joint or above == joint.child then
      file:fail(file:required(joint.element, "child"), nil,
        "the joint %s closes a loop at the link %s; URDF holds trees only",
        quote(joint.name), quote(joint.child.name))
    end
    joint.child.joint = joint
    table.insert(joint.parent.children, joint.child)
  end
  local links = robot.links
  for _, link in ipairs(robot.listed) do
    if not link.joint and links[1] then
      file:fail(link.element, nil, "no joint connects the link %s with the root, %s",
        quote(link.name), quote(links[1].name))
    end
    links[1] = links[1] or not link.joint and link or nil
  end
  for _, link in ipairs(links) do -- which grows
    for _, child in ipairs(link.children) do
      links[#links + 1] = child
    end
  end
end

---Reads each element with a tag into a list, and gives them by name.
---@param file lagrange.UrdfDocument
---@param tag string
---@param list table[]
---@param read fun(element: lagrange.XmlElement): table
---@return table<string, any>
local function read_all(file, tag, list, read)
  local named = {}
  for _, element in ipairs(file.root) do
    if element.tag == tag then
      local item = read(element)
      if named[item.name] then
        file:fail(element, "name", "a second %s is named %s", tag, quote(item.name))
      elseif #list == MOST_LINKS then
        file:fail(element, nil, "the robot is over the limit of %d %ss", MOST_LINKS, tag)
      end
      named[item.name], list[#list + 1] = item, item
    end
  end
  return named
end

---@param path string
---@param has_limits boolean
---@return lagrange.UrdfRobot
function M.robot(path, has_limits)
  local file, shapes = document.read(path), 0
  ---@type lagrange.UrdfRobot
  local robot = { file = file, links = {}, listed = {}, joints = {}, meshes = {} }
  file:check_spelling(file.root, { "link", "joint" })
  local links = read_all(file, "link", robot.listed, function(element)
    local link = read_link(robot, element)
    shapes = shapes + #link.shapes
    if shapes > MOST_SHAPES then
      file:fail(element, nil, "the robot is over the limit of %d shapes", MOST_SHAPES)
    end
    return link
  end)
  if #robot.listed == 0 then
    file:fail(file.root, nil, "the <robot> has no <link>")
  end
  check_inertias(robot)
  read_mimics(robot, read_all(file, "joint", robot.joints, function(element)
    return read_joint(file, element, links, has_limits)
  end))
  grow_tree(robot)
  return robot
end

return M
