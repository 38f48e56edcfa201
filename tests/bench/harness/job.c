#include "tests/bench/harness/job.h"

#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/text.h"

static uint64_t parse_number(const char *name, const char *text)
{
    uint64_t value = 0;
    if (text != NULL && !text_to_u64(text, &value)) {
        exit(command_fail(EXIT_USAGE, "--%s takes a number, not '%s'", name, text));
    }
    return value;
}

struct job job_parse(const char *summary, int argc, char **argv)
{
#define X(name, help) const char *name##_text = NULL;
    JOB_NUMBERS(X)
    JOB_TEXTS(X)
#undef X
#define X(name, help) {#name, 0, "VALUE", help, &name##_text, NULL},
    const struct command_option options[] = {JOB_NUMBERS(X) JOB_TEXTS(X){0}};
#undef X
    const struct command command = {.usage = argv[0], .summary = summary, .options = options};
    struct job job = {.config = command_parse(&command, argc, argv).config};
#define X(name, help) job.name = parse_number(#name, name##_text);
    JOB_NUMBERS(X)
#undef X
#define X(name, help) job.name = name##_text != NULL ? name##_text : "";
    JOB_TEXTS(X)
#undef X
    signal(SIGPIPE, SIG_IGN);
    return job;
}

void job_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}

bool job_await_signal(int timeout_ms)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&input, 1, timeout_ms) <= 0) {
        return false;
    }
    char newline;
    if (read(STDIN_FILENO, &newline, 1) != 1) {
        exit(EXIT_OK);
    }
    return true;
}

void job_linger(void)
{
    for (;;) {
        job_await_signal(-1);
    }
}
