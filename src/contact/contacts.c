/* Creating a run's contacts, saving and loading them, and settling them at one instant. */
#include "contact/state.h"

#include "dynamics/project.h"

#include <stdlib.h>
#include <string.h>

/* Bounds on the relative tolerance of contact, which is otherwise the integrator's. A looser one
 * would close real clearances, and a finer one would be decided by rounding. */
static const double FINEST = 1e-12, COARSEST = 1e-9;
/* The overlap that is accepted at the start and after an action, relative to a gap's size. */
static const double START_DEPTH = 4 * LG_SUNK, ACTION_DEPTH = 1e-4;
/* Time stepping leaves overlaps, and one run may start where another ended. */
static const double STEPPED_START_DEPTH = 2e-3;

/* Limits on the choices of modes at one instant, and on the tunings of the preloads for each. */
enum { MOST_PASSES = 8, MOST_TUNINGS = 60 };

int lg_contacts_new(const lg_contact_set *set, lg_dynamics *dynamics, double tolerance,
                    bool stepped, lg_contacts **contacts)
{
    const lg_system *system = set->system;
    lg_contacts *c = calloc(1, sizeof *c);
    *contacts = NULL;
    if (!c) {
        return lg_no_memory(dynamics->error);
    }
    lg_pool *pool = &c->pool;
    c->set = set;
    c->dynamics = dynamics;
    c->accuracy = fmin(fmax(tolerance, FINEST), COARSEST);
    c->stepped = stepped;
    c->detector.measures = LG_TAKE(pool, double, lg_tape_output_count(set->measures.tape));
    c->points.out = LG_TAKE(pool, double, set->outputs);
    c->points.scratch = LG_TAKE(pool, double, set->scratch);
    c->detector.bands = LG_TAKE(pool, double, set->law_count);
    c->branches.values = LG_TAKE(pool, double, set->branch_count);
    c->branches.bearing = LG_TAKE(pool, int, set->law_count);
    c->detector.scene.solids = &set->solids;
    c->detector.scene.geometry = (const lg_geometry *)c->detector.measures;
    c->clusters.last_point = LG_TAKE(pool, int, set->islands.count);
    c->sweeps.place_of = LG_TAKE(pool, int, system->velocities);
    c->clusters.motion = LG_TAKE(pool, double, system->velocities);
    c->detector.scene.bounds = LG_TAKE(pool, lg_solid_bounds, set->solids.count);
    int spatial = set->solids.dimension == 3 ? set->solids.features.count : 0;
    c->detector.scene.placed = LG_TAKE(pool, lg_geometry, spatial);
    c->detector.scene.near = LG_TAKE(pool, int, spatial);
    c->detector.scene.poses = LG_TAKE(pool, lg_pose, set->solids.count);
    c->response.turns = LG_TAKE(pool, int, set->islands.count);
    c->response.vector = LG_TAKE(pool, double, system->velocities + system->row_count);
    c->response.free_motion = LG_TAKE(pool, double, system->velocities + system->row_count);
    c->motion = LG_TAKE(pool, double, system->velocities);
    c->last_free_motion = LG_TAKE(pool, double, system->velocities);
    c->change = LG_TAKE(pool, double, system->velocities);
    c->log.impulses = LG_TAKE(pool, double, system->multiplier_count);
    c->loads.latest = LG_TAKE(pool, int, system->velocities);
    c->forces.applied = LG_TAKE(pool, double, system->velocities);
    c->forces.reported = LG_TAKE(pool, double, system->multiplier_count - system->row_count);
    if (pool->failed || !LG_RESERVE(c->points.list, 1)) {
        lg_contacts_free(c);
        return lg_no_memory(dynamics->error);
    }
    dynamics->banks.at[LG_BANK_CONTACT] = c->detector.measures;
    *contacts = c;
    return LG_OK;
}

void lg_contacts_free(lg_contacts *c)
{
    if (!c) {
        return;
    }
    void *lists[] = {c->detector.sites.at,   c->points.list.at,     c->points.columns.at,
                     c->points.gradients.at, c->response.shares.at, c->response.supports.at,
                     c->response.values.at,  c->clusters.room.at,   c->forces.start.at,
                     c->forces.column.at,    c->forces.part.at,     c->forces.holonomic.at,
                     c->log.records.at,      c->last_forces.at,     c->iterates.at,
                     c->clusters.links.at,   c->detector.nearest.at};
    for (size_t k = 0; k < sizeof lists / sizeof *lists; k++) {
        free(lists[k]);
    }
    free(c->unrolling.key.at);
    lg_unrolled_release(c->set->store, c->unrolling.held);
    lg_neighbours_release(&c->detector.neighbours);
    lg_loads_release(&c->loads);
    lg_sweeps_release(&c->sweeps);
    lg_cone_release(&c->clusters.problem);
    lg_pool_clear(&c->pool);
    free(c);
}

