-- A gnuplot script under construction: commands, quoted text and blocks of data.
local system = require("lagrange.core").internal
local text = require "lagrange.text"

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

---@class lagrange.Script
---@field canvas lagrange.Canvas
---@field private pieces string[]
---@field private pages string[] those that are finished
---@field private blocks string[] the data, which come first, since a multiplot may hold none
local Script = {}
Script.__index = Script

---@param canvas lagrange.Canvas
---@return lagrange.Script
function Script.new(canvas)
  return setmetatable({ canvas = canvas, pieces = {}, blocks = {}, pages = {} }, Script)
end

---A gnuplot string that holds exactly these bytes. Backquotes would run a command and `@` a macro.
---gnuplot 5 takes a digit after an octal escape for part of it and 6 does not, so those digits are
---escaped too.
---@param bytes string
---@return string
function Script.quote(bytes)
  local function escape(character)
    return ("\\%03o"):format(character:byte())
  end
  return '"'
    .. bytes:gsub("%z", ""):gsub("[\1-\31\127\"\\`@'][0-9]*", function(run)
      return (run:gsub(".", escape))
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
---@param plain? boolean it is plain text, even where labels are LaTeX
---@return string
function Script:text(label, suffix, plain)
  label = text.utf8(tostring(label)):gsub("[\1-\9\11-\31]", " ")
  if self.canvas.format == "tex" then
    -- A leading brace or bracket would be taken for a position, hence the \relax.
    local is_latex = self.canvas.latex and not plain
    label = is_latex and label:gsub("−", "$-$") or label:gsub("[^\n]+", text.latex)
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
---@field axes? string gnuplot's name for them, if not the bottom and the left
---@field label? string its entry in the legend

---Adds a plot command and its data.
---@param elements lagrange.Element[]
function Script:plot(elements)
  local clauses = {}
  for _, element in ipairs(elements) do
    local columns, name = element.columns, "$data" .. #self.blocks + 1
    if #columns[1] > 0 then
      local rows = self.canvas.format ~= "gp" and system.pack_rows(columns)
        or system.format_rows(columns, " "):gsub("%-?Inf", "NaN") -- for people to edit
      self.blocks[#self.blocks + 1] = name .. " << END\n" .. rows .. "END\n"
      clauses[#clauses + 1] = ("%s using %s%s with %s %s"):format(
        name,
        element.using or ("1:2:3:4:5:6:7"):sub(1, 2 * #columns - 1),
        element.axes and " axes " .. element.axes or "",
        element.style,
        element.label and "title " .. self:text(element.label) .. " noenhanced" or "notitle"
      )
    end
  end
  self:add("plot %s", #clauses > 0 and table.concat(clauses, ", \\\n  ") or "NaN notitle")
end

---Ends a frame of an animation. The next one uses the names of its blocks again.
function Script:turn_page()
  self.pages[#self.pages + 1] = table.concat(self.blocks) .. table.concat(self.pieces)
  self.blocks, self.pieces = {}, {}
end

---@return string
function Script:contents()
  self:turn_page()
  return table.concat(self.pages)
end

return Script
