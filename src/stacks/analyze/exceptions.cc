#include "stacks/analyze/exceptions.h"

#include "base/text.h"
#include "stacks/analyze/site.h"

namespace sonde::stacks {
namespace {

bool has_users_frame(const Process& process, const Exception& exception) {
  return first_frame_of(process, exception.traceback, job::Owner::user) <
         exception.traceback.frames.size();
}

// Programs probe for a key, a module or a file, and do something else if it is missing. What goes
// wrong in that has nothing to do with the probe.
bool was_only_probe(const Exception& inner, const Exception& outer) {
  constexpr job::Words kProbes =
      "KeyError IndexError AttributeError ImportError ModuleNotFoundError StopIteration "
      "FileNotFoundError "
      "FileExistsError Empty";
  return inner.link == Exception::handled && kProbes.has(inner.type) &&
         inner.traceback.frames.size() <= 1 && !outer.traceback.frames.empty();
}

job::Message link_message(const char* key, const Process& process, const Exception& exception) {
  const job::Site site =
      has_users_frame(process, exception) ? site_of(process, exception.traceback) : job::Site();
  return {key,
          {{"exception", exception_text(exception)}, {"site", job::nested(site_message(site))}}};
}

}  // namespace

const Exception* telling_exception(const Process& process) {
  if (!process.failure || process.failure->exceptions.empty()) return nullptr;
  const std::vector<Exception>& chain = process.failure->exceptions;
  const Exception* best = &chain[0];
  for (size_t i = 1; i < chain.size() && !was_only_probe(chain[i], chain[i - 1]); ++i) {
    if (has_users_frame(process, chain[i]) ||
        (!has_users_frame(process, *best) && !chain[i].traceback.frames.empty()))
      best = &chain[i];
  }
  return best;
}

const Thread& telling_thread(const Process& process) {
  const Exception* exception = telling_exception(process);
  return exception != nullptr && !exception->traceback.frames.empty() ? exception->traceback
                                                                      : process.threads[0];
}

bool is_relaying(const Exception& exception) {
  return job::kRelayingExceptions.has(exception.type) ||
         exception.message.starts_with(job::kRelayingMessage);
}

std::string exception_text(const Exception& exception) {
  constexpr size_t kLongest = 300;
  std::string message;
  for (const std::string_view line : split_lines(exception.message)) {
    // A heading says nothing without the line that follows it.
    if (!message.empty() && !message.ends_with(':') && !message.ends_with(',')) break;
    message.append(message.empty() ? "" : " ").append(trim(line));
  }
  if (message == exception.type) message.clear();
  if (message.ends_with('.') && !message.ends_with("..")) message.pop_back();
  return shortened(exception.type, 120) +
         (message.empty() ? "" : ": " + shortened(message, kLongest));
}

std::vector<job::Message> chain_messages(const Process& process) {
  const Exception* telling = telling_exception(process);
  if (telling == nullptr) return {};
  const std::vector<Exception>& chain = process.failure->exceptions;
  std::vector<job::Message> messages;
  const auto is_news = [&](const Exception& other) {
    return other.type != telling->type && !other.type.ends_with("RemoteTraceback") &&
           !other.type.starts_with("RayTaskError") && !is_relaying(other);
  };
  if (telling != &chain.back() && is_news(chain.back()))
    messages.push_back(
        link_message(telling[1].link == Exception::cause ? "chain.cause" : "chain.context", process,
                     chain.back()));
  if (telling != &chain[0] && (is_news(chain[0]) || chain[1].link == Exception::handled))
    messages.push_back(link_message("chain.effect", process, chain[0]));
  return messages;
}

}  // namespace sonde::stacks
