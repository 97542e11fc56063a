/* The pose and motion of bodies, particles and the ground, each named by its part. */
#pragma once

#include "model/model.h"
#include "model/vector.h"

static inline const lg_body *lg_body_of(const lg_model *model, int part)
{
    return &model->bodies.at[model->parts.at[part].index];
}

/* False for the ground and for particles, whose axes are the world's. */
static inline bool lg_body_turns(const lg_body *body)
{
    return body->spin[2] != LG_ZERO;
}

static inline bool lg_is_particle(const lg_model *model, int part)
{
    return part != LG_GROUND && !lg_body_turns(lg_body_of(model, part));
}

static inline lg_vec lg_body_centre(const lg_model *model, int part)
{
    return lg_vec_of(lg_body_of(model, part)->position);
}

lg_frame lg_body_frame(lg_model *model, int part);
/* About the centre, in the body's axes. */
lg_frame lg_body_inertia(const lg_model *model, int part);
/* A direction and a place given in the body's axes, in the world's. */
lg_vec lg_body_vector(lg_model *model, int part, lg_vec local);
lg_vec lg_body_point(lg_model *model, int part, lg_vec local);
/* In world axes. In the plane it lies along z. */
lg_vec lg_body_angular_velocity(lg_model *model, int part);
/* I omega, about the centre and in world axes. */
lg_vec lg_body_angular_momentum(lg_model *model, int part);
