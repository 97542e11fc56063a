-- run:plot, lg.plot and lg.figure.
local canvases = require "lagrange.plot.canvas"
local check = require "lagrange.check"
local curves = require "lagrange.plot.curves"
local output = require "lagrange.plot.output"
local panel = require "lagrange.plot.panel"

local M = {}

local panel_rules = check.merge(panel.rules, { check.is.anything, x = check.is.anything })
local plot_rules = check.merge(panel_rules, canvases.rules)
local figure_rules = check.merge(
  canvases.rules,
  { check.is.anything, columns = check.is.count, title = check.is.text }
)

---@param caller string
---@param options table
---@param run? lagrange.Run
local function plot(caller, options, run)
  check.options(caller, options, plot_rules)
  local script = canvases.script(canvases.new(caller, options, canvases.stills))
  canvases.grid(script, 1, 1, nil, function(_, cell)
    panel.write(script, curves.of(script.canvas, options, cell, run), options, cell)
  end)
  output.still(script)
end

---@param run lagrange.Run
---@param options lagrange.PlotOptions
function M.plot_run(run, options)
  check.run("plot", run)
  plot("run:plot", options, run)
end

---@param options lagrange.PlotOptions
function M.plot(options)
  plot("lg.plot", options)
end

---@param options lagrange.FigureOptions
function M.figure(options)
  check.options("lg.figure", options, figure_rules)
  if #options == 0 then
    check.fail("lg.figure: nothing to draw: list at least one panel")
  end
  local columns = math.min(options.columns or 1, #options)
  local rows = math.ceil(#options / columns)
  local scale = { math.max(1, 0.5 * columns, math.min(columns, 1.25)), 0.15 + 0.65 * rows }
  local script = canvases.script(canvases.new("lg.figure", options, canvases.stills, scale))
  canvases.grid(script, #options, columns, options.title, function(index, cell)
    local entry = options[index]
    check.options("lg.figure: panel " .. index, entry, panel_rules)
    panel.write(script, curves.of(script.canvas, entry, cell), entry, cell)
  end)
  output.still(script)
end

return M