int lg_contacts_start(lg_contacts *c, double t, const double *y)
{
    c->fresh = true;
    c->stepped &= !c->fine;
    c->fine = false;
    c->stepper = (lg_stepper){0};
    c->unrolling.tally = (lg_mode_tally){0};
    lg_forces_clear(c);
    c->detector.measured = false;
    lg_points_clear(&c->points);
    c->last_forces.count = c->log.records.count = 0;
    lg_clear(c->set->law_count, c->detector.bands);
    lg_clear(c->set->branch_count, c->branches.values);
    LG_TRY(lg_forces_withdraw(c));
    LG_TRY(lg_points_detect(c, t, y, 1, c->stepped ? STEPPED_START_DEPTH : START_DEPTH));
    lg_points_clear(&c->points);
    return LG_OK;
}

int lg_contacts_serialize(lg_contacts *c, lg_archive *archive)
{
    LG_SERIALIZE(archive, c->stepped);
    LG_SERIALIZE(archive, c->fine);
    int count = c->stepped ? 0 : c->points.list.count;
    LG_SERIALIZE(archive, count);
    LG_SERIALIZE(archive, c->stepper);
    LG_SERIALIZE_ARRAY(archive, c->detector.bands, c->set->law_count);
    LG_SERIALIZE_ARRAY(archive, c->branches.values, c->set->branch_count);
    if (archive->loading) {
        lg_points_clear(&c->points);
        c->log.records.count = 0;
        c->detector.measured = c->fresh = false;
    }
    if (c->stepped) {
        lg_stepping_serialize(c, archive);
    }
    for (int k = 0; k < count; k++) {
        lg_mode loaded, *mode = archive->loading ? &loaded : &c->points.list.at[k].mode;
        LG_SERIALIZE(archive, *mode);
        LG_NEED_MEMORY(c->dynamics->error, !archive->loading || lg_points_add(c, mode));
    }
    return archive->loading ? lg_forces_install(c) : LG_OK;
}

/* One instant, while it is being settled. */
typedef struct instant {
    double t, *y, direction;
    bool reads_reactions; /* a force or a limit depends on reactions, so modes are iterated */
} instant;

static int explain(const lg_contacts *c, int status)
{
    if (status != LG_RETRY) {
        return status;
    }
    const char *name = c->points.list.count > 0 ? lg_point_name(c, c->points.list.at) : "";
    return LG_FAIL(c->dynamics->error, LG_FAILED,
                   c->dynamics->report.unsolvable
                       ? "the friction at '%s' has no solution (Painleve's paradox); lower it"
                       : "the equations cannot be solved at the contact '%s'",
                   name);
}

static int withdraw(lg_contacts *c, const instant *now)
{
    LG_TRY(lg_forces_withdraw(c));
    return lg_dynamics_choose_rows(c->dynamics, now->t, now->y);
}

static int check_limits(const lg_contacts *c)
{
    LG_EACH_POINT (point, c) {
        if (point->limit < -lg_lasting_noise(c, point) / 2) {
            return lg_point_refuse_limit(c, point, point->limit);
        }
    }
    return LG_OK;
}

/* An error of the positions moves a point by that error over its steadiness. */
static int check_steadiness(const lg_contacts *c)
{
    LG_EACH_POINT (point, c) {
        if (point->mode.state >= LG_STICK && point->steadiness < sqrt(c->accuracy)) {
            return LG_FAIL(c->dynamics->error, LG_FAILED,
                           "the edges that meet in '%s' are too nearly parallel to be followed",
                           lg_point_name(c, point));
        }
    }
    return LG_OK;
}

static int project_on_modes(lg_contacts *c, const instant *now)
{
    LG_TRY(check_steadiness(c));
    LG_TRY(lg_forces_install(c));
    LG_TRY(lg_dynamics_choose_rows(c->dynamics, now->t, now->y));
    return lg_dynamics_project(c->dynamics, now->t, now->y, LG_PROJECT_JUMP, NULL);
}

