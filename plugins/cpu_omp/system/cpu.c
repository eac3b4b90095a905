#include "system/cpu.h"

#include <fenv.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cpu cpu;
struct tuning tuning;

extern const struct kernels kernels_portable16, kernels_baseline, kernels_avx2, kernels_avx512;

static bool on_any_cpu(void) {
    return true;
}

#if defined(__x86_64__)
#include <cpuid.h>

static bool has_avx2(void) {
    unsigned eax, ebx, ecx, edx;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}

static bool has_avx512(void) {
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

static bool is_intel(void) {
    return __builtin_cpu_is("intel");
}

static bool is_amd(void) {
    return __builtin_cpu_is("amd");
}

/* AMD's cores have had AVX-512 from Zen 4 on. */
static bool is_zen4_or_later(void) {
    return is_amd() && has_avx512();
}

static bool is_zen5_or_later(void) {
    enum { ZEN5_FAMILY = 0x1a };
    unsigned eax, ebx, ecx, edx;
    return is_zen4_or_later() && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
           (eax >> 8 & 0xf) + (eax >> 20 & 0xff) >= ZEN5_FAMILY;
}
#endif

/* From the slowest to the fastest. */
static const struct instruction_set {
    const char *name;
    const struct kernels *kernels, *half_width;
    bool (*is_available)(void);
} instruction_sets[] = {
#ifdef WITH_PORTABLE16
    {"portable16", &kernels_portable16, &kernels_baseline, on_any_cpu},
#endif
    {"baseline", &kernels_baseline, &kernels_baseline, on_any_cpu},
#if defined(__x86_64__)
    {"avx2", &kernels_avx2, &kernels_baseline, has_avx2},
    {"avx512", &kernels_avx512, &kernels_avx2, has_avx512},
#endif
};

enum { SET_COUNT = sizeof instruction_sets / sizeof *instruction_sets };

void list_instruction_sets(char *text, size_t capacity) {
    size_t used = 0;
    for (int i = 0; i < SET_COUNT && used < capacity; i++)
        if (instruction_sets[i].is_available())
            used += (size_t)snprintf(text + used, capacity - used, "%s%s", used ? " " : "",
                                     instruction_sets[i].name);
}

static axf_status choose_instruction_set(const axf_host *host) {
    const char *forced = getenv("AXFOLD_ISA");
    for (int i = SET_COUNT - 1; i >= 0; i--) {
        const struct instruction_set *set = &instruction_sets[i];
        if (set->is_available() && (!forced || !*forced || strcmp(forced, set->name) == 0)) {
            cpu = (struct cpu){set->name, set->kernels, set->half_width, &kernels_baseline};
            return AXF_OK;
        }
    }
    char available[64];
    list_instruction_sets(available, sizeof available);
    return host->fail(AXF_ERROR_PLUGIN, "AXFOLD_ISA is \"%s\", but the instruction sets of this CPU are: %s",
                      forced, available);
}

enum { KIB = 1 << 10, MIB = 1 << 20 };

/* The first that suits the CPU is taken. docs/cpu.md says what each was measured on. */
static const struct {
    bool (*suits)(void);
    struct tuning values;
} tunings[] = {
#if defined(__x86_64__)
    {is_intel,
     {"intel", 8 * KIB, 8 * KIB, 2 * MIB, 32 * MIB, .opens_pages = true, .reads_streams = true,
      .prefetches_stores = true}},
    {is_zen5_or_later,
     {"zen5", 32 * KIB, 8 * KIB, 8 * MIB, 32 * MIB, .follows_operands = true, .leads_long_loops = true,
      .prefetches_near = true}},
    {is_zen4_or_later, {"zen4", 8 * KIB, 8 * KIB, 512 * KIB, 32 * MIB, .opens_pages = true}},
    {is_amd, {"zen3", 8 * KIB, 8 * KIB, 512 * KIB, 32 * MIB, .reads_streams = true}},
#endif
    {on_any_cpu, {"generic", 8 * KIB, 8 * KIB, 512 * KIB, 32 * MIB}},
};

enum { TUNING_COUNT = sizeof tunings / sizeof *tunings };

static axf_status choose_tuning(const axf_host *host) {
    const char *forced = getenv("AXFOLD_TUNING");
    char names[64];
    size_t used = 0;
    for (int i = 0; i < TUNING_COUNT; i++) {
        tuning = tunings[i].values;
        if (forced && *forced ? strcmp(forced, tuning.name) == 0 : tunings[i].suits())
            return AXF_OK;
        used += (size_t)snprintf(names + used, sizeof names - used, " %s", tuning.name);
    }
    return host->fail(AXF_ERROR_PLUGIN, "AXFOLD_TUNING is \"%s\", but the tunings are:%s", forced, names);
}

static bool raises_overflow(void) {
    fenv_t callers;
    (void)feholdexcept(&callers);
    volatile float largest = FLT_MAX;
    largest = largest * largest;
    const bool is_raised = fetestexcept(FE_OVERFLOW);
    (void)fesetenv(&callers);
    return is_raised;
}

axf_status examine_cpu(const axf_host *host) {
    const axf_status status = choose_instruction_set(host);
    cpu.has_exception_flags = raises_overflow();
    return status == AXF_OK ? choose_tuning(host) : status;
}
