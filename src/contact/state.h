/* What one run holds of its contacts, and the steps that settle them. */
#pragma once

#include "contact/cone.h"
#include "contact/neighbours.h"

typedef enum lg_hold {
    LG_HOLD_NONE,
    LG_HOLD_IDLE,  /* the gap stays closed with no force, as under a table's fourth leg */
    LG_HOLD_STICK, /* the gap, if there is one, and the slip are held at zero */
    LG_HOLD_SLIDE  /* the gap is held, and friction is at its bound */
} lg_hold;

/* What a checkpoint keeps of a site in contact. */
typedef struct lg_mode {
    lg_site site;
    lg_hold hold;
    int slips;                    /* 0 where there is no friction */
    bool onset;                   /* whether the slip is too small to have a direction of its own */
    bool preloaded;               /* whether `preload` acts, and its multipliers add to that */
    double heading[LG_MAX_SLIPS]; /* the slip's direction */
    double preload[LG_SITE_ROWS];
    double band;              /* the gap's tolerance */
    double speed, push, load; /* the scales of its rates, accelerations and forces */
    double haste;             /* its speed over its size */
} lg_mode;

/* A site that is touching. Arrays of LG_SITE_ROWS have the normal first, also for dry friction. */
typedef struct lg_touch {
    lg_mode mode;
    int first;  /* its first row: 1 for dry friction, else 0 */
    int end;    /* one past its last row */
    int width;  /* how many velocities its rows hold */
    int column; /* where those start in `columns`; its gradients start LG_SITE_ROWS times as far */
    double gap, magnitude, size, point[3];
    double restitution, friction, limit;
    double rate[LG_SITE_ROWS], gamma[LG_SITE_ROWS];
    /* Its responses M^-1 G', one a row, over `span` velocities. */
    int span, support, response;
    double mobility[LG_SITE_ROWS]; /* the diagonal of G M^-1 G' */
    /* For a solve: b and x, as in cone.h. A sliding touch has its friction along the heading. */
    bool active, sliding;
    bool gripping;  /* whether its hold was chosen with no slip and none beginning */
    double reserve; /* the part of its friction that a solve may not use */
    double excess[LG_SITE_ROWS], force[LG_SITE_ROWS];
    double chosen[LG_SITE_ROWS];  /* its forces when its hold was chosen */
    double impulse[LG_SITE_ROWS]; /* in all, at this instant */
} lg_touch;

/* One island of a touch's response. */
typedef struct lg_reach {
    int touch, island, offset, turn;
} lg_reach;

struct lg_contacts {
    const lg_contact_set *set;
    lg_dynamics *dynamics;
    double accuracy; /* relative */
    bool stepped;
    bool fresh;      /* not yet settled */
    bool measured;   /* whether `measures` and the scene follow the parameters */
    bool installed;  /* whether the dynamics has our extra rows */
    bool hold_ended; /* a note from the search to the settling that follows */
    struct {
        double since;
        long long count;
    } endings; /* of holds, to tell chatter */
    double *measures, *out, *scratch;
    double *bands;    /* by law: the tolerance of an m:impact's gap */
    double *branches; /* of the laws' switches */
    int *bore;        /* by law: lg_kinks_advance */
    lg_scene scene;
    lg_neighbours neighbours;
    lg_sites sites;

    /* In the order of their sites. Between settlings, those that are in a mode. */
    LG_LIST(lg_touch) touches;
    lg_ints columns;
    lg_doubles gradients;

    LG_LIST(lg_reach) reaches;
    lg_ints supports;
    lg_doubles responses;
    int *island_use;
    double *vector;      /* one for each velocity and row of the system */
    double *free_motion; /* by velocity: the accelerations without contacts */
    double *motion;      /* by velocity: those with them */
    double *change;      /* by velocity; zero between uses */

    /* The active touches that act on each other; see lg_partition_list. */
    int cluster_count;
    int *cluster_start, *cluster_members;
    lg_ints cluster_room;
    lg_cone_problem problem;

    /* The extra rows. */
    lg_ints row_start, row_column, row_part;
    LG_LIST(bool) row_holonomic;

    LG_LIST(lg_record) records;
    double *impulses;

    /* Time stepping: the last step's loads, by site and by entry of the force and multipliers. */
    LG_LIST(struct lg_load) loads;
    double *held_force, *held_reactions;

    lg_doubles sampler_room;
    lg_pool pool;
};

static inline const lg_law *lg_touch_law(const lg_contacts *contacts, const lg_touch *touch)
{
    return &contacts->set->laws[touch->mode.site.law];
}

