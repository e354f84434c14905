#include "base/context.h"

#include <math.h>
#include <time.h>

#include "base/buffer.h"

void context_log(const context *job, log_level level, const char *format, ...)
{
    if (job->log == NULL || (level == LOG_DETAIL && !job->verbose))
        return;
    buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&line, format, arguments);
    va_end(arguments);
    error ignored;
    const char *text = buffer_text(&line, &ignored);
    if (text != NULL)
        job->log(job->listener, level, text);
    buffer_free(&line);
}

double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

bool context_sleep(const context *job, double seconds, error *err)
{
    double end = clock_seconds() + seconds;
    while (seconds > 0 && !job->cancelled) {
        nanosleep(&(struct timespec){.tv_nsec = (long)(fmin(seconds, 0.05) * 1e9)}, NULL);
        seconds = end - clock_seconds();
    }
    return context_continues(job, err);
}
