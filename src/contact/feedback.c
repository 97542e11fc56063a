/* Forces and friction limits that read reactions, within one step of time stepping.
 *
 * Let x hold those forces, by velocity, and then the limits. F(x) solves the step's contact problem
 * under x, finds the reactions that result, and evaluates the forces and limits there. The step
 * needs x = F(x). Taking x from the last step's reactions would diverge wherever friction changes
 * its own normal force by more than itself, as in a wedge. */
#include "contact/state.h"

#include "linear/anderson.h"

enum { MIXING_STEPS = 40, RELAXING_STEPS = 25, ROUNDS = 8 };

/* The error allowed in an entry, relative to itself. It lies above the error of the contact
 * problem, which is larger in a cluster that was solved roughly. */
static const double CONVERGED = 1e-7, ROUGHLY = 1e-2;
/* An entry counts as at least this fraction of the largest force, whose error reaches it. */
static const double SMALLEST = 1e-3;

typedef struct feedback {
    lg_contacts *contacts;
    double h;
    int velocities, n;
    double *first; /* the forces that the equations' vector already holds */
    double *unit;  /* by entry: the motion that turns it into work */
    double *x, *work;
    lg_anderson mixing; /* holds F(x), and F(x) - x as work */
    double size, error; /* the largest work, and the largest relative error of an entry */
    bool solved;
} feedback;

/* Fills `vector` with f and gamma, under x. */
static void load_vector(const feedback *f, const double *x, double *vector)
{
    const lg_dynamics *dynamics = f->contacts->dynamics;
    lg_copy(f->velocities + dynamics->system->row_count, vector, dynamics->equations.vector.at);
    for (int j = 0; j < f->velocities; j++) {
        vector[j] += x[j] - f->first[j];
    }
}

static void read_forces(lg_contacts *contacts, double *forces)
{
    lg_clear(contacts->set->system->velocities, forces);
    lg_banks_run_with(&contacts->dynamics->banks, LG_PROGRAM_COUPLED, LG_BANK_VECTOR, forces);
}

static void measure_error(feedback *f, const double *x)
{
    const double *image = f->mixing.image, *applied = f->contacts->forces.applied;
    f->size = f->error = 0;
    for (int j = 0; j < f->n; j++) {
        double others = j < f->velocities
                            ? fabs(applied[j]) + fabs(f->contacts->dynamics->equations.vector.at[j])
                            : 0;
        f->size = lg_larger(f->size, (fabs(image[j]) + others) * f->unit[j]);
    }
    for (int j = 0; j < f->n; j++) {
        double residual = f->mixing.residual[j] = (image[j] - x[j]) * f->unit[j];
        double size = lg_larger(fabs(image[j]) * f->unit[j], SMALLEST * f->size);
        f->error = residual != 0 ? lg_larger(f->error, fabs(residual) / size) : f->error;
    }
}

/* Finds F(x). It leaves the points, the free motion and the banks as they are under x. */
static int evaluate(feedback *f, const double *x)
{
    lg_contacts *contacts = f->contacts;
    lg_dynamics *dynamics = contacts->dynamics;
    double *vector = contacts->response.vector, *image = f->mixing.image;
    load_vector(f, x, contacts->response.free_motion);
    lg_dynamics_solve(dynamics, &dynamics->rows.joints, contacts->response.free_motion);
    int k = f->velocities;
    LG_EACH_POINT (point, contacts) {
        point->limit = point->first == 1 ? f->h * lg_larger(x[k++], 0) : 0;
    }
    LG_TRY(lg_stepping_solve(contacts, f->h));
    lg_stepping_hold_forces(contacts, f->h, false);

    load_vector(f, x, vector);
    lg_add_multiple(f->velocities, vector, 1, contacts->forces.applied);
    lg_dynamics_respond(dynamics, vector, true);
    lg_forces_show(contacts);
    read_forces(contacts, image);
    k = f->velocities;
    LG_EACH_POINT (point, contacts) {
        if (point->first == 1) {
            image[k++] = lg_point_limit(contacts, point);
        }
    }
    measure_error(f, x);
    bool defined = lg_first_not_finite(f->n, f->mixing.residual) < 0;
    f->solved = defined && f->error <= (contacts->stepper.miss > 1 ? ROUGHLY : CONVERGED);
    return defined ? LG_OK : LG_RETRY;
}

