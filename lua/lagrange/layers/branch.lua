-- A branch as a layer: a measure against the parameter, solid where stable and dashed where not,
-- with a mark at each bifurcation.
local check = require "lagrange.check"
local columns = require "lagrange.columns"
local results = require "lagrange.results"

local is = check.is

---The points and bifurcations in their order along the branch.
---@param branch lagrange.Branch
---@return lagrange.BranchPoint[]
local function in_order(branch)
  local list, next_one = {}, 1
  for i, point in ipairs(branch) do
    list[#list + 1] = point
    while branch.bifurcations[next_one] and branch.bifurcations[next_one].after == i do
      list[#list + 1], next_one = branch.bifurcations[next_one], next_one + 1
    end
  end
  return list
end

---@type lagrange.Layer
return {
  rules = { is.anything, reduce = is.anything, from = is.anything, to = is.anything },
  series = function(branch, entry, context)
    if entry[1] == nil then
      check.fail("%s: give the measure to draw, as in branch:plot{ x }", context.caller)
    end
    local measure = check.type(entry[1]) == "table" and entry[1]
      or { entry[1], reduce = entry.reduce, from = entry.from, to = entry.to }
    local list, marks = {}, { x = {}, y = {}, style = "points", continues = true }
    local line, before
    for _, point in ipairs(in_order(branch)) do
      local x, y = point.value, results.measure(context.caller, branch, measure, point)
      local stable = point.stable or point.stable == nil and before and before.stable
      local style = stable and "line" or "dashed"
      if not line or line.style ~= style then
        line = { x = { line and line.x[#line.x] }, y = { line and line.y[#line.y] }, style = style }
        line.continues = #list > 0
        list[#list + 1] = line
      end
      line.x[#line.x + 1], line.y[#line.y + 1] = x, y
      if point.kind then
        marks.x[#marks.x + 1], marks.y[#marks.y + 1] = x, y
      end
      before = point
    end
    list[#list + 1] = #marks.x > 0 and marks or nil
    local name = columns.scalars(context.caller, measure[1], nil, context.latex)[1].label
    name = measure.reduce and measure.reduce .. " " .. name or name
    for i, series in ipairs(list) do
      series.label = i == 1 and name or nil
      series.xname, series.yname = columns.name(branch.parameter, context.latex), name
    end
    return list
  end,
}
