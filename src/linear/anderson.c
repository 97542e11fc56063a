#include "linear/anderson.h"

#include "linear/vector.h"

/* The relative distance of the points that probe a tangent. */
static const double PROBE = 1.0 / 1024;

lg_anderson lg_anderson_start(int n, double *work)
{
    size_t size = (size_t)n;
    return (lg_anderson){.n = n,
                         .image = work,
                         .residual = work + size,
                         .last_image = work + 2 * size,
                         .last_residual = work + 3 * size,
                         .origin = work + 4 * size,
                         .changes = work + 7 * size};
}

/* Adds the latest change to the history. False if it is nearly dependent on the earlier ones. */
static bool remember(lg_anderson *m)
{
    int n = m->n;
    double *q = m->changes + 2 * (size_t)m->depth * n;
    for (int j = 0; j < n; j++) {
        q[j] = m->residual[j] - m->last_residual[j];
        q[n + j] = m->image[j] - m->last_image[j];
    }
    double before = lg_dot(n, q, q);
    for (int k = 0; k < m->depth; k++) {
        const double *older = m->changes + 2 * (size_t)k * n;
        lg_add_multiple(2 * n, q, -lg_dot(n, q, older), older);
    }
    double after = lg_dot(n, q, q);
    if (!(after > 1e-12 * before)) { /* it would lose six digits or more */
        return false;
    }
    for (int j = 0; j < 2 * n; j++) {
        q[j] /= sqrt(after);
    }
    m->depth++;
    return true;
}

static void mix(lg_anderson *m, double *x)
{
    int n = m->n;
    if (m->has_last && (m->depth == LG_ANDERSON_DEPTH || !remember(m))) {
        m->depth = 0;
        remember(m);
    }
    m->has_last = true;
    lg_copy(n, m->last_image, m->image);
    lg_copy(n, m->last_residual, m->residual);
    lg_copy(n, x, m->image);
    for (int k = 0; k < m->depth; k++) {
        const double *q = m->changes + 2 * (size_t)k * n;
        lg_add_multiple(n, x, -lg_dot(n, q, m->residual), q + n);
    }
}

void lg_anderson_begin_on_tangent(lg_anderson *m, const double *x, double error)
{
    m->shrink = error > PROBE && isfinite(error) ? PROBE / error : 0;
    lg_copy(m->n, m->origin, x);
    lg_copy(2 * m->n, m->origin + m->n, m->image); /* the residual follows the image */
}

/* values = origin + factor (values - origin) */
static void stretch(int n, double *values, const double *origin, double factor)
{
    for (int j = 0; j < n; j++) {
        values[j] = origin[j] + factor * (values[j] - origin[j]);
    }
}

/* A tangent only has to lead to the right solution. Each entry is judged by itself, lest a light
 * part be lost beside a heavy one, unless it began near zero. */
static bool solves_tangent(const lg_anderson *m)
{
    const double *first = m->origin + 2 * m->n;
    double negligible = 1e-6 * lg_length(m->n, first);
    for (int j = 0; j < m->n; j++) {
        if (fabs(m->residual[j]) > fabs(first[j]) / 8 + negligible) {
            return false;
        }
    }
    return true;
}

void lg_anderson_advance(lg_anderson *m, double *x)
{
    int n = m->n;
    if (m->shrink == 0) {
        mix(m, x);
        return;
    }
    stretch(2 * n, m->image, m->origin + n, 1 / m->shrink);
    bool solved = solves_tangent(m);
    mix(m, x);
    if (solved || ++m->probes > LG_ANDERSON_DEPTH) {
        m->shrink = 0;
        m->has_last = false;
    } else {
        stretch(n, x, m->origin, m->shrink);
    }
}
