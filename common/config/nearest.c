#include "common/config/nearest.h"

#include <string.h>
#include <sys/param.h>

enum { MAX_COMPARED = 64 };

/* How many letters must be dropped from the two to make them equal. Unlike an edit distance that may
 * substitute, this does not favour short words that have nothing in common with the mistake. */
static size_t letters_apart(const char *left, const char *right)
{
    size_t left_length = strnlen(left, MAX_COMPARED);
    size_t right_length = strnlen(right, MAX_COMPARED);
    size_t common[MAX_COMPARED + 1] = {0};
    for (size_t i = 0; i < left_length; i++) {
        size_t diagonal = 0;
        for (size_t k = 0; k < right_length; k++) {
            size_t above = common[k + 1];
            common[k + 1] = left[i] == right[k] ? diagonal + 1 : MAX(above, common[k]);
            diagonal = above;
        }
    }
    return left_length + right_length - 2 * common[right_length];
}

void nearest_offer(struct nearest *nearest, const char *word)
{
    /* As a share of both lengths, so that `ring` finds ring_size rather than spin. */
    size_t distance = 1000 * letters_apart(nearest->to, word) / (strlen(nearest->to) + strlen(word));
    if (nearest->word == NULL || distance < nearest->distance) {
        nearest->word = word;
        nearest->distance = distance;
    }
}
