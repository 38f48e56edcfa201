#include "common/wire/soup_inbox.h"

/* Call after each byte. */
static enum soup_request judge(struct soup_inbox *inbox)
{
    size_t whole_size = frame_size(inbox->packet);
    if (inbox->size < SOUP_HEADER_SIZE) {
        bool has_no_type = inbox->size == SOUP_HEADER_SIZE - 1 && whole_size < SOUP_HEADER_SIZE;
        return has_no_type ? SOUP_SENT_GARBAGE : SOUP_ASKS_NOTHING;
    }
    uint8_t type = inbox->packet[2];
    if (type == SOUP_LOGIN) {
        if (inbox->has_login || (whole_size != SOUP_LOGIN_SIZE && whole_size != SOUP_LOGIN_410_SIZE)) {
            return SOUP_SENT_GARBAGE;
        }
        if (inbox->size < whole_size) {
            return SOUP_ASKS_NOTHING;
        }
        inbox->size = 0;
        inbox->has_login = true;
        return soup_read_login(inbox->packet, &inbox->login) ? SOUP_ASKS_LOGIN : SOUP_SENT_GARBAGE;
    }
    inbox->size = 0;
    if (type == SOUP_DEBUG || (type == SOUP_UNSEQUENCED && inbox->has_login)) {
        inbox->ignored = whole_size - SOUP_HEADER_SIZE;
        return SOUP_ASKS_NOTHING;
    }
    if (whole_size != SOUP_HEADER_SIZE || (type != SOUP_CLIENT_HEARTBEAT && type != SOUP_LOGOUT)) {
        return SOUP_SENT_GARBAGE;
    }
    return type == SOUP_LOGOUT ? SOUP_ASKS_LOGOUT : SOUP_ASKS_NOTHING;
}

enum soup_request soup_inbox_take(struct soup_inbox *inbox, const uint8_t *bytes, size_t size)
{
    enum soup_request result = SOUP_ASKS_NOTHING;
    for (size_t i = 0; i < size && result <= SOUP_ASKS_LOGIN; i++) {
        if (inbox->ignored > 0) {
            inbox->ignored--;
            continue;
        }
        inbox->packet[inbox->size++] = bytes[i];
        enum soup_request request = judge(inbox);
        result = request > result ? request : result;
    }
    return result;
}
