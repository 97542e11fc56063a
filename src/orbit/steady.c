/* Describing an equilibrium or an orbit: its stability, and the settings that start a run on it. */
#include "orbit/shooting.h"

#include <stdlib.h>

/* A motion that is followed past the firing nearest to `origin`, which is at `latest` so far. */
typedef struct watch {
    lg_shooting *s;
    double origin, latest;
    lg_writes *state; /* just after it */
} watch;

static int note_start(void *self, lg_motion *motion, const lg_record *record, const double *y)
{
    watch *w = self;
    (void)motion;
    (void)y;
    if (record->part == w->s->options.section &&
        fabs(record->time - w->origin) < fabs(w->latest - w->origin)) {
        w->latest = record->time;
        w->state->count = 0;
    }
    return LG_OK;
}

/* The piece that follows a firing begins after all the actions of that instant. */
static int take_start(void *self, lg_motion *motion, double from, double to)
{
    watch *w = self;
    (void)to;
    if (w->state->count == 0) {
        LG_TRY(lg_motion_view(motion, from));
        LG_NEED_MEMORY(&motion->error, lg_motion_hand_on(motion, motion->probe, w->state));
    }
    return LG_OK;
}

/* The state at phase 1, which is that at phase 0. */
static int reach_start(lg_shooting *s, const lg_guess *g, lg_writes *state)
{
    lg_motion *motion = &s->study.motion;
    watch w = {s, .origin = s->start + g->z[LG_Z_PERIOD], .latest = INFINITY, .state = state};
    int k = s->offset > 0 ? s->nodes - 1 : 0;
    LG_TRY(lg_shooting_begin(s, g, k, s->is_free ? 1 + s->offset : 1));
    if (s->is_free) {
        return lg_study_follow(
            &s->study, (lg_study_reader){&w, .piece = take_start, .record = note_start}, true);
    }
    LG_TRY(s->offset > 0 ? lg_study_follow(&s->study, (lg_study_reader){0}, true) : LG_OK);
    LG_NEED_MEMORY(&motion->error, lg_motion_hand_on(motion, motion->y, state));
    return LG_OK;
}

/* A run's settings cannot say which parts are enabled. */
static int check_flag(lg_shooting *s, lg_write flag)
{
    for (int i = 0; i < s->initial.count; i++) {
        if (s->initial.at[i].place == flag.place && s->initial.at[i].value != flag.value) {
            int part = lg_place_index(flag.place) - s->system->flag_offset;
            return LG_REJECT(s, "the orbit starts with %s %s, and the model must too",
                             lg_system_name_part(s->system, part, &(lg_names){0}),
                             flag.value > 0 ? "enabled" : "disabled");
        }
    }
    return LG_OK;
}

static int list_settings(lg_shooting *s, const lg_writes *state, lg_pool *pool, lg_steady *steady)
{
    lg_setting *settings = LG_TAKE(pool, lg_setting, state->count);
    LG_NEED_MEMORY(&s->model->error, settings);
    steady->settings = settings;
    for (const lg_write *w = state->at; w < state->at + state->count; w++) {
        int i = lg_place_index(w->place), p = i - LG_DATA_PARAMETERS;
        if (lg_place_bank(w->place) == LG_BANK_STATE) {
            settings[steady->setting_count++] = (lg_setting){s->system->variables[i], w->value};
        } else if (p < s->system->parameter_count) {
            settings[steady->setting_count++] = (lg_setting){s->system->parameters[p], w->value};
        } else {
            LG_TRY(check_flag(s, *w));
        }
    }
    return LG_OK;
}

int lg_orbit_describe(lg_shooting *s, const lg_guess *g, lg_pool *pool, lg_steady *steady)
{
    lg_complex *multipliers = LG_TAKE(pool, lg_complex, g->order + 1);
    LG_NEED_MEMORY(&s->model->error, multipliers);
    memcpy(multipliers, g->spectrum, (size_t)g->order * sizeof *multipliers);
    *steady = (lg_steady){.stable = g->unstable == 0,
                          .value = g->z[LG_Z_PARAMETER],
                          .period = s->is_orbit ? g->z[LG_Z_PERIOD] : 0,
                          .multiplier_count = g->order,
                          .multipliers = multipliers};
    lg_writes state = {0};
    int status = lg_study_end(&s->study, reach_start(s, g, &state));
    status = status == LG_OK ? list_settings(s, &state, pool, steady) : status;
    free(state.at);
    return status;
}
