/* The solves of src/linear, held to their residuals on seeded random systems. */
#include "linear/anderson.h"
#include "linear/eigenproblem.h"
#include "linear/pencil.h"
#include "linear/saddle.h"
#include "linear/sparse.h"
#include "linear/vector.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST = 1002, WIDTH = 6 };

static int failures;

static void expect(bool holds, const char *what, double value)
{
    if (!holds) {
        printf("failed: %s (%g)\n", what, value);
        failures++;
    }
}

/* In [-1, 1). */
static double random_number(void)
{
    static unsigned long long state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (double)(state >> 11U) / 0x1p52 - 1;
}

/* [M G'; G 0], with a diagonal M and up to WIDTH entries in each row of G. */
typedef struct kkt {
    int variables, rows;
    int diagonal[MOST], start[MOST], column[WIDTH * MOST];
    double values[(1 + WIDTH) * MOST], unit[MOST];
    lg_structure *structure;
    lg_saddle saddle;
} kkt;

static kkt *begin(int variables)
{
    kkt *s = calloc(1, sizeof *s);
    s->variables = variables;
    for (int j = 0; j < variables; j++) {
        s->diagonal[j] = j;
        s->values[j] = 1.5 + random_number();
        s->unit[j] = 1;
    }
    return s;
}

static void add_row(kkt *s, int count, const int *columns, const double *gradient)
{
    int first = s->start[s->rows];
    for (int k = 0; k < count; k++) {
        s->column[first + k] = columns[k];
        s->values[s->variables + first + k] =
            gradient ? gradient[k] : (k + 1) + random_number() / 2;
    }
    s->start[++s->rows] = first + count;
}

static void analyse(kkt *s)
{
    s->structure = lg_structure_new(&(lg_pattern){s->variables, s->rows, s->variables, s->diagonal,
                                                  s->diagonal, s->start, s->column});
    lg_saddle_init(&s->saddle, s->structure);
}

static void end(kkt *s)
{
    lg_saddle_release(&s->saddle);
    lg_structure_free(s->structure);
    free(s);
}

/* The largest entry of K x - b against the size of its terms, with K written out here. */
static double residual(const kkt *s, const double *x, const double *b)
{
    static double sum[2 * MOST], size[2 * MOST];
    int n = s->variables;
    for (int i = 0; i < n + s->rows; i++) {
        sum[i] = (i < n ? s->values[i] * x[i] : 0) - b[i];
        size[i] = 1 + fabs(sum[i]);
    }
    for (int r = 0; r < s->rows; r++) {
        for (int p = s->start[r]; p < s->start[r + 1]; p++) {
            double g = s->values[n + p];
            sum[s->column[p]] += g * x[n + r];
            size[s->column[p]] += fabs(g * x[n + r]);
            sum[n + r] += g * x[s->column[p]];
            size[n + r] += fabs(g * x[s->column[p]]);
        }
    }
    double worst = 0;
    for (int i = 0; i < n + s->rows; i++) {
        worst = lg_larger(worst, fabs(sum[i]) / size[i]);
    }
    return worst;
}

static void check_solve(kkt *s, const char *what)
{
    static double b[2 * MOST], x[2 * MOST];
    analyse(s);
    for (int i = 0; i < s->variables + s->rows; i++) {
        x[i] = b[i] = random_number();
    }
    int status = lg_saddle_factor(&s->saddle, s->values, NULL, s->unit);
    expect(status == LG_OK, what, status);
    lg_saddle_solve(&s->saddle, x);
    expect(residual(s, x, b) < 1e-12, what, residual(s, x, b));
    end(s);
}

/* Row r holds three neighbours, so the rows are independent. */
static kkt *chain(int rows)
{
    kkt *s = begin(2 * rows + 1);
    for (int r = 0; r < rows; r++) {
        add_row(s, 3, (int[]){2 * r, 2 * r + 1, 2 * r + 2}, NULL);
    }
    return s;
}

