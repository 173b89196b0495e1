#include "cli/overview.h"

#include <math.h>

#include "base/order.h"
#include "base/units.h"
#include "io/display.h"
#include "queue/entry.h"

#define INDENT "       "
#define COLUMNS "%5s  %-*s  %-9s %*s%3s  %-12s  %s"

enum {
    BAR_WIDTH = 20,
    FINISHED_SHOWN = 10,
    APP_WIDTH = 16,
    PRIORITY_WIDTH = 7,
};

typedef struct {
    GArray *rows;
    int width;
    int app_width;
    int priority_width; /* 0 while all jobs have the default. */
    const char *last_reason;
} Page;

static const char *text_in(const json_t *object, const char *key)
{
    const char *text = qn_json_get_text(object, key);
    return text ? text : "";
}

static QnFigure size_of(double bytes)
{
    return qn_format_size((uint64_t)CLAMP(bytes, 0, 0x1p63));
}

static QnFigure size_in(const json_t *object, const char *key)
{
    return size_of(qn_json_get_number(object, key));
}

static QnFigure whole_time(double seconds)
{
    return qn_format_duration(seconds < 1 ? seconds : round(seconds));
}

G_GNUC_PRINTF(3, 4) static void add_row(Page *page, Style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_array_append_vals(page->rows, &(Row){qn_text_printable(text), style, NULL}, 1);
}

/* A remark is indented, and wrapped between words. */
static void add_remark(Page *page, Style style, const char *text)
{
    const size_t room = page->width ? (size_t)MAX(page->width - (int)strlen(INDENT), 20) : SIZE_MAX;
    g_auto(GStrv) lines = qn_text_wrap(text, room);
    for (char **line = lines; *line; line++)
        add_row(page, style, INDENT "%s", *line);
}

static void append_bar(GString *line, double fraction)
{
    g_string_append_c(line, '[');
    for (int i = 0; i < BAR_WIDTH; i++)
        g_string_append_c(line, i + 0.5 < fraction * BAR_WIDTH ? '#' : '.');
    g_string_append_c(line, ']');
}

/* The head */

static size_t count_in_state(const json_t *jobs, QnJobState state)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        if (g_str_equal(text_in(json_array_get(jobs, i), "state"), qn_job_states[state]))
            count++;
    }
    return count;
}

static void add_summary(Page *page, const json_t *view)
{
    static const QnJobState order[] = {QN_JOB_RUNNING, QN_JOB_PAUSED, QN_JOB_WAITING,
                                       QN_JOB_DONE,    QN_JOB_FAILED, QN_JOB_CANCELLED};
    const json_t *runs = json_object_get(view, "runs");
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        const size_t count = count_in_state(json_object_get(view, "jobs"), order[i]);
        if (count)
            g_string_append_printf(line, "%s%zu %s", line->len ? ", " : "", count,
                                   qn_job_states[order[i]]);
    }
    if (!line->len)
        g_string_append(line, "No jobs: see `quern add --help`");
    g_string_append(line, json_array_size(runs) ? " (quern run, pid" : " (no quern run is at work");
    for (size_t i = 0; i < json_array_size(runs); i++)
        g_string_append_printf(line, " %.0f", qn_json_get_number(json_array_get(runs, i), "pid"));
    add_row(page, STYLE_HEADING, "%s)", line->str);
    if (json_is_true(json_object_get(view, "paused")))
        add_remark(page, STYLE_TROUBLE, QN_QUEUE_IS_PAUSED);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        if (*text_in(json_array_get(runs, i), "trouble"))
            add_remark(page, STYLE_TROUBLE, text_in(json_array_get(runs, i), "trouble"));
    }
}

static void append_sensor(GString *line, const json_t *card, const char *key, const char *format)
{
    if (json_is_number(json_object_get(card, key)))
        g_string_append_printf(line, format, qn_json_get_number(card, key));
}

