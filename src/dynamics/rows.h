/* The constraints in force, as rows of G: the system's own, then those of lasting contacts.
 *
 * A row is omitted from the solve if its part is disabled, or if it is redundant: it follows from
 * the others. Only rows.c changes which rows there are, and which are omitted. */
#pragma once

#include "dynamics/banks.h"
#include "dynamics/scale.h"
#include "linear/saddle.h"

/* A row may be left off by this fraction of its scale where it cannot be met better: it is
 * redundant only to the digits that the script gave, or the position is singular. */
#define LG_LOOSE_ROW 1e-7

typedef enum lg_level { LG_POSITIONS, LG_VELOCITIES } lg_level;

/* Numbers of some rows at one state. A row r has the rate G v + c, and dr/dt = G dv/dt - gamma. */
typedef struct lg_row_values {
    double *gradient; /* G's entries */
    double *position; /* the value to hold at zero; 0 for a nonholonomic row */
    double *velocity; /* the rate */
    double *gamma;
    double *magnitude; /* the size of the terms of `position`, for its rounding */
} lg_row_values;

struct lg_linearization;

/* Rows that come and go beside the model's own: lasting contact and sticking. The callbacks read
 * the state from the banks. The arrays are borrowed until the next lg_dynamics_set_extra. */
typedef struct lg_extra_rows {
    void *self;
    int count;
    const int *start, *column; /* count + 1 offsets from 0, and velocity indices */
    const bool *holonomic;
    const int *part; /* for messages */
    /* Whether `react` adds forces. They are then found together with the multipliers. */
    bool coupled;
    bool reads_reactions; /* those forces may be any function of the multipliers */
    double speed; /* in units; their rates are judged against it while the model is slower */
    void (*evaluate)(void *self, const lg_row_values *values);
    /* Given these rows' multipliers (least-norm if some are redundant), writes the contacts' forces
     * to LG_BANK_MULTIPLIER, and, if `force` is not null, adds to it those of sliding friction. */
    void (*react)(void *self, const double *multipliers, double *force);
    /* Adds the contacts' entries, at the state and forces of the last `react`. It may be null. */
    void (*linearize)(void *self, struct lg_linearization *linearization);
} lg_extra_rows;

/* A choice of rows, and its factorization. */
typedef struct lg_solver {
    const lg_structure *structure;
    lg_saddle saddle;
    int rows;
    bool *omit;                /* by unknown: a row that is disabled or dropped */
    bool *dropped;             /* by row: redundant, and not disabled */
    int redundant, omitted;    /* how many there are of each */
    double least_cancellation; /* the least cancellation since `dropped` was chosen; 0 at first */
    lg_pool pool;
} lg_solver;

typedef struct lg_row_set {
    lg_banks *banks;
    lg_extra_rows extra;
    lg_solver joints;   /* the system's rows */
    lg_solver extended; /* those and the extra rows, if there are any */
    lg_solver *solver;  /* the one of the two that is in use */
    lg_structure *extended_structure;
    double *mask;            /* LG_BANK_MASK */
    double *residual;        /* LG_BANK_RESIDUAL */
    lg_doubles extra_values; /* the extra rows' positions, then rates, then magnitudes */
    lg_doubles scale;    /* by row: sum |G| unit, its change when each coordinate moves a unit */
    lg_doubles rounding; /* LG_BANK_ROUNDING */
    double independence; /* the best conditioning of G so far in this run; see lg_saddle */
} lg_row_set;

/* Some arrays come from `pool`. False when out of memory; release the rows in either case. */
bool lg_rows_init(lg_row_set *rows, lg_banks *banks, lg_pool *pool);
void lg_rows_release(lg_row_set *rows);
void lg_rows_serialize(lg_row_set *rows, lg_archive *archive);
/* Forgets which rows were redundant, for a new run. */
void lg_rows_reset(lg_row_set *rows);
/* Replaces the extra rows; null for none. False, with none, when out of memory. */
bool lg_rows_set_extra(lg_row_set *rows, const lg_extra_rows *extra);
/* Follows a change of the parts' flags. */
void lg_rows_omit(lg_row_set *rows);

/* These take `matrix`, M and G of the solver in use, at the banks' state. */

/* Sets each row's scale and rounding. */
void lg_rows_measure(lg_row_set *rows, const double *matrix, const lg_scales *scale);
/* Finds the redundant rows, and the weights of those that move massless coordinates. It spoils the
 * factorizations. False when out of memory. */
bool lg_rows_choose(lg_row_set *rows, const double *matrix, const lg_scales *scale);

/* Records the cancellation at the end of a step. True if the rows that were kept have drawn near a
 * dependence of their own, so that they should be chosen again. */
bool lg_rows_have_worsened(lg_row_set *rows, double cancellation);
/* Whether better conditioning of G could still lower the solve's damping. */
bool lg_rows_seek_independence(lg_row_set *rows);
/* Records the independence of the joints' factored rows. True if that lowers the damping. */
bool lg_rows_note_independence(lg_row_set *rows);
/* Lets each redundant row keep a fraction of its present error, which is rounded geometry. */
void lg_rows_forgive_redundant(lg_row_set *rows, double part);

/* Whether its gradient is lost in rounding, so that it holds nothing. */
bool lg_rows_is_degenerate(const lg_row_set *rows, int r);
/* Names the enabled rows whose error exceeds allowed * scale, and their rounding. False if none. */
bool lg_rows_name_broken(const lg_row_set *rows, lg_level level, double allowed, lg_names *names);

static inline int lg_rows_part(const lg_row_set *rows, int r)
{
    const lg_system *system = rows->banks->system;
    return r < system->row_count ? system->rows[r].part : rows->extra.part[r - system->row_count];
}

static inline bool lg_rows_enabled(const lg_row_set *rows, int r)
{
    return r >= rows->joints.rows || lg_banks_enabled(rows->banks, lg_rows_part(rows, r));
}

static inline bool lg_rows_holonomic(const lg_row_set *rows, int r)
{
    int own = rows->joints.rows;
    return r < own ? rows->banks->system->rows[r].holonomic : rows->extra.holonomic[r - own];
}

/* After lg_dynamics_residuals. */
static inline double lg_rows_error(const lg_row_set *rows, lg_level level, int r)
{
    int own = rows->joints.rows;
    return r < own ? rows->residual[(int)level * own + r]
                   : rows->extra_values.at[(int)level * rows->extra.count + r - own];
}
