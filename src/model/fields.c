/* Matching a call's arguments to the fields of a kind of part, and checking each. */
#include "expr/derive.h"
#include "expr/walk.h"
#include "model/body.h"
#include "model/kind.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    double least, most;
    const char *words;
} ranges[] = {
    [LG_RANGE_FINITE] = {-DBL_MAX, DBL_MAX, "finite"},
    [LG_RANGE_NOT_NEGATIVE] = {0, DBL_MAX, "finite and not negative"},
    [LG_RANGE_POSITIVE] = {DBL_MIN, DBL_MAX, "finite and positive"},
    [LG_RANGE_FRACTION] = {0, 1, "between 0 and 1"},
};

int lg_build_check(lg_build *build, lg_expr e, const char *what, lg_range range)
{
    double least = ranges[range].least, most = ranges[range].most;
    if (lg_is_constant(build->graph, e)) {
        double value = lg_value_of(build->graph, e);
        char number[LG_NUMBER_SIZE];
        if (!(value >= least && value <= most)) {
            lg_format_number(value, number);
            return LG_REFUSE(build->model, "'%s' must be %s, not %s", what, ranges[range].words,
                             isnan(value) ? "NaN" : number);
        }
    } else if (!lg_depends(build->graph, e, LG_ANY_VARIABLE & ~(unsigned)LG_PARAMETER)) {
        LG_BUILD_PUSH(build, bounds, (lg_bound){build->part, e, least, most, what});
    }
    return LG_OK;
}

int lg_build_check_constant(lg_build *build, lg_expr e, const char *what, lg_range range)
{
    LG_TRY(lg_check_kinds(build->model, e, what, LG_PARAMETER));
    return lg_build_check(build, e, what, range);
}

static int refuse_key(lg_model *model, const lg_part_kind *kind, const char *key, bool can_disable)
{
    const char *known[LG_MAX_SLOTS + 2] = {"name", "enabled"};
    int count = can_disable ? 2 : 1;
    for (const lg_field *field = kind->fields; field->name; field++) {
        bool is_receiver = kind->style == LG_CALL_ON_BODY && field == kind->fields;
        if (lg_suits_model(model, field->flags) && !is_receiver) {
            known[count++] = field->name;
        }
    }
    return lg_refuse_word(model, "key", key, count, known);
}

static int find_field(const lg_part_kind *kind, const char *key)
{
    for (int i = 0; kind->fields[i].name; i++) {
        if (strcmp(kind->fields[i].name, key) == 0) {
            return i;
        }
    }
    return LG_NONE;
}

static int take(lg_model *model, const lg_value **place, const lg_value *value, const char *name)
{
    if (value->type == LG_VALUE_NONE) {
        return LG_OK;
    }
    if (*place) {
        return LG_REFUSE(model, "'%s' is given twice", name);
    }
    *place = value;
    return LG_OK;
}

static int match_positional(lg_build *build, const lg_part_kind *kind, int place,
                            const lg_value *value)
{
    const lg_field *field = &kind->fields[place < LG_MAX_SLOTS ? place : LG_MAX_SLOTS - 1];
    if (field->flags & LG_POSITIONAL) {
        return take(build->model, &build->given[place], value, field->name);
    }
    if (kind->takes_rest) {
        build->rest[build->rest_count++] = value;
        return LG_OK;
    }
    if (value->type == LG_VALUE_NONE) {
        return LG_OK;
    }
    if (field->name) {
        return LG_REFUSE(build->model, "a value has no key; write it as in '%s = ...'",
                         field->name);
    }
    return LG_REFUSE(build->model, "too many values without a key");
}

static int check_presence(const lg_build *build, const lg_part_kind *kind)
{
    lg_model *model = build->model;
    for (int i = 0; kind->fields[i].name; i++) {
        const lg_field *field = &kind->fields[i];
        bool allowed = lg_suits_model(model, field->flags);
        if (build->given[i] && !allowed) {
            return LG_REFUSE(model, "'%s' is for %s models only", field->name,
                             model->dimension == 2 ? "spatial" : "planar");
        }
        if (!build->given[i] && allowed && (field->flags & LG_REQUIRED)) {
            return LG_REFUSE(model, "'%s' is missing", field->name);
        }
    }
    return LG_OK;
}

int lg_build_match(lg_build *build, const lg_part_kind *kind, int count, const lg_value *arguments,
                   const lg_value **name, const lg_value **enabled)
{
    lg_model *model = build->model;
    bool can_disable = lg_can_disable(&(lg_part){.kind = kind});
    int place = 0;
    for (const lg_value *value = arguments; value < arguments + count; value++) {
        const char *key = value->key;
        int field = key ? find_field(kind, key) : LG_NONE;
        if (!key) {
            LG_TRY(match_positional(build, kind, place++, value));
        } else if (field != LG_NONE) {
            LG_TRY(take(model, &build->given[field], value, key));
        } else if (strcmp(key, "name") == 0) {
            LG_TRY(take(model, name, value, key));
        } else if (can_disable && strcmp(key, "enabled") == 0) {
            LG_TRY(take(model, enabled, value, key));
        } else {
            return refuse_key(model, kind, key, can_disable);
        }
    }
    return check_presence(build, kind);
}

