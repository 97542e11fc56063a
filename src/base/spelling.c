/* Names are compared by the optimal string alignment distance, whatever their case. */
#include "base/spelling.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>

enum { LONGEST = 40, SHORTEST_FRAGMENT = 3 };

static int least(int a, int b)
{
    return a < b ? a : b;
}

/* Bit 5 tells the cases of an ASCII letter apart. */
static bool same(char a, char b)
{
    return (a | 0x20) == (b | 0x20);
}

/* The fewest insertions, deletions, changes and swaps of neighbours that turn a into b. */
static int distance(const char *a, int a_length, const char *b, int b_length)
{
    int edits[LONGEST + 1][LONGEST + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            int best = least(least(edits[i - 1][j], edits[i][j - 1]) + 1,
                             edits[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
            bool swapped = i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]);
            edits[i][j] = swapped ? least(best, edits[i - 2][j - 2] + 1) : best;
        }
    }
    return edits[a_length][b_length];
}

lg_spelling lg_spelling_of(const char *word)
{
    return (lg_spelling){word, NULL, INT_MAX};
}

void lg_spelling_try(lg_spelling *spelling, const char *name)
{
    const char *word = spelling->word;
    if (strlen(word) > LONGEST || strlen(name) > LONGEST) {
        return;
    }
    int word_length = (int)strlen(word);
    int name_length = (int)strlen(name);
    int shorter = least(word_length, name_length);
    int cost = distance(word, word_length, name, name_length);
    /* "tol" is far from "tolerance" by edits, but plainly stands for it. */
    bool fragment = shorter >= SHORTEST_FRAGMENT && (strstr(name, word) || strstr(word, name));
    bool close = cost < shorter && cost <= 1 + shorter / 4;
    if ((close || fragment) && cost < spelling->cost) {
        spelling->nearest = name;
        spelling->cost = cost;
    }
}
