-- What a spline does beyond its ends, through numbers and through parameters.
local lg = require "lagrange"
local near = require("tests.support.mechanics").near
local support = require "tests.support"

local function parabola(x) return x * x - 3 * x end

for _, follows in ipairs{ false, true } do
  -- A model, its coordinate, and the spline of that.
  local function curve(xs, ys, ends)
    local m = lg.model()
    local x, one = m:coordinate{ rate = 1 }, m:parameter{ value = 1 }
    m:lagrangian(lg.ddt(x)^2 / 2)
    local heights = {}
    for i, y in ipairs(ys) do
      heights[i] = follows and y * one or y
    end
    local f = lg.spline(xs, heights, { ends = ends })
    local function jet(place)
      m:set{ [x] = place }
      local e = f(x)
      near(m:value(e), follows and m:value(f(place)) or f(place), 1e-14)
      return { m:value(e), m:value(lg.diff(e, x)), m:value(lg.diff(lg.diff(e, x), x)) }
    end
    return jet, m, f(x)
  end

  describe("a spline through " .. (follows and "parameters" or "numbers"), function()
    it("goes on level, straight or curved", function()
      for _, xs in ipairs{ { -1, 0.5, 4 }, { -1, 0, 0.3, 2, 4 } } do
        local ys = {}
        for i, x in ipairs(xs) do
          ys[i] = parabola(x)
        end
        for ends, beyond in pairs{ constant = { { 4, 0, 0 }, { 4, 0, 0 } },
                                   linear = { { 14, -5, 0 }, { 9, 5, 0 } },
                                   cubic = { { 18, -9, 2 }, { 10, 7, 2 } } } do
          local jet = curve(xs, ys, ends)
          near(beyond[1], jet(-3), 1e-12)
          near(beyond[2], jet(5), 1e-12)
          near({ -2, -1, 2 }, jet(1), 1e-12)
        end
      end
    end)

    it("repeats, with two continuous derivatives at every knot and at the seam", function()
      for _, xs in ipairs{ { 1, 4 }, { 1, 1.5, 4 }, { 1, 1.2, 2, 2.9, 3.1, 4 } } do
        local ys = {}
        for i, x in ipairs(xs) do
          ys[i] = 2 + math.sin(2 * math.pi * (x - 1) / 3)
        end
        local jet = curve(xs, ys, "periodic")
        for i, x in ipairs(xs) do
          near(ys[i], jet(x + 30)[1], 1e-12)
          near(jet(x - 1e-9), jet(x - 6 + 1e-9), 1e-7)
        end
      end
    end)

    it("is followed round many periods by a run", function()
      -- On even knots, a period's integral is the sum of the values times the spacing.
      local _, m, e = curve({ 0, 1, 2, 3, 4 }, { 1, 3, 0, -2, 1 }, "periodic")
      local area = m:state{}
      m:rate(area, e)
      near(20, m:run{ duration = 40 }:final(area), 1e-9)
    end)

    it("refuses ends that are unknown, or periodic and apart", function()
      support.raises(function() curve({ 0, 1 }, { 1, 1 }, "round") end, "'ends'", "periodic")
      support.raises(function() curve({ 0, 1 }, { 1, 2 }, "periodic") end, "from 1 to 2")
    end)

    it("with no ends warns beyond them even if it is straight", function()
      assert.equal(1, #support.warnings(([[
        local m = lg.model()
        local f = lg.spline({ 0, 1 }, { 0, %s })
        assert(m:value(f(m:coordinate{ value = 3 })) == 6)
      ]]):format(follows and "m:parameter{ value = 2 }" or "2")))
    end)

    it("with no ends warns once, and only when it is read beyond them", function()
      local function warnings(reads)
        return support.warnings(([[
          local m = lg.model()
          local x, s = m:coordinate{ rate = 1 }, m:state{}
          local f = lg.spline({ 0, 0.1, 0.2, 0.3 }, { 0, 1, %s, 0 })
          m:lagrangian(lg.ddt(x)^2 / 2)
          local function push() m:rate(s, f(x)) end
        ]]):format(follows and "m:parameter{ value = 2 }" or "2") .. reads)
      end
      assert.same({}, warnings"m:value(f(0.1 * 3) + f(0) + x) push() m:run{ duration = 0.1 * 3 }")
      assert.same({}, warnings[[push() m:event{ when = x - 0.29, action = "stop" }
                                m:run{ duration = 100 }]])
      for _, reads in ipairs{
        "m:value(x + f(0.4)) m:value(x + f(-1))",
        "push() m:run{ duration = 0.31 } m:run{ duration = 1 }",
        "push() m:run{ duration = -0.01, native = true }",
        "m:run{ duration = 1 }:series(f(x))",
        "push() m:sweep{ over = { { x, { 0, 0.2 } } }, duration = 0.2, measure = { s = s } }",
      } do
        local given = warnings(reads)
        assert.equal(1, #given, reads)
        assert.matches("^script.lua:6: the spline made from 0 to 0.3 is read beyond", given[1])
      end
    end)
  end)
end
