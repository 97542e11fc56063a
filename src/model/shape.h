/* Pairs of shapes. */
#pragma once

#include "model/model.h"

/* Whether a contact between the two is supported. */
bool lg_shapes_can_touch(const lg_shape *a, const lg_shape *b);
/* The distance between two shapes that can touch. It passes through zero where they meet. */
lg_expr lg_shapes_gap(lg_model *model, const lg_shape *a, const lg_shape *b);
