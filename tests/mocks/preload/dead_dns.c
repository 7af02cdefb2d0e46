/*
 * For LD_PRELOAD: a name server that hangs. Every name means 127.0.0.1, but only once the file
 * "dns-works" is in the working directory. A look-up that has to wait makes the file "dns-asked".
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <unistd.h>

int getaddrinfo(const char *name, const char *service, const struct addrinfo *req,
                struct addrinfo **pai)
{
    (void)name, (void)req;
    for (; access("dns-works", F_OK) != 0; usleep(10000))
        close(open("dns-asked", O_WRONLY | O_CREAT | O_CLOEXEC, 0600));

    __typeof__(getaddrinfo) *real = (__typeof__(getaddrinfo) *)dlsym(RTLD_NEXT, "getaddrinfo");
    const struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    return real("127.0.0.1", service, &numeric, pai);
}
