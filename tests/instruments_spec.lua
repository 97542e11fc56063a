-- lg.read_csv on what instruments and loggers write: gaps, comments, preambles and short rows.
local lg = require "lagrange"
local support = require "tests.support"

local folder = support.folder()

local function read(text, options)
  return lg.read_csv(support.write(folder .. "/in.csv", text), options)
end

local function refused(text, ...)
  support.raises(function() read(text) end, "instruments_spec.lua:", ...)
end

-- A table on one line, as "t=0 1 | x=5 _", with _ for NaN.
local function shown(data)
  local names, columns = {}, {}
  for key, column in pairs(data) do
    names[column] = type(key) == "string" and key .. "=" or names[column]
  end
  for j, column in ipairs(data) do
    local cells = {}
    for i, value in ipairs(column) do
      cells[i] = value ~= value and "_" or type(value) == "string" and "'" .. value .. "'"
        or ("%g"):format(value)
    end
    columns[j] = (names[column] or "") .. table.concat(cells, " ")
  end
  return table.concat(columns, " | ")
end

local function gives(expected, text, options)
  assert.equal(expected, shown(read(text, options)))
end

describe("empty cells", function()
  it("keep their row and column, wherever they are and whatever the separator", function()
    for _, separator in ipairs{ ",", ";", "\t", "|" } do
      for pattern = 0, 2 ^ 9 - 1 do
        local rows, columns, whole = {}, { {}, {}, {} }, true
        for i = 1, 3 do
          local row = {}
          for j = 1, 3 do
            local filled = math.floor(pattern / 2 ^ (3 * i + j - 4)) % 2 == 1
            row[j] = filled and i .. "." .. j or ""
            columns[j][i] = filled and row[j] or "_"
          end
          rows[i], whole = table.concat(row, separator), whole and table.concat(row) ~= ""
        end
        for j, column in ipairs(columns) do
          columns[j] = table.concat(column, " ")
        end
        if whole then
          local text = table.concat(rows, "\n") .. "\n"
          gives(("a=%s | b=%s | c=%s"):format(columns[1], columns[2], columns[3]),
            ("a,b,c\n"):gsub(",", separator) .. text)
          gives(table.concat(columns, " | "):gsub(" | _ _ _$", ""):gsub(" | _ _ _$", ""), text)
        end
      end
    end
  end)

  it("do not make a first row a title or a header", function()
    gives("_ 1 2 | _ 5 6", "NA,NA\n1,5\n2,6\n")
    gives("'A' 'B' 'C' | _ 1 3 | _ 2 4", "A,,\nB,1,2\nC,3,4\n")
    gives("0 1 2 | _ 5 6 | _ 7 8 | _ 9 9", "Drop test\n0,,,\n1,5,7,9\n2,6,8,9\n")
    gives("x=_ 1.5", 'x\n""\n1.5\n')
  end)

  it("count between tabs, beside text with blanks", function()
    gives("'run 1' 'run 2' | _ 4 | 5 _", "run 1\t\t5\nrun 2\t4\t\n")
  end)

  it("are not made by tabs that only line columns up", function()
    gives("t=0 0.125 | x=1.5 2", "t\tx\n0\t\t1.5\n0.125\t2\n")
    refused("0\t1\n1\t\t6\n2\t3\n", "line 2", "3 cells", "separator = ' '")
    gives("0 1 2 | 1 6 3", "0\t1\n1\t\t6\n2\t3\n", { separator = " " })
  end)
end)

describe("comments", function()
  it("may hold any separator, above the data or after a row", function()
    for _, separator in ipairs{ ",", ";", "\t", "|", " " } do
      local text = '# rig 2, "A; b|c\n  # t@x\n0@1.5 # a, b; c\n# 1, 2, 3\n1@2@ # 3\t4\n2@3 #end\n'
      gives("t=0 1 2 | x=1.5 2 3", (text:gsub("@", separator)))
    end
    gives("x=1.5 2", "# drop test, lab 2, run 3\nx\n1.5\n2 # gust, perhaps\n")
    gives("t=0 1 | x=5 6", "t x # s, m\n0 5\n1 6\n")
  end)

  it("are not text that holds a #", function()
    gives("#=1 2 | run #='no #3' '#4' | # of hits=5 6", "#,run #,# of hits\n1,no #3,5\n2, #4,6\n")
    refused("t x\n0 1\n1 #DIV/0!\n2 3\n", "line 3", "'#DIV/0!'")
  end)
end)

