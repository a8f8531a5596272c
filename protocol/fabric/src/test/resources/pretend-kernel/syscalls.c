/* Replaces the C library's system calls for the files in /dev/infiniband, and passes all others on. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel.h"

#define DEVICE_FOLDER "/dev/infiniband/"

/* The libraries insist on a character device, whose number the test's sysfs gives. */
#define STAND_IN "/dev/zero"

#define MAX_FDS 1024

enum kind { ORDINARY, VERBS, CM };

static enum kind kinds[MAX_FDS];

static enum kind kind_of_fd(int fd)
{
    return fd >= 0 && fd < MAX_FDS ? kinds[fd] : ORDINARY;
}

static enum kind kind_of_path(const char *path)
{
    if (strncmp(path, DEVICE_FOLDER, strlen(DEVICE_FOLDER)) != 0)
        return ORDINARY;
    return strcmp(path, DEVICE_FOLDER "rdma_cm") == 0 ? CM : VERBS;
}

static long result_of(int error, long success)
{
    if (error == 0)
        return success;
    errno = error;
    return -1;
}

void report(const char *name, const char *format, ...)
{
    char value[128];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    dprintf(STDOUT_FILENO, "kernel %s: %s\n", name, value);
}

static int open_file(const char *path, int flags, mode_t mode)
{
    enum kind kind = kind_of_path(path);
    int fd = syscall(SYS_openat, AT_FDCWD, kind == ORDINARY ? path : STAND_IN, flags, mode);

    if (fd >= 0 && fd < MAX_FDS)
        kinds[fd] = kind;
    return fd;
}

int open(const char *path, int flags, ...)
{
    va_list arguments;

    va_start(arguments, flags);
    mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return open_file(path, flags, mode);
}

/* The name under which a program that was built with _FORTIFY_SOURCE calls open without a mode. */
int __open_2(const char *path, int flags)
{
    return open_file(path, flags, 0);
}

int close(int fd)
{
    if (kind_of_fd(fd) != ORDINARY)
        kinds[fd] = ORDINARY;
    return syscall(SYS_close, fd);
}

int stat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, kind_of_path(path) == ORDINARY ? path : STAND_IN, status, 0);
}

/* Without netlink and Unix sockets, the libraries find neither this machine's own adapters nor its ibacm daemon. */
int socket(int family, int type, int protocol)
{
    if (family == AF_NETLINK || family == AF_UNIX)
        return result_of(EAFNOSUPPORT, 0);
    return syscall(SYS_socket, family, type, protocol);
}

/* An adapter's doorbell pages become ordinary memory. */
void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
    if (kind_of_fd(fd) == VERBS)
        return mmap(address, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return (void *)syscall(SYS_mmap, address, length, protection, flags, fd, offset);
}

ssize_t write(int fd, const void *buffer, size_t length)
{
    switch (kind_of_fd(fd)) {
    case VERBS:
        return result_of(verbs_write(buffer), length);
    case CM:
        return result_of(cm_write(buffer), length);
    default:
        return syscall(SYS_write, fd, buffer, length);
    }
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;

    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (kind_of_fd(fd) == VERBS)
        return result_of(verbs_ioctl(argument), 0);
    return syscall(SYS_ioctl, fd, request, argument);
}
