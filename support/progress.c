#include "support/progress.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "support/numbers.h"

enum { LOG_INTERVAL_SECONDS = 30 };

struct umt_progress umt_progress_start(const char *label)
{
    double now = umt_monotonic_seconds();
    bool on_terminal = isatty(STDERR_FILENO);
    return (struct umt_progress){.label = label,
                                 .started = now,
                                 .next_draw = now + (on_terminal ? 1 : LOG_INTERVAL_SECONDS),
                                 .on_terminal = on_terminal};
}

void umt_progress_update(struct umt_progress *bar, double share_done)
{
    static const char full[] = "########################";
    const int width = sizeof full - 1;
    double now = umt_monotonic_seconds();
    if (now < bar->next_draw)
        return;
    bar->next_draw = now + (bar->on_terminal ? 0.1 : LOG_INTERVAL_SECONDS);
    bar->drawn = true;
    share_done = fmin(fmax(share_done, 0), 1);
    fprintf(stderr, "%s [%-*.*s] %3.0f%% %.0f s%s", bar->label, width, (int)(share_done * width),
            full, 100 * share_done, now - bar->started, bar->on_terminal ? "\033[K\r" : "\n");
}

void umt_progress_finish(struct umt_progress *bar)
{
    if (bar->drawn && bar->on_terminal)
        fputs("\033[K", stderr);
    bar->drawn = false;
}
