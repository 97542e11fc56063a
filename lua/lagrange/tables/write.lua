-- run:write_csv and lg.write_table.
local cells = require "lagrange.tables.cells"
local check = require "lagrange.check"
local columns = require "lagrange.columns"
local files = require "lagrange.files"
local system = require("lagrange.core").internal
local text = require "lagrange.text"

local M = {}

local PIECE_CELLS = 10000 -- a file is written in pieces, between which Ctrl-C is heard

local digits_rule = function(value)
  return check.is.count(value) and value <= 17, "a whole number from 1 to 17"
end
local table_rules = {
  check.is.anything,
  rows = check.is.list,
  labels = check.is.list,
  digits = digits_rule,
  latex = check.is.boolean,
}
local column_rules = { check.is.anything, label = check.is.text, digits = digits_rule }

---Text as one CSV field. What would pass for a formula or a number gets a leading apostrophe, as a
---spreadsheet marks text; `lg.read_csv` takes it off again.
---@param label string
---@return string
function M.field(label)
  if cells.needs_mark(label) then
    label = "'" .. label
  end
  if label:find('[",;|#\t\r\n]') or label:find("^ ") or label:find(" $") then
    return '"' .. label:gsub('"', '""') .. '"'
  end
  return label
end

---@class lagrange.WrittenColumn
---@field values any an array or a buffer
---@field label string
---@field numeric boolean
---@field digits? integer

---@param list lagrange.WrittenColumn[]
---@param cell fun(value: string|number, column: lagrange.WrittenColumn): string
---@param separator string
---@param ending string
---@return fun(skipped: integer, count: integer): string
local function row_joiner(list, cell, separator, ending)
  return function(skipped, count)
    local rows, row = {}, {}
    for i = 1, count do
      for j, column in ipairs(list) do
        row[j] = cell(column.values[skipped + i], column)
      end
      local line = table.concat(row, separator)
      rows[i] = (line == "" and ending == "\n" and '""' or line) .. ending -- or it is no row
    end
    return table.concat(rows)
  end
end

---The text of a table, piece by piece.
---@param list lagrange.WrittenColumn[]
---@param head string
---@param rows fun(skipped: integer, count: integer): string
---@param foot string
---@return fun(): string?
local function pieces(list, head, rows, foot)
  return coroutine.wrap(function()
    local length, count = #list[1].values, math.ceil(PIECE_CELLS / #list)
    coroutine.yield(head)
    for skipped = 0, length - 1, count do
      coroutine.yield(rows(skipped, math.min(count, length - skipped)))
    end
    coroutine.yield(foot)
  end)
end

---@param value string|number
---@param column lagrange.WrittenColumn
---@return string
local function csv_cell(value, column)
  if type(value) == "string" then
    return M.field(value)
  elseif column.digits and check.is_finite(value) then
    return text.number("%." .. math.floor(column.digits) .. "g", value)
  end
  return system.format_number(value)
end

---@param list lagrange.WrittenColumn[]
---@return fun(): string?
local function csv(list)
  local header, arrays, exact = {}, {}, true
  for j, column in ipairs(list) do
    header[j], arrays[j] = M.field(column.label), column.values
    exact = exact and column.numeric and not column.digits
  end
  local function exact_rows(skipped, count)
    return system.format_rows(arrays, ",", skipped, count)
  end
  local rows = exact and exact_rows or row_joiner(list, csv_cell, ",", "\n")
  return pieces(list, table.concat(header, ",") .. "\n", rows, "")
end

---@param value number
---@param digits integer
---@return string
local function latex_number(value, digits)
  if value ~= value then
    return "--"
  elseif not check.is_finite(value) then
    return value > 0 and "$\\infty$" or "$-\\infty$"
  end
  local whole = value % 1 == 0 and math.abs(value) < 1e9
  local shown = text.number(whole and "%.0f" or "%." .. math.floor(digits) .. "g", value)
  return "$" .. shown:gsub("e%+?(%-?)0*(%d+)", "\\times 10^{%1%2}") .. "$"
end

---A `tabular` that needs no package.
---@param list lagrange.WrittenColumn[]
---@param raw? boolean text is LaTeX already
---@return fun(): string?
local function latex(list, raw)
  local function cell(value, column)
    if type(value) == "number" then
      return latex_number(value, column.digits or 6)
    end
    return raw and value or text.latex(value)
  end
  local header, alignment = {}, {}
  for j, column in ipairs(list) do
    header[j], alignment[j] = cell(column.label), column.numeric and "r" or "l"
  end
  local head = "\\begin{tabular}{%s}\n\\hline\n%s \\\\\n\\hline\n"
  head = head:format(table.concat(alignment), table.concat(header, " & "))
  return pieces(list, head, row_joiner(list, cell, " & ", " \\\\\n"), "\\hline\n\\end{tabular}\n")
