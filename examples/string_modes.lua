-- A hanging chain of N beads. As N grows, its modes tend to those of a heavy string, whose
-- frequencies are sqrt(g / L) / 2 times the zeros of the Bessel function J0.
local lg = require "lagrange"

local g, length = 9.81, 1
local zeros = { 2.404825557695773, 5.520078110286311, 8.653727912911013 }

local function chain(count)
  local m = lg.model{ gravity = { 0, -g } }
  local beads = { [0] = m.ground }
  for i = 1, count do
    beads[i] = m:particle{ mass = 1 / count, position = { 0, -length * i / count } }
    m:rod{ beads[i - 1], beads[i] }
  end
  return m, beads
end

local counts = { 4, 8, 16, 32, 64, 128 }
local errors = { xlabel = "beads", ylabel = "error in frequency (%)", xlog = true, ylog = true }
local shapes = { xlabel = "sway", ylabel = "height (m)" }
for k = 1, #zeros do
  errors[k] = { x = counts, y = {}, label = "mode " .. k, style = "points" }
  shapes[k] = { x = { 0 }, y = { 0 }, label = "mode " .. k }
end

print("beads   omega of the first three modes (rad/s)")
for row, count in ipairs(counts) do
  local m, beads = chain(count)
  local modes = m:modes()
  print(("%6d %9.5f %9.5f %9.5f"):format(count, modes[1].omega, modes[2].omega, modes[3].omega))
  for k, zero in ipairs(zeros) do
    errors[k].y[row] = 100 * math.abs(modes[k].omega / (zero / 2 * math.sqrt(g / length)) - 1)
    for i = 1, row == #counts and count or 0 do
      shapes[k].x[i + 1], shapes[k].y[i + 1] = modes[k]:shape(beads[i].x), m:value(beads[i].y)
    end
  end
end
local half = math.sqrt(g / length) / 2
print(("string %9.5f %9.5f %9.5f"):format(zeros[1] * half, zeros[2] * half, zeros[3] * half))

lg.figure{ shapes, errors, columns = 2, output = "string_modes.png" }
