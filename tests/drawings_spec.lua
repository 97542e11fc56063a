local figures = require "tests.support.figures"
local lg = require "lagrange"
local support = require "tests.support"

local folder = support.folder()

-- The rows of the curves whose style holds `mark`, less those that lift the pen.
local function rows_of(curves, mark)
  local rows = {}
  for _, curve in ipairs(curves) do
    for _, row in ipairs(curve.style:find(mark, 1, true) and curve or {}) do
      rows[#rows + 1] = row[1] == row[1] and row or nil
    end
  end
  return rows
end

local WIRE, MASS, ROD = "#707070", "#0072B2' fs", "lines lc rgb '#303030' lw 2"

-- A mass that circles on a rod of length 1, at 1 rad/s.
local function whirl()
  local m = lg.model()
  local bob = m:particle({ mass = 1, position = { 1, 0 }, velocity = { 0, 1 } })
  return m, bob, m:rod({ m.ground, bob })
end

describe("run:draw", function()
  it("puts rods, masses and traces where they are at that time", function()
    local m, bob = whirl()
    local _, curves = figures.of(m:run({ duration = 3 }), "draw",
      { time = 2, trace = { { bob, color = "#123456" } } })
    local trace = rows_of(curves, "#123456")
    for _, place in ipairs({ rows_of(curves, MASS)[1], rows_of(curves, ROD)[2] }) do
      assert.near(math.cos(2), place[1], 1e-8)
      assert.near(math.sin(2), place[2], 1e-8)
    end
    assert.same({ 1, 0 }, trace[1])
    assert.near(math.cos(3), trace[#trace][1], 1e-8)
  end)

  it("shows in each of several panels the trace so far", function()
    local m, bob = whirl()
    local _, curves = figures.of(m:run({ duration = 3 }), "draw",
      { time = { 2, 1 }, trace = { { bob, color = "#123456" } } })
    local traces = rows_of(curves, "#123456")
    assert.near(math.cos(1), traces[#traces][1], 1e-8)
    for _, place in ipairs(traces) do
      assert.is_true(place[1] > math.cos(2) - 1e-8)
    end
  end)

  it("traces the motion, and no alias of its samples, up to each panel's time", function()
    local m, bob = whirl()
    local run = m:run({ duration = 2 * math.pi * 1003 })
    for _, time in ipairs({ run.end_time, { 3000, 6001 } }) do
      local _, curves = figures.of(run, "draw",
        { time = time, trace = { { bob, color = "#123456" } } })
      local circles = 0
      for _, curve in ipairs(curves) do
        local length = 0
        for i = 2, #curve do
          local a, b = curve[i - 1], curve[i]
          if curve.style:find("#123456", 1, true) and a[2] == a[2] and b[2] == b[2] then
            local x, y = (a[1] + b[1]) / 2, (a[2] + b[2]) / 2
            assert.near(1, math.sqrt(x * x + y * y), 0.005) -- a pixel
            length = length + math.sqrt((a[1] - b[1])^2 + (a[2] - b[2])^2)
          end
        end
        assert.is_true(length == 0 or length > 6.28)
        circles = circles + (length > 0 and 1 or 0)
      end
      assert.equal(type(time) == "table" and #time or 1, circles)
    end
  end)

  it("traces a ripple that no sample sees, between the times given", function()
    local m, bob = whirl()
    local ripple = { m.time, lg.sin(1000 * math.pi * m.time) * bob.position:norm() }
    local _, curves = figures.of(m:run({ duration = 1 }), "draw",
      { from = 0.5, to = 0.51, trace = { { ripple, color = "#123456" } } })
    local rows, highest = rows_of(curves, "#123456"), 0
    for _, place in ipairs(rows) do
      highest = math.max(highest, place[2])
    end
    assert.near(1, highest, 0.005)
    assert.same({ 0.5, 0.51 }, { rows[1][1], rows[#rows][1] })
  end)

  it("looks beyond the ends of a wire's spline with no warning", function()
    assert.same({}, support.warnings([[
      local m = lg.model({ gravity = { 0, -1 } })
      local bead = m:particle({ mass = 1, position = { 0.9, 0.81 } })
      m:constraint(bead.y - lg.spline({ -1, -0.5, 0.5, 1 }, { 1, 0.25, 0.25, 1 })(bead.x))
      m:run({ duration = 5 }):draw({ trace = { bead }, output = "wire.gp" })]]))
  end)

  it("draws a body with one joint as a bar about its centre, all in view", function()
    local m = lg.model()
    local bar = m:body({ mass = 1, inertia = 1, position = { 2, 0 } })
    m:revolute({ { 0, 0 }, bar:point({ -2, 0 }) })
    local script, curves = figures.of(m:run({ duration = 1 }), "draw", {})
    local far = 0
    for _, place in ipairs(rows_of(curves, "filledcurves")) do
      far = math.max(far, place[1])
    end
    assert.near(4, far, 0.1) -- its rounded end
    assert.is_true(tonumber(script:match("xrange %[.-:(.-)%]")) > far)
  end)

  it("leaves out a part that is disabled", function()
    local m, _, rod = whirl()
    local _, curves = figures.of(m:run({ duration = 1, disable = { rod } }), "draw", {})
    assert.same({}, rows_of(curves, ROD))
  end)

  it("finds the wire in a constraint", function()
    local m = lg.model({ gravity = { 0, -10 } })
    local bead = m:particle({ mass = 1, position = { 1, 1 } })
    m:constraint(bead.y - bead.x ^ 2)
    local _, curves = figures.of(m:run({ duration = 2 }), "draw", { time = 1 })
    local wire = rows_of(curves, WIRE)
    assert.is_true(#wire > 100)
    for _, place in ipairs(wire) do
      assert.near(place[1] ^ 2, place[2], 1e-3) -- a chord of a grid cell
    end
  end)

  it("follows a parametric curve", function()
    local m = lg.model()
    local bead = m:particle({ mass = 1, position = { 2, 0 }, velocity = { 0, 3 } })
    m:on_curve({ bead, curve = function(s) return { 2 * lg.cos(s), lg.sin(s) } end })
    local wire = rows_of(select(2, figures.of(m:run({ duration = 2 }), "draw", {})), WIRE)
    assert.is_true(#wire > 100)
    for _, place in ipairs(wire) do
      assert.near(1, place[1] ^ 2 / 4 + place[2] ^ 2, 1e-12)
    end
  end)

  it("pictures a Lagrangian through show, with labels and readouts", function()
    local m = lg.model()
    local x = m:coordinate({ rate = 2 })
    m:lagrangian(lg.ddt(x) ^ 2 / 2)
    local run = m:run({ duration = 1 })
    support.raises(function() run:draw({}) end, "'show'")
    local script, curves = figures.of(run, "draw", {
      show = { { { 0, 0 }, { x, 1 }, label = "arm" } }, readouts = { { 3 * x, label = "triple" } },
    })
    assert.near(2, curves[1][2][1], 1e-12)
    for _, label in ipairs({ '"arm"', '"triple"', '"6.000"' }) do
      assert.truthy(script:find(label, 1, true), label)
    end
  end)

  it("projects space along the line of sight", function()
    local m = lg.model({ dimension = 3 })
    m:particle({ mass = 1, position = { 1, 2, 3 }, velocity = { 1, 1, 1 } })
    local run = m:run({ duration = 1 })
    local views = { [{ -90, 0 }] = { 2, 4 }, [{ 0, 0 }] = { 3, 4 }, [{ -90, 90 }] = { 2, 3 } }
    for view, expected in pairs(views) do
      local mass = rows_of(select(2, figures.of(run, "draw", { view = view })), "circles")[1]
      assert.near(expected[1], mass[1], 1e-9)
      assert.near(expected[2], mass[2], 1e-9)
    end
  end)

  -- Seen along y, so that x runs across the page and z up it.
  local function from_the_front(m, options)
    options.view, options.axes = { -90, 0 }, false
    return select(2, figures.of(m:run({ duration = 1 }), "draw", options))
  end

  it("paints a small solid after a large one behind it, whose centre is nearer", function()
    local m = lg.model({ dimension = 3 })
    m:particle({ mass = 1, position = { 4, 2, 0 } }):sphere({ radius = 0.25 })
    m:body({ mass = 1, inertia = { 1, 1, 1 }, orientation = lg.rotation({ 0, 0, 1 }, math.pi / 4) })
      :box({ width = 14, height = 0.1, depth = 1 })
    local order = {}
    for i, curve in ipairs(from_the_front(m, {})) do
      order[curve.style:match("%a+")] = i
    end
    assert.is_true(order.circles > order.filledcurves)
  end)

  it("hides the part of a line that is behind a solid, or within it", function()
    local m = lg.model({ dimension = 3 })
    m:particle({ mass = 1 }):sphere({ radius = 1 })
    m.ground:box({ width = 2, height = 2, depth = 2, center = { 4, 0, 0 } })
    local shown = { [2] = { -1, 1, 3, 5 }, [-0.6] = { -0.8, 0.8, 3, 5 }, [-2] = {} }
    for y, wanted in pairs(shown) do
      local line = { { -2, y, 0 }, { 6, y, 0 }, color = "#123456" }
      local ends = {}
      for _, row in ipairs(rows_of(from_the_front(m, { show = { line } }), "#123456")) do
        ends[#ends + 1] = row[1] > -1.9 and row[1] < 5.9 and row[1] or nil
      end
      assert.equal(#wanted, #ends)
      for i, x in ipairs(wanted) do
        assert.near(x, ends[i], 0.005) -- what lies on a surface shows
      end
    end
  end)

  it("gives a spatial body with no shape the solid that has its inertia", function()
    local m = lg.model({ dimension = 3 })
    m:body({ mass = 12, inertia = { 2^2 + 3^2, 1 + 3^2, 1 + 2^2 } })
    local right, top = 0, 0
    for _, row in ipairs(rows_of(from_the_front(m, {}), "lw 0.6")) do
      right, top = math.max(right, row[1]), math.max(top, row[2])
    end
    assert.near(0.5, right, 1e-12)
    assert.near(1.5, top, 1e-12)
  end)

  -- The least and greatest x, and the greatest y, of the curves whose style holds a text.
  local function extent(curves, style)
    local left, right, top = math.huge, -math.huge, -math.huge
    for _, row in ipairs(rows_of(curves, style)) do
      left, right, top = math.min(left, row[1]), math.max(right, row[1]), math.max(top, row[2])
    end
    return left, right, top
  end

  it("draws a capsule, a cylinder, a hull and a turned box at their sizes", function()
    local round = { radius = 0.5, length = 2, axis = { 1, 0, 0 } }
    local turned = { width = 1, height = 1, depth = 1 }
    turned.orientation = lg.rotation({ 0, 1, 0 }, math.pi / 4)
    for _, case in ipairs({
      { "capsule", round, 1.5, 0.5 },
      { "cylinder", round, 1, 0.5 },
      { "hull", { { -2, 0, 0 }, { 2, 0, 0 }, { 0, 0, 0.1 }, { 0, 1, 0 }, { 0, 0.2, 3 } }, 2, 3 },
      { "box", turned, math.sqrt(0.5), math.sqrt(0.5) },
    }) do
      local m = lg.model({ dimension = 3 })
      local body = m:body({ mass = 1, inertia = { 1, 1, 1 } })
      body[case[1]](body, case[2])
      local left, right, top = extent(from_the_front(m, {}), "lw 0.6")
      assert.near(-case[3], left, 0.003)
      assert.near(case[3], right, 0.003)
      assert.near(case[4], top, 0.003)
    end
  end)

  it("joins a body's shape to its joint by a bar, which ends at the surface", function()
    local m = lg.model({ dimension = 3 })
    local body = m:body({ mass = 1, inertia = { 1, 1, 1 }, position = { 4, 0, 0 } })
    body:sphere({ radius = 0.5 })
    m:spherical({ { 0, 0, 0 }, body:point({ -4, 0, 0 }) })
    assert.near(3.5, select(2, extent(from_the_front(m, {}), "lw 0.6")), 1e-9)

    m = lg.model()
    body = m:body({ mass = 1, inertia = 1, position = { 4, 0 } })
    body:circle({ radius = 0.5 })
    m:revolute({ { 0, 0 }, body:point({ -4, 0 }) })
    local curves = select(2, figures.of(m:run({ duration = 1 }), "draw", {}))
    local left, right = extent(curves, "filledcurves closed fc rgb '#BBD9EE'")
    assert.is_true(left < 0 and right > 4 and right < 4.5)
  end)

  it("draws no bar over a rolling disc, to the point on which it stands", function()
    local m = lg.model({ dimension = 3 })
    local coin = m:body({ mass = 1, inertia = { 1, 2, 1 }, position = { 0, 0, 1 } })
    local floor = m:rolling({ coin, radius = 1, axis = { 0, 1, 0 } })
    local function faces(options)
      return select(2, figures.of(m:run({ duration = 1 }), "draw", options):gsub("lw 0%.6", ""))
    end
    assert.equal(faces({}), faces({ trace = { floor.b } }))
  end)

  it("refuses a time outside the run, and what is no point", function()
    local run = whirl():run({ duration = 1 })
    support.raises(function() run:draw({ time = 2 }) end, "drawings_spec.lua:", "2")
    support.raises(function() run:draw({ trace = { "tip" } }) end, "expected a point")
  end)
end)

describe("run:animate", function()
  local function frames(options)
    options.output, options.size = folder .. "/a.gif", { 6, 5 }
    whirl():run({ duration = 1 }):animate(options)
    return select(2, support.read(options.output):gsub("\33\249\4...[%z\1-\255]%z,", ""))
  end

  it("has a frame for each tick of its clock", function()
    assert.equal(11, frames({ fps = 10 }))
    assert.equal(6, frames({ fps = 10, from = 0.5, to = 0.75, speed = 0.5 }))
  end)

  it("plays in real time at a rate that a GIF cannot count", function()
    for _, fps in ipairs({ 60, 30 }) do
      local count = frames({ fps = fps })
      local hundredths = support.read(folder .. "/a.gif"):match("\33\249\4.(.)"):byte()
      assert.near(100, (count - 1) * hundredths, hundredths / 2)
    end
  end)

  it("refuses endless films and still formats", function()
    support.raises(function() frames({ speed = 1e-9 }) end, "limit", "'speed'")
    support.raises(function() whirl():run({ duration = 1 }):animate({ output = "a.png" }) end,
      ".gif")
  end)

  it("writes an MP4, or says that ffmpeg is missing #once", function()
    local path = folder .. "/a.mp4"
    local function animate()
      whirl():run({ duration = 1 }):animate({ fps = 5, size = { 6, 5 }, output = path })
    end
    if select(2, support.shell("command -v ffmpeg")) == 0 then
      animate()
      assert.equal("ftyp", support.read(path):sub(5, 8))
    else
      support.raises(animate, "cannot start ffmpeg")
    end
  end)
end)
