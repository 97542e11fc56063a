/* A bead on the wire y = x^2, through the C interface alone.
 *
 *     cc bead.c $(pkg-config --cflags --libs lagrange) -o bead
 */
#include <lagrange.h>

#include <stdio.h>
#include <stdlib.h>

static lg_value number(const char *key, double value)
{
    return (lg_value){.key = key, .type = LG_VALUE_SCALAR, .at = {{LG_PLAIN, value}}};
}

static lg_value vector(const char *key, double x, double y)
{
    return (lg_value){key, LG_VALUE_VECTOR, .count = 2, .at = {{LG_PLAIN, x}, {LG_PLAIN, y}}};
}

/* Every failure leaves its cause in the model. */
static int check(lg_model *model, int result)
{
    if (result < 0) {
        fprintf(stderr, "bead: %s\n", lg_model_error(model));
        exit(EXIT_FAILURE);
    }
    return result;
}

static lg_expr member(lg_model *model, int part, const char *name)
{
    lg_value value;
    check(model, lg_part_member(model, part, name, 0, NULL, &value));
    return value.at[0].e;
}

int main(void)
{
    lg_model *model = lg_model_new(2, (double[]){0, -9.81});
    if (!model) {
        return EXIT_FAILURE;
    }
    lg_value options[] = {number("mass", 1), vector("position", 1, 1)};
    int bead = check(model, lg_model_add(model, "particle", 2, options, NULL));
    lg_expr x = member(model, bead, "x"), y = member(model, bead, "y");

    lg_expr height = check(model, lg_expr_apply(model, LG_FN_MUL, 2, (lg_expr[]){x, x}));
    lg_expr miss = check(model, lg_expr_apply(model, LG_FN_SUB, 2, (lg_expr[]){y, height}));
    lg_value equation = {.type = LG_VALUE_SCALAR, .at = {{.e = miss}}};
    int wire = check(model, lg_model_add(model, "constraint", 1, &equation, NULL));

    lg_run_options plan = lg_run_defaults();
    plan.duration = 10;
    lg_run *run = NULL;
    check(model, lg_run_new(model, &plan, &run));

    double final_x = 0, peak = 0;
    lg_expr multiplier = member(model, wire, "multiplier");
    check(model, lg_run_at(run, 1, &plan.duration, 1, &x, &final_x));
    check(model, lg_run_reduce(run, multiplier, LG_REDUCE_MAX, 0, plan.duration, &peak, NULL));
    printf("x after 10 s: %.6f m\n", final_x);
    printf("force at the bottom of the wire: %.6f N\n", peak);

    lg_run_free(run);
    lg_model_free(model);
    return EXIT_SUCCESS;
}
