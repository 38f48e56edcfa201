/* Requests that wait for an agent. Those who ask take turns, so one with many requests delays another by one.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct queue {
    struct waiting *first;
    size_t length;
    uint64_t turn; /* of the last request taken */
};

void queue_add(struct queue *queue, int64_t asker, void *request);

/* NULL if it is empty. */
void *queue_take(struct queue *queue);
