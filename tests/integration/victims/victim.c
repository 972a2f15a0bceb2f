/* Native code that fails in the ways that real libraries do. */
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void write_through_null(void) { *(volatile int *)8 = 1; }

static void *crash_soon(void *unused) {
    usleep(200000);
    write_through_null();
    return unused;
}

void crash_in_own_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, crash_soon, NULL);
    pthread_join(thread, NULL);
}

int recurse(int depth) {
    volatile char padding[200] = {0};
    return recurse(depth + 1) + padding[0];
}

void refuse_instruction(void) {
#if defined(__aarch64__)
    __asm__(".inst 0");
#else
    __asm__("ud2");
#endif
}

void require_positive(int count) { assert(count > 0); }

void give_up(int status) { exit(status); }

/* What cuDNN 8 does when one of its parts is not installed. */
void load_backend(const char *name) {
    if (dlopen(name, RTLD_NOW)) return;
    fprintf(stderr, "Could not load library %s. Error: %s\n", name, dlerror());
    abort();
}

#ifdef OTHER_VERSION
/* Built as a second library and bound lazily, so it fails only when it is called. */
extern void function_of_another_version(void);
void call_other_version(void) { function_of_another_version(); }
#endif

/* A runtime that faults as part of its work, as a JVM does. */
#include <signal.h>
#include <sys/mman.h>

static char *guarded_page;

static void allow_access(int number, siginfo_t *info, void *context) {
    if (info->si_addr != guarded_page) _exit(99);
    mprotect(guarded_page, 4096, PROT_READ | PROT_WRITE);
}

void start_runtime(void) {
    struct sigaction action = {.sa_sigaction = allow_access, .sa_flags = SA_SIGINFO};
    guarded_page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &action, NULL);
}

int use_runtime(void) {
    mprotect(guarded_page, 4096, PROT_NONE);
    return *(volatile char *)guarded_page = 42;
}
