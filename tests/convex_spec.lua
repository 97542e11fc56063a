-- Convex solids in space: every pair meets, rests, rolls and tips as the closed forms say.
local lg = require "lagrange"
local contact = require "tests.support.contact"
local solids = require "tests.support.solids"
local raises = require("tests.support").raises

local g, near, pi = contact.g, contact.near, math.pi
local UP, ALONG_X, ALONG_Y = { 1, 0, 0, 0 }, { 1, 0, 1, 0 }, { 1, 1, 0, 0 }

local function precise()
  return lg.integrator.dop853{ tolerance = 1e-12 }
end

local function moreau(step)
  return lg.integrator.moreau{ step = step }
end

local function rough(shapes, friction)
  shapes.restitution, shapes.friction = 0, friction or 0.6
  return shapes
end

-- A long box that stands on an edge, with its top edge along y.
local function ridge_of(m)
  return m.ground:box{ width = 1, height = 4, depth = 1, center = { 0, 0, -math.sqrt(0.5) },
                       orientation = lg.rotation({ 0, 1, 0 }, pi / 4) }
end

local function dot(a, b)
  return a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
end

local function plain(v)
  return { v.x, v.y, v.z }
end

-- The greatest n . x over a shape at the run's time t, as a function of n.
local function support(run, t, kind, shape)
  if kind == "box" or kind == "hull" then
    local vertices = {}
    for i, vertex in ipairs(shape.vertices) do
      vertices[i] = plain(run:at(t, vertex))
    end
    return function(n)
      local most = -math.huge
      for _, vertex in ipairs(vertices) do
        most = math.max(dot(n, vertex), most)
      end
      return most
    end
  end
  local center, radius = plain(run:at(t, shape.center)), run:at(t, shape.radius)
  local axis = kind == "sphere" and { 0, 0, 0 } or plain(run:at(t, shape.axis))
  local half = kind == "sphere" and 0 or run:at(t, shape.length) / 2
  return function(n)
    local along = dot(n, axis)
    local across = kind == "cylinder" and lg.vec(n):cross(axis):norm() or 1
    return dot(n, center) + half * math.abs(along) + radius * across
  end
end

describe("any two solids", function()
  -- A plane through the point of impact, square to the impulse, must have one solid on each side.
  -- With the change of momentum at that point, this fixes the time, the place and the normal.
  for i, first in ipairs(solids.kinds) do
    for j = i, #solids.kinds do
      local second = solids.kinds[j]
      it(("meet where a plane just parts them: %s and %s"):format(first, second), function()
        local random, met = contact.random(10 * i + j), 0
        for _ = 1, tonumber(os.getenv("SEEDS")) or 25 do
          local m = lg.model{ dimension = 3 }
          local function thrown(kind, x)
            return solids.any(m, random, kind, {
              position = { x, random(-0.05, 0.05), random(-0.05, 0.05) }, velocity = { -x, 0, 0 },
              orientation = lg.rotation(solids.any_vector(random, 1), random(0, 3)),
              angular_velocity = solids.any_vector(random, 2) })
          end
          local _, a = thrown(first, -0.25)
          local body, b = thrown(second, 0.25)
          m:contact{ a, b, restitution = 1 }
          local run = m:run{ duration = 1, integrator = precise() }
          local hit = run.impacts[1]
          if hit then
            local kick = hit:after(body.velocity) - hit:before(body.velocity)
            local n, point = plain(kick / kick:norm()), plain(hit.point)
            near(dot(n, point), support(run, hit.time, first, a)(n), 1e-9)
            near(-dot(n, point), support(run, hit.time, second, b){ -n[1], -n[2], -n[3] }, 1e-9)
            near(0, run:drift(m:energy()), 1e-9)
            near(0, run:drift(m:angular_momentum()), 1e-9)
            met = met + 1
          end
        end
        assert.is_true(met > 15)
      end)
    end
  end

  it("are caught when they clip corners at speed", function()
    local m = lg.model{ dimension = 3 }
    local clip = 1e-6
    local _, a = solids.box(m, { 1, 1, 1 }, { position = { -10, 11 - clip + 1, 0 },
                                              velocity = { 100, -100, 0 } })
    m:contact{ a, m.ground:box{ width = 1, height = 1, depth = 2 } }
    near((11 - clip) / 100, m:run{ duration = 1 }.impacts[1].time, 1e-12)
  end)

  it("need clearance in a round bore", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local _, ball = solids.sphere(m, 0.1, { position = { 0, 0, 0 } })
    m:contact{ ball, m.ground:cylinder{ radius = 0.1, length = 1, hollow = true } }
    raises(function()
      m:run{ duration = 1 }
    end, "fit with no clearance")
  end)

  it("may not start inside each other", function()
    local m = lg.model{ dimension = 3 }
    local _, a = solids.cylinder(m, 0.1, 2, { orientation = ALONG_X })
    local _, b = solids.box(m, { 0.2, 2, 0.2 }, { position = { 0, 0, 0.15 } })
    m:contact{ a, b }
    raises(function() m:run{ duration = 1 } end, "overlap by 0.05", "cylinder1", "box1")
  end)
end)

