-- Bodies that rest on each other: discs that settle in a bin, and a column of boxes.
local lg = require "lagrange"
local g = require("tests.bench.models").g

-- Each returns a model and its highest body.
local function discs(count)
  local m, across, disc = lg.model{ gravity = { 0, -g } }, math.ceil(math.sqrt(count)), nil
  local bin = m.ground:box{ width = 0.25 * across, height = 20, center = { 0, 10 }, hollow = true }
  local shapes = { bin, friction = 0.3, restitution = 0.3 }
  for i = 0, count - 1 do
    local x = 0.25 * (i % across - (across - 1) / 2) + 0.02 * math.cos(3 * i)
    disc = m:body{ mass = 1, inertia = 0.005,
                   position = { x, 0.12 + 0.22 * math.floor(i / across) } }
    shapes[#shapes + 1] = disc:circle{ radius = 0.1 }
  end
  m:contacts(shapes)
  return m, disc
end

local function column(count)
  local m, box = lg.model{ gravity = { 0, -g } }, nil
  local shapes = { m.ground:plane{ normal = { 0, 1 } }, friction = 0.4, restitution = 0.2 }
  for i = 1, count do
    box = m:body{ mass = 1, inertia = 0.09, position = { 0, 0.2 * i - 0.1 } }
    shapes[#shapes + 1] = box:box{ width = 1, height = 0.2 }
  end
  m:contacts(shapes)
  return m, box
end

return function(bench)
  for _, work in ipairs{
    { "25 discs, 2 s", discs, 25 },
    { "400 discs by moreau, 2 s", discs, 400, lg.integrator.moreau{ step = 1e-3 } },
    { "column of 100 boxes, 2 s", column, 100 },
  } do
    local m, top = work[2](work[3])
    local began = os.clock()
    local run = m:run{ duration = 2, samples = 2, integrator = work[4] }
    local seconds, height = os.clock() - began, run:final(top.y)
    assert(height > 0.09 and height < m:value(top.y) + 1e-6, "the pile has sunk or risen")
    bench.report(work[1], seconds, nil, ("%d steps"):format(run.stats.steps))
  end
end
