/* Modes that last get programs of their own; see dynamics/draft.h. This is lasting.c on
 * expressions. The programs read and write the points in place, so whatever reads a point finds it
 * as the general solve would have left it. */
#include "contact/state.h"

#include "base/digest.h"
#include "dynamics/draft.h"
#include "kernel/lift.h"

#include <stdlib.h>

/* Unrolling costs about as much as this many steps of the general solve, so a set of modes waits
 * that long for it. A run's first sets wait less, since most runs have few. */
enum { STEPS_TO_UNROLL = 24 };

typedef struct drafting {
    lg_contacts *contacts;
    lg_draft *draft;
    const lg_contact_point *point; /* whose tapes are being read */
} drafting;

static lg_place place_of(const drafting *d, const double *member)
{
    return lg_place_in(LG_BANK_POINTS, (int)(member - (double *)d->contacts->points.list.at));
}

static lg_expr get(const drafting *d, const double *member)
{
    return lg_draft_read(d->draft, place_of(d, member));
}

static void put(const drafting *d, const double *member, lg_expr value)
{
    lg_draft_store(d->draft, place_of(d, member), value);
}

static lg_place gradient_place(const drafting *d, int row, int k)
{
    const lg_points *points = &d->contacts->points;
    return lg_place_in(LG_BANK_GRADIENTS,
                       (int)(lg_point_gradient(points, d->point, row) - points->gradients.at) + k);
}

static lg_expr read_place(void *self, lg_place place)
{
    const drafting *d = self;
    if (lg_place_bank(place) == LG_BANK_BRANCH) {
        const lg_contacts *c = d->contacts;
        int first = (int)(lg_kinks_branches(c, d->point->mode.site) - c->branches.values);
        place = lg_place_in(LG_BANK_BRANCHES, first + lg_place_index(place));
    }
    return lg_draft_read(d->draft, place);
}

static void lift(drafting *d, lg_site site, const lg_output *output, lg_expr *out)
{
    lg_place room[LG_SITE_SLOTS];
    lg_tape_lift(output->tape, lg_site_places(d->contacts->set, site, output, room),
                 d->draft->graph, read_place, d, out);
}

/* As lg_point_push. */
static void push(const drafting *d, int row, lg_expr size, lg_expr *force)
{
    lg_graph *g = d->draft->graph;
    for (int k = 0; k < d->point->width; k++) {
        lg_expr *sum = &force[d->contacts->points.columns.at[d->point->column + k]];
        *sum = lg_add(g, *sum, lg_mul(g, size, lg_draft_read(d->draft, gradient_place(d, row, k))));
    }
}

/* As lg_lasting_direction. With no slip it is not a number, which leaves that state to lasting.c.
 */
static void find_direction(const drafting *d, lg_expr direction[LG_MAX_SLIPS])
{
    lg_graph *g = d->draft->graph;
    const lg_contact_point *point = d->point;
    int slips = point->end - 1;
    lg_expr along = LG_ZERO, square = LG_ZERO;
    for (int k = 0; k < slips; k++) {
        direction[k] = get(d, &point->mode.heading[k]);
        along = lg_add(g, along, lg_mul(g, get(d, &point->rate[1 + k]), direction[k]));
    }
    if (slips < 2 || point->mode.onset) {
        return;
    }
    lg_expr side = lg_select(g, lg_neg(g, along), lg_constant(g, -1), LG_ONE);
    lg_expr noise = lg_scale(g, d->contacts->accuracy, get(d, &point->mode.speed));
    for (int k = 0; k < slips; k++) {
        lg_expr slip = lg_mul(g, side, get(d, &point->rate[1 + k]));
        direction[k] = lg_add(g, slip, lg_mul(g, noise, direction[k]));
        square = lg_add(g, square, lg_mul(g, direction[k], direction[k]));
    }
    lg_expr scale = lg_div(g, LG_ONE, lg_unary(g, LG_OP_SQRT, square));
    for (int k = 0; k < slips; k++) {
        direction[k] = lg_mul(g, scale, direction[k]);
    }
}

