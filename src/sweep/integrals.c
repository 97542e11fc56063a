#include "sweep/integrals.h"

#include "integrate/path.h"
#include "run/quadrature.h"

/* One measure's reducers, while their members are on board. */
typedef struct lane_integral {
    lg_lane_set inside; /* the lanes that are within the measure's window */
    lg_lane_flag is_inside[LG_MOST_LANES];
    long long trusted[LG_MOST_LANES];
    double sum[LG_MOST_LANES], covered[LG_MOST_LANES], largest[LG_MOST_LANES];
    lg_rule_result step; /* of the present step */
} lane_integral;

static bool suits_lanes(const lg_job *job, int k)
{
    const lg_sweep_measure *measure = &job->table->measures[k];
    return measure->kind == LG_MEASURE_REDUCED && !lg_is_extreme(measure->reduction) &&
           job->signals[k].is_tame &&
           !(job->signals[k].value.depends & (LG_SOLVED | LG_OPAQUE | LG_SENSITIVITY));
}

bool lg_measures_suit_lanes(const lg_job *job)
{
    bool all = true;
    for (int k = 0; k < job->table->measure_count; k++) {
        all &= job->table->measures[k].kind != LG_MEASURE_REDUCED || suits_lanes(job, k);
    }
    return all;
}

bool lg_lane_integrals_init(lg_lane_integrals *integrals, const lg_job *job,
                            lg_sweep_member *members)
{
    *integrals = (lg_lane_integrals){.job = job, .members = members};
    size_t scratch = 0;
    for (int k = 0; k < job->table->measure_count; k++) {
        size_t own = suits_lanes(job, k) ? (size_t)lg_tape_scratch(job->signals[k].value.tape) : 0;
        scratch = own > scratch ? own : scratch;
    }
    integrals->measures = LG_TAKE(&integrals->pool, lane_integral, job->table->measure_count);
    integrals->registers = lg_pool_take(
        &integrals->pool, scratch, sizeof(double) * LG_MOST_RULE_POINTS * (size_t)job->lane_width);
    return !integrals->pool.failed;
}

/* Whether the motion has reached a time. */
static bool has_reached(const lg_progress *progress, double time)
{
    return (progress->t - time) * progress->direction >= 0;
}

/* A member may cruise up to the start of a window, and within one once its reducer has a value. */
static double find_horizon(void *self, int l)
{
    const lg_lane_integrals *integrals = self;
    const lg_sweep_member *member = &integrals->members[l];
    const lg_progress *progress = &member->motion.progress;
    double horizon = progress->end;
    for (int k = 0; integrals->job->reduces && k < integrals->job->table->measure_count; k++) {
        const lg_reducer *reducer = &member->gathered[k].reducer;
        if (integrals->job->table->measures[k].kind == LG_MEASURE_REDUCED &&
            !has_reached(progress, reducer->to)) {
            bool goes_on = suits_lanes(integrals->job, k) && !isnan(reducer->best_time);
            double limit = goes_on ? reducer->to : reducer->from;
            horizon = (limit - horizon) * progress->direction < 0 ? limit : horizon;
        }
    }
    return horizon;
}

static void board(void *self, int l)
{
    const lg_lane_integrals *integrals = self;
    const lg_sweep_member *member = &integrals->members[l];
    const lg_progress *progress = &member->motion.progress;
    for (int k = 0; k < integrals->job->table->measure_count; k++) {
        const lg_reducer *reducer = &member->gathered[k].reducer;
        lane_integral *own = &integrals->measures[k];
        if (suits_lanes(integrals->job, k) && has_reached(progress, reducer->from) &&
            !has_reached(progress, reducer->to)) {
            own->inside |= 1U << l;
            own->is_inside[l] = true;
            own->trusted[l] = reducer->trusted;
            own->sum[l] = reducer->sum;
            own->covered[l] = reducer->covered;
            own->largest[l] = reducer->largest;
        }
    }
}

static void leave(void *self, int l)
{
    const lg_lane_integrals *integrals = self;
    for (int k = 0; k < integrals->job->table->measure_count; k++) {
        lg_reducer *reducer = &integrals->members[l].gathered[k].reducer;
        lane_integral *own = &integrals->measures[k];
        if (own->is_inside[l]) {
            own->inside &= ~(1U << l);
            own->is_inside[l] = false;
            reducer->trusted = own->trusted[l];
            reducer->sum = own->sum[l];
            reducer->covered = own->covered[l];
            reducer->largest = own->largest[l];
        }
    }
}

/* One input of a tape at each point of a rule, as run/comb.c reads it. */
LG_INLINE void load_input(size_t width, const lg_cruise *cruise, lg_place place, int count,
                          const double *places, double *restrict values)
{
    const lg_lane_step *step = cruise->step;
    double c[LG_PATH_TERMS * LG_MOST_LANES];
    bool is_state = lg_place_bank(place) == LG_BANK_STATE;
    if (is_state) {
        cruise->method->path(step, lg_place_index(place), c);
    }
    const double *fixed =
        step->banks[LG_BANK_DATA] + (is_state ? 0 : (size_t)lg_place_index(place) * width);
    for (int p = 0; p < count; p++, values += width) {
        double s = places[p];
        if (is_state) {
            LG_FOR_LANES (l, width) {
                values[l] = lg_path_polynomial(c + l, width, s);
            }
        } else if (lg_place_index(place) == LG_DATA_TIME) {
            LG_FOR_LANES (l, width) {
                values[l] = step->h[l] * s + step->t[l];
            }
        } else {
            lg_copy((int)width, values, fixed);
        }
    }
}

