// Device memory: mappings that fault on any access, unless work on their device is running and names them.
#include "machine.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#ifdef EMULATOR_HAS_ASAN
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes) ((void)(address), (void)(bytes))
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes) ((void)(address), (void)(bytes))
#endif

namespace emulator {
namespace {

constexpr size_t ALIGNMENT = 256;
constexpr size_t MOST_JUNK_BYTES = size_t(4) << 20;
const size_t page = size_t(sysconf(_SC_PAGESIZE));

struct Allocation {
    char *pages; // between two pages that are never readable
    size_t page_bytes;
    size_t bytes;
    int device;
    bool is_fresh;
    bool is_open;
    Allocation *next_open;
};

// Never destroyed, as tensors may be freed while the process exits.
std::map<uintptr_t, Allocation> &allocations() {
    static auto *all = new std::map<uintptr_t, Allocation>;
    return *all;
}

Allocation *first_open;
uint64_t used_bytes[MAX_DEVICES];

size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

Allocation *find(const void *pointer, size_t bytes) {
    auto address = reinterpret_cast<uintptr_t>(pointer);
    auto after = allocations().upper_bound(address);
    if (after == allocations().begin())
        return nullptr;
    auto &[start, allocation] = *std::prev(after);
    return bytes <= allocation.bytes && address - start <= allocation.bytes - bytes ? &allocation : nullptr;
}

void protect(const Allocation &allocation, int access) {
    if (mprotect(allocation.pages, allocation.page_bytes, access) != 0)
        stop("the host cannot back the device's memory");
}

cudaError_t allocate(void **memory, size_t bytes) {
    int device = current_device();
    if (strikes(EMULATOR_FAIL_ALLOCATION) || bytes > capacity || used_bytes[device] > capacity - bytes)
        return cudaErrorMemoryAllocation;
    if (bytes == 0) {
        *memory = nullptr;
        return cudaSuccess;
    }
    size_t page_bytes = round_up(bytes, page);
    void *mapping =
        mmap(nullptr, page_bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return cudaErrorMemoryAllocation;
    char *pages = static_cast<char *>(mapping) + page;
    *memory = pages + page_bytes - round_up(bytes, ALIGNMENT);
    allocations()[reinterpret_cast<uintptr_t>(*memory)] = {pages, page_bytes, bytes,  device,
                                                           true,  false,      nullptr};
    used_bytes[device] += bytes;
    counts.allocations++;
    counts.live_allocations++;
    return cudaSuccess;
}

cudaError_t deallocate(void *memory) {
    auto found = allocations().find(reinterpret_cast<uintptr_t>(memory));
    if (found == allocations().end())
        return memory ? cudaErrorInvalidValue : cudaSuccess;
    const Allocation &allocation = found->second;
    finish_all_streams(allocation.device);
    ASAN_UNPOISON_MEMORY_REGION(allocation.pages, allocation.page_bytes);
    munmap(allocation.pages - page, allocation.page_bytes + 2 * page);
    used_bytes[allocation.device] -= allocation.bytes;
    counts.live_allocations--;
    allocations().erase(found);
    return cudaSuccess;
}

// Junk that is NaN in every float type makes a read of unset memory show in the result.
void prepare_first_use(Allocation &allocation) {
    size_t before = allocation.page_bytes - round_up(allocation.bytes, ALIGNMENT);
    size_t end = before + allocation.bytes;
    std::memset(allocation.pages, 0xff, std::min(allocation.page_bytes, MOST_JUNK_BYTES));
    ASAN_POISON_MEMORY_REGION(allocation.pages, before);
    ASAN_POISON_MEMORY_REGION(allocation.pages + end, allocation.page_bytes - end);
    allocation.is_fresh = false;
}

} // namespace

bool is_on_device(const void *pointer, size_t bytes, int device) {
    const Allocation *allocation = find(pointer, bytes);
    return allocation && allocation->device == device;
}

void open_memory(const void *pointer, int device) {
    Allocation *allocation = find(pointer, 0);
    if (!allocation || allocation->device != device || allocation->is_open)
        return;
    protect(*allocation, PROT_READ | PROT_WRITE);
    if (allocation->is_fresh)
        prepare_first_use(*allocation);
    allocation->is_open = true;
    allocation->next_open = first_open;
    first_open = allocation;
}

void close_memory() {
    for (; first_open; first_open = first_open->next_open) {
        protect(*first_open, PROT_NONE);
        first_open->is_open = false;
    }
}

} // namespace emulator

using namespace emulator;

cudaError_t cudaMalloc(void **memory, size_t bytes) {
    return locked([&] { return allocate(memory, bytes); });
}

cudaError_t cudaFree(void *memory) {
    return locked([&] { return deallocate(memory); });
}

cudaError_t cudaMemGetInfo(size_t *unused, size_t *total) {
    return locked([&] {
        *total = capacity;
        *unused = capacity - std::min(capacity, used_bytes[current_device()]);
        return cudaSuccess;
    });
}

cudaError_t cudaMallocHost(void **memory, size_t bytes) {
    *memory = std::malloc(bytes);
    return *memory ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFreeHost(void *memory) {
    std::free(memory);
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer) {
    return locked([&] {
        const Allocation *allocation = find(pointer, 1);
        *attributes = allocation ? cudaPointerAttributes{cudaMemoryTypeDevice, allocation->device}
                                 : cudaPointerAttributes{cudaMemoryTypeUnregistered, -2};
        return cudaSuccess;
    });
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return locked([&] {
        int device = current_device();
        const void *on_device = kind == cudaMemcpyHostToDevice ? to : from;
        const void *on_host = kind == cudaMemcpyHostToDevice ? from : to;
        if (!is_on_device(on_device, bytes, device) || find(on_host, 1))
            return cudaErrorInvalidValue;
        return enqueue(stream, [=] {
            open_memory(on_device, device);
            std::memcpy(to, from, bytes);
            return cudaSuccess;
        });
    });
}
