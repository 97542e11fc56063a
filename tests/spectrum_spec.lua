-- run:spectrum, against known tones.
local figures = require "tests.support.figures"
local lg = require "lagrange"
local near = require("tests.support.mechanics").near
local support = require "tests.support"

local pi = math.pi

-- x = cos(t)
local m = lg.model()
local x = m:coordinate{ name = "x", value = 1, rate = 0 }
m:lagrangian((lg.ddt(x)^2 - x^2) / 2)
local run = m:run{ duration = 200, samples = 2 }

local function tone(amplitude, frequency)
  return amplitude * lg.cos(2 * pi * frequency * m.time + 1)
end

describe("a spectrum", function()
  it("has a tone's frequency and amplitude wherever it lies between two bins", function()
    for _, frequency in ipairs{ 0.5, 0.501, 0.5025, 0.504 } do
      local peaks = run:spectrum(tone(3, frequency)).peaks
      assert.equal(1, #peaks)
      near(frequency, peaks[1].frequency, 1e-8)
      near(3, peaks[1].amplitude, 1e-5)
    end
  end)

  it("has the mean in its first bin, in any units", function()
    for _, unit in ipairs{ 1, 1e-60, 1e60 } do
      local spectrum = run:spectrum(unit * (tone(2, 0.5) - 1e4), { from = 50, to = 150 })
      near(1e4, spectrum.amplitude[1] / unit, 1e-8)
      near(0.5, spectrum.frequency[51], 1e-15)
      near(2, spectrum.amplitude[51] / unit, 1e-6)
    end
  end)

  it("finds a faint tone that is faster than the steps", function()
    local peaks = run:spectrum(x + tone(1e-3, 31.3)).peaks
    assert.equal(2, #peaks)
    near(1 / (2 * pi), peaks[1].frequency, 1e-7)
    near(31.3, peaks[2].frequency, 1e-5)
    near(1e-3, peaks[2].amplitude, 1e-6)
  end)

  it("has the odd harmonics of a square wave", function()
    local peaks = run:spectrum(lg.sign(x)).peaks
    for i = 1, 5 do
      near((2 * i - 1) / (2 * pi), peaks[i].frequency, 1e-5)
      near(4 / pi / (2 * i - 1), peaks[i].amplitude, 1e-4)
    end
  end)

  it("has no peak for a constant or a drift, and reads a backward run", function()
    for _, e in ipairs{ 0, m:energy(), m.time } do
      assert.same({}, run:spectrum(e).peaks)
    end
    near(1 / (2 * pi), m:run{ duration = -200 }:spectrum(x).peaks[1].frequency, 1e-7)
  end)

  it("prints its peaks, and draws them", function()
    local spectrum = run:spectrum(tone(2, 0.5))
    assert.matches("bins and 1 peak\n  frequency 0.5, amplitude 2$", tostring(spectrum))
    local _, curves = figures.of(spectrum, "plot", {})
    near(2, curves[1][101][2], 1e-5)
    assert(#curves[1] < 200)
    assert.equal(2, #select(2, figures.capture(lg.plot, { { spectrum }, run:spectrum(x) })))
  end)

  it("refuses bad input, and warns of what it cannot resolve", function()
    support.raises(function() run:spectrum(x, { from = 9, to = 9 }) end, "'from' before 'to'")
    support.raises(function() run:spectrum(x, { to = 201 }) end, "outside the run")
    support.raises(function() run:spectrum(lg.sqrt(x)) end, "not finite at t = ")
    assert.matches("do not resolve", support.warnings([[
      local m = lg.model()
      m:rate(m:state{ value = 0 }, 1)
      m:run{ duration = 200 }:spectrum(lg.sin(1e5 * m.time))]])[1])
  end)
end)
