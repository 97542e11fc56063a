-- The methods of fits, optima, spectra, branches and linear models, which are plain tables.
local check = require "lagrange.check"
local core = require "lagrange.core"

local M = {}

---The place of an unknown in a result.
---@param caller string
---@param result any
---@param unknown any
---@return integer
local function index_of(caller, result, unknown)
  if type(result) ~= "table" or type(result.unknowns) ~= "table" then
    check.fail("%s: call it with a colon, not a dot", caller)
  end
  local names = {}
  for i, each in ipairs(result.unknowns) do
    if rawequal(each, unknown) then
      return i
    end
    names[i] = check.type(each) == "expression" and each.name or tostring(each)
  end
  local given = check.type(unknown) == "expression" and "'" .. unknown:label() .. "'"
  check.fail("%s: %s is not among the unknowns, which are %s", caller,
    given or check.describe(unknown), table.concat(names, ", "))
  return 0
end

---@param fit lagrange.Fit
---@param unknown lagrange.Expression
---@return number
function M.fit_get(fit, unknown)
  local i = index_of("fit:get", fit, unknown)
  return fit.values[fit.unknowns[i]] --[[@as number]]
end

---@param fit lagrange.Fit
---@param unknown lagrange.Expression
---@return number
function M.fit_error(fit, unknown)
  local i = index_of("fit:error", fit, unknown)
  return math.sqrt(fit.covariance[i][i])
end

---@param optimum lagrange.Optimum
---@param unknown lagrange.Expression
---@return number
function M.optimum_get(optimum, unknown)
  local i = index_of("optimum:get", optimum, unknown)
  return optimum.values[optimum.unknowns[i]] --[[@as number]]
end

---Sorts the options of a plot of one result into its entry, that entry's panel, and the page.
---@param caller string
---@param noun string what the manual calls such a result
---@param layer lagrange.Layer
---@param result any
---@param options? table
---@return table entry
---@return table panel
---@return table page
local function sort_options(caller, noun, layer, result, options)
  if require("lagrange.plot.layers").of(result) ~= layer then
    check.fail("%s: call it on a %s with a colon, not a dot", caller, noun)
  end
  local entry, panel, page =
    require("lagrange.plot.figure").sort(caller, options or {}, layer.rules)
  table.insert(entry, 1, result)
  panel[1] = entry
  return entry, panel, page
end

---Completes a panel that goes under another, with its x axis and no legend.
---@param above table
---@param panel table
---@return table panel
local function under(above, panel)
  panel.legend, panel.xlabel, panel.xrange, panel.xlog =
    false, above.xlabel, above.xrange, above.xlog
  return panel
end

---The data and the curves, above their residuals.
---@param fit lagrange.Fit
---@param options? table
function M.fit_plot(fit, options)
  local figure, layer = require "lagrange.plot.figure", require "lagrange.layers.fit"
  local entry, panel, page = sort_options("fit:plot", "fit", layer, fit, options)
  if entry.residuals ~= nil then
    return figure.show("fit:plot", { panel }, page)
  end
  local below = under(panel, {
    { fit, residuals = true, color = entry.color },
    height = 0.45,
    ylabel = "residual",
    marks = { { y = 0 } },
  })
  figure.show("fit:plot", { panel, below }, page)
end

---The magnitude of the frequency response, above its phase.
---@param linear lagrange.Linear
---@param options? table
function M.linear_bode(linear, options)
  local figure, layer = require "lagrange.plot.figure", require "lagrange.layers.linear"
  local entry, panel, page = sort_options("linear:bode", "linear model", layer, linear, options)
  panel.ylabel = panel.ylabel or entry.phase and "phase (degrees)" or "magnitude (dB)"
  panel.legend = panel.legend == nil or panel.legend
  if entry.phase ~= nil then
    return figure.show("linear:bode", { panel }, page)
  end
  local below = under(panel, { check.merge(entry, { phase = true }), ylabel = "phase (degrees)" })
  figure.show("linear:bode", { panel, below }, page)
end

---@param spectrum lagrange.Spectrum
---@param options? table
function M.spectrum_plot(spectrum, options)
  require("lagrange.plot.figure").plot_result("spectrum", spectrum, options)
end

---A measure of one point of a branch, from a run that starts there.
---@param caller string
---@param branch lagrange.Branch
---@param measure any
---@param point any
---@return number
function M.measure(caller, branch, measure, point)
  if type(branch) ~= "table" or type(branch.options) ~= "table" then
    check.fail("%s: call it with a colon, not a dot", caller)
  elseif type(point) ~= "table" or type(point.values) ~= "table" then
    check.fail("%s: give a point or a bifurcation of the branch, not %s", caller,
      check.describe(point))
  end
  local options = check.merge(branch.options, { set = point.values, duration = point.period or 0 })
  return check.call(caller, core.internal.measure_point, branch.model, options, measure)
end

---@param branch lagrange.Branch
---@param measure any
---@param point lagrange.BranchPoint
---@return number
function M.branch_get(branch, measure, point)
  return M.measure("branch:get", branch, measure, point)
end

---@param branch lagrange.Branch
---@param options? table
function M.branch_plot(branch, options)
  require("lagrange.plot.figure").plot_result("branch", branch, options)
end

return M
