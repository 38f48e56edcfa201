#include "common/base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "common/base/text.h"

static char title[80] = "dfh";

void log_open(const char *process_title)
{
    text_copy(title, sizeof title, process_title);
}

void log_line(const char *format, ...)
{
    int saved_errno = errno;
    char text[2 * ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_defuse(text);
    fprintf(stderr, "%s %s: %s\n", calendar_print(clock_wall_ns()).text, title, text);
    errno = saved_errno;
}
