/* A [channel] section. */
#pragma once

#include "common/config/address.h"
#include "common/config/name.h"
#include "common/config/store_config.h"
#include "common/schema/schema.h"

enum source_kind { SOURCE_FILE, SOURCE_SOUP, SOURCE_APP, SOURCE_MOLD, SOURCE_IEXTP, SOURCE_PCAP };
enum overflow_policy { OVERFLOW_HISTORY, OVERFLOW_WAIT };

static inline bool source_is_udp(enum source_kind kind)
{
    return kind == SOURCE_MOLD || kind == SOURCE_IEXTP;
}

static inline bool source_is_network(enum source_kind kind)
{
    return kind == SOURCE_SOUP || source_is_udp(kind);
}

enum { ADDRESS_LIST_LIMIT = 8 };

struct address_list {
    size_t count;
    struct address items[ADDRESS_LIST_LIMIT];
};

/* For packets that come live or from a capture. */
struct udp_config {
    struct address_list lines;   /* A, then B; none for a capture that has one flow */
    const char *interfaces[2];   /* NULL leaves it to the routes */
    struct address_list senders; /* their ports are 0 */
    struct address_list servers;
    uint64_t request_rate;
    int64_t gap_timeout_ns;
    uint64_t receive_buffer;
};

struct channel_config {
    char name[NAME_SIZE];
    const struct schema *schema;
    enum source_kind source;
    const char *source_path;       /* file, pcap */
    struct address source_address; /* soup */
    const char *user;              /* soup; "" if not set */
    const char *password_file;     /* soup; NULL if not set */
    int64_t timeout_ns;            /* soup: silence after which the connection is dropped */
    struct udp_config udp;
    int64_t stale_after_ns; /* 0 for never */
    int64_t spin_ns;        /* how long to poll after a message before sleeping */
    uint64_t rate;          /* messages a second; 0 for flat out */
    double speed;           /* times recorded time; 0 for flat out */
    uint32_t date;          /* YYYYMMDD; 0 if not set */
    const char *roll_time;  /* app: a time of day in roll_zone; NULL if not set */
    const char *roll_zone;
    uint64_t ring_size; /* a power of two */
    struct store_config store;
    enum overflow_policy overflow;
    uint64_t digest; /* changes when any setting of this section does, and only then */
};
