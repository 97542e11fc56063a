-- A gas of 144 discs. They all start with one speed, and their collisions, each located exactly,
-- spread the speeds into Maxwell's distribution.
local lg = require "lagrange"

local side = 12
local m = lg.model()
local shapes, discs = { m.ground:box{ width = side, height = side, hollow = true } }, {}
for i = 0, side ^ 2 - 1 do
  local heading = 2.4 * i
  discs[#discs + 1] = m:particle{
    mass = 1, position = { i % side - (side - 1) / 2, math.floor(i / side) - (side - 1) / 2 },
    velocity = { math.cos(heading), math.sin(heading) },
  }
  shapes[#shapes + 1] = discs[#discs]:circle{ radius = 0.25 }
end
m:contacts(shapes)

local run = m:run{ duration = 40, times = lg.linspace(5, 40, 71) }
print(("%d impacts in %.2f s; energy drift %.1e"):format(
  #run.impacts, run.stats.seconds, run:drift(m:energy())))

local width, speeds, shares, maxwell = 0.125, lg.linspace(0.0625, 2.9375, 24), {}, {}
for bin, speed in ipairs(speeds) do
  shares[bin], maxwell[bin] = 0, 2 * speed * math.exp(-speed ^ 2)
end
for _, disc in ipairs(discs) do
  local series = run:series(disc.velocity:norm())
  for _, speed in ipairs(series) do
    local bin = math.min(math.floor(speed / width) + 1, #speeds)
    shares[bin] = shares[bin] + 1 / (#discs * #series * width)
  end
end

lg.plot{
  { x = speeds, y = maxwell, label = "Maxwell" },
  { x = speeds, y = shares, label = "the discs", style = "points" },
  xlabel = "speed", ylabel = "probability density", output = "gas.png",
}
