/* The solve of a small system, written out as expressions. Zeros and constants fold away as it
 * goes, so what remains is close to what one would reduce by hand. */
#include "derive/deriver.h"

#include "expr/walk.h"

typedef struct unroller {
    lg_deriver *deriver;
    lg_graph *graph;
    const lg_system *system;
    int size;
    lg_expr *lower;                    /* size by size, by pivots: K, then L */
    lg_expr *inverse;                  /* by pivot */
    lg_expr *gross;                    /* by pivot: its size before its terms cancel */
    lg_expr *mask;                     /* by row */
    lg_expr *x;                        /* by unknown */
    lg_expr *state, *rate, *residuals; /* a new y; dy/dt; as LG_BANK_RESIDUAL */
    lg_expr cancellation;
} unroller;

static lg_expr *entry(const unroller *f, int a, int b)
{
    return &f->lower[a > b ? a * f->size + b : b * f->size + a];
}

/* Sums the pending outputs of a program that go to one bank into `sums`. */
static void collect(const unroller *f, lg_program_id id, int bank, lg_expr *sums)
{
    const lg_statements *outputs = &f->deriver->pending[id];
    for (int i = 0; i < outputs->count; i++) {
        if (lg_place_bank(outputs->at[i].place) == bank) {
            lg_expr *sum = &sums[lg_place_index(outputs->at[i].place)];
            *sum = lg_add(f->graph, *sum, outputs->at[i].value);
        }
    }
}

static void load_matrix(const unroller *f, lg_expr *values)
{
    const lg_pattern *pattern = &f->system->structure->pattern;
    const int *position = f->system->structure->position;
    collect(f, LG_PROGRAM_FIXED, LG_BANK_MATRIX, values);
    collect(f, LG_PROGRAM_EQUATIONS, LG_BANK_MATRIX, values);
    for (int i = 0; i < pattern->mass_count; i++) {
        *entry(f, position[pattern->mass_row[i]], position[pattern->mass_column[i]]) = values[i];
    }
    for (int r = 0; r < pattern->rows; r++) {
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            *entry(f, position[pattern->variables + r], position[pattern->row_column[p]]) =
                values[pattern->mass_count + p];
        }
    }
    for (int k = 0; k < f->size; k++) {
        f->gross[k] = *entry(f, k, k);
    }
}

static lg_expr larger(const unroller *f, lg_expr a, lg_expr b)
{
    return lg_binary(f->graph, LG_OP_MAX, a, b);
}

static lg_expr absolute(const unroller *f, lg_expr a)
{
    return lg_unary(f->graph, LG_OP_ABS, a);
}

static int row_at(const unroller *f, int pivot)
{
    return f->system->structure->order[pivot] - f->system->velocities;
}

static void invert_pivot(unroller *f, int k)
{
    lg_graph *g = f->graph;
    lg_expr pivot = *entry(f, k, k), mask = row_at(f, k) >= 0 ? f->mask[row_at(f, k)] : LG_ONE;
    if (pivot == LG_ZERO) {
        f->cancellation = larger(f, f->cancellation, lg_scale(g, 1e300, mask));
        return;
    }
    f->inverse[k] = lg_select(g, mask, lg_div(g, LG_ONE, pivot), LG_ZERO);
    if (f->gross[k] != pivot) {
        f->cancellation =
            larger(f, f->cancellation, absolute(f, lg_mul(g, f->gross[k], f->inverse[k])));
    }
}

static void factor(unroller *f)
{
    lg_graph *g = f->graph;
    for (int k = 0; k < f->size; k++) {
        invert_pivot(f, k);
        for (int a = k + 1; a < f->size; a++) {
            lg_expr value = *entry(f, a, k), ratio = lg_mul(g, value, f->inverse[k]);
            if (ratio != LG_ZERO) {
                /* The square does not wait for the division, which shortens the chain of pivots. */
                lg_expr update = lg_mul(g, lg_mul(g, value, value), f->inverse[k]);
                *entry(f, a, a) = lg_sub(g, *entry(f, a, a), update);
                if ((row_at(f, a) >= 0) != (row_at(f, k) >= 0)) {
                    f->gross[a] = lg_sub(g, f->gross[a], update);
                }
            }
            for (int b = a + 1; b < f->size && ratio != LG_ZERO; b++) {
                *entry(f, b, a) = lg_sub(g, *entry(f, b, a), lg_mul(g, ratio, *entry(f, b, k)));
            }
            *entry(f, a, k) = ratio;
        }
    }
}

