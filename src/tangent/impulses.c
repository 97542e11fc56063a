/* Jumps of the velocities, linearized. Each has the form
 *
 *     M (v+ - v-) = G' Lambda          rate(v+) + e rate(v-) = 0
 *
 * over the joints' rows and those of some contact points. The change of v+ - v- takes the place of
 * the acceleration among the unknowns. With no jump, that puts a direction on the constraints. */
#include "tangent/state.h"

#include "contact/state.h"
#include "dynamics/initial.h"
#include "dynamics/project.h"
#include "dynamics/switches.h"

/* The rows of simultaneous impacts may be dependent. This fraction of their mobility is added to
 * the diagonal, which gives the impulses of least norm; see linear/bundle.h. */
static const double SHIFT = 1e-8;
/* Restitutions that differ by less than this fraction are the same. */
static const double SAME = 1e-6;

/* The balance of momenta at the banks' state, for the jump in `change` and the joints' `impulses`.
 * The velocities that `omit` marks do not jump. */
static int add_momenta(const lg_assembly *a, const bool *omit)
{
    lg_directions *t = a->tangent;
    const lg_system *system = t->system;
    lg_local inertia;
    LG_TRY(lg_localize_with(t, &t->derivatives->inertia, LG_ROOM_FIRST, t->change, t->impulses,
                            &inertia));
    for (int i = 0; i < lg_directions_bank_unknowns(t); i++) {
        int j = i - system->positions;
        bool is_velocity = j >= 0 && j < system->velocities;
        if (is_velocity && !omit[j]) {
            lg_add_function(a, i, 1, inertia, j);
        } else if (i < system->length || i >= system->length + system->row_count) {
            lg_add_unknown(a, i, 1, i);
        }
    }
    return LG_OK;
}

/* A row's equation at some level. For positions, the unknown velocities are the step. */
static void add_row(lg_assembly a, int equation, lg_level level, lg_local e, int value, int rate)
{
    if (level == LG_POSITIONS && value != LG_NONE) {
        lg_assembly known = lg_assembly_of(a.tangent, a.entries);
        lg_add_function(&known, equation, 1, e, value);
    }
    a.lacks_known = level == LG_POSITIONS;
    lg_add_function(&a, equation, 1, e, rate);
}

/* The joints' rows, at the banks' state. `omit` is by unknown of the dynamics' solver. */
static int add_joints(const lg_assembly *a, lg_level level, const bool *omit, lg_local *rows)
{
    const lg_system *system = a->tangent->system;
    LG_TRY(lg_localize(a->tangent, &a->tangent->derivatives->rows, LG_ROOM_THIRD, rows));
    for (int r = 0; r < system->row_count; r++) {
        if (omit[system->velocities + r]) {
            lg_add_unknown(a, system->length + r, 1, system->length + r);
        } else {
            add_row(*a, system->length + r, level, *rows, r, system->row_count + r);
        }
    }
    return LG_OK;
}

static void add_jump(const lg_directions *t, lg_bundle x)
{
    lg_bundle jump = {t->jumps.solution.at, x.width};
    lg_add_multiple(t->system->velocities * x.width, lg_bundle_row(x, t->system->positions), 1,
                    lg_bundle_row(jump, t->system->positions));
}

/* ---- The constraints ---- */

static int add_lasting_point(const lg_assembly *a, lg_level level, lg_bearer b)
{
    lg_local rows;
    LG_TRY(lg_localize_site(a->tangent, b.site, LG_ROOM_FIRST, &rows));
    lg_clear(LG_SITE_ROWS, b.force);
    b.bound = 0;
    b.friction = level == LG_VELOCITIES ? b.friction : 0;
    lg_add_bearing(a, &b, rows);
    lg_add_sliding(a, &b, rows, NULL);
    for (int r = b.first; r < b.held; r++) {
        if (b.omitted[r]) {
            lg_add_unknown(a, b.unknown + r, 1, b.unknown + r);
        } else {
            add_row(*a, b.unknown + r, level, rows, r == 0 ? LG_OUT_GAP : LG_NONE,
                    lg_rate_function(a->tangent, b.site, r));
        }
    }
    return LG_OK;
}

