#include "tracker/python_frames.h"

#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>

#include "support/numbers.h"

/* Null in a program without Python. None takes the GIL or counts a reference. */
#define WEAK __attribute__((weak, visibility("default")))
WEAK int Py_IsInitialized(void);
WEAK const char *Py_GetVersion(void);
WEAK const char *PyGILState_GetThisThreadState(void);
WEAK int PyCode_Addr2Line(const void *code, int offset);
WEAK ptrdiff_t PyUnicode_GetLength(const void *text);
WEAK uint32_t PyUnicode_ReadChar(const void *text, ptrdiff_t index);
WEAK extern const char PyCode_Type[];
WEAK void free_threaded(void) __asm__("_Py_MergeZeroLocalRefcount");
WEAK void traces_references(void) __asm__("PyModule_Create2TraceRefs");

enum { OBJECT_TYPE = 8, STRING_STATE = 32, COMPACT_ASCII = 0x60, TAG_BITS = 3, NONE = -1 };

/* Offsets in the interpreter's structures, which no release of one version changes. */
static const struct layout {
    const char *version;
    int thread_frame, c_frame_frame;          /* PyThreadState, _PyCFrame */
    int previous, code, instruction, locals;  /* the frame */
    int file, function, bytecode, characters; /* PyCodeObject, PyASCIIObject */
} layouts[] = {
    {"3.10.", 24, NONE, 24, 32, 96, 352, 104, 112, NONE, 48},
    {"3.11.", 56, 8, 48, 32, 56, 72, 112, 120, 184, 48},
    {"3.12.", 56, 0, 8, 0, 56, 72, 112, 120, 192, 40},
    {"3.13.", 72, NONE, 8, 0, 56, 72, 112, 120, 200, 40},
    {"3.14.", 72, NONE, 8, 0, 56, 80, 112, 120, 208, 40},
};

static const struct layout *layout;

__attribute__((constructor)) static void find_layout(void)
{
    if (!Py_GetVersion || !PyCode_Addr2Line || free_threaded || traces_references)
        return;
    for (size_t i = 0; i < UMT_COUNT(layouts); i++)
        if (!strncmp(Py_GetVersion(), layouts[i].version, strlen(layouts[i].version)))
            layout = &layouts[i];
}

static const char *pointer_at(const char *base, int offset)
{
    return *(const char *const *)(base + offset);
}

/* From 3.14, a frame's references carry a tag. */
static const char *object_at(const char *frame, int offset)
{
    const char *tagged = pointer_at(frame, offset);
    return tagged ? tagged - ((uintptr_t)tagged & TAG_BITS) : NULL;
}

bool umt_python_is_known(void)
{
    return layout && Py_IsInitialized();
}

/* The frames that mark an entry from C have no code. */
static bool first_with_code(struct umt_python_frame *frame, const char *at)
{
    for (; at; at = pointer_at(at, layout->previous)) {
        *frame = (struct umt_python_frame){at, object_at(at, layout->code)};
        if (frame->code && pointer_at(frame->code, OBJECT_TYPE) == PyCode_Type)
            return true;
    }
    return false;
}

bool umt_python_innermost(struct umt_python_frame *frame)
{
    const char *thread = umt_python_is_known() ? PyGILState_GetThisThreadState() : NULL;
    const char *at = thread ? pointer_at(thread, layout->thread_frame) : NULL;
    if (at && layout->c_frame_frame != NONE)
        at = pointer_at(at, layout->c_frame_frame);
    return first_with_code(frame, at);
}

bool umt_python_outward(struct umt_python_frame *frame)
{
    return first_with_code(frame, pointer_at(frame->at, layout->previous));
}

static char *put_utf8(char *out, uint32_t character)
{
    static const unsigned char first_bits[] = {0, 0xc0, 0xe0, 0xf0};
    if (character >= 0xd800 && character < 0xe000)
        character = '?'; /* a byte of a file name that was no text */
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *out++ = (char)(first_bits[more] | character >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    return out;
}

/* PyUnicode_AsUTF8 would allocate. */
static const char *text_of(const char *string, struct umt_python_text *room)
{
    if ((string[STRING_STATE] & COMPACT_ASCII) == COMPACT_ASCII)
        return string + layout->characters;
    char *out = room->chars;
    ptrdiff_t length = PyUnicode_GetLength(string);
    for (ptrdiff_t i = 0; i < length && out + 4 < room->chars + sizeof room->chars; i++)
        out = put_utf8(out, PyUnicode_ReadChar(string, i));
    *out = '\0';
    return room->chars;
}

const char *umt_python_file(const struct umt_python_frame *frame, struct umt_python_text *room)
{
    return text_of(pointer_at(frame->code, layout->file), room);
}

const char *umt_python_function(const struct umt_python_frame *frame, struct umt_python_text *room)
{
    return text_of(pointer_at(frame->code, layout->function), room);
}

int umt_python_line(const struct umt_python_frame *frame)
{
    ptrdiff_t offset =
        layout->bytecode == NONE
            ? 2 * (ptrdiff_t) * (const int *)(frame->at + layout->instruction)
            : pointer_at(frame->at, layout->instruction) - (frame->code + layout->bytecode);
    return PyCode_Addr2Line(frame->code, (int)offset);
}

const void *umt_python_torch_module(void)
{
    struct umt_python_frame frame;
    struct umt_python_text room;
    for (bool more = umt_python_innermost(&frame); more; more = umt_python_outward(&frame))
        if (!strcmp(umt_python_function(&frame, &room), "_wrapped_call_impl"))
            return object_at(frame.at, layout->locals);
    return NULL;
}

bool umt_python_in_backward(void)
{
    static _Thread_local char thread_name[17];
    if (!thread_name[0])
        prctl(PR_GET_NAME, thread_name);
    return layout && strstr(thread_name, "pt_autograd") == thread_name;
}
