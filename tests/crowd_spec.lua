-- Crowds in free flight, whose impacts are passed within a step.
local lg = require "lagrange"
local rig = require "tests.support.contact"

local near = rig.near

-- Each gives a body its shapes, which reach no further than 0.45.
local kinds = {
  discs = function(body) return { body:circle{ radius = 0.4 } } end,
  boxes = function(body) return { body:box{ width = 0.7, height = 0.4 } } end,
  dumbbells = function(body)
    return { body:circle{ radius = 0.2, center = { -0.25, 0 } },
             body:circle{ radius = 0.2, center = { 0.25, 0 } } }
  end,
  spheres = function(body) return { body:sphere{ radius = 0.4 } } end,
}

-- Bodies of unlike masses on a lattice in a box. `law` holds further options of m:contacts.
local function crowd(kind, side, options)
  options = options or {}
  local random, spatial = rig.random(1), kind == "spheres"
  local m = lg.model{ gravity = spatial and { 0, 0, -1 } or options.gravity or { 0, 0 } }
  local law, bodies, starts = options.law or {}, {}, {}
  local depth = spatial and side or nil
  law[1] = m.ground:box{ width = side, height = side, depth = depth, hollow = true }
  for i = 1, side ^ (spatial and 3 or 2) do
    local start = { mass = random(0.5, 2), inertia = 0.1, position = {}, velocity = {} }
    for axis = 1, spatial and 3 or 2 do
      start.position[axis] = math.floor((i - 1) / side ^ (axis - 1)) % side - (side - 1) / 2
      start.velocity[axis] = random(-1, 1) * (i == 1 and options.bullet or 1)
    end
    start.angular_velocity = spatial and { 0.3, random(-1, 1), 0 } or random(-2, 2)
    bodies[#bodies + 1], starts[#starts + 1] = m:body(start), start
    for _, shape in ipairs(kinds[kind](bodies[#bodies])) do
      law[#law + 1] = shape
    end
  end
  return m, bodies, m:contacts(law), starts
end

local function state_of(bodies)
  local state = {}
  for _, body in ipairs(bodies) do
    for _, e in ipairs{ body.x, body.y, body.velocity.x, body.velocity.y } do
      state[#state + 1] = e
    end
  end
  return state
end

local function times_of(records)
  local times = {}
  for i = 1, #records do
    times[i] = records[i].time
  end
  return times
end

-- The times of the collisions of elastic discs, by trying every pair and wall each time.
local function by_brute_force(discs, side, duration)
  local t, times = 0, {}
  while true do
    local least, a, b, wall = math.huge, nil, nil, nil
    for i, p in ipairs(discs) do
      for axis, v in ipairs(p.velocity) do
        local wait = ((v > 0 and 1 or -1) * (side / 2 - 0.4) - p.position[axis]) / v
        if wait < least then
          least, a, b, wall = wait, p, nil, axis
        end
      end
      for j = 1, i - 1 do
        local q = discs[j]
        local x, y = p.position[1] - q.position[1], p.position[2] - q.position[2]
        local u, v = p.velocity[1] - q.velocity[1], p.velocity[2] - q.velocity[2]
        local closing, gap = -(x * u + y * v), x * x + y * y - 0.64
        local square = closing ^ 2 - (u * u + v * v) * gap
        if closing > 0 and square > 0 and gap / (closing + math.sqrt(square)) < least then
          least, a, b = gap / (closing + math.sqrt(square)), p, q
        end
      end
    end
    t = t + least
    if t > duration then
      return times
    end
    times[#times + 1] = t
    for _, p in ipairs(discs) do
      p.position = { p.position[1] + least * p.velocity[1], p.position[2] + least * p.velocity[2] }
    end
    if b then
      local x, y = a.position[1] - b.position[1], a.position[2] - b.position[2]
      local u, v = a.velocity[1] - b.velocity[1], a.velocity[2] - b.velocity[2]
      local blow = -2 * (x * u + y * v) / (x * x + y * y) / (1 / a.mass + 1 / b.mass)
      a.velocity = { a.velocity[1] + blow * x / a.mass, a.velocity[2] + blow * y / a.mass }
      b.velocity = { b.velocity[1] - blow * x / b.mass, b.velocity[2] - blow * y / b.mass }
    else
      a.velocity[wall] = -a.velocity[wall]
    end
  end
end

-- An action makes each impact a stop, so a twin that has one is the reference.
local function agrees_with_stops(kind, side, duration, options, add)
  local runs, ends = {}, {}
  for i, action in ipairs{ false, function() end } do
    local law = { friction = options.friction, restitution = options.restitution }
    law.action = action or nil
    local m, bodies, _, starts = crowd(kind, side, { law = law, gravity = options.gravity })
    if add then
      add(m, bodies, starts)
    end
    runs[i] = m:run{ duration = duration, integrator = options.integrator }
    ends[i] = rig.read(runs[i], state_of(bodies))
  end
  assert.is_true(#runs[2].impacts > 30 and runs[2].stats.steps > 2 * runs[1].stats.steps)
  assert.same({ #runs[2].impacts, #runs[2].events }, { #runs[1].impacts, #runs[1].events })
  near(times_of(runs[2].impacts), times_of(runs[1].impacts), 1e-7)
  if #runs[2].events > 0 then
    near(times_of(runs[2].events), times_of(runs[1].events), 1e-7)
  end
  near(ends[2], ends[1], 1e-6)
end

describe("a crowd", function()
  for _, bullet in ipairs{ 1, 40 } do
    it("collides as a search of every pair says, at a top speed of " .. bullet, function()
      local m, _, _, discs = crowd("discs", 10, { bullet = bullet })
      local duration = bullet == 1 and 1 or 0.3
      local run, times = m:run{ duration = duration }, by_brute_force(discs, 10, duration)
      assert.equal(#times, #run.impacts)
      assert.is_true(#times > 100 and run.stats.steps < #times / 8)
      near(times, times_of(run.impacts), 1e-8)
    end)
  end

  it("never overlaps, and keeps its energy", function()
    local m, bodies = crowd("discs", 7, { gravity = { 0, -1 }, bullet = 10 })
    local run, xs, ys = m:run{ duration = 15, samples = 300 }, {}, {}
    assert.is_true(#run.impacts > 4000 and run:drift(m:energy()) < 1e-9)
    local least = math.huge
    for i, body in ipairs(bodies) do
      xs[i], ys[i] = run:series(body.x), run:series(body.y)
      for k = 1, 300 do
        local x, y = xs[i][k], ys[i][k]
        least = math.min(least, 3.1 - math.abs(x), 3.1 - math.abs(y))
        for j = 1, i - 1 do
          least = math.min(least, math.sqrt((x - xs[j][k]) ^ 2 + (y - ys[j][k]) ^ 2) - 0.8)
        end
      end
    end
    assert.is_true(least > -1e-9)
  end)

  for _, kind in ipairs{ "discs", "boxes", "dumbbells" } do
    it("of rough " .. kind .. " falls as it does with a stop at each impact", function()
      agrees_with_stops(kind, 6, 1, { gravity = { 0, -0.5 }, friction = 0.3, restitution = 0.9 })
    end)
  end

  it("of spinning spheres does so too", function()
    agrees_with_stops("spheres", 4, 0.6, {})
  end)

  it("runs backward", function()
    agrees_with_stops("discs", 6, -1, {})
  end)

  it("is followed by any integrator", function()
    agrees_with_stops("discs", 6, 1, { integrator = lg.integrator.radau{} })
    agrees_with_stops("discs", 6, 1, { integrator = lg.integrator.rk4{ step = 0.1 } })
  end)

  it("stops for the bodies that an equation reads", function()
    agrees_with_stops("discs", 8, 0.8, {}, function(m, bodies, starts)
      m:potential(3 * bodies[10].x ^ 2 + lg.ifelse(bodies[12].y + 2.4, 0.01, 0))
      m:dissipation(bodies[20].velocity.y ^ 2)
      m:constraint(bodies[30].x - starts[30].position[1] - starts[30].velocity[1] * m.time)
      m:force(bodies[40].x, lg.sin(3 * m.time))
      m:lagrangian(0.2 * bodies[44].velocity.x * bodies[54].velocity.y)
      m:impact{ gap = 0.0004 - (bodies[50].x - starts[50].position[1]) ^ 2 }
    end)
  end)

  it("fires events between its impacts and at them", function()
    agrees_with_stops("discs", 6, 1, {}, function(m, bodies)
      for i = 1, 36, 3 do
        m:event{ when = bodies[i].velocity.x }
        m:event{ when = lg.sin(20 * bodies[i].y + 1) }
      end
      m:event{ when = bodies[8].velocity.y, action = function(now)
        now:set(bodies[9].velocity.x, 0.5)
      end }
      m:event{ every = 0.3 }
    end)
  end)

  it("is not changed by being watched", function()
    local m, bodies = crowd("discs", 6)
    local plain = rig.read(m:run{ duration = 10 }, state_of(bodies))
    m:event{ when = bodies[8].velocity.x }
    m:event{ when = lg.sin(20 * bodies[9].y + 1) }
    local run = m:run{ duration = 10 }
    assert.is_true(#run.events > 20)
    assert.same(plain, rig.read(run, state_of(bodies)))
  end)

  it("is replayed to the bit, and read on both sides of each impact", function()
    local m, bodies = crowd("boxes", 6, { gravity = { 0, -1 } })
    local run = m:run{ duration = 10, samples = 41 }
    local heights, momentum = run:series(bodies[5].y), lg.vec(0, 0)
    for k = 41, 1, -1 do
      assert.equal(heights[k], run:at((k - 1) / 4, bodies[5].y))
    end
    for _, body in ipairs(bodies) do
      momentum = momentum + body.mass * body.velocity
    end
    for i = #run.impacts, 1, -37 do
      local hit = run.impacts[i]
      local at_wall = math.max(math.abs(hit.point.x), math.abs(hit.point.y)) > 3 - 1e-6
      near(at_wall and hit.impulse or 0, (hit:after(momentum) - hit:before(momentum)):norm(), 1e-10)
      near(0, (run:at(hit.time, momentum) - hit:after(momentum)):norm(), 1e-12)
    end
  end)

  it("gives the same bits on the tape, in machine code and in a sweep", function()
    local m, bodies, law = crowd("discs", 6)
    local x, speed = bodies[7].x, bodies[1].velocity.x
    local sweep = m:sweep{
      over = { { speed, { 0.25, 0.5, 0.75 } } }, duration = 10, threads = 2,
      measure = { last = x, hits = { x, at = law } },
    }
    for _, native in ipairs{ false, true } do
      local run = m:run{ duration = 10, native = native, set = { [speed] = 0.5 } }
      assert.equal(run:final(x), sweep:get("last", 2))
      assert.equal(run.impacts[100]:after(x), sweep:get("hits", 2)[100])
    end
  end)
end)
