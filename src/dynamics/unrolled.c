#include "dynamics/unrolled.h"

#include "native/native.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Beyond this many, the programs that have gone unused for longest are dropped. */
enum { MOST_KEPT = 32 };
/* After each so many steps, machine code is considered. The cache is searched the first time. */
enum { REVIEW_STEPS = 256 };
/* The interpreter takes about this many steps in the time that the compiler needs for the same
 * code. Both times go with its length. */
enum { STEPS_WORTH_COMPILING = 12000 };

typedef struct entry {
    lg_unrolled unrolled; /* first */
    lg_doubles key;
    int references;
    atomic_llong steps; /* taken on the interpreter */
    long long reviewed; /* `steps` when machine code was last considered */
    lg_native *native;
    lg_kernel kernels[LG_UNROLLED_COUNT];
    atomic_bool has_native;
} entry;

struct lg_unrolled_store {
    pthread_mutex_t lock;     /* of the list and the references */
    LG_LIST(entry *) entries; /* the latest to be acquired is last */
    atomic_bool review_due;
    bool compiler_failed;
};

lg_unrolled_store *lg_unrolled_store_new(void)
{
    lg_unrolled_store *store = calloc(1, sizeof *store);
    if (store && pthread_mutex_init(&store->lock, NULL) != 0) {
        free(store);
        return NULL;
    }
    return store;
}

static void free_entry(entry *e)
{
    for (int id = 0; id < LG_UNROLLED_COUNT; id++) {
        lg_program_free(e->unrolled.programs[id]);
    }
    lg_graph_release(&e->unrolled.graph);
    lg_native_free(e->native);
    free(e->key.at);
    free(e);
}

void lg_unrolled_store_free(lg_unrolled_store *store)
{
    if (store) {
        for (int k = 0; k < store->entries.count; k++) {
            free_entry(store->entries.at[k]);
        }
        free((void *)store->entries.at);
        pthread_mutex_destroy(&store->lock);
        free(store);
    }
}

static bool has_key(const entry *e, const lg_doubles *key)
{
    return e->key.count == key->count &&
           memcmp((void *)e->key.at, (void *)key->at, (size_t)key->count * sizeof(double)) == 0;
}

static entry *take_out(lg_unrolled_store *store, int k)
{
    entry **at = store->entries.at + k, *e = *at;
    memmove((void *)at, (void *)(at + 1), (size_t)(--store->entries.count - k) * sizeof *at);
    return e;
}

static int build_entry(const lg_doubles *key, lg_unrolled_builder build, void *context,
                       entry **built, lg_error *error)
{
    entry *e = calloc(1, sizeof *e);
    LG_NEED_MEMORY(error, e);
    bool room = lg_graph_init(&e->unrolled.graph) == LG_OK && LG_RESERVE(e->key, key->count);
    if (room) {
        e->key.count = key->count;
        memcpy(e->key.at, key->at, (size_t)key->count * sizeof(double));
        build(context, &e->unrolled);
    }
    int status = room ? lg_graph_check(&e->unrolled.graph, error) : lg_no_memory(error);
    if (status != LG_OK) {
        free_entry(e);
        return status;
    }
    if (e->unrolled.graph.functions.count == 0) { /* else the programs point to its functions */
        lg_graph_release(&e->unrolled.graph);
    }
    *built = e;
    return LG_OK;
}

static int find_or_build(lg_unrolled_store *store, const lg_doubles *key, lg_unrolled_builder build,
                         void *context, entry **found, lg_error *error)
{
    LG_NEED_MEMORY(error, LG_RESERVE(store->entries, store->entries.count + 1));
    for (int k = store->entries.count - 1; k >= 0 && !*found; k--) {
        *found = has_key(store->entries.at[k], key) ? take_out(store, k) : NULL;
    }
    LG_TRY(*found ? LG_OK : build_entry(key, build, context, found, error));
    (*found)->references++;
    store->entries.at[store->entries.count++] = *found;
    for (int k = 0; k < store->entries.count && store->entries.count > MOST_KEPT; k++) {
        if (store->entries.at[k]->references == 0) {
            free_entry(take_out(store, k--));
        }
    }
    return LG_OK;
}