end

---@param value any
---@return boolean
local function is_array(value)
  return check.type(value) == "table" or check.type(value) == "buffer"
end

---Whether a value is one of the library's own arrays of rows, such as `linear.A`. Any other array
---of arrays has the shape of a list of columns.
---@param value any
---@return boolean
local function is_matrix(value)
  return type(value) == "table" and getmetatable(value) == debug.getregistry()["lagrange.matrix"]
end

---Appends the columns of an array of rows.
---@param entries any[]
---@param rows any[]
local function add_columns(entries, rows)
  local first = #entries
  for i, row in ipairs(rows) do
    if not is_array(row) then
      check.fail("lg.write_table: row %d is %s, not an array", i, check.describe(row))
    elseif #row ~= #rows[1] then
      check.fail("lg.write_table: row %d has %d cells, but row 1 has %d", i, #row, #rows[1])
    end
    for j = 1, #row do
      entries[first + j] = entries[first + j] or { {} }
      entries[first + j][1][i] = row[j] or false
    end
  end
end

---One entry for each column.
---@param options lagrange.TableOptions
---@return any[]
local function entries_of(options)
  local entries = {}
  for _, entry in ipairs(is_matrix(options) and { options } or options) do
    if is_matrix(entry) then
      add_columns(entries, entry)
    else
      entries[#entries + 1] = entry
    end
  end
  add_columns(entries, options.rows or {})
  if #entries == 0 then
    check.fail("lg.write_table: list at least one column")
  elseif options.labels and #options.labels ~= #entries then
    check.fail("lg.write_table: there are %d labels for %d columns", #options.labels, #entries)
  end
  return entries
end

---@param entry any `array` or `{ array, label = "text" }`
---@param index integer
---@param options lagrange.TableOptions
---@return lagrange.WrittenColumn
local function column_of(entry, index, options)
  if check.type(entry) ~= "table" or not (is_array(entry[1]) or entry.label) then
    entry = { entry }
  end
  check.options("lg.write_table", entry, column_rules)
  local values = entry[1]
  if #entry ~= 1 or not is_array(values) then
    check.fail('lg.write_table: write column %d as { array, label = "text" }', index)
  end
  local numeric = true
  for i = 1, check.type(values) == "table" and #values or 0 do
    numeric = numeric and type(values[i]) == "number"
    if not (numeric or check.is.text(values[i])) then
      check.fail(
        "lg.write_table: row %d of column %d is %s, not a number or a string",
        i,
        index,
        check.describe(values[i])
      )
    end
  end
  local label = entry.label or options.labels and options.labels[index] or columns.headers[values]
  return {
    values = values,
    label = columns.full_name(label or ("column " .. index)),
    numeric = numeric,
    digits = entry.digits or options.digits,
  }
end

---@param path string
---@param options lagrange.TableOptions
function M.write_table(path, options)
  check.argument("lg.write_table", "the path", path, check.is.path)
  check.options("lg.write_table", options, table_rules)
  local format, list = files.ending(path), {}
  if format ~= "csv" and format ~= "tex" then
    check.fail(
      "lg.write_table: cannot tell the format of '%s': its name must end in .csv or .tex",
      path
    )
  end
  for j, entry in ipairs(entries_of(options)) do
    list[j] = column_of(entry, j, options)
    if #list[j].values ~= #list[1].values then
      check.fail(
        "lg.write_table: '%s' has %d rows, but '%s' has %d",
        list[j].label,
        #list[j].values,
        list[1].label,
        #list[1].values
      )
    end
  end
  files.write("lg.write_table", path, format == "csv" and csv(list) or latex(list, options.latex))
end

---@param run lagrange.Run
---@param path string
---@param entries lagrange.Column[]
function M.write_run(run, path, entries)
  check.run("write_csv", run)
  check.argument("run:write_csv", "the path", path, check.is.path)
  local scalars = columns.list("run:write_csv", entries)
  table.insert(scalars, 1, { expression = run.model.time, label = "time", labelled = true })
  local list = {}
  for j, scalar in ipairs(scalars) do
    list[j] = {
      values = check.call("run:write_csv", run.buffer, run, scalar.expression),
      label = scalar.labelled and scalar.label or columns.full_name(scalar.expression),
      numeric = true,
    }
  end
  files.write("run:write_csv", path, csv(list))
end

return M
