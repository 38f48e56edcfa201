#include "fda/agent.h"

uint64_t agent_lag(const struct agent *agent, const struct session *session, uint64_t seq)
{
    const struct ring *ring = &agent->attachment->ring;
    struct tail tail = ring_tail(ring);
    struct session latest = *session;
    ring_session(ring, &tail, session->ordinal, &latest);
    uint64_t end_seq = session->ordinal == tail.next.session ? tail.next.seq : latest.end_seq;
    return seq > 0 && end_seq > seq ? end_seq - seq : 0;
}
