---@meta

---A mechanical system: variables, bodies, forces, constraints, impacts and events. Wherever a part
---asks for a number, you may give an expression of parameters, which each run evaluates anew.
---@class lagrange.Model
---@field time lagrange.Expression time
---@field ground lagrange.Body the fixed body, whose frame is the world's
---@field gravity lagrange.Vector the acceleration of gravity
---@field dimension 2|3 planar or spatial
---@field last_run? lagrange.Run the latest run; after a failure, what was computed until then
---@field pointer lightuserdata its `lg_model`, for the C interface; valid while it is referenced
local Model = {}

---What `m:parameter` takes.
---@class lagrange.ParameterOptions
---@field name? string how it prints
---@field value lagrange.Scalar its value

---A constant that can change between runs, with no recompiling.
---@param options lagrange.ParameterOptions its name and value
---@return lagrange.Expression # the parameter
function Model:parameter(options) end

---What `m:coordinate` takes.
---@class lagrange.CoordinateOptions
---@field name? string how it prints
---@field value? lagrange.Scalar its initial value; 0 by default
---@field rate? lagrange.Scalar its initial velocity; solved for if it is left out
---@field scale? lagrange.Scalar makes its error relative to its present absolute value, or to this
---if it is larger; it may be 0. By default, errors are relative to the largest size so far.

---A generalized coordinate. `lg.ddt` gives its velocity.
---@param options? lagrange.CoordinateOptions its name and initial state
---@return lagrange.Expression # the coordinate
function Model:coordinate(options) end

---What `m:state` takes.
---@class lagrange.StateOptions
---@field name? string how it prints
---@field value? lagrange.Scalar its initial value; 0 by default
---@field scale? lagrange.Scalar makes its error relative to its present absolute value, or to this
---if it is larger; it may be 0. By default, errors are relative to the largest size so far.

---A variable with a first-order differential equation, such as a motor's current or the work done.
---`m:rate` gives the equation; without one, the state is constant.
---@param options? lagrange.StateOptions its name and initial value
---@return lagrange.Expression # the state
function Model:state(options) end

---Defines a state's time derivative, or replaces the definition.
---@param state lagrange.Expression the state
---@param rate lagrange.Scalar its time derivative
function Model:rate(state, rate) end

---The energy function `v . dL/dv - L`.
---@return lagrange.Expression # the energy of the parts added so far
function Model:energy() end

---The momentum `dL/dv` of a coordinate.
---@param q lagrange.Expression the coordinate
---@return lagrange.Expression # the momentum, from the parts added so far
function Model:conjugate(q) end

---A conserved quantity.
---@class lagrange.Conserved
---@field name string such as "energy", "momentum.x" or "conjugate(phi)"
---@field expression lagrange.Expression its formula

---The energy, and the momenta of cyclic coordinates, translations and rotations, that the model
---conserves with its present parameters and enabled parts.
---@return lagrange.Conserved[] # first the energy or a Jacobi integral, if one is conserved
function Model:conserved() end

---The kinetic energy.
---@return lagrange.Expression # the energy of the parts added so far
function Model:kinetic_energy() end

---The potential energy. Gravity's is zero at the origin.
---@return lagrange.Expression # the energy of the parts added so far
function Model:potential_energy() end

---The linear momentum of all bodies and particles; an error if there are none.
---@return lagrange.Vector # in world axes
function Model:momentum() end

---The angular momentum of all bodies and particles; an error if there are none.
---@param point? lagrange.PointLike about what; the origin by default
---@return lagrange.Expression|lagrange.Vector # a scalar in the plane, a world vector in space
function Model:angular_momentum(point) end

---Changes a parameter, or the initial value of a coordinate, velocity or state. Setting a joint's
---`angle` or `offset`, or its `lg.ddt`, moves the bodies beyond that joint.
---@param variable lagrange.Quantity|lagrange.Snapshot what to change
---@param value? number|number[] its new value, unless a snapshot is given
function Model:set(variable, value) end

---Sets gravity before the first body is added. With parameters in it, it can change between runs.
---@param gravity lagrange.VectorLike numbers or expressions of parameters
function Model:set_gravity(gravity) end

---The whole initial state and the parameters, for `m:set` and `set =`.
---@return table<lagrange.Expression, number> # a number for each variable
function Model:snapshot() end

---A value at the initial state, accelerations and reactions included. Positions can be read on an
---unfinished model too.
---@param e lagrange.Quantity what to evaluate
---@return any # a number, or a vector of numbers for a vector
function Model:value(e) end

---How a run assembles its start.
---@class lagrange.AssembleOptions
---@field hold? lagrange.Quantity[] expressions that keep their values

---What `m:assemble` takes.
---@class lagrange.ReachOptions: lagrange.AssembleOptions
---@field set? lagrange.Snapshot values for any expressions of positions or velocities to reach

---Moves the initial state the least distance onto the constraints. The values that it changes
---become plain numbers, and no longer depend on parameters.
---@param options? lagrange.ReachOptions what to reach and what to keep
function Model:assemble(options) end

---Counts the degrees of freedom at the initial state.
---@return integer # independent velocities
---@return integer # redundant constraint equations
function Model:degrees_of_freedom() end

---Takes a part out. It is an error while other parts use it.
---@param part lagrange.Part|lagrange.Expression a part, or a parameter, coordinate or state
function Model:remove(part) end

---Turns a part off, until `m:enable` or an action turns it on.
---@param part lagrange.Part the part
function Model:disable(part) end

---Turns a part on.
---@param part lagrange.Part the part
function Model:enable(part) end

---The parts, without the ground.
---@return lagrange.Part[] # in the order of creation
function Model:parts() end

---The parameters, coordinates, velocities and states.
---@return lagrange.Expression[] # in the order of creation
function Model:variables() end

---A part or variable by its name. It is an error if several have the name.
---@param name string the name
---@return any # the part or variable, or nil if there is none
function Model:find(name) end

---Computes the motion, and leaves the model as it was. A long run shows its progress on a terminal,
---and Ctrl-C stops it. A run that fails raises an error, and `m.last_run` keeps what came before.
---@param options lagrange.RunOptions how long, and how
---@return lagrange.Run # the motion
function Model:run(options) end
