-- Numbers as people and spreadsheets spell them.
local M = {}

local NAN = 0 / 0

local words = {
  inf = math.huge, ["+inf"] = math.huge, ["-inf"] = -math.huge, infinity = math.huge,
  ["-infinity"] = -math.huge, nan = NAN, ["-nan"] = NAN,
}

local missing = {
  [""] = true, na = true, ["n/a"] = true, ["#n/a"] = true, null = true, none = true, ["-"] = true,
  ["--"] = true, ["–"] = true, ["—"] = true,
}

---Whether a cell stands for a value that was not measured.
---@param cell string
---@return boolean
function M.is_missing(cell)
  return missing[cell:lower()] == true
end

---The digits of `1,234,567`, if they are grouped in threes by one mark.
---@param whole string
---@return string?
local function ungroup(whole)
  local mark, groups = whole:match("^[1-9]%d?%d?(%D)(.*)$")
  if mark and (mark .. groups):gsub("%" .. mark .. "%d%d%d", "") == "" then
    return (whole:gsub("%D", ""))
  end
  return nil
end

---@param cell string
---@param decimal string "." or ","
---@return number?
local function read_as(cell, decimal)
  local sign, mantissa, exponent = cell:match("^([+-]?)([%d.,' ]+)(.*)$")
  if not sign or exponent ~= "" and not exponent:find("^[eEdD][+-]?%d+$") then
    return nil
  end
  local whole, fraction = mantissa:match("^([^" .. decimal .. "]*)%" .. decimal .. "?(%d*)$")
  if whole and whole:find("%D") then
    whole = exponent == "" and ungroup(whole) or nil
  end
  if not whole or whole .. fraction == "" then
    return nil
  end
  return tonumber(("%s0%s.%s0e%s"):format(sign, whole, fraction, exponent:match("^.(.+)") or "0"))
end

---The value of a cell if the decimal mark is a point, and if it is a comma.
---@param cell string
---@return number? with_point
---@return number? with_comma
function M.readings(cell)
  if cell:find("^%-?%d+$") then
    local value = tonumber(cell .. "e0")
    return value, value
  elseif cell:find("^%-?%d+%.%d%d%d%d+$") then
    return tonumber(cell), nil
  end
  local word = words[cell:lower()]
  if word then
    return word, word
  end
  -- A typographic minus or dash; then the spaces and apostrophe that group digits.
  cell = cell
    :gsub("\226\136\146", "-")
    :gsub("^\226\128\147", "-")
    :gsub("\194\160", " ")
    :gsub("\226\128[\137\175]", " ")
    :gsub("\226\128\153", "'")
  return read_as(cell, "."), read_as(cell, ",")
end

---@param cell string
---@return boolean
function M.is_number(cell)
  local with_point, with_comma = M.readings(cell)
  return (with_point or with_comma) ~= nil
end

---Whether text needs a leading apostrophe, lest it be taken for a formula or a number.
---@param label string
---@return boolean
function M.needs_mark(label)
  local bare = label:match("^'*(.*)$")
  return bare:find("^[ \t\r\n]*[=+@-]") ~= nil or bare:find("^[\t\r]") ~= nil or M.is_number(bare)
end

return M
