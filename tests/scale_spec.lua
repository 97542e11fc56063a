local lg = require "lagrange"
local support = require "tests.support"

describe("a scale", function()
  for _, name in ipairs{ "dop853", "radau" } do
    it("of zero follows a decay relatively, under " .. name, function()
      local m = lg.model()
      local s, x = m:state{ value = 1, scale = 0 }, m:coordinate{ value = 1, rate = -1, scale = 0 }
      m:rate(s, -2 * s)
      m:lagrangian((lg.ddt(x)^2 - 5 * x^2) / 2)
      m:dissipation(lg.ddt(x)^2)
      local run = m:run{ duration = 200, integrator = lg.integrator[name]{ tolerance = 1e-10 } }
      assert.near(1, run:final(s) / math.exp(-400), 1e-6)
      assert.near(math.cos(400), run:final(x) / math.exp(-200), 1e-6)
    end)
  end

  it("is where the error stops being relative, and may follow a parameter", function()
    local m = lg.model()
    local size = m:parameter{ value = 1e-20 }
    local s = m:state{ value = 1, scale = size }
    m:rate(s, -s)
    local run = m:run{ duration = 200 }
    assert.near(1, run:at(45, s) / math.exp(-45), 1e-7)
    assert.is_true(run.stats.steps < m:run{ duration = 200, set = { [size] = 0 } }.stats.steps / 2)
    support.raises(function() m:state{ scale = -1 } end, "scale")
  end)

  it("of zero lets a state leave zero as a high power of the time", function()
    local m = lg.model()
    local last, late = m:state{ value = 1, scale = 0 }, m:state{ scale = 0 }
    m:rate(last, -last)
    for _ = 1, 12 do
      local product = m:state{ scale = 0 }
      m:rate(product, last - product)
      last = product
    end
    m:rate(late, lg.max(m.time - 1, 0)^1.5)
    local run = m:run{ duration = 5 }
    assert.near(1, run:final(last) / (5^12 / 479001600 * math.exp(-5)), 1e-8)
    assert.near(4^2.5 / 2.5, run:final(late), 1e-8)
  end)

  it("of zero lets a state come to zero and stay", function()
    local m = lg.model()
    local tank, held = m:state{ value = 1, scale = 0 }, m:state{ value = 1, scale = 0 }
    m:rate(tank, -lg.sqrt(lg.max(tank, 0)))
    m:rate(held, 0.3 * lg.sin(m.time) - lg.sign(held))
    assert.near(0, m:run{ duration = 5 }:final(lg.abs(tank) + lg.abs(held)), 1e-20)
  end)

  it("keeps the invariant of a population that falls to 1e-25", function()
    local m = lg.model()
    local prey, fox = m:state{ value = 60, scale = 0 }, m:state{ value = 1, scale = 0 }
    m:rate(prey, prey * (1 - fox))
    m:rate(fox, fox * (prey - 1))
    local run = m:run{ duration = 200 }
    assert.is_true(run:min(prey) < 1e-24)
    assert.near(61 - math.log(60), run:final(prey + fox - lg.log(prey * fox)), 1e-6)
  end)
end)

