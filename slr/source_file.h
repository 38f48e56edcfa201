/* The file behind a source: watches it, and knows it again by its content, so that a changed file is read
 * anew and an unchanged one never twice. What is in it is left to a format. Loop thread only. */
#pragma once

#include "slr/receiver.h"

struct file_format {
    /* Whether the file is worth identifying. If not, it has called source_file_refuse() or _give_up(). */
    bool (*examine)(int fd);

    /* Starts to read, from the beginning unless receiver_can_continue() the channel's latest session. False
     * if it has to be called again a little later. */
    bool (*take_up)(int fd);

    void (*read_on)(void); /* as source_file_read_after() asked */
    void (*put_down)(void);

    /* If above 0, a larger file is known by its size and so many bytes from each end. */
    uint64_t telling_size;
};

/* `settings` is a digest of those that give the file's bytes their meaning. */
bool source_file_start(struct receiver *receiver, const struct file_format *format, uint64_t settings,
                       struct error *error);
void source_file_tick(void);

void source_file_read_after(int64_t wait_ns);

/* If so, it has given the file up, and what was just read must not be published. */
bool source_file_has_changed(void);

/* Raises the alarm source_damaged. */
void source_file_report_damage(struct error why);

/* Each of these puts the file down: for good, or until it changes; with an alarm; or until the next try. */
void source_file_finish(void);
void source_file_refuse(struct error why);
void source_file_give_up(struct error why);
