/* A long call into a library that cannot be interrupted, made in a child process that can. */
#pragma once

#include "model/model.h"

typedef struct lg_region {
    void *at;
    size_t bytes;
} lg_region;

/* As work(context), where all that the caller needs of it is what it writes to `results`. Meanwhile
 * the model's observer is polled. Failures go to the model's error. */
int lg_run_apart(lg_model *model, void (*work)(void *context), void *context, int count,
                 const lg_region *results);
