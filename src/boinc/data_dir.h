/* data_dir.h: a BOINC data folder, of this computer or copied from another. */
#pragma once

#include "boinc/client.h"

/* Fills a new client. Fails with QN_ERROR_MISSING or QN_ERROR_INPUT. */
gboolean qn_data_dir_read(QnClient *client, const char *dir, GError **error);
