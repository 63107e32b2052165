/* reader.h: read a recording in order, in bounded memory. Needs no GPU and no driver.
 *
 * The file is untrusted: every length and id is checked before it is handed out. A file that is cut
 * or damaged after its header gives all that came before, and is then incomplete. */
#pragma once

#include "recording/events.h"
#include "support/error.h"

struct umt_reader;

struct umt_reader *umt_reader_open(const char *path, struct umt_error *err);
/* From now on launches come without their pages, which take most of the time to decode. */
void umt_reader_skip_pages(struct umt_reader *reader);
/* False at the end. What *event points to lasts until the next call. */
bool umt_reader_next(struct umt_reader *reader, struct umt_event *event);
/* At the end: NULL if the recording is complete, else why it is not, as a constant. */
const char *umt_reader_damage(const struct umt_reader *reader);
/* Accepts NULL. */
void umt_reader_close(struct umt_reader *reader);
