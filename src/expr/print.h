/* Expressions as readable text and as LaTeX. */
#pragma once

#include "base/text.h"
#include "expr/graph.h"

/* The last two write the numbers that people do as fractions and multiples of pi. */
typedef enum lg_notation { LG_NOTATION_TEXT, LG_NOTATION_FRACTIONS, LG_NOTATION_LATEX } lg_notation;

/* Appends e. Past `limit` characters it stops, appends "..." and returns false. */
bool lg_print(const lg_graph *graph, lg_expr e, lg_notation notation, int limit, lg_text *text);

/* `write` returns LG_NONE for an expression with no name. Else it appends a name, if `text` is not
 * null, and returns how many time derivatives of that the expression is. */
typedef struct lg_namer {
    int (*write)(const void *context, lg_expr e, lg_text *text);
    const void *context;
} lg_namer;

/* lg_print, with names in place of the subexpressions that have one. */
bool lg_print_named(const lg_graph *graph, lg_expr e, lg_notation notation, int limit,
                    lg_namer namer, lg_text *text);
/* ---- names.c ---- */

/* Appends LaTeX that prints the words as they stand. */
void lg_print_latex_text(const char *words, lg_text *text);
/* Appends a name with Greek letters, lowered digits and dots: "theta1" as θ₁. */
void lg_print_unicode_name(const char *name, int dots, lg_text *text);
/* Appends a name as a symbol with dots: "theta1" as \theta_{1}, "bead.x" as x with the
 * subscript "bead". */
void lg_print_latex_name(const char *name, int dots, lg_text *text);