/* force += the point's sliding friction at this bound. */
static void push_friction(const drafting *d, lg_expr bound, lg_expr *force)
{
    lg_graph *g = d->draft->graph;
    lg_expr direction[LG_MAX_SLIPS];
    find_direction(d, direction);
    for (int r = 1; r < d->point->end; r++) {
        push(d, r, lg_neg(g, lg_mul(g, bound, direction[r - 1])), force);
    }
}

/* Whether it is dry friction that slides, with a limit that reads reactions. */
static bool is_nonlinear(const lg_contacts *contacts, const lg_contact_point *point)
{
    return point->first == 1 && point->mode.state == LG_SLIDE &&
           (lg_point_law(contacts, point)->limit.depends & LG_SOLVED);
}

static lg_expr limit_of(drafting *d)
{
    lg_expr limit = LG_ZERO;
    lift(d, d->point->mode.site, &lg_point_law(d->contacts, d->point)->limit, &limit);
    return limit;
}

static lg_expr preload_of(const drafting *d, int row)
{
    return d->point->mode.preloaded ? get(d, &d->point->mode.preload[row]) : LG_ZERO;
}

/* As lg_point_evaluate, for what is read during a step. */
static void evaluate_point(drafting *d, lg_expr *out)
{
    const lg_contact_set *set = d->contacts->set;
    const lg_contact_point *point = d->point;
    lg_site site = point->mode.site;
    const lg_kinematics *kinematics = lg_site_kinematics(set, site);
    lg_place friction = lg_place_in(LG_BANK_CONTACT, lg_friction_index(set, site.law));
    lift(d, site, &kinematics->rows, out);
    put(d, &point->gap, out[LG_OUT_GAP]);
    put(d, &point->friction, point->mode.slips > 0 ? read_place(d, friction) : LG_ZERO);
    for (int r = point->first; r < point->end && point->mode.state != LG_IDLE; r++) {
        const lg_expr *row = out + lg_rate_output(kinematics, r);
        put(d, &point->rate[r], row[0]);
        if (r < lg_point_held_end(point)) {
            put(d, &point->gamma[r], row[1]);
        }
        for (int k = 0, kept = 0; k < kinematics->width; k++) {
            if (lg_site_column(set, site, k) != LG_NONE) {
                lg_draft_store(d->draft, gradient_place(d, r, kept++), row[2 + k]);
            }
        }
    }
}

/* `row` is the point's first held row, among the dynamics' rows. */
static void describe_point(drafting *d, int row, lg_expr *out)
{
    lg_draft *draft = d->draft;
    const lg_unroller *f = &draft->solve;
    const lg_pattern *pattern = &f->structure->pattern;
    const lg_contact_point *point = d->point;
    evaluate_point(d, out);
    if (point->mode.state == LG_SLIDE && point->first == 0) {
        lg_expr friction = get(d, &point->friction);
        push_friction(d, friction, draft->proportional + row * pattern->variables);
        push_friction(d, lg_mul(f->graph, friction, preload_of(d, 0)), f->vector);
    } else if (point->mode.state == LG_SLIDE && !is_nonlinear(d->contacts, point)) {
        push_friction(d, limit_of(d), f->vector);
    }
    for (int r = point->first; r < lg_point_held_end(point); r++, row++) {
        for (int k = 0; k < point->width; k++) {
            f->matrix[pattern->mass_count + pattern->row_start[row] + k] =
                lg_draft_read(draft, gradient_place(d, r, k));
        }
        f->vector[pattern->variables + row] = get(d, &point->gamma[r]);
        f->residuals[row] = r == 0 ? out[LG_OUT_GAP] : LG_ZERO;
        f->residuals[pattern->rows + row] = get(d, &point->rate[r]);
        draft->magnitudes[row - f->system->row_count] = out[LG_OUT_MAGNITUDE];
        push(d, r, preload_of(d, r), f->vector);
    }
}

