-- Seeded random mechanisms, described in two ways and integrated in every way.
local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"
local near = mechanics.near

local SEEDS = 6

-- A tree of bodies on hinges and slides, hung from a base that shakes. In the plane, every vector
-- has z = 0 and every hinge turns about z.
local function random_tree(seed, dimension)
  local draw, links = mechanics.generator(seed), {}
  local function vector(size)
    return lg.vec(draw(-size, size), draw(-size, size), dimension == 3 and draw(-size, size) or 0)
  end
  for i = 1, 2 + seed % 3 do
    local slides = draw(0, 1) < 0.3
    local axis = (slides or dimension == 3) and vector(1) or lg.vec(0, 0, 1)
    local p, q, r = draw(-0.02, 0.02), draw(-0.02, 0.02), draw(-0.02, 0.02)
    links[i] = {
      parent = math.floor(draw(0.5, i)) % i, slides = slides, axis = axis / axis:norm(),
      place = vector(1), centre = vector(1), mass = draw(0.3, 3),
      inertia = { { draw(0.25, 0.35), p, q }, { p, draw(0.25, 0.35), r },
                  { q, r, draw(0.25, 0.35) } },
      stiffness = draw(1, 9), drag = draw(0, 0.3), drive = draw(-1, 1),
    }
  end
  return {
    dimension = dimension, links = links, gravity = vector(5), push = vector(2), tip = vector(1),
    shake = vector(0.2), anchor = vector(1) + { 9, 0, 0 }, damping = draw(0, 1),
  }
end

-- How the base, and the force on the last link, vary in time.
local function wave(t) return lg.sin(2 * t)^2 end

-- The tree as bodies and joints. Returns the model, its tip, and the joints' coordinates.
local function of_bodies(tree)
  local function fit(v) return lg.vec(v.x, v.y, tree.dimension == 3 and v.z or nil) end
  local m = lg.model{ gravity = fit(tree.gravity) }
  local base = m:body{ mass = 0, inertia = 0 }
  m:weld{ fit(tree.shake) * wave(m.time), base }
  local bodies, coordinates, last = { [0] = base }, {}, nil
  for i, link in ipairs(tree.links) do
    last = m:body{ mass = link.mass, position = fit(link.centre),
                   inertia = tree.dimension == 3 and link.inertia or link.inertia[3][3] }
    bodies[i] = last
    local ends = { mechanics.at(m, bodies[link.parent], fit(link.place)),
                   mechanics.at(m, last, fit(link.place)),
                   axis = (link.slides or tree.dimension == 3) and fit(link.axis) or nil }
    coordinates[i] = link.slides and m:prismatic(ends).offset or m:revolute(ends).angle
  end
  local tip = last:point(fit(tree.tip))
  m:spring{ fit(tree.anchor), tip, stiffness = 2, length = 8, damping = tree.damping }
  m:force(tip, fit(tree.push) * wave(m.time))
  return m, tip, coordinates
end

-- Rodrigues' formula.
local function turned(v, axis, angle)
  return v * lg.cos(angle) + axis:cross(v) * lg.sin(angle)
    + axis * axis:dot(v) * (1 - lg.cos(angle))
end

