/* Deriving what answers a question of machine.h. */
#include "initial/machine.h"

#include "derive/lagrange.h"
#include "expr/walk.h"
#include "model/kind.h"
#include "sim/plan.h"

#include <stdlib.h>

enum { MOST_SPEEDS = 300 };

typedef struct deriver {
    lg_machine_formula *f;
    lg_model *model;
    lg_graph *graph;
    const lg_linkage *k;
    const lg_system *system;
    bool *takes_part;    /* by tree */
    int *column_of;      /* by coordinate of the linkage, or LG_NONE */
    lg_expr *velocities; /* as formulas of u */
    lg_expr *accelerations;
    lg_ints rates; /* of the constraints, then of q */
    lg_ints variables, outputs;
    lg_partials partials;
    lg_terms terms;
    lg_pool pool;
} deriver;

static void push(const deriver *d, lg_ints *list, lg_expr e)
{
    if (!LG_PUSH(*list, e)) {
        lg_graph_no_memory(d->graph);
    }
}

/* Makes the trees that e holds take part: in any case, or else if one of them does. Returns 0 if
 * none does, 2 if that adds one, and else 1. */
static int join_trees(deriver *d, lg_expr e, bool in_any_case)
{
    int result = in_any_case;
    d->variables.count = 0;
    lg_list_variables(d->graph, 1, &e, LG_POSITION | LG_VELOCITY | LG_ACCELERATION, &d->variables);
    for (int pass = 0; pass < 2; pass++) {
        for (int v = 0; v < d->variables.count; v++) {
            const lg_variable *variable = lg_variable_of(d->graph, d->variables.at[v]);
            int i = lg_linkage_index(d->k, d->graph,
                                     variable->kind == LG_ACCELERATION ? variable->source
                                                                       : variable->node);
            int tree = i < d->k->length ? d->k->tree_of[i] : LG_NONE;
            if (tree != LG_NONE && pass == 0) {
                result |= d->takes_part[tree];
            } else if (tree != LG_NONE && result > 0 && !d->takes_part[tree]) {
                d->takes_part[tree] = true;
                result = 2;
            }
        }
    }
    return result;
}

static bool binds(const deriver *d, int part)
{
    bool is_met = false;
    for (int s = 0; s < d->k->segment_count; s++) {
        is_met |= d->k->segments[s].joint == part && d->k->segments[s].link != LG_NONE;
    }
    return lg_part_acts(d->system, part) && !is_met;
}

/* A tree takes part if the question holds it, or a row or some inertia ties it to one that does. */
static void find_trees(deriver *d)
{
    const lg_machine_query *q = &d->f->question;
    const lg_model *model = d->model;
    for (int i = 0; i < q->count + q->rows; i++) {
        join_trees(d, i < q->count ? q->coordinates[i] : q->expressions[i - q->count], true);
    }
    for (bool grows = true; grows && d->graph->status == LG_OK;) {
        grows = false;
        d->rates.count = 0;
        for (int r = 0; r < d->system->row_count; r++) {
            const lg_system_row *row = &d->system->rows[r];
            bool is_left = row->balanced == LG_NONE && binds(d, row->part);
            int joined = is_left ? join_trees(d, row->value, false) : 0;
            grows |= joined == 2;
            if (joined > 0) {
                push(d, &d->rates, lg_row_rate(d->system, row));
            }
        }
        for (int p = 0; p < model->parts.count; p++) {
            for (int t = 0; t < model->parts.at[p].term_count && lg_part_acts(d->system, p); t++) {
                const lg_term *term = &model->terms.at[model->parts.at[p].first_term + t];
                unsigned inertia = term->kind == LG_TERM_LAGRANGIAN ? LG_VELOCITY : LG_ACCELERATION;
                if (lg_depends(d->graph, term->value, inertia)) {
                    lg_expr on = term->kind == LG_TERM_FORCE ? term->velocity : LG_ONE;
                    grows |= join_trees(d, lg_mul(d->graph, term->value, on), false) == 2;
                }
            }
        }
    }
}

