/* A daemon's event loop. libuv stays behind this. Loop thread only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef void loop_callback(void *context);

void loop_run(void);

/* Makes loop_run() return, whatever is still open. */
void loop_stop(void);

enum { WATCH_READ = 1, WATCH_WRITE = 2 };

/* A descriptor that has failed is reported as ready for all that is wanted, so that the next call on it says
 * why. The watch borrows `fd`, and must be closed first; it may be closed from its own callback. */
typedef void watch_callback(void *context, int ready);
struct watch *watch_open(int fd, int wanted, watch_callback *callback, void *context);
void watch_set(struct watch *watch, int wanted);
void watch_close(struct watch **watch); /* does nothing for NULL */

/* Calls back once for each start. With a delay of 0 that is after the loop has next looked at descriptors. */
struct timer *timer_open(loop_callback *callback, void *context);
void timer_start(struct timer *timer, int64_t delay_ns);
void timer_stop(struct timer *timer);
bool timer_is_started(const struct timer *timer);

/* Runs `work` on another thread, then `done` on the loop. */
void loop_offload(loop_callback *work, loop_callback *done, void *context);

void loop_on_signal(int signal_number, loop_callback *callback, void *context);
