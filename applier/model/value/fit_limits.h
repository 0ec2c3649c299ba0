/* The part of fit_value that goes by a type's limits. */
#ifndef MODEL_VALUE_FIT_LIMITS_H
#define MODEL_VALUE_FIT_LIMITS_H

#include "model/value/type.h"
#include "model/value/value.h"

/* For a value that is of the type's kind. */
const char *fit_limits(Value value, const Type *type);

#endif
