#include "sweep/table.h"

#include "base/sized.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In the whole grid; and members times measures in one shard. */
static const double MOST_MEMBERS = 2e9, MOST_RESULTS = 1e8;

static const char *const OUTCOME_NAMES[] = {"not run", "done", "stopped"};

static int line_of(const lg_sweep_options *options)
{
    return options->carry ? options->axes[options->axis_count - 1].count : 1;
}

static int check_shape(const lg_sweep_options *options, lg_error *error, int *member_count)
{
    if (options->axis_count < 1 || options->axis_count > LG_MOST_AXES) {
        return LG_FAIL(error, LG_INVALID, "'over' must list from 1 to %d variables", LG_MOST_AXES);
    }
    if (options->measure_count < 1) {
        return LG_FAIL(error, LG_INVALID, "'measure' is empty; name one, as in { x = e }");
    }
    if (options->shard < 0 || options->shard >= options->shard_count) {
        return LG_FAIL(error, LG_INVALID, "there is no shard %lld of %d", options->shard + 1LL,
                       options->shard_count);
    }
    double members = 1;
    for (int a = 0; a < options->axis_count; a++) {
        const lg_sweep_axis *axis = &options->axes[a];
        if (axis->count < 1 || !axis->values) {
            return LG_FAIL(error, LG_INVALID, "'over' has no values for '%s'", axis->name);
        }
        members *= axis->count;
    }
    if (members > MOST_MEMBERS) {
        return LG_FAIL(error, LG_INVALID, "the grid has %.3g members; the limit is %.0f", members,
                       MOST_MEMBERS);
    }
    int line = line_of(options);
    double results = ceil(members / line / options->shard_count) * line * options->measure_count;
    if (results > MOST_RESULTS) {
        return LG_FAIL(error, LG_INVALID,
                       "the sweep has %.0f results (members times measures); the limit is %.0f in "
                       "one shard",
                       results, MOST_RESULTS);
    }
    *member_count = (int)members;
    return LG_OK;
}

static const char *copy_name(lg_pool *pool, const char *name)
{
    return lg_pool_copy(pool, name, strlen(name) + 1, 1);
}

static bool allocate(lg_sweep *sweep, const lg_sweep_options *options)
{
    lg_pool *pool = &sweep->pool;
    sweep->line = line_of(options);
    long long lines = sweep->info.member_count / sweep->line;
    int rows = (int)((lines - options->shard - 1 + options->shard_count) / options->shard_count) *
               sweep->line;
    sweep->axes = LG_TAKE(pool, lg_sweep_axis, options->axis_count);
    sweep->measures = LG_TAKE(pool, lg_sweep_measure, options->measure_count);
    sweep->outcomes = LG_TAKE(pool, unsigned char, rows);
    sweep->causes = LG_TAKE(pool, char *, rows);
    sweep->results = LG_TAKE(pool, lg_result, (size_t)rows * (size_t)options->measure_count);
    if (pool->failed) {
        return false;
    }
    for (int a = 0; a < options->axis_count; a++) {
        lg_sweep_axis *axis = &sweep->axes[a];
        *axis = options->axes[a];
        axis->name = copy_name(pool, axis->name);
        axis->values = lg_pool_copy(pool, axis->values, (size_t)axis->count, sizeof(double));
    }
    for (int k = 0; k < options->measure_count; k++) {
        sweep->measures[k] = options->measures[k];
        sweep->measures[k].name = copy_name(pool, options->measures[k].name);
    }
    sweep->axis_count = options->axis_count;
    sweep->measure_count = options->measure_count;
    sweep->row_count = sweep->info.not_run = rows;
    return !pool->failed;
}

int lg_sweep_table_new(const lg_sweep_options *options, lg_error *error, lg_sweep **sweep)
{
    lg_sweep_info info = {.shard = options->shard, .shard_count = options->shard_count};
    *sweep = NULL;
    LG_TRY(check_shape(options, error, &info.member_count));
    lg_sweep *made = calloc(1, sizeof *made);
    if (made) {
        made->info = info;
    }
    if (!made || !allocate(made, options)) {
        lg_sweep_free(made);
        return lg_no_memory(error);
    }
    *sweep = made;
    return LG_OK;
}

static lg_result *result_of(const lg_sweep *sweep, int row, int measure)
{
    return &sweep->results[(size_t)row * (size_t)sweep->measure_count + (size_t)measure];
}

