/* A program as the headers of 0.1 compiled it. It declares their structures itself, and so must go
 * on working however today's grow. */
#include <stdio.h>
#include <string.h>

typedef struct {
    int size;
    double start, duration;
    const void *integrator;
    int samples;
    const double *times;
    int setting_count;
    const void *settings;
    int disable_count;
    const int *disable;
    int assemble, hold_count;
    const int *hold;
    int native;
} run_options;

typedef struct {
    double start_time, end_time, steps, rejected, evaluations, seconds;
    int native, stopped, part_count, impact_count, event_count;
    double bytes;
} run_info;

typedef struct {
    int size, state_count, input_count, output_count;
    const int *states, *inputs, *outputs;
} linear_options;

typedef struct {
    int size;
    const run_options *run;
    int axis_count;
    const void *axes;
    int measure_count;
    const void *measures;
    int threads, shard, shard_count;
} sweep_options;

void *lg_model_new(int dimension, const double *gravity);
void lg_model_free(void *model);
int lg_model_add(void *model, const char *kind, int count, const void *arguments, void *result);
const char *lg_model_error(const void *model);
run_options lg_run_defaults(void);
sweep_options lg_sweep_defaults(void);
linear_options lg_linear_defaults(void);
int lg_run_new(void *model, const run_options *options, void **run);
run_info lg_run_describe(const void *run);
void lg_run_free(void *run);
int lg_linear_new(void *model, const linear_options *options, void **linear);

static int failures;

static void expect(int holds, const char *what)
{
    if (!holds) {
        printf("failed: %s\n", what);
        failures++;
    }
}

int main(void)
{
    run_options options = lg_run_defaults();
    expect(options.size == sizeof options && options.samples == 1001, "a run's defaults");
    expect(lg_sweep_defaults().size == sizeof(sweep_options), "a sweep's size");
    expect(lg_sweep_defaults().shard_count == 1, "a sweep's last field");
    expect(lg_linear_defaults().size == sizeof(linear_options), "a linear model's size");

    void *model = lg_model_new(2, NULL), *run = NULL, *linear = NULL;
    lg_model_add(model, "state", 0, NULL, NULL);
    options.start = 1;
    options.duration = 2;
    expect(lg_run_new(model, &options, &run) == 0, lg_model_error(model));
    run_info info = lg_run_describe(run);
    expect(info.start_time == 1 && info.end_time == 3 && info.bytes > 0, "a run's description");
    lg_run_free(run);

    /* A size that the library does not know comes from a newer header, or from none. */
    linear_options unknown = {.size = 1 << 20};
    expect(lg_linear_new(model, &unknown, &linear) < 0 && !linear, "options of an unknown size");
    expect(strstr(lg_model_error(model), "no newer") != NULL, "their message");
    lg_model_free(model);
    return failures > 0;
}
