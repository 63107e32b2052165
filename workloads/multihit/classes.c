#include "workloads/multihit/classes.h"

#include <strings.h>

/* clang-format off */
static const char *const counted[] = {
    "Missense_Mutation", "Nonsense_Mutation", "Nonstop_Mutation", "Splice_Site",
    "Translation_Start_Site", "Frame_Shift_Del", "Frame_Shift_Ins", "In_Frame_Del", "In_Frame_Ins",
    "missense_variant", "stop_gained", "stop_lost", "start_lost", "initiator_codon_variant",
    "frameshift_variant", "inframe_insertion", "inframe_deletion", "disruptive_inframe_insertion",
    "disruptive_inframe_deletion", "conservative_inframe_insertion",
    "conservative_inframe_deletion", "splice_acceptor_variant", "splice_donor_variant",
    "protein_altering_variant", "transcript_ablation",
    "nonsynonymous_SNV", "stopgain", "stoploss", "startloss", "frameshift_deletion",
    "frameshift_insertion", "frameshift_substitution", "nonframeshift_deletion",
    "nonframeshift_insertion", "nonframeshift_substitution", "splicing",
    "Substitution_Missense", "Substitution_Nonsense", "Nonstop_extension", "Deletion_Frameshift",
    "Insertion_Frameshift", "Complex_frameshift", "Deletion_In_frame", "Insertion_In_frame",
    "missense", "nonsense", "nonstop", "frameshift", "inframe", "splice", "nonsynonymous", NULL};
static const char *const harmless[] = {
    "Silent", "Intron", "RNA", "IGR", "3'UTR", "5'UTR", "3'Flank", "5'Flank", "Splice_Region",
    "Targeted_Region",
    "synonymous_variant", "stop_retained_variant", "intron_variant", "splice_region_variant",
    "3_prime_UTR_variant", "5_prime_UTR_variant", "upstream_gene_variant",
    "downstream_gene_variant", "intergenic_variant", "intergenic_region",
    "non_coding_transcript_exon_variant", "non_coding_transcript_variant",
    "synonymous_SNV", "synonymous", "Substitution_coding_silent", "intronic", "intergenic", NULL};
/* clang-format on */

static enum mh_verdict judge_one(struct cell cell, const cell_list *chosen)
{
    umt_vec_each (word, chosen)
        if (word->length == cell.length && !strncasecmp(word->chars, cell.chars, cell.length))
            return MH_COUNTS;
    if (chosen->count)
        return MH_HARMLESS;
    return cell_spells_any(cell, counted)    ? MH_COUNTS
           : cell_spells_any(cell, harmless) ? MH_HARMLESS
                                             : MH_UNKNOWN;
}

enum mh_verdict mh_judge_class(struct cell cell, const cell_list *chosen)
{
    enum mh_verdict verdict = MH_UNKNOWN;
    for (size_t start = 0, end = 0; end <= cell.length; end++) {
        if (end < cell.length && !strchr(",;&", cell.chars[end]))
            continue;
        enum mh_verdict one =
            judge_one((struct cell){cell.chars + start, end - start, false}, chosen);
        verdict = one < verdict ? one : verdict;
        start = end + 1;
    }
    return verdict;
}

enum mh_verdict mh_judge_flag(struct cell cell)
{
    static const char *const yes[] = {"true", "T", "yes", "Y", "MUT", "mutant", "mutated", NULL};
    static const char *const no[] = {"false", "F", "no", "N", "WT", "wild_type", NULL};
    double value;
    if (cell_read(cell, '.', &value) == CELL_VALUE || cell_read(cell, ',', &value) == CELL_VALUE)
        return value > 0 ? MH_COUNTS : value == 0 ? MH_UNMUTATED : MH_UNKNOWN;
    return cell_spells_any(cell, yes)  ? MH_COUNTS
           : cell_spells_any(cell, no) ? MH_UNMUTATED
                                       : MH_UNKNOWN;
}
