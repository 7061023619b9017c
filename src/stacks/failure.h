// What a snapshot tells of why its process fails, beyond the stack.
#pragma once

#include "record/failure.h"
#include "stacks/model.h"

namespace sonde::stacks {

struct Exception : record::Exception {
  std::string type;
  std::string message;
  Thread traceback;  // No frames for C++.
};

struct LastWords : record::LastWords {
  std::string text;
};

struct Circumstances : record::Circumstances {
  std::string openmp_stack_size;
  std::string cpu_model;
  std::string cpu_features;
  std::string unwritten_file;
};

struct Failure {
  record::Reason reason = {};
  int32_t status = 0;
  std::vector<Exception> exceptions;  // The outermost first.
  std::vector<LastWords> words;
  Circumstances circumstances;
  std::optional<record::FailedChild> child;
  std::optional<record::MemoryAlarm> alarm;

  // Null if it has said nothing.
  const LastWords* words_of(record::LastWords::Speaker speaker) const {
    const auto found = std::ranges::find(words, speaker, &LastWords::speaker);
    return found != words.end() ? &*found : nullptr;
  }
};

}  // namespace sonde::stacks
