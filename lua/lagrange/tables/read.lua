-- lg.read_csv: measured data as people save them. What can be read in two ways is an error.
--
-- The first rows show the separator and the header. One pass over the rest then counts the kinds of
-- cell in each column, which show its format, and a second pass reads the values.
local cells = require "lagrange.tables.cells"
local check = require "lagrange.check"
local columns = require "lagrange.columns"
local files = require "lagrange.files"
local headers = require "lagrange.tables.header"
local samples = require "lagrange.tables.sample"
local system = require("lagrange.core").internal
local text = require "lagrange.text"

local M = {}

local MAX_MEGABYTES, LARGE_BYTES = 256, 1e7
local PREAMBLE = 1000 -- a fault within so many lines may mean that the table begins further down
local NUMBER_KINDS = { "plain", "point", "comma", "maybe_point", "maybe_comma" }

local rules = {
  separator = check.one_of(samples.separators),
  decimal = check.one_of { ".", "," },
  header = function(value)
    return value == false or check.is.count(value), "a line number, or false"
  end,
  skip = function(value)
    return value == 0 or check.is.count(value), "a number of lines"
  end,
}

---@class lagrange.Tally the cells of one kind in a column
---@field count integer
---@field line integer of the first
---@field cell string the first

---@class lagrange.Census
---@field [integer] table<string, lagrange.Tally> by column, then by kind, as in src/table/cell.h
---@field rows integer
---@field narrowest? lagrange.Row
---@field faulty? lagrange.Row the row at which counting stopped

---@class lagrange.Sheet
---@field path string
---@field text string
---@field separator string
---@field decimal? string
---@field names string[]

---@param path string
---@param line integer
---@param format string
---@param ... any
local function fail(path, line, format, ...)
  check.fail("lg.read_csv: '%s', line %d: %s", path, line, format:format(...))
end

---@param line integer
---@return string
local function skip_advice(line)
  return line <= PREAMBLE and "; if the table begins further down, give { skip = lines }" or ""
end

---The file as UTF-8.
---@param path string
---@return string
local function read_text(path)
  local bytes = files.read("lg.read_csv", path, MAX_MEGABYTES)
  if bytes:find("^\255\254") or bytes:find("^[^%z]%z[^%z]%z") then
    bytes = system.to_utf8(bytes, "UTF-16LE", 2)
  elseif bytes:find("^\254\255") or bytes:find("^%z[^%z]%z[^%z]") then
    bytes = system.to_utf8(bytes, "UTF-16BE", 2)
  end
  if bytes:sub(1, 4096):find("[%z\1-\8]") then
    check.fail("lg.read_csv: '%s' is not text; if it is a spreadsheet, save it as CSV", path)
  end
  return text.utf8(bytes)
end

---The first rows, from the header on if the script gave its line.
---@param path string
---@param source string
---@param options lagrange.ReadOptions
---@return lagrange.Sample
---@return lagrange.Cursor start
local function take_sample(path, source, options)
  local header, skip = options.header, options.skip or 0
  if header and header <= skip then
    check.fail("lg.read_csv: the header's line is among the lines to skip")
  end
  local declared = source:match('^\239?\187?\191?"?sep=([\t;,| ])"?[\r\n]') -- Excel's hint
  local start = { text = source, position = 1, line = 1 }
  start.position, start.line =
    system.skip_lines(start, math.max(skip, declared and 1 or 0, (header or 1) - 1))
  local separator = options.separator or declared
  local sample = separator and samples.take(start, separator) or samples.find_separator(start)
  if options.decimal == "," and sample.separator == "," and not options.separator then
    sample = source:find('"', 1, true) and sample or samples.take(start, ";")
  end
  if header and (sample.rows[1] or {}).line ~= header then
    check.fail("lg.read_csv: '%s' has no header on line %d", path, header)
  elseif #sample.rows == 0 then
    check.fail("lg.read_csv: '%s' is empty%s", path, skip > 0 and " after the lines to skip" or "")
  end
  return sample, start
end

---Whether a file may be one column, whose numbers hold what was taken for the separator: each row
---reads as one number, under a line that is one cell or reads as prose.
---@param sample lagrange.Sample
---@param layout lagrange.TableLayout
---@return boolean
local function may_be_one_column(sample, layout)
  local above, first = sample.rows[layout.first - 1], sample.rows[layout.first]
  if not (above and first) or above.comment or #first < 2 or #above > 1 and not above.spaced then
    return false
  end
  for i = layout.first, #sample.rows do
    local row = sample.rows[i]
    if row.spaced or cells.kind(table.concat(row, sample.separator)) ~= "number" then
      return false
    end
  end
  return true
