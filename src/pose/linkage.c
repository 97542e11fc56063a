/* The layout of a linkage, its dials and its outputs. */
#include "pose/linkage.h"

#include "expr/derive.h"
#include "expr/walk.h"
#include "model/kind.h"

#include <stdlib.h>

typedef struct builder {
    lg_linkage *linkage;
    lg_model *model;
    lg_graph *graph;
    int part_count;
    bool *present;
    int *segment_at; /* by entry of x: the segment whose body or coordinate it is, or LG_NONE */
    int *reached;    /* by segment: 1 + the last dial that listed it */
    lg_ints values, variables;
    lg_pool pool;
} builder;

static void got(builder *b, bool memory)
{
    if (!memory) {
        lg_graph_no_memory(b->graph);
    }
}

/* Counts the variables of a kind, and with `linkage->variables` also lists them from `first`. */
static int list_kind(const builder *b, lg_kind kind, int first)
{
    int count = 0;
    for (int i = 0; i < b->graph->variables.count; i++) {
        const lg_variable *variable = &b->graph->variables.at[i];
        if (variable->kind == kind && variable->owner >= 0 && variable->owner < b->part_count &&
            b->present[variable->owner]) {
            if (b->linkage->variables) {
                b->linkage->variables[first + count] = variable->node;
            }
            count++;
        }
    }
    return count;
}

/* The variables for d, u and du/dt are the model's, and serve each of its linkages in turn. */
static void add_stand_ins(builder *b, int count)
{
    lg_ints *stand_ins = &b->model->stand_ins;
    while (stand_ins->count < count && b->graph->status == LG_OK) {
        lg_expr step = lg_graph_variable(b->graph, LG_POSITION, "d", LG_NONE);
        lg_graph_rate_variable(b->graph, LG_ACCELERATION,
                               lg_graph_rate_variable(b->graph, LG_VELOCITY, step));
        got(b, b->graph->status != LG_OK || LG_PUSH(*stand_ins, step));
    }
}

/* The last entry of x is zero, for any other variable. */
static int lay_out(builder *b)
{
    lg_linkage *k = b->linkage;
    k->positions = list_kind(b, LG_POSITION, 0);
    k->velocities = list_kind(b, LG_VELOCITY, 0);
    k->length = k->positions + k->velocities + list_kind(b, LG_STATE, 0);
    k->flags = k->length + LG_DATA_PARAMETERS + list_kind(b, LG_PARAMETER, 0);
    k->steps = k->flags + b->part_count;
    k->speeds = k->steps + k->velocities;
    k->accelerations = k->speeds + k->velocities;
    k->size = k->accelerations + k->velocities + 1;
    add_stand_ins(b, k->velocities);
    k->variables = LG_TAKE(&k->pool, lg_expr, k->size);
    got(b, k->variables && LG_RESERVE(k->index_of, b->graph->variables.count));
    LG_TRY(lg_graph_check(b->graph, &b->model->error));
    list_kind(b, LG_POSITION, 0);
    list_kind(b, LG_VELOCITY, k->positions);
    list_kind(b, LG_STATE, k->positions + k->velocities);
    k->variables[k->length + LG_DATA_TIME] = b->model->time;
    list_kind(b, LG_PARAMETER, k->length + LG_DATA_PARAMETERS);
    for (int p = 0; p < b->part_count; p++) {
        k->variables[k->flags + p] = b->model->parts.at[p].flag;
    }
    for (int i = k->steps; i < k->size - 1; i++) {
        k->variables[i] = i < k->speeds ? b->model->stand_ins.at[i - k->steps]
                                        : lg_ddt(b->graph, k->variables[i - k->velocities]);
    }
    while (k->index_of.count < b->graph->variables.count) {
        k->index_of.at[k->index_of.count++] = k->size - 1;
    }
    for (int i = 0; i < k->size - 1; i++) {
        if (k->variables[i] != LG_NONE) {
            k->index_of.at[b->graph->nodes.at[k->variables[i]].variable] = i;
        }
    }
    return LG_OK;
}

static void place_segments(builder *b)
{
    lg_linkage *k = b->linkage;
    for (int i = 0; i < k->size; i++) {
        b->segment_at[i] = i < k->length
                               ? k->segment_of[lg_variable_of(b->graph, k->variables[i])->owner]
                               : LG_NONE;
    }
    for (int s = 0; s < k->segment_count; s++) {
        const lg_segment *segment = &k->segments[s];
        for (int i = 0; i < segment->count; i++) {
            b->segment_at[k->steps + segment->first + i] = s;
            b->segment_at[k->speeds + segment->first + i] = s;
        }
        if (segment->body == LG_NONE) {
            b->segment_at[lg_linkage_index(k, b->graph, segment->variable)] = s;
            b->segment_at[lg_linkage_index(k, b->graph, lg_ddt(b->graph, segment->variable))] = s;
        } else {
            lg_expr w = b->model->bodies.at[b->model->parts.at[segment->body].index].quaternion[0];
            got(b, w == LG_ONE || LG_PUSH(k->quaternions, lg_linkage_index(k, b->graph, w)));
        }
    }
    for (int i = 0; i < k->length; i++) {
        k->tree_of[i] = b->segment_at[i] == LG_NONE ? LG_NONE : k->segments[b->segment_at[i]].tree;
    }
}

