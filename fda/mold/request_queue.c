#include "fda/mold/request_queue.h"

#include "common/base/memory.h"

/* Forgetting any other would give it a fresh allowance. */
static bool is_at_rest(const struct requester *requester, int64_t now_ns)
{
    return requester->count == 0 && requester->allowance.paid_ns <= now_ns;
}

/* NULL if it is new and there is no room. */
static struct requester *requester_of(struct request_queue *queue, const struct request *request)
{
    struct requester *vacant = NULL;
    for (size_t i = 0; i < queue->requester_count; i++) {
        struct requester *requester = queue->requesters[i];
        if (endpoint_has_host_of(&requester->host, &request->from)) {
            return requester;
        }
        vacant = is_at_rest(requester, request->recv_ns) ? requester : vacant;
    }
    if (vacant == NULL && queue->requester_count < MOST_REQUESTERS) {
        vacant = memory_zeroed(sizeof *vacant);
        vacant->allowance = (struct allowance){.rate = queue->rate, .burst_ns = REQUEST_BURST_NS};
        queue->requesters[queue->requester_count++] = vacant;
    }
    if (vacant != NULL) {
        vacant->host = request->from;
    }
    return vacant;
}

bool request_queue_add(struct request_queue *queue, const struct request *request)
{
    struct requester *requester = requester_of(queue, request);
    if (requester == NULL || requester->count == MOST_WAITING_REQUESTS) {
        return false;
    }
    requester->requests[requester->count++] = *request;
    queue->waiting_count++;
    return true;
}

static struct request *first_untried(struct requester *requester, uint64_t epoch)
{
    for (size_t i = 0; i < requester->count; i++) {
        if (requester->requests[i].tried_epoch != epoch) {
            return &requester->requests[i];
        }
    }
    return NULL;
}

struct request *request_queue_next(struct request_queue *queue, uint64_t epoch, int64_t now_ns)
{
    for (size_t step = 1; queue->waiting_count > 0 && step <= queue->requester_count; step++) {
        size_t turn = (queue->turn + step) % queue->requester_count;
        struct requester *requester = queue->requesters[turn];
        struct request *request =
            allowance_due_ns(&requester->allowance) <= now_ns ? first_untried(requester, epoch) : NULL;
        if (request != NULL) {
            queue->turn = turn;
            return request;
        }
    }
    return NULL;
}

static void take_out(struct request_queue *queue, struct requester *requester, struct request *first,
                     size_t count)
{
    const struct request *end = requester->requests + requester->count;
    memmove(first, first + count, (size_t)(end - first - count) * sizeof *first);
    requester->count -= count;
    queue->waiting_count -= count;
}

void request_queue_finish(struct request_queue *queue, struct request *request, int64_t now_ns)
{
    struct requester *requester = queue->requesters[queue->turn];
    allowance_spend(&requester->allowance, 1, now_ns);
    take_out(queue, requester, request, 1);
}

int64_t request_queue_due_ns(const struct request_queue *queue, uint64_t epoch)
{
    int64_t due_ns = INT64_MAX;
    for (size_t i = 0; queue->waiting_count > 0 && i < queue->requester_count; i++) {
        if (first_untried(queue->requesters[i], epoch) != NULL) {
            due_ns = MIN(due_ns, allowance_due_ns(&queue->requesters[i]->allowance));
        }
    }
    return due_ns;
}

size_t request_queue_expire(struct request_queue *queue, int64_t now_ns)
{
    size_t count_before = queue->waiting_count;
    for (size_t i = 0; i < queue->requester_count; i++) {
        struct requester *requester = queue->requesters[i];
        size_t count = 0;
        while (count < requester->count && now_ns - requester->requests[count].recv_ns > REQUEST_LIFE_NS) {
            count++;
        }
        take_out(queue, requester, requester->requests, count);
    }
    return count_before - queue->waiting_count;
}

void request_queue_fini(struct request_queue *queue)
{
    for (size_t i = 0; i < queue->requester_count; i++) {
        free(queue->requesters[i]);
    }
}
