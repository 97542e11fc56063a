-- Seeded random scenes, each held to what physics says of it.
--
-- A family takes a source of random numbers. It builds its scene, runs it, raises an error if an
-- invariant fails, and returns the run.
local lg = require "lagrange"
local contact = require "tests.support.contact"
local pick = require("tests.support.mechanics").pick
local solids = require "tests.support.solids"

local g = contact.g
local unpack = table.unpack or unpack
local families = {}

local function whole(random, low, high)
  return math.floor(random(low, high + 1))
end

local function at_most(value, limit, what)
  assert(value <= limit, ("%s is %g, over %g"):format(what, value, limit))
end

---- Linkages that pass through singular positions ----

-- A uniform bar of 1 kg between two places; returns it and its ends.
local function bar(m, from, to, spin)
  local span = lg.vec(to) - from
  local body = m:body{ mass = 1, inertia = span:dot(span) / 12, position = from + span / 2,
                       angle = lg.atan(span.y, span.x), angular_velocity = spin }
  return body, body:point{ -span:norm() / 2, 0 }, body:point{ span:norm() / 2, 0 }
end

-- An integrator, and the error that it should keep to over a few turns.
local function any_integrator(random)
  local tolerance, step = 10 ^ -whole(random, 3, 13), 1 / pick(random, { 200, 400, 1000 })
  local name = pick(random, { "dop853", "dop853", "dop853", "radau", "rk4", "symplectic" })
  if name == "rk4" or name == "symplectic" then
    return lg.integrator[name]{ step = step }, 1e-3
  end
  return lg.integrator[name]{ tolerance = tolerance }, math.min(1e3 * tolerance + 1e-6, 0.1)
end

-- An angle that is often at, or very near, a multiple of pi.
local function any_angle(random)
  local beside = pick(random, { -1, 1 }) * 10 ^ random(-9, -1)
  return pick(random, { random(-3, 3), random(-3, 3), beside, math.pi + beside, 0 })
end

-- Parallel cranks, joined by a coupler for each pair or by one for all, which is redundant. The
-- couplers must never turn.
local function parallel_cranks(random, rigid, driven)
  local m = lg.model{ gravity = { 0, -g } }
  local count, radius = whole(random, rigid and 2 or 1, 3), random(0.3, 1.5)
  local angle, spin = any_angle(random), pick(random, { random(1, 9), math.pi, 0 })
  angle = driven and pick(random, { angle, -math.pi / 2 }) or angle
  local arm, base = radius * lg.vec(math.cos(angle), math.sin(angle)), random(1.6, 2.5)
  local digits = rigid and pick(random, { 0, 0, 1e-12, 1e-9 }) or 0
  local coupler = rigid and bar(m, arm, arm + { count * base, 0 }, 0)
  local crank, last_tip
  for i = 0, count do
    local foot, tip
    crank, foot, tip = bar(m, lg.vec(i * base, 0), arm + { i * base, 0 }, spin)
    m:revolute{ { i * base, digits * random(-1, 1) }, foot }
    if rigid then
      m:revolute{ tip, coupler:point{ (i - count / 2) * base, 0 } }
    elseif last_tip then
      local left, right
      coupler, left, right = bar(m, arm + { (i - 1) * base, 0 }, arm + { i * base, 0 }, 0)
      m:revolute{ last_tip, left }
      m:revolute{ tip, right }
    end
    last_tip = tip
  end
  if driven then
    m:constraint(crank.angle - m:value(crank.angle) - spin * m.time)
  end
  local integrator, allowed = any_integrator(random)
  local run = m:run{ duration = 3, integrator = integrator, samples = 301 }
  at_most(run:drift(coupler.angle), allowed + 1e3 * digits, "the coupler's turn")
  at_most(driven and 0 or run:drift(m:energy()), 100 * allowed, "the energy's drift")
  return run
end

function families.parallelograms(random)
  return parallel_cranks(random, false, false)
end

function families.driven_parallelograms(random)
  return parallel_cranks(random, false, true)
end

function families.coupling_rod(random)
  return parallel_cranks(random, true, random(0, 1) < 0.5)
end

