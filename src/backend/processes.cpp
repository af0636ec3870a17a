#include "backend/processes.hpp"

#include <array>
#include <cstdio>
#include <iomanip>
#include <numeric>
#include <rangeholder/errors.hpp>
#include <string_view>
#include <vector>

#include "backend/message.hpp"

namespace rangeholder::detail {
namespace {

/// The exception types that can be sent to other processes. Any other arrives as the last one.
template <class... Types>
struct ErrorTypes {
  static int index_of(const std::exception& error) {
    int index = 0;
    const bool ours = ((dynamic_cast<const Types*>(&error) != nullptr || (++index, false)) || ...);
    return ours ? index : foreign;
  }
  static std::exception_ptr make(int index, const char* text) {
    return std::array{std::make_exception_ptr(Types(text))...}.at(std::min(index, foreign - 1));
  }
  static constexpr int foreign = sizeof...(Types);
};
using OurErrors =
    ErrorTypes<InvalidArgument, NonFiniteInput, SingularMatrix, Unsupported, ProviderError, Error>;

/// An error, in a form that can be sent.
struct ErrorNote {
  ErrorNote() = default;
  ErrorNote(const std::exception_ptr& error, int rank) {
    const auto write = [&](const char* what) {
      std::snprintf(text.data(), text.size(), "%.960s (on process %d)", what, rank);
    };
    try {
      std::rethrow_exception(error);
    } catch (const std::exception& caught) {
      type = OurErrors::index_of(caught);
      write(caught.what());
    } catch (...) {
      write("rangeholder: a callback threw");
    }
  }

  int type = OurErrors::foreign;
  std::array<char, 1020> text{};
};

}  // namespace

std::exception_ptr Processes::exchange_state(std::size_t step, const std::exception_ptr& error) {
  const auto at = static_cast<double>(step);
  // The maxima give the lowest rank that failed, and the largest and smallest step.
  std::array<double, 3> state{error ? static_cast<double>(count_ - rank_) : 0, at, -at};
  take_largest(state.data(), state.size());
  if (state[0] == 0) {
    if (state[1] == -state[2]) return nullptr;
    return std::make_exception_ptr(InvalidArgument(message(
        "Distribution", "the processes are out of step: all must make the same calls, in order")));
  }
  const int first = count_ - static_cast<int>(state[0]);
  ErrorNote note = first == rank_ ? ErrorNote(error, rank_) : ErrorNote();
  send_to_all(first, &note, sizeof note);
  // An exception from the user's own code is rethrown unchanged on the process that threw it.
  if (first == rank_ && note.type == OurErrors::foreign) return error;
  return OurErrors::make(note.type, note.text.data());
}

void Processes::synchronize(std::size_t step) {
  if (const auto error = exchange_state(step, nullptr)) throw SharedFailure{error};
}

std::exception_ptr Processes::fail(const std::exception_ptr& error) {
  return exchange_state(0, error);
}

void Processes::pass(int to, int from, Index& number, void* data, std::size_t bytes) {
  synchronize(bytes);
  if (to != nobody) {
    send(to, &number, sizeof number);
    send(to, data, bytes);
  } else if (from != nobody) {
    receive(from, &number, sizeof number);
    receive(from, data, bytes);
  }
}

Axis Processes::shard(Index count) {
  std::vector<double> counts(count_);
  counts[rank_] = static_cast<double>(count);
  sum(counts.data(), counts.size());
  const auto before = [&](int rank) {
    return static_cast<Index>(std::accumulate(counts.begin(), counts.begin() + rank, 0.0));
  };
  return {before(count_), before(rank_), count};
}

void Processes::require_same(const char* call, std::initializer_list<Argument> arguments) {
  std::array<double, 64> ends{};  // Each value's maximum and negated minimum.
  std::size_t size = 0;
  for (const Argument& argument : arguments) {
    ends.at(size++) = argument.value;
    ends.at(size++) = -argument.value;
  }
  synchronize(size + (std::hash<std::string_view>()(call) >> 16));
  take_largest(ends.data(), size);
  size = 0;
  for (const Argument& argument : arguments) {
    const double largest = ends.at(size++);
    const double smallest = -ends.at(size++);
    if (smallest == largest) continue;
    throw SharedFailure{std::make_exception_ptr(InvalidArgument(
        message(call, std::setprecision(15), argument.name, " is ", smallest,
                " on one process and ", largest, " on another, but must be the same on all")))};
  }
}

}  // namespace rangeholder::detail
