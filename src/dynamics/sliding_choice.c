/* Which surfaces the motion slides along after a stop.
 *
 * The candidates are those that it was on, and those that it has just crossed and is pushed back
 * to. Their shares solve a box problem: each is inside [0, 1] with d psi/dt = 0, or is at the bound
 * on whose side the motion leaves. */
#include "dynamics/corners.h"

#include "linear/vector.h"

/* A state is on a surface within so many allowed errors: as it arrives, and once it has slid. */
static const double ARRIVING = 10, STAYING = 1e3;
/* The sweeps of the box problem end when no share changes by more than this. */
static const double SETTLED = 1e-14;
enum { MOST_SWEEPS = 100000 };
/* A share within this of 0 or 1 is at that bound. Likewise d psi/dt counts as zero if so small a
 * change of the share would cancel it. */
static const double BALANCED = 1e-12;
/* The effects of several switches must add up, to within ADDITIVE times their size plus NOISE
 * times the largest rate. */
static const double ADDITIVE = 1e-6, NOISE = 1e-10;
/* Marks a candidate while the surfaces are being listed. */
enum { CANDIDATE = -3 };

typedef struct choice {
    lg_dynamics *d;
    double t, *y;
    const lg_sliding_limits *limits;
} choice;

static const lg_switch *switch_at(const choice *c, int k)
{
    return &c->d->system->switches.at[k];
}

static bool is_rest(const choice *c, int k)
{
    return lg_sliding_normal(switch_at(c, k)) == &switch_at(c, k)->rate;
}

static lg_slope read_slope(const choice *c, int k, int place)
{
    return lg_slope_read(&c->d->banks, lg_sliding_normal(switch_at(c, k)),
                         c->d->sliding.numbers[place]);
}

static bool is_near(const choice *c, int k, double errors)
{
    return lg_switch_is_near(c->d, k, c->limits->allowed, errors);
}

static bool stays(const choice *c, int k)
{
    lg_slope slope = read_slope(c, k, 0);
    double speed = fabs(slope.at[LG_NORMAL_VALUE]);
    return is_near(c, k, STAYING) &&
           (!is_rest(c, k) || speed <= STAYING * lg_slope_weigh(slope, 0, c->limits->allowed));
}

/* A surface that depends on those that the motion is sliding along has no push, only its rounding.
 * For a switch on positions, the swing beyond the surface must also be too small or quick to see.
 */
static bool is_pushed_back(const choice *c, int k)
{
    const lg_dynamics *d = c->d;
    lg_slope slope = read_slope(c, k, 0);
    double held = lg_held(d)[k], speed = fabs(slope.at[LG_NORMAL_VALUE]);
    double push = lg_slope_dot(slope, 0, d->banks.rate) + slope.at[LG_NORMAL_BY_TIME];
    double side = switch_at(c, k)->op == LG_OP_SIGN ? held : held - d->sliding.roles[k].seen;
    if (!is_near(c, k, ARRIVING) &&
        (is_rest(c, k) || lg_switch_clearance(&c->d->banks, k) > fabs(push) * c->limits->instant)) {
        return false;
    }
    if (!is_rest(c, k)) {
        return push * d->sliding.direction * side <= 0 || d->sliding.count > 0;
    }
    return push * side <= 0 &&
           (speed * speed <= 2 * fabs(push) * lg_switch_reach(c->d, k, c->limits->allowed) ||
            2 * speed <= fabs(push) * c->limits->step);
}

static bool has_flipped(const lg_dynamics *d, int k)
{
    const lg_sliding_role *role = &d->sliding.roles[k];
    return role->surface == LG_NONE && role->seen != lg_held(d)[k] &&
           lg_sliding_normal(&d->system->switches.at[k]);
}

bool lg_sliding_is_undecided(const lg_dynamics *dynamics)
{
    bool undecided = dynamics->sliding.count > 0;
    for (int k = 0; k < dynamics->system->switches.count; k++) {
        undecided |= dynamics->sliding.roles[k].seen != lg_held(dynamics)[k];
    }
    return undecided;
}

