---@meta lagrange.core

---The module: models, functions of expressions, and integrators.
---@class lagrange
---@field version string the release, such as "0.2.0"
---@field integrator lagrange.Integrators the constructors of integrators, by name
local lg = {}

---What `lg.model` takes.
---@class lagrange.ModelOptions
---@field gravity? number[] the acceleration of gravity; three components make the model spatial
---@field dimension? 2|3 planar, which is the default, or spatial

---A new, empty model. With no options it is planar and has no gravity.
---@param options? lagrange.ModelOptions its gravity and dimension
---@return lagrange.Model # the model
function lg.model(options) end

---The kind of one of this module's objects, such as "expression", "vector", "model", "part", "run",
---"sweep", "mode", "buffer", "integrator", "hit", "firing", "jump" or "now".
---@param value any anything
---@return string? # the kind, or nil for any other value
function lg.type(value) end

---The sine of an angle in radians.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.sin(x) end

---The cosine of an angle in radians.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.cos(x) end

---The tangent of an angle in radians.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.tan(x) end

---The arc sine, in radians.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.asin(x) end

---The arc cosine, in radians.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.acos(x) end

---The hyperbolic sine.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.sinh(x) end

---The hyperbolic cosine.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.cosh(x) end

---The hyperbolic tangent.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.tanh(x) end

---The inverse hyperbolic sine.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.asinh(x) end

---The inverse hyperbolic cosine, from 1 up.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.acosh(x) end

---The inverse hyperbolic tangent, between -1 and 1.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.atanh(x) end

---The error function.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.erf(x) end

---The exponential.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.exp(x) end

---The square root.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.sqrt(x) end

---The square root of x^2 + y^2, with no overflow of the squares.
---@param x lagrange.Scalar a number or an expression
---@param y lagrange.Scalar likewise
---@return lagrange.Scalar # a number for numbers, else an expression
function lg.hypot(x, y) end

---The absolute value.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.abs(x) end

---The sign: -1, 0 or 1.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.sign(x) end

---The largest whole number that is not above x.
---@param x lagrange.Scalar a number or an expression
---@return lagrange.Scalar # a number for a number, else an expression
function lg.floor(x) end

---The arc tangent of y / x, in the quadrant of the point (x, y).
---@param y lagrange.Scalar the opposite side
---@param x? lagrange.Scalar the adjacent side; 1 by default
---@return lagrange.Scalar # the angle in radians
function lg.atan(y, x) end

---The logarithm.
---@param x lagrange.Scalar a number or an expression
---@param base? lagrange.Scalar e by default
---@return lagrange.Scalar # a number for numbers, else an expression
function lg.log(x, base) end

---The least of its arguments.
---@param a lagrange.Scalar a number or an expression
---@param ... lagrange.Scalar the others
---@return lagrange.Scalar # a number for numbers, else an expression
function lg.min(a, ...) end

---The greatest of its arguments.
---@param a lagrange.Scalar a number or an expression
---@param ... lagrange.Scalar the others
---@return lagrange.Scalar # a number for numbers, else an expression
function lg.max(a, ...) end

---Lua's `if` for expressions: a where c > 0, and b elsewhere. A NaN on the side not taken does no
---harm. An adaptive integrator ends a step where c changes sign.
---@generic T: lagrange.Scalar|lagrange.VectorLike
---@param c lagrange.Scalar the condition
---@param a T the value where it is positive
---@param b T the value elsewhere
---@return T # the chosen one
function lg.ifelse(c, a, b) end

---The total time derivative: of a coordinate, its velocity; of a velocity, its acceleration.
---@generic T: lagrange.Scalar|lagrange.Vector
---@param e T an expression or a vector
---@return T # its rate
function lg.ddt(e) end

---A partial derivative of a formula. Accelerations and reactions have no formula; to differentiate
---them, give them to `m:linearize` as outputs.
---@generic T: lagrange.Scalar|lagrange.Vector
---@param e T an expression or a vector
---@param variable lagrange.Expression a coordinate, a velocity, a parameter or time
---@return T # the derivative. All other variables are held constant, even parameters that are
---defined from this one.
function lg.diff(e, variable) end

---The derivative of `e` along a run with respect to a parameter, or to the initial value of a
---coordinate, velocity or state. Read it from a run or a sweep like any expression; the model's own
---equations cannot use it. At an event or impact, it includes the effect of that event's delay.
---@generic T: lagrange.Scalar|lagrange.Vector
---@param e T an expression or a vector
---@param variable lagrange.Expression a parameter, coordinate, velocity or state
---@return T # the derivative, including the effect of all that depends on the variable
function lg.sensitivity(e, variable) end

---What `lg.spline` takes.
---@class lagrange.SplineOptions
---@field ends? "periodic"|"constant"|"linear"|"cubic" how it goes on beyond its first and last
---points. A periodic one, such as a cam, needs the same value at both. With no `ends` it is cubic,
---and warns once when it is read there.

---The cubic spline through some points: not-a-knot, unless it is periodic.
---@param xs lagrange.Numbers|lagrange.Scalar[] increasing x values; they may depend on parameters
---@param ys lagrange.Numbers|lagrange.Scalar[] the values there, likewise
---@param options? lagrange.SplineOptions what lies beyond its ends
---@return fun(x: lagrange.Scalar): lagrange.Scalar # the function; any model can use it, unless its
---points depend on parameters
function lg.spline(xs, ys, options) end

