/* A backward slice from the accesses. A name is in the slice if any instruction that matters reads
 * it, and all that write it then matter; so scopes and the order of instructions need no thought.
 */
#include "ptxrewrite/address_dependence.h"

#include "ptxrewrite/bulk.h"
#include "support/numbers.h"

/* Their results follow from their operands. */
#define PURE_OPCODES                                                                          \
    "add mov mul setp cvt mad shl shr and or sub selp cvta xor fma abs neg min max not cnot " \
    "div rem mul24 mad24 shf lop3 bfe bfi bfind bmsk brev clz popc prmt szext set slct rcp "  \
    "sqrt isspacep shfl"
#define LAUNCH_REGISTERS                                                                     \
    "%tid %ntid %ctaid %nctaid %laneid %lanemask_eq %lanemask_le %lanemask_lt %lanemask_ge " \
    "%lanemask_gt"

/* These bound the time that a kernel can take to analyse. */
enum { MOST_STATEMENTS = 1 << 17, MOST_JUMPS = 1 << 10, MOST_PASSES = 32 };

/* A branch, or a way out of the kernel. All places are statements. */
struct jump {
    size_t from, to;
    size_t begin, end; /* whichever way it goes, a thread stays within these and comes to `end` */
};

struct slice {
    const struct umt_function *kernel;
    struct umt_ptx_symbols symbols;
    struct umt_map names;      /* the hashes of names */
    struct umt_map parameters; /* the hash of a name -> its number */
    umt_fields fields;         /* of parameters that are not in `names` as a whole */
    UMT_VEC(struct jump) jumps;
    bool *matters, *followed; /* by statement: whether it runs, and what it computes */
    bool grew, depends_on_data;
};

static struct umt_tokens statement_at(const struct slice *slice, size_t index)
{
    return umt_statement_tokens(slice->kernel, &slice->kernel->statements.items[index]);
}

static void add_to_slice(struct slice *slice, const struct umt_token *name)
{
    if (name->kind != UMT_TOKEN_NAME)
        return;
    bool is_special = name->text[0] == '%' && !umt_ptx_symbols_register_bits(&slice->symbols, name);
    slice->depends_on_data |= is_special && !umt_token_among(name, LAUNCH_REGISTERS);
    uint64_t *known = umt_map_at(&slice->names, umt_token_hash(name));
    slice->grew |= !*known;
    *known = true;
}

static bool is_in_slice(const struct slice *slice, const struct umt_token *name)
{
    return name->kind == UMT_TOKEN_NAME && umt_map_find(&slice->names, umt_token_hash(name));
}

static void mark(struct slice *slice, size_t index, const struct umt_instruction *instruction)
{
    slice->grew |= !slice->matters[index];
    slice->matters[index] = true;
    if (instruction->guard.length)
        add_to_slice(slice, &instruction->guard);
}

/* `assert`, `printf` and the math library, whose own accesses are none of the program's. */
static bool calls_runtime(const struct umt_instruction *call)
{
    bool has_result = umt_token_is(call->operands.begin, "(");
    const struct umt_token *callee = umt_instruction_operand(call, has_result).begin;
    return umt_token_among(callee, "__assertfail vprintf __internal_accurate_pow "
                                   "__internal_trig_reduction_slowpathd __internal_lgamma_pos");
}

static void seed_access(struct slice *slice, size_t index)
{
    struct umt_instruction instruction = umt_instruction_at(slice->kernel, index);
    enum umt_opcode_class class = umt_opcode_class(instruction.opcode);
    slice->depends_on_data |=
        class == UMT_OPCODE_UNKNOWN || umt_token_is(instruction.opcode, "brx") ||
        (umt_token_is(instruction.opcode, "call") && !calls_runtime(&instruction)) ||
        umt_is_bulk_copy(&instruction);
    if (umt_token_among(instruction.opcode, "bra ret exit trap"))
        umt_vec_push(&slice->jumps, (struct jump){.from = index});
    struct umt_ptx_site site;
    const char *why;
    if (umt_ptx_site_find(&instruction, class, &slice->symbols, &site, &why) != UMT_SITE_FOUND)
        return;
    mark(slice, index, &instruction);
    add_to_slice(slice, &site.base);
    add_to_slice(slice, &site.unless);
    add_to_slice(slice, &site.unless_zero);
}

