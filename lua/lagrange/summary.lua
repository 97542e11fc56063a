-- How the results that are plain tables print. Each is the `__tostring` of a metatable that the C
-- module finds by name. A script may have edited the table.
local check = require "lagrange.check"
local core = require "lagrange.core"

local M = {}

local MOST_ROWS, MOST_COLUMNS, LONGEST_ITEM = 12, 8, 80
local ROUNDING = 1e-14 -- the relative error that some tens of operations leave

---@param value any
---@return any[]
local function array(value)
  return type(value) == "table" and value or {}
end

---@param format string
---@param value any
---@return string # with a point in any locale
local function number(format, value)
  return (format:format(tonumber(value) or 0):gsub(",", "."))
end

---@param items any
---@param noun string
---@return string
local function count(items, noun)
  return ("%d %s%s"):format(#array(items), noun, #array(items) == 1 and "" or "s")
end

---The first items, each after a separator.
---@param items any[]
---@param first string
---@param separator string
---@return string
local function list(items, first, separator)
  local shown = {}
  for i = 1, math.min(#items, MOST_ROWS) do
    local item = core.type(items[i]) == "expression" and items[i]:label() or tostring(items[i])
    shown[i] = #item > LONGEST_ITEM and item:sub(1, LONGEST_ITEM) .. "..." or item
  end
  shown[#shown + 1] = #items > MOST_ROWS and ("... and %d more"):format(#items - MOST_ROWS) or nil
  return #shown > 0 and first .. table.concat(shown, separator) or ""
end

---@param value lagrange.Eigenvalue
---@return string
function M.eigenvalue(value)
  local im = value.im == 0 and "" or number(" %+.6gi", value.im):gsub("^ .", "%0 ")
  return number("%.6g", value.re) .. im
end

---@param modes lagrange.Mode[]
---@return string
function M.modes(modes)
  return count(modes, "mode") .. list(modes, "\n  ", "\n  ")
end

---@param kept lagrange.Conserved[]
---@return string
function M.conserved(kept)
  local names = {}
  for i, each in ipairs(kept) do
    names[i] = type(each) == "table" and each.name or each
  end
  return "conserved: " .. (#names > 0 and list(names, "", ", ") or "nothing")
end

---The largest size in each row of a matrix, and in each column.
---@param rows any[]
---@return number[], number[]
local function largest_sizes(rows)
  local of_row, of_column = {}, {}
  for i, row in ipairs(rows) do
    for j, value in ipairs(array(row)) do
      local size = check.is_finite(value) and math.abs(value) or 0
      of_row[i] = math.max(of_row[i] or 0, size)
      of_column[j] = math.max(of_column[j] or 0, size)
    end
  end
  return of_row, of_column
end

---The first rows and columns of a matrix, aligned. An entry as small as the rounding error of
---another in its row or column is shown as ~0. It may be real, so a last line gives its size.
---@param rows any[]
---@return string[] lines
local function matrix_lines(rows)
  local lines, negligible, of_row, of_column = {}, 0, largest_sizes(rows)
  for i = 1, math.min(#rows, MOST_ROWS) do
    local row, cells = array(rows[i]), {}
    for j = 1, math.min(#row, MOST_COLUMNS) do
      local size = check.is_finite(row[j]) and math.abs(row[j]) or 0
      if size > 0 and size < ROUNDING * math.max(of_row[i] or 0, of_column[j] or 0) then
        cells[j], negligible = ("%12s"):format("~0"), math.max(negligible, size)
      else
        cells[j] = number(" %11.5g", row[j])
      end
    end
    lines[i] = table.concat(cells) .. (#row > MOST_COLUMNS and " ..." or "")
  end
  lines[#lines + 1] = #rows > MOST_ROWS and ("%12s"):format("...") or nil
  lines[#lines + 1] = negligible > 0 and number("  (~0: of size %.2g or less)", negligible) or nil
  return lines
end

---@param rows number[][]
---@return string
function M.matrix(rows)
  local width = #array(rows[1])
  local lines = width > 0 and matrix_lines(rows) or {}
  table.insert(lines, 1, ("%d by %d matrix"):format(#rows, width))
  return table.concat(lines, "\n")
end

---Some lists of a result, each on a line, and then those of its matrices that are small.
---@param result table
---@param lists string[]
---@param matrices string[]
---@return string
local function details(result, lists, matrices)
  local pieces = {}
  for _, key in ipairs(lists) do
    pieces[#pieces + 1] = list(array(result[key]), "\n  " .. key .. ": ", ", ")
  end
  for _, key in ipairs(matrices) do
    local rows = array(result[key])
    local width = #array(rows[1])
    if #rows <= MOST_ROWS and width > 0 and width <= MOST_COLUMNS then
      pieces[#pieces + 1] = "\n  " .. key .. table.concat(matrix_lines(rows), "\n   ")
    end
  end
  return table.concat(pieces)
end

---@param linear lagrange.Linear
---@return string
function M.linear(linear)
  local sampling = linear.step and "," .. number(" sampled with a step of %g", linear.step) or ""
  return ("linear model with %s, %s and %s%s"):format(count(linear.states, "state"),
    count(linear.inputs, "input"), count(linear.outputs, "output"), sampling)
    .. details(linear, { "states", "inputs", "outputs", "eigenvalues" }, { "A", "B", "C", "D" })
end

---@param regulator lagrange.Regulator
---@return string
function M.regulator(regulator)
  return "regulator u = -K x" .. details(regulator, { "states", "inputs", "eigenvalues" }, { "K" })
end

---@param response lagrange.Eigenvalue[][]
---@return string
function M.response(response)
  local rows = {}
  for i, row in ipairs(response) do
    rows[i] = list(array(row), "", ", ")
  end
  return "response, outputs by inputs" .. list(rows, "\n  ", "\n  ")
end

---Each unknown on a line, with its value and any standard error.
---@param result table
---@return string
local function unknowns(result)
  local lines = {}
  for i, unknown in ipairs(array(result.unknowns)) do
    local variance = tonumber(array(array(result.covariance)[i])[i])
    lines[i] = tostring(type(unknown) == "userdata" and unknown.name or unknown)
      .. number(" = %.9g", array(result.values)[unknown])
      .. (variance and variance >= 0 and number(" +- %.3g", math.sqrt(variance)) or "")
  end
  return list(lines, "\n  ", "\n  ")
end

---@param fit lagrange.Fit
---@return string
function M.fit(fit)
  return number("fit with chi2 = %.6g", fit.chi2) .. number(" and dof = %.0f", fit.dof)
    .. unknowns(fit)
end

---@param optimum lagrange.Optimum
---@return string
function M.optimum(optimum)
  return number("optimum of %.9g", optimum.value) .. unknowns(optimum)
end

---@param orbit lagrange.Orbit
---@return string
function M.orbit(orbit)
  return (orbit.stable and "stable" or "unstable") .. number(" orbit of period %.9g", orbit.period)
    .. list(array(orbit.multipliers), ", with multipliers ", ", ")
end

---@param point lagrange.BranchPoint
---@return string
function M.branch_point(point)
  return tostring(point.kind or point.stable and "stable" or "unstable")
    .. number(" at %.9g", point.value)
    .. (point.period and "," .. number(" with period %.6g", point.period) or "")
end

---@param branch lagrange.Branch
---@return string
function M.branch(branch)
  local first, last = array(branch[1]), array(branch[#branch]) ---@type table, table
  return ("branch of %s, %s from %s to %s, with %s"):format(
    first.period and "orbits" or "equilibria", tostring(branch.parameter),
    number("%.6g", first.value), number("%.6g", last.value),
    count(branch.bifurcations, "bifurcation")) .. list(array(branch.bifurcations), "\n  ", "\n  ")
end

---@param peak lagrange.Peak
---@return string
function M.peak(peak)
  return number("frequency %.6g", peak.frequency) .. ", "
    .. number("amplitude %.6g", peak.amplitude)
end

---@param spectrum lagrange.Spectrum
---@return string
function M.spectrum(spectrum)
  return ("spectrum with %s and %s"):format(count(spectrum.frequency, "bin"),
    count(spectrum.peaks, "peak")) .. list(array(spectrum.peaks), "\n  ", "\n  ")
end

---@param robot lagrange.Robot
---@return string
function M.robot(robot)
  local links = {}
  for _, body in pairs(array(robot.bodies)) do
    links[#links + 1] = body
  end
  return ("robot%s with %s, %s and %s"):format(robot.name and " '" .. tostring(robot.name) .. "'"
    or "",
    count(links, "link"), count(robot.coordinates, "coordinate"), count(robot.shapes, "shape"))
end

---@param stats lagrange.RunStats
---@return string
function M.stats(stats)
  local pieces = {}
  for _, key in ipairs { "steps", "rejected", "evaluations", "stepped", "native", "seconds" } do
    local format = (key == "seconds" or key == "stepped") and "%.3g" or "%.0f"
    local value = stats[key]
    if key ~= "stepped" or value > 0 then
      local text = key == "native" and tostring(value) or number(format, value)
      pieces[#pieces + 1] = key .. " = " .. text
    end
  end
  return table.concat(pieces, ", ")
end

return M
