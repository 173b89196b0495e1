/* top.c: `quern top` keeps the cards and the jobs on the screen, and has keys to steer them. */
#include <inttypes.h>
#include <locale.h>

#define NCURSES_NOMACROS
#include <curses.h>

#include "cli/overview.h"
#include "cli/session.h"
#include "io/display.h"
#include "queue/card_monitor.h"
#include "queue/steering.h"
#include "queue/view.h"

static const double REFRESH_S = 1;
static const double PAUSE_FACTOR = 10; /* A long queue takes at most a tenth of a core. */

enum {
    KEY_WAIT_MS = 200,
};

typedef struct {
    Session *session;
    QnFolder *folder;
    GPtrArray *monitors; /* Made when first needed, if no run shows its cards. */
    json_t *view;
    double next_look_s;
    int scrolled;
    int64_t chosen; /* The id of the job that the keys are for, or 0. */
    gboolean asks;  /* The next key answers whether to cancel that job. */
    char *notice;   /* Stands in the footer until the next key; or NULL. */
} Top;

static void top_clear(Top *top)
{
    g_clear_pointer(&top->monitors, g_ptr_array_unref);
    qn_folder_free(top->folder);
    json_decref(top->view);
    g_free(top->notice);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Top, top_clear)

static void open_monitors(Top *top)
{
    top->monitors = g_ptr_array_new_with_free_func((GDestroyNotify)qn_card_monitor_free);
    const GPtrArray *devices = session_devices(top->session, NULL);
    g_autoptr(GPtrArray) chosen =
        devices ? qn_devices_choose_all(devices, qn_args_get(top->session->args, "device"), NULL)
                : NULL;
    for (guint i = 0; chosen && i < chosen->len; i++)
        g_ptr_array_add(top->monitors, qn_card_monitor_new(&top->session->rt, chosen->pdata[i]));
}

static gboolean look(Top *top, GError **error)
{
    const double start_s = qn_now_s();
    json_decref(top->view);
    top->view = qn_view(top->folder, error);
    top->next_look_s = start_s + MAX(REFRESH_S, PAUSE_FACTOR * (qn_now_s() - start_s));
    json_t *cards = json_object_get(top->view, "devices");
    if (!top->view || json_array_size(cards) > 0)
        return top->view != NULL;
    if (!top->monitors)
        open_monitors(top);
    for (guint i = 0; i < top->monitors->len; i++)
        json_array_append_new(cards, qn_card_monitor_describe(top->monitors->pdata[i]));
    return TRUE;
}

static void set_up_screen(void)
{
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    curs_set(0);
    timeout(KEY_WAIT_MS);
    if (!has_colors() || g_getenv("NO_COLOR"))
        return;
    start_color();
    use_default_colors();
    init_pair(STYLE_RUNNING, COLOR_GREEN, -1);
    init_pair(STYLE_REMARK, COLOR_CYAN, -1);
    init_pair(STYLE_TROUBLE, COLOR_RED, -1);
}

/* Wide characters may run over the edge, and are then covered by the next row. */
static void draw_row(int y, const char *text, attr_t attributes)
{
    move(y, 0);
    clrtoeol();
    attrset((int)attributes);
    g_autofree char *shown = qn_text_shorten(text, (size_t)COLS);
    addstr(shown);
}

static int64_t id_of(const json_t *job)
{
    return json_integer_value(json_object_get(job, "id"));
}

static int64_t id_at(const Overview *overview, int row)
{
    return id_of(g_array_index(overview->rows, Row, row).job);
}

/* The row of the chosen job, or -1. */
static int chosen_row(const Top *top, const Overview *overview)
{
    int row = top->chosen ? (int)overview->rows->len - 1 : -1;
    while (row >= 0 && id_at(overview, row) != top->chosen)
        row--;
    return row;
}

static Overview overview_of(const Top *top)
{
    return overview_new(top->view, COLS, qn_args_has(top->session->args, "all"));
}

/* The cards stay in place while the jobs scroll, if the screen has room for both. */
static int fixed_rows(const Overview *overview)
{
    return (int)overview->head < (LINES - 1) * 2 / 3 ? (int)overview->head : 0;
}

static char *footer_of(const Top *top, int rows_below)
{
    if (top->asks)
        return g_strdup_printf(" Cancel job %" PRId64 "? y cancels it, and any other key keeps it ",
                               top->chosen);
    if (top->notice)
        return g_strdup_printf(" %s ", top->notice);
    g_autofree char *more =
        rows_below > 0 ? g_strdup_printf("(%d more) ", rows_below) : g_strdup("");
    return g_strconcat(" q quit  arrows choose  p pause/resume  P whole queue  c cancel ", more,
                       NULL);
}

static void draw(Top *top)
{
    g_auto(Overview) overview = overview_of(top);
    const int count = (int)overview.rows->len;
    const int height = LINES - 1;
    const int fixed = fixed_rows(&overview);
    const int chosen = chosen_row(top, &overview);
    top->scrolled = CLAMP(top->scrolled, 0, MAX(count - height, 0));
    erase();
    for (int y = 0; y < MIN(height, count); y++) {
        const int index = y < fixed ? y : y + top->scrolled;
        const Row *row = &g_array_index(overview.rows, Row, index);
        const attr_t style =
            row->style == STYLE_HEADING ? A_BOLD : (attr_t)COLOR_PAIR((int)row->style);
        draw_row(y, row->text, index == chosen ? style | A_REVERSE : style);
        if (index == chosen)
            mvaddch(y, 0, row->text[0] == ' ' ? '>' : (chtype)row->text[0]);
    }
    g_autofree char *footer = footer_of(top, count - height - top->scrolled);
    draw_row(height, footer, A_REVERSE);
    refresh();
}

