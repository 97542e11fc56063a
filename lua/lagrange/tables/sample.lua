-- The first rows of a file, which show its separator and what each column holds.
local cells = require "lagrange.tables.cells"
local system = require("lagrange.core").internal

local M = {}

local SAMPLE_ROWS, SAMPLE_BYTES, BODY_ROWS = 1000, 2e5, 100

M.separators = { "\t", ";", ",", "|", " " }

---@class lagrange.Cursor a place in a file
---@field text string
---@field position integer
---@field line integer
---@field separator? string

---@class lagrange.Row
---@field [integer] string its cells, without the empty ones at the end
---@field position integer
---@field line integer
---@field width integer how many cells it has
---@field filled integer the same without the empty ones at the end
---@field comment boolean it began with `#`
---@field spaced boolean a blank follows each of its commas, as in prose
---@field broken boolean a quote in it does not close

---@class lagrange.Sample
---@field rows lagrange.Row[] those that hold anything
---@field separator string
---@field holds table<integer, "number"|"word"> by column, unless it is empty in the body
---@field width integer the last column that the body fills
---@field share number of numbers among the body's values
---@field splits boolean whether the separator splits at least half the body's rows

---The body is the lower half of the rows, and of that only what lies below any heading: a row with
---a word over numbers.
---@param rows lagrange.Row[]
---@param least integer the rows that it takes to show that those are numbers
---@return lagrange.Row[]
local function body_of(rows, least)
  local plain, body, seen, numbers = {}, {}, {}, 0
  for _, row in ipairs(rows) do
    plain[#plain + 1] = not row.comment and row or nil
  end
  for i = #plain, math.max(math.floor(#plain / 2), #plain - BODY_ROWS) + 1, -1 do
    local below = numbers
    for j, cell in ipairs(plain[i]) do
      local kind = cells.kind(cell)
      if kind == "word" and seen[j] == "number" and below > 1 and #body >= least then
        return body
      elseif kind ~= "missing" and seen[j] ~= "word" then
        seen[j], numbers = kind, numbers + (kind == "number" and 1 or 0)
      end
    end
    body[#body + 1] = plain[i]
  end
  return body
end

---@param start lagrange.Cursor
---@param separator string
---@return lagrange.Sample
function M.take(start, separator)
  local cursor = { text = start.text, position = start.position, line = start.line }
  cursor.separator = separator
  local rows = system.first_rows(cursor, SAMPLE_ROWS, SAMPLE_BYTES)
  local body, holds, balance = body_of(rows, separator == " " and 3 or 1), {}, {}
  local width, split, values, numbers = 0, 0, 0, 0
  for _, row in ipairs(body) do
    for j, cell in ipairs(row) do
      local kind = cells.kind(cell)
      if kind ~= "missing" then
        values, numbers = values + 1, numbers + (kind == "number" and 1 or 0)
        balance[j] = (balance[j] or 0) + (kind == "number" and 1 or -1)
        holds[j] = balance[j] >= 0 and "number" or "word"
      end
    end
    width, split = math.max(width, #row), split + (row.width > 1 and 1 or 0)
  end
  return {
    rows = rows,
    separator = separator,
    holds = holds,
    width = width,
    share = numbers / math.max(values, 1),
    splits = split > 0 and split >= #body / 2,
  }
end

---The sample under the separator that makes the most values numbers. Text may hold blanks, so those
---must make most values numbers, and where there are tabs, all. One column is taken under tabs.
---@param start lagrange.Cursor
---@return lagrange.Sample
function M.find_separator(start)
  local best = M.take(start, "\t")
  for i = 2, #M.separators do
    if best.splits and best.share == 1 then
      break
    end
    local sample = M.take(start, M.separators[i])
    local wins = sample.splits and (not best.splits or sample.share > best.share)
    if sample.separator == " " then
      local has_tabs = best.splits and best.separator == "\t"
      wins = wins and (sample.share == 1 or sample.share > 0.5 and not has_tabs)
    end
    best = wins and sample or best
  end
  return best
end

return M
