/* Guesses what a mistyped word was meant to be. */
#ifndef BASE_FORMAT_SUGGEST_H
#define BASE_FORMAT_SUGGEST_H

#include "base/text.h"

/* The candidate nearest to the word, in any letter case; NULL if none is near. */
const char *suggest_nearest(const char *word, const TextList *candidates);

#endif
