#include "compiled/nvrtc.cuh"

#include "platform.cuh"

#include <device_sources.h>

#include <dlfcn.h>

#include <cfenv>
#include <clocale>
#include <initializer_list>

namespace gpu {
namespace {

// A bare name also finds a copy that the process has loaded from anywhere, as PyTorch loads its own. The library is
// never closed, as CUDA's cannot be unloaded safely.
void *open_library(const axf_host *host) {
    Text reasons;
    auto try_file = [&](const char *file) {
        void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
        if (!library)
            axf_text_print(&reasons, "; %s",
                           dlerror()); // NOLINT(concurrency-mt-unsafe): glibc's is for each thread
        return library;
    };
    const char *named = secure_getenv("AXFOLD_NVRTC");
    void *library = nullptr;
    if (named && *named)
        library = try_file(named);
    else
        for (const char *file : NVRTC_FILES)
            library = library || !file ? library : try_file(file);
    if (!library)
        host->log("no kernel was compiled: NVRTC was not found%s", reasons.chars ? reasons.chars : "");
    return library;
}

} // namespace

bool Nvrtc::find_functions(void *library) {
    auto find = [&](auto &function, const char *name) {
        function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, name));
        return function != nullptr;
    };
    return find(version_, "nvrtcVersion") && find(explain_, "nvrtcGetErrorString") &&
           find(create_, "nvrtcCreateProgram") && find(compile_, "nvrtcCompileProgram") &&
           find(destroy_, "nvrtcDestroyProgram") && find(log_size_, "nvrtcGetProgramLogSize") &&
           find(log_, "nvrtcGetProgramLog") && find(image_size_, "nvrtcGetCUBINSize") &&
           find(image_, "nvrtcGetCUBIN");
}

bool Nvrtc::open(const axf_host *host, int architecture) {
    void *library = open_library(host);
    if (!library)
        return false;
    if (!find_functions(library) || version_(&major_, &minor_) != 0) {
        host->log("no kernel was compiled: the library that was opened as NVRTC lacks its functions");
        return false;
    }
    (void)snprintf(target_, sizeof target_, "--gpu-architecture=sm_%d", architecture);
    for (const char *option : {static_cast<const char *>(target_), "--std=c++17", "--fmad=false",
                               "--ftz=false", "--prec-div=true", "--prec-sqrt=true"})
        options_[option_count_++] = option;
    // This leaves out declarations that take long to parse.
    if (major_ * 100 + minor_ >= 1204)
        options_[option_count_++] = "--minimal";
    // From this version on, NVRTC would keep a second copy in the driver's cache.
    if (major_ * 100 + minor_ >= 1209)
        options_[option_count_++] = "--no-cache";
    return true;
}

void Nvrtc::print_settings(axf_text *text) const {
    axf_text_print(text, "// NVRTC %d.%d", major_, minor_);
    for (int at = 0; at < option_count_; at++)
        axf_text_print(text, " %s", options_[at]);
    axf_text_print(text, "\n// headers %s\n", device_sources_digest);
}

bool Nvrtc::fetch(Program program, GetSize *get_size, GetBytes *get_bytes, Text &text) {
    size_t bytes = 0;
    char *room = get_size(program, &bytes) == 0 && bytes > 0 ? axf_text_extend(&text, bytes) : nullptr;
    return room && get_bytes(program, room) == 0;
}

bool Nvrtc::compile(const axf_host *host, const Text &source, Text &image) const {
    const char *names[device_sources_count], *headers[device_sources_count];
    for (int at = 0; at < device_sources_count; at++) {
        // That folder is on nvcc's include path.
        const char *name = device_sources[at].name;
        names[at] = axf_starts_with(name, "toolkit/") ? name + strlen("toolkit/") : name;
        headers[at] = device_sources[at].text;
    }
    Program program = nullptr;
    int error = create_(&program, source.chars, "kernel.cu", device_sources_count, headers, names);
    if (error != 0) {
        host->log("no kernel was compiled: %s", explain_(error));
        return false;
    }
    // Constants must not be folded in the caller's rounding mode.
    std::fenv_t callers;
    (void)std::fegetenv(&callers);
    (void)std::fesetenv(FE_DFL_ENV);
    // NVRTC before 12.6.2 leaves the thread in the C locale, in which Python reads text files as ASCII.
    const locale_t callers_locale = uselocale(nullptr);
    error = compile_(program, option_count_, options_);
    (void)uselocale(callers_locale);
    (void)std::fesetenv(&callers);
    bool is_done = error == 0 && fetch(program, image_size_, image_, image);
    if (!is_done) {
        Text log;
        host->log("no kernel was compiled: %s\n%s", error ? explain_(error) : "NVRTC gave no machine code",
                  fetch(program, log_size_, log_, log) ? log.chars : "");
    }
    (void)destroy_(&program);
    return is_done;
}

} // namespace gpu