static int list_speeds(deriver *d)
{
    const lg_linkage *k = d->k;
    lg_machine_formula *f = d->f;
    f->speed_at = LG_TAKE(&f->pool, int, k->coordinate_count);
    f->units = LG_TAKE(&f->pool, double, k->coordinate_count);
    LG_NEED_MEMORY(&d->model->error, !f->pool.failed);
    for (const lg_segment *s = k->segments; s < k->segments + k->segment_count; s++) {
        for (int i = s->first; i < s->first + s->count; i++) {
            d->column_of[i] = d->takes_part[s->tree] ? f->speeds : LG_NONE;
            if (d->takes_part[s->tree]) {
                f->units[f->speeds] = lg_linkage_unit(k, s, i);
                f->speed_at[f->speeds++] = i;
            }
        }
    }
    return f->speeds <= MOST_SPEEDS
               ? LG_OK
               : LG_REFUSE(d->model, "the mechanism has %d coordinates, and the limit is %d",
                           f->speeds, MOST_SPEEDS);
}

/* A replacer for the velocities and accelerations of the trees that take part. */
static lg_expr in_speeds(lg_graph *graph, void *context, lg_expr e)
{
    const deriver *d = context;
    const lg_variable *variable = lg_variable_of(graph, e);
    if (!variable) {
        return e;
    }
    bool is_velocity = variable->kind == LG_VELOCITY;
    int i = lg_linkage_index(d->k, graph, is_velocity ? e : variable->source);
    if (i >= d->k->length || !d->takes_part[d->k->tree_of[i]]) {
        return e;
    }
    return (is_velocity ? d->velocities : d->accelerations)[i - d->k->positions];
}

static void write_in_speeds(deriver *d, int count, lg_expr *expressions)
{
    lg_system_expand(d->system, count, expressions);
    lg_linkage_shorten(d->k, d->model, true, count, expressions);
    lg_rewrite(d->graph, count, expressions, LG_VELOCITY, in_speeds, d);
}

/* Appends the gradient of a sum by the first `columns` speeds. */
static void push_gradient(deriver *d, lg_ints *list, int count, const lg_expr *roots,
                          const lg_expr *weights, int columns)
{
    int first = list->count;
    for (int j = 0; j < columns; j++) {
        push(d, list, LG_ZERO);
    }
    d->partials.count = 0;
    lg_gradient(d->graph, count, roots, weights, LG_VELOCITY, &d->partials);
    for (int i = 0; i < d->partials.count && d->graph->status == LG_OK; i++) {
        int u = lg_linkage_index(d->k, d->graph, d->partials.at[i].variable) - d->k->speeds;
        int j = u >= 0 && u < d->k->coordinate_count ? d->column_of[u] : LG_NONE;
        if (j != LG_NONE && j < columns) {
            list->at[first + j] = d->partials.at[i].value;
        }
    }
}

static int finish_output(deriver *d, lg_output *output)
{
    LG_TRY(lg_graph_check(d->graph, &d->model->error));
    LG_TRY(lg_linkage_output(d->k, d->model, d->outputs.count, d->outputs.at, output));
    for (int i = 0; i < lg_tape_input_count(output->tape); i++) {
        d->f->reads_speeds |= output->places[i] >= d->k->speeds;
    }
    d->outputs.count = 0;
    return output->depends & LG_MULTIPLIER
               ? LG_REFUSE(d->model, "a force or a friction of the model depends on a reaction, "
                                     "which these accelerations alone do not give")
               : LG_OK;
}

static int derive_system(deriver *d)
{
    lg_machine_formula *f = d->f;
    f->constraints = d->rates.count;
    for (int i = 0; i < f->question.count; i++) {
        push(d, &d->rates, lg_ddt(d->graph, lg_plain(d->graph, f->question.coordinates[i])));
    }
    write_in_speeds(d, d->rates.count, d->rates.at);
    for (int r = 0; r < d->rates.count; r++) {
        push_gradient(d, &d->outputs, 1, &d->rates.at[r], NULL, f->speeds);
    }
    if (f->question.purpose == LG_FOR_INVERSE_DYNAMICS) {
        lg_ddt_unaccelerated(d->graph, d->rates.count, d->rates.at);
        for (int r = 0; r < d->rates.count; r++) {
            push(d, &d->outputs, d->rates.at[r]);
        }
    }
    return finish_output(d, &f->system);
}

