#include "table/cell.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* No double needs more characters, even written out in full. Longer cells are words. */
enum { LONGEST_NUMBER = 1500, LARGEST_EXPONENT = 99999 };

/* The length of the first of `marks` that the text begins or ends with, or 0. */
static size_t length_of_mark(lg_slice text, const char *const *marks, bool at_end)
{
    for (; *marks; marks++) {
        size_t length = strlen(*marks);
        if (length <= (size_t)(text.end - text.begin) &&
            memcmp(at_end ? text.end - length : text.begin, *marks, length) == 0) {
            return length;
        }
    }
    return 0;
}

static size_t length_of_blank(lg_slice text, bool at_end)
{
    /* A no-break space, a zero-width space and a byte-order mark. */
    static const char *const wide[] = {"\u00A0", "\u200B", "\uFEFF", NULL};
    if (text.begin == text.end) {
        return 0;
    }
    unsigned char c = (unsigned char)(at_end ? text.end[-1] : text.begin[0]);
    return c < 0x80 ? c == ' ' || c == '\t' || c == '\x1A' /* the end of a DOS file */
                    : length_of_mark(text, wide, at_end);
}

lg_slice lg_slice_trim(lg_slice text)
{
    for (size_t length; (length = length_of_blank(text, false)) > 0;) {
        text.begin += length;
    }
    for (size_t length; (length = length_of_blank(text, true)) > 0;) {
        text.end -= length;
    }
    return text;
}

/* Spells typographic and full-width signs in ASCII. False if the text has any other, or is long. */
static bool to_ascii(lg_slice text, char ascii[LONGEST_NUMBER + 1])
{
    static const char *const dashes[] = {"\u2212", "\u2013", "\u2014", NULL};
    static const char *const spaces[] = {"\u00A0", "\u2009", "\u202F", NULL};
    static const char *const apostrophes[] = {"\u2019", NULL};
    if (text.end - text.begin > LONGEST_NUMBER) {
        return false;
    }
    for (size_t length; text.begin < text.end; text.begin += length) {
        const unsigned char *c = (const unsigned char *)text.begin;
        if (c[0] > 0 && c[0] < 0x80) {
            *ascii++ = (char)c[0], length = 1;
        } else if ((length = length_of_mark(text, dashes, false)) > 0) {
            *ascii++ = '-';
        } else if ((length = length_of_mark(text, spaces, false)) > 0) {
            *ascii++ = ' ';
        } else if ((length = length_of_mark(text, apostrophes, false)) > 0) {
            *ascii++ = '\'';
        } else if (text.end - text.begin >= 3 && c[0] == 0xEF && c[1] == 0xBC) {
            *ascii++ = (char)(c[2] - 0x60), length = 3; /* U+FF01 is a wide '!', and so on */
        } else {
            return false;
        }
    }
    *ascii = '\0';
    return true;
}

/* A number as it is spelt. */
typedef struct numeral {
    lg_cell_kind kind;
    const char *digits, *end; /* the mantissa, with its marks and without its sign */
    int exponent;             /* of the last digit; a doubtful mark counts as a decimal one */
} numeral;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *skip_digits(const char *c)
{
    while (is_digit(*c)) {
        c++;
    }
    return c;
}

/* Adds an exponent such as "E+03" or "d3", which must be all of the text. */
static bool add_exponent(const char *c, int *exponent)
{
    if (!strchr("eEdD", *c++)) {
        return false;
    }
    int sign = *c == '-' ? -1 : 1, size = 0;
    c += *c == '-' || *c == '+';
    for (const char *digit = c; is_digit(*digit) && size <= LARGEST_EXPONENT; digit++) {
        size = 10 * size + (*digit - '0');
    }
    *exponent += sign * size;
    return is_digit(*c) && *skip_digits(c) == '\0';
}

