#include "model/machine.h"

Model *
model_new(Arena *arena, const ModelVersion *version, ModelObserver observer)
{
    Model *model = ALLOCATE(arena, Model, 1);
    model->predefined_by_name.arena = model->attribute_ranks.arena = arena;
    heap_init(&model->heap, arena, version, observer);
    compiler_init(&model->compiler, arena, &model->heap.names);
    model->heap.resurrected = names_add_text(&model->heap.names, "resurrected");
    builtins_install(model);
    return model;
}

void
model_destroy(Model *model)
{
    heap_destroy(&model->heap);
}

void
model_run_line(Model *model, const char *text, size_t length)
{
    const ModelObserver *observer = &model->heap.observer;
    model->heap.line++;
    if (length > MODEL_LONGEST_LINE) {
        machine_raise(model, "SyntaxError", "the line is too long (the limit is %d MiB)",
                      MODEL_LONGEST_LINE >> 20);
        return;
    }
    bool compiled = compiler_compile(&model->compiler, text, length);
    ARRAY_EACH (statement, &model->compiler.statements) {
        if (observer->statement != NULL) {
            observer->statement(observer->context, statement->text, statement->length);
        }
        if (compiled) {
            machine_run(model, statement);
        }
        else {
            machine_raise(model, "SyntaxError", "%s", model->compiler.lexer.message);
        }
    }
}
