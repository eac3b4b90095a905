#include "escaping.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The bytes of the well-formed UTF-8 character at `at`, or 0. */
static int decode(const unsigned char *at, uint32_t *character) {
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    int bytes = *at < 0x80 ? 1 : *at < 0xc0 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : *at < 0xf8 ? 4 : 0;
    uint32_t code = *at & (bytes == 1 ? 0x7fU : 0x7fU >> bytes);
    for (int i = 1; i < bytes; i++) {
        if (at[i] >> 6 != 2)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    *character = code;
    return code < lowest[bytes] || code > 0x10ffff || code >> 11 == 0x1b ? 0 : bytes;
}

bool is_utf8(const char *string) {
    uint32_t code = 0;
    for (int bytes = 1; *string && bytes; string += bytes)
        bytes = decode((const unsigned char *)string, &code);
    return !*string;
}

/* XML has no U+FFFE or U+FFFF. */
static int character_bytes(const unsigned char *at) {
    uint32_t code = 0;
    int bytes = decode(at, &code);
    return code >> 1 == 0x7fff ? 0 : bytes;
}

static void write_escaped(FILE *file, const char *string, bool is_xml) {
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        int bytes = character_bytes(at);
        bool is_special =
            *at < ' ' || *at == '"' || (is_xml ? *at == '<' || *at == '>' || *at == '&' : *at == '\\');
        if (!bytes || (is_xml && *at < ' ' && *at != '\n' && *at != '\t'))
            (void)fputs(is_xml ? "&#xfffd;" : "\\ufffd", file);
        else if (is_special)
            (void)fprintf(file, is_xml ? "&#%d;" : *at < ' ' ? "\\u%04x" : "\\%c", *at);
        else
            (void)fwrite(at, 1, (size_t)bytes, file);
        at += bytes ? bytes : 1;
    }
}

void print_json_string(const char *string) {
    printf(string ? "\"" : "null");
    if (string) {
        write_escaped(stdout, string, false);
        printf("\"");
    }
}

void write_xml_text(FILE *file, const char *string) {
    write_escaped(file, string, true);
}

/* A terminal obeys these, or they end a line, or they turn the text around them. */
static bool is_control(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

enum { LONGEST_ESCAPE = sizeof "\\u0000" };

/* Writes the character that `*string` starts with, moves past it, and returns the length that was written. */
static int show_character(const char **string, char shown[LONGEST_ESCAPE]) {
    uint32_t code = 0;
    const char *at = *string;
    int bytes = decode((const unsigned char *)at, &code);
    *string += bytes ? bytes : 1;
    if (!bytes || (code < 0x80 && is_control(code)))
        return snprintf(shown, LONGEST_ESCAPE, "\\x%02x", (unsigned char)*at);
    if (is_control(code))
        return snprintf(shown, LONGEST_ESCAPE, "\\u%04x", (uint16_t)code);
    return snprintf(shown, LONGEST_ESCAPE, "%s%.*s", code == '\\' ? "\\" : "", bytes, at);
}

void write_printable(FILE *file, const char *string) {
    for (char shown[LONGEST_ESCAPE]; *string;)
        (void)fwrite(shown, 1, (size_t)show_character(&string, shown), file);
}

excerpt printable(const char *string) {
    excerpt shown = {""};
    size_t used = 0;
    while (*string && used + LONGEST_ESCAPE + sizeof "..." <= sizeof shown.text)
        used += (size_t)show_character(&string, shown.text + used);
    if (*string)
        memcpy(shown.text + used, "...", sizeof "...");
    return shown;
}
