/* Programs: the interpreter, and a kernel for one operation on two arrays of floats. */
#include "kernels/device.cuh"

/* Inlined, so that the compiler sees that the registers are in shared memory. */
#define STEP static __device__ __forceinline__
#include "kernels/common/interpreter.h"

namespace
{

constexpr int THREADS = 256;

/* One packet per thread; the threads after the last whole packet take one element each. */
template <class Real>
__global__ void __launch_bounds__(THREADS)
    native_kernel(native_op op, const Real *a, const Real *b, size_t count, Real *out)
{
    constexpr int SIZE = Packet<Real>::SIZE;
    size_t packets = count / SIZE, index = grid_thread();
    if (index < packets) {
        Packet<Real> x = load_packet(a, index), y = load_packet(b, index);
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            x.item[i] = canonical(NATIVE_APPLY(op, x.item[i], y.item[i]));
        store_packet(x, out, index);
    } else if (size_t i = packets * SIZE + (index - packets); i < count) {
        out[i] = canonical(NATIVE_APPLY(op, a[i], b[i]));
    }
}

template <class Real>
void start_native(const launch *on, const program_args *args, size_t count)
{
    constexpr int SIZE = Packet<Real>::SIZE;
    native_kernel<<<blocks_for(count / SIZE + count % SIZE, THREADS), THREADS, 0, on->stream>>>(
        args->native, static_cast<const Real *>(args->loaded[0].data),
        static_cast<const Real *>(args->loaded[1].data), count,
        static_cast<Real *>(args->stored[STORE_FIRST]));
}

/* The registers are in shared memory, of which every card gives a block 48 KiB without being asked.
 * A thread takes as many elements as fit, to share the cost of each instruction. */
constexpr unsigned INTERPRETER_THREADS = 128, MOST_PER_THREAD = 16, SHARED_BYTES = 36 * 1024;
static_assert(MAX_REGISTERS * INTERPRETER_THREADS * MAX_REGISTER_BYTES <= SHARED_BYTES);

/* Has the second-level cache fetch all of a block's inputs at once. The program would ask for them
 * one after another. */
__device__ __forceinline__ void prefetch_inputs(const block &mine)
{
    constexpr unsigned LINE_BYTES = 128;
    for (int i = 0; i < mine.args->arrays; i++) {
        const program_array &array = mine.args->loaded[i];
        if (!array_is_contiguous(&array))
            continue;
        const size_t size = dtype_size(mine.args->program->loaded[i].type);
        const char *start = static_cast<const char *>(array.data) + mine.first * size;
#pragma unroll 1
        for (unsigned at = threadIdx.x % WARP * LINE_BYTES; at < mine.count * size;
             at += WARP * LINE_BYTES)
            asm volatile("prefetch.global.L2 [%0];" : : "l"(start + at));
    }
}

/* Each warp takes `room` elements. */
__global__ void __launch_bounds__(INTERPRETER_THREADS, 6)
    interpreter_kernel(const __grid_constant__ program_args args, uint32_t count, uint32_t room,
                       totals *result)
{
    extern __shared__ uint4 registers[];
    const uint32_t first = uint32_t(grid_thread() / WARP) * room;
    if (first >= count)
        return;
    char *own = reinterpret_cast<char *>(registers) +
                threadIdx.x / WARP * room * args.registers * register_bytes(args.value_bytes);
    block mine = {&args, result, own, room, first, min(room, count - first), 0};
    prefetch_inputs(mine);
    run_program(&mine);
}

} // namespace

cudaError_t launch_program(const launch *on, const kernel_args *args)
{
    const program_args *program = args->program;
    if (program->native == OP_LOAD) {
        const unsigned bytes = program->registers * register_bytes(program->value_bytes);
        const unsigned fitting = min(MOST_PER_THREAD, SHARED_BYTES / INTERPRETER_THREADS / bytes);
        const unsigned per_thread = fitting < 4 ? fitting : fitting / 4 * 4; /* whole packets */
        const unsigned per_block = per_thread * INTERPRETER_THREADS;
        interpreter_kernel<<<blocks_for(args->count, per_block), INTERPRETER_THREADS,
                             per_block * bytes, on->stream>>>(*program, uint32_t(args->count),
                                                              per_thread * WARP, args->totals);
    } else if (args->task->input[0].type == DTYPE_FLOAT64) {
        start_native<double>(on, program, args->count);
    } else {
        start_native<float>(on, program, args->count);
    }
    return cudaGetLastError();
}
