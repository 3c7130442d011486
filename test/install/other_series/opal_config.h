/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes a plugin believe that it was built for a series that does not exist. */
#include_next "opal_config.h"

#undef OPAL_MINOR_VERSION
#define OPAL_MINOR_VERSION 99
