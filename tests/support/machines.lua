-- Mechanisms for the specs of posing and of mass matrices.
local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"

local machines = { g = 9.81 }

-- Bars of unit mass along x, hinged to the origin and to each other. The length may be a
-- parameter. Returns the model, the tip, the hinges' angles, the bars and the length.
function machines.chain(count, as_parameter)
  local m = lg.model{ gravity = { 0, -machines.g } }
  local length = as_parameter and m:parameter{ name = "length", value = 1 } or 1
  local tip, angles, bars = { 0, 0 }, {}, {}
  for i = 1, count do
    bars[i] = m:body{ mass = 1, inertia = length^2 / 12, position = { (i - 0.5) * length, 0 } }
    angles[i] = m:revolute{ tip, bars[i]:point{ -length / 2, 0 } }.angle
    tip = bars[i]:point{ length / 2, 0 }
  end
  return m, tip, angles, bars, length
end

-- A crank of 1 and a rod of 3 in line with their slide, at dead centre.
function machines.slider_crank()
  local m = lg.model{ gravity = { 0, -machines.g } }
  local _, foot, pin = mechanics.bar(m, 1, { 0, 0 }, { 1, 0 })
  local _, near, far = mechanics.bar(m, 2, { 1, 0 }, { 4, 0 })
  local piston = m:body{ mass = 3, inertia = 1, position = { 4, 0 } }
  local crank = m:revolute{ { 0, 0 }, foot, name = "crank" }
  local elbow = m:revolute{ pin, near }
  m:revolute{ far, piston }
  return m, crank.angle, m:prismatic{ { 0, 0 }, piston, axis = { 1, 0 }, name = "slide" }.offset,
    elbow.angle
end

-- A crank and a rod of one length, in their angles, with the rod's end held on the axis. The whole
-- gradient of that row vanishes twice a turn. Returns the model and the two angles.
function machines.isosceles(angle, spin)
  local m = lg.model()
  local crank = m:coordinate{ value = angle, rate = spin }
  local rod = m:coordinate{ value = -angle, rate = -spin }
  local pin = lg.vec(lg.cos(crank), lg.sin(crank))
  local slider = pin + lg.vec(lg.cos(rod), lg.sin(rod))
  m:lagrangian(lg.ddt(pin):norm()^2 / 2 + lg.ddt(slider):norm()^2 - machines.g * pin.y)
  m:constraint(slider.y)
  return m, crank, rod
end

-- A random tree of hinges, slides and welds, with some joints written from the child to the parent.
-- Returns the model, the joints' coordinates, the bodies, and the joints that have coordinates.
function machines.tree(seed, dimension, count, floats)
  local draw = mechanics.generator(seed)
  local function vector()
    return dimension == 2 and lg.vec(draw(-1, 1), draw(-1, 1))
      or lg.vec(draw(-1, 1), draw(-1, 1), draw(-1, 1))
  end
  local m = lg.model{ gravity = 3 * vector() }
  local bodies, q, joints = {}, {}, {}
  for i = 1, count do
    bodies[i] = m:body{ mass = draw(1, 2), position = vector(),
      inertia = dimension == 2 and draw(0.2, 0.3)
        or { draw(0.2, 0.3), draw(0.2, 0.3), draw(0.2, 0.3) },
      angle = dimension == 2 and draw(-3, 3) or nil,
      orientation = dimension == 3 and lg.rotation(vector(), draw(-3, 3)) or nil }
    local parent = bodies[math.floor(draw(math.max(i - 2, 1), i))]
    parent = i == 1 and m.ground or parent
    local place, kind = vector(), draw(0, 1)
    local ends = { mechanics.at(m, parent, place), mechanics.at(m, bodies[i], place) }
    if draw(0, 1) < 0.3 then
      ends = { ends[2], ends[1] }
    end
    if i > 1 and kind < 0.15 then
      m:weld(ends)
    elseif i > 1 or not floats then
      ends.axis = (kind < 0.4 or dimension == 3) and vector() or nil
      local joint = kind < 0.4 and m:prismatic(ends) or m:revolute(ends)
      q[#q + 1], joints[#joints + 1] = kind < 0.4 and joint.offset or joint.angle, joint
    end
  end
  return m, q, bodies, joints
end

function machines.rates(q)
  local rates = {}
  for i, e in ipairs(q) do
    rates[i] = lg.ddt(e)
  end
  return rates
end

function machines.numbers(seed, count, size)
  local draw, numbers = mechanics.generator(seed), {}
  for i = 1, count do
    numbers[i] = draw(-size, size)
  end
  return numbers
end

return machines
