#include "derive/unroll.h"

#include "derive/deriver.h"
#include "derive/pivots.h"
#include "expr/walk.h"

void lg_statements_sum(lg_graph *graph, const lg_statements *statements, int bank, lg_expr *sums)
{
    for (int i = 0; i < statements->count; i++) {
        if (lg_place_bank(statements->at[i].place) == bank) {
            lg_expr *sum = &sums[lg_place_index(statements->at[i].place)];
            *sum = lg_add(graph, *sum, statements->at[i].value);
        }
    }
}

void lg_statements_assign(lg_graph *graph, lg_statements *statements, lg_place first, int count,
                          const lg_expr *values)
{
    for (int i = 0; i < count; i++) {
        if (!LG_PUSH(*statements, (lg_statement){values[i], first + i, LG_STORE_ASSIGN})) {
            lg_graph_no_memory(graph);
        }
    }
}

/* A pool's memory is zeroed, so every expression starts as LG_ZERO. */
bool lg_unroller_init(lg_unroller *f, lg_pool *pool)
{
    int size = f->structure->size, rows = f->structure->pattern.rows;
    f->state = LG_TAKE(pool, lg_expr, f->system->length);
    f->matrix = LG_TAKE(pool, lg_expr, lg_pattern_entries(&f->structure->pattern));
    f->vector = LG_TAKE(pool, lg_expr, size);
    f->mask = LG_TAKE(pool, lg_expr, rows);
    f->rounding = LG_TAKE(pool, lg_expr, rows);
    f->residuals = LG_TAKE(pool, lg_expr, 2 * rows);
    f->displacement = LG_TAKE(pool, lg_expr, f->system->length);
    f->entries = LG_TAKE(pool, lg_expr, (size_t)size * (size_t)size);
    f->inverse = LG_TAKE(pool, lg_expr, size);
    f->gross = LG_TAKE(pool, lg_expr, size);
    f->order = lg_order_pivots(f->structure, pool);
    f->position = LG_TAKE(pool, int, size);
    for (int k = 0; k < size && !pool->failed; k++) {
        f->position[f->order[k]] = k;
    }
    return !pool->failed;
}

void lg_unroller_load(const lg_unroller *f)
{
    const lg_pattern *pattern = &f->structure->pattern;
    for (int k = 0; k < f->structure->size * f->structure->size; k++) {
        f->entries[k] = LG_ZERO;
    }
    for (int i = 0; i < pattern->mass_count; i++) {
        int a = pattern->mass_row[i], b = pattern->mass_column[i];
        *lg_unroller_entry(f, a, b) = *lg_unroller_entry(f, b, a) = f->matrix[i];
    }
    for (int r = 0; r < pattern->rows; r++) {
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            int a = pattern->variables + r, b = pattern->row_column[p];
            *lg_unroller_entry(f, a, b) = *lg_unroller_entry(f, b, a) =
                f->matrix[pattern->mass_count + p];
        }
    }
}

/* By pivots. */
static lg_expr *entry(const lg_unroller *f, int a, int b)
{
    return &f->entries[a * f->structure->size + b];
}

static lg_expr larger(const lg_unroller *f, lg_expr a, lg_expr b)
{
    return lg_binary(f->graph, LG_OP_MAX, a, b);
}

static lg_expr absolute(const lg_unroller *f, lg_expr a)
{
    return lg_unary(f->graph, LG_OP_ABS, a);
}

static int row_at(const lg_unroller *f, int pivot)
{
    return f->order[pivot] - f->system->velocities;
}

static lg_expr mask_at(const lg_unroller *f, int pivot)
{
    return row_at(f, pivot) >= 0 ? f->mask[row_at(f, pivot)] : LG_ONE;
}

/* A pivot's inverse is mask / pivot, which is cheaper than a choice. A row that is left out may
 * have a pivot of zero, so mask - 1 is added to it first, before the terms that it must wait for.
 */
static lg_expr keep_from_zero(const lg_unroller *f, int k)
{
    lg_expr pivot = *entry(f, k, k);
    return pivot != f->gross[k] ? pivot
                                : lg_add(f->graph, pivot, lg_sub(f->graph, mask_at(f, k), LG_ONE));
}