static void aim_jumps(struct slice *slice, const struct umt_map *labels)
{
    umt_vec_each (jump, &slice->jumps) {
        struct umt_instruction instruction = umt_instruction_at(slice->kernel, jump->from);
        const uint64_t *label = umt_map_find(labels, umt_token_hash(instruction.operands.begin));
        bool branches = umt_token_is(instruction.opcode, "bra");
        slice->depends_on_data |= branches && !label;
        jump->to = branches && label ? *label : slice->kernel->statements.count;
    }
}

static void survey(struct slice *slice)
{
    struct umt_map labels = {0};
    for (size_t i = 0; i < slice->kernel->statements.count; i++) {
        enum umt_statement_kind kind = slice->kernel->statements.items[i].kind;
        struct umt_tokens statement = statement_at(slice, i);
        if (umt_token_is(statement.begin, ".reg")) {
            umt_ptx_symbols_declare(&slice->symbols, statement);
        } else if (kind == UMT_STATEMENT_INSTRUCTION) {
            seed_access(slice, i);
        } else if (kind == UMT_STATEMENT_LABEL) {
            uint64_t name = umt_token_hash(statement.begin);
            slice->depends_on_data |= umt_map_find(&labels, name) != NULL; /* in another scope */
            *umt_map_at(&labels, name) = i;
        }
    }
    aim_jumps(slice, &labels);
    umt_map_free(&labels);
}

/* Takes in the neighbouring jumps that lie within its bounds, which may widen them. */
static void find_bounds(const struct slice *slice, struct jump *jump)
{
    const struct jump *first = slice->jumps.items, *last = first + slice->jumps.count - 1;
    const struct jump *low = jump, *high = jump, *taken = jump;
    jump->begin = jump->from;
    jump->end = jump->from + 1;
    while (taken) {
        jump->begin = UMT_MIN(jump->begin, taken->to);
        jump->end = UMT_MAX(jump->end, taken->to);
        taken = low > first && low[-1].from >= jump->begin ? --low
                : high < last && high[1].from < jump->end  ? ++high
                                                           : NULL;
    }
}

static bool is_pure(const struct umt_instruction *instruction)
{
    if (umt_token_is(instruction->opcode, "ld"))
        return umt_tokens_find(instruction->modifiers, ".param .param::entry");
    return umt_token_among(instruction->opcode, PURE_OPCODES);
}

/* False unless it loads from a fixed place in a parameter. */
static bool add_field(struct slice *slice, const struct umt_instruction *load)
{
    struct umt_ptx_site site;
    if (!umt_token_is(load->opcode, "ld") || !umt_ptx_site_of_load(load, &site))
        return false;
    struct umt_origin origin = umt_origin_of(&slice->symbols.origins, &site.base);
    const uint64_t *parameter = origin.name && origin.has_offset
                                    ? umt_map_find(&slice->parameters, umt_token_hash(origin.name))
                                    : NULL;
    int64_t begin = origin.offset + site.offset;
    if (!parameter || begin < 0 || begin > INT32_MAX)
        return false;
    umt_vec_push(&slice->fields, (struct umt_field){*parameter, begin, begin + site.bytes});
    return true;
}