static int solve_constraints(lg_directions *t, lg_level level, lg_bundle x, lg_local *rows)
{
    const lg_dynamics *d = &t->motion->dynamics;
    lg_assembly a = lg_assembly_begin(t, &t->jumps, lg_directions_bank_unknowns(t));
    lg_clear(t->system->length, t->change);
    lg_clear(t->system->multiplier_count, t->impulses);
    LG_TRY(add_momenta(&a, d->rows.solver->omit));
    a.velocities = LG_SUM;
    LG_TRY(add_joints(&a, level, d->rows.solver->omit, rows));
    if (d->rows.extra.count > 0) {
        LG_TRY(lg_localize_measures(t));
        LG_EACH_POINT (point, t->motion->contacts) {
            if (point->mode.state >= LG_STICK) {
                lg_point_evaluate(t->motion->contacts, point);
            }
        }
        for (lg_bearers walk = lg_bearers_begin(t); lg_bearers_next(t, &walk);) {
            t->jumps.size = walk.unknowns;
            LG_TRY(add_lasting_point(&a, level, walk.bearer));
        }
    }
    return lg_bundle_solve(&t->jumps, x);
}

/* The derivative of q / |q|. */
static void normalize_rotations(const lg_system *system, const double *y, lg_bundle x)
{
    for (int k = 0; k < system->rotation_count; k++) {
        const int *index = system->rotations + (size_t)k * LG_ROTATION_SIZE;
        double q[4] = {y[index[0]], y[index[1]], y[index[2]], y[index[3]]};
        double scale = 1 / lg_normalize(4, q);
        for (int l = 0; l < x.width; l++) {
            double along = 0;
            for (int c = 0; c < 4; c++) {
                along += q[c] * lg_bundle_row(x, index[c])[l];
            }
            for (int c = 0; c < 4; c++) {
                double *entry = lg_bundle_row(x, index[c]) + l;
                *entry = scale * (*entry - along * q[c]);
            }
        }
    }
}

int lg_constrain_positions(lg_directions *t, double time, const double *y, lg_bundle x)
{
    lg_dynamics *d = &t->motion->dynamics;
    lg_local rows;
    normalize_rotations(t->system, y, x);
    if (d->rows.solver->rows == 0) {
        return LG_OK;
    }
    lg_banks_look(&d->banks, time, y);
    LG_TRY(solve_constraints(t, LG_POSITIONS, x, &rows));
    lg_bundle step = {t->jumps.solution.at, x.width};
    t->terms.count = 0;
    for (int i = 0; i < t->system->positions; i++) { /* N times the step */
        lg_add_function(&(lg_assembly){t, &t->terms, 0, LG_UNKNOWN, true}, i, 1, rows,
                        2 * t->system->row_count + i);
    }
    for (const lg_entry *e = t->terms.at; e < t->terms.at + t->terms.count; e++) {
        lg_add_multiple(x.width, lg_bundle_row(x, e->row), e->value,
                        lg_bundle_row(step, e->column - t->known));
    }
    return t->terms.failed ? LG_NO_MEMORY : LG_OK;
}

int lg_constrain_velocities(lg_directions *t, double time, const double *y, lg_bundle x)
{
    lg_dynamics *d = &t->motion->dynamics;
    if (d->rows.solver->rows > 0) {
        lg_banks_look(&d->banks, time, y);
        LG_TRY(solve_constraints(t, LG_VELOCITIES, x, &(lg_local){0}));
        add_jump(t, x);
    }
    return LG_OK;
}

int lg_constrain_fully(lg_directions *t, double time, const double *y, lg_bundle x)
{
    LG_TRY(lg_constrain_positions(t, time, y, x));
    LG_TRY(lg_constrain_velocities(t, time, y, x));
    return lg_directions_slide(t, time, y, x);
}

/* This is a jump from rest, in which the given velocities are driven. */
int lg_solve_left_out(lg_directions *t, const bool *given)
{
    lg_motion *motion = t->motion;
    lg_dynamics *d = &motion->dynamics;
    int nq = t->system->positions, nv = t->system->velocities, rows = t->system->row_count;
    double *x = d->work.solution.at;
    LG_TRY(lg_initial_factor_left_out(d, motion->progress.t, motion->y, given));
    lg_dynamics_multiply(d, motion->y + nq, x);
    lg_clear(rows, x + nv);
    lg_saddle_solve(&d->rows.solver->saddle, x);
    lg_copy(t->system->length, t->change, motion->y);
    lg_copy(rows, t->impulses, x + nv);

    lg_assembly a = lg_assembly_begin(t, &t->jumps, lg_directions_bank_unknowns(t));
    for (int j = 0; j < nv; j++) {
        lg_add_place(&a, nq + j, -given[j], lg_place_in(LG_BANK_STATE, nq + j));
    }
    a.velocities = LG_UNKNOWN;
    LG_TRY(add_momenta(&a, given));
    LG_TRY(add_joints(&a, LG_VELOCITIES, d->work.omit.at, &(lg_local){0}));
    return lg_bundle_solve(&t->jumps, t->x);
}

