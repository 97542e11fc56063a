/* The sine and cosine against the C library's in long double, whose error is far smaller. */
#include "kernel/elementary.h"
#include "support.h"

#include <float.h>

static double ulps_from(double value, long double exact)
{
    double size = fabs((double)exact);
    return (double)(fabsl(value - exact) / (nextafter(size, INFINITY) - size));
}

static void check_accuracy(double angle)
{
    /* Where long double is double, the reference may be an ulp off too. */
    double limit = LDBL_MANT_DIG > DBL_MANT_DIG ? 1 : 2, pair[2] = {angle};
    lg_sincos(1, pair);
    CHECK(ulps_from(pair[0], sinl(angle)) <= limit);
    CHECK(ulps_from(pair[1], cosl(angle)) <= limit);
}

/* An angle's results depend neither on its place in the group nor on its neighbours. */
static void test_groups(uint64_t *seed)
{
    static const double odd[] = {0, 1e22, -0x1p17, 0x1.0000000000001p17, INFINITY, NAN};
    enum { MOST = 13 };
    int count = 1 + below(seed, MOST);
    double angles[MOST], values[2 * MOST];
    for (int k = 0; k < count; k++) {
        values[k] = angles[k] = below(seed, 9) ? 20 * uniform(seed) - 10 : odd[below(seed, 6)];
    }
    lg_sincos(count, values);
    for (int k = 0; k < count; k++) {
        double pair[2] = {angles[k]};
        lg_sincos(1, pair);
        CHECK(identical(values[k], pair[0]) && identical(values[count + k], pair[1]));
        CHECK(!isnan(pair[0]) == !!isfinite(angles[k]));
    }
}

int main(void)
{
    uint64_t seed = 1;
    for (int n = 0; n < 200000; n++) {
        check_accuracy(ldexp(2 * uniform(&seed) - 1, below(&seed, 30) - 8));
    }
    for (int exponent = -1074; exponent < 1024; exponent++) {
        check_accuracy(ldexp(1.3, exponent));
    }
    /* Reduction cancels most at the multiples of pi/2: here, all that it handles itself. */
    for (int k = 0; k < 84000; k++) {
        check_accuracy((double)(k * acosl(0)));
    }
    for (int n = 0; n < 2000; n++) {
        test_groups(&seed);
    }
    return 0;
}