static inline const char *lg_touch_name(const lg_contacts *contacts, const lg_touch *touch)
{
    return contacts->set->names[lg_touch_law(contacts, touch)->part];
}

static inline double *lg_touch_gradient(const lg_contacts *contacts, const lg_touch *touch, int row)
{
    return contacts->gradients.at + (size_t)touch->column * LG_SITE_ROWS + row * touch->width;
}

/* G x for one row. */
static inline double lg_touch_read(const lg_contacts *contacts, const lg_touch *touch, int row,
                                   const double *x)
{
    const double *gradient = lg_touch_gradient(contacts, touch, row);
    const int *columns = contacts->columns.at + touch->column;
    double sum = 0;
    for (int k = 0; k < touch->width; k++) {
        sum += gradient[k] * x[columns[k]];
    }
    return sum;
}

/* force += size G' for one row. */
static inline void lg_touch_push(const lg_contacts *contacts, const lg_touch *touch, int row,
                                 double size, double *force)
{
    const double *gradient = lg_touch_gradient(contacts, touch, row);
    const int *columns = contacts->columns.at + touch->column;
    for (int k = 0; k < touch->width; k++) {
        force[columns[k]] += size * gradient[k];
    }
}

/* change += size M^-1 G' for one row. */
static inline void lg_touch_move(const lg_contacts *contacts, const lg_touch *touch, int row,
                                 double size, double *change)
{
    const double *response = contacts->responses.at + touch->response + row * touch->span;
    const int *support = contacts->supports.at + touch->support;
    for (int k = 0; k < touch->span; k++) {
        change[support[k]] += size * response[k];
    }
}

/* The rate below which a touch is at rest. */
static inline double lg_touch_noise(const lg_contacts *contacts, const lg_touch *touch)
{
    return contacts->accuracy * touch->mode.speed;
}

/* One past the last of its rows that its hold keeps at zero. */
static inline int lg_touch_held_end(const lg_touch *touch)
{
    return touch->mode.hold == LG_HOLD_STICK ? touch->end : touch->mode.hold == LG_HOLD_SLIDE;
}

/* Whether it has a slip, and no force can change that. */
static inline bool lg_touch_slip_is_driven(const lg_touch *touch)
{
    bool driven = touch->end > 1;
    for (int r = 1; r < touch->end; r++) {
        driven &= touch->mobility[r] == 0;
    }
    return driven;
}

/* The bound on its friction, given its normal force. */
static inline double lg_touch_bound(const lg_touch *touch)
{
    return touch->limit + touch->friction * touch->force[0];
}

