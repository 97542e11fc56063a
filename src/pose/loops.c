/* Posing where rows hold the joints: Newton's method on the coordinates that may move.
 *
 * The equations are the rows, the settings, and then as many things to keep as make them square
 * (coordinate partitioning: Wehage and Haug 1982). So each step has one solution nearby, and the
 * same iteration gives its exact derivative. */
#include "pose/pose.h"

#include "linear/basis.h"
#include "linear/vector.h"

#include <stdlib.h>

enum { MOST_COLUMNS = 300, ITERATIONS = 60, HALVINGS = 14, NUDGES = 3 };
/* The most that one step turns a coordinate, so that a linkage stays on its branch. The number of
 * steps changes at its multiples, so it is chosen to divide no angle that a script would give. */
static const double LONGEST_TURN = 0.2371;
/* A step that reverses the determinant has crossed a branch point, or has leapt to a branch that
 * passes close by. It is taken for a crossing once it is this short. */
static const double CROSSING_TURN = 1e-3;
/* In units: the move off a dead centre, where the joint that is set cannot lead. */
static const double NUDGE = 0.05;
/* The fraction of an equation's gradient that must be independent of the earlier ones for it to be
 * taken. The first is for rows and settings. The second is for what merely keeps its value, which
 * is so let go before it locks the linkage. The coordinates are tried twice, and at first with the
 * third; otherwise a coupler that is free to spin might whirl round to keep one of them. */
static const double INDEPENDENT = 1e-6, KEEPABLE = 1e-2, WELL_KEPT = 0.4;
/* Errors, in units: rounding, what Newton's method must reach, and what a dependent equation may be
 * left with. */
static const double ROUNDING = 3e-14, CONVERGED = 1e-11, MET = 1e-8;
/* About as many operations as take some seconds. */
static const double MOST_WORK = 4e9;

typedef struct equation {
    int dial;   /* or LG_NONE */
    int column; /* the coordinate that is kept, where there is no dial */
    int recency;
    double goal, goal_slope, aim, aim_slope; /* in the end, and in this step */
    double size;                             /* of its gradient */
    bool is_taken;
} equation;

typedef struct closer {
    lg_poser *p;
    const lg_linkage *k;
    bool rates;
    int first; /* of the unknowns in x: the steps or the speeds */
    int columns, *coordinates;
    double *units;
    int count, required; /* the equations that are `required` come first */
    equation *equations;
    lg_duals start;            /* x before this step */
    double *probe, *at_rest;   /* an x, and the dials' rates there with no speed */
    double *gradients, *moved; /* by equation and column; by dial */
    double *errors, *step, *square;
    lg_basis basis;
    double magnitude; /* of the state, in units; rounding grows with it */
    double work;
} closer;

/* ---- The equations ---- */

static int by_recency(const void *a, const void *b)
{
    const equation *x = a, *y = b;
    return x->recency != y->recency ? y->recency - x->recency : x->dial - y->dial;
}

static bool is_moved(const closer *c, const lg_dial *dial)
{
    bool moves = false;
    for (int i = dial->first; i < dial->first + dial->count; i++) {
        moves |= c->p->is_moving[c->k->reach.at[i]];
    }
    return moves;
}

static void list_equations(closer *c)
{
    const lg_pose_request *r = c->p->request;
    for (int g = c->k->freedom_count; g < c->k->dials.count; g++) {
        if (c->p->is_bound[g] && (c->rates || c->k->dials.at[g].is_holonomic)) {
            c->equations[c->count++] = (equation){.dial = g};
        }
    }
    for (const lg_joint_setting *s = r->settings; s < r->settings + r->count; s++) {
        if (s->variable % 2 == c->rates) {
            c->equations[c->count++] =
                (equation){.dial = s->variable / 2, .goal = s->value, .goal_slope = s->slope};
        }
    }
    c->required = c->count;
    for (int g = 0; g < c->k->freedom_count; g++) {
        const lg_dial *dial = &c->k->dials.at[g];
        if (is_moved(c, dial) && c->p->x.value[c->k->flags + dial->part] > 0) {
            c->equations[c->count++] = (equation){g, .recency = r->recency[2 * g + c->rates]};
        }
    }
    qsort(c->equations + c->required, (size_t)(c->count - c->required), sizeof(equation),
          by_recency);
    for (int i = 0; i < 2 * c->columns; i++) {
        c->equations[c->count++] = (equation){LG_NONE, .column = i % c->columns};
    }
}

