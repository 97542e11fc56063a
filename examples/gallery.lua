-- Writes docs/gallery.md, with each example's opening comment and its figure NAME.png, and
-- docs/reference.md. `make gallery` runs it from the project's root; names given redraw only those.
local reference = require "lagrange.help.reference"

-- Small pictures keep the repository light, and the gallery has no use for animations.
local SETUP = [[
  require("lagrange").figure_defaults.dpi = 96
  require("lagrange.core").internal.methods.run.animate = function() end]]

local function quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

local function shell(line)
  local pipe = assert(io.popen("(" .. line .. ") 2>&1 && echo ok"))
  local output = pipe:read("*a")
  pipe:close()
  return assert(output:match("^(.-)\n?ok\n$"), output)
end

local function write(path, text)
  local file = assert(io.open(path, "w"))
  assert(file:write(text))
  assert(file:close())
end

local function read(path)
  local file = io.open(path, "rb")
  local text = file and file:read("*a")
  return file and file:close() and text
end

local function opening_comment(source)
  local lines = {}
  for line in source:gmatch("([^\n]*)\n") do
    local words = line:match("^%-%-+ ?(.*)$")
    if not words or words == "" then
      break
    end
    lines[#lines + 1] = words:gsub("[*<]", "\\%0")
  end
  return table.concat(lines, "\n")
end

-- Runs an example in a scratch folder and keeps its figure, in fewer colours if ffmpeg is at hand.
local function draw(name)
  print("examples/" .. name .. ".lua")
  shell(([[
    root=$PWD name=%s scratch=$(mktemp -d) && trap 'rm -rf "$scratch"' EXIT && cd "$scratch" &&
    %s -e %s "$root/examples/$name.lua" &&
    if [ -f "$name.png" ]; then
      ffmpeg -v error -y -i "$name.png" -vf %s "$root/docs/gallery/$name.png" ||
        cp "$name.png" "$root/docs/gallery"
    fi]]):format(quote(name), quote(arg[-1]), quote(SETUP),
    quote("split[a][b];[a]palettegen=128:0[p];[b][p]paletteuse=dither=none")))
end

local wanted, failures = {}, {}
for _, name in ipairs(arg) do
  wanted[name] = true
end

shell("mkdir -p docs/gallery")
local page = { "# Gallery\n\nEach example runs as `lagrange examples/NAME.lua`, prints its results "
  .. "and writes its figures into\nthe current folder. `make gallery` makes this page.\n" }
for name in shell("ls examples"):gmatch("([^\n]+)%.lua%f[\n%z]") do
  if name ~= "gallery" then
    local source = read("examples/" .. name .. ".lua")
    if source:find(".png", 1, true) and (#arg == 0 or wanted[name]) then
      local drawn, message = pcall(draw, name)
      failures[#failures + 1] = not drawn and message or nil
    end
    page[#page + 1] = ("## [%s](../examples/%s.lua)\n\n%s\n"):format(
      name, name, opening_comment(source))
    if read("docs/gallery/" .. name .. ".png") then
      page[#page + 1] = ("![The figure of %s.lua](gallery/%s.png)\n"):format(name, name)
    end
  end
end
write("docs/gallery.md", table.concat(page, "\n"))
write("docs/reference.md", reference.markdown())
assert(#failures == 0, table.concat(failures, "\n"))