static void add_card(Page *page, const json_t *card)
{
    g_autoptr(GString) line = g_string_new(NULL);
    append_sensor(line, card, "load_percent", "   load %.0f %%");
    append_sensor(line, card, "power_w", "   %.0f W");
    append_sensor(line, card, "temperature_c", "   %.0f C");
    add_row(page, STYLE_PLAIN, "Device %.0f  %s%s", qn_json_get_number(card, "index"),
            text_in(card, "name"), line->str);
    const double total = qn_json_get_number(card, "vram_bytes");
    const double used = fmax(total - qn_json_get_number(card, "free_bytes"),
                             qn_json_get_number(card, "granted_bytes"));
    append_bar(g_string_truncate(line, 0), used / total);
    g_string_append_printf(line, " VRAM %s of %s", size_of(used).text,
                           size_in(card, "vram_bytes").text);
    if (qn_json_get_number(card, "foreign_bytes") > total / 100)
        g_string_append_printf(line, ", other programs %s", size_in(card, "foreign_bytes").text);
    add_remark(page, STYLE_PLAIN, line->str);
    g_autofree char *aside = g_strconcat("set aside, as ", text_in(card, "set_aside"), NULL);
    if (*text_in(card, "set_aside"))
        add_remark(page, STYLE_TROUBLE, aside);
    if (json_is_true(json_object_get(card, "too_hot")))
        add_remark(page, STYLE_TROUBLE,
                   "too hot for --max-temp: its jobs are held until it has cooled");
}

/* The jobs */

static void append_count(GString *line, double count, const char *noun)
{
    g_string_append_printf(line, "%.0f %s%s  ", count, noun, count == 1 ? "" : "s");
}

/* Progress takes one row even on a narrow screen, or the rows below would jump at every check. */
static void add_progress(Page *page, const json_t *job)
{
    g_autoptr(GString) line = g_string_new(NULL);
    const double total = qn_json_get_number(job, "total");
    const double unit_s = qn_json_get_number(job, "seconds_per_unit");
    if (total > 0) {
        const double fraction = qn_json_get_number(job, "done") / total;
        append_bar(line, fraction);
        g_string_append_printf(line, " %5.2f %%  ", floor(fraction * 1e4) / 100);
    } else {
        g_string_append_printf(line, "for %s  ",
                               whole_time(qn_json_get_number(job, "seconds")).text);
    }
    if (!g_str_equal(text_in(job, "activity"), "working"))
        g_string_append_printf(line, "%s  ", text_in(job, "activity"));
    else if (unit_s > 0)
        g_string_append_printf(line, "%s/%s  ", qn_format_duration(unit_s).text,
                               text_in(job, "unit"));
    if (qn_json_get_number(job, "vram_bytes") > 0)
        g_string_append_printf(line, "%s  ", size_in(job, "vram_bytes").text);
    if (total > 0)
        append_count(line, qn_json_get_number(job, "rollbacks"), "rollback");
    if (qn_json_get_number(job, "restarts") > 0)
        append_count(line, qn_json_get_number(job, "restarts"), "restart");
    add_row(page, STYLE_RUNNING, INDENT "%s", g_strchomp(line->str));
}

static QnFigure number_or_dash(const json_t *job, const char *key)
{
    QnFigure figure = {"-"};
    if (json_is_number(json_object_get(job, key)))
        g_snprintf(figure.text, sizeof figure.text, "%.0f", qn_json_get_number(job, key));
    return figure;
}

static void add_job(Page *page, const json_t *job, QnJobState state)
{
    static const Style styles[] = {STYLE_PLAIN, STYLE_RUNNING, STYLE_PLAIN,
                                   STYLE_PLAIN, STYLE_TROUBLE, STYLE_PLAIN};
    const gboolean is_open = state < QN_JOB_DONE;
    const double seconds = qn_json_get_number(job, is_open ? "seconds_left" : "seconds");
    g_autofree char *time =
        seconds > 0 ? g_strconcat(whole_time(seconds).text, is_open ? " left" : "", NULL)
                    : g_strdup("-");
    g_autofree char *app = qn_text_shorten(text_in(job, "app"), APP_WIDTH);
    const int app_bytes = page->app_width + (int)strlen(app) - (int)g_utf8_strlen(app, -1);
    g_autofree char *priority = page->priority_width && is_open
                                    ? g_strconcat(number_or_dash(job, "priority").text, "  ", NULL)
                                    : g_strdup("");
    add_row(page, styles[state], COLUMNS, number_or_dash(job, "id").text, app_bytes, app,
            qn_job_states[state], page->priority_width, priority,
            number_or_dash(job, "device").text, time, text_in(job, "command"));
    g_array_index(page->rows, Row, page->rows->len - 1).job = job;
    if (state == QN_JOB_RUNNING)
        add_progress(page, job);
    const char *reason = text_in(job, state == QN_JOB_DONE ? "summary" : "reason");
    /* A waiting job shows no reason if the job above has the same one. */
    if (*reason &&
        (!is_open || state == QN_JOB_RUNNING || g_strcmp0(reason, page->last_reason) != 0))
        add_remark(page, STYLE_REMARK, reason);
    page->last_reason = reason;
}

