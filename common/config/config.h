/* The configuration: one INI file and the conf.d beside it, read whole and checked.
 * A struct config owns its strings and never changes once loaded. Every path in it is absolute. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"
#include "common/base/files.h"
#include "common/config/customer_config.h"

/* Where a process set lives. */
struct site {
    struct path state_dir;
    struct path run_dir;
};

struct config {
    struct path path;
    struct site site;
    uint64_t max_replays;
    uint64_t disk_low; /* bytes; 0 to go by the size of the file system */
    struct channel_config *channels;
    size_t channel_count;
    struct customer_config *customers;
    size_t customer_count;
    struct config_storage *storage; /* the loader's own */
};

/* `given` (the -c option) if not NULL, else $DFH_CONFIG, else ./dfh.conf, else /etc/dfh/dfh.conf. */
bool config_find(const char *given, struct path *path, struct error *error);

/* Touches nothing, and opens none of the files that the settings name. NULL on failure. */
struct config *config_load(const char *path, struct error *error);

/* Loads the one that config_find() names. */
struct config *config_find_and_load(const char *given, struct error *error);
void config_free(struct config *config);

/* Reads state_dir and run_dir alone, so that monitors and clients work while another section is being edited.
 */
bool config_load_site(const char *path, struct site *site, struct error *error);
bool config_find_site(const char *given, struct site *site, struct error *error);

/* Writes the whole configuration as one file that config_load() reads back to the same settings and digests
 * from any folder, as long as that folder has no conf.d. */
bool config_save(const struct config *config, const char *path, struct error *error);

/* NULL for an unknown name. */
const struct channel_config *config_channel(const struct config *config, const char *name);
const struct customer_config *config_customer(const struct config *config, const char *name);

/* Reads a channel's password_file, without its final newline. Refuses what SoupBinTCP cannot carry.
 * Gives "" if none is set. */
bool config_read_password(const struct channel_config *channel, char *password, size_t capacity,
                          struct error *error);

/* What config_load() leaves out: whether every password_file can be read and used. */
bool config_check_files(const struct config *config, struct error *error);

/* Loads the configuration as it would be if the file at `draft_path` (absolute, and under the folder of the
 * resolved `path`) held `draft_text`. */
struct config *config_load_draft(const char *path, const char *draft_path, const char *draft_text,
                                 struct error *error);
