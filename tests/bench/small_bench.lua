-- Small models, each run to a set error against the answer of the hand-written C.
local lg = require "lagrange"
local models = require "tests.bench.models"

local gravity = { 0, -models.g }

local function time_to_reach(bench, m, duration, distance, goal)
  return bench.to_accuracy(goal, function(integrator)
    return m:run{ duration = duration, samples = 2, integrator = integrator, native = true }
  end, function(run)
    return run:final(distance)
  end)
end

local function bead(bench)
  local by_hand, x, y = bench.by_hand("bead")
  local m = lg.model{ gravity = gravity }
  local p = m:particle{ mass = 1, position = { 1, 1 } }
  m:constraint(p.y - p.x^2)
  local seconds, remark = time_to_reach(bench, m, 100, (p.position - lg.vec(x, y)):norm(), 1e-8)
  bench.report("bead on a parabola", seconds, by_hand, remark)
  return by_hand
end

local function twelve_links(bench)
  local by_hand, x, y = bench.by_hand("pendulum")
  for _, form in ipairs({ "of_rods", "in_angles" }) do
    local m, tip = models["pendulum_" .. form](12, 0.5)
    local seconds, remark = time_to_reach(bench, m, 5, (tip - lg.vec(x, y)):norm(), 1e-8)
    bench.report("12 links, " .. form:gsub("_", " "), seconds, by_hand, remark)
  end
end

-- Uniform bars of 1 kg/m: a crank of 1 m, a coupler of 3.5 m and a rocker of 3 m, on a 4 m base.
local function four_bar(bench)
  local by_hand, angle = bench.by_hand("four_bar")
  local m = lg.model{ gravity = gravity }
  local along = (3.5^2 - 3^2 + 3^2) / (2 * 3)
  local corners = { lg.vec(0, 0), lg.vec(1, 0), lg.vec(1 + along, math.sqrt(3.5^2 - along^2)),
                    lg.vec(4, 0) }
  local bars, last_end = {}, corners[1]
  for i = 1, 3 do
    local span = corners[i + 1] - corners[i]
    local length = span:norm()
    bars[i] = m:body{ mass = length, inertia = length^3 / 12, position = corners[i] + span / 2,
                      angle = lg.atan(span.y, span.x) }
    m:revolute{ last_end, bars[i]:point{ -length / 2, 0 } }
    last_end = bars[i]:point{ length / 2, 0 }
  end
  m:revolute{ last_end, corners[4] }
  local seconds, remark = time_to_reach(bench, m, 10, lg.abs(bars[1].angle - angle), 1e-6)
  bench.report("four-bar", seconds, by_hand, remark)
end

-- By hand a bounce is a closed form, so the bead serves as the yardstick.
local function bounces(bench, bead_by_hand)
  local m = lg.model{ gravity = gravity }
  m:impact{ gap = m:particle{ mass = 1, position = { 0, 1 } }.y }
  local options = { duration = 2000 * math.sqrt(2 / models.g), samples = 2, native = true }
  assert(#m:run(options).impacts == 1000, "wrong number of bounces")
  local seconds = bench.best(function() m:run(options) end)
  bench.report("1,000 bounces", seconds, bead_by_hand, "against the bead")
end

return function(bench)
  local bead_by_hand = bead(bench)
  twelve_links(bench)
  four_bar(bench)
  bounces(bench, bead_by_hand)
end
