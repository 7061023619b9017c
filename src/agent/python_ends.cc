#include "agent/python_ends.h"

#include <utility>

#include "agent/capture.h"
#include "agent/dispositions.h"
#include "agent/wrapping.h"
#include "unwind/python_exception.h"

// Null unless the program has CPython. None of them runs the job's code.
extern "C" {
#define SONDE_PYTHON [[gnu::weak, gnu::visibility("default")]]
SONDE_PYTHON void* PyGILState_GetThisThreadState();
SONDE_PYTHON int PyGILState_Check();
SONDE_PYTHON int Py_IsInitialized();
SONDE_PYTHON void* PySys_GetObject(const char* name);
SONDE_PYTHON void* PyDict_GetItemString(void* dict, const char* name);
SONDE_PYTHON void* PyModule_GetDict(void* module);
SONDE_PYTHON extern void* PyExc_SystemExit;
SONDE_PYTHON extern char PyCFunction_Type;
SONDE_PYTHON extern char PyModule_Type;
}

namespace sonde::agent {
namespace {

using record::Reason;
using unwind::PythonObjects;

// With the GIL, the interpreter's own objects need no probing.
class TrustedSpace final : public unwind::AddressSpace {
 public:
  Bytes view(uint64_t address, uint64_t size) override {
    return address < 4096 ? Bytes() : Bytes(reinterpret_cast<const uint8_t*>(address), size);
  }
  const unwind::Module* module_at(uint64_t /*address*/) override { return nullptr; }
  bool is_executable(uint64_t /*address*/) override { return false; }
};

// Every convention that these functions have passes up to four words.
using Function = uint64_t(uint64_t, uint64_t, uint64_t, uint64_t);

// PyMethodDef.
struct Method {
  const char* name = nullptr;
  Function* function = nullptr;
  int flags = 0;
  const char* documentation = nullptr;
};

struct BuiltinFunction {
  uint64_t references;
  const void* type;
  Method* method;
};

constinit TrustedSpace trusted;
constinit unwind::Python python;
bool has_looked = false;
uint64_t last_recorded = 0;  // An exception.
uint64_t requested_status =
    0;  // The argument of the last sys.exit(), until its SystemExit is made.

uint64_t word_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

uint64_t handled() {
  return handled_exception(trusted, python.layout(), word_of(PyGILState_GetThisThreadState()));
}

// A program may catch SystemExit, or lose threads, again and again.
void record_end(Reason reason, uint64_t exception, int32_t status = 0,
                std::string_view words = {}) {
  static std::array<int, 2> left = {16, 4};
  const bool is_repeat =
      reason == Reason::uncaught_exception && std::exchange(last_recorded, exception) == exception;
  if (is_repeat || !owns_memory()) return;
  if (reason != Reason::uncaught_exception && --left[reason == Reason::thread_failed ? 1 : 0] < 0)
    return;
  record_python_end(reason, exception, status, words);
}

// What is not a number is printed, and gives status 1.
void note_exit_request(uint64_t argument) {
  const PythonObjects objects(trusted, python);
  if (argument == 0 || objects.type_name(argument) == "NoneType") return;
  int32_t status = 1;
  if (objects.is(argument, PythonObjects::integer)) {
    unwind::ValueText text;
    objects.describe(argument, text);
    status = text.view() == "True" ? 1 : 0;
    std::from_chars(text.view().begin(), text.view().end(), status);
  }
  std::array<char, 512> buffer;
  const std::string_view words =
      objects.is(argument, PythonObjects::string) ? python.text(trusted, argument, buffer) : "";
  if ((status & 0xff) != 0) record_end(Reason::exit_requested, handled(), status & 0xff, words);
}

void before_exit(uint64_t arguments, uint64_t count) {
  note_exit_request(requested_status = count == 1 ? trusted.peek(arguments) : 0);
}

// Only for what the interpreter itself has failed with; a program may also call this to print.
void before_excepthook(uint64_t arguments, uint64_t count) {
  const uint64_t exception = count == 3 ? trusted.peek(arguments + 8) : 0;
  if (exception != 0 && exception == word_of(PySys_GetObject("last_value")))
    record_end(Reason::uncaught_exception, exception);
}

void before_thread_excepthook(uint64_t details, uint64_t /*unused*/) {
  const PythonObjects objects(trusted, python);
  const uint64_t exception = objects.item(details, 1);
  if (objects.is(exception, PythonObjects::exception) &&
      !objects.derives_from(exception, "SystemExit"))
    record_end(Reason::thread_failed, exception);
}

// A multiprocessing.Process catches everything, and asks for it in order to print it.
void before_exc_info(uint64_t /*unused*/, uint64_t /*unused*/) {
  std::array<char, 1024> buffer;
  const uint64_t exception = handled();
  const uint64_t code =
      exception != 0 ? outermost_frame(trusted, python.layout(), exception).code : 0;
  if (code != 0 && python.function(trusted, code, std::span(buffer).first(16)) == "_bootstrap" &&
      python.file(trusted, code, buffer).ends_with("multiprocessing/process.py"))
    record_end(Reason::uncaught_exception, exception);
}

// The function object stays the same, and only its description is replaced by a copy.
template <void (*kBefore)(uint64_t, uint64_t), int kInstance = 0>
void wrap(void* object) {
  static Method copy;
  static Function* original = nullptr;
  auto* function = static_cast<BuiltinFunction*>(object);
  if (function == nullptr || function->type != &PyCFunction_Type) return;
  copy = *function->method;
  original = copy.function;
  copy.function = [](uint64_t self, uint64_t first, uint64_t second, uint64_t third) {
    kBefore(first, second);
    return original(self, first, second, third);
  };
  function->method = &copy;
}

// For `raise SystemExit` and exit().
void wrap_system_exit() {
  constexpr uint64_t kInitializerField = 296;
  static Function* original = nullptr;
  auto* slot = reinterpret_cast<Function**>(word_of(PyExc_SystemExit) + kInitializerField);
  original = *slot;
  *slot = [](uint64_t self, uint64_t arguments, uint64_t keywords, uint64_t unused) {
    const uint64_t status = PythonObjects(trusted, python).item(arguments, 0);
    if (status != std::exchange(requested_status, 0)) note_exit_request(status);
    return original(self, arguments, keywords, unused);
  };
}

// Only the module with the interpreter is looked at, so that this needs no list of them.
void find_interpreter() {
  Dl_info place = {};
  std::array<unwind::Module, 1> module = {};
  if (dladdr(reinterpret_cast<void*>(&PySys_GetObject), &place) != 0 &&
      describe_module(trusted, word_of(place.dli_fbase), module[0]))
    python = unwind::Python(trusted, kMachine, module);
}

void wrap_ends() {
  find_interpreter();
  if (!is_python_program()) return;
  wrap<before_exit>(PySys_GetObject("exit"));
  wrap<before_excepthook>(PySys_GetObject("__excepthook__"));
  wrap<before_exc_info>(PySys_GetObject("exc_info"));
  wrap<before_exc_info, 1>(PySys_GetObject("exception"));
  wrap_system_exit();
  void* modules = PySys_GetObject("modules");
  void* threads = modules != nullptr ? PyDict_GetItemString(modules, "_thread") : nullptr;
  if (threads != nullptr && static_cast<BuiltinFunction*>(threads)->type == &PyModule_Type)
    wrap<before_thread_excepthook>(PyDict_GetItemString(PyModule_GetDict(threads), "_excepthook"));
}

bool has_gil() { return PyGILState_GetThisThreadState() != nullptr && PyGILState_Check() != 0; }

}  // namespace

bool is_python_program() { return python.is_supported() && python.layout().has_objects; }

void note_python_signal_change(int signal) {
  if (PySys_GetObject == nullptr || PyGILState_Check == nullptr) return;
  if (signal == SIGPIPE && !has_looked && has_gil()) {
    has_looked = true;
    wrap_ends();
  }
  // A hook of the program's own has printed the exception.
  if (signal == SIGINT && is_python_program() && Py_IsInitialized() == 0 && has_gil()) {
    if (void* exception = PySys_GetObject("last_value"))
      record_end(Reason::uncaught_exception, word_of(exception));
  }
}

}  // namespace sonde::agent
