/* The bytes of a partial: old ones open, and damaged or newer ones are refused by name. */
#include "support/partials.h"

#include <axfold/kit/traits.h>

#include <string.h>

static axf_status reading(const void *bytes, size_t size) {
    axf_partial *read = axf_partial_read(device, bytes, size);
    axf_status status = axf_partial_status(read);
    axf_partial_free(read);
    return status;
}

TEST(damaged_and_newer_bytes_are_refused) {
    unsigned char bytes[256] = {0};
    axf_partial *partial = sum_of_rows("[[1, 2], [3, 4]]", 1);
    size_t size = axf_partial_size(partial);
    FAILS(axf_partial_write(partial, bytes, size - 1), AXF_ERROR_ARGUMENT, "has room for");
    OK(axf_partial_write(partial, bytes, sizeof bytes));
    axf_partial_free(partial);
    OK(reading(bytes, size));
    CHECK(reading(bytes, size + 1) == AXF_ERROR_FORMAT && reading(NULL, size) == AXF_ERROR_FORMAT);
    for (size_t at = 0; at < size; at++) {
        CHECK(reading(bytes, at) == AXF_ERROR_FORMAT);
        bytes[at] ^= (unsigned char)(1U << at % 8);
        CHECK(reading(bytes, size) == AXF_ERROR_FORMAT);
        bytes[at] ^= (unsigned char)(1U << at % 8);
    }
    bytes[8] = 3;
    FAILS(reading(bytes, size), AXF_ERROR_FORMAT, "has format 3");
}

static void seal(void *bytes, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t at = 0; at < size - sizeof hash; at++)
        hash = (hash ^ ((unsigned char *)bytes)[at]) * 0x100000001b3;
    memcpy((char *)bytes + size - sizeof hash, &hash, sizeof hash);
}

/* In the bytes of a partial of rank 1. */
enum { REVISION_AT = 12, REDUCTION_AT = 32, SECTIONS_AT = 128, SECTION_AT = 136, STEPS_AT = 144 };

static size_t write_mapped(unsigned char bytes[256], axf_map map) {
    axf_partial *partial = mapped_piece(AXF_REDUCE_SUM, "[1, 2]", 0, map);
    size_t size = axf_partial_size(partial);
    OK(axf_partial_write(partial, bytes, 256));
    axf_partial_free(partial);
    return size;
}

TEST_ONCE(only_a_partial_that_used_a_formula_has_its_revision) {
#define REVISION(constant, number, name, operands, floats_only, revision) {constant, operands, revision},
    static const int steps[][3] = {AXF_OP_TABLE(REVISION)};
    unsigned char bytes[256];
    write_mapped(bytes, (axf_map){0});
    CHECK(bytes[REVISION_AT] == 0);
    for (size_t at = 0; at < COUNT_OF(steps); at++) {
        if (axf_step_is(steps[at][0], AXF_INTEGERS_ONLY))
            continue;
        set_context("step %d", steps[at][0]);
        const axf_step step = {
            .op = steps[at][0], .a = steps[at][1] > 0 ? S(3) : NULL, .b = steps[at][1] > 1 ? S(4) : NULL};
        OK(reading(bytes, write_mapped(bytes, AXF_MAP(STEP(AXF_ABS), step, STEP(AXF_NEG)))));
        CHECK(bytes[REVISION_AT] == steps[at][2]);
    }
}

/* Feeds [1, 2], ends the pass if `pass` is 1, and frees `partial`. */
static size_t write_in_pass(unsigned char bytes[256], axf_partial *partial, int pass) {
    OK(axf_partial_feed(partial, T("[1, 2]"), 0, NULL));
    if (pass == 1)
        OK(axf_partial_next_pass(partial));
    size_t size = axf_partial_size(partial);
    OK(axf_partial_write(partial, bytes, 256));
    axf_partial_free(partial);
    return size;
}

