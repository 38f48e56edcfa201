#include "fss/progress.h"

void progress_note(struct progress *progress, const struct block *block, uint64_t segment_seq,
                   uint64_t offset)
{
    struct store_state *state = &progress->state;
    if (block->kind == BLOCK_START || segment_seq != state->segment_seq) {
        state->indexed_offset = 0;
    }
    if (state->indexed_offset == 0 || offset >= state->indexed_offset + INDEX_SPACING) {
        REQUIRE(progress->entry_count < PROGRESS_ENTRIES);
        progress->entries[progress->entry_count++] = (struct index_entry){
            .at = block_start(block),
            .time_ns = block->time_ns,
            .segment_seq = segment_seq,
            .offset = offset,
            .starts_segment = state->indexed_offset == 0,
            .before = state->tail,
        };
        state->indexed_offset = offset;
    }
    if (block->kind == BLOCK_START) {
        memcpy(&state->session, block_payload(block), sizeof state->session);
        state->session.end_seq = 0;
    } else if (block->kind == BLOCK_END) {
        state->session.end_seq = block->first_seq;
        state->acknowledged = (struct position){0, 0};
    }
    state->is_sealed = false;
    state->ends_in_loss = block_is_loss(block);
    state->tail = tail_after(block);
    state->segment_seq = segment_seq;
    state->last_offset = offset;
    state->end_offset = offset + block_span(block);
}
