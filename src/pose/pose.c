#include "pose/pose.h"

#include "linear/vector.h"

lg_duals lg_duals_new(lg_poser *p, int count)
{
    return (lg_duals){LG_TAKE(&p->pool, double, count),
                      p->request->slopes ? LG_TAKE(&p->pool, double, count) : NULL};
}

void lg_duals_copy(lg_duals to, int to_first, lg_duals from, int from_first, int count)
{
    lg_copy(count, to.value + to_first, from.value + from_first);
    if (to.slope && from.slope) {
        lg_copy(count, to.slope + to_first, from.slope + from_first);
    }
}

/* The enclosure of a single point has the exact slope. */
void lg_poser_read(const lg_poser *p, const lg_output *output, lg_duals results)
{
    lg_tape_run(output->tape, output->places, &p->x.value, results.value, p->scratch);
    if (!results.slope) {
        return;
    }
    int inputs = lg_tape_input_count(output->tape), outputs = lg_tape_output_count(output->tape);
    lg_enclosure *in = p->enclosures, *out = in + inputs;
    for (int k = 0; k < inputs; k++) {
        double value = p->x.value[output->places[k]], slope = p->x.slope[output->places[k]];
        in[k] = (lg_enclosure){{value, value}, {slope, slope}};
    }
    lg_tape_enclose(output->tape, in, out, out + outputs);
    for (int k = 0; k < outputs; k++) {
        results.slope[k] = (out[k].slope.lo + out[k].slope.hi) / 2;
    }
}

void lg_poser_apply(const lg_poser *p, bool rates)
{
    const lg_linkage *k = p->linkage;
    lg_poser_read(p, rates ? &k->body_rates : &k->moved, p->out);
    lg_duals_copy(p->x, rates ? k->positions : 0, p->out, 0, rates ? k->velocities : k->positions);
}

static void normalize_quaternions(const lg_poser *p)
{
    for (int k = 0; k < p->linkage->quaternions.count; k++) {
        int first = p->linkage->quaternions.at[k];
        double *q = p->x.value + first, *dq = p->x.slope ? p->x.slope + first : NULL;
        double length = fabs(lg_dot(4, q, q) - 1) > 1e-15 ? lg_normalize(4, q) : 1;
        double along = dq ? lg_dot(4, q, dq) : 0;
        for (int i = 0; dq && i < 4; i++) {
            dq[i] = (dq[i] - along * q[i]) / length;
        }
    }
}

static void mark_moving(const lg_poser *p, const lg_dial *dial)
{
    for (int i = dial->first; i < dial->first + dial->count; i++) {
        p->is_moving[p->linkage->reach.at[i]] = true;
    }
}

/* Spreads from the settings through the rows. False if the coordinates alone meet the settings. */
static bool find_moving(const lg_poser *p)
{
    const lg_linkage *k = p->linkage;
    bool must_solve = false;
    for (int i = 0; i < p->request->count; i++) {
        const lg_dial *dial = &k->dials.at[p->request->settings[i].variable / 2];
        mark_moving(p, dial);
        must_solve |= dial->coordinate == LG_NONE;
    }
    for (bool spreads = true; spreads;) {
        spreads = false;
        for (int g = k->freedom_count; g < k->dials.count; g++) {
            const lg_dial *row = &k->dials.at[g];
            bool is_open = !p->is_bound[g] && p->x.value[k->flags + row->part] > 0;
            for (int i = row->first; is_open && i < row->first + row->count; i++) {
                p->is_bound[g] |= p->is_moving[k->reach.at[i]];
            }
            if (is_open && p->is_bound[g]) {
                mark_moving(p, row);
                must_solve = spreads = true;
            }
        }
    }
    return must_solve;
}

/* Marks the trees whose velocities are written, and says whether there are any. */
static bool find_running_trees(const lg_poser *p, bool are_joined, bool *runs)
{
    const lg_linkage *k = p->linkage;
    const lg_pose_request *r = p->request;
    bool *moves = runs + k->segment_count, any = false;
    for (int s = 0; s < k->segment_count; s++) {
        moves[k->segments[s].tree] |= p->is_moving[s];
    }
    for (int j = 0; j < k->velocities; j++) {
        int tree = k->tree_of[k->positions + j];
        any |= runs[tree] |= moves[tree] && (!r->given || r->given[j]);
    }
    for (int i = 0; i < r->count; i++) {
        const lg_dial *dial = &k->dials.at[r->settings[i].variable / 2];
        if (r->settings[i].variable % 2 && dial->count > 0) {
            any = runs[k->segments[k->reach.at[dial->first]].tree] = true;
        }
    }
    for (int s = 0; s < k->segment_count && are_joined && any; s++) {
        runs[s] = moves[s];
    }
    return any;
}

