/* Answering the questions of machine.h at the initial state. */
#include "initial/machine.h"

#include "linear/vector.h"
#include "model/value.h"
#include "sim/setup.h"

#include <stdlib.h>

enum { MOST_KEPT = 64 };
/* The fraction of a row that must be independent of the earlier ones. */
static const double INDEPENDENT = 1e-9;

static void free_formulas(void *first)
{
    for (lg_machine_formula *f = first, *next; f; f = next) {
        next = f->next;
        lg_output_release(&f->system);
        lg_output_release(&f->result);
        lg_pool_clear(&f->pool);
        free(f);
    }
}

static bool answers(const lg_machine_formula *f, const lg_machine_query *q)
{
    const lg_machine_query *own = &f->question;
    return own->purpose == q->purpose && own->count == q->count && own->rows == q->rows &&
           memcmp(own->coordinates, q->coordinates, (size_t)q->count * sizeof(lg_expr)) == 0 &&
           (q->rows == 0 ||
            memcmp(own->expressions, q->expressions, (size_t)q->rows * sizeof(lg_expr)) == 0);
}

/* The posture keeps the newest formulas. */
static int find_formula(lg_model *model, lg_posture *posture, const lg_machine_query *q,
                        lg_machine_formula **found)
{
    int kept = 0;
    for (lg_machine_formula *f = posture->formulas_of_machine.object; f; f = f->next) {
        if (answers(f, q)) {
            *found = f;
            return LG_OK;
        }
        if (++kept == MOST_KEPT) {
            free_formulas(f->next);
            f->next = NULL;
        }
    }
    lg_machine_formula *made = calloc(1, sizeof *made);
    int status =
        made ? lg_machine_derive(model, posture->linkage, *q, made) : lg_no_memory(&model->error);
    if (status != LG_OK) {
        free_formulas(made);
        return status;
    }
    made->next = posture->formulas_of_machine.object;
    posture->formulas_of_machine = (lg_cache){.object = made, .release = free_formulas};
    *found = made;
    return LG_OK;
}

static int refuse_coordinate(lg_model *model, const lg_machine_formula *f, int i)
{
    enum { SHOWN = 60 };
    lg_text_free(&model->text);
    lg_print_labelled(model, f->question.coordinates[i], false, SHOWN, &model->text);
    return LG_REFUSE(model,
                     "the coordinates are not independent at this pose: the constraints%s already "
                     "determine number %d, '%s'",
                     i > 0 ? " and the earlier ones" : "", i + 1, lg_text_string(&model->text));
}

/* du/dt or u, from a number for each row of the basis in `work`. */
static void solve(const lg_machine_formula *f, double *speeds)
{
    lg_basis_solve(&f->basis, f->work, speeds);
    for (int j = 0; j < f->speeds; j++) {
        speeds[j] *= f->units[j];
    }
}

/* Finds B, by columns. */
static int factor(lg_model *model, lg_machine_formula *f, const lg_linkage *linkage)
{
    int n = f->speeds, count = f->question.count;
    f->basis.count = 0;
    for (int r = 0; r < f->constraints + count; r++) {
        for (int j = 0; j < n; j++) {
            f->work[j] = f->rows[(size_t)r * n + j] * f->units[j];
        }
        double size = lg_linkage_gradient_size(linkage, lg_length(n, f->work));
        if (lg_basis_add(&f->basis, f->work, INDEPENDENT * size)) {
            f->taken[f->basis.count - 1] = r;
        } else if (r >= f->constraints) {
            return refuse_coordinate(model, f, r - f->constraints);
        }
    }
    if (f->basis.count < n) {
        return LG_REFUSE(model,
                         "the mechanism has %d degrees of freedom at this pose, and 'coordinates' "
                         "lists only %d",
                         count + n - f->basis.count, count);
    }
    for (int i = 0; i < count; i++) {
        lg_clear(n, f->work);
        f->work[n - count + i] = 1;
        solve(f, f->b + (size_t)i * n);
    }
    f->is_factored = !(f->system.depends & LG_ANY_VARIABLE);
    return LG_OK;
}

