/* add.c: `quern add` checks a command and puts it in the queue. */
#include <inttypes.h>

#include "base/files.h"
#include "base/number.h"
#include "cli/session.h"
#include "io/display.h"
#include "placement/placement.h"
#include "queue/environment.h"

enum {
    MAX_APP_BYTES = 255,
};

static const QnOption OPTIONS[] = {
    {"app", "NAME", "the job's app, as app_config.xml names it (default: the command's name)",
     QN_TEXT},
    {"exec", NULL, "COMMAND is another program, and --vram then caps its memory on the card",
     QN_FLAG},
    {"gpus", "X", "the job's share of a GPU; with --exec also 0, or several (default: measured)",
     QN_TEXT},
    {"cpus", "X", "the CPUs that the job keeps busy (default: 0.1, or 1 with no GPU)",
     QN_REAL(0, 100000)},
    {"ram", "SIZE", "with --exec: fail the job if it takes more host memory than this", QN_SIZE},
    {"no-env", NULL, "with --exec: use the environment of `quern run`, and keep none", QN_FLAG,
     .needs = "exec"},
    {PRIORITY_OPTION, .preset = "0"},
    {"after", "ID", "start only once job ID is done, and fail if it is not; may be repeated",
     QN_TEXT},
    {"stall-timeout", "S",
     "restart the job after S seconds with no progress, or with --exec no output",
     QN_STALL_SECONDS},
    {0},
};

/* The current directory. Within the work folder it is relative, so that the folder can be moved. */
static char *directory_here(const Session *session)
{
    g_autofree char *folder = qn_path_absolute(session_dir(session));
    g_autofree char *here = qn_path_absolute(".");
    const size_t length = strlen(folder);
    if (g_str_has_prefix(here, folder) && (here[length] == '/' || !here[length]))
        return g_strconcat(".", here + length, NULL);
    return g_steal_pointer(&here);
}

static QnEntry *program_entry(const QnArgs *args, GError **error)
{
    const char *name = args->operands[0];
    const gboolean is_yet_to_come =
        qn_args_has(args, "after") && strchr(name, '/') && !g_file_test(name, G_FILE_TEST_EXISTS);
    g_autofree char *path = is_yet_to_come ? g_strdup(name) : program_path(name, error);
    if (!path)
        return NULL;
    g_autofree char *app = g_path_get_basename(name);
    g_autofree char *command = qn_command_quote(args->operands);
    g_autoptr(QnEntry) entry = qn_entry_new(QN_KIND_PROGRAM, app, command);
    entry->program = g_strdup(strchr(name, '/') ? name : path); /* A service has another PATH. */
    entry->has_environment = !qn_args_has(args, "no-env");
    entry->vram = (int64_t)qn_args_size(args, "vram");
    entry->silence_s = qn_args_or(args, "stall-timeout", entry->silence_s);
    return g_steal_pointer(&entry);
}

/* A quern command */

/* The files that the command will write. */
typedef struct {
    GPtrArray *paths;
    char *task;
    gboolean are_proofs;
} Outputs;

static void outputs_clear(Outputs *outputs)
{
    g_ptr_array_unref(outputs->paths);
    g_free(outputs->task);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outputs, outputs_clear)

/* A command with no job has at most the file of its --output. */
static void note_outputs(const CommandLine *line, const QnJob *job, Outputs *outputs)
{
    const char *path = qn_args_get(&line->args, "output");
    outputs->task = g_strdup(job ? job->id : line->command.name);
    outputs->are_proofs = job && job->makes_proofs;
    for (guint i = 0; job && i < job->outputs->len; i++)
        g_ptr_array_add(outputs->paths, g_strdup(job->outputs->pdata[i]));
    if (!job && path)
        qn_outputs_add(outputs->paths, path);
}

/* "quern", the command's words, and the options of `add` that are meant for the command. */
static char **words_of(const QnArgs *args)
{
    static const char *const passed_on[] = {"--vram", "--stall-timeout"};
    const char *const *operands = args->operands;
    g_autofree char *first = g_path_get_basename(*operands);
    if (g_str_equal(first, "quern"))
        operands++;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, "quern");
    for (; *operands && !g_str_equal(*operands, "--"); operands++)
        g_strv_builder_add(words, *operands);
    for (size_t i = 0; i < G_N_ELEMENTS(passed_on); i++) {
        const char *value = qn_args_get(args, passed_on[i] + strlen("--"));
        if (value)
            g_strv_builder_add_many(words, passed_on[i], value, NULL);
    }
    g_strv_builder_addv(words, (const char **)operands);
    return g_strv_builder_end(words);
}

