-- sweep:write_csv and lg.read_sweep. docs/sweeps.md gives the format, which every later release
-- must still read.
local check = require "lagrange.check"
local files = require "lagrange.files"
local internal = require("lagrange.core").internal
local needs_mark = require("lagrange.tables.cells").needs_mark
local tables = require "lagrange.tables.write"

local M = {}

local FORMAT = 2 -- the latest; a sweep that needs nothing of it is written in format 1
local NO_CODE = ("0"):rep(16)
local BYTE_ORDER_MARK = "\239\187\191"
local QUOTE, COMMA, NEWLINE, APOSTROPHE = ("\",\n'"):byte(1, 4)
local MOST_NAMED = 10 -- missing shards in one message

local HEADING = "# lagrange sweep format %d\n# identity %s\n# shard %d of %d\n# axes %s\n"
  .. "# measures %s\n"
local HEADING_PATTERN = "^[^\n]*\n# identity (%x+)\n# shard (%d+) of (%d+)\n# axes ([%d ]+)\n"
  .. "# measures ([%l ]+)\n()"

-- What format 2 adds to those lines.
local MORE, MORE_PATTERN = "# line %d\n# code %s\n", "^# line (%d+)\n# code (%x+)\n()"

local special = { NaN = 0 / 0, Inf = math.huge, ["-Inf"] = -math.huge }

---@class lagrange.SweepLayout
---@field axes lagrange.SweepAxis[]
---@field measures string[]
---@field firings boolean[] by measure: whether it has a value for each firing
---@field shard integer
---@field shards integer
---@field line integer so many members in a row are in one shard
---@field identity string
---@field code string a digest of function actions and plugins

---Each axis's index in a member, whose number counts from 1 with the last axis fastest.
---@param sizes integer[]
---@param member integer
---@return integer[]
local function indices_of(sizes, member)
  local indices, rest = {}, member - 1
  for a = #sizes, 1, -1 do
    indices[a], rest = rest % sizes[a] + 1, math.floor(rest / sizes[a])
  end
  return indices
end

---@param sizes integer[]
---@return number
local function product(sizes)
  local members = 1.0
  for _, size in ipairs(sizes) do
    members = members * size
  end
  return members
end

---The member that follows another in a shard; the first follows 0.
---@param part lagrange.SweepLayout|lagrange.Shard
---@param member integer
---@return integer
local function next_member(part, member)
  local skipped = member == 0 and part.shard - 1 or member % part.line == 0 and part.shards - 1 or 0
  return member + skipped * part.line + 1
end

---@param part lagrange.SweepLayout|lagrange.Shard
---@param sizes integer[]
---@return fun(): integer?
local function members_of(part, sizes)
  local member, last = 0, product(sizes)
  return function()
    member = next_member(part, member)
    return member <= last and member or nil
  end
end

---A reader drops one leading apostrophe, so text that has its own gets another.
---@param text string
---@return string
local function text_cell(text)
  local unmarked = text:sub(1, 1) == "'" and not needs_mark(text)
  return tables.field(unmarked and "'" .. text or text)
end

