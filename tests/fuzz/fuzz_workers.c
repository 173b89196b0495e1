/* Fuzzes both ends of the channel between `quern run` and its workers, and what the first makes of
 * the rows of queue.db. */
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz/fuzz_input.h"
#include "fuzz/fuzz_readers.h"
#include "fuzz/fuzz_sandbox.h"
#include "queue/channel.h"

enum {
    MOST_TURNS = 200,
    MOST_ORDERS = 4,
    LINK_FD = 3, /* Where a worker finds its link. */
};

/* What comes before a bar is filled up with zeros to a QnMessage, and its strings follow. */
static void send_message(int fd, GBytes *part)
{
    g_autoptr(GString) packet = string_of(g_bytes_ref(part));
    const char *bar = memchr(packet->str, '|', MIN(packet->len, sizeof(QnMessage)));
    if (bar) {
        const gssize head = bar - packet->str;
        g_string_insert_len(g_string_erase(packet, head, 1), head,
                            (const char[sizeof(QnMessage)]){0}, (gssize)sizeof(QnMessage) - head);
    }
    send(fd, packet->str, packet->len, MSG_DONTWAIT | MSG_NOSIGNAL);
}

typedef struct {
    GBytes *input;
    unsigned next;
    unsigned silent_turns;
} Script;

static void act(MockWorker *worker, GBytes *part, const char *text)
{
    if (g_bytes_get_size(part) == 0) {
        qn_fd_close(&worker->channel);
    } else if (g_str_has_prefix(text, "exit ")) {
        worker->status = (uint16_t)g_ascii_strtoull(text + strlen("exit "), NULL, 10);
        qn_fd_close(&worker->channel);
    } else {
        send_message(worker->channel, part);
    }
}

/* Each time that the supervisor listens, all its workers do as the next part says: a message,
 * "exit STATUS", "wait TURNS" or a receipt to leave. An empty part stops the run. */
static void play_workers(void *data)
{
    Script *script = data;
    if (script->silent_turns > 0) {
        script->silent_turns--;
        return;
    }
    g_autoptr(GBytes) part = input_part(script->input, script->next++);
    g_autofree char *text = input_text(part, 0);
    if (g_str_has_prefix(text, "wait ")) {
        script->silent_turns =
            (unsigned)g_ascii_strtoull(text + strlen("wait "), NULL, 10) % MOST_TURNS;
        return;
    }
    if (g_str_has_prefix(text, "quern ")) {
        put_file("checkpoints/a.receipt", with_checksum(g_bytes_ref(part)));
        return;
    }
    if (g_bytes_get_size(part) == 0)
        qn_stop_request(sandbox.rt);
    for (unsigned i = 0; i < sandbox.n_workers; i++) {
        if (sandbox.workers[i].channel >= 0)
            act(&sandbox.workers[i], part, text);
    }
}

/* The jobs, the throughput records, the options of `quern run`, the work file and app_config.xml;
 * and then what the workers do. */
void fuzz_supervisor(GBytes *input)
{
    g_autoptr(GBytes) safe = without_paths(g_bytes_ref(input));
    put_store(safe, FALSE);
    g_autofree char *options = input_text(safe, 2);
    put_file(QN_WORK_FILE, input_part(safe, 3));
    g_autoptr(GBytes) config = input_part(safe, 4);
    if (g_bytes_get_size(config))
        put_file("app_config.xml", g_steal_pointer(&config));
    sandbox.on_poll = play_workers;
    sandbox.user = &(Script){safe, 5, 0};
    g_autofree char *words = g_strconcat("quern run --cpus 4 --ram 8G ", options, NULL);
    run_words(g_strchomp(words));
}

/* An order in each part: for a keeper if the first is for a program, and else for a worker. */
void fuzz_orders(GBytes *input)
{
    g_autoptr(GBytes) safe = without_paths(g_bytes_ref(input));
    int ends[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
    for (unsigned i = 0; i < MOST_ORDERS; i++) {
        g_autoptr(GBytes) part = input_part(safe, i);
        send_message(ends[0], part);
    }
    close(ends[0]);
    QnMessage first = {0};
    recv(ends[1], &first, sizeof first, MSG_PEEK);
    g_auto(QnFd) displaced = dup(LINK_FD);
    g_assert_no_errno(dup2(ends[1], LINK_FD));
    close(ends[1]);
    g_assert_no_errno(g_mkdir_with_parents("checkpoints", 0777));
    g_assert_no_errno(g_mkdir_with_parents("logs", 0777));
    run_words(first.order.kind == QN_KIND_PROGRAM ? "quern worker --keep" : "quern worker");
    g_assert_no_errno(dup2(displaced, LINK_FD));
}