/* Keys */

/* Chooses the next job up or down, or the first on the screen, and scrolls to it. Past the last
 * job, it scrolls to the rows beyond. */
static void choose_next(Top *top, int direction)
{
    g_auto(Overview) overview = overview_of(top);
    const int count = (int)overview.rows->len;
    const int first = fixed_rows(&overview) + top->scrolled;
    const int last = LINES - 2 + top->scrolled;
    const int from = chosen_row(top, &overview);
    const gboolean is_shown = from >= first && from <= last;
    int row = is_shown ? from + direction : first;
    while (row >= 0 && row < count && !id_at(&overview, row))
        row += is_shown ? direction : 1;
    if (row < 0 || row >= count) {
        top->scrolled += direction;
        return;
    }
    top->chosen = id_at(&overview, row);
    top->scrolled += row < first ? row - first : MAX(MIN(row + 1, count - 1) - last, 0);
}

/* The chosen job, or NULL with a notice. */
static const json_t *chosen_job(Top *top)
{
    g_auto(Overview) overview = overview_of(top);
    const int row = chosen_row(top, &overview);
    if (row >= 0)
        return g_array_index(overview.rows, Row, row).job;
    top->notice = g_strdup("Choose a job with the arrows first");
    return NULL;
}

/* An id of 0 stands for the whole queue. */
static void steer(Top *top, QnSteeringKind kind, int64_t id)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) entries =
        qn_steer(top->folder, &(QnSteering){.kind = kind, .ids = &id, .n_ids = id != 0}, &error);
    if (!entries)
        top->notice = qn_text_printable(error->message);
    else if (id)
        top->notice = g_strdup_printf(
            "Job %" PRId64 " is %s", id,
            kind == QN_STEER_RESUME ? "resumed" : qn_entry_state_name(entries->pdata[0]));
    top->next_look_s = 0;
}

static void take_key(Top *top, int key)
{
    const gboolean was_asked = top->asks;
    top->asks = FALSE;
    g_clear_pointer(&top->notice, g_free);
    const json_t *job = !was_asked && (key == 'p' || key == 'c') ? chosen_job(top) : NULL;
    if (was_asked && key == 'y')
        steer(top, QN_STEER_CANCEL, top->chosen);
    else if (was_asked)
        return;
    else if (job && key == 'p')
        steer(top, json_is_true(json_object_get(job, "paused")) ? QN_STEER_RESUME : QN_STEER_PAUSE,
              top->chosen);
    else if (job)
        top->asks = TRUE;
    else if (key == 'P')
        steer(top,
              json_is_true(json_object_get(top->view, "paused")) ? QN_STEER_RESUME : QN_STEER_PAUSE,
              0);
    else if (key == KEY_DOWN || key == 'j' || key == KEY_UP || key == 'k')
        choose_next(top, key == KEY_DOWN || key == 'j' ? 1 : -1);
    else if (key == KEY_NPAGE || key == ' ' || key == KEY_PPAGE)
        top->scrolled += key == KEY_PPAGE ? -LINES / 2 : LINES / 2;
    else if (key == KEY_HOME || key == KEY_END)
        top->scrolled = key == KEY_HOME ? 0 : G_MAXINT / 2;
}

static gboolean watch(Top *top, GError **error)
{
    draw(top);
    while (!qn_stop_wanted(&top->session->rt)) {
        const double asked_s = qn_now_s();
        const int key = getch();
        if ((key == 'q' || key == 'Q') && !top->asks)
            break;
        if (key == ERR && qn_now_s() - asked_s < 0.001) /* The keyboard has gone. */
            g_usleep(KEY_WAIT_MS * 1000UL);
        if (key != ERR && key != KEY_RESIZE)
            take_key(top, key);
        const gboolean due = qn_now_s() >= top->next_look_s;
        if (due && !look(top, error))
            return FALSE;
        if (due || key != ERR)
            draw(top);
    }
    return TRUE;
}

static gboolean show_top(Session *session, GError **error)
{
    if (session->json || !qn_fd_is_terminal(QN_STDOUT))
        return status_command.run(session, error);
    session->console.quiet = TRUE;
    g_auto(Top) top = {.session = session, .folder = session_old_folder(session, error)};
    if (!top.folder || !look(&top, error))
        return FALSE;
    setlocale(LC_CTYPE, "");
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return qn_fail(error, QN_ERROR_INPUT,
                       "the terminal '%s' is not known; set TERM, or use `quern status`",
                       g_getenv("TERM") ? g_getenv("TERM") : "");
    set_up_screen();
    const gboolean ok = watch(&top, error);
    endwin();
    delscreen(screen);
    return ok;
}

const Command top_command = {
    .name = "top",
    .summary = "Keep the cards and the queue's jobs on the screen, with keys to pause and cancel",
    .example = "quern top --dir ~/gimps",
    .only_informs = TRUE,
    .options = listing_options,
    .run = show_top,
};
