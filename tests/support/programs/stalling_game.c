/*
 * A 144 fps game with planted stalls:
 *
 *     stalling_game [signal_stack] [timer] [ptracer] [deny] [KIND:MS[:TIMES]]...
 *
 * Each stall is in the function planted_KIND, and gets a window of its own with KIND as its scene.
 * The exit status is 1 if a blocking call was disturbed. It needs only libc and the client, so that
 * tests can build it in other ways.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <hiccup.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <regex.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define NS_PER_MS UINT64_C(1000000)
#define FRAME_US 6944
#define FRAMES_BETWEEN 20
#define ASSET "assets/level 1.pak"
#define BLOCK_BYTES 4096

/* Keeps a function, its name and its frame: the empty statement rules out a tail call. */
#define PLANTED __attribute__((noinline, used))
#define INLINED __attribute__((always_inline)) static inline
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static uint64_t end_ns;     /* of the stall */
static uint64_t cpu_end_ns; /* on a busy machine, work goes on until it has had this CPU time */
static volatile unsigned sink;

INLINED uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static int has_work(void)
{
    return now_ns() < end_ns || read_clock(CLOCK_PROCESS_CPUTIME_ID) < cpu_end_ns;
}

static struct timespec time_left(void)
{
    uint64_t now = now_ns(), ns = end_ns > now ? end_ns - now : 1;
    return (struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
}

static void check(bool ok, const char *what)
{
    if (!ok) {
        perror(what);
        _exit(EXIT_FAILURE);
    }
}

/* A macro, so that the loop is in its caller at any optimization. */
#define SPIN()                                  \
    while (has_work())                          \
        for (unsigned i_ = 0; i_ < 20000; i_++) \
    sink += i_

PLANTED void planted_spin(void)
{
    SPIN();
}

PLANTED void planted_sleep(void)
{
    struct timespec left = time_left();
    check(nanosleep(&left, NULL) == 0, "nanosleep");
    KEEP_FRAME();
}

/* All of the time goes to libc, several calls deep. */
PLANTED void planted_library(void)
{
    regex_t pattern;
    while (has_work()) {
        check(regcomp(&pattern, "((a|b)*c){1,20}", REG_EXTENDED) == 0, "regcomp");
        regfree(&pattern);
    }
}

PLANTED void planted_disk(void)
{
    static _Alignas(BLOCK_BYTES) char block[256 * BLOCK_BYTES];
    int fd = open(ASSET, O_RDWR | O_CREAT | O_DIRECT, 0600);
    check(fd >= 0, ASSET);
    while (now_ns() < end_ns)
        check(pwrite(fd, block, sizeof block, 0) >= 0 && fdatasync(fd) == 0 &&
                  pread(fd, block, sizeof block, 0) >= 0,
              ASSET);
    close(fd);
}

/* On a fast disk, each of these reads is over before a stack can be copied. */
PLANTED void planted_pieces(void)
{
    static _Alignas(BLOCK_BYTES) char block[BLOCK_BYTES];
    int fd = open(ASSET, O_RDWR | O_CREAT | O_DIRECT, 0600);
    check(fd >= 0 && pwrite(fd, block, sizeof block, 0) >= 0, ASSET);
    while (now_ns() < end_ns)
        check(pread(fd, block, sizeof block, 0) >= 0, ASSET);
    close(fd);
}

static void *unlock_file(void *fd)
{
    struct timespec left = time_left();
    nanosleep(&left, NULL);
    close((int)(intptr_t)fd);
    return NULL;
}

/* Returns a descriptor whose flock() lasts until the end of the stall. */
static int open_locked(const char *path)
{
    pthread_t thread;
    intptr_t held = open(path, O_RDONLY | O_CREAT, 0600);
    check(flock((int)held, LOCK_EX) == 0, path);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    check(pthread_create(&thread, NULL, unlock_file, (void *)held) == 0, "thread");
    pthread_detach(thread);
    return open(path, O_RDONLY);
}

PLANTED void planted_file(void)
{
    int fd = open_locked(ASSET);
    check(flock(fd, LOCK_EX) == 0, "flock");
    close(fd);
    KEEP_FRAME();
}

PLANTED void planted_outside(void)
{
    int fd = open_locked("../saved by alice");
    check(flock(fd, LOCK_EX) == 0, "flock");
    close(fd);
    KEEP_FRAME();
}

PLANTED void planted_kernel(void)
{
    static char bytes[16 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    while (has_work())
        check(read(fd, bytes, sizeof bytes) > 0, "read");
    close(fd);
}

PLANTED void planted_deep(void)
{
    volatile char buffer[100000];
    buffer[0] = 1;
    planted_sleep();
    sink += (unsigned)buffer[0];
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t started;

PLANTED void *holds_the_lock(void *sleeps)
{
    prctl(PR_SET_NAME, "streamer");
    pthread_mutex_lock(&mutex);
    sem_post(&started);
    struct timespec left = time_left();
    if (sleeps)
        nanosleep(&left, NULL);
    else
        SPIN();
    pthread_mutex_unlock(&mutex);
    return NULL;
}

static pthread_t start_holder(bool sleeps)
{
    pthread_t thread;
    check(pthread_create(&thread, NULL, holds_the_lock, sleeps ? &mutex : NULL) == 0, "thread");
    sem_wait(&started);
    return thread;
}

PLANTED void planted_lock(void)
{
    pthread_detach(start_holder(false));
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    KEEP_FRAME();
}

PLANTED void planted_sleepy_lock(void)
{
    pthread_detach(start_holder(true));
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    KEEP_FRAME();
}

/* The worker also dies while it is being sampled. */
PLANTED void planted_join(void)
{
    pthread_join(start_holder(false), NULL);
    KEEP_FRAME();
}

static ucontext_t scheduler;

PLANTED void planted_fiber_body(void)
{
    SPIN();
}

/* The fiber's stack has no room for a signal frame, and no memory on either side. */
PLANTED void planted_fiber(void)
{
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory + page, page, PROT_READ | PROT_WRITE);
    ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = memory + page, .ss_size = 768};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, planted_fiber_body, 0);
    swapcontext(&scheduler, &fiber);
    munmap(memory, 3 * page);
}

