/* The order of an unrolled solve. */
#include "derive/pivots.h"
#include "support.h"

enum { BODIES = 8, JOINTS = BODIES + 1, VARIABLES = 3 * BODIES, ROWS = 2 * JOINTS };

/* A planar chain of bodies, pinned at both ends. Joint j has two rows, on bodies j - 1 and j. */
static lg_structure *pinned_chain(void)
{
    static int diagonal[VARIABLES], start[ROWS + 1], column[6 * ROWS];
    for (int j = 0; j < VARIABLES; j++) {
        diagonal[j] = j;
    }
    for (int r = 0, count = 0; r < ROWS; r++) {
        for (int j = 3 * (r / 2 - 1); j < 3 * (r / 2 + 1); j++) {
            column[count] = j;
            count += j >= 0 && j < VARIABLES;
        }
        start[r + 1] = count;
    }
    return lg_structure_new(
        &(lg_pattern){VARIABLES, ROWS, VARIABLES, diagonal, diagonal, start, column});
}

/* The variables come first, and then the joints from both ends inward. */
int main(void)
{
    lg_pool pool = {0};
    lg_structure *structure = pinned_chain();
    CHECK(structure);
    const int *order = lg_order_pivots(structure, &pool);
    CHECK(order);
    bool is_taken[VARIABLES + ROWS] = {false};
    for (int k = 0; k < VARIABLES + ROWS; k++) {
        CHECK(!is_taken[order[k]]);
        is_taken[order[k]] = true;
        int joint = (order[k] - VARIABLES) / 2, inward = (k - VARIABLES) / 4;
        CHECK(k < VARIABLES ? order[k] < VARIABLES : joint == inward || joint == BODIES - inward);
    }
    lg_pool_clear(&pool);
    lg_structure_free(structure);
    return 0;
}
