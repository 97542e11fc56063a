/* The contact state of one run, and the stages that settle it when the integration stops:
 *
 *     detect.c    finds the points that touch
 *     response.c  finds how the mechanism responds to a force at each
 *     impact.c    resolves the impacts, and lists them
 *     modes.c     chooses which points last, and which of those stick
 *     lasting.c   gives their rows and forces during the steps that follow, and says when they end
 *     unroll.c    makes programs of those, for modes that have lasted
 *
 * contacts.c calls them in that order. Moreau's method uses stepping.c in place of the last three,
 * and feedback.c where forces read reactions. fine.c adds error control to it, for the fall-back.
 */
#pragma once

#include "contact/cluster.h"
#include "contact/detect.h"
#include "contact/forces.h"
#include "contact/kinks.h"
#include "contact/loads.h"
#include "contact/response.h"
#include "contact/rounds.h"
#include "contact/sweeps.h"

/* The sweeps' tolerance in and between fine steps, as a fraction of lg_fine_slow. */
#define LG_SOLVED_TO 1e-5
/* Sweeps that end within this many tolerances are good enough for a fine step. */
#define LG_ROUGHLY 1e3
/* A point whose travel in a fine step is within this fraction of its extent makes no impact. */
#define LG_DEPTH 2e-7
/* Fine steps leave an overlap alone up to this fraction. Undoing it would add energy, and would
 * wedge nearly dependent points. */
#define LG_SUNK 5e-7
/* A point that is so many allowed overlaps deep, and still closes, is being crushed. */
#define LG_CRUSHED 250

/* The impacts that are yet to be reported; see lg_impacts. Written by impact.c. */
typedef struct lg_impact_log {
    LG_LIST(lg_record) records;
    double *impulses;
} lg_impact_log;

/* What time stepping carries from one step to the next. */
typedef struct lg_stepper {
    long long steps, polished; /* their number, and the last that used Newton's method */
    double budget; /* the multiplications that Newton's method may spend; see bounce.c */
    long long first_crushed, last_crushed; /* the latest steps in a row that crushed a point */
    double length;                         /* of the step that is being taken, or else 0 */
    double miss;                           /* the error of the last step's sweeps, in tolerances */
    /* The length of a fine step while the contacts rattle; 0 until some point accelerates. */
    double pace;
    /* The fine steps since a point last changed between open, sticking and sliding. */
    long long calm;
    unsigned digest;        /* of those states */
    bool entering, leaving; /* fine steps, at the next settling */
    bool struck;            /* the last step held an impact */
} lg_stepper;

enum { LG_TALLIED_MODES = 16 };

typedef struct lg_mode_count {
    uint64_t digest;
    long long wait; /* the steps left until these modes are unrolled; negative once they are */
} lg_mode_count;

typedef struct lg_mode_tally {
    lg_mode_count recent[LG_TALLIED_MODES]; /* the latest first, so that a cycle of modes counts */
    long long wait;                         /* for a set that is new */
} lg_mode_tally;

/* Written by unroll.c. */
typedef struct lg_unrolling {
    lg_mode_tally tally;
    lg_doubles key;
    lg_unrolled *held; /* a reference to the programs that were last in use */
} lg_unrolling;

struct lg_contacts {
    const lg_contact_set *set;
    lg_dynamics *dynamics;
    double accuracy; /* relative */
    bool stepped;    /* the integrator resolves the contacts within its steps */
    bool fine;       /* those are the steps of fine.c */
    bool may_step;   /* a failure of exact contact leads to such steps */
    bool plastic;    /* no impact bounces, while a jerk is being settled */
    bool fresh;      /* not yet settled */
    lg_detector detector;
    lg_branches branches;
    lg_points points;
    lg_response response;
    lg_clusters clusters;
    lg_contact_forces forces;
    lg_loads loads;
    lg_impact_log log;
    lg_rounds *rounds; /* if not null, impact.c lists those of each settling there */
    LG_LIST(struct lg_last_force) last_forces; /* stepping.c starts each step from these */
    lg_doubles iterates;                       /* scratch for feedback.c */
    lg_sweeps sweeps;
    lg_stepper stepper;
    lg_unrolling unrolling;
    double *last_free_motion; /* of the last fine step */
    double *motion;           /* scratch by velocity */
    double *change;           /* the same, but zero between uses */
    lg_pool pool;
};

