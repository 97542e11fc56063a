/* A run's contacts: their life, their checkpoints, and the settling of one instant. */
#include "contact/state.h"

#include "contact/vector.h"
#include "dynamics/project.h"

#include <stdlib.h>
#include <string.h>

/* Touching is judged to the integrator's tolerance, but never so loosely that a real clearance
 * would count as none, nor so finely that rounding would decide. */
static const double FINEST = 1e-12, COARSEST = 1e-9;
/* The overlap, against a gap's size, that is taken for rounding at the start and
 * after an action. */
static const double START_DEPTH = 1e-6, ACTION_DEPTH = 1e-4;
/* Time stepping leaves overlaps, and one run may start where another ended. */
static const double STEPPED_START_DEPTH = 2e-3;

/* Holds chatter if ENDINGS of them last on average this part of the time that a touch takes to
 * move its own size. */
static const double FLEETING = 3e-6;

enum { MOST_PASSES = 8, MOST_TUNINGS = 60, ENDINGS = 5000 };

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
    c->set = c->scene.set = set;
    c->dynamics = dynamics;
    c->accuracy = fmin(fmax(tolerance, FINEST), COARSEST);
    c->stepped = stepped;
    c->measures = LG_TAKE(pool, double, lg_tape_output_count(set->measures.tape));
    c->out = LG_TAKE(pool, double, set->outputs);
    c->scratch = LG_TAKE(pool, double, set->scratch);
    c->bands = LG_TAKE(pool, double, set->law_count);
    c->branches = LG_TAKE(pool, double, set->branch_count);
    c->bore = LG_TAKE(pool, int, set->law_count);
    c->scene.figures = LG_TAKE(pool, lg_figure, set->features.count);
    c->scene.bounds = LG_TAKE(pool, lg_bounds, set->solid_count);
    c->scene.poses = LG_TAKE(pool, lg_pose, set->solid_count);
    c->island_use = LG_TAKE(pool, int, set->island_count);
    c->vector = LG_TAKE(pool, double, system->velocities + system->row_count);
    c->free_motion = LG_TAKE(pool, double, system->velocities + system->row_count);
    c->motion = LG_TAKE(pool, double, system->velocities);
    c->change = LG_TAKE(pool, double, system->velocities);
    c->impulses = LG_TAKE(pool, double, system->multiplier_count);
    c->held_force = LG_TAKE(pool, double, stepped ? system->velocities : 0);
    c->held_reactions = LG_TAKE(pool, double, stepped ? system->multiplier_count : 0);
    if (pool->failed || !LG_RESERVE(c->touches, 1)) {
        lg_contacts_free(c);
        return lg_no_memory(dynamics->error);
    }
    dynamics->banks.at[LG_BANK_CONTACT] = (double *)c->scene.figures;
    *contacts = c;
    return LG_OK;
}

void lg_contacts_free(lg_contacts *c)
{
    if (!c) {
        return;
    }
    void *lists[] = {c->sites.at,     c->touches.at,      c->columns.at,   c->gradients.at,
                     c->reaches.at,   c->supports.at,     c->responses.at, c->cluster_room.at,
                     c->row_start.at, c->row_column.at,   c->row_part.at,  c->row_holonomic.at,
                     c->records.at,   c->sampler_room.at, c->loads.at};
    for (size_t k = 0; k < sizeof lists / sizeof *lists; k++) {
        free(lists[k]);
    }
    lg_neighbours_release(&c->neighbours);
    lg_cone_release(&c->problem);
    lg_pool_clear(&c->pool);
    free(c);
}

int lg_contacts_start(lg_contacts *c, double t, const double *y)
{
    c->fresh = true;
    c->hold_ended = false;
    c->endings.count = 0;
    c->measured = false;
    c->touches.count = c->loads.count = c->records.count = 0;
    lg_clear(c->set->law_count, c->bands);
    lg_clear(c->set->branch_count, c->branches);
    LG_TRY(lg_lasting_withdraw(c));
    LG_TRY(lg_touches_gather(c, t, y, 1, c->stepped ? STEPPED_START_DEPTH : START_DEPTH));
    c->touches.count = 0;
    return LG_OK;
}

