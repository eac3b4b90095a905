/* A JSON object, one member at a time.
 *
 * Jansson builds a tree of up to 80 times its text, and nothing can be checked until that is whole. So it is given one
 * key or value at a time: memory stays within a few times the text, and the first fault ends the work. */
#ifndef AXFOLD_FORMATS_JSON_MEMBERS_H
#define AXFOLD_FORMATS_JSON_MEMBERS_H

#include <axfold/axfold.h>

#include <jansson.h>
#include <stdbool.h>

/* The longest value that json_take_small parses. */
enum { JSON_SMALL_BYTES = 16 << 10 };

/* After a failure `status` is set, with a message, and the functions take nothing more. */
typedef struct json_cursor {
    char *start, *at, *end;
    axf_status status;
} json_cursor;

/* Strings are decoded in place, so the text is changed, and must outlive them. */
json_cursor json_cursor_on(char *text, size_t length);

/* Whether that comes next, after any white space. */
bool json_take(json_cursor *cursor, const char *token);

/* Fails unless only white space is left. */
void json_take_end(json_cursor *cursor);

/* The next key of an object whose "{" was taken, or NULL at its end. The caller then takes the value. */
const char *json_take_key(json_cursor *cursor, bool is_first);

/* NULL with no failure if something else comes next. */
const char *json_take_string(json_cursor *cursor);

/* Any value, which the caller releases. */
json_t *json_take_small(json_cursor *cursor);

/* Keeps a string of the value that was just taken, in the place of that value's text. */
const char *json_keep(json_cursor *cursor, const json_t *string);

#endif
