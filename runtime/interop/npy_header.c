/* A header is the magic string, a version, a length, and a Python dictionary with three keys. */
#include "interop/npy_header.h"

#include "files/other_formats.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<')
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { MAGIC_BYTES = 6, LENGTH_AT = 8, SHORT_PREFIX_BYTES = 10, ALIGNMENT = 64, EXCERPT_BYTES = 24 };

/* Each code is a kind and the bytes of an element. */
static const char *const codes[] = {
    [AXF_BOOL] = "b1",      [AXF_INT8] = "i1",        [AXF_INT16] = "i2",   [AXF_INT32] = "i4",
    [AXF_INT64] = "i8",     [AXF_UINT8] = "u1",       [AXF_UINT16] = "u2",  [AXF_UINT32] = "u4",
    [AXF_UINT64] = "u8",    [AXF_FLOAT16] = "f2",     [AXF_FLOAT32] = "f4", [AXF_FLOAT64] = "f8",
    [AXF_COMPLEX64] = "c8", [AXF_COMPLEX128] = "c16",
};

/* NumPy's other spellings, as on 64-bit Linux: letters, which may follow a byte order, and names, which may not. */
static const struct {
    const char *letters;
    const char *names[7];
} spellings[COUNT_OF(codes)] = {
    [AXF_BOOL] = {"?", {"bool", "bool_", "bool8"}},
    [AXF_INT8] = {"b", {"int8", "byte"}},
    [AXF_INT16] = {"h", {"int16", "short"}},
    [AXF_INT32] = {"i", {"int32", "intc"}},
    [AXF_INT64] = {"lqnp", {"int64", "int", "int_", "intp", "int0", "long", "longlong"}},
    [AXF_UINT8] = {"B", {"uint8", "ubyte"}},
    [AXF_UINT16] = {"H", {"uint16", "ushort"}},
    [AXF_UINT32] = {"I", {"uint32", "uintc"}},
    [AXF_UINT64] = {"LQNP", {"uint64", "uint", "uintp", "uint0", "ulong", "ulonglong"}},
    [AXF_FLOAT16] = {"e", {"float16", "half"}},
    [AXF_FLOAT32] = {"f", {"float32", "single"}},
    [AXF_FLOAT64] = {"d", {"float64", "float", "float_", "double"}},
    [AXF_COMPLEX64] = {"F", {"complex64", "csingle", "singlecomplex"}},
    [AXF_COMPLEX128] = {"D", {"complex128", "complex", "complex_", "cdouble", "cfloat"}},
};

static const struct {
    const char *start;
    const char *contents;
} foreign_codes[] = {
    {"c", "complex numbers of another size"},
    {"U", "strings"},
    {"S", "strings"},
    {"O", "Python objects"},
    {"M", "dates"},
    {"m", "time spans"},
    {"f12", "long doubles"},
    {"f16", "long doubles"},
    {"V", "raw bytes"},
    {"G", "complex long doubles"},
    {"g", "long doubles"},
    {"longdouble", "long doubles"},
    {"float128", "long doubles"},
    {"str", "strings"},
    {"bytes", "strings"},
    {"object", "Python objects"},
    {"datetime", "dates"},
    {"timedelta", "time spans"},
};

typedef struct span {
    const unsigned char *at, *end;
} span;

static size_t span_length(span text) {
    return (size_t)(text.end - text.at);
}

static bool starts_with(span text, const char *word) {
    return span_length(text) >= strlen(word) && memcmp(text.at, word, strlen(word)) == 0;
}

static bool equals(span text, const char *word) {
    return span_length(text) == strlen(word) && starts_with(text, word);
}

/* ---- Problems ------------------------------------------------------------------------------------------ */

typedef struct excerpt {
    char text[EXCERPT_BYTES + 1];
} excerpt;

/* The start of some text, safe to show on a terminal. */
static excerpt excerpt_of(span text) {
    excerpt shown = {{0}};
    for (size_t i = 0; i < span_length(text) && i < EXCERPT_BYTES; i++)
        shown.text[i] = (char)(text.at[i] >= ' ' && text.at[i] <= '~' ? text.at[i] : '?');
    return shown;
}

