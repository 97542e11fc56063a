-- Seeded random linkages, against what must hold for any of them.
local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"

local JOINTS = {
  [2] = { "revolute", "revolute", "prismatic", "weld" },
  [3] = { "revolute", "spherical", "prismatic", "cylindrical", "weld" },
}

-- A tree of bodies on random joints, with one rod that closes a loop; plain numbers in unit 1.
local function random_linkage(seed, dimension)
  local draw, links = mechanics.generator(seed), {}
  local function vector(size)
    return lg.vec(draw(-size, size), draw(-size, size), dimension == 3 and draw(-size, size) or nil)
  end
  for i = 1, 5 do
    local kinds = JOINTS[dimension]
    links[i] = {
      mass = draw(0.2, 3), moments = { draw(0.2, 0.3), draw(0.2, 0.3), draw(0.2, 0.3) },
      centre = vector(1), turn = draw(-3, 3), about = vector(1), place = vector(1),
      axis = vector(1),
      parent = i <= 3 and i - 1 or math.floor(draw(0, i)),
      kind = i <= 3 and "revolute" or kinds[math.floor(draw(1, #kinds + 1))],
    }
  end
  return { dimension = dimension, links = links, gravity = vector(5), anchor = vector(4) }
end

-- Builds it in the given units, with its parts in the order `order`.
local function build(linkage, units, order)
  local length, mass, time = units[1], units[2], units[3]
  local m = lg.model{ gravity = linkage.gravity * length / time^2 }
  local bodies, inertias, joints = { [0] = m.ground }, {}, {}
  for _, i in ipairs(order) do
    local link = linkage.links[i]
    local moments, scale = link.moments, link.mass * mass * length^2
    local spec = { mass = link.mass * mass, position = link.centre * length }
    if linkage.dimension == 2 then
      spec.inertia, spec.angle = moments[1] * scale, link.turn
    else
      spec.inertia = { { moments[1] * scale, 0, 0 }, { 0, moments[2] * scale, 0 },
                       { 0, 0, moments[3] * scale } }
      spec.orientation = lg.rotation(link.about, link.turn)
    end
    bodies[i], inertias[i] = m:body(spec), spec.inertia
  end
  for _, i in ipairs(order) do
    local link = linkage.links[i]
    local parent, place = bodies[link.parent], link.place * length
    local has_axis = link.kind == "prismatic" or link.kind == "cylindrical"
      or (link.kind == "revolute" and linkage.dimension == 3)
    joints[#joints + 1] = m[link.kind](m, {
      mechanics.at(m, parent, place), mechanics.at(m, bodies[i], place),
      axis = has_axis and link.axis or nil,
    })
  end
  joints[#joints + 1] = m:rod{ linkage.anchor * length, bodies[3] }
  return m, bodies, inertias, joints
end

local FORWARD, SHUFFLED = { 1, 2, 3, 4, 5 }, { 4, 2, 5, 1, 3 }

for dimension = 2, 3 do
  describe(("a random linkage in %d dimensions"):format(dimension), function()
    it("keeps its constraints and its energy, and its reactions balance", function()
      for seed = 1, 10 do
        local m, bodies, inertias, joints =
          build(random_linkage(seed, dimension), { 1, 1, 1 }, FORWARD)
        local run = m:run{ duration = 1.5, samples = 16, native = false }
        assert.is_true(run:drift(m:kinetic_energy()) > 0.01)
        assert.near(0, run:drift(m:energy()), 1e-7) -- some tens of joules, at a tolerance of 1e-10
        for _, joint in ipairs(joints) do
          assert.near(0, mechanics.worst(run, joint.residual), 1e-12)
        end
        for i = 1, 5 do mechanics.closes(run, bodies[i], inertias[i], joints, 1e-8) end
      end
    end)

    it("moves the same in any units, and in any order of the script", function()
      for seed = 11, 16 do
        local function outcome(units, order)
          local m, bodies = build(random_linkage(seed, dimension), units, order)
          local run = m:run{ duration = units[3], samples = 2, native = false }
          return run:final((bodies[3].position + bodies[5].position) / units[1]), run.stats.steps
        end
        local expected, steps = outcome({ 1, 1, 1 }, FORWARD)
        for _, case in ipairs{ { { 1e-6, 1e-12, 1e-4 }, FORWARD }, { { 1e3, 1e9, 1e3 }, FORWARD },
                               { { 1, 1, 1 }, SHUFFLED } } do
          local actual, its_steps = outcome(case[1], case[2])
          mechanics.near(expected, actual, 1e-9)
          assert.near(steps, its_steps, 2)
        end
      end
    end)
  end)
end
