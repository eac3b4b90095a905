// The few functions of the driver and of cuBLAS that the plugin looks up by name.
#include "machine.h"

#include <algorithm>
#include <new>

namespace emulator {
namespace {

enum { SUCCESS = 0, ALLOCATION_FAILED = 3, INVALID_VALUE = 7, EXECUTION_FAILED = 13 };

bool cublas_is_installed = true;
bool has_context_events = true;

struct Handle {
    cudaStream_t stream;
};

int get_current_context(void **context) {
    *context = current_context;
    return SUCCESS;
}

int set_current_context(void *context) {
    current_context = context;
    return SUCCESS;
}

template <void (*ACT)(cudaEvent_t, int)> int in_context(void *context, cudaEvent_t event) {
    return locked([&] {
        if (!context || context != current_context)
            return cudaErrorInvalidResourceHandle;
        ACT(event, current_device());
        return cudaSuccess;
    });
}

int create(void **handle) {
    *handle = new (std::nothrow) Handle{};
    return *handle ? SUCCESS : ALLOCATION_FAILED;
}

int destroy(void *handle) {
    delete static_cast<Handle *>(handle);
    return SUCCESS;
}

int set_stream(void *handle, cudaStream_t stream) {
    static_cast<Handle *>(handle)->stream = stream;
    return SUCCESS;
}

// Column-major, and summed left to right: so not the tree's bits, just as with the real one.
template <class T>
int gemm(void *handle, int transpose_a, int transpose_b, int m, int n, int k, const T *alpha, const T *a,
         int lda, long long stride_a, const T *b, int ldb, long long stride_b, const T *beta, T *c, int ldc,
         long long stride_c, int batches) {
    if (lda < std::max(1, transpose_a ? k : m) || ldb < std::max(1, transpose_b ? n : k) || ldc < m ||
        *alpha != 1 || *beta != 0)
        return INVALID_VALUE;
    auto element = [=](long long batch, long long row, long long column) {
        T sum = 0;
        for (long long at = 0; at < k; at++)
            sum += a[batch * stride_a + (transpose_a ? row * lda + at : at * lda + row)] *
                   b[batch * stride_b + (transpose_b ? at * ldb + column : column * ldb + at)];
        return sum;
    };
    auto work = [=, device = current_device()] {
        for (const T *matrix : {a, b, static_cast<const T *>(c)})
            open_memory(matrix, device);
        for (long long batch = 0; batch < batches; batch++)
            for (long long column = 0; column < n; column++)
                for (long long row = 0; row < m; row++)
                    c[batch * stride_c + column * ldc + row] = element(batch, row, column);
        return cudaSuccess;
    };
    cudaError_t error = locked([&] {
        counts.cublas_calls++;
        return enqueue(static_cast<Handle *>(handle)->stream, work);
    });
    return error == cudaSuccess ? SUCCESS : EXECUTION_FAILED;
}

} // namespace

void *find_symbol(const char *name) {
    const struct {
        const char *name;
        void *address;
    } symbols[] = {
        {"cuCtxGetCurrent", reinterpret_cast<void *>(get_current_context)},
        {"cuCtxSetCurrent", reinterpret_cast<void *>(set_current_context)},
        {"cuCtxRecordEvent", reinterpret_cast<void *>(in_context<record_all_streams>)},
        {"cuCtxWaitEvent", reinterpret_cast<void *>(in_context<hold_all_streams>)},
        {"cuModuleLoadData", reinterpret_cast<void *>(load_module)},
        {"cuModuleGetFunction", reinterpret_cast<void *>(get_function)},
        {"cuModuleUnload", reinterpret_cast<void *>(unload_module)},
        {"cublasCreate_v2", reinterpret_cast<void *>(create)},
        {"cublasDestroy_v2", reinterpret_cast<void *>(destroy)},
        {"cublasSetStream_v2", reinterpret_cast<void *>(set_stream)},
        {"cublasSgemmStridedBatched", reinterpret_cast<void *>(gemm<float>)},
        {"cublasDgemmStridedBatched", reinterpret_cast<void *>(gemm<double>)},
    };
    Lock lock(machine_lock);
    if (!cublas_is_installed && std::strncmp(name, "cublas", 6) == 0)
        return nullptr;
    if (!has_context_events && std::strstr(name, "Event"))
        return nullptr;
    for (const auto &symbol : symbols)
        if (std::strcmp(symbol.name, name) == 0)
            return symbol.address;
    return nullptr;
}

} // namespace emulator

void emulator_set_context_events(int present) {
    emulator::Lock lock(emulator::machine_lock);
    emulator::has_context_events = present != 0;
}

void emulator_set_cublas(int installed) {
    emulator::Lock lock(emulator::machine_lock);
    emulator::cublas_is_installed = installed != 0;
}