/* Leaves each switch a candidate or nothing, and no surface. */
static int mark_candidates(const choice *c)
{
    lg_dynamics *d = c->d;
    int count = d->system->switches.count;
    bool any_flipped = false;
    for (int k = 0; k < count; k++) {
        any_flipped |= has_flipped(d, k);
    }
    int status = any_flipped ? lg_dynamics_derivative(d, c->t, c->y, d->banks.rate) : LG_OK;
    lg_banks_look(&d->banks, c->t, c->y);
    for (int k = 0; k < count && status >= 0; k++) {
        lg_sliding_role *role = &d->sliding.roles[k];
        bool is_candidate = role->surface >= 0
                                ? stays(c, k)
                                : status == LG_OK && has_flipped(d, k) && is_pushed_back(c, k);
        role->surface = is_candidate ? CANDIDATE : LG_NONE;
    }
    d->sliding.count = 0;
    return status < 0 ? status : LG_OK;
}

static void join(const choice *c, int k, int surface, int alignment)
{
    lg_op op = switch_at(c, k)->op;
    double high = op == LG_OP_FLOOR ? lg_switch_stair(&c->d->banks, k) : 1,
           low = op == LG_OP_SIGN ? -1 : high - 1;
    lg_sliding_role *role = &c->d->sliding.roles[k];
    role->low = alignment > 0 ? low : high;
    role->high = alignment > 0 ? high : low;
    role->surface = surface;
}

static bool joins_surface(const choice *c, int k, lg_slope slope)
{
    const lg_sliding *sliding = &c->d->sliding;
    for (int s = 0; s < sliding->count; s++) {
        int leader = sliding->surfaces[s].leader;
        int alignment = is_rest(c, k) == is_rest(c, leader)
                            ? lg_slope_alignment(slope, read_slope(c, leader, 1))
                            : 0;
        if (alignment != 0) {
            join(c, k, s, alignment);
            return true;
        }
    }
    return false;
}

static int list_surfaces(const choice *c)
{
    lg_sliding *sliding = &c->d->sliding;
    int count = c->d->system->switches.count;
    for (int k = 0; k < count; k++) {
        if (sliding->roles[k].surface != CANDIDATE) {
            continue;
        }
        lg_slope slope = read_slope(c, k, 0);
        sliding->roles[k].surface = LG_NONE;
        if (joins_surface(c, k, slope)) {
            continue;
        }
        if (sliding->count == LG_MOST_SURFACES) {
            return LG_FAIL(c->d->error, LG_FAILED,
                           "the motion slides along more than %d switches at once; for dry "
                           "friction use m:friction",
                           LG_MOST_SURFACES);
        }
        bool is_stair = switch_at(c, k)->op == LG_OP_FLOOR && !is_rest(c, k);
        sliding->surfaces[sliding->count] =
            (lg_surface){.level = is_stair ? lg_switch_stair(&c->d->banks, k) : 0, .leader = k};
        join(c, k, sliding->count++, 1);
    }
    /* Other switches on those surfaces go with them, as ifelse(-v, ...) does with sign(v). */
    for (int k = 0; k < count && sliding->count > 0; k++) {
        if (sliding->roles[k].surface == LG_NONE && lg_sliding_normal(switch_at(c, k)) &&
            is_near(c, k, STAYING)) {
            joins_surface(c, k, read_slope(c, k, 0));
        }
    }
    return LG_OK;
}

static void mark_followers(lg_dynamics *d)
{
    const lg_system *system = d->system;
    for (int k = 0; k < system->switches.count; k++) {
        const lg_output *margin = &system->switches.at[k].signal.value;
        lg_sliding_role *role = &d->sliding.roles[k];
        role->surface = role->surface < 0 ? LG_NONE : role->surface;
        for (int i = 0; i < lg_tape_input_count(margin->tape) && role->surface == LG_NONE; i++) {
            int inner = margin->places[i] - lg_place_in(LG_BANK_DATA, system->held_offset);
            if (inner >= 0 && inner < k && d->sliding.roles[inner].surface != LG_NONE) {
                role->surface = LG_FOLLOWER;
            }
        }
    }
}

