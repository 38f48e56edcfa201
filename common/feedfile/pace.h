/* How much of a file is due: at a rate, at a multiple of recorded time, or all of it. Reads no clock. */
#pragma once

#include "common/feedfile/binary_file.h"

struct pace {
    uint64_t rate; /* 0 for none */
    double speed;  /* 0 for none */
    bool has_started;
    int64_t start_ns;
    uint64_t sent;         /* since start_ns */
    int64_t first_time_ns; /* the recorded time that start_ns stands for */
};

/* Leaves the capacity to the caller. */
struct binary_file_limits pace_allow(struct pace *pace, int64_t now_ns);

/* Takes note of what was read, and returns how long to wait before reading on. */
int64_t pace_note(struct pace *pace, const struct binary_file_batch *batch, int64_t now_ns);
