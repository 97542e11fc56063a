#include "integrate/path.h"

#include "base/number.h"
#include "kernel/lanes.h"
#include "linear/vector.h"

#include <stdlib.h>

/* The usual degree has a loop of its own, which becomes vectors. */
LG_VECTORIZED static void usual_state(size_t length, const double *restrict coefficients, double s,
                                      double *restrict y)
{
    size_t i = 0;
    for (; i + 4 <= length; i += 4) {
        LG_FOR_LANES (l, 4) {
            y[i + l] = lg_path_polynomial(coefficients + (i + l) * LG_PATH_TERMS, 1, s);
        }
    }
    for (; i < length; i++) {
        y[i] = lg_path_polynomial(coefficients + i * LG_PATH_TERMS, 1, s);
    }
}

void lg_path_state(const lg_path *path, double s, double *y)
{
    if (path->terms == LG_PATH_TERMS) {
        usual_state((size_t)path->length, path->coefficients, s, y);
        return;
    }
    for (int i = 0; i < path->length; i++) {
        y[i] = lg_path_value(path, i, s);
    }
}

/* Bounds from the Taylor series about the midpoint, using the sign of the quadratic term. */
LG_INLINE lg_enclosure enclose(const lg_path *path, int degree, int i, double from, double to)
{
    double b[LG_HIGHEST_DEGREE + 1], middle = (from + to) / 2, radius = (to - from) / 2;
    lg_copy(degree + 1, b, path->coefficients + (size_t)i * path->terms);
#pragma GCC unroll 8
    for (int pass = 0; pass < degree; pass++) {
#pragma GCC unroll 8
        for (int k = degree - 1; k >= pass; k--) {
            b[k] += middle * b[k + 1];
        }
    }
    double tail = 0, tail_slope = 0;
#pragma GCC unroll 8
    for (int k = degree; k > 2; k--) {
        tail = (tail + fabs(b[k])) * radius;
        tail_slope = (tail_slope + k * fabs(b[k])) * radius;
    }
    double bend = (2 * fabs(b[2]) + tail_slope) * radius;
    lg_interval slope = {b[1] - bend, b[1] + bend};
    if (slope.lo >= 0 || slope.hi <= 0) {
        double first = lg_path_value(path, i, from), last = lg_path_value(path, i, to);
        return (lg_enclosure){{lg_smaller(first, last), lg_larger(first, last)}, slope};
    }
    double swing = (fabs(b[1]) + tail * radius) * radius, square = b[2] * radius * radius;
    return (lg_enclosure){
        {b[0] - swing + lg_smaller(square, 0), b[0] + swing + lg_larger(square, 0)}, slope};
}

/* The usual degrees are written out, so that their loops unroll. */
lg_enclosure lg_path_enclose(const lg_path *path, int i, double from, double to)
{
    const double *c = path->coefficients + (size_t)i * path->terms;
    int terms = path->terms;
    while (terms > LG_PATH_TERMS && c[terms - 1] == 0) {
        terms--;
    }
    return terms == 3               ? enclose(path, 2, i, from, to)
           : terms == LG_PATH_TERMS ? enclose(path, LG_PATH_TERMS - 1, i, from, to)
                                    : enclose(path, terms - 1, i, from, to);
}

void lg_path_hermite(int length, int terms, const lg_step *step, double *coefficients)
{
    lg_clear(length * terms, coefficients);
    for (int i = 0; i < length; i++) {
        lg_path_cubic(step->y[i], step->y_new[i], step->h * step->dydt[i],
                      step->h * step->dydt_new[i], 1, coefficients + (size_t)i * terms);
    }
}

void lg_path_release(lg_path *path)
{
    free(path->enclosures.at);
    free(path->numbers.at);
    free(path->samples.at);
    free(path->places.at);
}

int lg_path_interpolate(lg_path *path, const lg_integrator_ops *ops, void *self,
                        const lg_step *step)
{
    int status = ops->interpolate ? ops->interpolate(self, step, path->coefficients) : LG_RETRY;
    if (status > 0) { /* it has no interpolant, or its further stages left the equations' domain */
        lg_path_hermite(path->length, path->terms, step, path->coefficients);
    }
    return status < 0 ? status : LG_OK;
}

double lg_path_point(int terms, int k)
{
    return k == terms - 1 ? 1 : (1 - cos(LG_PI * k / (terms - 1))) / 2;
}

/* Newton's divided differences, then his nested form multiplied out. */
void lg_path_through(int length, int terms, double *values, double *coefficients)
{
    double points[LG_HIGHEST_DEGREE + 1];
    for (int k = 0; k < terms; k++) {
        points[k] = lg_path_point(terms, k);
    }
    for (int order = 1; order < terms; order++) {
        for (int k = terms - 1; k >= order; k--) {
            double *row = values + (size_t)k * length, per = 1 / (points[k] - points[k - order]);
            for (int i = 0; i < length; i++) {
                row[i] = (row[i] - row[i - length]) * per;
            }
        }
    }
    for (int order = terms - 2; order > 0; order--) {
        for (int k = order; k < terms - 1; k++) {
            double *row = values + (size_t)k * length;
            lg_add_multiple(length, row, -points[order], row + length);
        }
    }
    for (int i = 0; i < length; i++) {
        for (int k = 0; k < terms; k++) {
            coefficients[(size_t)i * terms + k] = values[(size_t)k * length + i];
        }
    }
}