-- The same in one coordinate for each joint. A frame carries directions and places from where they
-- start to where they are.
local function by_hand(tree)
  local m, coordinates = lg.model(), {}
  local frame = { turn = function(v) return v end, spin = lg.vec(0, 0, 0),
                  move = function(p) return p + tree.shake * wave(m.time) end }
  local frames = { [0] = frame }
  for i, link in ipairs(tree.links) do
    local parent, q = frames[link.parent], m:coordinate{}
    local angle, offset = link.slides and 0 or q, link.slides and q or 0
    frame = {
      turn = function(v) return parent.turn(turned(v, link.axis, angle)) end,
      spin = parent.spin + parent.turn(link.axis) * lg.ddt(angle),
      move = function(p)
        local arm = turned(p - link.place, link.axis, angle)
        return parent.move(link.place + link.axis * offset + arm)
      end,
    }
    frames[i], coordinates[i] = frame, q
    local centre, w = frame.move(link.centre), {}
    for k, unit in ipairs{ { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } } do
      w[k] = frame.spin:dot(frame.turn(lg.vec(unit)))
    end
    local velocity, spin, rows = lg.ddt(centre), lg.vec(w), link.inertia
    m:lagrangian(link.mass * (velocity:dot(velocity) / 2 + tree.gravity:dot(centre))
      + spin:dot{ spin:dot(rows[1]), spin:dot(rows[2]), spin:dot(rows[3]) } / 2)
  end
  local tip = frame.move(tree.links[#tree.links].centre + tree.tip)
  local length = (tip - tree.anchor):norm()
  m:potential((length - 8)^2)
  m:dissipation(tree.damping * lg.ddt(length)^2 / 2)
  for _, q in ipairs(coordinates) do
    m:force(q, tree.push:dot(lg.diff(tip, q)) * wave(m.time))
  end
  return m, tip, coordinates
end

-- Either description, with a spring, a drag and a drive at each joint. The drive lags behind its
-- input. Returns the model, the input, and what to compare.
local function build(describe, tree)
  local m, tip, coordinates = describe(tree)
  local input, lag = m:parameter{ value = 1 }, m:state{ value = 1 }
  m:rate(lag, input - lag - lg.ddt(coordinates[1]) / 4)
  local readings = { tip.x, tip.y, lg.ddt(tip.x), lg.ddt(lg.ddt(tip.y)), m:energy(), lag }
  for i, q in ipairs(coordinates) do
    local link = tree.links[i]
    m:potential(link.stiffness * q^2 / 2)
    m:dissipation(link.drag * lg.ddt(q)^2 / 2)
    m:force(q, link.drive * lag)
    readings[#readings + 1] = q
  end
  return m, input, readings, coordinates
end

local function flattened(linear)
  local entries = {}
  for _, matrix in ipairs{ linear.A, linear.B, linear.C, linear.D } do
    for _, row in ipairs(matrix) do
      for _, entry in ipairs(row) do
        entries[#entries + 1] = entry
      end
    end
  end
  return entries
end

for dimension = 2, 3 do
  describe(("a random tree in %d dimensions #many"):format(dimension), function()
    it("moves and linearizes alike as bodies and as a hand-written Lagrangian", function()
      for seed = 1, SEEDS do
        local tree, motions, matrices = random_tree(seed, dimension), {}, {}
        for k, description in ipairs{ of_bodies, by_hand } do
          local m, input, readings, coordinates = build(description, tree)
          local run = m:run{ duration = math.pi / 2, samples = 2, native = false,
                             integrator = lg.integrator.dop853{ tolerance = 1e-12 } }
          motions[k] = run:final(readings)
          -- The base is then at rest where it began, so this state serves at t = 0.
          m:set(run:snapshot(run.end_time))
          local states = { readings[6] }
          for _, q in ipairs(coordinates) do
            states[#states + 1], states[#states + 2] = q, lg.ddt(q)
          end
          matrices[k] = flattened(m:linearize{ states = states, inputs = { input },
                                               outputs = { readings[3], readings[4] } })
        end
        near(motions[1], motions[2], 1e-8)
        near(matrices[1], matrices[2], 1e-7)
      end
    end)

    it("moves alike under every integrator, through an action", function()
      -- Each with the error that its order leaves at its step or tolerance.
      local methods = {
        radau = { { tolerance = 1e-9 }, 1e-6 }, rk4 = { { step = 2e-3 }, 1e-6 },
        symplectic = { { step = 2e-3, order = 4 }, 1e-5 }, moreau = { { step = 2e-4 }, 2e-2 },
        taylor = { {}, 1e-9 },
      }
      for name in pairs(lg.integrator) do
        assert(methods[name] or name == "dop853", name .. " needs a row")
      end
      for seed = 1, SEEDS do
        for _, description in ipairs{ of_bodies, by_hand } do
          local m, input, readings = build(description, random_tree(100 + seed, dimension))
          m:event{ when = m.time - 0.3 - readings[7] / 100, action = { set = { [input] = -2 } } }
          local function outcome(integrator)
            local run = m:run{ duration = 1, samples = 2, native = false, integrator = integrator }
            return run:final(readings)
          end
          local expected = outcome(lg.integrator.dop853{ tolerance = 1e-12 })
          for name, method in pairs(methods) do
            local actual = outcome(lg.integrator[name](method[1]))
            local ok, message = pcall(near, expected, actual, method[2])
            assert(ok, ("%s, seed %d: %s"):format(name, seed, message))
          end
        end
      end
    end)
  end)
end