static void derive_jacobian(deriver *d)
{
    for (int r = 0; r < d->f->question.rows; r++) {
        lg_expr e = lg_plain(d->graph, d->f->question.expressions[r]);
        e = lg_depends(d->graph, e, LG_VELOCITY) ? e : lg_ddt(d->graph, e);
        write_in_speeds(d, 1, &e);
        push_gradient(d, &d->outputs, 1, &e, NULL, d->f->speeds);
    }
}

static void derive_mass(deriver *d)
{
    lg_weighted_sum *lagrangian = &d->terms.lagrangian;
    lg_terms_gather_acting(d->system, &d->terms);
    write_in_speeds(d, lagrangian->roots.count, lagrangian->roots.at);
    d->rates.count = 0;
    push_gradient(d, &d->rates, lagrangian->roots.count, lagrangian->roots.at,
                  lagrangian->weights.at, d->f->speeds);
    for (int j = 0; j < d->rates.count; j++) {
        push_gradient(d, &d->outputs, 1, &d->rates.at[j], NULL, j + 1);
    }
}

/* Dry friction opposes the slip, or where there is none beyond rounding, the slip that begins. */
static void add_friction(deriver *d, const lg_interface *friction)
{
    lg_graph *g = d->graph;
    lg_vec slip = lg_vec_of(friction->slip), begins = slip;
    lg_expr rounding = LG_ZERO;
    write_in_speeds(d, 3, begins.c);
    begins = lg_vec_ddt(g, begins);
    for (int i = 0; i < 3; i++) {
        rounding = lg_add(g, rounding, lg_scale(g, 1e-14, lg_magnitude(g, slip.c[i])));
    }
    lg_expr slides = lg_sub(g, lg_vec_norm(g, slip), rounding);
    for (int i = 0; i < 3; i++) {
        begins.c[i] = lg_select(g, slides, slip.c[i], begins.c[i]);
    }
    lg_expr length = lg_vec_norm(g, begins);
    lg_expr share = lg_select(g, length, lg_div(g, friction->limit, length), LG_ZERO);
    for (int i = 0; i < friction->slip_count; i++) {
        lg_sum_add(g, &d->terms.power, slip.c[i], lg_neg(g, lg_mul(g, share, begins.c[i])));
    }
}

/* f is minus the gradient by u of the virtual power of all forces, with -dp/dt among them. */
static void derive_forces(deriver *d)
{
    lg_graph *g = d->graph;
    lg_weighted_sum *power = &d->terms.power;
    lg_terms_gather_acting(d->system, &d->terms);
    lg_terms_momenta(d->system, &d->terms, &d->partials);
    for (const lg_partial *p = d->partials.at; p < d->partials.at + d->partials.count; p++) {
        lg_partial turning[2];
        lg_sum_add(g, power, p->variable, lg_neg(g, lg_ddt(g, p->value)));
        for (int i = lg_gyroscopic_forces(d->system, *p, turning) - 1; i >= 0; i--) {
            lg_sum_add(g, power, turning[i].variable, turning[i].value);
        }
    }
    for (int i = 0; i < d->model->interfaces.count; i++) {
        const lg_interface *interface = &d->model->interfaces.at[i];
        if (interface->limit != LG_NONE && lg_part_acts(d->system, interface->part)) {
            add_friction(d, interface);
        }
    }
    for (int j = 0; j < d->k->velocities; j++) {
        d->accelerations[j] = lg_ddt(g, d->velocities[j]);
    }
    write_in_speeds(d, power->roots.count, power->roots.at);
    lg_system_expand(d->system, power->roots.count, power->weights.at);
    lg_rewrite(g, power->roots.count, power->weights.at, LG_ACCELERATION, in_speeds, d);
    push_gradient(d, &d->outputs, power->roots.count, power->roots.at, power->weights.at,
                  d->f->speeds);
}

