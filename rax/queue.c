#include "rax/queue.h"

#include "common/base/memory.h"

/* The list is in order of turns, and within a turn of arrival. */
struct waiting {
    struct waiting *next;
    int64_t asker;
    uint64_t turn;
    void *request;
};

void queue_add(struct queue *queue, int64_t asker, void *request)
{
    uint64_t turn = queue->turn + 1;
    for (const struct waiting *other = queue->first; other != NULL; other = other->next) {
        turn = other->asker == asker ? other->turn + 1 : turn;
    }
    struct waiting **link = &queue->first;
    while (*link != NULL && (*link)->turn <= turn) {
        link = &(*link)->next;
    }
    struct waiting *waiting = memory_zeroed(sizeof *waiting);
    *waiting = (struct waiting){*link, asker, turn, request};
    *link = waiting;
    queue->length++;
}

void *queue_take(struct queue *queue)
{
    struct waiting *waiting = queue->first;
    if (waiting == NULL) {
        return NULL;
    }
    void *request = waiting->request;
    queue->first = waiting->next;
    queue->turn = waiting->turn;
    queue->length--;
    free(waiting);
    return request;
}
