/* A model, as the equations see it: terms of a Lagrangian, forces, constraint rows, gaps, shapes
 * and events, all as expressions. Each belongs to a part. Nothing is ever deleted or renumbered,
 * and a part's description is constant once it is made, so runs can keep referring to it. */
#pragma once

#include "base/text.h"
#include "collide/solids.h"
#include "expr/graph.h"
#include "model/freedoms.h"
#include "model/index.h"
#include "model/labels.h"
#include "model/leaps.h"
#include "model/vector.h"

typedef enum lg_term_kind {
    LG_TERM_LAGRANGIAN,
    LG_TERM_DISSIPATION,
    LG_TERM_FORCE, /* the generalized force is value * d velocity/dv */
    /* A Lagrangian that counts only while its part is disabled: it gives inertia to a coordinate
     * that the part alone determines. It is no part of the energy. */
    LG_TERM_IDLE,
} lg_term_kind;

typedef struct lg_term {
    lg_term_kind kind;
    lg_expr value;
    lg_expr velocity; /* LG_TERM_FORCE; linear in the velocities */
} lg_term;

/* value = 0. It is nonholonomic if it holds velocities, and is then linear in them. */
typedef struct lg_row {
    lg_expr value;
    lg_expr multiplier; /* an LG_MULTIPLIER variable */
} lg_row;

/* A unit quaternion (w, x, y, z) among the positions, and its angular velocity in body axes. */
typedef struct lg_rotation {
    lg_expr quaternion[4];
    lg_expr velocity[3];
} lg_rotation;

typedef struct lg_assignment {
    lg_expr variable, value;
} lg_assignment;

/* All zero: do nothing. The arrays belong to the model and stay in place. */
typedef struct lg_action {
    int set_count, enable_count, disable_count;
    const lg_assignment *set;
    const int *enable, *disable;
    bool stop;
    lg_action_function function;
    void *data;
} lg_action;

typedef struct lg_event {
    int part;
    lg_expr when;    /* LG_NONE for a clock */
    lg_expr every;   /* of parameters; LG_NONE unless it is a clock */
    lg_expr only_if; /* or LG_NONE */
    int direction;   /* 1 rising, -1 falling, 0 both */
    bool once;
    lg_action action;
} lg_event;

/* A gap that may close, or a slip with dry friction: what m:impact, m:friction, m:contact,
 * m:contacts and a joint's `friction` make. */
typedef struct lg_interface {
    int part;
    lg_expr gap;                   /* LG_NONE for dry friction and for shapes */
    lg_expr restitution, friction; /* of parameters */
    lg_expr limit;                 /* dry friction only, else LG_NONE; it may hold reactions */
    int slip_count;
    lg_expr slip[3];   /* linear in the velocities */
    lg_expr force[3];  /* LG_MULTIPLIER variables: the normal force, or one for each slip of dry
                          friction */
    int shape_count;   /* not zero: the gaps are between all pairs of these */
    const int *shapes; /* indices in the model's shapes */
    bool is_one_pair;  /* an m:contact, which no m:exclude overrules */
    lg_action action;
} lg_interface;

/* One of the bodies of an m:exclude. Both are parts. */
typedef struct lg_exclusion {
    int part, body;
} lg_exclusion;

/* An LG_MULTIPLIER variable for the generalized force of an impact or of contacts on one velocity,
 * normal and friction together. It is made when a script first asks for it. */
typedef struct lg_contact_load {
    lg_expr variable, velocity;
    int part;
} lg_contact_load;

/* A variable's index among the model's contact loads, or LG_NONE. */
int lg_contact_load_slot(const lg_model *model, lg_expr variable);

/* Its measures are expressions of parameters, in the axes of its body. */
typedef struct lg_shape {
    int part;
    int body; /* an index in the model's bodies */
    lg_shape_kind kind;
    bool hollow;
    lg_expr radius;
    int point_count;
    const lg_expr (*points)[3];
    const lg_polyhedron *polyhedron; /* of that kind alone */
} lg_shape;

/* Bodies and particles; bodies.at[0] is the ground. A member that is no variable is constant:
 * LG_ZERO, or the identity for a quaternion. */
