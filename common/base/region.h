/* Files that processes share by mapping them, and the kernel locks that say who is alive in them. */
#pragma once

#include <stdint.h>

#include "common/base/files.h"

/* Processors fetch cache lines in pairs, so fields with different writers lie this far apart. */
enum { CACHE_LINE = 64, CACHE_SPAN = 2 * CACHE_LINE };

/* Makes a file of `size` bytes that starts with `content`, to be put in place by region_publish(). All its
 * pages are allocated now: touching a missing one on a full tmpfs would be SIGBUS. Returns it open, or -1. */
int region_draft(const char *path, uint64_t size, const void *content, size_t content_size,
                 struct error *error);
bool region_publish(const char *path, struct error *error);

/* Maps all of a file that has at least `size` bytes. NULL on failure. */
void *region_map(int fd, size_t size, bool writable, struct error *error);

/* A lock belongs to the open file, follows it to another process, and goes with its last descriptor. */
bool region_lock(int fd, uint32_t index);
bool region_is_locked(int fd, uint32_t index); /* through some other open file */
