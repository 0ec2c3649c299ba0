/* The part of fit.h that concerns dates, times and intervals. */
#ifndef MODEL_VALUE_FIT_TIME_H
#define MODEL_VALUE_FIT_TIME_H

#include "model/value/type.h"
#include "model/value/value.h"

const char *fit_time(Value value, Semantic holds, const Type *type);

/* Checks only the digits of the second. */
const char *fit_time_fraction(Value value, const Type *type);

#endif
