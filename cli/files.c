#include "files.h"

#include "files/failure.h"
#include "report.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int count_files(const command_request *request) {
    return FILE_LIST + request->list_length;
}

static const char *path_of(const operand_text *operand) {
    return operand->kind == OPERAND_FILE ? operand->path : NULL;
}

const char *file_name(const command_request *request, int number) {
    static const option_id options[FILE_OPERANDS] = {OPTION_ACCUMULATE, OPTION_WHERE, OPTION_WEIGHTS};
    if (number < FILE_OPERANDS)
        return request->given[options[number]];
    if (number < FILE_INPUT)
        return path_of(
            &request->map.steps[(number - FILE_OPERANDS) / 2].operands[(number - FILE_OPERANDS) % 2]);
    return number < FILE_LIST ? path_of(&request->inputs[number - FILE_INPUT].array)
                              : request->list[number - FILE_LIST];
}

bool is_standard_stream(const char *path) {
    return path && strcmp(path, "-") == 0;
}

/* The container that is open already for another array of that file, or none. */
static container shared_container(const input_files *files, const command_request *request,
                                  const char *path) {
    size_t length = strlen(path);
    for (int number = 0; number < files->count; number++) {
        const char *word = files->each[number].owns_container ? file_name(request, number) : NULL;
        if (word && strncmp(word, path, length) == 0 && strlen(split_name(word).path) == length)
            return files->each[number].container;
    }
    return (container){0};
}

static axf_status open_array(input_file *file, const array_name *name) {
    const char *chosen = NULL;
    axf_status status = choose_name(&file->container, name, &chosen);
    if (status == AXF_OK && file->container.format == FORMAT_NPZ)
        return axf_npz_open_reader(file->container.npz, chosen, &file->facts, &file->reader);
    const axf_safetensors_entry *entry = NULL;
    if (status != AXF_OK || (status = find_tensor(file->container.safetensors, chosen, &entry)) != AXF_OK)
        return status;
    file->tensor = entry->name;
    file->facts.dtype = entry->dtype;
    file->facts.rank = (int32_t)entry->shape.count;
    memcpy(file->facts.shape, entry->shape.items, (size_t)entry->shape.count * sizeof *entry->shape.items);
    return AXF_OK;
}

static bool names_array_otherwise(const char *word, const char *ending) {
    const char *found = strstr(word, ending);
    return found && strpbrk(found, ":#[@");
}

/* The command never changes a file in place, so it may map them. */
static axf_status open_file(input_files *files, int number, const command_request *request,
                            axf_device *device) {
    input_file *file = &files->each[number];
    const char *word = file_name(request, number);
    array_name name = split_name(word);
    file->container = shared_container(files, request, name.path);
    file_format format = file->container.format == FORMAT_NPY ? format_of(&name) : FORMAT_NPY;
    file->owns_container = format != FORMAT_NPY;
    if (file->owns_container)
        file->container = container_open(format, name.path, device);
    if (file->container.format != FORMAT_NPY)
        return open_array(file, &name);
    axf_status status = axf_npy_open(word, true, &file->facts, &file->reader);
    if (status == AXF_ERROR_IO &&
        (names_array_otherwise(word, ".safetensors") || names_array_otherwise(word, ".npz")))
        return FAILURE(status, "%s (a tensor is named as FILE/TENSOR)", last_failure());
    return status;
}

axf_status open_files(input_files *files, const command_request *request, axf_device *device) {
    *files = (input_files){.each = calloc((size_t)count_files(request), sizeof *files->each)};
    if (!files->each)
        return axf_status_of(axf_error(AXF_ERROR_MEMORY, "out of memory"));
    files->count = count_files(request);
    axf_status status = AXF_OK;
    for (int turn = 0; turn < files->count && status == AXF_OK; turn++) {
        int number = (FILE_INPUT + turn) % files->count;
        files->each[number].facts.size = sizeof(axf_npy_facts);
        if (file_name(request, number))
            status = open_file(files, number, request, device);
    }
    return status;
}

void close_files(input_files *files) {
    for (int number = 0; number < files->count; number++) {
        axf_npy_close(files->each[number].reader);
        if (files->each[number].owns_container)
            container_close(&files->each[number].container);
    }
    free(files->each);
}

axf_tensor *read_file(const input_file *file, axf_device *device, const int64_t *start,
                      const int64_t *shape) {
    axf_ints corner = {start, file->facts.rank}, lengths = {shape, file->facts.rank};
    return file->reader
               ? axf_npy_read(file->reader, device, corner, lengths)
               : axf_safetensors_get_part(file->container.safetensors, file->tensor, corner, lengths);
}

static bool find_file(const char *word, struct stat *facts) {
    return (is_standard_stream(word) ? fstat(STDIN_FILENO, facts) : stat(split_name(word).path, facts)) == 0;
}

bool inputs_are_files(const command_request *request) {
    for (int number = 0; number < count_files(request); number++) {
        const char *name = file_name(request, number);
        struct stat facts;
        if (name && (is_standard_stream(name) || (find_file(name, &facts) && !S_ISREG(facts.st_mode))))
            return false;
    }
    return true;
}

static bool is_an_input(const command_request *request, const struct stat *output) {
    for (int number = 0; number < count_files(request) && S_ISREG(output->st_mode); number++) {
        const char *name = file_name(request, number);
        struct stat input;
        if (name && find_file(name, &input) && input.st_dev == output->st_dev &&
            input.st_ino == output->st_ino)
            return true;
    }
    return false;
}

bool output_overwrites_input(const command_request *request) {
    const char *name = request->given[OPTION_OUTPUT];
    struct stat output;
    if (name && (strncmp(name, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
                 strncmp(name, "/proc/", strlen("/proc/")) == 0))
        return stat(name, &output) == 0 && is_an_input(request, &output);
    return fstat(STDOUT_FILENO, &output) == 0 && !(fcntl(STDOUT_FILENO, F_GETFL) & O_APPEND) &&
           is_an_input(request, &output);
}
