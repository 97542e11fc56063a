/* The lasting contacts' share of the linearization. A point with the forces f adds
 *
 *     -G' f    to the balance of forces, and to its law's loads      -f    to its law's force
 *
 * and each held row has the equation G dv/dt - gamma. On a held row, f is that row's multiplier.
 * Where the point slides along u, f = -(limit + friction f_n) u. */
#include "contact/state.h"

#include "dynamics/linearization.h"
#include "expr/derive.h"

#include <stdlib.h>

int lg_gradients_init(lg_gradients *gradients, const lg_context *context, int count,
                      const lg_expr *expressions)
{
    const lg_system *system = context->system;
    if (!(system->needs & LG_NEED_JACOBIAN)) {
        return LG_OK;
    }
    unsigned kinds = LG_POSITION | LG_VELOCITY | LG_STATE | LG_SOLVED |
                     (system->needs & LG_NEED_TANGENT ? LG_PARAMETER : 0);
    lg_partials partials = {0};
    gradients->start = LG_TAKE(context->pool, int, count + 1);
    for (int i = 0; gradients->start && i < count; i++) {
        lg_gradient(context->graph, 1, &expressions[i], NULL, kinds, &partials);
        gradients->start[i + 1] = partials.count;
    }
    gradients->by = LG_TAKE(context->pool, lg_place, partials.count);
    lg_expr *values = LG_TAKE(context->pool, lg_expr, partials.count);
    for (int k = 0; !context->pool->failed && k < partials.count; k++) {
        gradients->by[k] =
            context->locate(context->locator, context->graph, partials.at[k].variable);
        values[k] = partials.at[k].value;
    }
    free(partials.at);
    return context->pool->failed
               ? lg_no_memory(&system->model->error)
               : lg_output_locate(&gradients->values, context->graph, partials.count, values,
                                  context->locate, context->locator, &system->model->error);
}

/* One point, with the values of the derivatives that it needs. */
typedef struct linearizer {
    lg_contacts *contacts;
    lg_linearization *l;
    const lg_contact_point *point;
    const lg_kinematics *kinematics;
    int row; /* the point's first held row, among the dynamics' rows */
    double *measure_slopes, *row_slopes, *limit_slopes;
} linearizer;

/* Each of these adds `factor` times the derivative of something to an equation. */

static void add_measure(const linearizer *z, int equation, double factor, int measure)
{
    const lg_gradients *slopes = &z->contacts->set->measure_slopes;
    for (int k = slopes->start[measure]; k < slopes->start[measure + 1]; k++) {
        lg_entries_add(&z->l->entries, equation, lg_linearization_column(z->l, slopes->by[k]),
                       factor * z->measure_slopes[k]);
    }
}

static void add_variable(const linearizer *z, int equation, double factor, lg_place place)
{
    if (lg_place_bank(place) == LG_BANK_CONTACT) {
        add_measure(z, equation, factor, lg_place_index(place));
    } else {
        lg_entries_add(&z->l->entries, equation, lg_linearization_column(z->l, place), factor);
    }
}

/* Adds the derivative of an output of the `rows` tape. */
static void add_output(const linearizer *z, int equation, double factor, int output)
{
    const lg_gradients *slopes = &z->kinematics->slopes;
    lg_site site = z->point->mode.site;
    for (int k = slopes->start[output]; k < slopes->start[output + 1]; k++) {
        add_variable(z, equation, factor * z->row_slopes[k],
                     site.feature == LG_NONE
                         ? slopes->by[k]
                         : lg_site_place(z->contacts->set, site, slopes->by[k]));
    }
}

static int multiplier_of(const linearizer *z, int row)
{
    return z->contacts->set->system->length + z->row + row - z->point->first;
}

static void add_sliding_force(const linearizer *z, int equation, double factor, int row)
{
    const lg_contact_point *point = z->point;
    const lg_gradients *limit = &lg_point_law(z->contacts, point)->limit_slopes;
    double u[LG_MAX_SLIPS], turning = lg_lasting_direction(z->contacts, point, u);
    double along = -factor * u[row - 1];
    if (point->first == 0) {
        lg_entries_add(&z->l->entries, equation, multiplier_of(z, 0), along * point->friction);
        add_measure(z, equation, along * point->force[0],
                    lg_friction_index(z->contacts->set, point->mode.site.law));
    }
    for (int k = 0; point->first == 1 && k < limit->start[1]; k++) {
        add_variable(z, equation, along * z->limit_slopes[k], limit->by[k]);
    }
    for (int r = 1; point->end > 2 && r < point->end; r++) {
        double across = (r == row) - u[row - 1] * u[r - 1];
        add_output(z, equation, -factor * lg_point_bound(point) * turning * across,
                   lg_rate_output(z->kinematics, r));
    }
}