static void test_saddles(void)
{
    for (int rows = 0; rows < 40; rows++) {
        check_solve(chain(rows), "a chain");
    }
    kkt *s = chain(20);
    for (int j = 0; j < s->variables; j += 4) {
        s->values[j] *= 1e6;
    }
    check_solve(s, "masses a million apart");
    s = chain(20);
    s->values[7] = s->values[21] = 0;
    check_solve(s, "massless variables that rows determine");
    for (int width = 1; width <= 3; width++) { /* twins, some of which lack a mass */
        s = begin(30 * width);
        for (int r = 0; r < 29 * width; r += width) {
            add_row(s, 2 * width, (int[]){r, r + 1, r + 2, r + 3, r + 4, r + 5}, NULL);
        }
        s->values[5 * width] = 0;
        s->values[12 * width - 1] = 0;
        check_solve(s, "a chain of particles");
    }
}

/* Masses of opposite signs cancel in their row's pivot, and that must be seen. */
static void test_cancellation(void)
{
    kkt *s = begin(2);
    s->values[0] = 1;
    s->values[1] = -1.001;
    add_row(s, 2, (int[]){0, 1}, (double[]){1, 1});
    analyse(s);
    lg_saddle_factor(&s->saddle, s->values, NULL, s->unit);
    expect(fabs(s->saddle.cancellation - 2001) < 1e-6, "a cancellation", s->saddle.cancellation);
    end(s);
}

static void test_hub(void)
{
    kkt *s = begin(1001);
    for (int r = 0; r < 1000; r++) {
        add_row(s, 2, (int[]){0, r + 1}, NULL);
    }
    analyse(s);
    int entries = s->structure->start[s->structure->size];
    expect(entries == 2000, "a hub, which is a tree, has no fill", entries);
    lg_saddle_release(&s->saddle);
    lg_structure_free(s->structure);
    check_solve(s, "a hub");
}

static void test_free_mode(void)
{
    kkt *s = begin(3);
    s->values[1] = s->values[2] = 0;
    add_row(s, 2, (int[]){1, 2}, (double[]){1, -2});
    analyse(s);
    int status = lg_saddle_factor(&s->saddle, s->values, NULL, s->unit);
    const double *mode = s->saddle.free_mode;
    expect(status == LG_FAILED, "a motion with no mass fails", status);
    expect(mode[0] == 0 && fabs(mode[1] / mode[2] - 2) < 1e-12, "that motion", mode[1] / mode[2]);
    s->values[0] = NAN;
    status = lg_saddle_factor(&s->saddle, s->values, NULL, s->unit);
    expect(status == LG_RETRY, "a NaN asks for a retry", status);
    end(s);
}

/* Rows g and 2 g hold a load of 5 along g. The least split is 1 and 2. */
static void test_redundant_rows(void)
{
    kkt *s = begin(2);
    add_row(s, 2, (int[]){0, 1}, (double[]){3, 4});
    add_row(s, 2, (int[]){0, 1}, (double[]){6, 8});
    analyse(s);
    bool omit[4] = {0};
    lg_saddle_drop_dependent(&s->saddle, s->values, omit, s->unit);
    expect(omit[2] != omit[3], "one of two like rows is dropped", omit[2] + omit[3]);
    double x[4] = {15, 20, 0, 0};
    lg_saddle_factor(&s->saddle, s->values, omit, s->unit);
    lg_saddle_solve(&s->saddle, x);
    lg_saddle_least_norm(&s->saddle, omit + 2, x);
    double miss = fabs(x[0]) + fabs(x[1]) + fabs(x[2] - 1) + fabs(x[3] - 2);
    expect(miss < 1e-13, "least-norm multipliers", miss);
    end(s);
}

