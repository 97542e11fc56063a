-- lg.read_csv: measured data as people save them. What can be read in two ways is an error.
local check = require "lagrange.check"
local columns = require "lagrange.columns"
local files = require "lagrange.files"
local headers = require "lagrange.tables.header"
local numbers = require "lagrange.tables.numbers"
local records = require "lagrange.tables.records"
local text = require "lagrange.text"

local M = {}

local MAX_MEGABYTES = 256 -- reading takes some ten times the size of the file

local rules = {
  separator = check.one_of(records.separators),
  decimal = check.one_of { ".", "," },
  header = function(value)
    return value == false or check.is.count(value), "a line number, or false"
  end,
}

---@class lagrange.Sheet
---@field path string
---@field separator string
---@field decimal? string
---@field names string[]
---@field rows lagrange.Record[]

---@param path string
---@param record lagrange.Record
---@param format string
---@param ... any
local function fail(path, record, format, ...)
  check.fail("lg.read_csv: '%s', line %d: %s", path, record.line, format:format(...))
end

---@param cell string
---@return string
local function unmark(cell)
  return cell:sub(1, 1) == "'" and numbers.needs_mark(cell) and cell:sub(2) or cell
end

---Whether a file may be one column, whose numbers hold what was taken for the separator: each row
---reads as one number, under a line that is one cell or reads as prose.
---@param all lagrange.Record[]
---@param layout lagrange.Layout
---@param separator string
---@return boolean
local function may_be_one_column(all, layout, separator)
  local above, first = all[layout.first - 1], all[layout.first]
  if not (above and first) or above.comment or #first < 2 or #above > 1 and not above.spaced then
    return false
  end
  for i = layout.first, #all do
    if all[i].spaced or not numbers.is_number(table.concat(all[i], separator)) then
      return false
    end
  end
  return true
end

---@param path string
---@param all lagrange.Record[]
---@param header? integer|false the option
---@param guessed? string the separator, unless the script gave it
---@return lagrange.Layout
local function find_layout(path, all, header, guessed)
  if header == false then
    return { first = 1 }
  end
  for i, record in ipairs(header and all or {}) do
    if record.line == header then
      return { header = i, first = headers.first_under(all, i) }
    end
  end
  if header then
    check.fail("lg.read_csv: '%s' has no header on line %d", path, header)
  end
  local layout = headers.find(all)
  local above = all[layout.first - 1]
  if layout.rival then
    fail(
      path,
      above,
      "is this the header, or line %d? Say which, as in { header = %d }",
      all[layout.rival].line,
      above.line
    )
  elseif guessed and may_be_one_column(all, layout, guessed) then
    fail(
      path,
      all[layout.first],
      "is '%s' several columns, or one with %s? Say which, with { separator = '%s' } or { %s }",
      table.concat(all[layout.first], guessed),
      guessed == "," and "a decimal comma" or "grouped digits",
      guessed,
      guessed == "," and "decimal = ','" or "separator = ';'"
    )
  end
  return layout
end

