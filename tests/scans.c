#include "scans.h"

#include <math.h>
#include <signal.h>
#include <unistd.h>

void with_peers_files(const void *test)
{
    g_autofree char *folder = peers_file(((const PeersTest *)test)->folder);
    if (!folder)
        return;
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GDir) names = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; (name = g_dir_read_name(names));) {
        g_autofree char *target = g_build_filename(folder, name, NULL);
        g_autofree char *link = g_build_filename(dir, name, NULL);
        g_assert_no_errno(symlink(target, link));
    }
    ((const PeersTest *)test)->run(dir);
}

GPtrArray *read_rows(const char *dir, const char *name)
{
    g_autofree char *text = read_file(dir, name, NULL);
    g_assert_nonnull(text);
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    char *rest = NULL;
    strtok_r(text, "\n", &rest);
    for (const char *line = NULL; (line = strtok_r(NULL, "\n", &rest));)
        g_ptr_array_add(rows, g_strsplit_set(line, "\t,", -1));
    g_assert_cmpuint(rows->len, >, 0);
    return rows;
}

double cell(const GPtrArray *rows, size_t row, size_t column)
{
    g_assert_cmpuint(row, <, rows->len);
    char **cells = rows->pdata[row];
    g_assert_cmpuint(column, <, g_strv_length(cells));
    return g_ascii_strtod(cells[column], NULL);
}

static void append_number(GString *file, uint64_t value, int size, gboolean is_big_endian)
{
    for (int i = 0; i < size; i++)
        g_string_append_c(file, (char)(value >> 8 * (is_big_endian ? size - 1 - i : i)));
}

static void append_double(GString *file, double value, gboolean is_big_endian)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    append_number(file, bits, 8, is_big_endian);
}

static void append_cards(GString *file, const char *keys)
{
    g_auto(GStrv) words = g_strsplit_set(keys, " =", -1);
    for (char **word = words; word[0] && word[1]; word += 2)
        g_string_append_printf(file, *word[1] == '\'' ? "%-8s= %-70s" : "%-8s= %20s%50s", word[0],
                               word[1], "");
    g_string_append(file, "END");
    while (file->len % 2880)
        g_string_append_c(file, ' ');
}

void write_table(const char *dir, const char *name, const char *columns, const char *keys,
                 const double *values, size_t rows)
{
    g_auto(GStrv) names = g_strsplit(columns, " ", -1);
    g_autoptr(GString) fields = g_string_new(NULL);
    size_t width = 0;
    for (int i = 0; names[i]; i++) {
        const int length = (int)strcspn(names[i], ":");
        const int count = names[i][length] ? atoi(names[i] + length + 1) : 1;
        g_string_append_printf(fields, "TTYPE%d='%.*s' TFORM%d='%dD' ", i + 1, length, names[i],
                               i + 1, count);
        width += (size_t)count;
    }
    g_autofree char *header =
        g_strdup_printf("XTENSION='BINTABLE' BITPIX=8 NAXIS=2 NAXIS1=%zu NAXIS2=%zu PCOUNT=0 "
                        "GCOUNT=1 TFIELDS=%u %s%s",
                        8 * width, rows, g_strv_length(names), fields->str, keys);
    g_autoptr(GString) file = g_string_new(NULL);
    append_cards(file, "SIMPLE=T BITPIX=8 NAXIS=0");
    append_cards(file, header);
    for (size_t i = 0; i < rows * width; i++)
        append_double(file, values[i], TRUE);
    while (file->len % 2880)
        g_string_append_c(file, '\0');
    write_file(dir, name, file->str, (gssize)file->len);
}

void append_sft(GString *file, const SftHead *head, const float complex *bins)
{
    const gboolean big = head->is_big_endian;
    const size_t start = file->len;
    append_double(file, 2, big);
    append_number(file, (uint32_t)head->gps_s, 4, big);
    append_number(file, 0, 4, big);
    append_double(file, head->duration_s, big);
    append_number(file, (uint32_t)head->first_bin, 4, big);
    append_number(file, (uint32_t)head->bins, 4, big);
    append_number(file, 0, 8, big);
    append_number(g_string_append(file, head->detector), 0, 2, big);
    append_number(file, 8, 4, big);
    g_string_append_len(file, "made up", 8);
    for (size_t i = 0; i < 2 * (size_t)head->bins; i++) {
        uint32_t bits = 0;
        memcpy(&bits, (const float *)bins + i, sizeof bits);
        append_number(file, bits, 4, big);
    }
    uint64_t crc = UINT64_MAX;
    for (size_t i = start; i < file->len; i++) {
        crc ^= (uint8_t)file->str[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1) * 0xD800000000000000;
    }
    append_number(file, crc, 8, big);
    memcpy(file->str + start + 32, file->str + file->len - 8, 8);
    g_string_truncate(file, file->len - 8);
}

