-- LuaJIT only: drives a run through the C interface, then reads a buffer with no copy.
local ffi = require "ffi"
local C = require "lagrange.ffi"
local lg = require "lagrange"

local model = ffi.gc(C.lg_model_new(2, nil), C.lg_model_free)

local function check(result)
  return result >= 0 and result or error(ffi.string(C.lg_model_error(model)), 2)
end

local function scalar(e, number, key)
  local value = ffi.new("lg_value", { key = key, type = C.LG_VALUE_SCALAR })
  value.at[0].e, value.at[0].number = e, number or 0
  return value
end

local function apply(operation, ...)
  local count = select("#", ...)
  return check(C.lg_expr_apply(model, operation, count, ffi.new("lg_expr[?]", count, { ... })))
end

-- L = v^2 - x^2, released from x = 1, moves as cos t.
local coordinate = ffi.new("lg_value")
check(C.lg_model_add(model, "coordinate", 1, scalar(C.LG_PLAIN, 1, "value"), coordinate))
local x = coordinate.at[0].e
local v = apply(C.LG_FN_DDT, x)
local lagrangian = apply(C.LG_FN_SUB, apply(C.LG_FN_MUL, v, v), apply(C.LG_FN_MUL, x, x))
check(C.lg_model_add(model, "lagrangian", 1, scalar(lagrangian), nil))

local options, made = C.lg_run_defaults(), ffi.new("lg_run *[1]")
options.duration = math.pi
local status = C.lg_run_new(model, options, made)
local run = ffi.gc(made[0], C.lg_run_free)
check(status)

local count = check(C.lg_run_row_count(run, C.LG_ROWS_SAMPLES, 0))
local series = ffi.new("double[?]", count)
check(C.lg_run_series(run, x, C.LG_ROWS_SAMPLES, 0, series))
print(("through C:   x(pi) = %.9f"):format(series[count - 1]))

-- The same model from Lua. The pointer is valid while `buffer` is referenced.
local m = lg.model()
local q = m:coordinate{ value = 1 }
m:lagrangian(lg.ddt(q)^2 - q^2)
local buffer = m:run{ duration = math.pi }:buffer(q)
local samples = ffi.cast("const double *", buffer.pointer)
print(("run:buffer:  x(pi) = %.9f"):format(samples[buffer.length - 1]))
