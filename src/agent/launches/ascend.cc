// Ascend's runtime, below ACL, since the libraries of operators launch there too. It numbers each
// task, and gives that number to a callback when the task fails.
#include "agent/launches/forward.h"
#include "agent/launches/names.h"

namespace sonde::agent::launches::ascend {
namespace {

// The start of rtExceptionInfo.
struct Exception {
  uint32_t task;
  uint32_t stream;
  uint32_t thread;
  uint32_t device;
  uint32_t code;
};

using Name = std::array<char, format::kLongestName + 1>;

// Older versions lack some of these.
struct Library {
  int (*last_task)(uint32_t* task, uint32_t* stream) = nullptr;
  int (*function_of)(const Exception* exception, Word* function) = nullptr;
  int (*name_of)(Word function, uint32_t size, char* name) = nullptr;
} library;

enum class Stage : uint8_t { unknown, connecting, connected };
std::atomic<Stage> connection;

const char* name_of(Word function, Name& name) {
  const bool is_named = connection == Stage::connected && function != 0 &&
                        library.name_of != nullptr &&
                        library.name_of(function, name.size(), name.data()) == 0;
  return is_named ? name.data() : "";
}

void on_exception(const Exception* exception) {
  const auto code = static_cast<int32_t>(exception != nullptr ? exception->code : 0);
  if (format::find_fault(Runtime::ascend, code) == nullptr) return;
  Word function = 0;
  if (library.function_of != nullptr) library.function_of(exception, &function);
  Name name;
  note_exception({Runtime::ascend, Stream::kUnknown, static_cast<int16_t>(exception->device)}, code,
                 {static_cast<uint16_t>(exception->task), static_cast<uint16_t>(exception->stream)},
                 name_of(function, name));
}

template <typename Function>
void look_up(const Call& call, Function*& function, const char* name) {
  function = call.sibling<Function>(name);
}

// Each module has a callback of its own, so the job's stays.
void connect(const Call& call) {
  Stage expected = Stage::unknown;
  if (connection != expected || !connection.compare_exchange_strong(expected, Stage::connecting))
    return;
  look_up(call, library.last_task, "rtGetTaskIdAndStreamID");
  look_up(call, library.function_of, "rtGetFuncHandleFromExceptionInfo");
  look_up(call, library.name_of, "rtsFuncGetName");
  connection = Stage::connected;
  using Register = int(const char* module, void (*callback)(const Exception*));
  if (auto* subscribe = call.sibling<Register>("rtRegTaskFailCallbackByModule"))
    subscribe("sonde", on_exception);
}

int launch_on(const Call& call, const char* kernel, Word stream) {
  const uint64_t launch = note_launch(stream_of(call, stream), label_of(kernel, call.name));
  const int result = call.pass_on();
  uint32_t task = 0;
  uint32_t queue = 0;
  if (result != 0) {
    note_finished(launch);
    note_result(whole_device(call.runtime), call.name, result);
  } else if (connection == Stage::connected && library.last_task != nullptr &&
             library.last_task(&task, &queue) == 0) {
    note_task(launch, {static_cast<uint16_t>(task), static_cast<uint16_t>(queue)});
  }
  return result;
}

template <size_t kStream>
int launch_stub(const Call& call) {
  connect(call);
  return launch_on(call, kernel_name(call.words[0]), call.words[kStream]);
}

template <size_t kStream>
int launch_function(const Call& call) {
  connect(call);
  Name name;
  return launch_on(call, name_of(call.words[0], name), call.words[kStream]);
}

// Only the runtime knows which kernel of the binary a tiling key chooses.
int launch_binary(const Call& call) {
  connect(call);
  return launch_on(call, nullptr, call.words[5]);
}

int register_stub(const Call& call) {
  name_kernel_by_copy(call.words[1], call.text(2));
  return call.pass_on();
}

int choose_device(const Call& call) {
  const int result = set_device(call);
  if (result == 0) connect(call);
  return result;
}

}  // namespace

#define ASCEND(name, ...) WRAP_UNVERSIONED(ascend, name, __VA_ARGS__)

ASCEND(rtFunctionRegister, register_stub)
ASCEND(rtKernelLaunch, launch_stub<5>)
ASCEND(rtKernelLaunchWithFlag, launch_stub<4>)
ASCEND(rtKernelLaunchWithFlagV2, launch_stub<4>)
ASCEND(rtVectorCoreKernelLaunch, launch_stub<4>)
ASCEND(rtKernelLaunchWithHandle, launch_binary)
ASCEND(rtKernelLaunchWithHandleV2, launch_binary)
ASCEND(rtVectorCoreKernelLaunchWithHandle, launch_binary)
ASCEND(rtLaunchKernelByFuncHandle, launch_function<3>)
ASCEND(rtLaunchKernelByFuncHandleV2, launch_function<3>)
ASCEND(rtLaunchKernelByFuncHandleV3, launch_function<3>)
ASCEND(rtsLaunchKernelWithConfig, launch_function<2>)
ASCEND(rtsLaunchKernelWithDevArgs, launch_function<2>)
ASCEND(rtsLaunchKernelWithHostArgs, launch_function<2>)
ASCEND(rtSetDevice, choose_device)
ASCEND(rtsSetDevice, choose_device)
ASCEND(rtDeviceReset, reset_device)
ASCEND(rtDeviceSynchronize, await_device)
ASCEND(rtDeviceSynchronizeWithTimeout, await_device)
ASCEND(rtsDeviceSynchronize, await_device)
ASCEND(rtStreamSynchronize, await_stream)
ASCEND(rtStreamSynchronizeWithTimeout, await_stream)
ASCEND(rtsStreamSynchronize, await_stream)

}  // namespace sonde::agent::launches::ascend
