/* Building a program: each term joins the batch that has its code, banks and kinds of store. */
#include "kernel/batch.h"
#include "kernel/elementary.h"
#include "kernel/merge.h"

#include "base/map.h"

#include <stdlib.h>
#include <xxhash.h>

typedef struct lg_batch_builder {
    lg_lowering lowering;
    lg_ints values;             /* of the term in hand: its outputs' expressions, */
    LG_LIST(lg_column) columns; /* its columns, */
    lg_ints indices;            /* and its index in each */
    lg_map batches;             /* by a hash of their code; one that collides takes the next key */
    bool failed;
} lg_batch_builder;

static double call_function(const lg_function *function, const double *arguments)
{
    return function->evaluate(function->data, arguments);
}

lg_program *lg_program_new(void)
{
    lg_program *program = calloc(1, sizeof *program);
    lg_batch_builder *builder = calloc(1, sizeof *builder);
    if (!program || !builder) {
        free(program);
        free(builder);
        return NULL;
    }
    program->builder = builder;
    program->data = (struct lg_program_data){NULL, lg_sincos, lg_elementary, call_function};
    return program;
}

static void free_builder(lg_batch_builder *builder)
{
    if (builder) {
        lg_lowering_free(&builder->lowering);
        free(builder->values.at);
        free(builder->columns.at);
        free(builder->indices.at);
        free(builder->batches.slots);
        free(builder);
    }
}

static void drop_batches(lg_program *program)
{
    for (int b = 0; b < program->batches.count; b++) {
        free(program->batches.at[b].schedule);
        free(program->batches.at[b].indices.at);
        free(program->batches.at[b].constants.at);
    }
    program->batches.count = 0;
}

void lg_program_free(lg_program *program)
{
    if (program) {
        drop_batches(program);
        free(program->batches.at);
        free_builder(program->builder);
        lg_pool_clear(&program->pool);
        free(program);
    }
}

static uint64_t hash_term(const lg_batch_builder *builder)
{
    const lg_code *code = &builder->lowering.code;
    uint64_t hash = XXH3_64bits(code->outputs.at, code->outputs.count * sizeof(int));
    hash = XXH3_64bits_withSeed(code->steps.at, code->steps.count * sizeof *code->steps.at, hash);
    hash = XXH3_64bits_withSeed((const void *)code->functions.at,
                                code->functions.count * sizeof(void *), hash);
    for (int c = 0; c < builder->columns.count; c++) {
        hash = hash * 31 + 2U * builder->columns.at[c].bank + builder->columns.at[c].store;
    }
    return hash;
}

static bool term_fits(const lg_batch_builder *builder, const lg_batch *batch)
{
    if (!lg_code_equal(&builder->lowering.code, &batch->code)) {
        return false;
    }
    for (int c = 0; c < builder->columns.count; c++) {
        const lg_column *column = &builder->columns.at[c];
        if (column->bank != batch->columns[c].bank || column->store != batch->columns[c].store) {
            return false;
        }
    }
    return true;
}

/* The batch for the term in hand, new if need be. Null when out of memory. */
static lg_batch *find_batch(lg_program *program)
{
    lg_batch_builder *builder = program->builder;
    uint64_t key = hash_term(builder);
    int *index = lg_map_entry(&builder->batches, key);
    for (; index && *index >= 0; index = lg_map_entry(&builder->batches, ++key)) {
        if (term_fits(builder, &program->batches.at[*index])) {
            return &program->batches.at[*index];
        }
    }
    lg_batch batch = {.code = lg_code_copy(&builder->lowering.code, &program->pool)};
    batch.columns = lg_pool_copy(&program->pool, builder->columns.at,
                                 (size_t)builder->columns.count, sizeof(lg_column));
    if (!index || program->pool.failed || !LG_PUSH(program->batches, batch)) {
        return NULL;
    }
    *index = program->batches.count - 1;
    return &program->batches.at[*index];
}

static bool add_column(lg_batch_builder *builder, lg_place place, lg_store store)
{
    return LG_PUSH(builder->columns, (lg_column){.bank = lg_place_bank(place), .store = store}) &&
           LG_PUSH(builder->indices, lg_place_index(place));
}

