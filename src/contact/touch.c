/* Finding the sites that touch at one state, and evaluating their rows. */
#include "contact/state.h"

#include "contact/vector.h"

#include <float.h>
#include <stdlib.h>

static const double ROUNDING = 16 * DBL_EPSILON;
/* Branches whose gradients differ by less than this part meet smoothly, as at a spline's knot. */
static const double SMOOTH = 1e-6;
/* A gap that is this deep, against its size, has jumped there. */
static const double JUMP_DEPTH = 1e-3;

static void run_output(lg_contacts *contacts, lg_site site, const lg_output *output, double *out)
{
    lg_place room[LG_SITE_SLOTS];
    lg_tape_run(output->tape, lg_site_places(contacts->set, site, output, room),
                contacts->dynamics->banks.at, out, contacts->scratch);
}

void lg_contacts_measure(lg_contacts *contacts)
{
    if (contacts->measured) {
        return;
    }
    run_output(contacts, (lg_site){0, LG_NONE, LG_NONE, 0}, &contacts->set->measures,
               contacts->measures);
    lg_scene_measure(&contacts->scene, contacts->measures);
    contacts->neighbours.valid = false;
    contacts->measured = true;
}

bool lg_pair_enabled(const lg_contacts *contacts, lg_pair pair)
{
    const lg_contact_set *set = contacts->set;
    return lg_banks_enabled(&contacts->dynamics->banks, set->laws[pair.law].part) &&
           lg_banks_enabled(&contacts->dynamics->banks, set->solids[pair.a].part) &&
           lg_banks_enabled(&contacts->dynamics->banks, set->solids[pair.b].part);
}

/* The velocity of a form's column k at a site, or LG_NONE where the body does not move that way. */
static int column_at(const lg_contact_set *set, lg_site site, const lg_form *form, int k)
{
    if (site.feature == LG_NONE) {
        return form->columns[k];
    }
    lg_place place = lg_site_place(set, site, form->columns[k]);
    return lg_place_bank(place) == LG_BANK_STATE ? lg_place_index(place) - set->system->positions
                                                 : LG_NONE;
}

lg_touch *lg_touch_add(lg_contacts *contacts, const lg_mode *mode)
{
    const lg_form *form = lg_site_form(contacts->set, mode->site);
    long long columns = (long long)contacts->columns.count + form->width;
    if (!LG_RESERVE(contacts->touches, contacts->touches.count + 1LL) ||
        !LG_RESERVE(contacts->columns, columns) ||
        !LG_RESERVE(contacts->gradients, columns * LG_SITE_ROWS)) {
        return NULL;
    }
    lg_touch *touch = &contacts->touches.at[contacts->touches.count++];
    touch->mode = *mode;
    touch->first = contacts->set->laws[mode->site.law].dry;
    touch->end = 1 + mode->slips;
    touch->column = contacts->columns.count;
    touch->limit = touch->friction = touch->gap = touch->reserve = 0;
    touch->active = touch->sliding = false;
    for (int r = 0; r < LG_SITE_ROWS; r++) {
        touch->rate[r] = touch->force[r] = touch->impulse[r] = touch->excess[r] = 0;
    }
    for (int k = 0; k < form->width; k++) {
        int column = column_at(contacts->set, mode->site, form, k);
        if (column != LG_NONE) {
            contacts->columns.at[contacts->columns.count++] = column;
        }
    }
    touch->width = contacts->columns.count - touch->column;
    return touch;
}

void lg_touch_evaluate(lg_contacts *contacts, lg_touch *touch)
{
    lg_site site = touch->mode.site;
    const lg_form *form = lg_site_form(contacts->set, site);
    const double *out = contacts->out, *rows = out + LG_OUT_ROWS;
    int stride = 2 + form->width;
    if (form->switch_count > 0) {
        lg_kinks_look(contacts, site);
    }
    run_output(contacts, site, &form->rows, contacts->out);
    touch->gap = out[LG_OUT_GAP];
    touch->magnitude = out[LG_OUT_MAGNITUDE];
    touch->restitution = contacts->measures[2 * site.law];
    touch->friction = touch->mode.slips > 0 ? contacts->measures[2 * site.law + 1] : 0;
    for (int i = 0; i < 3; i++) {
        touch->point[i] = out[LG_OUT_POINT + i];
    }
    for (int r = 0; r < touch->end; r++) {
        touch->rate[r] = rows[r * stride];
        touch->gamma[r] = rows[r * stride + 1];
    }
    double *gradient = lg_touch_gradient(contacts, touch, 0);
    for (int k = 0; k < form->width; k++) {
        if (column_at(contacts->set, site, form, k) != LG_NONE) {
            for (int r = 0; r < touch->end; r++) {
                gradient[r * touch->width] = rows[r * stride + 2 + k];
            }
            gradient++;
        }
    }
}

