#include "support/forgery.h"

#include "base/sealed.h"

static gssize size_in(const json_t *header, const char *key)
{
    return (gssize)json_integer_value(json_object_get(header, key));
}

Forgery forgery_read(const char *dir)
{
    g_autofree char *folder = g_build_filename(dir, "checkpoints", NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    const char *name = g_dir_read_name(listing);
    while (name && !g_str_has_suffix(name, ".ckpt"))
        name = g_dir_read_name(listing);
    g_assert_nonnull(name);
    Forgery forgery = {.path = g_build_filename(folder, name, NULL)};
    g_auto(QnSealed) file = {0};
    g_assert_true(qn_unseal_file(&(QnSealFormat){"checkpoint", 2}, forgery.path, &file, NULL));
    const char *body = g_bytes_get_data(file.body, NULL);
    const gssize input = size_in(file.header, "input_bytes");
    const gssize witness = size_in(file.header, "witness_bytes");
    forgery.version = json_object_get(file.header, "witness_bytes") ? 2 : 1;
    forgery.header = json_incref(file.header);
    forgery.input = g_string_new_len(body, input);
    forgery.witness = g_string_new_len(body + input, witness);
    forgery.state = g_string_new_len(body + input + witness,
                                     (gssize)g_bytes_get_size(file.body) - input - witness);
    return forgery;
}

void forgery_write(const Forgery *forgery)
{
    g_autoptr(GBytes) input = g_bytes_new(forgery->input->str, forgery->input->len);
    g_autoptr(GBytes) witness = g_bytes_new(forgery->witness->str, forgery->witness->len);
    g_autoptr(GBytes) state = g_bytes_new(forgery->state->str, forgery->state->len);
    json_object_set_new(forgery->header, "input_bytes",
                        json_integer((json_int_t)forgery->input->len));
    g_autoptr(GBytes) file = qn_seal(&(QnSealFormat){"checkpoint", forgery->version},
                                     forgery->header, (GBytes *[]){input, witness, state}, 3);
    write_file("/", forgery->path, g_bytes_get_data(file, NULL), (gssize)g_bytes_get_size(file));
}

void forgery_clear(Forgery *forgery)
{
    g_free(forgery->path);
    json_decref(forgery->header);
    g_string_free(forgery->input, TRUE);
    g_string_free(forgery->witness, TRUE);
    g_string_free(forgery->state, TRUE);
}

void forgery_drop_witness(Forgery *forgery)
{
    forgery->version = 1;
    g_string_truncate(forgery->witness, 0);
    json_object_del(forgery->header, "witness_bytes");
}
