-- Runs chunks so that their top-level locals last, exactly as if all were one script.
--
-- Each chunk ends by returning a closure over every name in it. Where such a closure has an
-- upvalue, the name is a local, and later chunks share that upvalue through debug.upvaluejoin.
local errors = require "lagrange.prompt.errors"
local system = require("lagrange.core").internal

local upvaluejoin = rawget(debug, "upvaluejoin")

local CAPTURED = "(the locals)" -- tells the added return from one of the chunk's own

local keywords = {}
for word in
  ([[and break do else elseif end false for function goto if in local nil not or repeat
  return then true until while _ENV]]):gmatch("%S+")
do
  keywords[word] = true
end

---@class lagrange.Session
---@field cells table<string, function> for each local, a closure whose one upvalue it is
local Session = {}
Session.__index = Session

---@return lagrange.Session
function Session.new()
  return setmetatable({ cells = {} }, Session)
end

---@param value any
---@return function
local function new_cell(value)
  return function()
    return value
  end
end

---Every word that could be a variable; a word in a string or comment does no harm.
---@param source string
---@return string[]
local function names_in(source)
  local names, seen = {}, {}
  for name in source:gmatch("[A-Za-z_][A-Za-z0-9_]*") do
    if not keywords[name] and not seen[name] then
      names[#names + 1], seen[name] = name, true
    end
  end
  return names
end

---The chunk as a function that shares the session's locals. What is added before it stays on its
---first line, so errors keep their line numbers.
---@param source string
---@param name string
---@return function? chunk
---@return boolean|string? captures whether it returns its closures; or a syntax error
function Session:compile(source, name)
  local plain, message = load(source, name, "t")
  if not plain then
    return nil, message
  end
  local known, closures = {}, {}
  for i, word in ipairs(names_in(source)) do
    known[#known + 1] = self.cells[word] and word or nil
    closures[i] = ("%s = function() return %s end"):format(word, word)
  end
  local head = (#known > 0 and "local " .. table.concat(known, ", ") .. "; " or "")
    .. "return function(...) "
    .. source
  local tail = ("\n;return { %s }, %q end"):format(table.concat(closures, ", "), CAPTURED)
  local capturing = load(head .. tail, name)
  local maker = capturing
  if not maker then -- the chunk ends in a return of its own
    maker, message = load(head .. "\nend", name)
  end
  if not maker then
    return nil, message
  end
  local chunk = maker()
  for index = 1, debug.getinfo(chunk, "u").nups do
    local cell = self.cells[debug.getupvalue(chunk, index)]
    if cell then
      upvaluejoin(chunk, index, cell, 1)
    end
  end
  return chunk, capturing ~= nil
end

---@param closures table<string, function>
function Session:keep(closures)
  for name, closure in pairs(closures) do
    local upvalue = debug.getupvalue(closure, 1)
    if upvalue == name then
      self.cells[name] = closure
    elseif upvalue == nil and not jit then -- Lua 5.4 folds a <const> local away
      self.cells[name] = new_cell(closure())
    end
  end
end

---Keeps the locals that a failing chunk had reached, so that its model can be looked at.
---@param chunk function
function Session:salvage(chunk)
  for level = 2, 200 do
    local frame = debug.getinfo(level, "f")
    if not frame then
      return
    elseif frame.func == chunk then
      for index = 1, 255 do
        local name, value = debug.getlocal(level, index)
        if name and name:find("^[%a_]") then
          self.cells[name] = new_cell(value)
        end
      end
    end
  end
end

---Calls a function that Ctrl-C may stop.
---@param callee function
---@param handler function for errors
---@param ... any
---@return table results those of `xpcall`, counted in `n`
function Session.call(callee, handler, ...)
  local function finish(...)
    system.catch_interrupts(false)
    return { n = select("#", ...), ... }
  end
  return select(
    2,
    xpcall(function(...)
      system.catch_interrupts(true)
      return finish(xpcall(callee, handler, ...))
    end, function(failure) -- Ctrl-C came just as the call ended
      return finish(false, failure)
    end, ...)
  )
end

---Runs a chunk.
---@param source string
---@param name string
---@param ... any its arguments
---@return boolean ok
---@return any results a list of what it returned, counted in `n`; or the error
function Session:run(source, name, ...)
  local chunk, captures = self:compile(source, name)
  if not chunk then
    return false, captures
  end
  if jit then
    jit.off(chunk, true) -- a compiled loop would never notice Ctrl-C
  end
  local results = Session.call(chunk, function(failure)
    self:salvage(chunk)
    return errors.explain(failure)
  end, ...)
  if not results[1] then
    return false, results[2]
  elseif captures and results[3] == CAPTURED then
    self:keep(results[2])
    return true, { n = 0 }
  end
  local values = { n = results.n - 1 }
  for i = 1, values.n do
    values[i] = results[i + 1]
  end
  return true, values
end

return Session
