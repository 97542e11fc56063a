-- The lines of a plot follow the motion, not the samples.
local figures = require "tests.support.figures"
local lg = require "lagrange"

local pi = math.pi
local PIXEL = 1 / 1000 -- of a curve's height, in a figure of the usual size

local oscillator = require("tests.support.mechanics").oscillator

local function lines(run, options)
  return (table.unpack or unpack)((select(2, figures.of(run, "plot", options))))
end

-- Calls visit(x, y) at both ends and the middle of each segment.
local function walk(line, visit)
  assert.is_true(#line > 1)
  for i = 2, #line do
    local a, b = line[i - 1], line[i]
    for share = 0, a[2] == a[2] and b[2] == b[2] and 1 or -1, 0.5 do
      visit(a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2]))
    end
  end
end

-- The least and greatest y where x is in a range.
local function heights(line, from, to)
  local low, high = math.huge, -math.huge
  for _, row in ipairs(line) do
    if row[1] >= from and row[1] <= to and row[2] == row[2] then
      low, high = math.min(low, row[2]), math.max(high, row[2])
    end
  end
  return low, high
end

local function assert_band(line, duration, height, bins)
  for bin = 1, bins do
    local low, high = heights(line, (bin - 1) * duration / bins, bin * duration / bins)
    assert.near(-height, low, 2 * height * PIXEL)
    assert.near(height, high, 2 * height * PIXEL)
  end
end

