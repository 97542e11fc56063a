#include "native/native.h"

#include "native/cache.h"
#include "native/compiler.h"
#include "native/emit.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Measured with gcc 12. */
#define SECONDS_TO_START 0.025
#define SECONDS_PER_STATEMENT 1e-4

/* Longer code outgrows the processor's caches, and then runs little faster than the interpreter. */
enum { MAX_STATEMENTS = 100000 };

struct lg_native {
    void *library; /* null if every request is left to the interpreters */
    lg_kernel kernels[];
};

/* One call of lg_native_load. */
typedef struct order {
    int count;
    const lg_native_request *requests;
    const lg_observer *observer;
    const char *compiler;
    lg_text source;
    lg_digest key;
    lg_native *native;
} order;

/* Zero for a request that is left to the interpreter. */
static double statements_of(const lg_native_request *request)
{
    double size = lg_emit_size(lg_compiler_width(request->lanes > 0), request);
    return size > MAX_STATEMENTS ? 0 : request->pairing ? size / 2 : size;
}

double lg_native_cost(int count, const lg_native_request *requests)
{
    double seconds = SECONDS_TO_START;
    for (int k = 0; k < count; k++) {
        seconds += SECONDS_PER_STATEMENT * statements_of(&requests[k]);
    }
    return seconds;
}

/* The kernels of one library have one width. */
static int width_of(const order *o)
{
    bool lanes = true;
    for (int k = 0; k < o->count; k++) {
        lanes &= o->requests[k].lanes > 0;
    }
    return lg_compiler_width(lanes);
}

/* A half follows from its whole, so this stands for it in the key. */
static void describe_half(lg_text *text, const lg_native_request *request)
{
    const lg_pairing *p = request->pairing;
    lg_text_format(text, "half %d, form %d: %d %d %d %d %d %d %d\n", request->is_late,
                   LG_PAIRING_FORM, p->state, p->rate, p->spare, p->length, p->known, p->time,
                   p->unwanted);
}

/* Leaves the source empty if there is nothing to compile. False when out of memory. */
static bool write_source(order *o, bool overlaps)
{
    o->source.chars.count = 0;
    for (int k = 0; k < o->count; k++) {
        int lanes = o->requests[k].lanes;
        lg_kernel interpreter = lanes > 0 ? lg_lane_interpreter(lanes) : lg_program_run;
        o->native->kernels[k] = o->requests[k].pairing ? NULL : interpreter;
        if (statements_of(&o->requests[k]) > 0) {
            if (o->source.chars.count == 0) {
                lg_emit_preamble(&o->source, width_of(o));
            }
            if (o->requests[k].pairing && !overlaps) {
                describe_half(&o->source, &o->requests[k]);
            } else {
                lg_emit_kernel(&o->source, width_of(o), &o->requests[k], k, overlaps);
            }
        }
    }
    return !o->source.failed;
}

/* The key is that of the source in its plain order, which is quick to write. It covers the compiler
 * too, whose name stays out of the source. */
static bool find_key(order *o)
{
    if (!write_source(o, false)) {
        return false;
    }
    int length = o->source.chars.count;
    lg_compiler_describe(&o->source);
    o->key = XXH3_128bits(o->source.chars.at, (size_t)o->source.chars.count);
    o->source.chars.count = length;
    return !o->source.failed;
}

static int open_library(order *o, const char *path, lg_error *error)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        return LG_FAIL(error, LG_FAILED, "cannot load what the C compiler made: %s", dlerror());
    }
    for (int k = 0; k < o->count; k++) {
        if (statements_of(&o->requests[k]) == 0) {
            continue;
        }
        char name[32];
        (void)snprintf(name, sizeof name, "kernel_%d", k);
        void *symbol = dlsym(library, name);
        if (!symbol) {
            dlclose(library);
            return LG_FAIL(error, LG_FAILED, "what the C compiler made has no %s", name);
        }
        memcpy((void *)&o->native->kernels[k], (void *)&symbol, sizeof symbol);
    }
    o->native->library = library;
    return LG_OK;
}

static bool load_cached(order *o, const char *cache)
{
    lg_file_name entry;
    lg_error ignored;
    return lg_kernel_cache_entry(&entry, cache, o->key) &&
           lg_kernel_cache_check(entry.text, o->key) &&
           open_library(o, entry.text, &ignored) == LG_OK;
}

static bool save_source(const lg_text *source, const char *path)
{
    FILE *file = fopen(path, "w");
    if (!file) {
        return false;
    }
    size_t size = (size_t)source->chars.count;
    bool written = fwrite(source->chars.at, 1, size, file) == size;
    return fclose(file) == 0 && written;
}

