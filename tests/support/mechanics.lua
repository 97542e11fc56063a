-- What the specs of models and joints share.
local lg = require "lagrange"

local mechanics = {}

-- Compares numbers, or arrays of them, to an absolute tolerance.
function mechanics.near(expected, actual, tolerance)
  if type(expected) == "number" then
    expected, actual = { expected }, { actual }
  end
  assert(expected[1], "nothing is expected")
  for i, value in ipairs(expected) do
    local within = math.abs(actual[i] - value) <= tolerance
    if not within then
      error(("entry %d: expected %.17g +- %g, got %.17g"):format(i, value, tolerance, actual[i]), 2)
    end
  end
end

-- A free unit mass on a line: the model, its coordinate x and its velocity.
function mechanics.slider(value, rate)
  local m = lg.model()
  local x = m:coordinate{ name = "x", value = value, rate = rate }
  m:lagrangian(lg.ddt(x) ^ 2 / 2)
  return m, x, lg.ddt(x)
end

-- x = cos t
function mechanics.oscillator()
  local m = lg.model()
  local x = m:coordinate{ name = "x", value = 1, rate = 0 }
  m:lagrangian((lg.ddt(x) ^ 2 - x ^ 2) / 2)
  return m, x
end

-- Park and Miller's generator, so that both interpreters draw the same numbers.
function mechanics.generator(seed)
  local state = seed * 7919 + 1
  return function(low, high)
    state = state * 16807 % 2147483647
    return low + (high - low) * state / 2147483647
  end
end

-- One of some choices, by such a generator.
function mechanics.pick(draw, choices)
  return choices[math.floor(draw(1, #choices + 1))]
end

-- The size of a scalar or vector expression.
local function size(e)
  return lg.type(e) == "expression" and lg.abs(e) or e:norm()
end

-- The largest size of an expression over a run's samples.
function mechanics.worst(run, e)
  local worst = 0
  for _, value in ipairs(run:series(size(e))) do
    worst = (value > worst or value ~= value) and value or worst
  end
  return worst
end

-- The largest errors of m a = m g + sum F and of dH/dt = sum M, where `force` and `torque` name the
-- methods that give the parts' loads. `inertia` is a number in the plane, and three rows in space.
local function imbalance(run, body, inertia, parts, force, torque)
  local spin
  if run.model.dimension == 2 then
    spin = inertia * body.angular_velocity
  else
    local w = body.spin
    spin = body:vector{ w:dot(inertia[1]), w:dot(inertia[2]), w:dot(inertia[3]) }
  end
  local newton, euler = body.mass * (lg.ddt(body.velocity) - run.model.gravity), lg.ddt(spin)
  for _, part in ipairs(parts) do
    newton, euler = newton - part[force](part, body), euler - part[torque](part, body)
  end
  return { mechanics.worst(run, newton), mechanics.worst(run, euler) }
end

-- Asserts both laws for a body on which only these joints' reactions act.
function mechanics.closes(run, body, inertia, joints, tolerance)
  mechanics.near({ 0, 0 }, imbalance(run, body, inertia, joints, "force", "torque"), tolerance)
end

-- The same for the whole loads of parts of any kind.
function mechanics.loads_close(run, body, inertia, parts, tolerance)
  mechanics.near({ 0, 0 }, imbalance(run, body, inertia, parts, "force_on", "torque_on"), tolerance)
end

-- A uniform planar bar between two places, and its two ends.
function mechanics.bar(m, mass, from, to, angular_velocity)
  local span = lg.vec(to) - from
  local length = span:norm()
  local body = m:body{ mass = mass, inertia = mass * length^2 / 12, position = span / 2 + from,
                       angle = lg.atan(span.y, span.x), angular_velocity = angular_velocity }
  return body, body:point{ -length / 2, 0 }, body:point{ length / 2, 0 }
end

-- The point of a body that is now at a place in the world.
function mechanics.at(m, body, place)
  return body:point(m:value(body:to_local(place)))
end

-- The direction in a body's axes that now lies along one in the world.
function mechanics.along(m, body, direction)
  return m:value(body:to_local(body.position + direction))
end

return mechanics
