/* capped.h: how `quern cap` tells a program its limit. It includes nothing, so that the preloaded
 * library may use it too. */
#pragma once

#define QN_CAP_BYTES "QUERN_CAP_BYTES" /* The variable with each card's size, in decimal. */
