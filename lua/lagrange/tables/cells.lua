-- What a cell holds. src/table/cell.c knows how numbers are spelt.
local system = require("lagrange.core").internal

local M = {}

---@param cell? string
---@return "missing"|"word"|"number"
function M.kind(cell)
  local kind = system.cell_kind(cell or "")
  return kind == "missing" and "missing" or kind == "word" and "word" or "number"
end

---Whether text needs a leading apostrophe, lest it be taken for a formula or a number.
---@param label string
---@return boolean
function M.needs_mark(label)
  local bare = label:match("^'*(.*)$")
  return bare:find("^[ \t\r\n]*[=+@-]") ~= nil
    or bare:find("^[\t\r]") ~= nil
    or M.kind(bare) == "number"
end

---The text without such an apostrophe.
---@param cell string
---@return string
function M.unmark(cell)
  return cell:sub(1, 1) == "'" and M.needs_mark(cell) and cell:sub(2) or cell
end

return M
