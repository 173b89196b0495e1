/* Changes to an input that keep its parts and fields in place, which few of libFuzzer's own do. */
#include "fuzz/fuzz_input.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

/* Puts `fresh` in the place of data[start, end), and returns the new size. */
static size_t splice(uint8_t *data, size_t size, size_t room, size_t start, size_t end,
                     const void *fresh, size_t bytes)
{
    if (size - (end - start) + bytes > room)
        return size;
    memmove(data + start + bytes, data + end, size - end);
    memcpy(data + start, fresh, bytes);
    return size - (end - start) + bytes;
}

static size_t replace_number(uint8_t *data, size_t size, size_t room, GRand *random)
{
    static const char *const numbers[] = {"0",
                                          "1",
                                          "2",
                                          "-1",
                                          "-2",
                                          "64",
                                          "65",
                                          "65536",
                                          "2147483647",
                                          "4294967295",
                                          "4294967296",
                                          "0.5",
                                          "1e300",
                                          "1e-300",
                                          "1e999",
                                          "9223372036854775807",
                                          "-9223372036854775808",
                                          "18446744073709551615",
                                          ""};
    size_t start = 0;
    for (size_t i = 0, seen = 0; i < size; i++) {
        if (g_ascii_isdigit(data[i]) && (i == 0 || !g_ascii_isalnum(data[i - 1])) &&
            g_rand_int(random) % ++seen == 0)
            start = i;
    }
    size_t end = start;
    while (end < size && (g_ascii_isdigit(data[end]) || data[end] == '.'))
        end++;
    start -= start > 0 && data[start - 1] == '-';
    const char *number = numbers[g_rand_int(random) % G_N_ELEMENTS(numbers)];
    return splice(data, size, room, start, end, number, strlen(number));
}

/* A short part is as likely to be chosen as a long one. */
static size_t change_part(uint8_t *data, size_t size, size_t room, GRand *random)
{
    size_t start = 0;
    size_t end = 0;
    for (size_t from = 0, seen = 0; from <= size;) {
        const uint8_t *next =
            memmem(data + from, size - from, BETWEEN_PARTS, strlen(BETWEEN_PARTS));
        const size_t to = next ? (size_t)(next - data) : size;
        if (g_rand_int(random) % ++seen == 0) {
            start = from;
            end = to;
        }
        from = to + strlen(BETWEEN_PARTS);
    }
    if (g_rand_int(random) % 8 == 0)
        return splice(data, size, room, start, end, "", 0);
    g_autofree uint8_t *part = memcpy(g_malloc(room), data + start, end - start);
    return splice(data, size, room, start, end, part, LLVMFuzzerMutate(part, end - start, room));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    switch (g_rand_int(random) % 3) {
    case 0:
        return replace_number(data, size, room, random);
    case 1:
        return change_part(data, size, room, random);
    default:
        return LLVMFuzzerMutate(data, size, room);
    }
}
