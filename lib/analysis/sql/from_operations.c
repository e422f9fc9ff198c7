/* The operations of devices, MPI and OpenMP, each a row as the timeline has it. */
#include "lib/analysis/sql/fill.h"
#include "lib/profile/operations.h"

static const char *const kinds[OPERATION_KINDS] = {
	[OPERATION_KERNEL] = "kernel",     [OPERATION_COPY] = "copy",
	[OPERATION_SEND] = "send",         [OPERATION_RECEIVE] = "receive",
	[OPERATION_PROBE] = "probe",       [OPERATION_COLLECTIVE] = "collective",
	[OPERATION_DELIVERY] = "delivery", [OPERATION_REGION] = "region",
	[OPERATION_SHARE] = "share",       [OPERATION_TASK] = "task",
	[OPERATION_TASK_WAIT] = "idle",    [OPERATION_DEPENDENCE] = "dependence",
	[OPERATION_CRITICAL] = "span",
};

static void put_launch(struct database *database, const struct run *run,
		       const struct operation *operation)
{
	const struct record_operation *sum = &operation->sum;

	PUT(database, sql_time_in(run, sum->start_ns), sql_time_in(run, sum->end_ns),
	    ID_OF(operation->thread), TEXT(kinds[sum->kind]), TEXT(operation->name),
	    ID_OF(operation->lane), NUMBER(sum->count), NUMBER(sum->total_ns), NUMBER(sum->max_ns),
	    NUMBER(sum->queued_ns), NUMBER(sum->bytes ? (double)sum->bytes : NAN),
	    ID_OF(operation->site), ID_OF(operation->stack));
}

static void put_message(struct database *database, const struct run *run,
			const struct operation *operation)
{
	const struct record_operation *sum = &operation->sum;
	bool has_peer = sum->kind != OPERATION_COLLECTIVE;
	const struct thread *other =
		message_awaits_receiver(sum) && operation->lane == operation->thread
			? NULL
			: operation->lane;

	PUT(database, sql_time_in(run, sum->start_ns), sql_time_in(run, sum->end_ns),
	    ID_OF(operation->thread), TEXT(kinds[sum->kind]), TEXT(operation->name),
	    NUMBER(sum->self), NUMBER(has_peer ? (double)sum->peer : NAN), NUMBER(sum->count),
	    NUMBER(has_peer ? (double)sum->bytes : NAN), NUMBER(sum->total_ns),
	    other ? sql_time_in(run, operation->wake_ns) : NUMBER(NAN), ID_OF(other),
	    ID_OF(operation->site), ID_OF(operation->stack));
}

static void put_tasks(struct database *database, const struct run *run,
		      const struct operation *operation)
{
	const struct record_operation *sum = &operation->sum;

	PUT(database, sql_time_in(run, sum->start_ns), sql_time_in(run, sum->end_ns),
	    ID_OF(operation->thread), TEXT(kinds[sum->kind]), TEXT(operation->name),
	    NUMBER(sum->self), NUMBER(sum->peer ? (double)sum->peer : NAN), NUMBER(sum->count),
	    NUMBER(sum->total_ns), NUMBER(sum->max_ns), ID_OF(operation->site),
	    ID_OF(operation->stack));
}

void sql_fill_operations(struct database *database, const struct profile *profile)
{
	database_fill(database, "launch_rows");
	profile_each(run, &profile->selected)
		vec_each(operation, &run->timeline->operations)
			if (operation->function)
				put_launch(database, run, operation);
	database_fill(database, "message_rows");
	profile_each(run, &profile->selected)
		vec_each(operation, &run->timeline->operations)
			if (kind_is_of_mpi(operation->sum.kind))
				put_message(database, run, operation);
	database_fill(database, "task_rows");
	profile_each(run, &profile->selected)
		vec_each(operation, &run->timeline->operations)
			if (kind_is_of_tasks(operation->sum.kind))
				put_tasks(database, run, operation);
}