static bool add_row(lg_batch *batch, const lg_ints *indices, const lg_doubles *constants)
{
    if (!LG_RESERVE(batch->indices, (long long)batch->indices.count + indices->count) ||
        !LG_RESERVE(batch->constants, (long long)batch->constants.count + constants->count)) {
        return false;
    }
    for (int c = 0; c < indices->count; c++) {
        batch->indices.at[batch->indices.count++] = indices->at[c];
    }
    for (int k = 0; k < constants->count; k++) {
        batch->constants.at[batch->constants.count++] = constants->at[k];
    }
    batch->count++;
    return true;
}

static bool add_term(lg_program *program, lg_graph *graph, int count, const lg_statement *outputs,
                     lg_locator locate, void *context)
{
    lg_batch_builder *builder = program->builder;
    lg_lowering *lowering = &builder->lowering;
    if (!LG_RESERVE(builder->values, count)) {
        return false;
    }
    for (int k = 0; k < count; k++) {
        builder->values.at[k] = outputs[k].value;
    }
    bool added = lg_lower(lowering, graph, count, builder->values.at);
    builder->columns.count = builder->indices.count = 0;
    for (int k = 0; added && k < lowering->inputs.count; k++) {
        added =
            add_column(builder, locate(context, graph, lowering->inputs.at[k]), LG_STORE_ASSIGN);
    }
    for (int k = 0; added && k < count; k++) {
        added = add_column(builder, outputs[k].place, outputs[k].store);
    }
    lg_batch *batch = added ? find_batch(program) : NULL;
    return batch && add_row(batch, &builder->indices, &lowering->constants);
}

void lg_program_add(lg_program *program, lg_graph *graph, int count, const lg_statement *outputs,
                    lg_locator locate, void *context)
{
    lg_batch_builder *builder = program->builder;
    if (count > 0 &&
        (builder->failed || !add_term(program, graph, count, outputs, locate, context))) {
        builder->failed = true;
        lg_graph_no_memory(graph);
    }
}

static lg_schedule *schedule_merged(const lg_code *code)
{
    lg_pool pool = {0};
    lg_code merged;
    lg_schedule *schedule = lg_code_merge(code, &pool, &merged) ? lg_schedule_new(&merged) : NULL;
    lg_pool_clear(&pool);
    return schedule;
}

static bool finish_batches(lg_program *program)
{
    lg_batch_data *data = LG_TAKE(&program->pool, lg_batch_data, program->batches.count);
    program->data.batches = data;
    for (int b = 0; data && b < program->batches.count; b++) {
        lg_batch *batch = &program->batches.at[b];
        const lg_code *code = &batch->code;
        batch->schedule = schedule_merged(code);
        if (!batch->schedule || !lg_batch_pack(batch, &data[b], &program->pool)) {
            return false;
        }
        size_t scratch = (size_t)code->steps.count * (batch->count > 1 ? LG_LANES : 1);
        program->scratch = scratch > program->scratch ? scratch : program->scratch;
        program->bytes += sizeof *batch + batch->schedule->bytes;
    }
    return data != NULL;
}

void lg_program_finish(lg_program *program, lg_graph *graph)
{
    if (!program->builder) {
        return;
    }
    bool failed = program->builder->failed;
    free_builder(program->builder);
    program->builder = NULL;
    if (failed || !finish_batches(program)) {
        drop_batches(program);
        lg_graph_no_memory(graph);
    }
}

size_t lg_program_scratch(const lg_program *program)
{
    return program->scratch;
}

size_t lg_program_bytes(const lg_program *program)
{
    return sizeof *program + program->bytes + program->pool.bytes;
}

const lg_function *lg_program_foreign_function(const lg_program *program)
{
    for (int b = 0; program && b < program->batches.count; b++) {
        const lg_code *code = &program->batches.at[b].code;
        for (int k = 0; k < code->functions.count; k++) {
            if (code->functions.at[k]->is_foreign) {
                return code->functions.at[k];
            }
        }
    }
    return NULL;
}
