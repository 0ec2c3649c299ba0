/* Redshift's bulk path: compressed files in a bucket, which COPY reads. */
#ifndef DRIVERS_S3_LOADER_H
#define DRIVERS_S3_LOADER_H

#include "drivers/warehouse/warehouse.h"

extern const Loader s3_loader;

#endif
