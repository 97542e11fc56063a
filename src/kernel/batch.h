/* The inside of a program: batches of like terms. */
#pragma once

#include "kernel/program.h"
#include "kernel/schedule.h"

/* What native code reads of a program. Generated C holds this same text.
 *
 * Term i of a batch finds its constant k at constants[k], unless that differs between the terms:
 * then it is varying[list * count + i]. Its column c is at starts[c] + stride * i in the column's
 * bank, or, with no constant stride, at starts[c] + offsets[list * count + i]. */
#define LG_NATIVE_INTERFACE                                                                        \
    struct lg_batch_data {                                                                         \
        long count;                                                                                \
        const double *constants;                                                                   \
        const double *varying;                                                                     \
        const int *starts;                                                                         \
        const int *offsets;                                                                        \
        const struct lg_function *const *functions;                                                \
    };                                                                                             \
    struct lg_program_data {                                                                       \
        const struct lg_batch_data *batches;                                                       \
        void (*sincos)(int, double *);                                                             \
        double (*elementary)(int, double, double);                                                 \
        double (*call)(const struct lg_function *, const double *);                                \
    };

LG_NATIVE_INTERFACE

typedef struct lg_batch_data lg_batch_data;

/* One input or output, over all the terms of a batch. */
typedef struct lg_column {
    int bank;
    lg_store store;
    int stride;
    int list;   /* in `offsets`, or LG_NONE */
    int anchor; /* the first column that moves in step with this one and close by; maybe itself */
    bool alone; /* no other store of the batch goes where one of this column does */
} lg_column;

/* Stores take effect in the order of the terms, and within a term in the order of its outputs. */
typedef struct lg_batch {
    lg_code code;
    lg_schedule *schedule;
    lg_column *columns; /* the inputs, then the outputs */
    int *varying_lists; /* by constant: its list in `varying`, or LG_NONE */
    /* Until the program is finished: */
    int count;
    lg_ints indices;      /* by term, then by column */
    lg_doubles constants; /* by term, then by constant */
} lg_batch;

struct lg_program {
    struct lg_program_data data; /* first, for native code */
    LG_LIST(lg_batch) batches;
    lg_pool pool;
    size_t scratch, bytes;
    struct lg_batch_builder *builder; /* until it is finished */
};

static inline int lg_batch_column_count(const lg_batch *batch)
{
    return batch->code.input_count + batch->code.outputs.count;
}

static inline long lg_batch_index(const lg_column *column, const lg_batch_data *data, int c,
                                  long term)
{
    if (column->list == LG_NONE) {
        return data->starts[c] + column->stride * term;
    }
    return data->starts[c] + data->offsets[column->list * data->count + term];
}

static inline double lg_batch_constant(const lg_batch *batch, const lg_batch_data *data, int k,
                                       long term)
{
    int list = batch->varying_lists[k];
    return list == LG_NONE ? data->constants[k] : data->varying[list * data->count + term];
}

/* Turns the batch's rows of indices and constants into columns, which live in the pool. False when
 * out of memory. */
bool lg_batch_pack(lg_batch *batch, lg_batch_data *data, lg_pool *pool);
