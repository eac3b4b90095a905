// NVIDIA's run-time compiler. The plugin does not link it, so that it loads where there is none.
#pragma once

#include "compiled/bytes.cuh"

#include <axfold/plugin.h>

namespace gpu {

// The calls that return false have logged why.
class Nvrtc {
  public:
    // `architecture` is such as 90, for sm_90.
    bool open(const axf_host *host, int architecture);

    // A comment with all that the machine code depends on beside the source: the version, the options and the headers.
    void print_settings(axf_text *text) const;

    // To machine code, so the driver need not know this NVRTC's PTX.
    bool compile(const axf_host *host, const Text &source, Text &image) const;

  private:
    using Program = struct NvrtcProgram *;
    using GetSize = int(Program program, size_t *bytes);
    using GetBytes = int(Program program, char *bytes);

    bool find_functions(void *library);
    static bool fetch(Program program, GetSize *get_size, GetBytes *get_bytes, Text &text);

    int (*version_)(int *major, int *minor) = nullptr;
    const char *(*explain_)(int error) = nullptr;
    int (*create_)(Program *program, const char *source, const char *name, int header_count,
                   const char *const *headers, const char *const *header_names) = nullptr;
    int (*compile_)(Program program, int option_count, const char *const *options) = nullptr;
    int (*destroy_)(Program *program) = nullptr;
    GetSize *log_size_ = nullptr, *image_size_ = nullptr;
    GetBytes *log_ = nullptr, *image_ = nullptr;

    int major_ = 0, minor_ = 0;
    char target_[40] = {};
    const char *options_[8] = {};
    int option_count_ = 0;
};

} // namespace gpu
