/* Sums one large array on every device, and shows that the speeds differ and the bits do not. */
#include <axfold/axfold.h>

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

enum { ROWS = 50, COLUMNS = 1000000, MOST_REPEATS = 50 };
static const double seconds_per_case = 0.3;

typedef struct outcome {
    double gigabytes_per_second;
    uint64_t digest;
} outcome;

typedef struct demo {
    const axf_tensor *x;
    int64_t axis;
    int devices, failures;
    uint64_t first_digest;
} demo;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* FNV-1a over every bit of a float32 result. */
static axf_status digest_of(const axf_tensor *result, uint64_t *digest) {
    static uint32_t words[COLUMNS];
    axf_status status = axf_to_data(result, AXF_FLOAT32, words, sizeof words);
    *digest = UINT64_C(0xcbf29ce484222325);
    for (int64_t at = 0; at < axf_size_of(result); at++)
        *digest = (*digest ^ words[at]) * UINT64_C(0x100000001b3);
    return status;
}

/* Keeps the fastest of the sums that fit in the time, and of two at least, as the first may compile a kernel. */
static axf_status measure(const demo *job, axf_device *device, outcome *result) {
    axf_tensor *x = axf_to_device(job->x, device), *sum = NULL;
    axf_status status = AXF_OK;
    double deadline = now() + seconds_per_case;
    for (int repeat = 0; status == AXF_OK && repeat < MOST_REPEATS && (repeat < 2 || now() < deadline);
         repeat++) {
        axf_free(sum);
        double start = now();
        sum = axf_sum(x, AXF_WITH(.axes = AXF_AXES(job->axis)));
        status = axf_status_of(sum) == AXF_OK ? axf_device_synchronize(device) : axf_status_of(sum);
        double speed = 1e-9 * sizeof(float) * ROWS * COLUMNS / (now() - start);
        if (speed > result->gigabytes_per_second)
            result->gigabytes_per_second = speed;
    }
    return status == AXF_OK ? digest_of(sum, &result->digest) : status;
}

static void try_device(const axf_listing *listing, void *context) {
    demo *job = context;
    if (!listing->device) {
        printf("  %-10s left out: %s\n", listing->plugin, listing->description);
        return;
    }
    axf_device *device = axf_device_open(listing->device);
    axf_scope *scope = axf_scope_begin();
    outcome result = {0};
    if (measure(job, device, &result) == AXF_OK) {
        if (job->devices++ == 0)
            job->first_digest = result.digest;
        job->failures += result.digest != job->first_digest;
        printf("  %-10s %8.2f GB/s   bits %016" PRIx64 "   %s\n", listing->device,
               result.gigabytes_per_second, result.digest, listing->description);
    } else {
        job->failures++;
        printf("  %-10s failed: %s\n", listing->device, axf_last_error());
    }
    fflush(stdout);
    axf_scope_end(scope);
    axf_device_close(device);
}

int main(void) {
    axf_tensor *x = axf_uniform(NULL, AXF_FLOAT32, AXF_SHAPE(ROWS, COLUMNS), 1);
    axf_status status = axf_status_of(x);
    demo job = {.x = x};
    for (job.axis = 1; status == AXF_OK && job.axis >= 0; job.axis--) {
        printf("The sum over axis %" PRId64 " of %d x %d random float32 values (%zu MB):\n", job.axis, ROWS,
               COLUMNS, sizeof(float) * ROWS * COLUMNS / 1000000);
        job.devices = 0;
        status = axf_list_devices(try_device, &job);
        putchar('\n');
    }
    if (status != AXF_OK)
        fprintf(stderr, "%s\n", axf_last_error());
    else if (job.failures > 0)
        fputs("A device failed, or gave other bits.\n", stderr);
    else
        puts(job.devices > 1 ? "The bits are the same on every device." : "There is only one device.");
    axf_free(x);
    return status == AXF_OK && job.failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