end

---Whether tabs only line the columns up: the rows differ in their number of tabs, and each has
---just one value for each name in the header.
---@param sample lagrange.Sample
---@param layout lagrange.TableLayout
---@return boolean
local function is_aligned_by_tabs(sample, layout)
  local header, uneven, names = sample.rows[layout.header], false, nil
  for i = layout.header or 1, header and sample.separator == "\t" and #sample.rows or 0 do
    local row = sample.rows[i]
    if row == header or not row.comment then
      local _, values = table.concat(row, "\t"):gsub("[^\t]+", "")
      uneven, names = uneven or #row ~= #header, names or values
      if values ~= names then
        return false
      end
    end
  end
  return uneven
end

local doubts = {
  rival = "is this the header, or line ABOVE? Say which, as in { header = LINE }",
  data = "is this the header, or data with a word among its numbers? "
    .. "Give { header = LINE }, or { skip = LINE } to leave it out",
  title = "is this a title, or a header with more words than there are columns? "
    .. "Give { skip = LINE } for a title, or { header = LINE } for a name in each word",
}

---@param path string
---@param source string
---@param options lagrange.ReadOptions
---@return lagrange.Sample
---@return lagrange.TableLayout
local function find_layout(path, source, options)
  local sample, start = take_sample(path, source, options)
  if options.header == false then
    return sample, { first = 1 }
  end
  local find = options.header and headers.under_first or headers.find
  local layout = find(sample)
  if not options.separator and is_aligned_by_tabs(sample, layout) then
    sample = samples.take(start, " ")
    layout = find(sample)
  end
  if layout.doubt then
    local line = sample.rows[layout.header].line
    fail(path, line, "%s", (doubts[layout.doubt]:gsub("%u+", { LINE = line, ABOVE = line - 1 })))
  elseif not (options.separator or options.header) and may_be_one_column(sample, layout) then
    local row, is_comma = sample.rows[layout.first], sample.separator == ","
    fail(
      path,
      row.line,
      "is '%s' several columns, or one with %s? Say which, with { separator = '%s' } or { %s }",
      table.concat(row, sample.separator),
      is_comma and "a decimal comma" or "grouped digits",
      sample.separator,
      is_comma and "decimal = ','" or "separator = ';'"
    )
  end
  return sample, layout
end

---A column is text if most of its values are words.
---@param kinds table<string, lagrange.Tally>
---@return "number"|"word"|nil
local function holds(kinds)
  local balance = kinds.word and -kinds.word.count or 0
  for _, kind in ipairs(NUMBER_KINDS) do
    balance = balance + (kinds[kind] and kinds[kind].count or 0)
  end
  return next(kinds) and (balance >= 0 and "number" or "word") or nil
end

---A row may leave out the columns at its end that hold no numbers. If it left out a number, nothing
---would show which.
---@param sheet lagrange.Sheet
---@param census lagrange.Census
---@param model lagrange.Row the header, or else the first row
local function check_rows(sheet, census, model)
  local row, needed = census.faulty or census.narrowest, #census
  while needed > 0 and holds(census[needed]) ~= "number" do
    needed = needed - 1
  end
  if model.broken or row and row.broken then
    local line = (model.broken and model or row --[[@as lagrange.Row]]).line
    fail(sheet.path, line, "a quotation mark opens a cell and none closes it")
  elseif row and (census.faulty or row.width < needed) then
    local count = census.faulty and row.filled or row.width
    local line = sheet.text:sub(row.position, row.position + 200):match("[^\r\n]*")
    fail(
      sheet.path,
      row.line,
      "'%s' has %d cell%s, where line %d has %d%s",
      text.shorten(line, 40),
      count,
      count == 1 and "" or "s",
      model.line,
      census.faulty and model.width or math.max(model.filled, needed),
      line:find("\t\t") and "; if tabs only line the columns up, give { separator = ' ' }"
        or skip_advice(row.line)
    )
  end
end

---The decimal mark of a column in which `1,234` or `1.234` stands. Another column may vouch for a
---fraction, but for thousands only in the usual style of comma-separated files.
---@param separator string
---@param own table<string, lagrange.Tally>
---@param file table<string, lagrange.Tally> of all the columns of numbers
---@return string?
local function infer_decimal(separator, own, file)
  if own.point or own.comma then
    return not own.comma and "." or not own.point and "," or nil
  elseif own.maybe_point and not own.maybe_comma and not file.comma then
    return (file.point or separator ~= ";") and "." or nil
  elseif own.maybe_point or file.point and file.comma then
    return nil
  end
  return file.comma and "," or file.point and separator == "," and "." or nil
