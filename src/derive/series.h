/* The programs for the Taylor series of a small system's motion. */
#pragma once

#include "derive/system.h"

/* Adds LG_PROGRAM_SERIES_START and LG_PROGRAM_SERIES_TERM to a system whose other programs are
 * finished, if it has such series. It refuses a plugin's function, in the model's error. */
int lg_derive_series(lg_system *system);
