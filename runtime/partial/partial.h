/* A partial result. */
#ifndef AXFOLD_PARTIAL_PARTIAL_H
#define AXFOLD_PARTIAL_PARTIAL_H

#include "partial/part_set.h"

struct axf_partial {
    axf_status status;
    const char *message; /* of an error handle, which has nothing else */
    axf_device *device;
    form form;
    axf_tensor *findings[MOST_CHANNELS]; /* for each group, from each channel of the earlier passes */
    part_set *parts;
};

/* Begins a call on the partial's device, which passes on the error of an error handle. Of `taken`, it takes
 * the options that the reduction does. */
bool partial_begin(call *self, const char *name, const axf_partial *partial, const axf_options *options,
                   option_set taken);

/* Takes a partial as an argument, and joins its device to the call's. Returns call_ok. */
bool partial_take(call *self, const axf_partial *partial);

void partial_refuse_traced(call *self);

/* Ends a call that made `contents`. They move to a new partial, or are cleared for an error handle. */
axf_partial *partial_end_new(call *self, axf_partial *contents);

void partial_clear(axf_partial *contents);

/* Lends `found` what the earlier passes found. */
void partial_recall(const axf_partial *partial, findings *found);

/* Adds what `other` holds, which is on the same device. After a failure the partial is as it was. */
void partial_absorb(call *self, axf_partial *partial, const axf_partial *other);

/* Fails, naming a gap, unless its parts fill the box, which holds them all. */
bool partial_check_holds(call *self, const axf_partial *partial, const range *box);

/* Checks a piece of whole rows, and finds its box, which may be empty. */
bool partial_place_rows(call *self, const form *own, const axf_tensor *piece, int64_t offset, range *box);

/* Makes a piece's reduce by the call's options, and the form that it gives, which must fit the partial's. */
bool partial_settle(call *self, const axf_partial *partial, const axf_tensor *piece, form *own, job *term,
                    findings *found);

/* Lets the steps on the position count from the start of the whole group. */
void partial_set_positions(call *self, const form *own, const range *box, job *term);

/* A digest of bytes, FNV-1a, that goes on from `so_far`. */
#define DIGEST_START UINT64_C(0xcbf29ce484222325)
uint64_t partial_digest(uint64_t so_far, const void *bytes, size_t size);

#endif
