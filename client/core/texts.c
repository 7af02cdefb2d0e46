/*
 * String values and the player's ids.
 *
 * A string's record has one writer at a time. Each call posts its value in the string's mailbox
 * and then tries to become that writer. If another thread already is, the call returns, and that
 * thread writes the value before it leaves.
 */
#include <hiccup.h>

#include "client/core/client.h"
#include "proto/text.h"

/* The daemon reads frames later, so an old value is logged with the frames that it applied to. */
static void log_old_text(struct session *session, struct proto_text *old, uint64_t until_frame)
{
    if (!old->value[0] || old->from_frame >= until_frame)
        return;
    old->until_frame = until_frame;
    /* Skip an entry that a thread has been writing ever since the log's last lap. */
    for (size_t tries = 0; tries < PROTO_TEXT_LOG; tries++) {
        uint64_t count = session->old_text_count++;
        size_t entry = count % PROTO_TEXT_LOG;
        if (atomic_exchange(&session->old_text_busy[entry], true))
            continue;
        proto_record_write(session->shm->old_texts[entry], ++session->text_writes, old,
                           sizeof *old);
        session->old_text_busy[entry] = false;
        if ((count + 1) % (PROTO_TEXT_LOG / 4) == 0)
            link_wake(session);
        return;
    }
}

/* Frees the draft, and returns its value as a record. */
static struct proto_text take_text(struct session *session, unsigned index, struct draft *draft)
{
    struct proto_text text = {draft->number, UINT64_MAX, index, ""};
    memcpy(text.value, draft->text, sizeof text.value);
    draft_free(session, draft);
    return text;
}

/* The caller is the string's writer. */
static void write_next(struct session *session, unsigned index)
{
    struct mailbox *mailbox = &session->mailboxes[index];
    struct draft *draft = atomic_exchange(&mailbox->next, NULL);
    if (!draft)
        return;
    struct proto_text old, text = take_text(session, index, draft);
    uint64_t changed_frame = atomic_exchange(&mailbox->changed_frame, 0);
    if (!changed_frame || changed_frame > text.from_frame)
        changed_frame = text.from_frame;

    proto_u64 *record = session->shm->texts[index];
    proto_record_read(record, &old, sizeof old);
    if (changed_frame == text.from_frame && !memcmp(old.value, text.value, sizeof text.value))
        return;
    /* The value of a call that was held up must not replace a later one. */
    if (text.from_frame < old.from_frame)
        return;
    log_old_text(session, &old, changed_frame);
    proto_record_write(record, ++session->text_writes, &text, sizeof text);
}

static void post(struct session *session, unsigned index, struct draft *draft)
{
    struct mailbox *mailbox = &session->mailboxes[index];
    uint64_t from_frame = draft->number, none = 0;
    atomic_compare_exchange_strong(&mailbox->changed_frame, &none, from_frame);
    struct draft *overtaken = atomic_exchange(&mailbox->next, draft);
    /* If this call was held up, the value that it took out is the later one. Put that back. */
    while (overtaken && overtaken->number > from_frame) {
        from_frame = overtaken->number;
        overtaken = atomic_exchange(&mailbox->next, overtaken);
    }
    if (overtaken) {
        struct proto_text old = take_text(session, index, overtaken);
        log_old_text(session, &old, from_frame);
    }
}

/* Whether the string already has this value, with no other on its way. */
static bool is_settled_at(const struct session *session, unsigned index, const char *value)
{
    const struct mailbox *mailbox = &session->mailboxes[index];
    struct proto_text text;
    return !mailbox->next && !mailbox->writing &&
           proto_record_read(session->shm->texts[index], &text, sizeof text) &&
           !strncmp(text.value, value, sizeof text.value);
}

void text_set(struct session *session, unsigned index, const char *value)
{
    if (!value)
        value = "";
    struct draft *draft = is_settled_at(session, index, value) ? NULL : draft_take(session);
    if (!draft)
        return;
    proto_text_copy(draft->text, sizeof draft->text, value);
    draft->number = proto_peek(&session->shm->game.head) + 1;
    post(session, index, draft);

    /* Look again after each turn: a value may have been posted just before the turn ended. */
    struct mailbox *mailbox = &session->mailboxes[index];
    while (mailbox->next && !atomic_exchange(&mailbox->writing, true)) {
        write_next(session, index);
        mailbox->writing = false;
    }
}

static void set_id(unsigned index, const char *id)
{
    struct session *session = session_acquire();
    if (!session)
        return;
    text_set(session, index, id);
    session_release(session);
}

void hiccup_set_user_id(const char *id)
{
    set_id(PROTO_TEXT_USER_ID, id);
}

void hiccup_set_anonymous_id(const char *id)
{
    set_id(PROTO_TEXT_ANONYMOUS_ID, id);
}