int lg_unrolled_acquire(lg_unrolled_store *store, const lg_doubles *key, lg_unrolled_builder build,
                        void *context, lg_unrolled **held, lg_error *error)
{
    if (*held && has_key((entry *)*held, key)) {
        return LG_OK;
    }
    entry *found = NULL;
    lg_unrolled_release(store, *held);
    pthread_mutex_lock(&store->lock);
    int status = find_or_build(store, key, build, context, &found, error);
    pthread_mutex_unlock(&store->lock);
    *held = (lg_unrolled *)found;
    return status;
}

void lg_unrolled_release(lg_unrolled_store *store, lg_unrolled *unrolled)
{
    if (unrolled) {
        pthread_mutex_lock(&store->lock);
        ((entry *)unrolled)->references--;
        pthread_mutex_unlock(&store->lock);
    }
}

void lg_unrolled_use_native(lg_unrolled_store *store, lg_unrolled *unrolled,
                            lg_kernel kernels[LG_UNROLLED_COUNT])
{
    entry *e = (entry *)unrolled;
    if (atomic_load(&e->has_native)) {
        memcpy((void *)kernels, (void *)e->kernels, sizeof e->kernels);
    } else if ((atomic_fetch_add(&e->steps, 1) + 1) % REVIEW_STEPS == 0) {
        atomic_store(&store->review_due, true);
    }
}

/* A reference to an entry that has taken REVIEW_STEPS since its last review, or null. */
static entry *next_to_review(lg_unrolled_store *store)
{
    entry *found = NULL;
    pthread_mutex_lock(&store->lock);
    for (int k = 0; k < store->entries.count && !found; k++) {
        entry *e = store->entries.at[k];
        if (!e->native && atomic_load(&e->steps) / REVIEW_STEPS > e->reviewed / REVIEW_STEPS) {
            found = e;
            e->references++;
        }
    }
    pthread_mutex_unlock(&store->lock);
    return found;
}

static int review(entry *e, bool may_compile, bool eager, const lg_observer *observer,
                  lg_error *error)
{
    bool is_first = e->reviewed == 0;
    e->reviewed = atomic_load(&e->steps);
    may_compile &= eager || e->reviewed >= STEPS_WORTH_COMPILING;
    if (!is_first && !may_compile) {
        return LG_OK;
    }
    lg_native_request requests[LG_UNROLLED_COUNT];
    int count = 0;
    for (int id = 0; id < LG_UNROLLED_COUNT; id++) {
        requests[count] = (lg_native_request){e->unrolled.programs[id], .lanes = 0};
        count += e->unrolled.programs[id] != NULL;
    }
    LG_TRY(lg_native_load(count, requests, may_compile, observer, &e->native, error));
    for (int id = 0, request = 0; id < LG_UNROLLED_COUNT && e->native; id++) {
        e->kernels[id] = e->unrolled.programs[id] ? lg_native_kernel(e->native, request++) : NULL;
    }
    atomic_store(&e->has_native, e->native != NULL);
    return LG_OK;
}

int lg_unrolled_compile(lg_unrolled_store *store, bool eager, const lg_observer *observer,
                        lg_error *error)
{
    if (!atomic_load(&store->review_due)) {
        return LG_OK;
    }
    atomic_store(&store->review_due, false);
    for (entry *e; (e = next_to_review(store));) {
        lg_error cause;
        int status = review(e, !store->compiler_failed, eager, observer, &cause);
        lg_unrolled_release(store, &e->unrolled);
        if (status == LG_INTERRUPTED) {
            *error = cause;
            return status;
        }
        store->compiler_failed |= status != LG_OK;
    }
    return LG_OK;
}