describe("a line against time", function()
  it("is within a pixel of the motion, with two samples, forward and backward", function()
    local m, x = oscillator()
    for _, duration in ipairs{ 30, -30 } do
      local line = lines(m:run{ duration = duration, samples = 2 }, { x })
      assert.same({ 0, duration }, { line[1][1], line[#line][1] })
      walk(line, function(t, y) assert.near(math.cos(t), y, 2 * PIXEL) end)
    end
  end)

  it("is a band for 1,003 periods over 1,001 samples, and a wave within a range", function()
    local m, x = oscillator()
    local run = m:run{ duration = 1003 * 2 * pi }
    assert_band(lines(run, { x }), run.end_time, 1, 200)
    local near = lines(run, { x, xrange = { 3000, 3020 } })
    assert.is_true(#near > 100)
    walk(near, function(t, y) assert.near(math.cos(t), y, 2 * PIXEL) end)
  end)

  it("is a band for an acceleration too, which follows its envelope", function()
    local m, x = oscillator()
    m:event{ when = m.time - 5000, action = { set = { [x] = 3, [lg.ddt(x)] = 0 } } }
    local line = lines(m:run{ duration = 10000 }, { lg.ddt(lg.ddt(x)) })
    for from = 0, 9900, 100 do
      local low, high = heights(line, from + 20, from + 80)
      assert.near(from < 5000 and 1 or 3, high, 6 * PIXEL)
      assert.near(from < 5000 and -1 or -3, low, 6 * PIXEL)
    end
  end)

  it("has no more points for a long run", function()
    local m, x = oscillator()
    local line = lines(m:run{ duration = 1e5 }, { x })
    assert.is_true(#line <= 6 * 1655) -- six for each column of 14 cm at 300 dpi
    assert_band(line, 1e5, 1, 200)
  end)

  it("has each spike of a stiff van der Pol oscillator", function()
    local m, mu = lg.model(), 1000
    local x, v = m:state{ value = 2 }, m:state{}
    m:rate(x, v)
    m:rate(v, mu * (1 - x^2) * v - x)
    local line = lines(m:run{ duration = 3400, integrator = lg.integrator.radau{} }, { v })
    -- It leaps each (3/2 - ln 2) mu, at a speed that peaks at 4 mu / 3.
    for leap = 1, 4 do
      local low, high = heights(line, 807 * leap - 10, 807 * leap + 10)
      assert.near(4 * mu / 3, leap % 2 == 1 and -low or high, 2)
    end
  end)

  it("shows what no step resolves: pulses, a thin bump and a fast wave", function()
    local m = oscillator()
    local t = m.time
    local pulses, bump, wave = lines(m:run{ duration = 10 }, {
      lg.ifelse(1e-7 - (t + 0.5) % 1, 1, 0), lg.exp(-((t - 4.2) / 1e-6)^2), lg.sin(2e4 * t),
    })
    for k = 1, 10 do assert.same({ 0, 1 }, { heights(pulses, k - 0.51, k - 0.49) }) end
    assert.near(1, select(2, heights(bump, 4.19, 4.21)), PIXEL)
    assert_band(wave, 10, 1, 200)
  end)

  it("is broken at a pole, and where it is undefined", function()
    local m, x = oscillator()
    local tangent, root = lines(m:run{ duration = 6 }, { lg.tan(m.time), lg.sqrt(x) })
    walk(tangent, function(t, y) assert.is_true(y * math.tan(t) >= -PIXEL and y < 1e6) end)
    walk(root, function(t) assert.is_true(math.cos(t) >= 0) end)
    assert.is_true(heights(root, 1.5, 1.6) < 0.1)
  end)

  it("follows a reaction, and decades on log axes", function()
    local m = lg.model{ gravity = { 0, -1 } }
    local bob = m:particle{ mass = 1, position = { 1, 0 } }
    local rod, decay = m:rod{ { 0, 0 }, bob }, m:state{ value = 1 }
    m:rate(decay, -decay^2)
    local run = m:run{ duration = 100, samples = 2 }
    local tension = lines(run, { rod.tension })
    walk(tension, function(t, y) assert.near(-3 * run:at(t, bob.y), y, 3 * 8 * PIXEL) end)
    local falling = lines(run, { decay, xlog = true, ylog = true })
    assert.is_true(heights(falling, 0, 0.1) > 0.9)
    walk(falling, function(t, y) assert.near(1, y * (1 + t), 5 * PIXEL) end)
  end)

  it("marks only the samples when it is drawn as points", function()
    local m, x = oscillator()
    assert.equal(7, #lines(m:run{ duration = 10, samples = 7 }, { { x, style = "points" } }))
  end)
end)

describe("a line in the phase plane", function()
  it("stays on its orbit and goes all round it, with few points for many turns", function()
    local m, x = oscillator()
    for _, turns in ipairs{ 1, 5000 } do
      local run = m:run{ duration = turns * 2 * pi, samples = 2 }
      local line, seen = lines(run, { lg.ddt(x), x = x }), {}
      walk(line, function(q, v)
        assert.near(1, math.sqrt(q^2 + v^2), 2 * PIXEL)
        seen[math.floor(lg.atan(v, q) / pi * 30) % 60 + 1] = true
      end)
      for sector = 1, 60 do assert.is_true(seen[sector]) end
      assert.is_true(#line < 10000)
    end
  end)

  it("keeps what a long run draws last, after it has been thinned", function()
    local m, x = oscillator()
    m:event{ when = m.time - 2000 * 2 * pi, action = { set = { [x] = 0.5 } } }
    local inner = 0
    walk(lines(m:run{ duration = 4000 * 2 * pi }, { lg.ddt(x), x = x }), function(q, v)
      local radius = math.sqrt(q^2 + v^2)
      inner = inner + (radius < 0.6 and 1 or 0)
      assert.is_true(math.abs(v) < 1e-4 or math.abs(math.abs(radius - 0.75) - 0.25) < 2 * PIXEL)
    end)
    assert.is_true(inner > 200)
  end)

  it("jumps at each impact, along the wall", function()
    local m = lg.model{ gravity = { 0, -2 } }
    local ball = m:particle{ mass = 1, position = { 0, 1 } }
    m:impact{ gap = ball.y, restitution = 0.5 }
    local run = m:run{ duration = 2.6, samples = 2 }
    local line, leaps = lines(run, { ball.velocity.y, x = ball.y }), {}
    for i = 2, #line do
      if line[i][2] > line[i - 1][2] then
        assert.near(0, math.abs(line[i][1]) + math.abs(line[i - 1][1]), 1e-9)
        leaps[#leaps + 1] = line[i][2] - line[i - 1][2]
      end
    end
    assert.equal(3, #leaps)
    for k, leap in ipairs(leaps) do assert.near(6 / 2^k, leap, 1e-8) end
  end)
end)
