/* What a process shows of itself: its state, labelled counters and alarms, in a file that it alone writes and
 * that monitors read without its knowing. The file outlives the process. */
#pragma once

#include <stdatomic.h>

#include "common/base/identity.h"
#include "common/base/region.h"
#include "common/config/config.h"

enum counter_kind { COUNTER, GAUGE };

struct counter_label {
    char name[32];
    char unit[16];
    char description[92];
    uint32_t kind;
};

/* For tables of X(name, kind, unit, description). */
#define COUNTER_INDEX(name, kind, unit, description) COUNTER_##name,
#define COUNTER_LABEL(name, kind, unit, description) {#name, unit, description, kind},

struct alarm {
    char name[32]; /* blank in a free entry */
    char subject[NAME_SIZE + 16];
    int64_t since_ns;
    char text[ERROR_TEXT_SIZE];
};

enum process_state { PROCESS_STARTING, PROCESS_READY, PROCESS_FAILED };

enum { MONITOR_COUNTERS = 32, MONITOR_ALARMS = 64 };

struct monitor_region {
    char magic[8];
    uint64_t version;
    struct identity boot;
    int64_t pid;
    uint64_t restarts;
    uint64_t counter_count;
    struct counter_label labels[MONITOR_COUNTERS];
    _Atomic uint64_t counters[MONITOR_COUNTERS];
    _Atomic uint64_t revision; /* odd while what follows changes */
    uint64_t state;            /* enum process_state */
    uint64_t digest;           /* of the settings that it is ready with, or has failed with */
    struct error failure;
    struct alarm alarms[MONITOR_ALARMS];
};

/* The writing side. Loop thread only. */
struct monitor {
    int fd;
    struct monitor_region *region;
    struct path path;
};

/* `id` is from process_id(). */
bool monitor_open(struct monitor *monitor, const struct site *site, const char *id, uint64_t restarts,
                  const struct counter_label *labels, size_t label_count, struct error *error);

bool monitor_is_in_place(const struct monitor *monitor);

/* Puts the file back if it has been deleted. Its folder must exist. */
void monitor_restore(struct monitor *monitor);

void monitor_set_ready(struct monitor *monitor, uint64_t digest);
void monitor_set_failed(struct monitor *monitor, uint64_t digest, const struct error *why);

static inline void counter_set(struct monitor *monitor, int index, uint64_t value)
{
    atomic_store_explicit(&monitor->region->counters[index], value, memory_order_relaxed);
}

static inline uint64_t counter_get(const struct monitor *monitor, int index)
{
    return atomic_load_explicit(&monitor->region->counters[index], memory_order_relaxed);
}

static inline void counter_add(struct monitor *monitor, int index, uint64_t amount)
{
    counter_set(monitor, index, counter_get(monitor, index) + amount);
}

/* Both log what changes, and cost little when nothing does. */
void alarm_raise(struct monitor *monitor, const char *name, const char *subject, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void alarm_clear(struct monitor *monitor, const char *name, const char *subject);

/* For a process that has left the set. */
void monitor_remove(const struct site *site, const char *id);

/* The reading side: copies what process `id` shows, or last showed. False if there is nothing. */
bool monitor_read(const struct site *site, const char *id, struct monitor_region *copy, bool *is_alive);
