#include "fda/gate.h"

#include <openssl/crypto.h>
#include <strings.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/config/credentials.h"
#include "common/daemon/loop.h"

struct password {
    char text[CREDENTIALS_PASSWORD_LENGTH + 1];
};

struct check {
    struct check *next;
    const char *hash;
    struct password password;
    bool user_matches;
    bool password_matches;
    gate_callback *callback;
    void *context;
};

/* One hash runs at a time, so that a flood of logins cannot take every processor from the feed. */
static struct check *waiting;

/* The last that was right. A customer that reconnects neither pays for the hash again nor queues for it. */
static struct password proven;

static bool is_proven(const struct password *password)
{
    return proven.text[0] != '\0' && CRYPTO_memcmp(&proven, password, sizeof proven) == 0;
}

static void hash_password(void *context)
{
    struct check *check = context;
    check->password_matches = check->password_matches || password_matches(check->hash, check->password.text);
}

static void finish_check(void *context)
{
    struct check *check = context;
    if (check->password_matches) {
        proven = check->password;
    }
    waiting = check->next;
    if (waiting != NULL) {
        waiting->password_matches = waiting->user_matches && is_proven(&waiting->password);
        loop_offload(hash_password, finish_check, waiting);
    }
    check->callback(check->context, check->user_matches && check->password_matches);
    OPENSSL_cleanse(check, sizeof *check);
    free(check);
}

bool gate_check(const struct customer_config *customer, const char *user, const char *password,
                gate_callback *callback, void *context)
{
    struct check check = {.hash = customer->password_hash, .callback = callback, .context = context};
    memcpy(check.password.text, password, strnlen(password, CREDENTIALS_PASSWORD_LENGTH));
    check.user_matches = customer->user != NULL && strcasecmp(user, customer->user) == 0;
    if (customer->user == NULL || (check.user_matches && is_proven(&check.password))) {
        callback(context, true);
        return true;
    }
    struct check **link = &waiting;
    for (int queued = 1; *link != NULL; queued++) {
        if (queued == GATE_QUEUE_LIMIT) {
            return false;
        }
        link = &(*link)->next;
    }
    *link = memory_zeroed(sizeof check);
    **link = check;
    if (link == &waiting) {
        loop_offload(hash_password, finish_check, waiting);
    }
    return true;
}
