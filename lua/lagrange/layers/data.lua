-- Plain arrays as a layer: { x = array, y = array }.
local check = require "lagrange.check"
local columns = require "lagrange.columns"

local anything = check.is.anything

---@type lagrange.Layer
return {
  rules = { anything, x = anything, y = anything, z = anything, error = anything },
  series = function(_, entry, context)
    local caller = context.caller
    if #entry > 0 then
      check.fail("%s: write each curve as { run, expression } or { x = array, y = array }", caller)
    end
    local x = entry.x or entry.style == "histogram" and entry.y
    columns.check_numbers(caller, "'y'", entry.y)
    columns.check_numbers(caller, "'x'", x)
    if entry.z ~= nil then
      columns.check_numbers(caller, "'z'", entry.z)
    end
    return {
      {
        x = x,
        y = entry.y,
        z = entry.z,
        error = entry.error,
        label = columns.headers[entry.y],
        xheader = columns.headers[x],
        zname = columns.headers[entry.z],
      },
    }
  end,
}
