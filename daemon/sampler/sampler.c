#include "daemon/sampler/sampler.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "common/base/packet.h"
#include "daemon/log/log.h"
#include "daemon/sampler/sandbox.h"
#include "daemon/sampler/stall.h"

#define DAEMON_FD STDIN_FILENO

/* SIGALRM ends the process if one request takes longer, as on a file system that hangs. */
#define REQUEST_LIMIT_S 5

/* Sampling stops if the daemon is silent for this long plus half of the frame's age. */
#define SILENCE_LIMIT_NS (2 * NS_PER_S)

/* The sampler may use a hundredth of a core, and save up this much. */
#define BUDGET_DIVISOR 100
#define MAX_CREDIT_NS ((int64_t)(500 * NS_PER_MS))

struct budget {
    int64_t credit_ns;
    uint64_t clock_ns;
    uint64_t used_ns;
};

struct sampler {
    struct game game;
    struct game_folder folder;
    struct budget budget;
    uint64_t frame; /* the one that `stall` describes; 0 for none */
    uint64_t age_ns;
    enum stack_missing refusal; /* why that frame is not being sampled */
    struct stall stall;
};

static uint64_t cpu_time_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
}

static int64_t update_credit(struct budget *budget)
{
    uint64_t now_ns = monotonic_ns(), used_ns = cpu_time_ns();
    int64_t credit_ns = budget->credit_ns - (int64_t)(used_ns - budget->used_ns) +
                        (int64_t)((now_ns - budget->clock_ns) / BUDGET_DIVISOR);
    *budget =
        (struct budget){credit_ns < MAX_CREDIT_NS ? credit_ns : MAX_CREDIT_NS, now_ns, used_ns};
    return budget->credit_ns;
}

static void end_frame(struct sampler *sampler)
{
    stall_clear(&sampler->stall);
    game_close(&sampler->game);
    sampler->frame = 0;
}

static enum stack_missing begin_frame(struct sampler *sampler, bool past_threshold)
{
    /* Half of the credit is kept for frames that are already past the threshold. */
    int64_t credit_ns = update_credit(&sampler->budget);
    if (credit_ns <= (past_threshold ? 0 : MAX_CREDIT_NS / 2))
        return STACK_MISSING_BUDGET;
    return game_open(&sampler->game) ? STACK_MISSING_NONE : STACK_MISSING_DENIED;
}

static void sample(struct sampler *sampler, const struct sampler_request *request)
{
    if (request->frame != sampler->frame || sampler->refusal) {
        end_frame(sampler);
        sampler->frame = request->frame;
        sampler->refusal = begin_frame(sampler, request->past_threshold);
    }
    sampler->age_ns = request->age_ns;
    if (!sampler->refusal)
        stall_sample(&sampler->stall, request->tid, request->age_ns);
}

static void reply(struct sampler *sampler, const struct sampler_request *request)
{
    struct sampler_reply reply = {
        .frame = request->frame,
        .command = request->command,
        .missing = request->frame == sampler->frame ? sampler->refusal : STACK_MISSING_UNSAMPLED,
    };
    if (!reply.missing)
        stall_blame(&sampler->stall, request->end_ns, request->age_ns, &reply);
    if (reply.missing == STACK_MISSING_LATE && sampler->budget.credit_ns <= MAX_CREDIT_NS / 2)
        reply.missing = STACK_MISSING_BUDGET;
    send(DAEMON_FD, &reply, sizeof reply, MSG_NOSIGNAL);
}

/* Returns false once the daemon has hung up. */
static bool serve_request(struct sampler *sampler)
{
    static struct sampler_timer_request packet;
    int fd;
    if (packet_receive(DAEMON_FD, &packet, sizeof packet, &fd) <= 0)
        return false;
    struct sampler_request request = packet.request;
    switch (request.command) {
    case SAMPLER_SAMPLE:
        sample(sampler, &request);
        break;
    case SAMPLER_PREVIEW:
        reply(sampler, &request);
        break;
    case SAMPLER_BLAME:
        stall_stop(&sampler->stall);
        reply(sampler, &request);
        end_frame(sampler);
        break;
    case SAMPLER_DISCARD:
        end_frame(sampler);
        break;
    case SAMPLER_READER:
        sampler->game.reader_fd = fd;
        break;
    case SAMPLER_TIMER:
        if (packet.sample.frame == sampler->frame)
            stall_add_timer_sample(&sampler->stall, request.tid, &packet.sample);
        break;
    }
    return true;
}

static struct pollfd watch_samples(const struct role *role)
{
    return (struct pollfd){role->current ? role->current->perf.fd : -1, POLLIN, 0};
}

static void serve(struct sampler *sampler)
{
    struct stall *stall = &sampler->stall;
    for (bool connected = true; connected;) {
        struct pollfd inputs[] = {
            {DAEMON_FD, POLLIN, 0}, watch_samples(&stall->waiter), watch_samples(&stall->holder)};
        uint64_t limit_ms = min_u64((SILENCE_LIMIT_NS + sampler->age_ns / 2) / NS_PER_MS, INT_MAX);
        int ready = poll(inputs, COUNT_OF(inputs), stall->waiter.current ? (int)limit_ms : -1);
        alarm(REQUEST_LIMIT_S);
        /* perf hangs up when its thread ends. */
        if (!ready || inputs[1].revents & POLLHUP)
            stall_stop(stall);
        if (inputs[2].revents & POLLHUP)
            role_stop(&stall->holder);
        stall_collect(stall);
        if (inputs[0].revents)
            connected = serve_request(sampler);
        alarm(0);
    }
    end_frame(sampler);
}

static void read_folder(struct sampler *sampler)
{
    const struct passwd *player =
        sampler->game.uid == getuid() ? NULL : getpwuid(sampler->game.uid);
    const char *home = player ? player->pw_dir : getenv("HOME");
    char *resolved = home ? realpath(home, NULL) : NULL;
    game_folder_read(&sampler->folder, sampler->game.pid, resolved ? resolved : home ? home : "");
    free(resolved);
}

/* The daemon may have been given descriptors, such as its listening socket, without CLOEXEC. */
static void close_inherited(void)
{
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != dirfd(folder))
            close(fd);
    }
    if (folder)
        closedir(folder);
}

int sampler_main(int argc, char **argv)
{
    static struct sampler sampler;
    if (argc != 3)
        return EXIT_FAILURE;
    prctl(PR_SET_NAME, SAMPLER_NAME);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* These reach a whole process group or service, and the daemon needs us while it stops. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);

    close_inherited();
    alarm(REQUEST_LIMIT_S);
    game_init(&sampler.game, (pid_t)strtol(argv[1], NULL, 10), (uid_t)strtoul(argv[2], NULL, 10));
    read_folder(&sampler);
    sampler.stall = (struct stall){.game = &sampler.game, .folder = &sampler.folder};
    perf_warm_up();
    int error = sandbox_confine();
    if (error) {
        log_error("cannot confine the stack sampler: %s", strerror(-error));
        return EXIT_FAILURE;
    }
    alarm(0);
    sampler.budget = (struct budget){MAX_CREDIT_NS, monotonic_ns(), cpu_time_ns()};
    serve(&sampler);
    return EXIT_SUCCESS;
}