AXF_PRINTF(3, 4) static axf_status refuse(npy_header *header, axf_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(header->problem, sizeof header->problem, format, arguments);
    va_end(arguments);
    return status;
}

static axf_status expected(npy_header *header, const char *what, span text) {
    if (text.at == text.end)
        return refuse(header, AXF_ERROR_FORMAT, "has a damaged header: it ends where %s should be", what);
    return refuse(header, AXF_ERROR_FORMAT, "has a damaged header: expected %s at \"%s\"", what,
                  excerpt_of(text).text);
}

/* ---- Tokens: each takes the spaces after it too -------------------------------------------------------- */

static void skip_spaces(span *text) {
    while (text->at < text->end && (*text->at == ' ' || (*text->at >= '\t' && *text->at <= '\r')))
        text->at++;
}

static bool take(span *text, const char *word) {
    if (!starts_with(*text, word))
        return false;
    text->at += strlen(word);
    skip_spaces(text);
    return true;
}

static bool take_string(span *text, span *contents) {
    if (starts_with(*text, "u'") || starts_with(*text, "u\"")) /* Python 2's Unicode strings */
        text->at++;
    if (!starts_with(*text, "'") && !starts_with(*text, "\""))
        return false;
    const unsigned char *close = memchr(text->at + 1, *text->at, span_length(*text) - 1);
    if (!close)
        return false;
    *contents = (span){text->at + 1, close};
    text->at = close + 1;
    skip_spaces(text);
    return true;
}

static bool take_length(span *text, int64_t *length) {
    const unsigned char *at = text->at;
    for (*length = 0; at < text->end && *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(*length, 10, length) || __builtin_add_overflow(*length, *at - '0', length))
            return false;
    bool octal = *length > 0 && *text->at == '0';
    if (at == text->at || octal)
        return false;
    text->at = at;
    skip_spaces(text);
    take(text, "L"); /* Python 2's long integers */
    return true;
}

/* ---- The dictionary ------------------------------------------------------------------------------------ */

/* NumPy reads the size after a kind with strtol. */
static bool is_kind_and_size(span code, const char *wanted) {
    if (span_length(code) < 2 || *code.at++ != (unsigned char)wanted[0])
        return false;
    skip_spaces(&code);
    code.at += starts_with(code, "+");
    while (starts_with(code, "0"))
        code.at++;
    return equals(code, wanted + 1);
}

/* `code` is `descr` without its byte order. */
static bool is_spelling_of(size_t dtype, span descr, span code) {
    const char *letters = spellings[dtype].letters;
    bool found = is_kind_and_size(code, codes[dtype]) ||
                 (span_length(code) == 1 && *code.at && strchr(letters, *code.at));
    for (size_t at = 0; at < COUNT_OF(spellings[dtype].names) && spellings[dtype].names[at]; at++)
        found |= equals(descr, spellings[dtype].names[at]);
    return found;
}

static axf_status parse_descr(span *text, npy_header *header) {
    if (starts_with(*text, "["))
        return refuse(header, AXF_ERROR_DTYPE,
                      "holds records, which axfold does not read: save each field as an array");
    span descr;
    if (!take_string(text, &descr))
        return expected(header, "a dtype in quotes", *text);

    span code = descr;
    int order = NATIVE_ORDER;
    if (starts_with(code, "<") || starts_with(code, ">"))
        order = *code.at++;
    else if (starts_with(code, "|") || starts_with(code, "="))
        code.at++;

    for (size_t dtype = 0; dtype < COUNT_OF(codes); dtype++) {
        if (codes[dtype] && is_spelling_of(dtype, descr, code)) {
            header->dtype = (axf_dtype)dtype;
            header->element_bytes = strtoul(codes[dtype] + 1, NULL, 10);
            header->swapped = order != NATIVE_ORDER && header->element_bytes > 1;
            return AXF_OK;
        }
    }
    const char *contents = "an unknown dtype";
    for (size_t i = 0; i < COUNT_OF(foreign_codes); i++)
        if (starts_with(code, foreign_codes[i].start))
            contents = foreign_codes[i].contents;
    return refuse(header, AXF_ERROR_DTYPE,
                  "holds %s ('%s'), and axfold reads bools, integers, floats, complex64 and complex128",
                  contents, excerpt_of(descr).text);
}

