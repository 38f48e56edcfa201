/* The configuration: one INI file and the conf.d beside it, read whole and checked.
 * A struct config owns its strings and never changes once loaded. Every path in it is absolute. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"
#include "common/base/files.h"
#include "common/schema/schema.h"

/* Channel and customer names become file names: letters, digits, '_', '-' and '.', starting with a letter
 * or digit. The size includes the NUL. */
enum { NAME_SIZE = 64 };

enum source_kind { SOURCE_FILE, SOURCE_SOUP, SOURCE_APP };
enum overflow_policy { OVERFLOW_HISTORY, OVERFLOW_WAIT };
enum customer_protocol { PROTOCOL_SOUP };

struct address {
    char host[256]; /* without an IPv6 address's brackets */
    uint16_t port;
};

struct channel_config {
    char name[NAME_SIZE];
    const struct schema *schema;
    enum source_kind source;
    const char *source_path;       /* file */
    struct address source_address; /* soup */
    const char *user;              /* soup; "" if not set */
    const char *password_file;     /* soup; NULL if not set */
    int64_t timeout_ns;            /* soup: silence after which the connection is dropped */
    int64_t stale_after_ns;        /* soup */
    int64_t spin_ns;               /* soup: how long to poll after a message before sleeping */
    uint64_t rate;                 /* file: messages a second; 0 for flat out */
    double speed;                  /* file: times recorded time; 0 for flat out */
    uint32_t date;                 /* YYYYMMDD; 0 if not set */
    uint64_t ring_size;            /* a power of two */
    bool persist;
    int64_t sync_interval_ns;
    uint64_t sync_count; /* also sync once so many messages wait: 1 for `always`, 0 for never by count */
    enum overflow_policy overflow;
    uint64_t digest; /* changes when any setting of this section does, and only then */
};

struct customer_config {
    char name[NAME_SIZE];
    const struct channel_config *channel;
    enum customer_protocol protocol;
    struct address listen;
    const char *user;          /* NULL with auth = none */
    const char *password_hash; /* NULL with auth = none */
    uint64_t max_connections;
    int64_t timeout_ns; /* silence after which a connection is dropped */
    int64_t login_timeout_ns;
    int64_t spin_ns;
    uint64_t digest;
};

/* Where a process set lives. */
struct site {
    struct path state_dir;
    struct path run_dir;
};

struct config {
    struct path path;
    struct site site;
    uint64_t max_replays;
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

#define NAME_RULE "1 to 63 letters, digits, '_', '-' and '.', and starts with a letter or a digit"
bool config_name_is_valid(const char *name);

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
