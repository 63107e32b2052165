/* nvcc.c: umtune nvcc, which compiles as nvcc does and adds probes on the way.
 *
 * nvcc learns where its tools are from the nvcc.profile beside it. So it is started through a link
 * in a temporary folder, whose profile is the real one but for `cicc`, the tool that writes PTX.
 * Every option and phase is still nvcc's own. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/common/paths.h"
#include "cli/process/child.h"
#include "cli/process/temp_dir.h"
#include "support/file.h"
#include "support/numbers.h"

static const char cicc_script[] =
    "#!/bin/sh\n"
    "PATH=${UMTUNE_CICC_PATH:+$UMTUNE_CICC_PATH:}${PATH#*:}\n"
    "cicc \"$@\" || exit\n"
    "while [ $# -gt 1 ] && [ \"$1\" != -o ]; do shift; done\n"
    "[ $# -gt 1 ] && grep -Iq '^\\.version' \"$2\" || exit 0\n" /* LTO has no PTX yet */
    "\"$UMTUNE_COMMAND\" ptx -o \"$0.$$\" -- \"$2\" && cat \"$0.$$\" > \"$2\"\n";

/* What nvcc works out from its own place, before it reads the profile. */
struct toolkit {
    char *folder, *target_folder, *library_suffix;
};

static void name_this_command(const void *unused)
{
    (void)unused;
    char *command = umt_path_absolute("/proc/self/exe");
    setenv("UMTUNE_COMMAND", command, true);
    free(command);
}

/* The last value that `nvcc --dryrun` shows for a variable, or NULL. */
static char *shown_value(const char *listing, const char *name)
{
    char *key = umt_format("#$ %s=", name);
    const char *value = NULL;
    for (const char *found = listing; (found = strstr(found, key)); found++)
        value = found + strlen(key);
    free(key);
    return value ? umt_strndup(value, strcspn(value, "\n")) : NULL;
}

/* The compiler is asked, since its name may be a link or a script. */
static bool find_toolkit(char *compiler, const char *temp_dir, struct toolkit *toolkit,
                         struct umt_error *err)
{
    char *path = umt_format("%s/listing", temp_dir);
    int listing = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    struct umt_child child = {
        .arguments = (char *[]){compiler, "--dryrun", "-E", "-x", "cu", "/dev/null", NULL},
        .streams = {-1, listing, listing},
        .prepare = name_this_command};
    struct umt_child_result result;
    struct umt_text text = {0};
    bool ok = umt_child_run(&child, &result, err) && umt_file_read(path, UMT_MIB, &text, err);
    if (ok && text.chars) {
        toolkit->folder = shown_value(text.chars, "_HERE_");
        toolkit->target_folder = shown_value(text.chars, "_TARGET_DIR_");
        toolkit->library_suffix = shown_value(text.chars, "_TARGET_SIZE_");
    }
    if (ok && !toolkit->folder)
        ok = umt_fail(err, "%s does not answer as nvcc does", compiler);
    if (!ok)
        umt_error_set(err, "%s; put nvcc on the PATH, or give its path first", err->message);
    close(listing);
    free(path);
    umt_text_free(&text);
    return ok;
}

static bool write_file(const char *folder, const char *name, const char *content, mode_t mode,
                       struct umt_error *err)
{
    char *path = umt_format("%s/%s", folder, name);
    struct umt_output output;
    bool ok = umt_output_open(&output, path, err);
    if (ok) {
        fputs(content, output.stream);
        fchmod(fileno(output.stream), mode);
        ok = umt_output_commit(&output, err);
    }
    umt_output_discard(&output);
    free(path);
    return ok;
}

