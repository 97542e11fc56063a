-- A fit as a layer: each data set with its curve, or with `residuals`, the data less the curve.
local check = require "lagrange.check"
local columns = require "lagrange.columns"
local runs = require "lagrange.layers.run"

---@param caller string
---@param set lagrange.FittedData
---@return number[]
local function residuals_of(caller, set)
  local values = check.call(caller, set.run.series, set.run, set.expression, { times = set.t })
  for i, value in ipairs(values) do
    values[i] = set.y[i] - value
  end
  return values
end

---@type lagrange.Layer
return {
  rules = { residuals = check.is.boolean },
  series = function(fit, entry, context)
    local list = {}
    for k, set in ipairs(fit.data) do
      local name = columns.name(set.expression, context.latex)
      local points = {
        x = set.t,
        y = entry.residuals and residuals_of(context.caller, set) or set.y,
        error = set.error,
        style = "points",
        label = #fit.data > 1 and ("%s, set %d"):format(name, k) or name,
        xname = context.latex and "$t$" or "time",
        yname = entry.residuals and "residual" or name,
      }
      list[#list + 1] = points
      if not entry.residuals then
        local curve = runs.series(set.run, { set.expression }, context)[1]
        curve.continues, curve.tight = true, false
        curve.color = #fit.data == 1 and "red" or nil
        list[#list + 1] = curve
      end
    end
    return list
  end,
}
