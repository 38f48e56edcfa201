/* A store's segments with their sizes and ages, and which of them the settings let go. It reads no clock. */
#pragma once

#include "common/channel/segment_folder.h"
#include "common/config/store_config.h"

enum segment_form {
    FORM_PLAIN,
    FORM_COMPACTED,
    FORM_DAMAGED, /* plain, and to be left so */
    FORM_LOSS,    /* in either form, and waiting to be refilled */
};

/* Times are those of age_clock.h. */
struct shelved {
    struct position start;
    uint64_t size;
    int64_t opened_ns;
    int64_t written_ns;
    enum segment_form form;
    struct {
        bool is_examined; /* for a loss */
        int64_t due_ns;
        int64_t pause_ns;
        uint64_t partial_size; /* of the last try, if that fell short */
    } refill;
};

struct shelf {
    struct shelved *segments; /* oldest first */
    size_t count;
    uint64_t size;
};

/* `wall_ns` is the wall clock's time at `now_ns`. */
bool shelf_load(struct shelf *shelf, const char *folder, int64_t now_ns, int64_t wall_ns,
                struct error *error);
void shelf_fini(struct shelf *shelf);

/* The last segment has grown, or a new one has started. */
void shelf_note_write(struct shelf *shelf, struct position start, uint64_t file_size, int64_t now_ns);

/* NULL if it has gone. */
struct shelved *shelf_find(const struct shelf *shelf, struct position start);
void shelf_resize(struct shelf *shelf, struct shelved *segment, uint64_t file_size);
void shelf_drop_before(struct shelf *shelf, struct position horizon);

/* How many of the oldest have expired. */
size_t shelf_count_expired(const struct shelf *shelf, const struct store_config *config, int64_t now_ns);

/* Segments go whole, so each is kept to a small part of what is retained. */
uint64_t shelf_segment_limit(const struct store_config *config);
bool shelf_last_is_due_to_close(const struct shelf *shelf, const struct store_config *config, int64_t now_ns);
