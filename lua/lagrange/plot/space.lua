-- A panel of curves in space.
local axes = require "lagrange.plot.axis"
local Cage = require "lagrange.plot.cage"
local Camera = require "lagrange.plot.camera"
local check = require "lagrange.check"
local style = require "lagrange.plot.style"

local M = {}

---@param caller string
---@param list lagrange.Series[]
---@param options table
---@return lagrange.Axis[]
local function axes_of(caller, list, options)
  local fitted = {}
  for a, name in ipairs { "x", "y", "z" } do
    local arrays, label = {}, nil
    for i, series in ipairs(list) do
      if not series.z or series.error or series.right or series.style == "histogram" then
        check.fail("%s: in space, each curve needs 'z', and is a plain line or marks", caller)
      end
      arrays[i], label = series[name], label or series[name .. "name"]
    end
    fitted[a] = axes.fit(caller, {
      name = name,
      arrays = arrays,
      range = options[name .. "range"],
      label = options[name .. "label"] or label,
      margin = 0.04,
    })
    axes.factor(fitted[a])
  end
  return fitted
end

---@param series lagrange.Series
---@param project fun(x: any, y: any, z: any): any, any
---@return any[] columns
local function line_of(series, project)
  if series.projected then
    return { series.projected(project) }
  end
  local across, up = {}, {}
  for i = 1, #series.y do
    across[i], up[i] = project(series.x[i], series.y[i], (assert(series.z))[i])
  end
  return { across, up }
end

---@param script lagrange.Script
---@param list lagrange.Series[]
---@param options table
---@param cell lagrange.Cell
---@return lagrange.Frame
---@return lagrange.Element[]
---@return fun() annotate writes the axes, and puts their walls before the elements
function M.compose(script, list, options, cell)
  local caller, elements = script.canvas.caller, {}
  if options.xlog or options.ylog or options.marks then
    check.fail("%s: a panel in space has no log axes and no marks", caller)
  end
  local along = axes_of(caller, list, options)
  local cage = Cage.new(along, Camera.new(options.view), options.equal)
  local function project(x, y, z)
    local place =
      cage:place { axes.share(along[1], x), axes.share(along[2], y), axes.share(along[3], z) }
    return place[1], place[2]
  end
  for i, series in ipairs(list) do
    local clause = style.clause(series, series.index)
    elements[i] = { columns = line_of(series, project), style = clause, label = series.label }
  end
  local xrange, yrange, line = cage:fit { width = cell.width - 1, height = cell.height - 2.5 }
  local x, y = axes.span(caller, "x", xrange), axes.span(caller, "y", yrange)
  return { x = x, y = y, equal = true, bare = true, labels = {} },
    elements,
    function()
      for i, wall in ipairs(cage:write(script, line)) do
        table.insert(elements, i, wall)
      end
    end
end

return M
