/* Between the values of the public interface and expressions. `what` is the key or the function
 * that an error quotes. */
#pragma once

#include "model/model.h"
#include "model/vector.h"

#define LG_REFUSE(model, ...) LG_FAIL(&(model)->error, LG_INVALID, __VA_ARGS__)

int lg_check_expr(lg_model *model, lg_expr e);
/* That the part exists and was not removed. */
int lg_check_part(lg_model *model, int part);
/* The same for the part that made the variable. */
int lg_check_owner(lg_model *model, lg_expr variable);
/* That the expressions hold no variable of a removed part. */
int lg_check_present(lg_model *model, int count, const lg_expr *expressions);
/* That e holds variables of the `allowed` kinds only. */
int lg_check_kinds(lg_model *model, lg_expr e, const char *what, unsigned allowed);
/* That e holds velocities linearly, if at all. */
int lg_check_linear(lg_model *model, lg_expr e, const char *what);

/* Fails with "'what' takes `wanted`, not" what the value is. */
int lg_refuse_type(lg_model *model, const lg_value *value, const char *what, const char *wanted);
/* Fails with "unknown `noun` 'word'", and the nearest of the `known` words or else all of them. */
int lg_refuse_word(lg_model *model, const char *noun, const char *word, int count,
                   const char *const *known);

int lg_read_scalar(lg_model *model, const lg_value *value, const char *what, lg_expr *e);
/* A list of exactly `count` scalars. */
int lg_read_scalars(lg_model *model, const lg_value *value, const char *what, int count,
                    lg_expr *scalars);
/* A scalar, for which *count is 1, or a vector of any dimension. */
int lg_read_components(lg_model *model, const lg_value *value, const char *what, lg_vec *v,
                       int *count);
/* A vector of the model's dimension. */
int lg_read_vector(lg_model *model, const lg_value *value, const char *what, lg_vec *v);
/* *body is the part in which the point is fixed: the ground for a vector that holds no coordinate,
 * and LG_NONE for any other bare vector. */
int lg_read_point(lg_model *model, const lg_value *value, const char *what, lg_vec *v, int *body);
int lg_read_part(lg_model *model, const lg_value *value, const char *what, int *part);
int lg_read_body(lg_model *model, const lg_value *value, const char *what, int *part);

/* An lg_operation on scalars, which may be called during a walk of the graph. LG_NONE if it takes
 * another count, or is a derivative or an operation on vectors. */
lg_expr lg_apply_without_walk(lg_graph *graph, int operation, int count, const lg_expr *x);

lg_value lg_scalar_value(lg_expr e);
/* A scalar where count is 1. */
lg_value lg_vector_value(lg_vec v, int count);
/* A bare vector where body is LG_NONE. */
lg_value lg_point_value(const lg_model *model, lg_vec v, int body);
lg_value lg_part_value(int part);

/* A list result, in the model's `items`. Running out of memory is kept in the graph. */
void lg_list_begin(lg_model *model);
void lg_list_push(lg_model *model, lg_value item);
int lg_list_end(lg_model *model, lg_value *result);
int lg_list_of_scalars(lg_model *model, int count, const lg_expr *scalars, lg_value *result);

/* Ends a public call. A failure kept in the graph comes first, as it may have caused `status`. */
int lg_model_finish(lg_model *model, int status);
