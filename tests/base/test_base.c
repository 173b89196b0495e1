/* Parsing, text, and files that must survive a crash. */
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/sealed.h"
#include "io/display.h"
#include "io/text.h"
#include "support/support.h"

static void test_numbers(void)
{
    uint64_t value = 0;
    g_assert_true(qn_parse_uint("n", "010", 1, 99, &value, NULL));
    g_assert_cmpuint(value, ==, 10);
    static const char *const bad[] = {
        "", "0", "100", "-1", "+5", "5 ", "1e1", "0x9", "18446744073709551621"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(qn_parse_uint("n", bad[i], 1, 99, &value, NULL));

    double real = 0;
    g_assert_true(qn_parse_number("x", "1.25", 0, 2, &real, NULL));
    g_assert_cmpfloat(real, ==, 1.25);
    g_assert_true(qn_parse_number("x", "5e-1", 0, 2, &real, NULL));
    g_assert_cmpfloat(real, ==, 0.5);
    g_assert_true(qn_parse_percent("x", "50 %", 1, &real, NULL));
    g_assert_cmpfloat(real, ==, 50);
    static const char *const unreal[] = {"", ".", "nan", "inf", "1,5", "0x1", "-1", "1.2.3", "3"};
    for (size_t i = 0; i < G_N_ELEMENTS(unreal); i++)
        g_assert_false(qn_parse_number("x", unreal[i], 0, 2, &real, NULL));
}

static void test_sizes(void)
{
    static const struct {
        const char *text;
        uint64_t bytes; /* 0 if it is refused. */
    } cases[] = {
        {"512M", 512 << 20},
        {"1.5 GiB", 1536 << 20},
        {"80gb", UINT64_C(80) << 30},
        {"7k", 7168},
        {"100B", 100},
        {"4096", 0},
        {"0G", 0},
        {"G", 0},
        {"-1G", 0},
        {"1,5G", 0},
        {"2Gx", 0},
        {"1BB", 0},
        {"99999999T", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint64_t bytes = 0;
        g_assert_cmpint(qn_parse_size("s", cases[i].text, &bytes, NULL), ==, cases[i].bytes != 0);
        g_assert_cmpuint(bytes, ==, cases[i].bytes);
    }
    g_assert_cmpstr(qn_format_size(1536).text, ==, "1.50 KiB");
    g_assert_cmpstr(qn_format_size(UINT64_C(8) << 30).text, ==, "8 GiB");
    g_assert_cmpstr(qn_format_duration(171.4e-6).text, ==, "171 us");
    g_assert_cmpstr(qn_format_duration(3 * 3600 + 7 * 60).text, ==, "3h 07m");
    g_assert_cmpstr(qn_format_duration(50 * 3600).text, ==, "2d 02h");
}

static void test_faults(void)
{
    QnFaults faults = {0};
    g_assert_true(qn_faults_parse(&faults, "write:2, corrupt:7,device:always", NULL));
    for (int n = 1; n <= 3; n++) {
        g_assert_cmpint(qn_faults_count(&faults, QN_FAULT_WRITE), ==, n == 2);
        g_assert_true(qn_faults_count(&faults, QN_FAULT_DEVICE));
        g_assert_cmpint(qn_faults_reached(&faults, QN_FAULT_CORRUPT, 5 + n), ==, n == 2);
        g_assert_false(qn_faults_reached(&faults, QN_FAULT_STALL, 5 + n));
    }
    g_assert_false(qn_faults_reached(&faults, QN_FAULT_STALL, UINT64_MAX));
    g_assert_false(qn_faults_parse(&faults, "write:0", NULL));
    g_assert_false(qn_faults_parse(&faults, "melt:1", NULL));
}

static void test_text_encodings(void)
{
#define BYTES(text) text, sizeof(text) - 1
    static const struct {
        const char *file;
        size_t size;
        const char *rest; /* Without its first line. */
        size_t rest_size;
    } cases[] = {
        {BYTES("a\nb\n"), BYTES("b\n")},
        {BYTES("\xEF\xBB\xBF a\t\r\nb"), BYTES("\xEF\xBB\xBF"
                                               "b")},
        {BYTES("a\xC2\xA0\r\xEF\xBB\xBF"
               "b\x1A"),
         BYTES("\xEF\xBB\xBF"
               "b\x1A")},
        {BYTES("\xFF\xFE"
               "a\0\r\0\n\0b\0"),
         BYTES("\xFF\xFE"
               "b\0")},
        {BYTES("\xFE\xFF\0a\0\n\0b\0\n"), BYTES("\xFE\xFF\0b\0\n")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GBytes) file = g_bytes_new(cases[i].file, cases[i].size);
        g_autoptr(QnText) text = qn_text_new(file, "f", NULL);
        g_assert_cmpuint(qn_text_lines(text), ==, 2);
        g_assert_cmpstr(qn_text_line(text, 0), ==, "a");
        g_assert_cmpstr(qn_text_line(text, 1), ==, "b");
        g_auto(QnEdit) edit = qn_text_edit_line(text, 0, NULL, "#");
        g_autoptr(GBytes) want = g_bytes_new(cases[i].rest, cases[i].rest_size);
        g_assert_true(g_bytes_equal(edit.compact, want));
        g_assert_cmpuint(g_bytes_get_size(edit.same_size), ==, cases[i].size);
        g_autoptr(QnText) marked = qn_text_new(edit.same_size, "f", NULL);
        g_assert_cmpstr(qn_text_line(marked, 0), ==, "#");
        g_assert_cmpstr(qn_text_line(marked, 1), ==, "b");
    }
    g_autofree char *safe = qn_text_printable("a\033[2J\n\xFF");
    g_assert_cmpstr(safe, ==, "a?[2J?\xEF\xBF\xBD");
}

/* In UTF-8, the characters before and in the edited line have other sizes than in the file. */
static void test_utf16_is_edited_in_place(void)
{
    static const char file[] = "\xFE\xFF\xD8\x3D\xDE\0\0\n\0x\x20\xAC\0y\0\r\0\n\0\xE9";
    static const char same_size[] = "\xFE\xFF\xD8\x3D\xDE\0\0\n\x20\xAC\0 \0 \0\r\0\n\0\xE9";
    static const char compact[] = "\xFE\xFF\xD8\x3D\xDE\0\0\n\x20\xAC\0\r\0\n\0\xE9";
    g_autoptr(GBytes) bytes = g_bytes_new(BYTES(file));
    g_autoptr(QnText) text = qn_text_new(bytes, "f", NULL);
    g_assert_cmpstr(qn_text_line(text, 1), ==, "x\u20ACy");
    g_auto(QnEdit) edit = qn_text_edit_line(text, 1, "\u20AC", "#");
    g_autoptr(GBytes) want_same_size = g_bytes_new(BYTES(same_size));
    g_autoptr(GBytes) want_compact = g_bytes_new(BYTES(compact));
    g_assert_true(g_bytes_equal(edit.same_size, want_same_size));
    g_assert_true(g_bytes_equal(edit.compact, want_compact));

    g_autoptr(GBytes) broken = g_bytes_new(BYTES("\xFE\xFF\0a\0\r\0\n\0\n\xDE\0\0\n"));
    g_autoptr(GError) error = NULL;
    g_assert_null(qn_text_new(broken, "f", &error));
    assert_contains(error->message, "f:3: this is not valid UTF-16BE");
}

static void test_text_for_people(void)
{
    g_autofree char *turned = qn_text_printable("a\u202Eb\u202C\xC2\x9B\u00E9");
    g_assert_cmpstr(turned, ==, "a?b??\u00E9");
    static const char *const cut[] = {"", ".", "..", "...", "\u00E9...", "\u00E9bcde"};
    for (size_t i = 0; i < G_N_ELEMENTS(cut); i++) {
        g_autofree char *text = qn_text_shorten("\u00E9bcde", i);
        g_assert_cmpstr(text, ==, cut[i]);
    }
}

static void test_json_keeps_every_key(void)
{
    g_autoptr(json_t) shared = json_integer(7);
    g_autoptr(json_t) object = qn_json_pack(
        "{ss ss? ss* s[i I f f b] s{so sO so* sO?}}", "name", "caf\xE9\x7F\xC2\x9B\033\u00A0",
        "null", NULL, "absent", NULL, "list", -1, (json_int_t)1 << 40, 0.5, (double)NAN, TRUE,
        "inner", "taken", qn_json_text("\xFF"), "borrowed", shared, "absent", NULL, "null", NULL);
    g_autofree char *line = qn_json_line(object);
    g_assert_cmpstr(line, ==,
                    "{\"name\": \"caf\uFFFD\\u007F\\u009B\\u001B\u00A0\", \"null\": null, "
                    "\"list\": [-1, 1099511627776, 0.5, null, true], "
                    "\"inner\": {\"taken\": \"\uFFFD\", \"borrowed\": 7, \"null\": null}}");
    g_assert_null(qn_json_pack("{ss sO}", "needed", NULL, "borrowed", shared));
    g_assert_cmpuint(shared->refcount, ==, 2);
}

/* It is sparse, and no test machine has the memory to read it. */
static void test_huge_file_is_not_read(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *path = g_build_filename(dir, "f", NULL);
    write_file(dir, "f", "", -1);
    g_assert_no_errno(truncate(path, (off_t)1 << 40));
    g_autoptr(GError) error = NULL;
    g_assert_null(qn_file_read(path, 1 << 20, &error));
    assert_contains(error->message, "1 TiB is too large for such a file, whose limit is 1 MiB");
    g_clear_error(&error);
    g_assert_false(qn_unseal_file(&(QnSealFormat){"thing", 1}, path, &(QnSealed){0}, &error));
    assert_error_code(error, QN_ERROR_DAMAGED);
    g_clear_error(&error);
    g_assert_false(qn_file_append_once(&(QnRuntime){0}, path, "new", &(QnFileMark){0}, &error));
    assert_contains(error->message, "at most 1 GiB");
}

static void assert_unseal_fails(const QnSealFormat *format, const char *data, size_t size,
                                QnErrorCode code)
{
    g_autoptr(GBytes) file = g_bytes_new(data, size);
    g_auto(QnSealed) sealed = {0};
    g_autoptr(GError) error = NULL;
    g_assert_false(qn_unseal(format, file, &sealed, &error));
    assert_error_code(error, code);
}

static void test_sealed(void)
{
    const QnSealFormat format = {"thing", 2};
    g_autoptr(json_t) header = qn_json_pack("{si}", "n", 1);
    g_autoptr(GBytes) body = g_bytes_new("a\n\0b", 4);
    g_autoptr(GBytes) file = qn_seal(&format, header, (GBytes *[]){NULL, body}, 2);
    g_auto(QnSealed) sealed = {0};
    g_assert_true(qn_unseal(&format, file, &sealed, NULL));
    g_assert_true(json_equal(sealed.header, header) && g_bytes_equal(sealed.body, body));
    g_assert_cmphex(qn_crc32("123456789", 9), ==, 0xCBF43926);

    const size_t size = g_bytes_get_size(file);
    g_autofree char *data = g_memdup2(g_bytes_get_data(file, NULL), size);
    assert_unseal_fails(&(QnSealFormat){"thing", 1}, data, size, QN_ERROR_UNSUPPORTED);
    assert_unseal_fails(&(QnSealFormat){"other", 2}, data, size, QN_ERROR_DAMAGED);
    for (size_t bit = 0; bit < 8 * size; bit++) {
        assert_unseal_fails(&format, data, bit / 8, QN_ERROR_DAMAGED);
        data[bit / 8] = (char)(data[bit / 8] ^ 1 << bit % 8);
        assert_unseal_fails(&format, data, size, QN_ERROR_DAMAGED);
        data[bit / 8] = (char)(data[bit / 8] ^ 1 << bit % 8);
    }
}

static void assert_file_is_damaged(const QnSealFormat *format, const char *path, const char *why)
{
    g_autoptr(GError) error = NULL;
    g_assert_false(qn_unseal_file(format, path, &(QnSealed){0}, &error));
    assert_error_code(error, QN_ERROR_DAMAGED);
    assert_contains(error->message, why);
}

/* A file of another kind, or above the limit, is refused unread: these are too large to read. */
static void test_large_sealed_file(void)
{
    static const char start[] = "quern thing 1\n{}\n";
    const QnSealFormat format = {"thing", 1};
    const size_t size = (20 << 20) + 3;
    g_autofree char *data = g_malloc0(size);
    memcpy(data, start, sizeof start);
    data[size / 2] = 'x';
    const uint32_t crc = GUINT32_TO_LE(qn_crc32(data, size));
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *path = g_build_filename(dir, "f", NULL);
    write_file(dir, "f", start, -1);
    g_auto(QnFd) fd = open(path, O_WRONLY | O_CLOEXEC);
    g_assert_cmpint(pwrite(fd, &crc, sizeof crc, (off_t)size), ==, sizeof crc);
    assert_file_is_damaged(&format, path, "its checksum is wrong");
    g_assert_cmpint(pwrite(fd, "x", 1, (off_t)(size / 2)), ==, 1);
    g_auto(QnSealed) sealed = {0};
    g_assert_true(qn_unseal_file(&format, path, &sealed, NULL));
    g_assert_cmpuint(g_bytes_get_size(sealed.body), ==, size - strlen(start));
    g_assert_no_errno(ftruncate(fd, (off_t)16 << 30));
    assert_file_is_damaged(&(QnSealFormat){"other", 1}, path, "it is not a quern other");
    g_assert_no_errno(ftruncate(fd, (off_t)20 << 30));
    assert_file_is_damaged(&format, path, "it has 20 GiB, and the limit for such a file is 16 GiB");
}

static void test_append_once(void)
{
    static const char *const cases[][2] = {
        {"", "new\n"},          {"old\n", "old\nnew\n"},     {"new\nold\n", "new\nold\n"},
        {"new\r\n", "new\r\n"}, {"old\nne", "old\nnew\n"},   {"old\nnew", "old\nnew\n"},
        {"old", "old\nnew\n"},  {"newer\n", "newer\nnew\n"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *path = g_build_filename(dir, "f", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_file(dir, "f", cases[i][0], -1);
        g_assert_true(qn_file_append_once(&(QnRuntime){0}, path, "new", &(QnFileMark){0}, NULL));
        assert_file(dir, "f", cases[i][1]);
        g_assert_cmpuint(qn_file_mark(path, "new").copies, ==, 1);
    }
    const QnFileMark mark = qn_file_mark(path, "new");
    for (int i = 0; i < 2; i++)
        g_assert_true(qn_file_append_once(&(QnRuntime){0}, path, "new", &mark, NULL));
    assert_file(dir, "f", "newer\nnew\nnew\n");
}

/* With each * as 400 KB of other lines. */
static char *padded(const char *pattern)
{
    GString *text = g_string_new(NULL);
    for (; *pattern; pattern++) {
        for (int i = 0; *pattern == '*' && i < 50000; i++)
            g_string_append_printf(text, "%07d\n", i);
        g_string_append_len(text, pattern, *pattern != '*');
    }
    return g_string_free(text, FALSE);
}

static void test_append_to_long_file(void)
{
    /* The file when it is marked, what it then becomes, and what it lacks. */
    static const char *const cases[][3] = {
        {"*", "*", "new\n"},           {"*", "*new\n*", ""},
        {"*", "*ne", "w\n"},           {"*ne", "*new\n", ""},
        {"new\n*", "new\n*", "new\n"}, {"*new\n", "*new\n", "new\n"},
        {"*new\n", "*new\nnew\n", ""}, {"*new\n", "moved\n*new\n", "new\n"},
        {"*", "new\n*", ""},           {"**", "*new\n", ""},
        {"**", "*", "new\n"},          {"*", "", "new\n"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *path = g_build_filename(dir, "f", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *before = padded(cases[i][0]);
        g_autofree char *since = padded(cases[i][1]);
        g_autofree char *want = g_strconcat(since, cases[i][2], NULL);
        write_file(dir, "f", before, -1);
        const QnFileMark mark = qn_file_mark(path, "new");
        write_file(dir, "f", since, -1);
        for (int again = 0; again < 2; again++)
            g_assert_true(qn_file_append_once(&(QnRuntime){0}, path, "new", &mark, NULL));
        g_autofree char *got = read_file(dir, "f", NULL);
        if (!g_str_equal(got, want))
            g_error("case %zu: %zu bytes, and not %zu", i, strlen(got), strlen(want));
    }
}

static void test_replace(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *target = g_build_filename(dir, "target", NULL);
    g_autofree char *link = g_build_filename(dir, "link", NULL);
    g_autoptr(GBytes) content = g_bytes_new("new", 3);
    write_file(dir, "target", "old", -1);
    g_assert_no_errno(symlink("target", link));
    for (uint64_t failing = 1; failing <= 3; failing++) {
        QnRuntime rt = {.faults.at[QN_FAULT_WRITE] = failing};
        g_assert_cmpint(qn_file_replace(&rt, link, content, NULL), ==, failing == 3);
        assert_file(dir, "target", failing == 3 ? "new" : "old");
        assert_listing(dir, ".", "link target");
    }
    write_file(dir, "target", "old", -1);
    g_assert_no_errno(chmod(target, 0640));
    g_assert_true(qn_file_replace(&(QnRuntime){0}, link, content, NULL));
    struct stat info;
    g_assert_no_errno(stat(target, &info));
    g_assert_cmpuint(info.st_mode & 0777, ==, 0640);
    g_assert_true(g_file_test(link, G_FILE_TEST_IS_SYMLINK));
}

typedef struct {
    QnRuntime rt;
    size_t stop_at;
    _Atomic size_t calls;
} Stopping;

static void count_or_stop(void *data, size_t index)
{
    Stopping *stopping = data;
    stopping->calls++;
    if (index >= stopping->stop_at)
        qn_stop_request(&stopping->rt);
}

static void test_parallel_stop(void)
{
    g_autoptr(GError) error = NULL;
    Stopping whole = {.stop_at = 1000};
    g_assert_true(qn_parallel_until_stopped(&whole.rt, 1000, count_or_stop, &whole, &error));
    g_assert_cmpuint(whole.calls, ==, 1000);
    Stopping cut = {.stop_at = 10};
    g_assert_false(qn_parallel_until_stopped(&cut.rt, 1000, count_or_stop, &cut, &error));
    g_assert_true(qn_error_is(error, QN_ERROR_STOPPED));
    g_assert_cmpuint(cut.calls, <, 100); /* Each thread may begin one more. */
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/base/numbers", test_numbers);
    g_test_add_func("/base/sizes", test_sizes);
    g_test_add_func("/base/faults", test_faults);
    g_test_add_func("/base/text-encodings", test_text_encodings);
    g_test_add_func("/base/utf16-edit", test_utf16_is_edited_in_place);
    g_test_add_func("/base/text-for-people", test_text_for_people);
    g_test_add_func("/base/json-keeps-every-key", test_json_keeps_every_key);
    g_test_add_func("/base/huge-file", test_huge_file_is_not_read);
    g_test_add_func("/base/sealed", test_sealed);
    g_test_add_func("/base/large-sealed-file", test_large_sealed_file);
    g_test_add_func("/base/append-once", test_append_once);
    g_test_add_func("/base/append-to-long-file", test_append_to_long_file);
    g_test_add_func("/base/replace", test_replace);
    g_test_add_func("/base/parallel-stop", test_parallel_stop);
    return g_test_run();
}
