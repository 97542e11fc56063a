/* Programs as machine code: written as C, built by the system's compiler, cached and loaded. */
#pragma once

#include "kernel/pairing.h"

typedef struct lg_native lg_native;

typedef struct lg_native_request {
    const lg_program *program;
    int lanes; /* their number, or 0 for one motion */
    /* For one half of the program, or else null. The whole must be among the requests too. */
    const lg_pairing *pairing;
    bool is_late;
} lg_native_request;

/* About how many seconds the compiler would take. */
double lg_native_cost(int count, const lg_native_request *requests);

/* Loads one library for all the requests, from the cache or else, if `may_compile`, from the
 * compiler. With neither, it returns LG_OK and *native is null. It polls the observer, which may be
 * null, while the compiler works. */
int lg_native_load(int count, const lg_native_request *requests, bool may_compile,
                   const lg_observer *observer, lg_native **native, lg_error *error);
void lg_native_free(lg_native *native);

/* Valid while `native` lives, for the program of that request. For a program too long to gain
 * from compiling, it is the interpreter, or null for a half. */
lg_kernel lg_native_kernel(const lg_native *native, int request);
