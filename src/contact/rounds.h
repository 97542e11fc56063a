/* The rounds of one instant's impacts, kept for those who differentiate them. */
#pragma once

#include "contact/points.h"

/* One point's part in a round. */
typedef struct lg_blow {
    lg_contact_point point; /* its rates are those before, and its forces are the impulses */
    double after[LG_SITE_ROWS];
    int round, cluster;
    bool elastic; /* the round follows the points' restitutions */
} lg_blow;

typedef struct lg_rounds {
    LG_LIST(lg_blow) blows;
    int count;
} lg_rounds;