static double rate_of(const lg_corners *corners, int k)
{
    const double *row = lg_corners_row(corners, k);
    return row[corners->count + LG_DRIVE] - lg_dot(corners->count, row, corners->shares);
}

static bool attracts(const lg_corners *corners, int k)
{
    return corners->diagonal[k] > corners->noise[k];
}

/* Projected Gauss-Seidel. A surface that does not attract is left on the side that it is on. */
static void solve_box(lg_dynamics *d)
{
    lg_corners *corners = d->sliding.corners;
    for (int k = 0; k < corners->count; k++) {
        int leader = d->sliding.surfaces[k].leader;
        const lg_sliding_role *role = &d->sliding.roles[leader];
        corners->shares[k] = attracts(corners, k)
                                 ? 0.5
                                 : (lg_held(d)[leader] - role->low) / (role->high - role->low);
    }
    double change = INFINITY;
    for (int sweep = 0; sweep < MOST_SWEEPS && change > SETTLED; sweep++) {
        change = 0;
        for (int k = 0; k < corners->count; k++) {
            if (attracts(corners, k)) {
                double share =
                    corners->shares[k] + rate_of(corners, k) / lg_corners_row(corners, k)[k];
                share = lg_smaller(lg_larger(share, 0), 1);
                change = lg_larger(fabs(share - corners->shares[k]), change);
                corners->shares[k] = share;
            }
        }
    }
}

/* Keeps the surfaces whose rate is zero, and marks them in `pivots`. Of those that depend on each
 * other, the ones at their bounds are pinned first, for the others have room to follow the load. */
static void sort_surfaces(lg_dynamics *d)
{
    lg_sliding *sliding = &d->sliding;
    lg_corners *corners = sliding->corners;
    int m = corners->count;
    bool holds[LG_MOST_SURFACES], has_room[LG_MOST_SURFACES];
    for (int k = 0; k < m; k++) {
        double share = sliding->surfaces[k].share = corners->shares[k];
        has_room[k] = attracts(corners, k) && share > BALANCED && share < 1 - BALANCED;
        holds[k] = has_room[k] || (attracts(corners, k) &&
                                   fabs(rate_of(corners, k)) <=
                                       corners->noise[k] + BALANCED * corners->diagonal[k]);
    }
    lg_eliminate(m, m + LG_SIDES, corners->system, has_room, corners->diagonal);
    for (int k = 0; k < m; k++) {
        sliding->pivots[k] = holds[k] && !has_room[k];
    }
    lg_eliminate(m, m + LG_SIDES, corners->system, sliding->pivots, corners->diagonal);
    for (int k = 0; k < m; k++) {
        sliding->surfaces[k].pinned = !has_room[k] && !sliding->pivots[k];
        sliding->pivots[k] = holds[k];
    }
}

/* A branch may be undefined on its surface, so a motion that leaves one starts from its corner.
 * Where the slope vanishes that move can be any length, and is not made if it misses. */
static void step_aside(const choice *c, int s)
{
    const lg_surface *surface = &c->d->sliding.surfaces[s];
    lg_slope slope = read_slope(c, surface->leader, 0);
    double side = 2 * surface->share - 1, offset = lg_corners_offset(slope);
    double lack = offset - side * (slope.at[LG_NORMAL_VALUE] - surface->level);
    if (fabs(side) != 1 || !(lack > 0) || is_rest(c, surface->leader)) {
        return;
    }
    int length = c->d->system->length;
    double *aside = lg_corners_spare(c->d);
    lg_copy(length, aside, c->y);
    lg_slope_shift(slope, side * lack, aside);
    lg_banks_look(&c->d->banks, c->t, aside);
    if (fabs(lg_corners_drift(c->d, s) - side * offset) < lack) {
        lg_copy(length, c->y, aside);
    }
    lg_banks_look(&c->d->banks, c->t, c->y);
}

