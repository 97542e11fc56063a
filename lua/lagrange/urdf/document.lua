-- A URDF file as XML elements, with its numbers, and faults that give the file's line.
local check = require "lagrange.check"
local files = require "lagrange.files"
local system = require("lagrange.core").internal
local text = require "lagrange.text"

local M = {}

local MAX_MEGABYTES = 16
local LONGEST_QUOTE = 160
local XACRO = "this is an unexpanded xacro file; run xacro on it first"

---@class lagrange.XmlElement
---@field [integer] lagrange.XmlElement its children
---@field tag string
---@field line integer where it begins
---@field attributes table<string, string>

---@class lagrange.UrdfDocument
---@field path string
---@field bytes string
---@field root lagrange.XmlElement
local Document = {}
Document.__index = Document

---The lines of the file from `first` on, whatever ends them.
---@param first integer
---@return fun(): string?
function Document:lines(first)
  local lines = (self.bytes:gsub("\r\n?", "\n") .. "\n"):gmatch("([^\n]*)\n")
  for _ = 2, first do
    lines()
  end
  return lines
end

---Text from the file as a message shows it.
---@param words string
---@return string
function M.quote(words)
  local start = text.trim(words):sub(1, 4 * LONGEST_QUOTE):gsub("%z", ""):gsub("[\1-\31\127]", " ")
  return "'" .. text.shorten(text.utf8(start), LONGEST_QUOTE) .. "'"
end

---The file and line of an element or, where it spans lines, of one of its attributes.
---@param element { line: integer }
---@param attribute? string
---@return string
function Document:place(element, attribute)
  local line = element.line
  if attribute then
    local offset, pattern = 0, "%f[%w_]" .. attribute:gsub("%p", "%%%0") .. "%s*="
    for source in self:lines(line) do
      if source:find(pattern) then
        line = line + offset
        break
      elseif offset > 0 and source:find(">", 1, true) then
        break
      end
      offset = offset + 1
    end
  end
  return ("'%s', line %d"):format(self.path, line)
end

---@param element { line: integer }
---@param attribute? string
---@param format string
---@param ... any
function Document:fail(element, attribute, format, ...)
  check.fail("m:urdf: %s: %s", self:place(element, attribute), format:format(...))
end

---@param element lagrange.XmlElement
---@param format string
---@param ... any
function Document:warn(element, format, ...)
  system.warn(("%s: %s"):format(self:place(element), format:format(...)))
end

---The one child with a tag, if there is any.
---@param element lagrange.XmlElement
---@param tag string
---@return lagrange.XmlElement?
function Document:optional(element, tag)
  local found
  for _, child in ipairs(element) do
    if child.tag == tag and found then
      self:fail(child, nil, "this <%s> has a second <%s>", element.tag, tag)
    end
    found = child.tag == tag and child or found
  end
  return found
end

---@param element lagrange.XmlElement
---@param tag string
---@return lagrange.XmlElement
function Document:required(element, tag)
  local child, name = self:optional(element, tag), element.attributes.name
  if not child then
    self:fail(element, nil, "the <%s>%s has no <%s>", element.tag,
      name and " " .. M.quote(name) or "", tag)
  end
  return child --[[@as lagrange.XmlElement]]
end

---Other programs add tags and attributes of their own, so only a near miss is taken for a slip.
---@param word string
---@param known string[]
---@return string? meant
local function slip_for(word, known)
  local meant = system.suggest(word, known)
  return meant and meant ~= word and math.abs(#meant - #word) <= 1
    and meant:sub(1, 1) == word:sub(1, 1):lower() and meant or nil
end

---@param element lagrange.XmlElement
---@param tags string[]
---@param attributes? string[]
function Document:check_spelling(element, tags, attributes)
  for _, child in ipairs(element) do
    local meant = slip_for(child.tag, tags)
    if meant then
      self:fail(child, nil, "unknown tag <%s>; did you mean <%s>?", child.tag, meant)
    end
  end
  for _, key in ipairs(attributes and check.keys(element.attributes) or {}) do
    local meant = slip_for(key, attributes or {})
    if meant then
      self:fail(element, key, "unknown attribute %s; did you mean '%s'?", M.quote(key), meant)
    end
  end
end

---An attribute that must be there.
---@param element lagrange.XmlElement
---@param key string
---@return string
function Document:text(element, key)
  local value = element.attributes[key]
  if not value or not value:find("%S") then
    self:fail(element, nil, "<%s> needs a '%s'", element.tag, key)
  elseif value:find("%$[{(]") then
    self:fail(element, key, "%s is %s: %s", key, M.quote(value), XACRO)
  end
  return value
end

---@param word string
---@return number?
local function decimal(word)
  local value = #word < 100 and not word:find("[^%d.eE+-]") and tonumber(word)
  return check.is_finite(value) and value + 0.0 or nil
end

---An attribute's numbers. With no default, it must be there.
---@param element lagrange.XmlElement?
---@param key string
---@param count integer
---@param default? number[]
---@return number[]
function Document:numbers(element, key, count, default)
  if not element or default and not element.attributes[key] then
    return default --[[@as number[] ]]
  end
  local value, numbers = element.attributes[key] or self:text(element, key), {}
  for word in value:gmatch("%S+") do
    numbers[#numbers + 1] = decimal(word) or false
    if not numbers[#numbers] or #numbers > count then
      break
    end
  end
  if #numbers ~= count or not numbers[count] then
    local hint = value:find("%$[{(]") and ": " .. XACRO
      or value:find(",", 1, true) and "; write a decimal point, and spaces between numbers"
    self:fail(element, key, "the %s of <%s> must be %s, not %s%s", key, element.tag,
      count == 1 and "a number" or count .. " numbers", M.quote(value), hint or "")
  end
  return numbers
end

---@param element lagrange.XmlElement?
---@param key string
---@param default? number
---@return number
function Document:number(element, key, default)
  return self:numbers(element, key, 1, default and { default })[1]
end

---A number that may not be negative.
---@param element lagrange.XmlElement?
---@param key string
---@param default? number
---@return number
function Document:size(element, key, default)
  local value = self:number(element, key, default)
  if element and value < 0 then
    self:fail(element, key, "the %s of <%s> may not be negative, and is %s", key, element.tag,
      M.quote(element.attributes[key]))
  end
  return value
end

---@param element lagrange.XmlElement
function Document:refuse_xacro(element)
  if element.tag:find("^xacro:") then
    self:fail(element, nil, "found %s: %s", M.quote("<" .. element.tag .. ">"), XACRO)
  end
  for _, child in ipairs(element) do
    self:refuse_xacro(child)
  end
end

---@param path string
---@return lagrange.UrdfDocument
function M.read(path)
  local bytes = files.read("m:urdf", path, MAX_MEGABYTES)
  local self = setmetatable({ path = path, bytes = bytes }, Document)
  local root, cause, line = system.parse_xml(bytes)
  if not root then
    local source = self:lines(line)() or ""
    cause = cause == "syntax error" and "syntax error, such as text outside <robot>" or cause
    self:fail({ line = line }, nil, "%s%s", cause,
      source:find("%S") and ", in " .. M.quote(source) or "")
  elseif root.tag ~= "robot" then
    self:fail(root, nil, "a URDF file holds a <robot>, not %s", M.quote("<" .. root.tag .. ">"))
  end
  self.root = root
  self:refuse_xacro(root)
  return self
end

return M
