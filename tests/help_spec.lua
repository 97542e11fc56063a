local core = require "lagrange.core"
local lg = require "lagrange"
local reference = require "lagrange.help.reference"
local stubs = require "lagrange.help.stubs"
local support = require "tests.support"

local help = require("lagrange.help.topics").text

local holds = support.holds

-- Every function that a script can reach from the module, a model, a run or a sweep, by name.
local function public_functions()
  local methods, found = core.internal.methods, {}
  for prefix, owner in pairs({ ["lg."] = lg, ["m:"] = methods.model, ["run:"] = methods.run,
    ["sweep:"] = methods.sweep }) do
    for name, value in pairs(owner) do
      found[prefix .. name] = type(value) == "function" and value or nil
    end
  end
  for name, make in pairs(lg.integrator) do
    found["lg.integrator." .. name] = make
  end
  return found
end

describe("lg.help", function()
  it("prints the topics", function()
    holds(support.script('require("lagrange").help()'), "lg.", "m:", "particle", "run:", "plot")
  end)

  it("finds a topic by its name, its function or its object", function()
    local m = lg.model()
    for _, topic in ipairs({ "particle", "m:particle", "model.particle{}", m.particle,
      m:particle({ mass = 1 }) }) do
      holds(help(topic), "m:particle{ ... }", "mass", "position")
    end
    holds(help(m), "Model", ".time")
    holds(help("stiffness"), "m:spring")
    holds(help("wire.multiplier"), ".multiplier")
  end)

  it("finds the methods of parts, expressions, records and results, and the results", function()
    local m = lg.model{ gravity = { 0, 0, -1 } }
    local b = m:particle{ mass = 1, position = { 0, 0, -1 } }
    local rod = m:rod{ m.ground, b }
    m:event{ every = 1 }
    local run, linear = m:run{ duration = 1 }, m:linearize()
    local fit = m:fit{ unknowns = { b.velocity.x },
      data = { { b.x, t = { 0.1, 0.2 }, y = { 0.01, 0.02 } } } }
    for start, topic in pairs{
      ["body:sphere{"] = b.sphere, ["body:point("] = b.point, ["constraint:force("] = rod.force,
      ["loading_part:force_on("] = rod.force_on, ["e:label("] = b.x.label,
      ["v:dot("] = b.position.dot, ["firing:before("] = run.events[1].before,
      ["mode:shape("] = m:modes()[1].shape, ["linear:lqr{"] = linear.lqr,
      ["linear:bode{"] = linear.bode, ["fit:error("] = fit.error, ["m:urdf("] = m.urdf,
      ["run:draw{"] = run.draw, ["lg.integrator.rk4{"] = lg.integrator.rk4, ["Linear\n"] = linear,
    } do
      assert.equal(start, help(topic):sub(1, #start))
    end
    holds(help(fit), "Fit\n", ".covariance")
  end)

  it("suggests the nearest name", function()
    holds(help("revolut"), "did you mean 'revolute'")
    support.raises(function() lg.help(print) end, "help_spec.lua:", "expected a name")
  end)

  it("has an entry, as the reference has, for every public function", function()
    local page, missing = reference.markdown(), {}
    for name in pairs(public_functions()) do
      missing[#missing + 1] = not page:find("### `" .. name:gsub("%p", "%%%0") .. "[({]") and name
        or nil
    end
    assert.same({}, missing)
  end)

  it("has the text of docs/reference.md, which `make reference` rewrites", function()
    assert(support.read("docs/reference.md") == reference.markdown(), "the reference is stale")
  end)

  it("has an entry for every member of the objects", function()
    local m = lg.model()
    local a, b = m:body({ mass = 1, inertia = 1 }), m:particle({ mass = 1, position = { 1, 0 } })
    local objects = { m, a, b, a.x, a.position, m:rod({ a, b }), m:spring({ a, b, stiffness = 1 }),
      m:revolute({ m.ground, a }), m:impact({ gap = 9 - b.x }), m:run({ duration = 0.1 }) }
    local known, missing = {}, {}
    for _, class in ipairs(stubs.index()) do
      for _, list in ipairs({ class.fields, class.functions }) do
        for _, item in ipairs(list) do
          known[item.name] = true
        end
      end
    end
    for _, object in ipairs(objects) do
      for _, name in ipairs(core.internal.members(object)) do
        missing[#missing + 1] = not known[name] and name or nil
      end
    end
    assert.same({}, missing)
  end)

  -- A function lists the keys that it knows when it refuses one that is near none of them.
  it("has an entry for every option", function()
    local m = lg.model()
    m:particle({ mass = 1 })
    local selves, missing, asked = { m = m, run = m:run({ duration = 0.1 }) }, {}, 0
    for name, call in pairs(public_functions()) do
      local self, options = selves[name:match("^(%a+):")], { zzzzzzzz = 1 }
      local _, refusal = pcall(call, self or options, self and options)
      local keys = tostring(refusal):gsub("one of", "from"):match("'zzzzzzzz'; %a+ from (.*)$")
      local entry = keys and help(name)
      for key in (keys or ""):gmatch("[%w_]+") do
        asked = asked + 1
        -- A positional argument has a key too, which its description gives.
        local start = entry:find("^%S+%(") or entry:find("\n  [1]", 1, true)
        local listed = entry:find((start and "%f[%w_]" or "\n  ") .. key .. "%f[^%w_]")
        missing[#missing + 1] = not listed and name .. " " .. key or nil
      end
    end
    assert.same({}, missing)
    assert.is_true(asked > 100)
  end)
end)