/* Installs the modes in the dynamics, and corrects them until its forces are consistent. */
static int confirm_modes(lg_contacts *c, const instant *now)
{
    do {
        LG_TRY(project_on_modes(c, now));
        double stride = 0;
        int tunings = 0;
        do {
            LG_TRY(lg_dynamics_reactions(c->dynamics, now->t, now->y));
        } while (tunings++ < MOST_TUNINGS && lg_modes_tune(c, &stride));
    } while (lg_modes_correct(c));
    if (c->may_step && !now->reads_reactions && !lg_modes_are_sound(c)) {
        return LG_FAIL(c->dynamics->error, LG_FAILED, "the forces at '%s' cannot be told apart",
                       lg_point_name(c, c->points.list.at));
    }
    return LG_OK;
}

/* A limit that reads reactions is known only for the last modes. So friction may be set sliding
 * where that has no solution, because it raises its own limit. It then locks, as a wedge does. */
static int confirm_or_lock(lg_contacts *c, const instant *now)
{
    int status = confirm_modes(c, now);
    if (status != LG_RETRY || !c->dynamics->report.unsolvable || !lg_modes_lock(c)) {
        return status;
    }
    LG_TRY(confirm_modes(c, now));
    c->dynamics->report.unsolvable = !lg_modes_keep_cones(c);
    return c->dynamics->report.unsolvable ? LG_RETRY : LG_OK;
}

/* A hash of the modes, to tell whether they have changed. */
static unsigned digest_modes(const lg_contacts *c)
{
    unsigned digest = 0;
    LG_EACH_POINT (point, c) {
        bool forward = point->mode.state == LG_SLIDE && point->mode.heading[0] > 0;
        digest = digest * 31 + 2 * point->mode.state + forward;
    }
    return digest;
}

/* Updates the friction limits and the responses, using the reactions of the present modes. */
static int linearize(lg_contacts *c, const instant *now)
{
    if (now->reads_reactions) {
        LG_TRY(lg_dynamics_reactions(c->dynamics, now->t, now->y));
    }
    lg_banks_look(&c->dynamics->banks, now->t, now->y);
    LG_TRY(lg_points_read_limits(c));
    return lg_response_find(c, now->t, now->y, now->reads_reactions);
}

static int relinearize(lg_contacts *c, const instant *now)
{
    lg_banks_look(&c->dynamics->banks, now->t, now->y);
    LG_EACH_POINT (point, c) {
        lg_point_evaluate(c, point);
    }
    return linearize(c, now);
}

static int strike(lg_contacts *c, const instant *now, bool *struck)
{
    LG_TRY(lg_impacts_resolve(c, now->y, now->direction, struck));
    return *struck ? lg_log_impacts(c, now->t) : LG_OK;
}

/* Tries an impact when no contact forces exist. If that does not help, the earlier error stands. */
static int jam(lg_contacts *c, const instant *now)
{
    lg_error cause = *c->dynamics->error;
    bool struck = false;
    if (now->direction < 0 || lg_impacts_jam(c, now->y, &struck) != LG_OK || !struck) {
        *c->dynamics->error = cause;
        return LG_FAILED;
    }
    LG_TRY(lg_log_impacts(c, now->t));
    LG_TRY(relinearize(c, now));
    LG_TRY(strike(c, now, &struck));
    return relinearize(c, now);
}

/* Ends the bouncing and slipping that would end within their bands. */
static int bring_to_rest(lg_contacts *c, const instant *now)
{
    bool any;
    LG_TRY(lg_modes_find_resting(c, &any));
    if (!any) {
        return LG_OK;
    }
    lg_impacts_cut_off(c, now->y);
    LG_TRY(project_on_modes(c, now));
    return relinearize(c, now);
}

/* Forces that read reactions change with the modes, so the modes are chosen until they agree. */
static int choose_modes(lg_contacts *c, const instant *now)
{
    unsigned last = 0;
    for (int pass = 1;; pass++) {
        LG_TRY(bring_to_rest(c, now));
        int status = lg_modes_choose(c);
        if (status == LG_RETRY) {
            LG_TRY(pass < MOST_PASSES ? jam(c, now) : LG_FAILED);
            continue;
        }
        LG_TRY(status);
        LG_TRY(confirm_or_lock(c, now));
        unsigned digest = digest_modes(c);
        if (!now->reads_reactions || (pass > 1 && digest == last)) {
            lg_fine_find_pace(c);
            return check_limits(c);
        }
        if (pass >= MOST_PASSES) {
            return LG_FAIL(c->dynamics->error, LG_FAILED,
                           "the forces that read reactions have no solution at '%s'",
                           lg_point_name(c, c->points.list.at));
        }
        last = digest;
        LG_TRY(relinearize(c, now));
    }
}

