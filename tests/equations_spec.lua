-- The printed equations of motion: that they are true, and that they read as a person's would.
local lg = require "lagrange"
local support = require "tests.support"

local ddt = lg.ddt

-- What each printed name stands for.
local function names_of(m)
  local names = setmetatable({ [tostring(m.time)] = m.time }, {
    __index = function(_, name) return m:find(name) or lg[name] end,
  })
  for _, variable in ipairs(m:variables()) do
    local owner, member = variable.name:match("^(%w+)%.(q[wxyz])$")
    if owner then
      names[owner] = rawget(names, owner) or setmetatable({}, { __index = m:find(owner) })
      names[owner][member] = variable
    end
  end
  return names
end

-- Loads each line as Lua, and checks it at the initial state.
local function assert_true_equations(m, count)
  local names = names_of(m)
  local lines = 0
  for line in m:equations():gmatch("[^\n]+") do
    local left, right = line:match("^(.*) = (.*)$")
    if left then
      local sides = { assert(load("return " .. left .. ", " .. right, "=equation", "t", names))() }
      assert.near(m:value(sides[1]), m:value(sides[2]), 1e-11, line)
      lines = lines + 1
    end
  end
  assert.equal(count, lines)
end

local function chain(count, relative)
  local m = lg.model()
  local g, tip, angle = m:parameter{ name = "g", value = 9.81 }, lg.vec(0, 0), 0
  for i = 1, count do
    local mass = m:parameter{ name = "m" .. i, value = 1 / i }
    local length = m:parameter{ name = "l" .. i, value = 0.5 + i / 7 }
    local theta = m:coordinate{ name = "theta" .. i, value = i / 3, rate = 1 - i / 5 }
    angle = relative and angle + theta or theta
    tip = tip + length * lg.vec(lg.sin(angle), -lg.cos(angle))
    m:lagrangian(mass * (ddt(tip):dot(ddt(tip)) / 2 - g * tip.y))
  end
  return m
end