/* x = K^-1 x */
static void solve(const unroller *f)
{
    lg_graph *g = f->graph;
    const int *order = f->system->structure->order;
    for (int k = 0; k < f->size; k++) {
        for (int a = k + 1; a < f->size; a++) {
            f->x[order[a]] = lg_sub(g, f->x[order[a]], lg_mul(g, *entry(f, a, k), f->x[order[k]]));
        }
    }
    for (int k = f->size - 1; k >= 0; k--) {
        lg_expr sum = lg_mul(g, f->x[order[k]], f->inverse[k]);
        for (int a = f->size - 1; a > k; a--) {
            sum = lg_sub(g, sum, lg_mul(g, *entry(f, a, k), f->x[order[a]]));
        }
        f->x[order[k]] = sum;
    }
}

typedef struct substitution {
    const lg_system *system;
    int bank, first, end;  /* the variables placed there are replaced */
    const lg_expr *values; /* by index - first */
} substitution;

static lg_expr substituted(lg_graph *graph, void *context, lg_expr e)
{
    const substitution *s = context;
    if (!lg_variable_of(graph, e)) {
        return e;
    }
    lg_place place = lg_system_locate((void *)s->system, graph, e);
    int index = lg_place_index(place);
    return lg_place_bank(place) == s->bank && index >= s->first && index < s->end
               ? s->values[index - s->first]
               : e;
}

static void substitute(const unroller *f, int count, lg_expr *expressions, unsigned kinds,
                       substitution s)
{
    lg_rewrite(f->graph, count, expressions, kinds, substituted, &s);
}

/* The cancellation, or more if one of the results is not finite. */
static void emit_health(const unroller *f, lg_program_id id, int count, const lg_expr *results)
{
    lg_expr sum = LG_ZERO;
    for (int i = 0; i < count; i++) { /* unsimplified, or a flow would cancel its opposite */
        sum = sum == LG_ZERO || results[i] == LG_ZERO
                  ? lg_add(f->graph, sum, results[i])
                  : lg_graph_intern(f->graph, LG_OP_ADD, 2, (lg_expr[]){sum, results[i]}, 0);
    }
    lg_expr health = larger(f, f->cancellation, absolute(f, lg_scale(f->graph, 1e-150, sum)));
    lg_deriver_emit(f->deriver, id, health, LG_BANK_HEALTH, LG_HEALTH_CANCELLATION,
                    LG_STORE_ASSIGN);
}

static void emit_all(const unroller *f, lg_program_id id, int bank, int count,
                     const lg_expr *values)
{
    for (int i = 0; i < count; i++) {
        lg_deriver_emit(f->deriver, id, values[i], bank, i, LG_STORE_ASSIGN);
    }
}

static void unroll_acceleration(const unroller *f, lg_expr *gamma)
{
    const lg_system *system = f->system;
    int nq = system->positions, nv = system->velocities, rows = system->row_count;
    collect(f, LG_PROGRAM_FIXED, LG_BANK_VECTOR, f->x);
    collect(f, LG_PROGRAM_EQUATIONS, LG_BANK_VECTOR, f->x);
    for (int r = 0; r < rows; r++) {
        gamma[r] = f->x[nv + r];
    }
    solve(f);
    for (int r = 0; r < rows; r++) {
        lg_expr weight = system->rows[r].weighted
                             ? lg_deriver_input(f->deriver, LG_BANK_DATA, system->weight_offset + r)
                             : LG_ZERO;
        f->x[nv + r] =
            lg_neg(f->graph, lg_add(f->graph, f->x[nv + r], lg_mul(f->graph, weight, gamma[r])));
    }
    collect(f, LG_PROGRAM_EQUATIONS, LG_BANK_RATE, f->rate);
    collect(f, LG_PROGRAM_STATE_RATES, LG_BANK_RATE, f->rate);
    for (int j = 0; j < nv; j++) {
        f->rate[nq + j] = f->x[j];
    }
    substitute(f, system->states, f->rate + nq + nv, LG_ACCELERATION,
               (substitution){system, LG_BANK_RATE, nq, nq + nv, f->x});
    substitute(f, system->states, f->rate + nq + nv, LG_MULTIPLIER,
               (substitution){system, LG_BANK_MULTIPLIER, 0, rows, f->x + nv});
    emit_all(f, LG_PROGRAM_ACCELERATE, LG_BANK_RATE, system->length, f->rate);
    emit_all(f, LG_PROGRAM_ACCELERATE, LG_BANK_MULTIPLIER, rows, f->x + nv);
    emit_health(f, LG_PROGRAM_ACCELERATE, nv + system->states, f->rate + nq);
}

