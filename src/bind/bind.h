/* What the files of the Lua binding share.
 *
 * A function of the binding reads its arguments, calls the library, and pushes the result. Any Lua
 * call may raise an error or run a finalizer, so memory belongs to a userdata before it is used,
 * and no Lua call is made between bind_watch_begin and bind_watch_end. Every bind_ function that
 * reads a Lua value raises an error if the value will not do; `what` is the name that it quotes. */
#pragma once

#include "base/map.h"
#include "bind/compat.h"
#include "include/lagrange.h"

#include <stdbool.h>

/* ---- errors.c ---- */

enum { BIND_PLACE_SIZE = LUA_IDSIZE + 16, BIND_PHRASE_SIZE = 128 };

typedef struct bind_phrase {
    char text[BIND_PHRASE_SIZE];
} bind_phrase;

/* "file:line: " of the innermost Lua function that is not one of ours, or "". It cannot raise. */
void bind_where(lua_State *L, char place[BIND_PLACE_SIZE]);
/* Raises "file:line: function: message". The function's name is its first upvalue. */
_Noreturn void bind_error(lua_State *L, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Raises "'what' must be <wanted>, not <the value at index>". */
_Noreturn void bind_refuse(lua_State *L, int index, const char *what, const char *wanted);
/* Raises "unknown <noun> 'key'", with the nearest of the strings in the array at `known`. */
_Noreturn void bind_unknown(lua_State *L, const char *noun, int key, int known);
/* A value for a message: "a table", "2.5", "the string 'x'". */
bind_phrase bind_describe(lua_State *L, int index);
/* Pushes formatted text, with a decimal point in any locale. */
void bind_push_format(lua_State *L, const char *format, ...) __attribute__((format(printf, 2, 3)));
void bind_push_strings(lua_State *L, const char *const *strings);

static inline const char *bind_plural(double count)
{
    return count == 1 ? "" : "s";
}

/* ---- classes.c ---- */

/* A function and its name in Lua. Several names may share one, which tells them apart by bind_tag.
 * An array of these ends with {0}. */
typedef struct bind_function {
    const char *name;
    lua_CFunction function;
    int tag;
} bind_function;

static inline int bind_tag(lua_State *L)
{
    return (int)lua_tointeger(L, lua_upvalueindex(2));
}

/* A kind of userdata. Its `fields` and `index` are called with the object and the key. */
typedef struct bind_class {
    const char *name;   /* what lg.type gives */
    const char *prefix; /* of its methods in messages: "run:" */
    const bind_function *methods, *fields, *metamethods;
    /* Optional, for other keys: returns 0 if it knows none. */
    lua_CFunction index;
    /* Optional: appends the names of those keys to the array on top of the stack. */
    void (*list)(lua_State *L, int object);
} bind_class;

void bind_define_class(lua_State *L, const bind_class *type);
/* The class's table of methods, to which other files and Lua may add. */
void bind_push_methods(lua_State *L, const bind_class *type);
/* Pushes a zeroed object. `home` is the index of the table that it keeps alive, or 0. */
void *bind_new(lua_State *L, const bind_class *type, size_t size, int home);
/* The class of a userdata of ours, or null. */
const bind_class *bind_class_of(lua_State *L, int index);
void *bind_test(lua_State *L, int index, const bind_class *type);
/* The object of a method call. */
void *bind_self(lua_State *L, const bind_class *type);
/* In a function that reads a member: raises that this `kind` of object has no such one. */
_Noreturn void bind_unknown_member(lua_State *L, const char *kind);
/* Pushes a closure. Upvalue 1 is its name, and the others are popped from the stack. */
void bind_push_function(lua_State *L, const char *prefix, const char *name, lua_CFunction function,
                        int upvalues);
/* Sets functions in the table on top of the stack. With no prefix, their errors give no name, as
 * suits one that the script did not call by name. */
void bind_set_functions(lua_State *L, const char *prefix, const bind_function *functions);
void bind_add_methods(lua_State *L, const bind_class *type, const bind_function *methods);
/* Sets functions in the table BIND_MODULE or BIND_INTERNAL. */
void bind_export(lua_State *L, int table, const bind_function *functions);
/* These set a field of the table on top of the stack. A count is a whole number. */
void bind_set_count(lua_State *L, const char *key, double count);
void bind_set_number(lua_State *L, const char *key, double value);
void bind_set_flag(lua_State *L, const char *key, bool flag);
void bind_append_string(lua_State *L, const char *string);

/* ---- holders.c ---- */

/* What the binding keeps for each Lua state. */
typedef struct bind_state {
    lg_model *spare;           /* for operations on plain numbers */
    char own_source[1024];     /* how the sources of our Lua modules begin, or "" */
    double held, settled;      /* bytes in C: now, and after the last full collection */
    int depth;                 /* of library calls that are in progress */
    unsigned long long serial; /* numbers the firings of actions */
    lg_map warned;             /* hashes of the warnings given, each with its line of the script */
} bind_state;

/* The start of a userdata that owns an object of the library. Its user value is its home, a table
 * of what it keeps alive. Its guard is the userdata whose __gc frees the object. */
typedef struct bind_holder {
    void *object;
    void (*release)(void *object);
    double bytes;
    const void *guard;
    bind_state *state;
    unsigned uses; /* rises with each call that takes it */
} bind_holder;

/* The slots of every home. Its owner may use those from BIND_HOME_OWN on. */
enum { BIND_HOME_OBJECT = 1, BIND_HOME_GUARD, BIND_HOME_OWN };

/* The class of holders that no script sees, such as that of a result while it is copied. */
extern const bind_class bind_hidden_class;

bind_state *bind_state_of(lua_State *L);
/* Pushes an object that starts with an empty holder, and then its home. */
void *bind_new_holder(lua_State *L, const bind_class *type, size_t size, void (*release)(void *));
/* The holder's object, which then lasts for as long as `home` stays on the stack. */
void *bind_hold(lua_State *L, bind_holder *holder, int home);
/* The getter of a field that is home[tag]. */
int bind_read_slot(lua_State *L);
/* Pushes a new table with weak values. */
void bind_push_weak_table(lua_State *L);
/* Tells the collector how much memory the holder's object has. It may collect. */
void bind_weigh(lua_State *L, bind_holder *holder, double bytes);

/* ---- scope.c ---- */

typedef struct bind_model {
    bind_holder holder;
    struct bind_watch **watch; /* the innermost call in progress; the cell is in the model's pool */
} bind_model;

enum bind_model_slot {
    BIND_MODEL_VARIABLES = BIND_HOME_OWN, /* weak, by node */
    BIND_MODEL_PARTS,                     /* weak, by number + 1 */
    BIND_MODEL_ACTIONS,
    BIND_MODEL_LAST_SWEEP,
    BIND_MODEL_LAST_RUN,
};

/* One call from Lua: the model that its arguments belong to, and its scratch memory. */
typedef struct bind_scope {
    lua_State *L;
    bind_model *owner; /* null until an argument names a model */
    lg_model *model;
    int home, anchor; /* stack indices: the model's home, and what keeps the scratch */
    bool takes_functions;
    bool finite_only;         /* for calls whose numbers the library does not check */
    const char *function_key; /* see lg_kind_info */
    char *free;
    size_t room, taken;
    _Alignas(double) char first_block[1024];
} bind_scope;

/* Refuses more than `arguments`, pads them with nils, and takes two slots above them. */
void bind_begin(bind_scope *scope, lua_State *L, int arguments);
/* bind_begin for a method of a model; self counts as an argument. */
void bind_begin_model(bind_scope *scope, lua_State *L, int arguments);
/* Binds the scope to the model of the object at `index`. A second model is an error. */
void bind_adopt(bind_scope *scope, bind_model *owner, int index, const char *what);
/* The scope's model, or a spare one while it has none. */
lg_model *bind_any_model(bind_scope *scope);
/* Uninitialized memory that lasts until the call returns. */
void *bind_scratch(bind_scope *scope, size_t count, size_t size);
/* Raises the model's error if the status is negative; else returns the status. */
int bind_check(bind_scope *scope, int status);

#define BIND_SCRATCH(scope, type, count)                                                           \
    ((type *)bind_scratch((scope), (size_t)(count), sizeof(type)))

/* ---- arguments.c ---- */

/* Pushes the value or nil for each key of an option table, which may be nil itself. Returns the
 * index of the first. `keys` ends with null. */
int bind_options(lua_State *L, int index, const char *const *keys);
/* The same for a table { item, key = value, ... }, whose item it passes over. */
int bind_item_options(lua_State *L, int index, const char *const *keys);
double bind_number(lua_State *L, int index, const char *what); /* finite */
double bind_optional_number(lua_State *L, int index, const char *what, double fallback);
int bind_integer(lua_State *L, int index, const char *what, int least, int most);
bool bind_flag(lua_State *L, int index, const char *what); /* nil is false */
const char *bind_string(lua_State *L, int index, const char *what);
/* The option `format`: true for "latex", and false for "text" or nil. */
bool bind_is_latex(lua_State *L, int index);
/* How many items a table has, with no holes; `others` counts the keys that are no numbers. */
int bind_count_items(lua_State *L, int index, const char *what, int *others);
/* The length of a table that has the keys 1 to n and no other. */
int bind_array_length(lua_State *L, int index, const char *what);
/* The finite numbers of an array or a buffer, in scratch memory. */
const double *bind_numbers(bind_scope *scope, int index, const char *what, int *count);
/* The same, where NaN marks a gap. */
const double *bind_readings(bind_scope *scope, int index, const char *what, int *count);
/* Lets run:max(e) be the last of `arguments`, by dropping the time that comes with it. */
void bind_drop_second_result(lua_State *L, int arguments);
/* Pushes an array of values[0], values[stride], ... */
void bind_push_numbers(lua_State *L, const double *values, int count, int stride);

/* ---- values.c ---- */

/* An expression or a part. Its user value is the home of its model. */
typedef struct bind_handle {
    bind_model *owner;
    int id;
} bind_handle;

/* A vector of expressions, or a point. A vector of numbers is a table. */
typedef struct bind_vector {
    bind_model *owner;
    int count;
    int body; /* of a point; else negative */
    lg_expr at[3];
} bind_vector;

/* What can be measured: a scalar, or the components of a vector or a list. */
typedef struct bind_quantity {
    bool is_scalar;
    int count;
    const lg_expr *at;
} bind_quantity;

lg_value bind_value(bind_scope *scope, int index, const char *what);
lg_value bind_scalar_value(lg_expr e);
/* These need a scope that has its model. */
lg_expr bind_expression(bind_scope *scope, int index, const char *what);
bind_quantity bind_read_quantity(bind_scope *scope, int index, const char *what);
int bind_part(bind_scope *scope, int index, const char *what);
/* An event, an impact or a contact. */
int bind_firing_part(bind_scope *scope, int index, const char *what);
/* An array of parts, or one part. */
const int *bind_parts(bind_scope *scope, int index, const char *what, int *count);

/* ---- settings.c ---- */

typedef struct bind_settings {
    int count;
    lg_setting *at;
} bind_settings;

/* A table from variable to number, or from vector of variables to vector. Nil is empty. */
bind_settings bind_read_settings(bind_scope *scope, int index, const char *what);
/* The arguments of a method `set`: such a table, or one key and its value. */
bind_settings bind_read_setting_arguments(bind_scope *scope);
/* The components of a quantity, or of each one in an array. Nil is empty. */
bind_quantity bind_read_quantities(bind_scope *scope, int index, const char *what);
/* The expressions of an option table { hold = { ... } }. */
bind_quantity bind_read_hold(bind_scope *scope, int index);
void bind_push_snapshot(bind_scope *scope, const lg_setting *settings, int count);

/* ---- results.c ---- */

void bind_push_value(bind_scope *scope, const lg_value *value);
void bind_push_expression(bind_scope *scope, lg_expr e);
void bind_push_part(bind_scope *scope, int part);
/* A number, a vector of numbers or an array, as the quantity is. */
void bind_push_measure(lua_State *L, const bind_quantity *quantity, const double *values);
void bind_push_plain_vector(lua_State *L, int count, const double *values);
void bind_push_text(bind_scope *scope, const lg_value *value, int format, int limit);

/* ---- watch.c, actions.c ---- */

/* A library call that may take long, warn, or run actions. */
typedef struct bind_watch {
    bind_scope *scope;
    struct bind_watch *outer;
    lg_observer outer_observer;
    double began, shown;
    bool raised; /* a hook or an action left an error value in the registry */
    lg_now *now; /* while an action runs */
    unsigned long long firing;
    double action_time; /* of the action that raised, else NaN */
} bind_watch;

/* A warning that no model gives; once for a line of the script. */
void bind_warn(lua_State *L, const char *message);
void bind_watch_begin(bind_watch *watch, bind_scope *scope);
/* Ends the watch without raising, for a caller that must first store what was computed. */
void bind_watch_stop(bind_watch *watch);
/* After bind_watch_stop: raises if the call failed; else returns the status. */
int bind_watch_check(bind_watch *watch, int status);
/* Both of the above. */
int bind_watch_end(bind_watch *watch, int status);
/* Pops an error value from a thread, and keeps it for bind_watch_check. It cannot raise. */
void bind_watch_keep_error(bind_watch *watch, lua_State *thread);
/* For long work outside the library: raises the error of a Ctrl-C that is pending. */
void bind_poll(lua_State *L);
/* The Lua function at `index` as an action of the scope's model. */
lg_value bind_action(bind_scope *scope, int index);
/* A digest of the functions in the list at an absolute index; 0 if it is empty. */
uint64_t bind_digest_functions(lua_State *L, int list);

/* ---- Runs and integrators ---- */

typedef struct bind_run {
    bind_holder holder;
    bind_model *owner;
    bool busy;                   /* the library is at work on it */
    int listed[LG_RECORD_KINDS]; /* the entries made so far, by lg_record_kind */
} bind_run;

/* The lists of records follow the model, one for each lg_record_kind. */
enum bind_run_slot { BIND_RUN_MODEL = BIND_HOME_OWN, BIND_RUN_RECORDS };

/* A call on a run. */
typedef struct bind_run_scope {
    bind_scope scope;
    bind_run *self;
    lg_run *run;
    int home;
    bind_watch watch;
} bind_run_scope;

/* bind_begin for a method of a run. */
void bind_begin_run(bind_run_scope *call, lua_State *L, int arguments);
/* The same for the run whose home is the user value of argument 1. */
void bind_begin_within_run(bind_run_scope *call, lua_State *L, int arguments, bind_run *run);
/* These two go around each library call that computes on the run. */
void bind_run_work(bind_run_scope *call);
int bind_run_done(bind_run_scope *call, int status);
/* Pushes run.impacts, run.events or run.jumps, brought up to date. */
void bind_push_records(bind_run_scope *call, int kind);
/* Brings up to date those of the three that a script has seen. */
void bind_refresh_records(bind_run_scope *call);

typedef struct bind_buffer {
    double *data;
    int length;
} bind_buffer;

/* Pushes a buffer, and returns its numbers for filling. */
double *bind_new_buffer(lua_State *L, int length);

/* Null for nil. It lasts while the value stays on the stack. */
const lg_integrator *bind_integrator(lua_State *L, int index);
/* Adds lg.integrator.<name>. The operations must outlive the Lua state's runs. */
void bind_add_integrator(lua_State *L, const struct lg_integrator_ops *ops);

/* The options that m:run and m:sweep share; the keys of each begin with these. */
#define BIND_RUN_KEYS "duration", "start", "integrator", "set", "disable", "assemble", "native"
enum { BIND_RUN_KEY_COUNT = 7 };
/* Reads them from the stack, where bind_options has put them. */
lg_run_options bind_read_run_options(bind_scope *scope, int first);
/* The same from the table that is argument 2, whose keys have been checked. */
lg_run_options bind_pick_run_options(bind_scope *scope, bool has_duration);

/* Makes a run of the model that is argument 1, and pushes it. It is not the model's latest. */
void bind_push_run(bind_scope *scope, const lg_run_options *options);
/* e, or { e, reduce, from, to }, or { e, at, from, to }, or { lyapunov, from }. The measure starts
 * as zeros with its name. It leaves values on the stack. */
void bind_read_measure(bind_scope *scope, int index, lg_sweep_measure *measure);

/* Pushes an empty model. `gravity` may be null. */
bind_model *bind_push_model(lua_State *L, int dimension, const double *gravity);

/* Pushes a sweep that has no results yet, and then its home. */
bind_holder *bind_new_sweep(lua_State *L);

/* Pushes an array of rows, or sets a field of the table on top of the stack to one. */
void bind_push_matrix(lua_State *L, int rows, int columns, const double *values);
void bind_set_matrix(lua_State *L, const char *key, int rows, int columns, const double *values);

/* Pushes an array of { re, im }. */
void bind_push_complex(lua_State *L, int count, const lg_complex *values);

/* ---- The module ---- */

extern const bind_class bind_expression_class, bind_vector_class, bind_part_class, bind_model_class,
    bind_run_class, bind_buffer_class, bind_sweep_class;

/* The registry's key for the metatable of vectors of numbers. */
extern const char bind_plain_vector_key;
bool bind_is_plain_vector(lua_State *L, int index);
/* Applies an lg_operation to the first `count` arguments of the call, and pushes the result. */
int bind_apply(lua_State *L, int operation, int count);
/* Sets the operators of expressions and vectors in the table on top of the stack. */
void bind_set_operators(lua_State *L);

/* The stack while the module opens. module.c lists the functions that fill these tables. */
enum { BIND_MODULE = 1, BIND_INTERNAL };

void bind_open_holders(lua_State *L);
void bind_open_errors(lua_State *L);
void bind_open_classes(lua_State *L);
void bind_open_watch(lua_State *L);
void bind_open_expressions(lua_State *L);
void bind_open_vectors(lua_State *L);
void bind_open_functions(lua_State *L);
void bind_open_splines(lua_State *L);
void bind_open_model(lua_State *L);
void bind_open_formulas(lua_State *L);
void bind_open_parts(lua_State *L);
void bind_open_actions(lua_State *L);
void bind_open_integrators(lua_State *L);
void bind_open_run(lua_State *L);
void bind_open_queries(lua_State *L);
void bind_open_trace(lua_State *L);
void bind_open_records(lua_State *L);
void bind_open_sweep(lua_State *L);
void bind_open_sweep_results(lua_State *L);
void bind_open_analysis(lua_State *L);
void bind_open_control(lua_State *L);
void bind_open_machine(lua_State *L);
void bind_open_unknowns(lua_State *L);
void bind_open_orbits(lua_State *L);
void bind_open_tones(lua_State *L);
void bind_open_plugin(lua_State *L);
void bind_open_system(lua_State *L);
void bind_open_system_numbers(lua_State *L);
void bind_open_system_table(lua_State *L);
void bind_open_system_xml(lua_State *L);
void bind_open_system_terminal(lua_State *L);
