// NVTX's calls, which need no device.
#include <nvtx3/nvToolsExt.h>

int main() {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
  nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  const nvtxRangeId_t started = nvtxRangeStartA("started");
  nvtxRangePushW(L"wide");
  nvtxDomainRangePushEx(domain, &event);
  nvtxRangePop();
  nvtxMarkA("mark");
  nvtxRangeEnd(started);
  nvtxDomainRangePop(domain);
}
