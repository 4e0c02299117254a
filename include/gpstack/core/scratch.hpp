// Aligned memory: buffers that own it, and a stack of temporaries that stops allocating once it is warm.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "gpstack/core/tape.hpp"
#include "gpstack/core/types.hpp"

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define GPSTACK_ADDRESS_SANITIZER
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(GPSTACK_ADDRESS_SANITIZER)
#include <sanitizer/asan_interface.h>
#endif

namespace gpstack {
namespace detail {

/// AddressSanitizer sees a scratch block as one allocation, so it is told which bytes are in use. The gap after each
/// array catches an overrun.
#ifdef ASAN_POISON_MEMORY_REGION
inline constexpr Index guard_bytes = 64;
inline void poison(const std::byte* first, Index bytes) { ASAN_POISON_MEMORY_REGION(first, to_size(bytes)); }
inline void unpoison(const std::byte* first, Index bytes) { ASAN_UNPOISON_MEMORY_REGION(first, to_size(bytes)); }
#else
inline constexpr Index guard_bytes = 0;
inline void poison(const std::byte*, Index) {}
inline void unpoison(const std::byte*, Index) {}
#endif

inline constexpr Index cache_line = 64;

struct AlignedDelete {
  void operator()(void* memory) const { ::operator delete(memory, std::align_val_t{cache_line}); }
};

template <class T>
using AlignedArray = std::unique_ptr<T, AlignedDelete>;

/// Huge pages spare a large array most of its page faults and address translations. The advice may be ignored.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t page = std::size_t{2} << 20U;
  if (std::align(page, page, memory, bytes) != nullptr) madvise(memory, bytes / page * page, MADV_HUGEPAGE);
#endif
}

/// Uninitialised.
template <class T>
AlignedArray<T> allocate(Index count) {
  void* const memory = ::operator new(to_size(count) * sizeof(T), std::align_val_t{cache_line});
  prefer_huge_pages(memory, to_size(count) * sizeof(T));
  return AlignedArray<T>(static_cast<T*>(memory));
}

/// The stride of a matrix with these rows, at which every column starts a cache line. It avoids larger multiples of
/// four lines, which would map the columns to the same few cache sets.
template <class T>
constexpr Index padded(Index rows) {
  constexpr Index lanes = cache_line / Index{sizeof(T)};
  if (rows == 1) return 1;
  const Index lines = divide_up(rows, lanes);
  return (lines % 4 == 0 && lines > 4 ? lines + 1 : lines) * lanes;
}

/// A matrix with aligned columns. Resizing leaves its contents undefined, and allocates only to grow.
template <Precision T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Index rows, Index cols) { resize(rows, cols); }

  View<T> resize(Index rows, Index cols) {
    const Index stride = padded<T>(rows);
    if (!memory_ || stride * cols > capacity_) {
      memory_ = allocate<T>(stride * cols);
      capacity_ = stride * cols;
    }
    view_ = {memory_.get(), rows, cols, stride};
    return view_;
  }
  View<T> view() { return view_; }
  View<const T> view() const { return view_; }

 private:
  AlignedArray<T> memory_;
  Index capacity_{};
  View<T> view_;
};

}  // namespace detail

/// One thread's temporaries. What is taken lasts until the innermost `Frame` ends. Repeating a sequence of calls
/// allocates nothing.
class Scratch {
 public:
  class Frame {
   public:
    explicit Frame(Scratch& scratch) : scratch_(scratch), block_(scratch.block_), used_(scratch.used_) {}
    Frame(const Frame&) = delete;
    Frame& operator=(const Frame&) = delete;
    ~Frame() { scratch_.release(block_, used_); }

   private:
    Scratch& scratch_;
    std::size_t block_;
    Index used_;
  };

  /// Uninitialised.
  template <Precision T>
  View<T> matrix(Index rows, Index cols) {
    const Index stride = detail::padded<T>(rows);
    return {static_cast<T*>(take(stride * cols * Index{sizeof(T)})), rows, cols, stride};
  }
  template <Precision T>
  View<T> zeros(Index rows, Index cols) {
    const View<T> result = matrix<T>(rows, cols);
    std::fill_n(result.data, result.stride * cols, T{0});
    return result;
  }
  /// Value-initialised.
  template <class T>
    requires std::is_trivially_destructible_v<T>
  std::span<T> array(Index count) {
    T* const first = static_cast<T*>(take(count * Index{sizeof(T)}));  // NOLINT(bugprone-sizeof-expression)
    std::uninitialized_value_construct_n(first, count);
    return {first, detail::to_size(count)};
  }

  detail::Tape& tape() { return tape_; }

 private:
  struct Block {
    detail::AlignedArray<std::byte> memory;
    Index size{};
  };

  // Blocks are only appended, so what fitted once fits again.
  void* take(Index wanted) {
    assert(wanted >= 0);
    const Index bytes = detail::divide_up(wanted, detail::cache_line) * detail::cache_line + detail::guard_bytes;
    for (; block_ < blocks_.size() && used_ + bytes > blocks_[block_].size; ++block_) used_ = 0;
    if (block_ == blocks_.size()) {
      const Index size = std::max(bytes, Index{1} << (16 + std::min<std::size_t>(2 * blocks_.size(), 6)));
      blocks_.push_back({detail::allocate<std::byte>(size), size});
      detail::poison(blocks_.back().memory.get(), size);
    }
    std::byte* const first = blocks_[block_].memory.get() + used_;
    used_ += bytes;
    detail::unpoison(first, wanted);
    return first;
  }

  void release(std::size_t block, Index used) {
    assert((block < block_ || (block == block_ && used <= used_)) && "frames end in the reverse of their order");
    for (std::size_t b = block; detail::guard_bytes > 0 && b <= block_ && b < blocks_.size(); ++b) {
      const Index first = b == block ? used : 0;
      detail::poison(blocks_[b].memory.get() + first, (b == block_ ? used_ : blocks_[b].size) - first);
    }
    block_ = block;
    used_ = used;
  }

  std::vector<Block> blocks_;
  std::size_t block_{};
  Index used_{};
  detail::Tape tape_;
};

}  // namespace gpstack
