#include "tracker/symbols.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "recording/demangle.h"
#include "support/map.h"
#include "support/memory.h"
#include "support/text.h"

struct umt_symbols {
    Dwfl *dwfl;
    struct umt_map frames; /* by address */
};

/* The standard finder may ask a debuginfod server, which is no thing to do inside cudaMalloc. */
static int no_separate_debuginfo(Dwfl_Module *module, void **data, const char *name,
                                 Dwarf_Addr base, const char *file, const char *link,
                                 GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum,
        (void)found;
    return -1;
}

struct umt_symbols *umt_symbols_create(void)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = no_separate_debuginfo};
    struct umt_symbols *symbols = umt_calloc(1, sizeof *symbols);
    symbols->dwfl = dwfl_begin(&callbacks);
    return symbols;
}

static Dwfl_Module *module_at(struct umt_symbols *symbols, uintptr_t address)
{
    if (!symbols->dwfl)
        return NULL;
    Dwfl_Module *module = dwfl_addrmodule(symbols->dwfl, address);
    Dwarf_Addr start = 0, end = 0;
    dwfl_module_info(module, NULL, &start, &end, NULL, NULL, NULL, NULL);
    if (address >= start && address < end)
        return module;
    /* The program has loaded more since the last look. */
    dwfl_report_begin(symbols->dwfl);
    dwfl_linux_proc_report(symbols->dwfl, getpid());
    dwfl_report_end(symbols->dwfl, NULL, NULL);
    return dwfl_addrmodule(symbols->dwfl, address);
}

/* Cuts "void ns::f<int>(int) [clone .cold]" down to "ns::f<int>", in place. */
static void keep_function_name(char *signature)
{
    char *start = signature, *end = signature;
    for (int depth = 0; *end && (depth || *end != '('); end++) {
        depth += (*end == '<') - (*end == '>' && depth);
        if (*end == ' ' && !depth && (end - signature < 8 || strncmp(end - 8, "operator", 8) != 0))
            start = end + 1;
    }
    *end = '\0';
    memmove(signature, start, (size_t)(end - start) + 1);
}

static char *function_name(const char *symbol)
{
    /* Suffixes such as .part.0 come and go with the optimiser. */
    char *name = umt_strndup(symbol, strcspn(symbol, ".@"));
    char *demangled = umt_demangle(name, false);
    free(name);
    keep_function_name(demangled);
    return demangled;
}

const struct umt_frame *umt_symbols_frame(struct umt_symbols *symbols, uintptr_t address)
{
    struct umt_frame *frame = umt_map_pointer(&symbols->frames, address);
    if (frame)
        return frame;
    frame = umt_calloc(1, sizeof *frame);
    umt_map_put_pointer(&symbols->frames, address, frame);
    /* One byte back is the call itself; the return address may be in the next line or function. */
    frame->address = address - 1;
    Dwfl_Module *module = module_at(symbols, frame->address);
    Dwarf_Addr start = 0;
    const char *path = dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    frame->module = umt_strdup(path ? basename(path) : "unknown");
    frame->offset = frame->address - start;
    GElf_Off within;
    GElf_Sym symbol;
    const char *name =
        module ? dwfl_module_addrinfo(module, frame->address, &within, &symbol, NULL, NULL, NULL)
               : NULL;
    if (name && within < symbol.st_size)
        frame->function = function_name(name);
    return frame;
}

/* Descends to the outermost inlined call at an address. dwarf_getscopes would read the whole unit,
 * for milliseconds a site. */
static bool find_inlined_call(Dwarf_Die *scope, Dwarf_Addr address, Dwarf_Die *call)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
                       tag == DW_TAG_inlined_subroutine;
        if (!is_code || dwarf_haspc(&child, address) != 1)
            continue;
        *call = child;
        return tag == DW_TAG_inlined_subroutine || find_inlined_call(&child, address, call);
    }
    return false;
}

/* Where the function itself made the call, if that lies in inlined code such as cudaMalloc<T>. */
static const char *outermost_call(Dwfl_Module *module, uintptr_t address, int *line)
{
    Dwarf_Addr bias;
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, &bias), call;
    Dwarf_Files *files;
    Dwarf_Attribute attribute;
    Dwarf_Word file_number, line_number;
    if (!unit || !find_inlined_call(unit, address - bias, &call) ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0 ||
        dwarf_formudata(dwarf_attr(&call, DW_AT_call_file, &attribute), &file_number) != 0 ||
        dwarf_formudata(dwarf_attr(&call, DW_AT_call_line, &attribute), &line_number) != 0)
        return NULL;
    *line = (int)line_number;
    return dwarf_filesrc(files, file_number, NULL, NULL);
}

char *umt_symbols_place(struct umt_symbols *symbols, const struct umt_frame *frame)
{
    Dwfl_Module *module = module_at(symbols, frame->address);
    Dwfl_Line *row = module ? dwfl_module_getsrc(module, frame->address) : NULL;
    int line = 0;
    const char *file = row ? outermost_call(module, frame->address, &line) : NULL;
    if (row && !file)
        file = dwfl_lineinfo(row, NULL, &line, NULL, NULL, NULL);
    if (file)
        return umt_format("%s:%d", basename(file), line);
    return umt_format("%s+0x%" PRIxPTR, frame->module, frame->offset);
}
