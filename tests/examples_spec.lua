local support = require "tests.support"

-- An example named *_ffi.lua is for LuaJIT; the others run under the first interpreter.
describe("the example #slow", function()
  for _, path in ipairs(support.glob("examples/*.lua")) do
    local for_luajit = path:find("_ffi%.lua$")
    if path ~= "examples/gallery.lua" and (jit or not for_luajit) then
      it(path .. (for_luajit and " runs" or " runs #once"), function()
        local folder = support.folder()
        local script = support.quote(support.root .. "/" .. path)
        local output = support.succeed("timeout 100 " .. support.lua .. " " .. script, folder)
        local figures = support.succeed("find . -type f -size +0", folder)
        assert.is_true(#output + #figures > 0, "it printed nothing and drew nothing")
        assert.equal("", support.succeed("find . -type f -size 0", folder))
        assert.is_nil(output:find("%f[%a]nan%f[%A]"), output)
      end)
    end
  end
end)
