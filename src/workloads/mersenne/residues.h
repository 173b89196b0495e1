/* residues.h: residues modulo 2^p - 1 as GIMPS stores, shows and hashes them. */
#pragma once

#include "residue/modulus.h"

static inline size_t qn_residue_size(uint32_t p)
{
    return ((size_t)p + 7) / 8;
}

/* Reduces `x`, and returns it in qn_residue_size(p) bytes, little-endian. */
GBytes *qn_residue_bytes(mpz_t x, uint32_t p);
GBytes *qn_residue_of(unsigned small, uint32_t p);
void qn_residue_read(mpz_t x, const void *bytes, uint32_t p);

/* The low 64 bits as 16 hexadecimal digits. */
typedef struct {
    char text[17];
} QnRes64;

QnRes64 qn_res64(const mpz_t value);
QnRes64 qn_res64_of_bytes(GBytes *residue);

typedef struct {
    uint8_t bytes[32];
} QnDigest;

/* SHA3-256 of `before`, unless it is NULL, and then of the residue. */
QnDigest qn_residue_hash(const QnDigest *before, const void *bytes, uint32_t p);
