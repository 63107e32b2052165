#include "tracker/debug_lines.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <unistd.h>

#define LIBDW_FUNCTIONS(X) \
    X(dwarf_addrdie)       \
    X(dwarf_attr)          \
    X(dwarf_begin)         \
    X(dwarf_child)         \
    X(dwarf_filesrc)       \
    X(dwarf_formudata)     \
    X(dwarf_getsrc_die)    \
    X(dwarf_getsrcfiles)   \
    X(dwarf_haspc)         \
    X(dwarf_lineno)        \
    X(dwarf_linesrc)       \
    X(dwarf_siblingof)     \
    X(dwarf_tag)

static struct {
    bool is_whole;
#define AS_MEMBER(name) __typeof__(name) *name;
    LIBDW_FUNCTIONS(AS_MEMBER)
} dw;

void umt_debug_lines_start(void)
{
    void *library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_LOCAL);
    dw.is_whole = library;
#define FIND(name) dw.is_whole = dw.is_whole && (dw.name = dlsym(library, #name));
    LIBDW_FUNCTIONS(FIND)
    if (!dw.is_whole)
        dlerror(); /* or the program would find it, and take it for its own */
}

struct Dwarf *umt_debug_lines_open(const char *path)
{
    int file = dw.is_whole ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;
    Dwarf *dwarf = dw.dwarf_begin(file, DWARF_C_READ);
    if (!dwarf)
        close(file);
    return dwarf;
}

/* Descends to the outermost inlined call at an address. dwarf_getscopes would read the whole unit,
 * for milliseconds a site. */
static bool find_inlined_call(Dwarf_Die *scope, Dwarf_Addr address, Dwarf_Die *call)
{
    Dwarf_Die child;
    for (int end = dw.dwarf_child(scope, &child); !end; end = dw.dwarf_siblingof(&child, &child)) {
        int tag = dw.dwarf_tag(&child);
        bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
                       tag == DW_TAG_inlined_subroutine;
        if (!is_code || dw.dwarf_haspc(&child, address) != 1)
            continue;
        *call = child;
        return tag == DW_TAG_inlined_subroutine || find_inlined_call(&child, address, call);
    }
    return false;
}

/* Where the function itself made the call, if that lies in inlined code such as cudaMalloc<T>. */
static const char *outermost_call(Dwarf_Die *unit, uintptr_t address, int *line)
{
    Dwarf_Die call;
    Dwarf_Files *files;
    Dwarf_Attribute attribute;
    Dwarf_Word file_number, line_number;
    if (!find_inlined_call(unit, address, &call) || dw.dwarf_getsrcfiles(unit, &files, NULL) != 0 ||
        dw.dwarf_formudata(dw.dwarf_attr(&call, DW_AT_call_file, &attribute), &file_number) != 0 ||
        dw.dwarf_formudata(dw.dwarf_attr(&call, DW_AT_call_line, &attribute), &line_number) != 0)
        return NULL;
    *line = (int)line_number;
    return dw.dwarf_filesrc(files, file_number, NULL, NULL);
}

const char *umt_debug_lines_find(struct Dwarf *dwarf, uintptr_t address, int *line)
{
    Dwarf_Die unit;
    Dwarf_Line *row = dwarf && dw.dwarf_addrdie(dwarf, address, &unit)
                          ? dw.dwarf_getsrc_die(&unit, address)
                          : NULL;
    if (!row)
        return NULL;
    const char *file = outermost_call(&unit, address, line);
    if (file)
        return file;
    return dw.dwarf_lineno(row, line) == 0 ? dw.dwarf_linesrc(row, NULL, NULL) : NULL;
}
