-- Finds the header of a table among the titles, notes and units that may stand above its data.
local numbers = require "lagrange.tables.numbers"

local M = {}

local SAMPLE_ROWS = 1000

local units = {}
for unit in
  ([[s ms us µs min h sec m mm cm km um µm in ft kg g N kN mN Nm J kJ W kW Pa kPa MPa bar
  V mV A mA K C °C ° deg rad rpm Hz kHz % - 1
  second seconds metre metres meter meters newton newtons degree degrees radian radians volts
  ]]):gmatch("[^ \n]+")
do
  units[unit] = true
end

---Whether every cell reads like `[m/s]`, `(kg)` or `m/s^2`.
---@param record lagrange.Record
---@return boolean
local function is_units(record)
  for _, cell in ipairs(record) do
    if not cell:find("^[[(].*[])]$") then
      for factor in cell:gsub("²", ""):gsub("³", ""):gsub("·", " "):gmatch("[^ */^%d-]+") do
        if not (units[factor] or #factor > 4 and units[factor:lower()]) then
          return false
        end
      end
    end
  end
  return true
end

---The first row of data under a header, which is not a row of units.
---@param records lagrange.Record[]
---@param header integer
---@return integer
function M.first_under(records, header)
  local row, below = records[header + 1], records[header + 2]
  for j, cell in ipairs(below and is_units(row) and row or {}) do
    local is_word = not (numbers.is_number(cell) or numbers.is_missing(cell))
    if is_word and numbers.is_number(below[j] or "") then
      return header + 2
    end
  end
  return header + 1
end

---@param record lagrange.Record
---@return boolean
local function is_all_missing(record)
  for _, cell in ipairs(record) do
    if not numbers.is_missing(cell) then
      return false
    end
  end
  return true
end

---Which columns hold numbers: those where they are no fewer than the other filled cells.
---@param records lagrange.Record[]
---@param first integer
---@param last integer
---@return table<integer, boolean>
function M.numeric_columns(records, first, last)
  local balance = {}
  for i = first, last do
    for j, cell in ipairs(records[i].comment and {} or records[i]) do
      local vote = numbers.is_missing(cell) and 0 or numbers.is_number(cell) and 1 or -1
      balance[j] = (balance[j] or 0) + vote
    end
  end
  return setmetatable({}, {
    __index = function(_, j)
      return (balance[j] or 0) >= 0
    end,
  })
end

---How many cells of a row are filled, and how many in numeric columns are numbers and are words.
---@param record lagrange.Record
---@param numeric table<integer, boolean>
---@return integer filled
---@return integer values
---@return integer words
local function census(record, numeric)
  local filled, values, words = 0, 0, 0
  for j, cell in ipairs(record) do
    filled = filled + (cell ~= "" and 1 or 0)
    if numeric[j] and not numbers.is_missing(cell) then
      if numbers.is_number(cell) then
        values = values + 1
      else
        words = words + 1
      end
    end
  end
  return filled, values, words
end

---@class lagrange.Layout
---@field header? integer the index of the header's record
---@field first integer the index of the first record of data
---@field rival? integer another record that could be the header

---The rows above the data that could name its columns, and the first row of data.
---@param records lagrange.Record[]
---@return integer[] candidates
---@return integer? first_numbers
local function survey(records)
  local last = math.min(#records, SAMPLE_ROWS)
  local lower = math.max(math.floor(last / 2) + 1, last > 2 and last - 100 or last)
  local numeric, width = M.numeric_columns(records, lower, last), 0
  for i = lower, last do
    width = math.max(width, records[i].comment and 0 or (census(records[i], numeric)))
  end
  local candidates, best = {}, 0
  for i = 1, last do
    local record = records[i]
    local filled, values, words = census(record, numeric)
    local full = filled >= width
      or filled > 1 and filled == width - 1
      or record[1] == "" and #record == width
    if values > 0 and words == 0 and not record.comment and (full or #candidates > 0) then
      return candidates, i
    end
    -- A row of words outranks one with numbers, and a full row a shorter one.
    local rank = full and (values == 0 and 4 or 2) + (filled >= width and 1 or 0) or 0
    rank = #candidates > 0 and is_all_missing(record) and 0 or rank
    rank = rank - (record.comment and 0.5 or 0)
    if rank > best then
      candidates, best = {}, rank
    end
    candidates[#candidates + 1] = rank > 0 and rank == best and i or nil
  end
  return candidates, nil
end

---@param records lagrange.Record[]
---@return lagrange.Layout
function M.find(records)
  local candidates, first_numbers = survey(records)
  if not first_numbers then
    return { header = candidates[1] or 1, first = (candidates[1] or 1) + 1 }
  end
  local header, above = candidates[#candidates], candidates[#candidates - 1]
  if not header then
    return { first = first_numbers }
  end
  local first = header + 1
  if above == header - 1 and records[above].line == records[header].line - 1 then
    local is_prose = records[above].spaced
      and not (records[header].spaced or records[first_numbers].spaced)
    if not is_prose and is_units(records[header]) then
      -- A lone letter is as likely the name of a column, under a title.
      local is_letter = #records[header] == 1 and #records[header][1] == 1
      return { header = above, first = first, rival = is_letter and above or nil }
    elseif
      #records[header] > 1
      and not is_prose
      and not records[above].comment
      and not records[above][1]:find(":$")
    then
      return { header = header, first = first, rival = above }
    end
  end
  return {
    header = header,
    first = first < first_numbers and is_units(records[first]) and first + 1 or first,
  }
end

return M
