/* In the generated C, p is the program, d the batch, b the banks, s the scratch and i the term.
 * Step 7 is v7_0, with v7_1 and so on where several vectors of lanes are interleaved. */
#include "native/emit.h"

#include "kernel/batch.h"
#include "kernel/layout.h"

/* Short code waits on latency, which interleaved vectors hide. Long code would run out of
 * registers, so it takes the lanes in passes. */
enum { MAX_INTERLEAVED_STEPS = 400, MIN_VECTOR_TERMS = 4 };
/* In lanes, a few vectors of sines are quicker inline. More would only lengthen the compilation. */
enum { MAX_INLINE_SINES = 8 };

typedef enum form {
    FORM_SCALAR, /* one term at a time */
    FORM_TERMS,  /* a vector of the terms from i; the first h of them are already stored */
    FORM_LANES,  /* one term at a time, in vectors of the lanes from h */
    FORM_PAIR,   /* one term at two states; the results stay in the scratch */
} form;

typedef struct emitter {
    lg_text *text;
    const lg_batch *batch;
    const lg_code *code;
    const lg_batch_data *data;
    const lg_pairing *pairing;
    lg_layout layout;
    form form;
    int lanes; /* 1 unless FORM_LANES */
    int width, copies;
    int inline_sines; /* how many vectors of sines it computes itself: all or none */
    const char *type; /* of a value; also the prefix of its helpers */
    int part;         /* counted from 1 */
    int *named_in;    /* by step: the last part that has a variable for it */
} emitter;

static char *put_number(char *out, int value)
{
    char digits[12];
    int count = 0;
    if (value < 0) {
        *out++ = '-';
    }
    for (unsigned size = value < 0 ? -(unsigned)value : (unsigned)value; size || !count;
         size /= 10) {
        digits[count++] = (char)('0' + size % 10);
    }
    while (count > 0) {
        *out++ = digits[--count];
    }
    return out;
}

/* Formats %d and %s in one short line, ten times faster than printf: every cache lookup pays it. */
__attribute__((format(printf, 2, 3))) static void put(lg_text *text, const char *format, ...)
{
    char line[512], *out = line;
    va_list arguments;
    va_start(arguments, format);
    for (const char *c = format; *c; c++) {
        if (*c != '%') {
            *out++ = *c;
        } else if (*++c == 'd') {
            out = put_number(out, va_arg(arguments, int));
        } else {
            for (const char *string = va_arg(arguments, const char *); *string; string++) {
                *out++ = *string;
            }
        }
    }
    va_end(arguments);
    lg_text_append(text, line, (size_t)(out - line));
}

/* Where column c is for the term, as an element of its bank. A lone term's places are written into
 * the code; a batch's are data, so that one library serves a chain of any length. */
static void put_place(const emitter *e, int c, const char *term)
{
    const lg_column *column = &e->batch->columns[c];
    const int *starts = e->data->starts;
    int scale = e->lanes;
    if (e->data->count == 1) {
        put(e->text, "b[%d][%d]", column->bank, starts[c] * scale);
        return;
    }
    put(e->text, "(b[%d] + d->starts[%d] * %dL + ", column->bank, column->anchor, scale);
    if (column->list == LG_NONE) {
        put(e->text, "%d * (%s)", column->stride * scale, term);
    } else {
        put(e->text, "(d->offsets + %d * d->count)[%s] * %dL", column->list, term, scale);
    }
    put(e->text, ")[%d]", (starts[c] - starts[column->anchor]) * scale);
}

/* A whole value in a bank: a number, some lanes, or some terms that lie side by side. */
static void put_home(const emitter *e, int c, int copy)
{
    lg_text_add(e->text, e->form == FORM_SCALAR ? "" : "*(V *)(&");
    put_place(e, c, "i");
    if (e->form == FORM_LANES) {
        put(e->text, " + h + %d", copy * e->width);
    }
    lg_text_add(e->text, e->form == FORM_SCALAR ? "" : ")");
}

static void put_input(const emitter *e, int c, int copy)
{
    if (e->form == FORM_PAIR) {
        int bank = e->batch->columns[c].bank, index = e->data->starts[c];
        lg_place twin = lg_pairing_twin(e->pairing, lg_place_in(bank, index));
        put(e->text, "(T){b[%d][%d], b[%d][%d]}", bank, index, lg_place_bank(twin),
            lg_place_index(twin));
    } else if (e->form == FORM_TERMS && e->batch->columns[c].stride != 1) {
        put(e->text, "EACH(");
        put_place(e, c, "i + l");
        put(e->text, ")");
    } else {
        put_home(e, c, copy);
    }
}

