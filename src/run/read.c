/* Reading expressions from a run: at times, as series, and at impacts and events. */
#include "run/run.h"

#include "linear/vector.h"

#include <stdlib.h>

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

double lg_run_instant(const lg_run *run, double t)
{
    double instant = t;
    for (size_t kind = 0; kind < sizeof run->records / sizeof *run->records; kind++) {
        const lg_stored_record *records = run->records[kind].at;
        int seen = 0;
        for (int unseen = run->records[kind].count; seen < unseen;) {
            int middle = seen + (unseen - seen) / 2;
            if (lg_run_has_happened(run, records[middle].record.time, t)) {
                seen = middle + 1;
            } else {
                unseen = middle;
            }
        }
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
    lg_pool pool;
} reading;

static int begin_reading(reading *r, lg_run *run, int count, const lg_expr *expressions,
                         double *values)
{
    *r = (reading){.run = run};
    r->values = values;
    LG_TRY(lg_run_check_idle(run));
    LG_TRY(lg_check_expressions(run->setup.model, count, expressions));
    return lg_output_init(&r->output, run->motion.system, count, expressions);
}

static int end_reading(reading *r, int status)
{
    lg_output_release(&r->output);
    lg_pool_clear(&r->pool);
    return status;
}

static int no_memory(const reading *r)
{
    return lg_no_memory(&r->run->setup.model->error);
}

static int read_state(void *self, lg_motion *motion, int index, double t, const double *y,
                      const double *impulses)
{
    const reading *r = self;
    (void)impulses;
    return lg_motion_read(motion, &r->output, t, y,
                          r->values + (size_t)index * (size_t)lg_tape_output_count(r->output.tape));
}

int lg_run_read_times(lg_run *run, const lg_output *output, int count, const double *times,
                      double *values)
{
    reading r = {.run = run, .output = *output};
    r.values = values;
    return lg_run_visit_times(run, count, times, (lg_visitor){&r, read_state});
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
    return lg_run_report(r->run, lg_run_read_times(r->run, &r->output, count, inside, r->values));
}

int lg_run_at(lg_run *run, int time_count, const double *times, int count,
              const lg_expr *expressions, double *values)
{
    reading r;
    int status = begin_reading(&r, run, count, expressions, values);
    return end_reading(&r, status == LG_OK ? read_at(&r, time_count, times) : status);
}

/* Walks the impacts and events together in order, one instant at a time. */
typedef struct jump_cursor {
    const lg_run *run;
    int next[2];
} jump_cursor;

/* Gives the next instant's time, and its first and last moments. False when there is none. */
static bool next_jump(jump_cursor *cursor, lg_stored_record *jump)
{
    const lg_run *run = cursor->run;
    bool found = false;
    for (int kind = 0; kind < 2; kind++) {
        if (cursor->next[kind] < run->records[kind].count) {
            const lg_stored_record *record = &run->records[kind].at[cursor->next[kind]];
            *jump = !found || record->before < jump->before ? *record : *jump;
            found = true;
        }
    }
    for (int kind = 0; kind < 2 && found; kind++) {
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
    for (int kind = 0; kind < 2 && rows == LG_ROWS_FIRINGS; kind++) {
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
    LG_TRY(
        lg_run_report(run, lg_run_visit_moments(run, count, moments, (lg_visitor){r, read_state})));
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

typedef struct scan {
    reading reading;
    int variable_count, length;
    const lg_expr *variables;
    const double *const *columns;
} scan;

/* Reads the output's inputs once, and then runs it on copies with some replaced. */
static int scan_state(void *self, lg_motion *motion, int index, double t, const double *y,
                      const double *impulses)
{
    scan *s = self;
    const lg_output *output = &s->reading.output;
    int count = lg_tape_input_count(output->tape), *column = LG_TAKE(&s->reading.pool, int, count);
    lg_place *places = LG_TAKE(&s->reading.pool, lg_place, count);
    double *inputs = LG_TAKE(&s->reading.pool, double, count + lg_tape_scratch(output->tape)),
           unchanged;
    (void)index, (void)impulses;
    LG_TRY(s->reading.pool.failed ? lg_no_memory(&motion->error)
                                  : lg_motion_read(motion, output, t, y, &unchanged));
    for (int k = 0; k < count; k++) {
        places[k] = lg_place_in(0, k);
        inputs[k] = motion->dynamics.banks
                        .at[lg_place_bank(output->places[k])][lg_place_index(output->places[k])];
        for (column[k] = s->variable_count - 1;
             column[k] >= 0 && s->variables[column[k]] != lg_tape_inputs(output->tape)[k];) {
            column[k]--;
        }
    }
    for (int i = 0; i < s->length; i++) {
        for (int k = 0; k < count; k++) {
            inputs[k] = column[k] >= 0 ? s->columns[column[k]][i] : inputs[k];
        }
        lg_tape_run(output->tape, places, &inputs, &s->reading.values[i], inputs + count);
    }
    return LG_OK;
}

int lg_run_scan(lg_run *run, double time, lg_expr e, int variable_count, const lg_expr *variables,
                const double *const *columns, int length, double *values)
{
    scan s = {.variable_count = variable_count,
              .length = length,
              .variables = variables,
              .columns = columns};
    int status = begin_reading(&s.reading, run, 1, &e, values);
    status = status == LG_OK ? lg_run_clamp_time(run, &time) : status;
    if (status == LG_OK) {
        status =
            lg_run_report(run, lg_run_visit_times(run, 1, &time, (lg_visitor){&s, scan_state}));
    }
    return end_reading(&s.reading, status);
}

static int copy_state(void *self, lg_motion *motion, int index, double t, const double *y,
                      const double *impulses)
{
    const lg_system *system = motion->system;
    lg_setting *settings = self;
    (void)index, (void)t, (void)impulses;
    for (int i = 0; i < system->parameter_count; i++) {
        *settings++ = (lg_setting){system->parameters[i],
                                   motion->dynamics.banks.data[LG_DATA_PARAMETERS + i]};
    }
    for (int i = 0; i < system->length; i++) {
        *settings++ = (lg_setting){system->variables[i], y[i]};
    }
    return LG_OK;
}

int lg_run_snapshot(lg_run *run, double time, lg_setting *settings)
{
    LG_TRY(lg_run_check_idle(run));
    LG_TRY(lg_run_clamp_time(run, &time));
    if (settings) {
        LG_TRY(lg_run_report(
            run, lg_run_visit_times(run, 1, &time, (lg_visitor){settings, copy_state})));
    }
    return run->motion.system->parameter_count + run->motion.system->length;
}

int lg_run_record(const lg_run *run, int kind, int index, lg_record *record)
{
    if ((kind != LG_RECORD_IMPACT && kind != LG_RECORD_EVENT) || index < 0 ||
        index >= run->records[kind].count) {
        return LG_FAIL(&run->setup.model->error, LG_INVALID, "the run has no such record");
    }
    *record = run->records[kind].at[index].record;
    return LG_OK;
}

/* A reaction is linear in the multipliers, so its impulse is its value with their impulses in their
 * place, less its value with none. */
static int read_impulse(void *self, lg_motion *motion, int index, double t, const double *y,
                        const double *impulses)
{
    reading *r = self;
    lg_dynamics *dynamics = &motion->dynamics;
    int count = lg_tape_output_count(r->output.tape);
    double *none = LG_TAKE(&r->pool, double, motion->system->multiplier_count),
           *rest = LG_TAKE(&r->pool, double, count);
    (void)index;
    LG_NEED_MEMORY(&motion->error, !r->pool.failed);
    lg_banks_look(&dynamics->banks, t, y);
    dynamics->banks.at[LG_BANK_MULTIPLIER] = none;
    int status = lg_banks_read(&dynamics->banks, &r->output, rest);
    dynamics->banks.at[LG_BANK_MULTIPLIER] = impulses ? (double *)impulses : none;
    status = status == LG_OK ? lg_banks_read(&dynamics->banks, &r->output, r->values) : status;
    dynamics->banks.at[LG_BANK_MULTIPLIER] = dynamics->banks.multipliers;
    lg_add_multiple(count, r->values, -1, rest);
    return status;
}

static int read_record(reading *r, int kind, int index, int side)
{
    lg_run *run = r->run;
    lg_record record;
    LG_TRY(lg_run_record(run, kind, index, &record));
    if (side == LG_IMPULSE &&
        (kind != LG_RECORD_IMPACT || (r->output.depends & LG_ACCELERATION) ||
         ((r->output.depends & LG_MOVING) && !(r->output.depends & LG_MULTIPLIER)))) {
        return LG_FAIL(
            &run->setup.model->error, LG_INVALID,
            "only a reaction, such as joint:force(body), has an impulse, and only in an impact");
    }
    const lg_stored_record *stored = &run->records[kind].at[index];
    long long moment = side == LG_BEFORE ? stored->before : stored->after;
    return lg_run_report(
        run, lg_run_visit_moments(run, 1, &moment,
                                  (lg_visitor){r, side == LG_IMPULSE ? read_impulse : read_state}));
}

int lg_run_record_values(lg_run *run, int kind, int index, int side, int count,
                         const lg_expr *expressions, double *values)
{
    reading r;
    int status = begin_reading(&r, run, count, expressions, values);
    return end_reading(&r, status == LG_OK ? read_record(&r, kind, index, side) : status);
}
