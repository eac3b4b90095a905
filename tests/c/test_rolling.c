/* Rolling statistics on every device, in each layout. tests/python/test_rolling.py holds them to the plain calls. */
#include "support/rows.h"

#include <axfold/rolling.h>

#define NO_HALO ((axf_ints){0})
#define WHOLE AXF_WHOLE_WINDOW

TEST(values) {
    GIVES(axf_rolling(T("[1,inf,1,1,1]"), 2, AXF_ROLLING_SUM, 0, WHOLE, NO_HALO, OUT), "[nan,inf,inf,2,2]");
    GIVES(axf_rolling(T("[1,2,4,8,16]"), 4, AXF_ROLLING_SUM, 1, 1, NO_HALO, OUT), "[3,7,15,30,28]");
    GIVES(axf_rolling(T("[1,2,4,8,16]"), 3, AXF_ROLLING_MAX, 1, 1, AXF_INTS(2, 1), OUT), "[8,16]");
    GIVES(axf_rolling(T("[[1,nan],[3,nan],[nan,4]]"), 2, AXF_ROLLING_MEAN, 0, 1, NO_HALO,
                      WITH(AXES(0), .skip_nan = 1)),
          "[[1,nan],[2,nan],[3,4]]");
    GIVES(axf_rolling(T("[5,nan,2]"), 2, AXF_ROLLING_COUNT, 0, 0, NO_HALO, WITH(.skip_nan = 1)),
          "float64 [1,1,1]");
    GIVES(axf_rolling(T("int8 [3,1,2]"), INT64_MAX, AXF_ROLLING_MIN, 0, 1, NO_HALO, OUT), "float64 [3,1,1]");
    GIVES(axf_rolling(T("[1099511627776,1,2,6,6,6]"), 3, AXF_ROLLING_VAR, 0, WHOLE, AXF_INTS(3, 0),
                      WITH(.correction = 1)),
          "[7,5.3333335,0]");
    GIVES(axf_rolling(T("[4733,4734,inf]"), 1, AXF_ROLLING_STD, 0, WHOLE, NO_HALO, OUT), "[0,0,nan]");
}

TEST(gradients) {
    GRADIENT("[1,2,3,4]", axf_rolling(x, 2, AXF_ROLLING_MEAN, 0, 1, NO_HALO, NULL), "[1.5,1,1,0.5]");
    GRADIENT("[1,3,3,2]", axf_rolling(x, 2, AXF_ROLLING_MAX, 0, 1, NO_HALO, NULL), "[1,2,2,0]");
    GRADIENT("[1,3,3,2]", axf_rolling(x, 2, AXF_ROLLING_MAX, 0, 1, NO_HALO, AXF_WITH(.ties = AXF_TIES_FIRST)),
             "[1,2,1,0]");
    GRADIENT("[1,3,nan,2]", axf_rolling(x, 2, AXF_ROLLING_STD, 0, 1, NO_HALO, AXF_WITH(.skip_nan = 1)),
             "[-0.5,0.5,0,0]");
}

TEST(refusals) {
    REFUSES(axf_rolling(T("[1,2]"), INT64_MIN, AXF_ROLLING_SUM, 1, WHOLE, NO_HALO, NULL), AXF_ERROR_ARGUMENT,
            "window is -9223372036854775808");
    REFUSES(axf_rolling(T("[1,2]"), 2, 7, 0, WHOLE, NO_HALO, NULL), AXF_ERROR_ARGUMENT, "7 is not a rolling");
    REFUSES(axf_rolling(T("[1,2]"), 2, AXF_ROLLING_SUM, 0, 1, AXF_INTS(INT64_MAX, INT64_MAX), NULL),
            AXF_ERROR_ARGUMENT, "halo");
    REFUSES(axf_rolling(T("[1,2]"), 2, AXF_ROLLING_SUM, 0, 1, ((axf_ints){NULL, 2}), NULL),
            AXF_ERROR_ARGUMENT, "halo");
}

/* cpu_omp merges moments in a kernel of its own, and cuts blocks. cpu_ref does neither. */
TEST(many_blocks_and_long_windows_have_the_references_bits) {
    static const struct {
        int64_t rows, columns, width;
    } cases[] = {{40000, 1, 21}, {3000, 3, 128}, {420, 83, 7}, {300, 32, 90}, {700, 1, 1000003}};
    if (!device_is("cpu_omp"))
        return;
    axf_device *reference = axf_device_open("cpu_ref");
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        axf_scope *scope = axf_scope_begin();
        const axf_options *options = AXF_WITH(AXES(0), .skip_nan = 1);
        axf_tensor *x = axf_log(axf_normal(device, at % 2 ? AXF_FLOAT64 : AXF_FLOAT32,
                                           AXF_SHAPE(cases[at].rows, cases[at].columns), at),
                                NULL);
        SAME(axf_rolling(x, cases[at].width, AXF_ROLLING_VAR, 1, 2, NO_HALO, options),
             axf_rolling(axf_to_device(x, reference), cases[at].width, AXF_ROLLING_VAR, 1, 2, NO_HALO,
                         options));
        axf_scope_end(scope);
    }
    axf_device_close(reference);
}
