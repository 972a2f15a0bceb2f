/* Stands in for NVIDIA's library, with recorded replies, so that the real pynvml is exercised. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OK = 0, NOT_SUPPORTED = 3, TIMEOUT = 10 };
typedef unsigned long long u64;

static u64 reply(const char *name) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : 0;
}

int nvmlInitWithFlags(unsigned flags) { return (int)reply("NVML_INIT_ERROR"); }
const char *nvmlErrorString(int code) { return "Driver Not Loaded"; }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = 1, OK; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **handle) { return *handle = "0", OK; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { return strcpy(text, getenv("NVML_DRIVER")), OK; }
int nvmlDeviceGetName(void *handle, char *text, unsigned size) { return strcpy(text, getenv("NVML_NAME")), OK; }

int nvmlDeviceGetMemoryInfo_v2(void *handle, u64 *memory) {
    struct stat card;
    while (reply("NVML_HANG") || !access(getenv("NVML_HANG_FILE"), F_OK)) pause();
    if (reply("NVML_UNSUPPORTED")) return NOT_SUPPORTED;
    memory[1] = reply("NVML_TOTAL"), memory[2] = reply("NVML_RESERVED");
    memory[3] = reply("NVML_FREE"), memory[4] = reply("NVML_USED");
    /* A test fills the card by setting the size of the named file: a byte is a GiB. */
    if (!stat(getenv("NVML_CARD_FILE"), &card)) memory[4] = (u64)card.st_size << 30;
    return OK;
}
int nvmlDeviceGetMemoryInfo(void *handle, u64 *memory) { return NOT_SUPPORTED; }

int nvmlDeviceGetUtilizationRates(void *handle, unsigned *rates) {
    rates[0] = (unsigned)reply("NVML_BUSY");
    return reply("NVML_UNSUPPORTED") ? NOT_SUPPORTED : OK;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *handle, unsigned *count, u64 *processes) {
    if (!reply("NVML_HOLDER_PID")) return *count = 0, OK;
    *count = 1;
    if (!processes) return 7; /* insufficient size */
    processes[0] = reply("NVML_HOLDER_PID"), processes[1] = reply("NVML_HOLDER_BYTES");
    return OK;
}

int nvmlEventSetCreate(void **set) { return *set = "0", OK; }
int nvmlDeviceRegisterEvents(void *handle, u64 types, void *set) { return OK; }

/* An Xid event is due once for each time that a test creates the named file. */
int nvmlEventSetWait_v2(void *set, u64 *event, unsigned milliseconds) {
    if (unlink(getenv("NVML_XID_FILE"))) return TIMEOUT;
    event[1] = 8, event[2] = reply("NVML_XID");
    return OK;
}
