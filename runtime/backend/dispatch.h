/* Handing a task to a device. The caller has set the float mode. */
#ifndef AXFOLD_BACKEND_DISPATCH_H
#define AXFOLD_BACKEND_DISPATCH_H

#include "backend/device.h"

/* On this device alone. AXF_UNSUPPORTED comes with no message. */
axf_status dispatch_try(axf_device *device, const axf_task *task);

/* Likewise, to the slot `passes`, which the device has. */
axf_status dispatch_passes(axf_device *device, const axf_passes_task *all);

/* On this device, or else on a host plugin unless AXFOLD_STRICT forbids it. */
axf_status dispatch(axf_device *device, const axf_task *task);

#endif