static void add_force(const linearizer *z, int equation, double factor, int row)
{
    if (row < lg_point_held_end(z->point)) {
        lg_entries_add(&z->l->entries, equation, multiplier_of(z, row), factor);
    } else {
        add_sliding_force(z, equation, factor, row);
    }
}

static void add_row(const linearizer *z, int row)
{
    const lg_contact_point *point = z->point;
    const lg_system *system = z->contacts->set->system;
    const double *gradient = lg_point_gradient(&z->contacts->points, point, row);
    const double *rates = z->contacts->dynamics->banks.at[LG_BANK_RATE];
    bool held = row < lg_point_held_end(point);
    int rate = lg_rate_output(z->kinematics, row), own = multiplier_of(z, row);
    for (int k = 0; k < z->kinematics->width; k++) {
        int j = lg_site_column(z->contacts->set, point->mode.site, k), i = system->positions + j;
        if (j == LG_NONE) {
            continue;
        }
        add_force(z, i, -*gradient, row);
        add_output(z, i, -point->force[row], rate + 2 + k);
        int load = lg_load_index(z->contacts->set, point->mode.site.law, j);
        if (load != LG_NONE) {
            int equation = lg_linearization_column(z->l, lg_place_in(LG_BANK_MULTIPLIER, load));
            add_force(z, equation, -*gradient, row);
            add_output(z, equation, -point->force[row], rate + 2 + k);
        }
        if (held) {
            add_variable(z, own, *gradient, lg_place_in(LG_BANK_RATE, i));
            add_output(z, own, rates[i], rate + 2 + k);
        }
        gradient++;
    }
    if (held) {
        add_output(z, own, -1, rate + 1);
    }
    if (held && (system->needs & LG_NEED_TANGENT)) {
        add_output(z, lg_linearization_error(z->l, LG_VELOCITIES, own - system->length), 1, rate);
        if (row == 0) {
            add_output(z, lg_linearization_error(z->l, LG_POSITIONS, z->row), 1, LG_OUT_GAP);
        }
    }
}

static void add_point(linearizer *z, const lg_contact_point *point)
{
    const lg_law *law = lg_point_law(z->contacts, point);
    lg_site site = point->mode.site;
    z->point = point;
    z->kinematics = lg_site_kinematics(z->contacts->set, site);
    lg_site_read(z->contacts, site, &z->kinematics->slopes.values, z->row_slopes);
    if (law->dry) {
        lg_site_read(z->contacts, site, &law->limit_slopes.values, z->limit_slopes);
    }
    for (int r = point->first; r < point->end; r++) {
        add_row(z, r);
    }
    for (int k = 0; k < law->force_count; k++) {
        lg_place reported = lg_place_in(LG_BANK_MULTIPLIER, law->forces[k]);
        add_force(z, lg_linearization_column(z->l, reported), -1, point->first + k);
    }
    z->row += lg_point_held_end(point) - point->first;
}

void lg_lasting_linearize(void *contacts, lg_linearization *linearization)
{
    lg_contacts *c = contacts;
    size_t room = (size_t)c->set->outputs;
    if (!LG_RESERVE(linearization->work, 3LL * c->set->outputs)) {
        linearization->entries.failed = true;
        return;
    }
    double *work = linearization->work.at;
    linearizer z = {c,    linearization, NULL,           NULL, c->set->system->row_count,
                    work, work + room,   work + 2 * room};
    lg_site_read(c, lg_scripted_site(0), &c->set->measure_slopes.values, z.measure_slopes);
    LG_EACH_POINT (point, c) {
        if (point->mode.state >= LG_STICK) {
            add_point(&z, point);
        }
    }
    LG_ASSERT(z.row == c->dynamics->rows.solver->rows);
}