static inline const lg_law *lg_point_law(const lg_contacts *contacts, const lg_contact_point *point)
{
    return &contacts->set->laws[point->mode.site.law];
}

static inline const char *lg_point_name(const lg_contacts *contacts, const lg_contact_point *point)
{
    return contacts->set->names[lg_point_law(contacts, point)->part];
}

/* Whether a force or a friction's limit depends on reactions. */
static inline bool lg_contacts_read_reactions(const lg_contacts *contacts)
{
    return contacts->set->reads_reactions || contacts->set->system->has_coupled_forces;
}

/* Whether it is dry friction whose limit reads reactions, and so grows with their impulses. */
static inline bool lg_point_shares_impacts(const lg_contacts *contacts,
                                           const lg_contact_point *point)
{
    return point->first == 1 && (lg_point_law(contacts, point)->limit.depends & LG_SOLVED);
}

/* The rate below which a point is at rest. */
static inline double lg_point_noise(const lg_contacts *contacts, const lg_contact_point *point)
{
    return contacts->accuracy * point->mode.speed;
}

static inline int lg_cluster_size(const lg_contacts *contacts, int cluster)
{
    return contacts->clusters.start[cluster + 1] - contacts->clusters.start[cluster];
}

static inline lg_contact_point *lg_cluster_point(const lg_contacts *contacts, int cluster, int k)
{
    const lg_clusters *clusters = &contacts->clusters;
    return &contacts->points.list.at[clusters->members[clusters->start[cluster] + k]];
}

/* ---- impact.c ---- */

/* Changes y's velocities until no point closes, and adds to the points' impulses. */
int lg_impacts_resolve(lg_contacts *contacts, double *y, double direction, bool *struck);
/* Where no forces keep the active points from closing, an impulse does (Stewart 1998). This takes
 * the plastic one that just opens them. `struck` if it is far more than that opening alone needs.
 */
int lg_impacts_jam(lg_contacts *contacts, double *y, bool *struck);
/* Removes the held rows' small remaining rates by impulses, including sliding friction. */
void lg_impacts_cut_off(lg_contacts *contacts, double *y);
void lg_impacts_forget_rounds(lg_contacts *contacts);
/* Moves the points' impulses to the log. */
int lg_log_impacts(lg_contacts *contacts, double t);

/* ---- modes.c ---- */

/* Whether every point opens too fast to last. */
bool lg_modes_all_leave(const lg_contacts *contacts);
/* Finds the points whose bouncing or slipping would end within their bands, and gives them modes.
 * If it sets *any, the caller stops them by projecting onto those modes. */
int lg_modes_find_resting(lg_contacts *contacts, bool *any);
/* Gives each point its mode, from the complementarity of forces and accelerations. LG_RETRY, with
 * the message for a failure, if that has no solution. */
int lg_modes_choose(lg_contacts *contacts);
/* After the dynamics has found the forces: changes the modes they violate. True if any changed. */
bool lg_modes_correct(lg_contacts *contacts);
/* Then: whether no point pulls, or leaves its cone, by a noticeable part of its load. Nearly
 * dependent rows can make them do so. */
bool lg_modes_are_sound(const lg_contacts *contacts);
/* Makes each dry friction stick that was to slide from rest. True if there is one. */
bool lg_modes_lock(lg_contacts *contacts);
/* After the dynamics has found the forces: whether all sticking friction is within its bound. */
bool lg_modes_keep_cones(const lg_contacts *contacts);
/* Holds, with no friction, the unloaded gaps that a displacement would close. True if any. */
bool lg_modes_hold_closing(lg_contacts *contacts, const double *step);
/* After the dynamics has found the forces: adjusts the preloads so that those approach the chosen
 * forces. False if they match or no longer improve. `stride` starts at 0. */
bool lg_modes_tune(lg_contacts *contacts, double *stride);

/* ---- lasting.c and linearize.c ---- */