/* ---- Jumps at a stop ---- */

/* Finds the jump and the joints' impulses under the impulse in `change`, and the state after. */
static int respond(lg_directions *t, bool meets_rows)
{
    lg_dynamics *d = &t->motion->dynamics;
    int nq = t->system->positions, nv = t->system->velocities;
    double *x = d->work.solution.at;
    LG_TRY(lg_dynamics_factor(d, &d->rows.joints, t->halt.t, t->halt.y));
    lg_banks_run(&d->banks, LG_PROGRAM_RESIDUALS);
    lg_copy(nv, x, t->change + nq);
    for (int r = 0; r < t->system->row_count; r++) {
        bool counts = meets_rows && !d->rows.joints.omit[nv + r];
        x[nv + r] = counts ? -lg_rows_error(&d->rows, LG_VELOCITIES, r) : 0;
    }
    lg_dynamics_solve(d, &d->rows.joints, x);
    lg_copy(nv, t->change + nq, x);
    lg_copy(t->system->row_count, t->impulses, x + nv);
    lg_copy(t->system->length, t->state, t->halt.y);
    lg_add_multiple(nv, t->state + nq, 1, x);
    return LG_OK;
}

/* Begins the equations of a jump from the halt's state to `state`. */
static int begin_jump(lg_directions *t, lg_assembly *a)
{
    lg_dynamics *d = &t->motion->dynamics;
    *a = lg_assembly_begin(t, &t->jumps, lg_directions_bank_unknowns(t));
    lg_banks_look(&d->banks, t->halt.t, t->halt.y);
    LG_TRY(add_momenta(a, d->rows.joints.omit));
    a->velocities = LG_SUM;
    lg_banks_look(&d->banks, t->halt.t, t->state);
    return add_joints(a, LG_VELOCITIES, d->rows.joints.omit, &(lg_local){0});
}

static int end_jump(lg_directions *t)
{
    LG_TRY(lg_bundle_solve(&t->jumps, t->halt.x));
    add_jump(t, t->halt.x);
    lg_copy(t->system->length, t->halt.y, t->state);
    return LG_OK;
}

int lg_follow_projection(lg_directions *t)
{
    lg_assembly a;
    normalize_rotations(t->system, t->halt.y, t->halt.x);
    lg_copy(t->system->positions, t->halt.y, t->motion->y);
    LG_TRY(lg_constrain_positions(t, t->halt.t, t->halt.y, t->halt.x));
    lg_clear(t->system->length, t->change);
    LG_TRY(respond(t, true));
    LG_TRY(begin_jump(t, &a));
    return end_jump(t);
}

static bool bears(const lg_blow *blow)
{
    return blow->point.force[0] > 0;
}

/* The fraction of its restitution with which a point has bounced; see contact/bounce.c. */
static double share_of(const lg_directions *t, const lg_blow *blow)
{
    const lg_contact_point *point = &blow->point;
    bool closes = t->motion->progress.direction * point->rate[0] <
                  -lg_point_noise(t->motion->contacts, point);
    return !blow->elastic || !closes ? 0
           : point->restitution == 0 ? 1
                                     : -blow->after[0] / (point->restitution * point->rate[0]);
}

static bool is_limited(const lg_directions *t, const lg_blow *blow)
{
    return bears(blow) && share_of(t, blow) > SAME && share_of(t, blow) < 1 - SAME;
}

static lg_bearer bearer_of(const lg_directions *t, const lg_blow *blow)
{
    const lg_contact_point *point = &blow->point;
    double direction = t->motion->progress.direction;
    lg_bearer b = {.site = point->mode.site,
                   .end = point->end,
                   .unknown = t->jumps.size,
                   .friction = point->friction,
                   .bound = point->friction * point->force[0]};
    for (int r = 0; r < b.end; r++) {
        b.force[r] = direction * point->force[r];
        b.omitted[r] = point->response.mobility[r] == 0;
    }
    for (int r = 1; r < b.end; r++) {
        b.along[r - 1] = blow->after[r];
    }
    double slip = lg_normalize(b.end - 1, b.along);
    bool slides = slip > lg_point_noise(t->motion->contacts, point) &&
                  lg_length(b.end - 1, point->force + 1) >= (1 - SAME) * b.bound;
    b.held = slides ? 1 : b.end;
    b.turning = slides ? 1 / slip : 0;
    return b;
}

