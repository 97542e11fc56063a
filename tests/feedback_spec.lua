-- Forces and friction limits that read reactions, with located contacts and with time stepping.
local lg = require "lagrange"
local rig = require "tests.support.contact"
local support = require "tests.support"

local g, near, D = rig.g, rig.near, lg.ddt

local methods = { dop853 = lg.integrator.dop853{}, moreau = lg.integrator.moreau{ step = 1e-3 } }

-- A wedge of unit mass at x, whose face of slope s / c carries a load at y. `form` says whether the
-- face is a constraint or a gap, and whether friction is a limit or a force. Returns x, the normal
-- force, and k: while the load rises, the face pushes the wedge back by k times its upward force.
local function wedge(m, form, s, load, mu, push, speed)
  local c = math.sqrt(1 - s ^ 2)
  local x, y = m:coordinate{ rate = speed * c }, m:coordinate{ rate = speed * s }
  m:lagrangian((D(x) ^ 2 + load * D(y) ^ 2) / 2 - load * g * y + push * x)
  local normal = form:find("gap") and m:impact{ gap = c * y - s * x, restitution = 0 }.force
    or m:constraint(c * y - s * x).multiplier
  if form:find("force") then
    m:force(x, -c * mu * lg.abs(normal))
    m:force(y, -s * mu * lg.abs(normal))
  else
    m:friction{ c * D(x) + s * D(y), limit = mu * lg.abs(normal), name = "face" .. load }
  end
  return x, normal, (s + mu * c) / (c - mu * s)
end

-- From a = push - k load (g + a s / c).
local function lifting(s, load, k, push)
  return (push - k * load * g) / (1 + k * load * s / math.sqrt(1 - s ^ 2))
end

describe("a wedge that locks itself", function()
  it("is held by exact contact, with no fine steps", function()
    local m = lg.model()
    local x, normal = wedge(m, "constraint, limit", 0.6, 20, 1, 0, 0)
    local run = m:run{ duration = 1 }
    near({ 0, 0.8 * 20 * g }, { run:final(x), run:final(normal) }, 1e-10)
    assert.equal(0, run.stats.stepped)
  end)
end)

for name, integrator in pairs(methods) do
  local function run(m, duration)
    return m:run{ duration = duration, integrator = integrator }
  end

  describe("under " .. name .. ", a force that reads a reaction", function()
    for _, gain in ipairs{ 1, 2.5 } do
      it("has no solution if it presses by " .. gain .. " times the floor's force", function()
        local m = lg.model{ gravity = { 0, -g } }
        local body = m:particle{ mass = 1, position = { 0, 0 } }
        local floor = m:impact{ gap = body.y, restitution = 0, name = "floor" }
        m:force(body, lg.vec(0, -gain * floor.force))
        support.raises(function() run(m, 1) end, "no solution", "floor")
      end)
    end

    -- A unit of friction lowers its own limit by 0.35, 1.2, 3.0 and 47.
    local wedges = { { 0.6, 20, 0.3 }, { 0.6, 20, 1 }, { 0.3, 200, 1 }, { 0.1, 2000, 5 } }

    for _, form in ipairs{ "joint limit", "gap limit", "joint force", "gap force" } do
      it("lets a wedge lift its load: " .. form, function()
        for _, case in ipairs(wedges) do
          local m, s, load, mu = lg.model(), case[1], case[2], case[3]
          local x, normal, k = wedge(m, form, s, load, mu, 1e6, 0)
          local a, c, result = lifting(s, load, k, 1e6), math.sqrt(1 - s ^ 2), run(m, 0.2)
          near(1, result:final(x) / (a * 0.2 ^ 2 / 2), 1e-7)
          near(1, result:at(0.1, normal) * (c - mu * s) / (load * (g + a * s / c)), 1e-6)
        end
      end)
    end

    it("serves light and heavy wedges in one model", function()
      for seed = 1, 20 do
        local m, random, xs, expected = lg.model(), rig.random(seed), {}, {}
        for i = 1, 4 do
          local s, load = random(0.1, 0.6), 10 ^ random(1, 3)
          local mu, push = random(0.2, 0.9) * math.sqrt(1 - s ^ 2) / s, 1e4 * load
          local x, _, k = wedge(m, "joint limit", s, load, mu, push, 0)
          xs[i], expected[i] = x / (lifting(s, load, k, push) * 0.01 ^ 2 / 2), 1
        end
        near(expected, rig.read(run(m, 0.01), xs), 1e-6)
      end
    end)

    it("stops a coasting wedge, which then holds its load", function()
      local m = lg.model()
      local x, _, k = wedge(m, "joint limit", 0.6, 20, 1, 0, 5)
      local result = run(m, 1)
      near(4 ^ 2 / -lifting(0.6, 20, k, 0) / 2, result:final(x), 1e-5)
      near(0, result:final(D(x)), 1e-9)
    end)

    -- Each step that holds an impact has an error of its own order.
    local through_impacts = name == "moreau" and 5e-3 or 1e-7

    for _, form in ipairs{ "joint", "gap" } do
      it("takes an impulse only as a limit, from an impact through a " .. form, function()
        local m = lg.model()
        local x, y = m:coordinate{ rate = 6 }, m:coordinate{ rate = 0 }
        local z = m:coordinate{ value = g / 8, rate = 0 } -- it lands at t = 1/2
        m:lagrangian((D(x) ^ 2 + D(y) ^ 2 + D(z) ^ 2) / 2 - g * (y + z))
        local normal = form == "gap" and m:impact{ gap = y, restitution = 0 }.force
          or m:constraint(y).multiplier
        m:impact{ gap = z - y, restitution = 0 }
        m:friction{ D(x), limit = 0.2 * normal }
        local wear = m:state{}
        m:rate(wear, normal / 10)
        near({ 6 - 0.4 * g, 0.15 * g }, rig.read(run(m, 1), { D(x), wear }), through_impacts)
      end)
    end

    it("slows a wheel by its rolling resistance", function()
      local m, floor = rig.room(2)
      local wheel = m:body{
        mass = 1, inertia = 0.02, position = { 0, 0.2 },
        velocity = { 2, 0 }, angular_velocity = -10,
      }
      local road = m:contact{ wheel:circle{ radius = 0.2 }, floor, restitution = 0, friction = 1 }
      m:friction{ wheel.angular_velocity, limit = 0.03 * road.force }
      near(2 - 0.03 * g / 0.2 / 1.5, run(m, 1):final(wheel.velocity.x), 1e-6)
    end)

    it("may be an added mass, which reads an acceleration", function()
      local m = lg.model()
      local x = m:coordinate{ rate = 1 }
      m:lagrangian(D(x) ^ 2 / 2)
      m:force(x, -3 * D(D(x)))
      m:friction{ D(x), limit = 2 }
      near(0.75, run(m, 1):final(x), 1e-6)
    end)

    it("loads the driver whose force it reads, or has no solution", function()
      local m = lg.model()
      local x, gain = m:coordinate{ rate = 1 }, m:parameter{ value = 0.6 }
      m:lagrangian(D(x) ^ 2 / 2)
      local drive = m:constraint(x - m.time).multiplier
      m:friction{ D(x), limit = 3 + gain * lg.abs(drive), name = "seal" }
      near(3 / (1 - 0.6), run(m, 0.1):final(drive), 1e-6)
      m:set(gain, 1.6)
      support.raises(function() run(m, 0.1) end, "'seal'", "no solution")
    end)

    it("is refused as a limit when it is negative", function()
      local m = lg.model()
      local x, y = m:coordinate{ rate = 1 }, m:coordinate{ rate = 0 }
      m:lagrangian((D(x) ^ 2 + D(y) ^ 2) / 2 + g * y)
      m:friction{ D(x), limit = 0.2 * m:constraint(y).multiplier, name = "pad" }
      support.raises(function() run(m, 1) end, "'pad' is negative")
    end)
  end)
