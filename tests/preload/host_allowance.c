/* Prints the default host budget of the machine whose /proc and /sys lie in the named folder. */
#include <inttypes.h>
#include <stdio.h>

#include "hints/host_memory.h"

int main(int argc, char **argv)
{
    return argc != 2 || printf("%" PRIu64 "\n", umt_host_memory_allowed(argv[1])) < 0;
}
