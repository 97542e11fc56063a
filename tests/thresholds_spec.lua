-- Cases that fail if one threshold or retry of stepping, searching or contact is taken out.
local lg = require "lagrange"
local contact = require "tests.support.contact"
local scenes = require "tests.support.scenes"
local support = require "tests.support"

local slider = require("tests.support.mechanics").slider

local function oscillator(omega)
  local m, x, v = slider(1, 0)
  m:potential((omega * x) ^ 2 / 2)
  return m, x, v
end

local function pendulum()
  local m = lg.model{ gravity = { 0, -contact.g } }
  local bob = m:particle{ mass = 1, position = { 0.6, -0.8 } }
  return m, bob, m:rod{ { 0, 0 }, bob }
end

local function attempts(run)
  return run.stats.steps + run.stats.rejected
end

-- The mean of cos^2n, which is C(2n, n) / 4^n.
local function mean_cosine_power(n)
  local mean = 1
  for k = 1, n do
    mean = mean * (2 * k - 1) / (2 * k)
  end
  return mean
end

describe("a step of dop853 is seldom refused", function()
  local function refused(m, duration, tolerance)
    local integrator = lg.integrator.dop853{ tolerance = tolerance }
    local run = m:run{ duration = duration, integrator = integrator }
    return run.stats.rejected / attempts(run)
  end

  it("where its error estimate dips, as in a wide swing", function()
    local m, x = slider(2.5, 0)
    m:potential(-lg.cos(x))
    assert.is_true(refused(m, 200, 1e-8) < 0.03)
  end)

  it("where the motion quickens, as toward a comet's perihelion", function()
    local m = lg.model()
    local comet = m:particle{ mass = 1, position = { 0.1, 0 }, velocity = { 0, math.sqrt(19) } }
    m:potential(-1 / comet.position:norm())
    assert.is_true(refused(m, 100, 1e-8) < 0.08)
  end)

  it("where stability limits it", function()
    local m, x, v = oscillator(1)
    m:force(x, 100 * (1 - x ^ 2) * v)
    assert.is_true(refused(m, 200, 1e-6) < 0.03)
  end)
end)

describe("a step", function()
  -- The safety factor goes from 0.8 to 0.9.
  it("grows where none has been refused for long", function()
    local run = oscillator(1):run{ duration = 10 }
    local early = run.stats.steps / 10
    assert.is_true(oscillator(1):run{ duration = 2000 }.stats.steps / 2000 < 0.9 * early)
  end)

  it("is not kept short by the rounding of a uniform motion that came before", function()
    local m, x = slider(0, 1)
    m:potential(lg.max(lg.abs(x) - 10, 0) ^ 2 * 50)
    local run = m:run{ duration = 1000, integrator = lg.integrator.dop853{ tolerance = 1e-6 } }
    assert.is_true(attempts(run) < 1200)
  end)

  it("does not grow past a force that is yet to set in", function()
    local m, x, v = slider(0, 1)
    m:force(x, lg.cos(math.pi * (m.time - 47) / 100) ^ 4000)
    assert.near(1 + 100 * mean_cosine_power(2000), m:run{ duration = 90 }:final(v), 1e-7)
  end)

  it("starts at the motion's own time scale, however long the run", function()
    local m, x = oscillator(1)
    m:event{ when = x, action = "stop" }
    assert.is_true(m:run{ duration = 1e12 }.stats.rejected <= 2)
  end)

  it("starts longer than the rounding of the time", function()
    local m = lg.model()
    local s = m:state{ value = 1e-200 }
    m:rate(s, 1)
    assert.near(1, m:run{ start = 1, duration = 1 }:final(s), 1e-12)
  end)

  it("leaves no sliver where the grid, the clocks and the end differ by a rounding", function()
    local function steps(step, duration, ...)
      local m = oscillator(1)
      for _, period in ipairs { ... } do
        m:event{ every = period }
      end
      return m:run{ duration = duration, integrator = lg.integrator.rk4{ step = step } }.stats.steps
    end
    assert.equal(3, steps(0.3, 0.9))
    assert.equal(3, steps(0.3, 0.9, 0.3))
    assert.equal(30, steps(0.1, 3, 0.3))
    assert.equal(30, steps(0.1, 3, 0.1, 0.3))
  end)

  it("goes back to its length after it was shortened to land on a tick", function()
    local m = oscillator(1)
    m:event{ every = 0.1 }
    m:event{ every = 0.1 + 1e-9 }
    assert.is_true(attempts(m:run{ duration = 10 }) < 220)
  end)

  it("passes a smooth edge that is narrower than the time can resolve", function()
    local m, x, v = slider(0, 1)
    m:force(x, 1 + lg.tanh(1e30 * (m.time - 1 / 3)))
    assert.near(1 + 4 / 3, m:run{ duration = 1 }:final(v), 1e-8)
  end)

  it("is not refused for the relative error of a motion that starts as t^30", function()
    local m, x, v = slider(0, 0)
    m:force(x, 31 * m.time ^ 30)
    local s = m:state{ value = 0 }
    m:rate(s, 31 * m.time ^ 30)
    local run = m:run{ duration = 1 }
    contact.near({ 1, 1 }, contact.read(run, { v, s }), 1e-9)
    assert.is_true(attempts(run) < 600, attempts(run))
  end)

  it("is not refused for a state whose rate is only rounding", function()
    local m, bob, rod = pendulum()
    local work = m:state{ value = 0 }
    local x, y = bob.x, bob.y
    m:rate(work, rod.tension * ((x + y) ^ 2 - x * x - y * y - 2 * x * y))
    local run = m:run{ duration = 1 }
    assert.near(0, run:final(work), 1e-12)
    assert.is_true(attempts(run) < 200, attempts(run))
  end)
end)

