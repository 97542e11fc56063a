/* Reading expressions from a run: at times, as series, and at impacts and events. */
#include "run/run.h"

#include "linear/vector.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

int lg_run_check_idle(lg_run *run)
{
    return run->busy
               ? LG_FAIL(&run->setup.model->error, LG_INVALID,
                         "the run is in progress; inside its own action, use the action's argument")
               : LG_OK;
}

int lg_run_clamp_time(lg_run *run, double *t)
{
    double first = lg_smaller(run->info.start_time, run->info.end_time),
           last = lg_larger(run->info.start_time, run->info.end_time);
    double rounding = lg_time_rounding(first, last);
    if (!(*t >= first - rounding && *t <= last + rounding)) {
        return LG_FAIL(&run->setup.model->error, LG_INVALID,
                       "the time %.15g is outside the run, which goes from %.15g to %.15g", *t,
                       run->info.start_time, run->info.end_time);
    }
    *t = lg_smaller(lg_larger(*t, first), last);
    return LG_OK;
}

/* How many entries of a list in time order a reading at t sees. Each begins with its time. */
static int count_seen(const lg_run *run, const void *entries, size_t size, int count, double t)
{
    _Static_assert(offsetof(lg_checkpoint, t) == 0 && offsetof(lg_stored_record, record.time) == 0,
                   "an entry begins with its time");
    int seen = 0;
    for (int unseen = count; seen < unseen;) {
        int middle = seen + (unseen - seen) / 2;
        const double *time = (const double *)((const char *)entries + (size_t)middle * size);
        if (lg_run_has_happened(run, *time, t)) {
            seen = middle + 1;
        } else {
            unseen = middle;
        }
    }
    return seen;
}

/* The later of t and the last join of two legs that a reading at t sees. */
static double past_joins(const lg_run *run, double t)
{
    const lg_checkpoint *checkpoints = run->checkpoints.at;
    int seen = count_seen(run, checkpoints, sizeof *checkpoints, run->checkpoints.count, t);
    while (seen-- > 0 && (checkpoints[seen].t - t) * run->direction > 0) {
        if (checkpoints[seen].opens_leg) {
            return checkpoints[seen].t;
        }
    }
    return t;
}

double lg_run_instant(const lg_run *run, double t)
{
    double instant = past_joins(run, t);
    for (size_t kind = 0; kind < LG_RECORD_KINDS; kind++) {
        const lg_stored_record *records = run->records[kind].at;
        int seen = count_seen(run, records, sizeof *records, run->records[kind].count, t);
        if (seen > 0 && (records[seen - 1].record.time - instant) * run->direction > 0) {
            instant = records[seen - 1].record.time;
        }
    }
    return instant;
}

/* One request to read: an output, and memory that lasts as long as the request. */
typedef struct reading {
    lg_run *run;
    lg_output output;
    double *values;
    const uint64_t *keys; /* of the states' frames, if those are to be kept */
    bool rides;           /* lg_run_ride has been called */
    lg_pool pool;
} reading;

static int begin_reading(reading *r, lg_run *run, int count, const lg_expr *expressions,
                         double *values)
{
    *r = (reading){.run = run};
    r->values = values;
    LG_TRY(lg_run_check_idle(run));
    LG_TRY(lg_check_expressions(run->setup.model, count, expressions));
    r->rides = true;
    LG_TRY(lg_run_ride(run, count, expressions));
    return lg_output_init_held(&r->output, run->motion.system, count, expressions);
}

static int end_reading(reading *r, int status)
{
    if (r->rides) {
        lg_run_dismount(r->run);
    }
    lg_output_release(&r->output);
    lg_pool_clear(&r->pool);
    return status;
}

static int no_memory(const reading *r)
{
    return lg_no_memory(&r->run->setup.model->error);
}

static double *values_of(const reading *r, int index)
{
    return r->values + (size_t)index * (size_t)lg_tape_output_count(r->output.tape);
}

static int read_state(void *self, lg_motion *motion, int index, double t, const double *y,
                      const double *impulses)
{
    const reading *r = self;
    (void)impulses;
    LG_TRY(lg_motion_read(motion, &r->output, t, y, values_of(r, index)));
    if (r->keys) {
        lg_frames_keep(&r->run->frames, &motion->dynamics.banks, r->keys[index], &r->output);
    }
    return LG_OK;
}

