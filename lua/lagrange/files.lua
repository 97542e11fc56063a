-- Whole files, read and written with clear errors, and programs whose output is collected in them.
local check = require "lagrange.check"
local system = require("lagrange.core").internal

local M = {}

local MAX_MEGABYTES, MEGABYTE = 4000, 1e6

---@param file file*
---@param megabytes integer
---@return string? bytes
---@return string? reason
local function read_all(file, megabytes)
  -- A file that knows its size comes as one block, which saves a copy. A folder has none to read.
  local size = file:read(0) and file:seek("end") or 0
  local blocks, room = {}, megabytes * MEGABYTE
  file:seek("set")
  while size <= room do
    local block, reason = file:read(math.max(size, MEGABYTE))
    if not block then
      return not reason and (#blocks == 1 and blocks[1] or table.concat(blocks)) or nil, reason
    end
    blocks[#blocks + 1], room, size = block, room - #block, 0
  end
  return nil, ("it is over the limit of %d MB"):format(megabytes)
end

---@param caller string
---@param path string
---@param megabytes? integer the most that it may hold
---@return string bytes
function M.read(caller, path, megabytes)
  local file, reason = io.open(path, "rb")
  local bytes
  if file then
    bytes, reason = read_all(file, megabytes or MAX_MEGABYTES)
    file:close()
  end
  if not bytes then
    check.fail(
      "%s: cannot read '%s': %s",
      caller,
      path,
      tostring(reason):match("[^:]*$"):gsub("^ ", "")
    )
  end
  ---@cast bytes string
  return bytes
end

---Replaces a file in one step: if that fails, the old one is still there.
---@param caller string
---@param path string
---@param bytes string|fun(): string? all at once, or piece by piece
function M.write(caller, path, bytes)
  local written, reason = system.write_file(path, bytes)
  if not written then
    check.fail("%s: cannot write '%s': %s", caller, path, reason)
  end
end

---What follows the last dot of a file name, in lower case.
---@param path string
---@return string
function M.ending(path)
  return (path:match("%.([^./]*)$") or ""):lower()
end

---Lets `produce` write the named files in a private folder, and returns their contents.
---@param caller string
---@param names string[]
---@param produce fun(folder: string)
---@return string[] contents
function M.collect(caller, names, produce)
  local folder, reason = system.make_scratch_folder()
  if not folder then
    check.fail("%s: cannot make a temporary folder: %s", caller, reason)
  end
  local contents = {}
  local ok, failure = pcall(function()
    produce(folder)
    for i, name in ipairs(names) do
      contents[i] = M.read(caller, folder .. "/" .. name)
    end
  end)
  for _, name in ipairs(system.list_folder(folder) or {}) do
    os.remove(folder .. "/" .. name)
  end
  os.remove(folder)
  if not ok then
    error(failure, 0)
  end
  return contents
end

---@param word string
---@return string
local function quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

-- LuaJIT loses a pipe's exit status, so it goes to a file. gnuplot exits with 0 on a full disk, so
-- the status is written only if the output has room for a further byte. The shell outlives Ctrl-C
-- and drains the pipe, since writing to one that nobody reads would kill the interpreter.
local SHELL = [[d=%s; trap : INT; : >"$d/status"; %s >"$d/output" 2>"$d/errors"; s=$?
  trap '' INT XFSZ
  { echo >>"$d/output" && echo $s >"$d/status"; command -p cat; } >/dev/null 2>&1]]

---Runs a program, and feeds it through a pipe.
---@param caller string
---@param input string
---@param ... string the program and its arguments
---@return integer status
---@return string output
---@return string errors
function M.execute(caller, input, ...)
  local words = { ... }
  for i, word in ipairs(words) do
    words[i] = quote(word)
  end
  local results = M.collect(caller, { "status", "output", "errors" }, function(folder)
    local pipe = assert(io.popen(SHELL:format(quote(folder), table.concat(words, " ")), "w"))
    pipe:write(input)
    pipe:close()
  end)
  local status = tonumber(results[1])
    or check.fail("%s: cannot keep what %s wrote; is the temporary folder full?", caller, ...)
  return status --[[@as integer]], results[2]:sub(1, -2), results[3]
end

return M
