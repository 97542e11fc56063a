/* The constant description of a system's contacts.
 *
 * Every place where two things can touch is a site, and has a form: tapes for its gap and for its
 * rows of G. An m:impact or m:friction is one site with a form of its own. Shapes are made of
 * features; a site between two shapes pairs a feature of one with a ball of the other (a vertex is
 * a ball of no radius), and all such sites share one form for each type of feature.
 */
#pragma once

#include "contact/contacts.h"

enum { LG_MAX_SLIPS = 3, LG_SITE_ROWS = 1 + LG_MAX_SLIPS };

/* What a form's `rows` tape gives. Each row is then its rate, its gamma and its gradient. */
enum { LG_OUT_GAP, LG_OUT_MAGNITUDE, LG_OUT_POINT, LG_OUT_ROWS = LG_OUT_POINT + 3 };

/* Row 0 is the normal, which is zero for dry friction; the slips follow. In a form of shapes,
 * places and columns are slots (see below), which each site fills in. */
typedef struct lg_form {
    lg_output gap, rows;
    int slips, width;
    int *columns; /* `width` velocities */
    int switch_count;
    lg_output switches; /* LG_KINK_OUTPUTS for each */
} lg_form;

/* The branches that a site's switches hold; see kinks.c. */
enum { LG_BANK_BRANCH = LG_BANK_CONTACT + 1 };
/* A switch's value now, two margins that are positive on its branch, and their sizes. */
enum {
    LG_KINK_LIVE,
    LG_KINK_LOWER,
    LG_KINK_UPPER,
    LG_KINK_SLOPE,
    LG_KINK_MAGNITUDE,
    LG_KINK_OUTPUTS
};

/* The switches of a form that is being made. Starts as {0}; free its lists. */
typedef struct lg_kinks {
    lg_ints held, outputs;
} lg_kinks;

typedef enum lg_feature_type {
    LG_FEATURE_BALL,
    LG_FEATURE_BOWL, /* the inside of a ball */
    LG_FEATURE_FACE,
    LG_FEATURE_EDGE,
    LG_FEATURE_TYPES
} lg_feature_type;

typedef struct lg_feature {
    lg_feature_type type;
    int solid;
} lg_feature;

/* A feature's numbers, in the axes of its body. LG_BANK_CONTACT is an array of these.
 * A face has its centre, its normal, and two tangents with its half extent along each.
 * An edge has its centre, the normal of one face, its direction with its half length, and the
 * normal of the other face. A vertex has the directions of its edges. */
typedef struct lg_figure {
    double point[3], radius;
    double axes[3][3];
    double half[2];
    double one;
} lg_figure;

/* The variables of a body, and a site's slots: those of the feature's body and of the ball's, then
 * the numbers of the feature's figure and of the ball's, then its pole. */
enum {
    LG_SLOT_POSITION = 0,
    LG_SLOT_ATTITUDE = 3, /* the angle, or the quaternion */
    LG_SLOT_VELOCITY = 7,
    LG_SLOT_SPIN = 10,
    LG_BODY_SLOTS = 13,
    LG_FIGURE_SLOTS = sizeof(lg_figure) / sizeof(double),
    LG_SLOT_POLE = 2 * LG_BODY_SLOTS + 2 * LG_FIGURE_SLOTS,
    LG_SITE_SLOTS = LG_SLOT_POLE + 3
};

/* A shape on its body. Its features are its balls, then its faces, then its edges. */
typedef struct lg_solid {
    int part, body;
    lg_shape_kind kind;
    bool hollow;
    bool fixed, turns;
    lg_place slots[LG_BODY_SLOTS];
    int first, balls, faces, edges;
    int measure, points; /* its radius in the set's measures; its points follow */
} lg_solid;

/* An m:impact, m:friction, m:contact or m:contacts. */
typedef struct lg_law {
    int part;
    bool dry;     /* m:friction */
    lg_form form; /* unless it has solids */
    lg_output limit;
    int forces[LG_MAX_SLIPS]; /* in LG_BANK_MULTIPLIER: the normal force, or dry friction's */
    int force_count;
    int first_branch; /* of its own, its twin's, and room for a copy */
    int solid_count;
    int *solids;
} lg_law;

struct lg_contact_set {
    const lg_system *system;
    int dimension;
    int law_count, solid_count, branch_count;
    lg_law *laws;
    lg_solid *solids;
    LG_LIST(lg_feature) features; /* feature 0 only holds constants */
    lg_form forms[LG_FEATURE_TYPES];
    lg_output measures; /* each law's restitution and friction, then the solids' numbers */
    char **names;       /* by part */
    bool reads_reactions;
    int scratch, outputs; /* the most that a tape needs */
    /* Velocities that the mass matrix or a joint couples form an island. */
    int island_count;
    int *island_of, *island_start, *island_members;
    lg_pool pool;
};

enum { LG_TWIN = 0 };

/* The features are LG_NONE unless the law has solids. A scripted gap may have a second site, whose
 * ball is LG_TWIN. */
typedef struct lg_site {
    int law, feature, ball;
    /* Two spheres have no smooth pair of tangents everywhere. They take theirs from this axis of
     * the world, which must stay away from their normal. It is no part of the site's identity. */
    int pole;
} lg_site;

static inline int lg_site_compare(const lg_site *a, const lg_site *b)
{
    if (a->law != b->law) {
        return a->law - b->law;
    }
    return a->feature != b->feature ? a->feature - b->feature : a->ball - b->ball;
}

static inline const lg_form *lg_site_form(const lg_contact_set *set, lg_site site)
{
    return site.feature == LG_NONE ? &set->laws[site.law].form
                                   : &set->forms[set->features.at[site.feature].type];
}

/* A plane or a container: it is no obstacle of bounded size. */
static inline bool lg_solid_is_wall(const lg_solid *solid)
{
    return solid->hollow || solid->kind == LG_SHAPE_PLANE;
}

lg_place lg_site_place(const lg_contact_set *set, lg_site site, int slot);
/* Where an output of the site's form reads its inputs; `room` may be used to hold that. */
const lg_place *lg_site_places(const lg_contact_set *set, lg_site site, const lg_output *output,
                               lg_place room[LG_SITE_SLOTS]);

static inline int lg_index_of(const lg_expr *list, int count, lg_expr e)
{
    for (int i = 0; i < count; i++) {
        if (list[i] == e) {
            return i;
        }
    }
    return LG_NONE;
}

/* In place: makes the expressions' switches keep their branches. A failure is kept in the graph. */
void lg_kinks_hold(lg_kinks *kinks, lg_graph *graph, int count, lg_expr *expressions);
/* lg_output_init for such expressions, already expanded. */
int lg_kinks_output(const lg_kinks *kinks, lg_output *output, const lg_system *system, int count,
                    const lg_expr *expressions);

/* These report in the model's error. Release the form in any case. */
int lg_form_from_interface(lg_form *form, const lg_system *system, const lg_interface *interface,
                           lg_pool *pool);
int lg_form_from_feature(lg_form *form, const lg_system *system, lg_feature_type type,
                         lg_pool *pool);
void lg_form_release(lg_form *form);
