// Prints the processor's limit: GFLOP/s in double, on all threads, of multiply-adds that never leave the registers.
// A register holds twice as many floats, so the limit in float is twice this.
//
// It needs -march=native and -ffp-contract=fast. On AArch64 it uses NEON, as gpstack does, and not SVE.
#include <omp.h>

#include <algorithm>
#include <cstdio>

namespace {

// There must be as many independent chains as pipes times latency, which is up to 10 on x86 and 16 on AArch64, and few
// enough to stay in the registers.
#if defined(__aarch64__)
constexpr int lanes = 2;
constexpr int chains = 24;
#elif defined(__AVX512F__)
constexpr int lanes = 8;
constexpr int chains = 24;
#elif defined(__AVX__)
constexpr int lanes = 4;
constexpr int chains = 12;
#else
constexpr int lanes = 2;
constexpr int chains = 12;
#endif
constexpr int repeats = 200'000'000 / chains;

using Pack = double __attribute__((vector_size(8 * lanes)));

/// Makes the compiler hold the value in a register, and forget what it knows of it.
inline void pin(Pack& value) {
#if defined(__aarch64__)
  asm volatile("" : "+w"(value));
#else
  asm volatile("" : "+v"(value));
#endif
}

void multiply_and_add() {
  // The sums stay near 1 and their bits keep changing, since a processor may clock higher on zeros.
  Pack rate = Pack{} + 1e-9;
  pin(rate);
  Pack sums[chains];
#pragma GCC unroll 24
  for (Pack& sum : sums) sum = Pack{} + 1.0;
  for (int i = 0; i < repeats; ++i) {
#pragma GCC unroll 24
    for (Pack& sum : sums) {
      Pack next = sum + rate * sum;
      pin(next);
      sum = next;
    }
  }
}

}  // namespace

int main() {
  double best = 0;
  for (int run = 0; run < 25; ++run) {
    int threads = 0;
    const double start = omp_get_wtime();
#pragma omp parallel reduction(+ : threads)
    {
      multiply_and_add();
      ++threads;
    }
    best = std::max(best, 2e-9 * lanes * chains * repeats * threads / (omp_get_wtime() - start));
  }
  std::printf("%.1f\n", best);
}
