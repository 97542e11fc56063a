/* The derivatives of lasting contacts, which come as callbacks and have no expressions: central
 * differences, extrapolated to a step of zero (Ridders, 1982). They are good to about 1e-12. */
#include "analysis/variation.h"

#include "contact/state.h"
#include "dynamics/dynamics.h"
#include "linear/vector.h"

#include <float.h>

enum { MOST_LEVELS = 14 };
/* Steps, as parts of a variable's scale: the first of a tableau, and the only one for statics. */
static const double FIRST_STEP = 1.0 / 32, LONE_STEP = 1.0 / 131072;

/* The outputs are the contacts' part of each law, then the extra rows' gaps, then their rates. */
typedef struct differ {
    lg_variation *variation;
    lg_dynamics *dynamics;
    int outputs, levels;
    double *multipliers; /* of the extra rows */
    lg_row_values rows;
    double *behind, *best, *error, *rounding;
    double *tableau; /* `levels` arrays of outputs, then a new quotient */
} differ;

double lg_contact_reach(const lg_motion *motion)
{
    double reach = motion->dynamics.scale.length;
    for (int k = 0; motion->contacts && k < motion->contacts->set->solid_count; k++) {
        double radius = motion->contacts->scene.bounds[k].radius;
        reach = radius > 0 ? lg_smaller(radius, reach) : reach;
    }
    return reach;
}

static void evaluate(const differ *f, double *out)
{
    lg_dynamics *d = f->dynamics;
    const lg_system *system = d->system;
    const lg_extra_rows *extra = &d->rows.extra;
    const double *accelerations = d->banks.at[LG_BANK_RATE] + system->positions;
    int nv = system->velocities, first = nv + system->multiplier_count;
    lg_clear(first, out);
    extra->evaluate(extra->self, &f->rows);
    extra->react(extra->self, f->multipliers, out);
    lg_copy(first - nv - system->row_count, out + nv + system->row_count,
            d->banks.multipliers + system->row_count);
    for (int r = 0; r < extra->count; r++) {
        out[first + r] = -f->rows.gamma[r];
        for (int p = extra->start[r]; p < extra->start[r + 1]; p++) {
            out[extra->column[p]] += f->multipliers[r] * f->rows.gradient[p];
            out[first + r] += f->rows.gradient[p] * accelerations[extra->column[p]];
        }
        out[first + extra->count + r] = f->rows.position[r];
        out[first + 2 * extra->count + r] = f->rows.velocity[r];
    }
    for (int i = 0; i < first; i++) {
        out[i] = -out[i];
    }
}

/* False if nothing changes. */
static bool take_quotient(const differ *f, double *x, bool is_parameter, double scale, double h,
                          double *quotient)
{
    double middle = *x, sides[] = {middle + h, middle - h};
    double *outs[] = {quotient, f->behind};
    for (int side = 0; side < 2; side++) {
        *x = sides[side];
        f->variation->motion->contacts->measured &= !is_parameter;
        evaluate(f, outs[side]);
    }
    *x = middle;
    f->variation->motion->contacts->measured &= !is_parameter;
    bool changes = false;
    int nv = f->dynamics->system->velocities;
    double work = 0; /* a force that cancels to nothing still has the rounding of the others */
    for (int j = 0; j < nv; j++) {
        work = lg_larger(fabs(quotient[j]) * f->dynamics->scale.unit[j], work);
    }
    for (int i = 0; i < f->outputs; i++) {
        double gross = fabs(quotient[i]) + fabs(f->behind[i]);
        gross += i < nv ? work / f->dynamics->scale.unit[i] : 0;
        quotient[i] = (quotient[i] - f->behind[i]) / (sides[0] - sides[1]);
        f->rounding[i] = DBL_EPSILON * (gross + fabs(quotient[i]) * (fabs(middle) + scale)) / h;
        changes |= quotient[i] != 0;
    }
    return changes;
}

/* Adds a row to one output's tableau. True once shorter steps could only add rounding. */
static bool extrapolate(const differ *f, int i, int level, double value)
{
    double weight = 4;
    for (int order = 0; order < level; order++) {
        double *older = &f->tableau[(size_t)order * f->outputs + i];
        double better = value + (value - *older) / (weight - 1);
        double error = fmax(fabs(better - value), fabs(better - *older)) + f->rounding[i];
        if (error < f->error[i]) {
            f->error[i] = error;
            f->best[i] = better;
        }
        *older = value;
        value = better;
        weight *= 4;
    }
    f->tableau[(size_t)level * f->outputs + i] = value;
    return f->error[i] <= 2 * f->rounding[i];
}

/* Leaves the derivatives by *x in `best`. */
static void differentiate(const differ *f, double *x, bool is_parameter, double scale)
{
    double *quotient = f->tableau + (size_t)f->levels * f->outputs;
    double h = scale * (f->levels > 1 ? FIRST_STEP : LONE_STEP);
    for (int level = 0; level < f->levels; level++) {
        bool changes = take_quotient(f, x, is_parameter, scale, ldexp(h, -level), quotient);
        bool done = true;
        for (int i = 0; i < f->outputs; i++) {
            if (level == 0) {
                f->best[i] = quotient[i];
                f->error[i] = INFINITY;
            }
            done &= extrapolate(f, i, level, quotient[i]);
        }
        if (done || !changes) {
            return;
        }
    }
}

