-- Arranges the stubs as a reader wants them: by object, with each function's options beside it.
local stubs = require "lagrange.help.stubs"

local M = {}

local hidden = { ["lagrange.Core"] = true, ["lagrange.Internal"] = true }

-- What a script usually calls an object; the others go by their class's name in lower case.
local variables =
  { lagrange = "lg", Model = "m", Integrators = "lg.integrator", Expression = "e", Vector = "v" }

local leading =
  { "lagrange", "Model", "Run", "Integrators", "Expression", "Vector", "Part", "Body" }

---@class lagrange.HelpEntry a function or a field
---@field name string as a script writes it, such as `m:rod`
---@field key string its last word
---@field usage string
---@field text string
---@field items lagrange.HelpItem[] its arguments and options
---@field results lagrange.HelpItem[]

---@class lagrange.HelpSection
---@field name string such as `Model`
---@field variable string such as `m`
---@field text string
---@field parents string[]
---@field fields lagrange.HelpItem[]
---@field functions lagrange.HelpEntry[]
---@field alias? string

---@param name string
---@return string
local function short(name)
  return (name:gsub("lagrange%.(%u)", "%1"))
end

---The fields of an option table and of those that it extends, the positional ones first.
---@param class lagrange.HelpClass
---@param inlined table<string, boolean> gains the classes that were read
---@return lagrange.HelpItem[]
local function options_of(class, inlined)
  local positional, named = {}, {}
  local function read(source)
    inlined[source.name] = true
    for _, field in ipairs(source.fields) do
      table.insert(field.name:find("^%[") and positional or named, field)
    end
    for _, parent in ipairs(source.parents) do
      read(stubs.index()[parent] or { name = parent, fields = {}, parents = {} })
    end
  end
  read(class)
  for _, field in ipairs(named) do
    positional[#positional + 1] = field
  end
  return positional
end

---@param items lagrange.HelpItem[]
---@return lagrange.HelpItem[]
local function shortened(items)
  local copies = {}
  for i, item in ipairs(items) do
    copies[i] = {
      name = item.name == "[integer]" and "[i]" or item.name,
      type = short(item.type),
      optional = item.optional,
      text = item.text,
    }
  end
  return copies
end

---@param variable string
---@param source lagrange.HelpFunction
---@param inlined table<string, boolean>
---@return lagrange.HelpEntry
local function entry_of(variable, source, inlined)
  local name, arguments, items = variable .. (source.method and ":" or ".") .. source.name, {}, {}
  local braces = false
  for i, parameter in ipairs(source.parameters) do
    local class = stubs.index()[parameter.type]
    braces = class ~= nil
      and not class.alias
      and (class.name:find("Options$") or class.name:find("Span$")) ~= nil
    local shown = braces and "{ ... }" or parameter.name
    arguments[i] = parameter.optional and not braces and "[" .. shown .. "]" or shown
    for _, item in ipairs(braces and options_of(class, inlined) or { parameter }) do
      items[#items + 1] = item
    end
  end
  local call = braces and #arguments == 1 and arguments[1]
    or "(" .. table.concat(arguments, ", ") .. ")"
  return {
    name = name,
    key = source.name,
    usage = name .. call,
    text = source.text,
    items = shortened(items),
    results = shortened(source.results),
  }
end

---@param class lagrange.HelpClass
---@param inlined table<string, boolean>
---@return lagrange.HelpSection
local function section_of(class, inlined)
  local name = short(class.name)
  local variable = variables[name] or name:gsub("(%l)(%u)", "%1_%2"):lower()
  local section = {
    name = name,
    variable = variable,
    text = class.text,
    parents = {},
    functions = {},
    fields = shortened(class.fields),
    alias = class.alias and short(class.alias),
  }
  for i, parent in ipairs(class.parents) do
    section.parents[i] = short(parent)
  end
  for i, source in ipairs(class.functions) do
    section.functions[i] = entry_of(variable, source, inlined)
  end
  return section
end

---The objects and types, the main ones first. Option tables appear under their functions, and on
---their own only where another option refers to them.
---@return lagrange.HelpSection[]
function M.sections()
  local all, inlined, named = {}, {}, {}
  for _, class in ipairs(stubs.index()) do
    if not hidden[class.name] then
      all[#all + 1] = section_of(class, inlined)
      for _, field in ipairs(class.fields) do
        for name in field.type:gmatch("lagrange%.%w+") do
          named[name] = true
        end
      end
    end
  end
  local ranks, sections = {}, {}
  for rank, name in ipairs(leading) do
    ranks[name] = rank - #leading
  end
  for i, section in ipairs(all) do
    local class = stubs.index()["lagrange." .. section.name]
    if
      class
      and named[class.name]
      and #class.functions == 0
      and (inlined[class.name] or inlined[class.parents[1]])
    then
      section.fields, section.parents = shortened(options_of(class, {})), {}
    end
    if
      not class
      or named[class.name]
      or not (inlined[class.name] or class.name:find("Options$"))
    then
      ranks[section.name] = ranks[section.name] or i + (section.alias and #all or 0)
      sections[#sections + 1] = section
    end
  end
  table.sort(sections, function(a, b)
    return ranks[a.name] < ranks[b.name]
  end)
  return sections
end

---A section's own words, with what it stands for or extends.
---@param section lagrange.HelpSection
---@return string
function M.summary(section)
  if section.alias then
    return ("%s It is `%s`."):format(section.text, section.alias)
  elseif #section.parents > 0 then
    return ("%s It has the members of %s too."):format(
      section.text,
      table.concat(section.parents, " and ")
    )
  end
  return section.text
end

return M
