#include "tracker/symbols.h"

#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recording/demangle.h"
#include "support/elf.h"
#include "support/map.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "support/text.h"
#include "tracker/debug_lines.h"

/* The program, or one of its libraries. */
struct umt_code_file {
    char *path;
    uintptr_t bias, start; /* what loading added to its addresses, and the lowest of them */
    struct umt_elf_symbols symbols;
    struct Dwarf *dwarf;
    bool tried_dwarf;
};

struct umt_symbols {
    struct umt_map files;  /* by path and place */
    struct umt_map frames; /* by address */
};

struct umt_symbols *umt_symbols_create(bool with_lines)
{
    if (with_lines)
        umt_debug_lines_start();
    return umt_calloc(1, sizeof(struct umt_symbols));
}

struct file_search {
    uintptr_t address;
    struct umt_code_file found;
};

static int take_if_it_holds(struct dl_phdr_info *file, size_t size, void *argument)
{
    (void)size;
    struct file_search *search = argument;
    uintptr_t start = UINTPTR_MAX;
    bool holds = false;
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &file->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        start = UMT_MIN(start, file->dlpi_addr + segment->p_vaddr);
        holds |= search->address - file->dlpi_addr - segment->p_vaddr < segment->p_memsz;
    }
    if (holds)
        search->found = (struct umt_code_file){
            umt_strdup(*file->dlpi_name ? file->dlpi_name : "/proc/self/exe"),
            .bias = file->dlpi_addr, .start = umt_round_down(start, (uint64_t)getpagesize())};
    return holds;
}

/* The file stays mapped, since its names are used in place. */
static void read_symbols(struct umt_code_file *file)
{
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    struct stat status;
    void *image = fstat(descriptor, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                      : MAP_FAILED;
    close(descriptor);
    struct umt_elf elf;
    if (image != MAP_FAILED && umt_elf_open(&elf, image, (size_t)status.st_size) &&
        !umt_elf_symbols(&elf, SHT_SYMTAB, &file->symbols))
        umt_elf_symbols(&elf, SHT_DYNSYM, &file->symbols);
}

/* NULL for code that was made at run time. */
static struct umt_code_file *file_at(struct umt_symbols *symbols, uintptr_t address)
{
    struct file_search search = {.address = address};
    if (!dl_iterate_phdr(take_if_it_holds, &search))
        return NULL;
    uint64_t key =
        umt_hash_bytes(search.found.path, strlen(search.found.path)) ^ search.found.start;
    struct umt_code_file *file = umt_map_pointer(&symbols->files, key);
    if (!file) {
        file = umt_calloc(1, sizeof *file);
        *file = search.found;
        read_symbols(file);
        char *resolved = realpath(file->path, NULL);
        file->path = resolved ? resolved : umt_strdup(file->path);
        umt_map_put_pointer(&symbols->files, key, file);
    }
    free(search.found.path);
    return file;
}

/* Of several names for the same code, a global one is taken before a weak one, and that before a
 * local one. */
static const char *symbol_at(const struct umt_code_file *file, uintptr_t address)
{
    Elf64_Sym best = {0};
    int best_rank = 0;
    for (size_t i = 0; i < file->symbols.count; i++) {
        Elf64_Sym symbol = umt_elf_symbol(&file->symbols, i);
        if (address - file->bias - symbol.st_value >= symbol.st_size || !symbol.st_shndx ||
            ELF64_ST_TYPE(symbol.st_info) == STT_TLS)
            continue;
        int binding = ELF64_ST_BIND(symbol.st_info);
        int rank = binding == STB_GLOBAL ? 3 : binding == STB_WEAK ? 2 : 1;
        if (rank > best_rank) {
            best = symbol;
            best_rank = rank;
        }
    }
    return best_rank ? umt_elf_symbol_name(&file->symbols, &best) : NULL;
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
    struct umt_code_file *file = frame->file = file_at(symbols, frame->address);
    frame->module = file ? basename(file->path) : "unknown";
    frame->offset = frame->address - (file ? file->start : 0);
    const char *name = file ? symbol_at(file, frame->address) : NULL;
    if (name)
        frame->function = function_name(name);
    return frame;
}

char *umt_symbols_place(const struct umt_frame *frame)
{
    struct umt_code_file *file = frame->file;
    if (file && !file->tried_dwarf) {
        file->dwarf = umt_debug_lines_open(file->path);
        file->tried_dwarf = true;
    }
    int line = 0;
    const char *source =
        file ? umt_debug_lines_find(file->dwarf, frame->address - file->bias, &line) : NULL;
    if (source)
        return umt_format("%s:%d", basename(source), line);
    return umt_format("%s+0x%" PRIxPTR, frame->module, frame->offset);
}
