/* The threads of a sweep. Each takes the next member whenever one of its lanes is free. The calling
 * thread works too, and it alone polls the observer, gives warnings and compiles. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for sched_getaffinity */
#include "sweep/integrals.h"

#include "base/clock.h"
#include "linear/vector.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* The clock is read after about this many attempts on an entry of y. A round of the lanes counts as
 * 30 besides. Where a step may take any time, as with contacts, it is read after every round. */
enum { WORK_BETWEEN_CLOCKS = 2000 };

typedef struct worker {
    lg_lanes lanes; /* its alignment also keeps the threads' cache lines apart */
    lg_job *job;
    pthread_t thread;
    int width; /* how many lanes it fills */
    bool is_native, has_lane_native;
    bool has_free_lane; /* for which a member is waiting */
    lg_lane_integrals integrals;
    lg_sweep_member members[LG_MOST_LANES];
} worker;

/* What the calling thread keeps for itself. */
typedef struct overseer {
    lg_job *job;
    int threads;
    double began, last_poll;
    double lane_cost; /* of compiling the lanes' kernel */
    bool lanes_failed;
} overseer;

void lg_job_halt(lg_job *job, int status, const char *message)
{
    pthread_mutex_lock(&job->lock);
    if (!atomic_exchange(&job->halted, true)) {
        job->status = LG_FAIL(&job->error, status, "%s", message);
    }
    pthread_mutex_unlock(&job->lock);
}

void lg_job_warn(lg_job *job, const char *message)
{
    pthread_mutex_lock(&job->lock);
    int i = 0;
    while (i < job->warning_count && strcmp(job->warnings[i].message, message) != 0) {
        i++;
    }
    if (i == job->warning_count && i < LG_MOST_WARNINGS) {
        lg_error_format(&job->warnings[job->warning_count++], "%s", message);
    }
    pthread_mutex_unlock(&job->lock);
}

static void give_warnings(lg_job *job)
{
    pthread_mutex_lock(&job->lock);
    int count = job->warning_count;
    pthread_mutex_unlock(&job->lock);
    for (; job->warnings_given < count; job->warnings_given++) {
        lg_model_warn(job->setup.model, "%s", job->warnings[job->warnings_given].message);
    }
}

static int load_lane_kernel(overseer *o, bool may_compile)
{
    lg_job *job = o->job;
    lg_model *model = job->setup.model;
    const lg_program *programs[LG_MOST_LANE_PROGRAMS];
    lg_native_request requests[LG_MOST_LANE_PROGRAMS];
    int count = lg_lanes_programs(&job->setup, job->lane_method, programs);
    for (int k = 0; k < count; k++) {
        requests[k] = (lg_native_request){programs[k], .lanes = job->lane_width};
    }
    lg_error error;
    o->lane_cost = lg_native_cost(count, requests);
    int status =
        lg_native_load(count, requests, may_compile, &model->observer, &job->lane_native, &error);
    atomic_store(&job->has_lane_native, job->lane_native != NULL);
    o->lanes_failed = status != LG_OK;
    if (status == LG_INTERRUPTED) {
        model->error = error;
        return status;
    }
    return LG_OK; /* the members can do without */
}

static bool lacks_lane_kernel(const overseer *o)
{
    const lg_job *job = o->job;
    return job->lane_method && !job->lane_native && !o->lanes_failed;
}

/* Loads machine code from the cache, and if `pays`, compiles what is not there. */
static int load_native(overseer *o, bool pays)
{
    lg_job *job = o->job;
    lg_plan *plan = job->setup.plan;
    if (job->setup.native == LG_NATIVE_NEVER) {
        return LG_OK;
    }
    plan->interpreted = pays ? lg_larger(plan->compile_cost, plan->interpreted) : plan->interpreted;
    LG_TRY(job->derivatives ? lg_derivatives_compile(job->derivatives, 0) : LG_OK);
    LG_TRY(lg_plan_compile(plan, job->setup.native));
    atomic_store(&job->has_native, plan->native != NULL);
    return lacks_lane_kernel(o) && plan->native ? load_lane_kernel(o, pays) : LG_OK;
}