static void put_constant(const emitter *e, int k)
{
    int list = e->batch->varying_lists[k];
    if (list == LG_NONE) {
        put(e->text, "%s_all(d->constants[%d])", e->type, k);
    } else if (e->form == FORM_TERMS) {
        put(e->text, "*(const V *)(d->varying + %d * d->count + i)", list);
    } else {
        put(e->text, "%s_all(d->varying[%d * d->count + i])", e->type, list);
    }
}

static int slot_of(const emitter *e, int step, int copy)
{
    return e->layout.slots[step] * e->copies + copy;
}

/* Makes sure that this part has a variable for the step. */
static void load(emitter *e, int index)
{
    const lg_instruction *step = &e->code->steps.at[index];
    for (int copy = 0; copy < e->copies && e->named_in[index] != e->part; copy++) {
        put(e->text, "%s v%d_%d = ", e->type, index, copy);
        if (step->op == LG_OP_VARIABLE) {
            put_input(e, step->operand[0], copy);
        } else if (step->op == LG_OP_CONSTANT) {
            put_constant(e, step->operand[0]);
        } else {
            put(e->text, "s[%d]", slot_of(e, index, copy));
        }
        put(e->text, ";\n");
    }
    e->named_in[index] = e->part;
}

static void put_operands(const emitter *e, const lg_instruction *step, int copy, const char *suffix)
{
    for (int k = 0; k < step->arity; k++) {
        put(e->text, "%sv%d_%d%s", k > 0 ? ", " : "", lg_instruction_operands(e->code, step)[k],
            copy, suffix);
    }
}

static void put_formula(const emitter *e, const lg_instruction *step, int copy)
{
    static const char *const signs[LG_OP_COUNT] = {
        [LG_OP_ADD] = "+", [LG_OP_SUB] = "-", [LG_OP_MUL] = "*", [LG_OP_DIV] = "/"};
    static const char *const helpers[LG_OP_COUNT] = {
        [LG_OP_SQRT] = "sqrt", [LG_OP_ABS] = "abs", [LG_OP_SIGN] = "sign",
        [LG_OP_MIN] = "min",   [LG_OP_MAX] = "max", [LG_OP_SELECT] = "select"};
    int a = step->operand[0], b = step->operand[step->arity == 2];
    if (signs[step->op]) {
        put(e->text, "v%d_%d %s v%d_%d", a, copy, signs[step->op], b, copy);
    } else if (step->op == LG_OP_NEG) {
        put(e->text, "-v%d_%d", a, copy);
    } else if (helpers[step->op]) {
        put(e->text, "%s_%s(", e->type, helpers[step->op]);
        put_operands(e, step, copy, "");
        put(e->text, ")");
    } else if (step->op == LG_OP_CALL) {
        bool scalar = e->form == FORM_SCALAR;
        const char *each = e->form == FORM_PAIR ? "BOTH" : "EACH";
        put(e->text, "%s(p->call(d->functions[%d], (double[]){%s", scalar ? "" : each,
            step->operand[1], step->arity == 0 ? "0" : "");
        put_operands(e, step, copy, scalar ? "" : "[l]");
        put(e->text, "}))");
    } else {
        put(e->text, "%s_elementary(%d, v%d_%d, v%d_%d)", e->type, step->op, a, copy, b, copy);
    }
}

static int angle_of(const emitter *e, int sine)
{
    return e->code->steps.at[sine].operand[0];
}

/* The angles go to the scratch, where the library's own lg_sincos works on them. */
static void emit_sine_call(const emitter *e, const int *group, int size)
{
    for (int k = 0; k < size; k++) {
        for (int copy = 0; copy < e->copies; copy++) {
            put(e->text, "s[%d] = v%d_%d;\n", slot_of(e, group[k], copy), angle_of(e, group[k]),
                copy);
        }
    }
    put(e->text, "p->sincos(%d, (double *)(s + %d));\n", size * e->copies * e->width,
        slot_of(e, group[0], 0));
}

