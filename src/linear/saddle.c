/* With Z the completed columns of the pivots that were passed over, and K1 the rest of K,
 *
 *     K^-1 = K1^-1 + Z (Z' K Z)^-1 Z'.
 *
 * Z' K Z is formed as written, since that does not cancel as the Schur complement does. */
#include "linear/saddle.h"

#include "linear/vector.h"

#include <lapack.h>
#include <stdlib.h>

/* A direction of independence s^2 is scaled by s^2 / (s^2 + DAMPING), before the refinements. */
static const double DAMPING = 3e-9;
/* Multiples of the damping: the independence of nearly dependent rows, and of ordinary ones. */
static const double NEARLY_DEPENDENT = 3e3, ORDINARY = 3e4;
/* A pivot that cancels this much goes to the dense block. */
static const double PIVOT_LIMIT = 1e6;
/* Past LARGEST_CHEAP_BLOCK, pivots are kept up to this cancellation; refinement repairs them. */
static const double LENIENT_LIMIT = 1e11;
/* A motion has no inertia if its eigenvalue is below this, where the pivots have the size one. */
static const double NO_INERTIA = 1e-13;
/* Rows this dependent are so but for rounding, and their eigenvalue holds no digits. */
static const double WHOLLY_DEPENDENT = 1e-26;
enum { LARGEST_CHEAP_BLOCK = 200, REFINEMENTS = 3 };

bool lg_saddle_init(lg_saddle *saddle, const lg_structure *structure)
{
    *saddle = (lg_saddle){.damping = DAMPING};
    saddle->row_norm = LG_TAKE(&saddle->pool, double, structure->pattern.rows);
    saddle->free_mode = LG_TAKE(&saddle->pool, double, structure->size);
    saddle->null_basis = LG_TAKE(&saddle->pool, double, LG_MOST_LISTED * structure->pattern.rows);
    for (size_t i = 0; i < sizeof saddle->work / sizeof *saddle->work; i++) {
        saddle->work[i] = LG_TAKE(&saddle->pool, double, structure->size);
    }
    return lg_factor_init(&saddle->factor, structure) && !saddle->pool.failed;
}

void lg_saddle_release(lg_saddle *saddle)
{
    lg_factor_release(&saddle->factor);
    free(saddle->basis.at);
    free(saddle->dense.at);
    free(saddle->metric.at);
    lg_pool_clear(&saddle->pool);
    *saddle = (lg_saddle){0};
}

double lg_saddle_damping(double independence, int rows)
{
    double ordinary = lg_larger(independence, 1 / ((double)rows * rows * rows));
    return independence > 0 ? lg_smaller(ordinary / ORDINARY, DAMPING) : DAMPING;
}

void lg_saddle_measure_rows(lg_saddle *saddle)
{
    const lg_pattern *pattern = &saddle->factor.structure->pattern;
    const double *gradient = saddle->values + pattern->mass_count;
    for (int r = 0; r < pattern->rows; r++) {
        double sum = 0;
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            double entry = gradient[p] * saddle->unit[pattern->row_column[p]];
            sum += entry * entry;
        }
        saddle->row_norm[r] = sum;
    }
}

void lg_saddle_complete(const lg_saddle *saddle, int unknown, double *z)
{
    const lg_structure *structure = saddle->factor.structure;
    double *pick = saddle->work[0];
    lg_clear(structure->size, pick);
    pick[unknown] = -1;
    lg_pattern_multiply(&structure->pattern, saddle->values, pick, z);
    lg_factor_solve(&saddle->factor, z);
    z[unknown] = 1;
}

double lg_saddle_independence(const lg_saddle *saddle, const double *z, double *force)
{
    const lg_pattern *pattern = &saddle->factor.structure->pattern;
    const double *gradient = saddle->values + pattern->mass_count;
    double size = 0;
    lg_clear(pattern->variables, force);
    for (int r = 0; r < pattern->rows; r++) {
        double weight = z[pattern->variables + r];
        size = lg_larger(weight * weight * saddle->row_norm[r], size);
        for (int p = pattern->row_start[r]; p < pattern->row_start[r + 1]; p++) {
            int j = pattern->row_column[p];
            force[j] += weight * gradient[p] * saddle->unit[j];
        }
    }
    for (int j = 0; saddle->omit && j < pattern->variables; j++) {
        force[j] = saddle->omit[j] ? 0 : force[j];
    }
    return size > 0 ? lg_dot(pattern->variables, force, force) / size : 0;
}

