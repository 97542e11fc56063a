/* The constant description of a system's contacts: its laws, and the kinematics of their sites.
 *
 * A site's kinematics are tapes for its gap and for its rows of G. An m:impact or m:friction is one
 * site with kinematics of its own. All sites between shapes share one for each pairing of types
 * of feature. */
#pragma once

#include "collide/solids.h"
#include "contact/contacts.h"

enum { LG_MAX_SLIPS = 3, LG_SITE_ROWS = 1 + LG_MAX_SLIPS };
enum { LG_PAIRINGS = LG_FEATURE_TYPES * LG_FEATURE_TYPES };

/* Shared kinematics read their inputs from slots, which each site maps to its own data: the
 * feature's body, the mate's body, their two geometries, the pole, and the sign of the normal. */
enum {
    LG_GEOMETRY_SLOTS = sizeof(lg_geometry) / sizeof(double),
    LG_SLOT_POLE = 2 * LG_BODY_SLOTS + 2 * LG_GEOMETRY_SLOTS,
    LG_SLOT_SIGN = LG_SLOT_POLE + 3,
    LG_SITE_SLOTS
};

/* LG_BANK_CONTACT holds each feature's lg_geometry, and LG_BANK_BRANCH a site's branches. The rest
 * are for unroll.c: all sites' branches, the list of points, and their gradients. */
enum { LG_BANK_BRANCH = LG_BANK_CONTACT + 1, LG_BANK_BRANCHES, LG_BANK_POINTS, LG_BANK_GRADIENTS };
_Static_assert((int)LG_BANK_GRADIENTS < (int)LG_BANK_COUNT, "the kernels know every bank");

/* The partial derivatives of some expressions, for linearize.c. It is empty unless the system has
 * LG_NEED_JACOBIAN. Those of expression i are outputs start[i] to start[i + 1] - 1. */
typedef struct lg_gradients {
    lg_output values;
    int *start;
    lg_place *by; /* the variable of each, as a place or a slot */
} lg_gradients;

/* The outputs of the `rows` tape. From LG_OUT_ROWS, each row has its rate, gamma and gradient. */
enum { LG_OUT_GAP, LG_OUT_MAGNITUDE, LG_OUT_POINT, LG_OUT_ROWS = LG_OUT_POINT + 3 };

/* Row 0 is the normal, which is zero for dry friction; the slips follow. */
typedef struct lg_kinematics {
    lg_output gap, rows;
    lg_gradients slopes; /* of `rows` */
    int slips, width;
    int *columns; /* the places or slots of `width` velocities */
    int switch_count;
    lg_output switches; /* LG_KINK_OUTPUTS for each */
} lg_kinematics;

/* Where a row's rate is among the outputs of `rows`. Its gamma and its gradient follow. */
static inline int lg_rate_output(const lg_kinematics *kinematics, int row)
{
    return LG_OUT_ROWS + row * (2 + kinematics->width);
}

/* An m:impact, m:friction, m:contact or m:contacts. */
typedef struct lg_law {
    int part;                 /* first, since the laws are searched by it */
    bool dry;                 /* m:friction */
    bool is_limit;            /* a joint's stops */
    bool of_shapes;           /* m:contact or m:contacts */
    lg_kinematics kinematics; /* unless it is of shapes */
    lg_output limit;          /* of dry friction */
    lg_gradients limit_slopes;
    int forces[LG_MAX_SLIPS]; /* in LG_BANK_MULTIPLIER: the normal force, or dry friction's */
    int force_count;
    int coordinate;   /* of a joint's limits: the joint's entry of z, if any; else LG_NONE */
    bool has_loads;   /* among the multipliers; see loads.h */
    int first_branch; /* start of three sets of branches: its site's, its second site's, scratch */
} lg_law;

/* Velocities that the mass matrix or a joint couples form an island; see lg_partition_list. */
typedef struct lg_islands {
    int count;
    int *of, *start, *members;
} lg_islands;

