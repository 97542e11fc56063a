/* Scalars and vectors as text. */
#include "expr/print.h"
#include "model/value.h"

/* Shared subexpressions are written out at each use, so a text can be astronomically long. */
enum { LONGEST_TEXT = 50000000 };

static int write_value(lg_model *model, const lg_value *value, int format, int limit)
{
    bool latex = format == LG_FORMAT_LATEX || format == LG_FORMAT_LATEX_LABEL;
    bool labelled = format == LG_FORMAT_LABEL || format == LG_FORMAT_LATEX_LABEL;
    lg_text *text = &model->text;
    lg_vec v;
    int count;
    LG_TRY(lg_read_components(model, value, latex ? "latex" : "tostring", &v, &count));
    bool whole = true;
    lg_text_free(text);
    for (int i = 0; i < count; i++) {
        lg_text_add(text, i > 0 ? ", " : count == 1 ? "" : latex ? "\\left(" : "{");
        int room = (limit > 0 ? limit : LONGEST_TEXT) / count;
        whole &= labelled ? lg_print_labelled(model, v.c[i], latex, room, text)
                          : lg_print(&model->graph, v.c[i],
                                     latex ? LG_NOTATION_LATEX : LG_NOTATION_TEXT, room, text);
    }
    lg_text_add(text, count == 1 ? "" : latex ? "\\right)" : "}");
    if (!whole && limit <= 0) {
        return LG_REFUSE(model, "the expression is too long to write out: over %d characters",
                         LONGEST_TEXT / count);
    }
    return text->failed ? lg_no_memory(&model->error) : LG_OK;
}

const char *lg_value_text(lg_model *model, const lg_value *value, int format, int limit)
{
    int status = write_value(model, value, format, limit);
    return lg_model_finish(model, status) == LG_OK ? lg_text_string(&model->text) : NULL;
}
