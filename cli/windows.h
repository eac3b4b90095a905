/* Rolling statistics of a file, a box at a time. Each box is read with the neighbours that its windows reach. */
#ifndef AXFOLD_CLI_WINDOWS_H
#define AXFOLD_CLI_WINDOWS_H

#include "arguments.h"

/* The inputs of the row. */
enum { ROLLING_WINDOW = 1, ROLLING_CENTER = 3, ROLLING_HALO = 5 };

static inline bool has_windows(const operation *command) {
    return command->row->family == AXF_FAMILY_WINDOW;
}

/* The library must have accepted the request's axis. */
static inline int window_axis(const command_request *request, int rank) {
    return request->given[OPTION_AXIS] ? (int)((request->axes.items[0] + rank) % rank) : 0;
}

/* The places that a window has before its own, and after it. A window under 1 has none, and the library refuses it. */
static inline void window_reach(const command_request *request, int64_t reach[2]) {
    const int64_t width = request->inputs[ROLLING_WINDOW].value.integer, others = width > 0 ? width - 1 : 0;
    reach[1] = request->inputs[ROLLING_CENTER].value.choice ? others / 2 : 0;
    reach[0] = others - reach[1];
}

#endif
