---@meta

---A number or an expression.
---@alias lagrange.Scalar number|lagrange.Expression

---A vector, or an array of two or three scalars.
---@alias lagrange.VectorLike lagrange.Vector|lagrange.PlainVector|lagrange.Scalar[]

---A point; a body, for its centre; or a vector, for a place fixed in the ground.
---@alias lagrange.PointLike lagrange.Point|lagrange.Body|lagrange.VectorLike

---What can be evaluated: a scalar, a vector, a body's centre or an array of scalars.
---@alias lagrange.Quantity lagrange.Scalar|lagrange.PointLike

---An array of numbers, or a buffer.
---@alias lagrange.Numbers number[]|lagrange.Buffer

---A scalar quantity of one model. The arithmetic operators combine it with others and with numbers.
---A variable is always the same object, so it can be a table's key.
---@class lagrange.Expression
---@field name? string a variable's name; nil for any other expression
---@field kind? string of a variable: "time", "parameter", "coordinate", "velocity", "acceleration",
---"state", "rate", "reaction", "sensitivity" or "flag"
---@field id integer its `lg_expr`, for the C interface
---@operator add(lagrange.Scalar): lagrange.Expression
---@operator sub(lagrange.Scalar): lagrange.Expression
---@operator mul(lagrange.Scalar): lagrange.Expression
---@operator mul(lagrange.Vector): lagrange.Vector
---@operator div(lagrange.Scalar): lagrange.Expression
---@operator idiv(lagrange.Scalar): lagrange.Expression
---@operator pow(lagrange.Scalar): lagrange.Expression
---@operator mod(lagrange.Scalar): lagrange.Expression
---@operator unm: lagrange.Expression
local Expression = {}

---The variables that the expression contains.
---@return lagrange.Expression[] # each once
function Expression:variables() end

---What plots and tables call it: its formula, with names such as `rod1.tension` or `energy` for
---what was read from the model or its parts.
---@param format? "text"|"latex" "text" by default
---@return string # the label
function Expression:label(format) end

---Two or three expressions. Vectors add and subtract, and a scalar multiplies or divides one.
---`#v` is the number of components, and `v[1]` is `v.x`.
---@class lagrange.Vector
---@field x lagrange.Expression the first component
---@field y lagrange.Expression the second component
---@field z? lagrange.Expression the third component; nil in the plane
---@field body? lagrange.Body the body that a point is fixed in; nil for any other vector
---@field [integer] lagrange.Expression a component by its index
---@operator add(lagrange.PointLike): lagrange.Vector
---@operator sub(lagrange.PointLike): lagrange.Vector
---@operator mul(lagrange.Scalar): lagrange.Vector
---@operator div(lagrange.Scalar): lagrange.Vector
---@operator unm: lagrange.Vector
---@operator len: integer
local Vector = {}

---The scalar product.
---@param other lagrange.VectorLike a vector of the same length
---@return lagrange.Scalar # the product
function Vector:dot(other) end

---The vector product.
---@param other lagrange.VectorLike a vector of the same length
---@return lagrange.Scalar|lagrange.Vector # a scalar in the plane, a vector in space
function Vector:cross(other) end

---The Euclidean length.
---@return lagrange.Scalar # the length
function Vector:norm() end

---The world position of a place that is fixed in a body: a vector that remembers its body.
---@class lagrange.Point: lagrange.Vector
---@field body lagrange.Body the body

---A vector of numbers, as `run:at` gives: a Lua array with a vector's operators and methods.
---@class lagrange.PlainVector: lagrange.Vector
---@field x number the first component
---@field y number the second component
---@field z? number the third component; nil in the plane
---@field [integer] number a component by its index
