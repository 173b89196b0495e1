/* Passes every number below COUNT through local memory, from one work-item to another. Each of the
 * 64 work-items writes the sum of those that it gets. */
KERNEL_OF(64) void sum_through_local(global uint *sums)
{
    local uint cells[COUNT];
    const uint id = get_local_id(0);
    for (uint i = id; i < COUNT; i += 64)
        cells[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint sum = 0;
    for (uint i = id; i < COUNT; i += 64)
        sum += cells[COUNT - 1 - i];
    sums[id] = sum;
}