describe("an entry that sinks below its error bound #once", function()
  local function output(model)
    return (support.script('local lg = require "lagrange"\nlocal m = lg.model()\n' .. model))
  end

  it("is named in a warning if it grows back from there", function()
    assert.matches("^lagrange: warning: script.lua:5: 'n' sank below[^\n]*scale[^\n]*\n$", output[[
      local n = m:state{ name = "n", value = 1 }
      m:rate(n, (m.time - 8) * n)
      m:run{ duration = 16 }]])
    assert.matches("'x' sank below", output[[
      local x = m:coordinate{ name = "x", rate = 1 }
      m:lagrangian((lg.ddt(x)^2 - 100 * x^2) / 2)
      m:force(x, (m.time - 12) * lg.ddt(x))
      m:run{ duration = 24 }]])
  end)

  it("is named too where switches cut every step short", function()
    assert.matches("'n' sank below", output[[
      local n, stairs = m:state{ name = "n", value = 1 }, m:state{}
      m:rate(n, (m.time - 8) * n)
      m:rate(stairs, lg.floor(50 * m.time))
      m:run{ duration = 16 }]])
  end)

  it("is named too where an error has lifted it to its bound", function()
    if not support.has_bdf then
      return pending("needs SUNDIALS 6 or 7")
    end
    assert.matches("'prey' sank below", output[[
      lg.plugin("bdf")
      local prey, fox = m:state{ name = "prey", value = 40 }, m:state{ value = 1 }
      m:rate(prey, prey * (1 - fox))
      m:rate(fox, fox * (prey - 1))
      m:run{ duration = 200, integrator = lg.integrator.bdf{} }]])
  end)

  it("gets no warning as its swing dies away, once or again and again", function()
    assert.equal("", output[[
      local x, damping = m:coordinate{ rate = 1 }, m:parameter{ value = 1 }
      m:lagrangian((lg.ddt(x)^2 - x^2) / 2)
      m:force(x, lg.ifelse(damping * m.time % 70 - 69, 1, 0) - damping * lg.ddt(x))
      for _, value in ipairs{ 0.03, 0.05, 0.1, 0.3, 1 } do
        for _, integrator in ipairs{ lg.integrator.dop853{}, lg.integrator.radau{} } do
          m:run{ duration = 200 / value, set = { [damping] = value }, integrator = integrator }
        end
      end]])
  end)

  it("is named too if its input is far too small to keep its digits", function()
    assert.matches("'n' sank below", output[[
      local n = m:state{ name = "n", value = 1 }
      m:rate(n, (m.time - 8) * n + 1e-14)
      m:run{ duration = 16 }]])
  end)

  it("gets no warning as the velocity of a relaxation", function()
    assert.equal("", output[[
      local x, mu = m:coordinate{ value = 2 }, m:parameter{ value = 1 }
      m:lagrangian((lg.ddt(x)^2 - x^2) / 2)
      m:force(x, mu * lg.ddt(x) * (1 - x^2))
      for _, value in ipairs{ 300, 1e3, 1e4, 1e5 } do
        for digits = 3, 8, 0.5 do
          local integrator = lg.integrator.radau{ tolerance = 10^-digits }
          m:run{ duration = 3 * value, set = { [mu] = value }, integrator = integrator }
        end
      end]])
  end)

  it("gets no warning as a spin that only a contact sets going", function()
    assert.equal("", output(("package.path = %q\n"):format(package.path .. ";" .. support.root
      .. "/?.lua") .. 'require("tests.support.scenes").run("jumble", 10)'))
  end)

  it("gets no warning if an input raises it, or if it has a scale", function()
    assert.equal("", output[[
      local a, b = m:state{ value = 1 }, m:state{ value = 1 }
      local x = m:coordinate{ value = 1 }
      local input = lg.max(m.time - 60, 0)^2
      m:rate(a, input - a)
      m:rate(b, a - b)
      m:lagrangian((lg.ddt(x)^2 - x^2) / 2)
      m:force(x, b - lg.ddt(x))
      m:run{ duration = 70 }
      local n = m:state{ value = 1, scale = 0 }
      m:rate(n, (m.time - 8) * n)
      m:run{ duration = 16 }]])
  end)
end)

describe("an entry of 1e-20 with a scale of zero", function()
  for _, name in ipairs{ "dop853", "radau" } do
    it("is not blurred by a large term that is off, under " .. name, function()
      local m = lg.model()
      local far = m:coordinate{ value = 1000, rate = 1 }
      local s, x = m:state{ value = 1e-20, scale = 0 }, m:coordinate{ value = 1e-20, scale = 0 }
      m:lagrangian(lg.ddt(far)^2 / 2)
      m:rate(s, 5 * s * lg.cos(5 * m.time) + lg.max(far - 2000, 0))
      m:lagrangian(lg.ddt(x)^2 / 2 - x^2 / 2)
      m:force(x, lg.min(20 - m.time, 0))
      local run = m:run{ duration = 10, integrator = lg.integrator[name]{ tolerance = 1e-10 } }
      assert.near(math.exp(math.sin(50)), 1e20 * run:final(s), 1e-7)
      assert.near(math.cos(10), 1e20 * run:final(x), 1e-7)
    end)
  end
end)

describe("an entry too small to follow #once", function()
  local function warnings(value, rate)
    return support.warnings(([[local m = lg.model()
      local t, s = m.time, m:state{ name = "s", value = %s, scale = 0 }
      m:rate(s, %s)
      m:run{ duration = 76 }]]):format(value, rate))
  end

  it("is named in a warning", function()
    for value, rate in pairs{ ["1"] = "(t - 38) * s", ["1e-305"] = "3 * s",
                              ["1e-20"] = "lg.sin(t + 1) - lg.sin(t + 1 + s)" } do
      local given = warnings(value, rate)
      assert.equal(1, #given)
      assert.matches("^script.lua:4: 's' is too small to be followed", given[1])
    end
  end)

  it("is not one that leaves zero, passes it, is held there, or stays in range", function()
    for _, case in ipairs{ { 0, "lg.max(t - 1, 0)^1.5" }, { 0, "lg.cos(t)" }, { 1, "-8 * s" },
                           { 1, "0.3 * lg.sin(t) - lg.sign(s)" },
                           { 1, "-lg.sqrt(lg.max(s, 0))" } } do
      assert.same({}, warnings(case[1], case[2]))
    end
  end)
end)

describe("a state whose rate reads a velocity that a joint holds at zero", function()
  it("does not make the steps follow that velocity's rounding", function()
    local m = lg.model{ gravity = { 1, -9.81 } }
    local base = m:body{ mass = 1, inertia = 0.1, position = { 0.3, 0.1 }, angle = 1 }
    local bob = m:particle{ mass = 1, position = { 1, 0.5 } }
    m:weld{ { 0, 0 }, base:point{ 0.2, 0.1 } }
    m:rod{ base:point{ -0.1, 0.3 }, bob }
    local work = m:state{}
    m:rate(work, base.velocity.x ^ 2)
    local run = m:run{ duration = 1 }
    assert.is_true(run.stats.steps < 200)
    assert.near(0, run:final(work), 1e-25)
  end)
end)
