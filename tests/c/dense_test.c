/* The order of dop853's interpolant, with its further stages and when those fail. */
#include "integrate/methods.h"
#include "integrate/path.h"
#include "support.h"

/* x' = -y r^2 and y' = x r^2, so a point on the unit circle turns at unit speed. */
static int derivative(void *host, double t, const double *y, double *dydt)
{
    (void)t;
    double square = y[0] * y[0] + y[1] * y[1];
    dydt[0] = -y[1] * square;
    dydt[1] = y[0] * square;
    return *(const int *)host;
}

static void allowance(void *host, double h, const double *y_new, double *allowed)
{
    (void)host, (void)h, (void)y_new;
    allowed[0] = allowed[1] = 1;
}

static void filter(void *host, double *error) // NOLINT(readability-non-const-parameter)
{
    (void)host, (void)error;
}

/* The largest error along one step, whose further stages return `further`. */
static double path_error(double h, int further)
{
    int status = LG_OK;
    lg_problem problem = {.length = 2,
                          .host = &status,
                          .derivative = derivative,
                          .allowance = allowance,
                          .filter = filter};
    double y[2] = {1, 0}, dydt[2] = {0, 1}, end[2], end_rate[2], coefficients[2 * LG_PATH_TERMS];
    lg_step step = {.h = h, .y = y, .dydt = dydt, .y_new = end, .dydt_new = end_rate};
    lg_path path = {.length = 2, .terms = LG_PATH_TERMS, .coefficients = coefficients};
    void *method;
    CHECK(lg_dop853.create(&problem, NULL, &method) == LG_OK);
    CHECK(lg_dop853.attempt(method, &step) == LG_OK);
    derivative(&status, h, end, end_rate);
    status = further;
    CHECK(lg_path_interpolate(&path, &lg_dop853, method, &step) == LG_OK);
    lg_dop853.destroy(method);
    double largest = 0;
    for (int k = 0; k <= 10; k++) {
        double s = k / 10.0;
        lg_path_state(&path, s, y);
        largest = fmax(hypot(y[0] - cos(s * h), y[1] - sin(s * h)), largest);
    }
    return largest;
}

/* An interpolant of order p errs by h^(p + 1) at the most. */
static double order(int further)
{
    return log2(path_error(0.2, further) / path_error(0.1, further)) - 1;
}

int main(void)
{
    CHECK(order(LG_OK) > 6.9);
    CHECK(order(LG_RETRY) > 5.9);
    return 0;
}
