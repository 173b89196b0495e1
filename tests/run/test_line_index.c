/* The index of a work file, through random edits, against a count of what the lines say. */
#include "run/line_index.h"
#include "support/support.h"

/* The exponent whose PRP test each stands for, or 0. */
static const struct {
    const char *text;
    unsigned prp;
} LINES[] = {
    {"PRP=1,2,127,-1", 127},
    {" prp = 1,2,127,-1", 127},
    {"PRP=1,2,521,-1", 521},
    {"PRP=" AID ",1,2,1362763,-1,60,1", 1362763}, /* Its own job is P-1. */
    {"Test=127", 0},
    {"#PRP=1,2,127,-1", 0},
    {"PRP=", 0},
    {"", 0},
};

static void edit(GArray *lines)
{
    for (int edits = g_test_rand_int_range(0, 4); edits > 0; edits--) {
        const guint at = g_test_rand_int_range(0, (int)lines->len + 1);
        const int kind = g_test_rand_int_range(0, G_N_ELEMENTS(LINES));
        if (at < lines->len && g_test_rand_bit())
            g_array_remove_index(lines, at);
        else
            g_array_insert_val(lines, at, kind);
    }
}

static void assert_found(const QnIndexedFile *file, const GArray *lines, unsigned p)
{
    size_t count = 0;
    size_t first = 0;
    for (guint i = lines->len; i-- > 0;) {
        if (LINES[g_array_index(lines, int, i)].prp == p) {
            count++;
            first = i;
        }
    }
    g_autofree char *id = g_strdup_printf("prp-%u", p);
    size_t found = 0;
    g_assert_cmpuint(qn_indexed_file_find(file, id, NULL, &found), ==, count);
    g_assert_cmpuint(found, ==, first);
}

static void test_edits(void)
{
    g_autoptr(QnLineIndex) index = qn_line_index_new();
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(int));
    for (int round = 0; round < 500; round++) {
        edit(lines);
        GString *text = g_string_new(NULL);
        for (guint i = 0; i < lines->len; i++)
            g_string_append_printf(text, "%s\n", LINES[g_array_index(lines, int, i)].text);
        g_autoptr(GBytes) content = g_string_free_to_bytes(text);
        g_autoptr(QnIndexedFile) file = qn_line_index_read(index, "worktodo.txt", content, NULL);
        assert_found(file, lines, 127);
        assert_found(file, lines, 521);
        assert_found(file, lines, 1362763);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/line-index/edits", test_edits);
    return g_test_run();
}
