/* status.c: `quern status` prints how the jobs stand, and `quern top` keeps them on the screen. */
#include <locale.h>

#define NCURSES_NOMACROS
#include <curses.h>

#include "cli/overview.h"
#include "cli/session.h"
#include "io/display.h"
#include "queue/card_monitor.h"
#include "queue/view.h"

static const double REFRESH_S = 1;
static const double PAUSE_FACTOR = 10; /* A long queue takes at most a tenth of a core. */

enum {
    KEY_WAIT_MS = 200,
};

static gboolean print_status(Session *session, GError **error)
{
    g_autoptr(QnFolder) folder = session_old_folder(session, error);
    g_autoptr(json_t) view = folder ? qn_view(folder, error) : NULL;
    if (!view)
        return FALSE;
    json_object_update(session->output, view);
    if (session->json)
        return TRUE;
    g_auto(Overview) overview = overview_new(view, 0, qn_args_has(session->args, "all"));
    for (guint i = 0; i < overview.rows->len; i++)
        console_print(&session->console, "%s", g_array_index(overview.rows, Row, i).text);
    return TRUE;
}

/* top */

typedef struct {
    Session *session;
    QnFolder *folder;
    GPtrArray *monitors; /* Made when first needed, if no run shows its cards. */
    json_t *view;
    double next_look_s;
    int scrolled;
} Top;

static void top_clear(Top *top)
{
    g_clear_pointer(&top->monitors, g_ptr_array_unref);
    qn_folder_free(top->folder);
    json_decref(top->view);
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

/* The cards stay in place while the jobs scroll, if the screen has room for both. */
static void draw(Top *top)
{
    g_auto(Overview) overview =
        overview_new(top->view, COLS, qn_args_has(top->session->args, "all"));
    const int count = (int)overview.rows->len;
    const int height = LINES - 1;
    const int fixed = (int)overview.head < height * 2 / 3 ? (int)overview.head : 0;
    top->scrolled = CLAMP(top->scrolled, 0, MAX(count - height, 0));
    erase();
    for (int y = 0; y < MIN(height, count); y++) {
        const Row *row = &g_array_index(overview.rows, Row, y < fixed ? y : y + top->scrolled);
        draw_row(y, row->text,
                 row->style == STYLE_HEADING ? A_BOLD : (attr_t)COLOR_PAIR((int)row->style));
    }
    const int below = count - height - top->scrolled;
    g_autofree char *footer =
        count > height
            ? g_strdup_printf(" q quits; arrows and page keys scroll (%d more below) ", below)
            : g_strdup(" q quits ");
    draw_row(height, footer, A_REVERSE);
    refresh();
}

static int scrolled_by(int key, int scrolled)
{
    switch (key) {
    case KEY_DOWN:
    case 'j':
        return scrolled + 1;
    case KEY_UP:
    case 'k':
        return scrolled - 1;
    case KEY_NPAGE:
    case ' ':
        return scrolled + LINES / 2;
    case KEY_PPAGE:
        return scrolled - LINES / 2;
    case KEY_HOME:
        return 0;
    case KEY_END:
        return G_MAXINT / 2;
    default:
        return scrolled;
    }
}

static gboolean watch(Top *top, GError **error)
{
    draw(top);
    while (!qn_stop_wanted(&top->session->rt)) {
        const double asked_s = qn_now_s();
        const int key = getch();
        if (key == 'q' || key == 'Q')
            break;
        if (key == ERR && qn_now_s() - asked_s < 0.001) /* The keyboard has gone. */
            g_usleep(KEY_WAIT_MS * 1000UL);
        top->scrolled = scrolled_by(key, top->scrolled);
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
        return print_status(session, error);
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

static const QnOption OPTIONS[] = {
    {"all", NULL, "list every done or cancelled job, and not only the last ten", QN_FLAG}, {0}};

const Command status_command = {
    .name = "status",
    .summary = "List the queue's jobs, with their progress or why they wait",
    .example = "quern status --json",
    .options = OPTIONS,
    .run = print_status,
};

const Command top_command = {
    .name = "top",
    .summary = "Keep the cards and the queue's jobs on the screen, until q is pressed",
    .example = "quern top --dir ~/gimps",
    .options = OPTIONS,
    .run = show_top,
};
