#include "cli/commands/commands.h"

#include "support/numbers.h"

#define AS_ROW(name) {#name, &command_##name},
static const struct {
    const char *name;
    const struct umt_command *command; /* NULL if this build lacks it */
} commands[] = {UMT_COMMANDS(AS_ROW)};

const struct umt_command *umt_command_at(size_t index)
{
    for (size_t i = 0; i < UMT_COUNT(commands); i++)
        if (commands[i].command && index-- == 0)
            return commands[i].command;
    return NULL;
}

const struct umt_command *umt_command_named(const char *name, struct umt_error *err)
{
    umt_error_set(err, "unknown command \"%s\"; `umtune --help` lists the commands", name);
    for (size_t i = 0; i < UMT_COUNT(commands); i++) {
        size_t distance = umt_edit_distance(name, commands[i].name);
        if (distance == 0) {
            umt_error_set(err, "%s needs a build with a CUDA toolkit (-DUMTUNE_CUDA=ON)", name);
            return commands[i].command;
        }
        if (distance <= strlen(commands[i].name) / 3)
            umt_error_set(err, "unknown command \"%s\"; did you mean %s?", name, commands[i].name);
    }
    return NULL;
}
