// Kernels that are compiled at run time. Each device keeps those that it has used last.
#pragma once

#include "host/queue.cuh"

#include <axfold/kit/text.h>

namespace gpu {

// These read AXFOLD_COMPILE_ABOVE and AXFOLD_CACHE_DIR, and unload every kernel. Neither touches NVRTC.
axf_status open_kernel_cache(const axf_context *context, Device &device);
void close_kernel_cache(Device &device);

bool is_worth_compiling(const Queue &queue, int64_t elements);

// What Queue::launch takes in place of a __global__ function.
struct DriverFunction {
    void *handle;
};

template <class Argument>
cudaError_t launch_kernel(DriverFunction function, const Grid &grid, const Argument &argument) {
    return launch_function(function.handle, grid, &argument);
}

struct CacheEntry;

// The kernel for a key, from memory, from the disk or from NVRTC. It stays loaded while this lives.
//
// It is false where it could not be made, which the log explains once, and while another thread is making it. The
// caller then does without, for the same bits.
class CompiledKernel {
  public:
    // `print` writes a source that ends with GPU_ENTRY, and depends on nothing but the key.
    template <class Key>
    CompiledKernel(Queue &queue, const Key &key, void (*print)(axf_text *, const Key &)) : queue_(queue) {
        static_assert(std::has_unique_object_representations_v<Key>, "a key is compared as bytes");
        auto call = [](axf_text *text, const Recipe &recipe) {
            reinterpret_cast<decltype(print)>(recipe.printer)(text, *static_cast<const Key *>(recipe.key));
        };
        acquire({&key, sizeof key, reinterpret_cast<void (*)()>(print), call});
    }

    ~CompiledKernel();
    CompiledKernel(const CompiledKernel &) = delete;
    CompiledKernel &operator=(const CompiledKernel &) = delete;

    explicit operator bool() const {
        return entry_ != nullptr;
    }

    DriverFunction function() const;

    struct Recipe {
        const void *key;
        size_t key_bytes;
        void (*printer)();
        void (*print)(axf_text *text, const Recipe &recipe);
    };

  private:
    void acquire(const Recipe &recipe);

    Queue &queue_;
    CacheEntry *entry_ = nullptr;
};

} // namespace gpu
