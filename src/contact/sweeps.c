#include "contact/state.h"

#include "kernel/processor.h"

#include <stdlib.h>

enum { BLOCK = 4 };
/* Friction can make the sweeps cycle. After PATIENCE of them with no progress, the changes that
 * they make are halved, down to LEAST_RELAXATION. */
enum { PATIENCE = 30 };
static const double LEAST_RELAXATION = 0.125;
/* The gain of a slip that no force can change. It takes the friction straight to its bound. */
static const double DRIVEN_GAIN = 1e100;

/* The lanes of each quad are the point's rows, the normal first. */
typedef struct lg_packed_point {
    lg_quad bias;
    lg_quad gain;     /* the force for a unit of rate */
    lg_quad coupling; /* the rates from a unit of normal force */
    lg_quad mobility;
    double friction, limit, per_tolerance;
    lg_contact_point *point;
    int rows, width, blocks;
} lg_packed_point;

void lg_sweeps_release(lg_sweeps *sweeps)
{
    free(sweeps->points.at);
    free(sweeps->rows.at);
    free(sweeps->places.at);
    free(sweeps->vectors.at);
}

/* The even points, then the odd. Neighbours in the list often share both bodies, so the processor
 * would have to finish one before it began the next. */
static lg_contact_point *point_in_turn(const lg_contacts *contacts, int cluster, int turn)
{
    int half = (lg_cluster_size(contacts, cluster) + 1) / 2;
    return lg_cluster_point(contacts, cluster, turn < half ? 2 * turn : 2 * (turn - half) + 1);
}

/* Appends the part of a point's response that moves one island. That part begins at the index
 * `first` of the response. Returns the island's number of velocities. */
static int pack_island(lg_contacts *contacts, const lg_contact_point *point, int first,
                       lg_packed_point *packed)
{
    lg_sweeps *sweeps = &contacts->sweeps;
    const lg_islands *islands = &contacts->set->islands;
    const int *support = contacts->response.supports.at + point->response.support + first;
    const double *response = contacts->response.values.at + point->response.offset + first;
    int island = islands->of[*support], size = islands->start[island + 1] - islands->start[island];
    if (sweeps->place_of[*support] == 0) {
        for (int k = 0; k < size; k++) {
            sweeps->place_of[support[k]] = 1 + sweeps->velocities + k;
        }
        sweeps->velocities += (size + BLOCK - 1) / BLOCK * BLOCK;
    }
    for (int from = 0; from < size; from += BLOCK, packed->blocks++) {
        sweeps->places.at[sweeps->places.count++] = sweeps->place_of[support[from]] - 1;
        for (int r = 0; r < packed->rows; r++) {
            for (int k = from; k < from + BLOCK; k++) {
                sweeps->rows.at[sweeps->rows.count++] =
                    k < size && r >= point->first ? response[r * point->response.span + k] : 0;
            }
        }
    }
    return size;
}

/* `local` is the point's own block of W, by columns. One gain serves all slips, or the friction
 * would not come out against the slip. It is the inverse of Gershgorin's bound on their block. */
static void set_gains(const lg_quad *local, lg_packed_point *packed)
{
    double bound = 0;
    for (int r = 0; r < packed->rows; r++) {
        packed->mobility[r] = local[r][r];
        bound =
            lg_larger(r > 0 ? fabs(local[r][1]) + fabs(local[r][2]) + fabs(local[r][3]) : 0, bound);
    }
    packed->coupling = local[0];
    packed->gain[0] = packed->mobility[0] > 0 ? 1 / packed->mobility[0] : 0;
    for (int r = 1; r < packed->rows; r++) {
        packed->gain[r] = bound > 0 ? 1 / bound : DRIVEN_GAIN;
    }
}