PLANTED void planted_handler_body(int signal)
{
    (void)signal;
    SPIN();
}

static char *guarded_page;

static void handle_crash(int signal)
{
    volatile char report[2048];
    report[0] = 0;
    planted_handler_body(signal + report[0]);
    mprotect(guarded_page, 1, PROT_READ | PROT_WRITE);
}

/* The traditional SIGSTKSZ, which holds handle_crash() but no second signal on top of it. */
static void add_small_signal_stack(void)
{
    size_t page = (size_t)getpagesize();
    stack_t stack = {.ss_size = 8192};
    char *memory = mmap(NULL, page + stack.ss_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack.ss_sp = memory + page;
    mprotect(stack.ss_sp, stack.ss_size, PROT_READ | PROT_WRITE);
    check(sigaltstack(&stack, NULL) == 0, "sigaltstack");
}

/* A crash handler does the stalling, and then repairs the fault. */
PLANTED void planted_handler(void)
{
    struct sigaction old;
    guarded_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handle_crash, .sa_flags = SA_ONSTACK},
              &old);
    *(volatile char *)guarded_page = 1;
    sigaction(SIGSEGV, &old, NULL);
    munmap(guarded_page, 1);
}

/* Overwrites its callers' frames with noise for the length of the stall. */
PLANTED void planted_scribble(void)
{
    static unsigned char saved[256];
    volatile unsigned char *frames = __builtin_frame_address(0);
    for (size_t i = 0; i < sizeof saved; i++) {
        saved[i] = frames[i];
        frames[i] = (unsigned char)(i * 167 + end_ns);
    }
    SPIN();
    for (size_t i = 0; i < sizeof saved; i++)
        frames[i] = saved[i];
}

/* Runs the function `stall` of ./plugin.so, and unloads that before the frame ends. */
PLANTED void planted_plugin(void)
{
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    check(plugin, "dlopen");
    void (*stall)(int (*has_work)(void));
    *(void **)&stall = dlsym(plugin, "stall");
    stall(has_work);
    dlclose(plugin);
}

/* Counts down in code that it has just written. */
PLANTED void planted_jit(void)
{
#if defined(__x86_64__) || defined(__i386__)
    /* push %rbp; mov $0x100000, %eax; 1: dec %eax; jnz 1b; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0xb8, 0,    0,    0x10, 0,
                                         0xff, 0xc8, 0x75, 0xfc, 0x5d, 0xc3};
    void *memory =
        mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*run)(void);
    *(void **)&run = memcpy(memory, code, sizeof code);
    while (has_work())
        run();
    munmap(memory, 1);
#endif
}

PLANTED void planted_exec(void)
{
    SPIN();
    execlp("sleep", "sleep", "0.2", (char *)NULL);
    check(false, "exec");
}

static void *drain_slowly(void *fd)
{
    static char bytes[65536];
    while (read(*(int *)fd, bytes, sizeof bytes) > 0)
        usleep(500);
    return NULL;
}

INLINED void write_to_pipe(void)
{
    static char bytes[1 << 20];
    int ends[2];
    pthread_t reader;
    check(pipe(ends) == 0 && pthread_create(&reader, NULL, drain_slowly, ends) == 0, "pipe");
    check(write(ends[1], bytes, sizeof bytes) == sizeof bytes, "a large write");
    close(ends[1]);
    pthread_join(reader, NULL);
    close(ends[0]);
}

/* Makes the blocking call with that number, which must time out, and no sooner than asked. */
INLINED void block_once(int call, int socket_fd, int epoll_fd)
{
    struct timespec timeout = {.tv_nsec = 3 * NS_PER_MS};
    uint64_t start_ns = now_ns();
    sigset_t none;
    sigemptyset(&none);
    int word = 0;
    if (call == 0)
        check(nanosleep(&timeout, NULL) == 0, "nanosleep");
    if (call == 1)
        check(poll(NULL, 0, 3) == 0, "poll");
    if (call == 2)
        check(epoll_wait(epoll_fd, &(struct epoll_event){0}, 1, 3) == 0, "epoll_wait");
    if (call == 3)
        check(sigtimedwait(&none, NULL, &timeout) < 0 && errno == EAGAIN, "sigtimedwait");
    if (call == 4)
        check(recv(socket_fd, &word, 1, 0) < 0 && errno == EAGAIN, "recv");
    if (call == 5)
        check(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &timeout) < 0 && errno == ETIMEDOUT,
              "futex");
    if (call == 6)
        write_to_pipe();
    check(now_ns() - start_ns >= 3 * NS_PER_MS, "a call was cut short");
}

