/* list.c: the candidates of a list that have no result yet. */
#include "base/error.h"
#include "io/line_reader.h"
#include "io/text.h"
#include "workloads/fermat/compat/sieve.h"
#include "workloads/fermat/fermat.h"

enum {
    MAX_LINES = 1000000,
    MAX_LINE_BYTES = 4096,
    MAX_LIST_BYTES = 32 << 20,
};

typedef struct {
    const char *n; /* For lines that have b alone; or NULL. */
    QnSieveForm form;
    GArray *numbers;    /* In the list's order. */
    GHashTable *wanted; /* Each number's key, until its result is found. */
    QnGfnMode mode;
    size_t lines, bytes; /* Read so far. */
} List;

typedef gboolean (*LineTaker)(List *list, const char *start, size_t size, GError **error);

static void *key_of(const QnModulus *number)
{
    return GSIZE_TO_POINTER((uint64_t)number->n << 32 | number->b);
}

static gboolean take_lines(List *list, const char *path, LineTaker take, GError **error)
{
    g_autoptr(QnLineReader) reader = qn_line_reader_open(path, error);
    const char *run = NULL;
    size_t size = 0;
    for (size_t number = 1; reader && qn_line_reader_next(reader, &run, &size, error);) {
        if (size == 0)
            return TRUE;
        for (const char *line = run; line < run + size; number++) {
            const char *end = memchr(line, '\n', (size_t)(run + size - line));
            if (!take(list, line, (size_t)(end - line), error)) {
                g_prefix_error(error, "%s:%zu: ", path, number);
                return FALSE;
            }
            line = end + 1;
        }
    }
    return FALSE;
}

static char *tidy(const char *start, size_t size)
{
    return g_strstrip(g_strdelimit(qn_text_tidy(start, size), "\t", ' '));
}

/* The list */

/* A cell such as #N/A or #DIV/0! stands for a candidate that was lost. */
static gboolean is_spreadsheet_error(const char *line)
{
    if (*line != '#')
        return FALSE;
    const char *end = line + 1 + strspn(line + 1, G_CSET_A_2_Z "/0");
    const gboolean is_marked = end > line + 1 && (*end == '!' || *end == '?');
    if (!is_marked && !(end == line + 4 && g_str_has_prefix(line, "#N/A")))
        return FALSE;
    const char *rest = is_marked ? end + 1 : end;
    return strchr(",;", *rest) || !rest[strspn(rest, " ,;" G_CSET_DIGITS)];
}

static gboolean take_candidate(List *list, const char *start, size_t size, GError **error)
{
    if (size > MAX_LINE_BYTES)
        return qn_fail(error, QN_ERROR_INPUT,
                       "the line has %zu bytes, and may have %d; a list has one candidate a line",
                       size, MAX_LINE_BYTES);
    list->bytes += size + 1;
    if (++list->lines > MAX_LINES || list->bytes > MAX_LIST_BYTES)
        return qn_fail(error, QN_ERROR_INPUT, "a list may have %d lines and %d MiB; split it",
                       MAX_LINES, MAX_LIST_BYTES >> 20);
    g_autofree char *line = tidy(start, size);
    if (!qn_line_is_work(line) && !is_spreadsheet_error(line))
        return TRUE;
    QnModulus number;
    gboolean is_candidate = FALSE;
    if (!qn_sieve_read_line(&list->form, line, list->n, &number, &is_candidate, error))
        return FALSE;
    if (is_candidate && g_hash_table_add(list->wanted, key_of(&number)))
        g_array_append_val(list->numbers, number);
    return TRUE;
}

/* The results */

/* `finding` is the text after " is ". The line that --make-cert writes only repeats what the proof
 * claims, so it answers no test. */
static gboolean answers(const char *finding, QnGfnMode mode)
{
    const gboolean is_of_cert = strstr(finding, " ckey = ") != NULL;
    const gboolean has_key = strstr(finding, " pkey = ") != NULL;
    const gboolean is_certain =
        g_str_has_prefix(finding, "composite,") || g_str_has_prefix(finding, "prime,");
    switch (mode) {
    case QN_GFN_TEST:
        return !is_of_cert && (is_certain || g_str_has_prefix(finding, "a probable prime,"));
    case QN_GFN_TEST_AND_PROVE:
        return !is_of_cert && has_key;
    case QN_GFN_PRIME:
        return !is_of_cert && is_certain;
    case QN_GFN_MAKE_CERT:
        return is_of_cert && has_key;
    default:
        return g_str_has_prefix(finding, "checked,");
    }
}

static gboolean take_result(List *list, const char *start, size_t size, GError **error)
{
    (void)error;
    g_autofree char *line = tidy(start, MIN(size, MAX_LINE_BYTES));
    char *verb = strstr(line, " is ");
    if (!verb || !answers(verb + strlen(" is "), list->mode))
        return TRUE;
    *verb = '\0';
    QnModulus number;
    if (qn_gfn_parse_line(line, NULL, &number, NULL))
        g_hash_table_remove(list->wanted, key_of(&number));
    return TRUE;
}

GArray *qn_gfn_list_read(const char *path, const char *n, const QnFolder *folder, QnGfnMode mode,
                         GError **error)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(QnModulus));
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    List list = {.n = n, .numbers = numbers, .wanted = wanted, .mode = mode};
    g_autofree char *results = qn_folder_file(folder, qn_results_file_name(0).text);
    const gboolean ok = (!n || qn_gfn_parse_n("-n", n, &(uint32_t){0}, error)) &&
                        take_lines(&list, path, take_candidate, error) &&
                        (!g_file_test(results, G_FILE_TEST_IS_REGULAR) ||
                         take_lines(&list, results, take_result, error));
    g_free(list.form.expression);
    if (!ok)
        return NULL;
    GArray *left = g_array_new(FALSE, FALSE, sizeof(QnModulus));
    for (guint i = 0; i < numbers->len; i++) {
        const QnModulus *number = &g_array_index(numbers, QnModulus, i);
        if (g_hash_table_contains(wanted, key_of(number)))
            g_array_append_vals(left, number, 1);
    }
    qn_log(folder->rt, numbers->len ? QN_LOG_INFO : QN_LOG_WARNING,
           "%s: %u of its %u candidates have no result yet", path, left->len, numbers->len);
    return left;
}
