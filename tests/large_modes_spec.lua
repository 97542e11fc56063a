-- The modes of large models: the lowest few, shapes on demand, and the options of m:modes.
local lg = require "lagrange"
local support = require "tests.support"

local pi, sin, cos, ddt = math.pi, math.sin, math.cos, lg.ddt

local function near(expected, actual, tolerance)
  assert.near(expected, actual, (tolerance or 1e-10) * math.abs(expected))
end

-- Unit masses joined by unit springs, with free ends, each held by a spring `bed` of its own.
local function row_of_masses(count, bed, m)
  local places = {}
  m = m or lg.model()
  for i = 1, count do
    places[i] = m:coordinate{}
    m:lagrangian(ddt(places[i])^2 / 2 - bed * places[i]^2 / 2)
    m:potential(i > 1 and (places[i] - places[i - 1])^2 / 2 or 0)
  end
  return m, places
end

describe("the lowest mode of a chain whose frequencies span eight decades", function()
  for _, count in ipairs{ 30, 120 } do
    it("is that of Holzer's method, with " .. count .. " masses", function()
      local m, last, mass, stiffness = lg.model(), 0, {}, {}
      for i = 1, count do
        local x = m:coordinate{}
        mass[i], stiffness[i] = i % 2 == 0 and 1e-7 or 1, i % 3 == 0 and 1e7 or 1
        m:lagrangian(mass[i] * ddt(x)^2 / 2 - stiffness[i] * (x - last)^2 / 2)
        last = x
      end
      local low, high = 0, 1
      for _ = 1, 60 do -- below the lowest frequency, the shape from the free end has no node
        local omega, place, force, has_node = (low + high) / 2, 1, 0, false
        for i = count, 1, -1 do
          force = force + omega^2 * mass[i] * place
          place = place - force / stiffness[i]
          has_node = has_node or place < 0
        end
        low, high = has_node and low or omega, has_node and omega or high
      end
      near(low, m:modes()[1].omega, 1e-5)
      near(low, m:modes{ count = 1 }[1].omega, 1e-5)
    end)
  end
end)

-- The squares of that row's frequencies, by rising size.
local function squares_of_row(count, bed)
  local squares = {}
  for k = 1, count do squares[k] = bed + 4 * sin((k - 1) * pi / (2 * count))^2 end
  table.sort(squares, function(a, b) return math.abs(a) < math.abs(b) end)
  return squares
end

-- Unit beads on unit rods, pulled along `direction` by a unit force. Mode k has the frequency
-- 2 sin(a / 2) and the shape sin(i a), where a = (2 k - 1) pi / (2 count + 1).
local function taut_string(count, direction)
  local m, beads, rods = lg.model{ gravity = 0 * direction }, {}, {}
  for i = 1, count do
    beads[i] = m:particle{ mass = 1, position = i * direction }
    rods[i] = m:rod{ beads[i - 1] or 0 * direction, beads[i] }
  end
  m:force(beads[count], direction)
  return m, beads, rods
end

local function phase_of(k, count) return (2 * k - 1) * pi / (2 * count + 1) end

