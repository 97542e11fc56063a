/* What a motion has stopped for, and how that is delayed. Where a function g of the state reaches
 * zero, the delay along a direction is minus its change of g, over dg/dt. */
#include "tangent/state.h"

#include "contact/state.h"

/* Delays agree within this fraction of their terms, and so many times the errors of a step. */
static const double AGREEING = 1e-7, ERRORS = 1e3;
/* Fractions of a step: crossings within the first are simultaneous, and g is read the second
 * earlier for its curvature. */
static const double TOGETHER = 1e-9, BEHIND = 1e-3;
/* A crossing is a graze if it turns back within so many tolerances of zero. */
static const double GRAZING = 100;
/* A bounce this far below a point's typical speed is among the last before it rests. Whenever it
 * comes, the same rest follows. */
static const double FAINT = 1e-3;

/* Notes why the stop has no one delay. That is a failure only if a delay turns out to be needed. */
static int doubt(lg_directions *t, const char *cause, int part)
{
    lg_error kept = t->motion->error;
    lg_directions_refuse(t, t->halt.t, cause, part);
    t->halt.doubt = t->motion->error;
    t->halt.is_in_doubt = true;
    t->motion->error = kept;
    return LG_OK;
}

static int doubt_grazing(lg_directions *t, int part)
{
    doubt(t, part == LG_NONE ? "the motion grazes a switch" : "the motion grazes '%s'", part);
    t->halt.doubt.is_grazing = true;
    return LG_OK;
}

/* Room for the delays of a new cause, or null. */
static double *add_cause(lg_directions *t, lg_cause cause)
{
    lg_halt *halt = &t->halt;
    bool room = LG_RESERVE(halt->delays, 2LL * t->count * (halt->causes.count + 1)) &&
                LG_PUSH(halt->causes, cause);
    return room ? halt->delays.at + 2 * (size_t)t->count * (halt->causes.count - 1) : NULL;
}

/* For the g whose terms have just been summed into `numbers` and `sizes`. */
static int add_crossing(lg_directions *t, lg_cause cause)
{
    int k = t->count;
    double rate = t->numbers[k], *delays = add_cause(t, cause), *doubts = delays + k;
    LG_NEED_MEMORY(&t->motion->error, delays);
    for (int l = 0; l < k; l++) {
        delays[l] = -t->numbers[l] / rate;
        doubts[l] = AGREEING * t->sizes[l] / fabs(rate);
    }
    for (const lg_entry *e = t->terms.at; e < t->terms.at + t->terms.count; e++) {
        if (e->column < t->system->length) {
            lg_add_multiple(k, doubts, ERRORS * fabs(e->value / rate),
                            t->carrier.allowed + (size_t)e->column * k);
        }
    }
    return LG_OK;
}

/* Whether that g only touches zero. `bend` is its second derivative by time. */
static bool grazes(const lg_directions *t, double rate, double bend)
{
    double h = t->motion->trial.step.h, size = fabs(bend) * h * h;
    for (const lg_entry *e = t->terms.at; e < t->terms.at + t->terms.count; e++) {
        size += e->column < t->system->length ? fabs(e->value * t->halt.y[e->column]) : 0;
    }
    return !(rate * rate > GRAZING * t->motion->setup->tolerance * fabs(bend) * size);
}