/* The sines stay in registers, and the library is called only if some angle is out of range. */
static void emit_inline_sines(emitter *e, const int *group, int size)
{
    int count = size * e->copies;
    for (int n = 0; n < count; n++) {
        int sine = group[n / e->copies], copy = n % e->copies;
        put(e->text, "V_angle a%d_%d;\nV_reduce(&v%d_%d, &a%d_%d);\n", sine, copy,
            angle_of(e, sine), copy, sine, copy);
    }
    for (int n = 0; n < count; n++) {
        int sine = group[n / e->copies], copy = n % e->copies;
        put(e->text, "V v%d_%d, v%d_%d;\n", sine, copy, sine + 1, copy);
        put(e->text, "V_expand(&a%d_%d, &v%d_%d, &v%d_%d);\n", sine, copy, sine, copy, sine + 1,
            copy);
        e->named_in[sine] = e->named_in[sine + 1] = e->part;
    }
    put(e->text, "if (__builtin_expect(0");
    for (int n = 0; n < count; n++) {
        put(e->text, " | V_far(v%d_%d)", angle_of(e, group[n / e->copies]), n % e->copies);
    }
    put(e->text, ", 0)) {\n");
    emit_sine_call(e, group, size);
    for (int n = 0; n < count; n++) {
        int sine = group[n / e->copies], copy = n % e->copies;
        put(e->text, "v%d_%d = s[%d];\nv%d_%d = s[%d];\n", sine, copy, slot_of(e, sine, copy),
            sine + 1, copy, slot_of(e, sine + 1, copy));
    }
    put(e->text, "}\n");
}

static void emit_sines(emitter *e, const int *group, int size)
{
    for (int k = 0; k < size; k++) {
        load(e, angle_of(e, group[k]));
    }
    if (e->inline_sines > 0) {
        emit_inline_sines(e, group, size);
    } else {
        emit_sine_call(e, group, size);
    }
}

static void compute(emitter *e, int index)
{
    const lg_instruction *step = &e->code->steps.at[index];
    for (int k = 0; k < step->arity; k++) {
        load(e, lg_instruction_operands(e->code, step)[k]);
    }
    for (int copy = 0; copy < e->copies; copy++) {
        put(e->text, "%s v%d_%d = ", e->type, index, copy);
        put_formula(e, step, copy);
        put(e->text, ";\n");
    }
    e->named_in[index] = e->part;
}

static void emit_step(emitter *e, int at)
{
    int index = e->layout.order[at];
    const lg_instruction *step = &e->code->steps.at[index];
    if (step->op == LG_OP_SIN) {
        if (e->layout.groups[index] > 0) {
            emit_sines(e, e->layout.order + at, e->layout.groups[index]);
        }
        return;
    }
    if (lg_instruction_is_leaf(step)) {
        load(e, index);
    } else {
        compute(e, index);
    }
    for (int copy = 0; copy < e->copies && e->layout.slots[index] != LG_NONE; copy++) {
        put(e->text, "s[%d] = v%d_%d;\n", slot_of(e, index, copy), index, copy);
    }
}

static const lg_column *output_column(const emitter *e, int k)
{
    return &e->batch->columns[e->code->input_count + k];
}

static const char *assignment(const emitter *e, int k)
{
    return output_column(e, k)->store == LG_STORE_ADD ? "+=" : "=";
}

static void emit_whole_store(const emitter *e, int k)
{
    for (int copy = 0; copy < e->copies; copy++) {
        put_home(e, e->code->input_count + k, copy);
        put(e->text, " %s v%d_%d;\n", assignment(e, k), e->code->outputs.at[k], copy);
    }
}

static void emit_lane_store(const emitter *e, int k)
{
    put_place(e, e->code->input_count + k, "i + l");
    put(e->text, " %s v%d_0[l];\n", assignment(e, k), e->code->outputs.at[k]);
}

static bool stores_as_vector(const emitter *e, int k)
{
    return output_column(e, k)->alone && output_column(e, k)->stride == 1;
}

/* Term by term, as the interpreter does, except where the order cannot matter. */
static void emit_term_stores(const emitter *e)
{
    put(e->text, "if (__builtin_expect(h == 0, 1)) {\n");
    for (int k = 0; k < e->code->outputs.count; k++) {
        if (stores_as_vector(e, k)) {
            emit_whole_store(e, k);
        }
    }
    for (int lane = 0; lane < e->width; lane++) {
        put(e->text, "{ enum { l = %d };\n", lane);
        for (int k = 0; k < e->code->outputs.count; k++) {
            if (!stores_as_vector(e, k)) {
                emit_lane_store(e, k);
            }
        }
        put(e->text, "}\n");
    }
    put(e->text, "} else for (long l = h; l < W; l++) {\n");
    for (int k = 0; k < e->code->outputs.count; k++) {
        emit_lane_store(e, k);
    }
    put(e->text, "}\n");
}

/* Those from `first` to before `end`; in FORM_TERMS, that must be all. */
static void emit_stores(emitter *e, int first, int end)
{
    for (int k = first; k < end; k++) {
        load(e, e->code->outputs.at[k]);
    }
    if (e->form == FORM_TERMS) {
        emit_term_stores(e);
        return;
    }
    for (int k = first; k < end; k++) {
        emit_whole_store(e, k);
    }
}

