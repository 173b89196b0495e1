#include "cli/console.h"

#include <inttypes.h>

#include "base/parallel.h"
#include "base/units.h"
#include "io/display.h"

static const double BAR_EVERY_S = 0.25;
static const double LINE_EVERY_S = 30;

enum {
    COLUMNS = 100,
    BAR_WIDTH = 30,
    MOST_HELD_BYTES = 64 << 10, /* The most text that waits for a jammed stderr. */
    MESSAGE_END = 1000,         /* Characters that are kept at each end of a longer message. */
    PIECE_BYTES = 4096,
};

void console_init(Console *console, gboolean quiet)
{
    *console = (Console){
        .quiet = quiet,
        .terminal = qn_fd_is_terminal(QN_STDERR) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
        .out = outlet_new(QN_STDOUT, SIZE_MAX),
        .err = outlet_new(QN_STDERR, MOST_HELD_BYTES),
        .log = -1,
        .last_progress_s = qn_now_s(),
    };
    g_mutex_init(&console->mutex);
}

static void erase_bar(Console *console)
{
    if (console->bar_shown)
        outlet_put(console->err, "\r\033[K");
    console->bar_shown = FALSE;
}

void console_clear(Console *console)
{
    erase_bar(console);
    outlet_free(console->out);
    outlet_free(console->err);
    qn_fd_close(&console->log);
    g_mutex_clear(&console->mutex);
}

void console_log_to(Console *console, const char *path)
{
    QN_HOLD(&console->mutex);
    console->log = qn_file_open(path, QN_OPEN_APPEND | QN_OPEN_CREATE | QN_OPEN_NO_WAIT);
}

/* A message may quote a whole file as one word. Its start has the place, and its end the cure. */
static char *abridged(const char *message)
{
    g_autofree char *safe = qn_text_printable(message);
    const glong length = g_utf8_strlen(safe, -1);
    if (length <= 3L * MESSAGE_END)
        return g_steal_pointer(&safe);
    return g_strdup_printf("%.*s [...] %s",
                           (int)(g_utf8_offset_to_pointer(safe, MESSAGE_END) - safe), safe,
                           g_utf8_offset_to_pointer(safe, length - MESSAGE_END));
}

static void say(Console *console, gboolean on_stderr, const char *prefix, const char *message)
{
    g_autofree char *safe = abridged(message);
    QN_HOLD(&console->mutex);
    if (on_stderr) {
        g_autofree char *line = g_strconcat(prefix, safe, "\n", NULL);
        erase_bar(console);
        outlet_put(console->err, line);
    }
    if (console->log >= 0) {
        g_autofree char *line = qn_log_line(prefix, safe);
        qn_fd_write(console->log, line, strlen(line));
    }
}

void console_log(void *user, QnLogLevel level, const char *message)
{
    Console *console = user;
    const QnLogLevel least = console->quiet ? QN_LOG_WARNING : QN_LOG_INFO;
    say(console, level >= least, level == QN_LOG_WARNING ? "warning: " : "", message);
}

void console_error(Console *console, const char *message)
{
    say(console, TRUE, "quern: ", message);
}

void console_make_way(Console *console)
{
    outlet_drain(console->out);
    QN_HOLD(&console->mutex);
    erase_bar(console);
}

void console_print_soon(Console *console, const char *line)
{
    g_autofree char *safe = qn_text_printable(line);
    g_autofree char *text = g_strconcat(safe, "\n", NULL);
    QN_HOLD(&console->mutex);
    erase_bar(console);
    outlet_put(console->out, text);
}

gboolean console_finish(Console *console)
{
    return outlet_drain(console->out) && !ferror(stdout);
}

static size_t count_newlines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n' ? 1 : 0;
    return count;
}

static void put_printable(const char *text, int end)
{
    g_autofree char *safe = qn_text_printable(text);
    fputs(safe, stdout);
    if (end != EOF)
        putchar(end);
}

void console_print_text(Console *console, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    console_make_way(console);
    for (char **line = lines; *line; line++)
        put_printable(*line, line[1] ? '\n' : EOF);
    putchar('\n');
    fflush(stdout);
}