/* LG_RETRY means that the folder may be at fault: it is full, or code cannot run from it. */
static int build_in(order *o, const char *workshop, const char *cache, lg_error *error)
{
    lg_file_name source, library, log;
    if (!lg_file_name_join(&source, workshop, "kernels.c") ||
        !lg_file_name_join(&log, workshop, "log") ||
        !lg_kernel_cache_entry(&library, workshop, o->key)) {
        return LG_FAIL(error, LG_RETRY, "cannot compile in a folder with so long a path");
    }
    if (!save_source(&o->source, source.text)) {
        return LG_FAIL(error, LG_RETRY, "cannot write %s: %s", source.text, strerror(errno));
    }
    lg_compilation job = {.compiler = o->compiler,
                          .source = source.text,
                          .library = library.text,
                          .log = log.text,
                          .seconds = lg_native_cost(o->count, o->requests),
                          .observer = o->observer,
                          .width = width_of(o)};
    LG_TRY(lg_compile(&job, error));
    if (open_library(o, library.text, error) != LG_OK) {
        return LG_RETRY;
    }
    if (!cache) {
        return LG_OK;
    }
    /* The library loads. The copy to run is the cache's, which may be another machine's: a file
     * that stayed mapped in the workshop would keep a network file system from removing that. */
    dlclose(o->native->library);
    o->native->library = NULL;
    lg_kernel_cache_store(cache, library.text, o->key);
    return load_cached(o, cache) ? LG_OK
                                 : LG_FAIL(error, LG_RETRY, "cannot keep a library in %s", cache);
}

static int build_under(order *o, const char *parent, bool is_cache, lg_error *error)
{
    lg_file_name workshop;
    if (!lg_workshop_open(&workshop, parent)) {
        return LG_FAIL(error, LG_RETRY, "cannot make a folder for the C compiler in %s: %s", parent,
                       strerror(errno));
    }
    int status = build_in(o, workshop.text, is_cache ? parent : NULL, error);
    lg_workshop_close(workshop.text);
    return status;
}

static int build_anywhere(order *o, lg_error *error)
{
    lg_file_name cache;
    const char *temporary = getenv("TMPDIR");
    int status = LG_RETRY;
    if (lg_kernel_cache_folder(&cache, true)) {
        status = build_under(o, cache.text, true, error);
    }
    if (status == LG_RETRY && temporary && temporary[0] == '/') {
        status = build_under(o, temporary, false, error);
    }
    if (status == LG_RETRY) {
        status = build_under(o, "/tmp", false, error);
    }
    return status == LG_RETRY ? LG_FAILED : status;
}

/* Tries each compiler until one makes a library that loads. The error is that of the first one
 * that is installed. */
static int build(order *o, lg_error *error)
{
    bool explained = false;
    for (int rank = 0; (o->compiler = lg_compiler_name(rank)); rank++) {
        lg_error cause;
        int status = build_anywhere(o, &cause);
        if (status == LG_OK) {
            return LG_OK;
        }
        if (status == LG_INTERRUPTED) {
            *error = cause;
            return status;
        }
        if (!explained) {
            *error = cause;
            explained = status != LG_INVALID;
        }
    }
    return LG_FAILED;
}

int lg_native_load(int count, const lg_native_request *requests, bool may_compile,
                   const lg_observer *observer, lg_native **native, lg_error *error)
{
    /* Until something is compiled there is no cache, and a short script need not pay for a key. */
    lg_file_name cache;
    bool has_cache = lg_kernel_cache_folder(&cache, false);
    if (!may_compile && !has_cache) {
        *native = NULL;
        return LG_OK;
    }
    order o = {.count = count, .requests = requests, .observer = observer};
    o.native = calloc(1, sizeof *o.native + (size_t)count * sizeof(lg_kernel));
    int status = o.native && find_key(&o) ? LG_OK : lg_no_memory(error);
    bool loaded = status == LG_OK &&
                  (o.source.chars.count == 0 || (has_cache && load_cached(&o, cache.text)));
    if (status == LG_OK && !loaded && may_compile) {
        status = write_source(&o, true) ? build(&o, error) : lg_no_memory(error);
        loaded = status == LG_OK;
    }
    lg_text_free(&o.source);
    *native = loaded ? o.native : NULL;
    if (!loaded) {
        free(o.native);
    }
    return status;
}

void lg_native_free(lg_native *native)
{
    if (native && native->library) {
        dlclose(native->library);
    }
    free(native);
}

lg_kernel lg_native_kernel(const lg_native *native, int request)
{
    return native->kernels[request];
}