/* Compiles once the time spent so far, or the time that is left, is what that will cost. */
static int consider_compiling(overseer *o, double now, double fraction)
{
    lg_plan *plan = o->job->setup.plan;
    LG_TRY(lg_plan_compile_lasting(plan, o->job->setup.native));
    if (o->job->derivatives) {
        LG_TRY(lg_derivatives_compile(o->job->derivatives, now - o->last_poll));
        atomic_store(&o->job->has_native, plan->native && o->job->setup.native != LG_NATIVE_NEVER);
    }
    if (plan->compiler_failed || (plan->native && !lacks_lane_kernel(o))) {
        return LG_OK;
    }
    plan->interpreted += now - o->last_poll;
    double left = fraction > 0 ? (now - o->began) * (1 / fraction - 1) : 0;
    double lane_cost = o->lane_cost > 0 || !o->job->lane_method ? o->lane_cost : plan->compile_cost;
    double cost = plan->native ? lane_cost : plan->compile_cost + lane_cost;
    bool pays = left >= cost || plan->interpreted >= plan->compile_cost + lane_cost;
    return pays ? load_native(o, true) : LG_OK;
}

/* The other threads are taken to be as far into their members as this one. */
static double fraction_done(const overseer *o, const worker *own)
{
    const lg_job *job = o->job;
    double begun = 0, finished = atomic_load(&job->finished);
    for (int l = 0; l < own->width; l++) {
        const lg_motion *motion = own->lanes.motions[l];
        double start = job->setup.start_time, end = motion ? motion->progress.end : start;
        begun += end != start ? (lg_lanes_time(&own->lanes, l) - start) / (end - start) : 0;
    }
    return lg_smaller((finished + begun * o->threads) / job->table->row_count, 1);
}

static void oversee(overseer *o, const worker *own)
{
    lg_job *job = o->job;
    lg_model *model = job->setup.model;
    double now = lg_seconds();
    if (now < o->last_poll + LG_POLL_SECONDS || atomic_load(&job->halted)) {
        return;
    }
    double fraction = fraction_done(o, own);
    give_warnings(job);
    int status = consider_compiling(o, now, fraction);
    if (status != LG_OK) {
        lg_job_halt(job, status, model->error.message);
    } else if (model->observer.poll && model->observer.poll(model->observer.context, fraction)) {
        lg_job_halt(job, LG_INTERRUPTED, "interrupted");
    }
    o->last_poll = lg_seconds();
}

/* Interpreted lanes beat the interpreter, but not machine code. */
static void adopt_native(worker *w)
{
    lg_job *job = w->job;
    if (!w->is_native && atomic_load(&job->has_native)) {
        w->is_native = true;
        lg_lanes_use_native(&w->lanes, NULL);
        for (int l = 0; l < w->width; l++) {
            if (w->members[l].gathered) {
                lg_motion_use_native(&w->members[l].motion);
            }
        }
    }
    if (w->is_native && !w->has_lane_native && atomic_load(&job->has_lane_native)) {
        w->has_lane_native = true;
        lg_lanes_use_native(&w->lanes, job->lane_native);
    }
}

/* The first row of a line that no lane has taken, or the number of rows. */
static int take_line(lg_job *job)
{
    long long row = atomic_fetch_add(&job->next_row, job->table->line);
    return row < job->table->row_count ? (int)row : job->table->row_count;
}

/* Ends the members that are over, and gives each free lane one try at a new one. False once there
 * is nothing left to do. */
static bool refill(worker *w)
{
    lg_job *job = w->job;
    lg_lanes *lanes = &w->lanes;
    int rows = job->table->row_count;
    bool busy = w->has_free_lane = false;
    for (int l = 0; l < w->width; l++) {
        lg_sweep_member *member = &w->members[l];
        if (lanes->motions[l] && lg_lanes_has_ended(lanes, l)) {
            lg_lanes_free(lanes, l);
            lg_member_end(member, lanes->status[l]);
        }
        if (!lanes->motions[l] && (member->rows_left > 0 || atomic_load(&job->next_row) < rows) &&
            !atomic_load(&job->halted)) {
            int row = member->rows_left > 0 ? member->row + 1 : take_line(job);
            if (row < rows && lg_member_begin(member, row)) {
                lg_lanes_enter(lanes, l, &member->motion);
            }
            w->has_free_lane |= !lanes->motions[l];
        }
        busy |= lanes->motions[l] != NULL;
    }
    return busy || w->has_free_lane;
}

/* `o` is null except on the calling thread. */
static void work(worker *w, overseer *o)
{
    lg_job *job = w->job;
    const lg_plan *plan = job->setup.plan;
    bool is_plain = !plan->contacts && plan->event_count == 0 && !job->setup.assembly &&
                    lg_measures_suit_lanes(job);
    int rounds = is_plain ? 1 + WORK_BETWEEN_CLOCKS / (w->width * plan->system->length + 30) : 1;
    if (!lg_lane_integrals_init(&w->integrals, job, w->members) ||
        !lg_lanes_init(&w->lanes, &job->setup, job->lane_method, job->lane_width,
                       lg_lane_integrals_listener(&w->integrals))) {
        lg_job_halt(job, LG_NO_MEMORY, "out of memory");
    }
    for (int left = 0; !atomic_load(&job->halted) && refill(w);) {
        if (left <= 0) {
            left = rounds;
            adopt_native(w);
            if (o) {
                oversee(o, w);
            }
        }
        for (bool ended = false; !ended && left > 0; left--) {
            ended = lg_lanes_advance(&w->lanes) || w->has_free_lane;
        }
    }
}

