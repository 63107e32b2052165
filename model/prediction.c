#include "model/prediction.h"

#include <math.h>

#include "model/trace/operations.h"
#include "support/size.h"
#include "support/text.h"

double umt_least_elapsed_seconds(const struct umt_prediction *prediction)
{
    double least = INFINITY;
    for (int guess = 0; guess < UMT_GUESSES; guess++)
        least = fmin(least, prediction->elapsed_by_guess[guess]);
    return least;
}

double umt_most_elapsed_seconds(const struct umt_prediction *prediction)
{
    double most = 0;
    for (int guess = 0; guess < UMT_GUESSES; guess++)
        most = fmax(most, prediction->elapsed_by_guess[guess]);
    return most;
}

double umt_worst_ratio(const struct umt_prediction *prediction, const struct umt_prediction *other)
{
    double worst = 0;
    for (int guess = 0; guess < UMT_GUESSES; guess++) {
        double ours = prediction->elapsed_by_guess[guess], theirs = other->elapsed_by_guess[guess];
        worst = fmax(worst, ours == theirs ? 1 : ours / theirs);
    }
    return worst;
}

struct umt_names umt_prediction_notes(const struct umt_prediction *prediction)
{
    const struct umt_trace *trace = prediction->scenario.trace;
    struct umt_names notes = {0};
    for (size_t i = 0; i < trace->notes.count; i++)
        umt_names_intern(&notes, trace->notes.names[i]);
    if (trace->fixed_peak_bytes >= UMT_BLOCK_BYTES)
        umt_note_add(&notes,
                     umt_format("%s cannot leave the GPU, and counts against the budget.",
                                umt_size_label(trace->fixed_peak_bytes * trace->sharers).text));
    for (size_t i = 0; i < trace->objects.count; i++)
        if (prediction->causes[i].silenced)
            umt_note_add(&notes, umt_format("The plan replaces the program's own advice for %s.",
                                            trace->object_names.names[i]));
    return notes;
}

void umt_prediction_free(struct umt_prediction *prediction)
{
    free(prediction->objects);
    free(prediction->causes);
    free(prediction->groups);
    free(prediction->kernels);
    umt_vec_free(&prediction->timeline);
    *prediction = (struct umt_prediction){0};
}
