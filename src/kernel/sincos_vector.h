/* The sines and cosines of a VECTOR of angles, whose integer type is BITS. elementary.c includes
 * this once for each width, with NAMED to tell the copies apart. */

typedef struct NAMED(angle) {
    VECTOR r, tail;
    BITS turns; /* k, in the low bits */
} NAMED(angle);

LG_INLINE void NAMED(reduce)(const VECTOR *x, NAMED(angle) * angle)
{
    VECTOR rounded = *x * TWO_OVER_PI + ROUNDER, k = rounded - ROUNDER;
    VECTOR head = *x - k * HALF_PI_1, middle = k * HALF_PI_2;
    angle->r = head - middle;
    angle->tail = ((head - angle->r) - middle) - k * HALF_PI_3;
    angle->turns = (BITS)rounded;
}

LG_INLINE void NAMED(expand)(const NAMED(angle) * angle, VECTOR *sines, VECTOR *cosines)
{
    VECTOR r = angle->r, tail = angle->tail;
    VECTOR z = r * r, z2 = z * z, z4 = z2 * z2, half = 0.5 * z, parabola = 1 - half;
    VECTOR odd = (-0x1.5555555555555p-3 + 0x1.1111111110bb1p-7 * z) +
                 (z2 * (-0x1.a01a019e83622p-13 + 0x1.71de37962729bp-19 * z) +
                  z4 * (-0x1.ae600a97f7e83p-26 + 0x1.5e0af2759efd2p-33 * z));
    VECTOR even = (0x1.5555555555555p-5 - 0x1.6c16c16c16966p-10 * z) +
                  z2 * (0x1.a01a019f4e8a1p-16 - 0x1.27e4fa17a6c44p-22 * z) +
                  z4 * (0x1.1eeb68b22a59fp-29 - 0x1.907d7aca02977p-37 * z);
    BITS sine = (BITS)(r + (r * z * odd + tail * parabola));
    /* (1 - parabola) - half is what rounding took from the parabola. */
    BITS cosine = (BITS)(parabola + (z2 * even + (((1 - parabola) - half) - r * tail)));

    /* Each quarter turn takes (sin, cos) to (cos, -sin). */
    BITS turns = angle->turns, exchange = (sine ^ cosine) & -(turns & 1);
    *sines = (VECTOR)(sine ^ exchange ^ (turns << 62 & SIGN_BIT));
    *cosines = (VECTOR)(cosine ^ exchange ^ ((turns + 1) << 62 & SIGN_BIT));
}

/* Takes whole vectors while their angles are in range. Returns how many angles that was. */
LG_INLINE int NAMED(take)(int count, double *sines, double *cosines)
{
    enum { GROUP = 8, WIDTH = sizeof(VECTOR) / sizeof(double) };
    const double *x = sines;
    int left = count;
    /* Two short loops overlap in the processor far better than one long one. */
    for (int vectors = GROUP; vectors == GROUP && left >= WIDTH;) {
        NAMED(angle) angles[GROUP];
        for (vectors = 0; vectors < GROUP && left >= WIDTH && all_in_range(WIDTH, x);
             left -= WIDTH, x += WIDTH) {
            NAMED(reduce)((const VECTOR *)x, &angles[vectors++]);
        }
        for (int k = 0; k < vectors; k++, sines += WIDTH, cosines += WIDTH) {
            NAMED(expand)(&angles[k], (VECTOR *)sines, (VECTOR *)cosines);
        }
    }
    return count - left;
}

#undef VECTOR
#undef BITS
#undef NAMED
