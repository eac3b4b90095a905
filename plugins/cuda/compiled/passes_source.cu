// Tensor n is the variable xn. It is an element, if it has one for the row; a whole Held row, if several passes use it;
// and otherwise a run that is loaded where it is needed. Only the last value that a tensor is given is stored.
#include "compiled/passes_source.cuh"

#include <cstdio>

namespace gpu {
namespace {

class PassPrinter {
  public:
    PassPrinter(axf_text *text, const PassesKey &key, int number)
        : text_(text), key_(key), pass_(key.passes[number]), number_(number) {}

    void print_term() const {
        if (is_plain_copy())
            return;
        axf_term_key term = pass_.term;
        for (int input = 0; input < term.input_count; input++)
            if (is_widened(input))
                term.inputs[input].dtype = AXF_FLOAT32;
        char name[16];
        (void)std::snprintf(name, sizeof name, "term%d", number_);
        axf_print_term(text_, &term, name);
    }

    void print_pass() const {
        for (int tensor = 0; tensor < key_.tensor_count; tensor++)
            if (key_.tensors[tensor].is_held() && reads(tensor) &&
                key_.tensors[tensor].used() % (1U << number_) == 0)
                axf_text_print(text_,
                               "    row.each_run([&](int run) { x%d[run] = row.load<%s>(%d, run); });\n",
                               tensor, type_of(tensor), tensor);
        if (pass_.fold) {
            print_reduce();
        } else if (key_.tensors[pass_.out].varies) {
            print_broadcast();
        } else {
            axf_text_print(text_, "    x%d = ", pass_.out);
            print_element();
            axf_text_print(text_, ";\n");
        }
    }

  private:
    const char *type_of(int tensor) const {
        return axf_element_type_name(key_.tensors[tensor].dtype);
    }

    bool reads(int tensor) const {
        return key_.tensors[tensor].read >> number_ & 1U;
    }

    bool is_plain_copy() const {
        const axf_term_input x = pass_.term.inputs[0];
        return !pass_.fold && pass_.term.step_count == 0 && x.kind == AXF_OPERAND_TENSOR &&
               x.dtype == key_.tensors[pass_.out].dtype;
    }

    // The GPU has an instruction for what the kit would do in several.
    bool is_widened(int input) const {
        return pass_.term.inputs[input].dtype == AXF_FLOAT16 && pass_.term.work_type == AXF_FLOAT32;
    }

    void print_input(int input) const {
        const int number = pass_.inputs[input];
        if (pass_.term.inputs[input].kind == AXF_OPERAND_IMMEDIATE) {
            axf_text_print(text_, "row.value<term%d_type>(%d)", number_, number);
            return;
        }
        const PassesTensor &tensor = key_.tensors[number];
        axf_text_print(text_, "x%d%s%s", number, tensor.is_held() ? "[run]" : "",
                       tensor.varies ? "[at]" : "");
    }

    void print_call() const {
        axf_text_print(text_, "term%d({", number_);
        for (int input = 0; input < pass_.term.input_count; input++) {
            axf_text_print(text_, "%s%s(", input ? ", " : "", is_widened(input) ? "float_from_half" : "");
            print_input(input);
            axf_text_print(text_, ")");
        }
        axf_text_print(text_, "})");
    }

    // Of a broadcast's `out`.
    void print_element() const {
        const axf_dtype dtype = key_.tensors[pass_.out].dtype;
        if (is_plain_copy()) {
            print_input(0);
            return;
        }
        axf_text_print(text_, "as_stored<%s, %s>(term%d_WORK_TYPE, ", axf_dtype_constant_name(dtype),
                       type_of(pass_.out), number_);
        print_call();
        axf_text_print(text_, ".value)");
    }

    void print_passing_loads() const {
        for (int tensor = 0; tensor < key_.tensor_count; tensor++)
            if (reads(tensor) && key_.tensors[tensor].varies && !key_.tensors[tensor].is_held())
                axf_text_print(text_, "        const auto x%d = row.load<%s>(%d, run);\n", tensor,
                               type_of(tensor), tensor);
    }

    void print_broadcast() const {
        const PassesTensor &out = key_.tensors[pass_.out];
        axf_text_print(text_, "    row.each_run([&](int run) {\n");
        print_passing_loads();
        axf_text_print(text_, "        const auto made = make_pack<%s, %d>([&](int at) { return ",
                       type_of(pass_.out), key_.layout.width);
        print_element();
        axf_text_print(text_, "; });\n");
        if (out.is_held())
            axf_text_print(text_, "        x%d[run] = made;\n", pass_.out);
        if (out.written >> number_ == 1)
            axf_text_print(text_, "        row.store(%d, run, made);\n", pass_.out);
        axf_text_print(text_, "    });\n");
    }

