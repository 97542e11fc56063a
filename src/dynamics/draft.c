#include "dynamics/draft.h"

#include "kernel/lift.h"

#include <stdlib.h>

/* Of the unknowns, and of the multiplications in the factorization and the least-norm solve. Longer
 * code is no quicker than the general solve's loops. */
enum { MOST_UNKNOWNS = 200, MOST_WORK = 12000 };

bool lg_draft_is_possible(const lg_dynamics *dynamics)
{
    const lg_solver *solver = dynamics->rows.solver;
    double sharing = (double)solver->redundant * solver->redundant * solver->rows;
    return solver->structure->size <= MOST_UNKNOWNS &&
           solver->structure->work + sharing <= MOST_WORK && dynamics->sliding.count == 0;
}

bool lg_draft_key(const lg_dynamics *dynamics, lg_doubles *key)
{
    const lg_solver *solver = dynamics->rows.solver;
    bool room = true;
    for (int r = 0; r < solver->rows; r++) {
        room = room &&
               LG_PUSH(*key, solver->omit[dynamics->system->velocities + r] + solver->dropped[r]);
    }
    return room;
}

static lg_kind kind_at(const lg_system *system, lg_place place)
{
    int i = lg_place_index(place);
    return lg_place_bank(place) != LG_BANK_STATE        ? LG_HELD
           : i < system->positions                      ? LG_POSITION
           : i < system->positions + system->velocities ? LG_VELOCITY
                                                        : LG_STATE;
}

void lg_draft_assume(lg_draft *draft, lg_place place, lg_expr value)
{
    int *known = lg_map_entry(&draft->values, (uint64_t)place);
    if (known) {
        *known = value;
    } else {
        lg_graph_no_memory(draft->graph);
    }
}

lg_expr lg_draft_read(void *self, lg_place place)
{
    lg_draft *draft = self;
    lg_graph *graph = draft->graph;
    lg_expr value = lg_map_find(&draft->values, (uint64_t)place);
    if (value != LG_NONE) {
        return value;
    }
    if (!LG_RESERVE(draft->places, graph->variables.count + 1)) {
        return lg_graph_no_memory(graph);
    }
    draft->places.at[graph->variables.count] = place;
    value = lg_graph_variable(graph, kind_at(draft->dynamics->system, place), "", LG_NONE);
    lg_draft_assume(draft, place, value);
    return value;
}

void lg_draft_store(lg_draft *draft, lg_place place, lg_expr value)
{
    lg_draft_assume(draft, place, value);
    lg_statements_assign(draft->graph, &draft->stores, place, 1, &value);
}

static void store_all(lg_draft *draft, int bank, int first, int count, const lg_expr *values)
{
    for (int i = 0; i < count; i++) {
        lg_draft_store(draft, lg_place_in(bank, first + i), values[i]);
    }
}

static lg_place locate(void *draft, lg_graph *graph, lg_expr variable)
{
    return ((const lg_draft *)draft)->places.at[graph->nodes.at[variable].variable];
}

/* Adds what one of the system's programs writes to the arrays that stand for its banks. */
static void run(lg_draft *draft, lg_program_id id, lg_expr *const banks[LG_BANK_COUNT])
{
    lg_statements outputs = {0};
    lg_program_lift(draft->dynamics->system->programs[id], draft->graph, lg_draft_read, draft,
                    &outputs);
    for (int bank = 0; bank < LG_BANK_COUNT; bank++) {
        if (banks[bank]) {
            lg_statements_sum(draft->graph, &outputs, bank, banks[bank]);
        }
    }
    free(outputs.at);
}

/* Makes a program of the stores so far. */
static lg_program *finish(lg_draft *draft)
{
    lg_graph *graph = draft->graph;
    if (graph->status != LG_OK) {
        return NULL;
    }
    lg_program *program = lg_program_new();
    if (!program) {
        lg_graph_no_memory(graph);
        return NULL;
    }
    lg_program_add(program, graph, draft->stores.count, draft->stores.at, locate, draft);
    lg_program_finish(program, graph);
    return program;
}

static lg_expr dot(lg_graph *g, int count, const lg_expr *a, const lg_expr *b)
{
    lg_expr sum = LG_ZERO;
    for (int i = 0; i < count; i++) {
        sum = lg_add(g, sum, lg_mul(g, a[i], b[i]));
    }
    return sum;
}