static uint64_t key_of_time(double t)
{
    uint64_t key;
    memcpy(&key, &t, sizeof key);
    return key;
}

/* Reads the states at these times, or else moments: from their frames if all are kept. */
static int read_states(reading *r, int count, const double *times, const long long *moments)
{
    lg_run *run = r->run;
    const lg_system *system = run->motion.system;
    uint64_t *keys = count <= lg_frames_room(system) ? LG_TAKE(&r->pool, uint64_t, count) : NULL;
    bool known = keys != NULL;
    LG_NEED_MEMORY(&run->motion.error, !r->pool.failed);
    for (int i = 0; keys && i < count; i++) {
        keys[i] = times ? key_of_time(times[i]) : lg_frame_key(LG_FRAME_MOMENT, moments[i]);
        known = known && lg_frames_read(&run->frames, system, keys[i], &r->output, values_of(r, i));
    }
    r->keys = keys;
    return known   ? LG_OK
           : times ? lg_run_visit_times(run, count, times, (lg_visitor){r, read_state})
                   : lg_run_visit_moments(run, count, moments, (lg_visitor){r, read_state});
}

int lg_run_read_times(lg_run *run, const lg_output *output, int count, const double *times,
                      double *values)
{
    reading r = {.run = run, .output = *output};
    r.values = values;
    int status = read_states(&r, count, times, NULL);
    lg_pool_clear(&r.pool);
    return status;
}

static int read_at(reading *r, int count, const double *times)
{
    double *inside = lg_pool_copy(&r->pool, times, (size_t)count, sizeof *times);
    if (!inside) {
        return no_memory(r);
    }
    for (int i = 0; i < count; i++) {
        LG_TRY(lg_run_clamp_time(r->run, &inside[i]));
    }
    return lg_run_report(r->run, read_states(r, count, inside, NULL));
}

int lg_run_at(lg_run *run, int time_count, const double *times, int count,
              const lg_expr *expressions, double *values)
{
    reading r;
    int status = begin_reading(&r, run, count, expressions, values);
    return end_reading(&r, status == LG_OK ? read_at(&r, time_count, times) : status);
}

/* Walks the records of all kinds together in order, one instant at a time. */
typedef struct jump_cursor {
    const lg_run *run;
    int next[LG_RECORD_KINDS];
} jump_cursor;

/* Gives the next instant's time, and its first and last moments. False when there is none. */
static bool next_jump(jump_cursor *cursor, lg_stored_record *jump)
{
    const lg_run *run = cursor->run;
    bool found = false;
    for (int kind = 0; kind < LG_RECORD_KINDS; kind++) {
        if (cursor->next[kind] < run->records[kind].count) {
            const lg_stored_record *record = &run->records[kind].at[cursor->next[kind]];
            *jump = !found || record->before < jump->before ? *record : *jump;
            found = true;
        }
    }
    for (int kind = 0; kind < LG_RECORD_KINDS && found; kind++) {
        const lg_stored_record *records = run->records[kind].at;
        for (int *i = &cursor->next[kind];
             *i < run->records[kind].count && records[*i].record.time == jump->record.time; ++*i) {
            jump->after = records[*i].after > jump->after ? records[*i].after : jump->after;
        }
    }
    return found;
}

/* Counts the moments that these rows need besides the samples, and lists them if `moments` is not
 * null. */
static int list_moments(const lg_run *run, int rows, int part, long long *moments)
{
    int count = 0;
    lg_stored_record jump;
    for (jump_cursor cursor = {.run = run}; rows == LG_ROWS_JUMPS && next_jump(&cursor, &jump);
         count += 2) {
        if (moments) {
            moments[count] = jump.before;
            moments[count + 1] = jump.after;
        }
    }
    for (int kind = 0; kind <= LG_RECORD_EVENT && rows == LG_ROWS_FIRINGS; kind++) {
        for (int i = 0; i < run->records[kind].count; i++) {
            const lg_stored_record *record = &run->records[kind].at[i];
            if (record->record.part == part && moments) {
                moments[count] = record->after;
            }
            count += record->record.part == part;
        }
    }
    return count;
}

