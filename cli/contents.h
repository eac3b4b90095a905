/* `axfold list`: what a safetensors or .npz file holds. */
#ifndef AXFOLD_CLI_CONTENTS_H
#define AXFOLD_CLI_CONTENTS_H

#include <stdbool.h>

/* Returns the exit status. */
int list_contents(const char *word, bool as_json);

#endif
