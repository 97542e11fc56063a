-- The reference page of the manual, from the same stubs as lg.help.
local catalog = require "lagrange.help.catalog"
local text = require "lagrange.text"

local M = {}

local WIDTH = 100

local OPENING = [[
# Reference

`lg.help(name)` shows the same text at the prompt. `make reference` makes this page from the type
stubs in `lua/lagrange/types`. A `?` marks what may be left out, and `[1]` or `[i]` an entry that
has no key.
]]

---@param items lagrange.HelpItem[]
---@param lines string[] gains one line an item
local function list(items, lines)
  for _, item in ipairs(items) do
    local name = item.name == "" and "gives"
      or "`" .. item.name .. (item.optional and "?" or "") .. "`"
    local words = item.text ~= "" and ": " .. item.text or ""
    lines[#lines + 1] = text.wrap(("%s (`%s`)%s"):format(name, item.type, words), WIDTH, "- ", "  ")
  end
end

---@param paragraphs string[] gains the parts that are not empty
---@param heading string
---@param words string
---@param ... lagrange.HelpItem[]
local function add(paragraphs, heading, words, ...)
  local lines = {}
  for _, items in ipairs { ... } do
    list(items, lines)
  end
  for _, paragraph in ipairs { heading, text.wrap(words, WIDTH), table.concat(lines, "\n") } do
    paragraphs[#paragraphs + 1] = paragraph ~= "" and paragraph .. "\n" or nil
  end
end

---@return string
function M.markdown()
  local paragraphs = { OPENING }
  for _, section in ipairs(catalog.sections()) do
    add(paragraphs, "## " .. section.name, catalog.summary(section), section.fields)
    for _, entry in ipairs(section.functions) do
      add(paragraphs, "### `" .. entry.usage .. "`", entry.text, entry.items, entry.results)
    end
  end
  return table.concat(paragraphs, "\n")
end

return M
