-- Seeded random models with switches, against their smoothed twins as the smoothing shrinks.
local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"

local SEEDS = tonumber(os.getenv("SEEDS")) or 6
local ddt = lg.ddt

-- A step and a ramp of width w, and a small mass.
local function smoothing(w)
  if w == 0 then
    return {
      step = function(u) return lg.ifelse(u, 1, 0) end,
      ramp = function(u) return lg.max(u, 0) end,
      mass = 0,
    }
  end
  return {
    step = function(u) return (1 + lg.tanh(u / w)) / 2 end,
    ramp = function(u) return (u + lg.sqrt(u * u + w * w)) / 2 end,
    mass = w,
  }
end

local function coordinates(m, draw, count)
  local q = {}
  for i = 1, count do q[i] = m:coordinate{ value = draw(-1, 1), rate = draw(-1.5, 1.5) } end
  return q
end

-- Two pendulums that are coupled through their inertia.
local function coupled(m, draw)
  local q = coordinates(m, draw, 2)
  local a, b = ddt(q[1]), ddt(q[2])
  m:lagrangian(draw(1, 2) * a^2 + b^2 / 2 + draw(0.2, 0.8) * a * b * lg.cos(q[1] - q[2]))
  m:potential(-draw(1, 3) * lg.cos(q[1]) - draw(1, 3) * lg.cos(q[2]))
  return q
end

local function surface(m, draw, q)
  return draw(-1, 1) * q[1] + draw(-1, 1) * q[2] + draw(-0.3, 0.3) * q[1] * q[2]
    + draw(-0.3, 0.3) * lg.sin(m.time)
end

-- Each builds a model, and returns what to compare.
local families = {}

function families.potential(m, draw, s)
  local q = coupled(m, draw)
  m:potential(draw(-1, 1) * s.step(surface(m, draw, q)))
  return q
end

function families.inertia(m, draw, s)
  local q = coupled(m, draw)
  local added = draw(0.2, 3) * (ddt(q[1]) + draw(-1, 1) * ddt(q[2]))^2 + draw(-1, 1) * ddt(q[2])
  m:lagrangian(s.step(surface(m, draw, q)) * added + s.step(m.time - draw(0.5, 2)) * ddt(q[1])^2)
  return q
end

function families.support(m, draw, s)
  local function path() return draw(-1, 1) * s.ramp(m.time - draw(0.5, 2)) end
  local pivot = lg.vec(path() + path(), path())
  local first = m:particle{ mass = draw(1, 2), position = { 0.6, -0.8 } }
  local second = m:body{ mass = 1, inertia = draw(0.1, 0.5), position = { 1.1, -0.8 } }
  m:rod{ pivot, first }
  m:rod{ first, second:point{ 0, 0.3 } }
  m:potential(first.y + second.y)
  return { first.x, second.y, second.angle }
end

function families.wire(m, draw, s)
  local x, y = m:coordinate{ value = -1, rate = draw(0, 2) }, m:coordinate{ value = 1 }
  local swing = m:coordinate{ value = draw(-1, 1), rate = 0 }
  m:lagrangian((ddt(x)^2 + ddt(y)^2 + ddt(x + lg.sin(swing))^2 + ddt(y - lg.cos(swing))^2) / 2)
  m:potential(2 * y - lg.cos(swing))
  m:constraint(y + x - draw(0.5, 3) * s.ramp(x - draw(-0.5, 0)) - draw(0, 2) * s.ramp(x - 0.4))
  m:assemble{ hold = { x } }
  return { x, swing }
end

function families.friction(m, draw, s)
  local q = coupled(m, draw)
  for _, slip in ipairs{ q[1], q[2], q[1] - q[2] } do
    m:force(slip, -draw(0.1, 1) * (2 * s.step(ddt(slip)) - 1))
  end
  m:force(q[1], draw(0.5, 3) * lg.sin(2 * m.time))
  return q
end

function families.linkage(m, draw, s)
  local bob = m:particle{ mass = 1, position = { 0.6, -0.8 } }
  local block = m:particle{ mass = draw(0.5, 2), position = { 2.2, 0.4 } }
  m:rod{ { 0, 0 }, bob }
  m:rod{ bob, block }
  m:constraint(block.y - 0.4)
  m:force(bob.x, draw(1, 3) * lg.cos(draw(1, 3) * m.time))
  m:force(block.x, -draw(0.2, 1) * (2 * s.step(ddt(block.x)) - 1))
  m:force(bob.y, -draw(0.2, 1) * (2 * s.step(ddt(bob.y)) - 1))
  return { bob.x, block.x }
end

function families.relays(m, draw, s)
  local x = {}
  for i = 1, 3 do x[i] = m:state{ value = draw(-1, 1) } end
  local function relay(i) return draw(0.5, 2) * (2 * s.step(x[i] - draw(0, 0.3) * x[3]^2) - 1) end
  local u, w = relay(1), relay(2)
  m:rate(x[1], x[2] - u + draw(-0.2, 0.2) * w + draw(0, 2) * lg.sin(2 * m.time))
  m:rate(x[2], x[3] - w + draw(0, 2) * lg.cos(3 * m.time))
  m:rate(x[3], 0.3 * u - x[3])
  return x
end

function families.massless(m, draw, s)
  local q, knot = coupled(m, draw), m:coordinate{ value = draw(-1, 1), rate = 0 }
  local stretch = q[1] - knot
  m:lagrangian(s.mass * ddt(knot)^2 / 2 - draw(0.5, 3) * (stretch^2 + stretch^4))
  m:dissipation(draw(0.2, 2) * ddt(knot - q[2])^2)
  m:force(knot, s.step(m.time - draw(0.5, 2)))
  return { q[1], q[2], knot }
end

local STIFF = { friction = true, linkage = true, relays = true, massless = true }

local function outcome(name, seed, w)
  local m = lg.model()
  local watched = families[name](m, mechanics.generator(seed), smoothing(w))
  local integrator = STIFF[name] and w > 0 and lg.integrator.radau{ tolerance = 1e-9 }
    or lg.integrator.dop853{ tolerance = 1e-11 }
  local run, values = m:run{ duration = 4, samples = 2, integrator = integrator }, {}
  for i, e in ipairs(watched) do values[i] = run:final(e) end
  return values
end

local function distance(a, b)
  local largest = 0
  for i in ipairs(a) do largest = math.max(largest, math.abs(a[i] - b[i])) end
  return largest
end

describe("a model with switches is the limit of its smoothed twin", function()
  for name in pairs(families) do
    for seed = 1, SEEDS do
      it(("%s, seed %d"):format(name, seed), function()
        local sharp = outcome(name, seed, 0)
        local far = distance(sharp, outcome(name, seed, 1e-3))
        local near = distance(sharp, outcome(name, seed, 1e-5))
        -- The twin's error is of the order of its width, or of the width's square root.
        assert(near < math.max(2e-5, far / 8) and near < 1e-2, ("%g, then %g"):format(far, near))
      end)
    end
  end
end)