end

---@param a? lagrange.Tally
---@param b? lagrange.Tally
---@return lagrange.Tally?
local function earlier(a, b)
  return a and b and b.line < a.line and b or a or b
end

---@param sheet lagrange.Sheet
---@param j integer
---@param own table<string, lagrange.Tally>
---@param file table<string, lagrange.Tally>
---@return string decimal
local function decimal_of(sheet, j, own, file)
  local name = sheet.names[j] and "'" .. sheet.names[j] .. "'" or tostring(j)
  local stray = own.word or sheet.decimal and own[sheet.decimal == "." and "comma" or "point"]
  if stray then
    local cell, advice = text.shorten(stray.cell, 40), own.word and skip_advice(stray.line) or ""
    fail(sheet.path, stray.line, "'%s' in column %s is not a number%s", cell, name, advice)
  end
  local doubtful = earlier(own.maybe_point, own.maybe_comma)
  local decimal = sheet.decimal or infer_decimal(sheet.separator, own, file)
  if doubtful and not decimal then
    fail(
      sheet.path,
      doubtful.line,
      "'%s' in column %s is ambiguous: a fraction, or thousands? "
        .. "Give the decimal mark, as { decimal = ',' } or { decimal = '.' }",
      doubtful.cell,
      name
    )
  end
  return decimal or "."
end

---For each column, its decimal mark, or "t" for text.
---@param sheet lagrange.Sheet
---@param census lagrange.Census
---@param count integer
---@return string[]
local function find_formats(sheet, census, count)
  local file, formats = {}, {}
  for _, own in ipairs(census) do
    file = holds(own) == "number" and check.merge(file, own) or file
  end
  for j = 1, count do
    local own = census[j] or {}
    formats[j] = holds(own) == "word" and "t" or decimal_of(sheet, j, own, file)
  end
  return formats
end

---Lists each column under its name too.
---@param sheet lagrange.Sheet
---@param data table
---@return table
local function name_columns(sheet, data)
  local doubled = {}
  for j, name in pairs(sheet.names) do
    columns.headers[data[j]] = name
    doubled[name] = doubled[name] or data[name] ~= nil or nil
    data[name] = not doubled[name] and data[j] or nil
  end
  return next(doubled) == nil and data
    or setmetatable(data, {
      __index = function(_, name)
        if doubled[name] then
          local format = "'%s' has several columns named '%s'; take one by its number"
          check.fail(format, sheet.path, name)
        end
      end,
    })
end

---@param sheet lagrange.Sheet
---@param sample lagrange.Sample
---@param layout lagrange.TableLayout
---@return table
local function read_columns(sheet, sample, layout)
  local function cursor_at(row)
    local position, line = row.position, row.line
    return { text = sheet.text, separator = sheet.separator, position = position, line = line }
  end
  local header, first = sample.rows[layout.header], layout.first
  while sample.rows[first] and sample.rows[first].comment do
    first = first + 1
  end
  local model = header or sample.rows[first] or { width = 1, filled = 0 }
  local start = cursor_at(sample.rows[first] or { position = #sheet.text + 1, line = 1 })
  -- Only among numbers is a row like the header sure to be a repeat of it.
  local repeated = header and sample.share > 0 and cursor_at(header) or nil
  local census = system.count_cells(start, repeated, model.width)
  check_rows(sheet, census, model)
  local formats = find_formats(sheet, census, math.max(#census, model.filled))
  local data = system.read_columns(start, repeated, model.width, census.rows, table.concat(formats))
  for j, column in ipairs(data) do
    for i = 1, formats[j] == "t" and #column or 0 do
      column[i] = cells.unmark(column[i])
    end
  end
  return data
end

---@param path string
---@param options? lagrange.ReadOptions
---@return table data
function M.read_csv(path, options)
  check.argument("lg.read_csv", "the path", path, check.is.path)
  options = options or {}
  check.options("lg.read_csv", options, rules)
  local source = read_text(path)
  if #source > LARGE_BYTES then
    collectgarbage() -- frees the copies that decoding made, before the columns need the room
  end
  local sample, layout = find_layout(path, source, options)
  local sheet = { path = path, text = source, separator = sample.separator, names = {} }
  sheet.decimal = options.decimal
  for j, cell in ipairs(sample.rows[layout.header] or {}) do
    sheet.names[j] = cell ~= "" and cells.unmark(cell) or nil
  end
  return name_columns(sheet, read_columns(sheet, sample, layout))
end

return M
