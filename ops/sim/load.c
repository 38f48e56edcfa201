#include "ops/sim/load.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/command.h"
#include "common/base/memory.h"
#include "common/feedfile/binary_record.h"
#include "ops/sim/output.h"

enum {
    FRAMES_CAPACITY = 2 * SIM_WRITE_SIZE, /* a frame is one byte longer than its record */
    USUAL_FRAME_SIZE = 32,
    PATIENCE_S = 2,
};

struct loading {
    struct sim_tape *tape;
    struct error *error;
    int64_t notice_ns; /* when to say why nothing seems to happen */
    uint8_t frames[FRAMES_CAPACITY];
};

static bool keep_frames(struct loading *loading, size_t size)
{
    if (clock_monotonic_ns() > loading->notice_ns) {
        command_fail(EXIT_OK, "preparing the day in %s; serving starts when all of it is there",
                     loading->tape->folder);
        loading->notice_ns = INT64_MAX;
    }
    return sim_tape_append(loading->tape, loading->frames, size, loading->error);
}

static bool keep_records(void *context, const uint8_t *records, size_t size)
{
    struct loading *loading = context;
    uint8_t *end = loading->frames;
    for (const uint8_t *at = records; at < records + size; at += RECORD_PREFIX_SIZE + load_be16(at)) {
        end = frame_put(end, at + RECORD_PREFIX_SIZE, load_be16(at));
    }
    return keep_frames(loading, (size_t)(end - loading->frames));
}

static bool copy_file(struct loading *loading, const struct sim_plan *plan, struct binary_file *file)
{
    const struct sim_tape *tape = loading->tape;
    enum binary_file_state state = BINARY_FILE_MORE;
    while (state == BINARY_FILE_MORE && tape->count < plan->day.messages) {
        struct binary_file_limits limits = {FRAMES_CAPACITY, plan->day.messages - tape->count, INT64_MAX};
        struct binary_file_batch batch;
        state = binary_file_read(file, limits, loading->frames, &batch, loading->error);
        if (!keep_frames(loading, batch.size)) {
            return false;
        }
    }
    if (state == BINARY_FILE_CUT && tape->count > 0) {
        command_fail(EXIT_OK, "warning: %s: %s; the session ends there", plan->input, loading->error->text);
    } else if (state != BINARY_FILE_MORE && state != BINARY_FILE_END) {
        return error_wrap(loading->error, "%s", plan->input);
    }
    return tape->count > 0 || error_set(loading->error, "%s holds no messages", plan->input);
}

static bool load_file(struct loading *loading, const struct sim_plan *plan)
{
    /* Without O_NONBLOCK, a FIFO would wait for a writer. */
    int fd = open(plan->input, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        return error_set(loading->error, "cannot open %s: %m", plan->input);
    }
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(fd);
        return error_set(loading->error, "%s is not a regular file", plan->input);
    }
    struct binary_file *file = binary_file_open(fd, plan->schema, 0);
    bool is_loaded = copy_file(loading, plan, file);
    binary_file_close(file);
    close(fd);
    return is_loaded;
}

static bool load_simulated_day(struct loading *loading, const struct sim_plan *plan)
{
    return sim_tape_check_room(loading->tape, plan->day.messages * USUAL_FRAME_SIZE, loading->error) &&
           sim_day_generate(plan->day, keep_records, loading);
}

bool sim_load(const struct sim_plan *plan, struct sim_tape *tape, struct error *error)
{
    struct loading *loading = memory_zeroed(sizeof *loading);
    loading->tape = tape;
    loading->error = error;
    loading->notice_ns = clock_monotonic_ns() + PATIENCE_S * NS_PER_S;
    bool is_loaded = plan->input != NULL ? load_file(loading, plan) : load_simulated_day(loading, plan);
    free(loading);
    return is_loaded;
}
