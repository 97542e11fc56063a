/* Running a program without a compiler: load a batch's registers, run its schedule, and store. */
#include "kernel/batch.h"
#include "kernel/processor.h"

#include <string.h>

LG_INLINE void store(lg_store kind, double *home, double value)
{
    *home = kind == LG_STORE_ADD ? *home + value : value;
}

static void run_only_term(const lg_batch *batch, const lg_batch_data *data, double *const *banks,
                          double *r)
{
    const lg_schedule *schedule = batch->schedule;
    const lg_column *column = batch->columns;
    const int *index = data->starts;
    for (int k = 0; k < schedule->input_count; k++, column++, index++) {
        r[k] = banks[column->bank][*index];
    }
    memcpy(r + schedule->input_count, data->constants, schedule->constant_count * sizeof *r);
    lg_schedule_run(schedule, r);
    for (int k = 0; k < schedule->output_count; k++, column++, index++) {
        store(column->store, banks[column->bank] + *index, r[schedule->outputs[k]]);
    }
}

/* Lane l takes term first + l. */
LG_INLINE void load_block(const lg_batch *batch, const lg_batch_data *data, double *const *banks,
                          long first, int count, double *r)
{
    for (int c = 0; c < batch->code.input_count; c++, r += LG_LANES) {
        const lg_column *column = &batch->columns[c];
        const double *bank = banks[column->bank] + data->starts[c];
        if (column->list == LG_NONE) {
#pragma GCC unroll 8
            for (int l = 0; l < count; l++) {
                r[l] = bank[column->stride * (first + l)];
            }
        } else {
#pragma GCC unroll 8
            for (int l = 0; l < count; l++) {
                r[l] = bank[data->offsets[column->list * data->count + first + l]];
            }
        }
    }
    for (int k = 0; k < batch->code.constant_count; k++, r += LG_LANES) {
        if (first == 0 || batch->varying_lists[k] != LG_NONE) {
            for (int l = 0; l < count; l++) {
                r[l] = lg_batch_constant(batch, data, k, first + l);
            }
        }
    }
}

LG_INLINE void store_block(const lg_batch *batch, const lg_batch_data *data, double *const *banks,
                           long first, int count, const double *r)
{
    int inputs = batch->code.input_count, begin = lg_batch_column_count(batch), end = 0;
    const int *outputs = batch->schedule->outputs;
    for (int c = inputs; c < lg_batch_column_count(batch); c++) {
        const lg_column *column = &batch->columns[c];
        if (!column->alone) {
            begin = c < begin ? c : begin;
            end = c + 1;
            continue;
        }
        double *home = banks[column->bank] + lg_batch_index(column, data, c, first);
        const double *values = r + (size_t)outputs[c - inputs] * LG_LANES;
#pragma GCC unroll 8
        for (long l = 0; l < count; l++) {
            store(column->store, home + column->stride * l, values[l]);
        }
    }
    for (int l = 0; l < count; l++) {
        for (int c = begin; c < end; c++) {
            const lg_column *column = &batch->columns[c];
            if (!column->alone) {
                store(column->store,
                      banks[column->bank] + lg_batch_index(column, data, c, first + l),
                      r[(size_t)outputs[c - inputs] * LG_LANES + l]);
            }
        }
    }
}

/* Runs LG_LANES terms at a time. Lanes to spare repeat an earlier term, and are not stored. */
static void run_blocks(const lg_batch *batch, const lg_batch_data *data, double *const *banks,
                       double *r)
{
    long first = 0;
    for (; first + LG_LANES <= data->count; first += LG_LANES) {
        load_block(batch, data, banks, first, LG_LANES, r);
        lg_schedule_run_lanes(batch->schedule, r);
        store_block(batch, data, banks, first, LG_LANES, r);
    }
    int count = (int)(data->count - first);
    if (count == 0) {
        return;
    }
    load_block(batch, data, banks, first, count, r);
    size_t leaves = (size_t)batch->code.input_count + batch->code.constant_count;
    for (size_t k = 0; first == 0 && k < leaves; k++) {
        for (int l = count; l < LG_LANES; l++) {
            r[k * LG_LANES + l] = r[k * LG_LANES];
        }
    }
    lg_schedule_run_lanes(batch->schedule, r);
    store_block(batch, data, banks, first, count, r);
}

void lg_program_run(const lg_program *program, double *const *banks, double *scratch)
{
    for (int b = 0; b < program->batches.count; b++) {
        const lg_batch_data *data = &program->data.batches[b];
        if (data->count == 1) {
            run_only_term(&program->batches.at[b], data, banks, scratch);
        } else {
            run_blocks(&program->batches.at[b], data, banks, scratch);
        }
    }
}

LG_INLINE void run_term_in_lanes(int width, const lg_batch *batch, const lg_batch_data *data,
                                 double *const *banks, long term, double *r)
{
    const lg_schedule *schedule = batch->schedule;
    double *leaf = r;
    int c = 0;
    for (; c < schedule->input_count; c++, leaf += width) {
        const lg_column *column = &batch->columns[c];
        memcpy(leaf, banks[column->bank] + lg_batch_index(column, data, c, term) * width,
               width * sizeof *leaf);
    }
    for (int k = 0; k < schedule->constant_count; k++, leaf += width) {
        double value = lg_batch_constant(batch, data, k, term);
        for (int l = 0; l < width; l++) {
            leaf[l] = value;
        }
    }
    if (width == LG_LANES) {
        lg_schedule_run_lanes(schedule, r);
    } else {
        lg_schedule_run_wide(schedule, width, r);
    }
    for (int k = 0; k < schedule->output_count; k++, c++) {
        const lg_column *column = &batch->columns[c];
        double *home = banks[column->bank] + lg_batch_index(column, data, c, term) * width;
        for (int l = 0; l < width; l++) {
            store(column->store, home + l, r[(size_t)schedule->outputs[k] * width + l]);
        }
    }
}

LG_INLINE void run_in_lanes(int width, const lg_program *program, double *const *banks,
                            double *scratch)
{
    for (int b = 0; b < program->batches.count; b++) {
        const lg_batch_data *data = &program->data.batches[b];
        for (long term = 0; term < data->count; term++) {
            run_term_in_lanes(width, &program->batches.at[b], data, banks, term, scratch);
        }
    }
}

static void run_lanes(const lg_program *program, double *const *banks, double *scratch)
{
    run_in_lanes(LG_LANES, program, banks, scratch);
}

static void run_most_lanes(const lg_program *program, double *const *banks, double *scratch)
{
    run_in_lanes(LG_MOST_LANES, program, banks, scratch);
}

lg_kernel lg_lane_interpreter(int width)
{
    return width == LG_LANES ? run_lanes : run_most_lanes;
}