static void invert_pivot(lg_unroller *f, int k)
{
    lg_graph *g = f->graph;
    lg_expr pivot = *entry(f, k, k), mask = mask_at(f, k);
    if (pivot == LG_ZERO) {
        f->inverse[k] = LG_ZERO;
        f->cancellation = larger(f, f->cancellation, lg_scale(g, 1e300, mask));
        return;
    }
    f->inverse[k] = lg_is_constant(g, pivot) ? lg_mul(g, mask, lg_div(g, LG_ONE, pivot))
                                             : lg_div(g, mask, keep_from_zero(f, k));
    if (f->gross[k] != pivot) {
        f->cancellation =
            larger(f, f->cancellation, absolute(f, lg_mul(g, f->gross[k], f->inverse[k])));
    }
}

/* *target -= a b */
static void take_product(const lg_unroller *f, lg_expr *target, lg_expr a, lg_expr b)
{
    if (a != LG_ZERO && b != LG_ZERO) {
        *target = lg_sub(f->graph, *target, lg_mul(f->graph, a, b));
    }
}

/* *target -= a b inverse. In a hurry, the first product does not wait for the division. Otherwise
 * it is one that the factors need anyway. */
static void take_quotient(const lg_unroller *f, lg_expr *target, lg_expr a, lg_expr b,
                          lg_expr inverse, bool hurries)
{
    take_product(f, target, lg_mul(f->graph, a, hurries ? b : inverse), hurries ? inverse : b);
}

/* Where K is symmetric, mirror entries stay one expression, so that U costs nothing. */
static void eliminate(const lg_unroller *f, int k, int a, bool is_next)
{
    lg_graph *g = f->graph;
    lg_expr left = *entry(f, a, k), above = *entry(f, k, a), inverse = f->inverse[k];
    bool hurries = is_next && !lg_is_constant(g, inverse);
    bool may_cancel = (row_at(f, a) >= 0) == (row_at(f, k) >= 0);
    if (may_cancel) {
        *entry(f, a, a) = keep_from_zero(f, a);
    }
    take_quotient(f, entry(f, a, a), left, above, inverse, hurries);
    if (!may_cancel) {
        lg_expr of_row = row_at(f, a) >= 0 ? left : above; /* what was added to G' may cancel it */
        take_quotient(f, &f->gross[a], of_row, of_row, inverse, hurries);
    }
    *entry(f, a, k) = lg_mul(g, left, inverse);
    *entry(f, k, a) = lg_mul(g, above, inverse);
    for (int b = a + 1; b < f->structure->size; b++) {
        take_product(f, entry(f, b, a), *entry(f, k, a), *entry(f, b, k));
        take_product(f, entry(f, a, b), *entry(f, a, k), *entry(f, k, b));
    }
}

void lg_unroller_factor(lg_unroller *f)
{
    int size = f->structure->size;
    f->cancellation = LG_ONE;
    for (int k = 0; k < size; k++) {
        f->gross[k] = *entry(f, k, k);
    }
    for (int k = 0; k < size; k++) {
        invert_pivot(f, k);
        for (int a = k + 1, count = 0; a < size; a++) {
            if (*entry(f, a, k) != LG_ZERO || *entry(f, k, a) != LG_ZERO) {
                eliminate(f, k, a, count++ == 0);
            }
        }
    }
}

void lg_unroller_solve(const lg_unroller *f, lg_expr *x)
{
    const int *order = f->order;
    int size = f->structure->size;
    for (int k = 0; k < size; k++) {
        for (int a = k + 1; a < size; a++) {
            take_product(f, &x[order[a]], *entry(f, a, k), x[order[k]]);
        }
    }
    for (int k = size - 1; k >= 0; k--) {
        x[order[k]] = lg_mul(f->graph, x[order[k]], f->inverse[k]);
        for (int a = size - 1; a > k; a--) {
            take_product(f, &x[order[k]], *entry(f, k, a), x[order[a]]);
        }
    }
}

typedef struct substitution {
    const lg_unroller *f;
    lg_place first;
    int count;             /* the variables placed there are replaced */
    const lg_expr *values; /* by place - first */
} substitution;

