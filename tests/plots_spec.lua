local figures = require "tests.support.figures"
local lg = require "lagrange"
local support = require "tests.support"

local folder = support.folder()
local line = { x = { 1, 2, 3 }, y = { 1, 4, 9 }, label = "squares" }

local holds = support.holds

local function dropped_ball()
  local m = lg.model({ gravity = { 0, -2 } })
  local ball = m:particle({ name = "ball", mass = 1, position = { 0, 1 } })
  local floor = m:impact({ gap = ball.y })
  return m:run({ duration = 1.5, samples = 5 }), ball, floor
end

describe("a figure that cannot be written whole", function()
  it("is an error, and the older file stays", function()
    local output, status, place = support.script([[
      local file = io.open("a.svg", "w"); file:write("older"); file:close()
      require("lagrange").plot{ { x = { 1, 2 }, y = { 1, 4 } }, output = "a.svg" }
    ]], "ulimit -f 4;")
    assert.are_not.equal(0, status)
    holds(output, "script.lua:2:")
    assert.equal("older", support.read(place .. "/a.svg"))
  end)
end)

describe("a figure", function()
  local marks = { png = "^\137PNG", svg = "</svg>", pdf = "^%%PDF", txt = "squares" }
  for ending, mark in pairs(marks) do
    it("is written as " .. ending, function()
      lg.plot({ line, output = folder .. "/a." .. ending })
      assert.matches(mark, support.read(folder .. "/a." .. ending))
    end)
  end

  it("is written as LaTeX over a PDF, with plain labels escaped", function()
    lg.plot({ line, title = "50% of x_1", output = folder .. "/b.tex" })
    holds(support.read(folder .. "/b.tex"), "50\\% of x\\_1", "b-graphics}")
    assert.matches("^%%PDF", support.read(folder .. "/b-graphics.pdf"))
    lg.plot({ line, title = "$x_1$", latex = true, output = folder .. "/b.tex" })
    holds(support.read(folder .. "/b.tex"), "$x_1$")
  end)

  it("lets LaTeX find its graphics from the script's folder or from their own", function()
    lg.plot({ line, output = folder .. "/b.tex" })
    holds(support.read(folder .. "/b.tex"), "{" .. folder .. "/b-graphics}", "{b-graphics}")
  end)

  it("spells for pdflatex the signs that it refuses in text", function()
    lg.plot({ line, title = "θ\204\135 ≤ s⁻¹", output = folder .. "/b.tex" })
    holds(support.read(folder .. "/b.tex"), "\\dot{\\ensuremath{\\theta}}", "\\leq", "{}^-")
  end)

  it("fits y to what lies within xrange", function()
    local script = figures.capture(lg.plot, { line, xrange = { 1.5, 2.5 } })
    local low, high = script:match("set yrange %[(.-):(.-)%]")
    assert.near(2.5 - 0.2, tonumber(low), 1e-12) -- the line's heights there, and 5% of their span
    assert.near(6.5 + 0.2, tonumber(high), 1e-12)
    holds(figures.capture(lg.plot, { line, xrange = { 7, 8 } }), "set yrange [0.6:9.4]")
  end)

  it("marks a curve of one point", function()
    local _, curves = figures.capture(lg.plot, { { x = { 1 }, y = { 2 } } })
    assert.matches("^points", curves[1].style)
  end)

  it("cuts a long formula to the length of its axis", function()
    local run, ball = dropped_ball()
    local long = lg.sin(ball.y) + lg.cos(ball.y) * lg.exp(ball.y) + lg.tanh(ball.y)
    local label = figures.of(run, "plot", { long, size = { 8, 5 } }):match('ylabel "(.-)"')
    assert.matches("^sin.*%.%.%.$", label)
    assert.is_true(#label <= 25)
  end)

  it("is written as a script that gnuplot runs alone", function()
    lg.plot({ line, output = folder .. "/c.gp" })
    holds(support.succeed("gnuplot -d -e 'set terminal svg' c.gp", folder), "squares")
  end)

  it("has the size asked for", function()
    lg.plot({ line, size = { 12.7, 5.08 }, dpi = 100, output = folder .. "/d.png" })
    assert.equal("\0\0\1\244\0\0\0\200", support.read(folder .. "/d.png"):sub(17, 24)) -- 500 x 200
  end)

  it("goes to the terminal when there is no display", function()
    local shown = support.script('require("lagrange").plot{ { x = { 0, 1 }, y = { 0, 1 }, '
      .. 'label = "ramp" } }', "DISPLAY= WAYLAND_DISPLAY=")
    holds(shown, "ramp", "***")
  end)

  it("goes to the first kind of window that opens, or says why none does", function()
    local tools = support.folder()
    support.write(tools .. "/gnuplot", [[#!/bin/sh
      if [ "$2" = -e ]; then echo dumb qt x11; exit; fi
      if grep -q "terminal $WORKS " script; then echo 'lagrange: drawn' >&2; exit; fi
      echo Could not start its helper >&2; exec sleep 60]])
    support.succeed("chmod +x gnuplot", tools)
    local plot = 'require("lagrange").plot{ { x = { 0 }, y = { 0 } } }'
    local prefix = "DISPLAY=:none PATH=" .. tools .. ":$PATH WORKS="
    assert.equal(0, (select(2, support.script(plot, prefix .. "x11"))))
    holds(support.script(plot, prefix .. "none"), "script.lua:1:", "qt: Could not start", "x11: ")
  end)

  it("stays in a window that answers the mouse, where there is an Xvfb to try it #once", function()
    local probe = "command -v Xvfb && command -v xdotool && command -v xwd && "
      .. "gnuplot -e 'print GPVAL_TERMINALS' 2>&1 | grep -Ew 'qt|wxt|x11'"
    if select(2, support.shell(probe)) ~= 0 then
      return pending("needs Xvfb, xdotool, xwd and a gnuplot with windows")
    end
    local place = support.folder()
    support.write(place .. "/with_display", [[
      Xvfb -displayfd 3 -noreset -nolisten tcp 3>display >/dev/null 2>&1 & trap "kill $!" EXIT
      until [ -s display ]; do sleep 0.1; done
      export DISPLAY=:$(cat display) WAYLAND_DISPLAY=
      "$@" && window=$(timeout 5 xdotool search --sync --onlyvisible --name '[Gg]nuplot') &&
        sleep 1 && before=$(xwd -root -silent | cksum) &&
        for x in $(seq 200 10 400); do
          xdotool mousemove --window "$window" "$x" 200 sleep 0.1 || exit 1
          [ "$(xwd -root -silent | cksum)" = "$before" ] || exit 0 # it shows where the mouse is
        done
      exit 1]])
    local output, status = support.script('require("lagrange").plot{ { x = { 0 }, y = { 0 } } }',
      "sh " .. place .. "/with_display")
    assert.equal(0, status, output)
  end)

  it("keeps titles and file names as text", function()
    local _, status, place = support.script([[
      require("lagrange").plot{ { x = { 0, 1 }, y = { 0, 1 }, label = "`touch a` x_1^2" },
        title = "'' \"q\" @m \\n 100%\n1 θ '7", output = "|touch b.svg" }]])
    assert.equal(0, status)
    assert.equal("script.lua\n|touch b.svg\n", support.succeed("LC_ALL=C ls -A", place))
    holds(support.read(place .. "/|touch b.svg"), "`touch a` x_1^2", [['' "q" @m \n 100%]],
      "1 θ '7")
  end)

  it("lays out panels", function()
    lg.figure({ { line, title = "left" }, { line, title = "right", xlog = true, ylog = true },
      columns = 2, title = "both", output = folder .. "/e.svg" })
    holds(support.read(folder .. "/e.svg"), "left", "right", "both")
  end)

  it("draws a nearly constant quantity less its round value", function()
    local script = figures.capture(lg.plot,
      { { x = { 0, 1 }, y = { 9.81 - 2e-9, 9.81 + 3e-9 }, label = "energy" } })
    holds(script, "energy − 9.81 (×10⁻⁹)")
  end)

  it("leaves room for its error bars", function()
    local script, curves = figures.capture(lg.plot,
      { { x = { 0, 1 }, y = { 0, 1 }, error = { 1, 8 } } })
    assert.same({ 1, 1, 8 }, curves[1][2])
    assert.is_true(tonumber(script:match("yrange %[.-:(.-)%]")) > 9)
  end)
end)

describe("a failed figure", function()
  local plot = 'require("lagrange").plot{ { x = { 0, 1 }, y = { 0, 1 } }, output = "%s" }'

  it("names the path, the cause and the script's line", function()
    support.raises(function()
      lg.plot({ line, output = folder .. "/none/a.png" })
    end, "plots_spec.lua:", "none/a.png", "No such file")
  end)

  it("notices a full disk", function()
    support.succeed("ln -s /dev/full full.svg", folder)
    support.raises(function() lg.plot({ line, output = folder .. "/full.svg" }) end,
      "No space left")
  end)

  it("says that gnuplot is missing, or what it said, and keeps the old figure", function()
    local tools, old = support.folder(), support.write(folder .. "/old.png", "old")
    support.succeed("ln -s \"$(command -v bash)\" .", tools)
    holds(support.script(plot:format(old), "PATH=" .. tools), "cannot start gnuplot")
    support.write(tools .. "/gnuplot",
      "#!/bin/sh\necho half a picture; echo no such font >&2; exit 1\n")
    support.succeed("chmod +x gnuplot", tools)
    holds(support.script(plot:format(old), "PATH=" .. tools .. ":$PATH"), "no such font")
    assert.equal("old", support.read(old))
  end)

  for expected, options in pairs({
    ["did you mean 'title'"] = { line, titel = "a" },
    ["'y' must be an array"] = { { x = { 1 } } },
    ["'x' has 2 values, but the curve has 1"] = { { x = { 1, 2 }, y = { 1 } } },
    ["entry 2 of 'y' is 'b'"] = { { x = { 1, 2 }, y = { 1, "b" } } },
    ["'color' must be"] = { { x = { 1 }, y = { 1 }, color = "'; quit" } },
    ["is a positive number"] = { { x = { 1 }, y = { -1 } }, ylog = true },
    ["is a finite number"] = { { x = { 1 }, y = { 0 / 0 } } },
    ["too large to draw"] = { { x = { 1, 2 }, y = { -1e308, 1e308 } } },
    ["entry 1 is nil"] = { nil, line },
    ["at least one curve"] = {},
    ["must end in .png"] = { line, output = "a.jpg" },
  }) do
    it("says " .. expected, function()
      support.raises(function() lg.plot(options) end, expected)
    end)
  end
end)

describe("run:plot", function()
  it("names its axes and curves after the expressions", function()
    local run, ball = dropped_ball()
    holds(figures.of(run, "plot", { ball.y }), 'xlabel "time"', 'ylabel "ball.y"', "unset key")
    holds(figures.of(run, "plot", { ball.position }), 'title "ball.x"', 'title "ball.y"')
    holds(figures.of(run, "plot", { ball.velocity.y, x = ball.y }), 'xlabel "ball.y"')
  end)

  it("shows an impact as a jump", function()
    local run, ball = dropped_ball() -- it lands at t = 1, at a speed of 2
    local _, curves = figures.of(run, "plot", { ball.velocity.y })
    local last = 1
    while curves[1][last + 1][2] < 0 do last = last + 1 end
    local before, after = curves[1][last], curves[1][last + 1]
    assert.equal(before[1], after[1])
    assert.near(1, before[1], 1e-9)
    assert.near(-2, before[2], 1e-9)
    assert.near(2, after[2], 1e-9)
  end)

  it("marks the firings of an impact", function()
    local run, ball, floor = dropped_ball()
    local _, curves = figures.of(run, "plot", { { ball.velocity.y, at = floor } })
    assert.equal(1, #curves[1])
    assert.near(2, curves[1][1][2], 1e-9)
  end)

  it("tells overlaid runs apart", function()
    local run, ball = dropped_ball()
    holds(figures.capture(lg.plot, { { run, ball.y }, { run, ball.y } }), "ball.y (1)",
      "ball.y (2)")
  end)

  it("refuses a part, and an expression of another model, at the script's line", function()
    local run, ball = dropped_ball()
    support.raises(function() run:plot({ ball }) end, "plots_spec.lua:", "members")
    support.raises(function() run:plot({ lg.model().time }) end, "plots_spec.lua:", "model")
  end)
end)

describe("sweep:plot", function()
  local function plot(...) require("lagrange.plot.figure").plot_result("sweep", ...) end
  local function sweep(axes, get)
    local function status() return "done" end
    local fields = { axes = axes, measures = { "z" }, get = get, status = status, plot = plot }
    return setmetatable(fields, { __name = "lagrange.sweep" })
  end
  local a, b = { name = "a", values = { 1, 2, 3 } }, { name = "b", values = { 20, 10 } }

  it("draws a dot for each firing", function()
    local _, curves = figures.of(sweep({ a }, function(_, _, i) return { i, -i } end), "plot", {})
    assert.same({ 3, -3 }, curves[1][6])
    assert.matches("^points", curves[1].style)
  end)

  it("draws a map with each member in its place", function()
    local map = sweep({ a, b }, function(_, _, i, j) return a.values[i] + b.values[j] end)
    local _, curves = figures.of(map, "plot", { name = "z" })
    assert.equal(6, #curves[1])
    for _, row in ipairs(curves[1]) do
      assert.equal(row[1] + row[2], row[3])
    end
    map:plot({ log = true, xlog = true, output = folder .. "/map.svg" })
    holds(support.read(folder .. "/map.svg"), ">z<")
    support.raises(function() map:plot({ name = "w" }) end, "no measure 'w'")
  end)
end)
