#include "agent/sanitizers.h"

#include "agent/capture.h"
#include "agent/dispositions.h"
#include "agent/faults.h"

// Null unless the program is built with that sanitizer.
extern "C" {
#define SONDE_SANITIZER [[gnu::weak, gnu::visibility("default")]]
SONDE_SANITIZER void __asan_init();
SONDE_SANITIZER void __lsan_init();
SONDE_SANITIZER void __msan_init();
SONDE_SANITIZER void __tsan_init();
SONDE_SANITIZER void __sanitizer_set_death_callback(void (*callback)());
SONDE_SANITIZER int __asan_report_present();
SONDE_SANITIZER const char* __asan_get_report_description();
SONDE_SANITIZER int __asan_get_report_access_type();
SONDE_SANITIZER size_t __asan_get_report_access_size();
}

namespace sonde::agent {
namespace {

// A fault that the sanitizer has only reported is on record already.
void record_report() {
  if (!owns_memory() || open_fault()) return;
  FixedText<128> text;
  if (__asan_report_present != nullptr && __asan_report_present() != 0) {
    text << __asan_get_report_description();
    if (const size_t size = __asan_get_report_access_size())
      text << (__asan_get_report_access_type() != 0 ? ", WRITE" : ", READ") << " of size " << size;
  }
  record_last_words({record::LastWords::sanitizer, 1}, text.view());
}

}  // namespace

void start_sanitizers() {
  for (auto* init : {__asan_init, __lsan_init, __msan_init, __tsan_init}) {
    if (init != nullptr) init();
  }
}

void watch_sanitizers() {
  if (__sanitizer_set_death_callback != nullptr) __sanitizer_set_death_callback(record_report);
}

}  // namespace sonde::agent
