#include "base/error.h"

#include "base/text.h"

#include <string.h>

void lg_error_format(lg_error *error, const char *format, ...)
{
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    lg_format_plain(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(error->message, message, strlen(message) + 1);
    error->has_time = error->is_grazing = false;
}