static int open_closer(closer *c, lg_poser *p, bool rates)
{
    const lg_linkage *k = p->linkage;
    lg_pool *pool = &p->pool;
    *c = (closer){p, k, rates, .first = rates ? k->speeds : k->steps};
    c->coordinates = LG_TAKE(pool, int, k->coordinate_count);
    c->units = LG_TAKE(pool, double, k->coordinate_count);
    c->equations =
        LG_TAKE(pool, equation, k->dials.count + k->freedom_count + 2 * k->coordinate_count);
    LG_NEED_MEMORY(p->request->error, !pool->failed);
    for (int s = 0; s < k->segment_count; s++) {
        const lg_segment *segment = &k->segments[s];
        for (int i = segment->first; i < segment->first + segment->count && p->is_moving[s]; i++) {
            c->units[c->columns] = lg_linkage_unit(k, segment, i);
            c->coordinates[c->columns++] = i;
        }
    }
    if (c->columns > MOST_COLUMNS) {
        return LG_FAIL(p->request->error, LG_INVALID,
                       "the joint is tied by loops to %d coordinates, and the limit is %d; use "
                       "m:assemble{ set = ... }",
                       c->columns, MOST_COLUMNS);
    }
    list_equations(c);
    c->start = lg_duals_new(p, k->size);
    c->probe = LG_TAKE(pool, double, k->size);
    c->at_rest = LG_TAKE(pool, double, k->dials.count);
    c->moved = LG_TAKE(pool, double, k->dials.count);
    c->gradients = LG_TAKE(pool, double, (size_t)c->count * c->columns);
    c->errors = LG_TAKE(pool, double, c->columns);
    c->step = LG_TAKE(pool, double, c->columns);
    c->square = LG_TAKE(pool, double, (size_t)c->columns * c->columns);
    c->basis = lg_basis_new(pool, c->columns);
    LG_NEED_MEMORY(p->request->error, !pool->failed);
    return LG_OK;
}

static double *gradient_of(const closer *c, int i)
{
    return c->gradients + (size_t)i * c->columns;
}

static void probe_rates(const closer *c, double *rates)
{
    const lg_linkage *k = c->k;
    double *out = c->p->out.value;
    lg_tape_run(k->body_rates.tape, k->body_rates.places, &c->probe, out, c->p->scratch);
    lg_copy(k->velocities, c->probe + k->positions, out);
    lg_tape_run(k->rates.tape, k->rates.places, &c->probe, rates, c->p->scratch);
}

/* The rates are linear in the speeds, so a unit of each speed gives a column. */
static void linearize(closer *c)
{
    const lg_linkage *k = c->k;
    lg_copy(k->steps, c->probe, c->p->x.value);
    probe_rates(c, c->at_rest);
    for (int j = 0; j < c->columns; j++) {
        c->probe[k->speeds + c->coordinates[j]] = c->units[j];
        probe_rates(c, c->moved);
        c->probe[k->speeds + c->coordinates[j]] = 0;
        for (int i = 0; i < c->count; i++) {
            const equation *e = &c->equations[i];
            gradient_of(c, i)[j] = e->dial != LG_NONE ? c->moved[e->dial] - c->at_rest[e->dial]
                                                      : (e->column == j) * c->units[j];
        }
    }
    c->work += c->columns * (4.0 * c->columns * c->count + 2.0 * k->scratch) + 1000;
}

static void choose_equations(closer *c)
{
    linearize(c);
    c->basis.count = 0;
    for (int i = 0; i < c->count; i++) {
        equation *e = &c->equations[i];
        e->size = lg_linkage_gradient_size(c->k, lg_length(c->columns, gradient_of(c, i)));
        bool is_choosy = e->dial == LG_NONE && i < c->count - c->columns;
        double least = i < c->required ? INDEPENDENT : is_choosy ? WELL_KEPT : KEEPABLE;
        e->is_taken = lg_basis_add(&c->basis, gradient_of(c, i), least * e->size);
    }
}

static bool factor_again(closer *c)
{
    linearize(c);
    c->basis.count = 0;
    for (int i = 0; i < c->count; i++) {
        if (c->equations[i].is_taken && !lg_basis_add(&c->basis, gradient_of(c, i), 0)) {
            return false;
        }
    }
    return true;
}

/* ---- Newton's method ---- */

/* Brings x and the dials up to date with the unknowns. */
static void evaluate(const closer *c)
{
    lg_duals_copy(c->p->x, 0, c->start, 0, c->k->positions);
    lg_poser_apply(c->p, c->rates);
    lg_poser_read(c->p, c->rates ? &c->k->rates : &c->k->values, c->p->dials);
}

static double reading(const closer *c, const equation *e, bool slope)
{
    lg_duals from = e->dial != LG_NONE ? c->p->dials : c->p->x;
    int i = e->dial != LG_NONE ? e->dial : c->first + c->coordinates[e->column];
    return !slope ? from.value[i] : from.slope ? from.slope[i] : 0;
}

