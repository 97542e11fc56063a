-- A gnuplot script under construction: commands, quoted text and inline data.
local system = require("lagrange.core").internal
local text = require "lagrange.text"

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

---@class lagrange.Script
---@field canvas lagrange.Canvas
---@field private pieces string[]
local Script = {}
Script.__index = Script

---@param canvas lagrange.Canvas
---@return lagrange.Script
function Script.new(canvas)
  return setmetatable({ canvas = canvas, pieces = {} }, Script)
end

---A gnuplot string that holds exactly these bytes. Backquotes would run a command and `@` a macro;
---an escape takes four digits, since gnuplot would swallow a digit that followed three.
---@param bytes string
---@return string
function Script.quote(bytes)
  return '"'
    .. bytes:gsub("%z", ""):gsub("[\1-\31\127\"\\`@']", function(character)
      return ("\\0%03o"):format(character:byte())
    end)
    .. '"'
end

---Fills each `%s` of a command; numbers are written exactly, in any locale.
---@param format string
---@param ... string|number
---@return string
function Script.format(format, ...)
  local values = { ... }
  for i, value in ipairs(values) do
    values[i] = type(value) == "number" and system.format_number(value) or value
  end
  return format:format(unpack(values))
end

---A label as a gnuplot string that prints as it was written.
---@param label string|number
---@param suffix? string markup of our own, to follow it
---@return string
function Script:text(label, suffix)
  label = text.utf8(tostring(label)):gsub("[\1-\9\11-\31]", " ")
  if self.canvas.format == "tex" then
    -- A leading brace or bracket would be taken for a position, hence the \relax.
    label = self.canvas.latex and label:gsub("−", "$-$") or label:gsub("[^\n]+", text.latex)
    label = label:find("^[{[]") and "\\relax" .. label or label
  end
  return Script.quote(label .. (suffix or ""))
end

---Adds a command.
---@param format string
---@param ... string|number
function Script:add(format, ...)
  self.pieces[#self.pieces + 1] = Script.format(format, ...) .. "\n"
end

---@class lagrange.Element
---@field columns (number[]|lagrange.Buffer)[] of one length
---@field style string what follows `with`
---@field using? string all the columns in order, by default
---@field label? string its entry in the legend

---Adds a plot command and its data.
---@param elements lagrange.Element[]
function Script:plot(elements)
  local binary = self.canvas.format ~= "gp"
  local clauses, blocks = {}, {}
  for _, element in ipairs(elements) do
    local columns = element.columns
    if #columns[1] > 0 then
      local layout = (" binary record=(%d) format='%s'"):format(
        #columns[1],
        ("%double"):rep(#columns)
      )
      clauses[#clauses + 1] = ("'-'%s using %s with %s %s"):format(
        binary and layout or "",
        element.using or ("1:2:3:4:5:6:7"):sub(1, 2 * #columns - 1),
        element.style,
        element.label and "title " .. self:text(element.label) .. " noenhanced" or "notitle"
      )
      blocks[#blocks + 1] = binary and system.pack_rows(columns)
        or system.format_rows(columns, " "):gsub("%-?Inf", "NaN") .. "e\n"
    end
  end
  self:add("plot %s", #clauses > 0 and table.concat(clauses, ", \\\n  ") or "NaN notitle")
  for _, block in ipairs(blocks) do
    self.pieces[#self.pieces + 1] = block
  end
end

---@return string
function Script:contents()
  return table.concat(self.pieces)
end

return Script
