-- What a run holds, and how it is read and carried on.
local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"
local support = require "tests.support"
local near, raises = mechanics.near, support.raises
local pi, sin, cos = math.pi, math.sin, math.cos

-- x = cos(omega t)
local function oscillator()
  local m = lg.model()
  local omega = m:parameter{ name = "omega", value = 1 }
  local x = m:coordinate{ name = "x", value = 1 }
  m:lagrangian(lg.ddt(x)^2 - (omega * x)^2)
  return m, x, omega
end

local function double_pendulum()
  local m = lg.model{ gravity = { 0, -9.81 } }
  local upper, pivot, knee = mechanics.bar(m, 1, { 0, 0 }, { 0.2, 1 })
  local _, top, tip = mechanics.bar(m, 2, { 0.2, 1 }, { 1, 1.5 })
  local hinge = m:revolute{ m.ground, pivot }
  m:revolute{ knee, top }
  return m, tip.x, hinge, upper
end

describe("samples", function()
  it("are evenly spaced or at the given times, forward or backward", function()
    local m, x = oscillator()
    assert.equal(1001, #m:run{ duration = 1 }:series(x))
    assert.same({ 5, 4, 3 }, m:run{ start = 5, duration = -2, samples = 3 }:series(m.time))
    local run = m:run{ duration = 3, times = { 0.5, 2.25 } }
    near({ cos(0.5), cos(2.25) }, run:series(x), 1e-9)
    near(cos(3), run:final(x), 1e-9)
    raises(function() m:run{ duration = 3, times = { 2, 1 } } end, "'times'")
  end)

  it("do not limit what can be read between them, however late the start", function()
    local m, x = oscillator()
    local run = m:run{ start = 2^30, duration = 20, samples = 2 }
    for _, t in ipairs{ 13.125, 0.5, 19 } do
      local motion = run:at(2^30 + t, { x, lg.ddt(x), lg.ddt(lg.ddt(x)) })
      near({ cos(t), -sin(t), -cos(t) }, motion, 1e-6)
    end
    raises(function() run:at(0, x) end, "outside")
  end)

  it("are what a replay gives, to the bit, even in chaos", function()
    local m, tip = double_pendulum()
    local dense, sparse = m:run{ duration = 40, samples = 41 }, m:run{ duration = 40, samples = 2 }
    local series = dense:series(tip)
    for _, t in ipairs{ 39, 7, 23, 40, 1 } do
      assert.equal(series[t + 1], sparse:at(t, tip))
    end
  end)
end)

describe("extending a run", function()
  it("keeps the spacing of the samples, and applies a setting from the join", function()
    local m, x, omega = oscillator()
    local run = m:run{ duration = pi, samples = 3 }
    assert.equal(run, run:extend(pi, { set = { [omega] = 2 } }))
    near({ 0, pi / 2, pi, 3 * pi / 2, 2 * pi }, run:series(m.time), 1e-14)
    near({ cos(1), -cos(2) }, { run:at(1, x), run:at(pi + 1, x) }, 1e-8)
    near({ 1, 2, 1 }, { run:at(1, omega), run:at(4, omega), m:value(omega) }, 0)
    raises(function() run:extend(-1) end, "direction")
  end)

  it("goes on with the model as it was", function()
    local m, x, omega = oscillator()
    local run = m:run{ duration = 1 }
    m:set(omega, 3)
    m:force(x, 5)
    local later = m:coordinate{ name = "later" }
    near(cos(2), run:extend(1):final(x), 1e-9)
    raises(function() run:final(later) end, "'later'")
  end)
end)

describe("peaks and integrals", function()
  it("are true between the samples, over any part of the run", function()
    local m, x = oscillator()
    local run = m:run{ duration = 7, samples = 2 }
    local least, when = run:min(x, { from = 1, to = 5 })
    near(-1, least, 1e-9)
    near(pi, when, 1e-4)
    near({ cos(1), 1 }, { run:max(x, { from = 1, to = 5 }) }, 1e-9)
    near({ sin(5) - sin(1), sin(7) / 7, math.sqrt(0.5 + sin(14) / 28) },
      { run:integral(x, { from = 1, to = 5 }), run:mean(x), run:rms(x) }, 1e-9)
    near(-sin(2), m:run{ duration = -2 }:integral(x), 1e-9)
  end)

  it("find a bearing's load at 3000 rpm", function()
    local m, omega = lg.model{ gravity = { 0, -10 } }, 100 * pi
    local rotor = m:body{ mass = 3, inertia = 0.02, position = { 0.002, 0 } }
    local bearing = m:revolute{ m.ground, rotor:point{ -0.002, 0 } }
    m:constraint(rotor.angle - omega * m.time)
    local run, load = m:run{ duration = 0.2, samples = 11 }, bearing:force(rotor)
    local whirl = 3 * 0.002 * omega^2
    near({ whirl + 30, 30, whirl / math.sqrt(2) },
      { run:max(load:norm()), run:mean(load.y), run:rms(load.x) }, 1e-6)
  end)

  it("see a spike or a train of pulses far shorter than a step", function()
    local m = lg.model()
    local run = m:run{ duration = 16, samples = 2 }
    local spike = lg.exp(-((m.time - 7.3) / 1e-4)^2)
    near({ 1, math.sqrt(pi) }, { run:max(spike), 1e4 * run:integral(spike) }, 1e-7)
    local pulses = lg.ifelse(lg.sin(20 * pi * m.time) - cos(1e-3), 1, 0)
    near(1e-3 / pi, run:mean(pulses), 1e-10)
  end)

  it("end on the speed of a body that is welded still", function()
    local m = lg.model{ gravity = { 0, -9.81 } }
    local beam, foot = mechanics.bar(m, 2, { 0, 0 }, { 3, 4 })
    m:weld{ m.ground, foot }
    near(0, m:run{ duration = 100 }:max(beam.velocity:norm()), 1e-13)
  end)

  it("end on an expression that is only rounding", function()
    local m, _, hinge, upper = double_pendulum()
    local run = m:run{ duration = 2 }
    for _, e in ipairs{ hinge.residual, hinge.residual^2, upper.position:norm()^2 - 0.26 } do
      near({ 0, 0 }, { run:max(e), run:rms(e) }, 1e-13)
    end
  end)
end)

describe("a snapshot", function()
  it("starts a run, or sets the model, where another run was", function()
    local m, x, omega = oscillator()
    local initial = m:snapshot()
    local later = m:run{ duration = 2, set = { [omega] = 3 } }:snapshot(1.5)
    near(cos(7.5), m:run{ duration = 1, set = later }:final(x), 1e-8)
    m:set(later)
    near(1, m:run{ duration = -1.5 }:final(x), 1e-8)
    m:set(initial)
    assert.same({ 1, 0, 1 }, { m:value(x), m:value(lg.ddt(x)), m:value(omega) })
  end)
end)

describe("a run that fails", function()
  it("names the time and the cause, and keeps what came before", function()
    local m = lg.model()
    local y = m:state{ name = "tangent" }
    m:rate(y, 1 + y^2)
    raises(function() m:run{ duration = 3 } end, "t = 1.57079", "'tangent'")
    near({ pi / 2, math.tan(1) }, { m.last_run.end_time, m.last_run:at(1, y) }, 1e-8)
    raises(function() m.last_run:extend(1) end, "failed")
  end)
end)

describe("a long run", function()
  it("takes no more memory for more steps #slow #once", function()
    if support.sanitizer or not support.exists("/proc/self/status") then
      return pending("needs the process's own peak memory")
    end
    local output = support.script([[
      local lg = require "lagrange"
      local m = lg.model()
      local x = m:coordinate{ value = 1 }
      m:lagrangian(lg.ddt(x)^2 - x^2)
      local function peak_after(steps)
        m:run{ duration = 100, integrator = lg.integrator.rk4{ step = 100 / steps } }
        return io.open("/proc/self/status"):read("*a"):match("VmHWM:%s*(%d+)")
      end
      print(-(peak_after(1e5) - peak_after(2e6)))
    ]])
    -- In kilobytes. Keeping each step's state would take 30,000.
    assert.is_true(tonumber(output) < 4000, output)
  end)
end)
