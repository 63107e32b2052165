#include "preload/totals.h"

#include "preload/say.h"
#include "support/size.h"
#include "support/text.h"

enum { NAMED_OBJECTS = 3 };

void totals_add(struct umt_end *end, const struct umt_heap *heap)
{
    end->device_peak_bytes = UMT_MAX(end->device_peak_bytes, heap->peak_bytes);
    end->h2d_bytes += heap->moved.h2d_bytes;
    end->d2h_bytes += heap->moved.d2h_bytes;
}

static void name_causes(const struct umt_move_totals *moved, struct umt_text *text)
{
    const uint64_t *bytes = moved->object_bytes.items, *previous = NULL;
    for (int place = 0; place < NAMED_OBJECTS; place++) {
        const uint64_t *most = NULL;
        umt_vec_each (each, &moved->object_bytes) {
            bool is_left =
                !previous || *each < *previous || (*each == *previous && each > previous);
            if (is_left && *each > (most ? *most : 0))
                most = each;
        }
        if (!most)
            return;
        umt_text_printf(text, "%s %s (%s)", place ? "," : "; most for",
                        moved->objects.names[most - bytes], umt_size_label(*most).text);
        previous = most;
    }
}

void totals_say_moves(const struct umt_heap *heap, uint64_t held_ns)
{
    const struct umt_move_totals *moved = &heap->moved;
    if (!moved->batches)
        return;
    struct umt_text text = {0};
    umt_text_printf(&text, "moved %s in and %s out", umt_size_label(moved->h2d_bytes).text,
                    umt_size_label(moved->d2h_bytes).text);
    if (moved->uncopied_bytes)
        umt_text_printf(&text, ", and %s with no copy", umt_size_label(moved->uncopied_bytes).text);
    umt_text_printf(&text, ", which held the program for %s in %llu batch%s",
                    umt_duration_label((double)held_ns * 1e-9).text,
                    (unsigned long long)moved->batches, moved->batches == 1 ? "" : "es");
    name_causes(moved, &text);
    say("%s", text.chars);
    umt_text_free(&text);
}