/* Multipliers that give no force, G' z = 0, orthogonal to each other. */
typedef struct null_basis {
    int count;
    lg_expr *vectors; /* each by unknown */
    lg_expr *weights; /* 1 / (z' z) */
} null_basis;

/* lambda = P lambda */
static void make_least_norm(const lg_draft *draft, const null_basis *basis, lg_expr *lambda)
{
    lg_graph *g = draft->graph;
    const lg_pattern *pattern = &draft->solve.structure->pattern;
    for (int k = 0; k < basis->count; k++) {
        const lg_expr *z = basis->vectors + k * draft->solve.structure->size + pattern->variables;
        lg_expr share = lg_mul(g, dot(g, pattern->rows, z, lambda), basis->weights[k]);
        for (int r = 0; r < pattern->rows; r++) {
            lambda[r] = lg_sub(g, lambda[r], lg_mul(g, share, z[r]));
        }
    }
}

/* Each dropped row gives one: itself, less the kept rows that make the same force. */
static void find_null_basis(const lg_draft *draft, null_basis *basis)
{
    lg_graph *g = draft->graph;
    const lg_unroller *f = &draft->solve;
    const lg_pattern *pattern = &f->structure->pattern;
    for (int r = 0; r < pattern->rows; r++) {
        if (!draft->dynamics->rows.solver->dropped[r]) {
            continue;
        }
        lg_expr *x = basis->vectors + basis->count * f->structure->size;
        lg_expr *z = x + pattern->variables;
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            x[pattern->row_column[p]] = lg_neg(g, f->matrix[pattern->mass_count + p]);
        }
        lg_unroller_solve(f, x);
        z[r] = LG_ONE;
        make_least_norm(draft, basis, z);
        basis->weights[basis->count++] = lg_div(g, LG_ONE, dot(g, pattern->rows, z, z));
    }
}

/* Adds B P to G'. P is symmetric, so its row r is what it makes of a unit multiplier there. */
static void add_proportional(const lg_draft *draft, const null_basis *basis, lg_expr *shares)
{
    lg_graph *g = draft->graph;
    int nv = draft->dynamics->system->velocities, rows = draft->dynamics->rows.solver->rows;
    for (int r = 0; r < rows; r++) {
        bool known = false;
        for (int j = 0; j < nv; j++) {
            lg_expr force = draft->proportional[r * nv + j];
            if (force != LG_ZERO && !known) {
                for (int s = 0; s < rows; s++) {
                    shares[s] = s == r ? LG_ONE : LG_ZERO;
                }
                make_least_norm(draft, basis, shares);
                known = true;
            }
            for (int s = 0; s < rows && force != LG_ZERO; s++) {
                lg_expr *entry = lg_unroller_entry(&draft->solve, j, nv + s);
                *entry = lg_add(g, *entry, lg_mul(g, force, shares[s]));
            }
        }
    }
}

/* As in lg_dynamics_solve. */
static void add_weights(lg_draft *draft, lg_expr *x)
{
    lg_graph *g = draft->graph;
    const lg_system *system = draft->dynamics->system;
    const lg_pattern *pattern = &system->structure->pattern;
    for (int r = 0; r < pattern->rows; r++) {
        if (!system->rows[r].weighted || !lg_rows_enabled(&draft->dynamics->rows, r)) {
            continue;
        }
        lg_expr weight = lg_draft_read(draft, lg_place_in(LG_BANK_DATA, system->weight_offset + r));
        lg_expr share = lg_mul(g, weight, x[system->velocities + r]);
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            lg_expr *force = &x[pattern->row_column[p]];
            *force =
                lg_add(g, *force, lg_mul(g, share, draft->solve.matrix[pattern->mass_count + p]));
        }
    }
}

/* The programs, while they are being made. */
typedef struct job {
    lg_draft draft;
    const lg_drafter *drafter;
    lg_unrolled *unrolled;
    null_basis basis;
    lg_expr *rate;   /* dy/dt */
    lg_expr *x;      /* by unknown */
    lg_expr *shares; /* by row */
} job;

