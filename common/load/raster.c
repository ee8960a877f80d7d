#include "load/raster.h"

#include "base/fixed.h"
#include "base/memory.h"
#include "load/text_file.h"

bool raster_from_raw(const char *name, bytes_t file, bool big_endian, raster_t *raster,
                     failure_t *failure)
{
    // Twice a square is never a square, so the size tells the depth.
    size_t side = fixed_isqrt(file.size);
    bool wide = side * side != file.size;
    if (wide) side = fixed_isqrt(file.size / 2);
    if (side * side * (wide ? 2 : 1) != file.size || side < 2 || side > RASTER_SIDE_MAX)
        return failure_at(failure, name, 0,
                          "this is no PNG, and its %zu bytes are no RAW square of "
                          "8-bit or 16-bit samples with 2 to %d a side",
                          file.size, RASTER_SIDE_MAX);

    *raster = (raster_t){(uint32_t)side, (uint32_t)side, memory_new(side * side, sizeof(uint16_t))};
    for (size_t i = 0; i < side * side; i++) {
        uint8_t high = file.data[wide ? 2 * i + !big_endian : i];
        uint8_t low = file.data[wide ? 2 * i + big_endian : i];
        raster->samples[i] = (uint16_t)(high << 8 | low);
    }
    return true;
}

void raster_flip(raster_t *raster)
{
    for (size_t row = 0; row < raster->rows / 2; row++) {
        uint16_t *a = raster->samples + row * raster->columns;
        uint16_t *b = raster->samples + (raster->rows - 1 - row) * raster->columns;
        for (size_t i = 0; i < raster->columns; i++) {
            uint16_t kept = a[i];
            a[i] = b[i];
            b[i] = kept;
        }
    }
}
