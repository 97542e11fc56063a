#include "analysis/advance.h"

#include "dynamics/project.h"
#include "linear/vector.h"

enum { MOST_STRIDES = 256, BISECTIONS = 64 };
/* Overlaps, relative to a gap's size, that count as a collision: the usual one, and the one for a
 * step that starts with an overlap. */
static const double TOUCHING = 1e-11, FORGIVEN = 5e-7;
/* How far projection onto the constraints may move a step's end, relative to its length. */
static const double MOST_BEND = 0.3;

/* The largest change of a position between two states, in units. */
static double distance(const lg_advance *advance, const double *from, const double *to)
{
    const lg_dynamics *d = &advance->motion->dynamics;
    double largest = 0;
    for (int i = 0; i < d->system->positions; i++) {
        largest = lg_larger(fabs(to[i] - from[i]) / lg_scales_unit_of(&d->scale, i), largest);
    }
    return largest;
}

/* The overlap check clears the contacts' modes, so they are saved and restored. */
static int serialize_modes(lg_advance *a, bool loading)
{
    if (!a->motion->contacts) {
        return LG_OK;
    }
    a->modes.loading = loading;
    a->modes.cursor = 0;
    a->modes.bytes.count = loading ? a->modes.bytes.count : 0;
    int status = lg_motion_serialize_modes(a->motion, &a->modes);
    return status == LG_NO_MEMORY ? lg_no_memory(a->motion->dynamics.error) : status;
}

static int move(lg_advance *a, double part)
{
    lg_motion *motion = a->motion;
    const lg_system *system = motion->system;
    int nv = system->velocities;
    LG_TRY(serialize_modes(a, true));
    lg_copy(system->length, motion->y, a->origin);
    lg_clear(nv, a->work);
    lg_add_multiple(nv, a->work, part, a->step);
    lg_dynamics_displace(&motion->dynamics, motion->y, a->work);
    lg_add_multiple(system->states, motion->y + system->positions + nv, part, a->step + nv);
    lg_copy(system->length, a->straight, motion->y);
    lg_dynamics_hold_switches(&motion->dynamics, 0, motion->y);
    int status = lg_dynamics_project(&motion->dynamics, 0, motion->y, LG_PROJECT_JUMP, NULL);
    LG_TRY(status == LG_FAILED ? LG_RETRY : status);
    lg_clear(nv, motion->y + system->positions);
    double bend = distance(a, a->straight, motion->y);
    return bend <= MOST_BEND * part * a->length + 1e-6 ? LG_OK : LG_RETRY;
}

static int find_collision(const lg_advance *a, bool *collides)
{
    int status = lg_contacts_check_overlap(a->motion->contacts, 0, a->motion->y, a->depth);
    *collides = status == LG_INVALID;
    return *collides ? LG_OK : status == LG_FAILED ? LG_RETRY : status;
}

/* Advances in strides shorter than the smallest shape, so none is passed through; then bisects. */
static int move_to_collision(lg_advance *a, double *part)
{
    const lg_motion *motion = a->motion;
    double stride =
        lg_contacts_smallest_size(motion->contacts) / motion->dynamics.scale.length / 4 / a->length;
    double clear = 0, blocked = 0;
    bool collides = false;
    a->depth = TOUCHING;
    LG_TRY(find_collision(a, &collides));
    a->depth = collides ? FORGIVEN : TOUCHING;
    collides = false;
    for (int k = 1; k <= MOST_STRIDES && clear < 1 && !collides; k++) {
        blocked = lg_smaller(k * stride, 1);
        LG_TRY(move(a, blocked));
        LG_TRY(find_collision(a, &collides));
        clear = collides ? clear : blocked;
    }
    for (int k = 0; k < BISECTIONS && (blocked - clear) > TOUCHING / 16 * stride; k++) {
        double middle = (clear + blocked) / 2;
        LG_TRY(move(a, middle));
        LG_TRY(find_collision(a, &collides));
        *(collides ? &blocked : &clear) = middle;
    }
    *part = clear;
    return move(a, clear);
}

int lg_advance_take(lg_advance *advance, double *part)
{
    lg_motion *motion = advance->motion;
    lg_copy(motion->system->length, advance->origin, motion->y);
    *part = 1;
    LG_TRY(serialize_modes(advance, false));
    int status = motion->contacts ? move_to_collision(advance, part) : move(advance, 1);
    if (status != LG_OK) {
        lg_copy(motion->system->length, motion->y, advance->origin);
    }
    return status;
}
