/* The store's files: their modes, the lock, readers, damage and other formats. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include "daemon/store/private.h"
#include "tests/support/process.h"
#include "tests/support/stock.h"

#define EVERY_GAME ((struct store_route){0})
#define ASIDE STOCK_FILE ".damaged-1"

static const struct store_player chess = {1000, "chess"}, golf = {1000, "golf"};

static struct stat status_of(const char *path)
{
    struct stat status;
    ck_assert_msg(stat(path, &status) == 0, "no %s", path);
    return status;
}

static const char *fingerprint(void)
{
    return RUN_OK("sh", "-c", "cksum " STOCK_DIR "/*");
}

static const char *refusal(enum store_mode mode, int expected_error)
{
    struct store *store;
    struct buffer why = {0};
    ck_assert_int_eq(store_open(&store, STOCK_DIR, mode, &why), expected_error);
    return test_keep(why.data);
}

/* Leaves 300 reports, of about 2 KiB each, in the file and none in the WAL. */
static struct store *open_filled(void)
{
    stock_capture_log();
    struct store *store = stock_open(STORE_OWNER);
    ck_assert_int_eq(store_set_consent(store, &golf, PROTO_CONSENT_DENIED), 0);
    stock_add(store, chess, STORE_OUTBOX, 1, 300, 4000);
    store_close(store);
    return stock_open(STORE_OWNER);
}

START_TEST(the_folder_and_its_files_are_private)
{
    umask(0);
    RUN_OK("mkdir", "-p", STOCK_DIR);
    struct store *store = stock_open(STORE_OWNER);
    ck_assert_uint_eq(status_of(STOCK_DIR).st_mode & 0777, 0700);
    ck_assert_str_eq(RUN_OK("sh", "-c", "stat -c %a " STOCK_DIR "/*"), "600\n600\n");
    store_close(store);
}
END_TEST

START_TEST(a_folder_with_other_files_keeps_its_mode)
{
    const char *folder = "a folder?with=odd#letters%41";
    ck_assert(mkdir(folder, 0) == 0 && chmod(folder, 0755) == 0);
    test_write_file(test_printf("%s/notes", folder), "");
    struct store *store;
    ck_assert_int_eq(store_open(&store, folder, STORE_OWNER, &(struct buffer){0}), 0);
    stock_add(store, chess, STORE_OUTBOX, 1, 1, 300);
    ck_assert_uint_eq(status_of(folder).st_mode & 0777, 0755);
    ck_assert_uint_eq(status_of(test_printf("%s/store.db", folder)).st_mode & 0777, 0600);
    store_close(store);
}
END_TEST

static void store_three_and_wait(void *context)
{
    (void)context;
    stock_add(stock_open(STORE_OWNER), chess, STORE_OUTBOX, 1, 3, 300);
    test_write_file("ready", "");
    pause();
}

static pid_t start_owner(void)
{
    pid_t owner = process_fork(store_three_and_wait, NULL);
    WAIT_UNTIL(access("ready", F_OK) == 0);
    return owner;
}

START_TEST(an_owner_that_was_just_killed_keeps_no_other_out)
{
    pid_t owner = start_owner();
    kill(owner, SIGKILL);
    struct store *store = stock_open(STORE_OWNER);
    ck_assert_str_eq(stock_waiting(store, EVERY_GAME), "1-3");
    store_close(store);
    process_wait(owner);
}
END_TEST

static void read_three(void *context)
{
    (void)context;
    /* Root could write to a read-only folder. */
    if (geteuid() == 0 && setuid(65534) != 0)
        test_fail("cannot become an ordinary user");
    struct store *store = stock_open(STORE_READ_ONLY);
    _exit(strcmp(stock_waiting(store, EVERY_GAME), "1-3") != 0);
}

static void assert_readable_and_unchanged(void)
{
    const char *before = fingerprint();
    struct store *store = stock_open(STORE_READ_ONLY);
    ck_assert_str_eq(stock_waiting(store, EVERY_GAME), "1-3");
    store_close(store);
    ck_assert_str_eq(fingerprint(), before);

    RUN_OK("chmod", "-R", "a=rX", STOCK_DIR);
    RUN_OK("chmod", "a+x", ".", "state");
    ck_assert_int_eq(process_wait(process_fork(read_three, NULL)), 0);
    RUN_OK("chmod", "-R", "u+w", STOCK_DIR);
}

