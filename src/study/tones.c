/* The spectrum of an expression along a run, with Hann's window.
 *
 * It follows the motion, not the run's samples. Two counts of readings over one span have the same
 * bins, and fold a tone that is too fast for them onto different ones. So the count grows until two
 * spectra agree. */
#include "base/number.h"
#include "linear/vector.h"
#include "run/run.h"

#include <stdlib.h>

#ifdef LG_NO_KISSFFT
int lg_run_spectrum(lg_run *run, lg_expr e, double from, double to, lg_tones **tones)
{
    (void)e, (void)from, (void)to;
    *tones = NULL;
    return LG_FAIL(&run->setup.model->error, LG_FAILED,
                   "spectra need the library KISS FFT; install it, and build lagrange again");
}
#else
#include <kissfft/kiss_fftr.h>

/* Shares of the strongest bin. The transform is in single precision, and rounds at 1e-7. */
static const double AGREEMENT = 1e-5, WORTH_A_WARNING = 1e-2;
/* A motion with jumps never reaches agreement. It gets ENOUGH readings, or so many for each step.
 */
enum { FEWEST = 512, ENOUGH = 1 << 17, PER_STEP = 16, MOST = 1 << 23 };

typedef struct analysis {
    lg_run *run;
    lg_expr e;
    double from, to;
    lg_doubles amplitudes, earlier; /* by bin, for the deviation from the mean */
    double mean, largest;           /* of the readings */
    double strongest, doubt;        /* of the amplitudes */
    lg_pool pool;
} analysis;

static double hann(int i, int count)
{
    return 0.5 - 0.5 * cos(2 * LG_PI * (i + 0.5) / count);
}

static int read_values(analysis *a, int count, double *times, double *values)
{
    for (int i = 0; i < count; i++) {
        times[i] = a->from + (a->to - a->from) * ((i + 0.5) / count);
    }
    LG_TRY(lg_run_at(a->run, count, times, 1, &a->e, values));
    int bad = lg_first_not_finite(count, values);
    return bad < 0 ? LG_OK
                   : LG_FAIL(&a->run->setup.model->error, LG_INVALID,
                             "the expression is not finite at t = %.10g", times[bad]);
}

static int transform(analysis *a, int count)
{
    size_t bytes = 0;
    kiss_fftr_alloc(count, 0, NULL, &bytes);
    lg_pool_clear(&a->pool);
    void *room = lg_pool_take(&a->pool, bytes, 1);
    double *times = LG_TAKE(&a->pool, double, count), *values = LG_TAKE(&a->pool, double, count);
    float *signal = LG_TAKE(&a->pool, float, count);
    kiss_fft_cpx *bins = LG_TAKE(&a->pool, kiss_fft_cpx, count / 2 + 1);
    LG_NEED_MEMORY(&a->run->setup.model->error,
                   !a->pool.failed && LG_RESERVE(a->amplitudes, count / 2));
    LG_TRY(read_values(a, count, times, values));
    a->largest = lg_largest(count, values);
    double unit = a->largest > 0 ? a->largest : 1, mean = 0;
    for (int i = 0; i < count; i++) {
        mean += hann(i, count) * (values[i] / unit) * 2 / count;
    }
    for (int i = 0; i < count; i++) {
        signal[i] = (float)(hann(i, count) * (values[i] / unit - mean));
    }
    kiss_fftr(kiss_fftr_alloc(count, 0, room, &bytes), signal, bins);
    a->mean = mean * unit;
    a->amplitudes.count = count / 2;
    for (int k = 0; k < count / 2; k++) {
        a->amplitudes.at[k] = hypot((double)bins[k].r, (double)bins[k].i) * 4 / count * unit;
    }
    a->strongest = lg_largest(count / 2, a->amplitudes.at);
    return LG_OK;
}

/* Below this, an amplitude may be rounding, or the integrator's error. */
static double faintest(const analysis *a)
{
    return lg_larger(AGREEMENT * a->strongest,
                     lg_smaller(10 * a->run->setup.tolerance, 1e-9) * a->largest);
}

