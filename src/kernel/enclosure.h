/* Interval values with interval slopes by the chain rule (Moore 1966, Interval Analysis). */
#pragma once

#include "kernel/interval.h"
#include "kernel/tape.h"

#define LG_NOWHERE ((lg_enclosure){LG_UNDEFINED, LG_WHOLE_LINE})

/* f(a), from bounds on f and on f'. */
static inline lg_enclosure lg_chain(lg_interval value, lg_interval derivative,
                                    const lg_enclosure *a)
{
    return (lg_enclosure){value, lg_interval_mul(derivative, a->slope)};
}

/* f(a, b), from bounds on f and on its partial derivatives. */
static inline lg_enclosure lg_chain2(lg_interval value, lg_interval by_a, const lg_enclosure *a,
                                     lg_interval by_b, const lg_enclosure *b)
{
    return (lg_enclosure){
        value, lg_interval_add(lg_interval_mul(by_a, a->slope), lg_interval_mul(by_b, b->slope))};
}

static inline lg_enclosure lg_jumping(lg_interval value)
{
    return (lg_enclosure){value, LG_WHOLE_LINE};
}

/* Any operation of one or two operands but a sum, a product, a sine and a cosine. */
lg_enclosure lg_enclose_operation(int op, const lg_enclosure *a, const lg_enclosure *b);
/* The sines of the registers r[operands[i]], then their cosines. */
void lg_enclose_sines(int count, const int *operands, const lg_enclosure *r, lg_enclosure *out);
