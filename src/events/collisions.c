/* Searching a step for the first gap that closes and the first mode that ends. */
#include "events/collisions.h"

#include "contact/state.h"

/* A search of the margins may take FREE_SAMPLES, plus SAMPLES_A_PACE for each fine step that would
 * cover the same time. Margins that need more are noise, and are left to fine steps. */
static const double FREE_SAMPLES = 1000, SAMPLES_A_PACE = 10;

typedef struct search {
    lg_contacts *contacts;
    lg_path *path;
    double *y;
    double to;
    bool found;
    int samples; /* of the margins */
} search;

static int search_impacts(search *s)
{
    const lg_contact_set *set = s->contacts->set;
    for (int k = 0; k < set->law_count; k++) {
        const lg_law *law = &set->laws[k];
        if (law->of_shapes || law->dry ||
            !lg_banks_enabled(&s->contacts->dynamics->banks, law->part) ||
            lg_points_find(&s->contacts->points, lg_scripted_site(k))) {
            continue;
        }
        double band = s->contacts->detector.bands[k];
        double extent = band / s->contacts->accuracy / LG_EXTENTS_A_SIZE;
        lg_guard guard = {.tape = law->kinematics.gap.tape,
                          .places = law->kinematics.gap.places,
                          .side = 1,
                          .band = band / 2 + lg_fine_band(s->contacts, extent),
                          .is_gap = true};
        LG_NEED_MEMORY(s->contacts->dynamics->error, lg_search_reserve(s->path, guard.tape));
        s->found |= lg_search_crossing(s->path, &guard, 0, &s->to);
    }
    return LG_OK;
}

static int sample_margins(void *self, double at, double *values, double *noise)
{
    search *s = self;
    lg_contacts *contacts = s->contacts;
    if (contacts->may_step && (++s->samples - FREE_SAMPLES) * contacts->stepper.pace >
                                  SAMPLES_A_PACE * fabs(s->path->h)) {
        return LG_FAIL(contacts->dynamics->error, LG_FAILED,
                       "the forces at '%s' are lost in rounding",
                       lg_point_name(contacts, contacts->points.list.at));
    }
    lg_path_state(s->path, at, s->y);
    LG_TRY(lg_dynamics_reactions(s->contacts->dynamics, s->path->t + at * s->path->h, s->y));
    lg_lasting_margins(s->contacts, s->y, values, noise);
    return LG_OK;
}

static int search_shapes(search *s, lg_agenda *agenda)
{
    const lg_prediction *next;
    LG_TRY(lg_agenda_next(agenda, &next));
    s->to = next ? next->s : s->to;
    s->found |= next != NULL;
    return LG_OK;
}

/* A limit's gap changes no faster than its joint's coordinate, which stays within the sum of its
 * coefficients' sizes of where it ends. Twice that leaves room for the error of the path in y. */
bool lg_collisions_within_reach(lg_contacts *contacts, const lg_path *joints)
{
    for (int k = 0; k < contacts->set->law_count; k++) {
        const lg_law *law = &contacts->set->laws[k];
        if (law->coordinate == LG_NONE) {
            return true;
        }
        const double *coefficients = joints->coefficients + (size_t)law->coordinate * joints->terms;
        double gap, travel = 0;
        for (int power = 1; power < joints->terms; power++) {
            travel += fabs(coefficients[power]);
        }
        lg_site_read(contacts, lg_scripted_site(k), &law->kinematics.gap, &gap);
        if (!(gap > 2 * travel + contacts->detector.bands[k])) {
            return true;
        }
    }
    return !lg_contacts_are_apart(contacts);
}

int lg_collisions_search(lg_agenda *agenda, bool keeps, double *to, lg_collision *found)
{
    lg_contacts *contacts = agenda->contacts;
    lg_path *path = agenda->path;
    search s = {contacts, path, agenda->y, *to, false, 0};
    lg_detector_measure(contacts);
    LG_TRY(search_impacts(&s));
    agenda->ends_at_gap = s.found;
    if (contacts->set->solids.count > 0) {
        LG_TRY(lg_agenda_open(agenda, s.to, keeps));
        LG_TRY(search_shapes(&s, agenda));
    }
    int ended = LG_NONE;
    if (contacts->points.list.count > 0 && !contacts->stepped) {
        lg_sampler margins = {&s, lg_lasting_margins(contacts, NULL, NULL, NULL), sample_margins,
                              &path->samples};
        int status = lg_search_sampled(&margins, 0, &s.to, &ended);
        LG_NEED_MEMORY(contacts->dynamics->error, status != LG_NO_MEMORY);
        LG_TRY(status);
    }
    *found = ended != LG_NONE ? LG_MODE_ENDS : s.found ? LG_GAP_CLOSES : LG_NO_COLLISION;
    *to = *found ? s.to : *to;
    return LG_OK;
}

int lg_collisions_resume(lg_agenda *agenda, double *to, lg_collision *found)
{
    search s = {.to = agenda->to, .found = agenda->ends_at_gap};
    LG_TRY(search_shapes(&s, agenda));
    *found = s.found ? LG_GAP_CLOSES : LG_NO_COLLISION;
    *to = s.to;
    return LG_OK;
}
