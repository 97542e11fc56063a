#include "dynamics/stiffness.h"

#include "linear/vector.h"

/* The place of an entry of G in the system's matrix, or LG_NONE. */
static int find_entry(const lg_pattern *pattern, int row, int column)
{
    for (int p = pattern->row_start[row]; p < pattern->row_start[row + 1]; p++) {
        if (pattern->row_column[p] == column) {
            return pattern->mass_count + p;
        }
    }
    return LG_NONE;
}

/* Lists the diagonal, and then each pair of balances of one kind that read each other. Returns the
 * number of entries. `balance_of` is by velocity. */
static int list_entries(lg_stiffness *s, const int *balance_of, int *first, int *second)
{
    const lg_system *system = s->system;
    const lg_pattern *pattern = &system->structure->pattern;
    int count = system->balance_count;
    for (int a = 0; a < system->balance_count; a++) {
        const lg_system_row *row = &system->rows[s->rows[a]];
        s->sources[2 * (size_t)a] = find_entry(pattern, s->rows[a], row->balanced);
        first[a] = second[a] = a;
        for (int p = pattern->row_start[s->rows[a]]; p < pattern->row_start[s->rows[a] + 1]; p++) {
            int b = balance_of[pattern->row_column[p]];
            int mirror = b > a ? find_entry(pattern, s->rows[b], row->balanced) : LG_NONE;
            if (mirror != LG_NONE && system->rows[s->rows[b]].holonomic == row->holonomic) {
                s->sources[2 * (size_t)count] = pattern->mass_count + p;
                s->sources[2 * (size_t)count + 1] = mirror;
                first[count] = a;
                second[count++] = b;
            }
        }
    }
    return count;
}

bool lg_stiffness_init(lg_stiffness *s, const lg_system *system, lg_pool *pool)
{
    int n = system->balance_count;
    *s = (lg_stiffness){.system = system};
    if (n == 0) {
        return true;
    }
    int most = n + system->structure->pattern.row_start[system->row_count];
    int *balance_of = LG_TAKE(pool, int, system->velocities);
    int *first = LG_TAKE(pool, int, most), *second = LG_TAKE(pool, int, most);
    s->rows = LG_TAKE(pool, int, n);
    s->sources = LG_TAKE(pool, int, 2LL * most);
    s->values = LG_TAKE(pool, double, most);
    s->sizes = LG_TAKE(pool, double, n);
    s->signs = LG_TAKE(pool, double, n);
    s->omit = LG_TAKE(pool, bool, n);
    if (pool->failed) {
        return false;
    }
    for (int r = 0, a = 0; r < system->row_count; r++) { /* elsewhere 0, which follows no balance */
        if (system->rows[r].balanced != LG_NONE) {
            balance_of[system->rows[r].balanced] = a;
            s->rows[a++] = r;
        }
    }
    int count = list_entries(s, balance_of, first, second), no_rows[1] = {0};
    s->structure = lg_structure_new(&(lg_pattern){n, 0, count, first, second, no_rows, no_rows});
    return s->structure && lg_factor_init(&s->factor, s->structure);
}

void lg_stiffness_release(lg_stiffness *s)
{
    lg_factor_release(&s->factor);
    lg_structure_free(s->structure);
}

int lg_stiffness_factor(lg_stiffness *s, const double *matrix, const double *unit, bool holonomic,
                        bool turns, double shift)
{
    const lg_system_row *rows = s->system->rows;
    const lg_pattern *pattern = &s->structure->pattern;
    int n = pattern->variables;
    for (size_t a = 0; a < (size_t)n; a++) {
        s->omit[a] = rows[s->rows[a]].holonomic != holonomic;
        s->values[a] = s->sources[2 * a] == LG_NONE ? 0 : -matrix[s->sources[2 * a]];
        s->signs[a] = turns && s->values[a] < 0 && !rows[s->rows[a]].own_slope_varies ? -1 : 1;
        s->values[a] *= s->signs[a];
        s->sizes[a] = fabs(s->values[a]);
    }
    for (size_t k = (size_t)n; k < (size_t)pattern->mass_count; k++) {
        int a = pattern->mass_row[k], b = pattern->mass_column[k];
        double own = -s->signs[a] * matrix[s->sources[2 * k]];
        double mirror = -s->signs[b] * matrix[s->sources[2 * k + 1]];
        double size = (own > 0) == (mirror > 0) ? sqrt(fabs(own)) * sqrt(fabs(mirror)) : 0;
        double ratio = unit[rows[s->rows[b]].balanced] / unit[rows[s->rows[a]].balanced];
        s->values[k] = copysign(size, own);
        s->sizes[a] += size * ratio;
        s->sizes[b] += size / ratio;
    }
    lg_add_multiple(n, s->values, shift, s->sizes);
    lg_factor_compute(&s->factor, s->values, s->omit, INFINITY);
    for (int k = 0; k < n; k++) {
        if (s->factor.inverse[k] < 0) {
            return s->structure->order[k];
        }
    }
    return LG_NONE;
}
