-- Finds the header of a table among the titles, notes and units that may stand above its data.
--
-- The header is the last line of names above the first row of numbers. All that lies below it is
-- data, but for a row of units, so a faulty row there is an error and is never passed over.
local cells = require "lagrange.tables.cells"

local M = {}

local units = {}
for unit in
  ([[s ms us µs min h sec m mm cm km um µm in ft kg g N kN mN Nm J kJ W kW Pa kPa MPa bar
  V mV A mA K C °C ° deg rad rpm Hz kHz % - 1 Volt volt volts ampere sequence
  second seconds metre metres meter meters newton newtons degree degrees radian radians
  ]]):gmatch("[^ \n]+")
do
  units[unit] = true
end

---@class lagrange.TableLayout
---@field header? integer the index of the header among the sample's rows
---@field first integer the index of the first row of data
---@field doubt? "rival"|"data"|"title" what else the header may be: one of two, data, or a title

---@class lagrange.RowSurvey
---@field numbers integer in the columns of numbers
---@field words integer in the same
---@field strays integer words in the columns that are empty below
---@field filled integer cells, in any column
---@field lead? string the first of those numbers and words

---@param sample lagrange.Sample
---@param row lagrange.Row
---@return lagrange.RowSurvey
local function survey(sample, row)
  local found = { numbers = 0, words = 0, strays = 0, filled = 0 }
  for j, cell in ipairs(row) do
    local kind = cells.kind(cell)
    found.filled = found.filled + (cell ~= "" and 1 or 0)
    if sample.holds[j] == "number" and kind ~= "missing" then
      found[kind .. "s"], found.lead = found[kind .. "s"] + 1, found.lead or cell
    elseif not sample.holds[j] and kind == "word" and j <= sample.width then
      found.strays = found.strays + 1
    end
  end
  return found
end

