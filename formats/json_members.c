#include "json_members.h"

#include "escaping.h"
#include "files/failure.h"

#include <stdlib.h>
#include <string.h>

/* Jansson's lexer aborts if its buffer cannot grow, so the most that it can need is tried first. */
static bool has_room_to_parse(size_t length) {
    enum { FOR_A_STRING = 5, FOR_A_TREE = 100 };
    void *volatile room = malloc(FOR_A_STRING * length +
                                 FOR_A_TREE * (length < JSON_SMALL_BYTES ? length : JSON_SMALL_BYTES) + 1);
    bool has_room = room != NULL;
    free(room);
    return has_room;
}

json_cursor json_cursor_on(char *text, size_t length) {
    return (json_cursor){text, text, text + length,
                         has_room_to_parse(length) ? AXF_OK : FAILURE(AXF_ERROR_MEMORY, "out of memory")};
}

static void refuse(json_cursor *cursor, const char *problem) {
    if (cursor->status == AXF_OK)
        cursor->status = FAILURE(AXF_ERROR_FORMAT, "bad JSON at byte %td of the header: %s",
                                 cursor->at - cursor->start, printable(problem).text);
}

static bool comes_next(json_cursor *cursor, const char *token) {
    while (cursor->at < cursor->end && *cursor->at && strchr(" \t\r\n", *cursor->at))
        cursor->at++;
    return cursor->status == AXF_OK && (size_t)(cursor->end - cursor->at) >= strlen(token) &&
           memcmp(cursor->at, token, strlen(token)) == 0;
}

bool json_take(json_cursor *cursor, const char *token) {
    bool is_next = comes_next(cursor, token);
    cursor->at += is_next ? strlen(token) : 0;
    return is_next;
}

void json_take_end(json_cursor *cursor) {
    if (comes_next(cursor, "") && cursor->at < cursor->end)
        refuse(cursor, "only spaces may follow the closing '}'");
}

static json_t *take_value(json_cursor *cursor, size_t most) {
    if (!comes_next(cursor, ""))
        return NULL;
    size_t left = (size_t)(cursor->end - cursor->at);
    json_error_t error = {0};
    json_t *value = json_loadb(cursor->at, left < most ? left : most,
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
    cursor->at += error.position;
    if (value)
        return value;
    if (!error.text[0] || json_error_code(&error) == json_error_out_of_memory)
        cursor->status = FAILURE(AXF_ERROR_MEMORY, "out of memory");
    else if (json_error_code(&error) == json_error_null_character)
        refuse(cursor, "a string holds a NUL character");
    else if (left > most && (size_t)error.position == most)
        refuse(cursor, "a tensor's description is longer than 16 KiB");
    else
        refuse(cursor, error.text);
    return NULL;
}

json_t *json_take_small(json_cursor *cursor) {
    return take_value(cursor, JSON_SMALL_BYTES);
}

/* Decoding never makes a string longer, and its quotes leave room for the NUL. */
const char *json_keep(json_cursor *cursor, const json_t *string) {
    size_t bytes = json_string_length(string) + 1;
    return memcpy(cursor->at - bytes, json_string_value(string), bytes);
}

const char *json_take_string(json_cursor *cursor) {
    json_t *string = comes_next(cursor, "\"") ? take_value(cursor, SIZE_MAX) : NULL;
    const char *kept = string ? json_keep(cursor, string) : NULL;
    json_decref(string);
    return kept;
}

const char *json_take_key(json_cursor *cursor, bool is_first) {
    if (json_take(cursor, "}"))
        return NULL;
    if (!is_first && !json_take(cursor, ","))
        refuse(cursor, "',' or '}' expected");
    const char *key = json_take_string(cursor);
    if (key && json_take(cursor, ":"))
        return key;
    refuse(cursor, key ? "':' expected" : "a name in double quotes expected");
    return NULL;
}
