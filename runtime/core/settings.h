/* The environment variables that the runtime reads, once. */
#ifndef AXFOLD_CORE_SETTINGS_H
#define AXFOLD_CORE_SETTINGS_H

#include <axfold/types.h>

#include <stdbool.h>

typedef struct settings {
    bool strict;          /* AXFOLD_STRICT: no fallback */
    bool log;             /* AXFOLD_LOG */
    bool poison;          /* AXFOLD_POISON: fresh memory is filled with a pattern */
    uint64_t pool_limit;  /* AXFOLD_POOL_MIB, in bytes: the unused memory that each pool may keep */
    bool sets_pool_limit; /* else a device that tells its size has a limit of its own */
} settings;

const settings *settings_get(void);

/* Fails if one of them has a bad value. */
axf_status settings_check(void);

#endif
