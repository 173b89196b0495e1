#include "cap/uncapped.h"

struct QnUncapped {
    const QnRuntime *rt;
    const GPtrArray *cards;
    gboolean takes_cards;
    GPtrArray *telemetries, *reservations;
};

QnUncapped *qn_uncapped_new(QnRuntime *rt, const GPtrArray *cards, const char *name,
                            uint64_t ticket, gboolean takes_cards)
{
    QnUncapped *uncapped = g_new(QnUncapped, 1);
    *uncapped = (QnUncapped){rt, cards, takes_cards,
                             g_ptr_array_new_with_free_func((GDestroyNotify)qn_telemetry_free),
                             g_ptr_array_new_with_free_func((GDestroyNotify)qn_reservation_free)};
    for (guint i = 0; i < cards->len; i++) {
        QnTelemetry *telemetry = qn_telemetry_new(cards->pdata[i]);
        QnReservation *reservation = qn_reservation_new(rt, cards->pdata[i], telemetry, name);
        if (ticket)
            qn_reservation_set_ticket(reservation, ticket);
        g_ptr_array_add(uncapped->telemetries, telemetry);
        g_ptr_array_add(uncapped->reservations, reservation);
    }
    return uncapped;
}

void qn_uncapped_free(QnUncapped *uncapped)
{
    if (!uncapped)
        return;
    g_ptr_array_unref(uncapped->reservations);
    g_ptr_array_unref(uncapped->telemetries);
    g_free(uncapped);
}

QnAnswer qn_uncapped_ask(QnUncapped *uncapped)
{
    for (guint i = 0; i < uncapped->cards->len; i++) {
        const QnDeviceInfo *info = uncapped->cards->pdata[i];
        QnReservation *reservation = uncapped->reservations->pdata[i];
        const QnAnswer answer = uncapped->takes_cards ? qn_reservation_ask_for_card(reservation)
                                                      : qn_reservation_ask_to_join(reservation);
        g_autofree char *reason = answer.reason;
        if (answer.state != QN_SHARE_READY)
            return (QnAnswer){answer.state, g_strdup_printf(uncapped->takes_cards
                                                                ? "waiting to have %s to itself: %s"
                                                                : "waiting for room on %s: %s",
                                                            info->name, reason)};
    }
    return (QnAnswer){QN_SHARE_READY, NULL};
}

/* A quern that the program starts would wait for ever for the program's claim to the whole card. So
 * such querns share the cards among themselves, in ledgers that no other process needs meanwhile.
 */
char **qn_uncapped_environment(const QnUncapped *uncapped, char **environment)
{
    if (!uncapped->takes_cards || !uncapped->rt->ledger_dir)
        return environment;
    g_autofree char *folder = g_build_filename(uncapped->rt->ledger_dir, "quern-inner", NULL);
    return g_environ_setenv(environment, "QUERN_LEDGER_DIR", folder, TRUE);
}
