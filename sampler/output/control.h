/*
 * When to record: --paused, --duty, --duration, and orders from outside. An order is an empty file
 * in the recording's folder, which only its owner can write to. The recorder deletes it once
 * obeyed.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct error;
struct options;

enum order {
	ORDER_NONE,
	ORDER_PAUSE,
	ORDER_RESUME,
	ORDER_STOP,
	ORDERS
};

struct control {
	const struct options *options;
	int folder;
	int64_t start_ns, cycle_ns; /* the duty cycle counts from the last resumption */
	int64_t looked_ns;
	bool held; /* by --paused or an order */
	enum order taken;
};

struct control control_begin(const struct options *options, int folder_fd, int64_t start_ns);

/* What should be done from now on. Follow it with control_confirm(), once that is so. */
enum order control_decide(struct control *control, int64_t now_ns);
void control_confirm(struct control *control);

/* How long until the decision changes, orders aside; at most `most_ms`. */
int control_quiet_ms(const struct control *control, int64_t now_ns, int most_ms);

/* Gives an order to the recorder that is writing a folder, and waits until it has obeyed. */
int control_send(const char *path, enum order order, struct error *err);
