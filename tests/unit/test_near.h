// cmocka's own comparison rounds to float, which hides centimetres at 100 km.
#pragma once

#include <math.h>

#include "tests/unit/test.h"

#define assert_near(value, expected, tolerance)                                                    \
    do {                                                                                           \
        double actual_ = (value), wanted_ = (expected);                                            \
        if (!(fabs(actual_ - wanted_) <= (tolerance)))                                             \
            fail_msg("%s is %.9g, not %.9g", #value, actual_, wanted_);                            \
    } while (0)
