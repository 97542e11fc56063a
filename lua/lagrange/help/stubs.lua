-- Reads the type stubs in types/, the one source of an editor's hints, lg.help and the reference.
local check = require "lagrange.check"
local files = require "lagrange.files"
local system = require("lagrange.core").internal
local text = require "lagrange.text"

local M = {}

---@class lagrange.HelpItem a field, a parameter or a result
---@field name string
---@field type string
---@field optional boolean
---@field text string

---@class lagrange.HelpFunction
---@field name string
---@field method boolean
---@field text string
---@field parameters lagrange.HelpItem[]
---@field results lagrange.HelpItem[]

---@class lagrange.HelpClass
---@field name string
---@field text string
---@field parents string[]
---@field fields lagrange.HelpItem[]
---@field functions lagrange.HelpFunction[]
---@field alias? string the type that it stands for

---@class lagrange.HelpIndex
---@field [integer] lagrange.HelpClass in the order of the stubs
---@field [string] lagrange.HelpClass

---Splits a type, which may hold spaces in brackets and around `|`, from the words after it.
---@param line string
---@return string type
---@return string words
local function split_type(line)
  local depth = 0
  for position, character in line:gmatch("()(.)") do
    depth = depth + (character:find("[({<[]") and 1 or character:find("[]>})]") and -1 or 0)
    if
      character == " "
      and depth == 0
      and not line:sub(position - 1, position + 1):find("[|:]")
    then
      return line:sub(1, position - 1), (line:sub(position + 1):gsub("^[#@] ?", ""))
    end
  end
  return line, ""
end

---@param line string what follows `@field` or `@param`
---@return lagrange.HelpItem
local function named_item(line)
  local name, mark, rest = line:match("^(%S-)(%??) (.*)$")
  local kind, words = split_type(rest or "")
  return { name = name or line, type = kind, optional = mark == "?", text = words }
end

---@param index lagrange.HelpIndex
---@param name string
---@return lagrange.HelpClass
local function class_named(index, name)
  if not index[name] then
    index[name] = { name = name, text = "", parents = {}, fields = {}, functions = {} }
    index[#index + 1] = index[name]
  end
  return index[name]
end

---What the comment lines since the last statement have said.
---@class lagrange.HelpBlock
---@field words string[]
---@field parameters lagrange.HelpItem[]
---@field results lagrange.HelpItem[]
---@field class? lagrange.HelpClass
---@field last? lagrange.HelpItem the item that a further line of words belongs to

---@param index lagrange.HelpIndex
---@param block lagrange.HelpBlock
---@param tag string
---@param rest string
local function read_tag(index, block, tag, rest)
  if tag == "class" or tag == "alias" then
    local name, after = rest:gsub("^%(exact%) ", ""):match("^([%w_.]+)(.*)$")
    local class = class_named(index, name)
    class.text = class.text ~= "" and class.text or table.concat(block.words, " ")
    for parent in (after:match("^%s*:(.*)$") or ""):gmatch("[%w_.]+") do
      table.insert(class.parents, parent)
    end
    class.alias = tag == "alias" and split_type(text.trim(after)) or nil
    block.class, block.words, block.last = class, {}, nil
  elseif tag == "field" and block.class and not rest:find("^private ") then
    block.last = named_item(rest)
    table.insert(block.class.fields, block.last)
  elseif tag == "param" then
    block.last = named_item(rest)
    table.insert(block.parameters, block.last)
  elseif tag == "return" then
    local kind, words = split_type(rest)
    block.last = { name = "", type = kind, optional = false, text = words }
    table.insert(block.results, block.last)
  end
end

---@param index lagrange.HelpIndex
---@param source string
local function read_stub(index, source)
  local classes, block = {}, nil -- by the name of the local that stands for each
  for line in source:gmatch("([^\n]*)\n") do
    block = block or { words = {}, parameters = {}, results = {} }
    local tag, rest = line:match("^%-%-%-%s?@(%w+)%s*(.*)$")
    local words = line:match("^%-%-%-%s*(.*)$")
    local owner, mark, name = line:match("^function ([%w_.]+)([.:])([%w_]+)%(")
    if tag then
      read_tag(index, block, tag, rest)
    elseif words and block.last then
      block.last.text = text.trim(block.last.text .. " " .. words)
    elseif words then
      table.insert(block.words, words)
    else
      if owner and classes[owner] then
        table.insert(classes[owner].functions, {
          name = name,
          method = mark == ":",
          text = table.concat(block.words, " "),
          parameters = block.parameters,
          results = block.results,
        })
      elseif block.class then
        classes[line:match("^local ([%w_]+)") or line:match("^([%w_.]+) =") or ""] = block.class
      end
      block = nil
    end
  end
end

local index

---@return lagrange.HelpIndex
function M.index()
  if not index then
    local folder = debug.getinfo(1, "S").source:match("^@(.*)/help/[^/]*$") .. "/types"
    local names, reason = system.list_folder(folder)
    if not names then
      check.fail("lg.help: cannot read '%s': %s", folder, reason)
    end
    table.sort(names)
    local found = {}
    for _, name in ipairs(names) do
      if name:find("%.lua$") then
        read_stub(found, files.read("lg.help", folder .. "/" .. name) .. "\n")
      end
    end
    index = found
  end
  return index
end

return M