describe("a run that would never end", function()
  it("is refused if its steps are too short", function()
    support.raises(function() oscillator(1e20):run{ duration = 1 } end, "shrunk to nothing")
  end)

  it("is refused if its impacts are too close, though t is near zero", function()
    local m, x = slider(0, 1e20)
    m:impact{ gap = 1 - x }
    m:impact{ gap = 1 + x }
    support.raises(function() m:run{ duration = 1 } end, "without end")
  end)

  it("is refused if an impact's action causes the same impact", function()
    local m, x, v = slider(1, -1)
    m:impact{ gap = x, action = { set = { [v] = -1 } }, name = "wall" }
    support.raises(function() m:run{ duration = 2 } end, "'wall'", "without end")
  end)
end)

describe("an event", function()
  it("fires though a clock's action falls just before its crossing", function()
    for _, early in ipairs { 0, 2e-16, 4e-16, 1e-15 } do
      local m, x = slider(0, 1)
      local count = m:parameter{ value = 0 }
      m:event{ every = 1 - early, action = { set = { [count] = count + 1 } } }
      local crossing = m:event{ when = x - 1 }
      assert.equal(1, #m:run{ duration = 1.5 }:series(x, { at = crossing }))
    end
  end)

  it("fires once a crossing, though its action has the state projected", function()
    local m, bob = pendulum()
    local count = m:parameter{ value = 0 }
    m:event{ when = bob.x - 0.3, action = { set = { [count] = count + 1 } } }
    -- The period is 2.059 s, and the first crossing is at 0.34 s.
    local loose = lg.integrator.dop853{ tolerance = 1e-5 }
    assert.equal(49, m:run{ duration = 50, integrator = loose }:final(count))
  end)

  it("fires together with another whose condition differs by a rounding", function()
    for k = 1, 20 do
      local m, x = oscillator(1)
      m:event{ when = x - k / 30, action = "stop" }
      m:event{ when = 7 * x - 7 * k / 30, action = "stop" }
      assert.equal(2, #m:run{ duration = 2 }.events)
    end
  end)

  it("does not fire on terms that cancel", function()
    local m, x = oscillator(1)
    m:event{ when = (x + 1) ^ 2 - x * x - 2 * x - 1 }
    assert.equal(0, #m:run{ duration = 1000 }.events)
  end)

  it("ends its search where intervals cannot show it clear #many", function()
    local m, x = oscillator(1)
    m:event{ when = (x + 1) ^ 2 - x * x - 2 * x - 1 + 1e-13 }
    m:event{ when = lg.sin(1e9 * x) - lg.sin(1e9 * x + 1e-3) + 0.01 }
    assert.equal(0, #m:run{ duration = 0.1 }.events)
  end)

  it("ends its search where samples cannot show it clear #many", function()
    local m, _, v = oscillator(1)
    m:event{ when = 1.5 + lg.sin(1e12 * lg.ddt(v)) }
    assert.equal(0, #m:run{ duration = 0.1 }.events)
  end)

  it("on an acceleration finds a dip that lies between its samples", function()
    for _, width in ipairs { 0.05, 0.1, 0.2 } do
      for k = 1, 20 do
        local m, _, v = oscillator(1)
        m:event{ when = 1 - 1.001 / (1 + ((lg.ddt(v) + k / 30) / width) ^ 2) }
        assert.equal(2, #m:run{ duration = 2, integrator = lg.integrator.rk4{ step = 0.5 } }.events)
      end
    end
  end)

  it("does not fire on the rounding of a long chain's reactions", function()
    local m, rods = lg.model{ gravity = { 0, -contact.g } }, {}
    local last = m:particle{ mass = 1, position = { 0, 0 }, velocity = { 0, 1 } }
    m:constraint(last.y - lg.sin(m.time))
    for i = 1, 200 do
      local bob = m:particle{ mass = 1, position = { 0, -i * 0.1 } }
      rods[i], last = m:rod{ last, bob }, bob
    end
    m:event{ when = rods[1].tension - 2 * rods[101].tension }
    assert.equal(0, #m:run{ duration = 1 }.events)
  end)
end)

describe("a start", function()
  it("is corrected if it is off by the digits that a script gives", function()
    local m, x = slider(1 + 1e-8, 0)
    m:constraint(x - 1)
    assert.near(1, m:run{ duration = 1 }:at(0, x), 1e-14)
  end)

  it("at rest suits a driver whose rate is zero only to rounding", function()
    local m, x = slider(-1, 0)
    m:constraint(x - lg.cos(m.time + math.pi))
    assert.near(-math.cos(1), m:run{ duration = 1 }:final(x), 1e-9)
  end)
end)

describe("a gap", function()
  local function dropped(height, restitution)
    local m, x, v = slider(height, 0)
    m:potential(x)
    return m, x, v, m:impact{ gap = x, restitution = restitution }
  end

  it("comes to rest at the finest tolerance", function()
    local m, floor = contact.room(2)
    local box, shape = contact.box(m, 0.4, 0.2, { 0, 0.5 }, { angle = 0.3 })
    m:contact{ shape, floor, restitution = 0.5, friction = 0.5 }
    local run = m:run{ duration = 3, integrator = lg.integrator.dop853{ tolerance = 1e-16 } }
    assert.near(0.1, run:final(box.y), 1e-11)
  end)

  it("keeps a small clearance at a loose tolerance", function()
    local m, x = dropped(1, 0)
    m:impact{ gap = x + 1e-5, name = "below" }
    local run = m:run{ duration = 3, integrator = lg.integrator.dop853{ tolerance = 1e-3 } }
    assert.near(0, run:final(x), 1e-8)
    assert.near(0, run:final(m:find("below").force), 1e-8)
  end)

  it("forgives an action that sets it a little below zero", function()
    local m, x = dropped(1, 0)
    m:event{ when = m.time - 0.5, action = { set = { [x] = -1e-5 } } }
    assert.near(0, m:run{ duration = 1 }:final(x), 1e-9)
  end)

  it("far from the origin is closed within its own rounding", function()
    local m = lg.model{ gravity = { 0, -contact.g } }
    local bob = m:particle{ mass = 1, position = { 1e8, 1e8 + 1 } }
    m:rod{ { 1e8 + 1, 1e8 + 1 }, bob }
    local stop = m:impact{ gap = bob.y - (1e8 + 0.4), restitution = 0.5 }
    assert.near(contact.g, m:run{ duration = 3 }:final(stop.force), 1e-5)
  end)

  it("that would gain energy in a rough impact loses none", function()
    -- A slender rod strikes nearly flat, and its slip reverses.
    local m = lg.model()
    local rod = m:body{ mass = 1, inertia = 1 / 12, position = { 0, 0.5 }, angle = 0.9,
                        velocity = { 0.5, -1 } }
    local tip = rod:point{ -0.5, 0 }
    m:impact{ gap = tip.y, slip = lg.ddt(tip.x), friction = 2, restitution = 1, action = "stop" }
    assert.near(0.625, m:run{ duration = 1 }:final(m:energy()), 1e-10)
  end)
end)

describe("a run near the limits of rounding or of its solvers", function()
  it("takes long steps where their errors can be measured", function()
    local m, x = oscillator(1)
    local run = m:run{ duration = 6, integrator = lg.integrator.dop853{ tolerance = 1e-5 } }
    assert.near(math.cos(6), run:final(x), 1e-4)
    assert.is_true(attempts(run) < 12)
  end)

  it("finds no event in the rounding of a constant reaction", function()
    local m, last, rod = lg.model(), { 0, 0 }, nil
    for i = 1, 12 do
      local bead = m:particle{ mass = 3 ^ (i % 5), position = { i, 0 }, velocity = { 0, i } }
      last, rod = bead, m:rod{ last, bead }
    end
    m:event{ when = rod.tension - 9 * 12 }
    local run = m:run{ duration = 3, integrator = lg.integrator.dop853{ tolerance = 1e-14 } }
    assert.equal(0, #run.events)
  end)

  it("brings a box to rest at the finest tolerance", function()
    local m, floor = contact.room(2)
    local body, shape = contact.box(m, 0.4, 0.2, { 0, 0.5 }, { angle = 0.3 })
    local upper, top = contact.box(m, 0.2, 0.2, { 0, 1 })
    m:contacts{ shape, top, floor, restitution = 0.3, friction = 0.6 }
    local run = m:run{ duration = 3, integrator = lg.integrator.dop853{ tolerance = 1e-15 } }
    assert.near(0.1, run:final(body.y), 1e-10)
    assert.near(0, run:final(upper.velocity.y), 1e-10)
    assert.is_true(attempts(run) < 280)
  end)

  it("closes a gap whose terms are far larger than the model", function()
    local m, x = slider(1, 0)
    m:force(x, -2)
    local far = m:parameter{ value = 1e9 }
    local gap = lg.sqrt((x + far) ^ 2 + 1) - lg.sqrt(far ^ 2 + 1)
    local stop = m:impact{ gap = gap, restitution = 0.5 }
    assert.near(2, m:run{ duration = 4 }:final(stop.force), 1e-6)
  end)

  it("refuses rolling constraints that come to contradict each other", function()
    local m, _, v = slider(0, 1)
    m:constraint(v - 1)
    m:constraint(v - 1 - m.time ^ 4)
    support.raises(function() m:run{ duration = 1 } end, "cannot be met")
  end)

  it("is right or refuses, under a constraint that is an identity", function()
    local m, x = oscillator(1)
    m:constraint(lg.sin(3 * x) - 3 * lg.sin(x) + 4 * lg.sin(x) ^ 3)
    local passed, run = pcall(m.run, m, { duration = 3 })
    assert.is_true(not passed or math.abs(run:final(x) - math.cos(3)) < 1e-8)
  end)

  it("does not step over a bump after a long calm", function()
    for at = 17, 83, 6 do
      local m = lg.model()
      local area = m:state{ value = 1 }
      m:rate(area, (1 + ((m.time - at) / 4) ^ 2) ^ -40)
      local exact = 4 * math.pi * mean_cosine_power(39) -- by t = at + 4 tan(u)
      assert.near(1 + exact, m:run{ duration = 100 }:final(area), 1e-6)
    end
  end)

  it("passes a blow down a long cradle #slow", function()
    local m, balls = lg.model(), {}
    for i = 1, 600 do
      balls[i] = m:coordinate{ value = i, rate = i == 1 and 1 or 0 }
      m:lagrangian(lg.ddt(balls[i]) ^ 2 / 2)
      if i > 1 then
        m:impact{ gap = balls[i] - balls[i - 1] - 1, restitution = 1 }
      end
    end
    assert.near(1, m:run{ duration = 0.1, samples = 2 }:final(lg.ddt(balls[600])), 1e-12)
  end)

  it("has no friction where the joints already hold the point", function()
    for _, slope in ipairs { 0.3, 0.7, 1.1 } do
      local m, c, s = lg.model{ gravity = { 0, -contact.g } }, math.cos(slope), math.sin(slope)
      local bead = m:particle{ mass = 3, position = { 0, 0 } }
      m:constraint(c * bead.y - s * bead.x)
      local brake = m:friction{ lg.ddt(7 * c * bead.y - 7 * s * bead.x), limit = 2 }
      local run = m:run{ duration = 1 }
      assert.near(-contact.g * s * s / 2, run:final(bead.y), 1e-9)
      assert.near(0, run:final(brake.force), 1e-9)
    end
  end)

  it("takes no length from the rounding of forces that cancel", function()
    local m, mass, stiffness = lg.model(), 1.3860336195146823, 108.18238529757707
    local x, weight = m:coordinate{}, mass * contact.g
    local spring = stiffness * (x + weight / stiffness) ^ 2 / 2
    m:lagrangian(mass * lg.ddt(x) ^ 2 / 2 - spring + weight * x)
    m:force(x, 20 * lg.max(m.time - 1, 0))
    m:impact{ gap = 0.01 - x, restitution = 0 }
    m:friction{ lg.ddt(x), limit = 0.3 }
    local run = m:run{ duration = 5, integrator = lg.integrator.radau{ tolerance = 1e-4 } }
    assert.near(0.01, run:final(x), 1e-9)
    assert.is_true(attempts(run) < 200)
  end)

  it("pushes the top box off its place on a pyramid", function()
    local m, floor = contact.room(2)
    local shapes, side, top = { floor, friction = 0.3, restitution = 0 }, 0.3, nil
    for row = 1, 3 do
      for k = 0, 3 - row do
        local place = { side * (k - (3 - row) / 2), side * (row - 0.5) }
        top, shapes[#shapes + 1] = contact.box(m, side, side, place)
      end
    end
    m:contacts(shapes)
    m:force(top.x, 6 * m.time)
    local run = m:run{ duration = 0.8 }
    -- It slips once 6 t = 0.3 g, and from then on its jerk is 6.
    assert.near((0.8 - 0.05 * contact.g) ^ 3, run:final(top.x), 1e-8)
    assert.is_true(attempts(run) < 4000, attempts(run))
  end)

  it("holds a pyramid of boxes under moreau", function()
    local m, floor = contact.room(2)
    local shapes, top = { floor, friction = 0.5 }, nil
    for row = 1, 6 do
      for i = row, 6 do
        top, shapes[#shapes + 1] = contact.box(m, 0.9, 0.5, { i - row / 2, 0.5 * row - 0.25 })
      end
    end
    m:contacts(shapes)
    local run = m:run{ duration = 0.5, integrator = lg.integrator.moreau{ step = 0.005 } }
    assert.near(0, run:drift(top.y), 2e-3)
  end)
end)

-- Each scene checks its own invariants. Without the rule, it breaks one or needs more attempts.
-- A name in capitals is a constant of src/sim, src/dynamics or src/contact.
describe("a search for an equilibrium", function()
  it("needs BLOCKED to settle a pile of boxes", function()
    local m = lg.model{ gravity = { 0, -9.81 } }
    local shapes = { m.ground:box{ width = 10, height = 1, center = { 0, -0.5 } }, friction = 0.5 }
    for i, box in ipairs{ { 0.789, -0.024, -0.733 }, { 0.75, 0.141, -0.701 },
                          { 1.314, 0.096, -0.921 }, { 0.677, 0.089, -0.168 } } do
      local body = m:body{ mass = box[1], inertia = 0.02, position = { box[2], 0.5 * i },
                           angle = box[3] }
      shapes[i + 1] = body:box{ width = 0.3, height = 0.2 }
    end
    m:contacts(shapes)
    m:equilibrium()
    contact.near(0, m:run{ duration = 0.1 }:final(m:kinetic_energy()), 1e-16)
  end)

  it("holds the unloaded contacts that block its step, to settle a pile of boxes", function()
    for _, seed in ipairs{ 52, 164 } do
      local random, m, floor = contact.random(seed), contact.room(2)
      local shapes = { floor, friction = 0.5 }
      for i = 1, 3 do
        shapes[i + 1] = select(2, contact.box(m, 0.3, 0.2, { random(-0.2, 0.2), 0.5 * i },
                                              { angle = random(-1, 1) }))
      end
      m:contacts(shapes)
      m:equilibrium()
      local run = m:run{ duration = 0.1 }
      contact.near(0, run:final(m:kinetic_energy()), 1e-16)
    end
  end)
end)

describe("a random scene", function()
  for _, case in ipairs {
    { "sizes are not taken from a trial near a singular position", "coupling_rod", 74 },
    { "the step after a stop is shortened", "hinged_boxes", 20 },
    { "LG_NEAR_SINGULAR, and the filtered error's cap", "driven_parallelograms", 1, within = 70 },
    { "STAGE_RISE", "driven_parallelograms", 5, within = 250 },
    { "OFF_TOLERANCES", "parallelograms", 81, within = 130 },
    { "JAM_STEPS", "parallelograms", 43 },
    { "JAM_TRAVEL, and no check of a path from a damped start", "driven_parallelograms", 380 },
    { "a step is retaken with the rows of its end", "parallelograms", 20 },
    { "the path is checked against the constraints", "driven_parallelograms", 224 },
    { "FARTHEST, and retries that alternate", "coupling_rod", 38 },
    { "a jam stays at one singular position", "driven_parallelograms", 399 },
    { "a fixed step from a singular position keeps its grid", "parallelograms", 155 },
    { "the projection of velocities is refined", "driven_parallelograms", 229 },
    { "DRIFT", "coupling_rod", 126 },
    { "redundant rows keep the error of rounded geometry", "coupling_rod", 190, within = 255 },
    { "jitter grows with the contacts, and moves the positions", "stack", 14, within = 40 },
    { "gaps that close slowly come to rest", "heap", 58, within = 1500 },
    { "STOPPED", "hinged_boxes", 5, within = 500 },
    { "AT_BOUND", "stack", 107, within = 100 },
    { "an acceleration is zero within a tolerance", "stack", 51, within = 100 },
    { "modes that contradict their forces are corrected", "crate", 37, within = 150 },
    { "LEAST_NORM_AT", "heap", 177, within = 700 },
    { "a slide that turns takes a new heading", "crate", 55, within = 220 },
    { "SMOOTH", "terrain", 4, within = 300 },
    { "RECOVERY", "stops", 23, step = 0.002 },
    { "a gap of the script's has a slop", "stops", 26, step = 0.002 },
    { "a lasting contact is no impact", "stops", 47, step = 0.002 },
  } do
    it("needs this: " .. case[1], function()
      local run = scenes.run(case[2], case[3], case.step)
      assert.is_true(attempts(run) <= (case.within or 4000), attempts(run) .. " attempts")
    end)
  end

  it("that cannot leave its start does not creep on by ever shorter steps", function()
    local passed, message = pcall(scenes.run, "driven_parallelograms", 392)
    assert.is_true(passed or message:find("at t = 0:", 1, true) ~= nil, message)
  end)
end)
