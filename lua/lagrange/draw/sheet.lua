-- One frame of a drawing: strokes gathered pen by pen, so that gnuplot gets a few long curves.
local check = require "lagrange.check"
local geometry = require "lagrange.draw.geometry"
local Script = require "lagrange.plot.script"

local INK, BODY, PALE = "#303030", "#0B4F7C", "#BBD9EE"

-- In the order of drawing. An entry with no style is a list of elements in the sheet.
local pens = {
  { "hatch", "lines lc rgb '#C8C8C8' lw 1" },
  { "wire", "lines lc rgb '#707070' lw 2" },
  { "polygons" },
  { "disc", "circles fc rgb '" .. PALE .. "' fs solid 1 border lc rgb '" .. BODY .. "' lw 1.5" },
  { "ring", "circles fc rgb '" .. INK .. "' fs empty border lc rgb '" .. INK .. "' lw 2" },
  { "traces" },
  { "outline", "lines lc rgb '" .. BODY .. "' lw 1.5" },
  { "wall", "lines lc rgb '" .. INK .. "' lw 2" },
  { "spring", "lines lc rgb '" .. INK .. "' lw 1.3" },
  { "rod", "lines lc rgb '" .. INK .. "' lw 2" },
  { "blade", "lines lc rgb '" .. INK .. "' lw 4" },
  { "mass", "circles fc rgb '#0072B2' fs solid 1 noborder" },
  { "pin", "circles fc rgb 'white' fs solid 1 border lc rgb '" .. INK .. "' lw 1.3" },
  { "extras" },
}

local FILL = "filledcurves closed fc rgb '%s' fs solid 1 border lc rgb '%s' lw 1.5"
local fills = { body = FILL:format(PALE, BODY), ground = FILL:format("#D9D9D9", INK) }

---@class lagrange.DrawingSheet
---@field frame integer its index among the frames
---@field unit number a length that looks small in the view, for symbols
---@field part any the part that is being painted
---@field private polygons lagrange.Element[]
---@field traces lagrange.Element[]
---@field extras lagrange.Element[]
---@field protected strokes table<string, number[][]>
---@field private commands string[]
---@field private script lagrange.Script
local Sheet = {}
Sheet.__index = Sheet

---@param script lagrange.Script
---@param frame integer
---@param unit number
---@return lagrange.DrawingSheet
function Sheet.new(script, frame, unit)
  return setmetatable({
    script = script,
    frame = frame,
    unit = unit,
    strokes = {},
    commands = {},
    polygons = {},
    traces = {},
    extras = {},
  }, Sheet)
end

---@param pen string
---@param places lagrange.Place[]
---@param closed? boolean
function Sheet:line(pen, places, closed)
  self.strokes[pen] = self.strokes[pen] or { {}, {}, places[1][3] and {} }
  geometry.append(self.strokes[pen], places, closed)
end

---@param pen string
---@param center lagrange.Place
---@param radius number
function Sheet:circle(pen, center, radius)
  self.strokes[pen] = self.strokes[pen] or { {}, {}, {} }
  for k, value in ipairs { center[1], center[2], radius } do
    table.insert(self.strokes[pen][k], value)
  end
end

---@param place lagrange.Place
---@return string?
local function position(place)
  local is_finite = check.is_finite(place[1] + place[2])
  return is_finite and Script.format("%s,%s", place[1], place[2]) or nil
end

---@param fill "body"|"ground"
---@param places lagrange.Place[]
function Sheet:polygon(fill, places)
  local xs, ys = {}, {}
  for i, place in ipairs(places) do
    xs[i], ys[i] = place[1], place[2]
  end
  xs[#xs + 1], ys[#ys + 1] = xs[1], ys[1]
  table.insert(self.polygons, { columns = { xs, ys }, style = fills[fill] })
end

---@param from lagrange.Place
---@param to lagrange.Place
---@param color string
---@param width number
function Sheet:arrow(from, to, color, width)
  if position(from) and position(to) then
    table.insert(
      self.commands,
      Script.format(
        "set arrow from %s to %s front filled size first %s,20 lc rgb '%s' lw %s",
        position(from),
        position(to),
        1.8 * self.unit,
        color,
        1.6 * width
      )
    )
  end
end

---@param place lagrange.Place
---@param label string|number
---@param color string
---@param offset string in characters, as "x,y"
function Sheet:label(place, label, color, offset)
  if position(place) then
    table.insert(
      self.commands,
      Script.format(
        "set label %s at %s center front offset %s tc rgb '%s' noenhanced",
        self.script:text(label),
        position(place),
        offset,
        color
      )
    )
  end
end

---@return lagrange.Element[]
function Sheet:elements()
  local elements = {}
  for _, pen in ipairs(pens) do
    local name, style = pen[1], pen[2]
    for _, element in ipairs(style and {} or self[name]) do
      elements[#elements + 1] = element
    end
    elements[#elements + 1] = self.strokes[name] and { columns = self.strokes[name], style = style }
  end
  return elements
end

---Writes the frame's plot command.
function Sheet:finish()
  self.script:add("%s", table.concat(self.commands, "\n"))
  self.script:plot(self:elements())
  self.script:add("unset label; unset arrow")
end

return Sheet
