/* Evaluates the formulas that plugins write; lagrange_plugin.h describes them. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

enum { LG_NAME_SIZE = 64 };

typedef struct lg_binding {
    char name[LG_NAME_SIZE];
    lg_value value;
} lg_binding;

/* The names that formulas may use, and the meaning of their calls. Ends with free(bindings.at). */
typedef struct lg_scope {
    LG_LIST(lg_binding) bindings;
    /* Operators arrive under the names of lg_operation_name. */
    int (*call)(struct lg_scope *scope, const char *name, int count, const lg_value *arguments,
                lg_value *result);
    void *context;
    lg_error *error;
} lg_scope;

static inline lg_value lg_plain_scalar(double number)
{
    return (lg_value){.type = LG_VALUE_SCALAR, .count = 1, .at = {{LG_PLAIN, number}}};
}

/* Whether the text is fit to be a name, in a formula and in Lua. It may be null. */
bool lg_is_name(const char *text);

/* A later binding of a name hides an earlier one. */
int lg_scope_bind(lg_scope *scope, const char *name, const lg_value *value);

/* Its definitions stay in the scope. With a null `result`, it must hold definitions alone. */
int lg_formula_evaluate(lg_scope *scope, const char *formula, lg_value *result);

/* The lg_operation of that name, or a negative number. */
int lg_operation_find(const char *name);