int lg_run_row_count(const lg_run *run, int rows, int part)
{
    if (rows < LG_ROWS_SAMPLES || rows > LG_ROWS_FIRINGS ||
        (rows == LG_ROWS_FIRINGS && !lg_run_has_part(run, part))) {
        return LG_FAIL(&run->setup.model->error, LG_INVALID, "the run has no such event or impact");
    }
    return (rows == LG_ROWS_FIRINGS ? 0 : run->samples.times.count) +
           list_moments(run, rows, part, NULL);
}

/* Merges the samples' values and the jumps' pairs of values in time order. */
static void merge_jumps(const lg_run *run, const double *sampled, const double *jumped,
                        double *values)
{
    const lg_doubles *times = &run->samples.times;
    lg_stored_record jump;
    int i = 0;
    for (jump_cursor cursor = {.run = run}; next_jump(&cursor, &jump);) {
        for (; i < times->count && !lg_run_has_happened(run, jump.record.time, times->at[i]); i++) {
            *values++ = sampled[i];
        }
        *values++ = *jumped++;
        *values++ = *jumped++;
    }
    lg_copy(times->count - i, values, sampled + i);
}

static int read_series(reading *r, int rows, int part)
{
    lg_run *run = r->run;
    int length = lg_run_row_count(run, rows, part), count = list_moments(run, rows, part, NULL);
    if (length < 0) {
        return length;
    }
    bool merges = rows == LG_ROWS_JUMPS;
    double *values = r->values, *apart = merges ? LG_TAKE(&r->pool, double, length) : values;
    long long *moments = LG_TAKE(&r->pool, long long, count);
    if (r->pool.failed) {
        return no_memory(r);
    }
    list_moments(run, rows, part, moments);
    r->values = apart;
    LG_TRY(lg_run_report(run, read_states(r, count, NULL, moments)));
    if (rows != LG_ROWS_FIRINGS) {
        LG_TRY(lg_run_report(run, lg_samples_read(run, &r->output, apart + count)));
    }
    if (merges) {
        merge_jumps(run, apart + count, apart, values);
    }
    return LG_OK;
}

int lg_run_series(lg_run *run, lg_expr e, int rows, int part, double *values)
{
    reading r;
    int status = begin_reading(&r, run, 1, &e, values);
    return end_reading(&r, status == LG_OK ? read_series(&r, rows, part) : status);
}

int lg_run_drift(lg_run *run, lg_expr e, double *drift)
{
    int count = run->samples.times.count;
    double *values = malloc(((size_t)count + 1) * sizeof *values);
    int status = values ? lg_run_series(run, e, LG_ROWS_SAMPLES, LG_NONE, values + 1)
                        : lg_no_memory(&run->setup.model->error);
    if (status == LG_OK) {
        values[0] = values[1];
        status = run->samples.times.at[0] == run->info.start_time
                     ? LG_OK
                     : lg_run_at(run, 1, &run->info.start_time, 1, &e, values);
    }
    *drift = 0;
    for (int i = 1; i <= count && status == LG_OK && !isnan(*drift); i++) {
        *drift = lg_larger(*drift, fabs(values[i] - values[0]));
    }
    free(values);
    return status;
}

int lg_run_record(const lg_run *run, int kind, int index, lg_record *record)
{
    if (kind < 0 || kind >= LG_RECORD_KINDS || index < 0 || index >= run->records[kind].count) {
        return LG_FAIL(&run->setup.model->error, LG_INVALID, "the run has no such record");
    }
    *record = run->records[kind].at[index].record;
    return LG_OK;
}

/* Reads the output with these in place of the multipliers, and keeps that frame. */
static int read_with(reading *r, lg_motion *motion, const double *multipliers, int index)
{
    lg_banks *banks = &motion->dynamics.banks;
    banks->at[LG_BANK_MULTIPLIER] = (double *)multipliers;
    int status = lg_motion_read_across(motion, &r->output, values_of(r, index));
    lg_frames_keep(&r->run->frames, banks, r->keys[index], &r->output);
    banks->at[LG_BANK_MULTIPLIER] = banks->multipliers;
    return status;
}

