local lg = require "lagrange"
local support = require "tests.support"

local raises, quote = support.raises, support.quote

-- Builds a plugin outside the checkout, from the headers alone, and returns the library's path.
local function compile(source, flags, name)
  local library = ("%s/%s.so"):format(support.folder(), name or "plugin")
  support.succeed(("cc -shared -fPIC -I%s %s %s -lm -o %s")
    :format(quote(lg.include_dir), flags or "", quote(source), quote(library)))
  return library
end

local function probe_with(flags, name)
  return compile("tests/plugins/probe.c", flags, name)
end

local function text_macro(name, text)
  return quote(("-D%s=%q"):format(name, text))
end

describe("loading a plugin", function()
  local function refused(path, ...)
    raises(function() lg.plugin(path) end, "plugin_spec.lua:", ...)
    assert.is_nil(rawget(lg.integrator, "quitter"))
  end

  it("names what is missing", function()
    refused("absent", "'absent'", "LAGRANGE_PLUGIN_PATH", "plugins/absent.so")
    refused("./absent.so", "no such file")
    refused(support.folder() .. "/", "no such file")
    refused(support.write(support.folder() .. "/text.so", "no library"), "cannot be loaded")
    refused(probe_with("-DENTRY=elsewhere"), "entry point 'lagrange_plugin'")
    refused({}, "name or")
  end)

  it("refuses another ABI", function()
    refused(probe_with("-DABI=99"), "ABI 99", "has ABI 1")
  end)

  it("refuses a name that is taken", function()
    refused(probe_with(text_macro("NAME", "root")), "'root' is already taken")
    refused(probe_with(text_macro("NAME", "sin")), "'sin' is already taken")
    refused(probe_with(text_macro("METHOD", "rk4")), "'rk4' is already taken")
    assert.is_function(lg.integrator.rk4)
  end)

  it("lets a plugin keep its own erf, and write derivatives with the newer functions", function()
    local path = probe_with(text_macro("NAME", "erf") .. " "
      .. text_macro("PARTIAL", "cos(asinh(sinh(x))) * hypot(0.6, 0.8)"))
    local output = support.script(([[local lg = require "lagrange"
      local own, m = lg.plugin(%q), lg.model()
      local x = m:coordinate{ value = 2 }
      print(m:value(lg.diff(own.erf(x) + own.cowave(x), x)))]]):format(path))
    assert.near(math.cos(2) - math.sin(2), tonumber(output), 1e-12)
  end)

  it("reports an entry point that fails", function()
    refused(probe_with("-DRESULT=3"), "returned 3")
    refused(probe_with(quote('-DRESULT=host->fail(host, "100%s broken")')), "100%s broken")
  end)

  it("finds a mistake in a derivative at once", function()
    refused(probe_with(text_macro("PARTIAL", "cos(y)")), "'wave'", "unknown name 'y'")
    refused(probe_with(text_macro("PARTIAL", "cos(x")), "expected ')'")
    refused(probe_with(text_macro("PARTIAL", "ddt(x)")), "cannot call 'ddt'")
    refused(probe_with(text_macro("PARTIAL", ("("):rep(5000))), "nesting")
  end)

  it("lets a derivative call operations as a script does", function()
    local path = probe_with(text_macro("PARTIAL", "max(-2, -3, cos(x)) * log(8, 2) / 3"))
    local slope = support.script(([[local lg = require "lagrange"
      local m = lg.model()
      local x = m:coordinate{ value = 0.5 }
      print(m:value(lg.diff(lg.plugin(%q).wave(x), x)))]]):format(path))
    assert.near(math.cos(0.5), tonumber(slope), 1e-13)
  end)

  it("searches LAGRANGE_PLUGIN_PATH before the shipped plugins", function()
    local folder = probe_with("", "tyre"):match("^(.*)/")
    local output = support.script('print(require("lagrange").plugin("tyre").root(9) + 0.5)',
      "LAGRANGE_PLUGIN_PATH=" .. quote("/absent::" .. folder))
    assert.equal("3.5\n", output)
  end)
end)