/* Anderson's mixing from f->x, which it leaves as it is. */
static int mix(feedback *f, double *x)
{
    lg_copy(f->n, x, f->x);
    f->mixing = lg_anderson_start(f->n, f->work);
    for (int k = 0; k < MIXING_STEPS; k++) {
        int status = evaluate(f, x);
        if (status != LG_OK || f->solved) {
            return status == LG_RETRY && k > 0 ? LG_OK : status;
        }
        if (k == 0) {
            lg_anderson_begin_on_tangent(&f->mixing, x, f->error);
        }
        lg_anderson_advance(&f->mixing, x);
    }
    return LG_OK;
}

/* Moves f->x along dx/ds = F(x) - x, as contacts that yield a little would. That passes between
 * sticking and sliding where mixing circles, and climbs to the force that jams a wedge. The step is
 * the secant's (Barzilai and Borwein 1988), but it at most doubles, and never goes backward. */
static int relax(feedback *f, double *last)
{
    double stride = 0.5;
    for (int k = 0; k < RELAXING_STEPS; k++) {
        int status = evaluate(f, f->x);
        if (status != LG_OK || f->solved) {
            return status;
        }
        const double *residual = f->mixing.residual;
        if (k > 0) {
            double fall = 1 - lg_dot(f->n, residual, last) / lg_dot(f->n, last, last);
            stride /= lg_larger(fall, 0.5);
        }
        lg_copy(f->n, last, residual);
        for (int j = 0; j < f->n; j++) {
            f->x[j] += stride * (f->mixing.image[j] - f->x[j]);
        }
    }
    return LG_OK;
}

/* A limit may be negative at the last step's reactions, or at this one's, but not at both. */
static int check_limits(const feedback *f)
{
    int k = f->velocities;
    LG_EACH_POINT (point, f->contacts) {
        if (point->first == 1) {
            double limit = f->mixing.image[k];
            if (f->first[k] == 0 && limit * f->unit[k] < -CONVERGED * f->size) {
                return lg_point_refuse_limit(f->contacts, point, limit);
            }
            k++;
        }
    }
    return LG_OK;
}

static int explain(const feedback *f)
{
    const lg_contacts *contacts = f->contacts;
    const char *name = NULL;
    double worst = -1;
    int k = f->velocities;
    LG_EACH_POINT (point, contacts) {
        double error = point->first == 1 ? fabs(f->mixing.residual[k++]) : 0;
        name = error > worst || !name ? lg_point_name(contacts, point) : name;
        worst = lg_larger(error, worst);
    }
    return LG_FAIL(contacts->dynamics->error, LG_FAILED,
                   "the forces that read reactions have no solution at '%s': they raise the "
                   "reactions without bound",
                   name ? name : "the joints");
}

int lg_feedback_solve(lg_contacts *contacts, double h)
{
    feedback f = {.contacts = contacts, .h = h, .velocities = contacts->set->system->velocities};
    f.n = f.velocities;
    LG_EACH_POINT (point, contacts) {
        f.n += point->first;
    }
    LG_NEED_MEMORY(contacts->dynamics->error,
                   LG_RESERVE(contacts->iterates, (LG_ANDERSON_VECTORS + 4LL) * f.n));
    double *scratch = contacts->iterates.at;
    f.first = scratch + f.n;
    f.unit = f.first + f.n;
    f.x = f.unit + f.n;
    f.work = f.x + f.n;
    read_forces(contacts, f.first);
    lg_copy(f.velocities, f.x, f.first);
    lg_copy(f.velocities, f.unit, contacts->dynamics->scale.unit);
    int k = f.velocities;
    LG_EACH_POINT (point, contacts) {
        if (point->first == 1) {
            f.first[k] = point->limit;
            f.unit[k] = point->size;
            f.x[k++] = lg_stepping_last_limit(contacts, point);
        }
    }
    int status = LG_OK; /* LG_RETRY once x has grown without bound */
    for (int round = 0; round < ROUNDS && status == LG_OK && !f.solved; round++) {
        status = mix(&f, scratch);
        status = status == LG_OK && !f.solved ? relax(&f, scratch) : status;
    }
    LG_TRY(status == LG_RETRY ? LG_OK : status);
    return f.solved ? check_limits(&f) : explain(&f);
}