/* ---- The dials ---- */

static void reach(builder *b, int s)
{
    lg_linkage *k = b->linkage;
    if (k->segments[s].count > 0 && b->reached[s] != k->dials.count + 1) {
        b->reached[s] = k->dials.count + 1;
        got(b, LG_PUSH(k->reach, s));
    }
}

/* Lists the segments that move a segment. */
static void reach_path(builder *b, int s)
{
    const lg_linkage *k = b->linkage;
    int root = k->segments[s].tree;
    for (; s != LG_NONE; s = k->segments[s].parent) {
        reach(b, s);
    }
    for (s = root; s < k->segment_count && k->segments[s].tree == root; s++) {
        if (k->segments[s].carries_root) {
            reach(b, s);
        }
    }
}

/* A gear holds two joints' angles, and so only their segments, wherever those are carried. */
static void reach_variables(builder *b, lg_expr e)
{
    const lg_linkage *k = b->linkage;
    lg_linkage_shorten(k, b->model, true, 1, &e);
    lg_linkage_shorten(k, b->model, false, 1, &e);
    b->variables.count = 0;
    lg_list_variables(b->graph, 1, &e, LG_POSITION | LG_VELOCITY, &b->variables);
    for (int v = 0; v < b->variables.count; v++) {
        int i = lg_linkage_index(k, b->graph, b->variables.at[v]);
        if (b->segment_at[i] != LG_NONE) {
            (i < k->length ? reach_path : reach)(b, b->segment_at[i]);
        }
    }
}

/* `carried` is the segment that the part carries, or LG_NONE. It alone then moves the dial. */
static void add_dial(builder *b, int part, int carried, lg_expr value)
{
    lg_linkage *k = b->linkage;
    lg_dial dial = {part, LG_NONE, !lg_depends(b->graph, value, LG_VELOCITY),
                    .first = k->reach.count};
    if (carried != LG_NONE) {
        dial.coordinate =
            k->segments[carried].link != LG_NONE ? k->segments[carried].first : LG_NONE;
        reach(b, carried);
    } else {
        reach_variables(b, value);
    }
    dial.count = k->reach.count - dial.first;
    got(b, LG_PUSH(k->dials, dial) && LG_PUSH(b->values, value));
}

static void add_dials(builder *b, int *carried, bool *is_held)
{
    lg_linkage *k = b->linkage;
    const lg_model *model = b->model;
    for (int p = 0; p < b->part_count; p++) {
        carried[p] = LG_NONE;
    }
    for (int s = 0; s < k->segment_count; s++) {
        if (k->segments[s].joint != LG_NONE) {
            carried[k->segments[s].joint] = s;
        }
    }
    for (const lg_freedom *f = model->freedoms.at;
         k->dials.count < model->freedoms.count && f->part < b->part_count; f++) {
        bool is_present = b->present[f->part];
        add_dial(b, is_present ? f->part : LG_NONE, carried[f->part],
                 is_present ? lg_plain(b->graph, f->own[0]) : LG_ZERO);
        if (b->graph->status != LG_OK) {
            return;
        }
    }
    k->freedom_count = k->dials.count;
    for (int p = 0; p < b->part_count; p++) {
        const lg_part *part = &model->parts.at[p];
        bool is_met = carried[p] != LG_NONE && k->segments[carried[p]].link != LG_NONE;
        int first = k->reach.count;
        for (int r = 0; r < part->row_count && b->present[p] && !is_met; r++) {
            lg_expr row = model->rows.at[part->first_row + r].value;
            k->is_driven |= lg_depends(b->graph, row, LG_TIME | LG_STATE | LG_STATE_RATE);
            add_dial(b, p, carried[p], row);
        }
        for (int i = first; i < k->reach.count && part->enabled; i++) {
            is_held[k->reach.at[i]] = true;
        }
    }
    for (lg_dial *g = k->dials.at; g < k->dials.at + k->freedom_count; g++) {
        g->is_direct = g->coordinate != LG_NONE && !is_held[carried[g->part]] &&
                       !k->segments[carried[g->part]].carries_root;
    }
}

/* ---- The outputs ---- */

static lg_place locate(void *linkage, lg_graph *graph, lg_expr variable)
{
    return lg_place_in(0, lg_linkage_index(linkage, graph, variable));
}

static lg_expr written_out(lg_graph *graph, void *context, lg_expr e)
{
    const lg_variable *variable = lg_variable_of(graph, e);
    (void)context;
    return variable ? variable->initial : e;
}

