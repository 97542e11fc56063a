-- Constraints that an action enables: latches, and those that are far from their pose.
local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"
local near, raises = mechanics.near, require("tests.support").raises

-- Two unit bodies on a line. The first runs at the second, and they are joined at t = `when`.
local function pair(latch)
  local m = lg.model()
  local when = m:parameter{ name = "when", value = 2 }
  local a = m:body{ mass = 1, inertia = 1, velocity = { 1, 0 } }
  local b = m:body{ mass = 1, inertia = 1, position = { 3, 0 }, velocity = { 0, 0 } }
  local grip = m:weld{ a, b, name = "grip", enabled = false, latch = latch }
  m:event{ when = m.time - when, action = { enable = { grip } } }
  return m, a, b, grip, when
end

describe("a latch", function()
  it("holds the bodies where it finds them, under every kind of method", function()
    local m, a, b = pair(true)
    for name, options in pairs{ dop853 = {}, radau = {}, rk4 = { step = 0.3 },
                                symplectic = { step = 0.3 }, moreau = { step = 0.3 } } do
      local run = m:run{ duration = 4, integrator = lg.integrator[name](options) }
      near({ 3, 4 }, { run:final(a.x), run:final(b.x) }, 1e-9)
    end
  end)

  it("takes a new pose each time, in replays and in further legs", function()
    local m, a, b, grip = pair(true)
    m:event{ when = m.time - 3, action = function(now)
      now:disable(grip)
      now:set(b.velocity.x, 2.5)
    end }
    m:event{ when = m.time - 4, action = function(now) now:enable(grip) end }
    local run = m:run{ duration = 2.5 }:extend(1):extend(2.5)
    for t, gap in pairs{ [5.5] = 3, [1] = 2, [2.7] = 1, [3.5] = 2, [4.25] = 3 } do
      near(gap, run:at(t, b.x - a.x), 1e-9)
    end
    near(0, mechanics.worst(run, grip.enabled * grip.residual), 1e-12)
  end)

  it("has its own pose in each member of a sweep", function()
    local m, a, b, _, when = pair(true)
    local times = lg.linspace(0.1, 2.9, 20)
    local sweep = m:sweep{ over = { { when, times } }, duration = 4, measure = { gap = b.x - a.x } }
    for i, t in ipairs(times) do
      near(3 - t, sweep:get("gap", i), 1e-9)
    end
  end)

  it("takes its pose at the start of a run", function()
    local m, a, b, grip = pair(true)
    m:enable(grip)
    near(7, m:run{ duration = 1, set = { [b.x] = 7, [a.velocity.x] = 0 } }:final(b.x), 1e-12)
    m:remove(m:find"event1")
    m:remove(grip)
    near(3, m:run{ duration = 1 }:final(b.x), 0)
  end)

  for dimension = 2, 3 do
    it(("catches a tumbling body in %d dimensions"):format(dimension), function()
      local function vector(x, y, z) return lg.vec(x, y, dimension == 3 and z or nil) end
      local function either(scalar, triple) return dimension == 2 and scalar or triple end
      local m = lg.model{ dimension = dimension }
      local a = m:body{ mass = 2, inertia = either(1, { 1, 2, 2.5 }), velocity = vector(0, 1, 0),
                        angular_velocity = either(-1, { 0.3, -1, 0.5 }) }
      local b = m:body{ mass = 1, inertia = either(0.4, { 0.4, 0.3, 0.2 }),
                        position = vector(1, 2, 3), velocity = vector(1, 0, -1),
                        angular_velocity = either(3, { 2, 0, 3 }) }
      local grip = m:weld{ a:point(vector(0.2, 0, 0.1)), b, enabled = false, latch = true }
      local catch = m:event{ when = m.time - 2, action = { enable = { grip } } }
      local run = m:run{ duration = 4 }
      m:disable(catch)
      local free = m:run{ duration = 2 }
      for _, local_point in ipairs{ vector(0, 0, 0), vector(1, 0, 0), vector(0, 1, 0) } do
        local place = a:to_local(b:point(local_point))
        near(free:final(place), run:final(place), 1e-8)
      end
      local momentum = m:angular_momentum()
      near(run:at(0, momentum), run:final(momentum), 1e-8)
    end)
  end
end)

describe("any other constraint", function()
  it("is refused far from its pose, with the size of its error", function()
    local m, a, _, _, when = pair(false)
    raises(function() m:run{ duration = 4 } end, "'grip' is enabled far", "off by 2,", "latch")
    raises(function() m:run{ duration = 1 }:extend(3) end, "'grip' is enabled far")
    near(0.5, m:run{ duration = 1, set = { [when] = 1e-6 } }:final(a.x), 1e-5)
  end)

  it("may be a step's travel off, where time stepping has found an impact", function()
    local m = lg.model{ gravity = { 0, -10 } }
    local ball = m:particle{ mass = 1, position = { 0, 1 } }
    local glue = m:constraint(ball.y, { enabled = false })
    m:impact{ gap = ball.y, restitution = 1, action = { enable = { glue } } }
    for _, step in ipairs(lg.logspace(0.003, 0.1, 12)) do
      local run = m:run{ duration = 1, integrator = lg.integrator.moreau{ step = step } }
      near(0, run:final(ball.y), 1e-12)
    end
  end)

  it("may move its own coordinate along a curve, but not the bead", function()
    local m = lg.model()
    local bead = m:particle{ mass = 1, position = { 0, 1 }, velocity = { 2, -1 } }
    local when = m:parameter{ value = 1 }
    local rail = m:on_curve{ bead, curve = function(s) return { s, 0 } end, enabled = false }
    m:event{ when = m.time - when, action = { enable = { rail } } }
    near({ 4, 0 }, m:run{ duration = 2 }:final(bead.position), 1e-9)
    for _, method in ipairs{ "dop853", "taylor" } do
      local options = { duration = 2, set = { [when] = 0.75 },
                        integrator = lg.integrator[method]{} }
      raises(function() m:run(options) end, "off by 0.25,")
    end
  end)
end)
