/* Prints part of a channel on standard output, and what else the reader should know on standard error. */
#pragma once

#include "common/channel/attachment.h"
#include "common/schema/printer.h"

struct listing_request {
    enum print_format format;
    const char *session; /* NULL for the current one */
    uint64_t from_seq;   /* 0 for new messages only */
    uint64_t to_seq;     /* inclusive */
    uint64_t count;
    const char *since; /* times as people write them, or NULL; both inclusive */
    const char *until;
    const char *zone; /* NULL for the venue's */
    bool stops_at_present;
    bool outlasts_sessions;
};

#define LISTING_OF_NEW_MESSAGES ((struct listing_request){.to_seq = SEQ_LIMIT, .count = UINT64_MAX})

/* Returns the exit code. */
int listing_print(struct attachment *attachment, const struct listing_request *request);