TEST_ONCE(only_a_pass_that_uses_a_formula_has_its_revision) {
    const int of_exp = axf_traits_of_step(AXF_EXP)->formula_revision;
    const int of_pow = axf_traits_of_step(AXF_POW)->formula_revision;
    const struct {
        axf_reduction reduction;
        double ord;
        int pass, revision;
    } rows[] = {
        {AXF_REDUCE_VAR, 0, 1, 0},
        {AXF_REDUCE_LOGSUMEXP, 0, 0, 0},
        {AXF_REDUCE_LOGSUMEXP, 0, 1, of_exp},
        {AXF_REDUCE_VECTOR_NORM, 1, 0, 0},
        {AXF_REDUCE_VECTOR_NORM, 2, 1, 0},
        {AXF_REDUCE_VECTOR_NORM, INFINITY, 0, 0},
        {AXF_REDUCE_VECTOR_NORM, 3, 0, 0},
        {AXF_REDUCE_VECTOR_NORM, 3, 1, of_pow},
        {AXF_REDUCE_VECTOR_NORM, 0.5, 0, of_pow},
    };
    for (size_t at = 0; at < COUNT_OF(rows); at++) {
        unsigned char bytes[256];
        set_context("row %zu", at);
        axf_partial *partial = axf_partial_new_with(device, rows[at].reduction, AXF_FLOAT32, AXF_SHAPE(2),
                                                    &(axf_argument){.number = rows[at].ord}, NULL);
        OK(reading(bytes, write_in_pass(bytes, partial, rows[at].pass)));
        CHECK(bytes[REVISION_AT] == rows[at].revision);
    }
}

TEST_ONCE(the_sections_of_a_norm_are_checked) {
    enum { ORD_AT = STEPS_AT, FORMULA_AT = ORD_AT + 16 };
    static const struct {
        size_t at;
        unsigned char value;
        const char *words;
    } changes[] = {
        {ORD_AT, 1, "section 1 is repeated"},
        {ORD_AT + 4, 4, "section 2 has 4 bytes"},
        {REDUCTION_AT, AXF_REDUCE_LOGSUMEXP, "axf_logsumexp has no formula"},
        {FORMULA_AT + 8, 200, "axf_vector_norm has no formula 200"},
        {FORMULA_AT + 8, 0, "section 3 is missing, or is not for axf_vector_norm"},
        {SECTIONS_AT, 1, "section 2 is missing"},
    };
    for (size_t at = 0; at < COUNT_OF(changes); at++) {
        unsigned char bytes[256];
        size_t size = write_in_pass(bytes, new_norm(0.5, 4), 0);
        bytes[changes[at].at] = changes[at].value;
        seal(bytes, size);
        FAILS(reading(bytes, size), AXF_ERROR_FORMAT, changes[at].words);
    }
}

TEST_ONCE(what_a_later_release_may_add_is_refused_by_name) {
    static const struct {
        size_t at;
        unsigned char value;
        const char *words;
    } changes[] = {
        {REVISION_AT, 200, "formulas 200"},
        {REVISION_AT, 0, "its steps do not use formulas 0"},
        {REDUCTION_AT, 200, "200 is not a reduction"},
        {SECTIONS_AT, 2, "is not a kind of section"},
        {SECTION_AT, 200, "needs a later axfold than"},
        {SECTION_AT + 4, 12, "its map has 12 bytes"},
        {SECTION_AT + 4, 8 * (AXF_MAX_MAP_STEPS + 1), "its map has 104 bytes"},
        {STEPS_AT, 200, "200 is not a step"},
        {STEPS_AT + 2, 200, "step add has no formula 200"},
        {STEPS_AT + 4, 4, "step add cannot have an operand of kind 4"},
        {STEPS_AT + 4, 0, "step add cannot have an operand of kind 0"},
        {STEPS_AT + 6, 1, "step add cannot have an operand of kind 1"},
    };
    for (size_t at = 0; at < COUNT_OF(changes); at++) {
        unsigned char bytes[256];
        size_t size = write_mapped(bytes, AXF_MAP(STEP(AXF_ADD, .a = S(1)), STEP(AXF_EXP)));
        bytes[changes[at].at] = changes[at].value;
        seal(bytes, size);
        FAILS(reading(bytes, size), AXF_ERROR_FORMAT, changes[at].words);
    }
}

