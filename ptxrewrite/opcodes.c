#include "ptxrewrite/opcodes.h"

#include "support/numbers.h"

/* As of PTX 9.0, the commonest first. */
static const struct {
    enum umt_opcode_class class;
    const char *opcodes;
} classes[] = {
    {UMT_OPCODE_PLAIN, "add mov mul setp fma cvt mad shl shr and or sub selp cvta xor"},
    {UMT_OPCODE_LOAD, "ld ldu"},
    {UMT_OPCODE_STORE, "st"},
    {UMT_OPCODE_FLOW, "bra ret call bar barrier brx exit trap brkpt setmaxnreg wgmma tcgen05 "
                      "mbarrier griddepcontrol nanosleep tensormap"},
    {UMT_OPCODE_ATOMIC, "atom red"},
    {UMT_OPCODE_COPY, "cp"},
    {UMT_OPCODE_MATRIX, "wmma"},
    {UMT_OPCODE_OPAQUE, "tex tld4 suld sust sured multimem"},
    {UMT_OPCODE_PLAIN,
     "abs activemask addc alloca applypriority bfe bfi bfind bmsk brev clusterlaunchcontrol clz "
     "cnot copysign cos createpolicy discard div dp2a dp4a elect ex2 fence fns getctarank "
     "isspacep istypep ldmatrix lg2 lop3 mad24 madc mapa match max membar min mma movmatrix mul24 "
     "neg not pmevent popc prefetch prefetchu prmt rcp redux rem rsqrt sad set shf shfl sin slct "
     "sqrt stackrestore stacksave stmatrix subc suq szext tanh testp txq vabsdiff vabsdiff2 "
     "vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4 vote vset "
     "vset2 vset4 vshl vshr vsub vsub2 vsub4"},
};

enum umt_opcode_class umt_opcode_class(const struct umt_token *opcode)
{
    for (size_t i = 0; i < UMT_COUNT(classes); i++)
        if (umt_token_among(opcode, classes[i].opcodes))
            return classes[i].class;
    return UMT_OPCODE_UNKNOWN;
}