LG_INLINE void apply_rule(size_t width, const lg_lane_integrals *integrals, const lg_cruise *cruise,
                          int k, const lg_rule *rule, lg_rule_result *result)
{
    const lg_job *job = integrals->job;
    const lg_output *output = &job->signals[k].value;
    int count = lg_rule_size(rule), size = count * (int)width;
    double places[LG_MOST_RULE_POINTS];
    for (int p = 0; p < count; p++) {
        places[p] = lg_rule_place(rule, p, 0, 1);
    }
    for (int i = lg_tape_input_count(output->tape) - 1; i >= 0; i--) {
        load_input(width, cruise, output->places[i], count, places,
                   integrals->registers + i * size);
    }
    const double *values = lg_tape_run_wide(output->tape, size, integrals->registers);
    const double *largest = integrals->measures[k].largest;
    if (job->table->measures[k].reduction == LG_REDUCE_RMS) {
        lg_rule_apply(rule, width, values, true, job->setup.tolerance, largest, result);
    } else {
        lg_rule_apply(rule, width, values, false, job->setup.tolerance, largest, result);
    }
}

/* Tries the rules in turn for a measure's lanes that move. `stays` loses those that none serves. */
LG_INLINE void integrate(size_t width, const lg_lane_integrals *integrals, const lg_cruise *cruise,
                         int k, const lg_lane_flag *moves, lg_lane_flag *stays)
{
    lane_integral *own = &integrals->measures[k];
    lg_lane_flag is_open[LG_MOST_LANES];
    apply_rule(width, integrals, cruise, k, &lg_rules[0], &own->step);
    LG_FOR_LANES (l, width) {
        is_open[l] = own->is_inside[l] & moves[l] & (own->step.is_accurate[l] ^ 1);
    }
    for (int r = 1; r < LG_RULE_COUNT && lg_lane_set_of(width, is_open); r++) {
        lg_rule_result next;
        apply_rule(width, integrals, cruise, k, &lg_rules[r], &next);
        lg_lanes_take(width, 1, own->step.mean, next.mean, is_open);
        lg_lanes_take(width, 1, own->step.largest, next.largest, is_open);
        LG_FOR_LANES (l, width) {
            is_open[l] &= next.is_accurate[l] ^ 1;
        }
    }
    lg_lane_flag has_rows = integrals->job->setup.plan->system->row_count > 0;
    LG_FOR_LANES (l, width) {
        lg_lane_flag is_due = has_rows & own->is_inside[l] & moves[l] & (own->trusted[l] <= 0);
        stays[l] &= (is_open[l] | is_due) ^ 1;
    }
}

/* Adds the step to the integrals of the lanes that keep it. Both values of each choice are loaded
 * first, so that the loop becomes vector code. */
LG_INLINE void keep(size_t width, lane_integral *own, const double *h, const lg_lane_flag *moves,
                    const lg_lane_flag *stays)
{
    LG_FOR_LANES (l, width) {
        lg_lane_flag counts = moves[l] & stays[l];
        double sum = own->sum[l] + own->step.mean[l] * fabs(h[l]), old_sum = own->sum[l];
        double covered = own->covered[l] + fabs(h[l]), old_covered = own->covered[l];
        double largest = own->step.largest[l], old_largest = own->largest[l];
        own->sum[l] = counts ? sum : old_sum;
        own->covered[l] = counts ? covered : old_covered;
        own->largest[l] = counts ? largest : old_largest;
        own->trusted[l] -= counts;
    }
}

LG_INLINE void integrate_in_lanes(size_t width, const lg_lane_integrals *integrals,
                                  lg_cruise *cruise, const lg_lane_flag *moves, lg_lane_flag *stays)
{
    int count = integrals->job->table->measure_count;
    for (int k = 0; k < count; k++) {
        if (integrals->measures[k].inside) {
            integrate(width, integrals, cruise, k, moves, stays);
        }
    }
    for (int k = 0; k < count; k++) {
        if (integrals->measures[k].inside) {
            keep(width, &integrals->measures[k], cruise->step->h, moves, stays);
        }
    }
}

LG_LANE_VECTORIZED static void integrate_lanes(const lg_lane_integrals *integrals,
                                               lg_cruise *cruise, const lg_lane_flag *moves,
                                               lg_lane_flag *stays)
{
    LG_AT_WIDTH(integrate_in_lanes, cruise->step->width, integrals, cruise, moves, stays);
}

static void take_step(void *self, lg_cruise *cruise, const lg_lane_flag *moves, lg_lane_flag *stays)
{
    const lg_lane_integrals *integrals = self;
    lg_lane_set inside = 0;
    for (int k = 0; k < integrals->job->table->measure_count; k++) {
        inside |= integrals->measures[k].inside;
    }
    if (inside) {
        lg_cruise_interpolate(cruise, moves, stays);
        integrate_lanes(integrals, cruise, moves, stays);
    }
}

lg_lane_listener lg_lane_integrals_listener(lg_lane_integrals *integrals)
{
    return (lg_lane_listener){integrals, find_horizon, board, leave,
                              integrals->job->reduces ? take_step : NULL};
}
