/* help.h: --help, made from the command table and the option tables. */
#pragma once

#include "cli/common/command_line.h"

void umt_help_overview(FILE *out);
void umt_help_command(const struct umt_command *command, FILE *out);
