-- Formulas for people: simplifying, substituting, momenta, and names in LaTeX.
local lg = require "lagrange"
local support = require "tests.support"
local text = require "lagrange.text"

local ddt, G = lg.ddt, { 0, -9.81 }

-- A particle in a central field, in polar coordinates.
local function orbit()
  local m = lg.model()
  local r = m:coordinate{ name = "r", value = 2, rate = 0.1 }
  local phi = m:coordinate{ name = "phi", rate = 0.3 }
  local mass, k = m:parameter{ name = "m", value = 3 }, m:parameter{ name = "k", value = 1 }
  m:lagrangian(mass * (ddt(r)^2 + r^2 * ddt(phi)^2) / 2 + k / r)
  return m, r, phi, mass
end

describe("lg.simplify", function()
  it("writes what a person does, and keeps the value", function()
    local m = lg.model()
    local l = m:parameter{ name = "l", value = 2 }
    local x = m:coordinate{ name = "x", value = 0.3, rate = 5 }
    local v = ddt(l * lg.vec(lg.sin(x), -lg.cos(x)))
    for wanted, e in pairs{
      ["1/2*l^2*ddt(x)^2"] = v:dot(v) / 2,
      ["2*pi*sqrt(l)"] = math.pi * lg.sqrt(l) + lg.sqrt(l) * math.pi,
      ["3*x/(4*l)"] = x / l - 0.25 * x / l,
      ["cos(l - x)"] = lg.cos(l) * lg.cos(x) + lg.sin(l) * lg.sin(x),
      ["1/(2*pi)*sqrt(l)"] = lg.sqrt(l) / (2 * math.pi),
      ["x/(pi*l)"] = x / l / math.pi,
      ["sqrt(3)/2*x"] = x * math.sin(math.pi / 3),
      ["x + l"] = (l^2 - x^2) / (l - x),
      ["x"] = x * l / (l + x) + x^2 / (l + x),
      ["l/(x + l)"] = 1 - x / (l + x),
      ["1/sqrt(l^2 - x^2)"] = (x^2 / lg.sqrt(l^2 - x^2) + lg.sqrt(l^2 - x^2)) / l^2,
      ["x^2"] = lg.sqrt(x) * x^1.5,
      ["2*cos(x)"] = lg.sin(x + math.pi / 2) - lg.cos(math.pi - x),
      ["9.81*x"] = 9.81 * (x + l) - 9.81 * l,
    } do
      assert.equal(wanted, tostring(lg.simplify(e)))
      assert.near(m:value(e), m:value(lg.simplify(e)), 1e-14)
    end
    assert.equal("0.5*x", tostring(x / 2))
  end)

  it("gives LaTeX the energy without the flags of parts", function()
    local m, r = orbit()
    m:disable(m:potential(r^2))
    assert.equal([[\frac{1}{2} m \dot{r}^{2} + \frac{1}{2} m r^{2} \dot{\phi}^{2} - \frac{k}{r}]],
      lg.latex(m:energy()))
  end)
end)

describe("m:equations", function()
  it("keeps a variable that the flag of a part multiplies", function()
    local m = lg.model()
    local x = m:coordinate{ name = "x" }
    m:rate(m:state{ name = "s" }, m:lagrangian(ddt(x)^2 / 2).enabled * x)
    assert.matches("ddt(s) = x", m:equations(), 1, true)
  end)
end)

describe("lg.substitute", function()
  it("gives an effective potential", function()
    local m, r, phi, mass = orbit()
    local l = m:parameter{ name = "l", value = m:value(m:conjugate(phi)) }
    assert.near(3.6, m:value(l), 1e-15)
    local e = lg.substitute(m:energy(), { [ddt(r)] = 0, [ddt(phi)] = l / (mass * r^2) })
    assert.equal("l^2/(2*m*r^2) - k/r", tostring(lg.simplify(e)))
  end)

  it("leaves no rounding of the sine of pi", function()
    local _, r, phi = orbit()
    local e = r * lg.cos(phi) + r^2 * lg.sin(phi)
    assert.equal("-r", tostring(lg.substitute(e, { [phi] = math.pi })))
  end)

  it("replaces all at once, takes vectors, and refuses a formula as a key", function()
    local m = lg.model()
    local p = m:particle{ mass = 1, position = { 2, 3 } }
    assert.equal(1, m:value(lg.substitute(p.x - p.y, { [p.x] = p.y, [p.y] = p.x })))
    assert.equal(5, m:value(lg.substitute(2 * p.position, { [p.position] = { 2.5, p.x } })).x)
    assert.equal(2, m:value(lg.substitute(p.x * p.y, { [p.x] = 1, [p.y] = p.x })))
    support.raises(function() lg.substitute(p.x, { [2 * p.x] = 1 }) end, "variable")
    support.raises(function() m:conjugate(ddt(p.x)) end, "coordinate")
  end)
end)