static void describe(void *contacts, lg_draft *draft)
{
    drafting d = {contacts, draft, NULL};
    const lg_contact_set *set = d.contacts->set;
    lg_expr *out = LG_TAKE(&draft->pool, lg_expr, set->outputs);
    if (!out) {
        lg_graph_no_memory(draft->graph);
        return;
    }
    lift(&d, lg_scripted_site(0), &set->measures, out);
    for (int k = 0; k < lg_tape_output_count(set->measures.tape); k++) {
        if (lg_is_constant(draft->graph, out[k])) {
            lg_draft_assume(draft, lg_place_in(LG_BANK_CONTACT, k), out[k]);
        }
    }
    int row = set->system->row_count;
    LG_EACH_POINT (point, d.contacts) {
        d.point = point;
        describe_point(&d, row, out);
        row += lg_point_held_end(point) - point->first;
    }
}

static void report(const drafting *d, int multiplier, lg_expr force)
{
    lg_place place = lg_place_in(LG_BANK_MULTIPLIER, multiplier);
    lg_draft_assume(d->draft, place,
                    lg_add(d->draft->graph, lg_draft_read(d->draft, place), force));
}

/* Gives a row of the point its force, and adds that to what its law reports. */
static void set_force(const drafting *d, int row, lg_expr force)
{
    const lg_law *law = lg_point_law(d->contacts, d->point);
    const int *columns = d->contacts->points.columns.at + d->point->column;
    put(d, &d->point->force[row], force);
    if (row - d->point->first < law->force_count) {
        report(d, law->forces[row - d->point->first], force);
    }
    for (int k = 0; force != LG_ZERO && k < d->point->width; k++) {
        int load = lg_load_index(d->contacts->set, d->point->mode.site.law, columns[k]);
        if (load != LG_NONE) {
            lg_expr gradient = lg_draft_read(d->draft, gradient_place(d, row, k));
            report(d, load, lg_mul(d->draft->graph, force, gradient));
        }
    }
}

static void conclude_slide(drafting *d)
{
    lg_graph *g = d->draft->graph;
    const lg_contact_point *point = d->point;
    lg_expr direction[LG_MAX_SLIPS];
    lg_expr bound = point->first == 1
                        ? get(d, &point->limit)
                        : lg_mul(g, get(d, &point->friction), get(d, &point->force[0]));
    find_direction(d, direction);
    for (int r = 1; r < point->end; r++) {
        set_force(d, r, lg_neg(g, lg_mul(g, bound, direction[r - 1])));
    }
    if (is_nonlinear(d->contacts, point)) {
        push_friction(d, bound, d->draft->nonlinear);
    }
}

/* As lg_lasting_find_forces. */
static void conclude(void *contacts, lg_draft *draft)
{
    drafting d = {contacts, draft, NULL};
    const lg_system *system = d.contacts->set->system;
    const lg_expr *multiplier = draft->multipliers;
    for (int k = system->row_count; k < system->multiplier_count; k++) {
        lg_draft_assume(draft, lg_place_in(LG_BANK_MULTIPLIER, k), LG_ZERO);
    }
    LG_EACH_POINT (point, d.contacts) {
        d.point = point;
        for (int r = point->first; r < lg_point_held_end(point); r++) {
            set_force(&d, r, lg_add(draft->graph, *multiplier++, preload_of(&d, r)));
        }
        for (int r = point->first; r < point->end && point->mode.state == LG_IDLE; r++) {
            set_force(&d, r, LG_ZERO);
        }
        if (point->first == 0 && point->mode.state == LG_SLIDE) {
            conclude_slide(&d);
        }
    }
    LG_EACH_POINT (point, d.contacts) {
        d.point = point;
        if (point->first == 1) {
            put(&d, &point->limit, limit_of(&d));
        }
        if (point->first == 1 && point->mode.state == LG_SLIDE) {
            conclude_slide(&d);
        }
    }
    for (int k = system->row_count; k < system->multiplier_count; k++) {
        lg_place place = lg_place_in(LG_BANK_MULTIPLIER, k);
        lg_draft_store(draft, place, lg_draft_read(draft, place));
    }
}

static void build(void *self, lg_unrolled *unrolled)
{
    lg_contacts *contacts = self;
    lg_drafter drafter = {contacts, describe, conclude, false};
    LG_EACH_POINT (point, contacts) {
        drafter.iterated |= is_nonlinear(contacts, point);
    }
    lg_draft_programs(contacts->dynamics, &drafter, unrolled);
}