describe("a plugin", function()
  local path, probe

  setup(function()
    path = probe_with()
    probe = lg.plugin(path)
  end)

  it("is loaded once, and keeps its integrator's name from others", function()
    assert.equal(probe, lg.plugin(path))
    local quitter = lg.integrator.quitter
    raises(function() lg.plugin(probe_with()) end, "'quitter' is already taken")
    assert.equal(quitter, lg.integrator.quitter)
  end)

  describe("function", function()
    local function pendulum(cosine)
      local m = lg.model()
      local angle = m:coordinate{ name = "angle", value = 1 }
      m:lagrangian(lg.ddt(angle)^2 / 2 + cosine(angle))
      return m, angle
    end

    it("gives a number for numbers, and checks its arguments", function()
      assert.equal(math.sin(2), probe.wave(2))
      raises(function() probe.wave(1, 2) end, "plugin_spec.lua:", "wave(x) takes 1 argument")
      raises(function() probe.wave("1") end, "'x'")
      raises(function() probe.wave(lg.vec(1, 2)) end, "'x'")
    end)

    it("has derivatives of every order, and prints by its name", function()
      local m, angle = pendulum(lg.cos)
      local e = probe.wave(2 * angle)
      assert.matches("wave(", tostring(e), 1, true)
      for order = 1, 5 do
        e = lg.diff(e, angle)
        assert.near(2^order * math.sin(2 + order * math.pi / 2), m:value(e), 1e-13)
      end
    end)

    it("says so if it has no derivative", function()
      local _, angle = pendulum(lg.cos)
      raises(function() lg.diff(probe.root(angle), angle) end, "'root' has no derivative")
    end)

    it("gives the same bits on the tape and in native code", function()
      local m, angle = pendulum(probe.cowave)
      local native = m:run{ duration = 5, native = true }
      assert.is_true(native.stats.native)
      assert.equal(m:run{ duration = 5, native = false }:final(angle), native:final(angle))
      local exact, same_angle = pendulum(lg.cos)
      assert.near(exact:run{ duration = 5 }:final(same_angle), native:final(angle), 1e-9)
    end)

    it("is refused by name by taylor", function()
      local m = pendulum(probe.cowave)
      raises(function() m:run{ duration = 1, integrator = lg.integrator.taylor{} } end,
             "taylor cannot take the plugin's function 'wave'")
    end)

    it("serves in an event", function()
      local m = pendulum(lg.cos)
      m:event{ when = probe.wave(m.time) - 0.5, action = "stop" }
      assert.near(math.pi / 6, m:run{ duration = 5 }.end_time, 1e-9)
    end)

    it("is bounded by its derivative, so an event far shorter than a step is found", function()
      local m = lg.model()
      local x = m:particle{ mass = 1, velocity = { 1, 0 } }.x
      m:event{ when = probe.bump((x - 7.3) / 1e-5) - 0.5 }
      local events, half_width = m:run{ duration = 20 }.events, 1e-5 * math.sqrt(math.log(2))
      assert.equal(2, #events)
      assert.near(7.3 - half_width, events[1].time, 1e-12)
      assert.near(7.3 + half_width, events[2].time, 1e-12)
    end)

    it("fires an event at a jump that its derivative does not show", function()
      local m = pendulum(lg.cos)
      m:event{ when = probe.stair(m.time / 0.7) - 2.5, action = "stop" }
      assert.near(2.1, m:run{ duration = 5 }.end_time, 1e-12)
    end)

    it("serves in a sweep on several threads", function()
      local m, angle = pendulum(probe.cowave)
      local starts = lg.linspace(0.1, 2, 40)
      local sweep = m:sweep{ over = { { angle, starts } }, duration = 2, threads = 2,
                             measure = { energy = m:energy() } }
      for i, start in ipairs(starts) do
        assert.near(-math.cos(start), sweep:get("energy", i), 1e-8)
      end
    end)

    it("stops a run where it has no value", function()
      local m, angle = pendulum(lg.cos)
      m:force(angle, probe.root(1 - m.time))
      raises(function() m:run{ duration = 2 } end)
      assert.near(1, m.last_run.end_time, 1e-3)
    end)
  end)

  describe("component", function()
    it("can be a joint, with a constraint's members and its own", function()
      local m = lg.model{ gravity = { 0, 0, -10 } }
      local bob = m:particle{ mass = 3, position = { 0, 0, -2 }, velocity = { 4, 0, 0 } }
      local tether = probe.tether(m, { { 0, 0, 0 }, bob, length = 2, name = "line" })
      assert.equal(tether, m:find("line"))
      assert.equal(3, m:value(tether.space))
      assert.near(-2, m:value(tether.span.z), 1e-15)
      assert.near(3 * (10 + 4^2 / 2), m:value(tether:force(bob).z), 1e-11)
      assert.near(0, m:run{ duration = 2 }:max(tether.residual), 1e-9)
    end)

    it("adds energies and forces, follows parameters, and can be removed", function()
      local m = lg.model()
      local x = m:coordinate{ value = 1, rate = 2 }
      local drag = m:parameter{ value = 0.25 }
      local acceleration = lg.ddt(lg.ddt(x))
      local first = probe.bob(m, { x, drag = drag })
      assert.near(2.5, m:value(m:energy()), 1e-15)
      assert.near(-1 - 0.25 * 2 + 0.25, m:value(acceleration), 1e-14)
      m:set(drag, 3)
      assert.near(-1 - 3 * 2 + 3, m:value(acceleration), 1e-14)
      probe.bob(m, { x, push = { 5, 0 } })
      m:remove(first)
      assert.near(-1 + 5, m:value(acceleration), 1e-14)
    end)

    it("checks its options", function()
      local m = lg.model()
      local p = m:particle{ mass = 1, position = { 1, 0 } }
      local function tether(options)
        return function() probe.tether(m, options) end
      end
      raises(tether{ m.ground, p, lenght = 1 }, "plugin_spec.lua:", "'lenght'", "'length'")
      raises(tether{ m.ground, p }, "'length'")
      raises(tether{ m.ground, p, length = 11 }, "length")
      raises(tether{ m.ground, p, length = p.x }, "length")
      raises(tether{ m.ground, length = 1 })
      raises(tether{ m.ground, lg.model():particle{ mass = 1 }, length = 1 }, "model")
      raises(function() probe.tether{ m.ground, p, length = 1 } end, "model")
    end)

    it("leaves the model as it was if it fails", function()
      local m = lg.model()
      local x = m:coordinate{ value = 1 }
      probe.bob(m, { x })
      local parts, variables = #m:parts(), #m:variables()
      raises(function() probe.refuser(m, { x }) end, "refuser", "no spare parts")
      raises(function() probe.misspelt(m, { x }) end, "misspelt", "unknown name 'z'", "2 * z")
      assert.same({ parts, variables }, { #m:parts(), #m:variables() })
      assert.near(math.cos(1), m:run{ duration = 1 }:final(x), 1e-9)
    end)
  end)

  describe("integrator", function()
    local m, x

    before_each(function()
      m = lg.model()
      x = m:coordinate{ value = 1 }
      probe.bob(m, { x })
    end)

    it("runs with its order", function()
      lg.plugin(compile("examples/plugins/heun.c"))
      local function miss(step)
        local run = m:run{ duration = 1, integrator = lg.integrator.heun{ step = step } }
        return run:final(x) - math.cos(1)
      end
      assert.near(4, miss(0.01) / miss(0.005), 0.05)
      raises(function() lg.integrator.heun{} end, "'step'")
    end)

    it("gives polynomials of any degree, for samples, events and peaks", function()
      local growth = lg.model()
      local y = growth:state{ value = 1 }
      growth:rate(y, y)
      growth:event{ when = y - 2 }
      local run = growth:run{ duration = 1, integrator = lg.integrator.exponential{ degree = 20 } }
      -- One step covers the run. The series of exp to degree 7 would be off by 1e-6.
      assert.equal(1, run.stats.steps)
      assert.near(math.exp(0.9), run:at(0.9, y), 1e-14)
      assert.near(math.log(2), run.events[1].time, 1e-14)
      assert.near(1 / math.exp(1), run:max(growth.time^2 / y^2) * math.exp(1), 1e-12)
      raises(function()
        growth:run{ duration = 1, integrator = lg.integrator.exponential{ degree = 2 } }
      end, "degree as 2")
    end)

    it("may have the shorter table of 0.1, and cannot turn contact off", function()
      local drop = lg.model()
      local ball = drop:particle{ mass = 1, position = { 0, 0.2 }, velocity = { 0, -1 } }
      drop:impact{ gap = ball.y }
      local run = drop:run{ duration = 0.5, integrator = lg.integrator.elder{} }
      assert.near(0.3, run:final(ball.y), 1e-9)
    end)

    it("fails with its own message, and the run so far is kept", function()
      raises(function() m:run{ duration = 1, integrator = lg.integrator.quitter{} } end,
        "out of patience")
      assert.equal(0.5, m.last_run.end_time)
      assert.near(math.cos(1), m:run{ duration = 1 }:final(x), 1e-9)
    end)
  end)

  it("has its refused step shortened, whatever length it asks for", function()
    local output = support.script(([[
      local lg = require "lagrange"
      local m = lg.model()
      local x = m:coordinate{ rate = 1 }
      lg.plugin(%q).bob(m, { x })
      io.write(m:run{ duration = 0.4, integrator = lg.integrator.quitter{} }.end_time)
    ]]):format(probe_with("-DSTUBBORN=1")))
    assert.equal("0.4", output)
  end)

  it("lands on a clock's ticks though it shortens its steps by a rounding", function()
    local output = support.script(([[
      local lg = require "lagrange"
      local m = lg.model()
      lg.plugin(%q).bob(m, { m:coordinate{ rate = 1 } })
      local ticks = 0
      m:event{ every = 0.1, action = function() ticks = ticks + 1 end }
      m:run{ duration = 0.45, integrator = lg.integrator.quitter{} }
      io.write(ticks)
    ]]):format(probe_with("-DSTUBBORN=1 -DSHAVES=1")))
    assert.equal("5", output)
  end)

  it("stays loaded while a run uses it", function()
    local output, status = support.script(([[
      local lg = require "lagrange"
      local m = lg.model()
      local x = m:coordinate{ rate = 1 }
      local force = lg.plugin(%q).wave(x)
      lg.plugin(%q).bob(m, { x })
      local run = m:run{ duration = 0.25, integrator = lg.integrator.quitter{} }
      lg, m, package.loaded.lagrange, package.loaded["lagrange.core"] = nil
      collectgarbage()
      collectgarbage()
      io.write(("%%.12f"):format(run:final(force)))]]):format(path, path))
    assert.equal(0, status, output)
    assert.near(math.sin(0.25), tonumber(output), 1e-11)
  end)
end)