-- A crank and a rod of one length. At a right angle the slider must not stay at the pivot.
function families.isosceles_slider(random)
  local m, length = lg.model{ gravity = { random(-5, 5), -g } }, 10 ^ random(-2, 1)
  local angle = math.pi / 2 + any_angle(random)
  local spin, x = random(2, 9) / math.sqrt(length), 2 * length * math.cos(angle)
  local pin = length * lg.vec(math.cos(angle), math.sin(angle))
  local crank, foot, tip = bar(m, lg.vec(0, 0), pin, spin)
  local _, top, slider = bar(m, pin, { x, 0 }, -spin)
  m:revolute{ { 0, 0 }, foot }
  m:revolute{ tip, top }
  m:constraint(slider.y)
  local integrator, allowed = any_integrator(random)
  local run = m:run{ duration = 3 * math.sqrt(length), integrator = integrator, samples = 301 }
  at_most(run:drift(slider.x / length - 2 * lg.cos(crank.angle)), allowed, "the slider's error")
  at_most(run:drift(m:energy()) / length, 100 * allowed, "the energy's drift")
  return run
end

---- Contact ----

-- Runs a passive scene. It must reach its end, gain no energy, and keep `heights` above zero.
local function settle(m, duration, heights, step)
  local integrator = step and lg.integrator.moreau{ step = step } or nil
  local run = m:run{ duration = duration, integrator = integrator, samples = 201 }
  assert(run.end_time == duration, ("the run ended at t = %.17g"):format(run.end_time))
  local energy = run:series(m:energy())
  local least = energy[1]
  local scale = math.abs(least) + math.max(unpack(run:series(m:kinetic_energy())))
  for _, value in ipairs(energy) do
    at_most(value - least, (step and 5 * step or 1e-7) * scale, "the gain of energy")
    least = math.min(least, value)
  end
  for _, height in ipairs(heights) do
    local depth = -math.min(unpack(run:series(height)))
    local allowed = step and 3 * step or 1e-6
    if step and depth > allowed then -- a fast point may go a step's travel deep
      allowed = step * run:max(lg.abs(lg.ddt(height)))
    end
    at_most(depth, allowed, "the depth in the floor")
  end
  return run
end

local function law(random, options)
  options.restitution = pick(random, { 0, random(0, 0.7) })
  options.friction = pick(random, { 0, random(0.05, 1), random(0.05, 1) })
  return options
end

