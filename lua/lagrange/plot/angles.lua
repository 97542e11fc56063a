-- Angles, drawn within (-pi, pi].
local M = {}

local pi = math.pi

---@param angle any a number or an expression
---@return any
function M.wrap(angle)
  return pi - (pi - angle) % (2 * pi)
end

---Wraps the angles of a series, and breaks its line where they leap. Leaps that are under three
---pixels apart in time stay joined, since they fill a band.
---@param series lagrange.Series
---@param pixels integer across the panel
function M.wrap_series(series, pixels)
  local count, joined = #series.y, not (series.error or series.z)
  local crowded = series.tight and 3 * math.abs(series.x[count] - series.x[1]) / pixels or 0
  local leap = series.traced and 1.5 * pi or pi -- a traced line may be straight over half a turn
  local xs, ys, last_x, last_y, last_leap = {}, {}, 0 / 0, 0 / 0, math.huge
  for i = 1, count do
    local x, y = series.x[i], series.y[i]
    x = series.xwrap and math.abs(x) > pi and M.wrap(x) or x
    y = series.wrap and math.abs(y) > pi and M.wrap(y) or y
    local across, up = series.xwrap and x - last_x or 0, series.wrap and y - last_y or 0
    if math.abs(across) > leap or math.abs(up) > leap then
      if joined and math.abs(x - last_leap) >= crowded then
        xs[#xs + 1], ys[#ys + 1] = x, 0 / 0
      end
      last_leap = x
    end
    xs[#xs + 1], ys[#ys + 1], last_x, last_y = x, y, x, y
  end
  series.x, series.y = xs, ys
end

return M
