-- What a run cannot give, it must say: an impulse that lg.ddt leaves out, and an event that cannot
-- fire.
local support = require "tests.support"

describe("lg.ddt of what jumps #once", function()
  local function warnings(parts, integrator)
    return support.warnings([[
      local m = lg.model()
      local t, x = m.time, m:coordinate{ name = "x", rate = 1 }
      local v, kerb = lg.ddt(x), lg.ifelse(t - 1, 0.1, 0)
      m:lagrangian(v^2 / 2)
      ]] .. parts .. "\nm:run{ duration = 3, integrator = lg.integrator."
      .. (integrator or "dop853{}") .. " }")
  end

  for name, parts in pairs{
    ["a damper on a kerb"] = "m:force(x, 4 * (kerb - x) + lg.ddt(kerb - x))",
    ["a kerb in the road"] = "m:dissipation((lg.ddt(lg.ifelse(x - 0.5, 0.1, 0)) - v)^2 / 8)",
    ["a ramp's second derivative"] = "m:force(x, -lg.ddt(lg.ddt(lg.max(t - 1, 0))))",
    ["a base in the kinetic energy"] = "m:lagrangian(lg.ddt(x + kerb)^2 / 2)",
    ["a short pulse"] = "m:force(x, lg.ddt(lg.ifelse(1e-6 - (t - 1)^2, 1, 0)))",
    ["a staircase in a rate"] = "m:rate(m:state{}, lg.ddt(lg.floor(t)))",
    ["a table's second derivative"] =
      "m:force(x, lg.ddt(lg.ddt(lg.interpolate({ 0, 1, 4 }, { 0, 1, 0 })(t))))",
  } do
    it("warns once of " .. name, function()
      for _, integrator in ipairs{ "dop853{}", "rk4{ step = 0.07 }" } do
        local given = warnings(parts, integrator)
        assert.equal(1, #given)
        assert.matches("^script.lua:6: '.*' jumps, and lg.ddt of it leaves out", given[1])
      end
    end)
  end

  it("names a spring whose damper's end steps, unless it is removed", function()
    local spring = [[local p = m:particle{ mass = 1, position = { 1, 0 } }
      local s = m:spring{ lg.vec(kerb, 0), p, name = "strut", stiffness = 1, damping = 1 } ]]
    assert.matches("the length of 'strut' jumps", warnings(spring)[1])
    assert.same({}, warnings(spring .. "m:remove(s)"))
  end)

  it("forgets the damper of a spring that was refused", function()
    assert.same({}, warnings([[local k = m:parameter{ value = 1 }
      local p = m:particle{ mass = 1, position = { 1, 0 } }
      m:remove(k)
      assert(not pcall(m.spring, m, { lg.vec(kerb, 0), p, stiffness = k, damping = 1 }))
      m:force(p, { 1, 0 })]]))
  end)

  it("is silent for what is continuous, never jumps in the run, or is only read", function()
    for _, integrator in ipairs{ "dop853{}", "radau{ tolerance = 1e-4 }", "rk4{ step = 0.07 }" } do
      assert.same({}, warnings([[
        local cam = lg.spline({ 0, 0.3, 0.5, 1 }, { 0, 1, 2, 0 }, { ends = "periodic" })
        for _, e in ipairs{ lg.abs(t - 1), lg.min(x, 0.5), lg.max(lg.sin(9 * t), 0),
          lg.ifelse(t - 1, (t - 1)^2, 0), lg.ifelse(x - 0.7, 2 * x - 0.7, x),
          lg.ifelse(t - 1, t / 3, 0.33333333), lg.ifelse(t - 9, 1, 0), lg.ddt(lg.ddt(cam(t))),
          lg.ddt(lg.max(t - 1, 0)^2), lg.sign(t - 2) * (t - 2), lg.atan(1 - t, x - 9),
          lg.interpolate({ 0, 1, 2 }, { 0, 1, 0 })(t), lg.asin(lg.sin(5 * t)) } do
          m:force(x, 0.001 * lg.ddt(e))
        end
        m:event{ when = x - 1, only_if = lg.ddt(t % 1) }]], integrator))
    end
  end)
end)

describe("an event whose expression is NaN #once", function()
  local function warnings(fields)
    return support.warnings([[local m = lg.model()
      local x = m:coordinate{ value = -2, rate = 1 }
      m:lagrangian(lg.ddt(x)^2 / 2)
      m:event{ name = "gate", ]] .. fields .. [[ }
      m:run{ duration = 1.5 }]])
  end

  it("is named in one warning", function()
    for fields, field in pairs{ ["when = lg.sqrt(x) - 1"] = "when",
                                ["when = lg.log(x + lg.ddt(lg.ddt(x)))"] = "when",
                                ["when = x + 1, only_if = lg.sqrt(x)"] = "only_if",
                                ["every = 0.1, only_if = lg.log(x)"] = "only_if" } do
      local given = warnings(fields)
      assert.equal(1, #given)
      assert.matches("^script.lua:5: the '" .. field .. "' of 'gate' is NaN", given[1])
    end
  end)

  it("is silent if that is only at the start, beyond a stop, or where it is not asked", function()
    assert.same({}, warnings("when = (x + 2) / m.time - 3"))
    assert.same({}, warnings("when = lg.sqrt(-1 - x) - 0.01, action = 'stop'"))
    assert.same({}, warnings("when = x + 0.7, only_if = lg.sqrt(x + 1)"))
  end)
end)

describe("a ball that an action bounces #once", function()
  local function script(floor, restitution, duration)
    return ([[local m = lg.model()
      local y = m:coordinate{ value = 1 + %g }
      m:lagrangian(lg.ddt(y)^2 / 2 - 9.81 * y)
      m:event{ name = "floor", when = y - %g, direction = "falling",
               action = { set = { [lg.ddt(y)] = -%g * lg.ddt(y) } } }
      m:run{ duration = %g }]]):format(floor, floor, restitution, duration)
  end

  it("neither falls through in silence nor hangs, once its bounces have accumulated", function()
    for _, floor in ipairs{ 0, 0.1, 1, 30 } do
      for _, restitution in ipairs{ 0.8, 0.5, 0.3, 0.02 } do
        local output = support.script('local lg = require "lagrange" '
          .. script(floor, restitution, 6))
        assert.matches("script.lua:6: [^\n]*'floor'[^\n]*use m:impact", output)
      end
    end
  end)

  it("fails as soon as they are lost in rounding, however little of the run is left", function()
    local output = support.script('local lg = require "lagrange" ' .. script(1, 0.2, 0.7))
    assert.matches("'floor' fires without end", output)
  end)

  it("warns if it is stopped dead and then falls through", function()
    for _, floor in ipairs{ 0, 1 } do
      local given = support.warnings(script(floor, 0, 2))
      assert.equal(1, #given)
      assert.matches("^script.lua:6: 'floor' has stopped the motion dead.*use m:impact", given[1])
    end
  end)

  it("is silent if it is stopped dead and stays, turns back, or is sent on", function()
    for _, parts in ipairs{ "", "m:force(x, -0.1)", "m:force(x, -0.5 * lg.cos(m.time))",
      "m:event{ when = m.time - 3, action = { set = { [v] = 1 } } }" } do
      assert.same({}, support.warnings([[local m = lg.model()
        local x = m:coordinate{ rate = 2 }
        local v = lg.ddt(x)
        m:lagrangian(v^2 / 2)
        m:event{ when = x - 1, action = { set = { [v] = 0 } } }
        ]] .. parts .. " m:run{ duration = 3.5 }"))
    end
  end)

  it("is silent until its bounces have accumulated", function()
    assert.same({}, support.warnings(script(1, 0.8, 4.063)))
  end)
end)
