/* A run's samples. Each keeps an interpolated state and the modes that it had, and is projected
 * when it is first read. */
#include "run/run.h"

#include "linear/vector.h"

#include <stdlib.h>

enum { MOST_SAMPLES = 50000000, MOST_STORED_BYTES = 64 << 20 };

static void stop_storing(lg_samples *samples)
{
    free(samples->states.at);
    free(samples->notes.at);
    free(samples->modes.bytes.at);
    *samples = (lg_samples){.times = samples->times,
                            .origin = samples->origin,
                            .spacing = samples->spacing,
                            .taken = samples->taken};
}

void lg_samples_release(lg_samples *samples)
{
    stop_storing(samples);
    free(samples->times.at);
}

/* Makes room for `count` samples, and one more for an early end. */
static int reserve(lg_run *run, double count)
{
    lg_samples *samples = &run->samples;
    lg_error *error = &run->setup.model->error;
    if (count > MOST_SAMPLES) {
        return LG_FAIL(error, LG_INVALID,
                       "a run has at most %d 'samples', and this one would have %.6g", MOST_SAMPLES,
                       count);
    }
    long long room = (long long)count + 1, numbers = room * run->motion.system->length;
    LG_NEED_MEMORY(error, LG_RESERVE(samples->times, room));
    if (samples->stored &&
        ((numbers + room) * (long long)sizeof(double) > MOST_STORED_BYTES ||
         !LG_RESERVE(samples->states, numbers) || !LG_RESERVE(samples->notes, room))) {
        stop_storing(samples);
    }
    return LG_OK;
}

static int copy_times(lg_run *run, const lg_run_options *options)
{
    double start = options->start, end = start + options->duration,
           direction = options->duration < 0 ? -1 : 1;
    double rounding = lg_time_rounding(start, end), previous = start;
    for (int i = 0; i < options->samples; i++) {
        double t = fabs(options->times[i] - end) <= rounding ? end : options->times[i];
        if (!((t - previous) * direction >= 0 && (end - t) * direction >= 0)) {
            return LG_FAIL(&run->setup.model->error, LG_INVALID,
                           "'times' must go in order from %g to %g, and number %d is %g", start,
                           end, i + 1, t);
        }
        run->samples.times.at[i] = previous = t;
    }
    return LG_OK;
}

int lg_samples_plan(lg_run *run, const lg_run_options *options)
{
    lg_samples *samples = &run->samples;
    int count = options->samples, least = options->times ? 1 : 2;
    if (count < least) {
        return LG_FAIL(&run->setup.model->error, LG_INVALID, "a run needs at least %d '%s'", least,
                       options->times ? "times" : "samples");
    }
    samples->stored = true;
    LG_TRY(reserve(run, count));
    samples->times.count = count;
    samples->origin = options->start;
    samples->spacing = options->duration / (count > 1 ? count - 1 : 1);
    if (options->times) {
        return copy_times(run, options);
    }
    for (int i = 0; i < count - 1; i++) {
        samples->times.at[i] = options->start + options->duration * i / (count - 1);
    }
    samples->times.at[count - 1] = options->start + options->duration;
    return LG_OK;
}

int lg_samples_plan_more(lg_run *run, double end)
{
    lg_samples *samples = &run->samples;
    double from = run->info.end_time;
    if (end == from) {
        return LG_OK;
    }
    if (samples->spacing * (end - from) <= 0) { /* the run had no length so far */
        samples->spacing =
            (end - from) / (samples->times.count > 1 ? samples->times.count - 1 : 1000);
    }
    /* The even times between the ends. One within a millionth of a spacing of either is that end.
     */
    double first = floor((from - samples->origin) / samples->spacing + 1e-6) + 1;
    double between = lg_larger(ceil((end - samples->origin) / samples->spacing - 1e-6) - first, 0);
    LG_TRY(reserve(run, samples->times.count + between + 1));
    for (int i = 0; i < (int)between; i++) {
        samples->times.at[samples->times.count++] =
            samples->origin + (first + i) * samples->spacing;
    }
    samples->times.at[samples->times.count++] = end;
    return LG_OK;
}

static double *state_of(const lg_run *run, int sample)
{
    return run->samples.states.at + (size_t)sample * (size_t)run->motion.system->length;
}

