/* A [channel] section. */
#pragma once

#include "common/config/address.h"
#include "common/config/name.h"
#include "common/config/store_config.h"
#include "common/schema/schema.h"

enum source_kind { SOURCE_FILE, SOURCE_SOUP, SOURCE_APP };
enum overflow_policy { OVERFLOW_HISTORY, OVERFLOW_WAIT };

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
    struct store_config store;
    enum overflow_policy overflow;
    uint64_t digest; /* changes when any setting of this section does, and only then */
};
