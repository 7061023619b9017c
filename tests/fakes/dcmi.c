// Cards 2 and 5, with one chip each. The first has HBM, and the second DDR. With the trouble
// "a2-0" or "a3-0" all are of that product, and A3 has a card 7 too. With "950-0" they have no
// cards.
#include <stdint.h>
#include <string.h>

#include "devices.h"

enum { kNoDevice = -8008, kUnsupported = -8255 };

// The offsets are those of the vendor's structures on 64-bit Linux.
#define AT(type, base, offset) (*(type*)((char*)(base) + (offset)))
#define CHIP int card, __attribute__((unused)) int chip
#define GIVE(target, value) (*(target) = (value), state(card))

static int state(int card) {
  hang_if_told(100 + card);
  return has("lost", 100 + card) ? kNoDevice : 0;
}

int dcmi_init(void) { return has("950", 0) ? kUnsupported : 0; }
int dcmi_get_driver_version(char* text, unsigned size) { return snprintf(text, size, "24.1.0"), 0; }
int dcmi_get_card_list(int* count, int* ids, int capacity) {
  return ids[0] = 2, ids[1] = 5, ids[2] = 7, *count = 2 + has("a3", 0), capacity < 3;
}
int dcmi_get_device_num_in_card(int card, int* count) { return (void)card, *count = 1, 0; }
int dcmi_get_device_logic_id(int* id, CHIP) { return *id = card / 3, 0; }
int dcmi_get_device_chip_info(CHIP, char* info) {
  snprintf(info, 32, "Ascend");
  snprintf(info + 32, 32, card == 2 ? "910B3" : "310P3");
  return 0;
}
int dcmi_get_device_pcie_info_v2(CHIP, void* info) {
  memset(info, 0, 64);
  AT(unsigned, info, 0) = 0x19e5;
  AT(unsigned, info, 8) = has("a3", 0) ? 0xd803 : card == 2 || has("a2", 0) ? 0xd802 : 0xd500;
  AT(unsigned, info, 20) = 0xc0 + card;
  return 0;
}
int dcmi_get_device_health(CHIP, unsigned* level) {
  return GIVE(level, 2 * has("alarm", 100 + card));
}
int dcmi_get_device_errorcode_v2(CHIP, int* count, unsigned* codes, unsigned capacity) {
  return codes[0] = 0x80e01801, GIVE(count, capacity >= 128);
}
int dcmi_get_device_errorcode_string(CHIP, unsigned code, char* text, int size) {
  return snprintf(text, size, code == 0x80e01801 ? "multi-bit ECC error" : "?"), state(card);
}
int dcmi_get_device_temperature(CHIP, int* degrees) { return GIVE(degrees, 47); }
int dcmi_get_device_power_info(CHIP, int* tenths) {
  return card == 2 ? GIVE(tenths, 935) : kUnsupported;
}
int dcmi_get_device_voltage(CHIP, unsigned* hundredths) { return GIVE(hundredths, 85); }
int dcmi_get_device_frequency(CHIP, int kind, unsigned* mhz) {
  return kind == 7 || kind == 9 ? GIVE(mhz, kind == 7 ? 800 : 1800) : kUnsupported;
}
int dcmi_get_device_utilization_rate(CHIP, int kind, unsigned* percent) {
  return GIVE(percent, kind == 2 ? 73 : 1);
}
int dcmi_get_device_hbm_info(CHIP, void* info) {
  if (card != 2) return kUnsupported;
  AT(uint64_t, info, 0) = 65536;
  AT(uint64_t, info, 16) = 3300;
  return GIVE(&AT(int, info, 24), 51);
}
int dcmi_get_device_memory_info_v3(CHIP, void* info) {
  memset(info, 0, 112);
  AT(uint64_t, info, 0) = 21527;
  return GIVE(&AT(uint64_t, info, 8), 20000);
}
int dcmi_get_device_ecc_info(CHIP, int kind, void* info) {
  memset(info, 0, 36);
  AT(unsigned, info, 4) = 7;
  return GIVE(&AT(int, info, 0), kind == 2);
}
int dcmi_get_device_resource_info(CHIP, void* processes, int* count) {
  AT(int, processes, 0) = 4711;
  AT(uint64_t, processes, 8) = 5 << 20;
  return GIVE(count, has("busy", 100 + card));
}
int dcmi_set_device_reset(CHIP, int channel) { return note_change("reset", card, channel); }
int dcmi_get_topo_info_by_device_id(CHIP, int other_card, int other_chip, int* kind) {
  return GIVE(kind, has("hccs", 0) && other_card != card && other_chip == 0 ? 3 : 2);
}
int dcmi_get_netdev_brother_device(CHIP, int* brother) {
  return has("alone", 0) ? kUnsupported : GIVE(brother, card == 2 ? 7 : 2);
}

int dcmiv2_init(void) { return 0; }
int dcmiv2_get_device_list(int* ids, int* count, int capacity) {
  return dcmi_get_card_list(count, ids, capacity);
}
int dcmiv2_get_device_chip_info(int id, char* info) {
  memset(info, 0, 132);
  snprintf(info, 32, "Ascend");
  snprintf(info + 32, 32, "950PR");
  return state(id);
}
int dcmiv2_get_device_health(int id, unsigned* level) {
  return dcmi_get_device_health(id, 0, level);
}
int dcmiv2_get_device_error_code_list(int id, int* count, unsigned* codes, unsigned capacity) {
  return dcmi_get_device_errorcode_v2(id, 0, count, codes, capacity);
}
int dcmiv2_get_device_hbm_info(int id, void* info) { return dcmi_get_device_hbm_info(id, 0, info); }
int dcmiv2_get_device_ecc_info(int id, int kind, void* info) {
  return dcmi_get_device_ecc_info(id, 0, kind, info);
}
int dcmiv2_get_device_proc_mem_info(int id, void* processes, int* count) {
  return dcmi_get_device_resource_info(id, 0, processes, count);
}
int dcmiv2_reset_device(int id, int channel) { return note_change("reset by id", id, channel); }
