-- A run in pieces equals the run in one, on seeded random models. SEEDS=n tries more of them.
local lg = require "lagrange"
local mechanics = require "tests.support.mechanics"

local SEEDS = tonumber(os.getenv("SEEDS")) or 4
local DURATION, GRID = 4, 0.01 -- the clocks' periods and the round joins are multiples of GRID

local function generator(seed)
  local draw = mechanics.generator(seed)
  for _ = 1, 3 do draw(0, 1) end
  return draw, function(list) return mechanics.pick(draw, list) end
end

-- Each adds a mechanism, and returns a position of it.
local mechanisms = {}

function mechanisms.spring(m, draw)
  local x = m:coordinate{ value = draw(0.5, 1), rate = draw(-1, 1) }
  m:lagrangian((lg.ddt(x)^2 - draw(2, 20) * x^2) / 2)
  m:force(x, -draw(0, 3) * lg.max(x - 0.2, 0))
  return x
end

function mechanisms.pendulum(m, draw)
  local bob = m:particle{ mass = draw(0.5, 2), position = { 0.6, -0.8 } }
  m:rod{ { 0, 0 }, bob }
  return bob.x
end

function mechanisms.ball(m, draw)
  local ball = m:particle{ mass = 1, position = { 0, draw(0.5, 1) } }
  local bounces = m:state{}
  m:impact{ gap = ball.y + 0.3, restitution = draw(0.3, 0.9),
            action = { set = { [bounces] = bounces + 1 } } }
  return ball.y
end

function mechanisms.slider(m, draw)
  local x = mechanisms.spring(m, draw)
  m:friction{ lg.ddt(x), limit = draw(0.5, 2) }
  return x
end

function mechanisms.box(m, draw)
  local box = m:body{ mass = 1, inertia = 0.05, position = { -0.5, 0.3 }, angle = draw(0, 0.3),
                      velocity = { draw(1, 3), 0 } }
  local floor = m.ground:plane{ point = { 0, 0 }, normal = { 0, 1 } }
  m:contact{ box:box{ width = 0.6, height = 0.2 }, floor, friction = draw(0.1, 0.4),
             restitution = 0 }
  return box.x
end

-- Adds clocks, events and actions. Returns what to compare, and the events.
local function add_controls(m, x, draw, pick)
  local gain = m:parameter{ value = draw(0.1, 0.5) }
  local twice, push = m:parameter{ value = 2 * gain }, m:parameter{ value = 0 }
  local ticks, seen, passes = m:state{}, m:state{}, m:state{}
  local kick = m:force(x, draw(-1, 1))
  m:force(x, push)
  local periods, moment = { 0.02, 0.05, 0.07, 0.1, 0.3 }, pick{ 0.3, 0.7, 1, 2.1 }
  return { x, lg.ddt(x), push, ticks, seen, passes }, {
    m:event{ every = pick(periods), action = { set = { [ticks] = ticks + 1 } } },
    m:event{ every = pick(periods), action = function(now)
      now:set(push, -now:get(twice * lg.ddt(x)))
      now:set(seen, now:get(ticks))
    end },
    m:event{ when = m.time - moment, action = { set = { [gain] = gain / 2 }, disable = { kick } } },
    m:event{ when = x - draw(0.01, 0.1), action = { set = { [passes] = passes + 1 } } },
    m:event{ when = m.time % pick{ 0.3, 0.7, 0.9 }, action = { set = { [passes] = 2 * passes } } },
    m:event{ when = (x + 0.013) % 0.25 },
    m:event{ when = lg.floor(10 * m.time) - 12 },
  }
end