/* It runs in between, so that timers of CPU time expire close to the calls. */
PLANTED void planted_calls(void)
{
    int sockets[2], epoll_fd = epoll_create1(0);
    check(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0, "socketpair");
    struct timeval timeout = {.tv_usec = 14000}; /* the kernel rounds it to ticks */
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    for (int call = 0; now_ns() < end_ns; call++) {
        for (uint64_t until_ns = now_ns() + 4 * NS_PER_MS; now_ns() < until_ns;)
            sink++;
        block_once(call % 7, sockets[0], epoll_fd);
    }
    close(sockets[0]);
    close(sockets[1]);
    close(epoll_fd);
}

PLANTED void planted_nothing(void)
{
    while (now_ns() < end_ns) {
        usleep(FRAME_US);
        hiccup_frame_end();
    }
}

#define KIND(name)            \
    {                         \
#name, planted_##name \
    }
static const struct kind {
    const char *name;
    void (*stall)(void);
} kinds[] = {
    KIND(spin),     KIND(sleep),  KIND(library), KIND(disk),    KIND(file),
    KIND(outside),  KIND(kernel), KIND(deep),    KIND(lock),    KIND(sleepy_lock),
    KIND(join),     KIND(fiber),  KIND(handler), KIND(jit),     KIND(plugin),
    KIND(scribble), KIND(exec),   KIND(calls),   KIND(nothing), KIND(pieces),
};

static void play(int frames)
{
    for (int i = 0; i < frames; i++) {
        usleep(FRAME_US);
        hiccup_frame_end();
    }
}

PLANTED void play_stall(const struct kind *kind, uint64_t ms)
{
    volatile char room_to_scribble[512] = {0};
    hiccup_set_string("scene", kind->name);
    end_ns = now_ns() + ms * NS_PER_MS;
    cpu_end_ns = read_clock(CLOCK_PROCESS_CPUTIME_ID) + ms * NS_PER_MS / 2;
    kind->stall();
    hiccup_frame_end();
    hiccup_set_string("scene", "calm");
    hiccup_end_window();
    play(FRAMES_BETWEEN + room_to_scribble[0]);
}

static void run_argument(char *argument)
{
    const char *name = strsep(&argument, ":");
    uint64_t ms = argument ? strtoull(argument, &argument, 10) : 0;
    long times = argument && *argument ? strtol(argument + 1, NULL, 10) : 1;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        for (long done = 0; !strcmp(name, kinds[i].name) && done < times; done++)
            play_stall(&kinds[i], ms);
#ifdef HICCUP_STACKS_TIMER
    if (!strcmp(name, "timer"))
        check(hiccup_allow_stacks(HICCUP_STACKS_TIMER) == 0, name);
    if (!strcmp(name, "ptracer"))
        check(hiccup_allow_stacks(HICCUP_STACKS_PTRACER) == 0, name);
#endif
    if (!strcmp(name, "signal_stack"))
        add_small_signal_stack();
    if (!strcmp(name, "deny"))
        hiccup_set_consent(HICCUP_CONSENT_DENIED);
    if (!ms)
        play(FRAMES_BETWEEN);
}

int main(int argc, char **argv)
{
    sem_init(&started, 0, 0);
    check(hiccup_init("stalling", "1.0") == 0, "hiccup_init");
    play(2);
    hiccup_flush(60000);
    play(FRAMES_BETWEEN);
    for (int i = 1; i < argc; i++)
        run_argument(argv[i]);
    hiccup_shutdown();
    return EXIT_SUCCESS;
}
