/* The timetable of a simulated ITCH day. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* With more, times would run out of nanoseconds to rise by. */
#define SIM_MAX_MESSAGES UINT64_C(1000000000000)

struct sim_settings {
    uint64_t messages;
    uint32_t symbols; /* from 1 to sim_day_max_symbols() */
    uint64_t seed;
};

/* How many symbols a day of that many messages can list and open; at least 1. */
uint32_t sim_day_max_symbols(uint64_t messages);

/* Takes whole BinaryFILE records. By returning false it ends the day. */
typedef bool sim_sink(void *context, const uint8_t *records, size_t size);

/* False if the sink has failed. */
bool sim_day_generate(struct sim_settings settings, sim_sink *sink, void *context);

/* Writes exactly that many messages as a BinaryFILE. False, with errno set, if a write fails. */
bool sim_day_write(int fd, struct sim_settings settings);
