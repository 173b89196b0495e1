/* systemd: the settings of a unit that break OpenCL, and the notices of `quern run`. */
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/files.h"
#include "support/queues.h"

static const struct {
    const char *settings, *findings, *evidence;
} UNITS[] = {
    {"ProtectSystem=strict", "tmp failed",
     "ProtectSystem=strict leaves it without a writable /tmp"},
    {"ProtectSystem=full\nProtectHome=yes\nLimitMEMLOCK=0\nLimitNOFILE=32\nMemoryDenyWriteExecute="
     "yes",
     "", NULL},
    {"ProtectSystem=strict\nPrivateTmp=true", "", NULL},
    {"ProtectSystem=strict\nReadWritePaths=/srv \\\n# why\n  \"-/tmp/\"", "", NULL},
    {"ProtectSystem = strict\nReadWritePaths=/tmp\nReadWritePaths=\nReadWritePaths=/tmpfs /var/tmp",
     "tmp failed", "ProtectSystem"},
    {"ProtectSystem=strict\nStateDirectory=a\nEnvironment=A=1 TMPDIR=/var/lib/a/tmp", "", NULL},
    {"ProtectSystem=strict\n[Install]\nPrivateTmp=yes", "tmp failed", "ProtectSystem"},
    {"ReadOnlyDirectories=/tmp /srv", "tmp failed", "ReadOnlyPaths=/tmp"},
    {"User=root\nProtectHome=read-only", "cache warning", "ProtectHome=read-only"},
    {"PrivateDevices=on", "devices failed", "PrivateDevices"},
    {"DevicePolicy=closed", "devices failed", "DevicePolicy=closed"},
    {"DeviceAllow=/dev/null rw", "devices failed", "DeviceAllow=/dev/null"},
    {"DevicePolicy=closed\nDeviceAllow=char-drm r", "devices failed", "DevicePolicy=closed"},
    {"ProtectClock=yes", "devices warning", "ProtectClock"},
    {"LimitAS=4G:infinity", "LimitAS failed", "LimitAS=4 GiB"},
    {"LimitAS=16G\nMemoryMax=50%\nTasksMax=infinity", "", NULL},
    {"MemoryMax=100M", "MemoryMax warning", "100 MiB"},
    {"InaccessiblePaths=/srv -/etc/OpenCL", "paths failed", "hides /etc/OpenCL/vendors"},
    {"ProcSubset=pid", "proc warning", "ProcSubset"},
    {"RestrictAddressFamilies=AF_INET AF_INET6", "sockets warning", "AF_UNIX"},
    {"RestrictAddressFamilies=~AF_PACKET", "", NULL},
    {"Environment=CUDA_VISIBLE_DEVICES=", "CUDA_VISIBLE_DEVICES warning", "hides"},
    {"ProtectSystem=strict\nPrivateTmp=yes\nExecStart=/usr/bin/quern run", "", NULL},
    {"ReadOnlyPaths=/dev/shm\nExecStart=/usr/bin/quern run", "ledger warning", "/dev/shm"},
};

/* Its second line prints the drop-in. */
static void apply_cure(const char *dir, const json_t *finding)
{
    g_auto(GStrv) lines = g_strsplit(qn_json_get_text(finding, "fix"), "\n", -1);
    *strstr(lines[1], " | sudo tee /etc/systemd/system/a.service.d/") = '\0';
    g_autofree char *drop_in = NULL;
    g_assert_true(g_spawn_command_line_sync(lines[1], &drop_in, NULL, NULL, NULL));
    write_file(dir, "a.service.d/cure.conf", drop_in, -1);
}

static void test_files(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(UNITS); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_autofree char *text = g_strdup_printf(
            "[Unit]\nPrivateDevices=yes\n[Service]\nExecStart=/bin/true\n%s\n", UNITS[i].settings);
        write_file(dir, "a.service", text, -1);
        g_autoptr(Quern) quern = quern_run(dir, "doctor --unit a.service --json");
        const json_t *finding = assert_findings(quern, UNITS[i].findings);
        if (!finding)
            continue;
        assert_contains(qn_json_get_text(finding, "detail"), UNITS[i].evidence);
        apply_cure(dir, finding);
        g_autoptr(Quern) cured = quern_run(dir, "doctor --unit ./a.service --json");
        assert_findings(cured, "");
    }
}

static void test_systemctl(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(
        dir, "systemctl",
        "#!/bin/sh\n[ \"$4\" = b.service ] || { echo LoadState=not-found; exit; }\ncat <<END\n"
        "ExecStart={ path=/usr/bin/b ; argv[]=/usr/bin/b ; ignore_errors=no "
        "}\nMemoryMax=infinity\nTasksMax=4915\nDevicePolicy=auto\n"
        "DeviceAllow=char-rtc r\nEnvironmentFiles=/etc/default/b "
        "(ignore_errors=yes)\nLimitAS=infinity\nLimitASSoft=4294967296\n"
        "User=b\nPrivateTmp=no\nPrivateDevices=no\nProtectClock=yes\nProtectSystem="
        "no\nReadWritePaths=-/srv/a /srv/b\nSystemCallFilter=~\n"
        "SystemCallErrorNumber=2147483646\nLoadState=loaded\nEND\n",
        -1);
    g_autofree char *path = g_build_filename(dir, "systemctl", NULL);
    g_assert_no_errno(chmod(path, 0755));
    g_autoptr(Quern) quern = quern_run(dir, "PATH=%s:/bin doctor --unit b --json", dir);
    assert_findings(quern, "devices failed, LimitAS failed");
    assert_contains(quern->out, "ProtectClock=yes implies");
    g_autoptr(Quern) as_text = quern_run(dir, "PATH=%s:/bin doctor --unit b", dir);
    assert_contains(as_text->out, "\n\n2 checks have failed.\n\nTo examine the host");
    assert_contains(
        qn_json_get_text(quern->json, "command"),
        "systemd-run --quiet --wait --pipe --collect -p 'DeviceAllow=char-rtc r' -p "
        "EnvironmentFile=-/etc/default/b -p LimitAS=4294967296 "
        "-p ProtectClock=yes -p 'ReadWritePaths=-/srv/a /srv/b' -p TasksMax=4915 -p User=b /");
    quern_fails(2, "no-such-unit.service", dir, "PATH=%s:/bin doctor --unit no-such-unit", dir);
}

static void await_notice(int fd, const char *want)
{
    for (char notice[256] = ""; !strstr(notice, want);)
        g_assert_cmpint(recv(fd, memset(notice, 0, sizeof notice), sizeof notice - 1, 0), >, 0);
}

static void test_notices(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "%s/notify", dir);
    g_auto(QnFd) fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    g_assert_no_errno(bind(fd, (const struct sockaddr *)&address, sizeof address));
    g_assert_no_errno(
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){120, 0}, sizeof(struct timeval)));
    g_autoptr(Quern) run =
        quern_start(dir, "NOTIFY_SOCKET=%s WATCHDOG_USEC=1000000 run --watch", address.sun_path);
    for (int i = 0; i < 3; i++)
        await_notice(fd, "READY=1\nSTATUS=0 running, 0 waiting\nWATCHDOG=1\n");
    add_job(dir, "--exec -- " UNTIL_GO);
    await_notice(fd, "STATUS=1 running, 0 waiting\n");
    kill(run->pid, SIGTERM);
    await_notice(fd, "STOPPING=1\n");
    assert_status(quern_wait(run), 128 + SIGTERM);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/units/files", test_files);
    g_test_add_func("/units/systemctl", test_systemctl);
    g_test_add_func("/units/notices", test_notices);
    return g_test_run();
}
