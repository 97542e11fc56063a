/* The functions by which programs built on the headers of 0.1 get structures by value.
 *
 * Such a program has room for the fields of 0.1 and no more, so these types are frozen at that
 * size. Today's header has inline functions of the same names, which pass the size themselves. */
#define lg_run_defaults inline_run_defaults
#define lg_run_describe inline_run_describe
#define lg_sweep_defaults inline_sweep_defaults
#define lg_sweep_describe inline_sweep_describe
#define lg_linear_defaults inline_linear_defaults
#include "base/sized.h"
#undef lg_run_defaults
#undef lg_run_describe
#undef lg_sweep_defaults
#undef lg_sweep_describe
#undef lg_linear_defaults

#define FROZEN(type, last)                                                                         \
    struct {                                                                                       \
        _Alignas(type) char bytes[LG_SIZE_THROUGH(type, last)];                                    \
    }

typedef FROZEN(lg_run_options, native) run_options;
typedef FROZEN(lg_run_info, bytes) run_info;
typedef FROZEN(lg_sweep_options, shard_count) sweep_options;
typedef FROZEN(lg_sweep_info, identity) sweep_info;
typedef FROZEN(lg_linear_options, outputs) linear_options;

#pragma GCC visibility push(default)

run_options lg_run_defaults(void)
{
    run_options options;
    lg_run_options_init((void *)&options, sizeof options);
    return options;
}

run_info lg_run_describe(const lg_run *run)
{
    run_info info;
    lg_run_get_info(run, (void *)&info, sizeof info);
    return info;
}

sweep_options lg_sweep_defaults(void)
{
    sweep_options options;
    lg_sweep_options_init((void *)&options, sizeof options);
    return options;
}

sweep_info lg_sweep_describe(const lg_sweep *sweep)
{
    sweep_info info;
    lg_sweep_get_info(sweep, (void *)&info, sizeof info);
    return info;
}

linear_options lg_linear_defaults(void)
{
    linear_options options;
    lg_linear_options_init((void *)&options, sizeof options);
    return options;
}

#pragma GCC visibility pop
