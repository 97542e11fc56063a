/* The whole state at one time of a run: as a snapshot, or with some variables replaced. */
#include "run/run.h"

#include "linear/vector.h"
#include "sim/start.h"

#include <string.h>

typedef struct scan {
    lg_output output;
    double *values;
    lg_pool pool;
    int variable_count, length;
    const lg_expr *variables;
    const double *const *columns;
    int *parameters; /* by variable: its index in the data, or LG_NONE if it is no parameter */
} scan;

/* The index of a scanned variable, or -1. */
static int column_of(const scan *s, lg_expr variable)
{
    int k = s->variable_count - 1;
    while (k >= 0 && s->variables[k] != variable) {
        k--;
    }
    return k;
}

/* Writes the scanned parameters of one row into the motion, for derived ones to follow. */
static int set_parameters(const scan *s, lg_motion *motion, int row, lg_writes *writes,
                          bool *follows)
{
    const lg_system *system = motion->system;
    writes->count = 0;
    for (int k = 0; k < s->variable_count; k++) {
        if (s->parameters[k] != LG_NONE) {
            lg_write write = {lg_place_in(LG_BANK_DATA, s->parameters[k]), s->columns[k][row]};
            motion->dynamics.banks.data[s->parameters[k]] = write.value;
            writes->at[writes->count++] = write;
        }
    }
    memcpy(follows, motion->follows, (size_t)system->parameter_count * sizeof *follows);
    return lg_start_follow(motion->setup->start, &motion->dynamics, writes, follows);
}

/* Runs the output's tape on copies of its inputs, with some replaced. */
static int scan_rows(scan *s, lg_motion *motion)
{
    const lg_output *output = &s->output;
    int count = lg_tape_input_count(output->tape), *column = LG_TAKE(&s->pool, int, count);
    lg_place *places = LG_TAKE(&s->pool, lg_place, count);
    double *inputs = LG_TAKE(&s->pool, double, count + lg_tape_scratch(output->tape));
    bool *follows = LG_TAKE(&s->pool, bool, motion->system->parameter_count);
    lg_writes writes = {.at = LG_TAKE(&s->pool, lg_write, s->variable_count)};
    LG_NEED_MEMORY(&motion->error, !s->pool.failed);
    for (int k = 0; k < count; k++) {
        places[k] = lg_place_in(0, k);
        column[k] = column_of(s, lg_tape_inputs(output->tape)[k]);
    }
    for (int i = 0; i < s->length; i++) {
        LG_TRY(set_parameters(s, motion, i, &writes, follows));
        for (int k = 0; k < count; k++) {
            const double *bank = motion->dynamics.banks.at[lg_place_bank(output->places[k])];
            inputs[k] =
                column[k] >= 0 ? s->columns[column[k]][i] : bank[lg_place_index(output->places[k])];
        }
        lg_tape_run(output->tape, places, &inputs, &s->values[i], inputs + count);
    }
    return LG_OK;
}

static int scan_state(void *self, lg_motion *motion, int index, double t, const double *y,
                      const double *impulses)
{
    scan *s = self;
    const lg_system *system = motion->system;
    double *parameters = motion->dynamics.banks.data + LG_DATA_PARAMETERS, unchanged;
    double *kept = LG_TAKE(&s->pool, double, system->parameter_count);
    (void)index, (void)impulses;
    s->parameters = LG_TAKE(&s->pool, int, s->variable_count);
    LG_NEED_MEMORY(&motion->error, !s->pool.failed);
    for (int k = 0; k < s->variable_count; k++) {
        s->parameters[k] = LG_NONE;
        for (int i = 0; i < system->parameter_count; i++) {
            if (system->parameters[i] == s->variables[k]) {
                s->parameters[k] = LG_DATA_PARAMETERS + i;
            }
        }
    }
    LG_TRY(lg_motion_read(motion, &s->output, t, y, &unchanged));
    lg_copy(system->parameter_count, kept, parameters);
    int status = scan_rows(s, motion);
    lg_copy(system->parameter_count, parameters, kept);
    return status;
}

/* The equations are not solved again for each row. */
static void warn_of_kept(lg_run *run, const scan *s)
{
    for (int k = 0; k < lg_tape_input_count(s->output.tape); k++) {
        lg_expr input = lg_tape_inputs(s->output.tape)[k];
        if (lg_depends(&run->setup.model->graph, input, LG_SOLVED) && column_of(s, input) < 0) {
            lg_run_warn(run, "accelerations and reactions keep their values in a scan; to have "
                             "them follow, use m:sweep");
        }
    }
}

/* A scan replaces single numbers, and moves no bodies. */
static int list_variables(scan *s, lg_model *model, const lg_expr *variables)
{
    lg_expr *plain = LG_TAKE(&s->pool, lg_expr, s->variable_count);
    LG_NEED_MEMORY(&model->error, plain);
    s->variables = plain;
    for (int k = 0; k < s->variable_count; k++) {
        plain[k] = lg_plain(&model->graph, variables[k]);
        if (!lg_variable_of(&model->graph, plain[k])) {
            return LG_FAIL(&model->error, LG_INVALID, "%s",
                           lg_joint_variable(model, variables[k]) != LG_NONE
                               ? "a scan cannot move a joint; use m:sweep, or m:plot{ x = ... }"
                               : "a scan goes over variables, and one of its keys is a formula");
        }
    }
    return LG_OK;
}

int lg_run_scan(lg_run *run, double time, lg_expr e, int variable_count, const lg_expr *variables,
                const double *const *columns, int length, double *values)
{
    scan s = {.variable_count = variable_count, .length = length, .columns = columns};
    s.values = values;
    LG_TRY(lg_run_check_idle(run));
    LG_TRY(lg_check_expressions(run->setup.model, 1, &e));
    LG_TRY(lg_check_expressions(run->setup.model, variable_count, variables));
    LG_TRY(lg_run_clamp_time(run, &time));
    int status = list_variables(&s, run->setup.model, variables);
    status = status == LG_OK ? lg_output_init(&s.output, run->motion.system, 1, &e) : status;
    if (status == LG_OK) {
        warn_of_kept(run, &s);
        status =
            lg_run_report(run, lg_run_visit_times(run, 1, &time, (lg_visitor){&s, scan_state}));
    }
    lg_output_release(&s.output);
    lg_pool_clear(&s.pool);
    return status;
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
