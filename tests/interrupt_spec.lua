-- Long analyses, which Ctrl-C must be able to stop.
local lg = require "lagrange"
local near = require("tests.support.mechanics").near
local support = require "tests.support"

describe("a long derivation", function()
  it("stops at any poll, and gives the right modes afterwards", function()
    local m, count, x, y, lagrangian = lg.model(), 40, 0, 0, 0
    for _ = 1, count do
      local angle = m:coordinate{}
      x, y = x + lg.sin(angle), y - lg.cos(angle)
      lagrangian = lagrangian + (lg.ddt(x)^2 + lg.ddt(y)^2) / 2 - y
    end
    m:lagrangian(lagrangian)
    local last, interruptions, modes = 2, 0, nil
    while not modes do
      last = last + 1 + math.floor(last / 8)
      local message = support.interrupt(support.at_call(last), function() modes = m:modes() end)
      assert(modes or message:find("interrupted"), message)
      interruptions = interruptions + (message and 1 or 0)
    end
    assert.is_true(interruptions > 0)
    -- The squared frequencies are the zeros of a Laguerre polynomial, whose sum is n^2.
    local sum = 0
    for _, mode in ipairs(modes) do
      sum = sum + mode.omega^2
    end
    near(count^2, sum, 1e-7)
  end)
end)

describe("a large eigenproblem", function()
  local function string_of_beads(count, damping)
    local m, last = lg.model(), 0
    for _ = 1, count do
      local x = m:coordinate{}
      m:lagrangian(lg.ddt(x)^2 / 2 - (x - last)^2 / 2)
      m:dissipation(damping * lg.ddt(x)^2 / 2)
      last = x
    end
    m:potential(last^2 / 2)
    return m, last
  end

  it("has the frequencies and shapes of a string of beads", function()
    for count, damping in pairs{ [160] = 0, [80] = 0.01 } do
      local m, last = string_of_beads(count, damping)
      local modes, angle = m:modes(), math.pi / (count + 1)
      for k, mode in ipairs(modes) do
        near(2 * math.sin(k * angle / 2), mode.omega, 1e-11)
      end
      near(math.sin(angle) / math.cos(angle / 2), modes[1]:shape(last), 1e-9)
      near(-damping / 2, m:linearize().eigenvalues[2 * count].re, 1e-7)
    end
  end)

  it("stops at an interruption inside LAPACK, and leaves the model sound", function()
    local m = string_of_beads(300, 0.01)
    support.interrupt_child(function() m:modes() end)
    support.interrupt_child(function() m:linearize() end)
    assert.equal(300, m:degrees_of_freedom())
  end)
end)

describe("a fit of a model at rest", function()
  -- The motion crosses the data in a few steps, and its derivatives need 1e12 of their own.
  it("stops at an interruption within a step", function()
    local m = lg.model()
    local x = m:coordinate{}
    m:lagrangian(lg.ddt(x)^2 / 2 - x^2 / 2)
    local data = { { x, t = { 0, 1, 1e12 }, y = { 1, 0.5, 0 } } }
    local start = os.clock()
    local message = support.interrupt(function() return os.clock() > start + 0.3 end, function()
      m:fit{ unknowns = { x }, data = data, native = false }
    end)
    assert.matches("interrupted", message)
  end)
end)