/* Lists all that the programs take as fixed. */
static int make_key(lg_contacts *contacts)
{
    lg_doubles *key = &contacts->unrolling.key;
    key->count = 0;
    bool room = LG_PUSH(*key, contacts->accuracy) && LG_PUSH(*key, contacts->points.list.count);
    LG_EACH_POINT (point, contacts) {
        const lg_mode *mode = &point->mode;
        bool onset = mode->state == LG_SLIDE && mode->onset;
        int numbers[] = {mode->site.law,     mode->site.feature,
                         mode->site.mate,    mode->site.flipped,
                         mode->site.pole[0], mode->site.pole[1],
                         mode->site.pole[2], mode->state,
                         mode->slips,        onset,
                         mode->preloaded};
        for (size_t k = 0; k < sizeof numbers / sizeof *numbers; k++) {
            room = room && LG_PUSH(*key, numbers[k]);
        }
    }
    LG_NEED_MEMORY(contacts->dynamics->error, room && lg_draft_key(contacts->dynamics, key));
    return LG_OK;
}

/* The key must be that of the present modes. */
static int unroll(lg_contacts *contacts)
{
    lg_dynamics *dynamics = contacts->dynamics;
    lg_unrolling *unrolling = &contacts->unrolling;
    LG_TRY(lg_unrolled_acquire(contacts->set->store, &unrolling->key, build, contacts,
                               &unrolling->held, dynamics->error));
    lg_detector_measure(contacts);
    dynamics->banks.at[LG_BANK_POINTS] = (double *)contacts->points.list.at;
    dynamics->banks.at[LG_BANK_GRADIENTS] = contacts->points.gradients.at;
    dynamics->banks.at[LG_BANK_BRANCHES] = contacts->branches.values;
    return lg_dynamics_use_unrolled(dynamics, unrolling->held);
}

/* Counts a step for the modes of the key. True once they have had enough. */
static bool has_lasted(lg_unrolling *unrolling)
{
    lg_mode_tally *tally = &unrolling->tally;
    uint64_t digest = 1;
    for (int k = 0; k < unrolling->key.count; k++) {
        digest = lg_digest_word(digest, (uint64_t)(int64_t)unrolling->key.at[k]);
    }
    int k = 0;
    while (k < LG_TALLIED_MODES - 1 && tally->recent[k].digest != digest) {
        k++;
    }
    lg_mode_count own =
        tally->recent[k].digest == digest ? tally->recent[k] : (lg_mode_count){digest, tally->wait};
    memmove(tally->recent + 1, tally->recent, (size_t)k * sizeof own);
    if (own.wait == 0) {
        tally->wait += tally->wait < STEPS_TO_UNROLL ? 4 : 0;
    }
    own.wait -= own.wait >= 0;
    tally->recent[0] = own;
    return own.wait < 0;
}

int lg_contacts_begin_step(lg_contacts *contacts, bool native, bool *changed)
{
    lg_dynamics *dynamics = contacts->dynamics;
    if (!dynamics->equations.lasting && dynamics->rows.extra.evaluate &&
        lg_draft_is_possible(dynamics)) {
        LG_TRY(make_key(contacts));
        *changed = has_lasted(&contacts->unrolling);
        LG_TRY(*changed ? unroll(contacts) : LG_OK);
    }
    if (dynamics->equations.lasting && native) {
        lg_unrolled_use_native(contacts->set->store, contacts->unrolling.held,
                               dynamics->equations.kernels);
    }
    return LG_OK;
}

int lg_contacts_serialize_unrolled(lg_contacts *contacts, lg_archive *archive)
{
    bool unrolled = contacts->dynamics->equations.lasting != NULL;
    LG_SERIALIZE(archive, unrolled);
    LG_TRY(archive->loading && unrolled ? make_key(contacts) : LG_OK);
    return archive->loading && unrolled ? unroll(contacts) : LG_OK;
}

void lg_contacts_serialize_tally(lg_contacts *contacts, lg_archive *archive)
{
    LG_SERIALIZE(archive, contacts->unrolling.tally);
}
