/* The equations of motion, linearized in the present modes:
 *
 *     dq/dt - N v     M dv/dt - f - G' lambda     ds/dt - r     G dv/dt - gamma     force - its law
 *
 * These are the equations of dynamics/linearization.h, but a motion's derivatives need them in
 * another form. That one is derived with the model, on request. This one comes from the programs of
 * a run that may be long over (slopes.h). It has the derivative by time. It keeps M dv/dt - G'
 * lambda apart from the forces, and each contact force as an unknown, so that impulses.c can write
 * a jump with the same terms. And where rows are redundant, it follows the least-norm multipliers
 * that a run reports, where the other holds those of the dropped rows. */
#include "tangent/state.h"

#include "contact/state.h"
#include "dynamics/switches.h"

/* Adds the change of G w for a site's row. w is laid out as dy/dt, and its change is unknown. */
static void add_product(const lg_assembly *a, int equation, double factor, lg_site site,
                        lg_local rows, int r, const double *w)
{
    const lg_contact_set *set = a->tangent->motion->contacts->set;
    int gradient = lg_rate_function(a->tangent, site, r) + 2;
    for (int k = 0; k < lg_site_kinematics(set, site)->width; k++) {
        int j = lg_site_column(set, site, k), i = set->system->positions + j;
        if (j != LG_NONE) {
            lg_add_unknown(a, equation, factor * rows.at[gradient + k], i);
            lg_add_function(a, equation, factor * w[i], rows, gradient + k);
        }
    }
}

static void add_held_row(const lg_assembly *a, const lg_bearer *b, lg_local rows, int r)
{
    int own = b->unknown + r;
    if (b->omitted[r]) {
        lg_add_unknown(a, own, 1, own);
        return;
    }
    add_product(a, own, 1, b->site, rows, r, a->tangent->motion->dynamics.banks.rate);
    lg_add_function(a, own, -1, rows, lg_rate_function(a->tangent, b->site, r) + 1);
}

static int add_point(const lg_assembly *a, const lg_bearer *b)
{
    lg_directions *t = a->tangent;
    const lg_law *law = &t->motion->contacts->set->laws[b->site.law];
    lg_local rows, limit;
    LG_TRY(lg_localize_site(t, b->site, LG_ROOM_FIRST, &rows));
    LG_TRY(lg_localize(t, &t->derivatives->laws[b->site.law].limit, LG_ROOM_SECOND, &limit));
    lg_add_bearing(a, b, rows);
    lg_add_sliding(a, b, rows, &limit);
    for (int r = b->first; r < b->held; r++) {
        add_held_row(a, b, rows, r);
    }
    for (int k = 0; k < law->force_count; k++) {
        lg_add_unknown(a, t->system->length + law->forces[k], -1, b->unknown + b->first + k);
    }
    const lg_contact_set *set = t->motion->contacts->set;
    for (int k = 0; law->has_loads && k < lg_site_kinematics(set, b->site)->width; k++) {
        int load = lg_load_index(set, b->site.law, lg_site_column(set, b->site, k));
        if (load != LG_NONE) {
            lg_add_share(a, t->system->length + load, -1, b, rows, k);
        }
    }
    return LG_OK;
}

void lg_add_late_load(const lg_assembly *a, int equation, double factor, int slot)
{
    lg_directions *t = a->tangent;
    const lg_system *system = t->system;
    const lg_contacts *contacts = t->motion->contacts;
    lg_contact_load load = system->model->contact_loads.at[slot];
    for (lg_bearers walk = lg_bearers_begin(t); lg_bearers_next(t, &walk);) {
        lg_bearer b = walk.bearer;
        for (int k = 0; k < lg_site_kinematics(contacts->set, b.site)->width; k++) {
            int j = lg_site_column(contacts->set, b.site, k);
            if (j == LG_NONE || system->variables[system->positions + j] != load.velocity ||
                lg_point_law(contacts, walk.point)->part != load.part) {
                continue;
            }
            lg_local rows;
            if (lg_localize_site(t, b.site, LG_ROOM_SECOND, &rows) != LG_OK) {
                a->entries->failed = true;
                return;
            }
            lg_add_share(a, equation, factor, &b, rows, k);
        }
    }
}