TEST_ONCE(pieces_of_an_older_formula_open_and_do_not_mix_with_new_ones) {
    unsigned char bytes[256];
    size_t size = write_mapped(bytes, AXF_MAP(STEP(AXF_EXP)));
    bytes[REVISION_AT] = bytes[STEPS_AT + 2] = 0;
    seal(bytes, size);
    axf_partial *old = axf_partial_read(device, bytes, size);
    OK(axf_partial_status(old));
    FAILS(axf_partial_feed(old, T("[3, 4]"), 2, AXF_WITH(MAP(STEP(AXF_EXP)))), AXF_ERROR_ARGUMENT,
          "used formulas 0 and 1 for exp");
    axf_partial_free(old);
}

TEST(a_count_that_no_piece_could_give_is_refused_under_a_right_checksum) {
    uint64_t words[64];
    axf_partial *partial = axf_partial_new(device, AXF_REDUCE_MEAN, AXF_FLOAT32, AXF_SHAPE(2),
                                           AXF_WITH(.skip_nan = 1, .order = AXF_ORDER_EXACT));
    OK(axf_partial_feed(partial, T("[1, nan]"), 0, NULL));
    OK(axf_partial_write(partial, words, sizeof words));
    size_t last = axf_partial_size(partial) / sizeof *words - 1;
    axf_partial_free(partial);
    CHECK(words[last - 1] == 1);
    for (int64_t count = -1; count <= 3; count++) {
        words[last - 1] = (uint64_t)count;
        seal(words, (last + 1) * sizeof *words);
        CHECK(reading(words, (last + 1) * sizeof *words) ==
              (count < 0 || count > 2 ? AXF_ERROR_FORMAT : AXF_OK));
    }
}

TEST(an_exponent_with_no_significand_is_refused_under_a_right_checksum) {
    uint64_t words[64];
    axf_partial *partial = axf_partial_new(device, AXF_REDUCE_PROD, AXF_FLOAT32, AXF_SHAPE(2), NULL);
    OK(axf_partial_feed(partial, T("[2, 3]"), 0, NULL));
    OK(axf_partial_write(partial, words, sizeof words));
    size_t last = axf_partial_size(partial) / sizeof *words - 1;
    axf_partial_free(partial);
    CHECK(words[last - 1] == 3);
    static const float significands[] = {0.75F, -0.5F, 1, 0.25F, 0, 1e30F, INFINITY, NAN};
    for (size_t at = 0; at < sizeof significands / sizeof *significands; at++) {
        memcpy(&words[last - 2], &significands[at], sizeof(float));
        seal(words, (last + 1) * sizeof *words);
        CHECK(reading(words, (last + 1) * sizeof *words) == (at < 2 ? AXF_OK : AXF_ERROR_FORMAT));
    }
}

/* What users stored must open in every later release: never change these words, only add other versions. */
TEST(format_1_is_read_and_takes_on_the_steps_of_its_next_piece) {
    static const uint64_t rows_1_and_2[] = {0xa54524150465841,
                                            0x100000001,
                                            176,
                                            1,
                                            0xc00000001,
                                            0,
                                            0,
                                            0,
                                            0,
                                            1,
                                            0xc0000000c,
                                            0,
                                            0,
                                            0,
                                            2,
                                            4,
                                            2,
                                            1,
                                            3,
                                            0x400000003f800000,
                                            0x4080000040400000,
                                            0xb0d75d92fb30f721};
    axf_partial *partial = axf_partial_read(device, rows_1_and_2, sizeof rows_1_and_2);
    OK(axf_partial_feed(partial, T("[[10, 20]]"), 0, NULL));
    FAILS(axf_partial_feed(partial, T("[[1, 2]]"), 3, AXF_WITH(MAP(STEP(AXF_ABS)))), AXF_ERROR_ARGUMENT,
          "[] and [abs]");
    OK(axf_partial_feed(partial, T("[[100, 200]]"), 3, NULL));
    HOLDS(axf_partial_finish(partial, NULL), "[114, 226]");
    axf_partial_free(partial);
}
