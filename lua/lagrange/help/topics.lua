-- lg.help: finds a topic, and sets it for a terminal.
local catalog = require "lagrange.help.catalog"
local check = require "lagrange.check"
local core = require "lagrange.core"
local text = require "lagrange.text"

local M = {}

local WIDTH, NAME_WIDTH = 80, 20

---@param lines string[] gains a line for each item
---@param items lagrange.HelpItem[]
---@param prefix? string
local function list(lines, items, prefix)
  for _, item in ipairs(items) do
    local name = item.name == "" and "gives"
      or (prefix or "") .. item.name .. (item.optional and "?" or "")
    local head = "  " .. name .. (" "):rep(math.max(1, NAME_WIDTH - 2 - #name))
    lines[#lines + 1] =
      text.wrap(("%s (%s)"):format(item.text, item.type), WIDTH, head, (" "):rep(NAME_WIDTH))
  end
end

---@param entry lagrange.HelpEntry
---@return string
local function function_text(entry)
  local lines = { entry.usage, text.wrap(entry.text, WIDTH, "  ", "  ") }
  list(lines, entry.items)
  list(lines, entry.results)
  return table.concat(lines, "\n")
end

---@param section lagrange.HelpSection
---@return string
local function function_names(section)
  local names = {}
  for i, entry in ipairs(section.functions) do
    names[i] = entry.key
  end
  local head = section.functions[1].name:match("^.*[.:]")
  return text.wrap(
    table.concat(names, " "),
    WIDTH,
    "  " .. head .. (" "):rep(math.max(1, NAME_WIDTH - 2 - #head)),
    (" "):rep(NAME_WIDTH)
  )
end

---@param section lagrange.HelpSection
---@return string
local function section_text(section)
  local lines = { section.name, text.wrap(catalog.summary(section), WIDTH, "  ", "  ") }
  list(lines, section.fields, ".")
  lines[#lines + 1] = #section.functions > 0 and function_names(section) or nil
  return (table.concat(lines, "\n"):gsub("\n  %.%[", "\n   ["))
end

---@param sections lagrange.HelpSection[]
---@return string
local function overview(sections)
  local lines = { 'lg.help("rod"), lg.help("run:at") or lg.help(object) explains one of these.\n' }
  for _, section in ipairs(sections) do
    lines[#lines + 1] = #section.functions > 0 and function_names(section) or nil
  end
  return table.concat(lines, "\n")
end

---The name of one of the module's functions or methods. One that is written in C keeps it as its
---first upvalue, for its errors. One that is written in Lua is found in its owner.
---@param topic function
---@return string?
local function function_name(topic)
  if debug.getinfo(topic, "S").what == "C" then
    local _, name = debug.getupvalue(topic, 1)
    return type(name) == "string" and name:match("^[%w_.]+[.:][%w_]+$") or nil
  end
  local owners = { ["lg."] = require "lagrange" }
  for kind, methods in pairs(core.internal.methods) do
    owners[kind .. ":"] = methods
  end
  for prefix, owner in pairs(owners) do
    for name, value in pairs(owner) do
      if value == topic then
        return prefix .. name
      end
    end
  end
  return nil
end

---The words to look up for a topic. A part is explained by the call that makes it.
---@param topic any
---@return string
local function query_of(topic)
  local kind = check.kind(topic)
  local query = kind == "string" and topic
    or kind == "function" and function_name(topic)
    or kind == "part" and topic.kind
    or kind == "integrator" and topic.name
    or rawequal(topic, core.integrator) and "lg.integrator"
    or kind ~= type(topic) and kind
  if not query then
    check.fail(
      "lg.help: expected a name, or one of lagrange's functions or objects, not %s",
      check.describe(topic)
    )
  end
  return (text.trim(query):gsub("%s*[({].*$", ""):gsub(":", "."):gsub("^model%.", "m."):lower())
end

---Everything of that name; failing that, the functions that have it as an option.
---@param sections lagrange.HelpSection[]
---@param query string
---@return string[] texts
---@return string[] known every name that could have been asked for
local function search(sections, query)
  local found, takers, known = {}, {}, {}
  local function matches(key, name)
    known[#known + 1] = key
    name = "." .. name:gsub(":", "."):lower()
    return name:sub(-#query - 1) == "." .. query
  end
  local members = {}
  for _, section in ipairs(sections) do
    for _, entry in ipairs(section.functions) do
      found[#found + 1] = matches(entry.key, entry.name) and function_text(entry) or nil
      for _, item in ipairs(entry.items) do
        if matches(item.name, item.name) then
          list(takers, { check.merge(item, { name = entry.name }) })
        end
      end
    end
    for _, field in ipairs(section.fields) do
      if matches(field.name, section.variable .. "." .. field.name) then
        list(members, { field }, section.variable .. ".")
      end
    end
    if matches(section.name:lower(), section.name) or section.variable == query then
      found[#found + 1] = section_text(section)
    end
  end
  found[#found + 1] = #members > 0 and "As a member:\n" .. table.concat(members, "\n") or nil
  found[#found + 1] = #found == 0
      and #takers > 0
      and "As an argument:\n" .. table.concat(takers, "\n")
    or nil
  return found, known
end

---@param topic any
---@return string
function M.text(topic)
  local sections = catalog.sections()
  if topic == nil or rawequal(topic, require "lagrange") then
    return overview(sections)
  end
  local query = query_of(topic)
  if query:find("^part%.") then -- part:force is not m:force
    for i = #sections, 1, -1 do
      if sections[i].name == "Model" then
        table.remove(sections, i)
      end
    end
  end
  local found, known = search(sections, query)
  if #found == 0 and query:find(".", 1, true) then -- the script's own name for an object
    found = search(sections, query:match("[^.]*$"))
  end
  if #found == 0 then
    local nearest = core.internal.suggest(query:match("[^.]*$"), known)
    return ("There is no help on '%s'%s lg.help() lists the topics."):format(
      query,
      nearest and "; did you mean '" .. nearest .. "'?" or "."
    )
  end
  return table.concat(found, "\n\n")
end

---@param topic any
function M.help(topic)
  io.stdout:write(M.text(topic), "\n")
end

return M
