local support = require "tests.support"

-- Marks the end of what the statements before a `-->` have printed.
local MARK = "io.write('\\1')"

-- A page's ```lua blocks as one script, and the results that they show. Other lines are blank, so
-- errors give the page's own line. A result may go on over further lines that start with `-->`.
local function script_of(page)
  local lines, shown, inside, blocks = {}, {}, false, 0
  for line in (support.read(page) .. "\n"):gmatch("(.-)\n") do
    local fence = line:match("^%s*```(.-)%s*$")
    if fence then
      inside = fence == "lua"
      blocks = blocks + (inside and 1 or 0)
    end
    local code, result = line:match("^(.-)%s*%-%-> (.*)$")
    if inside and code == "" and shown[#shown] and shown[#shown].last == #lines then
      local open = shown[#shown]
      open.last, line = #lines + 1, ""
      open[#open + 1] = result
    elseif inside and code then
      shown[#shown + 1], line = { result, last = #lines + 1 }, code .. " " .. MARK
    end
    lines[#lines + 1] = fence == "lua" and "do end" or inside and line or ""
  end
  return table.concat(lines, "\n"), shown, blocks
end

-- Whether a printed line is the one shown, each number rounded to the digits shown. Words after a
-- colon only explain.
local function agrees(shown, printed)
  local NUMBER = "%-?%d+%.?%d*e?[+-]?%d*"
  local function skeleton(text)
    return (text:gsub(NUMBER, "#"):gsub("%s+", " "))
  end
  shown = shown:gsub(": .*", "")
  local values = printed:gmatch(NUMBER)
  for number in shown:gmatch(NUMBER) do
    local half_digit = 0.5 * 10^-#(number:match("%.(%d+)") or "000000")
    if not (math.abs((tonumber(values() or "") or math.huge) - number) <= half_digit) then
      return false
    end
  end
  return skeleton(shown) == skeleton(printed)
end

-- The results are the last lines before their marks.
local function compare(shown, output)
  local pieces = output:gmatch("([^\1]*)\1")
  for _, result in ipairs(shown) do
    local printed = {}
    for line in assert(pieces(), "a result is missing"):gmatch("[^\n]+") do
      printed[#printed + 1] = line
    end
    for i, line in ipairs(result) do
      local got = printed[#printed - #result + i] or ""
      assert(agrees(line, got), ("line %d shows %q, and prints %q"):format(result.last, line, got))
    end
  end
end

describe("the manual #once #slow", function()
  it("is held to the digits that it shows", function()
    assert.is_true(agrees("{-12, 29.43}: the weight", "{-11.9999999999, 29.434}"))
    for _, wrong in ipairs{ "{-12, 29.44}", "{-12.01, 29.43}", "{-12, 29.43, 0}", "true", "" } do
      assert.is_false(agrees("{-12, 29.43}", wrong))
    end
  end)
  for _, page in ipairs(support.glob("README.md docs/*.md")) do
    local script, shown, blocks = script_of(page)
    if blocks > 0 then
      it("has samples that give the results shown in " .. page, function()
        local folder, name = support.folder(), page:match("[^/]+$")
        support.write(folder .. "/" .. name, script)
        local line = ("timeout 100 %s %s"):format(support.command, support.quote(name))
        compare(shown, support.succeed(line, folder))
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
