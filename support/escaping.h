/* Users' text, in output that programs or people read. A path or a name need not be UTF-8, and may hold anything. */
#ifndef SUPPORT_ESCAPING_H
#define SUPPORT_ESCAPING_H

#include <stdbool.h>
#include <stdio.h>

bool is_utf8(const char *string);

/* On stdout, with its quotes; NULL is null. Here and in XML, stray bytes become U+FFFD. */
void print_json_string(const char *string);

/* For an element, or an attribute in double quotes. */
void write_xml_text(FILE *file, const char *string);

/* For a terminal, on one line: control characters and stray bytes become escapes such as \x0a, and \ becomes \\. */
void write_printable(FILE *file, const char *string);

/* The same for a message, cut short if it is long: `printable(...).text` lives to the end of the statement. */
typedef struct excerpt {
    char text[256];
} excerpt;

excerpt printable(const char *string);

#endif