/* The size of a pivot's terms, or where it has none, what the heaviest variable would give it. */
static double pivot_scale(const lg_saddle *saddle, int unknown, double heaviest)
{
    const lg_structure *structure = saddle->factor.structure;
    int r = unknown - structure->pattern.variables;
    double scale = saddle->factor.gross[structure->position[unknown]];
    if (scale == 0) {
        scale = r < 0 ? heaviest / (saddle->unit[unknown] * saddle->unit[unknown])
                      : saddle->row_norm[r] / heaviest;
    }
    return scale > 0 && isfinite(scale) ? scale : 1;
}

/* Fills `columns` with Z, scaled to pivots of size one, and `block` with Z' K Z. */
static void form_block(lg_saddle *saddle, double *columns, double *block)
{
    const lg_structure *structure = saddle->factor.structure;
    int size = structure->size, order = saddle->block;
    double heaviest = 0, *product = saddle->work[1];
    for (int j = 0; j < structure->pattern.variables; j++) {
        heaviest = lg_larger(fabs(saddle->values[j]) * saddle->unit[j] * saddle->unit[j], heaviest);
    }
    for (int a = 0; a < order; a++) {
        double *z = columns + (size_t)a * size;
        int unknown = saddle->factor.passed[a];
        double scale = 1 / sqrt(pivot_scale(saddle, unknown, heaviest));
        lg_saddle_complete(saddle, unknown, z);
        for (int i = 0; i < size; i++) {
            z[i] *= scale;
        }
        lg_pattern_multiply(&structure->pattern, saddle->values, z, product);
        for (int b = 0; b <= a; b++) {
            block[a * order + b] = lg_dot(size, columns + (size_t)b * size, product);
            block[b * order + a] = block[a * order + b];
        }
    }
}

/* Turns each eigenvector into a column w of `basis`, with the gain of w w' in the inverse. */
static int weigh_directions(lg_saddle *saddle, const double *columns, const double *vectors)
{
    const lg_structure *structure = saddle->factor.structure;
    int size = structure->size, order = saddle->block;
    double *gain = saddle->dense.at;
    for (int a = 0; a < order; a++) {
        double *w = saddle->basis.at + (size_t)a * size, of_variables = 0;
        lg_clear(size, w);
        for (int b = 0; b < order; b++) {
            double share = vectors[a * order + b];
            lg_add_multiple(size, w, share, columns + (size_t)b * size);
            of_variables +=
                saddle->factor.passed[b] < structure->pattern.variables ? share * share : 0;
        }
        lg_pattern_multiply(&structure->pattern, saddle->values, w, saddle->work[1]);
        double eigenvalue = lg_dot(size, w, saddle->work[1]);
        bool moves = of_variables > 1e-3; /* else it is a combination of rows, but for rounding */
        if (moves && fabs(eigenvalue) < NO_INERTIA) {
            lg_copy(size, saddle->free_mode, w);
            return LG_FAILED;
        }
        double independence = moves ? 1 : lg_saddle_independence(saddle, w, saddle->work[1]);
        gain[a] = eigenvalue == 0 || independence < WHOLLY_DEPENDENT
                      ? 0
                      : independence / (independence + saddle->damping) / eigenvalue;
        saddle->cancellation = lg_larger(1 / (fabs(eigenvalue) + 1e-30), saddle->cancellation);
        if (a == 0 || independence < saddle->independence) {
            saddle->independence = independence;
            saddle->weakest = w;
            saddle->singular = independence < NEARLY_DEPENDENT * saddle->damping;
        }
    }
    return LG_OK;
}

