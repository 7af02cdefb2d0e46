/* Any packets on the socket. Each is a length, a byte for its form, and its bytes. */
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct input input = {bytes, size};
    int fd = connect_to_daemon();
    struct memory session = session_memory_open(), addon = memory_open(ADDON_BYTES);
    const int descriptors[] = {-1, session.fd, addon.fd, STDIN_FILENO};

    for (int packets = 0; input.size && packets < 16; packets++) {
        size_t length = (size_t)take(&input, 1), form = (size_t)take(&input, 1);
        char packet[256] = "";
        for (size_t i = 0; i < length; i++)
            packet[i] = (char)take(&input, 1);
        if (form & 0x80)
            send(fd, packet, length, MSG_NOSIGNAL);
        else
            proto_send(fd, form & 7, form >> 5 ? (uint8_t)packet[0] : 0, form >> 5 ? NULL : packet,
                       descriptors[form >> 3 & 3]);
        uv_run(ingest.loop, UV_RUN_NOWAIT);
        recv(fd, packet, sizeof packet, MSG_DONTWAIT);
    }
    disconnect_from_daemon(fd);
    memory_close(&session);
    memory_close(&addon);
    return 0;
}