/* Adds a signal that passes zero at s, unless it is not near zero. */
static int add_signal(lg_directions *t, const lg_output *signal, const lg_slopes *slopes, double s,
                      int part)
{
    lg_motion *motion = t->motion;
    double value, earlier, back = BEHIND * motion->trial.step.h;
    lg_path_state(&motion->trial.path, s - BEHIND, t->state);
    LG_TRY(lg_motion_read(motion, signal, t->halt.t - back, t->state, &earlier));
    lg_path_state(&motion->trial.path, s, t->state);
    LG_TRY(lg_motion_read(motion, signal, t->halt.t, t->state, &value));
    LG_TRY(lg_directions_differentiate(t, slopes, 0, t->halt.t, t->halt.y, t->halt.x, t->numbers,
                                       t->sizes));
    double rate = t->numbers[t->count], bend = 2 * (earlier - value + rate * back) / (back * back);
    if (fabs(value) > fabs(rate * back) + fabs(earlier - value) && rate != 0) {
        return doubt(t, "an expression jumps across zero", LG_NONE);
    }
    if (grazes(t, rate, isfinite(bend) ? bend : 0)) {
        return doubt_grazing(t, part);
    }
    return add_crossing(t, (lg_cause){LG_NONE, false});
}

static int add_switches(lg_directions *t, const lg_stop *stop)
{
    lg_motion *motion = t->motion;
    for (int k = 0; k < t->system->switches.count; k++) {
        const lg_switch *known = &t->system->switches.at[k];
        double margin;
        if (motion->dynamics.sliding.roles[k].surface != LG_NONE) {
            continue;
        }
        lg_path_state(&motion->trial.path, stop->s + TOGETHER, t->state);
        LG_TRY(lg_motion_read(motion, &known->signal.value,
                              t->halt.t + TOGETHER * motion->trial.step.h, t->state, &margin));
        bool is_crossed = stop->switches && k == motion->watchdog.last_switch;
        if (margin < 0 && !is_crossed) { /* one that rests on its surface is not crossed */
            double noise;
            LG_TRY(lg_motion_read_noise(motion, &known->signal, &noise));
            is_crossed = margin < -noise;
        }
        LG_TRY(is_crossed ? add_signal(t, &known->signal.value, &t->derivatives->switches[k].margin,
                                       stop->s, known->part)
                          : LG_OK);
    }
    return LG_OK;
}

/* An expression that jumps fires when one of its edges is crossed. */
static int add_event(lg_directions *t, int event, double s)
{
    const lg_plan *plan = t->motion->setup->plan;
    int cause = event;
    for (int k = event + 1; k < plan->event_count && plan->events[k].owner == event; k++) {
        cause = fabs(t->motion->events.watches[k].at - s) <= sqrt(TOGETHER) ? k : cause;
    }
    return add_signal(t, &plan->events[cause].when.value, &t->derivatives->events[cause].when, s,
                      plan->events[event].response.part);
}

static int island_of(const lg_directions *t, lg_site site)
{
    const lg_contact_set *set = t->motion->contacts->set;
    int island = LG_NONE;
    for (int k = 0; k < lg_site_kinematics(set, site)->width; k++) {
        int j = lg_site_column(set, site, k);
        if (j != LG_NONE && island != LG_NONE && set->islands.of[j] != island) {
            return LG_NONE;
        }
        island = j == LG_NONE ? island : set->islands.of[j];
    }
    return island;
}

/* A slide that has just stopped; see add_slide_margins. */
static int add_slip(lg_directions *t, const lg_contact_point *point)
{
    lg_site site = point->mode.site;
    lg_local rows;
    double along = 0;
    LG_TRY(lg_localize_site(t, site, LG_ROOM_FIRST, &rows));
    lg_assembly a = lg_assembly_of(t, &t->terms);
    t->terms.count = 0;
    for (int r = 1; r < point->end; r++) {
        int rate = lg_rate_function(t, site, r);
        along += point->mode.heading[r - 1] * rows.at[rate];
        lg_add_function(&a, 0, point->mode.heading[r - 1], rows, rate);
    }
    LG_TRY(lg_directions_sum(t, t->halt.x, t->numbers, t->sizes));
    bool stops = along <= 8 * lg_point_noise(t->motion->contacts, point) &&
                 t->motion->progress.direction * t->numbers[t->count] < 0;
    return stops ? add_crossing(t, (lg_cause){island_of(t, site), false}) : LG_OK;
}

