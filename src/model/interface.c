/* Impacts, contacts of shapes and dry friction, as they are described. */
#include "model/kind.h"
#include "model/shape.h"

#include <math.h>
#include <stdlib.h>

enum { RESTITUTION, FRICTION, ACTION, GAP, IMPACT_SLIP };
enum { SLIP, LIMIT };

static void add_interface(lg_build *build, lg_interface interface)
{
    interface.part = build->part;
    lg_build_part(build)->index = build->model->interfaces.count;
    LG_BUILD_PUSH(build, interfaces, interface);
}

static int read_slip(const lg_build *build, const lg_slot *slip, lg_interface *interface)
{
    if (!lg_vec_depends(build->graph, slip->v, LG_VELOCITY)) {
        return LG_REFUSE(build->model, "'slip' must be a velocity, such as lg.ddt(x)");
    }
    for (int i = 0; i < slip->count; i++) {
        LG_TRY(lg_check_linear(build->model, slip->v.c[i], "slip"));
        interface->slip[i] = slip->v.c[i];
    }
    interface->slip_count = slip->count;
    return LG_OK;
}

static int add_impact(lg_build *build, lg_interface interface)
{
    interface.restitution = build->given[RESTITUTION] ? build->at[RESTITUTION].e : LG_ONE;
    interface.friction = build->at[FRICTION].e;
    interface.limit = LG_NONE;
    LG_TRY(lg_build_action(build, build->given[ACTION], &interface.action));
    interface.force[0] = lg_build_variable(build, LG_MULTIPLIER, "force", LG_ZERO);
    add_interface(build, interface);
    return LG_OK;
}

static int build_impact(lg_build *build)
{
    lg_interface interface = {.gap = build->at[GAP].e};
    if (!lg_depends(build->graph, interface.gap, LG_POSITION)) {
        return LG_REFUSE(build->model, "'gap' must hold a coordinate");
    }
    if (build->given[IMPACT_SLIP]) {
        LG_TRY(read_slip(build, &build->at[IMPACT_SLIP], &interface));
    } else if (build->at[FRICTION].e != LG_ZERO) {
        return LG_REFUSE(build->model, "'friction' needs 'slip', the velocity that it opposes");
    }
    return add_impact(build, interface);
}

static int build_friction(lg_build *build)
{
    static const char *const names[] = {"force.x", "force.y", "force.z"};
    lg_interface interface = {.gap = LG_NONE, .limit = build->at[LIMIT].e};
    LG_TRY(read_slip(build, &build->at[SLIP], &interface));
    for (int i = 0; i < interface.slip_count && i < 3; i++) {
        const char *name = interface.slip_count == 1 ? "force" : names[i];
        interface.force[i] = lg_build_variable(build, LG_MULTIPLIER, name, LG_ZERO);
    }
    add_interface(build, interface);
    return LG_OK;
}

static const char *shape_name(const lg_model *model, const lg_shape *shape)
{
    return model->parts.at[shape->part].name;
}

static int check_walls(lg_model *model, const lg_shape *a, const lg_shape *b)
{
    if (a->body == b->body) {
        return LG_OK;
    }
    return LG_REFUSE(model, "a contact between the %s%s '%s' and the %s%s '%s' is not supported",
                     a->hollow ? "hollow " : "", model->parts.at[a->part].kind->name,
                     shape_name(model, a), b->hollow ? "hollow " : "",
                     model->parts.at[b->part].kind->name, shape_name(model, b));
}

/* Two walls cannot meet, so all the walls must be on the body of the first. */
static int check_pairs(lg_model *model, int count, const int *shapes)
{
    const lg_shape *first_wall = NULL;
    bool several_bodies = false;
    for (int i = 0; i < count; i++) {
        const lg_shape *shape = &model->shapes.at[shapes[i]];
        if (i > 0 && shapes[i] == shapes[i - 1]) {
            return LG_REFUSE(model, "the shape '%s' is given twice", shape_name(model, shape));
        }
        if (lg_shape_is_wall(shape)) {
            first_wall = first_wall ? first_wall : shape;
            LG_TRY(check_walls(model, first_wall, shape));
        }
        several_bodies = several_bodies || shape->body != model->shapes.at[shapes[0]].body;
    }
    if (!several_bodies) {
        int body = model->bodies.at[model->shapes.at[shapes[0]].body].part;
        return LG_REFUSE(model, "the shapes are all on '%s', so they cannot meet",
                         model->parts.at[body].name);
    }
    return LG_OK;
}

