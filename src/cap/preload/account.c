#include "cap/preload/account.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cap/page.h"

enum {
    /* NVIDIA tells of a buffer's end a millisecond or so after its release. */
    TRIES = 30,
    PAUSE_NS = 1000000,
};

/* A library that stands in for OpenCL's own functions has nowhere else to keep its state. */
static struct {
    pthread_mutex_t mutex;
    pid_t pid; /* The process for which the other fields are set up. */
    uint64_t card_bytes;
    QnCapPage *page;
    int fd, slot;
    QnCapPage own_page; /* If the holder's page is out of reach, each process has the whole cap. */
} account = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static int take_slot(int fd)
{
    for (int slot = 0; slot < QN_CAP_SLOTS; slot++) {
        struct flock lock = qn_cap_slot_lock(slot);
        if (fcntl(fd, F_SETLK, &lock) == 0)
            return slot;
    }
    return -1;
}

static bool join_page(const char *path)
{
    struct stat file;
    const int fd = path ? open(path, O_RDWR | O_CLOEXEC | O_NOCTTY) : -1;
    QnCapPage *page = fd >= 0 && fstat(fd, &file) == 0 && file.st_size == sizeof *page
                          ? mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                          : MAP_FAILED;
    const int slot = page != MAP_FAILED && page->magic == QN_CAP_MAGIC ? take_slot(fd) : -1;
    if (slot >= 0) {
        account.page = page;
        account.fd = fd;
        account.slot = slot;
        return true;
    }
    if (page != MAP_FAILED)
        munmap(page, sizeof *page);
    if (fd >= 0)
        close(fd);
    return false;
}

/* Locks the account, and sets it up in a new process. It also does so in a forked child, which has
 * none of its parent's buffers. */
static void enter(void)
{
    pthread_mutex_lock(&account.mutex);
    if (account.pid == getpid())
        return;
    account.pid = getpid();
    const char *bytes = getenv(QN_CAP_BYTES);
    account.card_bytes = bytes ? strtoull(bytes, NULL, 10) : UINT64_MAX;
    if (!join_page(getenv(QN_CAP_PAGE))) {
        account.page = &account.own_page;
        account.page->limit = account.card_bytes;
        account.fd = -1;
        account.slot = 0;
    }
    account.page->bytes[account.slot] = 0;
    account.page->handshakes++;
}

static void leave(void)
{
    pthread_mutex_unlock(&account.mutex);
}

static uint64_t taken_by_all(void)
{
    uint64_t sum = 0;
    for (int slot = 0; slot < QN_CAP_SLOTS; slot++) {
        const uint64_t bytes = account.page->bytes[slot];
        if (bytes && (slot == account.slot || qn_cap_slot_holder(account.fd, slot) >= 0))
            sum += bytes;
    }
    return sum;
}

uint64_t cap_card_bytes(void)
{
    enter();
    const uint64_t bytes = account.card_bytes;
    leave();
    return bytes;
}

uint64_t cap_free_bytes(void)
{
    enter();
    const uint64_t taken = taken_by_all();
    const uint64_t bytes = account.page->limit > taken ? account.page->limit - taken : 0;
    leave();
    return bytes;
}

/* It counts the bytes and then looks, so of two processes that race, at least one sees both
 * charges. */
static bool try_to_charge(uint64_t bytes)
{
    QnCapPage *page = account.page;
    page->bytes[account.slot] += bytes;
    const uint64_t taken = taken_by_all();
    if (taken > page->limit) {
        page->bytes[account.slot] -= bytes;
        return false;
    }
    for (uint64_t peak = page->peak;
         peak < taken && !atomic_compare_exchange_weak(&page->peak, &peak, taken);)
        continue;
    return true;
}

bool cap_charge(uint64_t bytes)
{
    enter();
    bool fits = false;
    for (int tries = 1; bytes <= account.card_bytes; tries++) {
        fits = try_to_charge(bytes);
        if (fits || tries == TRIES)
            break;
        const struct timespec pause = {.tv_nsec = PAUSE_NS + 1000L * (account.slot % 64)};
        leave();
        nanosleep(&pause, NULL);
        enter();
    }
    if (!fits)
        account.page->refusals++;
    leave();
    return fits;
}

void cap_refund(uint64_t bytes)
{
    enter();
    _Atomic uint64_t *own = &account.page->bytes[account.slot];
    *own -= bytes < *own ? bytes : *own;
    leave();
}