---Straight lines through some points, constant beyond the ends.
---@param xs lagrange.Numbers|lagrange.Scalar[] increasing x values; they may depend on parameters
---@param ys lagrange.Numbers|lagrange.Scalar[] the values there, likewise
---@return fun(x: lagrange.Scalar): lagrange.Scalar # the function; any model can use it, unless its
---points depend on parameters
function lg.interpolate(xs, ys) end

---A vector of two or three components. One of plain numbers needs no model.
---@param x lagrange.Scalar|lagrange.PointLike the first component; alone, an array or a body
---@param y? lagrange.Scalar the second
---@param z? lagrange.Scalar the third
---@return lagrange.Vector # the vector
function lg.vec(x, y, z) end

---The orientation that results from turning about an axis.
---@param axis lagrange.VectorLike three components, of any length but zero
---@param angle lagrange.Scalar in radians, by the right-hand rule
---@return lagrange.Scalar[] # the unit quaternion { w, x, y, z }
function lg.rotation(axis, angle) end

---Evenly spaced numbers, both ends included.
---@param a number the first
---@param b number the last
---@param n integer how many
---@return number[] # the numbers
function lg.linspace(a, b, n) end

---Numbers in a constant ratio, both ends included: `lg.logspace(1, 100, 3)` is 1, 10 and 100.
---@param a number the first itself, not its exponent
---@param b number the last, of the same sign
---@param n integer how many
---@return number[] # the numbers
function lg.logspace(a, b, n) end

---An equal formula with its terms collected, and its sines and cosines joined. It prints `1/2`,
---`pi` and parameters by name. Terms of parts that are now disabled are left out.
---@param e lagrange.Scalar|lagrange.VectorLike what to simplify
---@return any # an expression, or a vector of them
function lg.simplify(e) end

---A formula with some of its variables replaced, all at once.
---@param e lagrange.Scalar|lagrange.VectorLike the formula
---@param replacements table<any, any> from variable to expression, or from vector to vector
---@return any # an expression, or a vector of them
function lg.substitute(e, replacements) end

---An expression or a vector in LaTeX, in full. A formula that you wrote keeps its form, and one
---that came from the model, such as the energy, is simplified.
---@param e lagrange.Scalar|lagrange.VectorLike what to typeset
---@return string # the formula, without dollar signs
function lg.latex(e) end

---The module as C makes it. `require "lagrange"` gives all of it but `internal`.
---@class lagrange.Core: lagrange
---@field internal lagrange.Internal what only the library's own Lua modules use
local core = {}

---What the C module gives to the library's own Lua modules. It may change in any release.
---@class lagrange.Internal
---@field methods table<string, table<string, function>> by kind, such as `model` or `fit`
local internal = {}

---The name that a word most likely misspells.
---@param word string the unknown word
---@param names string[] the known names
---@return string? # the nearest, or nil if none is near
function internal.suggest(word, names) end

---The place of the innermost caller outside the library.
---@return string # "file:line: ", or "" if there is none
function internal.where() end

---The names of an object's members.
---@param value any anything
---@return string[]? # sorted; nil unless the value is a userdata of this module
function internal.members(value) end

---A measure of a branch's point, from a run that does not become the model's latest.
---@param model lagrange.Model the model
---@param options table those of the run; an equilibrium's has no duration
---@param measure lagrange.Scalar|lagrange.Measure an expression at the start, or a reduction
---@return number # its value
function internal.measure_point(model, options, measure) end

---As `linear:response`, but NaN at a pole.
---@param linear lagrange.Linear the linear model
---@param omega number the angular frequency
---@return lagrange.Eigenvalue[][] # the outputs by the inputs
function internal.response(linear, omega) end

---Many expressions at the same times, from one replay.
---@param run lagrange.Run the run
---@param expressions lagrange.Scalar[] what to evaluate
---@param times lagrange.Numbers when
---@return number[][] # one array for each expression
function internal.sample(run, expressions, times) end

---`run:scan` for a drawing, which may look beyond the ends of a spline with no warning.
---@param run lagrange.Run the run
---@param t number the time
---@param e lagrange.Scalar what to evaluate
---@param over table<lagrange.Expression, lagrange.Numbers> arrays, by variable
---@return number[] # one value for each index of the arrays
function internal.scan(run, t, e, over) end

---Expressions at a model's initial state, with some variables set to each row of values in turn.
---@param model lagrange.Model
---@param expressions lagrange.Scalar[]
---@param over table<lagrange.Expression, number[]>
---@return number[][] # for each expression
function internal.scan_model(model, expressions, over) end

---A name as a symbol, in Unicode or in LaTeX.
---@param name string
---@param dots integer
---@param format? "latex"
---@return string
function internal.spell(name, dots, format) end

---LaTeX that prints the words as they stand.
---@param words string
---@return string
function internal.latex_text(words) end

---Curves that follow the motion at a figure's resolution, from one replay.
---@param run lagrange.Run the run
---@param expressions lagrange.Scalar[] the x and then the y of each curve
---@param axes table[] for each expression, `{ pixels, log, range }`
---@return lagrange.Buffer[] # one for each expression
function internal.trace(run, expressions, axes) end

---The path of a point at a drawing's resolution. A NaN breaks its line.
---@param run lagrange.Run the run
---@param point lagrange.Scalar[] its x and y on the page
---@param pixels integer across the drawing
---@param from number a time of the run
---@param to number a later one, in the run's direction
---@return lagrange.Buffer[] # x, y and the time
function internal.path(run, point, pixels, from, to) end

return core
