/* What processes say to each other over their Unix sockets: one request and one reply for each connection. */
#pragma once

#include "common/channel/ring.h"

enum { CONTROL_VERSION = 1 };

enum control_type {
    /* Replies. */
    CONTROL_DONE = 1,
    CONTROL_LATER,   /* `text` says why; asking again may work */
    CONTROL_REFUSED, /* `text` says why */
    CONTROL_FAILED,  /* `text` says what went wrong in doing it */
    CONTROL_NOTICE,  /* `notice` is the block asked for */
    CONTROL_RANGE,   /* `range` of the segment that comes with it starts with the block asked for */

    /* To sm. */
    CONTROL_FIND,         /* done once the channel's ring is in place */
    CONTROL_ATTACH,       /* done: `slot`, and the readers' region holding that slot's lock */
    CONTROL_NAME_SESSION, /* `naming`; done: `naming.session` with its name and day */

    /* To fss. */
    CONTROL_FOLLOW,  /* store the channel's ring */
    CONTROL_RELEASE, /* retire the ring and store the rest of it; done: `past` */
    CONTROL_LOCATE,  /* `replay`; done: `location`; for what has expired, a notice or an empty range */

    /* To rax. */
    CONTROL_REPLAY, /* `replay`; a notice or a range */

    /* To the supervisor. */
    CONTROL_RELOAD, /* done once it is in force; refused if it is invalid */
};

struct naming {
    struct session session; /* a blank name asks for one made from the date */
    bool is_live;           /* without a date, take the channel's or today's */
};

struct replay {
    struct position from; /* session 0: the start of the last session called `session_name` */
    char session_name[16];
    int64_t since_ns; /* if above 0, older messages may be passed over */
};

struct location {
    struct session session;
    struct position from; /* the request's, moved on by its since_ns */
    uint64_t segment_seq; /* names the segment that should hold `from` */
    uint64_t offset;      /* of a block at or before `from` */
    uint64_t end_offset;  /* of what has been written */
    uint64_t end_seq;     /* the first number that lies past this segment */
};

/* An empty one comes without a segment, and only moves the cursor on. */
struct range {
    struct position from;
    uint64_t offset;
    uint64_t end_offset;
};

struct control_message {
    uint32_t version;
    uint32_t type;
    char channel[NAME_SIZE];
    struct error text;
    union {
        struct ring_past past;
        uint32_t slot;
        struct naming naming;
        struct replay replay;
        struct location location;
        struct range range;
        struct notice notice;
    };
};