/* A switch in L keeps its branch, for only a crossing may change that. */
static void release_surfaces(const choice *c)
{
    lg_dynamics *d = c->d;
    lg_sliding *sliding = &d->sliding;
    int kept = 0;
    for (int s = 0; s < sliding->count; s++) {
        double share = sliding->surfaces[s].share;
        for (int k = 0; k < d->system->switches.count; k++) {
            lg_sliding_role *role = &sliding->roles[k];
            if (role->surface != s) {
                continue;
            }
            role->surface = sliding->pivots[s] ? kept : LG_NONE;
            if (k >= d->system->jump_switches && (share == 0 || share == 1)) {
                lg_held(d)[k] = share == 1 ? role->high : role->low;
            }
        }
        if (!sliding->pivots[s]) {
            step_aside(c, s);
        }
        sliding->surfaces[kept] = sliding->surfaces[s];
        kept += sliding->pivots[s];
    }
    sliding->count = kept;
    lg_corners_follow(d);
    mark_followers(d);
}

/* Refuses switches whose effects on dy/dt do not add up. The motion would then depend on how each
 * is smoothed. */
static int check_additive(const choice *c)
{
    lg_dynamics *d = c->d;
    const lg_corners *corners = d->sliding.corners;
    int attracting = 0;
    for (int k = 0; k < corners->count; k++) {
        attracting += attracts(corners, k);
    }
    if (attracting < 2) {
        return LG_OK;
    }
    LG_TRY(lg_corners_evaluate_far(d, c->t));
    const double *low = lg_corners_result(corners, LG_ALL_LOW),
                 *far = lg_corners_result(corners, corners->count);
    int length = d->system->length;
    double noise = NOISE * (lg_largest(length, low) + lg_largest(length, far));
    for (int i = d->system->positions; i < length; i++) {
        double error = far[i] - low[i], size = 0;
        for (int k = 0; k < corners->count; k++) {
            error -= lg_corners_result(corners, k)[i] - low[i];
            size += fabs(lg_corners_result(corners, k)[i] - low[i]);
        }
        if (fabs(error) > ADDITIVE * size + noise) {
            return LG_FAIL(
                d->error, LG_FAILED,
                "the motion slides along %d switches whose effects on %s do not add up, so it has "
                "no one limit; smooth them with lg.tanh, or for dry friction use m:friction",
                corners->count, lg_system_name_entry(d->system, i, &(lg_names){0}));
        }
    }
    return LG_OK;
}

static int choose(const choice *c)
{
    lg_dynamics *d = c->d;
    bool slid = d->sliding.count > 0;
    LG_TRY(mark_candidates(c));
    LG_TRY(list_surfaces(c));
    if (slid) { /* for the switches that have been left behind */
        lg_dynamics_hold_switches(d, c->t, c->y);
    }
    if (d->sliding.count == 0) {
        return LG_OK;
    }
    mark_followers(d);
    LG_TRY(lg_corners_evaluate(d, c->t, c->y, d->system->reads_reactions));
    LG_TRY(check_additive(c));
    solve_box(d);
    sort_surfaces(d);
    release_surfaces(c);
    return d->sliding.count > 0 ? lg_sliding_project(d, c->t, c->y, c->limits->longest) : LG_OK;
}

int lg_sliding_choose(lg_dynamics *d, double t, double *y, const lg_sliding_limits *limits)
{
    choice c = {.d = d, .t = t, .limits = limits};
    c.y = y;
    bool slid = d->sliding.count > 0;
    int status = choose(&c);
    if (status != LG_OK) {
        lg_sliding_reset(&d->sliding, d->system, lg_held(d));
    }
    for (int k = 0; k < d->system->switches.count; k++) {
        d->sliding.roles[k].seen = lg_held(d)[k];
    }
    if (slid || d->sliding.count > 0) {
        lg_equations_update(d, false);
    }
    d->epoch++;
    return status;
}
