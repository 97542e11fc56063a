---@meta

---@class lagrange
---@field include_dir string the folder that holds lagrange.h and lagrange_plugin.h
local lg = {}

---Loads a plugin, and returns the table of its functions and components. Its integrators appear
---under `lg.integrator`. A function takes numbers or expressions; a component takes a model and an
---option table, and returns a part. "tyre", "compliant" and "bdf" ship with lagrange.
---@param name string a name to look for on LAGRANGE_PLUGIN_PATH, or the path of a shared library
---@return table<string, function> # the same table each time that one plugin is loaded
function lg.plugin(name) end