static int read_with_impulses(void *self, lg_motion *motion, int index, double t, const double *y,
                              const double *impulses)
{
    reading *r = self;
    lg_banks *banks = &motion->dynamics.banks;
    const double *none = LG_TAKE(&r->pool, double, motion->system->multiplier_count);
    (void)index;
    LG_NEED_MEMORY(&motion->error, none);
    lg_banks_look(banks, t, y);
    LG_TRY(read_with(r, motion, impulses ? impulses : none, 0));
    return read_with(r, motion, none, 1);
}

/* A reaction is linear in the multipliers, so its impulse is its value with their impulses in their
 * place, less its value with none. */
static int read_impulse(reading *r, long long moment)
{
    lg_run *run = r->run;
    int count = lg_tape_output_count(r->output.tape);
    double *impulse = r->values;
    uint64_t *keys = LG_TAKE(&r->pool, uint64_t, 2);
    r->values = LG_TAKE(&r->pool, double, 2 * count);
    LG_NEED_MEMORY(&run->motion.error, !r->pool.failed);
    keys[0] = lg_frame_key(LG_FRAME_IMPULSES, moment);
    keys[1] = lg_frame_key(LG_FRAME_NO_IMPULSES, moment);
    r->keys = keys;
    if (!lg_frames_read(&run->frames, run->motion.system, keys[0], &r->output, values_of(r, 0)) ||
        !lg_frames_read(&run->frames, run->motion.system, keys[1], &r->output, values_of(r, 1))) {
        LG_TRY(lg_run_visit_moments(run, 1, &moment, (lg_visitor){r, read_with_impulses}));
    }
    lg_copy(count, impulse, values_of(r, 0));
    lg_add_multiple(count, impulse, -1, values_of(r, 1));
    return LG_OK;
}

/* A replay to an impact repeats those before it in its step. So it also keeps the frames of the
 * next moments, as far as `last`, since those are likely to be read next. */
static int read_moment(reading *r, long long moment, long long last)
{
    enum { AHEAD = 32 };
    lg_run *run = r->run;
    long long moments[AHEAD];
    int outputs = lg_tape_output_count(r->output.tape), count = 0;
    double *values = r->values;
    if (run->motion.most_passed == 0 ||
        (r->output.depends & (LG_SOLVED | LG_HELD | LG_SENSITIVITY))) {
        return read_states(r, 1, NULL, &moment);
    }
    if (lg_frames_read(&run->frames, run->motion.system, lg_frame_key(LG_FRAME_MOMENT, moment),
                       &r->output, values)) {
        return LG_OK;
    }
    for (; count < AHEAD && count < lg_frames_room(run->motion.system) && moment + count <= last;
         count++) {
        moments[count] = moment + count;
    }
    r->values = lg_pool_take(&r->pool, (size_t)count, (size_t)outputs * sizeof *values);
    LG_TRY(read_states(r, count, NULL, moments));
    lg_copy(outputs, values, r->values);
    return LG_OK;
}

static int read_record(reading *r, int kind, int index, int side)
{
    lg_run *run = r->run;
    lg_record record;
    LG_TRY(lg_run_record(run, kind, index, &record));
    if (side == LG_IMPULSE &&
        (kind == LG_RECORD_EVENT || (r->output.depends & (LG_ACCELERATION | LG_SENSITIVITY)) ||
         ((r->output.depends & LG_MOVING) && !(r->output.depends & LG_MULTIPLIER)))) {
        return LG_FAIL(&run->setup.model->error, LG_INVALID,
                       "only a reaction, such as joint:force(body), has an impulse, and only in an "
                       "impact or a jump");
    }
    const lg_stored_record *stored = &run->records[kind].at[index];
    long long moment = side == LG_BEFORE ? stored->before : stored->after;
    long long last = run->records[kind].at[run->records[kind].count - 1].after;
    return lg_run_report(run, side == LG_IMPULSE ? read_impulse(r, moment)
                                                 : read_moment(r, moment, last));
}

int lg_run_record_values(lg_run *run, int kind, int index, int side, int count,
                         const lg_expr *expressions, double *values)
{
    reading r;
    int status = begin_reading(&r, run, count, expressions, values);
    return end_reading(&r, status == LG_OK ? read_record(&r, kind, index, side) : status);
}
