/* The system's rows and the extra ones as one list, for the files of this folder. */
#pragma once

#include "dynamics/dynamics.h"
#include "linear/mixer.h"

/* A row may be left off by this part of its scale where it cannot be met better: it is redundant
 * only to the digits that the script gave, or the position is singular. */
#define LG_LOOSE_ROW 1e-7

static inline int lg_rows_part(const lg_dynamics *d, int r)
{
    return r < d->system->row_count ? d->system->rows[r].part
                                    : d->extra.part[r - d->system->row_count];
}

static inline bool lg_rows_enabled(const lg_dynamics *d, int r)
{
    return r >= d->system->row_count || lg_dynamics_enabled(d, d->system->rows[r].part);
}

static inline bool lg_rows_holonomic(const lg_dynamics *d, int r)
{
    return r < d->system->row_count ? d->system->rows[r].holonomic
                                    : d->extra.holonomic[r - d->system->row_count];
}

typedef enum lg_level { LG_POSITIONS, LG_VELOCITIES } lg_level;

/* After lg_dynamics_residuals. */
static inline double lg_rows_error(const lg_dynamics *d, lg_level level, int r)
{
    int own = d->system->row_count;
    return r < own ? d->residual.at[(int)level * own + r]
                   : d->extra_values.at[(int)level * d->extra.count + r - own];
}

/* Fills `matrix` and `vector` for the solver's rows, and the positions' part of `rate`. */
void lg_rows_evaluate(lg_dynamics *d, const lg_solver *solver, double t, const double *y,
                      double *rate);
void lg_rows_evaluate_extra(lg_dynamics *d);
/* Factors `values` without the unknowns in `omit`, and words a failure. */
int lg_rows_factor(lg_dynamics *d, lg_solver *solver, const double *values, const bool *omit);
/* After lg_rows_evaluate: each row's scale, sum |G| unit, and its slack. */
void lg_rows_measure(lg_dynamics *d);
/* The largest velocity, in units a time. */
double lg_rows_speed(const lg_dynamics *d, const double *y);
/* Names the enabled rows whose error exceeds allowed * scale, and their slack.
 * False if none does. */
bool lg_rows_name_broken(const lg_dynamics *d, lg_level level, double allowed,
                         struct lg_text *names);
/* Moves the positions alone as near to the rows as they come. */
int lg_rows_project_positions(lg_dynamics *d, double t, double *y);
void lg_rows_normalize(const lg_system *system, double *y);
/* Solves for the accelerations, and shows them and the multipliers in the banks. It spoils x. */
void lg_rows_respond(lg_dynamics *d, double *x, bool least_norm);
/* The same where forces hold reactions or accelerations. */
int lg_rows_respond_coupled(lg_dynamics *d);
enum { LG_MIXING_VECTORS = LG_MIXER_VECTORS + 1 };