static lg_expr substituted(lg_graph *graph, void *context, lg_expr e)
{
    const substitution *s = context;
    if (!lg_variable_of(graph, e)) {
        return e;
    }
    int index = s->f->locate(s->f->locator, graph, e) - s->first;
    return index >= 0 && index < s->count ? s->values[index] : e;
}

static void substitute(int count, lg_expr *expressions, unsigned kinds, substitution s)
{
    lg_rewrite(s.f->graph, count, expressions, kinds, substituted, &s);
}

/* By halves, so that the sum is ready soon after its last term. It is not simplified, or a flow
 * would cancel its opposite. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the logarithm of the count */
static lg_expr sum_of(lg_graph *graph, int count, const lg_expr *terms)
{
    if (count < 2) {
        return count == 1 ? terms[0] : LG_ZERO;
    }
    lg_expr halves[2];
    halves[0] = sum_of(graph, count / 2, terms);
    halves[1] = sum_of(graph, count - count / 2, terms + count / 2);
    return halves[0] == LG_ZERO || halves[1] == LG_ZERO
               ? lg_add(graph, halves[0], halves[1])
               : lg_graph_intern(graph, LG_OP_ADD, 2, halves, 0);
}

lg_statement lg_unroller_health(const lg_unroller *f, int count, const lg_expr *results)
{
    lg_expr sum = sum_of(f->graph, count, results);
    return (lg_statement){larger(f, f->cancellation, absolute(f, lg_scale(f->graph, 1e-150, sum))),
                          lg_place_in(LG_BANK_HEALTH, LG_HEALTH_CANCELLATION), LG_STORE_ASSIGN};
}

/* Leaves in the vector the step that takes these errors out of the rows. */
static void solve_for_errors(const lg_unroller *f, const lg_expr *errors)
{
    int nv = f->system->velocities;
    for (int i = 0; i < f->structure->size; i++) {
        f->vector[i] = i < nv ? LG_ZERO : lg_neg(f->graph, errors[i - nv]);
    }
    lg_unroller_solve(f, f->vector);
}

static void normalize_rotations(const lg_unroller *f, lg_expr *y)
{
    lg_graph *g = f->graph;
    for (int k = 0; k < f->system->rotation_count; k++) {
        const int *index = f->system->rotations + (size_t)k * LG_ROTATION_SIZE;
        lg_expr square = LG_ZERO;
        for (int c = 0; c < 4; c++) {
            square = lg_add(g, square, lg_mul(g, y[index[c]], y[index[c]]));
        }
        lg_expr scale = lg_div(g, LG_ONE, lg_unary(g, LG_OP_SQRT, square));
        for (int c = 0; c < 4; c++) {
            y[index[c]] = lg_mul(g, scale, y[index[c]]);
        }
    }
}

void lg_unroller_project(const lg_unroller *f, lg_statements *program)
{
    lg_graph *g = f->graph;
    int nq = f->system->positions, nv = f->system->velocities, rows = f->structure->pattern.rows;
    lg_expr *y = f->displacement;
    solve_for_errors(f, f->residuals);
    substitute(nq, y, LG_VELOCITY,
               (substitution){f, lg_place_in(LG_BANK_STATE, nq), nv, f->vector});
    for (int i = 0; i < nq; i++) {
        y[i] = lg_add(g, f->state[i], y[i]);
    }
    normalize_rotations(f, y);
    substitute(2 * rows, f->residuals, LG_POSITION,
               (substitution){f, lg_place_in(LG_BANK_STATE, 0), nq, y});
    solve_for_errors(f, f->residuals + rows);
    for (int j = 0; j < nv; j++) {
        y[nq + j] = lg_add(g, f->state[nq + j], f->vector[j]);
    }
    lg_expr excess = LG_ZERO;
    for (int r = 0; r < rows; r++) {
        lg_expr error = absolute(f, lg_mul(g, f->mask[r], f->residuals[r]));
        excess = larger(f, excess, lg_sub(g, error, f->rounding[r]));
    }
    lg_statement health = lg_unroller_health(f, nv, y + nq);
    lg_statements_assign(g, program, lg_place_in(LG_BANK_OUT, 0), nq + nv, y);
    lg_statements_assign(g, program, health.place, 2, (lg_expr[]){health.value, excess});
}

