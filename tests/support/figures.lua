-- Reads back what a figure holds, from the gnuplot script that `output = "x.gp"` writes.
local support = require "tests.support"

local figures = {}

local folder

-- Calls `draw(options)` with an output. Returns the script, and its curves as lists of rows.
function figures.capture(draw, options)
  folder = folder or support.folder()
  options.output = folder .. "/figure.gp"
  draw(options)
  local script, curves = support.read(options.output), {}
  for line in script:gmatch("[^\n]+") do
    local block = line:match("%$data(%d+) using")
    if block then
      curves[tonumber(block)].style = line:match("with (.*)")
    elseif line:find("^%$data") then
      curves[#curves + 1] = {}
    elseif line:find("^[%dN-]") then
      local row = {}
      for cell in line:gmatch("%S+") do
        row[#row + 1] = tonumber(cell) or 0 / 0
      end
      table.insert(curves[#curves], row)
    end
  end
  return script, curves
end

-- The same, for a method such as `run:draw`.
function figures.of(object, method, options)
  return figures.capture(function(given) object[method](object, given) end, options)
end

return figures
