-- Level lines of a function that is sampled on a grid, by marching squares.
local check = require "lagrange.check"

local M = {}

-- The corners of a cell, counter-clockwise and back to the first.
local across, up = { 0, 1, 1, 0, 0 }, { 0, 0, 1, 1, 0 }

---Each crossing of a grid edge, by the edge's number, and the crossing that follows it. Lines
---keep the higher values on their left, so each crossing has one successor.
---@param xs number[]
---@param ys number[]
---@param values number[]
---@param level number
---@return integer[] starts the edges at which a segment starts
---@return table<integer, integer> successors
---@return table<integer, number[]> places
local function link_crossings(xs, ys, values, level)
  local starts, successors, places, width = {}, {}, {}, #xs
  local function cross_cell(i, j, middle)
    local edges, falls = {}, {}
    for side = 1, 4 do
      local i0, j0, i1, j1 = i + across[side], j + up[side], i + across[side + 1], j + up[side + 1]
      local k0, k1 = (j0 - 1) * width + i0, (j1 - 1) * width + i1
      if (values[k0] < level) ~= (values[k1] < level) then
        local edge = 2 * math.min(k0, k1) + side % 2
        local share = (level - values[k0]) / (values[k1] - values[k0])
        places[edge] = { xs[i0] + share * (xs[i1] - xs[i0]), ys[j0] + share * (ys[j1] - ys[j0]) }
        edges[#edges + 1], falls[#edges + 1] = edge, values[k1] < level
      end
    end
    for n, edge in ipairs(edges) do
      if falls[n] then -- at a saddle, the value in the middle says which corners are joined
        starts[#starts + 1] = edge
        successors[edge] = edges[(middle < level and n - 2 or n) % #edges + 1]
      end
    end
  end
  for j = 1, #ys - 1 do
    for i = 1, width - 1 do
      local k = (j - 1) * width + i
      local a, b, c, d = values[k], values[k + 1], values[k + width], values[k + width + 1]
      local below = a < level
      if below ~= (b < level) or below ~= (c < level) or below ~= (d < level) then
        local middle = (a + b + c + d) / 4
        if check.is_finite(middle) then
          cross_cell(i, j, middle)
        end
      end
    end
  end
  return starts, successors, places
end

---The x and the y of every node of a grid, row by row, x running fastest.
---@param xs number[]
---@param ys number[]
---@return number[], number[]
function M.nodes(xs, ys)
  local all_x, all_y = {}, {}
  for k = 0, #xs * #ys - 1 do
    all_x[k + 1], all_y[k + 1] = xs[k % #xs + 1], ys[math.floor(k / #xs) + 1]
  end
  return all_x, all_y
end

---The lines on which the function has one value.
---@param xs number[]
---@param ys number[]
---@param values number[] row by row, x running fastest
---@param level number
---@return number[][][] lines each a list of { x, y }
function M.lines(xs, ys, values, level)
  local starts, successors, places = link_crossings(xs, ys, values, level)
  local lines, entered = {}, {}
  for _, edge in pairs(successors) do
    entered[edge] = true
  end
  for _, loops in ipairs { false, true } do
    for _, start in ipairs(starts) do
      if successors[start] and (loops or not entered[start]) then
        local line, edge = {}, start
        while edge do
          local following = successors[edge]
          line[#line + 1], successors[edge] = places[edge], nil
          edge = following
        end
        lines[#lines + 1] = line
      end
    end
  end
  return lines
end

return M