---Whether a row reads like `[m/s]`, `(kg)` or `m/s^2` over every column, or is all dashes.
---@param sample lagrange.Sample
---@param row lagrange.Row
---@return boolean
local function is_units(sample, row)
  local words = 0
  for j = 1, math.min(#row, sample.width) do
    local cell, kind = row[j], cells.kind(row[j])
    local bare = cell:gsub("^[[(].*[])]$", ""):gsub("²", ""):gsub("³", ""):gsub("·", " ")
    for factor in bare:gmatch("[^ */^%d-]+") do
      if not (units[factor] or #factor > 4 and units[factor:lower()]) then
        return false
      end
    end
    if kind == "number" and cell ~= "1" then
      return false
    end
    words = words + (kind == "word" and sample.holds[j] == "number" and 1 or 0)
  end
  return words > 0 or table.concat(row):find("^%-+$") ~= nil
end

---Whether a word may be a number gone wrong: `about 1.5`, `1.5x` or `#DIV/0!`.
---@param word string
---@return boolean
local function is_spoilt_number(word)
  return (word:find("^#.*[!?]$") or (" " .. word):find(" [<>~+-]?%.?%d")) ~= nil
end

---How well a row's cells would name the columns: 2 if each has a name, 1 if some have, or 0.
---The first needs none, as an index has none. A comment counts for less.
---@param sample lagrange.Sample
---@param row lagrange.Row
---@return number
local function fit(sample, row)
  local width, whole = sample.width, #row >= sample.width
  for j = 2, width do
    whole = whole and (row[j] ~= "" or not sample.holds[j])
  end
  -- Where words part as cells do, a longer line is more likely a sentence.
  local is_prose = sample.separator == " " or row.spaced and not sample.rows[#sample.rows].spaced
  whole = whole and (#row == width or not is_prose)
  if row.comment then
    return whole and 0.5 or 0
  elseif is_prose and sample.separator ~= " " and not whole then
    return 0
  end
  return whole and 2 or survey(sample, row).filled > 1 and row.width >= width - 1 and 1 or 0
end

---The lines of names that fit best, and the first row of numbers. A note such as `rate,100` may
---pass for a row with empty cells, so a line that names every column overrules such a row.
---@param sample lagrange.Sample
---@return integer[] candidates
---@return integer? first
local function find_names(sample)
  local candidates, best, first = {}, 0, nil
  for i, row in ipairs(sample.rows) do
    local found = survey(sample, row)
    if found.numbers > 0 and found.words + found.strays == 0 and not row.comment then
      first = first or i
      local is_all_numbers = found.numbers > 1 and found.numbers == found.filled
      if best >= 1 or is_all_numbers or found.filled >= sample.width then
        break
      end
    elseif found.numbers == 0 and found.words > 0 then
      local rank = fit(sample, row)
      if rank > 0 and rank >= best and (rank == 2 or not first) then
        candidates, best, first = rank > best and {} or candidates, rank, nil
        candidates[#candidates + 1] = i
      end
    end
  end
  return candidates, first
end

---A table of text begins with its header, under any title.
---@param sample lagrange.Sample
---@return lagrange.TableLayout
local function head_text(sample)
  local header, best = 1, 0
  for i, row in ipairs(sample.rows) do
    local rank = fit(sample, row)
    header, best = rank > best and i or header, math.max(rank, best)
  end
  return { header = header, first = header + 1 }
end

---Whether a line has more words than there are columns, where only blanks part those.
---@param sample lagrange.Sample
---@param row lagrange.Row
---@return boolean
local function is_wordy(sample, row)
  return sample.separator == " " and #row > sample.width
end

---With no line of names, the data begin as far up as rows go that have no word out of place. The
---line above may have numbers for names, as `time,1,2` has.
---@param sample lagrange.Sample
---@param first integer
---@param comment? integer the comment that could be the header
---@return lagrange.TableLayout
local function without_names(sample, first, comment)
  for i = first - 1, 1, -1 do
    local row = sample.rows[i]
    local found = survey(sample, row)
    if not row.comment and found.numbers > 0 and row.width >= sample.width then
      local lead = found.lead --[[@as string]]
      local is_name = cells.kind(lead) == "word" and not is_spoilt_number(lead)
      local doubt = is_wordy(sample, row) and "title" or not is_name and "data" or nil
      return { header = i, first = i + 1, doubt = doubt }
    elseif not row.comment and (found.words + found.strays > 0 or row.width < sample.width) then
      break
    end
    first = row.comment and first or i
  end
  return { header = comment, first = first }
end

---@param sample lagrange.Sample
---@return lagrange.TableLayout
function M.find(sample)
  local rows, candidates, first = sample.rows, find_names(sample)
  local header, above = candidates[#candidates], candidates[#candidates - 1]
  if not first then
    return head_text(sample)
  end
  local row = rows[header]
  local follows = header and above == header - 1 and rows[above].line == row.line - 1
  local is_prose = follows and rows[above].spaced and not (row.spaced or rows[first].spaced)
  local under_names = follows and not is_prose and is_units(sample, row)
  if not header or row.comment then
    return without_names(sample, first, under_names and above or header)
  elseif under_names then
    -- A lone letter is as likely the name of a column, under a title.
    local doubt = #row == 1 and #row[1] == 1 and "rival" or nil
    return { header = doubt and header or above, first = header + 1, doubt = doubt }
  end
  local has_units = is_units(sample, rows[header + 1])
  local layout = { header = header, first = header + (has_units and 2 or 1) }
  if is_wordy(sample, row) then
    layout.doubt = "title"
  elseif #row == 1 then
    layout.doubt = follows and is_spoilt_number(row[1]) and "data" or nil
  elseif follows and not is_prose and not rows[above][1]:find(":$") then
    layout.doubt = "rival"
  end
  return layout
end

---The layout where the script has named the first row as the header. Lines of words may follow it.
---@param sample lagrange.Sample
---@return lagrange.TableLayout
function M.under_first(sample)
  for i = 2, #sample.rows do
    local found = survey(sample, sample.rows[i])
    if not (is_units(sample, sample.rows[i]) or found.numbers == 0 and found.words > 1) then
      return { header = 1, first = i }
    end
  end
  return { header = 1, first = 2 }
end

return M