/* Leaves the stores of `describe`, with which every program but the projection begins. */
static void describe_equations(job *j)
{
    lg_draft *draft = &j->draft;
    const lg_unroller *f = &draft->solve;
    const lg_system *system = f->system;
    int own = system->row_count, rows = f->structure->pattern.rows;
    lg_expr *banks[LG_BANK_COUNT] = {[LG_BANK_RATE] = j->rate,
                                     [LG_BANK_MATRIX] = f->matrix,
                                     [LG_BANK_VECTOR] = f->vector,
                                     [LG_BANK_RESIDUAL] = f->residuals};
    for (int i = 0; i < system->length; i++) {
        f->state[i] = lg_draft_read(draft, lg_place_in(LG_BANK_STATE, i));
    }
    for (int r = 0; r < rows; r++) {
        f->mask[r] = draft->dynamics->rows.solver->omit[system->velocities + r] ? LG_ZERO : LG_ONE;
        f->rounding[r] = lg_draft_read(draft, lg_place_in(LG_BANK_ROUNDING, r));
    }
    run(draft, LG_PROGRAM_FIXED, banks);
    run(draft, LG_PROGRAM_EQUATIONS, banks);
    run(draft, LG_PROGRAM_RESIDUALS, banks);
    for (int r = own - 1; r >= 0; r--) {
        f->residuals[rows + r] = f->residuals[own + r];
    }
    j->drafter->describe(j->drafter->self, draft);
}

static lg_program *draft_rows(lg_draft *draft)
{
    lg_graph *g = draft->graph;
    const lg_unroller *f = &draft->solve;
    const lg_structure *own = f->system->structure;
    int first = own->pattern.rows, count = f->structure->pattern.rows - first;
    int entries = lg_pattern_entries(&own->pattern);
    lg_statements *stores = &draft->stores;
    lg_statements_assign(g, stores, lg_place_in(LG_BANK_MATRIX, entries),
                         lg_pattern_entries(&f->structure->pattern) - entries, f->matrix + entries);
    lg_statements_assign(g, stores, lg_place_in(LG_BANK_VECTOR, own->size), count,
                         f->vector + own->size);
    lg_statements_assign(g, stores, lg_place_in(LG_BANK_OUT, 0), count, f->residuals + first);
    lg_statements_assign(g, stores, lg_place_in(LG_BANK_OUT, count), count,
                         f->residuals + 2 * first + count);
    lg_statements_assign(g, stores, lg_place_in(LG_BANK_OUT, 2 * count), count, draft->magnitudes);
    return finish(draft);
}

static void solve_for_accelerations(job *j, bool least_norm)
{
    lg_draft *draft = &j->draft;
    const lg_unroller *f = &draft->solve;
    int nv = f->system->velocities;
    for (int i = 0; i < f->structure->size; i++) {
        j->x[i] = f->vector[i];
        if (i < nv && j->unrolled->iterated) {
            j->x[i] = lg_add(f->graph, j->x[i], lg_draft_read(draft, lg_place_in(LG_BANK_OUT, i)));
        }
    }
    add_weights(draft, j->x);
    lg_unroller_solve(f, j->x);
    for (int i = nv; i < f->structure->size; i++) {
        j->x[i] = lg_neg(f->graph, j->x[i]);
    }
    if (least_norm) {
        make_least_norm(draft, &j->basis, j->x + nv);
    }
}

static lg_program *draft_acceleration(job *j, bool least_norm)
{
    lg_draft *draft = &j->draft;
    const lg_unroller *f = &draft->solve;
    const lg_system *system = f->system;
    int nq = system->positions, nv = system->velocities;
    solve_for_accelerations(j, least_norm);
    store_all(draft, LG_BANK_RATE, 0, nq, j->rate);
    store_all(draft, LG_BANK_RATE, nq, nv, j->x);
    store_all(draft, LG_BANK_MULTIPLIER, 0, system->row_count, j->x + nv);
    draft->multipliers = j->x + system->structure->size;
    j->drafter->conclude(j->drafter->self, draft);
    if (j->unrolled->iterated) {
        run(draft, LG_PROGRAM_COUPLED,
            (lg_expr *[LG_BANK_COUNT]){[LG_BANK_VECTOR] = draft->nonlinear});
        store_all(draft, LG_BANK_OUT, 0, nv, draft->nonlinear);
        store_all(draft, LG_BANK_VECTOR, 0, nv, f->vector);
    }
    for (int i = nq; i < system->length; i++) {
        j->rate[i] = i < nq + nv ? j->x[i - nq] : LG_ZERO;
    }
    run(draft, LG_PROGRAM_STATE_RATES, (lg_expr *[LG_BANK_COUNT]){[LG_BANK_RATE] = j->rate});
    store_all(draft, LG_BANK_RATE, nq + nv, system->states, j->rate + nq + nv);
    lg_statement health = lg_unroller_health(f, nv + system->states, j->rate + nq);
    lg_draft_store(draft, health.place, health.value);
    return finish(draft);
}