static axf_status parse_fortran_order(span *text, npy_header *header) {
    header->fortran_order = take(text, "True");
    return header->fortran_order || take(text, "False") ? AXF_OK : expected(header, "True or False", *text);
}

static axf_status parse_shape(span *text, npy_header *header) {
    if (!take(text, "("))
        return expected(header, "a shape", *text);
    while (!take(text, ")")) {
        int64_t length;
        if (!take_length(text, &length))
            return expected(header, "a length from 0 to 2^63 - 1", *text);
        if (header->rank == AXF_MAX_RANK)
            return refuse(header, AXF_ERROR_SHAPE, "has more axes than the limit of %d", AXF_MAX_RANK);
        header->shape[header->rank++] = length;
        /* In Python, (3) is a number and no tuple. */
        if (!take(text, ",") && (header->rank == 1 || !starts_with(*text, ")")))
            return expected(header, "a comma", *text);
    }
    return AXF_OK;
}

static const struct {
    const char *name;
    axf_status (*parse)(span *text, npy_header *header);
} keys[] = {{"descr", parse_descr}, {"fortran_order", parse_fortran_order}, {"shape", parse_shape}};

static axf_status parse_entry(span *text, bool *seen, npy_header *header) {
    span name;
    if (!take_string(text, &name))
        return expected(header, "a key in quotes", *text);
    if (!take(text, ":"))
        return expected(header, "a colon", *text);
    for (size_t key = 0; key < COUNT_OF(keys); key++) {
        if (equals(name, keys[key].name) && !seen[key]) {
            seen[key] = true;
            return keys[key].parse(text, header);
        }
    }
    return refuse(header, AXF_ERROR_FORMAT, "has a damaged header: the key '%s' is unknown or repeated",
                  excerpt_of(name).text);
}

static axf_status parse_dictionary(span text, npy_header *header) {
    bool seen[COUNT_OF(keys)] = {false};
    skip_spaces(&text);
    if (!take(&text, "{"))
        return expected(header, "a brace", text);
    while (!take(&text, "}")) {
        axf_status status = parse_entry(&text, seen, header);
        if (status != AXF_OK)
            return status;
        if (!take(&text, ",") && !starts_with(text, "}"))
            return expected(header, "a comma or a brace", text);
    }
    if (text.at != text.end)
        return expected(header, "only spaces", text);
    for (size_t key = 0; key < COUNT_OF(keys); key++)
        if (!seen[key])
            return refuse(header, AXF_ERROR_FORMAT, "has a damaged header: it lacks '%s'", keys[key].name);
    return AXF_OK;
}

/* The strides of an empty array must fit as well, so a length of 0 excuses no overflow. */
static axf_status measure_data(npy_header *header) {
    int64_t bytes = (int64_t)header->element_bytes;
    bool empty = false;
    for (int32_t axis = 0; axis < header->rank; axis++) {
        int64_t length = header->shape[axis];
        empty |= length == 0;
        if (length > 0 && bytes > (INT64_MAX - NPY_MAX_HEADER_BYTES) / length)
            return refuse(header, AXF_ERROR_SHAPE,
                          "has a shape whose size overflows at axis %" PRId32 ", of length %" PRId64, axis,
                          length);
        bytes *= length > 0 ? length : 1;
    }
    header->data_bytes = empty ? 0 : (size_t)bytes;
    return AXF_OK;
}

/* ---- The whole header ---------------------------------------------------------------------------------- */

static axf_status refuse_other_format(span file, npy_header *header) {
    const other_format *other = format_of_contents(file.at, span_length(file));
    if (other)
        return refuse(header, AXF_ERROR_FORMAT, "is %s%s", other->what, other->way_to_npy);
    span rest = file;
    take(&rest, "\xef\xbb\xbf"); /* the byte order mark that spreadsheets write */
    while (rest.at < rest.end && *rest.at >= '\t' && *rest.at <= '~' && (*rest.at <= '\r' || *rest.at >= ' '))
        rest.at++;
    return refuse(
        header, AXF_ERROR_FORMAT, "is not a .npy file: it starts with \"%s\"%s", excerpt_of(file).text,
        rest.at < rest.end
            ? ""
            : ", which is text; if it is CSV, read it with numpy.loadtxt, and write it with numpy.save");
}

