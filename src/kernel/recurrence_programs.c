/* Giving the terms of a recurrence their places, and dividing its work between two programs. */
#include "expr/walk.h"
#include "kernel/recurrence.h"

#include <stdlib.h>

typedef struct writer {
    lg_recurrence *r;
    lg_series *series;
    lg_statements *first, *second;
    lg_map kept; /* by node: the variable that stands for it in the second program */
} writer;

static void assign(const writer *w, lg_statements *program, lg_expr value, int bank, int index)
{
    if (!LG_PUSH(*program, (lg_statement){value, lg_place_in(bank, index), LG_STORE_ASSIGN})) {
        lg_graph_no_memory(w->r->graph);
    }
}

/* A term may bring in further products and guards, as a sine does its cosine. */
static void find_all_terms(lg_recurrence *r)
{
    int p = 0, guard = 0;
    while (r->graph->status == LG_OK && (p < r->products.count || guard < r->guards.count)) {
        if (p < r->products.count) {
            lg_recurrence_factor(r, r->products.at[p].factor[0]);
            lg_recurrence_factor(r, r->products.at[p++].factor[1]);
        } else {
            lg_recurrence_term(r, r->guards.at[guard++]);
        }
    }
}

static void store_factors(const writer *w, const lg_blocks *blocks, lg_pool *pool)
{
    lg_recurrence *r = w->r;
    lg_series *series = w->series;
    int before = series->block_count;
    series->block_count += blocks->series.count / LG_BLOCK;
    series->convolution_count = blocks->convolutions.count;
    series->convolutions = LG_TAKE(pool, lg_convolution, series->convolution_count);
    series->kept_count = LG_SERIES_SUMS + LG_BLOCK * series->convolution_count;
    if (!series->convolutions) {
        lg_graph_no_memory(r->graph);
        return;
    }
    for (int c = 0; c < series->convolution_count; c++) {
        lg_convolution own = blocks->convolutions.at[c];
        series->convolutions[c] = (lg_convolution){before + own.a, before + own.b};
    }
    for (int p = 0; p < r->products.count; p++) {
        r->places.at[r->graph->nodes.at[r->sums.at[p]].variable] =
            lg_place_in(LG_SERIES_KEPT, LG_SERIES_SUMS + r->products.at[p].sum);
    }
    for (int i = 0; i < blocks->series.count; i++) {
        if (blocks->series.at[i] != 0) {
            assign(w, w->second, lg_recurrence_factor(r, blocks->series.at[i]), LG_SERIES_NEW_TERMS,
                   lg_series_index(LG_BLOCK * before + i));
        }
    }
}

/* What is the same for every order is computed once, by the first program. */
static lg_expr keep(writer *w, lg_expr e)
{
    lg_graph *graph = w->r->graph;
    if (lg_is_constant(graph, e) || lg_depends(graph, e, LG_BY_ORDER)) {
        return e;
    }
    int *variable = lg_map_entry(&w->kept, (uint64_t)e);
    if (!variable) {
        return lg_graph_no_memory(graph);
    }
    if (*variable == LG_NONE) {
        assign(w, w->first, e, LG_SERIES_KEPT, w->series->kept_count);
        *variable = lg_recurrence_scalar(w->r, w->series->kept_count++);
    }
    return *variable;
}

static lg_expr keep_operands(lg_graph *graph, void *context, lg_expr e)
{
    lg_expr operands[LG_MAX_ARITY];
    for (int k = 0; k < graph->nodes.at[e].arity; k++) {
        operands[k] = keep(context, lg_operand(graph, e, k));
    }
    return lg_rebuild(graph, e, operands);
}

static void divide_work(writer *w)
{
    lg_expr *values = calloc((size_t)w->second->count + 1, sizeof *values);
    if (!values) {
        lg_graph_no_memory(w->r->graph);
        return;
    }
    for (int i = 0; i < w->second->count; i++) {
        values[i] = w->second->at[i].value;
    }
    lg_rewrite(w->r->graph, w->second->count, values, LG_BY_ORDER, keep_operands, w);
    for (int i = 0; i < w->second->count; i++) {
        w->second->at[i].value = keep(w, values[i]);
    }
    free(values);
}

void lg_recurrence_finish(lg_recurrence *r, int length, const lg_expr *rates, lg_series *series,
                          lg_pool *pool, lg_statements *first, lg_statements *second)
{
    lg_graph *g = r->graph;
    writer w = {r, series, first, second, {0}};
    lg_expr integral = lg_recurrence_scalar(r, LG_SERIES_INTEGRAL);
    for (int i = 0; i < length; i++) {
        assign(&w, second, lg_mul(g, integral, lg_recurrence_term(r, rates[i])),
               LG_SERIES_NEW_TERMS, lg_series_index(i) + LG_BLOCK);
    }
    find_all_terms(r);
    *series = (lg_series){.length = length,
                          .guard_count = r->guards.count,
                          .block_count = lg_blocks_for(length) + lg_blocks_for(r->guards.count)};
    for (int i = 0; i < r->guards.count; i++) {
        int index = lg_series_guard(series, i);
        assign(&w, first, r->guards.at[i], LG_SERIES_NEW_TERMS, index);
        assign(&w, second, lg_recurrence_term(r, r->guards.at[i]), LG_SERIES_NEW_TERMS, index);
    }
    lg_blocks blocks = {0};
    if (g->status == LG_OK && lg_blocks_arrange(&blocks, r->products.count, r->products.at)) {
        store_factors(&w, &blocks, pool);
        divide_work(&w);
    } else if (g->status == LG_OK) {
        lg_graph_no_memory(g);
    }
    free(blocks.series.at);
    free(blocks.convolutions.at);
    free(w.kept.slots);
}