static void *work_apart(void *self)
{
    worker *w = self;
    work(w, NULL);
    pthread_mutex_lock(&w->job->lock);
    w->job->working--;
    pthread_cond_signal(&w->job->retired);
    pthread_mutex_unlock(&w->job->lock);
    return NULL;
}

/* Returns how many threads there then are. The new ones leave all signals to the host's. */
static int start_threads(lg_job *job, worker *workers, int wanted)
{
    enum { STACK_BYTES = 8 << 20 }; /* as glibc gives; musl gives 128 kB, and macOS 512 kB */
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) {
        return 1;
    }
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_mutex_lock(&job->lock);
    int count = 1;
    while (count < wanted &&
           pthread_create(&workers[count].thread, &attributes, work_apart, &workers[count]) == 0) {
        count++;
    }
    job->working = count - 1;
    pthread_mutex_unlock(&job->lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return count;
}

/* Waits a little. True once the other threads have all ended. */
static bool await_threads(lg_job *job)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += (long)(LG_POLL_SECONDS * 1e9);
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_mutex_lock(&job->lock);
    if (job->working > 0) {
        pthread_cond_timedwait(&job->retired, &job->lock, &until);
    }
    bool ended = job->working == 0;
    pthread_mutex_unlock(&job->lock);
    return ended;
}

static int count_processors(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        return CPU_COUNT(&allowed);
    }
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (int)online : 1;
}

static int run_workers(overseer *o, worker *workers)
{
    lg_job *job = o->job;
    lg_sweep_info *info = &job->table->info;
    o->began = o->last_poll = lg_seconds();
    info->threads = o->threads = start_threads(job, workers, o->threads);
    work(&workers[0], o);
    while (!await_threads(job)) {
        oversee(o, &workers[0]);
    }
    for (int i = 0; i < o->threads; i++) {
        if (i > 0) {
            pthread_join(workers[i].thread, NULL);
        }
        for (int l = 0; l < job->lane_width; l++) {
            info->steps += workers[i].members[l].steps;
            lg_member_release(&workers[i].members[l]);
        }
        lg_lanes_release(&workers[i].lanes);
        lg_pool_clear(&workers[i].integrals.pool);
    }
    info->native = atomic_load(&job->has_native);
    if (!info->native || lacks_lane_kernel(o)) {
        job->setup.plan->interpreted += lg_seconds() - o->last_poll;
    }
    give_warnings(job);
    if (job->status != LG_OK) {
        return LG_FAIL(&job->setup.model->error, job->status, "after %d of %d members: %s",
                       atomic_load(&job->finished), job->table->row_count, job->error.message);
    }
    return LG_OK;
}

int lg_job_run(lg_job *job, int threads)
{
    const lg_plan *plan = job->setup.plan;
    int lines = job->table->row_count / job->table->line;
    threads = plan->calls_functions ? 1 : threads > 0 ? threads : count_processors();
    threads = threads < lines ? threads : lines > 0 ? lines : 1;
    int share = (lines + threads - 1) / threads;
    /* A function of the script sees one member after another. */
    job->lane_method =
        share >= LG_FEWEST_LANES && !plan->calls_functions ? lg_lanes_method(&job->setup) : NULL;
    job->lane_width = lg_lanes_width(&job->setup, job->lane_method, share);
    overseer o = {.job = job, .threads = threads};
    LG_TRY(load_native(&o, job->setup.native == LG_NATIVE_ALWAYS));
    worker *workers = aligned_alloc(_Alignof(worker), (size_t)threads * sizeof *workers);
    LG_NEED_MEMORY(&job->setup.model->error, workers);
    memset(workers, 0, (size_t)threads * sizeof *workers);
    int filled = share < job->lane_width ? share : job->lane_width;
    for (int i = 0; i < threads; i++) {
        workers[i].job = job;
        workers[i].width = job->lane_method ? filled : 1;
        for (int l = 0; l < job->lane_width; l++) {
            workers[i].members[l].job = job;
        }
    }
    job->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    job->retired = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    int status = run_workers(&o, workers);
    pthread_cond_destroy(&job->retired);
    pthread_mutex_destroy(&job->lock);
    free(workers);
    return status;
}
