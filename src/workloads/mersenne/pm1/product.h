/* product.h: the product of stage 2 on the device, over the pairs of a pairing (pairing.h).
 *
 * A batch of babies x^(j^2) is kept transformed, and the giant x^((bD)^2) walks over the blocks. So
 * the batch's size changes the order of the pairs, and never their product. Each baby and each
 * last giant also goes into an audit, which must come to a known power of x. */
#pragma once

#include "residue/ring.h"
#include "workloads/mersenne/pm1/pairing.h"

enum {
    QN_PRODUCT_OWN_SLOTS = 4, /* The slots that are needed beside the babies'. */
};

typedef struct QnPairProduct QnPairProduct;

/* Borrows `ring`, which has three registers and slots for `batch` babies, and `pairing`. It goes on
 * from `product`, which covers `blocks_done` blocks of each baby, and updates those counts. */
QnPairProduct *qn_product_new(QnRing *ring, const QnPairing *pairing, uint32_t batch,
                              uint32_t *blocks_done, const mpz_t x, const mpz_t product,
                              GError **error);
void qn_product_free(QnPairProduct *self);

/* At least `pairs` pairs must be left. */
gboolean qn_product_advance(QnPairProduct *self, uint64_t pairs, GError **error);

/* Reads the product. *sound tells whether the audit and the transfer were right. The ring's health
 * covers the multiplications themselves. */
gboolean qn_product_read(QnPairProduct *self, mpz_t value, gboolean *sound, GError **error);

/* Spoils the product, a baby or the giant, according to `choice`. */
gboolean qn_product_damage(QnPairProduct *self, uint64_t choice, GError **error);
