/* par.h: a search's candidate as a par file. */
#pragma once

#include "workloads/gamma/model.h"

/* The file has the parameters that a search varies, and keeps the model's zero of phase. */
GBytes *qn_par_write(const QnModel *model, const QnPhotons *photons);