/* Sets data_offset, and where the dictionary starts. */
static axf_status parse_prefix(const unsigned char *bytes, size_t length, size_t *start, npy_header *header) {
    if (length == 0)
        return refuse(header, AXF_ERROR_FORMAT, "is empty");
    if (memcmp(bytes, MAGIC, length < MAGIC_BYTES ? length : MAGIC_BYTES) != 0)
        return refuse_other_format((span){bytes, bytes + length}, header);
    if (length < NPY_PREFIX_BYTES)
        return refuse(header, AXF_ERROR_FORMAT, "is cut short: it ends in its header, at byte %zu", length);

    unsigned major = bytes[MAGIC_BYTES], minor = bytes[MAGIC_BYTES + 1];
    if (major < 1 || major > 3 || minor != 0)
        return refuse(header, AXF_ERROR_FORMAT, "has format version %u.%u, and axfold reads 1.0 to 3.0",
                      major, minor);
    *start = major == 1 ? SHORT_PREFIX_BYTES : NPY_PREFIX_BYTES;
    header->data_offset = *start;
    for (size_t at = LENGTH_AT; at < *start; at++)
        header->data_offset += (size_t)bytes[at] << 8 * (at - LENGTH_AT);
    if (header->data_offset > NPY_MAX_HEADER_BYTES)
        return refuse(header, AXF_ERROR_FORMAT, "has a header of %zu bytes, over the limit of %d",
                      header->data_offset, NPY_MAX_HEADER_BYTES);
    return AXF_OK;
}

size_t npy_header_length(const unsigned char *bytes, size_t length) {
    npy_header header = {0};
    size_t start = 0;
    bool sound = parse_prefix(bytes, length, &start, &header) == AXF_OK;
    return sound && header.data_offset > length ? header.data_offset : length;
}

axf_status npy_parse_header(const unsigned char *bytes, size_t length, npy_header *header) {
    *header = (npy_header){0};
    size_t start = 0;
    axf_status status = parse_prefix(bytes, length, &start, header);
    if (status != AXF_OK)
        return status;
    if (length < header->data_offset)
        return refuse(header, AXF_ERROR_FORMAT, "is cut short: it has %zu of its header's %zu bytes", length,
                      header->data_offset);
    status = parse_dictionary((span){bytes + start, bytes + header->data_offset}, header);
    return status == AXF_OK ? measure_data(header) : status;
}

size_t npy_format_header(axf_dtype dtype, const int64_t *shape, int64_t rank,
                         char bytes[NPY_WRITTEN_HEADER_BYTES]) {
    static_assert(AXF_MAX_RANK * sizeof ", 9223372036854775807" + 3 * ALIGNMENT <= NPY_WRITTEN_HEADER_BYTES,
                  "the longest shape fits");
    const char *code = dtype >= 0 && (size_t)dtype < COUNT_OF(codes) ? codes[dtype] : NULL;
    if (!code)
        return 0;
    char *at = bytes + SHORT_PREFIX_BYTES;
    at += sprintf(at, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                  strcmp(code + 1, "1") == 0 ? '|' : NATIVE_ORDER, code);
    for (int64_t axis = 0; axis < rank; axis++)
        at += sprintf(at, "%s%" PRId64, axis > 0 ? ", " : "", shape[axis]);
    at += sprintf(at, "%s), }", rank == 1 ? "," : "");
    while ((at - bytes + 1) % ALIGNMENT != 0)
        *at++ = ' ';
    *at++ = '\n';

    size_t length = (size_t)(at - bytes), text_length = length - SHORT_PREFIX_BYTES;
    const unsigned char version_and_length[] = {1, 0, text_length & 0xff, (text_length >> 8) & 0xff};
    memcpy(stpcpy(bytes, MAGIC), version_and_length, sizeof version_and_length);
    return length;
}