#define LG_EACH_TOUCH(touch, contacts)                                                             \
    for (lg_touch * (touch) = (contacts)->touches.at,                                              \
                    *touch##_end = (touch) + (contacts)->touches.count;                            \
         (touch) < touch##_end; (touch)++)

/* Whether a force or a friction's limit holds reactions. */
static inline bool lg_contacts_read_reactions(const lg_contacts *contacts)
{
    return contacts->set->reads_reactions || contacts->set->system->has_coupled_forces;
}

/* ---- touch.c ---- */

/* Brings the measures and the scene up to date with the parameters, if they may have changed. */
void lg_contacts_measure(lg_contacts *contacts);
bool lg_pair_enabled(const lg_contacts *contacts, lg_pair pair);
/* Appends a touch with its columns. Null when out of memory. */
lg_touch *lg_touch_add(lg_contacts *contacts, const lg_mode *mode);
/* Evaluates its gap, point and rows on the banks. */
void lg_touch_evaluate(lg_contacts *contacts, lg_touch *touch);
/* Dry friction's limit, on the banks. */
double lg_touch_limit(lg_contacts *contacts, const lg_touch *touch);
/* Replaces the touches by the sites that are closed at this state, evaluated. A gap deeper than
 * `depth` times its size is an error; with a `depth` of zero, none is. */
int lg_touches_gather(lg_contacts *contacts, double t, const double *y, double direction,
                      double depth);
/* The touch at a site, or null. */
const lg_touch *lg_touches_find(const lg_contacts *contacts, lg_site site);

/* ---- kinks.c ---- */

/* Points the banks at the branches of a scripted site. */
void lg_kinks_look(const lg_contacts *contacts, lg_site site);
/* Gives a law's switches the branches that they have on the banks, while the touches are still the
 * last ones. If another branch was in contact, that becomes the twin's, and the result is how many
 * were in contact; otherwise it is 0. */
int lg_kinks_advance(lg_contacts *contacts, int law);
/* lg_lasting_margins for a scripted site's switches. */
int lg_kinks_margins(const lg_contacts *contacts, lg_site site, double *values, double *slacks);

/* ---- response.c ---- */

/* Factors the joints at this state, and finds the free motion, and each touch's responses and
 * scales. The forces that hold reactions read the banks as they are, if `coupled`. */
int lg_touches_respond(lg_contacts *contacts, double t, const double *y, bool coupled);
/* change += the response to the active touches' forces. */
void lg_touches_apply(const lg_contacts *contacts, double *change);
/* Fills the impulses and the records from the touches' impulses. */
int lg_touches_record(lg_contacts *contacts, double t);

/* ---- cluster.c ---- */

int lg_clusters_find(lg_contacts *contacts);
/* Sets up a cluster's problem; lg_cluster_solve then takes each excess and gives each force. Its
 * `noise` is the part of each touch's speed, or if `accelerations` of its push, that is noise. */
int lg_cluster_prepare(lg_contacts *contacts, int cluster, bool accelerations);
bool lg_cluster_solve(lg_contacts *contacts, int cluster);
/* Fails with "'a' and 'b' `what`" for the cluster's parts. */
int lg_cluster_fail(lg_contacts *contacts, int cluster, const char *what);

static inline int lg_cluster_size(const lg_contacts *contacts, int cluster)
{
    return contacts->cluster_start[cluster + 1] - contacts->cluster_start[cluster];
}

static inline lg_touch *lg_cluster_touch(const lg_contacts *contacts, int cluster, int k)
{
    return &contacts->touches.at[contacts->cluster_members[contacts->cluster_start[cluster] + k]];
}

/* ---- impact.c ---- */

/* Changes y's velocities until no touch closes, and adds to the touches' impulses. */
int lg_impacts_resolve(lg_contacts *contacts, double *y, double direction, bool *struck);
/* One plastic impact of all the touches, if any closes. It is not recorded. */
int lg_impacts_absorb(lg_contacts *contacts, double *y, double direction, bool *struck);
/* Stops the held rows' last slow rates by impulses, with the friction of the touches that slide. */
void lg_impacts_cut_off(lg_contacts *contacts, double *y);
/* The impact with no collision that ends a slide which no force can carry on (Painleve). */
int lg_impacts_jam(lg_contacts *contacts, double *y, bool *struck);

/* ---- modes.c ---- */

/* Whether every touch opens too fast to last. */
bool lg_modes_all_leave(const lg_contacts *contacts);
/* Finds the slow rates that are spent. If there are `any`, projecting on the holds ends them. */
int lg_modes_spend(lg_contacts *contacts, bool *any);
/* Gives each touch its hold, from the complementarity of forces and accelerations. LG_RETRY, with
 * the message for a failure, if that has no solution. */
int lg_modes_choose(lg_contacts *contacts);
/* After the dynamics has found the forces: changes the holds that those break, and says so. */
bool lg_modes_correct(lg_contacts *contacts);

/* After the dynamics has found the forces again: moves the preloads towards the chosen forces, or
 * says that they are there. `stride` starts at 0. */
bool lg_modes_tune(lg_contacts *contacts, double *stride);

/* ---- lasting.c ---- */

/* Shows the holds to the dynamics, or none. */
int lg_lasting_install(lg_contacts *contacts);
int lg_lasting_withdraw(lg_contacts *contacts);
/* The force below which a touch carries none. */
double lg_lasting_noise(const lg_contacts *contacts, const lg_touch *touch);
/* The slip below which a touch slides along its heading. */
double lg_lasting_onset(const lg_contacts *contacts, const lg_touch *touch);
/* Sets a touch sliding along `slip`, which need not be unit. */
void lg_lasting_slide(const lg_contacts *contacts, lg_touch *touch, const double *slip);
/* The functions that stay positive while the holds last, and their noise, at the state of the last
 * lg_dynamics_reactions. Returns their number; with null arguments, only that. */
int lg_lasting_margins(lg_contacts *contacts, const double *y, double *values, double *noise);

/* ---- stepping.c ---- */

/* Moreau's step of h from the velocities `before`. `middle` is the state half way, at time t.
 * Gives the velocities after the step, and a shift of the positions that undoes deep overlaps. */
int lg_stepping_solve(lg_contacts *contacts, double t, double h, const double *middle,
                      const double *before, double *after, double *shift);
int lg_stepping_serialize(lg_contacts *contacts, lg_archive *archive);
/* Shows the last step's forces to the dynamics. */
int lg_stepping_install(lg_contacts *contacts);
