/* Idle stubs, for a pause. They use x17 alone. */
#include "macros.inc"

#include "interpose/timing/pause.h"

	.p2align 6
function scaler_idle_stubs
	.set n, 0
	.rept IDLE_STUBS
	bti c
	load x17, arena
	ldr w17, [x17, #ARENA_PAUSED]
	cbz w17, 1f
	load x17, idle_routes+n*IDLE_ROUTE_SIZE+IDLE_TARGET
	br x17
1:	load x17, idle_routes+n*IDLE_ROUTE_SIZE+IDLE_WAKE
	br x17
	.set n, n + 1
	.org scaler_idle_stubs + n * IDLE_STUB_SIZE
	.endr
end scaler_idle_stubs
