#include "backend/queue.hpp"

#include <algorithm>
#include <cstring>
#include <rangeholder/errors.hpp>
#include <utility>

#include "backend/message.hpp"

namespace rangeholder::detail {
namespace {

// It holds the norms of 8192 rows. For more, a wait of their own is small beside the copy.
constexpr std::size_t mailbox_bytes = std::size_t{1} << 16;
constexpr const char* numbers_for_the_host = "a number for the host";

}  // namespace

void Queue::fence(const char* what) {
  wait(what);
  mailbox_used_ = 0;
  int status = 0;
  const char* routine = nullptr;
  for (const Parcel& parcel : parcels_) {
    const char* const from = static_cast<const char*>(mailbox_.get()) + parcel.offset;
    if (parcel.to != nullptr) {
      std::memcpy(parcel.to, from, parcel.bytes);
    } else if (status == 0) {
      std::memcpy(&status, from, sizeof status);
      routine = parcel.routine;
    }
  }
  parcels_.clear();
  if (status != 0) throw ProviderError(message("provider", routine, " returned info = ", status));
}

void Queue::download(const void* from, void* to, std::size_t bytes) {
  if (bytes > 0) Download(*this, from, to, bytes).finish();
}

void Queue::expect_success(const char* routine, const int* status) {
  send(status, nullptr, sizeof(int), routine);
}

void Queue::send(const void* from, void* to, std::size_t bytes, const char* routine) {
  if (!mailbox_) mailbox_ = allocate("rangeholder::mailbox", mailbox_bytes, Memory::pinned);
  if (mailbox_used_ + bytes > mailbox_bytes) fence(numbers_for_the_host);
  copy(Direction::to_host, from, static_cast<char*>(mailbox_.get()) + mailbox_used_, bytes);
  parcels_.push_back({to, routine, std::exchange(mailbox_used_, mailbox_used_ + bytes), bytes});
}

std::vector<Queue::Parcel>::iterator Queue::parcel_for(const void* to) {
  return std::find_if(parcels_.begin(), parcels_.end(),
                      [to](const Parcel& parcel) { return parcel.to == to; });
}

Download::Download(Queue& queue, const void* from, void* to, std::size_t bytes)
    : queue_(queue), to_(to) {
  if (!queue.on_host() && bytes <= mailbox_bytes) {
    queue.send(from, to, bytes, nullptr);
    return;
  }
  queue.copy(Direction::to_host, from, to, bytes);
  queue.fence(numbers_for_the_host);
}

Download::~Download() {
  auto& parcels = queue_.parcels_;
  if (const auto own = queue_.parcel_for(to_); own != parcels.end()) parcels.erase(own);
}

void Download::finish() {
  if (queue_.parcel_for(to_) != queue_.parcels_.end()) queue_.fence(numbers_for_the_host);
}

}  // namespace rangeholder::detail
