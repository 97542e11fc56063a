#include "analysis/conservative.h"

#include "analysis/apart.h"
#include "analysis/roots.h"
#include "linear/vector.h"

#include <stdlib.h>

/* A model with fewer freedoms is quicker as dense equations. Lanczos' method pays for up to one
 * mode in FEW. */
enum { LEAST_FREEDOMS = 100, FEW = 8 };
/* A search need not be interruptible if its entries times its modes are fewer than this. */
static const double SHORT_SEARCH = 3e4;
/* Fractions of the largest eigenvalue. Those below the first have lost four digits to its rounding,
 * and are found again with their shapes. The shapes of two within the second are found together. */
static const double SOFT = 1e-4, CLOSE = 1e-9;

/* A row that follows time may push on a displaced body though nothing moves yet. */
static bool is_driven(const lg_system *system, int row)
{
    return row < system->row_count &&
           lg_depends(&system->model->graph, system->rows[row].value, LG_TIME | LG_STATE);
}

/* Sorts the laws' entries into K, M, G and the multipliers' forces. `place` numbers the rows in
 * force. False if a law reads a velocity, or a force that a contact reports. */
static bool sort_laws(const lg_variation *v, const int *place, lg_eigenproblem *p,
                      lg_entries *forces)
{
    const lg_dynamics *d = v->linearization.dynamics;
    int nv = p->size, rows = d->rows.solver->rows;
    for (const lg_entry *e = v->laws.at; e < v->laws.at + v->laws.count; e++) {
        int row = e->row - nv, unknown = e->column - v->width;
        bool is_held = e->column >= 2 * nv && unknown < 0;
        if (is_held || row >= rows || (row >= 0 && place[row] == LG_NONE)) {
            continue;
        }
        if (!isfinite(e->value) || (e->column >= nv && unknown < 0) ||
            unknown >= nv + (row < 0 ? rows : 0)) {
            return false;
        }
        if (unknown >= nv) {
            lg_entries_add(forces, place[unknown - nv], e->row, -e->value);
        } else if (row < 0) {
            lg_entries_add(unknown < 0 ? &p->stiffness : &p->mass, e->row,
                           unknown < 0 ? e->column : unknown, e->value);
        } else if (unknown >= 0) {
            lg_entries_add(&p->gradient, place[row], unknown, e->value);
        } else if (is_driven(d->system, row)) {
            return false;
        }
    }
    return true;
}

/* Whether A x is B x to the rounding of each row, or B' x to that of the largest, for an x with no
 * pattern. `work` has room for four vectors. */
static bool agree(const lg_eigenproblem *p, const lg_entries *a, const lg_entries *b,
                  bool transposed, double *work)
{
    int n = p->size;
    double *x = work, *first = x + n, *second = first + n, *gross = second + n, size = 0;
    lg_clear(4 * n, work);
    for (int j = 0; j < n; j++) {
        x[j] = p->unit[j] * (2 + sin((double)j * j));
    }
    lg_entries_apply(a, false, x, first);
    lg_entries_apply(b, transposed, x, second);
    for (int k = 0; k < a->count; k++) {
        gross[a->at[k].row] += fabs(a->at[k].value) * x[a->at[k].column];
    }
    for (int j = 0; j < n; j++) {
        size = lg_larger(gross[j] * p->unit[j], size);
    }
    bool agrees = true;
    for (int j = 0; j < n; j++) {
        agrees &= fabs(first[j] - second[j]) <=
                  LG_SYMMETRIC * (transposed ? size / p->unit[j] : gross[j]);
    }
    return agrees;
}

static int pose_problem(lg_conservative *c, const lg_tangent *tangent, lg_pool *scratch)
{
    const lg_dynamics *d = &tangent->state.motion.dynamics;
    lg_eigenproblem *p = &c->problem;
    *p = (lg_eigenproblem){.size = d->system->velocities,
                           .unit = tangent->unit,
                           .scale = tangent->frequency * tangent->frequency};
    int *place = LG_TAKE(scratch, int, d->rows.solver->rows);
    double *work = LG_TAKE(scratch, double, 4LL * p->size);
    LG_NEED_MEMORY(&c->model->error, !scratch->failed);
    for (int r = 0; r < d->rows.solver->rows; r++) {
        place[r] = d->rows.solver->omit[p->size + r] ? LG_NONE : p->rows++;
    }
    lg_entries forces = {0};
    bool fits = p->rows <= p->size && sort_laws(&tangent->variation, place, p, &forces) &&
                agree(p, &p->stiffness, &p->stiffness, true, work) &&
                agree(p, &p->gradient, &forces, false, work);
    free(forces.at);
    LG_NEED_MEMORY(&c->model->error,
                   !(forces.failed || p->stiffness.failed || p->mass.failed || p->gradient.failed));
    return fits ? LG_OK : LG_RETRY;
}

typedef struct task {
    const lg_eigenproblem *problem;
    double centre;
    int count, status;
    double *values, *vectors; /* with no vectors, it is for all the values */
} task;

