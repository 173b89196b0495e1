/* ledger.h: the file in which all quern processes of a host state their claims on one card. See
 * docs/formats.md.
 *
 * A claim counts for as long as its maker holds the lock on its place, so a dead process has none.
 * There is no lock on the whole, which a stopped process could keep: a maker writes its claim and
 * then reads the others, so of two that race, at least one sees both. Anyone may write to the file,
 * so nothing in it is trusted.
 *
 * The file may be deleted at any time. So a maker also locks a byte of the folder, its mark, which
 * tells others that there are claims in a file that they cannot see. */
#pragma once

#include "device/sharing/shares.h"

typedef struct QnLedger QnLedger;

/* A handle for at most one claim, which ends when it is freed. Touches no file yet. */
QnLedger *qn_ledger_new(const char *folder, const char *card_id);
void qn_ledger_free(QnLedger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnLedger, qn_ledger_free)

const char *qn_ledger_path(const QnLedger *ledger);

/* Makes or renews the claim, and sets its place. It mends a file that was damaged or replaced. A
 * claim that waits lapses unless it is renewed every few seconds. Fails with QN_ERROR_WRITE. */
gboolean qn_ledger_write(QnLedger *ledger, QnClaim *claim, GError **error);

/* The live QnClaim of other handles. *unreadable counts the claims that cannot be read just now. */
GArray *qn_ledger_read(QnLedger *ledger, unsigned *unreadable);

/* Takes or gives back the card for exclusive timing. FALSE if another handle has it. */
gboolean qn_ledger_set_exclusive(QnLedger *ledger, gboolean take);
gboolean qn_ledger_is_exclusive(const QnLedger *ledger); /* Whether another handle has it. */
