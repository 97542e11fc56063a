-- lagrange: the C module's functions, with plots, tables and help added.
-- Those load on first use, so a script that only computes does not pay for them.
local core = require "lagrange.core"

---@class lagrange
local lg = {}
for name, value in pairs(core) do
  if name ~= "internal" then
    lg[name] = value
  end
end

---@param module string
---@param name string
---@return function
local function lazy(module, name)
  return function(...)
    return require("lagrange." .. module)[name](...)
  end
end

local folder = debug.getinfo(1, "S").source:match("^@(.*)/[^/]*$") or "."
lg.include_dir = folder .. "/include"
lg.figure_defaults = require "lagrange.plot.defaults"

for name, module in pairs {
  plot = "plot.figure",
  figure = "plot.figure",
  read_csv = "tables.read",
  write_table = "tables.write",
  help = "help.topics",
} do
  lg[name] = lazy(module, name)
end

for _, kind in ipairs {
  "branch", "branch_point", "conserved", "eigenvalue", "fit", "linear", "matrix", "modes",
  "optimum", "orbit", "peak", "regulator", "response", "robot", "spectrum", "stats",
} do
  local name = "lagrange." .. kind
  debug.getregistry()[name] = { __name = name, __tostring = lazy("summary", kind) }
end

local methods = core.internal.methods
for kind, names in pairs {
  branch = { "get", "plot" },
  fit = { "get", "error", "plot" },
  linear = { "bode" },
  optimum = { "get" },
  spectrum = { "plot" },
} do
  methods[kind] = methods[kind] or {}
  for _, name in ipairs(names) do
    methods[kind][name] = lazy("results", kind .. "_" .. name)
  end
  debug.getregistry()["lagrange." .. kind].__index = methods[kind]
end

for kind, name in pairs { model = "m", run = "run", sweep = "sweep" } do
  methods[kind].plot = function(result, options)
    return require("lagrange.plot.figure").plot_result(name, result, options)
  end
end
methods.model.urdf = lazy("urdf.build", "add")
methods.run.draw = lazy("draw.picture", "draw")
methods.run.animate = lazy("draw.picture", "animate")
methods.run.write_csv = lazy("tables.write", "write_run")
methods.sweep.write_csv = lazy("sweep_file", "write")
rawset(lg, "read_sweep", lazy("sweep_file", "read"))

return lg
