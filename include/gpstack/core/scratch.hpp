// Aligned memory: buffers that own it, and a stack of temporaries that stops allocating once it is warm.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <vector>

#include "gpstack/core/tape.hpp"
#include "gpstack/core/types.hpp"

namespace gpstack {
namespace detail {

inline constexpr Index cache_line = 64;

struct AlignedDelete {
  void operator()(void* memory) const { ::operator delete(memory, std::align_val_t{cache_line}); }
};

template <class T>
using AlignedArray = std::unique_ptr<T, AlignedDelete>;

/// Uninitialised.
template <class T>
AlignedArray<T> allocate(Index count) {
  return AlignedArray<T>(static_cast<T*>(::operator new(unsign(count) * sizeof(T), std::align_val_t{cache_line})));
}

/// Every column starts a cache line. A stride of whole pages would map all columns to the same cache sets.
template <class T>
constexpr Index padded(Index rows) {
  constexpr Index lanes = cache_line / Index{sizeof(T)};
  if (rows == 1) return 1;
  const Index lines = divide_up(rows, lanes);
  return (lines % 16 == 0 ? lines + 1 : lines) * lanes;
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
    ~Frame() {
      scratch_.block_ = block_;
      scratch_.used_ = used_;
    }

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
    T* const first = static_cast<T*>(take(count * Index{sizeof(T)}));
    std::uninitialized_value_construct_n(first, count);
    return {first, detail::unsign(count)};
  }

  detail::Tape& tape() { return tape_; }

 private:
  struct Block {
    detail::AlignedArray<std::byte> memory;
    Index size{};
  };

  // Blocks are only appended, so what fitted once fits again.
  void* take(Index bytes) {
    bytes = detail::divide_up(bytes, detail::cache_line) * detail::cache_line;
    for (; block_ < blocks_.size() && used_ + bytes > blocks_[block_].size; ++block_) used_ = 0;
    if (block_ == blocks_.size()) {
      const Index size = std::max(bytes, Index{1} << (16 + std::min<std::size_t>(2 * blocks_.size(), 6)));
      blocks_.push_back({detail::allocate<std::byte>(size), size});
    }
    used_ += bytes;
    return blocks_[block_].memory.get() + (used_ - bytes);
  }

  std::vector<Block> blocks_;
  std::size_t block_{};
  Index used_{};
  detail::Tape tape_;
};

}  // namespace gpstack