/* How many outputs come before the closing ones that share a bank. Those are often checks of the
 * results, which take longer than the results do. */
static int count_results(const emitter *e)
{
    int last = e->code->outputs.count - 1, count = last + 1;
    while (count > 0 && output_column(e, count - 1)->bank == output_column(e, last)->bank) {
        count--;
    }
    return count;
}

static bool has_value(const emitter *e, int step)
{
    return e->named_in[step] == e->part || lg_instruction_is_leaf(&e->code->steps.at[step]);
}

static void load_if_input(emitter *e, int step)
{
    if (e->code->steps.at[step].op == LG_OP_VARIABLE) {
        load(e, step);
    }
}

/* Reads the inputs of the steps from place `at` of the order, and of the outputs from `first`. */
static void load_later_inputs(emitter *e, int at, int first)
{
    for (; at < e->layout.count; at++) {
        const lg_instruction *step = &e->code->steps.at[e->layout.order[at]];
        for (int k = 0; k < step->arity; k++) {
            load_if_input(e, lg_instruction_operands(e->code, step)[k]);
        }
    }
    for (int k = first; k < e->code->outputs.count; k++) {
        load_if_input(e, e->code->outputs.at[k]);
    }
}

/* The last part, from place `at` of the order. It stores the results as soon as it has them all, so
 * that the caller need not wait for the checks. Every input is read before that. */
static void emit_last_part(emitter *e, int at)
{
    int results = e->form == FORM_SCALAR ? count_results(e) : 0;
    for (int k = 0; k < results; k++) {
        while (at < e->layout.count && !has_value(e, e->code->outputs.at[k])) {
            emit_step(e, at++);
        }
    }
    if (results > 0) {
        load_later_inputs(e, at, results);
        emit_stores(e, 0, results);
    }
    while (at < e->layout.count) {
        emit_step(e, at++);
    }
    emit_stores(e, results, e->code->outputs.count);
}

/* In FORM_TERMS, such a part stores one term: the one in lane h. */
static void emit_stores_apart(const emitter *e, int first)
{
    for (int k = first; k < e->code->outputs.count && k < first + LG_PART_STORES; k++) {
        int column = e->code->input_count + k;
        for (int copy = 0; copy < e->copies; copy++) {
            if (e->form == FORM_TERMS) {
                put_place(e, column, "i + h");
            } else {
                put_home(e, column, copy);
            }
            put(e->text, " %s s[%d]%s;\n", assignment(e, k),
                slot_of(e, e->code->outputs.at[k], copy), e->form == FORM_TERMS ? "[h]" : "");
        }
    }
}

static int all_part_count(const emitter *e)
{
    bool stores_apart = e->layout.stores_apart && e->form != FORM_PAIR;
    int stores = stores_apart ? (e->code->outputs.count - 1) / LG_PART_STORES + 1 : 0;
    return lg_layout_part_count(&e->layout) + stores;
}

static void emit_parts(emitter *e, int kernel, int batch)
{
    int computing = lg_layout_part_count(&e->layout), count = all_part_count(e), at = 0;
    for (e->part = 1; e->part <= count; e->part++) {
        put(e->text, "%s void part_%d_%d_%d(P p, D d, double *const *b, %s *s, long i, long h) {\n",
            count == 1 ? "INLINE" : "APART", kernel, batch, e->part, e->type);
        if (e->part > computing) {
            emit_stores_apart(e, (e->part - computing - 1) * LG_PART_STORES);
        } else if (e->part == count && e->form != FORM_PAIR) {
            emit_last_part(e, at);
        } else {
            for (; at < e->layout.count && at < e->part * LG_PART_SIZE; at++) {
                emit_step(e, at);
            }
        }
        put(e->text, "}\n");
    }
}

static void emit_loop(const emitter *e, int kernel, int batch)
{
    if (e->form == FORM_TERMS) {
        /* The last vector overlaps the one before it, so that nothing is read past the end. */
        put(e->text, "for (long next = 0; next < d->count; next += W) {\n"
                     "long i = next + W <= d->count ? next : d->count - W, h = next - i;\n");
    } else {
        put(e->text, "for (long i = 0; i < %s; i++)\n", e->data->count == 1 ? "1" : "d->count");
        put(e->text, "for (long h = 0; h < %d; h += %d) {\n", e->lanes, e->width * e->copies);
    }
    for (int part = 1; part <= all_part_count(e); part++) {
        if (part == lg_layout_part_count(&e->layout) + 1 && e->form == FORM_TERMS) {
            put(e->text, "for (; h < W; h++) {\n");
        }
        put(e->text, "part_%d_%d_%d(p, d, b, (%s *)s, i, h);\n", kernel, batch, part, e->type);
    }
    lg_text_add(e->text, e->layout.stores_apart && e->form == FORM_TERMS ? "}\n}\n" : "}\n");
}

