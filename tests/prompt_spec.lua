local lg = require "lagrange"
local support = require "tests.support"

local folder = support.folder()

local holds = support.holds

local function command(words, script)
  support.write(folder .. "/script.lua", script or "")
  return support.shell(support.command .. " " .. words, folder)
end

local function typed(lines)
  return (command("-i <script.lua", lines))
end

describe("the command", function()
  it("runs a script with lg and its arguments", function()
    local script = "#!/usr/bin/env lagrange\nprint(lg.sqrt(2.25), arg[0], arg[2], ...)"
    assert.same({ "1.5\tscript.lua\t-i\ta\t-i\n", 0 }, { command("script.lua a -i", script) })
    assert.same({ "7\n", 0 }, { command("- <script.lua", "print(7)") })
    assert.same({ "7\n", 0 }, { command("-e 'print(7)'") })
  end)

  it("answers --help and --version", function()
    holds(support.succeed(support.command .. " --help"), "Usage: lagrange")
    holds(support.succeed(support.command .. " --version"), "lagrange " .. lg.version)
  end)

  it("has the usual exit statuses", function()
    assert.same({ "lagrange: script.lua:2: no\n", 1 }, { command("script.lua", "\nerror('no')") })
    assert.equal(1, select(2, command("missing.lua")))
    assert.equal(1, select(2, command("script.lua", "x = = 1")))
    assert.equal(1, select(2, command("<script.lua", "error('no')")))
    assert.equal(1, select(2, command("script.lua", "error('the supply was interrupted')")))
    assert.equal(2, select(2, command("--verbose")))
    assert.equal(3, select(2, command("script.lua", "os.exit(3)")))
  end)

  it("names the remedy for math.sin and for a comparison", function()
    local start = "local x = lg.model():coordinate{}\n"
    holds(command("script.lua", start .. "local y = math.sin(x)"), "script.lua:2:", "lg.sin")
    holds(command("script.lua", start .. "local y = x < 0"), "script.lua:2:", "lg.ifelse")
    holds(command("script.lua", start .. "local y = ('%f'):format(x)"), "m:value(e)")
  end)

  it("keeps a script's locals for the prompt, even after an error", function()
    support.write(folder .. "/typed", "a + b\n")
    holds(command("-i script.lua <typed", "local a, b = 40, 2"), "42")
    holds(command("-i script.lua <typed", "local a, b = 40, 2\nerror('no')\nprint(a, b)"), "no",
      "42")
  end)
end)

describe("the stock interpreter", function()
  if not jit then -- LuaJIT's own messages cannot be worded
    it("names the remedy for math.sin and for a comparison", function()
      local x = lg.model():coordinate{}
      support.raises(function() return math.sin(x) + 1 end, "use lg.sin")
      support.raises(function() return x < 0 end, "lg.ifelse")
    end)
  end
end)

describe("the prompt", function()
  it("answers help and exit, unless they are variables", function()
    holds(typed("help\nexit\n"), "lg.help()", "Ctrl-D")
    assert.equal("3\n", typed("local help = 3\nhelp\n"))
  end)

  it("keeps locals as a script would", function()
    assert.equal("2\t2\n3\t10\tnil\n", typed([[
local n = 0 local function count() n = n + 1 return n end
local first = count()
count(), n
local n = 10
count(), n, _G.n
]]))
  end)

  it("joins the lines of a long statement", function()
    assert.equal("6\nend\n",
      typed("local x = 1\n  + 2\n  + 3\nx\nif x then\n  print('end')\nend\n"))
  end)

  it("goes on after an error", function()
    assert.equal("prompt:1: no\n5\n", typed("local x = 5\nerror('no')\nx\n"))
    assert.matches("^prompt:1: lg.plot:", typed("lg.plot{}\n"))
  end)

  it("shows a model's energy without the flags of its parts", function()
    holds(typed([[
m = lg.model()
x = m:coordinate{ name = "x" }
m:lagrangian(lg.ddt(x)^2 / 2 - x^4)
m:energy()
]]), "1/2*ddt(x)^2 + x^4")
  end)

  it("cuts a long string short, though it is not UTF-8", function()
    holds(typed('{ "\\176" .. ("x"):rep(100) }\n'), ("x"):rep(77) .. '..."')
  end)

  it("shows tables by their contents and objects by their summary", function()
    holds(typed([[
{ 1, "a", k = { 0.5 } }
lg.linspace(0, 1, 101)
local loop = {} loop.next = loop
loop
lg.model():particle{ name = "bead", mass = 1 }.position.x
]]), '{ 1, "a", k = { 0.5 } }', "(101 in all), 1 }", "{ ... }", "bead.x")
  end)
end)

-- `script` gives the command a terminal. Each key is sent once the last has had its effect.
local function at_terminal(environment, steps)
  local place = support.folder()
  local launch = ("exec env TERM=xterm INPUTRC=/dev/null LAGRANGE_HISTORY=history %s %s"):format(
    environment, support.command)
  local script = support.macos and "script -qF /dev/null sh -c %s" or "script -qfec %s /dev/null"
  local line = "cd %s && : >screen && SHELL=/bin/sh timeout 60 %s >screen; echo $? >status"
  local keyboard =
    assert(io.popen(line:format(support.quote(place), script:format(support.quote(launch))), "w"))
  local seen, missed = 1, nil
  for _, step in ipairs(steps) do
    keyboard:write(step[1])
    keyboard:flush()
    local found
    for _ = 1, 1000 do
      support.shell("sleep 0.02")
      local _, stop = support.shell("cat screen", place):find(step[2], seen)
      found, seen = stop, stop or seen
      if found then
        break
      end
    end
    if not found then
      missed = step[2]
      break
    end
  end
  keyboard:write(missed and "" or "\4")
  keyboard:close()
  assert(not missed, ("never saw %s in:\n%s"):format(missed, support.read(place .. "/screen")))
  assert.equal("0\n", support.read(place .. "/status"))
  return place
end

describe("the prompt at a terminal", function()
  local model = "local m = lg.model{ gravity = { 0, -10 } } "
    .. "local bead = m:particle{ mass = 1, position = { 1, 1 } } m:constraint(bead.y - bead.x^2)\r"

  it("completes, recalls, and survives Ctrl-C", function()
    local place = at_terminal("", {
      { "", "> " },
      { model, "\n.-> " },
      { "m:value(bead.posi\t", "position" },
      { ".x) + 40\r", "41.-> " },
      { "\27[A + 1\r", "42.-> " },
      { "half typed", "typed" },
      { "\3", "> " },
      { "print('go' .. 'ing') while true do end\r", "going" },
      { "\3", "interrupted.-> " },
      { "m:run{ duration = 1e9 }\r", "%d%%" },
      { "\3", "interrupted.-> " },
      { "m.last_run.end_time > 0\r", "true.-> " },
    })
    holds(support.read(place .. "/history"), "m:value(bead.position.x) + 40 + 1\n")
  end)

  for _, library in ipairs({ "libedit.so.2", "libreadline.so.8" }) do
    it("reads text that is not ASCII, in any locale, given " .. library, function()
      at_terminal("LC_ALL=C LAGRANGE_READLINE=" .. library, {
        { "", "> " }, { "print(('θé°'):byte(1, -1))\r", "206%s+184%s+195%s+169%s+194%s+176.-> " },
      })
    end)
  end

  it("works with no editing library", function()
    at_terminal("LAGRANGE_READLINE=none", {
      { "", "> " }, { "local x = 6\r", "\n> " }, { "\3", "\n> " }, { "x * 7\r", "42.-> " },
    })
  end)
end)
