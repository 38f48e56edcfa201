#include "common/feedfile/pace.h"

#include "common/base/clock.h"

/* Timers are no finer than this, and a shorter wait would only spin. */
enum { SHORTEST_WAIT_NS = NS_PER_MS };

/* Above any time of day, and far from overflow. */
#define LONGEST_SPAN_NS 1e18

static int64_t bounded(double ns)
{
    return (int64_t)(ns < LONGEST_SPAN_NS ? ns : LONGEST_SPAN_NS);
}

static uint64_t due_count(const struct pace *pace, int64_t now_ns)
{
    return 1 + (uint64_t)((double)(now_ns - pace->start_ns) * (double)pace->rate / NS_PER_S);
}

struct binary_file_limits pace_allow(struct pace *pace, int64_t now_ns)
{
    struct binary_file_limits limits = {.count = UINT64_MAX, .through_ns = INT64_MAX};
    if (!pace->has_started) {
        pace->start_ns = now_ns;
    }
    if (pace->rate > 0) {
        /* After a hold-up, no more than a second's worth comes in a burst. */
        uint64_t due = due_count(pace, now_ns);
        pace->sent = due > pace->sent + pace->rate ? due - pace->rate : pace->sent;
        limits.count = due - pace->sent;
    } else if (pace->speed > 0) {
        /* At first nothing with a time is due, so that the reader says what the first time is. */
        int64_t elapsed_ns = bounded((double)(now_ns - pace->start_ns) * pace->speed);
        limits.through_ns = pace->has_started ? pace->first_time_ns + elapsed_ns : -1;
    }
    return limits;
}

int64_t pace_note(struct pace *pace, const struct binary_file_batch *batch, int64_t now_ns)
{
    int64_t wait_ns = 0;
    if (pace->rate > 0) {
        pace->has_started |= batch->count > 0;
        pace->sent += batch->count;
        if (pace->sent < due_count(pace, now_ns)) {
            return 0;
        }
        wait_ns = pace->start_ns + bounded((double)pace->sent * NS_PER_S / (double)pace->rate) - now_ns;
    } else if (batch->next_time_ns == SCHEMA_NO_TIME) {
        return 0;
    } else if (!pace->has_started) {
        pace->has_started = true;
        pace->first_time_ns = batch->next_time_ns;
        return 0;
    } else {
        wait_ns = pace->start_ns +
                  bounded((double)(batch->next_time_ns - pace->first_time_ns) / pace->speed) - now_ns;
    }
    return wait_ns > SHORTEST_WAIT_NS ? wait_ns : SHORTEST_WAIT_NS;
}
