/* Impacts, lasting contact and friction during a run. This layer chooses each contact's mode (open,
 * sticking or sliding), and passes it to the dynamics as extra constraint rows and forces. */
#pragma once

#include "dynamics/dynamics.h"

/* The tapes of a system's gaps, slips and kinds of shape pair. Constant, and shared by threads. */
typedef struct lg_contact_set lg_contact_set;
/* One run's modes, neighbour list and workspace. */
typedef struct lg_contacts lg_contacts;

/* *set is null if the model has no impact, friction or contact. Reports in the model's error. */
int lg_contact_set_new(const lg_system *system, lg_contact_set **set);
void lg_contact_set_free(lg_contact_set *set);
/* The programs of the modes that have lasted in its runs. */
lg_unrolled_store *lg_contact_set_store(const lg_contact_set *set);

/* `tolerance` is the integrator's, relative. With `stepped`, the integrator resolves the contacts
 * within its steps (LG_STEPS_CONTACTS). Failures here and below go to dynamics->error. */
int lg_contacts_new(const lg_contact_set *set, lg_dynamics *dynamics, double tolerance,
                    bool stepped, lg_contacts **contacts);
void lg_contacts_free(lg_contacts *contacts);

/* Clears every mode, for a new run from this state. A start inside a wall is an error that names
 * the wall. Call lg_contacts_settle next. */
int lg_contacts_start(lg_contacts *contacts, double t, const double *y);

/* Saves or loads all that later results depend on. A load also installs the extra rows. */
int lg_contacts_serialize(lg_contacts *contacts, lg_archive *archive);

/* Before each attempt at a step: counts it, and gives the dynamics the programs of modes that have
 * lasted, as machine code if `native` allows. That changes the rounding, and sets *changed. */
int lg_contacts_begin_step(lg_contacts *contacts, bool native, bool *changed);
/* Saves or loads whether it has those programs. The dynamics must have been loaded first. */
int lg_contacts_serialize_unrolled(lg_contacts *contacts, lg_archive *archive);
/* Saves or loads the counts, which only later steps depend on. */
void lg_contacts_serialize_tally(lg_contacts *contacts, lg_archive *archive);

/* The impulses of one instant, or of one step where the integrator resolves them. */
typedef struct lg_impacts {
    int count; /* of gaps that took an impulse; they are in the order of the model's parts */
    const lg_record *records;
    /* If count > 0: the impulse of each entry of LG_BANK_MULTIPLIER, including the joints'. */
    const double *impulses;
} lg_impacts;

typedef enum lg_settling {
    LG_SETTLE_STOP,       /* y satisfies the joints and the lasting contacts */
    LG_SETTLE_MODE_ENDED, /* the same, where a point lifts off, sticks or begins to slide */
    LG_SETTLE_DISTURBED, /* at the start or after an action: y and the parameters may be anything */
    /* The same after a jump at a switch. In the smoothed model the contacts would follow that with
     * no impact, so nothing bounces. */
    LG_SETTLE_JERKED
} lg_settling;

/* Resolves the impacts by changing y's velocities, chooses the modes that follow, gives the
 * dynamics its extra rows, and projects y onto them. `direction` is the sign of the time step. With
 * `stepped`, it only reports the last step's impacts. *impacts is valid until the next call. */
int lg_contacts_settle(lg_contacts *contacts, double t, double *y, double direction,
                       lg_settling why, lg_impacts *impacts);
/* For statics, after lg_contacts_start: settles y, which is at rest. Then it also holds, with no
 * friction, each touching point that bears no load but that `step` would close. */
int lg_contacts_settle_against(lg_contacts *contacts, double *y, const double *step);

/* Fills LG_BANK_LOAD to match LG_BANK_MULTIPLIER, which holds the reactions as the dynamics last
 * found them, or the impulses of lg_impacts, or else nothing of the contacts. It reads the model,
 * so it is for the model's own thread. */
int lg_contacts_show_loads(lg_contacts *contacts);

/* ---- For impacts within a step; see aside.c ---- */

/* Whether contact is exact, and no point lasts. */
bool lg_contacts_are_apart(const lg_contacts *contacts);

/* Two solids that touch. `near` lists each pair that their bodies may touch in. The solids of those
 * are posed, and y need hold only their entries. */
typedef struct lg_meeting {
    double t, direction, *y;
    const double *rate; /* of the whole state, at a time nearby */
    const struct lg_pair *pair, *near;
    int count;
} lg_meeting;

/* Resolves their impact in y, if it touches no third body, changes only loose velocities and leaves
 * every point opening. If not, there are no impacts, and y is spoilt. */
int lg_contacts_strike_aside(lg_contacts *contacts, const lg_meeting *meeting, lg_impacts *impacts);

/* ---- For time stepping ---- */

/* Moreau's step of h from the velocities `before`. `middle` is the state half way, at time t.
 * Gives the velocities after the step, and, unless it is null, a shift of the positions that undoes
 * deep overlaps. */
int lg_contacts_step(lg_contacts *contacts, double t, double h, const double *middle,
                     const double *before, double *after, double *shift);
/* Whether time stepping has logged impacts that the next lg_contacts_settle will report. */
bool lg_contacts_have_struck(const lg_contacts *contacts);

/* Whether the contacts are now resolved within steps, fixed or fine. */
bool lg_contacts_are_stepped(const lg_contacts *contacts);
/* Whether the last step held an impact, reported or not. */
bool lg_contacts_step_struck(const lg_contacts *contacts);

/* ---- For fine steps; see fine.c ---- */

/* Lets large clusters fail quickly, since fine steps will take them. */
void lg_contacts_allow_fine(lg_contacts *contacts, bool allowed);
/* Changes between exact contact and fine steps. Call lg_contacts_settle next. */
int lg_contacts_set_fine(lg_contacts *contacts, bool fine);

/* Errors as fractions of what is allowed: for keeping this step, and for choosing the next. */
typedef struct lg_fine_errors {
    double now, next;
} lg_fine_errors;

/* After a fine step of h to y, at t. `slip`, by velocity, is the estimated error of its move. */
lg_fine_errors lg_contacts_judge(lg_contacts *contacts, double t, double h, const double *y,
                                 const double *slip);

typedef struct lg_contact_pace {
    double step;     /* the length of a fine step while the contacts rattle; 0 if not known */
    double shortest; /* a fine step of about this length is kept, whatever its error */
    long long calm;  /* the fine steps since a point last changed its state */
    int points;      /* that last, or that the last step has taken */
    bool creeps;     /* a slip that can turn is so slow that it limits a step of this length */
} lg_contact_pace;

lg_contact_pace lg_contacts_pace(const lg_contacts *contacts, double h);

/* ---- For statics ---- */

/* force += the generalized force of the lasting contacts, as the dynamics last found them. */
void lg_contacts_add_forces(const lg_contacts *contacts, double *force);
/* LG_INVALID if a gap is below -`depth` times its size. Clears the modes. */
int lg_contacts_check_overlap(lg_contacts *contacts, double t, const double *y, double depth);
/* The radius of the smallest shape, or the model's length if that is less. */
double lg_contacts_smallest_size(const lg_contacts *contacts);
