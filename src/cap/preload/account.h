/* account.h: the device memory that this process, and the others under its cap, have taken. Safe
 * from several threads. The first call is the handshake with the cap's holder. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What a card is to seem to have; all ones with no cap. */
uint64_t cap_card_bytes(void);
uint64_t cap_free_bytes(void);

/* False if there is no room, even after a moment's wait. */
bool cap_charge(uint64_t bytes);
void cap_refund(uint64_t bytes);
