#include "preload/python_calls.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "preload/say.h"
#include "tracker/python_frames.h"

/* Null in a program without Python. */
#define WEAK __attribute__((weak, visibility("default")))
WEAK int Py_AddPendingCall(int (*function)(void *), void *argument);
WEAK void *Py_CompileString(const char *source, const char *file, int start);
WEAK void Py_DecRef(void *object);
WEAK void *PyDict_New(void);
WEAK int PyDict_SetItemString(void *dictionary, const char *key, void *value);
WEAK void PyErr_Clear(void);
WEAK int PyErr_ExceptionMatches(void *kind);
WEAK void *PyEval_EvalCode(void *code, void *globals, void *locals);
WEAK void *PyEval_GetBuiltins(void);
WEAK void *PyInterpreterState_Get(void);
WEAK extern void *PyExc_Exception;
WEAK void *evaluator_of(void *interpreter) __asm__("_PyInterpreterState_GetEvalFrameFunc");
WEAK void default_evaluator(void) __asm__("_PyEval_EvalFrameDefault");

enum { PY_FILE_INPUT = 257 };

static const char *const statements[PYTHON_CALLS] = {
    [PYTHON_FOLLOW_CUPY] = "guarded(names.follow_cupy)",
    [PYTHON_FIND_MODULES] = "guarded(names.find_modules)",
    [PYTHON_AFTER_BACKWARD] = "guarded(names.after_backward)",
};

static char *_Atomic script;
static atomic_uint wanted; /* a bit for each call */
static atomic_bool is_pending;

static bool run(const char *text, void *globals)
{
    void *code = Py_CompileString(text, "<umtune>", PY_FILE_INPUT);
    void *result = code ? PyEval_EvalCode(code, globals, globals) : NULL;
    Py_DecRef(code);
    Py_DecRef(result);
    return result != NULL;
}

/* NULL, with Python's error set, if it fails. */
static void *load(void)
{
    void *globals = PyDict_New();
    if (globals && PyDict_SetItemString(globals, "__builtins__", PyEval_GetBuiltins()) == 0 &&
        run(script, globals))
        return globals;
    Py_DecRef(globals);
    return NULL;
}

/* -1 raises Python's error in the program, which sees none but those of its own signals. */
static int on_main_thread(void *unused)
{
    static void *globals;
    (void)unused;
    is_pending = false;
    /* torch.compile would compile these frames too. */
    if (!umt_python_is_known() ||
        (evaluator_of && evaluator_of(PyInterpreterState_Get()) != (void *)default_evaluator))
        return 0;
    if (!globals && !(globals = load())) {
        if (!PyErr_ExceptionMatches(PyExc_Exception))
            return -1;
        PyErr_Clear();
        script = NULL;
        say("this Python cannot import ctypes, so tensors are named after their lines");
        return 0;
    }
    unsigned calls = atomic_exchange(&wanted, 0);
    for (unsigned call = 0; call < PYTHON_CALLS; call++)
        if (calls >> call & 1 && !run(statements[call], globals))
            return -1;
    return 0;
}

void python_calls_set_source(char *source)
{
    script = source;
}

void python_calls_ask(enum python_call call)
{
    wanted |= 1U << call;
    python_calls_ask_again();
}

void python_calls_ask_again(void)
{
    if (!wanted || !script || !umt_python_is_known())
        return;
    if (!atomic_exchange(&is_pending, true) && Py_AddPendingCall(on_main_thread, NULL) != 0)
        is_pending = false;
}
