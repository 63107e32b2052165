/* classes.h: which rows of a file of mutations count, by their class or by a yes or no. */
#pragma once

#include "support/cells.h"

enum mh_verdict {
    MH_COUNTS,    /* a class that changes the protein, or a yes */
    MH_HARMLESS,  /* a class that does not */
    MH_UNMUTATED, /* a no: the sample is known, and has the gene intact */
    MH_UNKNOWN,
};

/* Knows the classes of MAF, the Sequence Ontology (VEP, SnpEff), ANNOVAR and COSMIC. Of several in
 * one cell, any that counts is enough. If the user names classes in `chosen`, only those count. */
enum mh_verdict mh_judge_class(struct cell cell, const cell_list *chosen);
/* A number, which is a yes above 0, or a word such as true or WT. */
enum mh_verdict mh_judge_flag(struct cell cell);
