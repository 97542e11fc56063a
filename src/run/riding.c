/* Reading sensitivities from a run. A tangent rides with a replay from the run's start. It stays
 * with the run, so that a later reading along the same directions goes on from the last. */
#include "run/run.h"

#include <stdlib.h>
#include <string.h>

enum { PIECES_BETWEEN_POLLS = 64 };

static bool has_directions(const lg_riding *riding, const lg_ints *unknowns)
{
    const lg_ints *known = &riding->questions.unknowns;
    return known->count == unknowns->count &&
           memcmp(known->at, unknowns->at, (size_t)known->count * sizeof *known->at) == 0;
}

static int ask(lg_run *run, lg_questions *questions, int count, const lg_expr *expressions)
{
    lg_riding *riding = &run->riding;
    if (!riding->derivatives) {
        lg_derivatives *made;
        int status = lg_derivatives_new(&run->setup, &made);
        lg_derivatives_free(status == LG_OK ? NULL : made);
        LG_TRY(status);
        riding->derivatives = made;
    }
    LG_TRY(lg_derivatives_compile(riding->derivatives, 0));
    lg_motion_use_native(&run->motion);
    riding->counted = lg_seconds();
    return lg_questions_add(questions, riding->derivatives, count, expressions);
}

int lg_run_ride(lg_run *run, int count, const lg_expr *expressions)
{
    lg_riding *riding = &run->riding;
    lg_questions questions = {0};
    if (!lg_any_depends(&run->setup.model->graph, count, expressions, LG_SENSITIVITY)) {
        return LG_OK;
    }
    int status = ask(run, &questions, count, expressions);
    if (status != LG_OK || !has_directions(riding, &questions.unknowns)) {
        riding->place.bytes.count = 0;
    }
    lg_questions_release(&riding->questions);
    riding->questions = questions;
    LG_TRY(status);
    status = lg_directions_new(&run->motion, riding->derivatives, questions.unknowns.count,
                               &riding->tangent);
    return lg_run_report(
        run, status == LG_OK ? lg_directions_answer(riding->tangent, &riding->questions) : status);
}

int lg_riding_poll(lg_run *run)
{
    lg_riding *riding = &run->riding;
    if (++riding->pieces % PIECES_BETWEEN_POLLS != 0) {
        return LG_OK;
    }
    int status = lg_derivatives_compile(riding->derivatives, lg_seconds() - riding->counted);
    lg_motion_use_native(&run->motion);
    riding->counted = lg_seconds();
    if (status != LG_OK) {
        run->motion.error = run->setup.model->error;
        return status;
    }
    return lg_run_poll_replay(run, riding->counted);
}

void lg_run_dismount(lg_run *run)
{
    lg_directions_free(run->riding.tangent);
    run->riding.tangent = NULL;
}

void lg_riding_release(lg_run *run)
{
    lg_run_dismount(run);
    lg_questions_release(&run->riding.questions);
    lg_derivatives_free(run->riding.derivatives);
    free(run->riding.place.bytes.at);
}

int lg_riding_seed(lg_run *run)
{
    const lg_ints *unknowns = &run->riding.questions.unknowns;
    return lg_directions_seed(run->riding.tangent, unknowns->count, unknowns->at, 0, NULL);
}

int lg_riding_save(lg_run *run, int next)
{
    lg_riding *riding = &run->riding;
    riding->place.bytes.count = 0;
    riding->next = next;
    LG_TRY(lg_checkpoint_save(&run->motion, &riding->place, &riding->checkpoint));
    lg_directions_serialize(riding->tangent, &riding->place);
    riding->place.bytes.count = riding->place.failed ? 0 : riding->place.bytes.count;
    return LG_OK;
}

int lg_riding_load(lg_run *run)
{
    LG_TRY(lg_checkpoint_load(run, &run->riding.place, 0));
    lg_directions_serialize(run->riding.tangent, &run->riding.place);
    return LG_OK;
}