/* Notes the modes of the sample being taken. */
static int note_modes(lg_run *run, bool projected)
{
    lg_samples *samples = &run->samples;
    lg_motion *motion = &run->motion;
    int i = samples->taken, modes = samples->latest_modes;
    if (i == 0 || samples->epoch != motion->dynamics.epoch) {
        int offset = samples->modes.bytes.count, size = offset - modes;
        samples->modes.loading = false;
        LG_TRY(lg_motion_serialize_modes(motion, &samples->modes));
        char *bytes = samples->modes.bytes.at;
        bool same = i > 0 && samples->modes.bytes.count - offset == size &&
                    memcmp(bytes + modes, bytes + offset, (size_t)size) == 0;
        samples->modes.bytes.count = same ? offset : samples->modes.bytes.count;
        samples->latest_modes = modes = same ? modes : offset;
        samples->epoch = motion->dynamics.epoch;
    }
    bool unconstrained =
        motion->dynamics.rows.solver->rows == 0 && motion->system->rotation_count == 0;
    samples->notes.at[i] = (lg_sample){modes, projected || unconstrained};
    if (samples->modes.bytes.count > MOST_STORED_BYTES) {
        stop_storing(samples);
    }
    return LG_OK;
}

int lg_samples_take(lg_run *run, double from, double to)
{
    lg_samples *samples = &run->samples;
    lg_motion *motion = &run->motion;
    double until = lg_motion_time(motion, to);
    for (; samples->taken < samples->times.count &&
           (samples->times.at[samples->taken] - until) * run->direction < 0;
         samples->taken++) {
        if (samples->stored) {
            double s = lg_larger((samples->times.at[samples->taken] - motion->trial.step.t) /
                                     motion->trial.step.h,
                                 from);
            LG_TRY(lg_motion_state(motion, s, state_of(run, samples->taken)));
            LG_TRY(note_modes(run, s == 0));
        }
    }
    return LG_OK;
}

void lg_samples_retake(lg_run *run, double t)
{
    lg_samples *samples = &run->samples;
    while (samples->taken > 0 &&
           lg_run_has_happened(run, t, samples->times.at[samples->taken - 1])) {
        samples->taken--;
    }
}

void lg_samples_finish(lg_run *run, bool ended_early)
{
    lg_samples *samples = &run->samples;
    const lg_motion *motion = &run->motion;
    double end = motion->progress.t;
    if (ended_early) {
        lg_samples_retake(run, end);
        samples->times.count = samples->taken + 1;
        samples->times.at[samples->taken] = end;
    }
    for (; samples->taken < samples->times.count; samples->taken++) {
        if (samples->stored) {
            lg_copy(motion->system->length, state_of(run, samples->taken), motion->y);
            if (note_modes(run, true) != LG_OK) {
                stop_storing(samples);
            }
        }
    }
}

int lg_samples_read(lg_run *run, const lg_output *output, double *values)
{
    lg_samples *samples = &run->samples;
    lg_motion *motion = &run->motion;
    if (!samples->stored || (output->depends & LG_SENSITIVITY)) {
        return lg_run_read_times(run, output, samples->times.count, samples->times.at, values);
    }
    bool needs_modes = (output->depends & (LG_SOLVED | LG_PARAMETER | LG_FLAG | LG_HELD)) != 0;
    bool keeps = needs_modes && samples->times.count <= lg_frames_room(motion->system);
    for (int i = 0, loaded = LG_NONE; i < samples->times.count; i++) {
        lg_sample *note = &samples->notes.at[i];
        uint64_t key = lg_frame_key(LG_FRAME_SAMPLE, i);
        if (keeps && lg_frames_read(&run->frames, motion->system, key, output, &values[i])) {
            continue;
        }
        if (note->modes != loaded && (needs_modes || !note->projected)) {
            run->at_end = false;
            samples->modes.loading = true;
            samples->modes.cursor = loaded = note->modes;
            LG_TRY(lg_motion_serialize_modes(motion, &samples->modes));
        }
        if (!note->projected) {
            LG_TRY(lg_motion_project_sample(motion, samples->times.at[i], state_of(run, i)));
            note->projected = true;
        }
        LG_TRY(lg_motion_read(motion, output, samples->times.at[i], state_of(run, i), &values[i]));
        if (keeps) {
            lg_frames_keep(&run->frames, &motion->dynamics.banks, key, output);
        }
        LG_TRY(lg_run_poll_reading(run, i + 1, samples->times.count));
    }
    samples->epoch = motion->dynamics.epoch - 1; /* so that a further leg notes its modes anew */
    return LG_OK;
}
