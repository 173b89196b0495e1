#include "workloads/radio/spans.h"

#include "base/error.h"
#include "base/files.h"
#include "base/number.h"
#include "base/order.h"
#include "io/text.h"

enum {
    MOST_ITEMS = 1 << 16,
};

typedef struct {
    const char *option;
    double radius;
    GArray *spans;
} List;

static gboolean add_item(const List *list, char *item, GError **error)
{
    if (list->spans->len >= MOST_ITEMS)
        return qn_fail(error, QN_ERROR_INPUT, "%s takes at most %d items; join them into ranges",
                       list->option, MOST_ITEMS);
    char *mark = strpbrk(item + 1, ":-");
    while (mark && g_ascii_tolower(mark[-1]) == 'e')
        mark = strpbrk(mark + 1, ":-");
    if (mark)
        *mark = '\0';
    double ends[2];
    if (!qn_parse_number(list->option, item, 0, 1e9, &ends[0], error) ||
        !qn_parse_number(list->option, mark ? mark + 1 : item, 0, 1e9, &ends[1], error))
        return FALSE;
    const double margin = mark ? 0 : list->radius * ends[0];
    g_array_append_vals(
        list->spans, &(QnSpan){MIN(ends[0], ends[1]) - margin, MAX(ends[0], ends[1]) + margin}, 1);
    return TRUE;
}

/* "3 - 5" is one item. */
static void close_up(char *line)
{
    char *to = line;
    for (const char *from = line; *from; from++) {
        while (strchr(":-", *from) && to > line && to[-1] == ' ')
            to--;
        if (*from != ' ' || to == line || !strchr(":-", to[-1]))
            *to++ = *from;
    }
    *to = '\0';
}

static gboolean add_line(void *list, char *line, GError **error)
{
    close_up(line);
    g_auto(GStrv) items = g_strsplit_set(line, ",; \"", -1);
    for (char **item = items; *item; item++) {
        if (**item && !add_item(list, *item, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean add_text(List *list, const char *text, GError **error)
{
    if (!text[strspn(text, "0123456789.,:- eE")]) {
        g_autofree char *line = g_strdup(text);
        return add_line(list, line, error);
    }
    g_autoptr(GBytes) file = qn_file_read(text, QN_LIST_BYTES, error);
    if (!file)
        g_prefix_error(error, "%s takes a list such as 3,10-20, or a file of one: ", list->option);
    return file && qn_lines_parse(file, text, "#", add_line, list, error);
}

static void join_overlaps(GArray *spans)
{
    g_array_sort(spans, qn_compare_doubles); /* By the low end. */
    QnSpan *all = (QnSpan *)spans->data;
    guint kept = 0;
    for (guint i = 0; i < spans->len; i++) {
        if (kept > 0 && all[i].low <= all[kept - 1].high)
            all[kept - 1].high = MAX(all[kept - 1].high, all[i].high);
        else
            all[kept++] = all[i];
    }
    g_array_set_size(spans, kept);
}

gboolean qn_spans_parse(const char *option, const char *text, double radius, GArray **spans,
                        GError **error)
{
    if (!*spans)
        *spans = g_array_new(FALSE, FALSE, sizeof(QnSpan));
    if (!add_text(&(List){option, radius, *spans}, text, error))
        return FALSE;
    join_overlaps(*spans);
    return TRUE;
}

gboolean qn_spans_meet(const GArray *spans, double low, double high)
{
    if (!spans || spans->len == 0)
        return FALSE;
    const QnSpan *last = (const QnSpan *)spans->data; /* The last span that starts by `high`. */
    for (guint count = spans->len; count > 1; count -= count / 2)
        last += last[count / 2].low <= high ? count / 2 : 0;
    return last->low <= high && last->high >= low;
}