static bool has_firings(const lg_sweep *sweep, int measure)
{
    return sweep->measures[measure].kind == LG_MEASURE_FIRINGS;
}

void lg_sweep_free(lg_sweep *sweep)
{
    if (!sweep) {
        return;
    }
    for (int row = 0; row < sweep->row_count; row++) {
        free(sweep->causes[row]);
        for (int k = 0; k < sweep->measure_count; k++) {
            free(has_firings(sweep, k) ? result_of(sweep, row, k)->firings : NULL);
        }
    }
    lg_pool_clear(&sweep->pool);
    free(sweep);
}

/* Negative if the shard has no such member. */
static int row_of(const lg_sweep *sweep, int member)
{
    const lg_sweep_info *info = &sweep->info;
    bool held = member >= 0 && member < info->member_count &&
                lg_sweep_shard_of(sweep, member) == info->shard;
    return held ? member / sweep->line / info->shard_count * sweep->line + member % sweep->line
                : -1;
}

bool lg_sweep_store(lg_sweep *sweep, int row, int measure, int count, const double *values)
{
    lg_result *result = result_of(sweep, row, measure);
    if (!has_firings(sweep, measure)) {
        result->value = values[0];
    } else if (count > 0) {
        size_t bytes = (size_t)count * sizeof *values;
        result->firings = malloc(sizeof *result->firings + bytes);
        if (!result->firings) {
            return false;
        }
        result->firings->count = count;
        memcpy(result->firings->at, values, bytes);
    }
    return true;
}

bool lg_sweep_store_status(lg_sweep *sweep, int row, const char *status)
{
    int outcome = LG_NOT_RUN;
    while (outcome < LG_MEMBER_FAILED && strcmp(status, OUTCOME_NAMES[outcome]) != 0) {
        outcome++;
    }
    if (outcome == LG_MEMBER_FAILED) {
        sweep->causes[row] = strdup(status);
        if (!sweep->causes[row]) {
            return false;
        }
    }
    sweep->outcomes[row] = (unsigned char)outcome;
    return true;
}

void lg_sweep_tally(lg_sweep *sweep)
{
    int counts[LG_MEMBER_FAILED + 1] = {0};
    size_t bytes = sizeof *sweep + sweep->pool.bytes;
    for (int row = 0; row < sweep->row_count; row++) {
        counts[sweep->outcomes[row]]++;
        bytes += sweep->causes[row] ? strlen(sweep->causes[row]) : 0;
        for (int k = 0; k < sweep->measure_count; k++) {
            const lg_firings *firings =
                has_firings(sweep, k) ? result_of(sweep, row, k)->firings : NULL;
            bytes += firings ? (size_t)firings->count * sizeof(double) : 0;
        }
    }
    sweep->info.not_run = counts[LG_NOT_RUN];
    sweep->info.done = counts[LG_DONE];
    sweep->info.stopped = counts[LG_STOPPED];
    sweep->info.failed = counts[LG_MEMBER_FAILED];
    sweep->info.bytes = (double)bytes;
}

void lg_sweep_get_info(const lg_sweep *sweep, lg_sweep_info *info, int size)
{
    lg_give_sized(info, size, &sweep->info, sizeof sweep->info);
}

const char *lg_sweep_status(const lg_sweep *sweep, int member)
{
    if (member < 0 || member >= sweep->info.member_count) {
        return NULL;
    }
    int row = row_of(sweep, member), outcome = row < 0 ? LG_NOT_RUN : sweep->outcomes[row];
    return outcome == LG_MEMBER_FAILED ? sweep->causes[row] : OUTCOME_NAMES[outcome];
}

int lg_sweep_values(const lg_sweep *sweep, int measure, int member, const double **values)
{
    static const double undefined = NAN;
    int row = row_of(sweep, member);
    *values = &undefined;
    if (row < 0 || measure < 0 || measure >= sweep->measure_count) {
        return LG_INVALID;
    }
    const lg_result *result = result_of(sweep, row, measure);
    bool finished = sweep->outcomes[row] == LG_DONE || sweep->outcomes[row] == LG_STOPPED;
    if (!has_firings(sweep, measure)) {
        *values = finished ? &result->value : &undefined;
        return 1;
    }
    if (!finished || !result->firings) {
        return 0;
    }
    *values = result->firings->at;
    return result->firings->count;
}
