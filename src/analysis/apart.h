/* A long call into a library that cannot be interrupted, made in a child process that can. */
#pragma once

#include "model/model.h"

typedef struct lg_region {
    void *at;
    size_t bytes;
} lg_region;

/* As work(context), where all that the caller needs of it is what it writes to `results`. Meanwhile
 * the model's observer is polled. With no observer, or unless it `is_long`, the work is done in
 * this process. Failures go to the model's error. */
int lg_run_apart(lg_model *model, bool is_long, void (*work)(void *context), void *context,
                 int count, const lg_region *results);
