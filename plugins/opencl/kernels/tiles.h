/* Products in fused order that are worth doing as matrices. */
#ifndef OPENCL_TILES_H
#define OPENCL_TILES_H

#include "host/launch.h"

/* Makes a launch of products one of tiles.cl, with its grid, and returns true; or changes nothing. */
bool choose_tiles(launch *self);

#endif
