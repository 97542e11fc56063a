/* The surfaces on which switches change branch: which of them can make the velocities jump, and
 * their normals. */
#include "derive/deriver.h"

#include "derive/lagrange.h"
#include "derive/switches.h"
#include "expr/walk.h"

#include <stdlib.h>

/* A kink in a term leaves the term continuous, and the momenta too unless it is in a velocity. */
static bool may_jump(lg_graph *graph, lg_walk *walk, lg_expr term)
{
    lg_walk_collect(graph, walk, 1, &term, LG_SWITCHES);
    for (int i = 0; i < walk->nodes.count; i++) {
        lg_expr e = walk->nodes.at[i];
        lg_op op = lg_op_of(graph, e);
        bool steps = op == LG_OP_SIGN || op == LG_OP_FLOOR || op == LG_OP_SELECT;
        bool kinks = op == LG_OP_ABS || op == LG_OP_MIN || op == LG_OP_MAX;
        if ((steps && lg_depends(graph, lg_operand(graph, e, 0), LG_MOVING)) ||
            (kinks && lg_depends(graph, e, LG_VELOCITY)) || lg_is_cut(graph, e)) {
            return true;
        }
    }
    return false;
}

static void mark(lg_deriver *deriver, int part, lg_switch_role role, lg_expr e)
{
    deriver->part = part;
    deriver->role = role;
    lg_deriver_hold_in(deriver, 1, &e);
    deriver->part = LG_NONE;
    deriver->role = LG_IN_FORCES;
}

void lg_derive_jump_switches(lg_deriver *deriver)
{
    lg_system *system = deriver->system;
    const lg_model *model = system->model;
    lg_walk walk = {0};
    for (int r = 0; r < system->row_count; r++) {
        const lg_system_row *row = &system->rows[r];
        if (row->balanced != LG_NONE) {
            continue;
        }
        if (lg_depends(deriver->graph, row->value, LG_SWITCHES)) {
            mark(deriver, row->part, LG_IN_INERTIA, row->value);
        }
        if (lg_depends(deriver->graph, row->value, LG_STATE)) { /* whose rate may step */
            lg_expr rate = lg_row_rate(system, row);
            if (may_jump(deriver->graph, &walk, rate)) {
                mark(deriver, row->part, LG_IN_INERTIA, rate);
            }
        }
    }
    for (int p = 0; p < system->part_count; p++) {
        for (int i = 0; i < model->parts.at[p].term_count && system->present[p]; i++) {
            lg_term term = model->terms.at[model->parts.at[p].first_term + i];
            if (term.kind != LG_TERM_LAGRANGIAN) {
                continue;
            }
            lg_system_expand(system, 1, &term.value);
            if (lg_depends(deriver->graph, term.value, LG_SWITCHES) &&
                may_jump(deriver->graph, &walk, term.value)) {
                bool moves = lg_depends(deriver->graph, term.value, LG_VELOCITY);
                mark(deriver, p, moves ? LG_IN_INERTIA : LG_IN_POTENTIAL, term.value);
            }
        }
    }
    system->jump_switches = system->switches.count;
    lg_walk_free(&walk);
}

