/* Writes the compacted form of a segment. It blocks. */
#pragma once

#include "common/base/error.h"

enum compact_outcome {
    COMPACT_DONE = EXIT_OK, /* the draft is synced, and has been read back */
    COMPACT_FAILED = EXIT_FAILED,
    COMPACT_FOUND_DAMAGE = EXIT_INCOMPLETE,
};

/* `draft` is an empty file, open for reading and writing. */
enum compact_outcome compact_segment(const char *path, int draft, struct error *error);

/* The process that fss starts for it, with the draft as its standard input. Returns the outcome. */
#define COMPACT_OPTION "--compact"
int compact_main(const char *path);