/* Newton's step towards the aims, in units. Returns its size. */
static double find_step(const closer *c, bool slopes)
{
    for (int i = 0, row = 0; i < c->count; i++) {
        const equation *e = &c->equations[i];
        if (e->is_taken) {
            c->errors[row++] = (slopes ? e->aim_slope : e->aim) - reading(c, e, slopes);
        }
    }
    lg_basis_solve(&c->basis, c->errors, c->step);
    return lg_length(c->columns, c->step);
}

static bool is_near(const closer *c, const equation *e, double wanted, double tolerance)
{
    return fabs(reading(c, e, false) - wanted) <= tolerance * e->size * c->magnitude;
}

static bool are_on_aim(const closer *c, double tolerance)
{
    for (const equation *e = c->equations; e < c->equations + c->count; e++) {
        if (e->is_taken && !is_near(c, e, e->aim, tolerance)) {
            return false;
        }
    }
    return true;
}

/* At a singular pose, errors of rounding size give a long step that leads nowhere. */
static void iterate(closer *c, bool slopes)
{
    double *unknowns = (slopes ? c->p->x.slope : c->p->x.value) + c->first, last = INFINITY;
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        double size = find_step(c, slopes);
        bool is_noise = !slopes && !c->rates && size > CONVERGED && are_on_aim(c, ROUNDING);
        if (!(size < 0.75 * last) || size == 0 || is_noise) {
            return;
        }
        for (int j = 0; j < c->columns; j++) {
            unknowns[c->coordinates[j]] += c->step[j] * c->units[j];
        }
        evaluate(c);
        /* Within the root of rounding, the factors at hand are as good as new ones. */
        if (!slopes && !c->rates && size > 1e-8 && !factor_again(c)) {
            return;
        }
        last = size;
    }
}

/* Tries a fraction of the way to the goals. */
static bool try_step(closer *c, double fraction)
{
    for (equation *e = c->equations; e < c->equations + c->count; e++) {
        e->aim = e->goal - (1 - fraction) * (e->goal - reading(c, e, false));
        e->aim_slope = e->goal_slope - (1 - fraction) * (e->goal_slope - reading(c, e, true));
    }
    iterate(c, false);
    bool has_converged = are_on_aim(c, CONVERGED);
    if (has_converged && c->p->x.slope) {
        iterate(c, true);
    }
    return has_converged;
}

/* Whether the required equations hold: those that are taken, or else the others. */
static bool are_met(const closer *c, bool taken, double tolerance)
{
    for (const equation *e = c->equations; e < c->equations + c->required; e++) {
        if (e->is_taken == taken && !is_near(c, e, e->goal, tolerance)) {
            return false;
        }
    }
    return true;
}

static int refuse(const closer *c, const char *reason)
{
    enum { MOST_NAMED = 6 };
    const lg_model *model = c->p->request->model;
    lg_error wanted = {0}, rows = {0};
    int named = 0, shown = 0, last = LG_NONE;
    for (const equation *e = c->equations; e < c->equations + c->required; e++) {
        int part = c->k->dials.at[e->dial].part;
        const char *name = model->parts.at[part].name;
        if (e->dial < c->k->freedom_count && shown++ < MOST_NAMED) {
            lg_error_format(&wanted, c->rates ? "%s%sddt(%.60s.%s) = %.9g" : "%s%s%.60s.%s = %.9g",
                            wanted.message, shown > 1 ? ", " : "", name,
                            model->freedoms.at[e->dial].member, e->goal);
        } else if (e->dial >= c->k->freedom_count && part != last && named++ < MOST_NAMED) {
            lg_error_format(&rows, "%s%s'%.60s'", rows.message, named > 1 ? ", " : "", name);
        }
        last = part;
    }
    return LG_FAIL(c->p->request->error, LG_INVALID, "cannot reach %s%s%s%s%s",
                   shown > 0 ? wanted.message : "velocities that suit the new pose",
                   named > 0 ? " and keep " : "", rows.message,
                   named > MOST_NAMED ? " and more" : "", reason);
}

/* ---- The two levels ---- */

static void clear_steps(const closer *c)
{
    lg_clear(c->k->coordinate_count, c->p->x.value + c->first);
    if (c->p->x.slope) {
        lg_clear(c->k->coordinate_count, c->p->x.slope + c->first);
    }
}

/* Makes the present pose the start of a step, and what there is to keep its goal. */
static void begin_step(closer *c)
{
    clear_steps(c);
    lg_duals_copy(c->start, 0, c->p->x, 0, c->k->positions);
    c->magnitude =
        1 + 1e-4 * lg_largest(c->k->positions, c->start.value) / lg_smaller(c->k->length_unit, 1);
    lg_poser_read(c->p, &c->k->values, c->p->dials);
    choose_equations(c);
    for (equation *e = c->equations; e < c->equations + c->count; e++) {
        if (e >= c->equations + c->required) {
            e->goal = reading(c, e, false);
            e->goal_slope = reading(c, e, true);
        }
        e->aim = e->goal;
    }
}

