#include "sim/enabling.h"

#include "dynamics/project.h"
#include "linear/vector.h"
#include "sim/loop.h"

/* Enabling may move the bodies by this many units, which forgives a pose given to three digits. */
static const double NEAR_POSE = 1e-3;

int lg_latches_init(lg_latches *latches, const lg_system *system, lg_pool *pool)
{
    lg_model *model = system->model;
    if (model->latches.count == 0) {
        return LG_OK;
    }
    latches->parts = LG_TAKE(pool, int, model->latches.count);
    latches->places = LG_TAKE(pool, lg_place, model->latches.count);
    lg_expr *values = LG_TAKE(pool, lg_expr, model->latches.count);
    LG_NEED_MEMORY(&model->error, !pool->failed);
    for (int i = 0; i < model->latches.count; i++) {
        lg_latch latch = model->latches.at[i];
        if (system->present[latch.part]) {
            int k = latches->count++;
            latches->parts[k] = latch.part;
            latches->places[k] = lg_system_locate((void *)system, &model->graph, latch.parameter);
            values[k] = latch.value;
        }
    }
    return lg_output_init(&latches->values, system, latches->count, values);
}

/* Whether the latest action has enabled the part. */
static bool was_enabled(const lg_motion *motion, int part)
{
    lg_place flag = lg_place_in(LG_BANK_DATA, motion->system->flag_offset + part);
    const lg_writes *writes = &motion->now.writes;
    for (int i = writes->count - 1; i >= 0; i--) {
        if (writes->at[i].place == flag) {
            return writes->at[i].value > 0;
        }
    }
    return false;
}

static bool is_enabled(const lg_motion *motion, int part)
{
    return lg_banks_enabled(&motion->dynamics.banks, part);
}

static int take_poses(lg_motion *motion, double t, bool (*is_due)(const lg_motion *, int part))
{
    const lg_latches *latches = &motion->setup->plan->latches;
    lg_dynamics *d = &motion->dynamics;
    if (latches->count == 0) {
        return LG_OK;
    }
    LG_NEED_MEMORY(&motion->error, LG_RESERVE(d->work.solution, latches->count));
    lg_normalize_rotations(motion->system, motion->y);
    lg_banks_look(&d->banks, t, motion->y);
    LG_TRY(lg_banks_read(&d->banks, &latches->values, d->work.solution.at));
    for (int k = 0; k < latches->count; k++) {
        if (is_due(motion, latches->parts[k])) {
            d->banks.data[lg_place_index(latches->places[k])] = d->work.solution.at[k];
        }
    }
    return LG_OK;
}

int lg_latches_start(lg_motion *motion)
{
    return take_poses(motion, motion->setup->start_time, is_enabled);
}

static bool enables_rows(const lg_motion *motion)
{
    const lg_system *system = motion->system;
    for (int i = 0; i < motion->now.writes.count; i++) {
        lg_write write = motion->now.writes.at[i];
        int part = lg_place_index(write.place) - system->flag_offset;
        if (lg_place_bank(write.place) == LG_BANK_DATA && part >= 0 && write.value > 0 &&
            system->model->parts.at[part].row_count > 0) {
            return true;
        }
    }
    return false;
}

/* The newly enabled row that is furthest off for its scale, or LG_NONE if all are near. */
static int find_far_row(const lg_motion *motion)
{
    const lg_row_set *rows = &motion->dynamics.rows;
    int worst = LG_NONE;
    double most = NEAR_POSE;
    for (int r = 0; r < motion->system->row_count; r++) {
        double share = fabs(lg_rows_error(rows, LG_POSITIONS, r)) / rows->scale.at[r];
        if (share > most && was_enabled(motion, lg_rows_part(rows, r))) {
            most = share;
            worst = r;
        }
    }
    return worst;
}

/* Time stepping finds an impact only within a step, whose start it leaves in y_new. */
static double allowed_move(const lg_motion *motion)
{
    bool stepped = (motion->method.flags & LG_STEPS_CONTACTS) && motion->progress.steps > 0 &&
                   motion->progress.phase == LG_PHASE_MOVING;
    double speed = stepped ? lg_scales_speed(&motion->dynamics.scale, motion->trial.y_new) : 0;
    return NEAR_POSE + 2 * speed * motion->setup->step;
}

/* A constraint's own coordinates, such as the place along a curve, may jump freely, and stay
 * as projected. Returns whether the bodies had moved too far. */
static bool put_bodies_back(const lg_motion *motion, double *projected)
{
    const lg_system *system = motion->system;
    const lg_model *model = system->model;
    double allowed = allowed_move(motion);
    bool have_jumped = false;
    for (int i = 0; i < system->positions; i++) {
        int owner = lg_variable_of(&model->graph, system->variables[i])->owner;
        double unit = lg_scales_unit_of(&motion->dynamics.scale, i);
        if (model->parts.at[owner].row_count == 0) {
            have_jumped |= fabs(projected[i] - motion->y[i]) > allowed * unit;
            projected[i] = motion->y[i];
        }
    }
    return have_jumped;
}

int lg_follow_enabling(lg_motion *motion)
{
    lg_dynamics *d = &motion->dynamics;
    double t = motion->progress.t;
    if (!enables_rows(motion)) {
        return LG_OK;
    }
    LG_TRY(take_poses(motion, t, was_enabled));
    lg_dynamics_refresh(d, t, motion->y);
    LG_TRY(lg_dynamics_choose_rows(d, t, motion->y));
    lg_dynamics_residuals(d, t, motion->y);
    int r = find_far_row(motion);
    if (r == LG_NONE) {
        return LG_OK;
    }
    lg_copy(motion->system->length, motion->probe, motion->y);
    LG_TRY(lg_dynamics_project_positions(d, t, motion->probe));
    if (!put_bodies_back(motion, motion->probe)) {
        return LG_OK;
    }
    lg_dynamics_residuals(d, t, motion->probe);
    int farthest = find_far_row(motion);
    r = farthest == LG_NONE ? r : farthest;
    return LG_FAIL(&motion->error, LG_FAILED,
                   "%s is enabled far from its pose, off by %.3g, and the bodies cannot jump "
                   "there; enable it where it "
                   "is met, or hold them where they are by m:weld{ latch = true }",
                   lg_system_name_part(motion->system, lg_rows_part(&d->rows, r), &(lg_names){0}),
                   fabs(lg_rows_error(&d->rows, LG_POSITIONS, r)));
}
