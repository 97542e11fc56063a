#include "run/comb.h"

#include "kernel/processor.h"

LG_VECTORIZED static void load_comb_inputs(const lg_path *path, const lg_output *output,
                                           const double *s, double *inputs)
{
    int count = lg_tape_input_count(output->tape);
    for (int k = 0; k < count; k++, inputs += LG_LANES) {
        int bank = lg_place_bank(output->places[k]), index = lg_place_index(output->places[k]);
        double line[2] = {path->t, path->h};
        const double *c = line;
        int terms = 2;
        if (bank == LG_BANK_STATE) {
            c = path->coefficients + (size_t)index * path->terms, terms = path->terms;
        } else if (bank != LG_BANK_DATA || index != LG_DATA_TIME) {
            c = &path->banks[bank][index], terms = 1;
        }
        for (int l = 0; l < LG_LANES; l += 4) {
            lg_quad at = *(const lg_quad *)(s + l), square = at * at, sum = {0};
            if (terms == LG_PATH_TERMS) { /* as in lg_path_value */
                sum = c[0] + at * ((c[1] + at * c[2]) +
                                   square * ((c[3] + at * c[4]) +
                                             square * (c[5] + at * c[6] + square * c[7])));
            }
            for (int j = terms - 1; j >= 0 && terms != LG_PATH_TERMS; j--) {
                sum = sum * at + c[j];
            }
            *(lg_quad *)(inputs + l) = sum;
        }
    }
}

int lg_comb_read(lg_motion *motion, const lg_output *output, const double s[LG_LANES],
                 double *values)
{
    lg_path *path = &motion->trial.path;
    LG_NEED_MEMORY(&motion->error,
                   LG_RESERVE(path->numbers, (long long)LG_LANES * lg_tape_scratch(output->tape)));
    load_comb_inputs(path, output, s, path->numbers.at);
    lg_tape_run_lanes(output->tape, path->numbers.at, values);
    return LG_OK;
}
