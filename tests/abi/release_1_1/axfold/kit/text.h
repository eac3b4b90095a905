/* Source text for a compiler that a plugin runs: a string that grows, and #include with no file system. */
#ifndef AXFOLD_KIT_TEXT_H
#define AXFOLD_KIT_TEXT_H

#include <axfold/types.h>

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* All zero is empty. Once `failed` is set, as when memory is out, nothing more is added, so check it once at the end.
 * Otherwise `chars` ends with a zero byte from the first addition on. */
typedef struct axf_text {
    char *chars;
    size_t length, capacity;
    bool failed;
} axf_text;

static inline void axf_text_free(axf_text *text) {
    free(text->chars);
    memset(text, 0, sizeof *text);
}

/* Makes the text longer, and returns where the new characters go; or NULL. */
static inline char *axf_text_extend(axf_text *text, size_t more) {
    if (!text->failed && more >= text->capacity - text->length) {
        const size_t capacity = 2 * (text->length + more) + 1024;
        char *chars = (char *)realloc(text->chars, capacity);
        text->failed = !chars;
        text->chars = chars ? chars : text->chars;
        text->capacity = chars ? capacity : text->capacity;
    }
    if (text->failed)
        return NULL;
    text->length += more;
    text->chars[text->length] = 0;
    return text->chars + text->length - more;
}

static inline void axf_text_append(axf_text *text, const char *chars, size_t count) {
    char *room = axf_text_extend(text, count);
    if (room)
        memcpy(room, chars, count);
}

/* Appends as printf would. */
static inline AXF_PRINTF(2, 3) void axf_text_print(axf_text *text, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    const int count = vsnprintf(NULL, 0, format, arguments);
    text->failed = text->failed || count < 0;
    char *room = axf_text_extend(text, (size_t)count);
    if (room)
        (void)vsnprintf(room, (size_t)count + 1, format, again);
    va_end(again);
    va_end(arguments);
}

/* ---- Embedded files ------------------------------------------------------------------------------------ */

/* CMake's axfold_embed_sources makes an array of these, which ends with a NULL name. */
typedef struct axf_source_file {
    const char *name; /* as #include gives it */
    const char *text;
} axf_source_file;

static inline bool axf_starts_with(const char *chars, const char *start) {
    return strncmp(chars, start, strlen(start)) == 0;
}

static inline const char *axf_next_line(const char *line) {
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

/* What follows the # of a line; "" if it is no directive. */
static inline const char *axf_directive_of(const char *line) {
    line += strspn(line, " \t");
    return *line == '#' ? line + 1 + strspn(line + 1, " \t") : "";
}

/* Whether a file's first directives are `#ifndef NAME` and `#define NAME`. */
static inline bool axf_has_include_guard(const char *line) {
    while (*line && !*axf_directive_of(line))
        line = axf_next_line(line);
    const char *test = axf_directive_of(line), *mark = axf_directive_of(axf_next_line(line));
    return axf_starts_with(test, "ifndef ") && axf_starts_with(mark, "define ") &&
           strncmp(test + 7, mark + 7, strcspn(test + 7, "\n") + 1) == 0;
}

/* NULL unless the directive includes one of the files. */
static inline const axf_source_file *axf_included_file(const char *directive, const axf_source_file *files) {
    if (!axf_starts_with(directive, "include"))
        return NULL;
    const char *name = directive + 7 + strspn(directive + 7, " \t");
    if (*name != '<' && *name != '"')
        return NULL;
    const size_t length = strcspn(++name, ">\"\n");
    for (; files->name; files++)
        if (strncmp(files->name, name, length) == 0 && !files->name[length])
            return files;
    return NULL;
}

/* seen[n] is set while files[n] is open, and stays set if its guard is sure to be defined afterwards. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static inline void axf_expand_file(axf_text *text, const axf_source_file *file, const axf_source_file *files,
                                   bool *seen, bool is_conditional) {
    int open_conditions = axf_has_include_guard(file->text) ? -1 : 0, number = 1;
    axf_text_print(text, "#line 1 \"%s\"\n", file->name);
    for (const char *line = file->text; *line; line = axf_next_line(line), number++) {
        const char *directive = axf_directive_of(line);
        open_conditions += axf_starts_with(directive, "if") - axf_starts_with(directive, "endif");
        const axf_source_file *included = axf_included_file(directive, files);
        if (!included) {
            axf_text_append(text, line, (size_t)(axf_next_line(line) - line));
            continue;
        }
        if (!seen[included - files]) {
            const bool may_be_skipped = is_conditional || open_conditions > 0;
            seen[included - files] = true;
            axf_expand_file(text, included, files, seen, may_be_skipped);
            seen[included - files] = !may_be_skipped && axf_has_include_guard(included->text);
        }
        axf_text_print(text, "\n#line %d \"%s\"\n", number + 1, file->name);
    }
}

/* Appends `source` with the text of these files in place of each #include that names one, as one string for
 * clCreateProgramWithSource. The compiler's messages still name each file and line. Headers need include guards, and
 * not `#pragma once`. */
static inline void axf_print_expanded(axf_text *text, const char *source, const axf_source_file *files) {
    size_t count = 0;
    while (files[count].name)
        count++;
    bool *seen = (bool *)calloc(count + 1, sizeof *seen);
    const axf_source_file whole = {"source", source};
    if (seen)
        axf_expand_file(text, &whole, files, seen, false);
    else
        text->failed = true;
    free(seen);
}

#endif