static int settle(lg_contacts *c, const instant *now, bool disturbed)
{
    if (c->forces.installed || disturbed || c->fresh) {
        LG_TRY(withdraw(c, now));
    }
    if (disturbed) {
        LG_TRY(lg_dynamics_project(c->dynamics, now->t, now->y, LG_PROJECT_JUMP, NULL));
    }
    LG_TRY(lg_points_detect(c, now->t, now->y, now->direction, disturbed ? ACTION_DEPTH : 0));
    if (c->points.list.count == 0) {
        return LG_OK;
    }
    bool struck;
    LG_TRY(linearize(c, now));
    LG_TRY(strike(c, now, &struck));
    if (lg_modes_all_leave(c)) {
        return LG_OK;
    }
    if (struck) {
        LG_TRY(relinearize(c, now));
    }
    return choose_modes(c, now);
}

int lg_contacts_settle_against(lg_contacts *c, double *y, const double *step)
{
    instant now = {0, y, 1, lg_contacts_read_reactions(c)};
    int status = settle(c, &now, true);
    if (status == LG_OK && lg_modes_hold_closing(c, step)) {
        status = project_on_modes(c, &now);
    }
    status = explain(c, status);
    lg_points_drop_open(&c->points);
    c->fresh = false;
    return status;
}

/* The first fine step is solved in advance, so that the forces can be read before it. */
static int settle_finely(lg_contacts *c, const instant *now, bool disturbed)
{
    const double *velocities = now->y + c->set->system->positions;
    bool struck, entering = c->stepper.entering;
    if (disturbed || entering) {
        LG_TRY(lg_dynamics_choose_rows(c->dynamics, now->t, now->y));
        LG_TRY(lg_dynamics_project(c->dynamics, now->t, now->y, LG_PROJECT_JUMP, NULL));
    }
    LG_TRY(lg_points_detect(c, now->t, now->y, now->direction, disturbed ? ACTION_DEPTH : 0));
    LG_TRY(linearize(c, now));
    lg_fine_find_pace(c);
    int status = lg_impacts_resolve(c, now->y, now->direction, &struck);
    LG_TRY(status == LG_FAILED && lg_fine_may_fit(c) ? LG_OK : status);
    LG_TRY(struck ? lg_log_impacts(c, now->t) : LG_OK);
    if (!entering || c->stepper.pace == 0) {
        return LG_OK;
    }
    int count = c->log.records.count;
    status = lg_contacts_step(c, now->t, c->stepper.pace, now->y, velocities, c->motion, NULL);
    lg_copy(c->set->system->velocities, c->last_free_motion, c->response.free_motion);
    c->log.records.count = count;
    return status;
}

int lg_contacts_settle(lg_contacts *c, double t, double *y, double direction, lg_settling why,
                       lg_impacts *impacts)
{
    bool disturbed = why == LG_SETTLE_DISTURBED || why == LG_SETTLE_JERKED;
    c->detector.measured = c->detector.measured && !disturbed;
    lg_impacts_forget_rounds(c);
    if (c->stepped && !c->dynamics->rows.extra.react) {
        LG_TRY(lg_forces_install(c));
    }
    if (!c->stepped || c->fine) {
        instant now = {t, y, direction, lg_contacts_read_reactions(c)};
        c->log.records.count = 0;
        c->plastic = why == LG_SETTLE_JERKED || c->stepper.leaving;
        int status = explain(c, c->fine ? settle_finely(c, &now, disturbed)
                                        : settle(c, &now, disturbed || c->stepper.leaving));
        c->log.records.count = c->stepper.leaving ? 0 : c->log.records.count;
        c->plastic = c->stepper.entering = c->stepper.leaving = false;
        lg_points_drop_open(&c->points);
        LG_TRY(status);
    }
    *impacts = (lg_impacts){c->log.records.count, c->log.records.at, c->log.impulses};
    c->log.records.count = 0;
    c->fresh = false;
    return LG_OK;
}

int lg_contacts_check_overlap(lg_contacts *c, double t, const double *y, double depth)
{
    return lg_points_detect(c, t, y, 1, depth);
}

double lg_contacts_smallest_size(const lg_contacts *c)
{
    double size = c->dynamics->scale.length;
    for (int k = 0; k < c->set->solids.count; k++) {
        double radius = c->detector.scene.bounds[k].radius;
        size = radius > 0 ? lg_smaller(radius, size) : size;
    }
    return size;
}

bool lg_contacts_are_stepped(const lg_contacts *c)
{
    return c->stepped;
}

bool lg_contacts_step_struck(const lg_contacts *c)
{
    return c->stepper.struck;
}

bool lg_contacts_have_struck(const lg_contacts *c)
{
    return c->stepped && !c->fine && c->log.records.count > 0;
}
