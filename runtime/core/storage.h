/* Counted memory that tensors share. The backend makes it, and says how it ends. */
#ifndef AXFOLD_CORE_STORAGE_H
#define AXFOLD_CORE_STORAGE_H

#include <axfold/types.h>

#include <stdatomic.h>
#include <stdbool.h>

/* The caller knows its address; the tape has kept it; it is in the tree of backend/versions.c. */
enum { STORAGE_EXPOSED = 1, STORAGE_SAVED = 2, STORAGE_WATCHED = 4 };

/* Bytes, by their native addresses, or by their offsets in a storage that has none. */
typedef struct byte_span {
    uintptr_t low;
    uintptr_t end;
} byte_span;

static inline bool spans_meet(byte_span a, byte_span b) {
    return a.low < b.end && b.low < a.end;
}

typedef struct storage {
    atomic_long references;
    atomic_ulong
        version;  /* rises with each write in place, so the tape can tell that a saved value changed */
    void *memory; /* an address on the host, else the plugin's handle */
    uint64_t bytes;
    uintptr_t address; /* where it starts among the device's native pointers, or 0 if it has none */
    axf_device *owner; /* NULL for host memory, which host plugins share */
    void (*destroy)(struct storage *);
    void (*release)(void *context); /* of wrapped memory */
    void *context;
    union {
        struct { /* of wrapped memory: see axf_return_to_stream */
            void *owners_stream;
            bool has_owners_stream;
        };
        struct { /* of other memory: see backend/bounds.h */
            uint64_t bound;
            unsigned long bound_version;
        };
    };
    atomic_int marks;
    atomic_uint traced_writes; /* how many traced results were written in place, and where */
    byte_span traced_span;
    struct storage *left, *right; /* while it is watched, with the highest end of its subtree */
    uintptr_t subtree_end;
    struct storage *next_ended;
} storage;

/* Two storages meet only where both wrap the same native memory. */
static inline bool storages_meet(const storage *a, const storage *b) {
    return a == b || (a->address && b->address && a->address < b->address + b->bytes &&
                      b->address < a->address + a->bytes);
}

static inline void storage_retain(storage *shared) {
    atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
}

/* Destroys a storage that has no references left. */
void storage_end(storage *ended);

static inline void storage_release(storage *shared) {
    /* No one can race with the only holder, and a load is far cheaper than a locked subtraction. */
    if (atomic_load_explicit(&shared->references, memory_order_acquire) == 1 ||
        atomic_fetch_sub_explicit(&shared->references, 1, memory_order_acq_rel) == 1)
        storage_end(shared);
}

#endif
