#include "tests/unit/common/base/log_capture.h"

#include <stdio.h>

#include "common/base/memory.h"

static FILE *real_stderr;
static char *lines;
static size_t size;

/* Swapping the stream leaves the descriptor to the sanitizers. */
void log_capture_start(void)
{
    free(lines);
    real_stderr = stderr;
    stderr = open_memstream(&lines, &size);
    REQUIRE(stderr != NULL);
}

const char *log_capture_stop(void)
{
    fclose(stderr);
    stderr = real_stderr;
    return lines;
}