/* Meets the settings of one level that are coordinates, with no regard for the rows. */
static void set_coordinates(const lg_poser *p, bool rates)
{
    const lg_linkage *k = p->linkage;
    if (!rates) {
        lg_poser_read(p, &k->values, p->dials);
    }
    for (const lg_joint_setting *s = p->request->settings;
         s < p->request->settings + p->request->count; s++) {
        int g = s->variable / 2, coordinate = k->dials.at[g].coordinate;
        if (s->variable % 2 == rates && coordinate != LG_NONE) {
            int i = (rates ? k->speeds : k->steps) + coordinate;
            p->x.value[i] = s->value - (rates ? 0 : p->dials.value[g]);
            if (p->x.slope) {
                p->x.slope[i] = s->slope - (rates ? 0 : p->dials.slope[g]);
            }
        }
    }
    lg_poser_apply(p, rates);
}

static void hand_back(const lg_poser *p, const bool *runs)
{
    const lg_linkage *k = p->linkage;
    const lg_pose_request *r = p->request;
    lg_duals result = {r->x, r->slopes};
    lg_duals_copy(result, 0, p->x, 0, k->positions);
    for (int j = 0; j < k->velocities; j++) {
        bool is_written = runs[k->tree_of[k->positions + j]];
        lg_duals_copy(result, k->positions + j, p->x, k->positions + j, is_written);
        if (r->given) {
            r->given[j] |= is_written && k->sets_speed[j];
        }
        if (r->written) {
            r->written[j] = is_written;
        }
    }
}

/* A loop that is open, and cannot be closed from here, is left for m:assemble. */
static int pose(lg_poser *p, bool *runs, lg_duals rates_before)
{
    const lg_linkage *k = p->linkage;
    const lg_pose_request *r = p->request;
    lg_duals_copy(p->x, 0, (lg_duals){r->x, r->slopes}, 0, k->steps);
    normalize_quaternions(p);
    bool must_solve = find_moving(p), any_runs = find_running_trees(p, must_solve, runs);
    if (any_runs) {
        lg_poser_read(p, &k->own_speeds, p->out);
        lg_duals_copy(p->x, k->speeds, p->out, 0, k->coordinate_count);
    }
    if (any_runs && must_solve) {
        lg_poser_read(p, &k->rates, rates_before);
    }
    int status = must_solve ? lg_close_positions(p) : LG_RETRY;
    if (status == LG_RETRY) {
        must_solve = false;
        set_coordinates(p, false);
    } else {
        LG_TRY(status);
    }
    if (any_runs && must_solve) {
        LG_TRY(lg_close_velocities(p, rates_before));
    } else if (any_runs) {
        set_coordinates(p, true);
    }
    if (lg_first_not_finite(k->positions + k->velocities, p->x.value) >= 0) {
        return LG_FAIL(r->error, LG_INVALID, "setting the joints leaves a body's state not finite");
    }
    hand_back(p, runs);
    return LG_OK;
}

int lg_pose_joints(const lg_pose_request *request)
{
    const lg_linkage *k = request->linkage;
    lg_poser p = {.request = request, .linkage = k};
    p.x = lg_duals_new(&p, k->size);
    p.dials = lg_duals_new(&p, k->dials.count);
    p.out = lg_duals_new(&p, k->length);
    p.is_moving = LG_TAKE(&p.pool, bool, k->segment_count);
    p.is_bound = LG_TAKE(&p.pool, bool, k->dials.count);
    p.scratch = LG_TAKE(&p.pool, double, k->scratch);
    if (request->slopes) {
        p.enclosures = LG_TAKE(&p.pool, lg_enclosure, 2 * k->size + k->dials.count + k->scratch);
    }
    bool *runs = LG_TAKE(&p.pool, bool, 2 * k->segment_count);
    lg_duals rates_before = lg_duals_new(&p, k->dials.count);
    int status = p.pool.failed ? lg_no_memory(request->error) : pose(&p, runs, rates_before);
    lg_pool_clear(&p.pool);
    return status;
}