double lg_touch_limit(lg_contacts *contacts, const lg_touch *touch)
{
    double limit;
    run_output(contacts, touch->mode.site, &lg_touch_law(contacts, touch)->limit, &limit);
    return limit;
}

/* How much its gap, or dry friction's slip, changes with a natural step of each coordinate. */
static double size_of(const lg_contacts *contacts, const lg_touch *touch)
{
    if (touch->mode.site.feature != LG_NONE) {
        return contacts->dynamics->scale.length;
    }
    const int *columns = contacts->columns.at + touch->column;
    double size = 0;
    for (int r = touch->first; r < (touch->first ? touch->end : 1); r++) {
        const double *gradient = lg_touch_gradient(contacts, touch, r);
        for (int k = 0; k < touch->width; k++) {
            size += fabs(gradient[k]) * contacts->dynamics->scale.unit[columns[k]];
        }
    }
    return size;
}

static void drop_last(lg_contacts *contacts)
{
    contacts->columns.count = contacts->touches.at[--contacts->touches.count].column;
}

static int fail_inside(const lg_contacts *contacts, lg_pair pair, double depth)
{
    const lg_contact_set *set = contacts->set;
    const char *when = contacts->fresh ? "at the start" : "after a jump";
    const char *name = set->names[set->laws[pair.law].part];
    if (pair.a == LG_NONE) {
        return LG_FAIL(contacts->dynamics->error, LG_INVALID,
                       "the gap of '%s' is %g %s, which is inside that wall", name, -depth, when);
    }
    return LG_FAIL(contacts->dynamics->error, LG_INVALID,
                   "'%s' and '%s' of '%s' overlap by %g %s: one is inside the other's wall",
                   set->names[set->solids[pair.a].part], set->names[set->solids[pair.b].part], name,
                   depth, when);
}

/* Keeps the site as a touch if it is closed. */
static int try_site(lg_contacts *contacts, lg_site site, lg_pair pair, double depth)
{
    const lg_law *law = &contacts->set->laws[site.law];
    bool rough = law->dry || contacts->measures[2 * site.law + 1] > 0;
    lg_mode mode = {.site = site, .slips = rough ? lg_site_form(contacts->set, site)->slips : 0};
    lg_touch *touch = lg_touch_add(contacts, &mode);
    if (!touch) {
        return lg_no_memory(contacts->dynamics->error);
    }
    lg_touch_evaluate(contacts, touch);
    touch->size = size_of(contacts, touch);
    double rounding = ROUNDING * touch->magnitude;
    double band = contacts->accuracy * touch->size + rounding;
    if (site.feature == LG_NONE) {
        contacts->bands[site.law] = isfinite(band) ? band : 0;
    } else {
        band = lg_larger(lg_scene_site_band(&contacts->scene, site), band);
    }
    touch->mode.band = band;
    bool may_jump = law->form.switch_count > 0 && site.ball != LG_TWIN && !contacts->stepped;
    depth = depth == 0 && may_jump ? JUMP_DEPTH : depth;
    if (depth > 0 && touch->gap < -(depth * touch->size + rounding)) {
        return fail_inside(contacts, pair, -touch->gap);
    }
    if (touch->gap > (isfinite(band) ? band : 0)) {
        drop_last(contacts);
    } else if (!isfinite(touch->gap + band + touch->rate[0] + touch->rate[touch->end - 1])) {
        return LG_FAIL(contacts->dynamics->error, LG_FAILED,
                       "the gap or slip of '%s', or its gradient, is not a number",
                       contacts->set->names[law->part]);
    }
    return LG_OK;
}

/* After the law's own touch. A branch that was left still bears if the new one closes against it,
 * which makes their kink a valley, or if both bore. */
static int try_twin(lg_contacts *contacts, int law, double direction)
{
    int own = contacts->touches.count - 1;
    double band = contacts->bands[law];
    LG_TRY(try_site(contacts, (lg_site){law, LG_NONE, LG_TWIN, 0}, (lg_pair){law, LG_NONE, LG_NONE},
                    0));
    contacts->bands[law] = band;
    if (contacts->touches.count == own + 2) {
        const lg_touch *touch = &contacts->touches.at[own], *twin = touch + 1;
        double turn = 0;
        for (int k = 0; k < touch->width; k++) {
            double change =
                lg_touch_gradient(contacts, touch, 0)[k] - lg_touch_gradient(contacts, twin, 0)[k];
            turn += fabs(change) *
                    contacts->dynamics->scale.unit[contacts->columns.at[touch->column + k]];
        }
        bool valley = contacts->bore[law] == 2 || direction * (touch->rate[0] - twin->rate[0]) < 0;
        if (!valley || twin->gap < -band || turn <= SMOOTH * touch->size) {
            drop_last(contacts);
        }
    }
    return LG_OK;
}