---The rows of data, all as wide as the header. Comments and repeats of the header are left out.
---@param path string
---@param all lagrange.Record[]
---@param layout lagrange.Layout
---@return lagrange.Record[] rows
---@return integer width
local function data_rows(path, all, layout)
  local header, rows = all[layout.header], {}
  local model = header or all[layout.first]
  local repeated, width = header and table.concat(header, "\n"), #model
  for i = layout.header or layout.first, #all do
    local row = all[i]
    if row.broken then
      fail(path, row, "a quotation mark opens a cell and none closes it")
    elseif
      i >= layout.first
      and not row.comment
      and not (header and row[1] == header[1] and table.concat(row, "\n") == repeated)
    then
      if #row > model.width or row.width < #model then
        fail(
          path,
          row,
          "%d cells, where line %d has %d",
          #row > model.width and #row or row.width,
          model.line,
          #model
        )
      end
      rows[#rows + 1], width = row, math.max(width, #row)
    end
  end
  return rows, width
end

---@class lagrange.Reading a column under both decimal marks
---@field point number[]
---@field comma number[]
---@field marks table<string, lagrange.Record> for each mark, a row that admits no other
---@field doubtful? lagrange.Record the first row whose value depends on the mark
---@field word? lagrange.Record the first row that holds no number
---@field balance integer numbers less words

---@param sheet lagrange.Sheet
---@param j integer
---@return lagrange.Reading
local function read_column(sheet, j)
  local reading = { point = {}, comma = {}, marks = {}, balance = 0 }
  for i, row in ipairs(sheet.rows) do
    local cell = row[j] or ""
    local point, comma = numbers.readings(cell:find(" ", 1, true) and text.trim(cell) or cell)
    if point or comma then
      reading.balance = reading.balance + 1
      if not (point and comma) then
        local mark = point and "." or ","
        reading.marks[mark] = reading.marks[mark] or row
      elseif point ~= comma and point == point then
        reading.doubtful = reading.doubtful or row
      end
    elseif not numbers.is_missing(cell) then
      reading.balance, reading.word = reading.balance - 1, reading.word or row
    end
    reading.point[i], reading.comma[i] = point or comma or 0 / 0, comma or point or 0 / 0
  end
  return reading
end

---The decimal mark of a column in which `1,234` or `1.234` stands. Another column may vouch for a
---fraction, but for thousands only in the usual style of comma-separated files.
---@param sheet lagrange.Sheet
---@param j integer
---@param marks table<string, lagrange.Record> the column's own
---@param file_marks table<string, lagrange.Record>
---@return string?
local function infer_decimal(sheet, j, marks, file_marks)
  if marks["."] or marks[","] then
    return not marks[","] and "." or not marks["."] and "," or nil
  end
  local used = {}
  for _, row in ipairs(sheet.rows) do
    used[(row[j] or ""):match("[.,]") or ""] = true
  end
  if used["."] and not used[","] and not file_marks[","] then
    return (file_marks["."] or sheet.separator ~= ";") and "." or nil
  end
  if used["."] or file_marks["."] and file_marks[","] then
    return nil
  end
  return file_marks[","] and "," or file_marks["."] and sheet.separator == "," and "." or nil
end

---@param sheet lagrange.Sheet
---@param j integer
---@param reading lagrange.Reading
---@param file_marks table<string, lagrange.Record>
---@return number[]|string[]
local function finish_column(sheet, j, reading, file_marks)
  if reading.balance < 0 then
    local cells = {}
    for i, row in ipairs(sheet.rows) do
      cells[i] = unmark(row[j] or "")
    end
    return cells
  end
  local name = sheet.names[j] and "'" .. sheet.names[j] .. "'" or tostring(j)
  local stray = reading.word or sheet.decimal and reading.marks[sheet.decimal == "." and "," or "."]
  if stray then
    fail(sheet.path, stray, "'%s' in column %s is not a number", text.shorten(stray[j], 40), name)
  end
  local decimal = sheet.decimal
    or not reading.doubtful and "."
    or infer_decimal(sheet, j, reading.marks, file_marks)
  if not decimal then
    fail(
      sheet.path,
      reading.doubtful,
      "'%s' in column %s is ambiguous: a fraction, or thousands? "
        .. "Give the decimal mark, as { decimal = ',' } or { decimal = '.' }",
      reading.doubtful[j],
      name
    )
  end
  return decimal == "." and reading.point or reading.comma
end

---@param sheet lagrange.Sheet
---@param width integer
---@return table
local function read_columns(sheet, width)
  local readings, file_marks, data, doubled = {}, {}, {}, {}
  for j = 1, width do
    readings[j] = read_column(sheet, j)
    file_marks = check.merge(file_marks, readings[j].balance >= 0 and readings[j].marks or {})
  end
  for j = 1, width do
    local name = sheet.names[j]
    data[j] = finish_column(sheet, j, readings[j], file_marks)
    columns.headers[data[j]] = name
    if name then
      doubled[name] = doubled[name] or data[name] ~= nil or nil
      data[name] = not doubled[name] and data[j] or nil
    end
  end
  return next(doubled) == nil and data
    or setmetatable(data, {
      __index = function(_, name)
        if doubled[name] then
          check.fail(
            "'%s' has several columns named '%s'; take one by its number",
            sheet.path,
            name
          )
        end
      end,
    })
end

---@param path string
---@param options? lagrange.ReadOptions
---@return table data
function M.read_csv(path, options)
  check.argument("lg.read_csv", "the path", path, check.is.path)
  options = options or {}
  check.options("lg.read_csv", options, rules)
  local source = records.decode(files.read("lg.read_csv", path, MAX_MEGABYTES))
  if not source then
    check.fail("lg.read_csv: '%s' is not text; if it is a spreadsheet, save it as CSV", path)
  end
  ---@cast source string
  local declared, rest = source:match('^"?sep=([\t;,| ])"?(\n.*)$') -- Excel's hint
  source = rest or source
  local separator = options.separator or declared or records.find_separator(source)
  if separator == "," and options.decimal == "," and not source:find('"', 1, true) then
    separator = options.separator or ";"
  end
  local all = records.split(source, separator)
  if #all == 0 then
    check.fail("lg.read_csv: '%s' is empty", path)
  end
  local layout = find_layout(path, all, options.header, not options.separator and separator or nil)
  local rows, width = data_rows(path, all, layout)
  local names = {}
  for j, cell in ipairs(all[layout.header] or {}) do
    names[j] = cell ~= "" and unmark(cell) or nil
  end
  return read_columns(
    { path = path, separator = separator, decimal = options.decimal, names = names, rows = rows },
    width
  )
end

return M
