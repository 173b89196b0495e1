/* What every kernel source may use, and the differences between compilers. */

/* Such functions take no restrict pointers: inlined, those leave markers that Oclgrind cannot run.
 */
#define INLINE static inline __attribute__((always_inline))

#ifdef QN_NVIDIA
/* A required size makes NVIDIA's compiler ignore the register limit that the host asks for. */
#define KERNEL_OF(items) kernel
#define UNROLL _Pragma("unroll")
#else
#define KERNEL_OF(items) kernel __attribute__((reqd_work_group_size(items, 1, 1)))
/* On a plain "unroll", Clang unrolls in part before inlining shows the count, and never in full. */
#define UNROLL _Pragma("clang loop unroll(full)")
#endif

/* A loop whose count is a constant after inlining, so that the arrays it indexes are registers. */
#define FOR_UNROLLED(i, from, to) UNROLL for (int i = (from); i < (to); i++)

/* The variable is worked out here. AMD's compiler may else put that off until its use, and keep all
 * that it is made from in registers meanwhile. */
#ifdef __AMDGCN__
#define SETTLE(variable) __asm volatile("" : "+v"(variable))
#else
#define SETTLE(variable)
#endif

/* Whether each run of so many work-items, in a group of `items`, can have a barrier of its own. A
 * compute unit has few of those that span warps. */
INLINE bool may_meet_apart(int count, int items)
{
#ifdef QN_NVIDIA
    return items % 32 == 0 &&
           (32 % count == 0 || (count % 32 == 0 && items % count == 0 && items >= 256 &&
                                count < items && items / count < 16));
#else
    (void)count, (void)items;
    return false;
#endif
}

/* That barrier, for local memory. */
INLINE void meet_apart(int count)
{
#ifdef QN_NVIDIA
    if (count <= 32)
        __asm volatile("bar.warp.sync 0xFFFFFFFF;" : : : "memory");
    else
        __asm volatile("bar.sync %0, %1;"
                       :
                       : "r"(1 + (uint)get_local_id(0) / count), "r"(count)
                       : "memory");
#else
    (void)count;
#endif
}

/* Asks for the 64 bytes there to be brought into the cache of the whole device. */
INLINE void fetch_later(global const void *address)
{
#ifdef QN_NVIDIA
    __asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
#else
    (void)address;
#endif
}

/* Asks for the address to be brought into the cache. */
INLINE void fetch_soon(global const void *address)
{
#ifdef QN_NVIDIA
    __asm volatile("prefetch.global.L1 [%0];" : : "l"(address));
#else
    (void)address;
#endif
}

/* A constant that the compiler does not know, as launches have one dimension. NVIDIA's otherwise
 * carries a constant term or a minus sign on into the products that follow, at a loss. */
INLINE uint hidden(uint constant_value)
{
#ifdef QN_NVIDIA
    return constant_value + (uint)get_group_id(1);
#else
    return constant_value;
#endif
}
