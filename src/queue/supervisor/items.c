/* items.c: a job as the supervisor holds it, and its log. */
#include <fcntl.h>
#include <inttypes.h>

#include "base/files.h"
#include "io/display.h"
#include "queue/supervisor/private.h"

Item *qn_item_new(QnEntry *entry)
{
    Item *item = g_new(Item, 1);
    *item = (Item){.entry = entry, .place = SIZE_MAX};
    g_snprintf(item->name, sizeof item->name, "job %" PRId64, entry->id);
    return item;
}

void qn_attempt_clear(Attempt *attempt)
{
    g_free(attempt->unit);
    g_free(attempt->wait);
    g_free(attempt->why);
    *attempt = (Attempt){0};
}

void qn_item_free(Item *item)
{
    if (!item)
        return;
    qn_attempt_clear(&item->attempt);
    qn_entry_free(item->entry);
    g_free(item->wait_reason);
    g_free(item);
}

gboolean qn_item_is_waiting(const Item *item)
{
    return item->entry->state == QN_JOB_WAITING && !item->unrecorded && !item->attempt.child;
}

/* A log is never worth failing for. */
void qn_item_write_log(const Supervisor *sv, const Item *item, QnLogLevel level, const char *text)
{
    qn_log(sv->rt, level, "%s", text);
    g_autofree char *path = qn_entry_file(sv->folder, item->entry->id, "log");
    g_auto(QnFd) fd = qn_file_create(path, O_WRONLY | O_APPEND | O_NONBLOCK);
    g_autofree char *line = qn_log_line(level == QN_LOG_WARNING ? "warning: " : "", text);
    if (fd >= 0)
        qn_fd_write(fd, line, strlen(line));
}

void qn_item_log(const Supervisor *sv, const Item *item, QnLogLevel level, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *text = g_strdup_printf("%s: %s", item->name, message);
    qn_item_write_log(sv, item, level, text);
}
