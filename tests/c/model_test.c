/* Describes a model through the public interface, with each allocation failing in turn. A call that
 * fails must say so and leave the model as it was, so that the same call then succeeds. */
#include "include/lagrange.h"
#include "support.h"

#include <string.h>

static long until_failure = -1;

/* The sanitizers have allocators of their own, so under them nothing is made to fail. */
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-*) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

void *malloc(size_t size)
{
    return until_failure-- == 0 ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return until_failure-- == 0 ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
    return until_failure-- == 0 ? NULL : __libc_realloc(block, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-*) */
#endif

/* Makes a call again if it ran out of memory. */
#define RETRY(call) CHECK((status = (call)) >= 0 || (status == LG_NO_MEMORY && (call) >= 0))

static lg_value keyed(const char *key, lg_value value)
{
    value.key = key;
    return value;
}

static lg_value add(lg_model *model, const char *kind, int count, const lg_value *arguments)
{
    lg_value result;
    int status;
    RETRY(lg_model_add(model, kind, count, arguments, &result));
    return result;
}

#define ADD(model, kind, ...)                                                                      \
    add((model), (kind), sizeof((lg_value[]){__VA_ARGS__}) / sizeof(lg_value),                     \
        (lg_value[]){__VA_ARGS__})

/* Returns a number that the whole description goes into. */
static size_t describe(lg_model *model)
{
    int status;
    lg_value ground = {.type = LG_VALUE_PART, .part = LG_GROUND}, tip, load, size, list;
    lg_value mass = keyed("mass", ADD(model, "parameter", number("value", 2)));
    lg_value arm =
        ADD(model, "body", mass, triple("inertia", 1, 2, 3), triple("position", 1, 0, 0));
    lg_value bob = ADD(model, "particle", mass, triple("position", 2, 0, -1));
    RETRY(lg_part_member(model, arm.part, "point", 1, (lg_value[]){triple(NULL, 1, 0, 0)}, &tip));
    lg_value hinge = ADD(model, "revolute", ground, arm, triple("axis", 0, 1, 1));
    lg_value rod = ADD(model, "rod", tip, bob);
    lg_value spring =
        ADD(model, "spring", ground, tip, number("stiffness", 3), number("damping", 1));
    lg_value floor = ADD(model, "plane", ground, triple("normal", 0, 0, 1));
    ADD(model, "contact", floor, ADD(model, "sphere", bob, number("radius", 1)));
    RETRY(lg_part_member(model, hinge.part, "torque", 1, &tip, &load));
    RETRY(lg_apply(model, LG_FN_NORM, 1, &load, &size));
    lg_value action = {.key = "action",
                       .type = LG_VALUE_LIST,
                       .count = 1,
                       .items = (lg_value[]){keyed("disable", rod)}};
    ADD(model, "event", keyed("when", size), action);
    RETRY(lg_model_remove(model, spring.part));
    RETRY(lg_model_parts(model, &list));
    CHECK(list.count == 8);
    RETRY(lg_model_variables(model, &list));
    CHECK(list.count == 1 + 13 + 6 + 1);
    RETRY(lg_model_quantity(model, LG_QUANTITY_ENERGY, NULL, &size));
    const char *text = lg_value_text(model, &size, LG_FORMAT_LATEX, 0);
    text = text ? text : lg_value_text(model, &size, LG_FORMAT_LATEX, 0);
    CHECK(text);
    return strlen(text);
}

int main(void)
{
    size_t expected = 0;
    bool reached = true;
    for (long failing = -1; reached; failing++) {
        until_failure = failing;
        lg_model *model = lg_model_new(3, (double[]){0, 0, -9.81});
        size_t length = model ? describe(model) : expected;
        lg_model_free(model);
        reached = until_failure < 0;
        expected = failing < 0 ? length : expected;
        CHECK(length == expected);
    }
    return 0;
}
