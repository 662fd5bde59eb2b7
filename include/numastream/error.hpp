#pragma once

#include <stdexcept>

namespace numastream {

/// The base of every error that the library throws. Exceptions from callbacks pass through unchanged.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What a terminal throws when the token given to `stop_on` has been stopped.
class cancelled : public error {
 public:
  cancelled() : error("the run was cancelled") {}
};

/// What `channel::push` throws after `close` or `fail`, and when the channel's pipeline has failed or was stopped.
/// The terminal throws it if a producer failed without giving a cause.
class channel_closed : public error {
 public:
  using error::error;
};

}  // namespace numastream
