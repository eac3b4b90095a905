/* What the files of mpi_ranks share. */
#ifndef AXFOLD_TESTS_MPI_RANKS_H
#define AXFOLD_TESTS_MPI_RANKS_H

#include <axfold/mpi.h>

#include <stdbool.h>

extern int rank, size, checks;

/* Ends every rank unless it holds. */
void expect(bool holds, const char *what, int number);

bool same_bits(const axf_tensor *a, const axf_tensor *b);

void check_grids(void);

#endif
