#include "compiled/kernel.cuh"

#include "compiled/disk_cache.cuh"
#include "compiled/nvrtc.cuh"

#include <axfold/kit/print.h>

#include <chrono>
#include <cinttypes>
#include <new>

namespace gpu {

struct CacheEntry {
    CacheEntry *next = nullptr; // in its bucket
    uint64_t hash = 0;
    void (*printer)() = nullptr;
    Text key;
    int users = 0;
    uint64_t last_use = 0;
    void *module = nullptr;
    void *function = nullptr; // null while it is made, and for good if that fails
};

// The lock guards the table and its entries. It is never held over a call of NVRTC, the driver or the file system.
struct KernelCache {
    static constexpr int BUCKETS = 1024;
    uint64_t compile_above = 0;
    DiskCache disk;

    std::mutex lock;
    CacheEntry *buckets[BUCKETS] = {};
    int count = 0;
    uint64_t uses = 0;

    CacheEntry *find(uint64_t hash, const CompiledKernel::Recipe &recipe) const {
        CacheEntry *entry = buckets[hash % BUCKETS];
        while (entry && !(entry->hash == hash && entry->printer == recipe.printer &&
                          memcmp(entry->key.chars, recipe.key, recipe.key_bytes) == 0))
            entry = entry->next;
        return entry;
    }

    // Null if memory is out.
    CacheEntry *add(uint64_t hash, const CompiledKernel::Recipe &recipe) {
        auto *entry = new (std::nothrow) CacheEntry;
        if (entry)
            axf_text_append(&entry->key, static_cast<const char *>(recipe.key), recipe.key_bytes);
        if (!entry || entry->key.failed) {
            delete entry;
            return nullptr;
        }
        entry->hash = hash;
        entry->printer = recipe.printer;
        entry->next = buckets[hash % BUCKETS];
        count++;
        return buckets[hash % BUCKETS] = entry;
    }

    // The caller then owns it.
    CacheEntry *remove(CacheEntry *entry) {
        CacheEntry **link = &buckets[entry->hash % BUCKETS];
        while (*link != entry)
            link = &(*link)->next;
        *link = entry->next;
        count--;
        return entry;
    }

    // Of the entries that no call is using; or null.
    CacheEntry *remove_least_recent() {
        CacheEntry *oldest = nullptr;
        for (CacheEntry *bucket : buckets)
            for (CacheEntry *entry = bucket; entry; entry = entry->next)
                if (entry->users == 0 && (!oldest || entry->last_use < oldest->last_use))
                    oldest = entry;
        return oldest ? remove(oldest) : nullptr;
    }
};

namespace {

// The driver's errors have the runtime's numbers.
struct Driver {
    template <class Function> static Function *find(const char *name) {
        return reinterpret_cast<Function *>(find_driver_symbol(name));
    }

    using Load = int(void **module, const void *image);
    using GetFunction = int(void **function, void *module, const char *name);
    using Unload = int(void *module);
    Load *load = find<Load>("cuModuleLoadData");
    GetFunction *get_function = find<GetFunction>("cuModuleGetFunction");
    Unload *unload = find<Unload>("cuModuleUnload");
};

const Driver &driver() {
    static const Driver functions;
    return functions;
}

// The driver must not unload a kernel that is still queued.
void destroy(Device &device, CacheEntry *entry) {
    if (entry && entry->module) {
        (void)cudaStreamSynchronize(device.stream);
        (void)driver().unload(entry->module);
    }
    delete entry;
}

bool get_machine_code(const Queue &queue, const CompiledKernel::Recipe &recipe, Text &image) {
    const axf_host *host = queue.context().host;
    const DiskCache &disk = queue.device().kernels->disk;
    Nvrtc nvrtc;
    if (!nvrtc.open(host, queue.device().architecture))
        return false;
    // The compiler's settings stand in a comment, so the source is all that the machine code depends on.
    Text source;
    nvrtc.print_settings(&source);
    recipe.print(&source, recipe);
    if (source.failed) {
        host->log("no kernel was compiled: out of host memory");
        return false;
    }
    uint64_t name = hash_bytes(source.chars, source.length);
    if (disk.read(host, source, image)) {
        host->log("kernel %016" PRIx64 " was read from the cache", name);
        return true;
    }
    auto start = std::chrono::steady_clock::now();
    if (!nvrtc.compile(host, source, image))
        return false;
    std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    host->log("kernel %016" PRIx64 " was compiled in %.0f ms", name, time.count());
    disk.write(host, source, image);
    return true;
}

// Into the thread's current context, which the queue has made the device's.
int load(const Text &image, void **module, void **function) {
    if (!driver().load || !driver().get_function || !driver().unload)
        return cudaErrorInsufficientDriver;
    void *loaded = nullptr, *found = nullptr;
    int error = driver().load(&loaded, image.chars);
    if (error != 0)
        return error;
    error = driver().get_function(&found, loaded, "entry");
    if (error != 0) {
        (void)driver().unload(loaded);
        return error;
    }
    *module = loaded;
    *function = found;
    return 0;
}

} // namespace

axf_status open_kernel_cache(const axf_context *context, Device &device) {
    uint64_t threshold = 0;
    if (axf_read_compile_threshold(context->host, &threshold) != AXF_OK)
        return AXF_ERROR_ARGUMENT;
    device.kernels = new (std::nothrow) KernelCache;
    if (!device.kernels)
        return context->host->fail(AXF_ERROR_MEMORY, "out of host memory");
    device.kernels->compile_above = threshold;
    return AXF_OK;
}

void close_kernel_cache(Device &device) {
    if (!device.kernels)
        return;
    for (CacheEntry *&bucket : device.kernels->buckets)
        while (bucket)
            destroy(device, device.kernels->remove(bucket));
    delete device.kernels;
}

bool is_worth_compiling(const Queue &queue, int64_t elements) {
    return queue.status() == AXF_OK && uint64_t(elements) > queue.device().kernels->compile_above;
}

void CompiledKernel::acquire(const Recipe &recipe) {
    KernelCache &cache = *queue_.device().kernels;
    uint64_t hash = hash_bytes(recipe.key, recipe.key_bytes);
    std::unique_lock<std::mutex> lock(cache.lock);
    CacheEntry *entry = cache.find(hash, recipe);
    bool is_new = !entry;
    if (is_new && !(entry = cache.add(hash, recipe)))
        return;
    entry->last_use = ++cache.uses;
    entry->users++;
    if (is_new) {
        CacheEntry *evicted = cache.count > MOST_COMPILED_KERNELS ? cache.remove_least_recent() : nullptr;
        lock.unlock();
        destroy(queue_.device(), evicted);
        Text image;
        void *module = nullptr, *function = nullptr;
        int error = get_machine_code(queue_, recipe, image) ? load(image, &module, &function) : 0;
        if (error != 0)
            queue_.context().host->log("a compiled kernel could not be loaded: %s (CUDA error %d)",
                                       cudaGetErrorString(cudaError_t(error)), error);
        lock.lock();
        entry->module = module;
        entry->function = function;
        // A GPU that is full now may have room next time.
        if (error == cudaErrorMemoryAllocation) {
            delete cache.remove(entry);
            return;
        }
    }
    if (entry->function)
        entry_ = entry;
    else
        entry->users--;
}

CompiledKernel::~CompiledKernel() {
    if (!entry_)
        return;
    std::lock_guard<std::mutex> lock(queue_.device().kernels->lock);
    entry_->users--;
}

DriverFunction CompiledKernel::function() const {
    return {entry_->function};
}

} // namespace gpu
