#include "contents.h"

#include "escaping.h"
#include "files/descriptors.h"
#include "files/failure.h"
#include "files/other_formats.h"
#include "report.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENDING ".safetensors"

/* ---- Naming one ---------------------------------------------------------------------------------------- */

array_name split_name(const char *word) {
    array_name name = {0};
    for (size_t end = 1, length = strlen(word); end <= length && end < sizeof name.path; end++) {
        if (word[end] != '/' && end < length)
            continue;
        struct stat facts;
        memcpy(name.path, word, end);
        if (end == length)
            return name;
        if (stat(name.path, &facts) == 0 && !S_ISDIR(facts.st_mode)) {
            name.tensor = word + end + 1;
            return name;
        }
    }
    return (array_name){0};
}

bool is_safetensors(const array_name *name) {
    const char *ending = strrchr(name->path, '.');
    struct stat facts;
    if (name->tensor || (ending && strcmp(ending, ENDING) == 0))
        return true;
    if (strcmp(name->path, "-") == 0 || stat(name->path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return false;
    unsigned char start[16];
    size_t count = 0;
    int descriptor = descriptor_open(name->path);
    if (descriptor < 0)
        return false;
    descriptor_read(descriptor, start, sizeof start, 0, &count);
    close(descriptor);
    return starts_as_safetensors(start, count);
}

static axf_status ask_for_name(const axf_safetensors *file, const char *path) {
    char names[1024] = "";
    int64_t count = axf_safetensors_count(file), shown = 0;
    for (size_t used = 0; shown < count && used + sizeof(excerpt) + strlen("\n  ") < sizeof names; shown++)
        used += (size_t)snprintf(names + used, sizeof names - used, "\n  %s",
                                 printable(axf_safetensors_at(file, shown)->name).text);
    if (shown == count)
        return FAILURE(AXF_ERROR_ARGUMENT, "'%s' has %" PRId64 " tensors%s%s", path, count,
                       count > 0 ? ", so name one as FILE/TENSOR:" : "", names);
    return FAILURE(AXF_ERROR_ARGUMENT,
                   "'%s' has %" PRId64 " tensors, so name one as FILE/TENSOR:%s\n  and %" PRId64
                   " more, which '%s list FILE' shows",
                   path, count, names, count - shown, program_name());
}

axf_status choose_tensor(const axf_safetensors *file, const array_name *name,
                         const axf_safetensors_entry **entry) {
    axf_status status = axf_safetensors_status(file);
    if (status != AXF_OK)
        return status;
    if (!name->tensor && axf_safetensors_count(file) != 1)
        return ask_for_name(file, name->path);
    const char *wanted = name->tensor ? name->tensor : axf_safetensors_at(file, 0)->name;
    *entry = axf_safetensors_find(file, wanted);
    if (*entry && (*entry)->dtype && (*entry)->shape.count <= AXF_MAX_RANK && (*entry)->bytes > 0)
        return AXF_OK;
    /* There is nothing to read, or the library knows best what is wrong. */
    axf_tensor *tensor = axf_safetensors_get(file, wanted);
    status = axf_status_of(tensor);
    axf_free(tensor);
    return status;
}

/* ---- Listing all --------------------------------------------------------------------------------------- */

static const char *dtype_of(const axf_safetensors_entry *entry) {
    return entry->dtype ? axf_dtype_name(entry->dtype) : entry->stored_dtype;
}

static void print_lengths(axf_ints shape) {
    for (int64_t axis = 0; axis < shape.count; axis++)
        printf("%s%" PRId64, axis > 0 ? ", " : "", shape.items[axis]);
}

/* `only` is the name of the one tensor to list, or NULL for all. */
static const axf_safetensors_entry *listed_at(const axf_safetensors *file, const char *only, int64_t at) {
    return !only ? axf_safetensors_at(file, at) : at == 0 ? axf_safetensors_find(file, only) : NULL;
}

static void print_lines(const axf_safetensors *file, const char *only) {
    axf_metadata metadata = axf_safetensors_metadata(file);
    for (int64_t at = 0; at < metadata.count; at++) {
        fputs("# ", stdout);
        write_printable(stdout, metadata.items[at].key);
        fputs(": ", stdout);
        write_printable(stdout, metadata.items[at].value);
        putchar('\n');
    }
    const axf_safetensors_entry *entry;
    for (int64_t at = 0; (entry = listed_at(file, only, at)); at++) {
        write_printable(stdout, entry->name);
        printf("\t%s\t(", printable(dtype_of(entry)).text);
        print_lengths(entry->shape);
        puts(entry->shape.count == 1 ? ",)" : ")");
    }
}

static void print_json(const axf_safetensors *file, const char *only) {
    axf_metadata metadata = axf_safetensors_metadata(file);
    fputs("{\"metadata\": {", stdout);
    for (int64_t at = 0; at < metadata.count; at++) {
        fputs(at > 0 ? ", " : "", stdout);
        print_json_string(metadata.items[at].key);
        fputs(": ", stdout);
        print_json_string(metadata.items[at].value);
    }
    fputs("}, \"tensors\": [", stdout);
    const axf_safetensors_entry *entry;
    for (int64_t at = 0; (entry = listed_at(file, only, at)); at++) {
        fputs(at > 0 ? ",\n  {\"name\": " : "\n  {\"name\": ", stdout);
        print_json_string(entry->name);
        fputs(", \"dtype\": ", stdout);
        print_json_string(dtype_of(entry));
        fputs(", \"shape\": [", stdout);
        print_lengths(entry->shape);
        fputs("]}", stdout);
    }
    puts("\n]}");
}

int list_contents(const char *word, bool as_json) {
    const array_name name = split_name(word);
    const char *path = name.tensor ? name.path : word;
    axf_safetensors *file = axf_safetensors_open(NULL, strcmp(path, "-") == 0 ? "/dev/stdin" : path);
    bool is_open = axf_safetensors_status(file) == AXF_OK;
    const axf_safetensors_entry *entry = NULL;
    if (is_open && name.tensor && !axf_safetensors_find(file, name.tensor))
        is_open = choose_tensor(file, &name, &entry) == AXF_OK;
    if (is_open)
        (as_json ? print_json : print_lines)(file, name.tensor);
    int exit_status = is_open ? finish_output() : report_failure(&list_command);
    axf_safetensors_close(file);
    return exit_status;
}