int lg_causes_find(lg_directions *t, const lg_stop *stop)
{
    lg_motion *motion = t->motion;
    if (stop->switches || stop->contacts || stop->events) {
        LG_TRY(add_switches(t, stop));
    }
    for (int k = 0; k < motion->setup->plan->event_count && stop->events; k++) {
        LG_TRY(motion->events.watches[k].due ? add_event(t, k, stop->s) : LG_OK);
    }
    if (stop->contacts && motion->dynamics.rows.extra.react) {
        lg_banks_look(&motion->dynamics.banks, t->halt.t, t->halt.y);
        LG_TRY(lg_localize_measures(t));
        LG_EACH_POINT (point, motion->contacts) {
            LG_TRY(point->mode.state == LG_SLIDE && point->end > 1 ? add_slip(t, point) : LG_OK);
        }
    }
    return LG_OK;
}

int lg_causes_add_gaps(lg_directions *t, int count, const lg_blow *blows)
{
    lg_contacts *contacts = t->motion->contacts;
    lg_banks_look(&t->motion->dynamics.banks, t->halt.t, t->halt.y);
    for (const lg_blow *blow = blows; blow < blows + count; blow++) {
        const lg_contact_point *point = &blow->point;
        lg_site site = point->mode.site;
        lg_local rows;
        LG_TRY(lg_localize_site(t, site, LG_ROOM_FIRST, &rows));
        LG_TRY(lg_directions_apply(t, rows, lg_rate_function(t, site, 0), t->halt.x, t->numbers,
                                   NULL));
        double bend = t->numbers[t->count];
        LG_TRY(lg_directions_apply(t, rows, LG_OUT_GAP, t->halt.x, t->numbers, t->sizes));
        double speed = -t->motion->progress.direction * t->numbers[t->count];
        if (point->first == 1 || speed <= lg_point_noise(contacts, point)) {
            continue;
        }
        lg_cause cause = {island_of(t, site), bend < 0 && speed < FAINT * point->mode.speed};
        LG_TRY(bend > 0 && grazes(t, speed, bend)
                   ? doubt_grazing(t, lg_point_law(contacts, point)->part)
                   : add_crossing(t, cause));
    }
    return LG_OK;
}

int lg_causes_add_clock(lg_directions *t, int event)
{
    double *delays = add_cause(t, (lg_cause){LG_NONE, false});
    LG_NEED_MEMORY(&t->motion->error, delays);
    for (int l = 0; l < t->count; l++) {
        delays[l] = lg_bundle_row(t->halt.x, t->known + event)[l];
        delays[t->count + l] = AGREEING * fabs(delays[l]);
    }
    return LG_OK;
}

const double *lg_causes_delays(const lg_directions *t, int island)
{
    const lg_halt *halt = &t->halt;
    const double *found = NULL, *faint = NULL;
    int k = t->count;
    for (int c = 0; c < halt->causes.count && !halt->is_in_doubt; c++) {
        const double *delays = halt->delays.at + 2 * (size_t)k * c;
        lg_cause cause = halt->causes.at[c];
        if (island != LG_NONE && cause.island != LG_NONE && cause.island != island) {
            continue;
        }
        faint = faint ? faint : delays;
        found = found || cause.is_faint ? found : delays;
        for (int l = 0; l < k && !cause.is_faint; l++) {
            if (!(fabs(delays[l] - found[l]) <= delays[k + l] + found[k + l])) {
                return NULL;
            }
        }
    }
    return found ? found : faint;
}

int lg_causes_refuse(lg_directions *t)
{
    if (t->halt.is_in_doubt) {
        t->motion->error = t->halt.doubt;
        return LG_FAILED;
    }
    return lg_directions_refuse(
        t, t->halt.t,
        t->halt.causes.count > 0 ? "impacts or events coincide, and a small change would part them"
                                 : "the forces of a contact jump as it changes its mode",
        LG_NONE);
}
