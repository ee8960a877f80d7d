// A Moving AI .map file.
#include <stdlib.h>

#include "load/raster.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    raster_t raster;
    failure_t failure;
    if (!raster_from_grid("fuzz.map", (bytes_t){data, size}, &raster, &failure)) return 0;
    if ((size_t)raster.columns * raster.rows > size) abort();
    free(raster.samples);
    return 0;
}
