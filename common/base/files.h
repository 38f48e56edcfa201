/* Files and folders. All that is made here is closed to other users. */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/base/error.h"

enum { FILE_MODE = 0600, FOLDER_MODE = 0700 };

struct path {
    char text[PATH_MAX];
};

/* The configuration bounds its folders' lengths, so that every path made from them fits. */
struct path path_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A program installed beside the running one. */
struct path path_of_sibling(const char *program);

bool folder_create(const char *path, struct error *error); /* with its parents */
bool folder_sync(const char *path, struct error *error);
void folder_remove(const char *path); /* with all that is in it */

/* Readers see the old content or the new, also after a crash. A file that has this content already
 * needs no room. Leaves errno set on failure. */
bool file_replace(const char *path, const void *content, size_t size, struct error *error);

/* Cuts a file down to `size`, and leaves it the time of its last write. */
bool file_trim(int fd, uint64_t size);

bool file_write_all(int fd, const void *bytes, size_t size);

/* Reads until `size` bytes or the end of the file. Returns how many, or -1. */
ssize_t file_read_at(int fd, void *bytes, size_t size, uint64_t offset);

/* Whether `path` still names the file that is open as `fd`. */
bool file_is_at(int fd, const char *path);

/* Closes an open descriptor and sets it to -1. */
void file_close(int *fd);