/* A function with no derivative, such as a plugin's, leaves the normal empty. */
static int derive_normal(lg_deriver *deriver, lg_expr e, lg_normal *normal)
{
    lg_system *system = deriver->system;
    lg_graph *graph = deriver->graph;
    lg_error *error = &system->model->error;
    lg_partials *partials = &deriver->partials;
    lg_ints *outputs = &deriver->roots;
    partials->count = 0;
    lg_gradient(graph, 1, &e, NULL, LG_TIME | LG_POSITION | LG_VELOCITY | LG_STATE, partials);
    int status = lg_graph_check(graph, error);
    if (status != LG_OK) {
        return status == LG_INVALID ? LG_OK : status;
    }
    LG_NEED_MEMORY(error, LG_RESERVE(*outputs, LG_NORMAL_PARTIALS + partials->count) &&
                              LG_RESERVE(normal->entries, partials->count));
    for (int i = 0; i < partials->count; i++) { /* time comes last */
        partials->at[i].variable = lg_system_locate(system, graph, partials->at[i].variable);
    }
    qsort(partials->at, (size_t)partials->count, sizeof *partials->at, lg_compare_ints);
    outputs->at[LG_NORMAL_VALUE] = e;
    outputs->at[LG_NORMAL_MAGNITUDE] = lg_magnitude(graph, e);
    outputs->at[LG_NORMAL_BY_TIME] = LG_ZERO;
    for (int i = 0; i < partials->count; i++) {
        lg_place place = partials->at[i].variable;
        if (lg_place_bank(place) == LG_BANK_STATE) {
            outputs->at[LG_NORMAL_PARTIALS + i] = partials->at[i].value;
            normal->entries.at[normal->entries.count++] = lg_place_index(place);
            normal->first_moving += lg_place_index(place) < system->positions;
        } else {
            outputs->at[LG_NORMAL_BY_TIME] = partials->at[i].value;
        }
    }
    return lg_output_init(&normal->output, system, LG_NORMAL_PARTIALS + normal->entries.count,
                          outputs->at);
}

static void reserve_scratch(lg_system *system, const lg_output *output)
{
    size_t scratch = output->tape ? (size_t)lg_tape_scratch(output->tape) : 0;
    system->scratch = scratch > system->scratch ? scratch : system->scratch;
}

int lg_derive_surfaces(lg_deriver *deriver)
{
    lg_system *system = deriver->system;
    lg_graph *graph = deriver->graph;
    for (int k = 0; k < system->switches.count; k++) {
        lg_switch *known = &system->switches.at[k];
        lg_expr x = lg_operand(graph, known->live, 0);
        known->depends = graph->nodes.at[x].depends;
        known->op = lg_op_of(graph, known->live);
        LG_TRY(lg_signal_init(&known->signal, system, known->margin));
        if (known->depends & (LG_VELOCITY | LG_STATE)) {
            LG_TRY(derive_normal(deriver, x, &known->level));
        }
        if ((known->depends & LG_POSITION) && !(known->depends & LG_VELOCITY)) {
            LG_TRY(derive_normal(deriver, lg_ddt(graph, x), &known->rate));
            known->rate.first_across = known->rate.first_moving;
        }
        reserve_scratch(system, &known->signal.value);
        reserve_scratch(system, &known->signal.magnitude);
        reserve_scratch(system, &known->level.output);
        reserve_scratch(system, &known->rate.output);
    }
    return LG_OK;
}

void lg_switch_release(lg_switch *known)
{
    lg_signal_release(&known->signal);
    lg_output_release(&known->level.output);
    lg_output_release(&known->rate.output);
    free(known->level.entries.at);
    free(known->rate.entries.at);
}

/* A force's switch is held if it depends on any of `kinds`. */
typedef struct holding {
    const lg_system *system;
    int kinds;
} holding;

static lg_expr known_value(lg_graph *graph, void *context, lg_expr live)
{
    const holding *h = context;
    int k = lg_map_find(&h->system->switch_of, (uint64_t)live);
    bool holds =
        k != LG_NONE && (k < h->system->jump_switches || lg_depends(graph, live, h->kinds));
    return holds ? h->system->switches.at[k].held : LG_NONE;
}

static lg_expr hold_known(lg_graph *graph, void *context, lg_expr e)
{
    return lg_switch_or_cut_hold(graph, e, known_value, context);
}

static void hold(holding h, int count, lg_expr *expressions)
{
    if (h.system->switches.count > 0) {
        lg_system_expand(h.system, count, expressions);
        lg_rewrite(&h.system->model->graph, count, expressions, LG_SWITCHES, hold_known, &h);
    }
}

/* A force's switch on time alone needs no holding: at its very instant, it is read as written. */
void lg_system_hold(const lg_system *system, int count, lg_expr *expressions)
{
    hold((holding){system, LG_POSITION | LG_VELOCITY | LG_STATE}, count, expressions);
}

void lg_system_hold_all(const lg_system *system, int count, lg_expr *expressions)
{
    hold((holding){system, LG_MOVING}, count, expressions);
}
