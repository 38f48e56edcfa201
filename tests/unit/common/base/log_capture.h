/* Keeps what log_line() prints out of the test's output. */
#pragma once

void log_capture_start(void);

/* Returns the lines, which are valid until the next capture. */
const char *log_capture_stop(void);
