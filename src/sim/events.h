/* The state of a motion's events: which side of zero each is on, and when each clock next ticks. */
#pragma once

#include "base/memory.h"

typedef struct lg_motion lg_motion;

/* How far `when` gets from zero between the firings of an event whose action may turn it back. */
typedef struct lg_bounces {
    double came_from; /* its side before the last action */
    double side;      /* the one to which an action first turned it back, or 0 */
    double present, last, highest;
    double approach; /* the size of its rate before the last action, if it is a gap; else 0 */
    double stopped;  /* 1 if that action stopped it dead */
} lg_bounces;

/* What a checkpoint keeps of an event. */
typedef struct lg_event_state {
    double side;                /* 1 or -1; 0 while it is at zero; or LG_SIDE_OF_SLOPE */
    double base, ticks, period; /* a clock's next tick is at base + ticks * period */
    double before;              /* its value before a jump; of an edge, its operand's */
    double jumped;              /* 1 from a firing by a jump until the next search */
    double edge_time;           /* of the last edge at which it met zero, or NaN */
    double spent;               /* 1 once an event with `once` has fired, or a leap has warned */
    lg_bounces bounces;
} lg_event_state;

/* The event has just fired, and its action may have turned it back, so its slope will decide. */
enum { LG_SIDE_OF_SLOPE = 2 };

/* What the search of the current step knows of an event. */
typedef struct lg_event_watch {
    double at;   /* the s of its next crossing, or where to search on; else infinity */
    double side; /* the one that it crosses to */
    bool due;    /* it is to fire at this instant */
} lg_event_watch;

/* Both are by event. events.c and clock.c own them. */
typedef struct lg_events {
    lg_event_state *states;
    lg_event_watch *watches;
} lg_events;

void lg_events_reset(lg_motion *motion);
void lg_events_forget_step(lg_motion *motion);

/* Finds an event's next crossing in (from, to] of the step. One that is at zero first takes the
 * side to which it leaves, and does not fire for that. Search its edges before it. */
int lg_event_search(lg_motion *motion, int event, double from, double to);
/* Takes the crossings up to s: their events change side, and those that fire become due. It sets
 * *any_due if one does, and *acts if one of those has an action. */
int lg_events_take_crossings(lg_motion *motion, double s, bool *any_due, bool *acts);
/* Reads each event once within the part of the step that is kept, for the warnings of misses.c. */
int lg_events_review(lg_motion *motion, double until);
void lg_event_note_firing(lg_motion *motion, int event);
/* The event's own action has changed the state. */
void lg_event_note_action(lg_motion *motion, int event);

/* Before and after a jump. The second gives each event that has jumped its new side. With
 * `may_fire`, one that has crossed zero becomes due. */
int lg_events_note_values(lg_motion *motion);
int lg_events_follow_jump(lg_motion *motion, bool may_fire);

/* Whether the event is a clock that ticks now. If it is also to fire, it becomes due. */
int lg_clock_check(lg_motion *motion, int event, bool *ticks);

/* ---- misses.c ---- */

void lg_warn_of_undefined(lg_motion *motion, int event, const char *field);
void lg_warn_of_leap(lg_motion *motion, int event);
/* Takes a value of `when`. Warns if it is NaN, or has fallen through after its last bounce. */
void lg_event_note_value(lg_motion *motion, int event, double value);
/* In their order: the event is to act at s; it has, on a crossing to `side`; and `when` then leaves
 * at this rate, which may be NaN. */
void lg_event_note_approach(lg_motion *motion, int event, double s);
void lg_bounces_note_action(lg_bounces *bounces, double side);
void lg_bounces_note_rate(lg_bounces *bounces, double rate);
/* After any jump of the motion. */
void lg_bounces_note_jump(lg_bounces *bounces);
/* Whether the part is an event whose bounces have died away, and either are `too_many` for the rest
 * of the run or are lost in rounding. */
int lg_bounces_are_endless(lg_motion *motion, int part, bool too_many, bool *endless);

/* ---- clock.c ---- */

/* The time of the next tick of a clock, or the end if that comes first. */
double lg_next_landing(const lg_motion *motion);
bool lg_clock_ticks_now(const lg_motion *motion, int event);
/* Moves a clock that has just ticked on by its period, which an action may have changed. */
int lg_clock_wind(lg_motion *motion, int event);
/* Refuses a motion whose clocks would tick too often before its end. */
int lg_clocks_check(lg_motion *motion);