int lg_linkage_output(const lg_linkage *linkage, lg_model *model, int count, lg_expr *expressions,
                      lg_output *output)
{
    lg_graph *graph = &model->graph;
    int states = linkage->length - linkage->positions - linkage->velocities;
    for (int depth = 0; depth < states; depth++) { /* a state's rate may hold another's */
        lg_rewrite(graph, count, expressions, LG_STATE_RATE, written_out, NULL);
    }
    return lg_output_locate(output, graph, count, expressions, locate, (void *)linkage,
                            &model->error);
}

static int add_output(builder *b, int count, lg_expr *expressions, lg_output *output)
{
    lg_linkage *k = b->linkage;
    LG_TRY(lg_linkage_output(k, b->model, count, expressions, output));
    int scratch = lg_tape_scratch(output->tape);
    k->scratch = scratch > k->scratch ? scratch : k->scratch;
    return LG_OK;
}

static int add_outputs(builder *b, lg_expr *work)
{
    lg_linkage *k = b->linkage;
    LG_TRY(lg_graph_check(b->graph, &b->model->error));
    LG_TRY(add_output(b, k->dials.count, b->values.at, &k->values));
    for (int g = 0; g < k->dials.count; g++) {
        b->values.at[g] =
            k->dials.at[g].is_holonomic ? lg_ddt(b->graph, b->values.at[g]) : b->values.at[g];
    }
    LG_TRY(add_output(b, k->dials.count, b->values.at, &k->rates));
    lg_linkage_move(k, b->model, work);
    LG_TRY(add_output(b, k->positions, work, &k->moved));
    lg_linkage_velocities(k, b->model, work);
    LG_TRY(add_output(b, k->velocities, work, &k->body_rates));
    lg_linkage_speeds(k, b->model, work);
    LG_TRY(add_output(b, k->coordinate_count, work, &k->own_speeds));
    for (int i = 0; i < lg_tape_input_count(k->own_speeds.tape); i++) {
        int j = k->own_speeds.places[i] - k->positions;
        if (j >= 0 && j < k->velocities) {
            k->sets_speed[j] = true;
        }
    }
    return LG_OK;
}

static int build(builder *b, const lg_system *system, lg_carriers carriers)
{
    lg_linkage *k = b->linkage;
    lg_error *error = &b->model->error;
    b->present = LG_TAKE(&b->pool, bool, b->part_count);
    LG_NEED_MEMORY(error, b->present);
    for (int p = 0; p < b->part_count; p++) {
        b->present[p] = system ? system->present[p] : !b->model->parts.at[p].removed;
    }
    double length = system ? system->model_length : b->model->length;
    k->length_unit = length > 0 ? length : 1;
    LG_TRY(lay_out(b));
    LG_NEED_MEMORY(error, lg_segments_find(k, b->model, b->part_count, b->present, carriers));
    k->tree_of = LG_TAKE(&k->pool, int, k->length);
    k->sets_speed = LG_TAKE(&k->pool, bool, k->velocities);
    b->segment_at = LG_TAKE(&b->pool, int, k->size);
    b->reached = LG_TAKE(&b->pool, int, k->segment_count);
    int *carried = LG_TAKE(&b->pool, int, b->part_count);
    bool *is_held = LG_TAKE(&b->pool, bool, k->segment_count);
    lg_expr *work = LG_TAKE(&b->pool, lg_expr, k->length);
    LG_NEED_MEMORY(error, !k->pool.failed && !b->pool.failed && LG_RESERVE(b->values, 1) &&
                              LG_RESERVE(k->dials, 1));
    place_segments(b);
    lg_graph_mark(b->graph); /* the tapes keep all that is built from here on */
    add_dials(b, carried, is_held);
    int status = add_outputs(b, work);
    lg_graph_rewind(b->graph);
    return status;
}

int lg_linkage_new(lg_model *model, const lg_system *system, lg_carriers carriers,
                   lg_linkage **made)
{
    *made = calloc(1, sizeof **made);
    LG_NEED_MEMORY(&model->error, *made);
    builder b = {*made, model, &model->graph,
                 .part_count = system ? system->part_count : model->parts.count};
    int status = build(&b, system, carriers);
    free(b.values.at);
    free(b.variables.at);
    lg_pool_clear(&b.pool);
    return status;
}

void lg_linkage_free(lg_linkage *linkage)
{
    if (!linkage) {
        return;
    }
    lg_output *outputs[] = {&linkage->values, &linkage->rates, &linkage->moved,
                            &linkage->own_speeds, &linkage->body_rates};
    for (size_t i = 0; i < sizeof outputs / sizeof(lg_output *); i++) {
        lg_output_release(outputs[i]);
    }
    free(linkage->index_of.at);
    free(linkage->quaternions.at);
    free(linkage->dials.at);
    free(linkage->reach.at);
    lg_pool_clear(&linkage->pool);
    free(linkage);
}

bool lg_linkage_applies(const lg_linkage *linkage, const double *flags)
{
    for (int s = 0; s < linkage->segment_count; s++) {
        if (linkage->segments[s].joint != LG_NONE && !(flags[linkage->segments[s].joint] > 0)) {
            return false;
        }
    }
    return true;
}
