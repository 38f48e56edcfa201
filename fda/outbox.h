/* What a socket has yet to take, as borrowed pieces, so that nothing is copied and nothing grows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/uio.h>

enum { OUTBOX_PIECES = 256 };

struct outbox {
    size_t first;
    size_t end;
    struct iovec pieces[OUTBOX_PIECES];
};

static inline bool outbox_is_empty(const struct outbox *outbox)
{
    return outbox->first == outbox->end;
}

static inline bool outbox_is_full(const struct outbox *outbox)
{
    return outbox->end == OUTBOX_PIECES;
}

/* The bytes must stay as they are until the outbox is empty. */
void outbox_add(struct outbox *outbox, const void *bytes, size_t size);

/* Sends what the socket takes. False, with errno set, if the connection has failed. */
bool outbox_send(struct outbox *outbox, int socket);
