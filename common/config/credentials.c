#include "common/config/credentials.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/config/config.h"
#include "common/config/document.h"

#define HASH_SCHEME "pbkdf2-sha256"

/* Seven digits of iterations bound the time that a login can take. */
#define HASH_PATTERN HASH_SCHEME ":%7[0-9]:%6[a-z]:%32[0-9a-f]:%64[0-9a-f]"

static bool check_field(const char *what, const char *text, size_t length, size_t limit, struct error *error)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] < ' ' || text[i] > '~') {
            return error_set(error, "a SoupBinTCP %s is one line of printable ASCII", what);
        }
    }
    if (length > limit) {
        return error_set(error, "a SoupBinTCP %s has at most %zu characters", what, limit);
    }
    if (length > 0 && (text[0] == ' ' || text[length - 1] == ' ')) {
        return error_set(error, "a SoupBinTCP %s cannot start or end with a space, which is padding", what);
    }
    return true;
}

bool credentials_check_user(const char *user, struct error *error)
{
    return check_field("user name", user, strlen(user), CREDENTIALS_USER_LENGTH, error);
}

bool credentials_take_password(char *line, size_t size, struct error *error)
{
    size -= size > 0 && line[size - 1] == '\n';
    size -= size > 0 && line[size - 1] == '\r';
    line[size] = '\0';
    return check_field("password", line, size, CREDENTIALS_PASSWORD_LENGTH, error);
}

bool config_read_password(const struct channel_config *channel, char *password, size_t capacity,
                          struct error *error)
{
    password[0] = '\0';
    if (channel->password_file == NULL) {
        return true;
    }
    size_t size = 0;
    char *text = document_read_file(channel->password_file, &size, error);
    if (text == NULL) {
        return false;
    }
    bool usable =
        credentials_take_password(text, size, error) || error_wrap(error, "%s", channel->password_file);
    if (usable) {
        REQUIRE(strlen(text) < capacity);
        text_copy(password, capacity, text);
    }
    explicit_bzero(text, size);
    free(text);
    return usable;
}

bool config_check_files(const struct config *config, struct error *error)
{
    for (size_t i = 0; i < config->channel_count; i++) {
        char password[CREDENTIALS_PASSWORD_LENGTH + 1];
        if (!config_read_password(&config->channels[i], password, sizeof password, error)) {
            return error_wrap(error, "channel %s: password_file", config->channels[i].name);
        }
        explicit_bzero(password, sizeof password);
    }
    return true;
}

static void read_hex(const char *hex, uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        bytes[i] = (uint8_t)strtol((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    }
}

static char *write_hex(char *at, const uint8_t *bytes, size_t size)
{
    *at++ = ':';
    for (size_t i = 0; i < size; i++) {
        at += sprintf(at, "%02x", bytes[i]);
    }
    return at;
}

bool credentials_parse_hash(const char *text, struct hash_parts *parts)
{
    char iterations[8] = "";
    char mode[8] = "";
    char salt[2 * sizeof parts->salt + 1] = "";
    char key[2 * sizeof parts->key + 1] = "";
    if (sscanf(text, HASH_PATTERN, iterations, mode, salt, key) != 4) {
        return false;
    }
    parts->iterations = (int)strtol(iterations, NULL, 10);
    parts->ignore_case = strcmp(mode, "nocase") == 0;
    read_hex(salt, parts->salt, sizeof parts->salt);
    read_hex(key, parts->key, sizeof parts->key);
    /* Printing it again finds short fields, unknown modes and trailing text. */
    return parts->iterations > 0 && strcmp(credentials_print_hash(parts).text, text) == 0;
}

struct password_hash credentials_print_hash(const struct hash_parts *parts)
{
    struct password_hash hash;
    char *at = hash.text;
    at += sprintf(at, HASH_SCHEME ":%d:%s", parts->iterations, parts->ignore_case ? "nocase" : "case");
    at = write_hex(at, parts->salt, sizeof parts->salt);
    write_hex(at, parts->key, sizeof parts->key);
    return hash;
}
