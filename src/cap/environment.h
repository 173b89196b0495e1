/* environment.h: the variables by which GPU programs are told their cards. */
#pragma once

#include "device/info.h"

/* The environment in which a program sees only these QnDeviceInfo of `all`. Takes `environment`. */
char **qn_environment_for_cards(char **environment, const GPtrArray *cards, const GPtrArray *all);