/* `place` is LG_NONE for the multiplier of an extra row, which has only a column. */
static void add_column(const differ *f, lg_place place, int column)
{
    lg_variation *variation = f->variation;
    int count = f->dynamics->rows.extra.count, own = f->dynamics->system->row_count;
    for (int i = 0; i < f->outputs; i++) {
        int past = i - variation->unknowns, row = past < 0 ? i : own + past % count;
        lg_entries *entries = past < 0       ? &variation->laws
                              : past < count ? &variation->gaps
                                             : &variation->rates;
        if (place == LG_NONE) {
            lg_entries_add(entries, row, column, f->best[i]);
        } else if (f->best[i] != 0) {
            lg_variation_add(variation, entries, row, place, f->best[i]);
        }
    }
}

static double size_or(double value, double otherwise)
{
    return value != 0 ? fabs(value) : otherwise;
}

static void vary(const differ *f, int bank, int index, double scale)
{
    differentiate(f, &f->dynamics->banks.at[bank][index], bank == LG_BANK_DATA, scale);
    add_column(f, lg_place_in(bank, index), 0);
}

static void vary_everything(const differ *f)
{
    const lg_variation *variation = f->variation;
    lg_dynamics *d = f->dynamics;
    const lg_system *system = d->system;
    const double *y = d->banks.at[LG_BANK_STATE], *rate = d->banks.at[LG_BANK_RATE];
    int nq = system->positions, nv = system->velocities;
    double reach = lg_contact_reach(variation->motion),
           speed = size_or(lg_scales_speed(&d->scale, y), 1);
    double push = size_or(lg_largest(nv, rate + nq), 1);
    double load = size_or(fmax(lg_largest(d->rows.extra.count, f->multipliers),
                               lg_largest(system->multiplier_count, d->banks.multipliers)),
                          1);
    for (int i = 0; i < nq; i++) {
        vary(f, LG_BANK_STATE, i, system->is_angle[i] ? 1 : reach);
    }
    for (int j = 0; j < nv; j++) {
        if (variation->kinds & LG_VELOCITY) {
            vary(f, LG_BANK_STATE, nq + j, speed * d->scale.unit[j]);
        }
        vary(f, LG_BANK_RATE, nq + j, fmax(push, speed * speed * d->scale.unit[j]));
    }
    for (int i = nq + nv; i < system->length; i++) {
        vary(f, LG_BANK_STATE, i, size_or(y[i], 1));
    }
    for (int i = 0; i < system->parameter_count && (variation->kinds & LG_PARAMETER); i++) {
        int index = LG_DATA_PARAMETERS + i;
        vary(f, LG_BANK_DATA, index, size_or(d->banks.data[index], reach));
    }
    for (int r = 0; r < system->row_count; r++) {
        vary(f, LG_BANK_MULTIPLIER, r, size_or(d->banks.multipliers[r], load));
    }
    for (int r = 0; r < d->rows.extra.count; r++) {
        differentiate(f, &f->multipliers[r], false, load);
        add_column(f, LG_NONE,
                   variation->width + lg_variation_row_law(variation, system->row_count + r));
    }
}

static void read_multipliers(const lg_contacts *contacts, double *multipliers)
{
    LG_EACH_TOUCH (touch, contacts) {
        lg_hold hold = touch->mode.hold;
        int end = hold == LG_HOLD_STICK ? touch->end : hold == LG_HOLD_SLIDE;
        for (int r = touch->first; r < end; r++) {
            *multipliers++ = touch->force[r];
        }
    }
}

int lg_variation_add_contacts(lg_variation *variation)
{
    lg_dynamics *d = &variation->motion->dynamics;
    int nv = d->system->velocities, count = d->rows.extra.count;
    lg_clear(nv, variation->contact_force);
    if (!d->rows.extra.react) {
        return LG_OK;
    }
    lg_pool pool = {0};
    differ f = {.variation = variation,
                .dynamics = d,
                .outputs = variation->unknowns + 2 * count,
                .levels = variation->kinds & LG_VELOCITY ? MOST_LEVELS : 1,
                .rows.gradient = LG_TAKE(&pool, double, d->rows.extra.start[count])};
    double **by_row[] = {&f.multipliers, &f.rows.position, &f.rows.velocity, &f.rows.gamma,
                         &f.rows.magnitude};
    double **by_output[] = {&f.behind, &f.best, &f.error, &f.rounding};
    for (size_t k = 0; k < sizeof by_row / sizeof *by_row; k++) {
        *by_row[k] = LG_TAKE(&pool, double, count);
    }
    for (size_t k = 0; k < sizeof by_output / sizeof *by_output; k++) {
        *by_output[k] = LG_TAKE(&pool, double, f.outputs);
    }
    f.tableau = LG_TAKE(&pool, double, (size_t)(f.levels + 1) * f.outputs);
    bool failed = pool.failed;
    if (!failed) {
        read_multipliers(variation->motion->contacts, f.multipliers);
        vary_everything(&f);
        evaluate(&f, f.best); /* which also restores what the contacts report */
        lg_add_multiple(nv, variation->contact_force, -1, f.best);
    }
    lg_pool_clear(&pool);
    return failed ? lg_no_memory(d->error) : LG_OK;
}