static int resolve(analysis *a)
{
    const lg_run_info *info = &a->run->info;
    double steps = info->steps * fabs((a->to - a->from) / (info->end_time - info->start_time));
    double enough = lg_smaller(lg_larger(ENOUGH, PER_STEP * steps), MOST / 2.0);
    int count = (int)lg_smaller(lg_larger(FEWEST, 2 * steps), MOST / 4.0);
    for (;; count += count + count / 7) {
        lg_doubles spare = a->earlier;
        a->earlier = a->amplitudes;
        a->amplitudes = spare;
        count = kiss_fftr_next_fast_size_real(count);
        LG_TRY(transform(a, count));
        a->doubt = 0;
        for (int k = 0; k < a->amplitudes.count; k++) {
            double before = k < a->earlier.count ? a->earlier.at[k] : 0;
            a->doubt = lg_larger(fabs(a->amplitudes.at[k] - before), a->doubt);
        }
        if (a->earlier.count > 0 && (a->doubt <= faintest(a) || count >= enough)) {
            break;
        }
    }
    if (a->doubt > lg_larger(WORTH_A_WARNING * a->strongest, faintest(a))) {
        lg_model_warn(a->run->setup.model,
                      "%d readings do not resolve this spectrum, whose amplitudes may be off by "
                      "%.2g; take a shorter span",
                      count, a->doubt);
    }
    return LG_OK;
}

static bool is_peak(const analysis *a, int k)
{
    const double *at = a->amplitudes.at + k;
    return at[0] > lg_larger(faintest(a), a->doubt) && at[0] > at[-1] && at[0] >= at[1];
}

/* A tone d bins away gives A sinc(d) / (1 - d^2), so three bins fix d and A (Grandke, 1983). */
static lg_tone refine(const double *at, int k, double spacing)
{
    double d = 2 * (at[k + 1] - at[k - 1]) / (at[k - 1] + 2 * at[k] + at[k + 1]);
    return (lg_tone){(k + d) * spacing,
                     at[k] * (1 - d * d) * (d == 0 ? 1 : LG_PI * d / sin(LG_PI * d))};
}

static int compare_tones(const void *first, const void *second)
{
    const lg_tone *a = first, *b = second;
    return a->amplitude != b->amplitude
               ? (a->amplitude < b->amplitude) - (a->amplitude > b->amplitude)
               : (a->frequency > b->frequency) - (a->frequency < b->frequency);
}

/* The window spreads the mean and any drift over the first bin, so peaks begin at the second. */
static int collect(const analysis *a, lg_tones **made)
{
    int count = a->amplitudes.count, peak_count = 0;
    double spacing = 1 / fabs(a->to - a->from);
    for (int k = 2; k + 1 < count; k++) {
        peak_count += is_peak(a, k);
    }
    lg_tones *tones = malloc(sizeof *tones + (size_t)(count + peak_count) * sizeof(lg_tone));
    LG_NEED_MEMORY(&a->run->setup.model->error, tones);
    lg_tone *bins = (lg_tone *)(tones + 1), *peaks = bins + count;
    *tones = (lg_tones){count, 0, bins, peaks};
    for (int k = 0; k < count; k++) {
        bins[k] = (lg_tone){k * spacing, k > 0 ? a->amplitudes.at[k] : fabs(a->mean)};
        if (k >= 2 && k + 1 < count && is_peak(a, k)) {
            peaks[tones->peak_count++] = refine(a->amplitudes.at, k, spacing);
        }
    }
    qsort(peaks, (size_t)peak_count, sizeof *peaks, compare_tones);
    *made = tones;
    return LG_OK;
}

int lg_run_spectrum(lg_run *run, lg_expr e, double from, double to, lg_tones **tones)
{
    *tones = NULL;
    LG_TRY(lg_run_check_idle(run));
    LG_TRY(lg_run_clamp_time(run, &from));
    LG_TRY(lg_run_clamp_time(run, &to));
    if (!((to - from) * run->direction > FEWEST * lg_time_rounding(from, to))) {
        return LG_FAIL(&run->setup.model->error, LG_INVALID,
                       "a spectrum needs a span of time, with 'from' before 'to'");
    }
    analysis a = {.run = run, .e = e, .from = from, .to = to};
    int status = resolve(&a);
    status = status == LG_OK ? collect(&a, tones) : status;
    free(a.amplitudes.at);
    free(a.earlier.at);
    lg_pool_clear(&a.pool);
    return status;
}
#endif

void lg_tones_free(lg_tones *tones)
{
    free(tones);
}
