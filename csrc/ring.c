/* The two positions only grow, and each has one writer. A release store publishes the samples, or
 * the room, that lie before it. 64 bits of samples last for millions of years. */
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "edgeturn.h"

_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "the ring needs lock-free 64-bit atomics");

struct et_ring {
    _Atomic uint64_t written, read, overflows, dropped;
    size_t capacity;
    int16_t samples[];
};

static size_t at_most(size_t count, size_t limit) { return count < limit ? count : limit; }
static size_t bytes(size_t samples) { return samples * sizeof(int16_t); }

et_ring *et_ring_new(size_t capacity) {
    if (capacity == 0 || capacity > SIZE_MAX / 4) return NULL;
    et_ring *ring = calloc(1, sizeof *ring + bytes(capacity));
    if (ring) ring->capacity = capacity;
    return ring;
}

void et_ring_free(et_ring *ring) { free(ring); }

size_t et_ring_write(et_ring *ring, const char *audio, size_t samples) {
    uint64_t written = atomic_load_explicit(&ring->written, memory_order_relaxed);
    uint64_t read = atomic_load_explicit(&ring->read, memory_order_acquire);
    size_t count = at_most(samples, ring->capacity - (written - read));
    size_t start = written % ring->capacity, first = at_most(count, ring->capacity - start);
    memcpy(ring->samples + start, audio, bytes(first));
    memcpy(ring->samples, audio + bytes(first), bytes(count - first));
    atomic_store_explicit(&ring->written, written + count, memory_order_release);
    if (count < samples) {
        ring->dropped += samples - count;
        ring->overflows += 1;
    }
    return count;
}

size_t et_ring_read(et_ring *ring, char *audio, size_t max_samples) {
    uint64_t read = atomic_load_explicit(&ring->read, memory_order_relaxed);
    uint64_t written = atomic_load_explicit(&ring->written, memory_order_acquire);
    size_t count = at_most(max_samples, written - read);
    size_t start = read % ring->capacity, first = at_most(count, ring->capacity - start);
    memcpy(audio, ring->samples + start, bytes(first));
    memcpy(audio + bytes(first), ring->samples, bytes(count - first));
    atomic_store_explicit(&ring->read, read + count, memory_order_release);
    return count;
}

et_ring_counts et_ring_count(const et_ring *ring) {
    /* In this order, so that a third thread never sees more read than written. */
    uint64_t read = ring->read;
    uint64_t written = ring->written;
    return (et_ring_counts){written - read, written, ring->overflows, ring->dropped};
}