/* The callbacks of lg_extra_rows. */
void lg_lasting_evaluate(void *contacts, const lg_row_values *values);
void lg_lasting_linearize(void *contacts, struct lg_linearization *linearization);
/* Gives each point its force, from the multipliers of the held rows. */
void lg_lasting_find_forces(lg_contacts *contacts, const double *multipliers);
/* The direction against which a sliding point's friction acts. Returns how much that turns for a
 * unit change of the slip across it. */
double lg_lasting_direction(const lg_contacts *contacts, const lg_contact_point *point,
                            double direction[LG_MAX_SLIPS]);
/* The tolerance below which a point's force counts as zero. */
double lg_lasting_noise(const lg_contacts *contacts, const lg_contact_point *point);
/* The slip speed below which friction acts against the stored heading, not the slip. */
double lg_lasting_onset(const lg_contacts *contacts, const lg_contact_point *point);
/* Sets a point sliding along `slip`, which need not be unit. */
void lg_lasting_slide(const lg_contacts *contacts, lg_contact_point *point, const double *slip);
/* Evaluates the margins (functions that stay positive while the modes are valid) and their
 * tolerances, at the last lg_dynamics_reactions. Returns their number; null arrays only count. */
int lg_lasting_margins(lg_contacts *contacts, const double *y, double *values, double *noise);

/* ---- fine.c ---- */

/* How much further than exact contact a gap must fall, from zero, to cut a step. */
double lg_fine_band(const lg_contacts *contacts, double extent);
/* Whether exact contact takes the point over from fine steps as closed. */
bool lg_fine_is_closed(const lg_contact_point *point);
/* Gaps that no impulse keeps from closing may stop by themselves, as where a pin enters a slot of
 * its own width. This says whether they close slowly enough for that; the steps then decide. */
bool lg_fine_may_fit(const lg_contacts *contacts);
/* Sets the stepper's pace from the points' typical accelerations. */
void lg_fine_find_pace(lg_contacts *contacts);
/* The closing speed up to which a point of this extent is left to a step of h, and makes no impact.
 */
double lg_fine_slow(const lg_contacts *contacts, double extent, double h);
/* Adds a point's gap to its bias, and sets its tolerance. */
void lg_fine_aim(lg_contacts *contacts, lg_contact_point *point, double h);

/* ---- stepping.c and feedback.c ---- */

/* Finds the impulses of the clusters' points in a step of h, from the free motion and the points'
 * limits, which are impulses. */
int lg_stepping_solve(lg_contacts *contacts, double h);
/* Whether a point is listed though it is open; and the most that its gap is then, in extents,
 * beyond its travel in half a step. */
bool lg_stepping_keeps(const lg_contacts *contacts, const lg_contact_point *point);
double lg_stepping_reach(const lg_contacts *contacts);
/* Whether a site carried a load in the last step. */
bool lg_stepping_was_loaded(const lg_contacts *contacts, lg_site site);
/* Takes the points' impulses, over h, as the lasting forces; if `split`, without the impacts. */
void lg_stepping_hold_forces(lg_contacts *contacts, double h, bool split);
/* Dry friction's limit in the last step, or 0. */
double lg_stepping_last_limit(const lg_contacts *contacts, const lg_contact_point *point);
void lg_stepping_serialize(lg_contacts *contacts, lg_archive *archive);
/* Solves the step together with the forces and limits that read its reactions, and holds the
 * forces. The banks and the points' limits must show the reactions under the last step's forces. */
int lg_feedback_solve(lg_contacts *contacts, double h);
/* Finds the active points' impulses in an impact, under their present limits. */
typedef struct lg_impact_solver {
    int (*solve)(lg_contacts *contacts, const void *self);
    const void *self;
    bool within_step; /* the limits and `chosen` hold the impulses of a step's lasting forces */
} lg_impact_solver;

/* Calls it until the limits that read reactions agree with the impact's impulses. */
int lg_feedback_strike(lg_contacts *contacts, const lg_impact_solver *impact);
/* change += sign times the response to the shares that sliding dry frictions take of the active
 * points' impulses. Those must be too small to stop them. */
void lg_feedback_drag(lg_contacts *contacts, double sign, double *change);
