/* Starting one of our programs, or adopting a running one, and hearing when it ends. Loop thread only. */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"

enum { STATUS_UNKNOWN = -1 };

/* `status` is as from waitpid(), or STATUS_UNKNOWN for an adopted process. The child is freed afterwards. */
typedef void child_callback(void *context, int status);

/* arguments[0] names a program beside this one. It gets `input_fd`, if not -1, as its standard input, and
 * shares standard error. NULL on failure. */
struct child *child_start(const char *const *arguments, int input_fd, child_callback *callback, void *context,
                          struct error *error);

/* NULL if it has gone. */
struct child *child_adopt(pid_t pid, child_callback *callback, void *context);

pid_t child_pid(const struct child *child);
void child_signal(const struct child *child, int signal_number);
