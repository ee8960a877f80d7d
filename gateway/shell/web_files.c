#include "gateway/shell/web_files.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <uv.h>

#include "base/memory.h"

static const char *const TYPES[][2] = {
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".mjs", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".txt", "text/plain; charset=utf-8"},
    {".wasm", "application/wasm"},
    {".json", "application/json"},
    {".svg", "image/svg+xml"},
    {".png", "image/png"},
    {".jpg", "image/jpeg"},
    {".jpeg", "image/jpeg"},
    {".webp", "image/webp"},
    {".ico", "image/x-icon"},
    {".woff2", "font/woff2"},
};

static bool is_kind(const char *path, mode_t kind)
{
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == kind;
}

static char *real_folder(const char *path)
{
    return is_kind(path, S_IFDIR) ? realpath(path, NULL) : NULL;
}

char *web_root_find(const char *setting, failure_t *failure)
{
    if (setting) {
        char *root = real_folder(setting);
        if (!root) failure_set(failure, "--web-root %s is not a folder", setting);
        return root;
    }
    char program[PATH_MAX];
    size_t size = sizeof program;
    char *slash = uv_exepath(program, &size) == 0 ? strrchr(program, '/') : NULL;
    const char *const places[] = {"../web", "../share/roam/web"};
    for (size_t i = 0; slash && i < COUNT_OF(places); i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%s", (int)(slash - program), program, places[i]);
        char *root = real_folder(path);
        if (root) return root;
    }
    return memory_copy_text("");
}

static const char *type_of(const char *path)
{
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < COUNT_OF(TYPES); i++)
        if (strcasecmp(ending, TYPES[i][0]) == 0) return TYPES[i][1];
    return "application/octet-stream";
}

// Only plain files that really lie under the root: no link leads out, and nothing hidden is shown.
static bool find_file(const char *root, const char *path, char file[PATH_MAX])
{
    if (!*root || path[0] != '/' || strstr(path, "/.")) return false;
    char wanted[PATH_MAX];
    int size = snprintf(wanted, sizeof wanted, "%s%s%s", root, path,
                        path[strlen(path) - 1] == '/' ? "index.html" : "");
    if (size < 0 || (size_t)size >= sizeof wanted || !realpath(wanted, file)) return false;
    size_t root_size = strlen(root);
    return strncmp(file, root, root_size) == 0 && file[root_size] == '/' && is_kind(file, S_IFREG);
}

// Written out here because lws_return_http_status() answers with a page of its own.
static int answer_with(struct lws *wsi, unsigned status, const char *type, const char *text)
{
    enum { HEAD_SIZE_MAX = 512 };
    size_t size = strlen(text);
    uint8_t *answer = memory_new(LWS_PRE + HEAD_SIZE_MAX + size, 1);
    uint8_t *start = answer + LWS_PRE, *at = start, *end = start + HEAD_SIZE_MAX;
    bool failed = lws_add_http_common_headers(wsi, status, type, size, &at, end) ||
                  lws_finalize_http_header(wsi, &at, end);
    if (!failed) {
        if (lws_hdr_total_length(wsi, WSI_TOKEN_HEAD_URI)) size = 0;
        memcpy(at, text, size); // NOLINT(bugprone-not-null-terminated-result): a body has no NUL.
        failed = lws_write(wsi, start, (size_t)(at - start) + size, LWS_WRITE_HTTP_HEADERS) < 0;
    }
    free(answer);
    return failed || lws_http_transaction_completed(wsi) ? -1 : 0;
}

int web_answer(struct lws *wsi, unsigned status, const char *text)
{
    return answer_with(wsi, status, type_of(".txt"), text);
}

int web_files_serve(struct lws *wsi, const char *root, web_regions_t *regions, const char *path)
{
    static const char headers[] = "cache-control: no-cache\r\nx-content-type-options: nosniff\r\n";
    if (!lws_hdr_total_length(wsi, WSI_TOKEN_GET_URI) &&
        !lws_hdr_total_length(wsi, WSI_TOKEN_HEAD_URI)) {
        web_answer(wsi, HTTP_STATUS_METHOD_NOT_ALLOWED, "Only GET and HEAD are served here.\n");
        return -1;
    }
    if (regions && strcmp(path, "/regions.json") == 0) {
        const char *text = web_regions_text(regions);
        return text ? answer_with(wsi, HTTP_STATUS_OK, type_of(path), text) : -1;
    }
    char file[PATH_MAX];
    if (!find_file(root, path, file))
        return web_answer(wsi, HTTP_STATUS_NOT_FOUND,
                          *root ? "There is no such file.\n"
                                : "This Roam gateway takes WebSocket clients, but has no pages: "
                                  "build the play page, or give --web-root.\n");
    int result = lws_serve_http_file(wsi, file, type_of(file), headers, sizeof headers - 1);
    return result < 0 || (result > 0 && lws_http_transaction_completed(wsi)) ? -1 : 0;
}
