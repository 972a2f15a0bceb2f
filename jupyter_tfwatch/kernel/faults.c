/* The native side of a fatal signal: who sent it, which thread, which address, which library.
 *
 * Loaded with ctypes, and optional. It sits in front of faulthandler, writes one block of text
 * (parsed in record/dumps.py), gives the watcher a moment to read the Python stacks, and then
 * lets the signal take the course that it would have taken anyway.
 *
 * Nothing here allocates. backtrace_symbols_fd can block on the loader's lock, so an alarm
 * bounds the whole handler.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096, MOST_FRAMES = 64, WATCHER_WAIT_MS = 1500, DEADLINE_S = 3 };

static const struct { int number; const char *name; int is_fault; } SIGNALS[] = {
    {SIGSEGV, "SIGSEGV", 1}, {SIGBUS, "SIGBUS", 1},   {SIGILL, "SIGILL", 1},
    {SIGFPE, "SIGFPE", 1},   {SIGABRT, "SIGABRT", 1}, {SIGTERM, "SIGTERM", 0},
    {SIGHUP, "SIGHUP", 0},   {SIGXCPU, "SIGXCPU", 0}, {SIGQUIT, "SIGQUIT", 0},
    {SIGUSR1, "SIGUSR1", 0}, {SIGUSR2, "SIGUSR2", 0},
};
enum { SIGNAL_COUNT = sizeof SIGNALS / sizeof *SIGNALS };

static struct sigaction previous[SIGNAL_COUNT];
static volatile pid_t owner; /* 0 when disarmed; a forked child is not the owner */
static volatile int exit_expected, dying_of;
static int out_fd, watcher_fd, reporting_thread;
static volatile int64_t *captures;
static char handler_stack[256 * 1024];

static void put_bytes(const char *text, size_t size) { (void)!write(out_fd, text, size); }
static void put(const char *text) { put_bytes(text, strlen(text)); }

static char *decimal(char *end, uint64_t value) {
    do *--end = (char)('0' + value % 10);
    while (value /= 10);
    return end;
}

static void put_field(const char *name, int64_t value) {
    char digits[24] = {0};
    put(name);
    put(value < 0 ? "=-" : "=");
    put(decimal(digits + 23, value < 0 ? -(uint64_t)value : (uint64_t)value));
}

static void put_sender(pid_t sender) {
    char path[48] = "/proc/", digits[24] = {0}, name[32];
    int fd = open(strcat(strcat(path, decimal(digits + 23, (uint64_t)sender)), "/comm"), O_RDONLY);
    if (fd < 0) return;
    ssize_t size = read(fd, name, sizeof name);
    close(fd);
    if (size <= 0) return;
    put("sender ");
    put_bytes(name, (size_t)size);
}

static uintptr_t hex(const char **text) {
    uintptr_t value = 0;
    for (; **text > ' ' && **text != '-'; ++*text)
        value = value * 16 + (uintptr_t)(**text <= '9' ? **text - '0' : **text - 'a' + 10);
    ++*text;
    return value;
}

static void put_mapping(uintptr_t address) {
    static char block[4096], line[1024];
    size_t length = 0;
    ssize_t size;
    int fd = open("/proc/self/maps", O_RDONLY);
    if (fd < 0) return;
    while ((size = read(fd, block, sizeof block)) > 0) {
        for (ssize_t i = 0; i < size; i++) {
            if (block[i] != '\n') {
                if (length < sizeof line - 2) line[length++] = block[i];
                continue;
            }
            line[length] = 0;
            length = 0;
            const char *cursor = line;
            uintptr_t start = hex(&cursor), end = hex(&cursor);
            if (address >= end) continue;
            if (address >= start) put("mapping "), put(line), put("\n");
            close(fd);
            return;
        }
    }
    close(fd);
}

static uintptr_t stack_pointer(const ucontext_t *context) {
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
#elif defined(__aarch64__)
    return (uintptr_t)context->uc_mcontext.sp;
#else
    return (void)context, 0;
#endif
}

static void pause_ms(long milliseconds) {
    struct timespec time = {0, milliseconds * 1000000};
    nanosleep(&time, NULL);
}

