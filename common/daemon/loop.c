#include "common/daemon/loop.h"

#include <uv.h>

#include "common/base/clock.h"
#include "common/base/memory.h"

_Static_assert((int)WATCH_READ == UV_READABLE && (int)WATCH_WRITE == UV_WRITABLE, "passed on as they are");

struct watch {
    uv_poll_t handle;
    int wanted;
    watch_callback *callback;
    void *context;
};

struct timer {
    uv_timer_t later;
    uv_idle_t at_once; /* a timer of 0 that restarts itself would keep the loop from its descriptors */
    loop_callback *callback;
    void *context;
};

struct job {
    uv_work_t request;
    loop_callback *work;
    loop_callback *done;
    void *context;
};

struct signal_handler {
    uv_signal_t handle;
    loop_callback *callback;
    void *context;
};

void loop_run(void)
{
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

void loop_stop(void)
{
    uv_stop(uv_default_loop());
}

static void on_ready(uv_poll_t *handle, int status, int ready)
{
    struct watch *watch = handle->data;
    if (status < 0) {
        /* libuv has stopped the handle. */
        ready = watch->wanted;
        uv_poll_start(handle, ready, on_ready);
    }
    watch->callback(watch->context, ready);
}

struct watch *watch_open(int fd, int wanted, watch_callback *callback, void *context)
{
    struct watch *watch = memory_zeroed(sizeof *watch);
    int result = uv_poll_init(uv_default_loop(), &watch->handle, fd);
    REQUIRE(result == 0);
    watch->handle.data = watch;
    watch->callback = callback;
    watch->context = context;
    watch_set(watch, wanted);
    return watch;
}

void watch_set(struct watch *watch, int wanted)
{
    if (wanted != watch->wanted) {
        watch->wanted = wanted;
        uv_poll_start(&watch->handle, wanted, on_ready);
    }
}

static void free_owner(uv_handle_t *handle)
{
    free(handle->data);
}

void watch_close(struct watch **watch)
{
    if (*watch != NULL) {
        uv_close((uv_handle_t *)&(*watch)->handle, free_owner);
        *watch = NULL;
    }
}

struct timer *timer_open(loop_callback *callback, void *context)
{
    struct timer *timer = memory_zeroed(sizeof *timer);
    uv_timer_init(uv_default_loop(), &timer->later);
    uv_idle_init(uv_default_loop(), &timer->at_once);
    timer->later.data = timer;
    timer->at_once.data = timer;
    timer->callback = callback;
    timer->context = context;
    return timer;
}

static void fire(struct timer *timer)
{
    timer_stop(timer);
    timer->callback(timer->context);
}

static void on_timer(uv_timer_t *handle)
{
    fire(handle->data);
}

static void on_idle(uv_idle_t *handle)
{
    fire(handle->data);
}

void timer_start(struct timer *timer, int64_t delay_ns)
{
    timer_stop(timer);
    if (delay_ns <= 0) {
        uv_idle_start(&timer->at_once, on_idle);
    } else {
        uv_update_time(uv_default_loop());
        uv_timer_start(&timer->later, on_timer, (uint64_t)((delay_ns + NS_PER_MS - 1) / NS_PER_MS), 0);
    }
}

void timer_stop(struct timer *timer)
{
    uv_timer_stop(&timer->later);
    uv_idle_stop(&timer->at_once);
}

bool timer_is_started(const struct timer *timer)
{
    return uv_is_active((const uv_handle_t *)&timer->later) ||
           uv_is_active((const uv_handle_t *)&timer->at_once);
}

static void do_work(uv_work_t *request)
{
    struct job *job = request->data;
    job->work(job->context);
}

static void finish_work(uv_work_t *request, int status)
{
    (void)status;
    struct job *job = request->data;
    job->done(job->context);
    free(job);
}

void loop_offload(loop_callback *work, loop_callback *done, void *context)
{
    struct job *job = memory_zeroed(sizeof *job);
    *job = (struct job){.request.data = job, .work = work, .done = done, .context = context};
    uv_queue_work(uv_default_loop(), &job->request, do_work, finish_work);
}

static void on_signal(uv_signal_t *handle, int signal_number)
{
    (void)signal_number;
    struct signal_handler *handler = handle->data;
    handler->callback(handler->context);
}

void loop_on_signal(int signal_number, loop_callback *callback, void *context)
{
    struct signal_handler *handler = memory_zeroed(sizeof *handler);
    uv_signal_init(uv_default_loop(), &handler->handle);
    handler->handle.data = handler;
    handler->callback = callback;
    handler->context = context;
    uv_signal_start(&handler->handle, on_signal, signal_number);
}
