/* The text of a failure, passed up to the layer that decides what happens next and logs it once. */
#pragma once

#include <stdbool.h>

enum { ERROR_TEXT_SIZE = 512 };

struct error {
    char text[ERROR_TEXT_SIZE];
};

/* The exit codes of every program. */
enum { EXIT_OK = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_INCOMPLETE = 3 };

/* glibc's %m gives the text of errno, which these leave as it was. */
void error_format(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
void error_prepend(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Both are false, so that a failing function can end in `return error_set(...)`. They are macros so
 * that the static analyser sees that too. error_wrap puts "context: " before the text. */
#define error_set(error, ...) (error_format((error), __VA_ARGS__), error_false())
#define error_wrap(error, ...) (error_prepend((error), __VA_ARGS__), error_false())

static inline bool error_false(void)
{
    return false;
}

/* A broken invariant is our bug, so this holds in release builds too. */
#define REQUIRE(condition) ((condition) ? (void)0 : error_abort(#condition, __FILE__, __LINE__))

_Noreturn void error_abort(const char *condition, const char *file, int line);