QnJob *prepared_job(Rig *rig, const QnWorkload *workload, const char *dir, const char *words)
{
    g_auto(GStrv) list = g_strsplit(words, " ", -1);
    for (char **word = list; *word; word++) {
        g_autofree char *name = *word;
        *word = file_exists(dir, name) ? g_build_filename(dir, name, NULL) : g_strdup(name);
    }
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    g_autoptr(GHashTable) options = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; list[i]; i++) {
        if (g_str_has_prefix(list[i], "--")) {
            g_hash_table_insert(options, list[i] + 2, list[i + 1]);
            i++;
        } else {
            g_ptr_array_add(operands, list[i]);
        }
    }
    g_ptr_array_add(operands, NULL);
    g_autoptr(GError) error = NULL;
    QnJob *job = workload->parse(&(QnArgs){(const char **)operands->pdata, options, NULL}, &error);
    g_assert_no_error(error);
    workload->prepare(job, &rig->rt, &error);
    g_assert_no_error(error);
    return job;
}

GArray *scan_all(Rig *rig, const QnScan *scan, uint32_t lines, uint64_t each)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnTop) top = qn_top_new(scan->zones, scan->capacity);
    void *engine = scan->scanner->open(scan, rig->queue, lines, &error);
    for (uint64_t first = 0; !error && first < scan->rows; first += each)
        scan->scanner->run(engine, first, MIN(each, scan->rows - first), top, &error);
    g_assert_no_error(error);
    scan->scanner->close(engine);
    return qn_top_list(top);
}

void assert_first_finds(const GArray *list, const GArray *all, guint count)
{
    g_assert_cmpuint(list->len, ==, count);
    g_assert_cmpuint(all->len, >=, count);
    g_assert_true(memcmp(list->data, all->data, count * sizeof(QnFind)) == 0);
}

void assert_recovers(const char *dir, const char *command, uint64_t rows, const Quern *want)
{
    for (int phase = 0; phase < 2; phase++) {
        g_autoptr(Quern) damaged =
            quern_run(dir, "QUERN_INJECT=corrupt:%u %s", phase ? (unsigned)rows + 1 : 1, command);
        assert_same_candidates(want, damaged);
        assert_contains(damaged->err, phase ? "differently the second time" : ", and the host ");
        g_assert_cmpint(get_int(damaged->json, "rollbacks"), ==, 1);
    }
    g_autoptr(Quern) killed = quern_start(dir, "QUERN_INJECT=stall:%u %s --checkpoint-every 0.01",
                                          (unsigned)rows - 1, command);
    quern_await(killed, "stalls after");
    kill(killed->pid, SIGKILL);
    assert_status(quern_wait(killed), -SIGKILL);
    g_autoptr(Quern) resumed = quern_run(dir, "%s", command);
    assert_same_candidates(want, resumed);
    if (strstr(killed->err, " checked: "))
        assert_contains(resumed->err, "resuming from row");
    else
        g_test_skip("this device was too fast to leave a checkpoint");
    g_autoptr(Quern) failing = quern_run(dir, "QUERN_INJECT=corrupt:always %s -o never", command);
    assert_status(failing, 4);
    assert_file(dir, "never", NULL);
}

void moments_add(Moments *moments, double value)
{
    moments->count++;
    moments->sum += value;
    moments->squares += value * value;
}

void assert_moments(const Moments *moments, double mean, double variance, double kurtosis)
{
    const double count = moments->count;
    const double found = moments->sum / count;
    const double spread = moments->squares / count - found * found;
    g_test_message("mean %.3f for %g, and variance %.3f for %g", found, mean, spread, variance);
    assert_near(found, mean, 5 * sqrt(variance / count));
    assert_close(spread, variance, 5 * sqrt((2 + kurtosis) / count));
}
