#include "rax/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "common/channel/segment.h"
#include "common/control/control.h"

/* The first sound block that ends after the position. */
static const struct block *find_block(struct segment_scan *scan, int fd, const struct location *location)
{
    segment_scan_init(scan, fd, location->from.session, location->offset, location->end_offset);
    const struct block *block = segment_scan_next(scan);
    while (block != NULL && !position_is_before(location->from, block_end(block))) {
        block = segment_scan_next(scan);
    }
    return block;
}

static bool holds(const struct block *block, struct position at)
{
    return block != NULL && !position_is_before(at, block_start(block));
}

static enum agent_outcome declare_damage(const struct location *location, uint64_t end_seq, const char *path,
                                         struct control_message *reply)
{
    reply->type = CONTROL_NOTICE;
    reply->notice = notice_of_loss(&location->session, location->from, end_seq, "damaged in the store");
    error_format(&reply->text,
                 "%s is damaged or missing: session %s lacks what lies from number %" PRIu64
                 " up to %" PRIu64,
                 path, location->session.name, location->from.seq, end_seq);
    return AGENT_FOUND_DAMAGE;
}

static enum agent_outcome fail(const char *path, struct control_message *reply)
{
    error_format(&reply->text, "cannot read %s: %m", path);
    return AGENT_FAILED;
}

static enum agent_outcome search_segment(int fd, const char *path, const struct location *location,
                                         struct control_message *reply)
{
    static struct segment_scan scan;
    const struct block *block = find_block(&scan, fd, location);
    if (!holds(block, location->from)) {
        /* fss writes past the page cache, so only the disk itself is proof of damage. */
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        block = find_block(&scan, fd, location);
    }
    errno = scan.reader.failure;
    if (errno != 0) {
        return fail(path, reply);
    }
    if (!holds(block, location->from)) {
        return declare_damage(location, block != NULL ? block->first_seq : location->end_seq, path, reply);
    }
    reply->type = CONTROL_RANGE;
    reply->range = (struct range){location->from, scan.block_offset, scan.reader.end_offset};
    return AGENT_ANSWERED;
}

enum agent_outcome agent_answer(const char *store_folder, const struct location *location,
                                struct control_message *reply, int *segment_fd)
{
    *reply = control_request(CONTROL_LATER, "");
    *segment_fd = -1;
    /* The catalogue's copy of a session also says where it ends. */
    if (location->from.seq == 0) {
        reply->type = CONTROL_NOTICE;
        reply->notice = notice_start(&location->session);
        return AGENT_ANSWERED;
    }
    struct path path =
        segment_path(store_folder, (struct position){location->from.session, location->segment_seq});
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return errno == ENOENT ? declare_damage(location, location->end_seq, path.text, reply)
                               : fail(path.text, reply);
    }
    enum agent_outcome outcome = search_segment(fd, path.text, location, reply);
    if (reply->type == CONTROL_RANGE) {
        *segment_fd = fd;
    } else {
        file_close(&fd);
    }
    return outcome;
}
