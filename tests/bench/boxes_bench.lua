-- Fifty boxes dropped in a bin under moreau, beside MuJoCo at the same step where it is installed.
local lg = require "lagrange"
local contact = require "tests.support.contact"
local solids = require "tests.support.solids"
local support = require "tests.support"

local SIZE, BIN, FRICTION, STEP, DURATION = { 0.2, 0.15, 0.1 }, 0.9, 0.5, 2e-3, 3

-- Layers of nine, each box turned at random.
local function poses()
  local random, all = contact.random(1), {}
  for i = 0, 49 do
    local turn = lg.rotation(solids.any_vector(random, 1), random(0, 3))
    all[i + 1] = { orientation = { turn[1], turn[2], turn[3], turn[4] },
      position = { 0.29 * (i % 3 - 1), 0.29 * (math.floor(i / 3) % 3 - 1),
                   0.15 + 0.28 * math.floor(i / 9) } }
  end
  return all
end

local function own()
  local m, heights = lg.model{ gravity = { 0, 0, -contact.g } }, {}
  local shapes = { friction = FRICTION, restitution = 0,
    m.ground:box{ width = BIN, height = BIN, depth = 4, center = { 0, 0, 2 }, hollow = true } }
  for i, pose in ipairs(poses()) do
    local body, shape = solids.box(m, SIZE, pose)
    shapes[i + 1], heights[i] = shape, body.z
  end
  m:contacts(shapes)
  local integrator = lg.integrator.moreau{ step = STEP }
  local run = m:run{ duration = DURATION, samples = 2, integrator = integrator }
  assert(run:final(m:kinetic_energy()) < 1e-2, "the pile has not settled")
  return math.max((table.unpack or unpack)(run:final(heights)))
end

local function description(solver)
  local lines = {
    ('<mujoco><option timestep="%g" solver="%s"/>'):format(STEP, solver),
    '<size nconmax="1000" njmax="4000"/>',
    ('<default><geom friction="%g"/></default><worldbody>'):format(FRICTION),
  }
  for _, normal in ipairs{ { 0, 0, 1 }, { 1, 0, 0 }, { -1, 0, 0 }, { 0, 1, 0 }, { 0, -1, 0 } } do
    lines[#lines + 1] = ('<geom type="plane" size="0 0 1" pos="%g %g 0" zaxis="%s"/>')
      :format(-normal[1] * BIN / 2, -normal[2] * BIN / 2, table.concat(normal, " "))
  end
  for _, pose in ipairs(poses()) do
    lines[#lines + 1] = ('<body pos="%s" quat="%s"><freejoint/>')
      :format(table.concat(pose.position, " "), table.concat(pose.orientation, " "))
      .. ('<geom type="box" mass="1" size="%g %g %g"/></body>')
      :format(SIZE[1] / 2, SIZE[2] / 2, SIZE[3] / 2)
  end
  return table.concat(lines, "\n") .. "</worldbody></mujoco>"
end

return function(bench)
  local top
  local seconds = bench.least_of(2, function() top = own() end)
  local remark = ("%.2f high"):format(top)
  local peer = support.core .. "/mujoco"
  for _, solver in ipairs(support.exists(peer) and { "CG", "Newton" } or {}) do
    local path = support.folder() .. "/boxes.xml"
    support.write(path, description(solver))
    local taken, height = support.succeed(("%s %s %.0f"):format(
      support.quote(peer), support.quote(path), DURATION / STEP
    )):match("(%S+) (%S+)")
    remark = ("%s; %.2f of MuJoCo's %s (%.2f high)")
      :format(remark, seconds / tonumber(taken), solver, tonumber(height))
  end
  bench.report("50 boxes by moreau, 3 s", seconds, nil, remark)
end