static int factor_block(lg_saddle *saddle)
{
    int size = saddle->factor.structure->size, order = saddle->factor.passed_count;
    if (order > LG_LARGEST_BLOCK) {
        return LG_INVALID;
    }
    if (!LG_RESERVE(saddle->basis, 2LL * order * size) ||
        !LG_RESERVE(saddle->dense, order * (order + 4))) {
        return LG_NO_MEMORY;
    }
    double *columns = saddle->basis.at + (size_t)order * size, *block = saddle->dense.at + order;
    saddle->block = order;
    lg_saddle_measure_rows(saddle);
    form_block(saddle, columns, block);
    if (lg_first_not_finite(order * order, block) >= 0) {
        return LG_RETRY;
    }
    int info, room = 3 * order;
    LAPACK_dsyev("V", "L", &order, block, &order, saddle->dense.at, block + (size_t)order * order,
                 &room, &info);
    return info == 0 ? weigh_directions(saddle, columns, block) : LG_RETRY;
}

/* A variable with no entry at all: the commonest free mode, and there may be very many. */
static bool find_loose_variable(lg_saddle *saddle)
{
    const lg_structure *structure = saddle->factor.structure;
    const lg_pattern *pattern = &structure->pattern;
    double *ties = saddle->free_mode;
    lg_clear(structure->size, ties);
    for (int i = 0; i < lg_pattern_entries(pattern); i++) {
        bool of_mass = i < pattern->mass_count;
        ties[of_mass ? pattern->mass_row[i] : pattern->row_column[i - pattern->mass_count]] +=
            fabs(saddle->values[i]);
        ties[of_mass ? pattern->mass_column[i] : 0] += of_mass ? fabs(saddle->values[i]) : 0;
    }
    bool found = false;
    for (int j = 0; j < pattern->variables; j++) {
        ties[j] = ties[j] == 0 && !(saddle->omit && saddle->omit[j]) ? saddle->unit[j] : 0;
        found = found || ties[j] != 0;
    }
    return found;
}

int lg_saddle_factor(lg_saddle *saddle, const double *values, const bool *omit, const double *unit)
{
    lg_factor *factor = &saddle->factor;
    saddle->values = values;
    saddle->omit = omit;
    saddle->unit = unit;
    saddle->block = saddle->listed = 0;
    saddle->singular = false;
    saddle->independence = INFINITY;
    /* The last pivot of a chain cancels in proportion to its length, which is harmless. */
    double of_size = 2.0 * factor->structure->size;
    lg_factor_compute(factor, values, omit, lg_larger(PIVOT_LIMIT, 10 * of_size));
    saddle->cancellation = factor->cancellation;
    if (factor->passed_count == 0) {
        saddle->refinements = factor->cancellation >= lg_larger(LG_CANCELLATION_LIMIT, of_size);
        return LG_OK;
    }
    saddle->refinements = REFINEMENTS;
    if (lg_first_not_finite(lg_pattern_entries(&factor->structure->pattern), values) >= 0) {
        return LG_RETRY;
    }
    if (find_loose_variable(saddle)) {
        return LG_FAILED;
    }
    if (factor->passed_count > LARGEST_CHEAP_BLOCK) {
        lg_factor_compute(factor, values, omit, LENIENT_LIMIT);
        saddle->cancellation = factor->cancellation;
    }
    return factor->passed_count > 0 ? factor_block(saddle) : LG_OK;
}

/* x = K^-1 b, damped. */
static void apply_inverse(const lg_saddle *saddle, const double *b, double *x)
{
    int size = saddle->factor.structure->size;
    lg_copy(size, x, b);
    lg_factor_solve(&saddle->factor, x);
    for (int a = 0; a < saddle->block; a++) {
        const double *w = saddle->basis.at + (size_t)a * size;
        lg_add_multiple(size, x, saddle->dense.at[a] * lg_dot(size, w, b), w);
    }
}

void lg_saddle_solve(lg_saddle *saddle, double *x)
{
    if (saddle->refinements == 0) {
        lg_factor_solve(&saddle->factor, x);
        return;
    }
    const lg_structure *structure = saddle->factor.structure;
    double *b = saddle->work[0], *residual = saddle->work[1], *correction = saddle->work[2];
    lg_copy(structure->size, b, x);
    apply_inverse(saddle, b, x);
    for (int pass = 0; pass < saddle->refinements; pass++) {
        lg_pattern_multiply(&structure->pattern, saddle->values, x, residual);
        for (int i = 0; i < structure->size; i++) {
            residual[i] = b[i] - residual[i];
        }
        apply_inverse(saddle, residual, correction);
        lg_add_multiple(structure->size, x, 1, correction);
    }
}