static int by_priority(const void *first, const void *second)
{
    const double a = qn_json_get_number(*(json_t *const *)first, "priority");
    const double b = qn_json_get_number(*(json_t *const *)second, "priority");
    return QN_ORDER(b, a);
}

/* Lists the last `most` jobs of a state. Waiting jobs stand in the order of their turns. */
static void add_jobs(Page *page, const json_t *jobs, QnJobState state, size_t most)
{
    g_autoptr(GPtrArray) listed = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        if (g_str_equal(text_in(json_array_get(jobs, i), "state"), qn_job_states[state]))
            g_ptr_array_add(listed, json_array_get(jobs, i));
    }
    if (state == QN_JOB_WAITING && page->priority_width)
        g_ptr_array_sort(listed, by_priority); /* It is stable. */
    const size_t skipped = listed->len - MIN(listed->len, most);
    page->last_reason = NULL;
    for (size_t i = skipped; i < listed->len; i++)
        add_job(page, listed->pdata[i], state);
    if (skipped)
        add_row(page, STYLE_REMARK, INDENT "and %zu more %s, which --all shows", skipped,
                qn_job_states[state]);
}

static void add_tuning(Page *page, const json_t *tuning)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s", text_in(tuning, "app"));
    if (qn_json_get_number(tuning, "size_from") > 0)
        g_string_append_printf(line, " from size %.0f", qn_json_get_number(tuning, "size_from"));
    g_string_append_printf(line, ", device %.0f: %s", qn_json_get_number(tuning, "device"),
                           text_in(tuning, "figures"));
    add_remark(page, STYLE_PLAIN, line->str);
}

static void row_clear(void *row)
{
    g_free(((Row *)row)->text);
}

Overview overview_new(const json_t *view, int width, gboolean all)
{
    Page page = {.rows = g_array_new(FALSE, FALSE, sizeof(Row)), .width = width, .app_width = 3};
    g_array_set_clear_func(page.rows, row_clear);
    const json_t *jobs = json_object_get(view, "jobs");
    const json_t *cards = json_object_get(view, "devices");
    const json_t *tuning = json_object_get(view, "tuning");
    add_summary(&page, view);
    for (size_t i = 0; i < json_array_size(cards); i++)
        add_card(&page, json_array_get(cards, i));
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        page.app_width =
            CLAMP((int)g_utf8_strlen(text_in(job, "app"), -1), page.app_width, APP_WIDTH);
        if (qn_json_get_number(job, "priority") != 0)
            page.priority_width = PRIORITY_WIDTH;
    }
    if (json_array_size(jobs)) {
        add_row(&page, STYLE_PLAIN, "%s", "");
        add_row(&page, STYLE_HEADING, COLUMNS, "ID", page.app_width, "APP", "STATE",
                page.priority_width, page.priority_width ? "PRIO  " : "", "GPU", "TIME", "COMMAND");
    }
    const guint head = page.rows->len;
    add_jobs(&page, jobs, QN_JOB_RUNNING, SIZE_MAX);
    add_jobs(&page, jobs, QN_JOB_FAILED, SIZE_MAX);
    add_jobs(&page, jobs, QN_JOB_PAUSED, SIZE_MAX);
    add_jobs(&page, jobs, QN_JOB_WAITING, SIZE_MAX);
    add_jobs(&page, jobs, QN_JOB_CANCELLED, all ? SIZE_MAX : FINISHED_SHOWN);
    add_jobs(&page, jobs, QN_JOB_DONE, all ? SIZE_MAX : FINISHED_SHOWN);
    if (json_array_size(tuning)) {
        add_row(&page, STYLE_PLAIN, "%s", "");
        add_row(&page, STYLE_HEADING, "Throughput, by the number of jobs on a card");
    }
    for (size_t i = 0; i < json_array_size(tuning); i++)
        add_tuning(&page, json_array_get(tuning, i));
    return (Overview){page.rows, head};
}

void overview_clear(Overview *overview)
{
    g_clear_pointer(&overview->rows, g_array_unref);
}
