#include "table/row.h"

#include <string.h>

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* The character at c. The text ends as a line does. */
static char peek(const lg_row_reader *reader, const char *c)
{
    return (char)(c < reader->text.end && *c != '\r' ? *c : '\n');
}

static bool ends_cell(const lg_row_reader *reader, char c)
{
    return c == reader->separator || c == '\n' || (c == '\t' && reader->separator == ' ');
}

static const char *skip_blanks(const lg_row_reader *reader, const char *c)
{
    while (peek(reader, c) == ' ' || (peek(reader, c) == '\t' && reader->separator != '\t')) {
        c++;
    }
    return c;
}

void lg_row_reader_skip_line(lg_row_reader *reader)
{
    const char *c = reader->text.begin, *end = reader->text.end;
    while (peek(reader, c) != '\n') {
        c++;
    }
    /* CR CR LF is a CRLF that was converted twice. */
    int length = end - c >= 3 && memcmp(c, "\r\r\n", 3) == 0 ? 3
                 : end - c >= 2 && memcmp(c, "\r\n", 2) == 0 ? 2
                                                             : c < end;
    reader->text.begin = c + length;
    reader->line++;
}

/* Whether the '#' at c begins a spreadsheet's error value: #N/A, #DIV/0! or #NAME?. */
static bool is_error_value(const lg_row_reader *reader, const char *c)
{
    const char *end = c + 1;
    while (end < reader->text.end && ((*end >= 'A' && *end <= 'Z') || *end == '/' || *end == '0')) {
        end++;
    }
    return (end - c == 4 && memcmp(c, "#N/A", 4) == 0) ||
           (end > c + 1 && (peek(reader, end) == '!' || peek(reader, end) == '?'));
}

/* A lone '#' before a separator names a column. */
static bool opens_comment_line(const lg_row_reader *reader, const char *c)
{
    char next = peek(reader, c + (c < reader->text.end));
    return peek(reader, c) == '#' && !(next && strchr(",;|\t", next)) && !is_error_value(reader, c);
}

/* Whether the '#' at c, in the cell that begins at `cell`, opens a comment to the end of the line.
 * It does after a number and a blank. Text may begin with '#', so there a blank must follow too. */
static bool opens_remark(const lg_row_reader *reader, lg_slice previous, const char *cell,
                         const char *c)
{
    bool aligned = reader->separator == ' ';
    if (c == reader->text.begin || !is_blank(c[-1]) || is_error_value(reader, c)) {
        return false;
    }
    if (c > cell) {
        return lg_cell_kind_of((lg_slice){cell, c}) >= LG_CELL_PLAIN;
    }
    return aligned || (peek(reader, c + 1) == ' ' && lg_cell_kind_of(previous) >= LG_CELL_PLAIN);
}

/* Reads the quoted text that opens at c, and returns what follows it; or c if nothing closes it.
 * A mark on a later line closes it only at the end of a cell, lest a stray one swallow rows. */
static const char *read_quoted(lg_row_reader *reader, const char *c, lg_slice *quoted)
{
    lg_row_reader inside = {.text = {c + 1, reader->text.end}};
    const char *close = c + 1;
    while ((close = memchr(close, '"', (size_t)(reader->text.end - close))) &&
           peek(reader, close + 1) == '"') {
        close += 2;
    }
    if (!close) {
        return c;
    }
    for (inside.text.end = close + 1; inside.text.begin <= close;) {
        lg_row_reader_skip_line(&inside);
    }
    if (inside.line > 1 && !ends_cell(reader, peek(reader, close + 1)) &&
        !ends_cell(reader, peek(reader, skip_blanks(reader, close + 1)))) {
        return c;
    }
    reader->line += inside.line - 1;
    *quoted = (lg_slice){c + 1, close};
    return close + 1;
}

/* Reads the cell at c, and returns where it ends: at a separator, a comment or the line's end. */
static const char *read_cell(lg_row_reader *reader, lg_table_row *row, const char *c, lg_cell *cell)
{
    lg_slice previous = lg_cell_text(cell);
    const char *begin = c = skip_blanks(reader, c);
    cell->quoted = (lg_slice){c, c};
    if (peek(reader, c) == '"' && !row->comment) {
        c = read_quoted(reader, c, &cell->quoted);
        row->broken |= c == begin;
        begin = c;
    }
    for (char next; !ends_cell(reader, next = peek(reader, c)); c++) {
        if (next == '#' && opens_remark(reader, previous, begin, c)) {
            break;
        }
    }
    cell->bare = lg_slice_trim((lg_slice){begin, c});
    return c;
}

void lg_row_reader_next(lg_row_reader *reader, lg_table_row *row)
{
    *row = (lg_table_row){.cells = row->cells, .room = row->room, .line = reader->line};
    if (reader->text.end - reader->text.begin >= 3 &&
        memcmp(reader->text.begin, "\uFEFF", 3) == 0) {
        reader->text.begin += 3; /* files that were joined have several byte-order marks */
    }
    const char *c = skip_blanks(reader, reader->text.begin);
    row->comment = opens_comment_line(reader, c);
    while (row->comment && peek(reader, c) == '#') {
        c++;
    }
    bool spaced = reader->separator == ',';
    for (lg_cell cell = {{c, c}, {c, c}};; c++) {
        c = read_cell(reader, row, c, &cell);
        if (row->width < row->room) {
            row->cells[row->width] = cell;
        }
        lg_slice text = lg_cell_text(&cell);
        row->width++;
        row->filled = text.begin < text.end ? row->width : row->filled;
        if (peek(reader, c) == '\n' || peek(reader, c) == '#') {
            break;
        }
        spaced &= peek(reader, c + 1) == ' ';
    }
    /* A line of just "" is how a single column shows an empty cell. */
    if (row->width == 1 && peek(reader, reader->text.begin) == '"') {
        row->filled = 1;
    }
    row->width = reader->separator == ' ' ? row->filled : row->width;
    row->spaced = spaced && row->width > 1;
    reader->text.begin = c;
    lg_row_reader_skip_line(reader);
}
