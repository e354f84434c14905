/* Preloaded into YARN's JVMs. MapReduce's application master and the shuffle service listen on
 * every interface and have no setting against that, so this turns such a bind into one to loopback.
 */
#include <netinet/in.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int bind(int descriptor, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    const struct sockaddr *wanted = address.__sockaddr__;
    struct sockaddr_in local;
    if (wanted->sa_family == AF_INET && length == sizeof local) {
        memcpy(&local, wanted, sizeof local);
        if (local.sin_addr.s_addr == htonl(INADDR_ANY))
            local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        wanted = (const struct sockaddr *)&local;
    }
    return (int)syscall(SYS_bind, descriptor, wanted, length);
}
