-- A busted output handler: the failures, then the counts on one line for .ci/specs to add up.
return function()
  local busted = require "busted"
  local handler = require "busted.outputHandlers.base"()

  local function show(heading, entries)
    for _, entry in ipairs(entries) do
      print(("  %s: %s"):format(heading, entry.name))
      if entry.message then
        print((("    " .. tostring(entry.message)):gsub("\n", "\n    ")))
      end
    end
  end

  busted.subscribe({ "exit" }, function()
    show("skipped", handler.pendings)
    show("failed", handler.failures)
    show("error", handler.errors)
    local failed = handler.failuresCount + handler.errorsCount
    print(("\ncounts: %d %d %d"):format(handler.successesCount, failed, handler.pendingsCount))
    return nil, true
  end)

  return handler
end
