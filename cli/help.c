#include "help.h"

#include "contents.h"
#include "devices.h"
#include "layer_help.h"
#include "report.h"

enum { HELP_COLUMN = 28 };

/* Finishes a line that has `used` characters so far. */
static void explain(int used, const char *help) {
    printf("%*s%s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", help);
}

static void print_operations(void) {
    puts("\nOperations:");
    for (const operation *row = operations(); row->name; row++)
        explain(printf("  %s%s%s", row->name, row->alias ? ", " : "", row->alias ? row->alias : ""),
                row->summary);
}

static void print_usage(const operation *command) {
    printf("Usage: %s %s%s", program_name(), command->name, command == &list_command ? " FILE" : "");
    bool takes_numbers = false;
    for (int32_t at = 0; command->row && at < command->row->input_count; at++) {
        const axf_input *input = &command->row->inputs[at];
        if (is_positional(input))
            printf(" %s%s", name_of_parameter(input).text, input->kind == AXF_INPUT_TENSORS ? "..." : "");
        else if (!input->usual)
            printf(" %s %s", name_of_parameter(input).text, parameter_form(input));
        takes_numbers |= is_positional(input) && input->kind == AXF_INPUT_OPERAND;
    }
    printf(" [OPTION]...\n\n%s\n", command->summary);
    if (command->row)
        printf("An array is a .npy file, or FILE/TENSOR of a .npz or safetensors file%s.\n",
               takes_numbers ? ", or a number" : "");
}

static void print_arrays(const axf_operation *row) {
    puts("\nArrays:");
    for (const axf_input *input = row->inputs; input < row->inputs + row->input_count; input++)
        if (is_positional(input))
            explain(printf("  %s", name_of_parameter(input).text), help_of_input(row, input->name).text);
}

static void print_named_inputs(const axf_operation *row) {
    for (const axf_input *input = row->inputs; input < row->inputs + row->input_count; input++)
        if (is_named(input)) {
            input_help help = help_of_input(row, input->name);
            if (!*help.text)
                snprintf(help.text, sizeof help.text, "%s%s", input->usual ? "default: " : "required",
                         input->usual ? input->usual : "");
            explain(printf("  %s%s%s", name_of_parameter(input).text,
                           input->kind == AXF_INPUT_FLAG ? "" : " ", parameter_form(input)),
                    help.text);
        }
}

static void print_options(const operation *command) {
    puts(command ? "\nOptions:"
                 : "\nCommon options ('axfold OP --help' lists those that OP takes, and its own):");
    if (command && command->row)
        print_named_inputs(command->row);
    for (int option = 0; option < OPTION_COUNT; option++) {
        if (command ? !takes_option(command, (option_id)option) : option == OPTION_JSON)
            continue;
        option_spelling spelling = option_spellings[option];
        int used = spelling.short_name ? printf("  %s,", spelling.short_name) : printf(" ");
        used += printf(" %s %s", spelling.name, spelling.value ? spelling.value : "");
        const input_help own = option == OPTION_AXIS && command && command->row
                                   ? help_of_input(command->row, "axis")
                                   : (input_help){""};
        explain(used, *own.text ? own.text : spelling.help);
    }
}

static void print_steps(void) {
    puts("\nSteps of --map, and what each makes of the running value v:");
    const axf_step_traits *step;
    for (axf_op op = 1; (step = axf_traits_of_step(op)); op++)
        explain(printf("  %s%.*s", step->name, 2 * step->operands, ":a:b"), step->meaning);
}

static void print_operands(void) {
    printf("\nAn operand of a step is a number, a FILE that broadcasts to the input, an @FILE that\n"
           "broadcasts to the result, 'position' (the element's number in its group), or 'afterN'\n"
           "(v after N steps, so 'after0' is the input). '%s --help' lists the steps.\n",
           program_name());
}

static void print_help(const operation *command) {
    if (command) {
        print_usage(command);
        if (command->row && command->row->family == AXF_FAMILY_LAYER)
            print_arrays(command->row);
    } else {
        printf("Usage: %s OP FILE.npy... [OPTION]...\n"
               "       %s OP FILE.{npz,safetensors}/TENSOR... [OPTION]...\n"
               "       %s list FILE.{npz,safetensors} [--json]\n"
               "       %s devices [--json]\n"
               "       %s --help | --version\n\n"
               "Reduces, scans, maps and joins NumPy arrays, with the same bits on every device.\n",
               program_name(), program_name(), program_name(), program_name(), program_name());
        print_operations();
    }
    print_options(command);
    if (!command)
        print_steps();
    if (!command || takes_option(command, OPTION_MAP))
        print_operands();
    if (!command || command->row)
        puts("\nA file named - is standard input, or with -o standard output.\n"
             "The exit status is 0, 1 for a failure, or 2 for wrong usage.");
}

int answer_question(const command_request *request) {
    if (request->kind == REQUEST_DEVICES)
        return list_devices(request->given[OPTION_JSON] != NULL);
    if (request->kind == REQUEST_LIST)
        return list_contents(request->list[0], request->given[OPTION_JSON] != NULL);
    if (request->kind == REQUEST_VERSION)
        printf("%s %s\n", program_name(), axf_version());
    else
        print_help(request->command);
    return finish_output();
}