describe("a tower of ten boxes", function()
  for name, step in pairs{ ["by default"] = false, ["under moreau"] = 1e-3 } do
    for _, twist in ipairs{ 0, 0.3 } do
      it(("stands on a slope with no creep %s, twisted by %g"):format(name, twist), function()
        local m, floor = contact.room(3)
        m:set_gravity{ 0.5, 0.3, -g }
        local shapes, top = { floor }, nil
        for i = 1, 10 do
          top, shapes[i + 1] = solids.box(m, { 0.4, 0.4, 0.2 }, {
            position = { 0, 0, 0.2 * i - 0.1 }, orientation = lg.rotation({ 0, 0, 1 }, twist * i) })
        end
        local all = m:contacts(rough(shapes))
        local run = m:run{ duration = step and 2 or 100, integrator = step and moreau(step) or nil }
        near({ 0, 0, 1.9 }, run:final(top.position), 1e-8)
        near({ -0.5, -0.3, g }, run:final(all:force_on(top)), 1e-6)
      end)
    end
  end
end)

describe("a box on a box", function()
  local function on_table(x, options)
    local m = lg.model{ gravity = { 0, 0, -g } }
    options.position = { x, 0, 0.1 }
    local body, shape = solids.box(m, { 1, 0.4, 0.2 }, options)
    local top = m.ground:box{ width = 2, height = 0.4, depth = 1, center = { -1, 0, -0.5 } }
    return m, body, shape, top
  end

  it("tips onto a wide roof without sinking into it", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local roof = m.ground:hull{ { 0, -10, 0 }, { 0, 10, 0 }, { 10, -10, -2 }, { 10, 10, -2 },
                                { -10, -10, -2 }, { -10, 10, -2 } }
    local _, plank = solids.box(m, { 0.2, 0.1, 0.02 }, { position = { 0.01, 0, 0.01 } })
    m:contact(rough({ roof, plank }, 1))
    local run = m:run{ duration = 0.3 }
    for _, corner in ipairs(plank.vertices) do
      assert.is_true(run:min(corner.z + 0.2 * lg.abs(corner.x)) > -1e-7) -- as fine steps overlap
    end
  end)

  it("tips over the edge about that edge", function()
    local m, body, shape, top = on_table(0.1, {})
    m:contact(rough({ shape, top }, 10))
    local run = m:run{ duration = 0.1, integrator = precise() }
    near(g * 0.1 / (1.04 / 12 + 0.02), run:at(0, lg.ddt(body.angular_velocity.y)), 1e-9)
    near(0, run:drift(body.position:norm()), 1e-10)
    near(0, run:drift(m:energy()), 1e-10)
  end)

  for name, step in pairs{ ["by default"] = false, ["under moreau"] = 1e-4 } do
    it("slides over a seam without tripping " .. name, function()
      local m, body, shape, top = on_table(-0.7, { velocity = { 3, 0, 0 } })
      local further = m.ground:box{ width = 2, height = 0.4, depth = 1, center = { 1, 0, -0.5 } }
      m:contacts(rough({ shape, top, further }, 0.3))
      local run = m:run{ duration = 1.5, integrator = step and moreau(step) or nil }
      near({ -0.7 + 9 / (0.6 * g), 0, 0.1 }, run:final(body.position), 1e-6)
    end)
  end

  it("keeps its spin on a smooth box like itself", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local body, shape = solids.box(m, { 1, 1, 1 }, { position = { 0, 0, 1 },
                                                     angular_velocity = { 0, 0, 4 } })
    m:contact(rough({ shape, m.ground:box{ width = 1, height = 1, depth = 1 } }, 0))
    local run = m:run{ duration = 1 }
    near({ math.cos(4), math.sin(4), 0 }, run:final(body:vector{ 1, 0, 0 }), 1e-6)
    near({ 0, 0, 1 }, run:final(body.position), 1e-7)
  end)

  it("rocks with Housner's loss at each landing", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local tilt, slope = 0.1, math.atan(0.25)
    local reach = math.sqrt(0.1 ^ 2 + 0.4 ^ 2)
    local body, shape = solids.box(m, { 0.2, 0.3, 0.8 }, {
      position = { 0.1 - reach * math.sin(slope - tilt), 0, reach * math.cos(slope - tilt) },
      orientation = lg.rotation({ 0, 1, 0 }, tilt) })
    local base = m.ground:box{ width = 1, height = 0.2, depth = 1, center = { 0, 0, -0.5 } }
    m:contact(rough({ shape, base }, 2))
    local hit = m:run{ duration = 0.4, integrator = precise() }.impacts[1]
    local spin = body.angular_velocity.y
    near(-math.sqrt(1.5 * g / reach * (math.cos(slope - tilt) - math.cos(slope))), hit:before(spin),
         1e-9)
    near(1 - 1.5 * math.sin(slope) ^ 2, hit:after(spin) / hit:before(spin), 1e-9)
  end)
end)

