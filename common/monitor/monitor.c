#include "common/monitor/monitor.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/config/layout.h"

enum { MONITOR_VERSION = 1, OWNER_LOCK = 0, READ_ATTEMPTS = 100 };
static const char monitor_magic[8] = "dfh-mon";

static struct path monitor_path(const struct site *site, const char *id)
{
    return path_format("%s/%s", layout_monitors(site).text, id);
}

static bool create_file(struct monitor *monitor, const struct monitor_region *content, struct error *error)
{
    int fd = region_draft(monitor->path.text, sizeof *content, content, sizeof *content, error);
    struct monitor_region *region = fd >= 0 ? region_map(fd, sizeof *region, true, error) : NULL;
    if (region == NULL) {
        file_close(&fd);
        return false;
    }
    if (monitor->region != NULL) {
        munmap(monitor->region, sizeof *region);
        close(monitor->fd);
    }
    monitor->region = region;
    monitor->fd = fd;
    return (region_lock(fd, OWNER_LOCK) || error_set(error, "cannot lock %s: %m", monitor->path.text)) &&
           region_publish(monitor->path.text, error);
}

bool monitor_open(struct monitor *monitor, const struct site *site, const char *id, uint64_t restarts,
                  const struct counter_label *labels, size_t label_count, struct error *error)
{
    REQUIRE(label_count <= MONITOR_COUNTERS);
    struct monitor_region content = {
        .version = MONITOR_VERSION,
        .boot = identity_of_this_boot(),
        .pid = getpid(),
        .restarts = restarts,
        .counter_count = label_count,
    };
    memcpy(content.magic, monitor_magic, sizeof monitor_magic);
    for (size_t i = 0; i < label_count; i++) {
        content.labels[i] = labels[i];
    }
    *monitor = (struct monitor){.path = monitor_path(site, id)};
    unlink(monitor->path.text); /* on a full tmpfs, its pages are the only ones to be had */
    return create_file(monitor, &content, error);
}

bool monitor_is_in_place(const struct monitor *monitor)
{
    return file_is_at(monitor->fd, monitor->path.text);
}

void monitor_restore(struct monitor *monitor)
{
    struct error ignored;
    if (!monitor_is_in_place(monitor)) {
        create_file(monitor, monitor->region, &ignored);
    }
}

void monitor_remove(const struct site *site, const char *id)
{
    unlink(monitor_path(site, id).text);
}

/* Call before and after a change. Pairs with the fence in copy_whole(). */
static void revise(struct monitor *monitor)
{
    atomic_fetch_add(&monitor->region->revision, 1);
    atomic_thread_fence(memory_order_release);
}

static void set_state(struct monitor *monitor, enum process_state state, uint64_t digest)
{
    monitor->region->state = state;
    monitor->region->digest = digest;
}

void monitor_set_ready(struct monitor *monitor, uint64_t digest)
{
    revise(monitor);
    set_state(monitor, PROCESS_READY, digest);
    revise(monitor);
}

void monitor_set_failed(struct monitor *monitor, uint64_t digest, const struct error *why)
{
    revise(monitor);
    text_copy(monitor->region->failure.text, sizeof monitor->region->failure.text, why->text);
    set_state(monitor, PROCESS_FAILED, digest);
    revise(monitor);
}

static struct alarm *find_alarm(struct monitor *monitor, const char *name, const char *subject)
{
    for (size_t i = 0; i < MONITOR_ALARMS; i++) {
        struct alarm *alarm = &monitor->region->alarms[i];
        if (strcmp(alarm->name, name) == 0 && strcmp(alarm->subject, subject) == 0) {
            return alarm;
        }
    }
    return NULL;
}

void alarm_raise(struct monitor *monitor, const char *name, const char *subject, const char *format, ...)
{
    struct alarm raised = {.since_ns = clock_wall_ns()};
    text_copy(raised.name, sizeof raised.name, name);
    text_copy(raised.subject, sizeof raised.subject, subject);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raised.text, sizeof raised.text, format, arguments);
    va_end(arguments);
    text_defuse(raised.text);

    struct alarm *entry = find_alarm(monitor, raised.name, raised.subject);
    if (entry != NULL && strcmp(entry->text, raised.text) == 0) {
        return;
    }
    log_line("alarm %s on %s: %s", name, subject, raised.text);
    if (entry != NULL) {
        raised.since_ns = entry->since_ns;
    } else {
        entry = find_alarm(monitor, "", "");
    }
    if (entry != NULL) {
        revise(monitor);
        *entry = raised;
        revise(monitor);
    }
}

void alarm_clear(struct monitor *monitor, const char *name, const char *subject)
{
    struct alarm *entry = find_alarm(monitor, name, subject);
    if (entry != NULL) {
        revise(monitor);
        memset(entry, 0, sizeof *entry);
        revise(monitor);
        log_line("alarm %s on %s is over", name, subject);
    }
}

/* A process that was killed in mid-change leaves the revision odd for good, hence the bound. */
static void copy_whole(struct monitor_region *region, struct monitor_region *copy)
{
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        uint64_t revision = atomic_load(&region->revision);
        memcpy(copy, region, sizeof *copy);
        atomic_thread_fence(memory_order_acquire);
        if (revision % 2 == 0 && atomic_load(&region->revision) == revision) {
            return;
        }
        clock_sleep_ns(100 * NS_PER_US);
    }
    memset(&copy->failure, 0, sizeof copy->failure);
    memset(copy->alarms, 0, sizeof copy->alarms);
}

bool monitor_read(const struct site *site, const char *id, struct monitor_region *copy, bool *is_alive)
{
    struct error ignored;
    int fd = open(monitor_path(site, id).text, O_RDONLY | O_CLOEXEC);
    struct monitor_region *region = region_map(fd, sizeof *region, false, &ignored);
    bool found = region != NULL && memcmp(region->magic, monitor_magic, sizeof monitor_magic) == 0 &&
                 region->version == MONITOR_VERSION && identity_equal(region->boot, identity_of_this_boot());
    *is_alive = found && region_is_locked(fd, OWNER_LOCK);
    if (found) {
        copy_whole(region, copy);
    }
    if (region != NULL) {
        munmap(region, sizeof *region);
    }
    file_close(&fd);
    return found;
}
