#include "fuzz/fuzz_input.h"

#include <fcntl.h>

#include "base/sealed.h"
#include "cli/session.h"
#include "fuzz/fuzz_sandbox.h"

enum {
    CARD_BYTES = 80,
    BLOCK_BYTES = 2880,
    MOST_HEADERS = 3,
};

/* A copy, so that a read beyond its end is found. */
GBytes *input_part(GBytes *input, unsigned index)
{
    gsize left = 0;
    const char *at = g_bytes_get_data(input, &left);
    for (; left > 0; index--) {
        const char *end = memmem(at, left, BETWEEN_PARTS, strlen(BETWEEN_PARTS));
        if (index == 0)
            return g_bytes_new(at, end ? (size_t)(end - at) : left);
        const size_t skipped = end ? (size_t)(end - at) + strlen(BETWEEN_PARTS) : left;
        at += skipped;
        left -= skipped;
    }
    return g_bytes_new(NULL, 0);
}

GString *string_of(GBytes *bytes)
{
    g_autoptr(GBytes) taken = bytes;
    return g_string_new_len(g_bytes_get_data(taken, NULL), (gssize)g_bytes_get_size(taken));
}

char *input_text(GBytes *input, unsigned index)
{
    return g_string_free(string_of(input_part(input, index)), FALSE);
}

gboolean starts_with(GBytes *bytes, const char *start)
{
    return g_bytes_get_size(bytes) >= strlen(start) &&
           memcmp(g_bytes_get_data(bytes, NULL), start, strlen(start)) == 0;
}

void put_file(const char *path, GBytes *content)
{
    g_autoptr(GString) text = string_of(content);
    g_autofree char *folder = g_path_get_dirname(path);
    g_assert_no_errno(g_mkdir_with_parents(folder, 0777));
    g_assert_true(g_file_set_contents_full(path, text->str, (gssize)text->len,
                                           G_FILE_SET_CONTENTS_NONE, 0666, NULL));
}

GBytes *with_checksum(GBytes *bytes)
{
    gsize size = 0;
    char *data = g_bytes_unref_to_data(bytes, &size);
    if (size >= sizeof(uint32_t)) {
        const uint32_t crc = qn_crc32(data, size - sizeof crc);
        memcpy(data + size - sizeof crc, &crc, sizeof crc);
    }
    return g_bytes_new_take(data, size);
}

GBytes *confined(GBytes *bytes)
{
    gsize size = 0;
    char *data = g_bytes_unref_to_data(bytes, &size);
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '/' && (i == 0 || !g_ascii_isalnum(data[i - 1])))
            data[i] = '_';
    }
    return g_bytes_new_take(data, size);
}

GBytes *without_paths(GBytes *bytes)
{
    gsize size = 0;
    char *data = g_bytes_unref_to_data(bytes, &size);
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '/' || (data[i] == '.' && i > 0 && data[i - 1] == '.'))
            data[i] = '_';
    }
    return g_bytes_new_take(data, size);
}

static void fill_block(GString *file, char filler)
{
    while (file->len % BLOCK_BYTES)
        g_string_append_c(file, filler);
}

GBytes *as_fits(GBytes *input)
{
    GString *file = g_string_new(NULL);
    for (unsigned part = 0; part < 2 * MOST_HEADERS; part += 2) {
        g_autofree char *header = input_text(input, part);
        g_autoptr(GString) data = string_of(input_part(input, part + 1));
        g_auto(GStrv) cards = g_strsplit(header, "\n", -1);
        if (!*cards)
            break;
        fill_block(file, '\0');
        for (char **card = cards; *card; card++)
            g_string_append_printf(file, "%-*.*s", CARD_BYTES, CARD_BYTES, *card);
        fill_block(g_string_append(file, "END"), ' ');
        g_string_append_len(file, data->str, (gssize)data->len);
    }
    if (g_bytes_get_size(input) % 8) /* The others are cut short. */
        fill_block(file, '\0');
    return g_string_free_to_bytes(file);
}

QnFd hold_file(const char *path)
{
    const QnFd fd = open(path, O_RDWR | O_CLOEXEC);
    g_assert_no_errno(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}));
    return fd;
}

GStrv split_words(const char *text)
{
    GStrv words = g_strsplit(text, " ", -1);
    for (char **word = words; *word; word++)
        g_strdelimit(*word, "\t", ' ');
    return words;
}

void run_command_line(const CommandLine *line)
{
    g_autoptr(GError) error = NULL;
    Session session;
    session_init(&session, line);
    session.console.quiet = TRUE;
    session.rt.log = drop_message;
    session.rt.cache_dir = NULL;
    sandbox.rt = &session.rt;
    const gboolean is_configured = answered(session_configure(&session, &error), &error);
    session.rt.ledger_dir = NULL;
    if (is_configured)
        answered(line->command.run(&session, &error), &error);
    session_print_json(&session);
    session_clear(&session);
}

void run_words(const char *text)
{
    g_auto(GStrv) argv = split_words(text);
    g_auto(CommandLine) line;
    if (command_line_parse(&line, argv, NULL) && command_line_parse_values(&line, NULL) &&
        line.has_command)
        run_command_line(&line);
}
