// Clips each triangle to each row of cells that it crosses, and that piece to each cell.
#include <math.h>

#include "load/mesh.h"

enum { X, Y, Z, AXES };
enum {
    POLYGON_CORNERS_MAX = 16,
    CLIPS_MAX = 1 << 26,
    // Heights are rounded to this, so that neighbouring cells can share a column. It is also the
    // thickness of a level face.
    HEIGHT_UNIT_MM = 10,
};

// Levels are built on a grid, so faces often lie exactly between two cells. Each is moved a little
// into its solid, and cells are taken as a little smaller, so that walls come out no thicker.
static const double face_inset_mm = 0.37;
static const double cell_inset_mm = 0.01;

// x and z are from the map's lowest corner.
typedef struct {
    double corners[POLYGON_CORNERS_MAX][AXES];
    int count;
} polygon_t;

typedef struct {
    double low, high;
} extent_t;

typedef struct {
    map_builder_t *builder;
    double cell_mm, size_mm[AXES];
    size_t clips, spans;
} canvas_t;

// Keeps the part where `side` * (coordinate - edge) is not negative.
static polygon_t cut(const polygon_t *polygon, int axis, double edge, double side)
{
    polygon_t kept = {0};
    for (int i = 0; i < polygon->count && kept.count + 2 <= POLYGON_CORNERS_MAX; i++) {
        const double *a = polygon->corners[i];
        const double *b = polygon->corners[(i + 1) % polygon->count];
        double depth_a = side * (a[axis] - edge);
        double depth_b = side * (b[axis] - edge);
        if (depth_a >= 0) {
            for (int k = 0; k < AXES; k++) kept.corners[kept.count][k] = a[k];
            kept.count++;
        }
        if ((depth_a >= 0) != (depth_b >= 0)) {
            double share = depth_a / (depth_a - depth_b);
            for (int k = 0; k < AXES; k++)
                kept.corners[kept.count][k] = a[k] + (b[k] - a[k]) * share;
            kept.count++;
        }
    }
    return kept;
}

static polygon_t clip_to_cell(canvas_t *canvas, const polygon_t *polygon, int axis, int32_t cell)
{
    canvas->clips++;
    polygon_t above = cut(polygon, axis, cell * canvas->cell_mm + cell_inset_mm, 1);
    return cut(&above, axis, (cell + 1) * canvas->cell_mm - cell_inset_mm, -1);
}

static extent_t extent_of(const polygon_t *polygon, int axis)
{
    extent_t extent = {polygon->corners[0][axis], polygon->corners[0][axis]};
    for (int i = 1; i < polygon->count; i++)
        extent = (extent_t){fmin(extent.low, polygon->corners[i][axis]),
                            fmax(extent.high, polygon->corners[i][axis])};
    return extent;
}

static void cells_of(const canvas_t *canvas, const polygon_t *polygon, int axis, int32_t *first,
                     int32_t *last)
{
    extent_t extent = extent_of(polygon, axis);
    *first = (int32_t)floor(fmax(extent.low, 0) / canvas->cell_mm);
    *last = (int32_t)floor(fmin(extent.high, canvas->size_mm[axis] - 1) / canvas->cell_mm);
}

static bool draw_row(canvas_t *canvas, const polygon_t *row, int32_t z)
{
    int32_t x, last;
    for (cells_of(canvas, row, X, &x, &last); x <= last && canvas->clips <= CLIPS_MAX; x++) {
        polygon_t piece = clip_to_cell(canvas, row, X, x);
        if (piece.count == 0) continue;

        extent_t y = extent_of(&piece, Y);
        span_t span = {(int32_t)lround(y.low / HEIGHT_UNIT_MM) * HEIGHT_UNIT_MM,
                       (int32_t)lround(y.high / HEIGHT_UNIT_MM) * HEIGHT_UNIT_MM};
        if (span.bottom_mm == span.top_mm) span.bottom_mm -= HEIGHT_UNIT_MM;
        canvas->spans++;
        if (!map_builder_add_span(canvas->builder, x, z, span)) return false;
    }
    return true;
}

static bool draw_triangle(canvas_t *canvas, const polygon_t *triangle)
{
    int32_t z, last;
    for (cells_of(canvas, triangle, Z, &z, &last); z <= last && canvas->clips <= CLIPS_MAX; z++) {
        polygon_t row = clip_to_cell(canvas, triangle, Z, z);
        if (row.count && !draw_row(canvas, &row, z)) return false;
    }
    return canvas->clips <= CLIPS_MAX;
}

// Empty if the triangle has no area.
static polygon_t place_triangle(const mesh_t *mesh, triangle_t triangle, rect_t bounds)
{
    direction_t out =
        mesh_normal(mesh, triangle.corners[0], triangle.corners[1], triangle.corners[2]);
    double length = sqrt(out.x * out.x + out.y * out.y + out.z * out.z);
    polygon_t polygon = {.count = length > 0 ? 3 : 0};
    for (int i = 0; i < polygon.count; i++) {
        vec3_t vertex = mesh->vertices_mm.items[triangle.corners[i]];
        polygon.corners[i][X] = vertex.x - bounds.min_x - out.x / length * face_inset_mm;
        polygon.corners[i][Y] = vertex.y;
        polygon.corners[i][Z] = vertex.z - bounds.min_z - out.z / length * face_inset_mm;
    }
    return polygon;
}

bool mesh_rasterise(const mesh_t *mesh, map_builder_t *builder, rect_t bounds, int32_t cell_mm,
                    failure_t *failure)
{
    canvas_t canvas = {.builder = builder,
                       .cell_mm = cell_mm,
                       .size_mm = {bounds.max_x - bounds.min_x, 0, bounds.max_z - bounds.min_z}};
    for (size_t i = 0; i < mesh->triangles.count; i++) {
        polygon_t triangle = place_triangle(mesh, mesh->triangles.items[i], bounds);
        // If it is the builder that gave up, it says why when it is finished.
        if (triangle.count && !draw_triangle(&canvas, &triangle)) break;
    }
    if (canvas.clips > CLIPS_MAX)
        return failure_set(failure, "the mesh covers too many cells; raise the map's cell_size");
    return canvas.spans > 0 ||
           failure_set(failure, "none of the mesh is on the map; check the map's origin and size, "
                                "and the mesh's scale, offset and mirror_x");
}