describe("a header longer than its rows", function()
  local labview = "LabVIEW Measurement\t\r\nWriter_Version\t2\r\nSeparator\tTab\r\n"
    .. "Decimal_Separator\t,\r\nTime\t10:15:02,25\r\n***End_of_Header***\t\r\n\t\r\n"
    .. "Channels\t1\t\r\nSamples\t2\t\r\nY_Unit_Label\tVolts\t\r\nX_Dimension\tTime\t\r\n"
    .. "X0\t0,0000E+0\t\r\nDelta_X\t0,100000\t\r\n***End_of_Header***\t\t\r\n"
    .. "X_Value\tVoltage\tComment\r\n"

  it("is read as LabVIEW writes it", function()
    gives("X_Value=0 0.1 | Voltage=1.5 2 | Comment=_ _", labview .. "0,0\t1,5\r\n0,1\t2,0\r\n")
    gives("X_Value=_ _ | Voltage=1.5 2 | Comment=_ _", labview .. "\t1,5\r\n\t2,0\r\n")
    gives("X_Value=0 0.1 | Voltage=1.5 2 | Comment='go, 1' ''",
      labview .. "0,0\t1,5\tgo, 1\r\n0,1\t2,0\r\n")
  end)

  it("is read as an oscilloscope writes it", function()
    gives("X=0 1 | CH1=0.012 -0.04 | Start=_ _ | Increment=_ _",
      "X,CH1,Start,Increment,\nSequence,Volt,-6.0e-03,1.0e-05,\n0,1.2e-02,\n1,-4.0e-02,\n")
    gives("t=0 1 | x=5 6 | y=_ _", "t,x,y\nfrom start,raw\n0,5\n1,6\n", { header = 1 })
  end)

  it("does not excuse a row that lacks a number", function()
    refused("t,x,y,note\n0,1,2\n1,2\n2,3,4\n", "line 3", "'1,2' has 2 cells")
    refused("t,x,y\n0,1\n1,2,3\n", "line 2", "2 cells")
  end)

  it("is in doubt between blanks, where a name may have several words", function()
    local text = "time (s) height (m)\n0 1.5\n1 2\n"
    refused(text, "line 1", "skip = 1", "header = 1")
    gives("0 1 | 1.5 2", text, { skip = 1 })
    gives("t=0 1 | x=1.5 2 | note=_ _", "t x note\n0 1.5\n1 2\n", { header = 1 })
  end)
end)

describe("the lines above a table", function()
  it("are skipped on request, and still counted", function()
    for _, ending in ipairs{ "\n", "\r\n", "\r" } do
      local text = ('"Fit; 7\n\n1;2;3\n4;5;6\nt,x\n0,1\n1,2\n'):gsub("\n", ending)
      gives("t=0 1 | x=1 2", text, { skip = 4 })
      gives("t=0 1 | x=1 2", text, { header = 5 })
      gives("0 1 | 1 2", text, { skip = 5 })
      support.raises(function() read(text .. "2,oops", { skip = 4 }) end, "line 8", "'oops'")
    end
    gives("t=0 | x=1", ("1 2 3\n"):rep(5000) .. "t,x\n0,1\n", { skip = 5000 })
    gives("t=0 | x=1", "t,x\n0,1\n", { skip = 0 })
  end)

  it("must leave a table", function()
    support.raises(function() read("t\n1\n", { skip = 1e300 }) end, "empty after the lines to skip")
    support.raises(function() read("t\n1\n", { skip = -1 }) end, "'skip' must be")
    support.raises(function() read("t\n1\n", { skip = 1, header = 1 }) end, "among the lines")
  end)

  it("are never rows of numbers", function()
    refused("1,2\n3,4\nt,x\n0,1\n1,2\n2,3\n", "line 3", "'t'", "skip")
    refused("t,x\n0,1\n1,2\n\nt,x,y\n0,1,2\n1,2,3\n2,3,4\n", "line")
    gives("id='a' 'b' | x=1 3 | y=2 4", "rate,100,\nid,x,y\na,1,2\nb,3,4\n")
  end)

  it("are in doubt where they may be data with a fault", function()
    for _, first in ipairs{ "#DIV/0!,1.5", "about 0,1.5", "0,oops" } do
      refused(first .. "\n1,2\n2,3\n", "line 1", "header = 1", "skip = 1")
    end
    refused("x\nabout 1.5\n2\n3\n", "line 2", "header = 2")
    gives("time=0 1 | 1=5 6 | 2=7 8", "time,1,2\n0,5,7\n1,6,8\n")
  end)
end)

describe("a long file", function()
  local rows = ("0.5,-2\n"):rep(200000)

  it("is checked to its end", function()
    local data = read("t,x\n" .. rows .. "t,x\n1,7")
    assert.same({ 200001, 0.5, 7 }, { #data.x, data.t[200000], data.x[200001] })
    refused("t,x\n" .. rows .. "1,oops\n", "line 200002", "'oops'")
    refused("t,x\n" .. rows .. "1", "line 200002", "1 cell,")
  end)

  it("keeps characters that straddle the blocks of its decoding", function()
    local notes = read("t,note\n" .. ("1,€€€€€\n"):rep(150000)).note
    assert.equal(("€"):rep(750000), table.concat(notes))
  end)

  it("does not let a stray quotation mark swallow rows", function()
    refused('t,note\n0,"5 inch\n1,b\n2,"6 inch\n', "line 2", "quotation mark")
  end)
end)

describe("a number", function()
  it("reads as the nearest double, however many digits it has", function()
    local state, lines, expected = 1, {}, {}
    local function random(n)
      state = state * 16807 % 2147483647
      return state % n
    end
    for i = 1, 5000 do
      local digits = ("%d%d%d"):format(random(1e9), random(1e9), random(1e9)):sub(1, 1 + random(24))
      local point = random(#digits + 1)
      local exponent = i % 2 == 0 and random(50) - 25 or random(660) - 340
      lines[i] = ("%s.%se%d"):format(digits:sub(1, point), digits:sub(point + 1), exponent)
      expected[i] = tonumber(lines[i])
    end
    assert.same(expected, read(table.concat(lines, "\n"))[1])
  end)

  it("may have wide digits, or groups of any one kind", function()
    gives("1.5 | -1.23457e+06 | 1234.5 | 1234.5", "１．５;-1.234.567;1'234.5;1 234,5\n")
    for _, cell in ipairs{ "1.234.5", "12,34,567", "1 234e3", "1e", "1.5.", "+", "1e3.5" } do
      refused("t;x\n0;1\n1;" .. cell .. "\n2;3\n", "line 3", "not a number")
    end
  end)
end)
