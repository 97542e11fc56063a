-- Models too large to be derived as a whole, whose like parts share kernels.
local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"

local g = 9.81

-- A pendulum with a spring, a damper and a switch, hung from x = `at`. Returns its bob.
local function add_pendulum(m, at)
  local bob = m:particle{ mass = 1 + at / 100, position = { at + 0.6, -0.8 } }
  m:rod{ { at, 0 }, bob }
  m:spring{ { at + 1, -2 }, bob, stiffness = 3, damping = 0.1 }
  m:force(bob, { lg.ifelse(m.time - 0.3, 1, -1), 0 })
  return bob
end

describe("a large model", function()
  it("moves as its parts do alone, with the same bits on the tape and in native code", function()
    local m, bobs = lg.model{ gravity = { 0, -g } }, {}
    for at = 1, 150 do bobs[at] = add_pendulum(m, at) end
    local tape, native = m:run{ duration = 1, native = false }, m:run{ duration = 1, native = true }
    for _, at in ipairs{ 1, 77, 150 } do
      local alone = lg.model{ gravity = { 0, -g } }
      local bob = add_pendulum(alone, at)
      mechanics.near(alone:run{ duration = 1 }:final(bob), tape:final(bobs[at]), 1e-9)
      assert.equal(tape:final(bobs[at].x), native:final(bobs[at].x))
    end
  end)

  it("may be one hand-written sum: a string of masses in its lowest mode", function()
    local m, n, x, sum = lg.model(), 500, { [0] = 0 }, 0
    for i = 1, n do x[i] = m:coordinate{ value = math.sin(math.pi * i / (n + 1)) } end
    x[n + 1] = 0
    for i = 1, n + 1 do sum = sum + lg.ddt(x[i])^2 - 1e4 * (x[i] - x[i - 1])^2 end
    m:lagrangian(sum / 2)
    local omega = 200 * math.sin(math.pi / (2 * n + 2))
    assert.near(m:value(x[200]) * math.cos(omega), m:run{ duration = 1 }:final(x[200]), 1e-9)
  end)

  it("may have a hub: a spinning wheel carries 400 weights at their steady tension", function()
    local m, n, rod = lg.model(), 400, nil
    local wheel = m:body{ mass = 5, inertia = 2, angular_velocity = 3 }
    for i = 1, n do
      local spoke = lg.vec(math.cos(2 * math.pi * i / n), math.sin(2 * math.pi * i / n))
      local weight = m:particle{ mass = 0.1, position = 2 * spoke,
                                 velocity = 6 * lg.vec(-spoke.y, spoke.x) }
      rod = m:rod{ wheel:point(spoke), weight }
    end
    assert.near(0.1 * 3^2 * 2, m:run{ duration = 0.3, samples = 2 }:final(rod.tension), 1e-8)
  end)

  it("may be a cloth, which swings as one chain of it does", function()
    local function corner(columns)
      local m, above = lg.model{ gravity = { 0, 0, -g } }, {}
      for row = 1, 15 do
        for column = 1, columns do
          local knot = m:particle{ mass = 1, position = { column, 0.6 * row, -0.8 * row } }
          m:rod{ above[column] or { column, 0, 0 }, knot }
          if column > 1 then m:rod{ above[column - 1], knot } end
          above[column] = knot
        end
      end
      return m:run{ duration = 0.5, samples = 2 }:final(above[1])
    end
    mechanics.near(corner(1), corner(15), 1e-9)
  end)

  it("of spatial bodies keeps its energy and its angular momentum about the vertical", function()
    local m, above = lg.model{ gravity = { 0, 0, -g } }, { 0, 0, 0 }
    for i = 1, 40 do
      local bar = m:body{ mass = 1, inertia = { 0.02, 0.09, 0.1 }, position = { i - 0.5, 0, 0 },
                          angular_velocity = { math.sin(i), 0, 0.2 } }
      m:spherical{ above, bar:point{ -0.5, 0, 0 } }
      above = bar:point{ 0.5, 0, 0 }
    end
    local run = m:run{ duration = 0.5, samples = 6 }
    assert.near(0, run:drift(m:energy()), 1e-7)
    assert.near(0, run:drift(m:angular_momentum().z), 1e-7)
  end)
end)