int lg_contacts_serialize(lg_contacts *c, lg_archive *archive)
{
    int count = c->stepped ? 0 : c->touches.count;
    LG_SERIALIZE(archive, count);
    LG_SERIALIZE(archive, c->endings);
    LG_SERIALIZE_ARRAY(archive, c->bands, c->set->law_count);
    LG_SERIALIZE_ARRAY(archive, c->branches, c->set->branch_count);
    if (archive->loading) {
        c->touches.count = c->columns.count = c->records.count = 0;
        c->measured = c->fresh = c->hold_ended = false;
    }
    if (c->stepped) {
        return lg_stepping_serialize(c, archive);
    }
    for (int k = 0; k < count; k++) {
        lg_mode loaded, *mode = archive->loading ? &loaded : &c->touches.at[k].mode;
        LG_SERIALIZE(archive, *mode);
        if (archive->loading && !lg_touch_add(c, mode)) {
            return lg_no_memory(c->dynamics->error);
        }
    }
    return archive->loading ? lg_lasting_install(c) : LG_OK;
}

/* One instant, while it is being settled. */
typedef struct instant {
    double t, *y, direction;
    bool reads_reactions; /* a force or a limit does, so they are found by iteration */
} instant;

static int explain(const lg_contacts *c, int status)
{
    if (status != LG_RETRY) {
        return status;
    }
    const char *name = c->touches.count > 0 ? lg_touch_name(c, c->touches.at) : "";
    return LG_FAIL(c->dynamics->error, LG_FAILED,
                   c->dynamics->report.unsolvable
                       ? "the friction at '%s' has no solution (Painleve's paradox); lower it, or "
                         "use lg.integrator.moreau"
                       : "the equations cannot be solved at the contact '%s'",
                   name);
}

static int withdraw(lg_contacts *c, const instant *now)
{
    LG_TRY(lg_lasting_withdraw(c));
    return lg_dynamics_choose_rows(c->dynamics, now->t, now->y);
}

static int read_limits(lg_contacts *c)
{
    LG_EACH_TOUCH (touch, c) {
        double limit = touch->first == 1 ? lg_touch_limit(c, touch) : 0;
        touch->limit = lg_larger(limit, 0);
        if (!isfinite(limit)) {
            return LG_FAIL(c->dynamics->error, LG_FAILED, "the limit of '%s' is not a number",
                           lg_touch_name(c, touch));
        }
    }
    return LG_OK;
}

static int check_limits(const lg_contacts *c)
{
    LG_EACH_TOUCH (touch, c) {
        if (touch->limit < -lg_lasting_noise(c, touch) / 2) {
            return LG_FAIL(c->dynamics->error, LG_FAILED,
                           "the limit of '%s' is negative; it is the size of a force, so write it "
                           "with lg.abs or lg.max",
                           lg_touch_name(c, touch));
        }
    }
    return LG_OK;
}

static int project_on_holds(lg_contacts *c, const instant *now)
{
    LG_TRY(lg_lasting_install(c));
    LG_TRY(lg_dynamics_choose_rows(c->dynamics, now->t, now->y));
    return lg_dynamics_project(c->dynamics, now->t, now->y, LG_PROJECT_JUMP, NULL);
}

/* Gives the holds to the dynamics, and corrects them until its forces bear them out. */
static int confirm_holds(lg_contacts *c, const instant *now)
{
    do {
        LG_TRY(project_on_holds(c, now));
        double stride = 0;
        int tunings = 0;
        do {
            LG_TRY(lg_dynamics_reactions(c->dynamics, now->t, now->y));
        } while (tunings++ < MOST_TUNINGS && lg_modes_tune(c, &stride));
    } while (lg_modes_correct(c));
    return LG_OK;
}

/* A number that changes with the holds. */
static unsigned digest_holds(const lg_contacts *c)
{
    unsigned digest = 0;
    LG_EACH_TOUCH (touch, c) {
        bool forward = touch->mode.hold == LG_HOLD_SLIDE && touch->mode.heading[0] > 0;
        digest = digest * 31 + 2 * touch->mode.hold + forward;
    }
    return digest;
}

/* Evaluates the touches anew, with the reactions of the present holds. */
static int linearize(lg_contacts *c, const instant *now)
{
    if (now->reads_reactions) {
        LG_TRY(lg_dynamics_reactions(c->dynamics, now->t, now->y));
    }
    lg_banks_look(&c->dynamics->banks, now->t, now->y);
    LG_TRY(read_limits(c));
    return lg_touches_respond(c, now->t, now->y, now->reads_reactions);
}

static int relinearize(lg_contacts *c, const instant *now)
{
    lg_banks_look(&c->dynamics->banks, now->t, now->y);
    LG_EACH_TOUCH (touch, c) {
        lg_touch_evaluate(c, touch);
    }
    return linearize(c, now);
}