/* A bare vector of hand-written coordinates or of particles moves without turning, as the ground's
 * axes do. One made from a body that turns has lost its body. */
static int settle_axes(lg_model *model, const char *what, lg_slot *slot)
{
    lg_ints variables = {0};
    lg_list_variables(&model->graph, 3, slot->v.c, LG_POSITION, &variables);
    int status = LG_OK;
    for (int i = 0; i < variables.count; i++) {
        int owner = lg_variable_of(&model->graph, variables.at[i])->owner;
        if (lg_part_describe(model, owner).is_body && lg_body_turns(lg_body_of(model, owner))) {
            status = LG_REFUSE(model,
                               "'%s' must be fixed in a body, and this vector only moves with "
                               "'%s'; make it with :point{...}",
                               what, model->parts.at[owner].name);
        }
    }
    free(variables.at);
    slot->part = LG_GROUND;
    return status;
}

static int read_point(lg_build *build, const lg_field *field, const lg_value *value, lg_slot *slot)
{
    lg_graph *graph = build->graph;
    LG_TRY(lg_read_point(build->model, value, field->name, &slot->v, &slot->part));
    if (slot->part == LG_NONE) {
        return field->type == LG_FIELD_POINT ? LG_OK : settle_axes(build->model, field->name, slot);
    }
    lg_vec centre = lg_body_centre(build->model, slot->part);
    if (memcmp(&centre, &slot->v, sizeof centre) != 0) {
        /* b:point(b:to_local(p)) is p again, wherever b goes. */
        if (slot->part != LG_GROUND && lg_diff(graph, slot->v.c[0], centre.c[0]) != LG_ONE) {
            return LG_REFUSE(
                build->model,
                "'%s' is not fixed in '%s': its place in the body holds the body's own "
                "position; for the place that it has now, use "
                "b:point(m:value(b:to_local(p)))",
                field->name, build->model->parts.at[slot->part].name);
        }
        lg_vec arm = lg_vec_initially(graph, slot->v);
        arm = lg_vec_sub(graph, arm, lg_vec_initially(graph, centre));
        lg_build_length(build, lg_vec_norm(graph, arm));
    }
    return LG_OK;
}

static int read_typed(lg_build *build, const lg_field *field, const lg_value *value, lg_slot *slot)
{
    lg_model *model = build->model;
    switch (field->type) {
    case LG_FIELD_SCALAR:
        slot->count = 1;
        return lg_read_scalar(model, value, field->name, &slot->e);
    case LG_FIELD_VECTOR:
    case LG_FIELD_DIRECTION:
        slot->count = model->dimension;
        return lg_read_vector(model, value, field->name, &slot->v);
    case LG_FIELD_COMPONENTS:
        return lg_read_components(model, value, field->name, &slot->v, &slot->count);
    case LG_FIELD_POINT:
    case LG_FIELD_BODY_POINT:
        slot->count = model->dimension;
        return read_point(build, field, value, slot);
    case LG_FIELD_BODY:
        return lg_read_body(model, value, field->name, &slot->part);
    case LG_FIELD_PART:
        return lg_read_part(model, value, field->name, &slot->part);
    case LG_FIELD_BOOLEAN:
        slot->e = value->count ? LG_ONE : LG_ZERO;
        return value->type == LG_VALUE_BOOLEAN
                   ? LG_OK
                   : lg_refuse_type(model, value, field->name, "true or false");
    default:
        return LG_OK;
    }
}

int lg_build_read(lg_build *build, const lg_field *field, const lg_value *value, lg_slot *slot)
{
    bool is_point = field->type == LG_FIELD_POINT || field->type == LG_FIELD_BODY_POINT;
    unsigned allowed = LG_PARAMETER | field->holds | (is_point ? LG_HOLDS_POSE : 0);
    *slot = (lg_slot){.part = LG_NONE};
    LG_TRY(read_typed(build, field, value, slot));
    for (int i = 0; i < slot->count; i++) {
        LG_TRY(lg_check_kinds(build->model, slot->v.c[i], field->name, allowed));
        LG_TRY(lg_build_check(build, slot->v.c[i], field->name, field->range));
    }
    if (field->type == LG_FIELD_DIRECTION) {
        lg_expr length = lg_vec_norm(build->graph, slot->v);
        if (length == LG_ZERO) {
            return LG_REFUSE(build->model, "'%s' may not be zero", field->name);
        }
        LG_TRY(lg_build_check(build, length, field->name, LG_RANGE_POSITIVE));
        slot->v = lg_vec_div(build->graph, slot->v, length);
    }
    return slot->part == LG_NONE ? LG_OK : lg_check_part(build->model, slot->part);
}
