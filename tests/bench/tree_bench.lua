-- Trees of hinges in space: the cost of one RK4 step, and of a run to a given error.
local lg = require "lagrange"
local g = require("tests.bench.models").g

local LINK = 0.3
local AXES = { { 0, 0, 1 }, { 0, 1, 0 }, { 1, 0, 0 } }

-- Level links, each of which starts at the end of link `parent_of(i)`; 0 is the ground. Each hinge
-- has a spring and a damper. Returns the model and its last link.
local function tree(count, parent_of)
  local m = lg.model{ gravity = { 0, 0, -g } }
  local links, ends = { [0] = m.ground }, { [0] = lg.vec(0, 0, 0) }
  for i = 1, count do
    local parent, pivot = links[parent_of(i)], ends[parent_of(i)]
    local half = LINK / 2 * lg.vec(math.cos(i), math.sin(i), 0)
    links[i] = m:body{ mass = 1, inertia = { 0.01, 0.012, 0.015 }, position = pivot + half }
    ends[i] = pivot + 2 * half
    local hinge = m:revolute{ parent:point(m:value(parent:to_local(pivot))), links[i]:point(-half),
                              axis = AXES[(i - 1) % 3 + 1] }
    m:torque(hinge, -20 * hinge.angle - 0.05 * lg.ddt(hinge.angle))
  end
  return m, links[count]
end

return function(bench)
  for _, work in ipairs{
    { "arm of 7 hinges", 7, function(i) return i - 1 end },
    { "tree of 30 hinges", 30, function(i) return math.floor(i / 2) end },
  } do
    local m, last = tree(work[2], work[3])
    local function solve(integrator)
      return m:run{ duration = 1, samples = 2, integrator = integrator, native = true }
    end
    local steps = 2000
    local fixed = lg.integrator.rk4{ step = 1 / steps }
    bench.report(work[1] .. ", RK4 step", bench.best(function() solve(fixed) end) / steps)
    -- Without projection the run steps the bodies' own variables, so this checks the joints' too.
    local exact = solve(lg.integrator.dop853{ tolerance = 1e-13, project = false })
    local distance = (last.position - exact:final(last.position)):norm()
    local seconds, remark = bench.to_accuracy(1e-8, solve, function(run)
      return run:final(distance)
    end)
    bench.report(work[1] .. ", 1 s", seconds, nil, remark)
  end
end
