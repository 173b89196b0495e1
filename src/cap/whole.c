#include "cap/whole.h"

struct QnWholeCards {
    const QnRuntime *rt;
    const GPtrArray *cards;
    GPtrArray *telemetries, *reservations;
};

QnWholeCards *qn_whole_cards_new(QnRuntime *rt, const GPtrArray *cards, const char *name,
                                 uint64_t ticket)
{
    QnWholeCards *whole = g_new(QnWholeCards, 1);
    *whole =
        (QnWholeCards){rt, cards, g_ptr_array_new_with_free_func((GDestroyNotify)qn_telemetry_free),
                       g_ptr_array_new_with_free_func((GDestroyNotify)qn_reservation_free)};
    for (guint i = 0; i < cards->len; i++) {
        QnTelemetry *telemetry = qn_telemetry_new(cards->pdata[i]);
        QnReservation *reservation = qn_reservation_new(rt, cards->pdata[i], telemetry, name);
        if (ticket)
            qn_reservation_set_ticket(reservation, ticket);
        g_ptr_array_add(whole->telemetries, telemetry);
        g_ptr_array_add(whole->reservations, reservation);
    }
    return whole;
}

void qn_whole_cards_free(QnWholeCards *whole)
{
    if (!whole)
        return;
    g_ptr_array_unref(whole->reservations);
    g_ptr_array_unref(whole->telemetries);
    g_free(whole);
}

QnAnswer qn_whole_cards_ask(QnWholeCards *whole)
{
    for (guint i = 0; i < whole->cards->len; i++) {
        const QnDeviceInfo *info = whole->cards->pdata[i];
        const QnAnswer answer = qn_reservation_ask_for_card(whole->reservations->pdata[i]);
        g_autofree char *reason = answer.reason;
        if (answer.state != QN_SHARE_READY)
            return (QnAnswer){answer.state, g_strdup_printf("waiting to have %s to itself: %s",
                                                            info->name, reason)};
    }
    return (QnAnswer){QN_SHARE_READY, NULL};
}

/* A quern that the program starts would wait for ever for the program's own claim. So such querns
 * share the cards among themselves, in ledgers that no other process needs meanwhile. */
char **qn_whole_cards_environment(const QnWholeCards *whole, char **environment)
{
    if (!whole->rt->ledger_dir)
        return environment;
    g_autofree char *folder = g_build_filename(whole->rt->ledger_dir, "quern-inner", NULL);
    return g_environ_setenv(environment, "QUERN_LEDGER_DIR", folder, TRUE);
}