describe("m:equations", function()
  it("writes the double pendulum as the textbooks do", function()
    assert.equal("(m1 + m2)*l1^2*ddt(ddt(theta1)) + l1*m2*l2*cos(theta1 - theta2)*ddt(ddt(theta2))"
      .. " + l1*m2*l2*sin(theta1 - theta2)*ddt(theta2)^2 + (m1 + m2)*g*l1*sin(theta1) = 0",
      chain(2):equations():match("[^\n]+"))
  end)

  it("uses sin^2 + cos^2 = 1, and tidy numbers", function()
    local m = lg.model()
    local r, phi = m:coordinate{ name = "r" }, m:coordinate{ name = "phi" }
    local velocity = ddt(r * lg.vec(lg.cos(phi), lg.sin(phi)))
    m:lagrangian(velocity:dot(velocity) / 6 + (0.1 + 0.2) / r)
    assert.equal("ddt(ddt(r))/3 - r*ddt(phi)^2/3 + 0.3/r^2 = 0", m:equations():match("[^\n]+"))
  end)

  it("shows multipliers and constraints, and leaves out what is disabled", function()
    local m = lg.model{ gravity = { 0, -10 } }
    local bead = m:particle{ name = "b", mass = 2 }
    m:constraint(bead.y - bead.x^2, { name = "wire" })
    m:disable(m:force(bead, { 1, 1 }))
    m:constraint(bead.x, { enabled = false })
    assert.equal("2*ddt(ddt(b.x)) = -2*wire.multiplier*b.x\n"
      .. "2*ddt(ddt(b.y)) + 20 = wire.multiplier\nb.y - b.x^2 = 0", m:equations())
  end)

  it("sets LaTeX with Greek letters and dots", function()
    local m = lg.model()
    local theta, omega = m:coordinate{ name = "theta1" }, m:parameter{ name = "omega", value = 1 }
    m:lagrangian(ddt(theta)^2 / 2 + omega^2 * lg.cos(theta))
    assert.equal("\\begin{aligned}\n\\ddot{\\theta}_{1} + \\omega^{2} "
      .. "\\sin\\left(\\theta_{1}\\right) &= 0\n\\end{aligned}", m:equations{ format = "latex" })
    support.raises(function() m:equations{ format = "tex" } end, "format", "latex")
  end)

  it("agrees with the solver for chains, simplified or past the budget", function()
    assert_true_equations(chain(4), 4)
    assert_true_equations(chain(3, true), 3)
    local m, sum = lg.model(), 0
    for i = 1, 12 do
      local x = m:coordinate{ name = "x" .. i, value = i / 100 }
      m:lagrangian(ddt(x)^2 / 2)
      sum = sum + x
    end
    m:potential(sum^6 * (1 + sum)^6)
    assert_true_equations(m, 12)
  end)

  it("agrees with the solver for bodies, forces, drivers, states and contacts", function()
    local m = lg.model{ gravity = { 0, -9.81 } }
    local sleigh = m:body{ mass = 2, inertia = 0.3, angle = 0.4, angular_velocity = 1.5 }
    local bob = m:particle{ mass = 1 / 3, position = { 1, -2 } }
    local slider = m:particle{ mass = 1, position = { 3, -2 } }
    local blade = m:knife_edge{ sleigh:point{ -0.5, 0 } }
    local heat = m:state{ name = "heat", value = 0.2 }
    m:rod{ sleigh:point{ 0.2, 0.1 }, bob }
    m:spring{ bob, slider, stiffness = 7, length = 1.5, damping = 0.4 }
    m:constraint(slider.x - 3 - lg.sin(m.time))
    m:impact{ gap = slider.y + 2 }
    m:friction{ slip = sleigh.angular_velocity, limit = 0.3 }
    m:torque(sleigh, 0.1 * blade.multiplier * lg.exp(-heat) + lg.abs(bob.y)^1.5)
    m:rate(heat, ddt(bob.x)^2 / (1 + heat))
    assert_true_equations(m, 11)
  end)

  it("agrees with the solver in space", function()
    local m = lg.model{ gravity = { 0, 0, -9.81 } }
    local body = m:body{
      mass = 2, inertia = { 1, 2, 2.5 }, orientation = lg.rotation({ 1, 2, 3 }, 0.7),
      angular_velocity = { 1, -2, 0.5 },
    }
    m:spherical{ m:value(body:point{ 0, 0.3, 1 }), body:point{ 0, 0.3, 1 } }
    assert_true_equations(m, 13)
  end)

  it("writes a spatial hinge's angle by its name", function()
    local m = lg.model{ gravity = { 0, 0, -9.81 } }
    local door = m:body{ mass = 2, inertia = { 1, 2, 2.5 }, position = { 1, 0, 0 } }
    local start = -m:parameter{ name = "ajar", value = 0.25 }
    local hinge = m:revolute{
      { 0, 0, 0 }, door:point{ -1, 0, 0 }, axis = { 0, 1, 0 }, angle = start, name = "hinge",
    }
    m:potential(3 * hinge.angle^2)
    m:torque(door, { 0, lg.sin(hinge.angle), 0 })
    m:set(m:run{ duration = 0.4, integrator = lg.integrator.rk4{ step = 0.05 } }:snapshot())
    assert_true_equations(m, 16)
    assert.matches("sin(hinge.angle)", m:equations(), 1, true)
    assert.is_nil(m:equations():find("atan"))
  end)

  it("sets the power of a sine on its name", function()
    local m = lg.model()
    local x = m:coordinate{ name = "x" }
    m:lagrangian(ddt(x)^2 / 2 - lg.sin(x)^3 / 3)
    assert.matches("\\sin^{2}\\left(x\\right)", m:equations{ format = "latex" }, 1, true)
    assert.equal("\\cos^{3}\\left(x\\right)", lg.latex(lg.cos(x)^3))
  end)

  it("refuses a text past the limit", function()
    support.raises(function() chain(90, true):equations() end, "limit")
  end)
end)