static int read_shape(lg_build *build, const lg_value *value, int *shape)
{
    lg_model *model = build->model;
    LG_TRY(value->type == LG_VALUE_PART ? lg_check_part(model, value->part) : LG_OK);
    if (value->type != LG_VALUE_PART || model->parts.at[value->part].kind->role != LG_ROLE_SHAPE) {
        return lg_refuse_type(model, value, lg_build_part(build)->kind->name,
                              "shapes, such as body:circle{ radius = 1 }");
    }
    *shape = model->parts.at[value->part].index;
    return LG_OK;
}

/* In m:contacts, an array stands for its shapes. */
static int add_shapes(lg_build *build, bool is_one_pair)
{
    lg_model *model = build->model;
    int count = 0;
    for (int i = 0; i < build->rest_count; i++) {
        count += build->rest[i]->type == LG_VALUE_LIST && !is_one_pair ? build->rest[i]->count : 1;
    }
    if (count < 2) {
        return LG_REFUSE(model, "contacts take at least 2 shapes, not %d", count);
    }
    int *shapes = LG_TAKE(&model->pool, int, count), *next = shapes;
    LG_NEED_MEMORY(&model->error, shapes);
    for (int i = 0; i < build->rest_count; i++) {
        const lg_value *value = build->rest[i];
        bool is_array = value->type == LG_VALUE_LIST && !is_one_pair;
        for (int k = 0; k < (is_array ? value->count : 1); k++) {
            LG_TRY(read_shape(build, is_array ? &value->items[k] : value, next++));
        }
    }
    qsort(shapes, (size_t)count, sizeof *shapes, lg_compare_ints);
    LG_TRY(check_pairs(model, count, shapes));
    return add_impact(build, (lg_interface){.gap = LG_NONE,
                                            .shape_count = count,
                                            .shapes = shapes,
                                            .is_one_pair = is_one_pair});
}

static int build_contacts(lg_build *build)
{
    return add_shapes(build, false);
}

static int build_contact(lg_build *build)
{
    if (build->rest_count != 2) {
        return LG_REFUSE(build->model, "a contact takes 2 shapes, not %d; m:contacts takes more",
                         build->rest_count);
    }
    return add_shapes(build, true);
}

static int build_exclude(lg_build *build)
{
    if (build->rest_count < 2) {
        return LG_REFUSE(build->model, "it takes at least 2 bodies, not %d", build->rest_count);
    }
    for (int i = 0; i < build->rest_count; i++) {
        int body;
        LG_TRY(lg_read_body(build->model, build->rest[i], "exclude", &body));
        LG_BUILD_PUSH(build, exclusions, (lg_exclusion){build->part, body});
    }
    return LG_OK;
}

static int read_force(const lg_query *query)
{
    const lg_interface *interface = lg_interface_of(query->model, query->part);
    int count = interface->limit == LG_NONE ? 1 : interface->slip_count;
    *query->result = lg_vector_value(lg_vec_of(interface->force), count);
    return LG_OK;
}

static int check_gap(const lg_query *query, const lg_shape *a, const lg_shape *b, double terms,
                     int most)
{
    lg_model *model = query->model;
    if (isinf(terms)) {
        return LG_REFUSE(model,
                         "the gap between '%s' and '%s' has no formula: a cylinder has one only "
                         "to a sphere or a flat wall",
                         shape_name(model, a), shape_name(model, b));
    }
    return terms <= most ? LG_OK
                         : LG_REFUSE(model, "the shapes of '%s' have too many edges for a 'gap'",
                                     model->parts.at[query->part].name);
}

