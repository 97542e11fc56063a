/* What a cell of a table holds: numbers as people and spreadsheets spell them, in UTF-8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct lg_slice {
    const char *begin, *end;
} lg_slice;

typedef enum lg_cell_kind {
    LG_CELL_MISSING, /* empty, or a mark such as n/a */
    LG_CELL_WORD,
    LG_CELL_PLAIN,       /* a number under either decimal mark: 12 */
    LG_CELL_POINT,       /* a number if the decimal mark is a point: 1.5, or 1,234,567 */
    LG_CELL_COMMA,       /* the same for a comma */
    LG_CELL_MAYBE_POINT, /* a fraction or over a thousand: 1.234 */
    LG_CELL_MAYBE_COMMA, /* 1,234 */
    LG_CELL_KINDS
} lg_cell_kind;

/* The text without blanks at its ends, be they no-break or invisible ones. */
lg_slice lg_slice_trim(lg_slice text);
lg_cell_kind lg_cell_kind_of(lg_slice cell);
/* The nearest double in any locale, or NaN. `decimal` settles the two kinds that need it. */
double lg_cell_value(lg_slice cell, char decimal);
