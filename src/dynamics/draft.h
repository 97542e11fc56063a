/* The solve in the present modes, extra rows included, made on expressions to give the programs of
 * unrolled.h. The owner of the extra rows describes them and their forces:
 *
 *     M a = f + G' lambda + B P lambda      G a = gamma
 *
 * B holds the forces that are proportional to a multiplier, as sliding friction is, and P makes the
 * multipliers least-norm. B P is added to G' before the factorization, so nothing is iterated. */
#pragma once

#include "derive/unroll.h"
#include "dynamics/dynamics.h"

typedef struct lg_draft {
    const lg_dynamics *dynamics;
    lg_graph *graph;
    lg_unroller solve;
    /* For `describe` to add to, as to the matrix, vector and residuals of `solve`. */
    lg_expr *magnitudes;   /* by extra row */
    lg_expr *proportional; /* B, by row and then by velocity */
    lg_expr *multipliers;  /* for `conclude` to read: by extra row */
    lg_expr *nonlinear;    /* for `conclude` to add to: the other forces that read reactions */
    lg_map values;         /* by place: what it now holds */
    lg_ints places;        /* by variable */
    lg_statements stores;
    lg_pool pool;
} lg_draft;

typedef struct lg_drafter {
    void *self;
    void (*describe)(void *self, lg_draft *draft); /* as `evaluate` of lg_extra_rows */
    void (*conclude)(void *self, lg_draft *draft); /* as `react` */
    bool iterated;                                 /* `conclude` adds to `nonlinear` */
} lg_drafter;

/* Whether the equations in these modes are small enough. */
bool lg_draft_is_possible(const lg_dynamics *dynamics);
/* Appends what the programs take as fixed, apart from the drafter's. False when out of memory. */
bool lg_draft_key(const lg_dynamics *dynamics, lg_doubles *key);
void lg_draft_programs(const lg_dynamics *dynamics, const lg_drafter *drafter,
                       lg_unrolled *unrolled);

/* An lg_reader whose context is the draft. */
lg_expr lg_draft_read(void *draft, lg_place place);
/* Says what a place holds from now on. */
void lg_draft_assume(lg_draft *draft, lg_place place, lg_expr value);
/* The same, and makes the programs store it there. Do so once for a place. */
void lg_draft_store(lg_draft *draft, lg_place place, lg_expr value);
