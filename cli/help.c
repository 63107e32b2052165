#include "cli/help.h"

#include "cli/commands/commands.h"
#include "cli/common/terminal.h"

enum { LINE_WIDTH = 96, HELP_COLUMN = 28 };

static void print_heading(const char *heading, FILE *out)
{
    fprintf(out, "\n%s%s%s\n", umt_style(out, UMT_BOLD), heading, umt_style(out, UMT_PLAIN));
}

/* The cursor stands at `margin`, where each further line begins too. */
static void print_wrapped(const char *text, int margin, FILE *out)
{
    for (int column = margin; *text; text += *text != '\0') {
        int length = (int)strcspn(text, " \n");
        if (column > margin && column + 1 + length > LINE_WIDTH)
            column = fprintf(out, "\n%*s", margin, "") - 1;
        column += fprintf(out, "%s%.*s", column > margin ? " " : "", length, text);
        text += length;
        if (*text == '\n' && text[1])
            column = fprintf(out, "\n%*s", margin, "") - 1;
    }
    fputc('\n', out);
}

static void print_option(const struct umt_option *option, FILE *out)
{
    char letter = umt_option_letter(option);
    int column = letter ? fprintf(out, "  -%c, ", letter) : fprintf(out, "  ");
    column += fprintf(out, "--%s", umt_option_name(option));
    if (option->value_name)
        column += fprintf(out, " %s", option->value_name);
    if (column + 2 > HELP_COLUMN)
        column = fprintf(out, "\n") - 1;
    fprintf(out, "%*s", HELP_COLUMN - column, "");
    print_wrapped(option->help, HELP_COLUMN, out);
}

static void print_example(const char *lines, FILE *out)
{
    print_heading("Example:", out);
    while (*lines) {
        int length = (int)strcspn(lines, "\n");
        fprintf(out, "  %.*s\n", length, lines);
        lines += length + (lines[length] == '\n');
    }
}

void umt_help_command(const struct umt_command *command, FILE *out)
{
    struct umt_call unused;
    umt_options options = umt_call_options(command, &unused);
    fprintf(out, "umtune %s: %s\n", command->name, command->summary);
    print_heading("Usage:", out);
    fprintf(out, "  umtune %s%s%s%s\n", command->name, options.count ? " [OPTIONS]" : "",
            command->operands ? " " : "", command->operands ? command->operands : "");
    if (command->description) {
        fputc('\n', out);
        print_wrapped(command->description, 0, out);
    }
    if (options.count)
        print_heading("Options:", out);
    umt_vec_each (option, &options)
        print_option(option, out);
    print_example(command->example, out);
    umt_vec_free(&options);
}

void umt_help_overview(FILE *out)
{
    fputs(
        "umtune: find which of a CUDA program's data hurt when GPU memory runs short, and fix it\n",
        out);
    print_heading("Usage:", out);
    fputs("  umtune COMMAND [OPTIONS]\n  umtune COMMAND --help\n  umtune --version\n", out);
    print_heading("Commands:", out);
    for (size_t i = 0; umt_command_at(i); i++)
        fprintf(out, "  %-12s%s\n", umt_command_at(i)->name, umt_command_at(i)->summary);
    print_example("umtune tune --oversubscribe 50 -o app.plan -- ./app input\n"
                  "umtune run --plan app.plan -- ./app input",
                  out);
}
