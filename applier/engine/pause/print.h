/* A pause in words. It ends with what to type, which is what stays on the screen. */
#ifndef ENGINE_PAUSE_PRINT_H
#define ENGINE_PAUSE_PRINT_H

#include "base/document.h"

/* The report is one that pause_report_add has filled. */
char *pause_print(const void *ctx, const json_t *report);

#endif