/* sigma I + B, where B = [0 -1; 1 0] is given with a repeated entry. */
static void test_pencil(void)
{
    lg_pencil pencil;
    lg_pencil_init(&pencil, 2, 5, (int[]){0, 1, 0, 1, 1}, (int[]){0, 1, 1, 0, 0});
    const double b[] = {0, 0, -1, 0.25, 0.75};
    for (int k = 0; k < 5; k++) {
        pencil.a[pencil.home[k]] += k < 2;
        pencil.b[pencil.home[k]] += b[k];
    }
    expect(!lg_pencil_refactor(&pencil, (lg_shifts){2, 1, 1}), "no pivots to reuse", 0);
    expect(lg_pencil_factor(&pencil, (lg_shifts){2, 0, 1}) == LG_RETRY, "sigma = i is singular", 0);
    expect(lg_pencil_factor(&pencil, (lg_shifts){3, 2, 1}) == LG_OK, "a regular pencil", 0);
    expect(lg_pencil_refactor(&pencil, (lg_shifts){2, 1, 1}), "its pivots serve again", 0);
    /* The inverse takes (1, 0) to (sigma, -1) / (sigma^2 + 1). */
    double x[2] = {1, 0}, y[2] = {1, 0}, re[2] = {1, 0}, im[2] = {0, 0};
    lg_pencil_solve_real(&pencil, x);
    lg_pencil_solve(&pencil, y, re, im);
    double miss = fabs(x[0] - 0.4) + fabs(x[1] + 0.2) + fabs(y[0] - 0.4) + fabs(y[1] + 0.2) +
                  fabs(re[0] - 0.6) + fabs(im[0] + 0.2) + fabs(re[1] + 0.2) + fabs(im[1] - 0.4);
    expect(miss < 1e-15, "a pencil's solutions", miss);
    lg_pencil_release(&pencil);
}

/* Few random entries beside the diagonal give many blocks, and the rows' sizes differ widely. */
static void test_random_pencil(int size, int count, double scale)
{
    static int rows[MOST], columns[MOST];
    static double a[MOST], b[MOST], given[3][MOST], x[3][MOST], gross[MOST];
    lg_shifts sigma = {3, 2, -1.5};
    lg_pencil pencil;
    for (int k = 0; k < count; k++) {
        rows[k] = k < size ? k : (int)((random_number() + 1) / 2 * size);
        columns[k] = k < size ? (k + 1) % size : (int)((random_number() + 1) / 2 * size);
    }
    lg_pencil_init(&pencil, size, count, rows, columns);
    for (int k = 0; k < count; k++) {
        double weight = rows[k] % 2 ? scale : 1;
        pencil.a[pencil.home[k]] += a[k] = weight * (k < size ? 2 : random_number());
        pencil.b[pencil.home[k]] += b[k] = weight * random_number();
    }
    for (int i = 0; i < 3 * size; i++) {
        x[i / size][i % size] = given[i / size][i % size] =
            random_number() * (i % size % 2 ? scale : 1);
        gross[i % size] = 0;
    }
    expect(lg_pencil_factor(&pencil, sigma) == LG_OK, "a random pencil", size);
    lg_pencil_solve(&pencil, x[0], x[1], x[2]);
    for (int k = 0; k < count; k++) {
        int i = rows[k], j = columns[k];
        double re = sigma.complex_re * a[k] + b[k], im = sigma.complex_im * a[k];
        given[0][i] -= (sigma.real * a[k] + b[k]) * x[0][j];
        given[1][i] -= re * x[1][j] - im * x[2][j];
        given[2][i] -= re * x[2][j] + im * x[1][j];
        gross[i] += fabs(a[k]) * (1 + fabs(x[0][j]) + fabs(x[1][j]) + fabs(x[2][j]));
    }
    for (int i = 0; i < 3 * size; i++) { /* pivots may be a thousandth of their column */
        double miss = fabs(given[i / size][i % size]) / gross[i % size];
        expect(miss < 1e-10, "a random pencil's residual", miss);
    }
    lg_pencil_release(&pencil);
}

