/* Contact and friction as smooth forces: hunt_crossley and lugre. */
#include <lagrange_plugin.h>

#include <float.h>

/* Hunt and Crossley (1975): at a depth d, the force is k d^n (1 + c d'), and it never pulls.
 * The elastic part is a potential, so that the model's energy counts it. */
static int build_hunt_crossley(const lg_host *host, lg_builder *builder, void *data)
{
    (void)data;
    host->member(builder, "depth", "max(-gap, 0)");
    host->define(builder, "elastic", "ifelse(-gap, stiffness * (-gap)^exponent, 0)");
    host->define(builder, "viscous", "elastic * max(-damping * ddt(gap), -1)");
    host->potential(builder, "ifelse(-gap, stiffness * (-gap)^(exponent + 1), 0) / (exponent + 1)");
    host->force(builder, "gap", "viscous");
    return host->member(builder, "force", "enabled * (elastic + viscous)");
}

static const lg_input hunt_crossley_inputs[] = {
    {"gap", LG_INPUT_SCALAR, 0, 0, 0},
    {"stiffness", LG_INPUT_CONSTANT, 0, 0, DBL_MAX},
    {"exponent", LG_INPUT_CONSTANT, "1.5", 1, DBL_MAX},
    {"damping", LG_INPUT_CONSTANT, "0", 0, DBL_MAX},
};

static const lg_plugin_component hunt_crossley = {
    .abi = LG_PLUGIN_ABI,
    .size = sizeof(lg_plugin_component),
    .name = "hunt_crossley",
    .input_count = sizeof hunt_crossley_inputs / sizeof *hunt_crossley_inputs,
    .inputs = hunt_crossley_inputs,
    .build = build_hunt_crossley,
};

/* Canudas de Wit, Olsson, Astrom and Lischinsky (1995): bristles bend by z under the slip v,
 *
 *     z' = v - sigma_0 |v| z / g(v),    g(v) = F_c + (F_s - F_c) exp(-(v / v_s)^2),
 *
 * and resist it with sigma_0 z + sigma_1 z' + sigma_2 v. */
static int build_lugre(const lg_host *host, lg_builder *builder, void *data)
{
    (void)data;
    host->state(builder, "deflection", "0");
    host->define(builder, "level",
                 "sliding + (static - sliding) * exp(-(slip / stribeck_speed)^2)");
    host->define(builder, "bending", "slip - stiffness * abs(slip) * deflection / level");
    host->rate(builder, "deflection", "bending");
    host->define(builder, "friction",
                 "stiffness * deflection + damping * bending + viscous * slip");
    host->resistance(builder, "slip", "friction");
    return host->member(builder, "force", "-enabled * friction");
}

static const lg_input lugre_inputs[] = {
    {"slip", LG_INPUT_SCALAR, 0, 0, 0},
    {"stiffness", LG_INPUT_CONSTANT, 0, DBL_MIN, DBL_MAX},
    {"sliding", LG_INPUT_SCALAR, 0, 0, 0},
    {"static", LG_INPUT_SCALAR, "sliding", 0, 0},
    {"stribeck_speed", LG_INPUT_CONSTANT, 0, DBL_MIN, DBL_MAX},
    {"damping", LG_INPUT_CONSTANT, "0", 0, DBL_MAX},
    {"viscous", LG_INPUT_CONSTANT, "0", 0, DBL_MAX},
};

static const lg_plugin_component lugre = {
    .abi = LG_PLUGIN_ABI,
    .size = sizeof(lg_plugin_component),
    .name = "lugre",
    .input_count = sizeof lugre_inputs / sizeof *lugre_inputs,
    .inputs = lugre_inputs,
    .build = build_lugre,
};

int lagrange_plugin(const lg_host *host)
{
    host->add_component(host, &hunt_crossley);
    return host->add_component(host, &lugre);
}
