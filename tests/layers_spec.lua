-- Results as layers of one figure: models, sweeps, angles, histograms, marks and stacked panels.
local figures = require "tests.support.figures"
local lg = require "lagrange"
local support = require "tests.support"

local pi = math.pi

local function pendulum(rate)
  local m = lg.model()
  local k = m:parameter{ name = "k", value = 1 }
  local theta = m:coordinate{ name = "theta", rate = rate }
  m:lagrangian(lg.ddt(theta)^2 / 2 + k * lg.cos(theta))
  return m, theta, lg.ddt(theta), k
end

local function each_point(curve, visit)
  assert.is_true(#curve > 0)
  for _, row in ipairs(curve) do
    if row[2] == row[2] then
      visit(row[1], row[2], row[3], row[4])
    end
  end
end

local function count(text, pattern)
  return select(2, text:gsub(pattern, ""))
end

describe("m:plot", function()
  it("follows what a parameter defines, in a model that is not finished", function()
    local m = lg.model()
    local a = m:parameter{ value = 1 }
    local b = m:parameter{ value = 2 * a }
    local _, curves = figures.of(m, "plot", { a * b, x = a, xrange = { -1, 3 } })
    each_point(curves[1], function(x, y) assert.near(2 * x * x, y, 1e-14) end)
    assert.is_nil(m.last_run)
  end)

  it("solves for an acceleration, and breaks a line at a pole", function()
    local m, theta, omega = pendulum(0)
    local _, curves = figures.of(m, "plot",
      { lg.ddt(omega), lg.tan(theta), x = theta, xrange = { 0, 3 }, yrange = { -5, 5 } })
    each_point(curves[1], function(x, y) assert.near(-math.sin(x), y, 1e-14) end)
    assert.equal(#curves[1] + 1, #curves[2])
  end)

  it("puts level lines on their level, and arrows along the flow", function()
    local m, theta, omega = pendulum(0)
    local _, curves = figures.of(m, "plot", { { m:energy(), levels = { 0.5 } },
      lg.vec(omega, lg.ddt(omega)), x = theta, y = omega, xrange = { -3, 3 }, yrange = { -2, 2 } })
    each_point(curves[1], function(x, y, dx, dy)
      x, y = x + dx / 2, y + dy / 2
      assert.near(0, dx * math.sin(x) + dy * y, 1e-14)
      assert.is_true(dx * y - dy * math.sin(x) > 0)
    end)
    each_point(curves[2], function(x, y) assert.near(0.5, y * y / 2 - math.cos(x), 1e-3) end)
    assert.same(curves[2][1], curves[2][#curves[2] - 1]) -- one closed line
  end)

  it("says what it lacks", function()
    local m, theta = pendulum(0)
    support.raises(function() m:plot{ theta, x = theta } end, "layers_spec.lua:", "'xrange'")
    support.raises(function() m:plot{ theta, x = 2 * theta, xrange = { 0, 1 } } end, "variable")
    support.raises(function() m:plot{ theta, x = theta, style = "map" } end, "'y'")
  end)
end)

describe("a run's curve", function()
  it("is broken where its angle wraps, and a band where it wraps within a pixel", function()
    local m, theta, _, k = pendulum(1)
    for turns, breaks in pairs{ [3] = { 3, 0 }, [150] = { 150, 0 }, [1e4] = { 0, 10 } } do
      local run = m:run{ duration = 2 * pi * turns, set = { [k] = 0 } }
      local _, curves = figures.of(run, "plot", { theta, wrap = true })
      local points = 0
      each_point(curves[1], function(_, y)
        points = points + 1
        assert.is_true(math.abs(y) <= pi)
      end)
      assert.near(breaks[1], #curves[1] - points, breaks[2])
    end
  end)

  it("is a histogram of the time spent, even if the samples keep step with it", function()
    local m = lg.model()
    local x = m:coordinate{ value = 1, rate = 0 }
    m:lagrangian(lg.ddt(x)^2 / 2 - x^2 / 2)
    local _, curves = figures.of(m:run{ duration = 2000 * pi }, "plot",
      { x, style = "histogram", bins = 4, xrange = { -1, 1 } })
    assert.near(2 / 3, curves[1][2][2], 0.01) -- a third of the time in an outer bin, 1/2 wide
    assert.near(1 / 3, curves[1][4][2], 0.01)
  end)

  it("takes error bars as a number or an expression, and the right-hand axis", function()
    local m, theta, omega = pendulum(1)
    local script, curves = figures.of(m:run{ duration = 1, samples = 2 }, "plot",
      { { theta, error = 0.5 }, { omega, error = omega / 4, right = true } })
    assert.same({ { 0, 0, 0.5 }, { 0, 1, 0.25 } }, { curves[1][1], curves[3][1] })
    assert.matches('ylabel "θ".*y2label "dθ/dt".*x1y2', script)
  end)

  it("is projected with its height, in space", function()
    local m, theta = pendulum(1)
    local script, curves = figures.of(m:run{ duration = 2 }, "plot",
      { theta, z = m.time^2, view = { -90, 0 }, equal = true })
    each_point(curves[#curves], function(t, z) assert.near(t * t, z, 1e-12) end)
    assert.matches('label "t²"', script, 1, true)
  end)
end)

describe("a panel", function()
  it("draws a model across the range of a sweep, and marks", function()
    local m, theta = pendulum(0)
    local sweep = m:sweep{ over = { { theta, { 1, 2 } } }, measure = { e = m:energy() },
      duration = 1 }
    local _, curves = figures.capture(lg.plot,
      { sweep, { m, m:energy(), x = theta }, marks = { { x = 1.5 }, { y = 0 } } })
    assert.near(curves[1][2][2], curves[2][#curves[2]][2], 1e-9)
    assert.same({ 1, 1.5, 0 }, { curves[2][1][1], curves[3][2][1], curves[4][2][2] })
  end)

  it("sets a mark on a map against white", function()
    local m, theta, omega = pendulum(0)
    local script, curves = figures.of(m, "plot", { m:energy(), x = theta, y = omega, style = "map",
      xrange = { -1, 1 }, yrange = { -1, 1 }, marks = { { x = 0, y = 0, label = "rest" } } })
    assert.matches("noenhanced boxed", script, 1, true)
    assert.matches("#ffffff", curves[#curves - 1].style, 1, true)
  end)

  it("gives each category of a map a colour and a name", function()
    local m, theta, omega = pendulum(0)
    local values = lg.linspace(-1, 1, 4)
    local sweep = m:sweep{ over = { { theta, values }, { omega, values } },
      measure = { side = 7 * lg.sign(theta) }, duration = 0.01 }
    local script = figures.of(sweep, "plot", { categories = { [-7] = "left 5%" } })
    assert.matches('("left 5%%" 1, "7" 2)', script, 1, true)
    assert.matches('("−7" 1, "7" 2)', figures.of(sweep, "plot", {}), 1, true)
  end)

  it("lines up with those below it, and shares their x axis if it is the same", function()
    local m, theta, omega = pendulum(1)
    local run = m:run{ duration = 5 }
    local script = figures.capture(lg.figure, { { { run, theta } }, { { run, 1e4 * omega } },
      { { run, omega }, xrange = { 1, 2 } } })
    assert.equal(3, count(script, script:match("set lmargin [^;]*;")))
    assert.equal(2, count(script, 'xlabel "time"'))
  end)
end)

describe("a figure for print", function()
  local function line(label, y1, y2)
    return { x = { 0, 1 }, y = { y1, y2 }, label = label }
  end

  it("has the bands of a map between its levels, however they are spaced", function()
    local m, theta, omega = pendulum(0)
    local script, curves = figures.of(m, "plot", { theta, x = theta, y = omega, style = "map",
      xrange = { 0, 10 }, yrange = { 0, 1 }, levels = { 9, 1, 2 } })
    assert.matches('("1" 0, "2" 1, "9" 2)', script, 1, true)
    for _, row in ipairs(curves[1]) do
      local band = row[3] == row[3] and row[3] or nil
      assert.equal(row[1] > 1 and row[1] < 9 and (row[1] < 2 and 0.5 or 1.5) or nil, band)
    end
  end)

  it("puts a long legend in a corner that is free, or else above", function()
    local function place(...)
      return figures.capture(lg.plot, { size = { 10, 8 }, ... }):match("set key on (.-) vertical")
    end
    local a, b = ("a"):rep(22), ("b"):rep(22)
    assert.equal("inside top left", place(line(a, 0, 1), line(b, 0, 0.5)))
    assert.equal("inside top right", place(line(a, 1, 0), line(b, 0, 0)))
    assert.matches("center", place(line(a, 0, 1), line(b, 1, 0)))
  end)

  it("has a legend once for the panels that share it", function()
    local panel = { line("a", 0, 1), line("b", 1, 0), xlabel = "x" }
    local other = { line("b", 0, 1), line("a", 1, 0), xlabel = "x" }
    assert.equal(1, count(figures.capture(lg.figure, { panel, panel, panel }), "set key on"))
    assert.equal(2, count(figures.capture(lg.figure, { panel, other }), "set key on"))
  end)

  it("has three numbers on an axis, with room between them", function()
    local function step(name, options)
      options[1], options.size = line(nil, 0, 1), { 8.6, 4 }
      return tonumber(figures.capture(lg.plot, options):match(name .. "tics [^\n]* (%S+)\n"))
    end
    assert.equal(0.2, step("y", { yrange = { -0.65, 0.35 } }))
    assert.equal(5e-4, step("x", { xrange = { 20, 20.001 } }))
  end)

  it("counts in pi over a range that is given in pi", function()
    local script = figures.capture(lg.plot, { line(nil, 0, 1), xrange = { -pi / 2, 2 * pi } })
    assert.matches('"−π/2" %S+ "0" 0, "π/2" %S+ "π" %S+ "3π/2" %S+ "2π"', script)
  end)

  it("has small ticks within decades, or at those that have no number", function()
    local function script(top)
      return figures.capture(lg.plot, { line(nil, 1, top), ylog = true })
    end
    assert.matches("1e0, '' 2e0 1, '' 3e0 1", script(1e4), 1, true)
    assert.matches("1e0, '' 1e1 1, 1e2", script(1e14), 1, true)
  end)

  it("breaks a title that is wider than its panel", function()
    local options = { line(nil, 0, 1), title = ("word "):rep(12), size = { 8.6, 6 } }
    assert.matches('set title "word [^"]*word\\012word', figures.capture(lg.plot, options))
  end)

  it("has type of the size that is asked for", function()
    local path = support.folder() .. "/type.svg"
    lg.plot{ line(nil, 0, 1), font_size = 12, output = path }
    assert.matches('font%-size="16%.00"', support.read(path)) -- a point is 4/3 of a pixel
  end)

  it("shares an x axis that only the lowest panel names", function()
    local m, theta, omega = pendulum(1)
    local run = m:run{ duration = 5 }
    local script = figures.capture(lg.figure,
      { { { run, theta } }, { { run, omega }, xlabel = "time (s)" } })
    assert.equal(1, count(script, 'xlabel "time'))
  end)

  it("stands a histogram on zero, beside any other curve", function()
    local script = figures.capture(lg.plot,
      { { y = { 0, 0, 1 }, style = "histogram" }, line(nil, 0, 1) })
    assert.matches("set yrange %[0:.*filledcurves y=0", script)
  end)

  it("spells out the letters that an X11 window lacks", function()
    assert.equal("dtheta_1/dt - \215 ?", require("lagrange.text").latin1("dθ₁/dt − × 質"))
  end)

  it("begins a crowded curve where the run does", function()
    local m, theta = pendulum(1)
    local _, curves = figures.of(m:run{ duration = 2000 }, "plot", { theta })
    assert.same({ 0, 0 }, curves[1][1])
  end)
end)