typedef struct lg_body {
    int part;
    lg_expr mass;
    lg_expr position[3], velocity[3];
    lg_expr angle;         /* planar */
    lg_expr quaternion[4]; /* spatial */
    lg_expr spin[3];       /* in body axes; planar: spin[2] is the angle's rate */
    bool is_slender;       /* it has next to no inertia about some axis that is none of its own */
} lg_body;

/* `value`, an expression of parameters, must lie in [least, most] when a run starts. */
typedef struct lg_bound {
    int part;
    lg_expr value;
    double least, most;
    const char *what; /* a string constant: "mass" */
} lg_bound;

/* A parameter of a weld, and the value that it takes whenever the weld is enabled. */
typedef struct lg_latch {
    int part;
    lg_expr parameter, value;
} lg_latch;

/* LG_LINK_FREE stands for no joint. */
typedef enum lg_link_kind {
    LG_LINK_FREE,
    LG_LINK_HINGE,
    LG_LINK_SLIDE,
    LG_LINK_BALL,
    LG_LINK_WELD
} lg_link_kind;

/* A joint between two rigid bodies that may be part of a tree. Its vectors are in world axes. */
typedef struct lg_link {
    int part;
    lg_link_kind kind;
    int bodies[2]; /* their parts */
    lg_vec points[2];
    lg_vec offset;      /* of a weld's second point from its first, in the first body's axes */
    lg_frame frames[2]; /* they coincide at zero turn, with the joint's axis first */
    lg_expr turn;       /* of a hinge, and of any planar joint; zero where it was made */
    lg_expr reference;  /* the position that counts a spatial hinge's turns, or LG_ZERO */
} lg_link;

/* A damper whose ends follow parameters, so that an input of a linear model may move them. */
typedef struct lg_damper {
    int part;
    lg_expr length, rate, damping;
} lg_damper;

typedef struct lg_part {
    char *name; /* never null: a part with no name of its own gets one, such as "rod3" */
    const struct lg_part_kind *kind;
    bool removed, enabled;
    /* Whether a run may turn it on or off. Terms of other parts are compiled with no test. */
    bool switchable;
    int first_term, term_count;
    int first_row, row_count;
    lg_expr flag; /* its LG_FLAG variable, or LG_NONE until lg_model_flag makes one */
    int index;    /* in bodies, shapes, interfaces or events, if it is one; else LG_NONE */
    int host;     /* of end stops: their joint, with which they are removed; else LG_GROUND */
    const struct lg_slot *slots; /* what its members are built from; see model/kind.h */
} lg_part;

/* What runs derive from the model, kept until the model changes. */
typedef struct lg_cache {
    void *object;
    void (*release)(void *object);
    size_t bytes;
} lg_cache;

typedef struct lg_tally {
    const struct lg_part_kind *kind;
    int count;
} lg_tally;

/* The variable that stands for the change of e with an unknown. */
typedef struct lg_sensitivity {
    lg_expr variable, e, unknown;
    int slot; /* its index among the model's */
} lg_sensitivity;

/* The same arguments give the same variable. A failure is kept in the graph. */
lg_expr lg_sensitivity_make(lg_model *model, lg_expr e, lg_expr unknown);
lg_sensitivity lg_sensitivity_of(const lg_model *model, lg_expr variable);
/* For any place that cannot read one. */
int lg_refuse_sensitivity(lg_error *error);

/* Each variable's `owner` is its part (LG_NONE for time and for placeholders), and goes when that
 * is removed. A position's rate is linear in the velocities, a velocity's is an LG_ACCELERATION
 * variable, and a state's is an LG_STATE_RATE variable whose `initial` is the definition (LG_ZERO
 * until there is one). */
