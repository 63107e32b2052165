/* python_calls.h: run pool_names.py in the program's interpreter, with no file or variable that the
 * program could see. The main thread does it between two of its instructions, as it handles a
 * signal, so whoever asks needs no GIL and may hold any lock. */
#pragma once

enum python_call { PYTHON_FOLLOW_CUPY, PYTHON_FIND_MODULES, PYTHON_AFTER_BACKWARD, PYTHON_CALLS };

/* Takes it over. Until then, asking does nothing. */
void python_calls_set_source(char *source);
void python_calls_ask(enum python_call call);
/* For calls that came at a bad time. */
void python_calls_ask_again(void);
