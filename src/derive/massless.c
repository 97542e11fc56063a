/* Coordinates with no inertia that nothing else determines.
 *
 * The equation of such a coordinate is that its generalized force f is zero. That becomes a row of
 * the system: holonomic between springs, and on the velocities beside a damper. The coordinate's
 * own equation, 0 = f + G' lambda, then keeps the row's multiplier at zero. */
#include "derive/deriver.h"

#include "derive/lagrange.h"
#include "expr/walk.h"

static void exclude_variables(lg_deriver *b, lg_expr e, bool *is_free)
{
    const lg_system *system = b->system;
    b->roots.count = 0;
    lg_list_variables(b->graph, 1, &e, LG_POSITION | LG_VELOCITY, &b->roots);
    for (int i = 0; i < b->roots.count; i++) {
        lg_expr variable = b->roots.at[i];
        lg_expr rate =
            lg_depends(b->graph, variable, LG_POSITION) ? lg_ddt(b->graph, variable) : variable;
        if (lg_variable_of(b->graph, rate)) {
            is_free[lg_velocity_index(system, rate)] = false;
        }
    }
}

/* A contact's force would have to enter the balance, and a contact is found after the solve. */
static void exclude_contacts(lg_deriver *b, bool *is_free)
{
    const lg_model *model = b->system->model;
    for (int i = 0; i < model->interfaces.count; i++) {
        const lg_interface *interface = &model->interfaces.at[i];
        if (!b->system->present[interface->part]) {
            continue;
        }
        exclude_variables(b, interface->gap == LG_NONE ? LG_ZERO : interface->gap, is_free);
        for (int k = 0; k < interface->slip_count; k++) {
            exclude_variables(b, interface->slip[k], is_free);
        }
        for (int k = 0; k < interface->shape_count; k++) {
            const lg_body *body = &model->bodies.at[model->shapes.at[interface->shapes[k]].body];
            for (int c = 0; c < 3; c++) {
                exclude_variables(b, body->velocity[c], is_free);
                exclude_variables(b, body->spin[c], is_free);
            }
        }
    }
}

static bool find_free(lg_deriver *b, bool *is_free)
{
    const lg_system *system = b->system;
    bool any = false;
    for (int j = 0; j < system->velocities; j++) {
        is_free[j] = !b->has_mass[j] && system->position_of[j] != LG_NONE;
    }
    for (int k = system->velocities; k < b->mass_row.count; k++) {
        is_free[b->mass_row.at[k]] = is_free[b->mass_column.at[k]] = false;
    }
    for (int k = 0; k < b->row_column.count; k++) {
        is_free[b->row_column.at[k]] = false;
    }
    for (int j = 0; j < system->velocities; j++) {
        any |= is_free[j];
    }
    return any;
}

/* forces[j] = N' dL/dq + Q - dp/dt, where p holds no velocity. */
static void sum_forces(lg_deriver *b, const bool *is_free, lg_expr *forces)
{
    const lg_system *system = b->system;
    lg_graph *graph = b->graph;
    lg_terms terms = {0};
    for (int p = 0; p < system->part_count; p++) {
        if (system->present[p] && system->model->parts.at[p].term_count > 0) {
            bool switchable = system->model->parts.at[p].switchable;
            lg_terms_gather(system, p, switchable ? lg_model_flag(system->model, p) : LG_ONE, false,
                            &terms);
        }
    }
    lg_terms_momenta(system, &terms, &b->momenta);
    for (int i = 0; i < b->momenta.count; i++) {
        int j = lg_velocity_index(system, b->momenta.at[i].variable);
        forces[j] = is_free[j] ? lg_neg(graph, lg_ddt(graph, b->momenta.at[i].value)) : LG_ZERO;
    }
    lg_terms_forces(system, &terms, &b->partials);
    for (int i = 0; i < b->partials.count; i++) {
        int j = lg_velocity_index(system, b->partials.at[i].variable);
        forces[j] = is_free[j] ? lg_add(graph, forces[j], b->partials.at[i].value) : LG_ZERO;
    }
    lg_system_expand(system, system->velocities, forces);
    lg_terms_release(&terms);
}

static lg_expr stop(lg_graph *graph, void *context, lg_expr e)
{
    (void)context;
    return lg_variable_of(graph, e) ? LG_ZERO : e;
}

/* Between dampers alone a coordinate rests anywhere, and its row stays as it is. */
static lg_expr at_rest(lg_graph *graph, lg_expr force)
{
    lg_expr resting = force;
    lg_rewrite(graph, 1, &resting, LG_VELOCITY, stop, NULL);
    return lg_depends(graph, resting, LG_POSITION) ? resting : force;
}

void lg_derive_balances(lg_deriver *b, lg_balances *balances)
{
    const lg_system *system = b->system;
    lg_pool pool = {0};
    bool *is_free = LG_TAKE(&pool, bool, system->velocities);
    lg_expr *forces = LG_TAKE(&pool, lg_expr, system->velocities);
    if (lg_deriver_got(b, !pool.failed) && find_free(b, is_free)) {
        exclude_contacts(b, is_free);
        sum_forces(b, is_free, forces);
        for (int j = 0; j < system->velocities; j++) {
            if (lg_depends(b->graph, forces[j], LG_POSITION | LG_VELOCITY) &&
                !lg_depends(b->graph, forces[j], LG_SOLVED)) {
                lg_system_row row = {
                    .part =
                        lg_variable_of(b->graph, system->variables[system->positions + j])->owner,
                    .value =
                        system->needs & LG_NEED_REST ? at_rest(b->graph, forces[j]) : forces[j],
                    .multiplier = lg_graph_variable(b->graph, LG_MULTIPLIER, "imbalance", LG_NONE),
                    .balanced = j};
                lg_deriver_got(b, LG_PUSH(*balances, row));
            }
        }
    }
    lg_pool_clear(&pool);
}
