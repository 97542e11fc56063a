-- A model as a layer, with no run: { m, e, x = variable }, or with `y` a level plot or a field.
-- All other variables have their initial values.
local axes = require "lagrange.plot.axis"
local check = require "lagrange.check"
local columns = require "lagrange.columns"
local contours = require "lagrange.plot.contours"
local core = require "lagrange.core"
local frames = require "lagrange.plot.frame"
local layers = require "lagrange.plot.layers"
local style = require "lagrange.plot.style"

local MARKS, GRID_LINES = 41, 241
local ARROW_PITCH = 1.3 -- in lines of text

---Values that are evenly spaced on the page: from end to end, or in the middles of equal cells.
---@param context lagrange.LayerContext
---@param name "x"|"y"
---@param range number[]?
---@param count integer
---@param middles? boolean
---@return number[]
local function spread(context, name, range, count, middles)
  if not range then
    check.fail("%s: a model's curve needs '%srange'", context.caller, name)
  end
  ---@cast range number[]
  axes.span(context.caller, name, range, nil, context.panel[name .. "log"]) -- refuses a bad one
  local space = context.panel[name .. "log"] and core.logspace or core.linspace
  local low, high = math.min(range[1], range[2]), math.max(range[1], range[2])
  local values = check.call(context.caller, space, low, high, middles and 2 * count + 1 or count)
  for i = 1, middles and #values or 0 do
    values[i] = values[2 * i]
  end
  return values
end

---Breaks a line where it leaps across zero against its slope on both sides, as at a pole.
---@param xs number[]
---@param ys number[]
---@return number[], number[]
local function break_at_poles(xs, ys)
  local x, y = {}, {}
  for i = 1, #xs do
    local rise = i > 2 and i < #xs and ys[i] * ys[i - 1] < 0 and ys[i] - ys[i - 1] or 0
    if rise ~= 0 and rise * (ys[i - 1] - ys[i - 2]) < 0 and rise * (ys[i + 1] - ys[i]) < 0 then
      x[#x + 1], y[#y + 1] = xs[i], 0 / 0
    end
    x[#x + 1], y[#y + 1] = xs[i], ys[i]
  end
  return x, y
end

---@param model lagrange.Model
---@param entry table
---@param context lagrange.LayerContext
---@param x lagrange.Labelled
---@param y lagrange.Labelled
---@return lagrange.Series
local function curve_of(model, entry, context, x, y)
  local series = { x = {}, y = {}, label = y.label, labelled = y.labelled, xname = x.label }
  series.yname = columns.name(y.expression, context.latex)
  function series.within(xrange)
    local marked = style.is_marked(entry)
    local xs = spread(context, "x", xrange, marked and MARKS or 2 * context.pixels.x + 1)
    local scan, over = core.internal.scan_model, { [x.expression] = xs }
    series.x, series.y = xs, check.call(context.caller, scan, model, { y.expression }, over)[1]
    if not marked then
      series.x, series.y = break_at_poles(xs, series.y)
    end
  end
  return series
end

---@param model lagrange.Model
---@param entry table
---@param context lagrange.LayerContext
---@param x lagrange.Labelled
---@param scalars lagrange.Labelled[]
---@return lagrange.Series
local function grid_of(model, entry, context, x, scalars)
  local caller, y = context.caller, layers.along(context, "y", entry.y or context.panel.y)
  local kind = entry.style or #scalars == 2 and "field" or "contour"
  if not style.is_grid(kind) then
    check.fail("%s: with 'y', 'style' must be 'contour', 'map' or 'field'", caller)
  elseif #scalars ~= (kind == "field" and 2 or 1) then
    local wanted = kind == "field" and "a vector of two components" or "one expression"
    check.fail("%s: the style '%s' takes %s", caller, kind, wanted)
  elseif x.expression == y.expression then
    check.fail("%s: 'x' and 'y' must be two different variables", caller)
  end
  local series = { x = {}, y = {}, xname = x.label, yname = y.label, style = kind }
  function series.within(xrange, yrange)
    local field, room = kind == "field", frames.inside(context.cell)
    local function count(lines)
      return field and math.min(math.max(math.floor(lines / ARROW_PITCH), 7), 61) or GRID_LINES
    end
    local xs = spread(context, "x", xrange, count(room.width), kind ~= "contour")
    local ys = spread(context, "y", yrange, count(room.height), kind ~= "contour")
    local all_x, all_y = contours.nodes(xs, ys)
    local values = check.call(
      caller,
      core.internal.scan_model,
      model,
      { scalars[1].expression, field and scalars[2].expression or nil },
      { [x.expression] = all_x, [y.expression] = all_y }
    )
    series.grid = check.merge(entry, { xs = xs, ys = ys, values = values[1], second = values[2] })
    series.grid.name, series.grid.smooth = scalars[1].label, true
  end
  return series
end

local anything = check.is.anything

---@type lagrange.Layer
return {
  lists = true,
  rules = check.merge(style.grid_rules, { anything, x = anything, y = anything }),
  series = function(model, entry, context)
    local caller, variable = context.caller, entry.x or context.panel.x
    if #entry ~= 1 or variable == nil then
      check.fail("%s: a model's curve needs one expression, and a variable as 'x'", caller)
    end
    local x = layers.along(context, "x", variable)
    local scalars, list = columns.scalars(caller, entry[1], entry.label, context.latex), {}
    if entry.y or context.panel.y then
      return { grid_of(model, entry, context, x, scalars) }
    elseif style.is_grid(entry.style) then
      check.fail("%s: the style '%s' needs a variable as 'y'", caller, entry.style)
    end
    for i, y in ipairs(scalars) do
      list[i] = curve_of(model, entry, context, x, y)
    end
    return list
  end,
}
