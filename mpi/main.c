/* axfold-mpi: the reductions of the axfold command, with each group's rows shared among the ranks. */
#include "help.h"
#include "inputs.h"
#include "pieces.h"
#include "report.h"

#include <axfold/mpi.h>

#include <stdlib.h>
#include <string.h>

static axf_status agree(axf_status status) {
    return axf_mpi_agree(status, MPI_COMM_WORLD);
}

static axf_status merge(axf_partial **partial, bool to_all) {
    axf_partial *own = *partial;
    axf_status status = axf_mpi_merge(own, to_all ? AXF_MPI_ALL : 0, MPI_COMM_WORLD, partial);
    axf_partial_free(own);
    return status;
}

/* Ranks that see other words or another header would go through other boxes, and wait for each other. */
static bool all_have(const void *bytes, size_t size) {
    uint64_t digest = 0;
    for (size_t at = 0; at < size; at++)
        digest = (digest + ((const unsigned char *)bytes)[at] + 1) * UINT64_C(0x9e3779b97f4a7c15);
    uint64_t least[] = {digest, ~digest};
    MPI_Allreduce(MPI_IN_PLACE, least, 2, MPI_UINT64_T, MPI_MIN, MPI_COMM_WORLD);
    return least[0] == ~least[1];
}

static bool all_have_words(int count, char **words) {
    bool same = all_have(&count, sizeof count);
    for (int at = 0; same && at < count; at++)
        same = all_have(words[at], strlen(words[at]));
    return same;
}

/* A partial of the whole array checks the axes and the options in the library's own words. */
static axf_status plan(tiling *cut, const command_request *request, axf_device *device) {
    if (!inputs_are_files(request))
        return axf_status_of(axf_error(AXF_ERROR_IO, "every rank reads the files, so none can be a pipe"));
    input_files files;
    axf_status status = open_files(&files, request, device);
    if (status == AXF_OK)
        cut->file = files.each[FILE_INPUT].facts;
    close_files(&files);
    if (status != AXF_OK)
        return status;
    axf_options options = {.size = sizeof options};
    reading from = {.request = request, .device = device};
    add_settings(&options, &from);
    from.cut = cut;
    axf_partial *whole = begin_partial(&from, (axf_ints){cut->file.shape, cut->file.rank}, &options);
    status = axf_partial_status(whole);
    axf_partial_free(whole);
    if (status == AXF_OK)
        tiling_choose(cut, request);
    return status;
}

static int run_together(const command_request *request, const team *members) {
    axf_device *device = axf_device_open(request->given[OPTION_DEVICE]);
    axf_scope *scope = axf_scope_begin();
    tiling cut = {.file.size = sizeof cut.file};
    axf_status status = agree(plan(&cut, request, device));
    if (status == AXF_OK && !all_have(&cut.file, sizeof cut.file))
        status = axf_status_of(axf_error(AXF_ERROR_SHAPE, "'%s' has another shape or dtype on some rank",
                                         file_name(request, FILE_INPUT)));
    if (status == AXF_OK)
        status = run_in_pieces(request, device, &cut, members);
    int exit_status = status == AXF_OK       ? EXIT_SUCCESS
                      : members->member == 0 ? report_failure(request->command)
                                             : EXIT_FAILURE;
    axf_scope_end(scope);
    axf_device_close(device);
    return exit_status;
}

static int run(int count, char **words, const team *members) {
    command_request request = {0};
    usage_error error;
    bool understood =
        (all_have_words(count, words) || wrong_usage(&error, "the ranks were given different arguments")) &&
        parse_arguments(count, words, &request, &error);
    if (understood && request.kind == REQUEST_OPERATION && !request.command->reduction)
        understood =
            wrong_usage(&error, "it has no partial results, so it cannot be shared among ranks; use axfold");
    if (understood && request.kind == REQUEST_OPERATION)
        return run_together(&request, members);
    if (members->member != 0)
        return understood ? EXIT_SUCCESS : EXIT_USAGE;
    return understood ? answer_question(&request) : report_usage(&request, &error);
}

int main(int argc, char **argv) {
    team members = {.agree = agree, .merge = merge};
    int threading = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &members.member);
    MPI_Comm_size(MPI_COMM_WORLD, &members.size);
    name_program("axfold-mpi");
    catch_file_signals();
    /* Rank 0 alone delivers the result, so only it knows how the run ended. */
    int exit_status = run(argc - 1, argv + 1, &members);
    MPI_Bcast(&exit_status, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    return exit_status;
}
