/*
 * The client's state in the game's process.
 *
 * Only starting the daemon and starting or ending a session take a lock. Any other call must
 * complete while every other thread stands still, at whatever instruction. So state changes by
 * compare-and-swap, and a loop around one repeats only because another thread has made progress.
 *
 * Memory ordering: plain operators and atomic_*() calls on atomic words are sequentially
 * consistent, so the code can be read as an interleaving of its threads. The weaker proto_*()
 * accesses, which proto/atomic.h explains, are for the frame path and for the daemon's records.
 */
#ifndef CLIENT_CORE_CLIENT_H
#define CLIENT_CORE_CLIENT_H

#include <sys/stat.h>

#include "client/base.h"
#include "proto/address.h"
#include "proto/message.h"
#include "proto/stacks.h"

#pragma GCC visibility push(hidden)

/* A file descriptor and its file's identity: a game may close it and then reuse the number. */
struct descriptor {
    int fd; /* 0 for none; ours are kept above the standard streams */
    dev_t device;
    ino_t inode;
};

/* An add-on library's shared memory. */
struct segment {
    void *memory;
    size_t size;
    struct descriptor file;
};

/* Only the thread that writes frames touches this. An epoch is a session's `play` while playing. */
struct frame_clock {
    uint64_t begin_epoch; /* the epoch in which `begin` was read; 0 between frames */
    uint64_t end_epoch;   /* the epoch in which `end_ns` was read */
    struct timespec begin;
    uint64_t end_ns;
    uint64_t wait_ns;
    uint64_t next_check_ns;
    uint64_t next_check_frame;
    uint64_t last_wake_ns;
};

struct link {
    /* A new socket takes over the old one's number, so a sender never meets a closed number. */
    atomic_int fd;
    proto_u64 device;
    proto_u64 inode;
    proto_u32 connections;
    proto_u32 lost_connections; /* equals `connections` while no daemon is connected */
    proto_u32 attached;         /* a bit for each add-on sent on this connection */
    proto_u64 next_probe_ns;
    proto_u64 next_retry_ns; /* after a wake-up that failed */
    bool debug;
    struct descriptor supervisor; /* a copy of supervisor_socket(), not to be closed */

    /* Set by the one thread that connects or attaches. It guards the members below. */
    atomic_bool connecting;
    struct proto_address addresses[PROTO_MAX_ADDRESSES];
    size_t address_count; /* 0 while `supervisor` has yet to answer */
    bool failure_logged;  /* for the current series of failed attempts */
};

/* A key's name or a string's value, which one thread fills in and then hands to the others. */
struct draft {
    uint64_t number; /* a key's first value, or the first frame of a string */
    uint32_t type;
    char text[PROTO_TEXT_SIZE];
};

/* One for each key, refused key and string, and the rest for calls in progress. */
#define DRAFTS 512

/* A string that threads take turns to write. */
struct mailbox {
    struct draft *_Atomic next; /* the newest value that is not in shared memory yet */
    proto_u64 changed_frame;    /* the first frame of the oldest such value, or 0 */
    atomic_bool writing;
};

/* The bits of a session's `play`. Those above count its changes, so no value ever recurs. */
#define PLAY_REASONS UINT64_C(0xffff)
#define PLAY_RUNNING UINT64_C(0x10000) /* from hiccup_init to hiccup_shutdown */
#define PLAY_CUT_DUE UINT64_C(0x20000) /* a pause has begun, and may not have raised `cuts` yet */
#define PLAY_CHANGE UINT64_C(0x40000)

static inline bool is_playing(uint64_t play)
{
    return (play & (PLAY_REASONS | PLAY_RUNNING)) == PLAY_RUNNING;
}

struct session {
    /* Always readable and writable, even after the session has ended. */
    struct proto_session *shm;
    proto_u32 references; /* one until hiccup_shutdown, and one for each call in progress */
    atomic_bool in_use;   /* until the last reference has been cleaned up after */
    proto_u64 play;       /* the pause reasons, and the PLAY_* bits */

    /* Each session starts with zeros from here up to `drafts`. */
    atomic_bool has_stalls;
    struct frame_clock clock;
    proto_u64 stalls[PROTO_CAUSES];
    proto_u32 grants_in_progress;
    struct descriptor shm_file;
    struct link link;
    proto_u64 keys[PROTO_KEYS];
    proto_u64 refused_keys[PROTO_REFUSED_KEYS];
    struct mailbox mailboxes[PROTO_TEXTS];
    proto_u64 text_writes;
    proto_u64 old_text_count;
    atomic_bool old_text_busy[PROTO_TEXT_LOG];
    atomic_bool draft_taken[DRAFTS];
    struct draft drafts[DRAFTS];
};

/*
 * What hiccup_allow_stacks() has led to. The frame thread and the timer's signal handler share it.
 */
struct stack_state {
    proto_u32 allowed; /* HICCUP_STACKS_* */
    struct proto_stacks *_Atomic shared;
    uint64_t answer_due_ns; /* until then, each frame looks for what the daemon asks */
    uint32_t ptracer;

    atomic_int timer_tid; /* 0 while there is no timer */
    int timer;
    unsigned signal_stacks;
    uint64_t next_check_ns;
    proto_u64 stall_ns; /* the CPU time since this frame's first sample */
    proto_u64 sampled_cpu_ns;
};

/* Sessions take turns in this many places, so a call that outlives one cannot touch the next. */
#define SESSION_SLOTS 4

