/* The client's state in the game's process. */
#ifndef CLIENT_CORE_CLIENT_H
#define CLIENT_CORE_CLIENT_H

#include <sys/stat.h>

#include "client/base.h"
#include "proto/address.h"
#include "proto/message.h"

#pragma GCC visibility push(hidden)

/* A file descriptor and its file's identity: a game may close it and then reuse the number. */
struct descriptor {
    int fd; /* 0 for none; ours are kept above the standard streams */
    dev_t device;
    ino_t inode;
};

struct segment {
    void *memory;
    size_t size;
    struct descriptor file;
};

/* Only the thread that writes frames touches this. */
struct frame_clock {
    uint32_t begin_epoch; /* the epoch in which `begin_ns` was read; 0 between frames */
    uint32_t end_epoch;   /* the epoch in which `end_ns` was read */
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t wait_ns;
    uint64_t next_check_ns;
    uint64_t next_check_frame;
    uint64_t last_wake_ns;
};

struct link {
    struct descriptor socket;
    struct proto_address addresses[PROTO_MAX_ADDRESSES];
    size_t address_count;
    uint64_t next_probe_ns;
    uint64_t next_retry_ns; /* after a wake-up that failed */
    uint32_t connections;
    bool attached[PROTO_ADDONS]; /* on this connection */
    bool failure_logged;         /* for the current series of failed attempts */
    bool debug;
};

/* A zeroed struct is a client without a session, which is what a forked child sees. */
struct client {
    /* Changes at every start and resume. It is 0 while paused and outside a session. */
    proto_u32 epoch;
    proto_u32 serial; /* differs for each session; 0 outside one */
    /* Never unmapped, so that the calls which take no lock cannot fault during a shutdown. */
    struct proto_session *shm;
    struct frame_clock clock;

    /* Guards the members below. Its holder never blocks. */
    pthread_mutex_t lock;
    bool dt_running;          /* in or outside a session */
    proto_u32 dt_frames_left; /* until PROTO_PAUSE_DT ends; may be read without the lock */
    struct descriptor shm_file;
    struct segment addons[PROTO_ADDONS];
    struct link link;
    uint32_t key_hashes[PROTO_KEYS];
    uint64_t text_writes;
    uint64_t old_text_count;
    uint64_t stall_writes;
};

extern struct client *_Atomic hiccup_client;

/* session.c */
struct client *client_create(void);
int client_init(const char *app_name, const char *app_version, uint32_t source);
/* The locked client, or NULL outside a session. */
struct client *client_lock(void);
void client_unlock(struct client *client);
/* Returns a new nonzero number, for `serial` or `epoch`. */
uint32_t client_next_serial(void);

/* descriptor.c. descriptor_adopt() returns 0, or closes `fd` and returns -errno. */
int descriptor_adopt(struct descriptor *descriptor, int fd);
bool descriptor_valid(const struct descriptor *descriptor);
void descriptor_close(struct descriptor *descriptor);
/* mmap for reading and writing, over `address` unless that is NULL. */
void *map_over(void *address, size_t size, int flags, int fd);
/* Maps a new sealed memfd, over `address` unless that is NULL. Returns NULL and sets errno. */
void *descriptor_map_new(struct descriptor *descriptor, void *address, size_t size);

/* link.c. The caller holds the lock. None of these blocks. */
void link_start(struct client *client);
void link_stop(struct client *client);
/* Detects a lost daemon, tries to connect, and returns whether a daemon is connected. */
bool link_probe(struct client *client);
/* The same, but with system calls at most once a second. */
bool link_check(struct client *client, uint64_t now_ns);
void link_wake(struct client *client);
/* Sends the add-on memory that the daemon does not have yet. Call caller_save() first. */
void link_attach(struct client *client);

/* frame.c */
uint64_t frame_submit(uint64_t cpu_ns, uint64_t interval_ns, uint64_t wait_ns, uint64_t end_ns,
                      uint32_t flags);

/* pause.c */
void pause_add(unsigned reasons);
void pause_remove(unsigned reasons);
/* Called for each frame that ends during a pause. */
void pause_skip_frame(struct client *client);

#pragma GCC visibility pop
#endif
