// The `maps` section: each map's name, bounds and regions.
#include "load/loader.h"

static bool read_pair(const document_t *document, const entry_t *entry, range_t range, int32_t *x,
                      int32_t *z)
{
    if (!entry) return true;
    if (entry->kind != ENTRY_LIST || entry->count != 2)
        return document_fail(document, entry, "%s needs two numbers in brackets: [x, z]",
                             entry->key);
    return read_number(document, &entry->items[0], range, x) &&
           read_number(document, &entry->items[1], range, z);
}

static bool read_bounds(const document_t *document, const entry_t *map, rect_t *bounds)
{
    int32_t size_x = 0;
    int32_t size_z = 0;
    const entry_t *size = entry_get(map, "size");
    if (!read_pair(document, size, (range_t){1000, 2000000000, 1000}, &size_x, &size_z) ||
        !read_pair(document, entry_get(map, "origin"), RANGE_COORDINATE, &bounds->min_x,
                   &bounds->min_z))
        return false;
    if ((int64_t)bounds->min_x + size_x > MAP_COORDINATE_MAX_MM ||
        (int64_t)bounds->min_z + size_z > MAP_COORDINATE_MAX_MM)
        return document_fail(document, size,
                             "the map reaches more than %d m from zero; make it "
                             "smaller, or lower its origin",
                             MAP_COORDINATE_MAX_MM / 1000);
    bounds->max_x = bounds->min_x + size_x;
    bounds->max_z = bounds->min_z + size_z;
    return true;
}

static bool load_map(const loader_t *loader, const entry_t *map)
{
    const document_t *document = loader->document;
    const entry_t *region_size = entry_get(map, "region_size");
    const char *name = "";
    rect_t bounds = {0};
    int32_t region_size_mm = WORLD_REGION_SIZE_DEFAULT_MM;
    if (!read_table(document, map,
                    WORDS("name", "size", "origin", "region_size", "cell_size", "ground", "terrain",
                          "walls", "boxes", "meshes", "spawns", "portals", "zones")) ||
        !read_required(document, map, WORDS("name", "size")) ||
        !read_name(document, entry_get(map, "name"), &name) ||
        !read_bounds(document, map, &bounds) ||
        !read_number(document, region_size, (range_t){1, 2000000000, 1000}, &region_size_mm))
        return false;
    if (world_find_map(loader->world, name) >= 0)
        return document_fail(document, entry_get(map, "name"), "another map is named \"%s\"", name);

    map_t *geometry = load_geometry(loader, map, bounds);
    if (!geometry) return false;
    uint32_t index = world_add_map(loader->world, name, geometry, region_size_mm);
    failure_t cause;
    return (world_check_map(loader->world, index, &cause) &&
            rules_check(&loader->world->rules, &cause)) ||
           document_fail(document, region_size ? region_size : map, "%s", cause.text);
}

bool load_maps(const loader_t *loader, const entry_t *section)
{
    if (!read_list(loader->document, section, RULES_MAPS_MAX)) return false;
    for (size_t i = 0; i < entry_count(section); i++)
        if (!load_map(loader, &section->items[i])) return false;
    return load_places(loader, section);
}