/* Inline sines do not reach the scratch, so they need code that is all one part. */
static int count_inline_sines(const lg_code *code, int copies)
{
    _Static_assert((int)MAX_INTERLEAVED_STEPS <= (int)LG_PART_SIZE, "short code is one part");
    if (code->steps.count > MAX_INTERLEAVED_STEPS || code->outputs.count > LG_PART_STORES) {
        return 0;
    }
    int count = 0;
    for (int i = 0; i < code->steps.count; i++) {
        count += code->steps.at[i].op == LG_OP_SIN ? copies : 0;
    }
    return count <= MAX_INLINE_SINES ? count : 0;
}

static emitter choose_form(int width, const lg_native_request *request, int index)
{
    const lg_batch *batch = &request->program->batches.at[index];
    emitter e = {.batch = batch,
                 .code = &batch->code,
                 .data = &request->program->data.batches[index],
                 .form = FORM_TERMS,
                 .width = width,
                 .lanes = 1,
                 .copies = 1,
                 .type = "V"};
    if (request->lanes > 0) {
        e.form = FORM_LANES;
        e.lanes = request->lanes;
        e.copies = batch->code.steps.count <= MAX_INTERLEAVED_STEPS ? e.lanes / width : 1;
        e.inline_sines = count_inline_sines(e.code, e.copies);
    } else if (request->pairing && !request->is_late) {
        e.form = FORM_PAIR;
        e.pairing = request->pairing;
        e.width = 2;
        e.type = "T";
    } else if (batch->count < MIN_VECTOR_TERMS) {
        e.form = FORM_SCALAR;
        e.width = 1;
        e.type = "S";
    }
    return e;
}

/* False when out of memory. `halves` must last as long as the emitter. */
static bool lay_out(emitter *e, const lg_native_request *request, bool overlaps, lg_pool *pool,
                    lg_half halves[2])
{
    if (!request->pairing) {
        return lg_lay_out(e->code, overlaps && e->form == FORM_SCALAR, false, pool, &e->layout);
    }
    lg_half *half = &halves[request->is_late];
    if (!lg_pairing_split(request->pairing, request->program, overlaps, pool, halves,
                          request->is_late ? half : NULL)) {
        return false;
    }
    e->batch = &half->batch;
    e->code = &half->batch.code;
    e->data = &half->data;
    e->layout = half->layout;
    return true;
}

void lg_emit_kernel(lg_text *text, int width, const lg_native_request *request, int number,
                    bool overlaps)
{
    int count = request->program->batches.count;
    for (int batch = 0; batch < count && !text->failed; batch++) {
        lg_pool pool = {0};
        emitter e = choose_form(width, request, batch);
        e.text = text;
        e.named_in = LG_TAKE(&pool, int, e.code->steps.count);
        lg_half halves[2];
        bool ok = lay_out(&e, request, overlaps, &pool, halves);
        if (ok) {
            emit_parts(&e, number, batch);
            put(text, "%s void batch_%d_%d(P p, D d, double *const *b, double *s) {\n",
                count == 1 ? "INLINE" : "APART", number, batch);
            emit_loop(&e, number, batch);
            put(text, "}\n");
        }
        text->failed |= !ok;
        lg_pool_clear(&pool);
    }
    put(text, "void kernel_%d(P p, double *const *b, double *s) {\n", number);
    for (int batch = 0; batch < count; batch++) {
        put(text, "batch_%d_%d(p, p->batches + %d, b, s);\n", number, batch, batch);
    }
    put(text, "}\n");
}

double lg_emit_size(int width, const lg_native_request *request)
{
    /* What these cost the compiler, in operations. */
    enum { FUNCTION_SIZE = 10, GATHER_SIZE = 8, STORE_SIZE = 5, SINE_SIZE = 60 };
    double size = 0;
    for (int batch = 0; batch < request->program->batches.count; batch++) {
        emitter e = choose_form(width, request, batch);
        double gathers = e.form == FORM_TERMS ? lg_batch_column_count(e.batch) : 0;
        double stores = e.code->outputs.count;
        size += FUNCTION_SIZE + SINE_SIZE * e.inline_sines +
                (e.code->steps.count + GATHER_SIZE * gathers + STORE_SIZE * stores) * e.copies;
    }
    return size;
}
