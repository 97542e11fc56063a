-- Each stated limit is refused at once and in words, in a process with little memory.
local support = require "tests.support"

local PRELUDE = [[
local lg = require "lagrange"
local m = lg.model()
local k, x = m:parameter{ value = 1 }, m:coordinate{ value = 1 }
m:lagrangian((lg.ddt(x)^2 - k * x^2) / 2)
local function attempt()
]]

local POSTLUDE = [[
end
print(pcall(attempt))
print("then", ("%.6f"):format(m:run{ duration = 1 }:final(x)))
]]

local CASES = {
  { "samples", "m:run{ duration = 1, samples = 6e7 }", "samples" },
  { "samples, by extending", "m:run{ duration = 1 }:extend(1e6)", "samples" },
  { "fixed steps", "m:run{ duration = 1, integrator = lg.integrator.rk4{ step = 1e-14 } }",
    "step" },
  { "a clock's ticks", [[local clock = m:event{ every = 1e-15 }
    local _, message = pcall(m.run, m, { duration = 1 })
    m:remove(clock)
    error(message)]], "period" },
  { "a sweep's members", [[local grid = lg.linspace(0, 1, 1e5)
    m:sweep{ over = { { k, grid }, { x, grid } }, duration = 1, measure = { x = x } }]], "sweep" },
  { "motions that lack inertia", [[local other = lg.model()
    for _ = 1, 1001 do
      local a, b = other:coordinate{}, other:coordinate{}
      other:lagrangian((lg.ddt(a) + lg.ddt(b))^2)
    end
    other:run{ duration = 1 }]], "1001 motions.*the limit is 1000" },
  { "linspace", "lg.linspace(0, 1, 1e9)", "linspace" },
  { "memory, short of any limit", "m:run{ duration = 1, samples = 4.9e7 }", "memory" },
}

-- The sanitizers reserve terabytes of addresses, so they cannot start under a cap.
describe("a limit #once #slow", function()
  for _, case in ipairs(CASES) do
    it("is refused clearly, and the model is unharmed: " .. case[1], function()
      local folder = support.folder()
      support.write(folder .. "/script.lua", PRELUDE .. case[2] .. "\n" .. POSTLUDE)
      local output = support.succeed("ulimit -v 380000; OPENBLAS_NUM_THREADS=1 timeout 20 "
        .. support.lua .. " script.lua", folder)
      assert.matches("^false\t.*" .. case[3] .. ".*then\t0.540302", output)
    end)
  end
end)
