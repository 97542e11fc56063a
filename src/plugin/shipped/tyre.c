/* pacejka(slip, B, C, D, E): Pacejka's "magic formula" for the force of a tyre,
 *
 *     D sin(C atan(phi)),    phi = B slip - E (B slip - atan(B slip)).
 *
 * D is the peak, B C D the slope at zero slip, and C and E set the shape. */
#include <lagrange_plugin.h>

#include <math.h>

static double evaluate(void *data, const double *arguments)
{
    (void)data;
    double slip = arguments[0], b = arguments[1], c = arguments[2];
    double d = arguments[3], e = arguments[4];
    double u = b * slip;
    return d * sin(c * atan(u - e * (u - atan(u))));
}

static const lg_function_argument arguments[] = {
    {"slip", "by_u * B"},
    {"B", "by_u * slip"},
    {"C", "D * cos(C * turn) * turn"},
    {"D", "sin(C * turn)"},
    {"E", "by_phi * (atan(u) - u)"},
};

static const lg_plugin_function pacejka = {
    .abi = LG_PLUGIN_ABI,
    .size = sizeof(lg_plugin_function),
    .name = "pacejka",
    .argument_count = sizeof arguments / sizeof *arguments,
    .arguments = arguments,
    .evaluate = evaluate,
    .definitions = "u = B * slip;"
                   "phi = u - E * (u - atan(u));"
                   "turn = atan(phi);"
                   "by_phi = D * C * cos(C * turn) / (1 + phi^2);"
                   "by_u = by_phi * (1 - E * u^2 / (1 + u^2));",
};

int lagrange_plugin(const lg_host *host)
{
    return host->add_function(host, &pacejka);
}
