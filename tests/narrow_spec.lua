-- Features far narrower than a step. Each expected value is the integral of a pulse, or follows
-- from the energy.
local lg = require "lagrange"

local pi = math.pi

local slider = require("tests.support.mechanics").slider

local function logistic(u) return 1 / (1 + lg.exp(-u)) end

-- A shape, and its integral over the whole line.
local pulses = {
  gaussian = { function(u) return lg.exp(-u^2) end, math.sqrt(pi) },
  sech = { function(u) return 1 / lg.cosh(u)^2 end, 2 },
  tanh_box = { function(u) return lg.tanh(u + 5) - lg.tanh(u - 5) end, 20 },
  logistic_box = { function(u) return logistic(u + 5) - logistic(u - 5) end, 10 },
  power_of_two = { function(u) return 2^(-u^2) end, math.sqrt(pi / math.log(2)) },
  quartic = { function(u) return 1 / (1 + u^4) end, pi / math.sqrt(2) },
  cubed_lorentzian = { function(u) return (1 + u * u)^-3 end, 3 * pi / 8 },
}

describe("a smooth pulse", function()
  for name, pulse in pairs(pulses) do
    it("gives its whole impulse, however narrow: " .. name, function()
      for _, integrator in ipairs{ lg.integrator.dop853{}, lg.integrator.radau{} } do
        for _, width in ipairs{ 0.01, 1e-4, 1e-6 } do
          local m, x = slider(0, 0)
          local total = m:state{}
          m:force(x, pulse[1]((m.time - 61.3) / width) / width)
          m:rate(total, pulse[1]((m.time - 23.1) / width) / width)
          local run = m:run{ duration = 100, samples = 2, integrator = integrator }
          assert.near(pulse[2], run:final(lg.ddt(x)), 1e-6)
          assert.near(pulse[2], run:final(total), 1e-6)
        end
      end
    end)
  end

  it("leaves the tolerance as it was for what follows", function()
    local m = lg.model()
    local s = m:state{}
    m:rate(s, pulses.tanh_box[1]((m.time - 50) / 1e-6) / 20e-6 - s)
    assert.near(math.exp(-3), m:run{ duration = 53 }:final(s), 1e-8)
  end)

  it("counts among any number of others, on an oscillator #many", function()
    local m, x = slider(0, 0)
    local expected = 0
    m:potential(x^2 / 2)
    for i = 1, 200 do
      m:force(x, lg.exp(-((m.time - 3 * i) / 1e-5)^2) / (1e-5 * math.sqrt(pi)))
      expected = expected + math.sin(601 - 3 * i)
    end
    assert.near(expected, m:run{ duration = 601, samples = 2 }:final(x), 1e-6)
  end)

  it("is felt where it is a high power of a sine", function()
    local m, x = slider(0, 0)
    local mean = 1
    for k = 2, 20000, 2 do mean = mean * (k - 1) / k end -- Wallis
    m:force(x, lg.sin(m.time)^20000)
    assert.near(mean * 100 * pi, m:run{ duration = 100 * pi }:final(lg.ddt(x)), 1e-7)
  end)

  it("is felt in every period of a remainder", function()
    local m, x = slider(0, 0)
    m:force(x, lg.exp(-((m.time % 1 - 0.37) / 1e-4)^2) / (1e-4 * math.sqrt(pi)))
    assert.near(20, m:run{ duration = 20 }:final(lg.ddt(x)), 1e-6)
  end)

  it("is felt where it begins at a switch, or ends with the run", function()
    local m, x = slider(0, 0)
    local u, last = (m.time - 40) / 1e-5, m:state{}
    m:force(x, lg.ifelse(u, u * lg.exp(-u), 0) / 1e-5)
    local w = (100 - m.time) / 1e-5
    m:rate(last, w * lg.exp(-w) / 1e-5)
    local run = m:run{ duration = 100 }
    assert.near(1, run:final(lg.ddt(x)), 1e-7)
    assert.near(1, run:final(last), 1e-7)
  end)
end)