static int take_memory(deriver *d)
{
    lg_machine_formula *f = d->f;
    int n = f->speeds, scratch = d->k->scratch;
    for (int i = 0; i < 2; i++) {
        int needed = lg_tape_scratch((i == 0 ? f->system : f->result).tape);
        scratch = needed > scratch ? needed : scratch;
    }
    f->rows = LG_TAKE(&f->pool, double, lg_tape_output_count(f->system.tape));
    f->results = LG_TAKE(&f->pool, double, lg_tape_output_count(f->result.tape));
    f->b = LG_TAKE(&f->pool, double, (size_t)n * f->question.count);
    f->work = LG_TAKE(&f->pool, double, 2 * n);
    f->scratch = LG_TAKE(&f->pool, double, scratch);
    f->taken = LG_TAKE(&f->pool, int, n);
    f->basis = lg_basis_new(&f->pool, n);
    LG_NEED_MEMORY(&d->model->error, !f->pool.failed);
    return LG_OK;
}

static int derive_all(deriver *d)
{
    static void (*const derivations[])(deriver *) = {[LG_FOR_MASS_MATRIX] = derive_mass,
                                                     [LG_FOR_JACOBIAN] = derive_jacobian,
                                                     [LG_FOR_INVERSE_DYNAMICS] = derive_forces};
    d->takes_part = LG_TAKE(&d->pool, bool, d->k->segment_count);
    d->column_of = LG_TAKE(&d->pool, int, d->k->coordinate_count);
    d->velocities = LG_TAKE(&d->pool, lg_expr, d->k->velocities);
    d->accelerations = LG_TAKE(&d->pool, lg_expr, d->k->velocities);
    LG_NEED_MEMORY(&d->model->error, !d->pool.failed && LG_RESERVE(d->outputs, 1));
    find_trees(d);
    LG_TRY(list_speeds(d));
    lg_linkage_velocities(d->k, d->model, d->velocities);
    LG_TRY(derive_system(d));
    derivations[d->f->question.purpose](d);
    LG_TRY(finish_output(d, &d->f->result));
    return take_memory(d);
}

static int check_question(lg_model *model, const lg_machine_query *q)
{
    if (q->count < 1 || q->count > MOST_SPEEDS) {
        return LG_REFUSE(model, "'coordinates' must list from 1 to %d expressions", MOST_SPEEDS);
    }
    LG_TRY(lg_check_present(model, q->count, q->coordinates));
    LG_TRY(lg_check_present(model, q->rows, q->expressions));
    for (int i = 0; i < q->count; i++) {
        LG_TRY(
            lg_check_kinds(model, q->coordinates[i], "coordinates", LG_HOLDS_POSE | LG_PARAMETER));
    }
    for (int i = 0; i < q->rows; i++) {
        LG_TRY(lg_check_kinds(model, q->expressions[i], "e", LG_HOLDS_MOTION | LG_PARAMETER));
        LG_TRY(lg_check_linear(model, q->expressions[i], "e"));
    }
    return LG_OK;
}

int lg_machine_derive(lg_model *model, const lg_linkage *linkage, lg_machine_query q,
                      lg_machine_formula *f)
{
    lg_plan *plan;
    f->question = q;
    f->question.coordinates =
        lg_pool_copy(&f->pool, q.coordinates, (size_t)q.count, sizeof(lg_expr));
    f->question.expressions = lg_pool_copy(&f->pool, q.rows > 0 ? q.expressions : q.coordinates,
                                           (size_t)q.rows, sizeof(lg_expr));
    LG_NEED_MEMORY(&model->error, !f->pool.failed);
    LG_TRY(lg_model_finish(model, check_question(model, &q)));
    LG_TRY(lg_plan_acquire(model, 0, &plan));
    deriver d = {f, model, &model->graph, linkage, .system = plan->system};
    lg_graph_mark(d.graph);
    int status = lg_model_finish(model, derive_all(&d));
    lg_graph_rewind(d.graph);
    free(d.rates.at);
    free(d.variables.at);
    free(d.outputs.at);
    free(d.partials.at);
    lg_terms_release(&d.terms);
    lg_pool_clear(&d.pool);
    lg_plan_release(plan);
    return status;
}
