#include "fss/shelf.h"

#include <sys/param.h>

#include "common/base/memory.h"
#include "fss/appender.h"

enum { SEGMENTS_RETAINED = 8 };

static struct shelved *add(struct shelf *shelf, struct position start, int64_t time_ns)
{
    shelf->segments = memory_resize(shelf->segments, shelf->count + 1, sizeof *shelf->segments);
    struct shelved *segment = &shelf->segments[shelf->count++];
    *segment = (struct shelved){.start = start, .opened_ns = time_ns, .written_ns = time_ns};
    return segment;
}

bool shelf_load(struct shelf *shelf, const char *folder, int64_t now_ns, int64_t wall_ns, struct error *error)
{
    *shelf = (struct shelf){.count = 0};
    struct segment_list list;
    bool loaded = segment_list(folder, &list, error);
    for (size_t i = 0; loaded && i < list.count; i++) {
        struct segment_facts facts;
        int fd = segment_open(folder, list.starts[i], &facts, error);
        loaded = fd >= 0;
        if (loaded) {
            /* One that seems to come from the future starts to age now. */
            struct shelved *segment = add(shelf, list.starts[i], now_ns - MAX(wall_ns - facts.written_ns, 0));
            segment->form = facts.is_compacted ? FORM_COMPACTED : FORM_PLAIN;
            shelf_resize(shelf, segment, facts.file_size);
        }
        file_close(&fd);
    }
    free(list.starts);
    if (!loaded) {
        shelf_fini(shelf);
    }
    return loaded;
}

void shelf_fini(struct shelf *shelf)
{
    free(shelf->segments);
    *shelf = (struct shelf){.count = 0};
}

struct shelved *shelf_find(const struct shelf *shelf, struct position start)
{
    for (size_t i = shelf->count; i > 0 && !position_is_before(shelf->segments[i - 1].start, start); i--) {
        if (!position_is_before(start, shelf->segments[i - 1].start)) {
            return &shelf->segments[i - 1];
        }
    }
    return NULL;
}

void shelf_resize(struct shelf *shelf, struct shelved *segment, uint64_t file_size)
{
    shelf->size -= segment->size;
    segment->size = segment_disk_size(file_size);
    shelf->size += segment->size;
}

void shelf_note_write(struct shelf *shelf, struct position start, uint64_t file_size, int64_t now_ns)
{
    struct shelved *segment = shelf_find(shelf, start);
    if (segment == NULL) {
        segment = add(shelf, start, now_ns);
    }
    segment->written_ns = now_ns;
    shelf_resize(shelf, segment, file_size);
}

void shelf_drop_before(struct shelf *shelf, struct position horizon)
{
    size_t dropped = 0;
    while (dropped < shelf->count && position_is_before(shelf->segments[dropped].start, horizon)) {
        shelf->size -= shelf->segments[dropped++].size;
    }
    if (dropped > 0) {
        shelf->count -= dropped;
        memmove(shelf->segments, shelf->segments + dropped, shelf->count * sizeof *shelf->segments);
    }
}

size_t shelf_count_expired(const struct shelf *shelf, const struct store_config *config, int64_t now_ns)
{
    uint64_t size = shelf->size;
    size_t count = 0;
    for (; count < shelf->count; count++) {
        const struct shelved *segment = &shelf->segments[count];
        bool is_too_old = config->retain_ns != 0 && now_ns - segment->written_ns >= config->retain_ns;
        bool is_too_much = config->retain_size != 0 && size > config->retain_size;
        if (!is_too_old && !is_too_much) {
            break;
        }
        size -= segment->size;
    }
    return count;
}

uint64_t shelf_segment_limit(const struct store_config *config)
{
    return config->retain_size != 0 ? MIN(config->retain_size / SEGMENTS_RETAINED, LARGEST_SEGMENT)
                                    : LARGEST_SEGMENT;
}

bool shelf_last_is_due_to_close(const struct shelf *shelf, const struct store_config *config, int64_t now_ns)
{
    return config->retain_ns != 0 && shelf->count > 0 &&
           now_ns - shelf->segments[shelf->count - 1].opened_ns >= config->retain_ns / SEGMENTS_RETAINED;
}