/* Whether one m:exclude names the bodies of both shapes. */
static bool are_excluded(const lg_model *model, const lg_shape *a, const lg_shape *b)
{
    int with_a = LG_NONE, with_b = LG_NONE;
    for (int k = 0; k < model->exclusions.count; k++) {
        lg_exclusion named = model->exclusions.at[k];
        with_a = named.body == model->bodies.at[a->body].part ? named.part : with_a;
        with_b = named.body == model->bodies.at[b->body].part ? named.part : with_b;
        if (with_a == named.part && with_b == named.part && !model->parts.at[named.part].removed) {
            return true;
        }
    }
    return false;
}

/* Of shapes, the least gap over the pairs that can meet. */
static int read_gap(const lg_query *query)
{
    enum { MOST_SHAPES = 300, MOST_TERMS = 1000000 };
    double terms = 0;
    lg_model *model = query->model;
    const lg_interface *interface = lg_interface_of(query->model, query->part);
    if (interface->shape_count > MOST_SHAPES) {
        return LG_REFUSE(model, "'%s' has too many pairs for a 'gap'; it may have %d shapes",
                         model->parts.at[query->part].name, MOST_SHAPES);
    }
    lg_expr least = interface->gap;
    for (int i = 0; i < interface->shape_count; i++) {
        const lg_shape *a = &model->shapes.at[interface->shapes[i]];
        for (int j = 0; j < i; j++) {
            const lg_shape *b = &model->shapes.at[interface->shapes[j]];
            if (a->body != b->body && (interface->is_one_pair || !are_excluded(model, a, b))) {
                LG_TRY(check_gap(query, a, b, terms += lg_shapes_gap_size(a, b), MOST_TERMS));
                lg_expr gap = lg_shapes_gap(model, a, b);
                least = least == LG_NONE ? gap : lg_binary(query->graph, LG_OP_MIN, least, gap);
            }
        }
    }
    return least != LG_NONE ? lg_give_scalar(query, least)
                            : LG_REFUSE(model, "'%s' has no 'gap', as all its pairs are excluded",
                                        model->parts.at[query->part].name);
}

static const lg_member impact_members[] = {
    {.name = "gap", .read = read_gap},
    {.name = "force", .read = read_force},
    {0},
};

static const lg_member friction_members[] = {
    {.name = "slip", .read = lg_member_slot, .slot = SLIP},
    {.name = "limit", .read = lg_member_slot, .slot = LIMIT},
    {.name = "force", .read = read_force},
    {0},
};

/* clang-format off */
#define LAW_FIELDS                                                                                 \
    {.name = "restitution", .range = LG_RANGE_FRACTION},                                           \
    {.name = "friction", .range = LG_RANGE_NOT_NEGATIVE},                                          \
    {.name = "action", .type = LG_FIELD_OTHER}
/* clang-format on */

const lg_part_kind lg_impact_kind = {
    .name = "impact",
    .fields = {LAW_FIELDS,
               {.name = "gap", .flags = LG_REQUIRED, .holds = LG_HOLDS_POSE},
               {.name = "slip", .type = LG_FIELD_COMPONENTS, .holds = LG_HOLDS_MOTION}},
    .slot_count = IMPACT_SLIP + 1,
    .build = build_impact,
    .members = impact_members,
};

const lg_part_kind lg_contact_kind = {
    .name = "contact",
    .takes_rest = true,
    .fields = {LAW_FIELDS},
    .build = build_contact,
    .members = impact_members,
};

const lg_part_kind lg_contacts_kind = {
    .name = "contacts",
    .takes_rest = true,
    .fields = {LAW_FIELDS},
    .build = build_contacts,
    .members = impact_members,
};

const lg_part_kind lg_exclude_kind = {
    .name = "exclude",
    .role = LG_ROLE_EXCLUSION,
    .takes_rest = true,
    .build = build_exclude,
};

const lg_part_kind lg_friction_kind = {
    .name = "friction",
    .fields = {{.name = "slip",
                .type = LG_FIELD_COMPONENTS,
                .flags = LG_OPERAND,
                .holds = LG_HOLDS_MOTION},
               {.name = "limit",
                .flags = LG_OPERAND,
                .range = LG_RANGE_NOT_NEGATIVE,
                .holds = LG_HOLDS_ANYTHING}},
    .slot_count = LIMIT + 1,
    .build = build_friction,
    .members = friction_members,
};