static void follow_result(struct slice *slice, size_t index)
{
    struct umt_instruction instruction = umt_instruction_at(slice->kernel, index);
    struct umt_tokens written = umt_instruction_operand(&instruction, 0);
    if (umt_token_is(written.begin, "["))
        return;
    for (const struct umt_token *name = written.begin; name < written.end; name++)
        slice->followed[index] |= is_in_slice(slice, name);
    if (!slice->followed[index])
        return;
    slice->depends_on_data |= !is_pure(&instruction);
    mark(slice, index, &instruction);
    if (add_field(slice, &instruction))
        return;
    for (const struct umt_token *name = written.end; name < instruction.operands.end; name++)
        add_to_slice(slice, name);
}

/* A jump matters if something within its bounds does. */
static void follow_jumps(struct slice *slice)
{
    size_t count = slice->kernel->statements.count;
    size_t *before = umt_calloc(count + 1, sizeof *before);
    for (size_t i = 0; i < count; i++)
        before[i + 1] = before[i] + slice->matters[i];
    umt_vec_each (jump, &slice->jumps) {
        struct umt_instruction instruction = umt_instruction_at(slice->kernel, jump->from);
        if (instruction.guard.length && before[jump->end] > before[jump->begin])
            mark(slice, jump->from, &instruction);
    }
    free(before);
}

static bool settle(struct slice *slice)
{
    const struct umt_function *kernel = slice->kernel;
    umt_vec_each (jump, &slice->jumps)
        find_bounds(slice, jump);
    for (int pass = 0; slice->grew && !slice->depends_on_data && pass < MOST_PASSES; pass++) {
        slice->grew = false;
        follow_jumps(slice);
        for (size_t i = kernel->statements.count; i--;)
            if (kernel->statements.items[i].kind == UMT_STATEMENT_INSTRUCTION &&
                !slice->followed[i])
                follow_result(slice, i);
    }
    return !slice->grew && !slice->depends_on_data;
}

static int by_place(const void *left, const void *right)
{
    const struct umt_field *a = left, *b = right;
    return a->parameter != b->parameter
               ? (a->parameter > b->parameter) - (a->parameter < b->parameter)
               : (a->begin > b->begin) - (a->begin < b->begin);
}

static void merge_fields(struct slice *slice, umt_fields *merged)
{
    const struct umt_function *kernel = slice->kernel;
    for (size_t i = 0; i < kernel->parameter_names.count; i++)
        if (is_in_slice(slice, &kernel->parameter_names.items[i]))
            umt_vec_push(&slice->fields, (struct umt_field){i, 0, UMT_WHOLE_PARAMETER});
    umt_vec_sort(&slice->fields, by_place);
    umt_vec_each (field, &slice->fields) {
        struct umt_field *last = merged->count ? &merged->items[merged->count - 1] : NULL;
        if (last && last->parameter == field->parameter && last->end >= field->begin)
            last->end = UMT_MAX(last->end, field->end);
        else
            umt_vec_push(merged, *field);
    }
}

bool umt_addresses_follow_from_launch(const struct umt_function *kernel,
                                      const struct umt_map *variables, umt_fields *fields)
{
    size_t count = kernel->statements.count;
    if (count > MOST_STATEMENTS)
        return false;
    struct slice slice = {.kernel = kernel,
                          .symbols.variables = variables,
                          .symbols.origins = umt_origins_read(kernel),
                          .matters = umt_calloc(count, sizeof(bool)),
                          .followed = umt_calloc(count, sizeof(bool))};
    for (size_t i = 0; i < kernel->parameter_names.count; i++)
        *umt_map_at(&slice.parameters, umt_token_hash(&kernel->parameter_names.items[i])) = i;
    survey(&slice);
    bool by_launch = slice.jumps.count <= MOST_JUMPS && settle(&slice);
    if (by_launch)
        merge_fields(&slice, fields);
    free(slice.matters);
    free(slice.followed);
    umt_vec_free(&slice.jumps);
    umt_vec_free(&slice.fields);
    umt_map_free(&slice.names);
    umt_map_free(&slice.parameters);
    umt_ptx_symbols_free(&slice.symbols);
    return by_launch;
}