static bool write_profile(const struct toolkit *toolkit, const char *temp_dir,
                          struct umt_error *err)
{
    char *folder = umt_path_absolute(toolkit->folder);
    char *real_profile = umt_format("%s/nvcc.profile", folder);
    struct umt_text profile = {0};
    umt_text_printf(&profile, "_HERE_ = %s\n", folder);
    if (toolkit->target_folder && *toolkit->target_folder)
        umt_text_printf(&profile, "_TARGET_DIR_ = %s\n", toolkit->target_folder);
    if (toolkit->library_suffix)
        umt_text_printf(&profile, "_TARGET_SIZE_ = %s\n", toolkit->library_suffix);
    bool ok = umt_file_read(real_profile, UMT_MIB, &profile, err);
    umt_text_printf(&profile, "\nUMTUNE_CICC_PATH = $(CICC_PATH)\nCICC_PATH = %s\nPATH += %s:\n",
                    temp_dir, temp_dir);
    ok = ok && write_file(temp_dir, "nvcc.profile", profile.chars, 0600, err);
    umt_text_free(&profile);
    free(real_profile);
    free(folder);
    return ok;
}

static bool borrow(const struct toolkit *toolkit, const char *temp_dir, const char *name,
                   struct umt_error *err)
{
    char *folder = umt_path_absolute(toolkit->folder);
    char *real = umt_format("%s/%s", folder, name), *link = umt_format("%s/%s", temp_dir, name);
    bool ok = symlink(real, link) == 0 ||
              umt_fail(err, "cannot make the link %s: %s", link, strerror(errno));
    free(folder);
    free(real);
    free(link);
    return ok;
}

static bool compile(char *link, char **options, struct umt_child_result *result,
                    struct umt_error *err)
{
    UMT_VEC(char *) words = {0};
    umt_vec_push(&words, link);
    /* No host code names an instrumented kernel, so the device linker would drop it. */
    umt_vec_push(&words, "-Xnvlink=-ignore-host-info");
    do
        umt_vec_push(&words, *options);
    while (*options++);
    struct umt_child child = {
        .arguments = words.items, .streams = {-1, -1, -1}, .prepare = name_this_command};
    bool ok = umt_child_run(&child, result, err);
    umt_vec_free(&words);
    return ok;
}

static int run_nvcc(struct umt_call *call, struct umt_error *err)
{
    char **options = call->arguments;
    /* A compiler launcher is given the compiler first. */
    char *compiler = *options && strcmp(basename(*options), "nvcc") == 0 ? *options++ : "nvcc";
    if (!*options)
        return umt_wrong_call(err, "give nvcc's arguments, as in: umtune nvcc app.cu -o app");
    char *temp_dir = umt_temp_dir_make(err);
    if (!temp_dir)
        return UMT_EXIT_FAILURE;
    char *link = umt_format("%s/nvcc", temp_dir);
    struct toolkit toolkit = {0};
    struct umt_child_result result;
    bool ok = find_toolkit(compiler, temp_dir, &toolkit, err) &&
              write_profile(&toolkit, temp_dir, err) &&
              write_file(temp_dir, "cicc", cicc_script, 0700, err) &&
              borrow(&toolkit, temp_dir, "nvcc", err) &&
              borrow(&toolkit, temp_dir, "crt", err) && /* it has the stub that links a program */
              compile(link, options, &result, err);
    free(toolkit.folder);
    free(toolkit.target_folder);
    free(toolkit.library_suffix);
    free(link);
    umt_temp_dir_remove(temp_dir);
    if (!ok)
        return UMT_EXIT_FAILURE;
    umt_child_follow(&result);
    return result.status;
}

const struct umt_command command_nvcc = {
    .name = "nvcc",
    .summary = "compile as nvcc does, and add probes at build time",
    .operands = "[NVCC] ARGS...",
    .description = "The program runs as before without umtune, and `umtune record` need not "
                   "compile its kernels again. NVCC is the compiler's path, so this also serves "
                   "as CMake's compiler launcher.",
    .example = "umtune nvcc -O3 -arch=sm_90 app.cu -o app\n"
               "cmake -B build '-DCMAKE_CUDA_COMPILER_LAUNCHER=umtune;nvcc'",
    .takes = UMT_TAKES_RAW,
    .run = run_nvcc,
};
