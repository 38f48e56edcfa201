/* Reads a BinaryFILE, plain, gzip or zstd whatever its name, and turns its records into frames.
 * Offsets count in the uncompressed stream. One thread. */
#pragma once

#include "common/schema/schema.h"

enum binary_file_state {
    BINARY_FILE_MORE,       /* there may be further messages */
    BINARY_FILE_END,        /* it ended cleanly */
    BINARY_FILE_CUT,        /* it ends inside a message or inside its compressed stream */
    BINARY_FILE_BAD,        /* what comes next is no message of the schema, or the compression is damaged */
    BINARY_FILE_UNREADABLE, /* the system failed to read it; trying again later may work */
};

struct binary_file_limits {
    size_t capacity;    /* bytes of frames; at least FRAME_HEADER_SIZE + MESSAGE_MAX_SIZE */
    uint64_t count;     /* messages */
    int64_t through_ns; /* stop before a message whose time_of(), from midnight 0, is later; INT64_MAX for no
                           limit */
};

struct binary_file_batch {
    size_t size;
    uint32_t count;
    uint64_t end_offset;  /* of the next record: opening there carries on after this batch */
    int64_t next_time_ns; /* of the message that through_ns held back, else SCHEMA_NO_TIME */
};

/* Borrows `fd`, a regular file. `offset` is 0 or an earlier end_offset. Returns at once: in a compressed
 * file, reads give empty batches, each for a bounded amount of work, until they have reached `offset`. */
struct binary_file *binary_file_open(int fd, const struct schema *schema, uint64_t offset);
void binary_file_close(struct binary_file *file);

/* Writes frames to `frames`. A batch that holds messages always comes with BINARY_FILE_MORE. The last three
 * states fill `problem` with the offset and the reason. A file that is not of the schema at all is
 * BINARY_FILE_BAD before its first message. */
enum binary_file_state binary_file_read(struct binary_file *file, struct binary_file_limits limits,
                                        uint8_t *frames, struct binary_file_batch *batch,
                                        struct error *problem);
