/* Splits text into rows of cells (RFC 4180), without copying it. Lines end in LF, CRLF or CR. */
#pragma once

#include "table/cell.h"

typedef struct lg_row_reader {
    lg_slice text;  /* what is left to read */
    int line;       /* the number of its first line */
    char separator; /* a space stands for any run of blanks */
} lg_row_reader;

typedef struct lg_cell {
    lg_slice quoted; /* what stood between quotation marks, in which those are still doubled */
    lg_slice bare;   /* what followed, or the whole cell; trimmed */
} lg_cell;

typedef struct lg_table_row {
    lg_cell *cells; /* the caller's room; cells beyond it are only counted */
    int room;
    int width;  /* how many cells it has */
    int filled; /* the same without the empty ones at the end */
    int line;
    bool comment; /* it began with '#', which is in no cell */
    bool spaced;  /* a blank follows each of its commas, as in prose */
    bool broken;  /* a quotation mark opens a cell and none closes it */
} lg_table_row;

/* These two need text that is not empty. */
void lg_row_reader_next(lg_row_reader *reader, lg_table_row *row);
void lg_row_reader_skip_line(lg_row_reader *reader);

/* A cell's text, for telling its kind and value. */
static inline lg_slice lg_cell_text(const lg_cell *cell)
{
    if (cell->quoted.begin == cell->quoted.end) {
        return cell->bare;
    }
    bool has_more = cell->bare.begin < cell->bare.end; /* the mark between makes it a word */
    return (lg_slice){cell->quoted.begin, has_more ? cell->bare.end : cell->quoted.end};
}
