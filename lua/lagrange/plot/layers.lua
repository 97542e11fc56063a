-- Turns the entries of a panel into series. Each kind of result has a module in lagrange/layers.
local check = require "lagrange.check"
local columns = require "lagrange.columns"
local style = require "lagrange.plot.style"

local M = {}

---What a module of lagrange/layers returns.
---@class lagrange.Layer
---@field rules table<string, lagrange.Rule> the options of its entries, beyond `style.rules`
---@field series fun(result: any, entry: table, context: lagrange.LayerContext): lagrange.Series[]
---@field lists? boolean `result:plot` lists several entries; else its options are the one entry

---@class lagrange.LayerContext
---@field caller string the function to name in errors
---@field latex boolean names are to be LaTeX
---@field panel table the panel's options
---@field cell lagrange.Cell the panel's size
---@field pixels { x: integer, y: integer } the same in pixels
---@field later table<function, any[]> see `layers.later`

---What a layer draws. The entry's own `label`, `style` and other looks replace those given here.
---@class lagrange.Series: lagrange.Look
---@field x number[]|lagrange.Buffer
---@field y number[]|lagrange.Buffer NaN breaks a line
---@field z? number[]|lagrange.Buffer of a curve in space
---@field error? number|number[]|lagrange.Buffer half the length of each error bar
---@field label? string for the legend
---@field xname? string what its x is called
---@field yname? string
---@field zname? string
---@field xlog? boolean its x axis is logarithmic, unless the panel says otherwise
---@field ylog? boolean
---@field yrange? number[] likewise
---@field tight? boolean its x axis ends where it does, as time does
---@field continues? boolean it has the colour of the series before it, and is not in the legend
---@field grid? lagrange.Grid in place of x and y, for the styles "map", "contour" and "field"
---@field within? fun(xrange?: number[], yrange?: number[]) fills it in, once the others are known
---@field projected? fun(project: function): any, any its line on the page, where z is only a bound
---@field traced? boolean its line is true between its points
---@field derived? boolean its y is not what its label names, as in a spectrum
---@field labelled? boolean the script chose the label
---@field right? boolean it is read on the right-hand axis
---@field wrap? boolean its y is an angle
---@field xwrap? boolean its x is
---@field bins? integer of a histogram
---@field index? integer of its colour, once the panel has numbered it

-- The kinds of result that have a module in lagrange/layers.
local kinds = {
  branch = true,
  fit = true,
  linear = true,
  model = true,
  run = true,
  spectrum = true,
  sweep = true,
}

---The layer that draws a value, if it is a result: an object, or a table whose metatable is named
---"lagrange.KIND".
---@param value any
---@return lagrange.Layer?
function M.of(value)
  local kind = check.kind(value)
  return kinds[kind] and require("lagrange.layers." .. kind) or nil
end

---Puts off a job until all the panels are read. Then `finish` is called once, with all its jobs.
---@param context lagrange.LayerContext
---@param finish fun(caller: string, jobs: any[])
---@param job any
function M.later(context, finish, job)
  context.later[finish] = context.later[finish] or {}
  table.insert(context.later[finish], job)
end

---The one expression along an axis, given as `e` or `{ e, label, wrap }`.
---@param context lagrange.LayerContext
---@param name string
---@param value any
---@return lagrange.Labelled
---@return boolean? wrap
function M.along(context, name, value)
  local caller, entry = context.caller, check.type(value) == "table" and value or { value }
  if type(entry[1]) == "number" and #entry > 1 then
    check.fail("%s: '%s' of this curve must be an expression, not an array", caller, name)
  end
  local is = check.is
  check.options(caller, entry, { is.anything, label = is.text, wrap = is.boolean })
  local scalars = columns.scalars(caller, entry[1], entry.label, context.latex)
  if #scalars ~= 1 or #entry ~= 1 then
    check.fail("%s: '%s' must be one expression, not a vector", caller, name)
  end
  return scalars[1], entry.wrap
end

---An entry's result and layer, and the entry, from which the result is taken out.
---@param entry table
---@param owner any the result of entries that name none
---@return any, lagrange.Layer, table
local function split(entry, owner)
  local layer = M.of(entry[1])
  if layer then
    return table.remove(entry, 1), layer, entry
  end
  local y = check.type(entry.y)
  local is_data = entry[1] == nil and (y == "table" or y == "buffer")
  layer = not is_data and M.of(owner) or nil
  return owner, layer or require "lagrange.layers.data", entry
end

---@param entry table
---@param list lagrange.Series[]
local function apply_look(entry, list)
  for i, series in ipairs(list) do
    for _, key in ipairs { "color", "width", "right", "wrap", "bins" } do
      series[key] = entry[key] == nil and series[key] or entry[key]
    end
    series.style = not series.continues and entry.style or series.style
    if entry.label ~= nil and not series.labelled and i == 1 then
      series.label, series.labelled = tostring(entry.label), true
    end
  end
end

---The series of a panel. Some are empty until `context.later` is done, or `within` is called.
---@param context lagrange.LayerContext
---@param owner? any the result of entries that name none
---@return lagrange.Series[]
function M.read(context, owner)
  local all = {}
  for _, given in ipairs(context.panel) do
    local is_entry = check.type(given) == "table" and not M.of(given)
    if is_entry and given[1] == nil and given[2] ~= nil then
      check.fail("%s: entry 1 is nil (a misspelt name?)", context.caller)
    end
    local result, layer, entry = split(is_entry and check.merge(given) or { given }, owner)
    check.options(context.caller, entry, check.merge(style.curve_rules, layer.rules))
    local list = layer.series(result, entry, context)
    apply_look(entry, list)
    for _, series in ipairs(list) do
      all[#all + 1] = series
    end
  end
  if #all == 0 then
    check.fail("%s: nothing to draw: list at least one curve", context.caller)
  end
  return all
end

return M