static int run(lg_model *model, const lg_machine_formula *f, const lg_output *output, double *x,
               double *values)
{
    lg_tape_run(output->tape, output->places, &x, values, f->scratch);
    return lg_first_not_finite(lg_tape_output_count(output->tape), values) < 0
               ? LG_OK
               : LG_REFUSE(model, "the result is not finite at this state");
}

/* Leaves B and the formula's results. */
static int evaluate(lg_model *model, const lg_machine_query *q, const double *accelerations,
                    lg_machine_formula **found)
{
    lg_posture *posture;
    LG_TRY(lg_check_expressions(model, q->count, q->coordinates));
    LG_TRY(lg_check_expressions(model, q->rows, q->expressions));
    LG_TRY(lg_posture_settled(model, &posture));
    LG_TRY(find_formula(model, posture, q, found));
    lg_machine_formula *f = *found;
    const lg_linkage *k = posture->linkage;
    double *x = posture->x;
    int n = f->speeds;
    LG_TRY(f->reads_speeds ? run(model, f, &k->own_speeds, x, x + k->speeds) : LG_OK);
    if (!f->is_factored) {
        LG_TRY(run(model, f, &f->system, x, f->rows));
        LG_TRY(factor(model, f, k));
    }
    if (accelerations) {
        const double *drift = f->rows + (size_t)(f->constraints + q->count) * n;
        for (int i = 0; i < n; i++) {
            int r = f->taken[i];
            f->work[i] = (r < f->constraints ? 0 : accelerations[r - f->constraints]) - drift[r];
        }
        solve(f, f->work + n);
        for (int j = 0; j < n; j++) {
            x[k->accelerations + f->speed_at[j]] = f->work[n + j];
        }
    }
    return run(model, f, &f->result, x, f->results);
}

/* values = factor times each of some rows, times B. */
static void project(const lg_machine_formula *f, int rows, double factor, double *values)
{
    int n = f->speeds, count = f->question.count;
    for (int r = 0; r < rows; r++) {
        for (int i = 0; i < count; i++) {
            values[(size_t)r * count + i] =
                0 + factor * lg_dot(n, f->results + (size_t)r * n, f->b + (size_t)i * n);
        }
    }
}

int lg_model_mass_matrix(lg_model *model, int count, const lg_expr *coordinates, double *matrix)
{
    lg_machine_formula *f;
    LG_TRY(evaluate(model,
                    &(lg_machine_query){LG_FOR_MASS_MATRIX, count, .coordinates = coordinates},
                    NULL, &f));
    int n = f->speeds;
    for (int i = 0; i < count; i++) {
        const double *b = f->b + (size_t)i * n, *row = f->results;
        for (int j = 0; j < n; row += ++j) { /* work = M b */
            f->work[j] = lg_dot(j + 1, row, b);
            lg_add_multiple(j, f->work, b[j], row);
        }
        for (int j = 0; j <= i; j++) {
            matrix[(size_t)i * count + j] = matrix[(size_t)j * count + i] =
                lg_dot(n, f->work, f->b + (size_t)j * n);
        }
    }
    return LG_OK;
}

int lg_model_jacobian(lg_model *model, int rows, const lg_expr *expressions, int count,
                      const lg_expr *coordinates, double *matrix)
{
    lg_machine_formula *f;
    LG_TRY(evaluate(model,
                    &(lg_machine_query){LG_FOR_JACOBIAN, count, rows, coordinates, expressions},
                    NULL, &f));
    project(f, rows, 1, matrix);
    return LG_OK;
}

int lg_model_inverse_dynamics(lg_model *model, int count, const lg_expr *coordinates,
                              const double *accelerations, double *forces)
{
    lg_machine_formula *f;
    if (!accelerations || lg_first_not_finite(count, accelerations) >= 0) {
        return LG_REFUSE(model, "'accelerations' must be finite numbers");
    }
    LG_TRY(evaluate(model,
                    &(lg_machine_query){LG_FOR_INVERSE_DYNAMICS, count, .coordinates = coordinates},
                    accelerations, &f));
    project(f, 1, -1, forces);
    return LG_OK;
}
