#include "slr/witness.h"

#include <fcntl.h>
#include <stdlib.h>
#include <xxhash.h>

#include "common/channel/segment_folder.h"

static struct witness witness_in(const struct block *block, uint64_t index)
{
    const uint8_t *frame = block_payload(block);
    for (uint64_t i = 0; i < index; i++) {
        frame += frame_size(frame);
    }
    return (struct witness){block->first_seq + index,
                            XXH3_64bits(frame_message(frame), frame_message_size(frame))};
}

/* Leaves `witness` as it is if the segment has no message. */
static void search(const char *folder, struct position segment, bool wants_first, struct witness *witness)
{
    static struct segment_scan scan;
    int fd = open(segment_path(folder, segment).text, O_RDONLY | O_CLOEXEC);
    segment_scan_init(&scan, fd, segment.session, 0, UINT64_MAX);
    for (const struct block *block;
         !(wants_first && witness->seq != 0) && (block = segment_scan_next(&scan)) != NULL;) {
        if (block->kind == BLOCK_MESSAGES) {
            *witness = witness_in(block, wants_first ? 0 : block->count - 1);
        }
    }
    segment_scan_fini(&scan);
    file_close(&fd);
}

bool witness_find(const char *folder, struct position lost, struct witness *witness, struct error *error)
{
    struct segment_list list;
    bool is_listed = segment_list(folder, &list, error);
    *witness = (struct witness){.seq = 0};
    for (size_t i = 0; i < list.count && witness->seq == 0; i++) {
        if (list.starts[i].session == lost.session && list.starts[i].seq > lost.seq) {
            search(folder, list.starts[i], true, witness);
        }
    }
    for (size_t i = list.count; i > 0 && witness->seq == 0; i--) {
        if (list.starts[i - 1].session == lost.session && list.starts[i - 1].seq < lost.seq) {
            search(folder, list.starts[i - 1], false, witness);
        }
    }
    free(list.starts);
    return is_listed && (witness->seq != 0 ||
                         error_set(error, "nothing of its session is stored by which to know it again"));
}
