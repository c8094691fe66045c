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
 * A thread takes several elements where they fit, to share the cost of each instruction. */
constexpr unsigned INTERPRETER_THREADS = 128, MOST_PER_THREAD = 8, SHARED_BYTES = 32 * 1024;
static_assert(MAX_REGISTERS * INTERPRETER_THREADS * REGISTER_BYTES <= SHARED_BYTES);

/* Each warp takes `room` elements. */
__global__ void __launch_bounds__(INTERPRETER_THREADS, 7)
    interpreter_kernel(const __grid_constant__ program_args args, uint32_t count, uint32_t room,
                       totals *result)
{
    extern __shared__ uint64_t registers[];
    const uint32_t first = uint32_t(grid_thread() / WARP) * room;
    if (first >= count)
        return;
    char *own = reinterpret_cast<char *>(registers) +
                threadIdx.x / WARP * room * args.registers * REGISTER_BYTES;
    block mine = {&args, result, own, room, first, min(room, count - first), 0};
    run_program(&mine);
}

} // namespace

cudaError_t launch_program(const launch *on, const kernel_args *args)
{
    const program_args *program = args->program;
    if (program->native == OP_LOAD) {
        const unsigned bytes = program->registers * REGISTER_BYTES;
        const unsigned per_thread =
            min(MOST_PER_THREAD, SHARED_BYTES / INTERPRETER_THREADS / bytes);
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
