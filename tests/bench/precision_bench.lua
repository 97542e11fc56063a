-- Work against precision for each integrator: the time to follow a double pendulum for 5 s, and how
-- far its tip then is from where the other form of the same pendulum puts it at tolerance 1e-15.
local lg = require "lagrange"
local models = require "tests.bench.models"
local support = require "tests.support"

local tolerances = { 1e-4, 1e-7, 1e-10, 1e-13 }
local methods = {
  { "dop853", tolerance = tolerances },
  { "taylor", tolerance = tolerances },
  { "radau", tolerance = tolerances },
  { "rk4", step = { 3e-2, 3e-3, 3e-4 } },
  { "symplectic", order = 2, step = { 1e-2, 1e-3, 1e-4 } },
  { "symplectic", order = 4, step = { 3e-2, 1e-2, 1e-3 } },
  { "symplectic", order = 6, step = { 1e-1, 3e-2, 1e-2 } },
  { "moreau", step = { 1e-2, 1e-3, 1e-4 } },
}

local function solve(m, integrator)
  return m:run{ duration = 5, samples = 2, integrator = integrator, native = true }
end

local function report(bench, method, m, tip, exact)
  local option = method.step and "step" or "tolerance"
  for _, value in ipairs(method[option]) do
    local integrator = lg.integrator[method[1]]{ [option] = value, order = method.order }
    local run = solve(m, integrator)
    bench.report(("%s%s, %s %.0e"):format(method[1], method.order and " " .. method.order or "",
                                          option, value),
                 bench.best(function() solve(m, integrator) end), nil,
                 ("error %.0e, %d steps"):format((run:final(tip) - exact):norm(), run.stats.steps))
  end
end

return function(bench)
  if support.has_bdf then
    lg.plugin("bdf")
    methods[#methods + 1] = { "bdf", tolerance = tolerances }
  end
  local forms = { "pendulum_in_angles", "pendulum_of_rods" }
  for i, form in ipairs(forms) do
    local other, other_tip = models[forms[3 - i]](2, 0.5)
    local exact = solve(other, lg.integrator.dop853{ tolerance = 1e-15 }):final(other_tip)
    local m, tip = models[form](2, 0.5)
    print("-- " .. form:gsub("_", " "))
    for _, method in ipairs(methods) do
      report(bench, method, m, tip, exact)
    end
  end
end
