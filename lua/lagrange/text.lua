-- Text and numbers for people to read: encodings, LaTeX escapes and rounding in any locale.
local system = require("lagrange.core").internal

local M = {}

M.CHARACTER = 0.4 -- the width of a digit, in lines

---The text itself if it is UTF-8, else read as Latin-1 (Windows-1252).
---@param text string
---@return string
function M.utf8(text)
  return system.is_utf8(text) and text or system.to_utf8(text, "CP1252")
end

---The number of characters in UTF-8 text.
---@param text string
---@return integer
function M.width(text)
  return select(2, text:gsub("[^\128-\191]", ""))
end

---About how many digits would be as wide as the text, on a canvas.
---@param text string
---@param canvas lagrange.Canvas
---@return number
function M.breadth(text, canvas)
  if canvas.format == "txt" then
    return M.width(text)
  elseif canvas.latex then -- a command makes a letter at most
    text = text:gsub("\\%a+{", ""):gsub("\\%a+", "a"):gsub("[${}^_]", "")
  end
  local _, narrow = text:gsub("[ijlftrI .,:;/()|'%-]", "")
  local _, wide = text:gsub("[mwMW%%=+]", "")
  return M.width(text) - 0.42 * narrow + 0.45 * wide
end

---The text, cut to at most `width` characters.
---@param text string
---@param width integer
---@return string
function M.shorten(text, width)
  if M.width(text) <= width then
    return text
  end
  local starts = text:gmatch("()[^\128-\191]") -- of its characters
  for _ = 1, width - 3 do
    starts()
  end
  return text:sub(1, starts() - 1) .. "..."
end

---@param text string
---@return string
function M.trim(text)
  local first = text:find("[^ \t\r\n]")
  return first and text:match("^.*[^ \t\r\n]", first) or ""
end

---Breaks words into lines.
---@param words string
---@param width integer
---@param first? string what opens the first line
---@param rest? string what opens the others
---@return string
function M.wrap(words, width, first, rest)
  local lines, line, empty = {}, first or "", true
  for word in words:gmatch("[^ ]+") do
    if not empty and M.width(line) + 1 + M.width(word) > width then
      lines[#lines + 1], line, empty = line, rest or "", true
    end
    line, empty = line .. (empty and "" or " ") .. word, false
  end
  lines[#lines + 1] = line
  return table.concat(lines, "\n")
end

---`format:format(x)`, with a point whatever the locale.
---@param format string for one number, with no other text
---@param x number
---@return string
function M.number(format, x)
  return (format:format(x):gsub(",", "."))
end

---LaTeX that prints the text as it stands.
---@param text string
---@return string
function M.latex(text)
  return system.latex_text((M.utf8(text):gsub("%z", "")))
end

---UTF-8 text in Latin-1, with other letters and signs spelt out: θ₁ is theta_1.
---@param text string
---@return string
function M.latin1(text)
  return (text:gsub("[\194-\244][\128-\191]+", function(character)
    local first, second = character:byte(1, 2)
    local spelt = M.latex(character):gsub("\\ensuremath", ""):gsub('[\\{}" ]', "")
    return first <= 195 and string.char(64 * (first - 192) + second - 128)
      or spelt:find("[\128-\255]") and "?"
      or spelt
  end))
end

local superscripts = { ["-"] = "⁻", ["0"] = "⁰", ["1"] = "¹", ["2"] = "²", ["3"] = "³", ["4"] = "⁴",
  ["5"] = "⁵", ["6"] = "⁶", ["7"] = "⁷", ["8"] = "⁸", ["9"] = "⁹" }

---@param digits string of a whole number
---@return string
function M.superscript(digits)
  return (digits:gsub(".", superscripts))
end

local NAME = "[A-Za-z_\128-\255][0-9A-Za-z_.\128-\255]*"

---A name, or `ddt` of one, as LaTeX.
---@param name string
---@return string
function M.latex_name(name)
  local once = name:match("^ddt%((.*)%)$")
  local twice = once and once:match("^ddt%((.*)%)$")
  return system.spell(twice or once or name, twice and 2 or once and 1 or 0, "latex")
end

---A formula as people write it, with Greek letters, indices and powers. A rate has dots, or with
---`quotients` is written dx/dt, which is easier to see along an axis.
---@param formula string in the syntax of scripts
---@param quotients? boolean
---@return string
function M.formula(formula, quotients)
  local function rate(name, order)
    if not quotients then
      return system.spell(name, order)
    end
    local power, symbol = order == 2 and "²" or "", system.spell(name, 0)
    symbol = name:find("^[%a_][%w_.]") and symbol == name and "(" .. name .. ")" or symbol
    return ("\1d%s%s/dt%s\2"):format(power, symbol, power)
  end
  formula = formula:gsub("ddt%(ddt%((" .. NAME .. ")%)%)", function(name)
    return rate(name, 2)
  end)
  formula = formula:gsub("ddt%((" .. NAME .. ")%)", function(name)
    return rate(name, 1)
  end)
  formula = formula:gsub("%f[0-9A-Za-z_.\128-\255]" .. NAME, function(name)
    return system.spell(name, 0)
  end)
  formula = formula:gsub("%^([0-9]+)%f[^0-9.e^]", M.superscript):gsub("%*", "·")
  return (formula:gsub("^\1([^\2]*)\2$", "%1"):gsub("\1", "("):gsub("\2", ")"))
end

return M
