/* Contact points: the sites that touch at one instant, each with its rows of G.
 *
 * A point has a normal row and a tangential row for each slip. Arrays of LG_SITE_ROWS have the
 * normal first, even for dry friction, which has none. */
#pragma once

#include "collide/nearest.h"
#include "contact/set.h"
#include "linear/vector.h"

typedef enum lg_contact_state {
    LG_OPEN,
    LG_IDLE,  /* the gap stays closed with no force, as under a table's fourth leg */
    LG_STICK, /* the gap, if there is one, and the slip are held at zero */
    LG_SLIDE  /* the gap is held, and friction is at its bound */
} lg_contact_state;

/* How a point behaves until the contacts are next settled. A checkpoint saves only this. */
typedef struct lg_mode {
    lg_site site;
    lg_contact_state state;
    int slips;                    /* 0 where there is no friction */
    bool onset;                   /* the slip is too small to have a direction of its own */
    bool preloaded;               /* `preload` acts, and the multipliers add to it */
    double heading[LG_MAX_SLIPS]; /* the slip's direction */
    double preload[LG_SITE_ROWS];
    double band; /* a gap within this of zero is closed */
    double sunk; /* an overlap that is kept, since undoing it would add energy */
    /* Typical sizes of its rates, accelerations and forces, for telling rest from motion. */
    double speed, acceleration, force;
    double frequency; /* its speed over its size */
} lg_mode;

/* Where a point's columns of M^-1 G' are stored. Written by response.c. */
typedef struct lg_point_response {
    int span, support; /* how many velocities they move, and where those are listed */
    int offset;
    int share, shares;             /* where its islands are listed, and how many they are */
    double mobility[LG_SITE_ROWS]; /* the diagonal of the Delassus matrix, G M^-1 G' */
} lg_point_response;

/* A point's part in the contact problem that is being solved; see cone.h. */
typedef struct lg_point_problem {
    bool active;               /* it takes part */
    bool sliding;              /* its friction is known to act against its heading */
    double reserve;            /* the fraction of its friction bound that may not be used */
    double bias[LG_SITE_ROWS]; /* b; after a solve for forces, the accelerations that result */
    double plastic_bias;       /* the normal's, without restitution */
    double tolerance;          /* of the sweeps, on its rates */
} lg_point_problem;

typedef struct lg_contact_point {
    lg_mode mode;
    int first;  /* its first row: 1 for dry friction, else 0 */
    int end;    /* one past its last row */
    int width;  /* how many velocities its rows depend on */
    int column; /* their offset in `columns`; LG_SITE_ROWS times this in `gradients` */
    double gap, magnitude, position[3];
    double size;       /* how much its gap changes when each coordinate moves a unit */
    double extent;     /* the radius of the smaller of its shapes; else see LG_EXTENTS_A_SIZE */
    double steadiness; /* that of its lg_nearest; infinite if it has none, or that is frozen */
    double restitution, friction, limit;
    double rate[LG_SITE_ROWS], gamma[LG_SITE_ROWS];
    lg_point_response response;
    lg_point_problem problem;
    double force[LG_SITE_ROWS];   /* the latest solution: a force, or one round's impulse */
    double impulse[LG_SITE_ROWS]; /* the sum over this instant's rounds */
    /* The forces that modes.c solved for, and whether the point sticks in that solution. In time
     * stepping, the part of the step's impulse that is no impact. */
    double chosen[LG_SITE_ROWS];
    bool gripping;
} lg_contact_point;

/* The points, sorted by site. Open points are dropped once the contacts are settled. */
typedef struct lg_points {
    LG_LIST(lg_contact_point) list;
    lg_ints columns;
    lg_doubles gradients;
    double *out, *scratch; /* for running tapes */
} lg_points;

#define LG_EACH_POINT(point, contacts)                                                             \
    for (lg_contact_point * (point) = (contacts)->points.list.at,                                  \
                            *point##_end = (point) + (contacts)->points.list.count;                \
         (point) < point##_end; (point)++)

void lg_points_clear(lg_points *points);
/* Appends a point with its columns. Null when out of memory. */
lg_contact_point *lg_points_add(lg_contacts *contacts, const lg_mode *mode);
void lg_points_drop_last(lg_points *points);
/* The rest are then laid out as if they had been added alone, which unroll.c relies on. */
void lg_points_drop_open(lg_points *points);
/* The point at a site, or null. */
const lg_contact_point *lg_points_find(const lg_points *points, lg_site site);

/* Evaluates a tape of a site's kinematics or law, with its inputs read from the banks. */
void lg_site_read(const lg_contacts *contacts, lg_site site, const lg_output *output, double *out);
/* Evaluates a point's gap, position and rows on the banks. */
void lg_point_evaluate(lg_contacts *contacts, lg_contact_point *point);
/* The same for a frozen point, from the scene's poses. */
void lg_point_freeze(lg_contacts *contacts, lg_contact_point *point, const lg_nearest *nearest);
/* Dry friction's limit, on the banks. */
double lg_point_limit(lg_contacts *contacts, const lg_contact_point *point);
/* Gives each point its limit, and checks those that no later pass will. */
int lg_points_read_limits(lg_contacts *contacts);
int lg_point_refuse_limit(const lg_contacts *contacts, const lg_contact_point *point, double limit);
/* The largest acceleration / size of any point. It applies to all, as contacts transmit loads. */
double lg_points_largest_acceleration(const lg_contacts *contacts);
/* The velocity index of column k of a site's kinematics; LG_NONE if the body lacks that freedom. */
int lg_site_column(const lg_contact_set *set, lg_site site, int k);

static inline double *lg_point_gradient(const lg_points *points, const lg_contact_point *point,
                                        int row)
{
    return points->gradients.at + (size_t)point->column * LG_SITE_ROWS + row * point->width;
}

/* G x for one row. */
static inline double lg_point_read(const lg_points *points, const lg_contact_point *point, int row,
                                   const double *x)
{
    const double *gradient = lg_point_gradient(points, point, row);
    const int *columns = points->columns.at + point->column;
    double sum = 0;
    for (int k = 0; k < point->width; k++) {
        sum += gradient[k] * x[columns[k]];
    }
    return sum;
}

/* force += size G' for one row. */
static inline void lg_point_push(const lg_points *points, const lg_contact_point *point, int row,
                                 double size, double *force)
{
    const double *gradient = lg_point_gradient(points, point, row);
    const int *columns = points->columns.at + point->column;
    for (int k = 0; k < point->width; k++) {
        force[columns[k]] += size * gradient[k];
    }
}

/* One past the point's last held row, that is, a row that its mode constrains to zero. */
static inline int lg_point_held_end(const lg_contact_point *point)
{
    return point->mode.state == LG_STICK ? point->end : point->mode.state == LG_SLIDE;
}

/* Whether the point has a slip that no force can change, because the joints prescribe it. */
static inline bool lg_point_slip_is_driven(const lg_contact_point *point)
{
    bool driven = point->end > 1;
    for (int r = 1; r < point->end; r++) {
        driven &= point->response.mobility[r] == 0;
    }
    return driven;
}

/* The bound on its friction, given its normal force. */
static inline double lg_point_bound(const lg_contact_point *point)
{
    return point->limit + point->friction * point->force[0];
}