local function corner_heights(heights, body, width, height)
  for _, x in ipairs { -width / 2, width / 2 } do
    heights[#heights + 1] = body:point{ x, -height / 2 }.y
    heights[#heights + 1] = body:point{ x, height / 2 }.y
  end
end

-- Discs and boxes fall into a bin.
function families.heap(random, step)
  local m, floor = contact.room(2)
  local shapes, heights = { floor }, {}
  for side = -1, 1, 2 do
    shapes[#shapes + 1] = m.ground:plane{ point = { 0.45 * side, 0 }, normal = { -side, 0 } }
  end
  for i = 1, whole(random, 2, 4) do
    local place = { random(-0.2, 0.2), 0.45 * i - 0.2 }
    if random(0, 1) < 0.5 then
      local width, height = random(0.15, 0.35), random(0.1, 0.25)
      local body, shape = contact.box(m, width, height, place, { angle = random(-1, 1) })
      shapes[#shapes + 1] = shape
      corner_heights(heights, body, width, height)
    else
      local radius = random(0.1, 0.2)
      local body = m:body{ mass = 10 ^ random(-1, 1), inertia = radius ^ 2 / 2, position = place }
      shapes[#shapes + 1], heights[#heights + 1] = body:circle{ radius = radius }, body.y - radius
    end
  end
  m:contacts(law(random, shapes))
  return settle(m, 2, heights, step)
end

-- A stack of boxes, on a slope or with one of them kicked.
function families.stack(random, step)
  local m, floor = contact.room(2)
  m:set_gravity{ pick(random, { 0, random(0, 4) }), -g }
  local shapes, heights, top = { floor }, {}, 0
  for _ = 1, whole(random, 2, 4) do
    local width, height = pick(random, { 0.4, random(0.3, 0.5) }), random(0.1, 0.2)
    local motion = { mass = 10 ^ random(-1, 1), velocity = { pick(random, { 0, 0, 1 }), 0 } }
    local place = { pick(random, { 0, random(-0.05, 0.05) }), top + height / 2 }
    local body, shape = contact.box(m, width, height, place, motion)
    shapes[#shapes + 1], top = shape, top + height
    corner_heights(heights, body, width, height)
  end
  m:contacts(law(random, shapes))
  return settle(m, 1, heights, step)
end

local spatial_box, any_vector = solids.box, solids.any_vector

-- A box is thrown on a floor in space.
function families.die(random, step)
  local m, floor = contact.room(3)
  local size = { random(0.1, 0.3), random(0.1, 0.3), random(0.1, 0.3) }
  local body, shape = spatial_box(m, size, { position = { 0, 0, 0.4 },
    velocity = any_vector(random, 1), angular_velocity = any_vector(random, 6) })
  m:contact(law(random, { shape, floor }))
  return settle(m, 2, { body.z - 0.05 }, step)
end

-- A box stands on its four corners. It slides and spins to rest, or a spring drags it by a side.
function families.crate(random, step)
  local m, floor = contact.room(3)
  local size, kick = { random(0.3, 0.8), random(0.3, 0.8), random(0.1, 0.6) }, whole(random, 0, 1)
  local body, shape = spatial_box(m, size, { position = { 0, 0, size[3] / 2 },
    velocity = { kick * random(-2, 2), 0, 0 }, angular_velocity = { 0, 0, kick * random(-5, 5) } })
  local weight = m:particle{ mass = 1, position = { 2, random(-1, 1), size[3] / 2 },
                             velocity = { random(0.5, 2), 0, 0 } }
  m:constraint(weight.z - size[3] / 2)
  m:spring{ body:point{ size[1] / 2, random(-0.1, 0.1), random(-0.04, 0.04) }, weight,
            stiffness = random(5, 40) }
  m:contact{ shape, floor, restitution = 0, friction = random(0.1, 0.9) }
  return settle(m, 1.5, { body.z - 0.05 }, step)
end

-- Spinning balls are thrown into a bowl, or on a floor with a block.
function families.balls(random, step)
  local m, floor = contact.room(3)
  local shapes, heights = { floor }, {}
  if random(0, 1) < 0.5 then
    shapes[1] = m.ground:sphere{ radius = 1, center = { 0, 0, 1 }, hollow = true }
  else
    shapes[2] = m.ground:box{ width = 0.6, height = 0.6, depth = 0.4, center = { 0, 0, 0.2 } }
  end
  for i = 1, whole(random, 1, 3) do
    local body = m:body{ mass = 1, inertia = { 0.004, 0.004, 0.004 },
      position = { random(-0.3, 0.3), random(-0.3, 0.3), 0.3 + 0.25 * i },
      velocity = any_vector(random, 2), angular_velocity = any_vector(random, 30) }
    shapes[#shapes + 1], heights[i] = body:sphere{ radius = 0.1 }, body.z - 0.1
  end
  m:contacts(law(random, shapes))
  return settle(m, 2, heights, step)
end

local function any_pose(random, place)
  return { position = place, orientation = lg.rotation(any_vector(random, 1), random(0, 3)) }
end

-- Solids of any kind fall on each other, on a floor, in a bin or in a bowl.
function families.jumble(random, step)
  local m, floor = contact.room(3)
  local shapes, heights = { floor }, {}
  local walls = pick(random, { "none", "box", "sphere", "cylinder" })
  if walls == "box" then
    shapes[1] = m.ground:box{ width = 0.55, height = 0.55, depth = 4, center = { 0, 0, 2 },
                              hollow = true }
  elseif walls == "sphere" then
    shapes[1] = m.ground:sphere{ radius = 1, center = { 0, 0, 1 }, hollow = true }
  elseif walls == "cylinder" then
    shapes[1] = m.ground:cylinder{ radius = 0.3, length = 4, center = { 0, 0, 2 }, hollow = true }
  end
  for i = 1, whole(random, 2, 3) do
    local options = any_pose(random, { random(-0.05, 0.05), random(-0.05, 0.05), 0.4 * i - 0.18 })
    options.mass = 10 ^ random(-0.5, 0.5)
    local _, shape, own = solids.any(m, random, pick(random, solids.kinds), options)
    shapes[#shapes + 1] = shape
    for _, height in ipairs(own) do
      heights[#heights + 1] = height
    end
  end
  m:contacts(law(random, shapes))
  return settle(m, 1.2, heights, step)
end

-- A solid is thrown on a table, a pillar or a log, and may fall off it.
function families.ledge(random, step)
  local m, floor = contact.room(3)
  local axis = pick(random, { false, { 0, 0, 1 }, { 1, 0, 0 } })
  local stand = axis and m.ground:cylinder{ radius = 0.2, length = 0.4, axis = axis }
    or m.ground:box{ width = 0.4, height = 0.4, depth = 0.4 }
  local options = any_pose(random, { random(-0.2, 0.2), random(-0.2, 0.2), 0.41 })
  options.orientation = pick(random, { options.orientation, { 1, 0, 0, 0 }, { 1, 1, 0, 0 } })
  options.velocity = { pick(random, { 0, random(-1, 1) }), 0, 0 }
  local body, shape, heights = solids.any(m, random, pick(random, solids.kinds), options)
  m:contacts(law(random, { floor, stand, shape }))
  local beside = (axis and axis[3] == 1 and lg.hypot(body.x, body.y) or lg.abs(body.x)) - 0.2
  local above = (axis and axis[1] == 1 and lg.hypot(body.y, body.z) or body.z) - 0.2
  heights[#heights + 1] = lg.max(lg.max(beside, above), lg.abs(body.y) - 0.2)
  return settle(m, 1.2, heights, step)
end

-- A tower of boxes and drums, often alike and in line, on a slope or with one of them kicked.
function families.tower(random, step)
  local m, floor = contact.room(3)
  m:set_gravity{ pick(random, { 0, random(0, 4) }), pick(random, { 0, random(0, 2) }), -g }
  local shapes, heights, top = { floor }, {}, 0
  for i = 1, whole(random, 2, 4) do
    local width, height = pick(random, { 0.4, 0.4, random(0.3, 0.5) }), random(0.1, 0.2)
    local options = {
      position = { pick(random, { 0, random(-0.1, 0.1) }), 0, top + height / 2 },
      orientation = lg.rotation({ 0, 0, 1 }, pick(random, { 0, 0, random(0, 1), 1e-4 })),
      velocity = { pick(random, { 0, 0, 0, 1 }), 0, 0 },
      angular_velocity = { 0, 0, pick(random, { 0, 0, 0, 5 }) },
    }
    local body, shape
    if random(0, 1) < 0.7 then
      body, shape = solids.box(m, { width, 0.4, height }, options)
    else
      body, shape = solids.cylinder(m, width / 2, height, options)
    end
    shapes[i + 1], heights[i], top = shape, body.z - height / 2, top + height
  end
  m:contacts(law(random, shapes))
  return settle(m, 1, heights, step)
end

-- A rod slides on one end, with friction enough to jam it.
function families.chalk(random, step)
  local m, floor = contact.room(2)
  local angle = random(0.3, 1.4)
  local place = { 0, math.sin(angle) / 2 + 0.01 * math.cos(angle) }
  local body, shape = contact.box(m, 1, 0.02, place, { angle = angle,
                                                       velocity = { random(-4, 4), 0 } })
  local heights = {}
  corner_heights(heights, body, 1, 0.02)
  m:contact{ shape, floor, restitution = pick(random, { 0, 0.3 }), friction = random(0.8, 3) }
  return settle(m, 1.5, heights, step)
end

-- A chain of bars falls against stops in its hinges, which may have dry friction.
function families.stops(random, step)
  local m = lg.model{ gravity = { 0, -g } }
  local hook, before, heights = { 0, 0 }, 0, {}
  local restitution, dry = pick(random, { 0, random(0, 0.7) }), pick(random, { 0, random(0, 1) })
  for i = 1, whole(random, 2, 4) do
    local body, foot, tip = bar(m, lg.vec(i - 1, 0), { i, 0 })
    m:revolute{ hook, foot }
    for side = -1, 1, 2 do
      heights[#heights + 1] = random(0.2, 1.2) + side * (body.angle - before)
      m:impact{ gap = heights[#heights], restitution = restitution }
    end
    if dry > 0 then
      m:friction{ lg.ddt(body.angle - before), limit = dry }
    end
    hook, before = tip, body.angle
  end
  return settle(m, 2.5, heights, step)
end

-- Two hinged boxes fall on a floor.
function families.hinged_boxes(random, step)
  local m, floor = contact.room(2)
  local bend, heights = pick(random, { 0, random(-1, 1) }), {}
  local first, a = contact.box(m, 0.5, 0.1, { -0.25, 0.6 })
  local second, b = contact.box(m, 0.5, 0.1, { 0.25 * math.cos(bend), 0.6 + 0.25 * math.sin(bend) },
                                { angle = bend })
  m:revolute{ first:point{ 0.25, 0 }, second:point{ -0.25, 0 } }
  corner_heights(heights, first, 0.5, 0.1)
  m:contact(law(random, { a, floor }))
  corner_heights(heights, second, 0.5, 0.1)
  m:contact(law(random, { b, floor }))
  return settle(m, 1.5, heights, step)
end

-- A branching figure of hinged boxes falls on a floor.
function families.puppet(random, step)
  local m, floor = contact.room(2)
  local joints, heights, surface = {}, {}, law(random, {})
  for i = 1, whole(random, 3, 6) do
    local parent = joints[whole(random, 1, math.max(1, i - 1))]
    local from, angle = parent and m:value(parent) or lg.vec(0, 1.9), random(-3, 3)
    local body, foot, tip = bar(m, from, from + 0.3 * lg.vec(math.cos(angle), math.sin(angle)))
    if parent then
      m:revolute{ parent, foot }
    end
    m:contact{ body:box{ width = 0.3, height = 0.05 }, floor,
               restitution = surface.restitution, friction = surface.friction }
    corner_heights(heights, body, 0.3, 0.05)
    joints[i] = tip
  end
  return settle(m, 2.5, heights, step)
end

-- A heavy ram on a spring shoves a row of boxes, some of which touch at the start.
function families.ram(random, step)
  local m, floor = contact.room(2)
  local ram = m:body{ mass = 20, inertia = 1, position = { -0.1, random(0.06, 0.18) } }
  m:prismatic{ m:value(ram.position), ram, axis = { 1, 0 } }
  m:potential(random(50, 400) * (ram.x - 0.4) ^ 2 / 2)
  local shapes, heights, left = { floor, ram:box{ width = 0.2, height = 0.1 } }, {}, 0
  for _ = 1, whole(random, 1, 3) do
    local width, height = random(0.1, 0.3), random(0.25, 0.5)
    left = left + pick(random, { 0, random(0, 0.1) }) + width
    local body, shape = contact.box(m, width, height, { left - width / 2, height / 2 })
    shapes[#shapes + 1] = shape
    corner_heights(heights, body, width, height)
  end
  m:contacts(law(random, shapes))
  return settle(m, 2, heights, step)
end

-- A particle bounces and slides over a terrain of straight or smooth pieces.
function families.terrain(random, step)
  local m, xs, ys = lg.model{ gravity = { 0, -g } }, lg.linspace(-3, 3, 9), {}
  for i, x in ipairs(xs) do
    ys[i] = 0.15 * x ^ 2 + random(0, 0.3)
  end
  local ground, x = pick(random, { lg.interpolate, lg.spline })(xs, ys), random(-2, 2)
  local bead = m:particle{ mass = 1, position = { x, ground(x) + pick(random, { 0, 0.2 }) } }
  local gap = bead.y - ground(bead.x)
  m:impact{ gap = gap, restitution = pick(random, { 0, random(0, 0.6) }) }
  return settle(m, 4, { gap }, step)
end

-- `scenes.run("heap", 3)`; with a `step`, a scene with contact runs under `moreau`.
local scenes = { bar = bar }

function scenes.run(family, seed, step)
  return families[family](contact.random(seed), step)
end

return scenes