struct lg_model {
    lg_graph graph;
    int references;
    int dimension;
    lg_expr time;
    lg_expr gravity[3];
    /* The largest size among the plain numbers of its geometry: radii of gyration, places of points
     * in their bodies, lengths of rods and springs, shapes. Zero if there is none. */
    double length;
    LG_LIST(lg_part) parts;
    LG_LIST(lg_term) terms;
    LG_LIST(lg_row) rows;
    LG_LIST(lg_body) bodies;
    LG_LIST(lg_rotation) rotations;
    LG_LIST(lg_event) events;
    LG_LIST(lg_interface) interfaces;
    LG_LIST(lg_shape) shapes;
    LG_LIST(lg_exclusion) exclusions;
    LG_LIST(lg_bound) bounds;
    LG_LIST(lg_latch) latches;
    LG_LIST(lg_damper) dampers;
    LG_LIST(lg_link) links;
    LG_LIST(lg_contact_load) contact_loads; /* by rising variable */
    lg_map contact_load_of;                 /* by the lg_pair_key of its part and its velocity */
    LG_LIST(lg_freedom) freedoms;
    lg_map joint_variables; /* by node; see lg_joint_variable */
    lg_ints recency;        /* by joint variable: `settings_made` when it was last set, or 0 */
    int settings_made;
    lg_ints stand_ins; /* coordinates of no part, for pose/linkage.c */
    /* See initial/posture.h. `store` is null unless the `initial` values lag behind it. */
    struct {
        lg_cache cache;
        void (*store)(lg_model *model);
    } pose;
    lg_leaps leaps;
    lg_ints rated; /* what holds parameters and was given to lg.ddt, which takes them as constant */
    /* Released and zeroed at each change, other than of an `initial` value or of `enabled`. */
    lg_cache cache;
    unsigned initial_revision; /* rises whenever an `initial` value or an `enabled` changes */
    lg_pool pool;              /* for what must stay in place */
    lg_observer observer;
    lg_error error;
    /* The rest is for this folder alone, but for `warned` and `text`, which the binding uses. */
    LG_LIST(lg_tally) made;       /* for default names */
    int absent_count;             /* removed parts and arguments not yet taken */
    bool all_switchable;          /* there is a function action, which may name any part */
    LG_LIST(lg_spline *) watched; /* that warn if read beyond their ends; the graph holds them */
    lg_map is_rated;              /* by node: whether it is in `rated` */
    LG_LIST(lg_sensitivity) sensitivities;
    lg_map warned; /* hashes of warnings, for an observer that gives each once */
    lg_labels labels;
    lg_index names, users;
    LG_LIST(lg_value) items; /* of the latest result */
    lg_text text;            /* likewise */
};

/* The interface that a part has made, or null. */
static inline const lg_interface *lg_interface_of(const lg_model *model, int part)
{
    int index = model->parts.at[part].index;
    bool is_one =
        index >= 0 && index < model->interfaces.count && model->interfaces.at[index].part == part;
    return is_one ? &model->interfaces.at[index] : NULL;
}

/* The end stops of a joint are an impact of their own, the next part. LG_NONE if it has none. */
static inline int lg_limit_of(const lg_model *model, int joint)
{
    int next = joint + 1;
    return next < model->parts.count && model->parts.at[next].host == joint ? next : LG_NONE;
}

/* One more reference, for lg_model_free to drop. */
lg_model *lg_model_retain(lg_model *model);
/* Checks that the part exists and can be disabled, and makes it switchable. */
int lg_model_allow_switching(lg_model *model, int part);
/* Checks that `variable` is a parameter, position, velocity, state or joint variable of a part not
 * removed. */
int lg_model_check_settable(lg_model *model, lg_expr variable);
/* The part's LG_FLAG variable, made if need be; the cache stays. A failure is kept in the graph. */
lg_expr lg_model_flag(lg_model *model, int part);
/* Releases the cache, after a change to the description. */
void lg_model_changed(lg_model *model);
/* Call it before reading a position's or velocity's `initial`. A failure is kept in the graph. */
static inline void lg_model_store_pose(lg_model *model)
{
    if (model->pose.store) {
        model->pose.store(model);
    }
}
/* Stores the pose and forgets it, after a change to what is enabled. */
void lg_model_forget_pose(lg_model *model);
/* Tells the indexes that a variable has a new name, owner or definition. */
void lg_model_revise(lg_model *model, lg_expr variable);

/* Gives a warning to the model's observer. */
void lg_model_warn(const lg_model *model, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
