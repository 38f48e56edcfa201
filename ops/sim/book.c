#include "ops/sim/book.h"

#include <sys/mman.h>

#include "common/base/memory.h"

enum { WORD_BITS = 64, WORD_COUNT = SIM_LEVEL_COUNT / WORD_BITS };
enum { PICKS_PER_READ = 4, PICK_RING_SIZE = 4 * PICKS_PER_READ };

/* Nodes are named by their index. Node 0 stands for none, and may be written to. */
struct node {
    struct sim_order order; /* first, so that an order's address is its node's */
    uint32_t earlier;
    uint32_t later;
    uint32_t slot; /* its place in `slots` */
};

struct queue {
    uint32_t first;
    uint32_t last;
};

/* The bitmaps also keep the size from being a power of two, at which the busy middles of all ladders would
 * compete for the same few cache sets. */
struct ladder {
    uint64_t occupied[2][WORD_COUNT];     /* for each side, a bit a level */
    struct queue queues[SIM_LEVEL_COUNT]; /* both sides share them, since they never meet */
};

struct sim_book {
    uint32_t size;
    uint32_t max_orders;
    uint32_t *slots; /* the live nodes, roughly oldest first, and then the free ones */
    struct node *nodes;
    struct ladder *ladders;
    uint32_t pick_count;
    uint32_t picks[PICK_RING_SIZE]; /* places in `slots` */
};

/* A full day's tables are large and read at random, which small pages make half as fast. */
static void *allocate_table(size_t count, size_t size)
{
    enum { HUGE_PAGE_SIZE = 2 * 1024 * 1024 };
    size_t total = (count * size / HUGE_PAGE_SIZE + 1) * HUGE_PAGE_SIZE;
    void *table = aligned_alloc(HUGE_PAGE_SIZE, total);
    REQUIRE(table != NULL);
    madvise(table, total, MADV_HUGEPAGE);
    return memset(table, 0, count * size);
}

struct sim_book *sim_book_open(uint32_t symbol_count, uint32_t max_orders)
{
    struct sim_book *book = memory_zeroed(sizeof *book);
    book->max_orders = max_orders;
    book->slots = allocate_table(max_orders, sizeof *book->slots);
    book->nodes = allocate_table(max_orders + 1, sizeof *book->nodes);
    book->ladders = allocate_table(symbol_count, sizeof *book->ladders);
    for (uint32_t slot = 0; slot < max_orders; slot++) {
        book->slots[slot] = slot + 1;
    }
    return book;
}

void sim_book_close(struct sim_book *book)
{
    free(book->slots);
    free(book->nodes);
    free(book->ladders);
    free(book);
}

uint32_t sim_book_size(const struct sim_book *book)
{
    return book->size;
}

static uint64_t *word_of(struct sim_book *book, const struct sim_order *order)
{
    return &book->ladders[order->symbol].occupied[order->side][order->level / WORD_BITS];
}

static uint64_t bit_of(const struct sim_order *order)
{
    return UINT64_C(1) << order->level % WORD_BITS;
}

void sim_book_add(struct sim_book *book, struct sim_order order)
{
    REQUIRE(book->size < book->max_orders);
    uint32_t index = book->slots[book->size];
    struct queue *queue = &book->ladders[order.symbol].queues[order.level];
    book->nodes[index] = (struct node){.order = order, .earlier = queue->last, .slot = book->size++};
    book->nodes[queue->last].later = index;
    queue->first = queue->first != 0 ? queue->first : index;
    queue->last = index;
    *word_of(book, &order) |= bit_of(&order);
}

void sim_book_remove(struct sim_book *book, struct sim_order *order)
{
    const struct node *node = (struct node *)order;
    struct queue *queue = &book->ladders[order->symbol].queues[order->level];
    book->nodes[node->earlier].later = node->later;
    book->nodes[node->later].earlier = node->earlier;
    queue->first = node->earlier == 0 ? node->later : queue->first;
    queue->last = node->later == 0 ? node->earlier : queue->last;
    if (node->earlier == 0 && node->later == 0) {
        *word_of(book, order) &= ~bit_of(order);
    }
    uint32_t newest = book->slots[--book->size];
    book->slots[node->slot] = newest;
    book->nodes[newest].slot = node->slot;
    book->slots[book->size] = (uint32_t)(node - book->nodes);
}

void sim_book_expect_symbol(const struct sim_book *book, uint16_t symbol)
{
    __builtin_prefetch(book->ladders[symbol].occupied);
}

void sim_book_expect_level(const struct sim_book *book, uint16_t symbol, uint8_t level)
{
    __builtin_prefetch(&book->ladders[symbol].queues[level]);
}

/* The node of a pick that was made `age` picks ago, unless the book has shrunk below it. */
static struct node *picked_node(struct sim_book *book, uint32_t age)
{
    uint32_t slot = book->picks[(book->pick_count - age) % PICK_RING_SIZE];
    return &book->nodes[book->slots[slot < book->size ? slot : book->size - 1]];
}

/* A pick is three dependent reads from memory: slot, node, neighbours. Each is begun a few picks early. */
struct sim_order *sim_book_pick(struct sim_book *book, uint32_t rank)
{
    uint32_t slot = book->size - 1 - rank;
    book->picks[++book->pick_count % PICK_RING_SIZE] = slot;
    __builtin_prefetch(&book->slots[slot]);
    __builtin_prefetch(picked_node(book, PICKS_PER_READ));
    const struct node *coming = picked_node(book, 2 * PICKS_PER_READ);
    __builtin_prefetch(&book->nodes[coming->earlier]);
    __builtin_prefetch(&book->nodes[coming->later]);
    sim_book_expect_level(book, coming->order.symbol, coming->order.level);
    return &picked_node(book, 3 * PICKS_PER_READ)->order;
}

struct sim_order *sim_book_first(struct sim_book *book, uint16_t symbol, enum sim_side side)
{
    return &book->nodes[book->ladders[symbol].queues[sim_book_best(book, symbol, side)].first].order;
}

int sim_book_best(const struct sim_book *book, uint16_t symbol, enum sim_side side)
{
    const uint64_t *words = book->ladders[symbol].occupied[side];
    int best_bid = -1;
    int best_ask = SIM_LEVEL_COUNT;
    for (int low = 0, high = WORD_COUNT - 1; low < WORD_COUNT; low++, high--) {
        best_bid = words[low] != 0 ? (low + 1) * WORD_BITS - 1 - __builtin_clzll(words[low]) : best_bid;
        best_ask = words[high] != 0 ? high * WORD_BITS + __builtin_ctzll(words[high]) : best_ask;
    }
    return side == SIM_BID ? best_bid : best_ask;
}
