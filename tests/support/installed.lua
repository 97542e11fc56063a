-- Checks an installation from outside the checkout: headers, stubs, plugins and native kernels.
local lg = require "lagrange"

assert(io.open(lg.include_dir .. "/lagrange_plugin.h")):close()
assert(io.open(lg.include_dir .. "/../types/plugin.lua")):close()

local m = lg.model()
local x = m:coordinate{ value = 0, rate = 1 }
m:lagrangian(lg.ddt(x)^2 / 2)
-- With E = 0 and C = 1 the formula is D s / sqrt(1 + s^2), whose potential is D sqrt(1 + s^2).
m:force(x, -lg.plugin("tyre").pacejka(x, 1, 1, 1, 0))
local run = m:run{ duration = 3, native = true }
assert(run.stats.native, "the kernel is not native")
assert(math.abs(run:max(x) - math.sqrt(1.25)) < 1e-8, "wrong amplitude")
print("installed")