/* The equations of one point's impulse P. Where the restitutions of its cluster were cut so that it
 * gains no energy, the common factor is the unknown `energy`, whose equation is that the sum of
 * P . (u- + u+) is zero, with the points' rates u. Otherwise `energy` is LG_NONE. */
static int add_blow(const lg_assembly *a, const lg_blow *blow, int energy, bool is_alone)
{
    lg_directions *t = a->tangent;
    lg_banks *banks = &t->motion->dynamics.banks;
    const lg_contact_point *point = &blow->point;
    const lg_assembly known = lg_assembly_of(t, a->entries);
    lg_bearer b = bearer_of(t, blow);
    lg_local before, after;
    t->jumps.size += b.end;
    lg_banks_look(banks, t->halt.t, t->halt.y);
    LG_TRY(lg_localize_site(t, b.site, LG_ROOM_FIRST, &before));
    lg_banks_look(banks, t->halt.t, t->state);
    LG_TRY(lg_localize_site(t, b.site, LG_ROOM_SECOND, &after));
    lg_add_bearing(&known, &b, before);
    lg_add_sliding(a, &b, after, NULL);
    for (int r = 0; r < b.end; r++) {
        int own = b.unknown + r, rate = lg_rate_function(t, b.site, r);
        if (r < b.held && b.omitted[r]) {
            lg_add_unknown(a, own, 1, own);
        } else if (r < b.held) {
            lg_add_function(a, own, 1, after, rate);
        }
        if (r < b.held && !(is_alone && b.held == 1)) {
            lg_entries_add(&t->jumps.shifts, own, t->known + own,
                           SHIFT * point->response.mobility[r]);
        }
        if (energy != LG_NONE) {
            lg_add_unknown(a, energy, point->rate[r] + blow->after[r], own);
            lg_add_function(&known, energy, b.force[r], before, rate);
            lg_add_function(a, energy, b.force[r], after, rate);
        }
    }
    double share = b.omitted[0] ? 0 : share_of(t, blow);
    int restitution = lg_restitution_index(t->motion->contacts->set, b.site.law);
    lg_add_function(&known, b.unknown, share * point->restitution, before,
                    lg_rate_function(t, b.site, 0));
    lg_add_place(a, b.unknown, share * point->rate[0], lg_place_in(LG_BANK_CONTACT, restitution));
    if (energy != LG_NONE && share > 0) {
        lg_add_unknown(a, b.unknown, point->restitution * point->rate[0], energy);
    }
    return LG_OK;
}

static int gather_impulses(lg_directions *t, int count, const lg_blow *blows)
{
    const lg_contact_set *set = t->motion->contacts->set;
    lg_clear(t->system->length, t->change);
    lg_banks_look(&t->motion->dynamics.banks, t->halt.t, t->halt.y);
    for (const lg_blow *blow = blows; blow < blows + count; blow++) {
        const lg_contact_point *point = &blow->point;
        lg_site site = point->mode.site;
        lg_local rows;
        if (point->first == 1 && lg_largest(point->end - 1, point->force + 1) > 0) {
            return lg_directions_refuse(t, t->halt.t, "the friction '%s' takes part in an impact",
                                        set->laws[site.law].part);
        }
        LG_TRY(lg_localize_site(t, site, LG_ROOM_FIRST, &rows));
        for (int k = 0; k < lg_site_kinematics(set, site)->width && bears(blow); k++) {
            int j = lg_site_column(set, site, k);
            for (int r = 0; r < point->end && j != LG_NONE; r++) {
                t->change[t->system->positions + j] +=
                    t->motion->progress.direction * point->force[r] *
                    rows.at[lg_rate_function(t, site, r) + 2 + k];
            }
        }
    }
    return LG_OK;
}

