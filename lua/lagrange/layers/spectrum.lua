-- A spectrum as a layer: amplitude against frequency.
local columns = require "lagrange.columns"

local VISIBLE, MARGIN = 3e-3, 1.25 -- of the strongest bin; and beyond the last that is

---The number of bins to draw. A linear axis shows nothing of the long faint tail.
---@param amplitudes number[]
---@return integer
local function visible(amplitudes)
  local strongest, last = 0, #amplitudes
  for k = 2, last do
    strongest = math.max(strongest, amplitudes[k])
  end
  while last > 2 and amplitudes[last] < VISIBLE * strongest do
    last = last - 1
  end
  return math.min(#amplitudes, math.ceil(MARGIN * last))
end

---@type lagrange.Layer
return {
  rules = {},
  series = function(spectrum, _, context)
    local panel, x, y = context.panel, {}, {}
    local whole = panel.xrange or panel.ylog
    for k = panel.xlog and 2 or 1, whole and #spectrum.amplitude or visible(spectrum.amplitude) do
      x[#x + 1], y[#y + 1] = spectrum.frequency[k], spectrum.amplitude[k]
    end
    local label = columns.name(spectrum.expression, context.latex)
    return { { x = x, y = y, label = label, xname = "frequency", yname = "amplitude", tight = true } }
  end,
}
