/* The mean of a smooth expression (see lg_is_tame) over a piece of a step, by Gauss-Kronrod
 * quadrature. The Gauss rule within each Kronrod rule estimates the error (Piessens et al.,
 * QUADPACK). The formulas are written for `width` lanes, so that a member of a sweep gets the bits
 * of a single run. */
#pragma once

#include "kernel/lanes.h"
#include "linear/vector.h"

enum { LG_RULE_COUNT = 2, LG_MOST_RULE_POINTS = 15 };

/* On [-1, 1], from the centre out. Values are taken less the centre's, so its weight is unused. */
typedef struct lg_rule {
    int count; /* of points on one side, with the centre */
    double points[8], kronrod[8], gauss[8];
} lg_rule;

/* Those of 9 and of 15 points. The first is enough for most steps of a method of order 8. */
extern const lg_rule lg_rules[LG_RULE_COUNT];

static inline int lg_rule_size(const lg_rule *rule)
{
    return 2 * rule->count - 1;
}

/* The centre is point 0, and the others follow in pairs. */
static inline double lg_rule_place(const lg_rule *rule, int point, double from, double to)
{
    double offset = rule->points[(point + 1) / 2] * (to - from) / 2;
    return (from + to) / 2 + (point % 2 ? -offset : offset);
}

/* What a rule finds in each lane. */
typedef struct lg_rule_result {
    double mean[LG_MOST_LANES], largest[LG_MOST_LANES];
    lg_lane_flag is_accurate[LG_MOST_LANES];
} lg_rule_result;

/* `largest` is the size of the values so far. The rules must agree as well as the step's path is
 * known, and Kronrod's is then far better than that. */
LG_INLINE void lg_rule_apply(const lg_rule *rule, size_t width, const double *values, bool squares,
                             double tolerance, const double *largest, lg_rule_result *result)
{
    double base[LG_MOST_LANES], fine[LG_MOST_LANES], coarse[LG_MOST_LANES];
    LG_FOR_LANES (l, width) {
        base[l] = squares ? values[l] * values[l] : values[l]; /* so that a constant is exact */
        fine[l] = coarse[l] = 0;
    }
    const double *a = values, *b = values;
    for (size_t k = 1; k < (size_t)rule->count; k++) {
        b = values + 2 * k * width;
        a = b - width;
        LG_FOR_LANES (l, width) {
            double both = (squares ? a[l] * a[l] + b[l] * b[l] : a[l] + b[l]) - 2 * base[l];
            fine[l] += rule->kronrod[k] * both;
            coarse[l] += rule->gauss[k] * both;
        }
    }
    LG_FOR_LANES (l, width) {
        double ends = lg_larger(fabs(a[l]), fabs(b[l]));
        double size = lg_larger(lg_larger(ends, fabs(values[l])), largest[l]);
        result->mean[l] = base[l] + fine[l] / 2;
        result->largest[l] = size;
        result->is_accurate[l] =
            fabs(fine[l] - coarse[l]) <= 2 * tolerance * size * (squares ? size : 1);
    }
}
