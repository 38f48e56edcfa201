#include "common/channel/block.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/text.h"

struct session session_unknown(uint64_t ordinal)
{
    struct session session = {.ordinal = (uint32_t)ordinal, .schema = "bytes", .end_seq = SEQ_LIMIT};
    snprintf(session.name, SESSION_NAME_LENGTH + 1, "lost%" PRIu64, ordinal);
    return session;
}

static struct notice notice_at(enum block_kind kind, struct position at, uint64_t count, const char *text)
{
    struct notice notice;
    memset(&notice, 0, sizeof notice);
    text_copy(notice.text, sizeof notice.text, text);
    notice.block = (struct block){
        .size = (uint32_t)strlen(notice.text) + 1,
        .session = (uint32_t)at.session,
        .kind = kind,
        .first_seq = at.seq,
        .count = count,
    };
    return notice;
}

struct notice notice_start(const struct session *session)
{
    struct notice notice = notice_at(BLOCK_START, (struct position){session->ordinal, 0}, 1, "");
    notice.block.size = sizeof *session;
    notice.session = *session;
    return notice;
}

struct notice notice_hole(struct position from, uint64_t end_seq, const char *reason)
{
    return notice_at(BLOCK_HOLE, from, end_seq - from.seq, reason);
}

struct notice notice_end(struct position at, const char *note)
{
    return notice_at(BLOCK_END, at, 0, note);
}

struct notice notice_of_loss(const struct session *session, struct position at, uint64_t end_seq,
                             const char *reason)
{
    if (at.seq == 0) {
        return notice_start(session);
    }
    if (at.seq < end_seq) {
        return notice_hole(at, end_seq, reason);
    }
    return notice_end((struct position){at.session, end_seq}, "");
}
