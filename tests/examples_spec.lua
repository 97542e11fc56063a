local support = require "tests.support"

-- Each example runs with its check added at its end, where the check sees its local variables.
-- `said(pattern)` gives the numbers that the pattern captures from what the example printed.
local prelude = [[
local printed, show = {}, print
local function print(...)
  for i = 1, select("#", ...) do printed[#printed + 1] = tostring((select(i, ...))) end
  show(...)
end
local function said(pattern)
  local found = { table.concat(printed, "\n"):match(pattern) }
  for i = 1, math.max(#found, 1) do found[i] = assert(tonumber(found[i]), pattern) end
  return (table.unpack or unpack)(found)
end
local function near(expected, actual, tolerance)
  if not (math.abs(actual - expected) <= tolerance) then
    error(("expected %.12g within %g, got %.12g"):format(expected, tolerance, actual), 2)
  end
end
]]

local checks = {
  -- The benchmark's published angle (Test Set for IVP Solvers).
  andrews = [[near(15.8107712, said "at 30 ms: (%S+)", 1e-7)]],
  -- The hand ends where the planned angles put it, but for the motors' lag.
  arm = [[near(0.4 + 0.5 * math.sin(0.8) + 0.4 * math.sin(-0.7), place.z, 0.01)]],
  -- At the bottom of y = x^2, v^2 = 2 g and the curvature is 2, so the force is 5 m g.
  bead = [[near(5 * 9.81, said "peak wire force +(%S+)", 1e-5)]],
  -- The first doubling, against the loss of linear stability, within the sweep's spacing.
  bifurcation = [[near(said "first doubling at (%S+)", said "of 1 gives way at (%S+)", 0.01)]],
  -- The controller stands the pole up. From a small lean, the cost that the full model runs up is
  -- the x' P x that the design promised.
  cart_pole = [[
    near(0, said "ends with a lean of (%S+)", 1e-3)
    near(1, said "the run costs (%S+)" / said "the design promised (%S+)", 1e-3)]],
  -- The speed of a fall through l (1 - cos a) passes from the first two balls to the last two.
  cradle = [[
    for i, ball in ipairs(balls) do
      near(i > 3 and math.sqrt(2 * 9.81 * length * (1 - math.cos(lift))) or 0,
           first:after(ball.velocity.x), 1e-8)
    end
    near(0, run:drift(balls[3].x), 1e-9)]],
  -- The record was made with these values.
  damping_fit = [[
    near(0.12, fit:get(damping), 3 * fit:error(damping))
    near(0.75, fit:get(length), 3 * fit:error(length))
    near(1, fit.chi2 / fit.dof, 0.25)]],
  -- Harmonic balance puts the upper fold near the peak, where a = force / (damping omega) and
  -- omega^2 = 1 + 3 cubic a^2 / 4.
  duffing_response = [[
    assert(#branch.bifurcations == 2)
    near(math.sqrt((1 + math.sqrt(1 + 3 * cubic * (force / damping)^2)) / 2),
         branch.bifurcations[1].value, 0.01)]],
  -- The flip is Luck and Mehta's (1993). The exponent is the logarithm of the multiplier's modulus.
  period_doubling = [[
    near(math.sqrt((math.pi * (1 - e) / (1 + e))^2 + (2 * (1 + e^2) / (1 + e)^2)^2),
         said "flip at ([%d.]+)", 1e-7)
    near(math.log(e), sweep:get("exponent", 1), 0.01)
    assert(sweep:get("exponent", 300) > 0)]],
  -- Garcia, Chatterjee, Ruina and Coleman (1998) give this gait, and its flip.
  walker = [[
    near(0.2003109, gait.values[stance], 1e-7)
    near(0.0151, said "flip at ([%d.]+)", 5e-5)]],
  -- A symplectic method's energy error stays level, and that of rk4 grows.
  energy_error = [[
    local early, late = said "symplectic.- (%S+) after 10 orbits, (%S+)"
    near(1, late / early, 0.1)
    early, late = said "rk4.- (%S+) after 10 orbits, (%S+)"
    assert(late > 10 * early)]],
  first = [[near(5 * 0.05 * 9.81, run:max(wire:force(bead):norm()), 1e-7)]],
  -- No pendulum flips that lacks the energy.
  flip_map = [[
    for i, a in ipairs(angles) do
      for j, b in ipairs(angles) do
        assert(2 * math.cos(a) + math.cos(b) < 1 or sweep:status(i, j) == "done")
      end
    end
    assert(stats.stopped > able / 2)]],
  -- The rocker turns back where the crank and the coupler are in line: the law of cosines.
  four_bar = [[
    local function corner(reach) return math.acos((0.1^2 + 0.08^2 - reach^2) / 0.016) end
    near(corner(0.16) - corner(0.08), swing, 1e-8)]],
  -- Grashof's condition, within the sweep's spacing.
  four_bar_sweep = [[
    local from, to = said "fully from (%S+) to (%S+)"
    near(60, from, 1)
    near(140, to, 1)]],
  -- Maxwell's distribution, within the noise of 144 discs at 71 times.
  gas = [[
    near(0, run:drift(m:energy()), 1e-9)
    local shares, width = {}, 0.125
    for _, speed in ipairs(measured) do
      local bin = math.floor(speed / width)
      shares[bin] = (shares[bin] or 0) + 1 / (#measured * width)
    end
    for bin = 0, 23 do
      local speed = (bin + 0.5) * width
      near(2 * speed * math.exp(-speed^2), shares[bin] or 0, 0.1)
    end]],
  -- Elastic impacts keep the energy, and no force acts along x.
  jack = [[
    near(0, run:drift(m:energy()), 1e-7)
    near(0, run:drift(lg.ddt(box_mass * box.x + jack_mass * in_world(jack).x)), 1e-7)
    assert(#run.impacts > 10)]],
  -- The force on the box carries both weights, so their momentum stays.
  jack_shapes = [[
    near(0, run:drift(m:momentum().x) + run:drift(m:momentum().y), 1e-6)
    assert(run:final(m:kinetic_energy()) < m:value(m:kinetic_energy()))]],
  -- Kepler's ellipse: the turning points add up to the major axis, -1 / E.
  orbit = [[near(-1 / energy, nearest + farthest, 1e-8)]],
  -- x = cos t.
  oscillator_ffi = [[near(-1, said "x%(pi%) = (%S+)", 1e-8)]],
  -- Angles and rods describe the same pendulum.
  pendulum = [[near(0, said "\n12 +%S+ +%S+ +(%S+)", 1e-9)]],
  -- It ends inside the separatrix, after one turn.
  phase_portrait = [[near(0, said "settles at (%S+)", 0.2)]],
  -- A regular orbit's estimate falls as log(t) / t, and a chaotic one's does not.
  poincare = [[
    near(0, said "from +3.2 rad/s: Lyapunov exponent (%S+)", 2 * math.log(500) / 500)
    assert(said "from +1 rad/s: Lyapunov exponent (%S+)" > 4 * math.log(500) / 500)]],
  -- It prints each reaction beside its closed form.
  reactions = [[
    local computed, closed, worst = said "driver torque about P +(%S+) +(%S+) +(%S+)"
    near(closed, computed, 1e-6)
    near(0, worst, 1e-9)]],
  -- The tool keeps to its path. At the start the arm is at rest, so the waist bears its weight.
  robot = [[
    near(0, said "within (%S+) mm", 0.1)
    near(10.2 * 9.81, said "waist +carries (%S+)", 0.005)]],
  -- Above the critical speed, a small lean grows by the factor that the linear theory gives.
  rolling_disc = [[
    local small = 1e-4
    local upright = lg.model{ gravity = { 0, 0, -g } }
    local disc = upright:body{
      mass = mass, inertia = { moment, 2 * moment, moment },
      position = { 0, 0, radius * math.cos(small) }, orientation = lg.rotation({ 1, 0, 0 }, small),
      angular_velocity = lg.vec(0, math.cos(small), math.sin(small)) * 1.5 * critical / radius,
    }
    local ground = upright:rolling{ disc, radius = radius, axis = { 0, 1, 0 } }
    local factor = (1.5^2 + 1) / (1.5^2 - 1)
    near(factor, upright:run{ duration = 1.5 }:max(ground.axis.z) / small, 1e-4)
    near(factor, said "1.5 times that: leans up to +(%S+)" / math.deg(lean), 0.05)]],
  -- The ball lifts off when the table first falls at g, and has risen a micrometre soon after.
  shaken_table = [[
    local off = lg.ddt(lg.ddt(height)) + g
    assert(run:min(off, { to = first - 0.01 }) > 0 and run:at(first, off) < 0)]],
  -- The sleigh ends up running straight, with all of its energy.
  sleigh = [[near(math.sqrt(2 * said "\nenergy +(%S+)"), said "final speed +(%S+),", 1e-5)]],
  -- Over a turn, inertia does no work.
  slider_crank = [[near(said "asks for a mean of (%S+)",
                        said "1500 rpm: torque mean (%S+)", 1e-3)]],
  -- Until it strikes the second, the first domino turns about its edge and keeps its energy.
  dominoes = [[
    near(said "closed form (%S+)%)", said "strikes at (%S+) rad/s", 1e-4)
    assert(said "(%d+) of" == count)]],
  geneva = [[
    near(-90, said "turn: (%S+) degrees", 1e-4)
    near(said "closed form (%S+)%)", said "rate: (%S+)", 1e-4)]],
  -- The pyramid stands until it is struck, and the blow adds no energy.
  stack = [[
    near(0, said "has moved (%S+)", 1e-3 * side)
    assert(said "energy lost: (%S+)" > 0 and run:final(top.y) < side * (rows - 1))]],
  -- A hanging chain has omega = j sqrt(g / l) / 2, where j is the first zero of Bessel's J0.
  string_modes = [[near(2.404825558 * math.sqrt(9.81) / 2, said "\n +128 +(%S+)", 1 / 128)]],
  top = [[near(said "closed form (%S+)%)", said "greatest tilt: (%S+)", 1e-5)]],
  -- From its release the stone follows a parabola.
  trebuchet = [[
    local speed, height = run:at(loosed, stone.velocity:norm()), run:at(loosed, stone.y) - 0.01
    local rise = speed * math.sin(aim)
    local flight = (rise + math.sqrt(rise^2 + 2 * g * height)) / g
    near(run:at(loosed, stone.x) + speed * math.cos(aim) * flight, run:final(stone.x), 1e-6)]],
  -- On a limit cycle, one period is as long as the last.
  woodpecker = [[near(1, (times[last] - times[last - 1]) / (times[last - 1] - times[last - 2]),
                      1e-3)]],
}

-- An example named *_ffi.lua is for LuaJIT; the others run under the first interpreter.
describe("the example #slow", function()
  for _, path in ipairs(support.glob("examples/*.lua")) do
    local name, for_luajit = path:match("([^/]+)%.lua$"), path:find("_ffi%.lua$")
    if name ~= "gallery" and (jit or not for_luajit) then
      it(path .. " gives its known result" .. (for_luajit and "" or " #once"), function()
        local check = assert(checks[name], "it has no check in this spec")
        local source = ("arg = { [0] = %q } "):format(support.root .. "/" .. path)
          .. prelude:gsub("\n", " ") .. support.read(path) .. check
        local output, status, folder = support.script(source, "timeout 100")
        assert.equal(0, status, output)
        assert.equal("", support.succeed("find . -type f -size 0", folder))
        assert.is_nil(output:find("%f[%a]nan%f[%A]"), output)
      end)
    end
  end
end)