/* The blows of each cluster are neighbours in the list. */
int lg_follow_round(lg_directions *t, int count, const lg_blow *blows)
{
    lg_assembly a;
    LG_TRY(gather_impulses(t, count, blows));
    LG_TRY(respond(t, false));
    LG_TRY(begin_jump(t, &a));
    for (int first = 0, end = 0; first < count; first = end) {
        bool limited = false;
        for (; end < count && blows[end].cluster == blows[first].cluster; end++) {
            limited |= is_limited(t, &blows[end]);
        }
        int energy = limited ? t->jumps.size++ : LG_NONE;
        for (int k = first; k < end; k++) {
            LG_TRY(bears(&blows[k]) ? add_blow(&a, &blows[k], energy, end - first == 1) : LG_OK);
        }
    }
    return end_jump(t);
}

/* The equations of dynamics/refraction.h. The unknown `mu` has that of the energy. */
static int add_crossing(lg_assembly *a, int mu, bool has_normal)
{
    lg_directions *t = a->tangent;
    const lg_refraction *r = &t->motion->refraction;
    const lg_normal *normal = &t->system->switches.at[r->leader].rate;
    const lg_assembly known = lg_assembly_of(t, a->entries);
    lg_dynamics *d = &t->motion->dynamics;
    int nq = t->system->positions, nv = t->system->velocities;
    lg_local old, now, phi;
    LG_TRY(lg_localize(t, &t->derivatives->lagrangian, LG_ROOM_SECOND, &now));
    LG_TRY(lg_localize(t, &t->derivatives->switches[r->leader].rate, LG_ROOM_THIRD, &phi));
    lg_banks_look(&d->banks, t->halt.t, t->halt.y);
    lg_copy(t->system->switches.count, lg_held(d), r->before);
    int status = lg_localize(t, &t->derivatives->lagrangian, LG_ROOM_FIRST, &old);
    lg_copy(t->system->switches.count, lg_held(d), r->after);
    LG_TRY(status);
    for (int j = 0; j < nv; j++) {
        lg_add_function(a, nq + j, 1, now, j);
        lg_add_function(&known, nq + j, -1, old, j);
        if (has_normal) {
            lg_add_unknown(a, mu, old.at[j], nq + j);
            lg_add_function(&known, mu, t->state[nq + j] - t->halt.y[nq + j], old, j);
        }
    }
    lg_add_unknown(a, mu, has_normal ? phi.at[LG_NORMAL_VALUE] : 1, mu);
    if (!has_normal) {
        return LG_OK;
    }
    lg_add_function(&known, mu, 1, old, nv + LG_ALL_TERMS);
    lg_add_function(a, mu, -1, now, nv + LG_ALL_TERMS);
    lg_add_function(a, mu, r->normal_impulse, phi, LG_NORMAL_VALUE);
    for (int k = normal->first_moving; k < normal->entries.count; k++) {
        int i = normal->entries.at[k];
        if (i < nq + nv) {
            lg_add_unknown(a, i, -phi.at[LG_NORMAL_PARTIALS + k], mu);
            lg_add_function(a, i, -r->normal_impulse, phi, LG_NORMAL_PARTIALS + k);
        }
    }
    return LG_OK;
}

int lg_follow_refraction(lg_directions *t)
{
    const lg_system *system = t->system;
    const lg_refraction *r = &t->motion->refraction;
    const lg_switch *known = &system->switches.at[r->leader];
    lg_dynamics *d = &t->motion->dynamics;
    if (known->role == LG_IN_INERTIA && system->has_nonholonomic_rows && r->normal_impulse != 0) {
        return lg_directions_refuse(t, t->halt.t, "'%s' jumps in a model that rolls or is steered",
                                    known->part);
    }
    lg_copy(system->length, t->halt.y, t->motion->y);
    lg_copy(system->length, t->state, r->y);
    lg_clear(system->length, t->change);
    for (int k = 0; k < system->row_count; k++) {
        t->impulses[k] = t->motion->progress.direction * r->impulses[k];
    }
    lg_assembly a;
    LG_TRY(begin_jump(t, &a));
    for (lg_entry *e = a.entries->at; e < a.entries->at + a.entries->count; e++) {
        int j = e->row - system->positions, k = e->column - t->known - system->positions;
        if (j >= 0 && j < system->velocities && k >= 0 && k < system->velocities) {
            e->value = 0; /* the momenta take the place of M */
        }
    }
    lg_banks_look(&d->banks, t->halt.t, t->state);
    LG_TRY(add_crossing(&a, t->jumps.size++, known->rate.output.tape != NULL));
    return end_jump(t);
}
