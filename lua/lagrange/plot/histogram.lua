-- The distribution of a series' values.
local axes = require "lagrange.plot.axis"

local M = {}

---Replaces a series by the outline of its histogram, whose area is its share within the range.
---@param series lagrange.Series
---@param range? number[] of the values; by default it holds them all
---@param log? boolean the bins are even on a log axis
function M.count(series, range, log)
  local function place(value)
    return log and math.log(value) or value
  end
  local values, total, counts = series.y, 0, {}
  local low, high = axes.extent({ range or series.wrap and { -math.pi, math.pi } or values }, log)
  if not low then
    return
  end
  low, high = place(low), place(high)
  if low == high then
    low, high = low - 0.5, high + 0.5
  end
  local bins = series.bins or math.min(math.ceil(2 * (#values) ^ (1 / 3)), 60) -- Rice's rule
  for i = 1, #values do
    local share = (place(values[i]) - low) / (high - low)
    total = total + (values[i] == values[i] and 1 or 0)
    if share >= 0 and share <= 1 then
      local bin = math.min(math.floor(share * bins) + 1, bins)
      counts[bin] = (counts[bin] or 0) + 1
    end
  end
  local function edge(k)
    local at = low + (high - low) * k / bins
    return log and math.exp(at) or at
  end
  local x, y = { edge(0) }, { 0 }
  for k = 1, bins do
    local density = (counts[k] or 0) / total / (edge(k) - edge(k - 1))
    x[2 * k], y[2 * k], x[2 * k + 1], y[2 * k + 1] = edge(k - 1), density, edge(k), density
  end
  x[#x + 1], y[#y + 1] = edge(bins), 0
  series.x, series.y, series.error, series.tight = x, y, nil, nil
  series.xname, series.yname = series.yname, "probability density"
  series.xwrap, series.wrap = series.wrap, nil
end

return M