-- The joins lie on ticks and steps, or, for an adaptive method, also anywhere or on a firing.
local function draw_joins(whole, adaptive, draw, pick)
  local joins = {}
  for i = 1, pick{ 1, 5, 40 } do
    local kind = adaptive and pick{ "round", "round", "any", "event", "impact" } or "round"
    local records = kind == "event" and whole.events or kind == "impact" and whole.impacts or {}
    joins[i] = #records > 0 and pick(records).time - whole.start_time
      or kind == "any" and draw(0, DURATION)
      or math.floor(draw(1, DURATION / GRID / 10)) * 10 * GRID
  end
  table.sort(joins)
  joins[#joins + 1] = DURATION
  table.insert(joins, 1, 0.1) -- the first piece sets the spacing of the samples
  return joins
end

local methods = {
  dop853 = { lg.integrator.dop853{}, adaptive = true },
  radau = { lg.integrator.radau{ tolerance = 1e-10 }, adaptive = true },
  rk4 = { lg.integrator.rk4{ step = GRID / 2 } },
  moreau = { lg.integrator.moreau{ step = GRID / 2 } },
  symplectic = { lg.integrator.symplectic{ step = GRID / 2 } },
}
local TOLERANCE = 1e-6 -- errors of 1e-10 a step, as impacts and slow crossings amplify them

-- Besides the joins, an event may stop the pieces, and an extension may set what nothing reads.
local function run_in_pieces(m, options, joins, idle, pick)
  options.duration, options.samples, options.disable = joins[1], 2, nil
  local run = m:run(options)
  for _, join in ipairs(joins) do
    repeat
      run:final(m:energy()) -- reading between the pieces must change nothing
      local rest = math.max(options.start + join - run.end_time, 0)
      run:extend(rest, pick{ {}, { set = { [idle] = 1 } } })
    until not run.stopped
  end
  return run
end

local function compare(mechanism, method, seed)
  local draw, pick = generator(seed)
  local m, start = lg.model{ gravity = { 0, -9.81 } }, pick{ 0, 0, -0.2 }
  local x, idle = mechanism(m, draw), m:parameter{ value = 0 }
  local outputs, events = add_controls(m, x, draw, pick)
  local pause = m:event(method.adaptive and pick{
    { every = 0.3, action = "stop" }, { when = x - 0.15, action = "stop" },
    { when = m.time % 0.7, action = "stop" },
  } or { every = 0.3, action = "stop" })
  local options = { start = start, duration = DURATION, samples = 41, integrator = method[1],
                    native = false, disable = { pause } }
  local whole = m:run(options)
  local joins = draw_joins(whole, method.adaptive, draw, pick)
  local pieces = run_in_pieces(m, options, joins, idle, pick)
  local where = ("seed %d, "):format(seed)
  for k, event in ipairs(events) do
    local expected = whole:series(m.time, { at = event })
    local times = pieces:series(m.time, { at = event })
    assert.equal(#expected, #times, where .. "firings of event " .. k)
    for i, t in ipairs(expected) do assert.near(t, times[i], TOLERANCE, where .. "event " .. k) end
  end
  for i, impact in ipairs(whole.impacts) do
    if impact.impulse > 0.01 then -- where ever smaller bounces end depends on the steps
      assert.near(impact.time, pieces.impacts[i].time, TOLERANCE, where .. "impact " .. i)
    end
  end
  local times = whole:series(m.time)
  for k, e in ipairs(outputs) do
    local values = pieces:series(e, { times = times })
    for i, expected in ipairs(whole:series(e)) do
      assert.near(expected, values[i], TOLERANCE, where .. ("output %d at %g"):format(k, times[i]))
    end
    local replayed = pieces:series(e, { times = pieces:series(m.time) })
    for i, sampled in ipairs(pieces:series(e)) do
      assert.near(replayed[i], sampled, 1e-10, where .. ("sample %d of output %d"):format(i, k))
    end
  end
end

describe("a run in pieces equals the run in one #many", function()
  for _, name in ipairs{ "spring", "pendulum", "ball", "slider", "box" } do
    for _, method in ipairs{ "dop853", "radau", "rk4", "moreau", "symplectic" } do
      it(("for a %s under %s"):format(name, method), function()
        for seed = 1, SEEDS do compare(mechanisms[name], methods[method], seed) end
      end)
    end
  end
end)