describe("a cylinder", function()
  -- The search round the rim finds one site at two depths. A checked build asserts that it is kept
  -- once.
  it("falls freely towards a rim to which its own is nearly tangent", function()
    local m, half, heading = lg.model{ gravity = { 0, 0, -g } }, 0.0016, 0.37
    local base = m.ground:cylinder{ radius = 0.1, length = 0.1 }
    local body, shape = solids.cylinder(m, 0.1, 0.1, {
      position = { 0.19999938, 0, 0.099922 },
      orientation = { math.cos(half), math.sin(half) * math.cos(heading),
                      math.sin(half) * math.sin(heading), 0 },
    })
    m:contact{ base, shape, friction = 0.3 }
    local run = m:run{ duration = 2e-3, integrator = moreau(1e-3) }
    near(0.099922 - g * 2e-3 ^ 2 / 2, run:final(body.z), 1e-12)
  end)

  -- Seen from above, the rim crosses the base's outline at y = +-w, two points that a coarse search
  -- round it takes for one. The cylinder leans about x, and so strikes with the lower.
  it("strikes a rim or an edge that it barely overlaps, at the lower crossing", function()
    local r, tilt, drop, yaw = 0.1, 1e-4, 1e-4, 0.005 -- the yaw moves the search's arcs off y = 0
    local cx, sx = math.cos(tilt / 2), math.sin(tilt / 2)
    local cz, sz = math.cos(yaw / 2), math.sin(yaw / 2)
    for _, round in ipairs{ true, false } do
      for _, w in ipairs{ 3e-4, 1e-3 } do
        local m, inset = lg.model{ gravity = { 0, 0, -g } }, r - math.sqrt(r * r - w * w)
        local base = round and m.ground:cylinder{ radius = r, length = 0.1 }
                     or m.ground:box{ width = 2 * r, height = 1, depth = 0.1 }
        local _, shape = solids.cylinder(m, r, 0.1, {
          position = { 2 * r - (round and 2 or 1) * inset, -0.05 * math.sin(tilt),
                       0.05 + 0.05 * math.cos(tilt) + drop },
          orientation = { cx * cz, sx * cz, -sx * sz, cx * sz },
        })
        m:contact{ base, shape }
        local time = math.sqrt(2 * (drop - w * math.sin(tilt)) / g)
        local run = m:run{ duration = time + 2e-7, native = false }
        assert.equal(1, #run.impacts)
        near(time, run.impacts[1].time, 1e-9)
      end
    end
  end)

  for name, step in pairs{ ["by default"] = false, ["under moreau"] = 1e-3 } do
    for _, width in ipairs{ 1, 0.5, 0.2 } do
      it(("rolls on a beam %g wide without bumps %s"):format(width, name), function()
        local m = lg.model{ gravity = { 2, 0, -g } }
        local body, shape = solids.cylinder(m, 0.2, 0.5, { position = { 0, 0, 0.2 },
                                                           orientation = ALONG_Y })
        local beam = m.ground:box{ width = 20, height = width, depth = 1, center = { 0, 0, -0.5 } }
        local seat = m:contact(rough{ shape, beam })
        local run = m:run{ duration = 2, integrator = step and moreau(step) or precise() }
        near({ 8 / 3, 0, 0.2 }, run:final(body.position), 1e-8)
        assert.equal(0, #run.impacts)
        for t = 0.1, 2, 0.1 do
          near(g, run:at(t, seat.force), 1e-6)
        end
      end)
    end
  end

  it("rolls off an edge, and leaves it where the normal force ends", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local body, shape = solids.cylinder(m, 0.2, 0.5, { position = { -0.1, 0, 0.2 },
      orientation = ALONG_Y, velocity = { 0.5, 0, 0 } })
    local top = m.ground:box{ width = 2, height = 2, depth = 1, center = { -1, 0, -0.5 } }
    m:contact(rough({ shape, top }, 0))
    local run = m:run{ duration = 0.6, integrator = precise() }
    local cosine = (2 + 0.25 / (0.2 * g)) / 3
    near(math.sqrt(0.2 * g * cosine) * cosine, run:final(body.velocity.x), 1e-7)
    near(0, run:drift(m:energy()), 1e-8)
  end)

  for _, case in ipairs{ { 0.98, false }, { 1.05, true } } do
    it(("on its end, under %g of the push that tips it"):format(case[1]), function()
      local m, floor = contact.room(3)
      local push = case[1] * g * 0.1 / 0.25
      m:set_gravity{ push * math.cos(0.4), push * math.sin(0.4), -g }
      local body, shape = solids.cylinder(m, 0.1, 0.5, { position = { 0, 0, 0.25 } })
      m:contact(rough({ shape, floor }, 2))
      local run = m:run{ duration = 0.1 }
      local rate = math.sqrt((push * 0.1 + g * 0.25) / (0.0125 + 0.25 / 3))
      local tilt = math.max(push * 0.25 - g * 0.1, 0) / (push * 0.1 + g * 0.25)
        * ((math.exp(0.1 * rate) + math.exp(-0.1 * rate)) / 2 - 1)
      -- It starts to tip between two of the rim's eight points, until the rim has sunk by the
      -- overlap of fine steps. That adds up to 1e-3 to its rate.
      near(tilt, run:final(lg.hypot(shape.axis.x, shape.axis.y)), 1e-4)
      assert.equal(case[2], run:final(body.z) > 0.2501)
    end)
  end

  it("rolls along a seam, with its rim on the edge of the next block", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local body, shape = solids.cylinder(m, 0.1, 0.3, { position = { 0, 0.15, 0.1 },
      orientation = ALONG_Y, velocity = { 1, 0, 0 }, angular_velocity = { 0, 10, 0 } })
    local function block(y)
      return m.ground:box{ width = 2, height = 1, depth = 0.2, center = { 0, y, -0.1 } }
    end
    m:contacts(rough{ shape, block(-0.5), block(0.5) })
    near({ 0.05, 0.15, 0.1 }, m:run{ duration = 0.05 }:final(body.position), 1e-9)
  end)

  it("wheels steadily on its rim, as a coin does", function()
    local m, floor = contact.room(3)
    local radius, lean = 0.1, 0.5 -- the disc is thin, and its centre stays still
    local rate = math.sqrt(4 * g / (radius * math.sin(lean)))
    local body = m:body{ mass = 1, inertia = { radius ^ 2 / 4, radius ^ 2 / 4, radius ^ 2 / 2 },
      position = { 0, 0, radius * math.sin(lean) }, orientation = lg.rotation({ 0, 1, 0 }, lean),
      angular_velocity = rate * math.sin(lean) * lg.vec(-math.cos(lean), 0, math.sin(lean)) }
    local coin = body:cylinder{ radius = radius, length = 0.01, center = { 0, 0, 0.005 } }
    m:contact(rough({ coin, floor }, 1))
    local run = m:run{ duration = 1, integrator = precise() }
    near({ 0, 0, radius * math.sin(lean) }, run:final(body.position), 1e-9)
    near(math.sin(lean) * math.cos(rate), run:final(coin.axis.x), 1e-8)
  end)

  it("swings inside a drum with the period of a rolling one", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local body, shape = solids.cylinder(m, 0.1, 0.3, { orientation = ALONG_Y,
      position = { 0.4 * math.sin(1e-3), 0, -0.4 * math.cos(1e-3) } })
    local drum = m.ground:cylinder{ radius = 0.5, length = 1, axis = { 0, 1, 0 }, hollow = true }
    m:contact(rough{ shape, drum })
    local run = m:run{ duration = 2, integrator = precise() }
    near(4e-4 * math.cos(2 * math.sqrt(g / 0.6)), run:final(body.x), 1e-9)
  end)

  it("slides on its rim along an edge, and keeps its energy", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local _, shape = solids.cylinder(m, 0.2, 0.3, { position = { 0.13, 0, 0.35 },
      orientation = lg.rotation({ 1, 1, 0 }, 0.7), angular_velocity = { 0, 0, 3 } })
    local seat = m:contact(rough({ shape, ridge_of(m) }, 0))
    local run = m:run{ duration = 0.4, integrator = precise() }
    assert.is_true(run:at(0.28, seat.force) > 1 and run:at(0.37, seat.force) > 1)
    near(run:at(0.28, m:energy()), run:at(0.37, m:energy()), 1e-10)
  end)
end)

describe("logs", function()
  for _, kind in ipairs{ "cylinder", "capsule" } do
    for name, step in pairs{ ["by default"] = false, ["under moreau"] = 1e-3 } do
      it(("rest in a pyramid of three, as %ss %s"):format(kind, name), function()
        local m, floor = contact.room(3)
        local shapes, top = { floor }, nil
        for i, place in ipairs{ { -0.11, 0, 0.1 }, { 0.11, 0, 0.1 },
                                { 0, 0, 0.1 + math.sqrt(0.04 - 0.11 ^ 2) } } do
          top, shapes[i + 1] = solids[kind](m, 0.1, 1, { position = place, orientation = ALONG_Y })
        end
        local all = m:contacts(rough(shapes))
        local run = m:run{ duration = 2, integrator = step and moreau(step) or nil }
        near(0, run:drift(top.position), 1e-8)
        near({ 0, 0, g }, run:final(all:force_on(top)), 1e-6)
      end)
    end

    it(("rock across each other with the period of a plank, as %ss"):format(kind), function()
      local m = lg.model{ gravity = { 0, 0, -g } }
      local body, shape = solids[kind](m, 0.02, 1, { position = { 0, 0, 0.22 },
        orientation = ALONG_X, angular_velocity = { 0, 1e-3, 0 }, velocity = { 2e-5, 0, 0 } })
      m:contact(rough{ shape, m.ground:cylinder{ radius = 0.2, length = 1, axis = { 0, 1, 0 } } })
      local rate = math.sqrt(g * 0.18 / (1e-4 + 1 / 12 + 4e-4))
      local run = m:run{ duration = 1, integrator = precise() }
      near(1e-3 * math.cos(rate), run:final(body.angular_velocity.y), 1e-9)
    end)
  end
end)

describe("a hull", function()
  local function cube(body, size, extra)
    local points = { extra }
    for k = 0, 7 do
      points[#points + 1] = size * lg.vec(k % 2, math.floor(k / 2) % 2, math.floor(k / 4))
    end
    return body:hull(points)
  end

  it("joins coplanar faces, and drops the points that are no vertices", function()
    local m = lg.model{ dimension = 3 }
    local hull = cube(m.ground, 2, { 1, 1, 2 })
    assert.same({ 8, 6 }, { #hull.vertices, m:value(hull.face_count) })
    for k = 1, 6 do
      local a, b, c, d = (table.unpack or unpack)(hull:face(k))
      a, b, c, d = m:value(a), m:value(b), m:value(c), m:value(d)
      near(4, (b - a):cross(c - b):dot((a + c) / 2 - { 1, 1, 1 }), 1e-12)
      near(plain(a + c), b + d, 1e-12)
    end
    raises(function() hull:face(7) end, "from 1 to 6")
  end)

  it("follows a parameter while its faces stay", function()
    local m, floor = contact.room(3)
    local size, peak = m:parameter{ value = -1 }, m:parameter{ value = -0.1 }
    local body = m:body{ mass = 1, inertia = 1, position = { 0, 0, 3 } }
    m:contact{ cube(body, size, { -0.1, -0.1, peak }), floor }
    near(math.sqrt(2 / g), m:run{ duration = 1, set = { [size] = -2 } }.impacts[1].time, 1e-10)
    raises(function() m:run{ duration = 1, set = { [peak] = 0.5 } } end, "hull1", "faces")
  end)

  it("is refused if it is flat, or too large", function()
    local ground = lg.model{ dimension = 3 }.ground
    raises(function() ground:hull{ { 0, 0, 0 }, { 1, 0, 0 }, { 0, 1, 0 } } end, "at least 4")
    raises(function() ground:hull{ { 0, 0, 0 }, { 1, 0, 0 }, { 0, 1, 0 }, { 1, 1, 0 } } end,
           "no volume")
    local points = {}
    for i = 1, 1001 do
      points[i] = { math.cos(i), math.sin(i), (i / 1000) ^ 2 }
    end
    raises(function() ground:hull(points) end, "1001 vertices", "1000")
  end)
end)

describe("the gap of a contact in space", function()
  it("is the distance between the shapes, or minus their overlap", function()
    local m = lg.model{ dimension = 3 }
    local function gap(a, b)
      return m:value(m:contact{ a, b }.gap)
    end
    local cube = m.ground:box{ width = 2, height = 2, depth = 2 }
    local function other(x, y, z, orientation)
      return select(2, solids.box(m, { 2, 2, 2 }, { position = { x, y, z },
                                                    orientation = orientation or UP }))
    end
    near(math.sqrt(1 + 4 + 9), gap(cube, other(3, 4, 5)), 1e-12)
    near(-0.25, gap(cube, other(1.75, 0.5, 0.2)), 1e-12)
    local _, pill = solids.capsule(m, 0.5, 9, { position = { 2, 2, 0 },
                                                orientation = { 2, 1, 1, 0 } })
    near(math.sqrt(2) - 0.5, gap(cube, pill), 1e-12)
    local _, drum = solids.cylinder(m, 1, 2, { position = { 0, 0, 5 },
                                               orientation = lg.rotation({ 1, 0, 0 }, 0.3) })
    local floor = m.ground:plane{ normal = { 0, 0, 1 } }
    near(5 - math.cos(0.3) - math.sin(0.3), gap(drum, floor), 1e-12)
    near(2, gap(drum, m.ground:sphere{ radius = 1, center = { 4, 0, 5 } }), 1e-12)
    raises(function() gap(drum, cube) end, "no formula")
  end)
end)

describe("a motion through convex contact", function()
  it("has the derivatives that differences give #many", function()
    local m = lg.model{ gravity = { 0, 0, -g } }
    local radius = m:parameter{ value = 0.2 }
    local body = m:body{ mass = 1, inertia = { 0.02, 0.03, 0.04 }, position = { 0.13, 0, 0.35 },
                         orientation = lg.rotation({ 1, 1, 0 }, 0.7) }
    m:contact(rough({ body:cylinder{ radius = radius, length = 0.3 }, ridge_of(m) }, 0))
    local function ends(value)
      return m:run{ duration = 0.25, set = { [radius] = value }, integrator = precise() }
    end
    assert.is_true(#ends(0.2).impacts > 0)
    near((ends(0.20001):final(body.z) - ends(0.19999):final(body.z)) / 2e-5,
         ends(0.2):final(lg.sensitivity(body.z, radius)), 1e-6)
  end)
end)