/* Digits may be grouped in threes by one mark, unless an exponent follows. */
static numeral read_numeral(const char *text)
{
    numeral n = {.kind = LG_CELL_WORD, .digits = text + (*text == '-' || *text == '+')};
    const char *whole_end = skip_digits(n.digits), *c = whole_end;
    char group = *c;
    if (c > n.digits && c <= n.digits + 3 && *n.digits != '0' && group && strchr(".,' ", group)) {
        while (*c == group && skip_digits(c + 1) == c + 4) {
            c += 4;
        }
    }
    bool doubtful = c == whole_end + 4 && (group == '.' || group == ',') && *c != '.' && *c != ',';
    c = doubtful ? whole_end : c;
    bool grouped = c > whole_end, has_mark = *c == '.' || *c == ',';
    n.end = has_mark ? skip_digits(c + 1) : c;
    n.exponent = has_mark ? (int)(c + 1 - n.end) : 0;
    if (n.end - n.digits == has_mark || (grouped && *c == group) ||
        (*n.end && (grouped || !add_exponent(n.end, &n.exponent)))) {
        return n;
    }
    if (doubtful && !*n.end) {
        n.kind = group == '.' ? LG_CELL_MAYBE_POINT : LG_CELL_MAYBE_COMMA;
    } else if (*c == '.' || (grouped && group == ',')) {
        n.kind = LG_CELL_POINT;
    } else {
        n.kind = *c == ',' || (grouped && group == '.') ? LG_CELL_COMMA : LG_CELL_PLAIN;
    }
    return n;
}

/* strtod gets digits and an exponent alone, which every locale reads alike. */
static double size_of(numeral n)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    char text[LONGEST_NUMBER + 16], *end = text;
    unsigned long long whole = 0;
    for (const char *c = n.digits; c < n.end; c++) {
        if (is_digit(*c)) {
            *end++ = *c;
            whole = 10 * whole + (unsigned)(*c - '0');
        }
    }
    int power = abs(n.exponent);
    if (end - text <= 15 && power <= 22) { /* both are exact, so it rounds once (Clinger 1990) */
        return n.exponent < 0 ? (double)whole / powers[power] : (double)whole * powers[power];
    }
    *end++ = 'e';
    *end++ = n.exponent < 0 ? '-' : '+';
    for (int place = 1000000; place > 0; place /= 10) {
        *end++ = (char)('0' + power / place % 10);
    }
    *end = '\0';
    return strtod(text, NULL);
}

static bool is_among(const char *text, const char *const *words)
{
    while (*words && strcmp(text, *words) != 0) {
        words++;
    }
    return *words != NULL;
}

/* The kind of a cell with no digits. It changes the text to lower case. */
static lg_cell_kind read_word(char *text, double *size)
{
    static const char *const missing[] = {"", "na", "n/a", "#n/a", "null", "none", "-", "--", NULL};
    static const char *const infinite[] = {"inf", "infinity", NULL};
    bool is_sodium = strcmp(text, "Na") == 0;
    for (char *c = text; *c; c++) {
        *c = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
    }
    const char *bare = text + (*text == '-' || *text == '+');
    *size = is_among(bare, infinite) ? HUGE_VAL : (double)NAN;
    if (isinf(*size) || strcmp(bare, "nan") == 0) {
        return LG_CELL_PLAIN;
    }
    return is_among(text, missing) && !is_sodium ? LG_CELL_MISSING : LG_CELL_WORD;
}

static lg_cell_kind read_cell(lg_slice cell, char decimal, double *value)
{
    char text[LONGEST_NUMBER + 1];
    if (!to_ascii(lg_slice_trim(cell), text)) {
        return LG_CELL_WORD;
    }
    numeral n = read_numeral(text);
    double size = NAN;
    if (n.kind == LG_CELL_WORD) {
        n.kind = read_word(text, &size);
    } else if (value) {
        bool thousands = n.kind == (decimal == '.' ? LG_CELL_MAYBE_COMMA : LG_CELL_MAYBE_POINT);
        n.exponent = thousands ? 0 : n.exponent;
        size = size_of(n);
    }
    if (value && !isnan(size)) {
        *value = *text == '-' ? -size : size;
    }
    return n.kind;
}

lg_cell_kind lg_cell_kind_of(lg_slice cell)
{
    return read_cell(cell, '.', NULL);
}

double lg_cell_value(lg_slice cell, char decimal)
{
    double value = NAN;
    read_cell(cell, decimal, &value);
    return value;
}
