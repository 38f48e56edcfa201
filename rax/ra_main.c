/* The replay agent: answers one request and exits. It hands the cursor a descriptor to read from, so a
 * stalled customer never holds an agent. The exit code tells rax what it met. */
#include <unistd.h>

#include "common/base/command.h"
#include "common/base/log.h"
#include "common/config/layout.h"
#include "common/control/control.h"
#include "rax/agent.h"

enum { STORE_TIMEOUT_MS = 2000 };

/* `segment` gets the descriptor that goes with the reply. */
static enum agent_outcome answer(const struct site *site, const struct control_message *request,
                                 struct control_message *reply, int *segment)
{
    *reply = control_call(site, "fss", request, STORE_TIMEOUT_MS);
    if (reply->type != CONTROL_DONE) {
        return AGENT_ANSWERED;
    }
    struct location location = reply->location;
    return agent_answer(layout_store(site, request->channel).text, &location, reply, segment);
}

int main(int argc, char **argv)
{
    static const struct command command = {"dfh-ra STATE_DIR RUN_DIR",
                                           "Answers one replay. Started by dfh-rax.", NULL, 2, 2};
    struct command_line line = command_parse(&command, argc, argv);
    struct site site = {path_format("%s", line.operands[0]), path_format("%s", line.operands[1])};
    log_open("ra");

    struct control_message request;
    int cursor;
    if (!control_receive(STDIN_FILENO, &request, &cursor) || cursor < 0) {
        return command_fail(EXIT_USAGE, "dfh-ra takes its request from dfh-rax");
    }
    request.type = CONTROL_LOCATE;
    struct control_message reply;
    int segment = -1;
    enum agent_outcome outcome = answer(&site, &request, &reply, &segment);
    if (outcome == AGENT_FOUND_DAMAGE) {
        /* The segment may have expired since fss answered. */
        outcome = answer(&site, &request, &reply, &segment);
    }
    if (outcome != AGENT_ANSWERED) {
        log_line("%s", reply.text.text);
    }
    control_send(cursor, &reply, segment);
    return outcome == AGENT_ANSWERED       ? EXIT_OK
           : outcome == AGENT_FOUND_DAMAGE ? EXIT_INCOMPLETE
                                           : EXIT_FAILED;
}
