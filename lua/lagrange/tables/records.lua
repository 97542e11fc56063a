-- From the bytes of a CSV file to rows of cells: the encoding, the separator and quotes (RFC 4180).
local numbers = require "lagrange.tables.numbers"
local system = require("lagrange.core").internal
local text = require "lagrange.text"

local M = {}

local SAMPLE_ROWS = 300

M.separators = { "\t", ";", ",", "|", " " }

---UTF-8 with plain line ends, or nil if the bytes are not text.
---@param bytes string
---@return string?
function M.decode(bytes)
  local even, odd = #bytes - #bytes % 2, bytes:sub(#bytes - #bytes % 2 + 1) -- a line end of 8 bits
  if bytes:find("^\255\254") or bytes:find("^[^%z]%z[^%z]%z") then
    bytes = system.to_utf8(bytes:sub(1, even), "UTF-16LE", 2) .. odd
  elseif bytes:find("^\254\255") or bytes:find("^%z[^%z]%z[^%z]") then
    bytes = system.to_utf8(bytes:sub(1, even), "UTF-16BE", 2) .. odd
  end
  bytes = bytes:gsub("\239\187\191", ""):gsub("\26[\r\n]*$", "")
  if bytes:find("[%z\1-\8]") then
    return nil
  end
  return (text.utf8(bytes):gsub("\r\r?\n", "\n"):gsub("\r", "\n"))
end

---@param cell string
---@return string
local function trim(cell)
  if not cell:find("^[ \t\194\226]") and not cell:find("[ \t\160\139]$") then
    return cell
  end
  local before
  repeat -- no-break and zero-width spaces too
    before = cell
    cell = text
      .trim(cell)
      :gsub("^\194\160", "")
      :gsub("\194\160$", "")
      :gsub("^\226\128\139", "")
      :gsub("\226\128\139$", "")
  until cell == before
  return cell
end

---The quoted text that opens at `position`, and the position after it; nil if it never closes.
---@param source string
---@param position integer
---@return string?
---@return integer
local function read_quoted(source, position)
  local close = source:find('"', position + 1, true)
  while close and source:sub(close + 1, close + 1) == '"' do
    close = source:find('"', close + 2, true)
  end
  if not close then
    return nil, position
  end
  return (source:sub(position + 1, close - 1):gsub('""', '"')), close + 1
end

---@class lagrange.Record
---@field [integer] string
---@field line integer
---@field width integer its cells, with the empty ones at the end
---@field comment? boolean it began with `#`
---@field spaced? boolean a blank follows each of its commas, as in prose
---@field broken? boolean a quote in it does not close

---Reads one row. A space as the separator stands for any run of blanks.
---@param source string ends in a newline
---@param position integer
---@param separator string
---@param record lagrange.Record
---@return integer next_position
local function read_record(source, position, separator, record)
  local blanks = separator == "\t" and "^ *()" or "^[ \t]*()"
  local boundary = separator == " " and "[ \t\n]" or "[" .. separator .. "\n]"
  repeat
    if #record > 0 and separator == "," then
      record.spaced = record.spaced ~= false and source:byte(position) == 32
    end
    position = source:match(blanks, position)
    local quoted
    if source:byte(position) == 34 and not record.comment then
      quoted, position = read_quoted(source, position)
      record.broken = record.broken or not quoted or nil
    end
    local stop = source:find(boundary, position) or #source
    local rest = trim(source:sub(position, stop - 1))
    record[#record + 1] = quoted and quoted .. rest or rest
    position = stop + 1
  until source:byte(stop) == 10
  return position
end

---The rows that hold anything, without their empty cells at the end; `width` counts those too.
---@param source string
---@param separator string
---@param limit? integer
---@return lagrange.Record[]
function M.split(source, separator, limit)
  source = source .. "\n"
  local records, position, line = {}, 1, 1
  while position <= #source and #records ~= limit do
    local start, record = position, { line = line, width = 0 }
    local after_mark = source:match("^#+ *()", position)
    -- Neither the header "#" nor a spreadsheet's "#N/A" or "#DIV/0!" opens a comment.
    if
      after_mark
      and not (
        source:find("^#[,;|\t]", position)
        or source:find("^#N/A", position)
        or source:find("^#[%u/0]+[!?]", position)
      )
    then
      record.comment, position = true, after_mark
    end
    position = read_record(source, position, separator, record)
    record.width = #record
    while record[#record] == "" do
      record[#record] = nil
    end
    record.width = separator == " " and #record or record.width
    records[#records + 1] = #record > 0 and record or nil
    repeat
      start, line = source:find("\n", start, true) + 1, line + 1
    until start >= position
  end
  return records
end

---The share of the cells that are numbers, or -1 if the separator splits too few rows to be one.
---@param source string
---@param separator string
---@return number
local function score(source, separator)
  local rows, split, cells, numeric = 0, 0, 0, 0
  local records = M.split(source, separator, SAMPLE_ROWS)
  local started = false
  for i, record in ipairs(records) do
    local found = 0
    for _, cell in ipairs(record) do
      found = found + (numbers.is_number(cell) and 1 or 0)
    end
    started = started or found > 0 and found >= #record / 2 or i > #records / 2
    if started and not record.comment then -- titles above the data do not count
      rows, split = rows + 1, split + (record.width > 1 and 1 or 0)
      cells, numeric = cells + #record, numeric + found
    end
  end
  return split > 0 and split >= rows / 2 and numeric / cells or -1
end

---The separator under which most cells are numbers; for a single column, one that splits nothing.
---@param source string
---@return string
function M.find_separator(source)
  local best, best_score = M.separators[1], -1
  for _, separator in ipairs(M.separators) do
    local share = score(source, separator)
    if share > best_score and (separator ~= " " or share > 0.5) then
      best, best_score = separator, share
    end
  end
  return best
end

return M
