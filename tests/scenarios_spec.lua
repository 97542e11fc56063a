-- The five scenarios, against closed forms, invariants and orders of convergence.
local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"
local motions = require "tests.support.motions"
local support = require "tests.support"
local near, worst = mechanics.near, mechanics.worst

local g = 9.81
local precise = lg.integrator.dop853{ tolerance = 1e-12 }

describe("a bead on a wire", function()
  local function bead_on(track, x)
    local m = lg.model{ gravity = { 0, -g } }
    local bead = m:particle{ mass = 0.4, position = { x, track(x) } }
    return m, bead, m:constraint(bead.y - track(bead.x))
  end

  it("presses on a circle with m g (3 cos(angle) - 2 cos(release))", function()
    local m, bead, wire = bead_on(function(x) return -lg.sqrt(4 - x^2) end, 1.2)
    local run = m:run{ duration = 6, integrator = precise }
    local normal = 0.4 * g * (3 * -bead.y / 2 - 2 * 0.8)
    near(0, worst(run, wire:force(bead) + normal * bead.position / 2), 1e-9)
  end)

  it("reaches the foot of a cycloid in the same time from any height", function()
    -- Along the arc s from the foot, y = s^2 / 8, so omega^2 = g / 4.
    for _, start in ipairs{ 0.3, 1.4, 2.6 } do
      local m = lg.model{ gravity = { 0, -g } }
      local function cycloid(u) return { u + lg.sin(u), 1 - lg.cos(u) } end
      local bead = m:particle{ mass = 1, position = cycloid(start) }
      m:on_curve{ bead, curve = cycloid, start = start }
      near(0, m:run{ duration = math.pi / math.sqrt(g) }:final(bead.x), 1e-8)
    end
  end)

  it("keeps its energy and stays on the wire, but drifts off without projection", function()
    local m, _, wire = bead_on(function(x) return x^2 / 3 + lg.sin(3 * x) / 4 end, 2.5)
    local run = m:run{ duration = 8, integrator = precise }
    near(0, run:drift(m:energy()), 1e-9)
    local function residual(project)
      local method = lg.integrator.rk4{ step = 0.005, project = project }
      return m:run{ duration = 8, integrator = method }:final(wire.residual)
    end
    near(0, residual(true), 1e-14)
    assert.is_true(residual(false) > 1e-8)
  end)
end)

describe("a pendulum of several links", function()
  -- Unit masses on unit links. Each form returns its model and the masses' places.
  local function in_angles(angles)
    local m, places, place = lg.model(), {}, lg.vec(0, 0)
    for i, angle in ipairs(angles) do
      local theta = m:coordinate{ value = angle }
      place = place + lg.vec(lg.sin(theta), -lg.cos(theta))
      m:lagrangian(lg.ddt(place):dot(lg.ddt(place)) / 2 - g * place.y)
      places[i] = place
    end
    return m, places
  end

  local function of_rods(angles)
    local m, places, place = lg.model{ gravity = { 0, -g } }, {}, lg.vec(0, 0)
    for i, angle in ipairs(angles) do
      place = place + { math.sin(angle), -math.cos(angle) }
      places[i] = m:particle{ mass = 1, position = place }.position
      m:rod{ places[i - 1] or m.ground, places[i] }
    end
    return m, places
  end

  local function fan(count)
    local angles = {}
    for i = 1, count do
      angles[i] = 0.2 + 0.5 * i / count
    end
    return angles
  end

  it("of one link has the period that the arithmetic-geometric mean gives", function()
    for _, form in ipairs{ in_angles, of_rods } do
      local m, places = form{ 2 }
      local run = m:run{ duration = 1.25 * motions.period(1, g, 2), integrator = precise }
      near({ 0, -1 }, run:final(places[1]), 1e-10)
    end
  end)

  it("moves alike in both forms, and loses what its damping takes", function()
    for _, count in ipairs{ 2, 5, 12 } do
      local tips = {}
      for k, form in ipairs{ in_angles, of_rods } do
        local m, places = form(fan(count))
        local power = 0
        for _, place in ipairs(places) do
          power = power + 0.3 * lg.ddt(place):dot(lg.ddt(place))
        end
        m:dissipation(power / 2)
        local heat = m:state{}
        m:rate(heat, power)
        local run = m:run{ duration = 2, integrator = precise, samples = 21, native = false }
        near(0, run:drift(m:energy() + heat), 1e-8)
        tips[k] = run:final(places[count])
      end
      near(tips[1], tips[2], 1e-9)
    end
  end)

  it("of 200 links keeps its energy #slow", function()
    local m = of_rods(fan(200))
    local run = m:run{ duration = 1, samples = 5, native = false }
    near(0, run:drift(m:energy()) / run:final(m:kinetic_energy()), 1e-7)
  end)

  it("gives the same bits on the tape and in machine code, even in chaos", function()
    for _, form in ipairs{ in_angles, of_rods } do
      local m, places = form{ 3, 2 }
      local tape = m:run{ duration = 20, native = false }
      local native = m:run{ duration = 20, native = true }
      assert.same({ false, true }, { tape.stats.native, native.stats.native })
      assert.same(tape:series(places[2].x), native:series(places[2].x))
    end
  end)

  it("runs on the tape where there is no compiler", function()
    local output = support.script([[
      local lg = require "lagrange"
      local m = lg.model()
      local x = m:coordinate{ value = 1 }
      m:lagrangian(lg.ddt(x)^2 - 9 * x^2)
      local run = m:run{ duration = 1e5, samples = 2 }
      print(run.stats.native, math.abs(run:at(2, x) - math.cos(6)) < 1e-8)
      print(pcall(m.run, m, { duration = 1, native = true }))
    ]], "LAGRANGE_CC=/nowhere/cc")
    assert.matches("false\ttrue\nfalse\t.*compiler", output)
    assert.matches("warning: script.lua:5: [^\n]*slower interpreter[^\n]*/nowhere/cc", output)
  end)
end)

