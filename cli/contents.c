#include "contents.h"

#include "containers.h"
#include "escaping.h"
#include "report.h"

#include <inttypes.h>

typedef struct listed {
    const char *name;
    const char *dtype; /* NULL for an array of a .npz that cannot be read, and last_failure() then says why */
    axf_ints shape;
    axf_npy_facts facts;
} listed;

/* `only` is the name of the one array to list, or NULL for all. Returns false past the last. */
static bool find_listed(listed *array, const container *file, const char *only, int64_t at) {
    *array = (listed){!only     ? container_name(file, at)
                      : at == 0 ? only
                                : NULL,
                      .facts.size = sizeof array->facts};
    const axf_safetensors_entry *entry = axf_safetensors_find(file->safetensors, array->name);
    if (entry) {
        array->dtype = entry->dtype ? axf_dtype_name(entry->dtype) : entry->stored_dtype;
        array->shape = entry->shape;
    } else if (array->name && axf_npz_describe(file->npz, array->name, &array->facts) == AXF_OK) {
        array->dtype = axf_dtype_name(array->facts.dtype);
        array->shape = (axf_ints){array->facts.shape, array->facts.rank};
    }
    return array->name != NULL;
}

static void print_lengths(axf_ints shape) {
    for (int64_t axis = 0; axis < shape.count; axis++)
        printf("%s%" PRId64, axis > 0 ? ", " : "", shape.items[axis]);
}

static void print_lines(const container *file, const char *only) {
    axf_metadata metadata = axf_safetensors_metadata(file->safetensors);
    for (int64_t at = 0; at < metadata.count; at++) {
        fputs("# ", stdout);
        write_printable(stdout, metadata.items[at].key);
        fputs(": ", stdout);
        write_printable(stdout, metadata.items[at].value);
        putchar('\n');
    }
    listed array;
    for (int64_t at = 0; find_listed(&array, file, only, at); at++) {
        write_printable(stdout, array.name);
        if (array.dtype) {
            printf("\t%s\t(", printable(array.dtype).text);
            print_lengths(array.shape);
            puts(array.shape.count == 1 ? ",)" : ")");
        } else {
            printf("\tunreadable\t%s\n", last_failure());
        }
    }
}

static void print_json(const container *file, const char *only) {
    axf_metadata metadata = axf_safetensors_metadata(file->safetensors);
    fputs("{\"metadata\": {", stdout);
    for (int64_t at = 0; at < metadata.count; at++) {
        fputs(at > 0 ? ", " : "", stdout);
        print_json_string(metadata.items[at].key);
        fputs(": ", stdout);
        print_json_string(metadata.items[at].value);
    }
    fputs("}, \"tensors\": [", stdout);
    listed array;
    for (int64_t at = 0; find_listed(&array, file, only, at); at++) {
        fputs(at > 0 ? ",\n  {\"name\": " : "\n  {\"name\": ", stdout);
        print_json_string(array.name);
        fputs(", \"dtype\": ", stdout);
        print_json_string(array.dtype);
        if (array.dtype) {
            fputs(", \"shape\": [", stdout);
            print_lengths(array.shape);
            putchar(']');
        } else {
            fputs(", \"shape\": null, \"problem\": ", stdout);
            print_json_string(last_failure());
        }
        putchar('}');
    }
    puts("\n]}");
}

/* One that is there is listed even if it cannot be read. */
static bool has_array(const container *file, const char *name) {
    axf_npy_facts facts = {.size = sizeof facts};
    const axf_safetensors_entry *entry = NULL;
    return (file->format == FORMAT_NPZ ? axf_npz_describe(file->npz, name, &facts)
                                       : find_tensor(file->safetensors, name, &entry)) != AXF_ERROR_INDEX;
}

int list_contents(const char *word, bool as_json) {
    const array_name name = split_name(word);
    const container file = container_open(format_of(&name), name.tensor ? name.path : word, NULL);
    bool is_open = container_status(&file) == AXF_OK && (!name.tensor || has_array(&file, name.tensor));
    if (is_open)
        (as_json ? print_json : print_lines)(&file, name.tensor);
    int exit_status = is_open ? finish_output() : report_failure(&list_command);
    container_close(&file);
    return exit_status;
}
