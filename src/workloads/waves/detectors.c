#include "workloads/waves/detectors.h"

/* In the Earth's frame, with the values that LALSuite uses. */
static const struct {
    const char *name;
    double vertex_m[3], arms[2][3];
} DETECTORS[QN_DETECTORS] = {
    {"G1",
     {3856309.94926, 666598.956317, 5019641.41725},
     {{-0.44530676, 0.86651354, 0.22551311}, {-0.62605759, -0.55218606, 0.55058374}}},
    {"H1",
     {-2161414.92636, -3834695.17889, 4600350.22664},
     {{-0.22389266154, 0.79983062746, 0.55690487831},
      {-0.91397818574, 0.02609403989, -0.40492342125}}},
    {"H2",
     {-2161414.92636, -3834695.17889, 4600350.22664},
     {{-0.22389266154, 0.79983062746, 0.55690487831},
      {-0.91397818574, 0.02609403989, -0.40492342125}}},
    {"K1",
     {-3777336.024, 3484898.411, 3765313.697},
     {{-0.37590399, -0.83615834, 0.39941885}, {0.71643788, 0.01114077, 0.69756193}}},
    {"L1",
     {-74276.0447238, -5496283.71971, 3224257.01744},
     {{-0.95457412153, -0.14158077340, -0.26218911324},
      {0.29774156894, -0.48791033647, -0.82054461286}}},
    {"V1",
     {4546374.099, 842989.697626, 4378576.96241},
     {{-0.70045821479, 0.20848948619, 0.68256166277},
      {-0.05379255368, -0.96908180549, 0.24080451708}}},
};

static const double HALF_STEP_S = 16; /* Half the time over which the rate is measured. */

int qn_detector_named(const char *name)
{
    int detector = QN_DETECTORS - 1;
    while (detector >= 0 && !g_str_equal(name, DETECTORS[detector].name))
        detector--;
    return detector;
}

const char *qn_detector_name(int detector)
{
    return DETECTORS[detector].name;
}

QnView qn_detector_view(int detector, double gps_s, double ra, double dec)
{
    const QnFrame frame = qn_frame_at(ra, dec);
    double delays_s[2];
    QnView view = {0};
    for (int side = 0; side < 2; side++) {
        const QnObserver observer = qn_observer_on_earth(gps_s + (2 * side - 1) * HALF_STEP_S,
                                                         DETECTORS[detector].vertex_m);
        delays_s[side] = qn_barycentre_delay(&observer, frame.out);
        for (int i = 0; i < 3; i++) {
            view.place[i] += observer.place[i] / 2;
            view.velocity[i] += (2 * side - 1) * observer.place[i] / (2 * HALF_STEP_S);
        }
    }
    view.delay_s = (delays_s[0] + delays_s[1]) / 2;
    view.rate = 1 + (delays_s[1] - delays_s[0]) / (2 * HALF_STEP_S);
    /* As in LALSuite, the arms turn by sidereal time alone. */
    const QnFrame turned = qn_frame_at(ra - qn_sidereal_angle(gps_s), dec);
    for (int arm = 0; arm < 2; arm++) {
        const double x = qn_dot(DETECTORS[detector].arms[arm], turned.east);
        const double y = -qn_dot(DETECTORS[detector].arms[arm], turned.north);
        view.a += (arm ? -1 : 1) * (x * x - y * y) / 2;
        view.b += (arm ? -1 : 1) * x * y;
    }
    return view;
}
