#include "slr/sequencer/challenger.h"

#include <sys/param.h>

#include "common/base/clock.h"
#include "common/base/memory.h"
#include "slr/sequencer/fingerprints.h"

enum {
    KEPT_LIMIT = 64 * 1024 * 1024,  /* later packets become a gap in the new session */
    SILENCE_NS = 1500 * NS_PER_MS,  /* a session that is alive sends a heartbeat within this */
    HEARTBEAT_NS = 500 * NS_PER_MS, /* the same number again after so long is no mere copy */
    CONVINCING_PACKETS = 4,
};

static uint32_t first_fingerprint_in(const struct packet *packet)
{
    return packet->seq == 1 && packet_has_messages(packet)
               ? fingerprint_of(packet->records + RECORD_LENGTH_SIZE,
                                packet_message_size(packet, packet->records))
               : 0;
}

static void keep(struct challenger *challenger, const struct packet *packet)
{
    if (challenger->count == challenger->capacity) {
        challenger->capacity = 2 * challenger->capacity + 1;
        challenger->packets =
            memory_resize(challenger->packets, challenger->capacity, sizeof(struct packet *));
    }
    challenger->packets[challenger->count++] = packet_copy(packet);
    challenger->bytes += packet_copy_size(packet);
}

void challenger_add(struct challenger *challenger, const struct packet *packet, enum evidence evidence,
                    int64_t now_ns)
{
    if (challenger->count == 0) {
        challenger->first_seq = packet->seq;
        challenger->first_ns = now_ns;
    }
    /* The latest is always kept, so that what is left out shows as a gap. */
    if (challenger->bytes >= KEPT_LIMIT) {
        struct packet *last = challenger->packets[--challenger->count];
        challenger->bytes -= packet_copy_size(last);
        free(last);
    }
    keep(challenger, packet);
    if (packet->seq == 1 && (challenger->first_sent_ns == 0 || evidence == EVIDENCE_OF_RESTART)) {
        challenger->first_sent_ns = packet->sent_ns;
    }
    if (packet->end_seq > challenger->end_seq || now_ns - challenger->step_ns >= HEARTBEAT_NS) {
        challenger->steps++;
        challenger->step_ns = now_ns;
    }
    if (challenger->first_fingerprint == 0) {
        challenger->first_fingerprint = first_fingerprint_in(packet);
    }
    challenger->first_seq = MIN(challenger->first_seq, packet->seq);
    challenger->end_seq = MAX(challenger->end_seq, packet->end_seq);
    challenger->news_count += evidence >= EVIDENCE_OF_NEWS;
    challenger->has_messages |= packet_has_messages(packet);
    challenger->has_repeats |= evidence == EVIDENCE_OF_REPEAT;
    challenger->has_restart |= evidence == EVIDENCE_OF_RESTART;
    challenger->is_opposed = false;
}

void challenger_clear(struct challenger *challenger)
{
    for (size_t i = 0; i < challenger->count; i++) {
        free(challenger->packets[i]);
    }
    free(challenger->packets);
    *challenger = (struct challenger){.packets = NULL};
}

static bool starts_with_news(const struct challenger *challenger)
{
    return challenger->news_count > 0 && challenger->first_seq == 1;
}

bool challenger_is_convincing(const struct challenger *challenger)
{
    return !challenger->is_opposed &&
           (starts_with_news(challenger) || challenger->news_count >= CONVINCING_PACKETS);
}

bool challenger_overflows(const struct challenger *challenger)
{
    return challenger->bytes >= KEPT_LIMIT && challenger->news_count > 0 && !challenger->is_opposed;
}

bool challenger_has_rival_in(const struct challenger *challenger, const struct packet *packet)
{
    if (!challenger_is_named(challenger, &packet->upstream)) {
        return challenger->count > 0;
    }
    uint32_t fingerprint = first_fingerprint_in(packet);
    if (fingerprint != 0 && challenger->first_fingerprint != 0) {
        return fingerprint != challenger->first_fingerprint;
    }
    /* What came before number 1 and showed nothing new is left over from the count before. */
    return packet->seq == 1 && challenger->first_seq > 1 && challenger->news_count == 0;
}

static bool has_won(const struct challenger *challenger, const struct incumbent *incumbent, int64_t now_ns)
{
    int64_t alone_since_ns = MAX(challenger->first_ns, incumbent->heard_ns);
    int64_t alone_ns = now_ns - alone_since_ns;
    bool is_namesake = challenger_is_named(challenger, &incumbent->upstream);
    if (challenger->has_restart || (starts_with_news(challenger) &&
                                    (incumbent->state == INCUMBENT_ENDED || alone_ns >= 2L * SILENCE_NS))) {
        return true;
    }
    if (is_namesake ? challenger_is_convincing(challenger) : challenger->news_count > 0) {
        /* A namesake cannot wait for long, since its numbers would run into the incumbent's. */
        return (challenger->steps >= 2 && alone_ns >= SILENCE_NS) ||
               (is_namesake && challenger->steps >= CONVINCING_PACKETS);
    }
    /* With nothing to tell it by, it has to be all that the source sends. */
    return challenger->has_messages && !challenger->has_repeats && challenger->steps >= 3 &&
           challenger->step_ns - alone_since_ns >= SILENCE_NS;
}

enum challenge_verdict challenger_judge(const struct challenger *challenger,
                                        const struct incumbent *incumbent, int64_t now_ns)
{
    if (incumbent->state == INCUMBENT_NONE ||
        (!challenger->is_opposed && has_won(challenger, incumbent, now_ns))) {
        return CHALLENGE_WON;
    }
    if (challenger->is_opposed) {
        /* News is kept a while even so, since one line may move on before the other. */
        bool has_lost = challenger->news_count == 0 || now_ns - challenger->first_ns >= 2L * SILENCE_NS;
        return has_lost ? CHALLENGE_LOST : CHALLENGE_OPEN;
    }
    /* A new name may wait for its second packet for as long as nothing else is heard. */
    bool has_new_name = challenger->news_count > 0 && !challenger_is_named(challenger, &incumbent->upstream);
    bool has_lost = !has_new_name && now_ns - challenger->step_ns > 2L * SILENCE_NS;
    return has_lost ? CHALLENGE_LOST : CHALLENGE_OPEN;
}
