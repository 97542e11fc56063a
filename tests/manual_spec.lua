local support = require "tests.support"

-- A page's ```lua blocks as one script. Other lines are blank, so errors give the page's own line.
local function script_of(page)
  local lines, inside, blocks = {}, false, 0
  for line in (support.read(page) .. "\n"):gmatch("(.-)\n") do
    local fence = line:match("^%s*```(.-)%s*$")
    if fence then
      inside = fence == "lua"
      blocks = blocks + (inside and 1 or 0)
    end
    lines[#lines + 1] = fence == "lua" and "do end" or inside and line or ""
  end
  return table.concat(lines, "\n"), blocks
end

describe("the manual #once #slow", function()
  for _, page in ipairs(support.glob("README.md docs/*.md")) do
    local script, blocks = script_of(page)
    if blocks > 0 then
      it("has samples that run in " .. page, function()
        local folder, name = support.folder(), page:match("[^/]+$")
        support.write(folder .. "/" .. name, script)
        support.succeed("timeout 100 " .. support.command .. " " .. support.quote(name), folder)
      end)
    end

    it("links to files that exist in " .. page, function()
      local prose = support.read(page):gsub("```.-```", ""):gsub("`[^`\n]*`", "")
      for target in prose:gmatch("%]%(([^)#:]+)[#)]") do
        assert(io.open(page:match("^(.-)[^/]+$") .. target)):close()
      end
    end)
  end
end)