/* Like copies of a random chain, so that each eigenvalue is repeated. `bed` moves them all. */
static lg_eigenproblem random_chains(int copies, int length, double bed, const double *unit)
{
    lg_eigenproblem p = {.size = copies * length, .unit = unit, .scale = 4 + fabs(bed)};
    for (int j = 0; j < length; j++) {
        double mass = pow(10, random_number()), spring = pow(10, random_number());
        double lever = random_number();
        for (int i = j; i < p.size; i += length) {
            lg_entries_add(&p.mass, i, i, mass);
            lg_entries_add(&p.stiffness, i, i, bed * mass);
            for (int k = 0; k < 4 && j > 0; k++) {
                lg_entries_add(&p.stiffness, i - k / 2, i - k % 2, k % 3 ? -spring : spring);
            }
            if (j % 5 == 4) {
                lg_entries_add(&p.gradient, p.rows, i, 1);
                lg_entries_add(&p.gradient, p.rows, i - 1, -1 - lever);
                lg_entries_add(&p.gradient, p.rows++, i - 3, lever);
            }
        }
    }
    return p;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Lanczos' method must miss none of the eigenvalues that LAPACK finds nearest to zero. */
static void test_eigenproblem(int copies, int length, double bed, int count)
{
    static double unit[MOST], all[MOST], few[MOST], vectors[20 * MOST];
    for (int j = 0; j < MOST; j++) {
        unit[j] = 1;
    }
    lg_eigenproblem p = random_chains(copies, length, bed, unit);
    int freedoms = p.size - p.rows;
    count = count < freedoms ? count : freedoms;
    expect(lg_eigenproblem_values(&p, all) == LG_OK, "all the eigenvalues", length);
    expect(lg_eigenproblem_nearest(&p, 0, count, few, vectors) == LG_OK, "the nearest", length);
    for (int k = 0; k < freedoms; k++) {
        all[k] = fabs(all[k]);
        few[k] = fabs(few[k]);
    }
    qsort(all, (size_t)freedoms, sizeof *all, compare_numbers);
    qsort(few, (size_t)count, sizeof *few, compare_numbers);
    for (int k = 0; k < count; k++) {
        expect(fabs(few[k] - all[k]) < 1e-11 * p.scale, "an eigenvalue", few[k] - all[k]);
    }
    free(p.stiffness.at);
    free(p.mass.at);
    free(p.gradient.at);
}

/* [0 2; 4 1], which starts at column 1 and needs pivoting. */
static void test_lu(void)
{
    lg_entry list[] = {{0, 0, 9}, {0, 2, 2}, {1, 1, 3}, {1, 1, 1}, {1, 2, 1}};
    lg_lu *lu = NULL;
    expect(lg_lu_new(&(lg_entries){list, 5, 5, false}, 1, 2, &lu) == LG_OK, "a block's factors", 0);
    double x[2] = {4, 6}, y[2] = {8, 4};
    lg_lu_solve(lu, false, x);
    lg_lu_solve(lu, true, y);
    expect(x[0] == 1 && x[1] == 2 && y[0] == 1 && y[1] == 2, "a solve and its transpose", x[0]);
    lg_lu_free(lu);
    expect(lg_lu_new(&(lg_entries){list, 2, 5, false}, 1, 2, &lu) == LG_RETRY, "a singular block",
           0);
    lg_lu_free(lu);
}

/* x = A x + b with A = diag(-3, 2, 5) diverges when iterated. As GMRES, this ends in four steps. */
static void test_anderson(void)
{
    const double a[] = {-3, 2, 5};
    double x[3] = {0}, work[3 * LG_ANDERSON_VECTORS] = {0};
    lg_anderson anderson = lg_anderson_start(3, work);
    for (int step = 0; step < 4; step++) {
        for (int i = 0; i < 3; i++) {
            anderson.image[i] = a[i] * x[i] + 1;
            anderson.residual[i] = anderson.image[i] - x[i];
        }
        lg_anderson_advance(&anderson, x);
    }
    for (int i = 0; i < 3; i++) {
        expect(fabs(x[i] - 1 / (1 - a[i])) < 1e-12, "Anderson's fixed point", x[i]);
    }
}

int main(void)
{
    test_saddles();
    test_cancellation();
    test_hub();
    test_free_mode();
    test_redundant_rows();
    for (int k = 0; k < 60; k++) {
        const double beds[] = {0, 0.01, -0.3, 50, -1000};
        test_eigenproblem(1 + k % 4, 1 + k * 7 % 83, beds[k % 5], 1 + k % 19);
    }
    test_pencil();
    for (int size = 1; size < 60; size++) {
        test_random_pencil(size, size * (3 + size % 4) / 2, size % 3 ? 1 : 1e200);
    }
    test_lu();
    test_anderson();
    return failures > 0;
}
