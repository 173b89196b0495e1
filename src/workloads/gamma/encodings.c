#include "workloads/gamma/encodings.h"

#include "workloads/gamma/follow.h"

const QnEncoding qn_photon_encoding =
    QN_ENCODING(QnPhoton, QN_MEMBER(QnPhoton, time_s, 8), QN_MEMBER(QnPhoton, weight, 8),
                QN_MEMBER(QnPhoton, row, 8), QN_MEMBER(QnPhoton, observer.place, 24));

/* `DOUBLES(member, count)` lists `count` doubles of a model. */
#define MODEL_MEMBERS(DOUBLES)                                                                     \
    DOUBLES(of[QN_FREQ], 1), DOUBLES(of[QN_F1DOT], 1), DOUBLES(of[QN_RA], 1),                      \
        DOUBLES(of[QN_DEC], 1), DOUBLES(of[QN_A1], 1), DOUBLES(of[QN_TASC], 1),                    \
        DOUBLES(of[QN_ORBIT_HZ], 1), DOUBLES(phase, 1), DOUBLES(higher, 10), DOUBLES(motion, 2),   \
        DOUBLES(position_s, 1), DOUBLES(eps1, 1), DOUBLES(eps2, 1)
#define OF_MODEL(member, count) QN_MEMBER(QnModel, member, (count) * sizeof(double))
#define OF_PULSAR(member, count) QN_MEMBER(QnPulsar, model.member, (count) * sizeof(double))

const QnEncoding qn_model_encoding = QN_ENCODING(QnModel, MODEL_MEMBERS(OF_MODEL));

const QnEncoding qn_pulsar_encoding =
    QN_ENCODING(QnPulsar, QN_MEMBER(QnPulsar, h, 8), MODEL_MEMBERS(OF_PULSAR),
                QN_MEMBER(QnPulsar, s, 8), QN_MEMBER(QnPulsar, harmonic, 8));

const QnEncoding qn_gamma_box_encoding =
    QN_ENCODING(QnGammaBox, QN_RANGE_MEMBERS(QnGammaBox, freq), QN_RANGE_MEMBERS(QnGammaBox, f1dot),
                QN_MEMBER(QnGammaBox, centre.ra, 8), QN_MEMBER(QnGammaBox, centre.dec, 8),
                QN_MEMBER(QnGammaBox, radius, 8), QN_RANGE_MEMBERS(QnGammaBox, a1),
                QN_RANGE_MEMBERS(QnGammaBox, pb_days), QN_RANGE_MEMBERS(QnGammaBox, tasc_mjd),
                QN_MEMBER(QnGammaBox, window_s, 8), QN_MEMBER(QnGammaBox, mismatch, 8));
