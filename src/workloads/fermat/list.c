/* list.c: the candidates of a list, less those that have a result. */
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
    GHashTable *wanted; /* Their keys, until a result is found. */
    QnGfnMode mode;
    GString *text; /* The list, which is held against its limits before any of it is parsed. */
    size_t lines;
} List;

typedef gboolean (*LineTaker)(List *list, const char *start, size_t size, GError **error);

static void list_clear(List *list)
{
    qn_sieve_form_clear(&list->form);
    g_string_free(list->text, TRUE);
    g_array_unref(list->numbers);
    g_hash_table_unref(list->wanted);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(List, list_clear)

static void *key_of(const QnModulus *number)
{
    return GSIZE_TO_POINTER((uint64_t)number->n << 32 | number->b);
}

/* `number` is that of the first line, and then of the next. */
static gboolean take_run(List *list, const char *path, const char *run, size_t size, size_t *number,
                         LineTaker take, GError **error)
{
    for (const char *line = run; line < run + size; ++*number) {
        const char *end = rawmemchr(line, '\n');
        if (!take(list, line, (size_t)(end - line), error)) {
            g_prefix_error(error, "%s:%zu: ", path, *number);
            return FALSE;
        }
        line = end + 1;
    }
    return TRUE;
}

static gboolean take_lines(List *list, const char *path, LineTaker take, GError **error)
{
    g_autoptr(QnLineReader) stream = qn_line_reader_open(path, error);
    const char *run = NULL;
    size_t size = 0;
    for (size_t number = 1; stream && qn_line_reader_next(stream, &run, &size, error);) {
        if (size == 0)
            return TRUE;
        if (!take_run(list, path, run, size, &number, take, error))
            return FALSE;
    }
    return FALSE;
}

static char *tidy(const char *start, size_t size)
{
    return g_strstrip(g_strdelimit(qn_text_tidy(start, size), "\t", ' '));
}

/* The list */

/* Such as #N/A or #DIV/0!, which stand for a candidate that was lost. */
static gboolean is_spreadsheet_error(const char *line)
{
    if (*line != '#')
        return FALSE;
    const char *end = line + 1 + strspn(line + 1, G_CSET_A_2_Z "/0");
    const gboolean is_marked = end > line + 1 && (*end == '!' || *end == '?');
    end += is_marked;
    return (is_marked || (end == line + 4 && g_str_has_prefix(line, "#N/A"))) &&
           (strchr(",;", *end) || !end[strspn(end, " ,;" G_CSET_DIGITS)]);
}

static gboolean keep_line(List *list, const char *start, size_t size, GError **error)
{
    if (size > MAX_LINE_BYTES)
        return qn_fail(error, QN_ERROR_INPUT,
                       "the line has %zu bytes, and may have %d; a list has one candidate a line",
                       size, MAX_LINE_BYTES);
    if (++list->lines > MAX_LINES || list->text->len + size + 1 > MAX_LIST_BYTES)
        return qn_fail(error, QN_ERROR_INPUT, "a list may have %d lines and %d MiB; split it",
                       MAX_LINES, MAX_LIST_BYTES >> 20);
    g_string_append_len(list->text, start, (gssize)size + 1);
    return TRUE;
}

static gboolean take_candidate(List *list, const char *start, size_t size, GError **error)
{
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

/* `finding` is what follows " is ". The line of a certificate's making only repeats what its proof
 * claims. */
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
    g_auto(List) list = {.n = n,
                         .numbers = g_array_new(FALSE, FALSE, sizeof(QnModulus)),
                         .wanted = g_hash_table_new(NULL, NULL),
                         .mode = mode,
                         .text = g_string_new(NULL)};
    g_autofree char *results = qn_folder_file(folder, qn_results_file_name(0).text);
    if ((n && !qn_gfn_parse_n("-n", n, &(uint32_t){0}, error)) ||
        !take_lines(&list, path, keep_line, error) ||
        !take_run(&list, path, list.text->str, list.text->len, &(size_t){1}, take_candidate,
                  error) ||
        (g_file_test(results, G_FILE_TEST_IS_REGULAR) &&
         !take_lines(&list, results, take_result, error)))
        return NULL;
    GArray *left = g_array_new(FALSE, FALSE, sizeof(QnModulus));
    for (guint i = 0; i < list.numbers->len; i++) {
        const QnModulus *number = &g_array_index(list.numbers, QnModulus, i);
        if (g_hash_table_contains(list.wanted, key_of(number)))
            g_array_append_vals(left, number, 1);
    }
    qn_log(folder->rt, list.numbers->len ? QN_LOG_INFO : QN_LOG_WARNING,
           "%s: %u of its %u candidates have no result yet", path, left->len, list.numbers->len);
    return left;
}