describe("m:conserved", function()
  local function pair(options)
    local m = lg.model(options)
    local a = m:particle{ name = "a", mass = 1, position = { 0, 1 }, velocity = { 1, 1 } }
    return m, a, m:particle{ name = "b", mass = 2, position = { 1, 1.5 }, velocity = { -1, 0 } }
  end
  local function top(inertia)
    local m = lg.model{ gravity = { 0, 0, -1 } }
    local body = m:body{ name = "top", mass = 1, inertia = inertia, position = { 0.6, 0, 0.8 },
      orientation = { 0.9^0.5, 0, 0.1^0.5, 0 },
      angular_velocity = { 1, 2, 3 } }
    m:spherical{ { 0, 0, 0 }, body:point{ 0, 0, -1 } }
    return m
  end
  local function plane(potential)
    local m = lg.model()
    local x = m:coordinate{ name = "x", value = 1, rate = 0.2 }
    local y = m:coordinate{ name = "y", rate = 1 }
    m:lagrangian((ddt(x)^2 + ddt(y)^2) / 2 - potential(x, y, m))
    return m
  end
  local function balls(options)
    local m, a, b = pair{ gravity = G }
    options[1], options[2] = a:circle{ radius = 0.4 }, b:circle{ radius = 0.4 }
    options[3] = m.ground:plane{ point = { 0, 0 }, normal = { 0, 1 } }
    m:contacts(options)
    return m
  end
  for name, case in pairs{
    ["an orbit"] = { "energy, conjugate(phi)", orbit },
    ["a Cartesian orbit"] = { "energy, angular_momentum(x, y)", function()
      return plane(function(x, y) return -1 / lg.sqrt(x^2 + y^2) end)
    end },
    ["a spring between coordinates"] = { "energy, conjugate(y) + conjugate(x)", function()
      return plane(function(x, y) return lg.exp(x - y) end)
    end },
    ["a step far away"] = { "energy, conjugate(y)", function()
      return plane(function(x) return lg.ifelse(x - 1000, 1, 0) end)
    end },
    ["a faint slope"] = { "energy", function()
      return plane(function(x, y) return x^2 + 1e-20 * y end)
    end },
    ["a potential of hypot"] = { "energy, angular_momentum(x, y)", function()
      return plane(function(x, y) return lg.log(lg.hypot(x, y)) end)
    end },
    ["the greater of two coordinates"] = { "energy", function()
      return plane(function(x, y) return lg.max(x, y) end)
    end },
    ["a drive of no amplitude"] = { "energy, conjugate(y)", function()
      return plane(function(x, _, m) return x^2 + m:parameter{ value = 0 } * x * m.time end)
    end },
    ["a bead on a turning hoop"] = { "energy", function()
      local m = lg.model()
      local a, turn = m:coordinate{ value = 1 }, 3 * m.time
      local v = ddt(lg.vec(lg.sin(a) * lg.cos(turn), lg.sin(a) * lg.sin(turn), -lg.cos(a)))
      m:lagrangian(v:dot(v) / 2 + lg.cos(a))
      return m
    end },
    ["three bodies in the script's coordinates"] = { "energy, "
      .. "conjugate(x3) + conjugate(x2) + conjugate(x1), "
      .. "conjugate(y3) + conjugate(y2) + conjugate(y1), "
      .. "conjugate(z3) + conjugate(z2) + conjugate(z1), angular_momentum(x1, y1, ...), "
      .. "angular_momentum(x1, z1, ...), angular_momentum(y1, z1, ...)", function()
      local m, r = lg.model(), {}
      for i = 1, 3 do
        r[i] = lg.vec(m:coordinate{ name = "x" .. i, value = i },
          m:coordinate{ name = "y" .. i, value = i * i }, m:coordinate{ name = "z" .. i, rate = i })
        m:lagrangian(i * ddt(r[i]):dot(ddt(r[i])) / 2)
      end
      for i = 1, 3 do
        m:potential(-1 / (r[i] - r[i % 3 + 1]):norm())
      end
      return m
    end },
    ["a drive"] = { "conjugate(y)", function()
      return plane(function(x, _, m) return x * lg.sin(m.time) end)
    end },
    ["a bead on a driven rod"] = { "energy - 3*angular_momentum", function()
      local m = lg.model()
      local rod = m:body{ mass = 1, inertia = 1 }
      local bead = m:particle{ mass = 1, position = { 1, 0 } }
      m:revolute{ m.ground, rod }
      m:constraint(rod.angle - 3 * m.time)
      m:constraint(bead.y * lg.cos(rod.angle) - bead.x * lg.sin(rod.angle))
      m:potential(8 * bead.position:dot(bead.position))
      return m
    end },
    ["the restricted three-body problem"] = { "energy - 0.7*angular_momentum(x, y)", function()
      return plane(function(x, y, m)
        local moon = 3 * lg.vec(lg.cos(0.7 * m.time), lg.sin(0.7 * m.time))
        return -1 / lg.hypot(x, y) - 0.1 / (lg.vec(x, y) - moon):norm()
      end)
    end },
    ["a travelling wave"] = { "energy - 2.5*conjugate(x), conjugate(y)", function()
      return plane(function(x, _, m) return lg.tanh(2 * x - 5 * m.time) end)
    end },
    ["two waves of different speeds"] = { "conjugate(y)", function()
      return plane(function(x, _, m) return lg.tanh(x - m.time) + 1e-9 * lg.sin(x - 2 * m.time) end)
    end },
    ["a wave that speeds up"] = { "conjugate(y)", function()
      return plane(function(x, _, m) return lg.tanh(x - m.time^2) end)
    end },
    ["a ball on a rising floor"] = { "energy - 0.5*momentum.y, momentum.x", function()
      local m = lg.model()
      local p = m:particle{ mass = 1, position = { 0, 1 }, velocity = { 1, -1 } }
      m:impact{ gap = p.y - 0.5 * m.time, restitution = 1 }
      return m
    end },
    ["a damper between free masses"] = { "momentum.x, momentum.y, angular_momentum", function()
      local m, a, b = pair()
      m:spring{ a, b, stiffness = 3, damping = 1 }
      return m
    end },
    ["a rod about a pivot"] = { "energy, angular_momentum - 3*momentum.y + 2*momentum.x", function()
      local m = lg.model()
      m:rod{ { 3, 2 }, m:particle{ mass = 1, position = { 3, 1 }, velocity = { 1, 0 } } }
      return m
    end },
    ["a hanging pendulum"] = { "energy", function()
      local m = lg.model{ gravity = G }
      m:rod{ m.ground, m:particle{ mass = 1, position = { 0, -1 } } }
      return m
    end },
    ["a top"] = { "energy, angular_momentum.z", function() return top{ 2, 3, 4 } end },
    ["a symmetric top"] = { "energy, angular_momentum.z, conjugate(top.spin.z)", function()
      return top{ 2, 2, 3 }
    end },
    ["balls on a smooth floor"] = { "energy, momentum.x", function() return balls{} end },
    ["plastic balls"] = { "momentum.x", function() return balls{ restitution = 0.5 } end },
    ["balls on a rough floor"] = { "nothing", function() return balls{ friction = 0.3 } end },
    ["a sleigh"] = { "energy", function()
      local m = lg.model()
      local body = m:body{ mass = 1, inertia = 1, angular_velocity = 1 }
      m:knife_edge{ body:point{ -1, 0 }, direction = { 1, 0 } }
      return m
    end },
  } do
    it("finds what is kept by " .. name, function()
      local m = case[2]()
      local kept, run = m:conserved(), m:run{ duration = 2 }
      assert.equal("conserved: " .. case[1], tostring(kept))
      for _, each in ipairs(kept) do
        assert.near(0, run:drift(each.expression), 1e-7)
      end
    end)
  end

  it("sees a force that is weak beside the sun's, in metres and seconds", function()
    local function kept(disturb)
      local m = lg.model()
      local p = m:particle{ mass = 1, position = { 1.5e11, 0 }, velocity = { 0, 3e4 } }
      m:potential(-1.3e20 / p.position:norm())
      disturb(m, p)
      return tostring(m:conserved()):sub(#"conserved: " + 1)
    end
    assert.equal("energy, angular_momentum", kept(function() end))
    assert.equal("energy", kept(function(m, p) m:potential(1e-9 * p.x) end))
    assert.equal("nothing", kept(function(m, p) m:force(p, -1e-14 * p.velocity) end))
    assert.equal("energy", kept(function(m, p)
      m:potential(-1.3e17 / (p.position - lg.vec(7.8e11, 0)):norm())
    end))
  end)

  it("sees a weak field on an atom's scale, in polar coordinates", function()
    local m = lg.model()
    local r, phi = m:coordinate{ value = 1e-10 }, m:coordinate{ rate = 1 }
    local place = r * lg.vec(lg.cos(phi), lg.sin(phi))
    m:lagrangian(ddt(place):dot(ddt(place)) / 2 + 1e-30 / r - 1e-16 * place.x)
    assert.equal("conserved: energy", tostring(m:conserved()))
  end)

  it("claims nothing where an action may change it", function()
    local warnings = support.warnings([[
      local m = lg.model()
      local p = m:particle{ mass = 1 }
      m:event{ name = "kick", every = 1, action = { set = { [p.velocity.x] = 1 } } }
      assert(#m:conserved() == 0)]])
    assert.matches("kick", warnings[1])
  end)
end)

describe("a name", function()
  local names = {
    ["θ₁"] = [[\theta_{1}]], ["ω₀"] = [[\omega_{0}]], ["ℓ"] = [[\ell]], ["ẋ"] = [[\dot{x}]],
    ["x′"] = [[{x^{\prime }}]], ["x'"] = [[{x^{\prime }}]], ["θ̇₂"] = [[\dot{\theta}_{2}]],
    ["φ"] = [[\varphi]], ["ϕ"] = [[\phi]], ["ε"] = [[\varepsilon]], ["ϵ"] = [[\epsilon]],
    ["ħ"] = [[\hbar]], ["vₓ"] = [[v_{x}]], ["µ_s"] = [[\mu_{s}]], ["ω₀²"] = [[{\omega_{0}^{2}}]],
    ["Δx"] = [[\textrm{\ensuremath{\Delta}x}]], ["a$%b"] = [[\textrm{a\$\%b}]],
  }

  it("is set in LaTeX as it is typed", function()
    for name, wanted in pairs(names) do
      assert.equal(wanted, lg.latex(lg.model():parameter{ name = name, value = 1 }))
    end
  end)

  it("has Greek letters and dots for people", function()
    local formula = "2*ddt(ddt(bob.x)) + ddt(theta1)^2*sin(phi)^10 - 1e-05*thetas^2.5"
    assert.equal("2·bob.x\204\136 + θ\204\135₁²·sin(ϕ)¹⁰ - 1e-05·thetas^2.5", text.formula(formula))
    assert.equal("dθ/dt", text.formula("ddt(theta)", true))
    assert.equal("(d(bob.x)/dt)²", text.formula("ddt(bob.x)^2", true))
  end)

  it("compiles, in formulas, tables and figures, where LaTeX is installed #once", function()
    if select(2, support.shell("command -v pdflatex")) ~= 0 then
      return pending("needs pdflatex")
    end
    local folder, m, all, words = support.folder(), lg.model(), {}, {}
    for name in pairs(names) do
      all[#all + 1], words[#words + 1] = m:coordinate{ name = name, value = 1, rate = 0 }, name
      m:lagrangian(ddt(all[#all])^2 / 2 - math.pi * all[#all]^2 / 3)
    end
    local title = table.concat(words, " ") .. [[ \input{x} #1 & ~^_ {"<|>} [x] ≤ −1]]
    local run = m:run{ duration = 1 }
    local sweep = m:sweep{ over = { { ddt(all[1]), { 1, 2 } } }, measure = { ["E_max"] = all[1] },
      duration = 1 }
    for name, latex in pairs{ plain = false, formulas = true } do
      lg.figure{ { { run, all[1], wrap = true }, { run, ddt(all[2]) }, { run, m:energy() } },
        { { sweep }, title = not latex and title or nil }, { { run, all[1], z = all[2] } },
        latex = latex, output = folder .. "/" .. name .. ".tex" }
    end
    assert.matches("$E_{\\mathrm{max}}$", support.read(folder .. "/formulas.tex"), 1, true)
    lg.write_table(folder .. "/table.tex", { { words, label = title } })
    support.write(folder .. "/all.tex", table.concat({
      [[\documentclass{article}\usepackage{amsmath,graphicx,color}\begin{document}]],
      "$" .. lg.latex(m:energy()) .. "$", "\\[" .. m:equations{ format = "latex" } .. "\\]",
      [[\input{plain}\input{formulas}\input{table}\end{document}]] }, "\n"))
    support.succeed("pdflatex -halt-on-error -interaction=nonstopmode all.tex", folder)
  end)
end)
