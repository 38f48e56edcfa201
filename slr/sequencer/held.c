#include "slr/sequencer/held.h"

#include "common/base/memory.h"

static void push(struct held *held, struct packet *packet)
{
    size_t at = held->count++;
    for (; at > 0 && held->heap[(at - 1) / 2]->seq > packet->seq; at = (at - 1) / 2) {
        held->heap[at] = held->heap[(at - 1) / 2];
    }
    held->heap[at] = packet;
}

static void release(struct held *held, struct packet *packet)
{
    held->bytes -= packet_copy_size(packet);
    free(packet);
}

void held_add(struct held *held, const struct packet *packet)
{
    if (held->count == held->capacity) {
        held->capacity = 2 * held->capacity + 1;
        held->heap = memory_resize(held->heap, held->capacity, sizeof(struct packet *));
    }
    if (held->count == 0 || packet->offset < held->since_offset) {
        held->since_offset = packet->offset;
    }
    held->bytes += packet_copy_size(packet);
    push(held, packet_copy(packet));
}

void held_drop_first(struct held *held)
{
    struct packet **heap = held->heap;
    struct packet *first = heap[0];
    struct packet *last = heap[--held->count];
    size_t at = 0;
    for (size_t child = 1; child < held->count; child = 2 * at + 1) {
        child += child + 1 < held->count && heap[child + 1]->seq < heap[child]->seq;
        if (heap[child]->seq >= last->seq) {
            break;
        }
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = last;
    release(held, first);
}

size_t held_drop_from(struct held *held, uint64_t seq)
{
    size_t count = held->count;
    held->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (held->heap[i]->seq < seq) {
            push(held, held->heap[i]);
        } else {
            release(held, held->heap[i]);
        }
    }
    return count - held->count;
}