/* From the stores of draft_acceleration, most of which describe the contacts. */
static lg_program *draft_rates(lg_draft *draft)
{
    lg_statements *stores = &draft->stores;
    int kept = 0;
    for (int i = 0; i < stores->count; i++) {
        int bank = lg_place_bank(stores->at[i].place);
        if (bank == LG_BANK_RATE || bank == LG_BANK_HEALTH) {
            stores->at[kept++] = stores->at[i];
        }
    }
    stores->count = kept;
    return finish(draft);
}

static lg_program *draft_projection(lg_draft *draft)
{
    lg_unroller *f = &draft->solve;
    for (int j = 0; j < f->system->velocities; j++) {
        lg_draft_assume(draft, lg_place_in(LG_BANK_VECTOR, j), f->state[f->system->positions + j]);
    }
    run(draft, LG_PROGRAM_DISPLACE, (lg_expr *[LG_BANK_COUNT]){[LG_BANK_OUT] = f->displacement});
    lg_unroller_load(f);
    lg_unroller_factor(f);
    lg_unroller_project(f, &draft->stores);
    return finish(draft);
}

static void draft_all(job *j)
{
    lg_draft *draft = &j->draft;
    const lg_dynamics *d = draft->dynamics;
    lg_program **programs = j->unrolled->programs;
    bool least_norm = d->system->reads_reactions || d->rows.extra.coupled;
    describe_equations(j);
    int described = draft->stores.count;
    programs[LG_UNROLLED_ROWS] = draft_rows(draft);
    if (d->rows.solver->redundant > 0) {
        lg_unroller_load(&draft->solve);
        lg_unroller_factor(&draft->solve);
        find_null_basis(draft, &j->basis);
    }
    lg_unroller_load(&draft->solve);
    add_proportional(draft, &j->basis, j->shares);
    lg_unroller_factor(&draft->solve);
    draft->stores.count = described;
    programs[LG_UNROLLED_ACCELERATE] = draft_acceleration(j, least_norm);
    if (d->rows.solver->redundant > 0 && !least_norm) {
        draft->stores.count = described;
        programs[LG_UNROLLED_REACT] = draft_acceleration(j, true);
    }
    if (!j->unrolled->iterated) {
        programs[LG_UNROLLED_RATES] = draft_rates(draft);
    }
    draft->stores.count = 0;
    if (d->rows.solver->rows > 0) {
        programs[LG_UNROLLED_PROJECT] = draft_projection(draft);
    }
}

void lg_draft_programs(const lg_dynamics *dynamics, const lg_drafter *drafter,
                       lg_unrolled *unrolled)
{
    const lg_system *system = dynamics->system;
    const lg_solver *solver = dynamics->rows.solver;
    job j = {{dynamics, .graph = &unrolled->graph}, drafter, .unrolled = unrolled};
    lg_draft *draft = &j.draft;
    lg_pool *pool = &draft->pool;
    unrolled->iterated = drafter->iterated || system->has_coupled_forces;
    draft->solve = (lg_unroller){draft->graph, system, solver->structure, locate, .locator = draft};
    draft->magnitudes = LG_TAKE(pool, lg_expr, dynamics->rows.extra.count);
    draft->proportional = LG_TAKE(pool, lg_expr, solver->rows * system->velocities);
    draft->nonlinear = LG_TAKE(pool, lg_expr, system->velocities);
    j.basis.vectors = LG_TAKE(pool, lg_expr, solver->redundant * solver->structure->size);
    j.basis.weights = LG_TAKE(pool, lg_expr, solver->redundant);
    j.rate = LG_TAKE(pool, lg_expr, system->length);
    j.x = LG_TAKE(pool, lg_expr, solver->structure->size);
    j.shares = LG_TAKE(pool, lg_expr, solver->rows);
    if (lg_unroller_init(&draft->solve, pool)) {
        draft_all(&j);
    } else {
        lg_graph_no_memory(draft->graph);
    }
    free(draft->values.slots);
    free(draft->places.at);
    free(draft->stores.at);
    lg_pool_clear(pool);
}