/* ---- Redundant rows ----
 *
 * The least-norm multipliers are lambda = G w, where M w = G' mu over the rows that are kept. A
 * second copy of the unknowns, `copy`, holds w and mu. Its equations for kept rows, and the first
 * copy's for dropped ones, are lambda - G w = 0. */

/* Puts w in `spread` and mu after it. */
static int find_spread(lg_directions *t)
{
    lg_dynamics *d = &t->motion->dynamics;
    const lg_system *system = t->system;
    int n = system->length, nv = system->velocities, rows = d->rows.solver->rows;
    LG_NEED_MEMORY(d->error, LG_RESERVE(t->spread, (long long)n + rows));
    LG_TRY(lg_dynamics_factor(d, d->rows.solver, d->banks.data[LG_DATA_TIME],
                              d->banks.at[LG_BANK_STATE]));
    double *x = d->work.solution.at, *next = x + nv + system->row_count;
    lg_clear(nv, x);
    lg_copy(system->row_count, x + nv, d->banks.multipliers);
    for (int k = 0; d->rows.extra.react && k < t->motion->contacts->points.list.count; k++) {
        const lg_contact_point *point = &t->motion->contacts->points.list.at[k];
        for (int r = point->first; r < lg_point_held_end(point); r++) {
            *next++ = point->force[r];
        }
        if (point->mode.preloaded) {
            return lg_directions_refuse(t, d->banks.data[LG_DATA_TIME],
                                        "the forces of '%s' are not determined",
                                        lg_point_law(t->motion->contacts, point)->part);
        }
    }
    lg_dynamics_solve(d, d->rows.solver, x);
    lg_clear(n, t->spread.at);
    lg_copy(nv, t->spread.at + system->positions, x);
    lg_copy(rows, t->spread.at + n, x + nv);
    return LG_OK;
}

/* The equation, in the copy's count, that a row's lambda - G w goes to. It adds lambda. */
static int begin_spread_row(const lg_assembly *a, const lg_assembly *copy, int own, bool omitted)
{
    lg_add_unknown(copy, own, 1, omitted ? own : a->base - copy->base + own);
    return omitted ? a->base - copy->base + own : own;
}

static int spread_joints(const lg_assembly *a, const lg_assembly *copy)
{
    lg_directions *t = a->tangent;
    const lg_row_set *rows = &t->motion->dynamics.rows;
    int n = t->system->length, nq = t->system->positions, nv = t->system->velocities;
    double *w = t->spread.at, *mu = w + n;
    lg_local inertia, rates;
    LG_TRY(lg_localize_with(t, &t->derivatives->inertia, LG_ROOM_FIRST, w, mu, &inertia));
    LG_TRY(lg_localize_with(t, &t->derivatives->row_rates, LG_ROOM_SECOND, w, mu, &rates));
    for (int i = 0; i < lg_directions_bank_unknowns(t); i++) {
        int r = i - n;
        if (i >= nq && i < nq + nv) {
            lg_add_function(copy, i, 1, inertia, i - nq);
        } else if (r >= 0 && r < t->system->row_count && lg_rows_enabled(rows, r)) {
            lg_add_function(copy, begin_spread_row(a, copy, i, rows->solver->omit[nv + r]), -1,
                            rates, r);
        } else {
            lg_add_unknown(copy, i, 1, i);
        }
    }
    return LG_OK;
}

