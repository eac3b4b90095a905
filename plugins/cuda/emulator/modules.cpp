// The driver's modules. Here one is a shared object, which host_nvrtc.cpp has made.
#include "host_nvrtc.h"
#include "machine.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string>

namespace emulator {
namespace {

// Also its one function.
struct Module {
    int device;
    int file = -1; // it stays open, as the loader knows a library by its name
    void *library = nullptr;
    Kernel entry = nullptr;
    const size_t *limits = nullptr; // the bytes of the argument, and the threads of a block

    ~Module() {
        if (library)
            dlclose(library);
        if (file >= 0)
            close(file);
    }

    bool open(const host_nvrtc_image *image) {
        file = memfd_create("kernel", MFD_CLOEXEC);
        if (file < 0 || write(file, image + 1, image->bytes) != ssize_t(image->bytes))
            return false;
        library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW | RTLD_LOCAL);
        if (!library)
            return false;
        entry = reinterpret_cast<Kernel>(dlsym(library, "entry"));
        limits = static_cast<const size_t *>(dlsym(library, "entry_limits"));
        return entry && limits;
    }
};

} // namespace

int load_module(void **handle, const void *image) {
    return locked([&] {
        const auto *header = static_cast<const host_nvrtc_image *>(image);
        if (strikes(EMULATOR_FAIL_MODULE))
            return cudaErrorMemoryAllocation;
        if (header->mark != HOST_NVRTC_MARK)
            return cudaErrorInvalidKernelImage;
        auto *module = new Module{current_device()};
        if (!module->open(header)) {
            delete module;
            return cudaErrorInvalidKernelImage;
        }
        counts.live_modules++;
        *handle = module;
        return cudaSuccess;
    });
}

int get_function(void **function, void *module, const char *name) {
    *function = module;
    return std::strcmp(name, "entry") == 0 ? cudaSuccess : cudaErrorInvalidValue;
}

// A kernel of it that is still queued will crash.
int unload_module(void *module) {
    return locked([&] {
        delete static_cast<Module *>(module);
        counts.live_modules--;
        return cudaSuccess;
    });
}

cudaError_t launch_function(void *function, unsigned blocks, unsigned threads, cudaStream_t stream,
                            const void *argument) {
    const auto *module = static_cast<const Module *>(function);
    if (module->device != current_device())
        return cudaErrorInvalidResourceHandle;
    if (threads > module->limits[1])
        return cudaErrorInvalidValue;
    auto trampoline = [](Kernel entry, const void *copy) {
        reinterpret_cast<void (*)(const void *)>(entry)(copy);
    };
    return launch(trampoline, module->entry, blocks, threads, stream, argument, module->limits[0]);
}

} // namespace emulator