---Appends a member's rows: one, or as many as its longest list of firings.
---@param lines string[]
---@param start string the cells before the measures
---@param results (number|number[])[]
---@param status string as a cell
local function add_rows(lines, start, results, status)
  local height = 1
  for _, result in ipairs(results) do
    height = type(result) == "table" and math.max(height, #result) or height
  end
  for row = 1, height do
    local cells = { start }
    for k, result in ipairs(results) do
      local value = type(result) == "number" and result or result[row]
      cells[k + 1] = value and internal.format_number(value) or ""
    end
    lines[#lines + 1] = table.concat(cells, ",") .. "," .. status .. "\n"
  end
end

---@param layout lagrange.SweepLayout
---@param sizes integer[]
---@return string
local function heading_of(layout, sizes)
  local kinds, names = {}, { "member" }
  for _, axis in ipairs(layout.axes) do
    names[#names + 1] = text_cell(axis.name)
  end
  for k, name in ipairs(layout.measures) do
    kinds[k], names[#names + 1] = layout.firings[k] and "firings" or "value", text_cell(name)
  end
  local grid, columns = table.concat(sizes, " "), table.concat(kinds, " ")
  local format = layout.shards > 1 and (layout.line > 1 or layout.code ~= NO_CODE) and FORMAT or 1
  return HEADING:format(format, layout.identity, layout.shard, layout.shards, grid, columns)
    .. (format > 1 and MORE:format(layout.line, layout.code) or "")
    .. table.concat(names, ",")
    .. ",status\n"
end

---@param sweep lagrange.Sweep
---@param path string
function M.write(sweep, path)
  if check.type(sweep) ~= "sweep" then
    check.fail("sweep:write_csv: call it on a sweep with a colon, not a dot")
  end
  check.argument("sweep:write_csv", "the path", path, check.is.path)
  local layout, sizes, axis_cells = internal.sweep_layout(sweep), {}, {}
  for a, axis in ipairs(layout.axes) do
    sizes[a], axis_cells[a] = #axis.values, {}
  end
  local lines, status_cells = { heading_of(layout, sizes) }, {}
  for member in members_of(layout, sizes) do
    local indices, start = indices_of(sizes, member), { ("%d"):format(member) }
    for a, index in ipairs(indices) do
      start[a + 1] = axis_cells[a][index] or internal.format_number(layout.axes[a].values[index])
      axis_cells[a][index] = start[a + 1]
    end
    local status, results = internal.sweep_member(sweep, member)
    status_cells[status] = status_cells[status] or text_cell(status)
    add_rows(lines, table.concat(start, ","), results, status_cells[status])
  end
  local text = table.concat(lines)
  files.write("sweep:write_csv", path, text .. "# end " .. internal.digest(text) .. "\n")
end

---@class lagrange.Shard
---@field path string
---@field text string without its last line
---@field position integer of the next row
---@field identity string
---@field shard integer
---@field shards integer
---@field line integer
---@field code? string unknown in format 1
---@field sizes integer[]
---@field firings boolean[]
---@field names string[] the header's cells
---@field shape string all that the shards of one sweep have in common

---@param path string
---@param format string
---@param ... any
local function refuse(path, format, ...)
  check.fail("lg.read_sweep: '%s' %s", path, format:format(...))
end

---@param shard lagrange.Shard
---@param fault string
local function malformed(shard, fault)
  local _, lines = shard.text:sub(1, shard.position - 1):gsub("\n", "")
  refuse(shard.path, "is not a valid shard: %s, on line %d", fault, math.max(lines, 1))
end

---@param shard lagrange.Shard
---@return string[] cells of the next row
local function read_row(shard)
  local text, position, cells = shard.text, shard.position, {}
  repeat
    local cell, after = text:match('^([^",\n]*)()', position)
    while text:byte(after) == QUOTE do -- two quoted pieces in a row stand for a quotation mark
      local piece, beyond = text:match('^"([^"]*)"()', after)
      if not piece then
        malformed(shard, "a quotation mark does not close")
      end
      cell, after = cell .. (after > position and '"' or "") .. piece, beyond
    end
    if text:byte(after) ~= COMMA and text:byte(after) ~= NEWLINE then
      malformed(shard, "a row is incomplete")
    end
    cells[#cells + 1], position = cell, after + 1
  until text:byte(after) == NEWLINE
  shard.position = position
  return cells
end

---@param cell string
---@return string
local function text_of(cell)
  return cell:byte(1) == APOSTROPHE and cell:sub(2) or cell
end

---@param shard lagrange.Shard
---@param cell string
---@return number
local function number_of(shard, cell)
  -- With an exponent, Lua 5.4 reads "-0" as a float, and keeps its sign.
  local value = special[cell]
    or cell:find("^%-?%d[%d.e+-]*$") and tonumber(cell:find("e", 1, true) and cell or cell .. "e0")
  if not value then
    malformed(shard, "a cell is not a number")
  end
  return value --[[@as number]]
end

---The text of a file that is whole and unchanged, without the line that vouches for it.
---@param path string
---@return string
local function read_checked(path)
  local text = files.read("lg.read_sweep", path)
  text = text:sub(1, #BYTE_ORDER_MARK) == BYTE_ORDER_MARK and text:sub(#BYTE_ORDER_MARK + 1) or text
  local format, ending = text:match("^# lagrange sweep format (%d+)(\r?)\n")
  local ends_in_first_line = HEADING:find((text:gsub("%d$", "")), 1, true) == 1
  if ends_in_first_line and not format then
    refuse(path, "is cut off: it has %d bytes", #text)
  elseif not format and text:find('^"?# lagrange sweep format ') then
    refuse(path, "was edited, or saved by a spreadsheet; use the file that sweep:write_csv wrote")
  elseif not format then
    refuse(path, "is not a sweep as sweep:write_csv writes it")
  elseif tonumber(format) < 1 or tonumber(format) > FORMAT then
    refuse(path, "has format %s, and this release reads 1 to %d; update lagrange", format, FORMAT)
  end
  text = ending == "\r" and text:gsub("\r\n", "\n") or text
  local last_line, digest = text:sub(-24):match("\n(# end (%x+)\n)$")
  if not last_line then
    refuse(path, "is cut off: its last line is not '# end'")
  end
  text = text:sub(1, -#last_line - 1)
  if internal.digest(text) ~= digest or text:find("\0", 1, true) then
    refuse(path, "is damaged or was edited: its contents do not match its checksum")
  end
  return text
end

---@param path string
---@return lagrange.Shard
local function open_shard(path)
  local text = read_checked(path)
  local identity, k, n, grid, kinds, position = text:match(HEADING_PATTERN)
  local shard = { path = path, text = text, position = position or 1, sizes = {}, firings = {} }
  shard.identity, shard.shard, shard.shards = identity, tonumber(k or 0), tonumber(n or 0)
  local valid = shard.shard >= 1 and shard.shard <= shard.shards and shard.shards < 2 ^ 31
  for size in (grid or ""):gmatch("%d+") do
    shard.sizes[#shard.sizes + 1] = tonumber(size)
    valid = valid and tonumber(size) >= 1
  end
  for kind in (kinds or ""):gmatch("%l+") do
    shard.firings[#shard.firings + 1] = kind == "firings"
    valid = valid and (kind == "firings" or kind == "value")
  end
  shard.line = 1
  if valid and not text:find("^# lagrange sweep format 1\n") then
    local line, code, after = text:match(MORE_PATTERN, position)
    position = after or position
    shard.line, shard.code, shard.position = tonumber(line or 0), code, position
    valid = shard.line == 1 or shard.line == shard.sizes[#shard.sizes]
  end
  if not (valid and shard.sizes[1] and #shard.firings > 0 and #identity == 16) then
    malformed(shard, "the heading makes no sense")
  end
  shard.names = read_row(shard)
  if #shard.names ~= #shard.sizes + #shard.firings + 2 then
    malformed(shard, "the header does not fit the heading")
  end
  local header = text:sub(position, shard.position - 1)
  shard.shape = table.concat({ identity, grid, kinds, shard.line, header }, "\n")
  return shard
end

---@param shards table<integer, lagrange.Shard> by their numbers
---@param given integer
---@param count integer
local function name_missing(shards, given, count)
  local names, k = {}, 0
  while #names < math.min(count - given, MOST_NAMED) do
    k = k + 1
    names[#names + 1] = not shards[k] and ("shard %d"):format(k) or nil
  end
  local more = count - given - #names
  check.fail(
    "lg.read_sweep: %s%s of %d %s missing",
    table.concat(names, ", "),
    more > 0 and (" and %d more"):format(more) or "",
    count,
    count - given == 1 and "is" or "are"
  )
end

---Checks that the files are all the shards of one sweep, each once.
---@param opened lagrange.Shard[]
local function check_complete(opened)
  local votes, usual, by_number = {}, opened[1], {}
  for _, shard in ipairs(opened) do
    votes[shard.shape] = (votes[shard.shape] or 0) + 1
    usual = votes[shard.shape] > votes[usual.shape] and shard or usual
  end
  for _, shard in ipairs(opened) do
    local twin = by_number[shard.shard]
    if shard.shape ~= usual.shape then
      refuse(
        shard.path,
        "is from a different sweep than '%s': the model, grid, measures or options differ",
        usual.path
      )
    elseif shard.shards ~= usual.shards then
      local format = "is one of %d shards, but '%s' is one of %d"
      refuse(shard.path, format, shard.shards, usual.path, usual.shards)
    elseif twin then
      refuse(twin.path, "and '%s' both hold shard %d: it is given twice", shard.path, shard.shard)
    end
    by_number[shard.shard] = shard
  end
  if #opened < usual.shards then
    name_missing(by_number, #opened, usual.shards)
  end
end

---Code can differ and yet do the same, as in two builds of a plugin, so that is only a warning.
---@param opened lagrange.Shard[]
---@return string? warning
local function compare_code(opened)
  local first
  for _, shard in ipairs(opened) do
    first = first or shard.code and shard
    if shard.code and shard.code ~= first.code then
      return ("lg.read_sweep: '%s' and '%s' may be from different sweeps: "):format(
        first.path,
        shard.path
      ) .. "their function actions, the values that those capture, or their plugins differ"
    end
  end
end

---@class lagrange.StoredSweep: lagrange.SweepLayout
---@field warning? string
---@field statuses string[] by member
---@field results (number|number[])[][] by measure, then by member

---Takes in the first row of a member, but for its firings.
---@param whole lagrange.StoredSweep
---@param shard lagrange.Shard
---@param member integer
---@param cells string[]
local function begin_member(whole, shard, member, cells)
  for a, index in ipairs(indices_of(shard.sizes, member)) do
    local values, value = whole.axes[a].values, number_of(shard, cells[a + 1])
    if not check.is_finite(value) or (values[index] or value) ~= value then
      malformed(shard, "a member is off the grid")
    end
    values[index] = value
  end
  for k, fires in ipairs(shard.firings) do
    whole.results[k][member] = fires and {} or number_of(shard, cells[1 + #shard.sizes + k])
  end
  whole.statuses[member] = text_of(cells[#cells])
end

---An interrupted sweep may be saved and read back, but as one of several it would leave holes.
---@param whole lagrange.StoredSweep
---@param shard lagrange.Shard
local function check_finished(whole, shard)
  for member in members_of(shard, shard.sizes) do
    if shard.shards > 1 and whole.statuses[member] == "not run" then
      local format = "is unfinished: shard %d was interrupted before member %d; run it again"
      refuse(shard.path, format, shard.shard, member)
    end
  end
end

---@param whole lagrange.StoredSweep
---@param shard lagrange.Shard
local function read_members(whole, shard)
  local members, member = product(shard.sizes), 0
  while shard.position <= #shard.text do
    local cells = read_row(shard)
    local number = #cells == #shard.names and number_of(shard, cells[1])
    if number == next_member(shard, member) and number <= members then
      member = next_member(shard, member)
      begin_member(whole, shard, member, cells)
    elseif number ~= member or member < 1 then
      malformed(shard, number and "a member is out of order" or "a row does not fit the header")
    end
    for k, fires in ipairs(shard.firings) do
      local cell = cells[1 + #shard.sizes + k]
      if fires and cell ~= "" then
        table.insert(whole.results[k][member] --[[@as number[] ]], number_of(shard, cell))
      end
    end
  end
  if next_member(shard, member) <= members then
    malformed(shard, "members are missing")
  end
end

---@param paths string|string[]
---@return lagrange.Sweep
function M.read(paths, ...)
  if select("#", ...) > 0 then
    check.fail("lg.read_sweep: give the files as one list, as in lg.read_sweep{ a, b }")
  end
  if type(paths) == "string" then
    paths = { paths }
  end
  ---@cast paths string[]
  check.options("lg.read_sweep", paths, { check.is.anything })
  local opened = {}
  for i, path in ipairs(paths) do
    check.argument("lg.read_sweep", "each path", path, check.is.path)
    opened[i] = open_shard(path)
  end
  if #opened == 0 then
    check.fail("lg.read_sweep: list the files of the shards")
  end
  check_complete(opened)
  local first = opened[1] ---@type lagrange.Shard
  local whole = { axes = {}, measures = {}, results = {}, statuses = {} }
  whole.identity, whole.firings, whole.warning = first.identity, first.firings, compare_code(opened)
  for a in ipairs(first.sizes) do
    whole.axes[a] = { name = text_of(first.names[a + 1]), values = {} }
  end
  for k in ipairs(first.firings) do
    whole.measures[k], whole.results[k] = text_of(first.names[1 + #first.sizes + k]), {}
  end
  for _, shard in ipairs(opened) do
    read_members(whole, shard)
    check_finished(whole, shard)
  end
  return check.call("lg.read_sweep", internal.restore_sweep, whole)
end

return M
