/* Preloaded into the real programs, to make one of gitplumb's write steps go wrong.
 *
 * The victim is the Python process with TRIP_WORD among its arguments. Each change that it or a
 * child of it makes below TRIP_ROOT is a step, and so is each request that changes a bucket.
 * Steps are numbered by their place in the file TRIP_LOG. From step TRIP_STEP on, TRIP_FAULT holds:
 *   kill  the process that was about to act, and those above it up to the victim, die of SIGKILL
 *   full  writes and new folders fail with ENOSPC; as on a real disk, empty files can be made
 * A write that is hit stores the first half of its bytes.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define ROW 256

static const char *root, *log_path;
static long chosen;
static int armed, kills;

__attribute__((constructor)) static void arm(int count, char **words) {
    const char *name = basename(words[0]);
    for (int i = 1; i < count && !strncmp(name, "python", 6); i++)
        if (!strcmp(words[i], getenv("TRIP_WORD"))) setenv("TRIP_ARMED", "1", 0);
    if (!getenv("TRIP_ARMED")) return;
    root = strdup(getenv("TRIP_ROOT"));
    log_path = strdup(getenv("TRIP_LOG"));
    chosen = atol(getenv("TRIP_STEP"));
    kills = !strcmp(getenv("TRIP_FAULT"), "kill");
    armed = 1;
}

static int file_holds(pid_t process, const char *name, const char *text) {
    static char content[1 << 16];
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", process, name);
    int file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
    ssize_t size = read(file, content, sizeof content);
    close(file);
    return size > 0 && memmem(content, size, text, strlen(text));
}

static pid_t parent_of(pid_t process) {
    char path[64];
    pid_t parent = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE *file = fopen(path, "r");
    if (file) fscanf(file, "%*d (%*[^)]) %*c %d", &parent), fclose(file);
    return parent;
}

/* The victim is looked for among the ancestors, because a hook may have forked since it began. */
static void kill_up_from(pid_t process) {
    if (!file_holds(process, "environ", log_path)) return;
    if (file_holds(process, "environ", "TRIP_ARMED=") || file_holds(process, "cmdline", "python")) {
        kill_up_from(parent_of(process));
        kill(process, SIGKILL);
    }
}

enum verdict { BEFORE, HIT, AFTER };

static enum verdict record(const char *action, const char *subject) {
    char row[ROW + 1];
    snprintf(row, sizeof row, "%-7s%-*.*s\n", action, ROW - 8, ROW - 8, subject);
    int log = syscall(SYS_openat, AT_FDCWD, log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    syscall(SYS_write, log, row, ROW);
    long number = lseek(log, 0, SEEK_CUR) / ROW;
    close(log);
    return !chosen || number < chosen ? BEFORE : number == chosen ? HIT : AFTER;
}

static int folder_exists(const char *path) {
    return !access(strndupa(path, strrchr(path, '/') - path), F_OK);
}

/* `name` is relative to the descriptor; without one, the descriptor itself is meant. */
static enum verdict step(const char *action, int descriptor, const char *name) {
    if (!armed) return BEFORE;
    char link[32] = "/proc/self/cwd", path[2 * PATH_MAX] = "";
    if (!name || *name != '/') {
        if (descriptor != AT_FDCWD) snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
        if (readlink(link, path, PATH_MAX) > 0 && name) strcat(path, "/");
    }
    if (name) strncat(path, name, PATH_MAX - 1);
    if (strncmp(path, root, strlen(root))) return BEFORE;
    struct stat facts;
    if (!name && !fstat(descriptor, &facts) && S_ISFIFO(facts.st_mode)) return BEFORE;
    /* Whether an object's folder exists is chance. If not, git fails to create the file, makes
     * the folder and tries again, which would shift the numbers. */
    if (strstr(path, "/objects/") && (!strcmp(action, "mkdir") || !folder_exists(path)))
        return BEFORE;
    return record(action, path + strlen(root));
}

/* Whether the step fails for lack of space, if it returns at all. */
static int suffer(enum verdict verdict) {
    if (verdict == BEFORE) return 0;
    if (kills) {
        if (verdict == HIT) kill_up_from(getppid());
        raise(SIGKILL);
    }
    errno = ENOSPC;
    return 1;
}

static void before_request(const char *data, size_t size) {
    if (armed && size > 7 && (!memcmp(data, "PUT /", 5) || !memcmp(data, "DELETE ", 7))) {
        char address[ROW];
        snprintf(address, sizeof address, "%.*s", (int)size, data);
        *strchrnul(address, '\r') = 0;
        suffer(record("send", address));
    }
}

ssize_t writev(int fd, const struct iovec *parts, int count) {
    if (count) before_request(parts->iov_base, parts->iov_len);
    return REAL(writev)(fd, parts, count);
}

ssize_t send(int fd, const void *data, size_t size, int flags) {
    before_request(data, size);
    return REAL(send)(fd, data, size, flags);
}

ssize_t write(int fd, const void *data, size_t size) {
    enum verdict verdict = step("write", fd, NULL);
    if (verdict == HIT) syscall(SYS_write, fd, data, size / 2);
    return suffer(verdict) ? -1 : syscall(SYS_write, fd, data, size);
}

ssize_t pwrite64(int fd, const void *data, size_t size, off64_t at) {
    enum verdict verdict = step("write", fd, NULL);
    if (verdict == HIT) REAL(pwrite64)(fd, data, size / 2, at);
    return suffer(verdict) ? -1 : REAL(pwrite64)(fd, data, size, at);
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    if (flags & O_TRUNC || (flags & O_CREAT && access(path, F_OK)))
        suffer(step("create", AT_FDCWD, path));
    return REAL(open64)(path, flags, mode);
}

int mkdir(const char *path, mode_t mode) {
    return access(path, F_OK) && suffer(step("mkdir", AT_FDCWD, path)) ? -1
                                                                       : REAL(mkdir)(path, mode);
}

int rename(const char *from, const char *to) {
    suffer(step("rename", AT_FDCWD, to));
    return REAL(rename)(from, to);
}

int link(const char *from, const char *to) {
    suffer(step("link", AT_FDCWD, to));
    return REAL(link)(from, to);
}

int unlinkat(int folder, const char *path, int flags) {
    if (!faccessat(folder, path, F_OK, 0)) suffer(step("unlink", folder, path));
    return REAL(unlinkat)(folder, path, flags);
}

int unlink(const char *path) { return unlinkat(AT_FDCWD, path, 0); }

int ftruncate64(int fd, off64_t size) {
    suffer(step("cut", fd, NULL));
    return REAL(ftruncate64)(fd, size);
}

/* Programs call these under either name. */
int open(const char *, int, ...) __attribute__((alias("open64")));
ssize_t pwrite(int, const void *, size_t, off_t) __attribute__((alias("pwrite64")));
int ftruncate(int, off_t) __attribute__((alias("ftruncate64")));
