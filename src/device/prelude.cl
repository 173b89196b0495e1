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

/* So many work-items in a row have a barrier of their own, which costs next to nothing. */
#ifdef QN_NVIDIA
#define WARP_ITEMS 32
#define WARP_BARRIER() __asm volatile("bar.warp.sync 0xFFFFFFFF;" : : : "memory")
#else
#define WARP_ITEMS 1
#define WARP_BARRIER()
#endif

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
