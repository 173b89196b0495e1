/* encodings.h: the bytes that name a job of `quern gamma`, and the bytes of its stored
 * candidates. */
#pragma once

#include "base/encoding.h"

extern const QnEncoding qn_photon_encoding, qn_model_encoding, qn_gamma_box_encoding,
    qn_pulsar_encoding;