START_TEST(a_reader_sees_all_and_changes_nothing_whatever_became_of_the_owner)
{
    assert_contains(refusal(STORE_READ_ONLY, -ENOENT), "store.db");
    ck_assert_int_ne(access(STOCK_DIR, F_OK), 0);

    pid_t owner = start_owner();
    assert_readable_and_unchanged();
    kill(owner, SIGKILL);
    process_wait(owner);
    assert_readable_and_unchanged();
    store_close(stock_open(STORE_OWNER));
    assert_readable_and_unchanged();
}
END_TEST

START_TEST(a_newer_format_is_refused_untouched)
{
    store_close(open_filled());
    struct db db = {0};
    db_open(&db, STOCK_FILE, "mode=rw");
    db_script(&db, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version = 99");
    db_close(&db, _i); /* with the new number in the WAL, and in the file */
    const char *checksums = "cksum " STOCK_FILE " " STOCK_FILE "-wal; ls " STOCK_DIR;
    const char *before = RUN_OK("sh", "-c", checksums);

    assert_contains(refusal(STORE_OWNER, -EPROTONOSUPPORT), "format 99, from a newer hiccup");
    assert_contains(refusal(STORE_READ_ONLY, -EPROTONOSUPPORT), "format 99");
    ck_assert_str_eq(RUN_OK("sh", "-c", checksums), before);
}
END_TEST

/* Commands that damage the file at $0, and the fewest of its 300 reports that must be saved. */
static const struct {
    const char *command;
    int saved;
} damages[] = {
    {"truncate -s 0 $0", 0},
    {"truncate -s 1 $0", 0},
    {"truncate -s 5000 $0", 0},
    {"truncate -s $(($(stat -c %s $0) * 3 / 4)) $0", 200},
    {"dd if=/dev/zero of=$0 conv=notrunc bs=$(stat -c %s $0) count=1", 0},
    {"dd if=/dev/zero of=$0 conv=notrunc bs=4096 seek=30 count=5", 260},
    {"dd if=/dev/zero of=$0 conv=notrunc bs=1 seek=126000 count=100", 298},
    {"yes | head -c 20000 >$0", 0},
};

static bool note_id(void *context, int64_t id, const char *json, size_t size)
{
    (void)json, (void)size;
    *(int64_t *)context = id;
    return true;
}

START_TEST(a_damaged_file_is_moved_aside_and_what_is_whole_is_saved)
{
    size_t kind = (size_t)_i / 2;
    bool while_open = _i % 2;
    struct store *store = open_filled();
    if (!while_open)
        store_close(store);
    RUN_OK("sh", "-c", damages[kind].command, STOCK_FILE);
    const char *damaged = RUN_OK("sh", "-c", "cksum <" STOCK_FILE);
    if (!while_open)
        store = stock_open(STORE_OWNER);

    int64_t last_id = 0;
    int error = store_each_waiting(store, &EVERY_GAME, 0, note_id, &last_id);
    ck_assert(error == 0 || error == -EBADMSG);
    ck_assert_uint_eq(count_occurrences(stock_log(), "is damaged"), 1);
    ck_assert_str_eq(RUN_OK("sh", "-c", "cksum <" ASIDE), damaged);
    ck_assert_int_ge(stock_count(store, 0, "waiting"), damages[kind].saved);
    if (damages[kind].saved)
        assert_contains(stock_ask(store, 0, "{'command':'summary'}"), "denied");

    stock_add(store, chess, STORE_OUTBOX, 1000, 1, 300);
    assert_contains(stock_waiting(store, EVERY_GAME), "1000");
    ck_assert_int_eq(store_each_waiting(store, &EVERY_GAME, 0, note_id, &last_id), 0);
    if (while_open)
        ck_assert_int_gt(last_id, 300);
    stock_assert_intact(STOCK_FILE);
    store_close(store);
}
END_TEST

/* A changed byte may go unnoticed, as in an app's name. But the store must come through it. */
START_TEST(a_store_works_on_after_random_damage)
{
    store_close(open_filled());
    uint64_t seed = (uint64_t)_i, pages = (uint64_t)status_of(STOCK_FILE).st_size / 4096;
    int fd = open(STOCK_FILE, O_WRONLY | O_CLOEXEC);
    for (uint64_t blows = 1 + test_random_below(&seed, 8); blows--;) {
        /* The first pages and the start of each hold the structure. */
        uint64_t page = test_random_below(&seed, blows % 2 ? pages : 14);
        uint64_t place = test_random_below(&seed, blows % 3 ? 4096 : 24);
        uint64_t bytes = test_random(&seed);
        ck_assert_int_eq(pwrite(fd, &bytes, 2, (off_t)(page * 4096 + place)), 2);
    }
    close(fd);

    struct store *store = stock_open(STORE_OWNER);
    struct store_record next = {.fate = STORE_OUTBOX, .player = chess, .json = "{}"};
    int64_t last_id = 0;
    int tries = 0;
    while (store_add(store, &next) != 0 ||
           store_each_waiting(store, &EVERY_GAME, 0, note_id, &last_id) != 0)
        ck_assert_msg(++tries < 3, "%s", stock_log());
    ck_assert_int_gt(last_id, 0);
    store_close(store);
}
END_TEST

START_TEST(a_second_damaged_file_does_not_replace_the_first)
{
    stock_capture_log();
    RUN_OK("mkdir", "-p", STOCK_DIR);
    test_write_file(STOCK_FILE, "first");
    test_write_file(STOCK_FILE "-wal", "its WAL");
    assert_contains(refusal(STORE_READ_ONLY, -EBADMSG), "is damaged");
    store_close(stock_open(STORE_OWNER));
    test_write_file(STOCK_FILE, "second");
    store_close(stock_open(STORE_OWNER));
    ck_assert_str_eq(test_read_file(ASIDE), "first");
    ck_assert_str_eq(test_read_file(ASIDE "-wal"), "its WAL");
    ck_assert_str_eq(test_read_file(STOCK_FILE ".damaged-2"), "second");
}
END_TEST

START_TEST(an_owner_goes_on_when_files_go_from_under_it)
{
    static const char *const cases[][2] = {
        {"truncate -s 0 " STOCK_FILE "-wal", "1-300 302"},
        {"truncate -s 0 " STOCK_DIR "/*", "302"},
        {"rm " STOCK_FILE, "302"},
        {"rm -r state", "302"},
    };
    struct store *store = open_filled();
    stock_add(store, chess, STORE_OUTBOX, 301, 1, 300);
    RUN_OK("sh", "-c", cases[_i][0]);
    stock_add(store, chess, STORE_OUTBOX, 302, 1, 300);
    store_close(store);

    store = stock_open(STORE_READ_ONLY);
    ck_assert_str_eq(stock_waiting(store, EVERY_GAME), cases[_i][1]);
    store_close(store);
}
END_TEST

/* The daemon's one connection lives for months, and keeps every statement that it has run. */
START_TEST(a_connection_keeps_any_number_of_statements)
{
    struct db db = {0};
    db_open(&db, "", "mode=memory");
    for (int number = 0; number < 200; number++)
        ck_assert_int_eq(db_number(&db, test_printf("SELECT %d", number)), number);
    db_close(&db, false);
}
END_TEST

/* A mapped file that is cut short, or whose disk fails, ends the process with SIGBUS. */
START_TEST(no_file_of_the_store_is_mapped)
{
    struct store *owner = open_filled(), *reader = stock_open(STORE_READ_ONLY);
    stock_add(owner, chess, STORE_OUTBOX, 301, 1, 300);
    ck_assert_int_eq(store_begin(reader, STORE_READS)->error, 0);
    ck_assert_str_eq(stock_waiting(reader, EVERY_GAME), "1-301");
    assert_lacks(test_read_file("/proc/self/maps"), STOCK_FILE);
    store_end(reader, NULL);
    store_close(reader);
    store_close(owner);
}
END_TEST

START_TEST(a_reader_keeps_its_view_while_the_owner_forgets_or_closes)
{
    struct store *owner = open_filled(), *reader = stock_open(STORE_READ_ONLY);
    stock_add(owner, chess, STORE_OUTBOX, 301, 9, 300);
    store_begin(reader, STORE_READS);
    ck_assert_str_eq(stock_ask(owner, 0, "{'command':'forget'}"), "{\"deleted\":309}");
    if (_i)
        store_close(owner);
    ck_assert_str_eq(stock_waiting(reader, EVERY_GAME), "1-309");
    ck_assert_int_eq(store_end(reader, NULL), 0);
    ck_assert_str_eq(stock_waiting(reader, EVERY_GAME), "");
    store_close(reader);

    if (_i)
        owner = stock_open(STORE_OWNER);
    stock_add(owner, chess, STORE_OUTBOX, 310, 1, 300);
    ck_assert_uint_lt(stock_bytes(), 100 * KIB);
    store_close(owner);
}
END_TEST

/* For this whole program, flock is as strict as on NFS, where it is a byte-range lock. */
int flock(int fd, int operation)
{
    struct stat status;
    if (operation & LOCK_EX && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
        (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        errno = EBADF;
        return -1;
    }
    return (int)syscall(SYS_flock, fd, operation);
}

START_TEST(the_wal_is_emptied_where_locking_takes_a_descriptor_for_writing)
{
    struct store *store = open_filled();
    stock_ask(store, 0, "{'command':'forget'}");
    ck_assert_int_eq(status_of(STOCK_FILE "-wal").st_size, 0);
    store_close(store);
}
END_TEST

static void store_for_ever(void *context)
{
    (void)context;
    struct store *store = stock_open(STORE_OWNER);
    store_set_limit(store, 256 * KIB);
    for (unsigned number = 1;; number++) {
        stock_add(store, chess, STORE_OUTBOX, number, 1, 4000);
        if (number == 1)
            test_write_file("ready", "");
    }
}

START_TEST(a_reader_never_sees_half_of_what_a_busy_owner_does)
{
    stock_capture_log();
    pid_t owner = process_fork(store_for_ever, NULL);
    WAIT_UNTIL(access("ready", F_OK) == 0);
    struct store *reader = stock_open(STORE_READ_ONLY);
    for (const char *range = ""; strtol(range, NULL, 10) < 50; usleep(1000))
        assert_lacks(range = stock_waiting(reader, EVERY_GAME), " ");
    store_close(reader);
    kill(owner, SIGKILL);
    process_wait(owner);
}
END_TEST

START_TEST(writes_wait_while_another_program_has_the_file)
{
    store_close(open_filled());
    struct db other = {0};
    db_open(&other, STOCK_FILE, "mode=rw");
    ck_assert_int_eq(db_number(&other, "SELECT count(*) FROM records"), 300);
    struct store *store = stock_open(STORE_OWNER);
    assert_contains(stock_log(), "another program has locked the file");
    db_close(&other, true);
    stock_add(store, chess, STORE_OUTBOX, 301, 1, 300);
    ck_assert_str_eq(stock_waiting(store, EVERY_GAME), "1-301");
    store_close(store);
}
END_TEST

/* SQLite finds nothing wrong with such a file, and would refuse each event for ever. */
START_TEST(a_changed_letter_in_the_schema_is_damage)
{
    store_close(open_filled());
    RUN_OK("sed", "-i", "s/capped_day/cipped_day/", STOCK_FILE);
    struct store *store = stock_open(STORE_OWNER);
    assert_contains(stock_log(), "is damaged");
    ck_assert_int_eq(stock_count(store, 0, "waiting"), 300);
    store_close(store);
}
END_TEST

START_TEST(a_salvage_that_a_full_disk_cuts_short_goes_on_later)
{
    static const uint64_t room_bytes[] = {16 * KIB, 120 * KIB};
    bool restart = _i % 2;
    store_close(open_filled());
    RUN_OK("sed", "-i", "s/capped_day/cipped_day/", STOCK_FILE);
    stock_limit_files(room_bytes[_i / 2]);
    struct store *store = stock_open(STORE_OWNER);
    assert_contains(stock_log(), "cannot write the store");
    ck_assert_int_eq(stock_count(store, 0, "waiting"), _i / 2 ? 128 : 0);
    if (restart)
        store_close(store);
    stock_limit_files(STOCK_NO_LIMIT);
    if (restart)
        store = stock_open(STORE_OWNER);

    stock_add(store, chess, STORE_OUTBOX, 301, 1, 300);
    ck_assert_str_eq(stock_waiting(store, EVERY_GAME), "1-301");
    assert_contains(stock_ask(store, 0, "{'command':'summary'}"), "denied");
    store_close(store);
    ck_assert_str_eq(RUN_OK("ls", STOCK_DIR), "store.db\nstore.db-reserve\nstore.db.damaged-1\n");
}
END_TEST

/* The three events are in the WAL alone, and the file that stayed behind looks whole. */
START_TEST(a_crash_halfway_through_moving_a_store_aside_loses_nothing)
{
    pid_t owner = start_owner();
    kill(owner, SIGKILL);
    process_wait(owner);
    test_write_file(STOCK_FILE ".damaged-1.unread", "");
    ck_assert_int_eq(rename(STOCK_FILE "-wal", STOCK_FILE ".damaged-1-wal"), 0);

    struct store *store = stock_open(STORE_OWNER);
    ck_assert_str_eq(stock_waiting(store, EVERY_GAME), "1-3");
    store_close(store);
}
END_TEST

START_TEST(another_programs_database_is_moved_aside_unchanged)
{
    static const char *const scripts[] = {
        "CREATE TABLE records (x)",
        "PRAGMA application_id = 0x68696363; PRAGMA user_version = 1; CREATE TABLE records (x)",
    };
    stock_capture_log();
    RUN_OK("install", "-D", "/dev/null", STOCK_FILE);
    struct db db = {0};
    db_open(&db, STOCK_FILE, "mode=rw");
    db_script(&db, scripts[_i]);
    ck_assert_int_eq(db.error, 0);
    db_close(&db, true);
    const char *before = RUN_OK("sh", "-c", "cksum <" STOCK_FILE);

    assert_contains(refusal(STORE_READ_ONLY, -EBADMSG), _i ? "no such table" : "not a hiccup");
    struct store *store = stock_open(STORE_OWNER);
    stock_add(store, chess, STORE_OUTBOX, 1, 1, 300);
    store_close(store);
    ck_assert_str_eq(RUN_OK("sh", "-c", "cksum <" ASIDE), before);
}
END_TEST

START_TEST(a_damaged_file_that_cannot_be_moved_stays_until_it_can)
{
    stock_capture_log();
    RUN_OK("mkdir", "-p", ASIDE "-wal/in-the-way");
    test_write_file(STOCK_FILE, "rubbish");
    test_write_file(STOCK_FILE "-wal", "its WAL");
    struct store *store = stock_open(STORE_OWNER);
    assert_contains(stock_log(), "cannot be moved aside");
    ck_assert_str_eq(test_read_file(STOCK_FILE), "rubbish");

    RUN_OK("rm", "-r", ASIDE "-wal");
    stock_add(store, chess, STORE_OUTBOX, 1, 1, 300);
    ck_assert_str_eq(test_read_file(ASIDE), "rubbish");
    assert_contains(stock_log(), "is damaged (it is cut short); moved it");
    store_close(store);
}
END_TEST

/* Only a refusal makes the queue drop a job, and only damage replaces the file. */
START_TEST(each_error_of_sqlite_calls_for_its_cure)
{
    static const struct {
        const char *sql;
        int error;
    } cases[] = {
        {"INSERT INTO t VALUES (NULL)", DB_REFUSED},
        {"PRAGMA max_page_count = 2; INSERT INTO t VALUES (zeroblob(99999))", -ENOSPC},
        {"PRAGMA query_only = ON; INSERT INTO t VALUES (1)", -EROFS},
    };
    struct db db = {0};
    db_open(&db, "", "mode=memory");
    db_script(&db, "CREATE TABLE t (x NOT NULL)");
    db_script(&db, cases[_i].sql);
    ck_assert_int_eq(db_number(&db, "SELECT 1"), 0);
    ck_assert_int_eq(db.error, cases[_i].error);
    db_close(&db, false);
}
END_TEST

void add_tests(TCase *quick, TCase *soak)
{
    tcase_add_test(quick, the_folder_and_its_files_are_private);
    tcase_add_test(quick, a_folder_with_other_files_keeps_its_mode);
    tcase_add_test(quick, an_owner_that_was_just_killed_keeps_no_other_out);
    tcase_add_test(quick, a_reader_sees_all_and_changes_nothing_whatever_became_of_the_owner);
    tcase_add_loop_test(quick, a_newer_format_is_refused_untouched, 0, 2);
    tcase_add_loop_test(quick, a_damaged_file_is_moved_aside_and_what_is_whole_is_saved, 0,
                        2 * COUNT_OF(damages));
    tcase_add_loop_test(soak, a_store_works_on_after_random_damage, 0, 100);
    tcase_add_test(quick, a_second_damaged_file_does_not_replace_the_first);
    tcase_add_loop_test(quick, an_owner_goes_on_when_files_go_from_under_it, 0, 4);
    tcase_add_test(quick, a_connection_keeps_any_number_of_statements);
    tcase_add_test(quick, no_file_of_the_store_is_mapped);
    tcase_add_loop_test(quick, a_reader_keeps_its_view_while_the_owner_forgets_or_closes, 0, 2);
    tcase_add_test(quick, the_wal_is_emptied_where_locking_takes_a_descriptor_for_writing);
    tcase_add_test(quick, a_reader_never_sees_half_of_what_a_busy_owner_does);
    tcase_add_test(quick, writes_wait_while_another_program_has_the_file);
    tcase_add_test(quick, a_changed_letter_in_the_schema_is_damage);
    tcase_add_loop_test(quick, a_salvage_that_a_full_disk_cuts_short_goes_on_later, 0, 4);
    tcase_add_test(quick, a_crash_halfway_through_moving_a_store_aside_loses_nothing);
    tcase_add_loop_test(quick, another_programs_database_is_moved_aside_unchanged, 0, 2);
    tcase_add_test(quick, a_damaged_file_that_cannot_be_moved_stays_until_it_can);
    tcase_add_loop_test(quick, each_error_of_sqlite_calls_for_its_cure, 0, 3);
}