end

describe("time stepping with forces that read reactions", function()
  local function stepped(m, duration, step)
    return m:run{ duration = duration, integrator = lg.integrator.moreau{ step = step } }
  end

  it("jams a falling wedge at once, where no finite friction would do", function()
    local m = lg.model()
    local x = wedge(m, "joint limit", 0.6, 20, 0.87, 0, -1)
    near({ -0.8 * 1e-3 / 2, 0 }, rig.read(stepped(m, 0.1, 1e-3), { x, D(x) }), 1e-9)
  end)

  it("approaches the located motion of seeded arms with friction in the bearings #many", function()
    for seed = 1, 6 do
      local m, random = lg.model{ gravity = { 0, -g } }, rig.random(seed)
      local a = m:body{ mass = random(0.5, 2), inertia = random(0.1, 0.4), position = { 0.5, 0 } }
      local b = m:body{ mass = random(0.5, 2), inertia = random(0.1, 0.4), position = { 1.5, 0 } }
      local shoulder = m:revolute{ { 0, 0 }, a:point{ -0.5, 0 } }
      local elbow = m:revolute{ a:point{ 0.5, 0 }, b:point{ -0.5, 0 } }
      m:friction{ D(a.angle), limit = random(0, 0.2) * shoulder:force(a):norm() }
      m:friction{ D(b.angle - a.angle), limit = random(0, 0.2) * elbow:force(b):norm() }
      m:impact{ gap = b:point{ 0.5, 0 }.y + 1.3, restitution = random(0, 0.7) }
      local exact = rig.read(m:run{ duration = 1 }, { a.angle, b.angle })
      for _, step in ipairs{ 1e-3, 1e-4 } do -- order 1, at speeds up to 10
        near(exact, rig.read(stepped(m, 1, step), { a.angle, b.angle }), 10 * step)
      end
    end
  end)

  it("replays and extends to the same bits", function()
    local m = lg.model()
    local x = wedge(m, "gap limit", 0.3, 200, 1, 1e4 * (1 + lg.sin(9 * m.time)), 0)
    local whole, pieces = stepped(m, 1, 2 ^ -10), stepped(m, 0.5, 2 ^ -10)
    local half = pieces:final(x)
    pieces:extend(0.5)
    assert.same({ half, whole:final(x) }, { whole:at(0.5, x), pieces:final(x) })
  end)

  it("reads the weight of a stack that is too tall to solve exactly", function()
    local m, below = lg.model(), 0
    local floor, x = nil, m:coordinate{ rate = 1 }
    for _ = 1, 50 do
      local y = m:coordinate{ rate = 0 }
      m:lagrangian(D(y) ^ 2 / 2 - g * y)
      local contact = m:impact{ gap = y - below, restitution = 0 }
      floor, below = floor or contact, y
    end
    m:lagrangian(D(x) ^ 2 / 2)
    local pad = m:friction{ D(x), limit = 1e-3 * floor.force }
    near(-1e-3 * 50 * g, stepped(m, 0.5, 1e-3):final(pad.force), 1e-2)
  end)
end)
