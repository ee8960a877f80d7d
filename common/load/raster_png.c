// libpng's simplified reader would apply gamma, which bends heights, so this uses the full one.
#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "load/raster.h"
#include "load/text_file.h"

enum { SIGNATURE_SIZE = 8, PIXEL_SIZE = 8 }; // Red, green, blue and alpha, of 16 bits each.

typedef struct {
    const char *name;
    failure_t *failure;
    reader_t file;
    uint16_t clear;
    uint8_t *pixels;
    raster_t raster;
} decoding_t;

bool raster_is_png(bytes_t file)
{
    return file.size >= SIGNATURE_SIZE && png_sig_cmp(file.data, 0, SIGNATURE_SIZE) == 0;
}

static void on_error(png_structp png, png_const_charp message)
{
    decoding_t *decoding = png_get_error_ptr(png);
    failure_at(decoding->failure, decoding->name, 0, "cannot read this as a PNG: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

static void on_read(png_structp png, png_bytep to, size_t size)
{
    decoding_t *decoding = png_get_io_ptr(png);
    bytes_t bytes = reader_take(&decoding->file, size);
    if (decoding->file.failed) png_error(png, "the file is cut short");
    if (bytes.size) memcpy(to, bytes.data, bytes.size);
}

static uint16_t brightness(const uint8_t *pixel, uint16_t clear)
{
    uint64_t channels[4];
    for (size_t i = 0; i < 4; i++) channels[i] = (uint64_t)pixel[2 * i] << 8 | pixel[2 * i + 1];
    uint64_t grey = (299 * channels[0] + 587 * channels[1] + 114 * channels[2]) / 1000;
    return (uint16_t)((grey * channels[3] + clear * (RASTER_WHITE - channels[3])) / RASTER_WHITE);
}

static void read_image(png_structp png, png_infop info, decoding_t *decoding)
{
    png_set_read_fn(png, decoding, on_read);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(png, info);
    size_t columns = png_get_image_width(png, info);
    size_t rows = png_get_image_height(png, info);
    if (columns > RASTER_SIDE_MAX || rows > RASTER_SIDE_MAX)
        png_error(png, "it has more than 4097 pixels a side; scale it down");

    png_set_expand_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, RASTER_WHITE, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if (png_get_rowbytes(png, info) != columns * PIXEL_SIZE)
        png_error(png, "its format is unknown");

    // Only an interlaced image comes back to rows that it has begun.
    size_t rows_held = passes > 1 ? rows : 1;
    decoding->pixels = memory_new(rows_held * columns, PIXEL_SIZE);
    uint16_t *samples = memory_new(rows * columns, sizeof *samples);
    decoding->raster = (raster_t){(uint32_t)columns, (uint32_t)rows, samples};
    for (int pass = 1; pass <= passes; pass++) {
        for (size_t row = 0; row < rows; row++) {
            uint8_t *pixels = decoding->pixels + row % rows_held * columns * PIXEL_SIZE;
            png_read_row(png, pixels, NULL);
            for (size_t i = 0; i < columns && pass == passes; i++)
                samples[(rows - 1 - row) * columns + i] =
                    brightness(pixels + i * PIXEL_SIZE, decoding->clear);
        }
    }
}

static bool try_reading(png_structp png, png_infop info, decoding_t *decoding)
{
    if (setjmp(png_jmpbuf(png))) return false;
    read_image(png, info, decoding);
    return true;
}

bool raster_from_png(const char *name, bytes_t file, uint16_t clear, raster_t *raster,
                     failure_t *failure)
{
    decoding_t decoding = {
        .name = name, .failure = failure, .file = {.rest = file}, .clear = clear};
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, &decoding, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    if (!info) abort();

    bool good = try_reading(png, info, &decoding);
    png_destroy_read_struct(&png, &info, NULL);
    free(decoding.pixels);
    if (good)
        *raster = decoding.raster;
    else
        free(decoding.raster.samples);
    return good;
}
