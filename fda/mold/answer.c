#include "fda/mold/answer.h"

/* The session being sent, or an earlier one that the ring remembers. Its end_seq is as far as may be told. */
static bool find_session(const struct ring *ring, const struct progress *sent, const char *name,
                         struct session *session)
{
    if (sent->session.ordinal == 0) {
        return false;
    }
    if (strcmp(name, sent->session.name) == 0) {
        *session = sent->session;
        session->end_seq = sent->next_seq;
        return true;
    }
    struct tail tail = ring_tail(ring);
    for (uint64_t ordinal = sent->session.ordinal - 1; ring_session(ring, &tail, ordinal, session);
         ordinal--) {
        if (strcmp(name, session->name) == 0) {
            return true;
        }
    }
    return false;
}

enum answer_result answer_make(struct recall *recall, const struct progress *sent,
                               const struct mold_header *request, size_t size_limit,
                               struct mold_packet *packet)
{
    struct session session;
    if (!find_session(&recall->attachment->ring, sent, request->session, &session)) {
        return ANSWER_UNKNOWN_SESSION;
    }
    if (request->seq == 0 || request->seq >= session.end_seq) {
        return ANSWER_OUT_OF_RANGE;
    }
    uint16_t wanted = MIN(request->count, MOLD_MAX_COUNT);
    wanted = (uint16_t)MIN(wanted, session.end_seq - request->seq);
    packet->size = MOLD_HEADER_SIZE;
    packet->count = 0;
    while (packet->count < wanted) {
        struct delivery found;
        enum recall_result result = recall_find(recall, &session, request->seq + packet->count, &found);
        if (result == RECALL_LATER) {
            return ANSWER_LATER;
        }
        if (result == RECALL_MISSING ||
            mold_add_frames(packet, size_limit, wanted, found.bytes, found.size) < found.size) {
            break;
        }
    }
    mold_put_header(packet->bytes, session.name, request->seq, packet->count);
    return packet->count > 0 ? ANSWER_MADE : ANSWER_IN_HOLE;
}
