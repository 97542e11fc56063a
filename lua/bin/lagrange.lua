#!/usr/bin/env lua
-- The `lagrange` command: runs a script with `lg` loaded, or opens the prompt.
os.exit(require("lagrange.prompt.command").main(arg), true)
