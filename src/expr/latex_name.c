/* Names as LaTeX symbols. Whatever a name holds, it stays text. */
#include "expr/print.h"

#include <string.h>

static const char *const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

static const char *const greek[][2] = {
    {"alpha", "α"},      {"beta", "β"},  {"gamma", "γ"}, {"delta", "δ"},   {"epsilon", "ε"},
    {"zeta", "ζ"},       {"eta", "η"},   {"theta", "θ"}, {"iota", "ι"},    {"kappa", "κ"},
    {"lambda", "λ"},     {"mu", "μ"},    {"nu", "ν"},    {"xi", "ξ"},      {"pi", "π"},
    {"rho", "ρ"},        {"sigma", "σ"}, {"tau", "τ"},   {"upsilon", "υ"}, {"phi", "φ"},
    {"chi", "χ"},        {"psi", "ψ"},   {"omega", "ω"}, {"varphi", "ϕ"},  {"vartheta", "ϑ"},
    {"varepsilon", "ϵ"}, {"ell", "ℓ"},   {"Gamma", "Γ"}, {"Delta", "Δ"},   {"Theta", "Θ"},
    {"Lambda", "Λ"},     {"Xi", "Ξ"},    {"Pi", "Π"},    {"Sigma", "Σ"},   {"Phi", "Φ"},
    {"Psi", "Ψ"},        {"Omega", "Ω"},
};

/* The members of parts that have a usual symbol. */
static const char *const member_symbols[][2] = {
    {"angle", "theta"}, {"multiplier", "lambda"}, {"multipliers", "lambda"},
    {"parameter", "s"}, {"force", "F"},
};

typedef struct span {
    const char *at;
    size_t length;
} span;

static bool is_word(span s, const char *word)
{
    return strlen(word) == s.length && memcmp(s.at, word, s.length) == 0;
}

static bool holds_only(span s, const char *characters)
{
    return strspn(s.at, characters) >= s.length;
}

/* The command for a Greek letter, spelt out or as itself; else null. */
static const char *greek_command(span s)
{
    for (size_t i = 0; i < sizeof greek / sizeof *greek; i++) {
        if (is_word(s, greek[i][0]) || is_word(s, greek[i][1])) {
            return greek[i][0];
        }
    }
    return NULL;
}

static void add_escaped(lg_text *text, span s)
{
    static const char special[] = "\\^~<>|\"";
    static const char *const commands[] = {"\\textbackslash{}",
                                           "\\textasciicircum{}",
                                           "\\textasciitilde{}",
                                           "\\textless{}",
                                           "\\textgreater{}",
                                           "\\textbar{}",
                                           "''"};
    for (const char *c = s.at; c < s.at + s.length; c++) {
        const char *letter =
            c + 1 < s.at + s.length && (unsigned char)*c > 127 ? greek_command((span){c, 2}) : NULL;
        if (letter) {
            lg_text_format(text, "\\ensuremath{\\%s}", letter);
            c++;
        } else if (strchr(special, *c)) {
            lg_text_add(text, commands[strchr(special, *c) - special]);
        } else {
            lg_text_add(text, strchr("#$%&_{}", *c) ? "\\" : "");
            lg_text_append(text, (unsigned char)*c < ' ' || *c == 127 ? " " : c, 1);
        }
    }
}

static void add_word(lg_text *text, span s)
{
    const char *command = greek_command(s);
    if (command) {
        lg_text_format(text, "\\%s", command);
    } else if (holds_only(s, "0123456789") || (s.length == 1 && holds_only(s, letters))) {
        lg_text_append(text, s.at, s.length);
    } else {
        lg_text_add(text, holds_only(s, letters) ? "\\mathrm{" : "\\textrm{");
        add_escaped(text, s);
        lg_text_add(text, "}");
    }
}

/* "theta1", "x_max" and "multipliers[2]" have a head and an index. Any other is all head. */
static void split_index(span word, span *head, span *index)
{
    size_t length = strspn(word.at, letters);
    if (length == 0 && word.length >= 2 && greek_command((span){word.at, 2})) {
        length = 2;
    }
    span rest = {word.at + length, word.length - length};
    *head = word;
    *index = (span){"", 0};
    if (length == 0 || rest.length == 0) {
        return;
    }
    bool is_symbol = length == 1 || greek_command((span){word.at, length});
    if (rest.length > 2 && rest.at[0] == '[' && rest.at[rest.length - 1] == ']') {
        *index = (span){rest.at + 1, rest.length - 2};
    } else if (rest.length > 1 && rest.at[0] == '_' && is_symbol) {
        *index = (span){rest.at + 1, rest.length - 1};
    } else if (holds_only(rest, "0123456789")) {
        *index = rest;
    }
    head->length = index->length > 0 ? length : word.length;
}

void lg_print_latex_name(const char *name, int dots, lg_text *text)
{
    const char *stop = strrchr(name, '.');
    bool is_member = stop && stop > name && strspn(stop + 1, letters) > 0;
    const char *last = is_member ? stop + 1 : name;
    span owner = {name, is_member ? (size_t)(stop - name) : 0}, head, index;
    split_index((span){last, strlen(last)}, &head, &index);
    for (size_t i = 0; is_member && i < sizeof member_symbols / sizeof *member_symbols; i++) {
        if (is_word(head, member_symbols[i][0])) {
            head = (span){member_symbols[i][1], strlen(member_symbols[i][1])};
        }
    }
    lg_text_add(text, dots == 0 ? "" : dots == 1 ? "\\dot{" : "\\ddot{");
    add_word(text, head);
    lg_text_add(text, dots == 0 ? "" : "}");
    if (owner.length + index.length > 0) {
        lg_text_add(text, "_{");
        add_word(text, owner);
        lg_text_add(text, owner.length > 0 && index.length > 0 ? "," : "");
        add_word(text, index);
        lg_text_add(text, "}");
    }
}