static int strike(lg_contacts *c, const instant *now, bool *struck)
{
    LG_TRY(lg_impacts_resolve(c, now->y, now->direction, struck));
    return *struck ? lg_touches_record(c, now->t) : LG_OK;
}

/* No forces were found, and the error says so. An impact may end the slide that is the cause. */
static int jam(lg_contacts *c, const instant *now)
{
    lg_error cause = *c->dynamics->error;
    bool struck = false;
    if (now->direction < 0 || lg_impacts_jam(c, now->y, &struck) != LG_OK || !struck) {
        *c->dynamics->error = cause;
        return LG_FAILED;
    }
    LG_TRY(lg_touches_record(c, now->t));
    return strike(c, now, &struck);
}

/* Ends the bouncing and slipping that would end within their bands. That may set another gap
 * closing, as slowly. */
static int end_spent_motion(lg_contacts *c, const instant *now)
{
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        bool any;
        LG_TRY(lg_modes_spend(c, &any));
        if (!any) {
            break;
        }
        lg_impacts_cut_off(c, now->y);
        LG_TRY(project_on_holds(c, now));
        LG_TRY(relinearize(c, now));
        LG_TRY(lg_impacts_absorb(c, now->y, now->direction, &any));
        if (!any) {
            break;
        }
        LG_TRY(relinearize(c, now));
    }
    return LG_OK;
}

/* Forces that read reactions change with the holds, so the holds are chosen until they agree. */
static int choose_holds(lg_contacts *c, const instant *now)
{
    unsigned last = 0;
    for (int pass = 1;; pass++) {
        LG_TRY(end_spent_motion(c, now));
        int status = lg_modes_choose(c);
        if (status == LG_RETRY) {
            LG_TRY(pass < MOST_PASSES ? jam(c, now) : LG_FAILED);
        } else {
            LG_TRY(status);
            LG_TRY(confirm_holds(c, now));
            unsigned digest = digest_holds(c);
            if (!now->reads_reactions || (pass > 1 && digest == last) || pass >= MOST_PASSES) {
                return check_limits(c);
            }
            last = digest;
        }
        LG_TRY(relinearize(c, now));
    }
}

static void keep_held(lg_contacts *c)
{
    int kept = 0;
    LG_EACH_TOUCH (touch, c) {
        if (touch->mode.hold != LG_HOLD_NONE) {
            c->touches.at[kept++] = *touch;
        }
    }
    c->touches.count = kept;
}

static int settle(lg_contacts *c, const instant *now, bool disturbed)
{
    if (c->installed || disturbed || c->fresh) {
        LG_TRY(withdraw(c, now));
    }
    if (disturbed) {
        LG_TRY(lg_dynamics_project(c->dynamics, now->t, now->y, LG_PROJECT_JUMP, NULL));
    }
    LG_TRY(lg_touches_gather(c, now->t, now->y, now->direction, disturbed ? ACTION_DEPTH : 0));
    if (c->touches.count == 0) {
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
    return choose_holds(c, now);
}

static int guard_against_chatter(lg_contacts *c, double t)
{
    bool counts = c->hold_ended && c->touches.count > 0 && c->records.count == 0;
    c->hold_ended = false;
    if (!counts || c->endings.count++ % ENDINGS != 0) {
        return LG_OK;
    }
    double lasted = fabs(t - c->endings.since) / ENDINGS;
    c->endings.since = t;
    LG_EACH_TOUCH (touch, c) {
        if (c->endings.count == 1 || lasted * touch->mode.speed >= FLEETING * touch->size) {
            return LG_OK;
        }
    }
    return LG_FAIL(c->dynamics->error, LG_FAILED,
                   "the contacts at '%s' change between sticking, sliding and lifting without end; "
                   "lg.integrator.moreau steps over such chatter",
                   lg_touch_name(c, c->touches.at));
}

int lg_contacts_settle(lg_contacts *c, double t, double *y, double direction, bool disturbed,
                       lg_blows *blows)
{
    c->measured = c->measured && !disturbed;
    if (c->stepped) {
        LG_TRY(lg_stepping_install(c));
    } else {
        instant now = {t, y, direction, lg_contacts_read_reactions(c)};
        c->records.count = 0;
        int status = explain(c, settle(c, &now, disturbed));
        keep_held(c);
        LG_TRY(status);
        LG_TRY(guard_against_chatter(c, t));
    }
    *blows = (lg_blows){c->records.count, c->records.at, c->impulses};
    c->records.count = 0;
    c->fresh = false;
    return LG_OK;
}

bool lg_contacts_have_struck(const lg_contacts *c)
{
    return c->stepped && c->records.count > 0;
}
