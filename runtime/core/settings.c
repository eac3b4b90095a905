#include "core/settings.h"

#include "core/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { DEFAULT_POOL_MIB = 1024, LARGEST_POOL_MIB = 1 << 30 };

static atomic_bool is_read;
static settings current;
static char complaint[160];

static uint64_t read_number(const char *name, uint64_t absent, uint64_t largest) {
    const char *value = secure_getenv(name);
    if (!value || !*value)
        return absent;
    char *end = NULL;
    unsigned long long number = strtoull(value, &end, 10);
    if (*value >= '0' && *value <= '9' && !*end && number <= largest)
        return number;
    (void)snprintf(complaint, sizeof complaint, "%s is '%.40s', not a whole number from 0 to %llu", name,
                   value, (unsigned long long)largest);
    return absent;
}

static void read_settings(void) {
    current.strict = read_number("AXFOLD_STRICT", 0, 1);
    current.log = read_number("AXFOLD_LOG", 0, 1);
    current.poison = read_number("AXFOLD_POISON", 0, 1);
    uint64_t pool_mib = read_number("AXFOLD_POOL_MIB", UINT64_MAX, LARGEST_POOL_MIB);
    current.sets_pool_limit = pool_mib != UINT64_MAX;
    current.pool_limit = (current.sets_pool_limit ? pool_mib : DEFAULT_POOL_MIB) << 20;
}

COLD static void read_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    atomic_store_explicit(&is_read, true, memory_order_release);
}

const settings *settings_get(void) {
    if (!atomic_load_explicit(&is_read, memory_order_acquire))
        read_once();
    return &current;
}

axf_status settings_check(void) {
    settings_get();
    return complaint[0] ? fail(AXF_ERROR_ARGUMENT, "%s", complaint) : AXF_OK;
}