static int spread_point(const lg_assembly *a, const lg_assembly *copy, lg_bearer b,
                        const double *mu)
{
    lg_local rows;
    LG_TRY(lg_localize_site(a->tangent, b.site, LG_ROOM_FIRST, &rows));
    for (int r = b.first; r < b.end; r++) {
        int own = b.unknown + r;
        b.force[r] = r < b.held ? mu[r - b.first] : 0;
        if (r < b.held) {
            add_product(copy, begin_spread_row(a, copy, own, b.omitted[r]), -1, b.site, rows, r,
                        a->tangent->spread.at);
        } else {
            lg_add_unknown(copy, own, 1, own);
        }
    }
    lg_add_bearing(copy, &b, rows);
    return LG_OK;
}

/* `size` is that of the first copy. */
static int spread(const lg_assembly *a, int size)
{
    lg_directions *t = a->tangent;
    lg_assembly copy = *a;
    copy.base += size;
    LG_TRY(find_spread(t));
    LG_TRY(spread_joints(a, &copy));
    for (lg_bearers walk = lg_bearers_begin(t); lg_bearers_next(t, &walk);) {
        int first_row = walk.row - (walk.bearer.held - walk.bearer.first);
        LG_TRY(spread_point(a, &copy, walk.bearer, t->spread.at + t->system->length + first_row));
    }
    return LG_OK;
}

/* ---- All of them ---- */

int lg_add_equations(const lg_assembly *a, int *size)
{
    lg_directions *t = a->tangent;
    const lg_system *system = t->system;
    const lg_solver *solver = t->motion->dynamics.rows.solver;
    int n = system->length, nq = system->positions;
    bool reads_reactions = system->reads_reactions || t->reads_reactions;
    lg_local inertia, forces;
    LG_TRY(lg_localize(t, &t->derivatives->inertia, LG_ROOM_FIRST, &inertia));
    LG_TRY(lg_localize(t, &t->derivatives->forces, LG_ROOM_SECOND, &forces));
    *size = lg_directions_bank_unknowns(t);
    for (int i = 0; i < *size; i++) {
        bool is_velocity = i >= nq && i < nq + system->velocities;
        bool is_row =
            i >= n && i < n + system->row_count && !solver->omit[system->velocities + i - n];
        if (is_velocity) {
            lg_add_function(a, i, 1, inertia, i - nq);
        } else if (!is_row) {
            lg_add_unknown(a, i, 1, i);
        }
        if (i < n || is_row) {
            lg_add_function(a, i, 1, forces, i);
        }
    }
    LG_TRY(t->motion->dynamics.rows.extra.react ? lg_localize_measures(t) : LG_OK);
    for (lg_bearers walk = lg_bearers_begin(t); lg_bearers_next(t, &walk);) {
        const lg_bearer *b = &walk.bearer;
        /* The heading of a slip that is about to stop is no better than its rounding. */
        t->carrier.blur =
            lg_larger(fabs(b->turning) * walk.point->mode.speed * DBL_EPSILON, t->carrier.blur);
        reads_reactions |=
            b->held < b->end &&
            (b->friction > 0 || lg_point_shares_impacts(t->motion->contacts, walk.point));
        *size = walk.unknowns;
        LG_TRY(add_point(a, b));
    }
    if (reads_reactions && solver->redundant > 0) {
        LG_TRY(spread(a, *size));
        *size *= 2;
    }
    return LG_OK;
}

/* ---- Solving and reading ---- */

static bool are_finite(const lg_entries *entries)
{
    double sum = 0;
    for (int k = 0; k < entries->count; k++) {
        sum += entries->at[k].value;
    }
    return isfinite(sum);
}

/* A held branch may be undefined just beyond its switch; see lg_dynamics_solve_held. */
int lg_directions_linearize(lg_directions *t, double time, const double *y)
{
    lg_dynamics *d = &t->motion->dynamics;
    int switches = t->system->switches.count;
    if (d->sliding.count > 0) {
        return lg_linearize_sliding(t, time, y);
    }
    LG_TRY(d->rows.extra.react ? lg_dynamics_solve_held(d, time, y, d->banks.rate, true)
                               : lg_dynamics_reactions(d, time, y));
    lg_assembly a = lg_assembly_begin(t, &t->rates, 0);
    LG_TRY(lg_add_equations(&a, &t->rates.size));
    if (switches == 0 || are_finite(a.entries)) {
        return LG_OK;
    }
    LG_NEED_MEMORY(d->error, LG_RESERVE(t->corners, switches));
    lg_copy(switches, t->corners.at, lg_held(d));
    lg_banks_hold_switches(&d->banks);
    a = lg_assembly_begin(t, &t->rates, 0);
    int status = lg_add_equations(&a, &t->rates.size);
    lg_copy(switches, lg_held(d), t->corners.at);
    return status;
}

