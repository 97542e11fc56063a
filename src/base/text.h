/* Building text, with numbers that have a decimal point in any locale. */
#pragma once

#include "base/memory.h"

#include <stdarg.h>

/* Starts as {0} and ends with lg_text_free. After a failure, appending does nothing. */
typedef struct lg_text {
    LG_LIST(char) chars;
    bool failed;
} lg_text;

void lg_text_append(lg_text *text, const char *chars, size_t length);
void lg_text_add(lg_text *text, const char *string);
void lg_text_format(lg_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Never null; valid until the text changes. */
const char *lg_text_string(const lg_text *text);
void lg_text_free(lg_text *text);

/* vsnprintf in the C locale. */
int lg_format_plain(char *buffer, size_t size, const char *format, va_list arguments);

enum { LG_NUMBER_SIZE = 32 };

/* The shortest of 15, 16 and 17 digits that reads back as the same double. */
void lg_format_number(double value, char buffer[LG_NUMBER_SIZE]);