void console_print(Console *console, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    if (count_newlines(text) != count_newlines(format))
        g_strdelimit(text + strspn(format, "\n"), "\n", '?');
    console_print_text(console, text);
}

void console_print_json(Console *console, const json_t *object)
{
    g_autofree char *line = qn_json_line(object);
    console_make_way(console);
    puts(line);
    fflush(stdout);
}

static void copy_printable(FILE *file)
{
    g_autoptr(GString) piece = g_string_new(NULL);
    for (int c = 0; c != EOF && !ferror(stdout);) {
        c = getc(file);
        const gboolean ends = c == EOF || c == '\n' || c == '\r' || c == '\t';
        const gboolean within_character = (c & 0xC0) == 0x80 && piece->len < PIECE_BYTES + 4;
        if (ends || (piece->len >= PIECE_BYTES && !within_character)) {
            put_printable(piece->str, ends ? c : EOF);
            g_string_truncate(piece, 0);
        }
        if (!ends)
            g_string_append_c(piece, (char)(c ? c : '?'));
    }
}

void console_print_file(Console *console, const char *path, uint64_t *offset)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (*offset <= qn_file_info(path).bytes)
        fseeko(file, (off_t)*offset, SEEK_SET);
    console_make_way(console);
    if (qn_fd_is_terminal(QN_STDOUT))
        copy_printable(file);
    char piece[PIECE_BYTES];
    while (!feof(file) && !ferror(file) && !ferror(stdout))
        fwrite(piece, 1, fread(piece, 1, sizeof piece, file), stdout);
    *offset = (uint64_t)ftello(file);
    fclose(file);
    fflush(stdout);
}

void console_print_wrapped(Console *console, const char *lead, const char *text)
{
    const int indent = (int)strlen(lead);
    g_auto(GStrv) lines = qn_text_wrap(text, COLUMNS - indent);
    for (char **line = lines; *line; line++)
        console_print(console, "%-*s%s", indent, line == lines ? lead : "", *line);
}

/* The bar takes what room the text leaves: a line that wraps cannot be redrawn. */
static char *bar_text(const char *job, double fraction, const char *figures)
{
    const int known = qn_terminal_columns(QN_STDERR);
    const int columns = (known ? known : 80) - 1;
    const int width = MIN(BAR_WIDTH, columns - (int)(strlen(job) + strlen(figures)) - 4);
    g_autoptr(GString) line = g_string_new(job);
    if (width >= BAR_WIDTH / 4) {
        g_string_append(line, " [");
        for (int i = 0; i < width; i++)
            g_string_append_c(line, i < (int)(fraction * width) ? '#' : '.');
        g_string_append_c(line, ']');
    }
    g_string_append_printf(line, " %s", figures);
    return g_strdup_printf("\r%.*s\033[K", columns, line->str);
}

void console_progress(void *user, const QnProgress *progress)
{
    Console *console = user;
    const double now_s = qn_now_s();
    if (console->quiet || progress->unit_s == 0 ||
        now_s - console->last_progress_s < (console->terminal ? BAR_EVERY_S : LINE_EVERY_S))
        return;
    console->last_progress_s = now_s;
    if (outlet_is_jammed(console->err))
        return;
    const double fraction = (double)progress->done / (double)progress->total;
    const double left_s = (double)(progress->total - progress->done) * progress->unit_s;
    g_autofree char *figures = g_strdup_printf(
        "%.2f%%, %s/%s, %s left", 100 * fraction, qn_format_duration(progress->unit_s).text,
        progress->unit, qn_format_duration(left_s < 1 ? 1 : (double)(uint64_t)left_s).text);
    g_autofree char *job = qn_text_printable(progress->job);
    g_autofree char *text =
        console->terminal
            ? bar_text(job, fraction, figures)
            : g_strdup_printf("%s: %s %" PRIu64 " of %" PRIu64 ", %s\n", job, progress->unit,
                              progress->done, progress->total, figures);
    QN_HOLD(&console->mutex);
    outlet_put(console->err, text);
    console->bar_shown = console->terminal;
}
