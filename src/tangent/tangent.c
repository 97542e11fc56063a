/* A tangent's memory, and the words of its failures. */
#include "tangent/state.h"

#include "contact/state.h"

#include <stdlib.h>

static lg_bundle take_bundle(lg_directions *t, int width)
{
    return (lg_bundle){LG_TAKE(&t->pool, double, (size_t)t->rows *(size_t)width), width};
}

int lg_directions_new(lg_motion *motion, const lg_derivatives *derivatives, int count,
                      lg_directions **made)
{
    const lg_system *system = motion->system;
    lg_directions *t = *made = calloc(1, sizeof *t);
    LG_NEED_MEMORY(&motion->error, t);
    lg_pool *pool = &t->pool;
    t->motion = motion;
    t->system = system;
    t->derivatives = derivatives;
    t->rider =
        (lg_rider){t, lg_carry, lg_directions_follow, lg_directions_read_sensitivities, NULL};
    t->count = t->first_growing = count;
    t->known = system->length + system->flag_offset;
    t->rows = t->known + motion->setup->plan->event_count;
    LG_NEED_MEMORY(&motion->error, (count + 1.0) * t->rows * LG_PATH_TERMS < INT_MAX / 4);
    t->x = take_bundle(t, count);
    t->view = take_bundle(t, count + 1);
    t->halt.x = take_bundle(t, count + 1);
    t->unknowns = LG_TAKE(pool, lg_place, count);
    t->growth = LG_TAKE(pool, double, count);
    t->wiped = LG_TAKE(pool, double, count);
    t->numbers = LG_TAKE(pool, double, count + 1);
    t->sizes = LG_TAKE(pool, double, count + 1);
    t->change = LG_TAKE(pool, double, system->length);
    t->state = LG_TAKE(pool, double, system->length);
    t->halt.y = LG_TAKE(pool, double, system->length);
    t->halt.flow = LG_TAKE(pool, double, system->length);
    t->impulses = LG_TAKE(pool, double, system->multiplier_count);
    t->multipliers = LG_TAKE(pool, double, system->multiplier_count);
    LG_TRY(lg_carrier_init(t));
    motion->rider = &t->rider;
    if (motion->contacts) {
        motion->contacts->rounds = &t->halt.rounds;
    }
    return LG_OK;
}

void lg_directions_free(lg_directions *t)
{
    if (!t) {
        return;
    }
    lg_motion *motion = t->motion;
    motion->rider = NULL;
    motion->dynamics.banks.at[LG_BANK_SENSITIVITY] = NULL;
    if (motion->contacts) {
        motion->contacts->rounds = NULL;
    }
    void *lists[] = {t->answers.at,     t->terms.at,       t->limits.at,
                     t->corners.at,     t->assigned.at,    t->spread.at,
                     t->halt.causes.at, t->halt.delays.at, t->halt.rounds.blows.at};
    for (size_t k = 0; k < sizeof lists / sizeof *lists; k++) {
        free(lists[k]);
    }
    for (int room = 0; room < LG_ROOMS; room++) {
        free(t->rooms[room].at);
    }
    lg_carrier_release(&t->carrier);
    lg_bundle_solver_release(&t->rates);
    lg_bundle_solver_release(&t->jumps);
    lg_pool_clear(&t->pool);
    free(t);
}

int lg_directions_count(const lg_directions *tangent)
{
    return tangent->count;
}

void lg_directions_serialize(lg_directions *t, lg_archive *archive)
{
    int bytes;
    void *memory = lg_dop853.memory(t->carrier.method, &bytes);
    lg_serialize(archive, memory, (size_t)bytes);
    LG_SERIALIZE_ARRAY(archive, t->x.at, t->rows * t->count);
    LG_SERIALIZE_ARRAY(archive, t->carrier.size, t->system->length * t->count);
    LG_SERIALIZE_ARRAY(archive, t->carrier.allowed, t->system->length * t->count);
    LG_SERIALIZE_ARRAY(archive, t->growth, t->count);
    LG_SERIALIZE_ARRAY(archive, t->wiped, t->count);
    LG_SERIALIZE(archive, t->carrier.h);
    if (archive->loading) {
        t->carrier.has_rate = t->carrier.is_showing = t->halt.is_open = t->halt.is_recent = false;
    }
}

/* `cause` may name the part, by one %s. */
int lg_directions_refuse(lg_directions *tangent, double t, const char *cause, int part)
{
    const char *gap = strstr(cause, "%s");
    const char *name = gap && part != LG_NONE ? tangent->system->model->parts.at[part].name : "";
    return LG_FAIL_TIMED(
        &tangent->motion->error, LG_FAILED, "no derivative exists at t = %.10g, where %.*s%s%s", t,
        (int)(gap ? (size_t)(gap - cause) : strlen(cause)), cause, name, gap ? gap + 2 : "");
}

int lg_directions_explain(lg_directions *tangent, double t, int status)
{
    return status == LG_NO_MEMORY ? lg_no_memory(&tangent->motion->error)
           : status == LG_RETRY
               ? lg_directions_refuse(tangent, t, "the equations have no finite slope", LG_NONE)
               : status;
}