int lg_directions_solve(lg_directions *t, double time, const double *y, lg_bundle x)
{
    LG_TRY(lg_directions_linearize(t, time, y));
    return lg_bundle_solve(&t->rates, x);
}

int lg_directions_sum(lg_directions *t, lg_bundle x, double *sums, double *sizes)
{
    lg_bundle solution = {t->rates.solution.at, x.width};
    LG_NEED_MEMORY(&t->motion->error, !t->terms.failed);
    lg_clear(x.width, sums);
    for (int l = 0; sizes && l < x.width; l++) {
        sizes[l] = 0;
    }
    for (const lg_entry *e = t->terms.at; e < t->terms.at + t->terms.count; e++) {
        const double *row = e->column < t->known ? lg_bundle_row(x, e->column)
                                                 : lg_bundle_row(solution, e->column - t->known);
        lg_bundle_add(x.width, sums, e->value, row);
        for (int l = 0; sizes && isfinite(e->value) && l < x.width; l++) {
            sizes[l] += fabs(e->value * row[l]);
        }
    }
    return LG_OK;
}

static lg_assembly begin_terms(lg_directions *t)
{
    t->terms.count = 0;
    return lg_assembly_of(t, &t->terms);
}

int lg_directions_apply(lg_directions *t, lg_local expansion, int function, lg_bundle x,
                        double *sums, double *sizes)
{
    lg_assembly a = begin_terms(t);
    lg_add_function(&a, 0, 1, expansion, function);
    return lg_directions_sum(t, x, sums, sizes);
}

static bool reads_bank(const lg_slopes *slopes, int function, int bank)
{
    bool reads = false;
    for (int k = slopes->start[function]; k < slopes->start[function + 1]; k++) {
        reads |= lg_place_bank(slopes->by[k]) == bank;
    }
    return reads;
}

int lg_directions_differentiate(lg_directions *t, const lg_slopes *slopes, int function,
                                double time, const double *y, lg_bundle x, double *sums,
                                double *sizes)
{
    lg_dynamics *d = &t->motion->dynamics;
    bool blends = d->sliding.count > 0 && (slopes->output.depends & LG_HELD);
    bool reads_loads = reads_bank(slopes, function, LG_BANK_LOAD);
    bool reads_reactions = reads_loads || reads_bank(slopes, function, LG_BANK_MULTIPLIER);
    if (reads_loads && d->sliding.count > 0) {
        return LG_FAIL(d->error, LG_INVALID,
                       "the motion slides along a switch, where a contact's load has a derivative "
                       "only if it is asked for before the run; call force_on or torque_on first");
    }
    lg_assembly a = begin_terms(t);
    lg_banks_look(&d->banks, time, y);
    if (blends || reads_reactions || reads_bank(slopes, function, LG_BANK_RATE)) {
        t->reads_reactions = reads_reactions;
        int status = lg_directions_solve(t, time, y, x);
        t->reads_reactions = false;
        LG_TRY(status);
    }
    LG_TRY(lg_motion_show_loads(t->motion, &slopes->output));
    if (blends) {
        LG_TRY(lg_add_blend(&a, slopes, function, time));
        return lg_directions_sum(t, x, sums, sizes);
    }
    lg_local e;
    LG_TRY(lg_localize(t, slopes, LG_ROOM_FIRST, &e));
    return lg_directions_apply(t, e, function, x, sums, sizes);
}
