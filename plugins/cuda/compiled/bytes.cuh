// Strings of bytes on the heap, with no exception where memory is out.
#pragma once

#include <axfold/kit/text.h>

namespace gpu {

struct Text : axf_text {
    Text() : axf_text(axf_text{nullptr, 0, 0, false}) {}
    Text(const Text &) = delete;
    Text &operator=(const Text &) = delete;

    ~Text() {
        axf_text_free(this);
    }
};

// Each step can be undone, so a change within one word always changes the hash. It is no defence against forgery.
inline uint64_t hash_bytes(const void *bytes, size_t count) {
    uint64_t hash = count;
    for (size_t at = 0; at < count; at += sizeof hash) {
        uint64_t word = 0;
        const char *from = static_cast<const char *>(bytes) + at;
        if (count - at >= sizeof word)
            memcpy(&word, from, sizeof word);
        else
            memcpy(&word, from, count - at);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

} // namespace gpu