static void pack_point(lg_contacts *contacts, const lg_contact_point *point,
                       lg_packed_point *packed)
{
    lg_sweeps *sweeps = &contacts->sweeps;
    const int *columns = contacts->points.columns.at + point->column;
    double *gradient = sweeps->rows.at + sweeps->rows.count;
    int *places = sweeps->places.at + sweeps->places.count;
    sweeps->rows.count += BLOCK * point->width;
    sweeps->places.count += point->width;
    for (int first = 0; first < point->response.span;) {
        first += pack_island(contacts, point, first, packed);
    }
    const double *response = gradient + (size_t)BLOCK * point->width;
    lg_quad local[BLOCK] = {{0}};
    for (int k = 0; k < point->width; k++, gradient += BLOCK) {
        places[k] = sweeps->place_of[columns[k]] - 1;
        lg_quad column = {0};
        for (int r = point->first; r < packed->rows; r++) {
            lg_quad unit = {r == 0, r == 1, r == 2, r == 3};
            double entry = lg_point_gradient(&contacts->points, point, r)[k];
            column += unit * (point->response.mobility[r] > 0 ? entry : 0);
        }
        *(lg_quad *)gradient = column;
        int block = 0, lane = places[k] & (BLOCK - 1);
        while (places[point->width + block] != places[k] - lane) {
            block++;
        }
        for (int r = 0; r < packed->rows; r++) {
            local[r] += column * response[(block * packed->rows + r) * BLOCK + lane];
        }
    }
    set_gains(local, packed);
}

bool lg_sweeps_pack(lg_contacts *contacts, int cluster, bool friction)
{
    lg_sweeps *sweeps = &contacts->sweeps;
    int count = lg_cluster_size(contacts, cluster);
    long long places = 0, numbers = 0;
    for (int k = 0; k < count; k++) { /* at worst, each velocity has a block to itself */
        const lg_contact_point *point = lg_cluster_point(contacts, cluster, k);
        places += point->width + point->response.span;
        numbers += BLOCK * (point->width + (long long)point->response.span * point->end);
    }
    if (!LG_RESERVE(sweeps->points, count) || !LG_RESERVE(sweeps->places, places) ||
        !LG_RESERVE(sweeps->rows, numbers)) {
        return false;
    }
    sweeps->points.count = count;
    sweeps->rows.count = sweeps->places.count = sweeps->velocities = 0;
    for (int k = 0; k < count; k++) {
        lg_contact_point *point = point_in_turn(contacts, cluster, k);
        sweeps->points.at[k] = (lg_packed_point){
            .point = point, .rows = friction ? point->end : 1, .width = point->width};
        pack_point(contacts, point, &sweeps->points.at[k]);
    }
    for (int k = 0; k < count; k++) {
        const lg_point_response *response = &lg_cluster_point(contacts, cluster, k)->response;
        for (int i = 0; i < response->span; i++) {
            sweeps->place_of[contacts->response.supports.at[response->support + i]] = 0;
        }
    }
    return LG_RESERVE(sweeps->vectors, 3 * (sweeps->velocities + (long long)BLOCK * count));
}

/* Where a pass over the packed points has come to. */
typedef struct cursor {
    const lg_quad *rows;
    const int *places;
} cursor;

LG_INLINE void add_rates(cursor *at, const lg_packed_point *point, const double *velocities,
                         lg_quad *rates)
{
    for (int k = 0; k < point->width; k++) {
        *rates += at->rows[k] * velocities[at->places[k]];
    }
    at->rows += point->width;
    at->places += point->width;
}

LG_INLINE void push(cursor *at, const lg_packed_point *point, int rows, const lg_quad *force,
                    double *velocities)
{
    for (int k = 0; k < point->blocks; k++, at->rows += rows) {
        lg_quad change = at->rows[0] * (*force)[0];
        for (int r = 1; r < rows; r++) {
            change += at->rows[r] * (*force)[r];
        }
        *(lg_quad *)(velocities + *at->places++) += change;
    }
}

/* The sizes of a sweep's changes: in tolerances, and as twice their energy. */
typedef struct changes {
    double largest, energy;
} changes;

LG_INLINE void relax(cursor *at, const lg_packed_point *point, int rows, double relaxation,
                     lg_quad *force, double *velocities, changes *sum)
{
    lg_quad rates = point->bias, gain = point->gain * relaxation, old = *force;
    add_rates(at, point, velocities, &rates);
    double normal = lg_larger(old[0] - gain[0] * rates[0], 0);
    double bound = point->limit + point->friction * normal;
    lg_quad next = old - gain * (rates + point->coupling * (normal - old[0]));
    if (rows == 2) {
        next = (lg_quad){normal, lg_smaller(lg_larger(next[1], -bound), bound), 0, 0};
    } else {
        double square = next[1] * next[1] + next[2] * next[2] + next[3] * next[3];
        double scale = rows > 1 && square > bound * bound ? bound / sqrt(square) : 1;
        next = (lg_quad){normal, next[1] * scale, next[2] * scale, next[3] * scale};
    }
    lg_quad change = next - old, rate = change * point->mobility;
    *force = next;
    push(at, point, rows, &change, velocities);
    double size = 0;
    for (int r = 0; r < rows; r++) {
        size += fabs(rate[r]);
        sum->energy += rate[r] * change[r];
    }
    sum->largest = lg_larger(size * point->per_tolerance, sum->largest);
}

