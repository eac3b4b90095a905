/* How ranks learn of each other's failures and differences before either could make one wait for ever. */
#ifndef AXFOLD_MPI_AGREEMENT_H
#define AXFOLD_MPI_AGREEMENT_H

#include <axfold/mpi.h>

#include <stdbool.h>

enum { MESSAGE_BYTES = 1024, CLAIM_WORDS_BYTES = 448, MOST_CLAIMS = AXF_MAX_RANK + 20 };

/* A number that every rank must give alike. */
typedef struct claim {
    const char *what;
    int64_t value;
    const char *words; /* to show in place of the number; every rank has them, or none */
} claim;

/* As axf_mpi_agree, and it fails too where a claim differs. Each rank gives the same count, at most
 * MOST_CLAIMS. */
axf_status agree_on(axf_status status, const claim *claims, int count, MPI_Comm ranks);

/* Sets axf_last_error, and returns `status`. */
axf_status refuse(axf_status status, const char *format, ...) AXF_PRINTF(2, 3);

/* For the result of an MPI call, where the error handler lets it return. */
axf_status from_mpi(int code);

/* Fails, on this rank alone, unless MPI is running and `ranks` is one group of processes. */
axf_status check_ranks(MPI_Comm ranks, int *rank, int *size);

axf_status check_root(int root, int size);

#endif