    const char *fold_name() const {
        const axf_dtype type = pass_.term.work_type;
        if (pass_.fold == AXF_FOLD_COUNT)
            return "Count";
        if (pass_.fold == AXF_FOLD_SUM)
            return type == AXF_FLOAT32 ? "Sum<float>" : type == AXF_FLOAT64 ? "Sum<double>" : "Sum<uint64_t>";
        return type == AXF_FLOAT32 ? "Extreme<uint32_t>" : "Extreme<uint64_t>";
    }

    void print_finish() const {
        const char *finish =
            pass_.divisor_kind == Divisor::float32 ? "finish_in_float32(" : "axf_fold_finish(&";
        axf_text_print(text_, "        %stask.folding, root, ", finish);
        if (pass_.divisor_kind == Divisor::none)
            axf_text_print(text_, "1");
        else if (pass_.divisor_kind == Divisor::tensor)
            axf_text_print(text_, "axf_load(%d, &x%d, AXF_FLOAT64).f64", key_.tensors[pass_.divisor].dtype,
                           pass_.divisor);
        else
            axf_text_print(text_, "row.value<%s>(%d)",
                           pass_.divisor_kind == Divisor::float32 ? "float" : "double", pass_.divisor);
        axf_text_print(text_, ", %s, &x%d);\n", axf_dtype_constant_name(key_.tensors[pass_.out].dtype),
                       pass_.out);
    }

    void print_reduce() const {
        const axf_dtype type = pass_.term.work_type,
                        fold_type = pass_.fold == AXF_FOLD_COUNT ? axf_dtype(AXF_INT64) : type;
        axf_text_print(text_,
                       "    {\n        const Folded task = {{%d, %d, %d, %d, row.value<axf_value>(%d)}};\n",
                       pass_.fold, type, fold_type, pass_.flags, pass_.identity);
        axf_text_print(text_, "        using Fold = %s;\n        const Fold fold(task);\n", fold_name());
        axf_text_print(text_, "        const axf_pair root = row.fold<%d, %s>(fold, [&](int run) {\n",
                       number_, pass_.fold == AXF_FOLD_SUM && axf_is_float(type) ? "true" : "false");
        print_passing_loads();
        axf_text_print(
            text_,
            "            return make_pack<Fold::Node, %d>([&](int at) { return leaf_of_result(fold, "
            "task.folding, ",
            key_.layout.width);
        print_call();
        axf_text_print(text_, "); });\n        });\n");
        print_finish();
        axf_text_print(text_, "    }\n");
    }

    axf_text *text_;
    const PassesKey &key_;
    const PassKey &pass_;
    int number_;
};

void print_variable(axf_text *text, const PassesTensor &tensor, int number) {
    const char *type = axf_element_type_name(tensor.dtype);
    const unsigned first_use = tensor.used() & (0 - tensor.used());
    if (tensor.is_held())
        axf_text_print(text, "    OwnRow::Held<%s> x%d;\n", type, number);
    else if (!tensor.varies && tensor.read & first_use)
        axf_text_print(text, "    %s x%d = row.load_one<%s>(%d);\n", type, number, type, number);
    else if (!tensor.varies)
        axf_text_print(text, "    %s x%d;\n", type, number);
}

} // namespace

void print_passes(axf_text *text, const PassesKey &key) {
    const RowLayout layout = key.layout;
    axf_text_print(text, "#include \"compiled/device/passes.cuh\"\n");
    for (int number = 0; number < key.pass_count; number++)
        PassPrinter(text, key, number).print_term();
    axf_text_print(text, "using namespace gpu;\nusing OwnRow = Row<%d, %d, %d, %d, %d>;\n", layout.width,
                   layout.lanes, layout.warps, layout.segment, layout.runs);
    axf_text_print(text,
                   "GPU_INLINE void all_passes(const Passes &passes) {\n    const OwnRow row(passes);\n");
    for (int number = 0; number < key.tensor_count; number++)
        print_variable(text, key.tensors[number], number);
    for (int number = 0; number < key.pass_count; number++)
        PassPrinter(text, key, number).print_pass();
    for (int number = 0; number < key.tensor_count; number++)
        if (key.tensors[number].written && !key.tensors[number].varies)
            axf_text_print(text, "    row.store_one(%d, x%d);\n", number, number);
    axf_text_print(text, "}\nGPU_ENTRY(Passes, OwnRow::THREADS, all_passes)\n");
}

} // namespace gpu