LG_INLINE changes sweep(const lg_sweeps *sweeps, double relaxation)
{
    double *velocities = sweeps->vectors.at;
    lg_quad *forces = (lg_quad *)(velocities + sweeps->velocities);
    cursor at = {(const lg_quad *)sweeps->rows.at, sweeps->places.at};
    changes sum = {0, 0};
    for (int k = 0; k < sweeps->points.count; k++) {
        const lg_packed_point *point = &sweeps->points.at[k];
        switch (point->rows) {
        case 1:
            relax(&at, point, 1, relaxation, &forces[k], velocities, &sum);
            break;
        case 2:
            relax(&at, point, 2, relaxation, &forces[k], velocities, &sum);
            break;
        case 3:
            relax(&at, point, 3, relaxation, &forces[k], velocities, &sum);
            break;
        default:
            relax(&at, point, 4, relaxation, &forces[k], velocities, &sum);
        }
    }
    return sum;
}

/* Sweeps, each followed by a conjugate gradient step in the forces. The velocities are linear in
 * the forces, so one vector holds both. Returns the last sweep's largest change, in tolerances. */
LG_VECTORIZED static double iterate(const lg_sweeps *sweeps, double goal, int most)
{
    int count = sweeps->velocities / BLOCK + sweeps->points.count, waited = 0;
    lg_quad *now = (lg_quad *)sweeps->vectors.at, *before = now + count,
            *direction = before + count;
    double last = 0, least = INFINITY, relaxation = 1;
    memcpy(before, now, (size_t)count * sizeof *now);
    memset(direction, 0, (size_t)count * sizeof *now);
    for (int done = 1;; done++) {
        changes sum = sweep(sweeps, relaxation);
        if (!(sum.largest > goal * relaxation) || done >= most) {
            return sum.largest / relaxation;
        }
        waited = sum.energy < least ? 0 : waited + 1;
        least = lg_smaller(sum.energy, least);
        if (waited == PATIENCE && relaxation > LEAST_RELAXATION) {
            relaxation /= 2;
            least = INFINITY;
            last = 0;
        }
        double beta = sum.energy < last ? sum.energy / last : 0;
        for (int k = 0; k < count; k++) {
            now[k] += beta * direction[k];
            direction[k] = now[k] - before[k];
            before[k] = now[k];
        }
        last = sum.energy;
    }
}

double lg_sweeps_solve(lg_contacts *contacts, double goal, int most)
{
    lg_sweeps *sweeps = &contacts->sweeps;
    double *velocities = sweeps->vectors.at;
    lg_quad *forces = (lg_quad *)(velocities + sweeps->velocities);
    cursor at = {(const lg_quad *)sweeps->rows.at, sweeps->places.at};
    lg_clear(sweeps->velocities, velocities);
    for (int k = 0; k < sweeps->points.count; k++) {
        lg_packed_point *packed = &sweeps->points.at[k];
        const lg_contact_point *point = packed->point;
        bool is_held =
            packed->gain[1] == DRIVEN_GAIN &&
            lg_length(packed->rows - 1, point->problem.bias + 1) <= lg_point_noise(contacts, point);
        for (int r = 0; r < BLOCK; r++) {
            bool counts = r >= point->first && r < packed->rows && !(r > 0 && is_held);
            packed->bias[r] = counts ? point->problem.bias[r] : 0;
            forces[k][r] = counts ? point->force[r] : 0;
        }
        packed->friction = point->friction;
        packed->limit = point->limit;
        packed->per_tolerance = 1 / point->problem.tolerance;
        at.rows += packed->width;
        at.places += packed->width;
        push(&at, packed, packed->rows, &forces[k], velocities);
    }
    double miss = iterate(sweeps, goal, most);
    for (int k = 0; k < sweeps->points.count; k++) {
        lg_contact_point *point = sweeps->points.at[k].point;
        for (int r = point->first; r < point->end; r++) {
            point->force[r] = forces[k][r];
        }
    }
    return miss;
}
