/* fuzz_readers.h: the readers that libFuzzer feeds. Each runs in an empty folder of its own, on the
 * machine of fuzz_sandbox.h. fuzz_seeds.sh has a seed for each form that their inputs take. */
#pragma once

#include <glib.h>

/* fuzz_commands.c */
void fuzz_lines(GBytes *input);
void fuzz_commands(GBytes *input);
void fuzz_settings(GBytes *input);

/* fuzz_primes.c */
void fuzz_gimps(GBytes *input);
void fuzz_genefer(GBytes *input);

/* fuzz_stored.c */
void fuzz_sealed_files(GBytes *input);
void fuzz_journals(GBytes *input);

/* fuzz_phases.c */
void fuzz_states(GBytes *input);
/* The same inputs, on the real CPU device. */
void fuzz_prime_resumes(GBytes *input);
void fuzz_search_resumes(GBytes *input);

/* fuzz_part_workers.c */
void fuzz_messages(GBytes *input);

/* fuzz_queue.c */
void fuzz_status(GBytes *input);

/* fuzz_workers.c */
void fuzz_supervisor(GBytes *input);
void fuzz_orders(GBytes *input);

/* fuzz_machine.c */
void fuzz_machine(GBytes *input);

/* fuzz_drivers.c */
void fuzz_drivers(GBytes *input);

/* fuzz_cards.c */
void fuzz_cards(GBytes *input);

/* fuzz_tables.c */
void fuzz_tables(GBytes *input);
void fuzz_fits(GBytes *input);
void fuzz_npy(GBytes *input);
void fuzz_expressions(GBytes *input);

/* fuzz_radio.c */
void fuzz_radio(GBytes *input);
void fuzz_psrfits(GBytes *input);

/* fuzz_scans.c */
void fuzz_par(GBytes *input);
void fuzz_spk(GBytes *input);
void fuzz_sfts(GBytes *input);

/* fuzz_boinc.c */
void fuzz_app_config(GBytes *input);
void fuzz_boinc(GBytes *input);
void fuzz_slot(GBytes *input);

/* fuzz_doctor.c */
void fuzz_units(GBytes *input);
void fuzz_doctor(GBytes *input);
