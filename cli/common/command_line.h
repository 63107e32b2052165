/* command_line.h: one call of a subcommand: its operands, and the options that commands share. */
#pragma once

#include "plans/plan.h"
#include "support/options.h"

/* What a command takes beside its own options. All take --groups, --wrapper and --phase. */
enum umt_takes {
    UMT_TAKES_FILE = 1 << 0,    /* exactly one operand */
    UMT_TAKES_FILES = 1 << 1,   /* one or more */
    UMT_TAKES_PROGRAM = 1 << 2, /* -- CMD...; with UMT_TAKES_FILES, either of the two */
    UMT_TAKES_LIMIT = 1 << 3,   /* --budget, --oversubscribe */
    UMT_TAKES_POLICY = 1 << 4,  /* --plan, --config, --policy */
    UMT_TAKES_BACKEND = 1 << 5,
    UMT_TAKES_MACHINE = 1 << 6,
    UMT_TAKES_JSON = 1 << 7,
    UMT_TAKES_RAW = 1 << 8,   /* nothing is parsed, but for a lone --help */
    UMT_TAKES_TIMES = 1 << 9, /* --times, --ranks-per-gpu: for umt_call_trace */
};

/* How to run a program: the options of every command that takes one. 0 or NULL: not given. */
struct umt_live_options {
    double gpu_seconds, timeout_seconds;
    uint64_t launches, host_budget_bytes, reported_memory_bytes, ranks_per_gpu;
    const char *stdin_path;
    bool ballast;
};

struct umt_call {
    char **arguments; /* all that follows the command's name, as typed; ends in NULL */
    umt_words files;
    char **program; /* ends in NULL; NULL if there is none */
    struct umt_live_options live;

    uint64_t budget_bytes;                                          /* 0: not given */
    double oversubscribe;                                           /* percent; NaN: not given */
    const char *config, *plan_path, *groups_path, *machine, *phase; /* NULL: not given */
    umt_words policies, wrappers, times;
    bool json, wants_help;
    enum umt_backend backend; /* --backend, else the plan's, else unset */
    /* The rules of --policy, then of --plan or --config, with --groups and --wrapper. */
    struct umt_plan plan;
};

struct umt_command {
    const char *name;
    const char *summary;              /* one line, lower case, no full stop */
    const char *operands;             /* after the options: "F.umt..."; may be NULL */
    const char *description;          /* may be NULL; --help wraps it */
    const char *example;              /* one or more whole command lines */
    const struct umt_option *options; /* its own; may be NULL */
    unsigned takes;                   /* enum umt_takes */
    /* Returns the exit status. A message left in *err is printed after the command's name. */
    int (*run)(struct umt_call *call, struct umt_error *err);
};

/* For `return umt_wrong_call(err, ...)` in a command's `run`. */
#define umt_wrong_call(err, ...) (umt_error_set(err, __VA_ARGS__), UMT_EXIT_USAGE)

/* Every option of the command, aimed at `call` where it is a shared one. The caller frees it. */
umt_options umt_call_options(const struct umt_command *command, struct umt_call *call);
bool umt_is_help(const char *word);
/* `arguments` follow the command's name in argv. Returns an exit status. The caller frees `call` in
 * any case. */
int umt_call_parse(struct umt_call *call, const struct umt_command *command, char **arguments,
                   struct umt_error *err);
void umt_call_free(struct umt_call *call);

/* The program and its arguments as a plan stores them, for the caller to free. */
char *umt_call_command(const struct umt_call *call);
bool umt_call_has_limit(const struct umt_call *call);
/* LIMIT for a program with this peak, else the plan's budget, else 0. */
uint64_t umt_call_budget(const struct umt_call *call, uint64_t peak_bytes);
