/* The Lyapunov exponents of one motion, of which nothing else is kept. */
#include "base/sized.h"
#include "linear/vector.h"
#include "study/study.h"
#include "tangent/exponents.h"

#include <stdlib.h>

typedef struct average {
    lg_study study;
    lg_exponents exponents;
} average;

void lg_lyapunov_options_init(lg_lyapunov_options *options, int size)
{
    lg_lyapunov_options defaults = {.size = size, .from = NAN};
    lg_give_sized(options, size, &defaults, sizeof defaults);
}

static int on_piece(void *self, lg_motion *motion, double from, double to)
{
    average *a = self;
    const lg_setup *setup = &a->study.setup;
    a->study.fraction = (lg_motion_time(motion, from) - setup->start_time) / setup->duration;
    return lg_exponents_piece(&a->exponents, a->study.tangent, motion, to);
}

static int follow(average *a, int count)
{
    lg_study *study = &a->study;
    lg_motion *motion = &study->motion;
    LG_TRY(lg_study_begin(study, 0, NULL));
    LG_TRY(lg_exponents_check(motion, count));
    count = a->exponents.count = count > 0 ? count : lg_directions_dimension(motion);
    a->exponents.values = LG_TAKE(&study->pool, double, count);
    LG_NEED_MEMORY(&motion->error, a->exponents.values);
    if (count == 0) {
        return LG_OK;
    }
    LG_TRY(lg_directions_new(motion, study->derivatives, count, &study->tangent));
    LG_TRY(lg_directions_seed(study->tangent, 0, NULL, 0, NULL));
    LG_TRY(lg_directions_begin_growth(study->tangent, 0));
    LG_TRY(lg_study_follow(study, (lg_study_reader){a, .piece = on_piece}, true));
    return lg_exponents_finish(&a->exponents, study->tangent);
}

static int find(average *a, lg_model *model, const lg_lyapunov_options *options)
{
    lg_run_options run = lg_run_defaults();
    LG_TRY(lg_take_options(&run, options->run, "lg_run_defaults", &model->error));
    double from = a->exponents.from = isnan(options->from) ? run.start : options->from;
    double part = (from - run.start) / run.duration;
    if (!(part >= 0 && part < 1) || options->count < 0) {
        return LG_FAIL(&model->error, LG_INVALID,
                       options->count < 0 ? "'count' is negative"
                                          : "'from' must lie in the run, before its end");
    }
    a->study.warns = true;
    LG_TRY(lg_setup_init(&a->study.setup, model, &run, 0));
    LG_TRY(lg_study_differentiate(&a->study));
    int status = follow(a, options->count);
    if (lg_study_end(&a->study, status) == LG_RETRY) {
        model->error = a->study.failure;
    }
    return status;
}

int lg_model_lyapunov(lg_model *model, const lg_lyapunov_options *options, int room,
                      double *exponents)
{
    lg_lyapunov_options known = lg_lyapunov_defaults();
    LG_TRY(lg_take_options(&known, options, "lg_lyapunov_defaults", &model->error));
    average *a = calloc(1, sizeof *a);
    LG_NEED_MEMORY(&model->error, a);
    int status = find(a, model, &known), count = a->exponents.count;
    if (status == LG_OK && room > 0) {
        lg_copy(count < room ? count : room, exponents, a->exponents.values);
    }
    lg_study_release(&a->study);
    free(a);
    return status == LG_OK ? count : status;
}
