#include "common/config/password.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include "common/base/memory.h"
#include "common/config/credentials.h"
#include "common/config/syntax.h"

enum { ITERATIONS = 100000 };

static void derive_key(const char *password, struct hash_parts *parts)
{
    char *copy = memory_copy_text(password);
    size_t length = strlen(copy);
    int derived =
        PKCS5_PBKDF2_HMAC(parts->ignore_case ? syntax_lower(copy) : copy, (int)length, parts->salt,
                          sizeof parts->salt, parts->iterations, EVP_sha256(), sizeof parts->key, parts->key);
    OPENSSL_cleanse(copy, length);
    free(copy);
    REQUIRE(derived == 1);
}

struct password_hash password_hash_create(const char *password, bool ignore_case)
{
    struct hash_parts parts = {.iterations = ITERATIONS, .ignore_case = ignore_case};
    int salted = RAND_bytes(parts.salt, sizeof parts.salt);
    REQUIRE(salted == 1);
    derive_key(password, &parts);
    return credentials_print_hash(&parts);
}

bool password_matches(const char *hash, const char *password)
{
    struct hash_parts stored;
    if (!credentials_parse_hash(hash, &stored)) {
        return false;
    }
    struct hash_parts offered = stored;
    derive_key(password, &offered);
    return CRYPTO_memcmp(stored.key, offered.key, sizeof stored.key) == 0;
}