/* A zeroed struct is a client without a session, which is what a forked child sees. */
struct client {
    struct session *_Atomic current; /* NULL outside a session */
    /* Where frames were last written. Its slot is not reused, so frames need no reference. */
    struct session *_Atomic frame_session;
    proto_u32 serial;         /* differs for each session; 0 outside one */
    proto_u32 dt_frames_left; /* until PROTO_PAUSE_DT ends; kept in and outside a session */
    struct segment *_Atomic addons[PROTO_ADDONS];
    atomic_bool wipes_on_fork;
    atomic_bool crashed; /* the exit() in progress is a crash, and must not end the session */
    struct stack_state stacks;

    /* Taken only to start or end a session, or to start the daemon. It guards `next_slot`. */
    pthread_mutex_t lock;
    unsigned next_slot;

    struct session sessions[SESSION_SLOTS];
};

/*
 * All of the client's memory lies in a static array, and shared memory is mapped over parts of it.
 * dlclose() thus unmaps it with the code. A destructor could not: it also runs at exit(), while
 * other threads may still be inside a call.
 */
#define MAX_PAGE_SIZE 65536

struct arena {
    _Alignas(MAX_PAGE_SIZE) struct client client;
    struct {
        _Alignas(MAX_PAGE_SIZE) struct proto_session shm;
    } slots[SESSION_SLOTS];
};

extern char client_memory[sizeof(struct arena) + MAX_PAGE_SIZE];

static inline struct arena *client_arena(void)
{
    return (void *)(client_memory + -(uintptr_t)client_memory % MAX_PAGE_SIZE);
}

static inline struct client *client_get(void)
{
    return &client_arena()->client;
}

/* Raises `word` to `value`. A thread that was held up cannot move it backwards. */
static inline void raise_to(proto_u64 *word, uint64_t value)
{
    uint64_t seen = *word;
    while (seen < value && !atomic_compare_exchange_weak(word, &seen, value))
        continue;
}

/* session.c */
bool env_flag(const char *variable);
bool client_is_turned_off(void);
/* Takes the client's lock, having made sure that a forked child will not find it taken. */
void client_lock(void);
int client_init(const char *app_name, const char *app_version, uint32_t source);
/* The running session, or NULL. Its descriptors stay open until session_release(). */
struct session *session_acquire(void);
void session_release(struct session *session);

/* descriptor.c. descriptor_adopt() returns 0, or closes `fd` and returns -errno. */
int descriptor_adopt(struct descriptor *descriptor, int fd);
bool descriptor_valid(const struct descriptor *descriptor);
void descriptor_close(struct descriptor *descriptor);
/* mmap for reading and writing, over `address` unless that is NULL. */
void *map_over(void *address, size_t size, int flags, int fd);
/* Maps a new sealed memfd, over `address` unless that is NULL. Returns NULL and sets errno. */
void *descriptor_map_new(struct descriptor *descriptor, void *address, size_t size);

/*
 * spawn.c. Runs argv[0] with `socket` as its standard input and output. The program starts with all
 * signals blocked, and must close the other descriptors that it inherits. Returns 0 or -errno.
 */
int spawn_detached(char *const argv[], int socket, bool keep_stderr);

/* supervisor.c. The first two need the client's lock. */
struct descriptor supervisor_socket(void);
void supervisor_close(void);
/* Never blocks. Returns 0, -EAGAIN while the supervisor has yet to answer, or another -errno. */
int supervisor_address(const struct descriptor *socket, struct proto_address *address);

/* addons.c */
void *addon_share(uint32_t addon, size_t size);
/* Gives back the add-ons' memory and descriptors. No session may be in use. */
void addons_drop(struct client *client);

/* link.c. Any thread with a reference may call these, and none of them blocks. */
void link_start(struct session *session, bool debug);
/* For the thread that has released the last reference. */
void link_close(struct session *session);
/* Detects a lost daemon, tries to connect and to attach add-ons, and returns whether connected. */
bool link_probe(struct session *session);
/* The same, but with system calls at most once a second. */
bool link_check(struct session *session, uint64_t now_ns);
void link_wake(struct session *session);

/* frame.c */
uint64_t frame_submit(uint64_t cpu_ns, uint64_t interval_ns, uint64_t wait_ns, uint64_t end_ns,
                      uint32_t flags);

/* stalls.c. Moves the notes of that epoch into the record of frame `id`. */
void stalls_publish(struct session *session, uint64_t epoch, uint64_t id);

/* stacks.c */
void stacks_start(void);
/* For the frame thread, about once a second. Returns true if the next frame must call it too. */
bool stacks_tend(const struct session *session, uint64_t now_ns);
void stacks_unload(void);

/* drafts.c. draft_take() returns NULL if all are taken. */
struct draft *draft_take(struct session *session);
void draft_free(struct session *session, struct draft *draft);

/* keys.c */
void keys_start(struct proto_session *shm);

/* texts.c. `index` is one of proto_session.texts, and `value` may be NULL. */
void text_set(struct session *session, unsigned index, const char *value);

/* pause.c */
void pause_add(unsigned reasons);
void pause_remove(unsigned reasons);
/* Pauses the session if the differential timer is running. */
void pause_for_dt(struct session *session);
/* Called for each frame that ends during a pause. */
void pause_skip_frame(struct session *session);

#pragma GCC visibility pop
#endif
