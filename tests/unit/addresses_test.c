// Networks, and the PROXY headers that name a client's address.
#include "base/memory.h"
#include "gateway/core/proxy.h"
#include "tests/unit/test.h"

#define BYTES(literal) ((bytes_t){(const uint8_t *)(literal), sizeof(literal) - 1})
#define V2 "\r\n\r\n\0\r\nQUIT\n"

static bool covers(const char *network, const char *text)
{
    networks_t networks = {0};
    failure_t failure;
    ip_t address;
    assert_true(networks_add(&networks, network, &failure));
    assert_true(ip_parse(text, &address));
    return networks_contain(&networks, address);
}

static void a_network_covers_its_prefix_and_no_more(void **state)
{
    (void)state;
    assert_true(covers("172.16.0.0/12", "172.31.255.255"));
    assert_false(covers("172.16.0.0/12", "172.32.0.0"));
    assert_true(covers("192.0.2.1", "::ffff:192.0.2.1"));
    assert_false(covers("192.0.2.1", "192.0.2.2"));
    assert_true(covers("0.0.0.0/0", "203.0.113.9"));
    assert_false(covers("0.0.0.0/0", "2001:db8::1"));
    assert_true(covers("fc00::/7", "fd12::1"));
    assert_false(covers("fc00::/7", "fe80::1"));
}

static void a_mistyped_network_is_refused(void **state)
{
    (void)state;
    const char *texts[] = {"",       "10.0.0/8",   "10.0.0.0/33", "10.0.0.0/", "10.0.0.0/-0",
                           "::/129", "10.0.0.0/8x"};
    networks_t networks = {0};
    failure_t failure;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_false(networks_add(&networks, texts[i], &failure));
    assert_int_equal(networks.count, 0);
}

// `bytes` is a header and then one byte of the client's.
static void assert_header(bytes_t bytes, const char *source)
{
    proxy_header_t header;
    for (size_t size = 0; size < bytes.size - 1; size++)
        assert_int_equal(proxy_parse((bytes_t){bytes.data, size}, &header), PROXY_INCOMPLETE);
    assert_int_equal(proxy_parse(bytes, &header), PROXY_READY);
    assert_int_equal(header.size, bytes.size - 1);
    assert_int_equal(header.has_source, source != NULL);
    char text[IP_TEXT_SIZE];
    ip_format(header.source, text);
    if (source) assert_string_equal(text, source);
}

static void a_proxy_header_of_either_version_names_the_client(void **state)
{
    (void)state;
    assert_header(BYTES("PROXY TCP4 192.0.2.1 192.0.2.2 56324 7777\r\n!"), "192.0.2.1");
    assert_header(BYTES("PROXY TCP6 2001:db8::1 2001:db8::2 1 2\r\n!"), "2001:db8::1");
    assert_header(BYTES("PROXY UNKNOWN\r\n!"), NULL);
    assert_header(BYTES(V2 "\x21\x11\0\x0c\xc0\0\2\1"
                           "dest1234!"),
                  "192.0.2.1");
    assert_header(BYTES(V2 "\x21\x11\0\x10\xc0\0\2\1"
                           "dest1234\4\0\1x!"),
                  "192.0.2.1");
    assert_header(BYTES(V2 "\x21\x21\0\x24\x20\1\x0d\xb8\0\0\0\0\0\0\0\0\0\0\0\1"
                           "sixteen bytes...1234!"),
                  "2001:db8::1");
    assert_header(BYTES(V2 "\x20\0\0\0!"), NULL);
}

static void anything_else_is_no_proxy_header(void **state)
{
    (void)state;
    const bytes_t cases[] = {
        BYTES("GET / HTTP/1.1\r\n"),
        BYTES("PROXY \r\n"),
        BYTES("PROXY TCP4 192.0.2.1\r\n"),
        BYTES("PROXY TCP4 nowhere 192.0.2.2 1 2\r\n"),
        BYTES("PROXY UDP4 192.0.2.1 192.0.2.2 1 2\r\n"),
        BYTES("PROXY TCP4 192.0.2.1 192.0.2.2 1 2 3\r\n"),
        BYTES(V2 "\x31\x11\0\0"),
        BYTES(V2 "\x21\x11\0\4four"),
        BYTES(V2 "\x21\x11\xff\xff"),
    };
    proxy_header_t header;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(proxy_parse(cases[i], &header), PROXY_MALFORMED);
    const uint8_t endless[200] = "PROXY TCP4 ";
    assert_int_equal(proxy_parse((bytes_t){endless, sizeof endless}, &header), PROXY_MALFORMED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_network_covers_its_prefix_and_no_more),
        cmocka_unit_test(a_mistyped_network_is_refused),
        cmocka_unit_test(a_proxy_header_of_either_version_names_the_client),
        cmocka_unit_test(anything_else_is_no_proxy_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
