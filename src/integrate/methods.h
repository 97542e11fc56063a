/* The built-in integrators. Each is one file behind lg_integrator_ops, listed in methods.c. */
#pragma once

#include "contact/contacts.h"
#include "include/lagrange_plugin.h"
#include "kernel/processor.h"

/* What a built-in method may use beyond f(t, y). */
struct lg_engine {
    lg_dynamics *dynamics;
    lg_contacts *contacts; /* or null */
    int terms;             /* of the polynomials of a step */
    const int *fades;      /* whether a row's gradient vanishes in or beside this step */
    double *most, *least;  /* the extremes of the cancellation over this step's stages */
};

/* Flags of built-in methods, beside lg_integrator_flags: the further programs that they run. */
enum { LG_USES_JACOBIAN = 1 << 16, LG_USES_MOMENTA = 1 << 17, LG_USES_SERIES = 1 << 18 };

extern const lg_integrator_ops lg_dop853;
extern const lg_integrator_ops lg_rk4;
extern const lg_integrator_ops lg_symplectic;
extern const lg_integrator_ops lg_radau;
extern const lg_integrator_ops lg_moreau;
extern const lg_integrator_ops lg_taylor;
/* Moreau's method under error control. Scripts do not choose it; see sim/fallback.c. */
extern const lg_integrator_ops lg_fine_moreau;

/* A method's flags, without those that only a built-in method can honour. */
int lg_integrator_flags(const lg_integrator_ops *ops);
/* The degree of a method's interpolant. Tables built against older headers lack that entry. */
int lg_integrator_degree(const lg_integrator_ops *ops, void *self);
/* The integrator's value of an option, or `fallback` if its method has no such option. */
double lg_integrator_option(const lg_integrator *integrator, const char *name, double fallback);
/* Counts a test of whether an explicit method's step is at its limit of stability, and warns once
 * those that say so have come to outnumber the others. */
void lg_count_stiffness_test(const lg_problem *problem, const char *method, bool at_limit,
                             int *excess);
/* Checks the table and that each option is set and in its range. */
int lg_integrator_check(const lg_integrator *integrator, lg_error *error);