describe("a driven rod", function()
  it("has the reactions that Newton's and Euler's equations ask for", function()
    local mass, l, omega = 1.7, 0.45, -4
    local m = lg.model{ gravity = { 0, -g } }
    local rod, pivot = mechanics.bar(m, mass, { 0, 0 }, { 2 * l, 0 })
    local pin = m:revolute{ m.ground, pivot }
    local driver = m:constraint(rod.angle - omega * m.time)
    local run = m:run{ duration = 3 }
    local along = lg.vec(lg.cos(omega * m.time), lg.sin(omega * m.time))
    local weight, inward = mass * g, mass * l * omega^2
    for _, miss in ipairs{
      pin:force(rod) - (lg.vec(0, weight) - inward * along),
      pin:force(rod, rod) - { weight * along.y - inward, weight * along.x },
      pin:force(rod) + pin:force(m.ground),
      pin:torque(pivot),
      driver:force(rod),
      driver:torque(pivot) - weight * l * along.x,
      driver.multiplier - weight * l * along.x,
    } do
      near(0, worst(run, miss), 1e-9)
    end
  end)
end)

describe("a jack in a box", function()
  local function jack_in_box(velocity, spin)
    local m = lg.model{ gravity = { 0, -g } }
    local box = m:body{ mass = 6, inertia = 5, angular_velocity = spin }
    local jack = m:body{ mass = 2, inertia = 0.09, velocity = velocity }
    m:force(box, { 0, 8 * g })
    local ways = { { 1, 0 }, { 0, 1 }, { -1, 0 }, { 0, -1 } }
    for i, tip in ipairs(ways) do
      for j, wall in ipairs(ways) do
        local inside = box:to_local(jack:point(0.3 * lg.vec(tip)))
        m:impact{ name = "tip" .. i .. "wall" .. j, gap = 1 - inside:dot(wall) }
      end
    end
    return m, box
  end

  it("first hits head-on, at the time and with the impulse of two masses", function()
    local closing = g + g / 3 -- the box rises at g / 3
    local time = math.sqrt(2 * 0.7 / closing)
    local hit = jack_in_box():run{ duration = 0.5 }.impacts[1]
    assert.equal("tip4wall4", hit.impact.name)
    near({ time, 2 * (6 * 2 / 8) * closing * time }, { hit.time, hit.impulse }, 1e-9)
  end)

  it("keeps its energy and momentum, and every impulse pushes at a closed gap", function()
    local m, box = jack_in_box({ 1.1, 0.4 }, 0.8)
    local run = m:run{ duration = 10, integrator = precise }
    assert.is_true(#run.impacts > 10)
    for _, hit in ipairs(run.impacts) do
      local rate = lg.ddt(hit.impact.gap)
      assert.is_true(hit.impulse > 0)
      near({ 0, 0 }, { hit:before(hit.impact.gap), hit:before(rate) + hit:after(rate) }, 1e-9)
    end
    near(0, run:drift(m:energy() - 8 * g * box.y), 1e-7)
    near({ 2.2, 0.8 }, run:final(m:momentum()), 1e-9)
  end)
end)

describe("Chaplygin's sleigh", function()
  -- With forward speed u and yaw rate w: du/dt = a w^2, and (a^2 + k^2) dw/dt = -a u w. So
  -- u = U tanh(phase) and w = U sech(phase) / r, with r^2 = a^2 + k^2 and d phase/dt = a U / r^2.
  local k, u0, w0 = 0.4, -1, 1.5

  local function sleigh(a)
    local m = lg.model()
    local body = m:body{ mass = 1, inertia = k^2, position = { a, 0 }, velocity = { u0, a * w0 },
                         angular_velocity = w0 }
    local blade = body:point{ -a, 0 }
    local edge = m:knife_edge{ blade }
    return m, { lg.ddt(blade):dot(body:vector{ 1, 0 }), body.angular_velocity, edge.multiplier },
      blade
  end

  local function exact(a, t)
    local r = math.sqrt(a^2 + k^2)
    local top = math.sqrt(u0^2 + (r * w0)^2)
    local phase = math.log((top + u0) / (top - u0)) / 2 + a * top / r^2 * t
    local u, w = top * lg.tanh(phase), top / r / lg.cosh(phase)
    return { u, w, u * w * k^2 / r^2 }
  end

  it("follows the closed form, with its mass ahead of the blade, over it or behind", function()
    for _, a in ipairs{ 0.5, 0, -0.3 } do
      local m, readouts = sleigh(a)
      local run = m:run{ duration = 8, integrator = precise }
      for _, t in ipairs{ 0, 0.37, 2, 8 } do
        near(exact(a, t), run:at(t, readouts), 1e-9)
      end
      near(0, run:drift(m:energy()), 1e-10)
    end
  end)

  it("runs in a circle with its mass over the blade", function()
    local m, _, blade = sleigh(0)
    near(0, worst(m:run{ duration = 8 }, (blade - { 0, u0 / w0 }):norm() + u0 / w0), 1e-8)
  end)

  it("converges with order four under RK4, between the steps too", function()
    local m, readouts = sleigh(0.5)
    local function miss(steps)
      local run = m:run{ duration = 2, integrator = lg.integrator.rk4{ step = 2 / steps } }
      local largest = 0
      for _, t in ipairs(lg.linspace(0, 2, 98)) do
        largest = math.max(largest, math.abs(run:at(t, readouts[2]) - exact(0.5, t)[2]))
      end
      return largest
    end
    near(4, math.log(miss(64) / miss(128)) / math.log(2), 0.3)
  end)
end)
