#include "queue/entry.h"

#include <inttypes.h>

#include "io/display.h"

const char *const qn_job_states[] = {"waiting", "running",   "paused", "done",
                                     "failed",  "cancelled", NULL};
const char *const qn_job_kinds[] = {"command", "line", "program", NULL};

QnEntry *qn_entry_new(QnJobKind kind, const char *app, const char *command)
{
    QnEntry *entry = g_new(QnEntry, 1);
    *entry = (QnEntry){
        .kind = kind,
        .app = g_strdup(app),
        .command = g_strdup(command),
        .gpus = QN_NOT_SET,
        .cpus = QN_NOT_SET,
        .work = 1,
        .device = QN_NOT_SET,
    };
    return entry;
}

void qn_entry_free(QnEntry *entry)
{
    if (!entry)
        return;
    char *const texts[] = {entry->token,   entry->app,       entry->command,
                           entry->program, entry->directory, entry->wanted,
                           entry->task,    entry->run,       entry->reason};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_clear_pointer(&entry->after, g_array_unref);
    g_free(entry);
}

void qn_entry_describe(QnEntry *entry, const QnJob *job)
{
    qn_entry_set(&entry->task, job->id);
    entry->work = MAX(job->forecast.work, 1);
    entry->size = (int64_t)job->forecast.size;
    entry->ram = (int64_t)job->forecast.host_bytes;
}

gboolean qn_entry_is_open(const QnEntry *entry)
{
    return entry->state == QN_JOB_WAITING || entry->state == QN_JOB_RUNNING;
}

const char *qn_entry_state_name(const QnEntry *entry)
{
    return qn_job_states[entry->is_paused && qn_entry_is_open(entry) ? QN_JOB_PAUSED
                                                                     : entry->state];
}

QnPrerequisite qn_prerequisite_of(int64_t id, QnJobState state)
{
    const QnAwaitedState fate = state == QN_JOB_FAILED      ? QN_AWAITED_FAILED
                                : state == QN_JOB_CANCELLED ? QN_AWAITED_CANCELLED
                                                            : QN_AWAITED_OPEN;
    return (QnPrerequisite){id, fate, state == QN_JOB_RUNNING};
}

void qn_entry_follow(QnEntry *entry, const QnEntry *other)
{
    for (guint i = entry->after ? entry->after->len : 0; i-- > 0;) {
        QnPrerequisite *prerequisite = &g_array_index(entry->after, QnPrerequisite, i);
        if (prerequisite->id == other->id && other->state == QN_JOB_DONE)
            g_array_remove_index(entry->after, i);
        else if (prerequisite->id == other->id)
            *prerequisite = qn_prerequisite_of(other->id, other->state);
    }
    if (entry->after && entry->after->len == 0)
        g_clear_pointer(&entry->after, g_array_unref);
}

char *qn_entry_after_reason(const QnEntry *entry)
{
    return qn_prerequisites_reason(&g_array_index(entry->after, QnPrerequisite, 0),
                                   entry->after->len);
}

void qn_entry_reopen(QnEntry *entry)
{
    entry->state = QN_JOB_WAITING;
    entry->restarts = 0;
    qn_entry_set(&entry->reason, NULL);
    if (entry->kind != QN_KIND_PROGRAM)
        entry->vram = 0; /* Its options, or the cards, may have changed by now. */
}

int qn_entry_size_class(const QnEntry *entry)
{
    return entry->size > 0 ? (int)g_bit_storage((gulong)entry->size) : 0;
}

void qn_entry_set(char **member, const char *text)
{
    char *copy = g_strdup(text);
    g_free(*member);
    *member = copy;
}

char *qn_command_quote(const char *const *words)
{
    GString *command = g_string_new(NULL);
    for (const char *const *word = words; *word; word++) {
        g_autofree char *quoted = qn_shell_word(*word);
        g_string_append_printf(command, "%s%s", word == words ? "" : " ", quoted);
    }
    return g_string_free(command, FALSE);
}

char *qn_entry_file(const QnFolder *folder, int64_t id, const char *suffix)
{
    g_autofree char *name = g_strdup_printf(QN_LOGS_FOLDER "/%" PRId64 ".%s", id, suffix);
    return qn_folder_file(folder, name);
}
