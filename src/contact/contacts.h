/* Impacts, lasting contact and friction: what a run needs of them. This layer owns those modes, and
 * shows them to the dynamics as extra rows and forces. */
#pragma once

#include "dynamics/dynamics.h"

/* The tapes of a system's gaps, slips and kinds of shape pair. Constant, and shared by threads. */
typedef struct lg_contact_set lg_contact_set;
/* One run's modes, neighbour list and workspace. */
typedef struct lg_contacts lg_contacts;

/* *set is null if the model has no impact, friction or contact. Reports in the model's error. */
int lg_contact_set_new(const lg_system *system, lg_contact_set **set);
void lg_contact_set_free(lg_contact_set *set);

/* `tolerance` is the integrator's, relative. With `stepped`, the integrator resolves the contacts
 * within its steps (LG_STEPS_CONTACTS). Failures here and below go to dynamics->error. */
int lg_contacts_new(const lg_contact_set *set, lg_dynamics *dynamics, double tolerance,
                    bool stepped, lg_contacts **contacts);
void lg_contacts_free(lg_contacts *contacts);

/* Forgets every mode, for a new run from this state. A start inside a wall is an error that names
 * it. lg_contacts_settle follows. */
int lg_contacts_start(lg_contacts *contacts, double t, const double *y);

/* Saves or loads everything that later results depend on.
 * A load gives the dynamics its extra rows. */
int lg_contacts_serialize(lg_contacts *contacts, lg_archive *archive);

/* The impulses of one instant, or of one step where the integrator resolves them. */
typedef struct lg_blows {
    int count; /* the gaps that took one, in the order of the model's parts */
    const lg_record *records;
    /* If count > 0: what each entry of LG_BANK_MULTIPLIER gave as an impulse, the joints' too. */
    const double *impulses;
} lg_blows;

/* At the start, at each stop, and after each action. y is on the joints and on the lasting
 * contacts, unless an action has moved it; parameters and flags may have changed if `disturbed`.
 * Resolves the impacts by changing y's velocities, chooses the modes that follow, gives the
 * dynamics its extra rows with the redundant ones chosen, and leaves y on them. `direction` is the
 * sign of time's step. With `stepped`, it only reports the last step's blows. *blows is valid until
 * the next call. */
int lg_contacts_settle(lg_contacts *contacts, double t, double *y, double direction, bool disturbed,
                       lg_blows *blows);
/* Whether time stepping has dealt blows that the next settling will report. */
bool lg_contacts_have_struck(const lg_contacts *contacts);
