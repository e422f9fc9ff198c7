/* Each trouble sets two measured times against each other. */
#include "lib/analysis/devices/devices.h"
#include "lib/analysis/sizes.h"

static const struct launch_total *longest_copy(const struct devices *devices,
					       const struct device_total *device)
{
	profile_each(launch, &devices->launches)
		if (launch->kind == OPERATION_COPY && launch->device == device->name)
			return launch;
	return NULL;
}

/* Had the host's work and the device's overlapped, the shorter would have been hidden. */
static void judge_device(struct devices *devices, const struct device_total *device)
{
	*vec_add(&devices->troubles) =
		(struct device_trouble){ fmin(device->starved_ns, device->busy_ns),
					 .device = device };
	if (device->copy_ns > device->kernel_ns)
		*vec_add(&devices->troubles) =
			(struct device_trouble){ device->critical_copy_ns, .device = device,
						 .launch = longest_copy(devices, device) };
}

void devices_find_troubles(struct devices *devices, const struct profile *profile,
			   const struct waits *waits)
{
	size_t kept = 0;

	profile_each(group, &waits->groups)
		if (group->kind == WAIT_DEVICE)
			*vec_add(&devices->troubles) =
				(struct device_trouble){ group->wall_ns, .waits = group };
	profile_each(device, &devices->devices)
		judge_device(devices, device);
	profile_each(launch, &devices->launches)
		if (launch->kind == OPERATION_KERNEL && launch->call_ns > launch->total_ns)
			*vec_add(&devices->troubles) =
				(struct device_trouble){ launch->call_ns, .launch = launch };
	vec_each(trouble, &devices->troubles)
		if (trouble->wall_ns > EFFECT_MIN * recorded_ns(profile))
			devices->troubles.at[kept++] = *trouble;
	devices->troubles.n = kept;
}
