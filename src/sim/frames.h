/* Frames: copies of all that an expression can read at a state, reactions included.
 *
 * Reaching a state and solving there costs as much as the model is large. With its frame kept,
 * reading one more expression costs only what that expression holds. */
#pragma once

#include "base/map.h"
#include "dynamics/banks.h"

/* It starts as {0}. Its memory is bounded: when it is full, it forgets every frame. */
typedef struct lg_frames {
    lg_map index_of; /* by key, whose meaning is the owner's */
    lg_ints solved;  /* by frame: the LG_SOLVED bits that were read there */
    lg_doubles numbers, scratch;
} lg_frames;

/* How many frames of this system are worth keeping. */
int lg_frames_room(const lg_system *system);
/* Evaluates the output in a frame. False if there is none, or if it lacks what the output holds. */
bool lg_frames_read(lg_frames *frames, const lg_system *system, uint64_t key,
                    const lg_output *output, double *values);
/* Keeps the banks, on which the output has just been read, as far as memory allows. */
void lg_frames_keep(lg_frames *frames, const lg_banks *banks, uint64_t key,
                    const lg_output *output);
/* Forgets every frame, and frees their memory. */
void lg_frames_clear(lg_frames *frames);
