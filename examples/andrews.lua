-- Andrews' squeezing mechanism: seven bodies in three closed loops, with one degree of freedom.
-- The data and the reference angle are those of the Test Set for IVP Solvers.
local lg = require "lagrange"

local m = lg.model()
local O, A, B, C = { 0, 0 }, { -0.06934, -0.00227 }, { -0.03635, 0.03273 }, { 0.014, 0.072 }

-- A link that turns about `pin`. Its centre, and the places asked of the function that comes with
-- it, are measured from that pin in the link's axes.
local function link(name, pin, angle, mass, inertia, centre)
  local along = lg.vec(math.cos(angle), math.sin(angle))
  local position = along * centre[1] + lg.vec(-along.y, along.x) * centre[2] + m:value(lg.vec(pin))
  local body = m:body{ name = name, mass = mass, inertia = inertia, position = position,
                       angle = angle }
  local function place(x, y) return body:point(lg.vec(x, y) - centre) end
  m:revolute{ pin, place(0, 0) }
  return place, body
end

local beta, gamma = -0.0617138900142764496, 0.455279819163070380
local delta, epsilon, phi = 0.487364979543842550, 1.23054744454982119, 0.222668390165885885
local on_crank, crank = link("crank", O, beta, 0.04325, 2.194e-6, { 0.00092, 0 })
local on_rod = link("rod", on_crank(0.007, 0), beta, 0.00365, 4.410e-7, { -0.0115, 0 })
local on_lever, lever = link("lever", B, gamma, 0.02373, 5.255e-6, { 0.01043, -0.01874 })
local on_upper, upper = link("upper arm", A, delta, 0.07050, 1.169e-5, { 0.02308, 0.00916 })
local on_lower, lower = link("lower arm", A, epsilon, 0.05498, 1.912e-5, { -0.00449, -0.01228 })
local on_upper_tie =
  link("upper tie", on_upper(0.04, 0), delta + phi, 0.00706, 5.667e-7, { 0, -0.00579 })
local on_lower_tie =
  link("lower tie", on_lower(0, -0.04), epsilon - phi, 0.00706, 5.667e-7, { 0.00579, 0 })

local knuckle = on_rod(-0.028, 0)
local pin = m:revolute{ knuckle, on_lever(0, -0.035) }
m:revolute{ knuckle, on_upper_tie(0, -0.02) }
m:revolute{ knuckle, on_lower_tie(0.02, 0) }
m:spring{ C, on_lever(0.02, -0.018), stiffness = 4530, length = 0.07785 }
m:torque(crank, 0.033)

local run = m:run{ duration = 0.03 }
local load = pin:force(lever):norm()
print(("degrees of freedom: %d"):format((m:degrees_of_freedom())))
print(("crank angle at 30 ms: %.8f rad (reference 15.81077120)"):format(run:final(crank.angle)))
print(("peak load on the lever's pin: %.1f N at %.5f s"):format(run:max(load)))
print(("energy less the motor's work drifts by %.1e J")
  :format(run:drift(m:energy() - 0.033 * crank.angle)))

run:draw{ time = 0, trace = { knuckle }, xlabel = "x (m)", ylabel = "y (m)",
          output = "andrews.png" }
lg.figure{
  { { run, lever.angle }, { run, upper.angle }, { run, lower.angle }, ylabel = "angle (rad)" },
  { { run, load, label = "load on the lever's pin (N)" } },
  output = "andrews_motion.png",
}