describe("m:modes{ count }", function()
  it("gives the lowest modes of a string beyond the size of dense equations", function()
    local m, beads, rods = taut_string(1500, lg.vec(0.6, 0.8))
    local modes = m:modes{ count = 6 }
    assert.equal(6, #modes)
    for k, mode in ipairs(modes) do
      local a = phase_of(k, 1500)
      near(2 * sin(a / 2), mode.omega, 1e-9)
      local first = mode:shape(beads[1].x)
      near(sin(700 * a) / sin(a), mode:shape(beads[700].x) / first, 1e-7)
      near(-0.75 * first, mode:shape(beads[1].y), 1e-7)
      near(-mode.omega * first, mode:shape(ddt(beads[1].x), pi / 2))
      near(-first, mode:shape(rods[1]:force(beads[1]).x), 1e-7)
    end
  end)

  it("gives each of a repeated frequency's shapes", function()
    local m, beads = taut_string(700, lg.vec(0, 0, 1))
    local modes = m:modes{ count = 5 }
    for k, mode in ipairs(modes) do
      near(2 * sin(phase_of(math.ceil(k / 2), 700) / 2), mode.omega)
    end
    local a, b = modes[1]:shape(beads[700].position), modes[2]:shape(beads[700].position)
    assert.near(0, a:dot(b), 1e-8)
    assert.is_true(a:norm() >= 1 and b:norm() >= 1)
  end)

  it("counts a frequency as often as there are like parts", function()
    local m = lg.model()
    for _ = 1, 7 do row_of_masses(300, 0, m) end
    local modes = m:modes{ count = 16 }
    for k, mode in ipairs(modes) do
      near(2 * sin(math.floor((k - 1) / 7) * pi / 600), mode.omega)
    end
    assert.equal(0, m:modes{ count = 3 }[3].omega)
  end)

  it("takes thousands of equal frequencies, and of neutral motions", function()
    for _, bed in ipairs{ 0, 4 } do
      local m = lg.model()
      for _ = 1, 2100 do row_of_masses(1, bed, m) end
      near(math.sqrt(bed), m:modes{ count = 4 }[4].omega)
    end
  end)

  it("takes neutral motions that only rounding tells apart", function()
    local m, last = lg.model(), { 0, 0 }
    for i = 1, 1100 do
      local bead = m:particle{ mass = 2 + cos(i), position = { i, sin(i * i) } }
      m:spring{ last, bead, stiffness = 2 + sin(i) }
      last = bead
    end
    assert.equal(0, m:modes{ count = 10 }[10].omega)
  end)

  it("parts frequencies that crowd far from zero, and finds unstable modes", function()
    for _, bed in ipairs{ 100, -1.1, -0.0001, -7 } do
      local squares = squares_of_row(2100, bed)
      for k, mode in ipairs(row_of_masses(2100, bed):modes{ count = 8 }) do
        near(math.sqrt(math.abs(squares[k])), mode.omega, 1e-9)
        assert.equal(squares[k] < 0 and -1 or 0, mode.damping_ratio)
      end
    end
  end)

  it("finds the six motions of a free frame, and takes redundant and massless parts", function()
    local function frame()
      local m, last = lg.model{ gravity = { 0, 0, 0 } }, nil
      for i = 1, 110 do
        local body = m:body{ mass = i % 9 == 0 and 0 or 1, inertia = 0.1, position = { i, 0, 0 } }
        if last then
          local ends = { last:point{ 0.5, 0, 0 }, body:point{ -0.5, 0, 0 } }
          local hinge = m:revolute{ ends[1], ends[2], axis = { sin(i), cos(2 * i), 1 } }
          m:potential((2 + sin(i)) * hinge.angle^2)
          if i % 20 == 0 then m:spherical(ends) end
        end
        last = body
      end
      return m
    end
    local few, damped = frame():modes{ count = 10 }, frame()
    local drag = damped:coordinate{} -- this makes the equations be solved as dense ones
    damped:lagrangian(ddt(drag)^2 - 100 * drag^2)
    damped:dissipation(ddt(drag)^2)
    local expected = damped:modes{ count = 10 }
    for k = 1, 10 do near(k > 6 and expected[k].omega or 0, few[k].omega, 1e-6) end
  end)

  it("cuts the list of a small or damped model, and never asks for more than there are", function()
    local m, places = row_of_masses(5, 1)
    m:dissipation(ddt(places[1])^2 / 10)
    assert.equal(2, #m:modes{ count = 2 })
    assert.equal(m:modes()[2].omega, m:modes{ count = 2 }[2].omega)
    assert.equal(5, #m:modes{ count = 9 })
  end)

  it("stops at an interruption of its search", function()
    local m = row_of_masses(2100, 1)
    support.interrupt_child(function() m:modes{ count = 20 } end)
    near(1, m:modes{ count = 1 }[1].omega)
  end)

  it("says what a large model must be", function()
    local m, places = row_of_masses(2001, 1)
    support.raises(function() m:modes() end, "ask for the lowest few with 'count'")
    support.raises(function() m:modes{ count = 0 } end, "count")
    m:force(places[1], places[2])
    support.raises(function() m:modes{ count = 1 } end, "only forces that have a potential")
  end)
end)

describe("all the modes of a large model", function()
  for name, direction in pairs{ banded = lg.vec(0, -1), slanted = lg.vec(0.6, -0.8) } do
    it("have their shapes when they are asked for, on a " .. name .. " string", function()
      local m, beads = taut_string(200, direction)
      local modes = m:modes()
      assert.equal(200, #modes)
      for k, mode in ipairs(modes) do
        near(2 * sin(phase_of(k, 200) / 2), mode.omega, 1e-11)
      end
      m:force(beads[3].x, -beads[3].x) -- the modes outlast a change
      for k = 1, 200, 33 do
        local a = phase_of(k, 200)
        near(2 * cos(a), modes[k]:shape(beads[2].x) / modes[k]:shape(beads[1].x), 1e-8)
      end
    end)
  end

  it("have orthogonal shapes where a frequency is repeated", function()
    local m, beads = taut_string(100, lg.vec(0, 0, 1))
    local modes = m:modes()
    local a, b = modes[102]:shape(beads[1].position), modes[101]:shape(beads[1].position)
    assert.near(0, a:dot(b), 1e-9)
    assert.is_true(a:norm() > 0.1 and b:norm() > 0.1)
  end)

  it("keep the digits of a soft mode beside stiff ones", function()
    local m, places = row_of_masses(150, 1e12)
    local soft = m:coordinate{}
    m:lagrangian(ddt(soft)^2 / 2 - (soft - places[70])^2 / 2)
    near(1 - 0.5e-12, m:modes()[1].omega, 1e-14)
  end)
end)

describe("m:modes{ set }", function()
  it("sets parameters and initial values for that call only", function()
    local m = lg.model()
    local k, angle = m:parameter{ value = 4 }, m:coordinate{}
    m:lagrangian(ddt(angle)^2 / 2 + k * lg.cos(angle))
    local stiffer = m:modes{ set = { [k] = 9 } }[1]
    near(3, stiffer.omega)
    near(9, stiffer:shape(k * angle))
    assert.equal(-1, m:modes{ set = { [angle] = pi } }[1].damping_ratio)
    near(2, m:modes()[1].omega)
  end)
end)