/* What only this process can open is gone by the time the job runs, and would read as empty. */
static gboolean outlasts_this(const char *word, GError **error)
{
    const gboolean is_own = g_str_equal(word, "/dev/stdin") || g_str_has_prefix(word, "/dev/fd/") ||
                            g_str_has_prefix(word, "/proc/self/");
    if (is_own || (!g_str_equal(word, "/dev/stdout") && qn_file_info(word).kind == QN_FILE_PIPE))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s is a pipe or an open stream, which a queued job cannot use; name a file",
                       word);
    return TRUE;
}

static gboolean names_only_files(const QnArgs *args, GError **error)
{
    for (const char *const *operand = args->operands; *operand; operand++) {
        if (!outlasts_this(g_str_equal(*operand, "-") ? "/dev/stdin" : *operand, error))
            return FALSE;
    }
    for (guint i = 0; args->values && i < args->values->len; i++) {
        if (!outlasts_this(g_array_index(args->values, QnOptionValue, i).text, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean may_be_queued(const Session *session, CommandLine *line, GError **error)
{
    if (!line->has_command || qn_args_get(&line->args, "help") ||
        qn_args_get(&line->args, "version"))
        return qn_fail(error, QN_ERROR_INPUT, "add takes a command to run, as in: %s",
                       add_command.example);
    if (line->command.queued == QUEUED_NEVER)
        return qn_fail(error, QN_ERROR_INPUT, "`quern %s` %s", line->command.name,
                       line->command.has_child ? "is `quern add --exec --vram SIZE` in the queue"
                                               : "works on the queue, and cannot be in it");
    const char *dir = qn_args_get(&line->args, "dir");
    g_autofree char *its = dir ? qn_path_absolute(dir) : NULL;
    g_autofree char *ours = qn_path_absolute(session_dir(session));
    if (its && !g_str_equal(its, ours))
        return qn_fail(
            error, QN_ERROR_INPUT,
            "a queued job works in its queue's folder; write `quern add --dir %s -- ...`", dir);
    return names_only_files(&line->args, error) && command_line_parse_values(line, error) &&
           (!line->command.check || line->command.check(&line->args, error));
}

/* A command that runs as its own process gets its device from the environment alone. */
static char *process_command(const Session *session, char **words, gboolean on_all)
{
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    g_autofree char *folder = qn_path_absolute(session_dir(session));
    g_autofree char *here = qn_path_absolute(".");
    g_strv_builder_add(kept, *words++);
    if (!g_str_equal(folder, here))
        g_strv_builder_add_many(kept, "--dir", folder, NULL);
    if (on_all)
        g_strv_builder_add_many(kept, "--device", "all", NULL);
    for (; *words; words++) {
        if (g_str_equal(*words, "--device") && words[1])
            words++;
        else if (!g_str_has_prefix(*words, "--device="))
            g_strv_builder_add(kept, *words);
    }
    g_auto(GStrv) command = g_strv_builder_end(kept);
    return qn_command_quote((const char *const *)command);
}

/* Reads the inputs now, so that a fault in them is not found only in the night. A file that is
 * missing or unsound may be one that a prerequisite has yet to finish; *job is then NULL. */
static gboolean check_job(Session *session, const CommandLine *line, QnJob **job, GError **error)
{
    const QnWorkload *workload = line->command.workload;
    g_autoptr(GError) failure = NULL;
    g_autoptr(QnJob) parsed = workload->parse(workload, &line->args, &failure);
    if (parsed && qn_job_prepare(parsed, &session->rt, &failure))
        *job = g_steal_pointer(&parsed);
    else if (qn_args_has(session->args, "after") &&
             (qn_error_is(failure, QN_ERROR_MISSING) ||
              (parsed && qn_error_is(failure, QN_ERROR_INPUT))))
        qn_log(&session->rt, QN_LOG_INFO, "%s; the job's inputs are checked when it starts",
               failure->message);
    else
        return qn_fail_with(error, &failure);
    return TRUE;
}

static QnEntry *entry_of(Session *session, const CommandLine *line, char **words, Outputs *outputs,
                         GError **error)
{
    const Command *command = &line->command;
    const char *device = qn_args_get(&line->args, "device");
    device = device ? device : qn_args_get(session->args, "device");
    const gboolean on_all = device && g_ascii_strcasecmp(device, "all") == 0;
    const QnWorkload *workload = command->workload;
    g_autoptr(QnJob) job = NULL;
    if (workload && !check_job(session, line, &job, error))
        return NULL;
    if (on_all && !(workload && qn_workload_divides(job ? job->workload : workload))) {
        qn_error_set(error, QN_ERROR_INPUT,
                     "--device all: this work does not divide; leave that out, and it goes to any");
        return NULL;
    }
    note_outputs(line, job, outputs);
    const gboolean is_task = workload && !on_all;
    g_autofree char *text = is_task ? qn_command_quote((const char *const *)words + 1)
                                    : process_command(session, words, on_all);
    QnEntry *entry = qn_entry_new(is_task ? QN_KIND_COMMAND : QN_KIND_PROGRAM, command->name, text);
    entry->wanted = on_all ? NULL : g_strdup(device);
    if (is_task && job)
        qn_entry_describe(entry, job);
    else if (on_all)
        entry->gpus = QN_ALL_GPUS;
    else if (!is_task)
        entry->gpus = command->queued == QUEUED_ON_DEVICE ? 1 : 0;
    return entry;
}

/* For the likely mistakes, *error gets the cure in the place of the parser's message. */
static void explain_refusal(const CommandLine *line, char **words, GError **error)
{
    const char *misplaced = NULL;
    for (char **word = words; *word; word++) {
        if (g_str_has_prefix(*word, "--") && qn_option_named(OPTIONS, *word + 2) &&
            !g_str_equal(*word, "--stall-timeout"))
            misplaced = *word;
    }
    if (misplaced) {
        g_clear_error(error);
        qn_error_set(error, QN_ERROR_INPUT, "%s is an option of add; put it before the command",
                     misplaced);
    } else if (!line->has_command && words[1] && *words[1] != '-' && strchr(words[1], '=')) {
        g_clear_error(error);
        qn_error_set(error, QN_ERROR_INPUT,
                     "'%s' is not a command; a work line goes into " QN_WORK_FILE
                     ", and a variable goes before `quern add --exec`",
                     words[1]);
    } else if (!line->has_command) {
        g_prefix_error(error, "another program needs `quern add --exec`: ");
    }
}

static QnEntry *command_entry(Session *session, Outputs *outputs, GError **error)
{
    g_auto(GStrv) words = words_of(session->args);
    g_auto(CommandLine) line;
    if (command_line_parse(&line, words, error))
        return may_be_queued(session, &line, error)
                   ? entry_of(session, &line, words, outputs, error)
                   : NULL;
    explain_refusal(&line, words, error);
    return NULL;
}

/* Both kinds */

static gboolean read_needs(const QnArgs *args, QnEntry *entry, GError **error)
{
    const gboolean is_program = entry->program != NULL;
    const char *app = qn_args_get(args, "app");
    g_autofree char *printable = app ? qn_text_printable(app) : NULL;
    if (app && (!g_str_equal(app, printable) || strlen(app) > MAX_APP_BYTES))
        return qn_fail(error, QN_ERROR_INPUT, "--app: give a name of at most %d printable bytes",
                       MAX_APP_BYTES);
    if (app)
        qn_entry_set(&entry->app, app);
    if (!is_program && qn_args_get(args, "ram"))
        return qn_fail(error, QN_ERROR_INPUT, "--ram is for --exec: quern's jobs plan their own");
    if (strlen(entry->command) > QN_MAX_COMMAND_BYTES)
        return qn_fail(error, QN_ERROR_INPUT, "the command is longer than %s; put it in a script",
                       qn_format_size(QN_MAX_COMMAND_BYTES).text);
    const char *device = is_program ? qn_args_get(args, "device") : NULL;
    if (device && g_ascii_strcasecmp(device, "all") == 0)
        entry->gpus = QN_ALL_GPUS;
    else if (device)
        entry->wanted = g_strdup(device);
    entry->priority = (int)qn_args_number(args, "priority");
    entry->cpus = qn_args_or(args, "cpus", entry->cpus);
    if (qn_args_has(args, "ram"))
        entry->ram = (int64_t)qn_args_size(args, "ram");
    const char *gpus = qn_args_get(args, "gpus"); /* Its range depends on the kind of job. */
    if (gpus && !qn_parse_number("--gpus", gpus, is_program ? 0 : 0.01,
                                 is_program ? QN_MAX_CARDS : 1, &entry->gpus, error))
        return FALSE;
    return entry->gpus != 0 || !entry->vram ||
           qn_fail(error, QN_ERROR_INPUT, "--vram needs a GPU, and --gpus is 0");
}

static gboolean has_device(Session *session, const QnEntry *entry, GError **error)
{
    const GPtrArray *devices = entry->wanted ? session_devices(session, error) : NULL;
    return !entry->wanted || (devices && qn_devices_choose(devices, entry->wanted, error));
}

/* A mistaken folder must not become a work folder. */
static gboolean has_queue_for_prerequisites(Session *session, GError **error)
{
    if (!qn_args_has(session->args, "after"))
        return TRUE;
    g_autoptr(QnFolder) folder = session_old_folder(session, error);
    g_autoptr(QnStore) store = folder ? qn_store_open(folder, QN_STORE_READ, error) : NULL;
    return store != NULL;
}

/* Call it before the job is stored, so that a job cannot be its own prerequisite. */
static GArray *read_prerequisites(const QnArgs *args, QnStore *store, GError **error)
{
    g_autoptr(GPtrArray) words = qn_args_get_all(args, "after");
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (guint i = 0; i < words->len; i++) {
        uint64_t id = 0;
        if (!qn_parse_uint("--after", words->pdata[i], 1, G_MAXINT64, &id, error))
            return NULL;
        g_autoptr(QnEntry) prerequisite = qn_store_get(store, (int64_t)id, NULL, error);
        if (!prerequisite) {
            g_prefix_error(error, "--after: ");
            return NULL;
        }
        g_array_append_val(ids, id);
    }
    return g_steal_pointer(&ids);
}

static gboolean insert_job(const Session *session, QnStore *store, QnEntry *entry,
                           const Outputs *outputs, char **environment, GError **error)
{
    g_autoptr(GArray) after = read_prerequisites(session->args, store, error);
    gboolean ok = after && qn_store_add(store, entry, error) &&
                  qn_store_add_outputs(store, entry->id, outputs->paths, outputs->task, error);
    for (guint i = 0; ok && i < after->len; i++)
        ok = qn_store_add_prerequisite(store, entry->id, g_array_index(after, int64_t, i), error);
    return ok && (!entry->has_environment ||
                  qn_job_environment_save(session->folder, entry->token, environment, error));
}

static gboolean store_job(Session *session, QnStore *store, QnEntry *entry, const Outputs *outputs,
                          char **environment, GError **error)
{
    g_autoptr(QnOutputLock) lock =
        session_claim_outputs(session, outputs->paths, outputs->task, outputs->are_proofs, error);
    if (!lock)
        return FALSE;
    g_clear_pointer(&lock, g_hash_table_unref); /* Or a run that starts the job would meet it. */
    if (qn_store_begin(store, error) &&
        qn_store_end(store, insert_job(session, store, entry, outputs, environment, error), error))
        return TRUE;
    if (entry->token)
        qn_job_environment_remove(session->folder, entry->token);
    return FALSE;
}

static gboolean add(Session *session, GError **error)
{
    const QnArgs *args = session->args;
    if (!args->operands[0])
        return qn_fail(error, QN_ERROR_INPUT, "add takes a command to run, as in: %s",
                       add_command.example);
    g_auto(GStrv) environment = g_get_environ(); /* Before a driver changes it. */
    g_auto(Outputs) outputs = {.paths = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(QnEntry) entry = qn_args_get(args, "exec") ? program_entry(args, error)
                                                         : command_entry(session, &outputs, error);
    const QnFolder *folder = entry && read_needs(args, entry, error) &&
                                     has_device(session, entry, error) &&
                                     has_queue_for_prerequisites(session, error)
                                 ? session_folder(session, error)
                                 : NULL;
    g_autoptr(QnStore) store = folder ? qn_store_open(folder, QN_STORE_CREATE, error) : NULL;
    if (!store)
        return FALSE;
    entry->directory = directory_here(session);
    if (!store_job(session, store, entry, &outputs, environment, error))
        return FALSE;
    if (entry->has_environment && qn_file_is_another_users(folder->path))
        qn_log(&session->rt, QN_LOG_WARNING,
               "job %" PRId64
               " will fail under the `quern run` of the folder's owner, who may not read your "
               "environment; for that run, add it as that user or with --no-env",
               entry->id);
    qn_log(&session->rt, QN_LOG_DETAIL, "job %" PRId64 ": added: %s", entry->id, entry->command);
    json_object_update_new(session->output, qn_json_pack("{sI so ss}", "id", (json_int_t)entry->id,
                                                         "app", qn_json_text(entry->app), "state",
                                                         qn_job_states[entry->state]));
    if (!session->json)
        console_print(&session->console, "%" PRId64, entry->id);
    return TRUE;
}

const Command add_command = {
    .name = "add",
    .operands = "-- COMMAND...",
    .summary = "Check a command, put it in the queue for `quern run`, and print its id",
    .example = "quern add -- prp 1257787; quern add --exec --vram 2G -- ./train.sh",
    .takes_command = TRUE,
    .options = OPTIONS,
    .run = add,
};