static bool nudge(const closer *c)
{
    for (equation *e = c->equations + c->required; e < c->equations + c->count; e++) {
        if (e->is_taken) {
            e->aim = e->goal += NUDGE * e->size;
            return true;
        }
    }
    return false;
}

static double least_pivot(const closer *c)
{
    double least = INFINITY;
    for (int i = 0; i < c->basis.count; i++) {
        least = lg_smaller(c->basis.l[(size_t)i * c->columns + i], least);
    }
    return least;
}

/* Whether the step just tried is surely on the branch that it began on. Only the last may end at a
 * singular pose, where the way on would be lost. */
static bool keeps_branch(const closer *c, double fraction, double turn, int orientation,
                         double pivot)
{
    return (fraction == 1 || least_pivot(c) > pivot / 10) &&
           (fraction * turn <= CROSSING_TURN ||
            lg_basis_orientation(&c->basis, c->square) == orientation);
}

/* The way is cut into equal parts, so that their number stays as the goals change a little. */
static bool take_step(closer *c)
{
    double turn = 0;
    find_step(c, false);
    for (int j = 0; j < c->columns; j++) {
        turn = c->k->is_turn[c->coordinates[j]] ? lg_larger(fabs(c->step[j]), turn) : turn;
    }
    double fraction = 1 / lg_larger(ceil(turn / LONGEST_TURN), 1);
    int orientation = lg_basis_orientation(&c->basis, c->square);
    double pivot = least_pivot(c);
    for (int halving = 0; halving < HALVINGS; halving++, fraction /= 2) {
        if (try_step(c, fraction) && keeps_branch(c, fraction, turn, orientation, pivot)) {
            return true;
        }
        clear_steps(c);
        evaluate(c);
        factor_again(c);
    }
    return false;
}

/* It takes a step even where the goals are met, since their slopes may not be. */
static int follow(closer *c)
{
    for (int nudges = 0, steps = 0;; steps++) {
        bool has_arrived = are_met(c, true, CONVERGED), is_stuck = !are_met(c, false, MET);
        if (has_arrived && !is_stuck && steps > 0) {
            return LG_OK;
        }
        if (c->work > MOST_WORK) {
            return refuse(c, ": it is too far to follow; set it in stages");
        }
        if ((has_arrived && is_stuck && (nudges++ == NUDGES || !nudge(c))) || !take_step(c)) {
            return refuse(c, "");
        }
        begin_step(c);
    }
}

int lg_close_positions(lg_poser *p)
{
    closer c;
    LG_TRY(open_closer(&c, p, false));
    begin_step(&c);
    bool is_open = false, are_coordinates = true;
    for (const equation *e = c.equations; e < c.equations + c.required; e++) {
        bool is_row = e->dial >= c.k->freedom_count;
        is_open |= is_row && !is_near(&c, e, 0, 100 * MET);
        are_coordinates &= is_row || c.k->dials.at[e->dial].coordinate != LG_NONE;
    }
    lg_duals before = lg_duals_new(p, c.k->size);
    LG_NEED_MEMORY(p->request->error, !p->pool.failed);
    lg_duals_copy(before, 0, p->x, 0, c.k->size);
    int status = follow(&c);
    if (status != LG_OK && is_open && are_coordinates) {
        lg_duals_copy(p->x, 0, before, 0, c.k->size);
        return LG_RETRY;
    }
    return status;
}

int lg_close_velocities(lg_poser *p, lg_duals before)
{
    closer c;
    LG_TRY(open_closer(&c, p, true));
    lg_duals_copy(c.start, 0, p->x, 0, c.k->positions);
    evaluate(&c);
    choose_equations(&c);
    for (equation *e = c.equations + c.required; e < c.equations + c.count; e++) {
        bool has_dial = e->dial != LG_NONE;
        e->goal = has_dial ? before.value[e->dial] : reading(&c, e, false);
        e->goal_slope = has_dial && before.slope ? before.slope[e->dial] : reading(&c, e, true);
    }
    c.magnitude =
        lg_largest(c.k->velocities, p->x.value + c.k->positions) / lg_smaller(c.k->length_unit, 1);
    for (int i = 0; i < c.count; i++) {
        const equation *e = &c.equations[i];
        c.magnitude = lg_larger(fabs(e->goal - reading(&c, e, false)) / e->size, c.magnitude);
    }
    return try_step(&c, 1) && are_met(&c, false, MET) ? LG_OK : refuse(&c, "");
}