static int try_law(lg_contacts *contacts, int index, double direction, double depth)
{
    const lg_law *law = &contacts->set->laws[index];
    lg_site site = {index, LG_NONE, LG_NONE, 0};
    if (!lg_banks_enabled(&contacts->dynamics->banks, law->part)) {
        return LG_OK;
    }
    if (depth == 0 && !law->dry) { /* its band is known, so most can be passed over */
        double gap;
        run_output(contacts, site, &law->form.gap, &gap);
        if (!(gap <= 16 * contacts->bands[index])) {
            return LG_OK;
        }
    }
    int before = contacts->touches.count;
    LG_TRY(try_site(contacts, site, (lg_pair){index, LG_NONE, LG_NONE}, depth));
    bool kinked = contacts->touches.count > before && contacts->bore[index] > 0 && !law->dry;
    return kinked ? try_twin(contacts, index, direction) : LG_OK;
}

static int compare_sites(const void *a, const void *b)
{
    return lg_site_compare(a, b);
}

/* Appends the pair's sites that count. */
static int list_sites(lg_contacts *contacts, lg_pair pair, const double *y, double direction,
                      double depth)
{
    const lg_scene *scene = &contacts->scene;
    double reach = 16 * lg_scene_band(scene, pair.a, pair.b);
    if (!lg_scene_within(scene, pair.a, pair.b, reach) || !lg_pair_enabled(contacts, pair)) {
        return LG_OK;
    }
    double overlap = depth > 0 ? lg_scene_overlap(scene, pair.a, pair.b) : 0;
    if (overlap > depth * contacts->dynamics->scale.length) {
        return fail_inside(contacts, pair, overlap);
    }
    lg_sites *sites = &contacts->sites;
    int kept = sites->count;
    if (!lg_scene_sites(scene, pair.law, pair.a, pair.b, reach, sites)) {
        return lg_no_memory(contacts->dynamics->error);
    }
    for (int first = kept, k = kept; k < sites->count; k++) {
        bool counts = lg_scene_judge(scene, sites->at[k], y, direction) == LG_SITE_COUNTS;
        for (int other = first; counts && other < kept; other++) {
            counts = !lg_scene_mirrors(scene, sites->at[other], sites->at[k]);
        }
        if (counts) {
            sites->at[kept++] = sites->at[k];
        }
    }
    sites->count = kept;
    return LG_OK;
}

static int list_shape_sites(lg_contacts *contacts, const double *y, double direction, double depth)
{
    lg_scene *scene = &contacts->scene;
    scene->band = contacts->accuracy * contacts->dynamics->scale.length;
    for (int k = 0; k < contacts->set->solid_count; k++) {
        lg_scene_pose(scene, k, y);
        scene->poses[k].travel = 16 * scene->poses[k].band;
    }
    if (!lg_neighbours_update(&contacts->neighbours, scene)) {
        return lg_no_memory(contacts->dynamics->error);
    }
    for (int k = 0; k < contacts->neighbours.pairs.count; k++) {
        LG_TRY(list_sites(contacts, contacts->neighbours.pairs.at[k], y, direction, depth));
    }
    if (contacts->sites.count > 1) {
        qsort(contacts->sites.at, (size_t)contacts->sites.count, sizeof(lg_site), compare_sites);
    }
    return LG_OK;
}

static lg_site with_pole(const lg_scene *scene, lg_site site)
{
    double squares[3];
    if (lg_scene_lean(scene, site, squares)) {
        site.pole = squares[1] < squares[0];
        site.pole = squares[2] < squares[site.pole] ? 2 : site.pole;
    }
    return site;
}

int lg_touches_gather(lg_contacts *contacts, double t, const double *y, double direction,
                      double depth)
{
    const lg_contact_set *set = contacts->set;
    lg_banks_look(&contacts->dynamics->banks, t, y);
    lg_contacts_measure(contacts);
    for (int law = 0; set->branch_count > 0 && law < set->law_count; law++) {
        contacts->bore[law] =
            set->laws[law].form.switch_count > 0 ? lg_kinks_advance(contacts, law) : 0;
    }
    contacts->touches.count = contacts->columns.count = contacts->sites.count = 0;
    if (set->solid_count > 0) {
        LG_TRY(list_shape_sites(contacts, y, direction, depth));
    }
    for (int law = 0, k = 0; law < set->law_count; law++) {
        if (!set->laws[law].solids) {
            LG_TRY(try_law(contacts, law, direction, depth));
        }
        for (; k < contacts->sites.count && contacts->sites.at[k].law == law; k++) {
            lg_site site = with_pole(&contacts->scene, contacts->sites.at[k]);
            lg_pair pair = {law, set->features.at[site.feature].solid,
                            set->features.at[site.ball].solid};
            LG_TRY(try_site(contacts, site, pair, depth));
        }
    }
    return LG_OK;
}

const lg_touch *lg_touches_find(const lg_contacts *contacts, lg_site site)
{
    if (contacts->touches.count == 0) {
        return NULL;
    }
    return bsearch(&site, contacts->touches.at, (size_t)contacts->touches.count, sizeof(lg_touch),
                   compare_sites); /* a touch begins with its site */
}