/* ---- A system's own programs ---- */

static void unroll_acceleration(lg_deriver *deriver, const lg_unroller *f, lg_expr *x,
                                lg_expr *rate)
{
    const lg_system *system = f->system;
    lg_graph *g = f->graph;
    lg_statements *program = &deriver->pending[LG_PROGRAM_ACCELERATE];
    int nq = system->positions, nv = system->velocities, rows = system->row_count;
    for (int i = 0; i < nv + rows; i++) {
        x[i] = f->vector[i];
    }
    lg_unroller_solve(f, x);
    for (int r = 0; r < rows; r++) {
        lg_expr weight = system->rows[r].weighted
                             ? lg_deriver_input(deriver, LG_BANK_DATA, system->weight_offset + r)
                             : LG_ZERO;
        x[nv + r] = lg_neg(g, lg_add(g, x[nv + r], lg_mul(g, weight, f->vector[nv + r])));
    }
    lg_statements_sum(g, &deriver->pending[LG_PROGRAM_EQUATIONS], LG_BANK_RATE, rate);
    lg_statements_sum(g, &deriver->pending[LG_PROGRAM_STATE_RATES], LG_BANK_RATE, rate);
    for (int j = 0; j < nv; j++) {
        rate[nq + j] = x[j];
    }
    substitute(system->states, rate + nq + nv, LG_ACCELERATION,
               (substitution){f, lg_place_in(LG_BANK_RATE, nq), nv, x});
    substitute(system->states, rate + nq + nv, LG_MULTIPLIER,
               (substitution){f, lg_place_in(LG_BANK_MULTIPLIER, 0), rows, x + nv});
    lg_statement health = lg_unroller_health(f, nv + system->states, rate + nq);
    lg_statements_assign(g, program, lg_place_in(LG_BANK_RATE, 0), system->length, rate);
    lg_statements_assign(g, program, lg_place_in(LG_BANK_MULTIPLIER, 0), rows, x + nv);
    lg_statements_assign(g, program, health.place, 1, &health.value);
}

static void gather(lg_deriver *deriver, const lg_unroller *f)
{
    const lg_statements *pending = deriver->pending;
    for (int id = LG_PROGRAM_FIXED; id <= LG_PROGRAM_EQUATIONS; id++) {
        lg_statements_sum(f->graph, &pending[id], LG_BANK_MATRIX, f->matrix);
        lg_statements_sum(f->graph, &pending[id], LG_BANK_VECTOR, f->vector);
    }
    lg_statements_sum(f->graph, &pending[LG_PROGRAM_RESIDUALS], LG_BANK_RESIDUAL, f->residuals);
    lg_statements_sum(f->graph, &pending[LG_PROGRAM_DISPLACE], LG_BANK_OUT, f->displacement);
    for (int i = 0; i < f->system->length; i++) {
        f->state[i] = f->system->variables[i];
    }
    for (int r = 0; r < f->system->row_count; r++) {
        f->mask[r] = lg_deriver_input(deriver, LG_BANK_MASK, r);
        f->rounding[r] = lg_deriver_input(deriver, LG_BANK_ROUNDING, r);
    }
}

void lg_unroll(lg_deriver *deriver)
{
    lg_system *system = deriver->system;
    lg_pool pool = {0};
    lg_unroller f = {deriver->graph, system, system->structure, lg_system_locate,
                     .locator = system};
    lg_expr *x = LG_TAKE(&pool, lg_expr, system->structure->size);
    lg_expr *rate = LG_TAKE(&pool, lg_expr, system->length);
    if (lg_deriver_got(deriver, lg_unroller_init(&f, &pool))) {
        gather(deriver, &f);
        lg_unroller_load(&f);
        lg_unroller_factor(&f);
        unroll_acceleration(deriver, &f, x, rate);
        if (system->row_count > 0) {
            lg_unroller_project(&f, &deriver->pending[LG_PROGRAM_PROJECT]);
        }
    }
    lg_pool_clear(&pool);
}
