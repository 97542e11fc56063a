/* Finding the known name that a word most likely misspells. */
#pragma once

typedef struct lg_spelling {
    const char *word;
    const char *nearest; /* null until a name comes close enough */
    int cost;
} lg_spelling;

lg_spelling lg_spelling_of(const char *word);
/* Keeps the name, not a copy, if it is the nearest so far. */
void lg_spelling_try(lg_spelling *spelling, const char *name);
