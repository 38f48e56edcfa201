/* The bytes of a file that is plain, gzip or zstd, told apart by its first bytes. One thread.
 * The file is read, not mapped, since it may be truncated meanwhile. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"

enum stream_state {
    STREAM_MORE,
    STREAM_END,
    STREAM_CUT, /* the compressed stream stops early, or the file has shrunk */
    STREAM_DAMAGED,
    STREAM_UNREADABLE,
};

/* Borrows `fd`, a regular file. */
struct decompressor *decompressor_open(int fd);
void decompressor_close(struct decompressor *stream);

/* Does a bounded amount of work, so STREAM_MORE may come with no bytes. No other state comes with any, and
 * each is given again for as long as it holds. The last three fill `problem`. */
enum stream_state decompressor_read(struct decompressor *stream, uint8_t *bytes, size_t capacity,
                                    size_t *size, struct error *problem);

/* Moves a plain file to `offset`. False for a compressed one, which must be read up to there.
 * Call it only once a read has given bytes. */
bool decompressor_seek(struct decompressor *stream, uint64_t offset);
