-- Motions with closed forms, one of each kind of model, for the specs of integrators.
-- Each function returns a model, a scalar expression, a duration, and the expression's value then.
local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"

local motions = { g = 9.81 }
local g = motions.g

-- The period of I theta'' = -k sin(theta), by the arithmetic-geometric mean.
function motions.period(inertia, k, amplitude)
  local a, b = 1, math.cos(amplitude / 2)
  for _ = 1, 8 do
    a, b = (a + b) / 2, math.sqrt(a * b)
  end
  return 2 * math.pi * math.sqrt(inertia / k) / a
end

-- An ellipse of eccentricity 0.3 in polar coordinates, until the eccentric anomaly is 5.
function motions.kepler()
  local m, e = lg.model(), 0.3
  local r = m:coordinate{ value = 1 - e }
  local phi = m:coordinate{ rate = math.sqrt(1 - e^2) / (1 - e)^2 }
  m:lagrangian((lg.ddt(r)^2 + (r * lg.ddt(phi))^2) / 2 + 1 / r)
  return m, r * lg.cos(phi), 5 - e * math.sin(5), math.cos(5) - e
end

-- A bar of 1 kg on parallel cranks of 1 m, which swings as a pendulum. Also returns the bar.
function motions.parallelogram(cranks, crank_mass, rate)
  local m, amplitude = lg.model{ gravity = { 0, -g } }, 0.8
  local x, y, middle = math.sin(amplitude), -math.cos(amplitude), (cranks + 1) / 2
  local bar = m:body{ mass = 1, inertia = 0.3, position = { x + middle, y } }
  for i = 1, cranks do
    local _, top, bottom = mechanics.bar(m, crank_mass, { i, 0 }, { i + x, y }, rate)
    m:revolute{ { i, 0 }, top }
    m:revolute{ bottom, bar:point{ i - middle, 0 } }
  end
  local mass = cranks * crank_mass
  local period = motions.period(1 + mass / 3, (1 + mass / 2) * g, amplitude)
  return m, bar.x - middle, 0.75 * period, 0, bar
end

-- A free symmetric body, whose axis circles the angular momentum (0.6, 0, 2) at |L| / I.
function motions.precession()
  local m = lg.model{ dimension = 3 }
  local body = m:body{ mass = 1, inertia = { 1, 1, 0.5 }, angular_velocity = { 0.6, 0, 4 } }
  local size = math.sqrt(0.6^2 + 2^2)
  return m, body:vector{ 0, 0, 1 }.y, 1.6, -0.6 / size * math.sin(1.6 * size)
end

-- A door on a tilted hinge, which swings under the part of gravity across the hinge.
function motions.door()
  local m = lg.model{ gravity = { g * 0.6 * math.cos(1), g * 0.6 * math.sin(1), -g * 0.8 } }
  local door = m:body{ mass = 1, position = { 1, 0, 0 },
                       inertia = { { 0.3, 0, 0.1 }, { 0, 0.4, 0 }, { 0.1, 0, 0.5 } } }
  local hinge = m:revolute{ m.ground, door:point{ -1, 0, 0 }, axis = { 0, 0, 1 } }
  return m, hinge.angle, 0.75 * motions.period(1.5, 0.6 * g, 1), 1
end

-- A turning skate on a slope, which follows a cycloid.
function motions.skate()
  local m = lg.model{ gravity = { 2, 0 } }
  local skate = m:body{ mass = 1, inertia = 1, angular_velocity = 1.5 }
  m:knife_edge{ skate }
  return m, skate.x + skate.y, 2.5, (math.sin(3.75)^2 + 3.75 - math.sin(7.5) / 2) / 1.5^2
end

-- A bead on a rod that is turned at 1 rad/s, with a spring to the axis: r = cos(2 t).
function motions.driven()
  local m = lg.model()
  local bead = m:particle{ mass = 1, position = { 1, 0 } }
  m:constraint(bead.y * lg.cos(m.time) - bead.x * lg.sin(m.time))
  m:potential(5 * (bead.x^2 + bead.y^2) / 2)
  return m, bead.x, 2.5, math.cos(5) * math.cos(2.5)
end

-- A damped oscillator, x = exp(-t / 5) sin(2 t) / 2, and the heat that it has made.
function motions.damped()
  local m = lg.model()
  local x, heat = m:coordinate{ rate = 1 }, m:state{}
  m:lagrangian(lg.ddt(x)^2 / 2 - 4.04 * x^2 / 2)
  m:dissipation(0.4 * lg.ddt(x)^2 / 2)
  m:rate(heat, 0.4 * lg.ddt(x)^2)
  local place = math.exp(-0.5) * math.sin(5) / 2
  local speed = math.exp(-0.5) * math.cos(5) - place / 5
  return m, heat + x, 2.5, (1 - speed^2 - 4.04 * place^2) / 2 + place
end

-- A bead on a hoop, slowed by half the hoop's own force: v = 2 / (1 + t).
function motions.braked()
  local m = lg.model()
  local bead = m:particle{ mass = 1, position = { 1, 0 }, velocity = { 0, 2 } }
  local rod = m:rod{ { 0, 0 }, bead }
  m:force(bead, rod.tension / 2 * lg.vec(bead.y, -bead.x))
  return m, bead.y, 3, math.sin(2 * math.log(4))
end

-- A controller with a state: x''' + x'' + 4 x' + 4 x = 0, so x = cos(2 t) + exp(-t).
function motions.controlled()
  local m = lg.model()
  local x, push = m:coordinate{ value = 2, rate = -1 }, m:state{ value = 5 }
  m:lagrangian(lg.ddt(x)^2 / 2 - 2 * x^2)
  m:force(x, push)
  m:rate(push, -push)
  return m, x, 2.5, math.cos(5) + math.exp(-2.5)
end

motions.all = {
  { "a mass that depends on position", motions.kepler },
  { "a closed loop", function() return motions.parallelogram(2, 1) end },
  { "redundant joints", function() return motions.parallelogram(3, 1) end },
  { "massless links", function() return motions.parallelogram(3, 0) end },
  { "a free spatial body", motions.precession },
  { "a spatial hinge", motions.door },
  { "a nonholonomic constraint", motions.skate },
  { "a driver", motions.driven },
  { "damping and a state", motions.damped },
  { "a force that holds a reaction", motions.braked },
  { "a force that holds a state", motions.controlled },
}

return motions