static void report(const char *name, const siginfo_t *info, void *context, int with_frames) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    put("fault "), put(name);
    put_field(" time_ms", (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000);
    put_field(" thread", syscall(SYS_gettid));
    put_field(" pthread", (int64_t)pthread_self());
    int was_sent = info && info->si_code <= 0;
    if (info) {
        put_field(" code", info->si_code);
        put_field(was_sent ? " sender" : " address", was_sent ? info->si_pid : (int64_t)info->si_addr);
        put_field(" stack", (int64_t)stack_pointer(context));
    }
    put("\n");
    if (was_sent) put_sender(info->si_pid);
    else if (info && with_frames) put_mapping((uintptr_t)info->si_addr);

    int64_t before = *captures;
    int asked = send(watcher_fd, "F", 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
    if (with_frames) {
        void *frames[MOST_FRAMES];
        backtrace_symbols_fd(frames, backtrace(frames, MOST_FRAMES), out_fd);
    }
    for (int waited = 0; asked && *captures == before && waited < WATCHER_WAIT_MS; waited += 2)
        pause_ms(2);
}

static void on_deadline(int number) {
    (void)number;
    signal(dying_of, SIG_DFL);
    raise(dying_of);
}

static void on_signal(int number, siginfo_t *info, void *context) {
    int saved_errno = errno, index = 0, nobody = 0, me = (int)syscall(SYS_gettid);
    while (SIGNALS[index].number != number) index++;

    if (owner == getpid()) {
        if (__atomic_compare_exchange_n(&reporting_thread, &nobody, me, 0, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST)) {
            struct sigaction deadline = {.sa_handler = on_deadline}, users_alarm;
            dying_of = number;
            sigaction(SIGALRM, &deadline, &users_alarm);
            unsigned users_seconds = alarm(DEADLINE_S);
            report(SIGNALS[index].name, info, context, SIGNALS[index].is_fault);
            /* The next handler may let the process live, so leave no alarm behind. */
            alarm(users_seconds);
            sigaction(SIGALRM, &users_alarm, NULL);
        } else if (nobody != me) {
            /* Another thread is reporting, and its signal is the one to die of. */
            for (int waited = 0; reporting_thread && waited < DEADLINE_S * 1000; waited += 10)
                pause_ms(10);
        }
    }
    sigaction(number, &previous[index], NULL);
    raise(number);
    if (reporting_thread == me) reporting_thread = 0;
    errno = saved_errno;
}

static void on_exit_call(void) {
    if (owner == getpid() && !exit_expected) report("exit", NULL, NULL, 1);
}

int tfwatch_arm(int record_fd, int socket_fd, int page_fd, int captures_slot, int with_faults) {
    static int prepared;
    int64_t *page = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, page_fd, 0);
    if (page == MAP_FAILED) return -1;
    captures = page + captures_slot;
    out_fd = record_fd;
    watcher_fd = socket_fd;
    exit_expected = 0;
    if (!prepared) {
        void *frame;
        backtrace(&frame, 1); /* the first call loads the unwinder, which allocates */
        atexit(on_exit_call);
        prepared = 1;
    }
    /* faulthandler's own alternate stack is too small to unwind on. */
    stack_t stack = {.ss_sp = handler_stack, .ss_size = sizeof handler_stack};
    if (with_faults && syscall(SYS_gettid) == getpid()) sigaltstack(&stack, NULL);

    struct sigaction ours = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        struct sigaction current;
        sigaction(SIGNALS[i].number, NULL, &current);
        /* A signal that the program handles or ignores is not a death: leave it alone. */
        int wanted = SIGNALS[i].is_fault ? with_faults : current.sa_handler == SIG_DFL;
        if (wanted && current.sa_sigaction != on_signal)
            sigaction(SIGNALS[i].number, &ours, &previous[i]);
    }
    owner = getpid();
    return 0;
}

void tfwatch_expect_exit(void) { exit_expected = 1; }

void tfwatch_disarm(void) {
    owner = 0;
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        struct sigaction current;
        sigaction(SIGNALS[i].number, NULL, &current);
        if (current.sa_sigaction == on_signal) sigaction(SIGNALS[i].number, &previous[i], NULL);
    }
}
