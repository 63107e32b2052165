/* completion.c: `umtune completion`, a shell's completion script made from the option tables. */
#include "cli/commands/commands.h"

static void print_choices(const char *choices)
{
    for (; *choices; choices++)
        putchar(*choices == '|' ? ' ' : *choices);
}

static void print_bash_case(const struct umt_command *command, const umt_options *options)
{
    umt_vec_each (option, options) {
        if (!option->choice)
            continue;
        printf("    %s:--%s:*) words='", command->name, umt_option_name(option));
        print_choices(option->value_name);
        puts("' ;;");
    }
    printf("    %s:*:-*) words='--help", command->name);
    umt_vec_each (option, options)
        printf(" --%s", umt_option_name(option));
    puts("' ;;");
}

static void end_with_fish_description(const char *text)
{
    fputs(" -d '", stdout);
    for (; *text; text++)
        printf(strchr("'\\", *text) ? "\\%c" : "%c", *text);
    puts("'");
}

static void print_fish_lines(const struct umt_command *command, const umt_options *options)
{
    printf("complete -c umtune -n __fish_use_subcommand -f -a %s", command->name);
    end_with_fish_description(command->summary);
    umt_vec_each (option, options) {
        printf("complete -c umtune -n '__fish_seen_subcommand_from %s' -l %s", command->name,
               umt_option_name(option));
        if (option->choice) {
            fputs(" -x -a '", stdout);
            print_choices(option->value_name);
            putchar('\'');
        } else if (option->value_name) {
            fputs(" -r", stdout);
        }
        end_with_fish_description(option->help);
    }
}

static void for_each_command(void (*print)(const struct umt_command *, const umt_options *))
{
    for (size_t i = 0; umt_command_at(i); i++) {
        struct umt_call unused;
        umt_options options = umt_call_options(umt_command_at(i), &unused);
        print(umt_command_at(i), &options);
        umt_vec_free(&options);
    }
}

static void print_bash(void)
{
    puts("_umtune() {\n"
         "  local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD-1]} words= i\n"
         "  [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD-2]}\n"
         "  [[ $word == = ]] && word=\n"
         "  COMPREPLY=()\n"
         "  for ((i = 2; i < COMP_CWORD; i++)); do [[ ${COMP_WORDS[i]} == -- ]] && return; done\n"
         "  case ${COMP_WORDS[1]}:$option:$word in");
    for_each_command(print_bash_case);
    fputs("  esac\n  ((COMP_CWORD == 1)) && words='--help --version", stdout);
    for (size_t i = 0; umt_command_at(i); i++)
        printf(" %s", umt_command_at(i)->name);
    puts("'\n"
         "  COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n"
         "}\n"
         "complete -o default -F _umtune umtune");
}

static int run(struct umt_call *call, struct umt_error *err)
{
    const char *shell = call->files.items[0];
    if (!strcmp(shell, "bash")) {
        print_bash();
    } else if (!strcmp(shell, "zsh")) {
        puts("(( $+functions[compdef] )) || { autoload -U compinit && compinit; }\n"
             "autoload -U +X bashcompinit && bashcompinit");
        print_bash();
    } else if (!strcmp(shell, "fish")) {
        for_each_command(print_fish_lines);
    } else {
        return umt_wrong_call(err, "\"%s\" is not one of bash|zsh|fish", shell);
    }
    return UMT_EXIT_OK;
}

const struct umt_command command_completion = {
    .name = "completion",
    .summary = "print a shell's completion script",
    .operands = "bash|zsh|fish",
    .example = "source <(umtune completion bash)",
    .takes = UMT_TAKES_FILE,
    .run = run,
};