static void perform(void *context)
{
    task *t = context;
    t->status =
        t->vectors ? lg_eigenproblem_nearest(t->problem, t->centre, t->count, t->values, t->vectors)
                   : lg_eigenproblem_values(t->problem, t->values);
}

static int solve(lg_conservative *c, task t)
{
    const lg_eigenproblem *p = &c->problem;
    double entries = (double)p->stiffness.count + p->mass.count + p->gradient.count;
    size_t bytes = (size_t)t.count * sizeof(double);
    const lg_region results[] = {{&t.status, sizeof t.status},
                                 {t.values, bytes},
                                 {t.vectors, t.vectors ? p->size * bytes : 0}};
    LG_TRY(lg_run_apart(c->model, entries * t.count >= SHORT_SEARCH, perform, &t,
                        sizeof results / sizeof *results, results));
    return t.status == LG_NO_MEMORY ? lg_no_memory(&c->model->error) : t.status;
}

/* Finds the shapes of modes `first` to `end` - 1, which are those nearest to the centre. */
static int find_shapes(lg_conservative *c, int first, int end, double centre, double *values)
{
    size_t size = (size_t)c->problem.size;
    double *vectors = LG_TAKE(&c->pool, double, (end - first) * size);
    LG_NEED_MEMORY(&c->model->error, vectors);
    LG_TRY(solve(c, (task){&c->problem, centre, end - first, LG_OK, values, vectors}));
    for (int k = first; k < end; k++) {
        c->shapes[k] = vectors + (k - first) * size;
    }
    return LG_OK;
}

static int find_all(lg_conservative *c)
{
    LG_TRY(solve(c, (task){.problem = &c->problem, .count = c->count, .values = c->squares}));
    double largest = lg_largest(c->count, c->squares), edge = SOFT * largest;
    int first = 0;
    while (first < c->count && c->squares[first] < 0) {
        first++;
    }
    int end = first;
    for (bool grows = true; grows;) {
        grows = first > 0 && -c->squares[first - 1] <= edge;
        first -= grows;
        if (end < c->count && c->squares[end] <= edge) {
            grows = true;
            end++;
        }
        if (grows) {
            edge = lg_larger(lg_larger(-c->squares[first], c->squares[end - 1]) + CLOSE * largest,
                             edge);
        }
    }
    if (FEW * (end - first) > c->count) {
        return LG_RETRY;
    }
    return end > first ? find_shapes(c, first, end, 0, c->squares + first) : LG_OK;
}

int lg_conservative_find(lg_conservative *c, const lg_tangent *tangent, int count)
{
    const lg_motion *motion = &tangent->state.motion;
    c->model = motion->system->model;
    if (motion->system->velocities < LEAST_FREEDOMS ||
        lg_scales_speed(&motion->dynamics.scale, motion->y) != 0) {
        return LG_RETRY;
    }
    lg_pool scratch = {0};
    int status = pose_problem(c, tangent, &scratch);
    lg_pool_clear(&scratch);
    LG_TRY(status);
    int freedoms = c->problem.size - c->problem.rows;
    bool may_be_dense = lg_tangent_is_small(tangent),
         takes_all = may_be_dense && count > freedoms / FEW;
    if (may_be_dense && freedoms < LEAST_FREEDOMS) {
        return LG_RETRY;
    }
    c->count = takes_all || count > freedoms ? freedoms : count;
    c->squares = LG_TAKE(&c->pool, double, c->count);
    c->shapes = LG_TAKE(&c->pool, double *, c->count);
    LG_NEED_MEMORY(&c->model->error, !c->pool.failed);
    if (c->count == 0 || takes_all) {
        return takes_all ? find_all(c) : LG_OK;
    }
    status = find_shapes(c, 0, c->count, 0, c->squares);
    return status == LG_RETRY && !may_be_dense
               ? LG_FAIL(&c->model->error, LG_FAILED,
                         "the lowest modes did not converge; is every mass positive?")
               : status;
}

int lg_conservative_make_shape(lg_conservative *c, int index)
{
    if (c->shapes[index]) {
        return LG_OK;
    }
    double close = CLOSE * lg_largest(c->count, c->squares);
    int first = index, end = index + 1;
    while (first > 0 && !c->shapes[first - 1] &&
           c->squares[first] - c->squares[first - 1] < close) {
        first--;
    }
    while (end < c->count && !c->shapes[end] && c->squares[end] - c->squares[end - 1] < close) {
        end++;
    }
    double *values = LG_TAKE(&c->pool, double, end - first);
    LG_NEED_MEMORY(&c->model->error, values);
    int status = find_shapes(c, first, end, (c->squares[first] + c->squares[end - 1]) / 2, values);
    return status == LG_RETRY
               ? LG_FAIL(&c->model->error, LG_FAILED, "the mode's shape did not converge")
               : status;
}

void lg_conservative_release(lg_conservative *c)
{
    free(c->problem.stiffness.at);
    free(c->problem.mass.at);
    free(c->problem.gradient.at);
    lg_pool_clear(&c->pool);
    *c = (lg_conservative){0};
}
