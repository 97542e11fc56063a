-- Completion of names such as `bead.vel` and `run:fi`. It calls none of the script's functions.
local core = require "lagrange.core"

local M = {}

---@param value any
---@param name string
---@return any
local function member(value, name)
  if type(value) == "table" and not core.type(value) then
    return rawget(value, name)
  end
  local ok, found = pcall(function()
    return (core.type(value) or type(value) == "string") and value[name] or nil
  end)
  return ok and found or nil
end

---@param value any
---@return any[]
local function member_names(value)
  local names = core.internal.members(value) or {}
  for key in next, type(value) == "table" and value or type(value) == "string" and string or {} do
    names[#names + 1] = key
  end
  return names
end

---@param session lagrange.Session
---@param word string
---@return string[] completions sorted, each in place of the whole word
function M.complete(session, word)
  local scope = {}
  for name, value in pairs(_G) do
    scope[name] = value
  end
  for name, cell in pairs(session.cells) do
    scope[name] = cell()
  end
  local path, start = word:match("^(.-)([%w_]*)$")
  local owner, completions = scope, {}
  for name in path:gmatch("[%w_]+") do
    owner = member(owner, name)
  end
  for _, name in ipairs(member_names(owner)) do
    if type(name) == "string" and name:sub(1, #start) == start and name:find("^[%a_][%w_]*$") then
      local callable = type(member(owner, name)) == "function"
      local method = path:sub(-1) == ":"
      if method == callable or not method and not core.type(owner) then
        completions[#completions + 1] = path .. name
      end
    end
  end
  table.sort(completions)
  return completions
end

return M