describe("a load that rises out of its own rounding", function()
  it("moves a body from rest in few steps", function()
    local integrators = { lg.integrator.dop853{} }
    if pcall(lg.plugin, "bdf") then integrators[2] = lg.integrator.bdf{} end
    for _, integrator in ipairs(integrators) do
      for _, width in ipairs{ 0.2, 1e-3 } do
        local m, x = slider(0, 0)
        m:force(x, 1 + lg.tanh((m.time - 5) / width))
        local run = m:run{ duration = 10, integrator = integrator }
        assert.near(10, run:final(lg.ddt(x)), 1e-6)
        assert.is_true(run.stats.steps < 1000)
      end
    end
  end)
end)

describe("a narrow feature in space", function()
  for name, pulse in pairs(pulses) do
    it("turns back a particle in free flight: " .. name, function()
      local m, x = slider(0, 1)
      m:potential(pulse[1]((x - 30) / 1e-4))
      assert.near(-1, m:run{ duration = 100, samples = 2 }:final(lg.ddt(x)), 1e-7)
    end)
  end

  it("turns one back where it is a cusp, whose near side overflows beyond it", function()
    for _, width in ipairs{ 1e-3, 1e-4, 1e-5, 1e-6 } do
      local m, x = slider(0, 1)
      m:potential(2 * lg.exp(-lg.abs((x - 30) / width)))
      -- From one start in a hundred, only a stage of the interpolant meets the overflow.
      for k = 0, 149 do
        local run = m:run{ duration = 100, samples = 2, set = { [x] = -0.137 * k } }
        assert.near(-1, run:final(lg.ddt(x)), 1e-7)
      end
    end
  end)

  it("slows one that climbs it", function()
    local m, x = slider(0, 1)
    m:potential(0.32 * logistic((x - 30) / 1e-4))
    assert.near(0.6, m:run{ duration = 100, samples = 2 }:final(lg.ddt(x)), 1e-7)
  end)

  it("scatters a particle the same from any distance", function()
    local function angle(distance)
      local m = lg.model()
      local p = m:particle{ mass = 1, position = { -distance, 0.3 }, velocity = { 1, 0 } }
      m:potential(1 / p.position:norm()^12)
      local v = m:run{ duration = 2 * distance }:final(p.velocity)
      return lg.atan(v.y, v.x)
    end
    assert.is_true(angle(10) > 2)
    assert.near(angle(10), angle(1e4), 1e-6)
  end)

  it("stops a bead whose wire has a bump too high for it", function()
    local m = lg.model{ gravity = { 0, -10 } }
    local bead = m:particle{ mass = 1, position = { 0, 0 }, velocity = { 0.3, 0 } }
    m:constraint(bead.y - 0.01 * lg.exp(-((bead.x - 20) / 0.01)^2))
    assert.near(-0.3, m:run{ duration = 100 }:final(bead.velocity.x), 1e-6)
  end)

  it("is not seen where a quotient is 0 / 0", function()
    local m = lg.model()
    local u, total = m:state{ value = -1 }, m:state{}
    m:rate(u, 1)
    m:rate(total, u / (lg.exp(u) - 1) + u / 2 - u / 2 / lg.tanh(u / 2) + 1)
    local run = m:run{ duration = 2.7 }
    assert.near(2.7, run:final(total), 1e-9)
    assert.is_true(run.stats.steps < 40)
  end)
end)

describe("a train of narrow loads on a block that sticks", function()
  -- Each peak is 1.01 times the limit, and gives the block a speed of 4e-4 width * period.
  local function count_slips(hold, width, period)
    local m = lg.model{ gravity = { 0, -1 } }
    local block = m:particle{ mass = 1, position = { 0, 0 } }
    local slip = lg.ddt(block.x)
    m:force(block.x, 1.01 * lg.exp(-(lg.sin(pi * (m.time / period - 0.37)) / width)^2))
    hold(m, block, slip)
    m:event{ when = slip - 1e-5 * width * period, direction = "rising" }
    return #m:run{ duration = 50 * period }.events
  end

  for name, hold in pairs{
    ["a rough floor"] = function(m, p, slip) m:impact{ gap = p.y, friction = 1, slip = slip } end,
    ["dry friction"] = function(m, _, slip) m:friction{ slip = slip, limit = 1 } end,
    ["a switch"] = function(m, p, slip) m:force(p.x, -lg.sign(slip)) end,
  } do
    it("makes it slip at every peak, on " .. name, function()
      for k = 1, 12 do
        assert.equal(50, count_slips(hold, 10^(-1 - k / 4), 1 + k % 3))
      end
    end)
  end
end)
