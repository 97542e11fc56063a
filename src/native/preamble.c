/* What generated C starts with: the helpers of type S, a number, of T, a vector of two, and of V, a
 * vector of W. Each gives the bits that the interpreter does. None needs a header or a library. */
#include "kernel/batch.h"
#include "kernel/sine_formula.h"
#include "native/emit.h"

#define QUOTE(...) #__VA_ARGS__
#define QUOTE_EXPANDED(...) QUOTE(__VA_ARGS__)

static const char common[] =
    "\ntypedef double S;\n"
    "typedef double V __attribute__((vector_size(8 * W), aligned(8)));\n"
    "typedef long long M __attribute__((vector_size(8 * W)));\n"
    "typedef double T __attribute__((vector_size(16), aligned(8)));\n"
    "typedef long long N __attribute__((vector_size(16)));\n"
    "typedef const struct lg_program_data *P;\n"
    "typedef const struct lg_batch_data *D;\n"
    "#define INLINE static inline __attribute__((always_inline))\n"
    "#define APART static __attribute__((noinline))\n"
    "#define LANE(n, ...) ({ enum { l = n }; __VA_ARGS__; })\n"
    "#define PICK(m, a, b) (V)(((M)(m) & (M)(a)) | (~(M)(m) & (M)(b)))\n"
    "#define S_all(x) (x)\n"
    "#define S_sqrt __builtin_sqrt\n"
    "#define S_abs __builtin_fabs\n"
    "#define S_sign(a) (a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a)\n"
    "#define S_select(c, a, b) (c > 0 ? a : c <= 0 ? b : c)\n"
    "#define S_elementary(op, a, b) p->elementary(op, a, b)\n"
    "#define BOTH(...) (T){LANE(0, __VA_ARGS__), LANE(1, __VA_ARGS__)}\n"
    "#define TAKE(m, a, b) (T)(((N)(m) & (N)(a)) | (~(N)(m) & (N)(b)))\n"
    "#define T_all(x) BOTH(x)\n"
    "#define T_abs(a) (T)((N)a & 0x7fffffffffffffff)\n"
    "#define T_sign(a) BOTH(S_sign(a[l]))\n"
    "#define T_select(c, a, b) TAKE(c > 0, a, TAKE(c <= 0, b, c))\n"
    "#define T_elementary(op, a, b) BOTH(p->elementary(op, a[l], b[l]))\n"
    "#define V_all(x) EACH(x)\n"
    "#define V_abs(a) (V)((M)a & 0x7fffffffffffffff)\n"
    "#define V_sign(a) PICK(a > 0, EACH(1), PICK(a < 0, EACH(-1), PICK(a == 0, EACH(0), a)))\n"
    "#define V_select(c, a, b) PICK(c > 0, a, PICK(c <= 0, b, c))\n"
    "#define V_elementary(op, a, b) EACH(p->elementary(op, a[l], b[l]))\n";

static const char sines[] = QUOTE_EXPANDED(LG_SINE_FORMULA(V));
/* V_far says whether some angle is too large for that formula, or is NaN. */
static const char far[] =
    "\n#define V_far(x) ANY_ABOVE(V_abs(x), EACH(" QUOTE_EXPANDED(LG_LARGEST_ANGLE) "))\n";

static const char pairs[] = "#define EACH(...) (V){LANE(0, __VA_ARGS__), LANE(1, __VA_ARGS__)}\n"
                            "#define ANY_ABOVE(a, b) ({ M m = ~(M)(a <= b); m[0] | m[1]; })\n"
                            "#define V_min(a, b) PICK((M)(a < b) | (M)(a != a), a, b)\n"
                            "#define V_max(a, b) PICK((M)(a > b) | (M)(a != a), a, b)\n"
                            "#define V_sqrt(a) EACH(__builtin_sqrt(a[l]))\n";

/* The compilers have no builtin in common for these roots, minima and maxima. */
static const char avx512[] =
    "#define EACH(...) (V){LANE(0, __VA_ARGS__), LANE(1, __VA_ARGS__), \\\n"
    "    LANE(2, __VA_ARGS__), LANE(3, __VA_ARGS__), LANE(4, __VA_ARGS__), \\\n"
    "    LANE(5, __VA_ARGS__), LANE(6, __VA_ARGS__), LANE(7, __VA_ARGS__)}\n"
    "#define ANY_ABOVE(a, b) __builtin_ia32_cmppd512_mask(a, b, 6, 255, 4)\n"
    "#define ASM(f, a, b) \\\n"
    "    ({ V r; __asm__(f \" %2, %1, %0\" : \"=v\"(r) : \"v\"(a), \"v\"(b)); r; })\n"
    "#define V_min(a, b) PICK(a != a, a, ASM(\"vminpd\", a, b))\n"
    "#define V_max(a, b) PICK(a != a, a, ASM(\"vmaxpd\", a, b))\n"
    "#define V_sqrt(a) ({ V r; __asm__(\"vsqrtpd %1, %0\" : \"=v\"(r) : \"v\"(a)); r; })\n";

static const char portable[] = "#define S_min(a, b) (a < b || a != a ? a : b)\n"
                               "#define S_max(a, b) (a > b || a != a ? a : b)\n"
                               "#define T_min(a, b) BOTH(S_min(a[l], b[l]))\n"
                               "#define T_max(a, b) BOTH(S_max(a[l], b[l]))\n"
                               "#define T_sqrt(a) BOTH(S_sqrt(a[l]))\n";

/* The processor's min and max give b where a is NaN; there, a mask of ones makes the result NaN. */
static const char avx2[] =
    "#define EACH(...) (V){LANE(0, __VA_ARGS__), LANE(1, __VA_ARGS__), \\\n"
    "    LANE(2, __VA_ARGS__), LANE(3, __VA_ARGS__)}\n"
    "#define ANY_ABOVE(a, b) __builtin_ia32_movmskpd256(__builtin_ia32_cmppd256(a, b, 6))\n"
    "#define EXTREME(T, M, f, a, b) ((T)((M)__builtin_ia32_##f(a, b) | (M)(a != a)))\n"
    "#define T_min(a, b) EXTREME(T, N, minpd, a, b)\n"
    "#define T_max(a, b) EXTREME(T, N, maxpd, a, b)\n"
    "#define T_sqrt __builtin_ia32_sqrtpd\n"
    "#define S_min(a, b) T_min(((T){a, a}), ((T){b, b}))[0]\n"
    "#define S_max(a, b) T_max(((T){a, a}), ((T){b, b}))[0]\n"
    "#define V_min(a, b) EXTREME(V, M, minpd256, a, b)\n"
    "#define V_max(a, b) EXTREME(V, M, maxpd256, a, b)\n"
    "#define V_sqrt __builtin_ia32_sqrtpd256\n";

void lg_emit_preamble(lg_text *text, int width)
{
    lg_text_format(text, "#define W %d\nstruct lg_function;\n", width);
    lg_text_add(text, QUOTE_EXPANDED(LG_NATIVE_INTERFACE));
    lg_text_add(text, common);
    lg_text_add(text, width == 8 ? avx512 : width == 4 ? avx2 : pairs);
    lg_text_add(text, width == 4 ? "" : portable);
    lg_text_add(text, sines);
    lg_text_add(text, far);
}
