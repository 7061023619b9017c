// sonde_step(), which libsonde passes on to here, and which Python can call through ctypes.
#include "agent/comm/queues.h"
#include "agent/wrapping.h"

SONDE_EXPORT void sonde_step() {
  sonde::agent::comm::note_steps(sonde::record::comm::Pace::marks, 1);
}
