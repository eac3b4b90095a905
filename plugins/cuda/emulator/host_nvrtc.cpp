#include "host_nvrtc.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <vector>

namespace {

namespace fs = std::filesystem;

enum { SUCCESS = 0, COMPILATION_FAILED = 6 };

struct Program {
    std::map<std::string, std::string> files;
    std::string log, image;
};

std::atomic<int (*)()> hook;

std::string contents_of(const fs::path &path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

fs::path write_files(const Program &program, const fs::path &parent) {
    std::string folder = parent / "kernel-XXXXXX";
    if (!mkdtemp(folder.data()))
        throw std::system_error(errno, std::generic_category(), folder);
    for (const auto &[name, text] : program.files) {
        fs::create_directories((fs::path(folder) / name).parent_path());
        std::ofstream(fs::path(folder) / name) << text;
    }
    return folder;
}

bool run(std::vector<std::string> words, const fs::path &log) {
    std::vector<char *> arguments(words.size() + 1);
    for (size_t at = 0; at < words.size(); at++)
        arguments[at] = words[at].data();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT,
                                     S_IRUSR | S_IWUSR);
    pid_t child = 0;
    int status = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    return status == 0 && waitpid(child, &status, 0) == child && status == 0;
}

// The emulator's platform.cuh is found before the one that came with the program.
bool compile(Program &program) {
    fs::path folder = write_files(program, fs::temp_directory_path());
    bool is_done =
        run({HOST_COMPILER, "-std=c++17", "-ffp-contract=off", "-fno-strict-aliasing", "-fno-exceptions",
             "-fvisibility=hidden", "-fPIC", "-shared", "-pipe", "-I", EMULATOR_FOLDER, "-I",
             folder / "include", folder / "kernel.cpp", EMULATOR_LIBRARY, "-o", folder / "kernel.so"},
            folder / "log");
    std::string library = contents_of(folder / "kernel.so");
    host_nvrtc_image header = {HOST_NVRTC_MARK, library.size()};
    program.image = std::string(reinterpret_cast<const char *>(&header), sizeof header) + library;
    program.log = contents_of(folder / "log");
    fs::remove_all(folder);
    return is_done;
}

} // namespace

void host_nvrtc_set_hook(int (*function)()) {
    hook = function;
}

extern "C" {

AXF_API int nvrtcVersion(int *major, int *minor) {
    *major = 13;
    *minor = 99; // which no real one has
    return SUCCESS;
}

AXF_API const char *nvrtcGetErrorString(int error) {
    return error == SUCCESS ? "NVRTC_SUCCESS" : "NVRTC_ERROR_COMPILATION";
}

AXF_API int nvrtcCreateProgram(Program **program, const char *source, const char * /*name*/, int header_count,
                               const char *const *headers, const char *const *names) {
    *program = new Program;
    (*program)->files["kernel.cpp"] = source;
    for (int at = 0; at < header_count; at++)
        (*program)->files[std::string("include/") + names[at]] = headers[at];
    return SUCCESS;
}

AXF_API int nvrtcCompileProgram(Program *program, int option_count, const char *const *options) {
    for (int at = 0; at < option_count; at++)
        program->files["options"] += std::string(options[at]) + "\n";
    try {
        if (int (*own)() = hook; own && own() != 0)
            program->log = "the hook refused it";
        else if (const char *records = getenv("AXFOLD_EMULATOR_RECORD")) // NOLINT(concurrency-mt-unsafe)
            program->log = "it was recorded in " + write_files(*program, records).string();
        else if (compile(*program))
            return SUCCESS;
    } catch (const std::exception &error) {
        program->log = error.what();
    }
    return COMPILATION_FAILED;
}

AXF_API int nvrtcGetProgramLogSize(Program *program, size_t *bytes) {
    *bytes = program->log.size() + 1;
    return SUCCESS;
}

AXF_API int nvrtcGetProgramLog(Program *program, char *log) {
    std::memcpy(log, program->log.c_str(), program->log.size() + 1);
    return SUCCESS;
}

AXF_API int nvrtcGetCUBINSize(Program *program, size_t *bytes) {
    *bytes = program->image.size();
    return SUCCESS;
}

AXF_API int nvrtcGetCUBIN(Program *program, char *image) {
    program->image.copy(image, program->image.size());
    return SUCCESS;
}

AXF_API int nvrtcDestroyProgram(Program **program) {
    delete *program;
    *program = nullptr;
    return SUCCESS;
}
}
