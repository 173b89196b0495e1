/* Loads of what is used only once, such as a kept transform. With STREAMS, which needs an NVIDIA
 * card from Ampere on, they leave the caches to the tables and to the points of the next pass. */

#if STREAMS
INLINE ulong evicted_first(void)
{
    ulong policy;
    __asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
    return policy;
}
#endif

INLINE ulong2 load_16_once(global const void *address)
{
#if STREAMS
    ulong low, high;
    __asm("ld.global.L1::no_allocate.L2::cache_hint.v2.b64 {%0, %1}, [%2], %3;"
          : "=l"(low), "=l"(high)
          : "l"(address), "l"(evicted_first()));
    return (ulong2)(low, high);
#else
    return *(global const ulong2 *)address;
#endif
}

INLINE uint2 load_8_once(global const uint2 *address)
{
#if STREAMS
    uint low, high;
    __asm("ld.global.L1::no_allocate.L2::cache_hint.v2.b32 {%0, %1}, [%2], %3;"
          : "=r"(low), "=r"(high)
          : "l"(address), "l"(evicted_first()));
    return (uint2)(low, high);
#else
    return *address;
#endif
}