/* Leaves in x the step that takes these errors out of the rows. */
static void solve_for_errors(const unroller *f, const lg_expr *errors)
{
    int nv = f->system->velocities;
    for (int i = 0; i < f->size; i++) {
        f->x[i] = i < nv ? LG_ZERO : lg_neg(f->graph, errors[i - nv]);
    }
    solve(f);
}

static void normalize_rotations(const unroller *f)
{
    lg_graph *g = f->graph;
    for (int k = 0; k < f->system->rotation_count; k++) {
        const int *index = f->system->rotations + (size_t)k * LG_ROTATION_SIZE;
        lg_expr square = LG_ZERO;
        for (int c = 0; c < 4; c++) {
            square = lg_add(g, square, lg_mul(g, f->state[index[c]], f->state[index[c]]));
        }
        lg_expr scale = lg_div(g, LG_ONE, lg_unary(g, LG_OP_SQRT, square));
        for (int c = 0; c < 4; c++) {
            f->state[index[c]] = lg_mul(g, scale, f->state[index[c]]);
        }
    }
}

static void unroll_projection(const unroller *f)
{
    const lg_system *system = f->system;
    lg_graph *g = f->graph;
    int nq = system->positions, nv = system->velocities, rows = system->row_count;
    collect(f, LG_PROGRAM_RESIDUALS, LG_BANK_RESIDUAL, f->residuals);
    solve_for_errors(f, f->residuals);
    collect(f, LG_PROGRAM_DISPLACE, LG_BANK_OUT, f->state);
    substitute(f, nq, f->state, LG_VELOCITY,
               (substitution){system, LG_BANK_STATE, nq, nq + nv, f->x});
    for (int i = 0; i < nq; i++) {
        f->state[i] = lg_add(g, system->variables[i], f->state[i]);
    }
    normalize_rotations(f);
    substitute(f, 2 * rows, f->residuals, LG_POSITION,
               (substitution){system, LG_BANK_STATE, 0, nq, f->state});
    solve_for_errors(f, f->residuals + rows);
    for (int j = 0; j < nv; j++) {
        f->state[nq + j] = lg_add(g, system->variables[nq + j], f->x[j]);
    }
    lg_expr excess = LG_ZERO;
    for (int r = 0; r < rows; r++) {
        lg_expr error = absolute(f, lg_mul(g, f->mask[r], f->residuals[r]));
        excess =
            larger(f, excess, lg_sub(g, error, lg_deriver_input(f->deriver, LG_BANK_ROUNDING, r)));
    }
    emit_all(f, LG_PROGRAM_PROJECT, LG_BANK_OUT, nq + nv, f->state);
    emit_health(f, LG_PROGRAM_PROJECT, nv, f->state + nq);
    lg_deriver_emit(f->deriver, LG_PROGRAM_PROJECT, excess, LG_BANK_HEALTH, LG_HEALTH_EXCESS,
                    LG_STORE_ASSIGN);
}

void lg_unroll(lg_deriver *deriver)
{
    const lg_system *system = deriver->system;
    int size = system->structure->size, rows = system->row_count;
    lg_pool pool = {0}; /* zeroed, so every expression starts as LG_ZERO */
    unroller f = {.deriver = deriver,
                  .graph = deriver->graph,
                  .system = system,
                  .size = size,
                  .lower = LG_TAKE(&pool, lg_expr, (size_t)size * (size_t)size),
                  .inverse = LG_TAKE(&pool, lg_expr, size),
                  .gross = LG_TAKE(&pool, lg_expr, size),
                  .mask = LG_TAKE(&pool, lg_expr, rows),
                  .x = LG_TAKE(&pool, lg_expr, size),
                  .state = LG_TAKE(&pool, lg_expr, system->length),
                  .rate = LG_TAKE(&pool, lg_expr, system->length),
                  .residuals = LG_TAKE(&pool, lg_expr, 2 * rows),
                  .cancellation = LG_ONE};
    lg_expr *values = LG_TAKE(&pool, lg_expr, lg_pattern_entries(&system->structure->pattern));
    lg_expr *gamma = LG_TAKE(&pool, lg_expr, rows);
    if (lg_deriver_got(deriver, !pool.failed)) {
        for (int r = 0; r < rows; r++) {
            f.mask[r] = lg_deriver_input(deriver, LG_BANK_MASK, r);
        }
        load_matrix(&f, values);
        factor(&f);
        unroll_acceleration(&f, gamma);
        if (rows > 0) {
            unroll_projection(&f);
        }
    }
    lg_pool_clear(&pool);
}
