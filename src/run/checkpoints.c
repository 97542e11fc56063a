/* A run's checkpoints. When they grow too many, every other one goes,
 * so their memory is bounded. */
#include "run/run.h"

#include <string.h>

/* They are thinned at MOST, or once they pass the budget, but a large model still keeps FEWEST. */
enum { FEWEST = 8, MOST = 1024, BUDGET_BYTES = 16 << 20 };
/* Room that is reserved ahead, so that the steps of a short run allocate nothing. */
enum { FIRST_BYTES = 32 << 10, SPARE = 64 };

static void thin_out(lg_run *run)
{
    int kept = 0, bytes = 0;
    bool keeps = true;
    for (int i = 0; i < run->checkpoints.count; i++) {
        lg_checkpoint checkpoint = run->checkpoints.at[i];
        keeps = checkpoint.opens_leg || !keeps;
        if (keeps) {
            memmove(run->archive.bytes.at + bytes, run->archive.bytes.at + checkpoint.offset,
                    (size_t)checkpoint.size);
            checkpoint.offset = bytes;
            bytes += checkpoint.size;
            run->checkpoints.at[kept++] = checkpoint;
        }
    }
    run->checkpoints.count = kept;
    run->archive.bytes.count = bytes;
    run->checkpoint_interval *= 2;
}

static bool are_too_many(const lg_run *run, int size)
{
    int count = run->checkpoints.count - run->legs;
    return count >= MOST || (count >= FEWEST && (long long)count * size > BUDGET_BYTES);
}

int lg_checkpoint_save(lg_motion *motion, lg_archive *archive, lg_checkpoint *checkpoint)
{
    const lg_progress *progress = &motion->progress;
    *checkpoint = (lg_checkpoint){.t = progress->t,
                                  .attempts = progress->attempts,
                                  .moments = progress->moments,
                                  .offset = archive->bytes.count};
    archive->loading = archive->failed = false;
    int status = lg_motion_serialize(motion, archive);
    archive->bytes.count = status == LG_OK ? archive->bytes.count : checkpoint->offset;
    checkpoint->size = archive->bytes.count - checkpoint->offset;
    return status;
}

int lg_checkpoint_load(lg_run *run, lg_archive *archive, int offset)
{
    archive->loading = true;
    archive->failed = run->at_end = false;
    archive->cursor = offset;
    return lg_motion_serialize(&run->motion, archive);
}

static int take(lg_run *run, bool opens_leg, int setting_count)
{
    lg_checkpoint checkpoint;
    LG_NEED_MEMORY(&run->motion.error,
                   LG_RESERVE(run->archive.bytes, FIRST_BYTES) &&
                       LG_RESERVE(run->checkpoints, run->checkpoints.count + SPARE));
    LG_TRY(lg_checkpoint_save(&run->motion, &run->archive, &checkpoint));
    checkpoint.opens_leg = opens_leg;
    checkpoint.first_setting = run->extensions.count - setting_count;
    checkpoint.setting_count = setting_count;
    run->legs += opens_leg;
    run->checkpoints.at[run->checkpoints.count++] = checkpoint;
    if (are_too_many(run, checkpoint.size)) {
        thin_out(run);
    }
    run->next_checkpoint =
        checkpoint.attempts + run->motion.progress.passed + run->checkpoint_interval;
    return LG_OK;
}

int lg_checkpoint_take(lg_run *run)
{
    return take(run, false, 0);
}

int lg_checkpoint_open_leg(lg_run *run, int setting_count)
{
    return take(run, true, setting_count);
}

int lg_run_save_end(lg_run *run)
{
    lg_checkpoint checkpoint;
    run->end.bytes.count = 0;
    run->at_end = true;
    return lg_checkpoint_save(&run->motion, &run->end, &checkpoint);
}

int lg_run_load_end(lg_run *run)
{
    if (!run->at_end && run->end.bytes.count == 0) {
        return lg_no_memory(&run->motion.error);
    }
    LG_TRY(run->at_end ? LG_OK : lg_checkpoint_load(run, &run->end, 0));
    run->at_end = true;
    return LG_OK;
}
