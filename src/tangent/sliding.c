/* The linearized equations along switches that the motion slides on. Each corner has a copy of
 * those of equations.c, and the blend of dynamics/sliding.h joins the copies. The unknowns are
 * those of the blend, then the shares, and then those of each corner. */
#include "tangent/state.h"

#include "dynamics/corners.h"

static double weight_of(const lg_corners *c, int corner)
{
    double rest = 1;
    for (int k = 0; k < c->count; k++) {
        rest -= c->shares[k];
    }
    return corner == LG_ALL_LOW ? rest : c->shares[corner];
}

/* dy/dt and the multipliers at a corner; and after the last, the held values and the blend. */
static double *corner_result(const lg_directions *t, int corner)
{
    return t->corners.at + (size_t)(corner + 1) * (size_t)lg_directions_bank_unknowns(t);
}

static double *kept_held(const lg_directions *t)
{
    return corner_result(t, t->motion->dynamics.sliding.count + 1);
}

static void take_corner(lg_directions *t, double time, int corner)
{
    lg_dynamics *d = &t->motion->dynamics;
    lg_copy(t->system->switches.count, kept_held(t), lg_held(d));
    lg_banks_look(&d->banks, time, lg_corners_state(d, corner));
    lg_corners_take(d, corner);
}

static void leave_corner(lg_directions *t)
{
    lg_copy(t->system->switches.count, lg_held(&t->motion->dynamics), kept_held(t));
}

static void keep_result(const lg_directions *t, double *result)
{
    const lg_banks *banks = &t->motion->dynamics.banks;
    lg_copy(t->system->length, result, banks->rate);
    lg_copy(t->system->multiplier_count, result + t->system->length, banks->multipliers);
}

static int add_corner(lg_assembly a, double time, int corner)
{
    lg_directions *t = a.tangent;
    lg_dynamics *d = &t->motion->dynamics;
    int size = 0;
    for (int i = 0; i < lg_directions_bank_unknowns(t); i++) {
        lg_add_unknown(&a, i, -weight_of(d->sliding.corners, corner), t->rates.size + i);
    }
    a.base = t->rates.size;
    take_corner(t, time, corner);
    int status = lg_dynamics_solve_held(d, time, lg_corners_state(d, corner), d->banks.rate, true);
    keep_result(t, corner_result(t, corner));
    status = status == LG_OK ? lg_add_equations(&a, &size) : status;
    leave_corner(t);
    t->rates.size += size;
    return status;
}

static int expand_surface(lg_directions *t, int k, const lg_normal **normal, lg_local *psi)
{
    int leader = t->motion->dynamics.sliding.surfaces[k].leader;
    const lg_switch *known = &t->system->switches.at[leader];
    const lg_switch_slopes *slopes = &t->derivatives->switches[leader];
    *normal = lg_sliding_normal(known);
    return lg_localize(t, *normal == &known->level ? &slopes->level : &slopes->rate, LG_ROOM_FIRST,
                       psi);
}

/* A share keeps d psi/dt at zero. */
static int add_surface(const lg_assembly *a, int k)
{
    lg_directions *t = a->tangent;
    const lg_sliding *sliding = &t->motion->dynamics.sliding;
    const double *blend = corner_result(t, sliding->count);
    int own = lg_directions_bank_unknowns(t) + k;
    const lg_normal *normal;
    lg_local psi;
    for (int i = 0; i < lg_directions_bank_unknowns(t); i++) {
        lg_add_unknown(a, i, corner_result(t, LG_ALL_LOW)[i] - corner_result(t, k)[i], own);
    }
    if (!sliding->pivots[k]) {
        lg_add_unknown(a, own, 1, own);
        return LG_OK;
    }
    LG_TRY(expand_surface(t, k, &normal, &psi));
    lg_add_function(a, own, 1, psi, LG_NORMAL_BY_TIME);
    for (int i = 0; i < normal->entries.count; i++) {
        lg_add_unknown(a, own, psi.at[LG_NORMAL_PARTIALS + i], normal->entries.at[i]);
        lg_add_function(a, own, blend[normal->entries.at[i]], psi, LG_NORMAL_PARTIALS + i);
    }
    return LG_OK;
}

int lg_linearize_sliding(lg_directions *t, double time, const double *y)
{
    lg_dynamics *d = &t->motion->dynamics;
    int m = d->sliding.count, width = lg_directions_bank_unknowns(t);
    lg_assembly a = lg_assembly_begin(t, &t->rates, width + m);
    LG_NEED_MEMORY(d->error, LG_RESERVE(t->corners, (m + 2LL) * width + t->system->switches.count));
    LG_TRY(lg_sliding_derivative(d, time, y, d->banks.rate, true));
    double *blend = corner_result(t, m);
    keep_result(t, blend);
    for (int i = 0; i < width; i++) {
        lg_add_unknown(&a, i, 1, i);
    }
    for (int corner = LG_ALL_LOW; corner < m; corner++) {
        LG_TRY(add_corner(a, time, corner));
    }
    lg_banks_look(&d->banks, time, y);
    lg_copy(t->system->length, d->banks.rate, blend);
    lg_copy(t->system->multiplier_count, d->banks.multipliers, blend + t->system->length);
    for (int k = 0; k < m; k++) {
        LG_TRY(add_surface(&a, k));
    }
    return LG_OK;
}

/* A direction is put back on the surfaces by impulses of the switches' own forces. */
int lg_directions_slide(lg_directions *t, double time, const double *y, lg_bundle x)
{
    const lg_sliding *sliding = &t->motion->dynamics.sliding;
    int m = sliding->count, nq = t->system->positions;
    if (m == 0) {
        return LG_OK;
    }
    LG_TRY(lg_linearize_sliding(t, time, y));
    const double *low = corner_result(t, LG_ALL_LOW);
    lg_assembly a = lg_assembly_begin(t, &t->jumps, m);
    for (int k = 0; k < m; k++) {
        const lg_normal *normal;
        lg_local psi;
        LG_TRY(expand_surface(t, k, &normal, &psi));
        lg_slope slope = {normal, psi.at};
        lg_add_function(&a, k, sliding->pivots[k], psi, LG_NORMAL_VALUE);
        for (int i = 0; i < m; i++) {
            double push = lg_slope_dot(slope, normal->first_moving, corner_result(t, i)) -
                          lg_slope_dot(slope, normal->first_moving, low);
            lg_add_unknown(&a, k, sliding->pivots[k] ? push : i == k, i);
        }
    }
    LG_TRY(lg_bundle_solve(&t->jumps, x));
    for (int k = 0; k < m; k++) {
        for (int i = nq; i < t->system->length; i++) {
            lg_add_multiple(x.width, lg_bundle_row(x, i), corner_result(t, k)[i] - low[i],
                            t->jumps.solution.at + (size_t)k * x.width);
        }
    }
    return LG_OK;
}

int lg_add_blend(const lg_assembly *a, const lg_slopes *slopes, int function, double time)
{
    lg_directions *t = a->tangent;
    const lg_corners *c = t->motion->dynamics.sliding.corners;
    double low = 0;
    for (int corner = LG_ALL_LOW; corner < c->count; corner++) {
        lg_local e;
        take_corner(t, time, corner);
        int status = lg_localize(t, slopes, LG_ROOM_FIRST, &e);
        leave_corner(t);
        LG_TRY(status);
        lg_add_function(a, 0, weight_of(c, corner), e, function);
        if (corner == LG_ALL_LOW) {
            low = e.at[function];
        } else {
            lg_add_unknown(a, 0, e.at[function] - low, lg_directions_bank_unknowns(t) + corner);
        }
    }
    return LG_OK;
}
