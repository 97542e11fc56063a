/* Preloaded beside a sanitizer's runtime, to keep both out of the programs that a spec starts. */
#include <stdlib.h>

__attribute__((constructor)) static void forget_preloading(void)
{
    unsetenv("LD_PRELOAD");
}