struct lg_contact_set {
    const lg_system *system;
    int law_count, branch_count;
    lg_law *laws;
    lg_solids solids;
    lg_kinematics kinematics[LG_PAIRINGS]; /* empty for pairings that cannot occur */
    /* The values that depend only on parameters: each feature's geometry, then from `first_law`
     * each law's restitution and friction, then each solid's radius and points. If there are rims,
     * every value of a pole's component follows, with zero at `pole_zero`. */
    lg_output measures;
    lg_gradients measure_slopes;
    int first_law, pole_zero;
    char **names;         /* by part */
    bool reads_reactions; /* some friction limit depends on a reaction */
    int scratch, outputs; /* the largest sizes that any of the tapes needs */
    lg_map load_of;       /* see lg_load_index */
    lg_islands islands;
    bool *is_loose;           /* by velocity; see sim/passing.c */
    bool has_loose_solids;    /* some solid has such a velocity */
    lg_unrolled_store *store; /* the one part that changes, behind its own lock */
    lg_pool pool;
};

/* Where a law's two coefficients are among the measures. */
static inline int lg_restitution_index(const lg_contact_set *set, int law)
{
    return set->first_law + 2 * law;
}

static inline int lg_friction_index(const lg_contact_set *set, int law)
{
    return lg_restitution_index(set, law) + 1;
}

/* A gap with a kink may carry load on two branches. Its second site has this value as `mate`. */
enum { LG_SECOND_BRANCH = 0 };

/* The site of a law whose gap or slip the script gave. */
static inline lg_site lg_scripted_site(int law)
{
    return (lg_site){.law = law, .feature = LG_NONE, .mate = LG_NONE};
}

static inline lg_site lg_second_site(int law)
{
    return (lg_site){.law = law, .feature = LG_NONE, .mate = LG_SECOND_BRANCH};
}

/* The index of a site between shapes in lg_contact_set.kinematics. */
static inline int lg_site_pairing(const lg_contact_set *set, lg_site site)
{
    const lg_feature *features = set->solids.features.at;
    return (int)(features[site.feature].type + LG_FEATURE_TYPES * features[site.mate].type);
}

static inline const lg_kinematics *lg_site_kinematics(const lg_contact_set *set, lg_site site)
{
    return site.feature == LG_NONE ? &set->laws[site.law].kinematics
                                   : &set->kinematics[lg_site_pairing(set, site)];
}

/* The slots of the body that carries a feature; see lg_solid. */
static inline const int *lg_feature_slots(const lg_contact_set *set, int feature)
{
    return set->solids.at[set->solids.features.at[feature].solid].slots;
}

lg_place lg_site_place(const lg_contact_set *set, lg_site site, int slot);
/* Where an output of the site's kinematics reads its inputs; `room` may be used to hold that. */
const lg_place *lg_site_places(const lg_contact_set *set, lg_site site, const lg_output *output,
                               lg_place room[LG_SITE_SLOTS]);

/* ---- For building a set. These report in the model's error; release their results in any case. */

/* Sets how many features of each kind a solid has. */
void lg_features_count(lg_solid *solid);
/* Writes LG_GEOMETRY_SLOTS expressions for each feature of a shape. `geometry` starts as zeros. */
void lg_features_describe(lg_graph *graph, const lg_solid *solid, const lg_shape *shape,
                          int dimension, lg_expr *geometry);
int lg_kinematics_from_interface(lg_kinematics *kinematics, const lg_system *system,
                                 const lg_interface *interface, lg_pool *pool);
int lg_kinematics_from_features(lg_kinematics *kinematics, const lg_system *system,
                                lg_feature_type type, lg_feature_type mate, lg_pool *pool);
void lg_kinematics_release(lg_kinematics *kinematics);

/* The graph that holds a contact's expressions, and how to locate their variables. */
typedef struct lg_context {
    const lg_system *system;
    lg_graph *graph;
    lg_locator locate;
    void *locator;
    lg_pool *pool;
} lg_context;

int lg_gradients_init(lg_gradients *gradients, const lg_context *context, int count,
                      const lg_expr *expressions);
