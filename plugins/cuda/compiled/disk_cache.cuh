// Machine code that outlives the process, in a folder that any number of processes may share.
#pragma once

#include "compiled/bytes.cuh"

#include <axfold/plugin.h>

namespace gpu {

// No failure here is an error. It is logged, and the kernel is compiled again.
class DiskCache {
  public:
    // Takes the folder's name from the environment, and touches no file.
    DiskCache();

    // True only for a whole file of this user's, which was written for the very same source.
    bool read(const axf_host *host, const Text &source, Text &image) const;

    // Also removes the files that have gone unused longest, where there are too many.
    void write(const axf_host *host, const Text &source, const Text &image) const;

  private:
    bool print_path(const Text &source, Text &path) const;

    Text folder_; // empty where there is no cache
};

} // namespace gpu
